# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Ten robots search for a drifting spill. Whoever sees it tells the others by radio, and they share out the places on a
# ring round it. Three fail after a minute, and the rest close the gaps.
version: 1
duration: 2min
seed: 1

components:
  swarm:
    type: swarm
    size: [12m, 12m]
    obstacles: [[[2, 8], [3, 8], [3, 10], [2, 10]]]
    targets:
      spill: {path: [[5, 4], [8, 5], [8, 9]], speed: 5cm/s}
    failures: [{at: 1min, of: guards, count: 3}]
    groups:
      guards:
        count: 10
        radius: 8cm
        mind: mind
        knows_start: true
        drives:
          wheels: {model: differential, speed: 0.4m/s, error: 0.2%}
        sensors:
          nose: {model: ideal, detects: [targets], range: 2m, every: 500ms}
          rays: {model: rays, count: 16, range: 0.5m}
        radios: {radio: {}}
        battery: {capacity: 0.5Wh, threshold: 10%}
        idle_power: 0.2W
  radio:  {type: v2v, model: sinr, tx_power: -20dBm, bitrate: 250kbit/s, min_sinr: 6dB, max_corrupt: 5%}
  mind:   {type: script, file: ../scripts/guard.rhai, per: swarm.guards, step: 100ms}
  judge:
    type: script
    code: |
      input robots: table;
      input targets: table;
      metric widest_gap: deg = 360;
      metric furthest: m = 0;
      fn on_finish() {
          let living = robots.filter(robots.alive);
          let east = living.x - targets.x[0];
          let north = living.y - targets.y[0];
          let angles = to_degrees(atan2(north, east)).to_array();
          angles.sort();
          widest_gap = angles[0] + 360 - angles[-1];
          for i in 1..angles.len() { widest_gap = max(widest_gap, angles[i] - angles[i - 1]); }
          furthest = hypot(east, north).max();
      }
  robots: {type: logger, step: 1s}
  deaths: {type: logger}

connections:
  - swarm.robots -> judge.robots
  - swarm.targets -> judge.targets
  - swarm.robots -> robots
  - swarm.deaths -> deaths

expect:
  - swarm.dead == 3
  - judge.furthest < 1.5
  - judge.widest_gap < to_radians(75)
