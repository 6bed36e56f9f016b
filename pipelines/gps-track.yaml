# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A GPS track among simulated traffic: its fixes are matched to the lanes, and the others follow it and give way to it.
# It cannot see them in turn, so `traffic.overlaps` is not zero.
# For a live receiver, put `port: /dev/ttyUSB0` in place of `file` and `at`.
version: 1
duration: 10min

components:
  city:    {type: road-map, file: ../maps/helsinki.osm.pbf}
  demand:  {type: random-trips, map: city, rate: 2400/h, until: 8min}
  traffic: {type: traffic, map: city, step: 500ms}
  courier: {type: gps, file: data/courier.nmea, map: city, at: 3min}
  fixes:   {type: logger}
  matched: {type: logger}
  tracks:  {type: logger, step: 2s}

connections:
  - demand.trips -> traffic.trips
  - courier.vehicle -> traffic.external
  - courier.fixes -> fixes
  - courier.vehicle -> matched
  - traffic.vehicles -> tracks

expect:
  - courier.fixes > 100
  - courier.off_road == 0
  - courier.damaged == 0
