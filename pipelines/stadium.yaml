# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A stadium in the middle of the city fills for an evening match, and empties by the given shares of modes.
# `simbraid sweep` gives the clearance times of three crowds under three mixes, among 120,000 persons.
version: 1
extends: city-day.yaml
start: "16:00"
duration: 11h

parameters:
  size: 1000
  crowd: 400
  modes: {walk: 15%, bicycle: 10%, car: 10%, taxi: 2%, bus: 18%, metro: 45%}

components:
  city: {grid: {lanes: 3}}
  people:
    events:
      match: {place: column4 & row4, crowd: $crowd, begin: "19:30", end: "21:30", modes: $modes, parking: 1km}
    lines:
      east-west:   {every: 3min, last: "25:00"}
      north-south: {every: 3min, last: "25:00"}
      # Express buses for the match.
      row:
        stops: [column0 & row4, column2 & row4, column4 & row4, column6 & row4, column8 & row4]
        every: 3min
        first: "17:00"
        last: "25:00"
        capacity: 150
      column:
        stops: [column4 & row0, column4 & row2, column4 & row4, column4 & row6, column4 & row8]
        every: 3min
        first: "17:00"
        last: "25:00"
        capacity: 150
  crowds: {type: logger}
  persons: null
  activities: null

connections:
  - people.crowds -> crowds

sweep:
  grid:
    size: [120000]
    people.buses.every: [6min]
    crowd: [30000, 50000, 70000]
    modes:
      - {walk: 15%, bicycle: 10%, car: 3%, taxi: 1%, bus: 11%, metro: 60%}
      - {walk: 15%, bicycle: 10%, car: 10%, taxi: 2%, bus: 18%, metro: 45%}
      - {walk: 10%, bicycle: 5%, car: 25%, taxi: 1%, bus: 14%, metro: 45%}
  replications: 1

expect:
  - people.lost == 0
  - people.attended > 0.9 * $crowd
  - people.clearance_time < 5h
