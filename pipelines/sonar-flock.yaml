# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Twenty robots cross a field of pillars as a flock. Their only sensors are six sonars, which give no bearing and do not
# tell a neighbour from a pillar. With `--set cohesion=0` they only avoid things, and the flock ends twice as wide.
version: 1
duration: 100s
seed: 1

parameters:
  cohesion: 0.4

components:
  swarm:
    type: swarm
    size: [30m, 16m]
    obstacles:
      - [[8, 7.6], [8.4, 7.2], [8.8, 7.6], [8.4, 8]]
      - [[10, 9], [10.4, 8.6], [10.8, 9], [10.4, 9.4]]
      - [[11, 6.4], [11.4, 6], [11.8, 6.4], [11.4, 6.8]]
      - [[13, 8], [13.4, 7.6], [13.8, 8], [13.4, 8.4]]
    groups:
      flock:
        count: 20
        area: [[3.5, 6.5], [6.5, 9.5]]
        radius: 8cm
        mind: mind
        knows_start: true
        drives:
          wheels: {model: differential, speed: 0.4m/s, acceleration: 1m/s2, error: 1%}
        sensors:
          ahead:      {model: sonar}
          left:       {model: sonar, offset: 60deg}
          left_back:  {model: sonar, offset: 120deg}
          behind:     {model: sonar, offset: 180deg}
          right_back: {model: sonar, offset: -120deg}
          right:      {model: sonar, offset: -60deg}
  mind: {type: script, file: ../scripts/flock.rhai, step: 100ms, parameters: {cohesion: $cohesion}}
  judge:
    type: script
    code: |
      input robots: table;
      metric spread: m = 0;
      metric rearmost: m = 0;
      fn on_finish() {
          spread = hypot(robots.x.std(), robots.y.std());
          rearmost = robots.x.min();
      }
  robots: {type: logger, step: 1s, columns: [id, x, y, heading]}

connections:
  - swarm.flock -> mind.robots
  - swarm.robots -> judge.robots
  - swarm.robots -> robots

expect:
  - judge.rearmost > 18
  - judge.spread < 1.5
