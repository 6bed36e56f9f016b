# yaml-language-server: $schema=../schemas/pipeline.schema.json
# How often, and how soon, the circle forms as turning gets slower: `simbraid sweep pipelines/circle-study.yaml`.
# Each variant starts from the same 30 arrangements of robots.
version: 1
extends: circle-formation.yaml
duration: 10min

components:
  judge:  {parameters: {stop: true}}
  robots: {step: 10s}

expect: []    # That it may not form is what is studied.

sweep:
  grid:
    gain: [0.5, 1.0]
    turn_rate: [5deg/s, 15deg/s, 45deg/s, 90deg/s]
  replications: 30
