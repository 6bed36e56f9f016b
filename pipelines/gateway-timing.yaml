# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Whether both networks fall asleep, whenever the ignition goes off and however slow the gateway is:
# `simbraid sweep pipelines/gateway-timing.yaml`. Each way of coordinating meets the same 40 timings.
version: 1
extends: gateway-sleep.yaml

components:
  drive: {logs: []}

expect: []    # The violations are what is studied.

sweep:
  grid:
    coordination: [synchronised, forward-wake-up]
  sample:
    method: latin-hypercube
    count: 40
    values:
      ignition_off: {uniform: [2s, 12s]}
      gateway.delay: {log-uniform: [100us, 50ms]}
