# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A dozen persons from a file live in zones from another. They walk and cycle in the traffic, a bus line serves them,
# a script overrules some of their choices, and it rains in the afternoon.
version: 1
start: "05:00"
duration: 17h
seed: 42

components:
  village: {type: road-map, grid: {columns: 6, rows: 3, spacing: 400m}}
  people:
    type: population
    map: village
    persons: data/village-persons.csv
    zones: data/village-zones.geojson
    in_traffic: [walk, bicycle]
    through: {trips: 100, gates: [column0 & row1, column5 & row1]}
    buses: {generate: false}
    lines:
      shuttle: {stops: [column0 & row1, column2 & row1, column4 & row1], every: 15min, first: "06:00", last: "20:00", capacity: 12}
  rules:       {type: script, file: ../scripts/car_free_errands.rhai, parameters: {shortest_drive: 2km, green: "x=1800, y=790"}}
  traffic:     {type: traffic, map: village, step: 1s}
  journeys:    {type: logger}
  halts:       {type: logger}
  places:      {type: logger}
  whereabouts: {type: logger}

connections:
  - people.trips -> traffic.trips
  - traffic.arrivals -> people.arrivals
  - people.activity -> rules.activity
  - people.place -> rules.place
  - people.mode -> rules.mode
  - people.journeys -> journeys
  - people.halts -> halts
  - people.places -> places
  - people.whereabouts -> whereabouts

changes:
  - {at: "13:00", until: "18:00", input: people.weather, value: rain}

expect:
  - people.lost == 0
  - rules.drives_saved > 0
  - traffic.walks > 0
  - traffic.overlaps == 0
