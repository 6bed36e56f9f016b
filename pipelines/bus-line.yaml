# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A bus line with three stops crosses a grid among cars and bicycles. Two loops and the roads report every five minutes.
version: 1
duration: 40min
seed: 42

components:
  town:   {type: road-map, grid: {columns: 5, rows: 5, spacing: 250m, lanes: 2, signals: true}, signals: actuated}
  others: {type: random-trips, map: town, rate: 2400/h, until: 25min, types: {car: 0.9, bicycle: 0.1}}
  line:   {type: trip-list, map: town, file: data/bus-line.csv}
  traffic:
    type: traffic
    map: town
    types:
      articulated: {class: bus, length: 18m, mass: 22000kg, drive: electric}
    detectors:
      kerb:   {road: "row2#1", lane: 0, position: -30m}
      across: {road: "column2#1"}
    interval: 5min
  trips:         {type: logger}
  roads:         {type: logger}
  loops:         {type: logger}
  interventions: {type: logger}

connections:
  - others.trips -> traffic.trips
  - line.trips -> traffic.trips
  - traffic.arrivals -> trips
  - traffic.roads -> roads
  - traffic.detectors -> loops
  - traffic.interventions -> interventions

expect:
  - traffic.overlaps == 0
  - traffic.stops == 15
  - traffic.arrived == others.trips + line.trips
