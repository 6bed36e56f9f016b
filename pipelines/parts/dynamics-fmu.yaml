# yaml-language-server: $schema=../../schemas/pipeline.schema.json
# A car's motion under its brakes, as an FMU.
version: 1

inputs:  {demand: model.demand, driven_speed: model.driven_speed}
outputs: {speed: model.speed, deceleration: model.deceleration}

components:
  model: {type: fmu, file: ../../fmus/built/braking-fmi3.fmu, step: 10ms}
