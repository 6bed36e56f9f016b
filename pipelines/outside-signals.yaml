# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A program outside runs all signals of a district in the morning peak, as the paper's controllers in the loop did.
# This replays a recorded run. To run it live, start `python3 examples/signal_controller.py`, and add `--set link.replay=null`.
version: 1
start: "07:00"
duration: 20min
seed: 42

parameters:
  size: 20000

components:
  district: {type: road-map, grid: {columns: 4, rows: 4, spacing: 500m, signals: true}}
  people:   {type: population, map: district, size: $size}
  traffic:  {type: traffic, map: district, step: 1s}
  link:
    type: bridge
    listen: 7400
    mode: lock-step
    step: 1s
    replay: data/outside-signals.recording
    receive:
      commands: {events: {command: text, signal: text, phase: int}}
  lights:   {type: logger, step: 10s, columns: [id, phase, elapsed]}
  journeys: {type: logger}

connections:
  - people.trips -> traffic.trips
  - traffic.arrivals -> people.arrivals
  - traffic.signals -> link.signals
  - link.commands -> traffic.commands
  - traffic.signals -> lights
  - people.journeys -> journeys

expect:
  - link.messages_received == 1201
  - people.lost == 0
  - traffic.overlaps == 0
