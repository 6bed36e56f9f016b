# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A control loop of two scripts, each at its own rate and in its own units.
#
#   driver.target --> control.force --(20 ms)--> car.speed --+
#                        ^-----------------------------------+
version: 1
duration: 2min

parameters:
  mass: 1.5t

components:
  driver:  {type: replay, file: data/target-speed.csv, interpolate: true, step: 1s}
  control: {type: script, file: ../scripts/cruise_control.rhai, step: 70ms}
  car:     {type: script, file: ../scripts/car.rhai, step: 60Hz, parameters: {mass: $mass}}
  drive:   {type: logger, step: 500ms, format: csv}

connections:
  - driver.target -> control.target
  - car.speed -> control.speed
  - {from: control.force, to: car.force, delay: 20ms}
  - driver.target -> drive
  - car.speed -> drive
  - control.force -> drive

expect:
  - abs(control.error) < 0.1
  - car.distance > 1500
