# yaml-language-server: $schema=../../schemas/pipeline.schema.json
# A car's motion under its brakes, as a script.
version: 1

inputs:  {demand: model.demand, driven_speed: model.driven_speed}
outputs: {speed: model.speed, deceleration: model.deceleration}

components:
  model: {type: script, file: ../../scripts/car/dynamics.rhai, step: 10ms}
