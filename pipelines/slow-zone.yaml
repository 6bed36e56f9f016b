# yaml-language-server: $schema=../schemas/pipeline.schema.json
# The city without its closure, but with a slow zone that one script instance per vehicle obeys.
# A script on whole columns watches the queues, and a transform sums the trips up by five minutes.
version: 1
extends: city.yaml
duration: 35min

parameters:
  zone_limit: 15km/h

components:
  closure: null
  zone:   {type: script, file: ../scripts/slow_zone.rhai, per: traffic.vehicles, step: 2s, parameters: {limit: $zone_limit}}
  watch:  {type: script, file: ../scripts/congestion.rhai, step: 10s}
  queues: {type: logger, warm_up: 5min}
  tracks: {step: 30s, columns: [id, lat, lon, speed]}
  totals:
    type: transform
    filter: distance > 500
    derive:
      speed: distance / duration
    window: 5min
    aggregate: {trips: count(), speed: mean(speed), worst_loss: max(time_loss)}
  periods: {type: logger}

connections:
  - zone.commands -> traffic.commands
  - traffic.vehicles -> watch.vehicles
  - watch.mean_speed -> queues
  - watch.queueing -> queues
  - traffic.arrivals -> totals
  - totals -> periods

expect:
  - traffic.overlaps == 0
  - traffic.arrived == demand.trips
  - zone.entries > 0
