# yaml-language-server: $schema=../schemas/pipeline.schema.json
# A weekday in a city like the paper's Jinan: 17 by 15 km, with 81 junctions and 320 places.
# `--set size=230000` runs it at full size, and `simbraid sweep` shows the mean speed against the size.
version: 1
duration: 24h
seed: 42

parameters:
  size: 1500

components:
  city:
    type: road-map
    grid: {columns: 9, rows: 9, spacing: 2125m, row_spacing: 1875m, speed: 60km/h, signals: true}
  people:
    type: population
    map: city
    size: $size
    places: 320
    lines:
      east-west:
        mode: metro
        every: 6min
        stops: [column1 & row4, column2 & row4, column3 & row4, column4 & row4, column5 & row4, column6 & row4, column7 & row4]
      north-south:
        mode: metro
        every: 6min
        stops: [column4 & row1, column4 & row2, column4 & row3, column4 & row4, column4 & row5, column4 & row6, column4 & row7]
  traffic:    {type: traffic, map: city, step: 1s}
  persons:    {type: logger}
  activities: {type: logger}
  journeys:   {type: logger}
  states:     {type: logger}

connections:
  - people.trips -> traffic.trips
  - traffic.arrivals -> people.arrivals
  - people.persons -> persons
  - people.activities -> activities
  - people.journeys -> journeys
  - people.states -> states

sweep:
  grid:
    size: [70000, 110000, 150000, 190000, 230000]
  replications: 3

expect:
  - people.lost == 0
  - people.trips_per_person in 2.5..4.0
  - people.median_work_stay in 6h..9h
  - traffic.overlaps == 0
