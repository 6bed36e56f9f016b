# A café
version: 1
duration: 2.5s
seed: 42
parameters:
  gain: 1.5
components:
  counter:
    type: script
    step: 500ms
    parameters: {gain: $gain}
    code: |
      parameter gain = 1.0;
      output n: float;
      output s: text;
      fn on_step() { n = gain * time; s = "Köln"; }
  log:
    type: logger
    format: csv
connections:
  - counter.n -> log
  - counter.s -> log
