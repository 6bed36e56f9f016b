# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A courier crosses Helsinki with a GPS receiver, whose output goes to `receiver.nmea` in the result folder.
# `data/courier.nmea` is that file. With `--set receiver.port=/dev/ttyUSB0` it goes to a serial port too.
version: 1
date: 2026-05-04
start: 07:30
duration: 5min

components:
  city:     {type: road-map, file: ../maps/helsinki.osm.pbf}
  demand:   {type: trip-list, map: city, file: data/trips.csv}
  traffic:  {type: traffic, map: city}
  receiver: {type: gps-emulator, map: city, vehicle: courier, noise: 3m, altitude: 12m, sentences: [GGA, RMC]}
  trips:    {type: logger}

connections:
  - demand.trips -> traffic.trips
  - traffic.vehicles -> receiver
  - traffic.arrivals -> trips

expect:
  - receiver.fixes > 100
