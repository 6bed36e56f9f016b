# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A quarter of an hour of demand from a matrix between three zones, and four listed trips among it.
version: 1
start: "07:30"
seed: 42

components:
  city: {type: road-map, file: ../maps/helsinki.osm.pbf, signals: actuated}
  background:
    type: od-matrix
    map: city
    file: data/matrix.csv
    until: "07:45"
    profile: [1, 2, 1]
    zones:
      station: [Kaivokatu, Vilhonkatu]
      harbour: [Pohjoisesplanadi, Unioninkatu]
      west: [Bulevardi, Lönnrotinkatu]
  listed:  {type: trip-list, map: city, file: data/trips.csv}
  traffic: {type: traffic, map: city}
  trips:   {type: logger}

connections:
  - background.trips -> traffic.trips
  - listed.trips -> traffic.trips
  - traffic.arrivals -> trips

expect:
  - background.trips == 185
  - traffic.arrived == background.trips + listed.trips
