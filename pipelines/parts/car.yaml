# yaml-language-server: $schema=../../schemas/pipeline.schema.json
# A car with an electronic brake light, for use with `per`.
#
#   pedal --+                +-- drive (CAN) ------ engine
#           +-- body (CAN) --+ gateway
#   v2x ----+                +-- chassis (FlexRay) -- brake --> dynamics --> contact
version: 1

parameters:
  warning: true
  dynamics: script
  body_cycle: 10ms

inputs:
  me: gps.vehicles
  speed: dynamics.driven_speed
  stamp: {to: [pedal_code.stamp, stopwatch.stamp], doc: The driver stamps on the brake.}
  alerts: [v2x_code.alerts, stopwatch.alerts]

outputs:
  broadcast: v2x_code.broadcast
  commands: {from: contact.commands, by: vehicle}

components:
  body:
    type: can-bus
    messages:
      Doors:   {id: 0x100, cycle: $body_cycle}
      Lights:  {id: 0x110, cycle: $body_cycle}
      Wipers:  {id: 0x120, cycle: $body_cycle}
      Seats:   {id: 0x130, cycle: $body_cycle}
      Climate: {id: 0x140, cycle: $body_cycle}
      Pedal:   {id: 0x200, bytes: 1, sender: pedal, signals: {Demand: &demand {start: 0, bits: 8, factor: 0.05, unit: m/s2}}}
      Warning: {id: 0x210, bytes: 1, sender: v2x, signals: {Demand: *demand}}
  drive:
    type: can-bus
    messages:
      Wheels:   {id: 0x0A0, cycle: 10ms, sender: gateway, signals: {Speed: &speed {start: 0, bits: 16, factor: 0.01, unit: m/s}}}
      Engine:   {id: 0x0B0, cycle: 10ms, sender: engine, signals: {Revolutions: {start: 0, bits: 16, unit: rpm}}}
      Gearbox:  {id: 0x0C0, cycle: 10ms}
      Steering: {id: 0x0D0, cycle: 10ms}
      Battery:  {id: 0x0E0, cycle: 10ms}
  chassis:
    type: flexray-bus
    messages:
      Pedal:   {slot: 10, bytes: 2, channels: AB, sender: gateway, signals: {Demand: *demand}}
      Warning: {slot: 11, bytes: 2, channels: AB, sender: gateway, signals: {Demand: *demand}}
      Wheels:  {slot: 20, bytes: 2, channels: AB, sender: brake, signals: {Speed: *speed}}

  gateway:
    type: ecu
    buses: {body: {}, drive: {}, chassis: {}}
    delay: 500us
    routes:
      - {from: body.Pedal.Demand, to: chassis.Pedal.Demand}
      - {from: body.Warning.Demand, to: chassis.Warning.Demand}
      - {from: chassis.Wheels.Speed, to: drive.Wheels.Speed}
  pedal:  {type: ecu, buses: {body: {}}}
  v2x:    {type: ecu, buses: {body: {}}}
  engine: {type: ecu, buses: {drive: {}}}
  brake:  {type: ecu, buses: {chassis: {}}}

  pedal_code:  {type: script, file: ../../scripts/car/pedal.rhai}
  v2x_code:    {type: script, file: ../../scripts/car/v2x.rhai, parameters: {heeds: $warning}}
  engine_code: {type: script, file: ../../scripts/car/engine.rhai, step: 10ms}
  brake_code:  {type: script, file: ../../scripts/car/brake.rhai, step: 5ms}

  gps:       {type: gps-emulator, map: city, step: 100ms}
  dynamics:  {type: pipeline, file: dynamics-$dynamics.yaml}
  contact:   {type: script, file: ../../scripts/car/contact.rhai, step: 100ms}
  stopwatch: {type: script, file: ../../scripts/car/stopwatch.rhai}
  hops:      {type: logger}

connections:
  - pedal_code.demand -> pedal.Pedal.Demand
  - v2x.Pedal.Demand -> v2x_code.pedal
  - gps.fixes -> v2x_code.fixes
  - v2x_code.warning -> v2x.Warning.Demand
  - brake.Pedal.Demand -> brake_code.pedal
  - brake.Warning.Demand -> brake_code.warning
  - brake_code.demand -> dynamics.demand
  - dynamics.speed -> brake.Wheels.Speed
  - engine.Wheels.Speed -> engine_code.speed
  - engine_code.revolutions -> engine.Engine.Revolutions
  - dynamics.speed -> contact.speed
  - dynamics.deceleration -> contact.deceleration

  - v2x.Pedal.Demand -> stopwatch.at_v2x
  - body.Warning.Demand -> stopwatch.at_gateway
  - brake.Warning.Demand -> stopwatch.at_brake
  - contact.commands -> stopwatch.at_road
  - stopwatch.hops -> hops
