# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Seven robots that see only each other form a circle. Turn the real limits on one at a time:
#   --set turn_rate=15deg/s   --set error=5%   --set avoid=true   --set gain=1   --set rounds=true
version: 1
duration: 3min
seed: 1

parameters:
  gain: 0.5
  speed: 0.1m/s
  turn_rate: 90deg/s
  error: 0%
  avoid: false
  rounds: false

components:
  swarm:
    type: swarm
    size: [10m, 10m]
    rounds: $rounds
    collisions: {robots: pass}
    groups:
      ring:
        count: 7
        mind: mind
        drives:
          wheels: {speed: $speed, turn_rate: $turn_rate, error: $error}
        sensors:
          eye:  {model: ideal, range: 6m, time: 100ms}
          near: {model: ideal, range: 0.2m, field_of_view: 180deg, every: 100ms}
  mind:   {type: script, file: ../scripts/circle.rhai, per: swarm.ring, parameters: {count: 7, gain: $gain, avoid: $avoid}}
  judge:  {type: script, file: ../scripts/circle_judge.rhai, step: 500ms}
  robots: {type: logger, step: 1s}

connections:
  - swarm.robots -> judge.robots
  - swarm.robots -> robots

expect:
  - judge.converged || !judge.connected
