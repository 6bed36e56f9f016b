# yaml-language-server: $schema=../schemas/pipeline.schema.json
# How trip times grow with demand: `simbraid sweep pipelines/trip-rates.yaml`.
version: 1
extends: city.yaml
duration: null    # Until the last trip has arrived.

components:
  tracks: null

sweep:
  grid:
    trip_rate: [600/h, 1200/h, 1800/h]
  seeds: [1, 2, 3]

expect:
  - traffic.overlaps == 0
