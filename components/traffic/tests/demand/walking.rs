//! People on foot.

use simbraid_engine::Time;
use simbraid_roads::{LinkId, Point, RoadId, RoadMap, RoadMapConfig, SignalId};
use simbraid_traffic::demand::{Leg, Walk};
use simbraid_traffic::walking::{Arrival, Street, Walkers};

use crate::{Demand, assert_refused, at};

/// Every signal in one phase, and every link busy or none.
struct Scene(usize, bool);

impl Street for Scene {
    fn phase(&self, _: SignalId) -> usize {
        self.0
    }

    fn is_busy(&self, _: LinkId, _: f64) -> bool {
        self.1
    }
}

fn walkers(person: &str) -> Walkers {
    let mut demand = Demand::of(person);
    let mut walkers = Walkers::new(demand.map.network());
    demand.until(Time::NEVER).1.into_iter().for_each(|walk| walkers.add(walk).unwrap());
    walkers
}

fn run(walkers: &mut Walkers, seconds: std::ops::Range<u32>, scene: &Scene) -> Vec<Arrival> {
    seconds.flat_map(|second| walkers.step(at(second.into()), at(f64::from(second) + 1.0), scene)).collect()
}

fn grid(side: &str) -> RoadMap {
    let config =
        serde_json::json!({"grid": {"rows": 4, "columns": 4, "spacing": 100, "lanes": 2}, "driving_side": side});
    serde_json::from_value::<RoadMapConfig>(config).unwrap().load().unwrap()
}

fn stroll(from: usize, to: usize) -> Walk {
    let leg = Leg::Walk { via: [].into(), to: (RoadId(to as u32), 20.0), speed: 1.5 };
    Walk { id: "p".into(), requested: Time::ZERO, from: (RoadId(from as u32), 10.0), legs: vec![leg] }
}

#[test]
fn people_walk_against_a_roads_direction_and_wait_as_planned() {
    let mut walkers = walkers(
        r#"<person id="p" depart="0" departPos="95"><walk edges="je" speed="1"/><stop edge="je" duration="7" until="20"/>
        <walk to="je" arrivalPos="59" speed="1"/></person>"#,
    );
    run(&mut walkers, 0..10, &Scene(0, false));
    let seen = walkers.sightings().next().unwrap();
    assert!(seen.position.distance(Point::new(91.0, -4.2)) < 1e-6 && seen.heading.cos() == -1.0);
    // 45 m to the middle of the edge and 9 m back, at nine tenths of 1 m/s.
    let [arrival] = &run(&mut walkers, 10..100, &Scene(0, false))[..] else { panic!() };
    let errors = [arrival.distance - 54.0, arrival.duration - 67.0, arrival.time_loss - 6.0];
    assert!(errors.iter().all(|error| error.abs() < 1e-4), "{arrival:?}");
}

#[test]
fn people_wait_for_their_green_and_hold_vehicles_only_then() {
    let mut walkers = walkers(
        r#"<person id="p" depart="0" departPos="10"><walk from="je" to="ej" arrivalPos="90" speed="1"/></person>"#,
    );
    run(&mut walkers, 0..30, &Scene(0, false));
    let seen = walkers.sightings().next().unwrap();
    assert_eq!((seen.position, seen.speed, walkers.crossing_links().len()), (Point::new(4.0, -3.2), 0.0, 0));
    run(&mut walkers, 30..31, &Scene(2, true));
    // Once on the crossing, they go on at red.
    run(&mut walkers, 31..36, &Scene(0, true));
    assert_eq!(walkers.crossing_links().len(), 3);
    let arrival = run(&mut walkers, 36..60, &Scene(0, true)).remove(0);
    assert!((arrival.distance - (26.4 + 2.0 * 2_f64.sqrt())).abs() < 1e-4, "{arrival:?}");
    assert!(walkers.crossing_links().is_empty() && walkers.is_empty());
}

#[test]
fn a_walk_over_an_edge_without_a_pavement_is_an_error() {
    assert_refused(
        r#"<person id="p" depart="0"><walk from="je" to="wj"/></person>"#,
        &["`wj` is closed to `pedestrian`"],
    );
}

#[test]
fn on_any_map_people_enter_a_lane_only_on_a_crossing_and_never_jump() {
    for side in ["right", "left"] {
        let map = grid(side);
        let count = map.network().roads().len();
        for from in 0..count {
            let mut walkers = Walkers::new(map.network());
            walkers.add(stroll(from, (from * 7 + 3) % count)).unwrap();
            let mut last = walkers.sightings().next().unwrap().position;
            for second in 0..800 {
                run(&mut walkers, second..second + 1, &Scene(second as usize / 10 % 4, false));
                let Some(seen) = walkers.sightings().next() else { break };
                let clearance = map.nearest(seen.position).unwrap().1.distance(seen.position);
                assert!(clearance > 1.6 || !walkers.crossing_links().is_empty(), "{side} {from} {seen:?}");
                assert!(seen.position.distance(std::mem::replace(&mut last, seen.position)) < 1.36);
            }
            assert!(walkers.is_empty(), "{side} {from}");
        }
    }
}

#[test]
fn people_without_priority_wait_for_a_gap_but_not_for_ever() {
    let map = grid("right");
    let network = map.network();
    let back = network
        .roads()
        .iter()
        .position(|road| (road.to, road.from) == (network.roads()[0].from, network.roads()[0].to));
    let [free, busy] = [false, true].map(|busy| {
        let mut walkers = Walkers::new(network);
        walkers.add(stroll(0, back.unwrap())).unwrap();
        run(&mut walkers, 0..400, &Scene(0, busy)).remove(0).duration
    });
    assert!((60.0..=61.0).contains(&(busy - free)), "{free} {busy}");
}

#[test]
fn a_saved_crowd_walks_on_as_it_would_have() {
    let map = grid("right");
    let (mut first, mut second) = (Walkers::new(map.network()), Walkers::new(map.network()));
    (0..10).for_each(|from| first.add(stroll(from, from + 20)).unwrap());
    run(&mut first, 0..5, &Scene(0, false));
    second.restore(simbraid_engine::state::decode(&simbraid_engine::state::encode(&first.save()).unwrap()).unwrap());
    let [first, second] = [first, second].map(|mut walkers| run(&mut walkers, 5..900, &Scene(0, false)));
    assert_eq!((first.len(), &first), (10, &second));
}
