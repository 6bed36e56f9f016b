# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A script runs the signal of a written crossroads, and gives green where vehicles wait.
version: 1
duration: 20min
seed: 42

components:
  town:
    type: road-map
    network:
      nodes:
        w: {x: -300, y: 0}
        e: {x: 300, y: 0}
        s: {x: 0, y: -300}
        n: {x: 0, y: 300}
        middle:
          x: 0
          y: 0
          phases:
            - {duration: 27s, green: [west, east]}
            - {duration: 3s, yellow: [west, east]}
            - {duration: 27s, green: [south, north]}
            - {duration: 3s, yellow: [south, north]}
      roads:
        west:  {from: w, to: middle}
        east:  {from: e, to: middle}
        south: {from: s, to: middle}
        north: {from: n, to: middle}
  demand:  {type: random-trips, map: town, rate: 900/h, until: 15min}
  traffic: {type: traffic, map: town}
  control: {type: script, file: ../scripts/queue_signal.rhai, step: 1s, parameters: {signal: middle}}
  lights:  {type: logger, step: 5s}
  trips:   {type: logger}

connections:
  - demand.trips -> traffic.trips
  - traffic.signals -> control.signals
  - control.commands -> traffic.commands
  - traffic.signals -> lights
  - traffic.arrivals -> trips

expect:
  - traffic.overlaps == 0
  - traffic.arrived == demand.trips
