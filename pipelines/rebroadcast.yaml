# yaml-language-server: $schema=../schemas/pipeline.schema.json
# One alert among the same 300 cars, passed on by three policies: GrooveNet's adaptive one reaches as
# many as its simple one, with a fraction of the frames.
version: 1
duration: 40s
seed: 42

parameters:
  alerts: [{at: 5s, near: row4 & column4, text: Accident, lifetime: 30s, destination: row0 & column0}]

components:
  town: {type: road-map, grid: {columns: 9, rows: 9, spacing: 200m}}
  cars: {type: mobility, map: town, groups: [{count: 300, spread: [-25%, 25%]}]}
  simple:   {type: v2v, map: town, model: collision, range: 250m, alerts: $alerts, beacons: {trigger: none}}
  adaptive: {type: v2v, map: town, model: collision, range: 250m, alerts: $alerts, beacons: {trigger: none}, forwarding: {policy: adaptive}}
  scripted: {type: v2v, map: town, model: collision, range: 250m, alerts: $alerts, beacons: {trigger: none}}
  gossip: {type: script, file: ../scripts/gossip.rhai}
  simple_spread:   {type: logger}
  adaptive_spread: {type: logger}
  scripted_spread: {type: logger}

connections:
  - cars.vehicles -> simple.nodes
  - cars.vehicles -> adaptive.nodes
  - cars.vehicles -> scripted.nodes
  - scripted.forward -> gossip.forward
  - simple.spread -> simple_spread
  - adaptive.spread -> adaptive_spread
  - scripted.spread -> scripted_spread

expect:
  - simple.reached == 299
  - adaptive.reached == simple.reached
  - adaptive.alert_frames < simple.alert_frames / 4
