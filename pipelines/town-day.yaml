# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A weekday from nothing but a map: homes, workplaces, schools and shops come from its buildings.
# For a town of your own: `--set town.file=bad-hersfeld.osm.gz --set size=30000`.
version: 1
duration: 24h
seed: 42

parameters:
  size: 800

components:
  town:       {type: road-map, file: ../maps/helsinki.osm.pbf}
  people:     {type: population, map: town, size: $size}
  traffic:    {type: traffic, map: town, step: 1s}
  persons:    {type: logger}
  places:     {type: logger, lat_lon: true}
  activities: {type: logger}
  journeys:   {type: logger}
  states:     {type: logger}

connections:
  - people.trips -> traffic.trips
  - traffic.arrivals -> people.arrivals
  - people.persons -> persons
  - people.places -> places
  - people.activities -> activities
  - people.journeys -> journeys
  - people.states -> states

expect:
  - people.lost == 0
  - people.trips_per_person in 2.5..4.0
  - people.median_work_stay in 6h..9h
  - traffic.overlaps == 0
