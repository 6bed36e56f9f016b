//! The emergency brake: its hops against theory, and what the warning gains.

use crate::project::{Project, repository};

/// The example's car twice, the first stamping on its brake some 800 times at random, among `crowd` other radios.
const PAIR: &str = r#"
version: 1
duration: 40s
parameters: {crowd: 0, body_cycle: 10ms}
components:
  city: {type: road-map, file: 'ROOT/maps/helsinki.osm.pbf'}
  road:
    type: script
    step: 1s
    code: |
      output cars: table { x: m, y: m, heading: rad, speed: m/s, beacons: bool };
      output others: table { x: m, y: m };
      output stamp: events { id: text, deceleration: m/s2, duration: s };
      fn on_start() { after("stamp", 0.5); }
      fn on_stamp() { stamp.emit(#{ id: "leader", deceleration: 8, duration: 0.015 }); after("stamp", random(0.04, 0.06)); }
      fn on_step() {
          cars.publish(#{ id: ["leader", "follower"], x: [time + 20, time], y: 0, heading: 0, speed: 1, beacons: false });
          let ids = [];
          for number in 0..$crowd { ids.push(`other${number}`); }
          if time == 0 && $crowd > 0 { others.publish(#{ id: ids, x: 30, y: 10 }); }
      }
  radio: {type: v2v, beacons: {every: 100ms, payload: 300B}, alert: {priority: voice}, forwarding: {policy: none}}
  cars:
    type: pipeline
    file: 'ROOT/pipelines/parts/car.yaml'
    per: road.cars
    parameters: {body_cycle: $body_cycle}
    components: {body: {stuffing: none}, v2x_code: {parameters: {hold: 15ms}}, hops: {format: csv}}
connections:
  - road.cars -> radio.nodes
  - road.others -> radio.nodes
  - road.stamp -> cars.stamp
  - {from: cars.broadcast, to: radio.send, delay: 5ms}
  - radio.alerts -> cars.alerts
"#;

/// The mean microseconds of the hops over the sender's bus, the radio and the gateway.
fn hops(changes: &str) -> [f64; 3] {
    let project = Project::with(&PAIR.replace("ROOT", &repository().display().to_string()));
    project.simbraid(&format!("run p.yaml --out out {changes}")).exits(0);
    let table = project.read("out/cars.hops.csv");
    ["sender_bus", "radio", "gateway"].map(|hop| {
        let rows = table.lines().filter_map(|line| line.split_once(&format!(",{hop},")));
        let latencies: Vec<f64> = rows.map(|(_, latency)| latency.parse().unwrap()).collect();
        assert!(latencies.len() > 700, "{hop}: {}", latencies.len());
        1e6 * latencies.iter().sum::<f64>() / latencies.len() as f64
    })
}

#[track_caller]
fn assert_near(measured: f64, expected: f64, tolerance: f64) {
    assert!((measured - expected).abs() <= tolerance, "{measured} is not within {tolerance} of {expected}");
}

/// Each tolerance is about three standard errors.
#[test]
fn more_load_lengthens_its_own_hop_as_theory_says() {
    // Five frames of 111 bits at 2 us win over the pedal's 55 in each cycle. A frame that comes at a random time
    // finds that burst under way with the probability `burst / cycle`, and then waits for half of it.
    let bus = |cycle: f64| 55.0 * 2.0 + (5.0_f64 * 111.0 * 2.0).powi(2) / (2.0 * cycle);
    // After 500 us in the gateway, a value waits half of FlexRay's 5 ms for its slot.
    let gateway = 500.0 + 2500.0;
    let calm = hops("");
    assert_near(calm[0], bus(10_000.0), 25.0);
    assert_near(calm[2], gateway, 200.0);

    let busy_bus = hops("--set body_cycle=2ms");
    assert_near(busy_bus[0], bus(2_000.0), 40.0);
    assert_near(busy_bus[1], calm[1], 2.0);

    // 600 beacons a second of 496 us each. An alert that finds one on the air waits for half of it, for the 58 us
    // of its AIFS, and for 1.5 slots of 13 us. One that comes within an AIFS after it waits for the rest of that.
    let (rate, airtime, aifs, backoff) = (600e-6, 496.0, 58.0, 1.5 * 13.0);
    let longer = rate * airtime * (airtime / 2.0 + aifs + backoff) + rate * aifs * aifs / 2.0;
    let busy_radio = hops("--set crowd=60");
    assert_near(busy_radio[1] - calm[1], longer, 20.0);
    assert_near(busy_radio[0], calm[0], 0.1);
    assert_near(busy_radio[2], gateway, 200.0);
}

#[test]
fn the_warning_gains_time_and_the_fmu_brakes_as_the_script_does() {
    simbraid_sample_fmus::built();
    let project = Project::new(&[]);
    let scene = |changes: &str| {
        let mut command = project.command(&format!("run --out out --overwrite {changes}"));
        assert!(command.arg(repository().join("pipelines/emergency-brake.yaml")).output().unwrap().status.success());
        ["min_time_to_collision", "min_gap"].map(|name| project.record()["components"]["scene"][name].as_f64().unwrap())
    };
    let (warned, unwarned) = (scene(""), scene("--set warning=false"));
    assert!(warned[0] > 2.0 * unwarned[0] && warned[1] > unwarned[1], "{warned:?} {unwarned:?}");
    let with_fmu = scene("--set warning=false --set dynamics=fmu");
    assert_near(with_fmu[0], unwarned[0], 0.02);
    assert_near(with_fmu[1], unwarned[1], 0.1);
}
