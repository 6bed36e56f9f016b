# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A hazard slows a busy street of Helsinki to a crawl. Equipped cars that are caught in it warn the
# others over 802.11p, round the buildings, and those who hear it take another way.
# `simbraid sweep` shows the alerts' spread and the trips' durations against the equipped share.
version: 1
duration: 15min
seed: 42

parameters:
  equipped: 50%

components:
  city:    {type: road-map, file: ../maps/helsinki.osm.pbf}
  demand:  {type: random-trips, map: city, rate: 1500/h, until: 9min}
  traffic: {type: traffic, map: city, step: 500ms}
  radio:
    type: v2v
    map: city
    equipped: $equipped
    shadowing: {}
    beacons: {trigger: cam}
    forwarding: {policy: adaptive}
  hazard:  {type: script, file: ../scripts/hazard.rhai, step: 1s, parameters: {street: Yliopistonkatu, at: 3min}}
  drivers: {type: script, file: ../scripts/heed_warning.rhai, per: radio.equipped}
  spread:   {type: logger}
  delivery: {type: logger}
  trips:    {type: logger}

connections:
  - demand.trips -> traffic.trips
  - traffic.vehicles -> radio.nodes
  - traffic.vehicles -> hazard.vehicles
  - radio.equipped -> hazard.equipped
  - hazard.commands -> traffic.commands
  - hazard.send -> radio.send
  - radio.alerts -> drivers.alerts
  - drivers.commands -> traffic.commands
  - radio.spread -> spread
  - radio.delivery -> delivery
  - traffic.arrivals -> trips

expect:
  - traffic.overlaps == 0

sweep:
  grid:
    equipped: [0%, 10%, 25%, 50%, 100%]
  seeds: [1, 2, 3]
