# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A driver takes over the second of two cars and runs into the first, which sends a warning. These `changes` are of the
# kind that the viewer records. To drive yourself: `simbraid run pipelines/city.yaml --view --real-time`.
version: 1
duration: 40s

components:
  town:    {type: road-map, grid: {columns: 4, rows: 2, spacing: 300m}}
  traffic: {type: traffic, map: town}
  radio:   {type: v2v, map: town}
  seat:    {type: seat, traffic: traffic}
  tracks:     {type: logger, step: 500ms}
  collisions: {type: logger}
  regions:    {type: logger}

connections:
  - traffic.vehicles -> radio.nodes
  - traffic.vehicles -> tracks
  - seat.collisions -> collisions
  - radio.regions -> regions

changes:
  - {at: 0s, input: traffic.trips, event: {id: first, from: "x=20, y=-2", to: "x=850, y=-2"}}
  - {at: 3s, input: traffic.trips, event: {id: second, from: "x=20, y=-2", to: "x=850, y=-2"}}
  - {at: 8s, input: seat.take, event: {id: second}}
  - {at: 9s, input: seat.controls, event: {throttle: 1}}
  - {at: 18s, input: seat.controls, event: {throttle: 0}}
  - {at: 20s, input: radio.send, event: {id: first, text: Accident, lifetime: 10s, radius: 200m}}

expect:
  - seat.collisions == 1
  - radio.reached == 1
