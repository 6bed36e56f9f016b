# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A control loop through a gateway: the speed goes from CAN to FlexRay, and the force comes back the other way.
# `watch` measures how long a speed takes from the car to the controller.
#
#   car.speed --> drive (CAN) --> gateway --> chassis (FlexRay) --> control --+
#       ^------------- drive <-- gateway <-- chassis <------------------------+
version: 1
duration: 30s

components:
  driver:  {type: replay, file: data/target-speed.csv, interpolate: true, step: 1s}
  car:     {type: script, file: ../scripts/car.rhai, step: 20ms}
  control: {type: script, file: ../scripts/cruise_control.rhai, step: 20ms}
  drive:
    type: can-bus
    acknowledge: true
    messages:
      Wheels: {id: 0x120, bytes: 4, sender: wheels, signals: {Speed: {start: 0, bits: 32, factor: 0.000001, unit: m/s}}}
      Demand: {id: 0x080, bytes: 2, sender: gateway, signals: {Force: {start: 0, bits: 16, signed: true, unit: N}}}
  chassis:
    type: flexray-bus
    start: cold
    messages:
      Motion:  {slot: 20, sender: gateway, channels: AB, signals: {Speed: {start: 0, bits: 32, factor: 0.000001, unit: m/s}}}
      Command: {slot: 40, sender: pilot, channels: AB, bytes: 2, continuous: false, signals: {Force: {start: 0, bits: 16, signed: true, unit: N}}}
  gateway:
    type: ecu
    buses: {drive: {}, chassis: {}}
    routes: [{from: drive.Wheels.Speed, to: chassis.Motion.Speed}, {from: chassis.Command, to: drive.Demand}]
    delay: 500us
  watch:
    type: script
    code: |
      input sent: m/s;
      input seen: m/s;
      state pending = ();
      metric max_latency: s = 0;
      fn on_sent(speed) { pending = [speed, time]; }
      fn on_seen(speed) {
          if pending != () && speed > 0 && abs(speed - pending[0]) < 1e-6 {
              max_latency = max(max_latency, time - pending[1]);
              pending = ();
          }
      }
  speeds: {type: logger, step: 500ms}

connections:
  - driver.target -> control.target
  - car.speed -> drive.Wheels.Speed
  - chassis.Motion.Speed -> control.speed
  - control.force -> chassis.Command.Force
  - drive.Demand.Force -> car.force
  - car.speed -> watch.sent
  - chassis.Motion.Speed -> watch.seen
  - car.speed -> speeds
  - driver.target -> speeds

expect:
  - car.distance > 100
  - watch.max_latency > 0.0005 && watch.max_latency < 0.006
