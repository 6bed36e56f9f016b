# yaml-language-server: $schema=../schemas/pipeline.schema.json
# The quarter car without its controller, whose motion is known exactly.
# The two FMUs choose their own steps, of up to 10 ms.
version: 1
extends: quarter-car.yaml

parameters:
  step: 10ms

components:
  control: null

groups:
  car: {members: [chassis, wheel], tolerance: 1e-4}

expect:
  - abs(chassis.position - 0.09123378) < 1e-5
