# yaml-language-server: $schema=../schemas/pipeline.schema.json
# The quarter car with faults: its speed sensor sticks for half a second, and then its damper wears.
version: 1
extends: quarter-car.yaml

changes:
  - {at: 1s, input: wheel.road, value: 10cm}
  - {at: 1.05s, until: 1.55s, input: control.speed, cut: true}
  - {at: 2s, input: wheel.damping, value: 500 N.s/m}
