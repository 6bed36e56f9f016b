# yaml-language-server: $schema=../schemas/pipeline.schema.json
# In Helsinki's morning traffic one car brakes hard, and warns the car behind. Each equipped car is a whole
# vehicle, parts/car.yaml. docs/tutorial.md goes through it.
#
#   people -> traffic -> radio.equipped -> cars[each] --warning--> radio --> cars[the follower]
#                ^--------------------------- commands -------------------------+
#
# `simbraid sweep` compares the time to collision with and without the warning.
# `--set dynamics=fmu` takes an FMU for the dynamics. Build it first: cargo run -p simbraid-sample-fmus
version: 1
start: "07:30"
duration: 10min   # at most: the scene ends the run
seed: 42

parameters:
  warning: true
  dynamics: script
  equipped: 70%
  body_cycle: 10ms    # of the routine messages on each car's body bus
  beacon_cycle: 100ms
  # The streets fill first, and then the cars' electronics are simulated.
  switch_on: "07:32:45"

components:
  city:    {type: road-map, file: ../maps/helsinki.osm.pbf}
  people:  {type: population, map: city, size: 50000}
  traffic: {type: traffic, map: city, step: 100ms}
  studied: {type: transform, filter: time >= $switch_on && type == "car"}
  radio:
    type: v2v
    map: city
    equipped: $equipped
    beacons: {every: $beacon_cycle}
    alert: {priority: voice}
    forwarding: {policy: none}
  cars:
    type: pipeline
    file: parts/car.yaml
    per: radio.equipped
    parameters: {warning: $warning, dynamics: $dynamics, body_cycle: $body_cycle}
    components: {frames: {type: logger}}   # added to each car, for this study
    connections: [body.frames -> frames]
  scene:   {type: script, file: ../scripts/hard_stop.rhai, step: 100ms}
  pair:    {type: logger}
  tracks:  {type: logger, step: 1s}

connections:
  - people.trips -> traffic.trips
  - traffic.arrivals -> people.arrivals
  - traffic.vehicles -> studied
  - studied -> radio.nodes
  - {from: cars.broadcast, to: radio.send, delay: 5ms}   # the time that signing a message takes
  - radio.alerts -> cars.alerts
  - cars.commands -> traffic.commands
  - studied -> scene.vehicles
  - radio.equipped -> scene.equipped
  - scene.stamp -> cars.stamp
  - scene.pair -> pair
  - traffic.vehicles -> tracks

expect:
  - traffic.overlaps == 0
  - scene.min_time_to_collision > 0.5

sweep:
  grid:
    warning: [true, false]
