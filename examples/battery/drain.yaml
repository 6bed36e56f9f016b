# cargo run -p battery -- run examples/battery/drain.yaml
version: 1
duration: 4s

components:
  lamp:    {type: script, code: "output power: kW = 0.04;"}
  battery: {type: battery, capacity: 100, step: 1s}
  charge:  {type: logger, format: csv}
  alarms:  {type: logger, format: csv}

connections:
  - lamp.power -> battery.power
  - battery.charge -> charge
  - battery.empty -> alarms

expect:
  - battery.used == 100
