# yaml-language-server: $schema=../schemas/pipeline.schema.json
# Two OSEK networks behind a gateway. The door needs one and the ignition the other, and afterwards both should sleep.
# With `--set coordination=forward-wake-up` each side keeps waking the other, and the checker says so.
version: 1
duration: 30s

parameters:
  coordination: synchronised
  ignition_off: 3s

components:
  body:
    type: can-bus
    bitrate: 125kbit/s
    nm: {protocol: osek, wait_bus_sleep: 1500ms}
    messages:
      Door: {id: 0x210, bytes: 1, sender: door, cycle: 100ms, signals: {Latch: {start: 0, bits: 1, labels: {shut: 0, open: 1}}}}
    nodes: {lamp: {address: 3}, mirror: {address: 4}}
  drive:
    type: can-bus
    nm: {protocol: osek, wait_bus_sleep: 1500ms}
    messages:
      Engine: {id: 0x100, sender: engine, cycle: 20ms, signals: {Coolant: {start: 0, bits: 8, offset: -40, initial: 20}}}
    logs: [drive.asc]

  door:     {type: ecu, buses: {body: {address: 2}}, application: handle}
  handle:   {type: script, file: ../scripts/door.rhai}
  engine:   {type: ecu, buses: {drive: {address: 2}}, wake_line: ignition}
  ignition: {type: wake-line}
  key:
    type: script
    parameters: {off_at: $ignition_off}
    code: |
      parameter off_at: s;
      output pulls: events { active: bool };
      fn on_start() { at("turned", 1.5); at("removed", off_at); }
      fn on_turned() { pulls.emit(#{ active: true }); }
      fn on_removed() { pulls.emit(#{ active: false }); }
  gateway:
    type: ecu
    buses: {body: {address: 1}, drive: {address: 1}}
    routes: [{from: body.Door, to: drive}, {from: drive.Engine, to: body}]
    delay: 1ms
    coordination: $coordination

  checker:    {type: nm-checker, buses: [body, drive]}
  violations: {type: logger}
  states:     {type: logger}

connections:
  - key.pulls -> ignition.pulls
  - checker.violations -> violations
  - body.states -> states

expect:
  - checker.violations == 0
  - body.awake == 0 && drive.awake == 0
