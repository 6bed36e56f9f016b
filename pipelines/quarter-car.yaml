# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A quarter car as two FMUs, under a controller in Rhai, driving over a kerb.
# Build the FMUs first: cargo run -p simbraid-sample-fmus
#
#   wheel.force --> chassis --position, speed--> wheel <--actuator-- control
#                      +-------------------------------------speed-----^
version: 1
duration: 3s

parameters:
  step: 1ms
  coupling: linear

components:
  chassis: {type: fmu, file: ../fmus/built/chassis-fmi2.fmu, step: $step, start: {mass: 400kg}, metrics: [position]}
  wheel:   {type: fmu, file: ../fmus/built/wheel-fmi3.fmu, step: $step}
  control: {type: script, file: ../scripts/skyhook.rhai, step: 5ms}
  ride:    {type: logger, step: 10ms}

connections:
  - {from: wheel.force, to: chassis.force, extrapolate: $coupling}
  - {from: chassis.position, to: wheel.chassis_position, extrapolate: $coupling}
  - {from: chassis.speed, to: wheel.chassis_speed, extrapolate: $coupling}
  - chassis.speed -> control.speed
  - chassis.position -> control.position
  - control.force -> wheel.actuator
  - chassis.* -> ride
  - wheel.* -> ride
  - control.force -> ride

changes:
  - {at: 1s, input: wheel.road, value: 10cm}

expect:
  - abs(chassis.position - 0.1) < 0.01

# Another C compiler may round differently.
snapshot:
  tolerance: {relative: 1e-9, absolute: 1e-9}
