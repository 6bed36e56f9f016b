# yaml-language-server: $schema=../schemas/pipeline.schema.json
# GrooveNet's models on a grid with rotating lights: sightseers, a van on its round, and a drone.
version: 1
duration: 10min
seed: 42

components:
  town: {type: road-map, grid: {columns: 8, rows: 8, lanes: 2}, signals: rotating, green_time: 15s}
  cars:
    type: mobility
    map: town
    groups:
      - {count: 40, roam: sightseeing, max_distance: 600m, spread: [-25%, 25%], following: true, multilane: true}
      - {ids: [van], start: 30s, from: row0 & column0, via: [row3 & column2], to: row1 & column5, speed: 25mph}
      - {ids: [drone], roam: off-road, from: "x=700, y=700", spread: [5mph, 20mph]}
  tracks: {type: logger, step: 10s}
  trips:  {type: logger}

connections:
  - cars.vehicles -> tracks
  - cars.arrivals -> trips

expect:
  - cars.departed == 42
  - cars.arrived == 1
