# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Half an hour of traffic in central Helsinki. Half-way through, a script closes a main street.
version: 1
duration: 30min
seed: 42

parameters:
  trip_rate: 1200/h

components:
  city:    {type: road-map, file: ../maps/helsinki.osm.pbf}
  demand:  {type: random-trips, map: city, rate: $trip_rate, until: 20min}
  traffic: {type: traffic, map: city, step: 500ms}
  closure: {type: script, file: ../scripts/road_closure.rhai, step: 10s}
  trips:   {type: logger}
  tracks:  {type: logger, step: 1s}

connections:
  - demand.trips -> traffic.trips
  - closure.commands -> traffic.commands
  - traffic.arrivals -> trips
  - traffic.vehicles -> tracks

expect:
  - traffic.overlaps == 0
  - traffic.teleports == 0
