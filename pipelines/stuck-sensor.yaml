# yaml-language-server: $schema=../schemas/pipeline.schema.json
# The quarter car with faults: its speed sensor sticks for half a second, and then its damper wears.
# The two FMUs choose their own steps, of up to 5 ms.
version: 1
extends: quarter-car.yaml

parameters:
  step: 5ms

groups:
  car: {members: [chassis, wheel], tolerance: 1e-3}

changes:
  - {at: 1s, input: wheel.road, value: 10cm}
  - {at: 1.05s, until: 1.55s, input: control.speed, cut: true}
  - {at: 2s, input: wheel.damping, value: 500 N.s/m}
