# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A Python program drives a van among simulated cars, and stops when they come close. This replays a recorded run.
# To run it live, start `python3 examples/bridge_client.py`, and add `--set link.replay=null`.
version: 1
duration: 1min

components:
  road:
    type: road-map
    network:
      nodes: {west: {x: 0, y: 0}, east: {x: 800, y: 0}}
      roads: {main: {from: west, to: east}}
  demand:  {type: trip-list, map: road, file: data/convoy.csv}
  traffic: {type: traffic, map: road, step: 500ms}
  link:    {type: bridge, listen: 7400, mode: lock-step, step: 500ms, replay: data/hybrid.recording}
  tracks:  {type: logger, step: 1s, columns: [id, x, speed]}

connections:
  - demand.trips -> traffic.trips
  - traffic.vehicles -> link.vehicles
  - link.vehicles -> traffic.external
  - traffic.vehicles -> tracks

expect:
  - link.messages_received == 121
  - traffic.overlaps == 0
