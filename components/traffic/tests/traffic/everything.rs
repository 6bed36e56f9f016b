//! Every feature at once, under random commands: nothing is lost, and threads and restores change no bit.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};
use simbraid_engine::{Environment, Random, RandomKey};

use crate::harness::{Scenario, seconds};
use crate::outcome::Sample;

/// A grid with actuated signals, and how much happens on it.
#[derive(Clone, Copy, Debug)]
struct Town {
    size: u64,
    spacing: f64,
    lanes: u8,
    trips: u64,
    /// Trips begin in the first of these seconds, and commands come in the second.
    within: [f64; 2],
    commands: u32,
}

impl Town {
    fn map(self) -> Json {
        let grid = json!({"columns": self.size, "rows": self.size, "spacing": self.spacing, "lanes": self.lanes, "signals": true});
        json!({"grid": grid, "signals": "actuated"})
    }

    /// A block of an inner street.
    fn road(self, random: &mut Random) -> String {
        let (street, way) = (["row", "column"][random.below(2) as usize], ["", "r"][random.below(2) as usize]);
        format!("{street}{}#{}{way}", 1 + random.below(self.size - 2), random.below(self.size - 1))
    }

    fn trip(self, id: u64, random: &mut Random) -> Json {
        let kind = ["car", "car", "car", "calm", "truck", "bus", "bicycle"][random.below(7) as usize];
        let mut trip = json!({"id": id.to_string(), "type": kind, "from": self.road(random), "to": self.road(random)});
        match random.below(10) {
            0 => trip["via"] = self.road(random).into(),
            1 => trip["stops"] = format!("{} for 8s", self.road(random)).into(),
            2 => trip["roam"] = ["walk", "sightseeing"][random.below(2) as usize].into(),
            _ => {}
        }
        trip
    }

    /// A command, and the one that lifts it.
    fn command(self, random: &mut Random) -> (Json, Option<Json>) {
        let (vehicle, road, number) = (random.below(self.trips).to_string(), self.road(random), random.below(4));
        let lifted = |mut command: Json, field: &str, value: Json| {
            let lifting = command.clone();
            command[field] = value;
            (command, Some(lifting))
        };
        match random.below(8) {
            0 => lifted(json!({"command": "open", "road": road}), "command", "close".into()),
            1 => lifted(json!({"command": "speed", "road": road}), "speed", (1 + 7 * number).into()),
            2 => lifted(json!({"command": "speed", "vehicle": vehicle}), "speed", (3 * number).into()),
            3 => lifted(json!({"command": "lane", "vehicle": vehicle}), "lane", number.into()),
            4 => lifted(json!({"command": "phase", "road": road}), "phase", number.into()),
            5 => (json!({"command": "route", "vehicle": vehicle, "road": road, "via": self.road(random)}), None),
            6 => (json!({"command": "stop", "vehicle": vehicle, "road": road, "duration": 5 * number}), None),
            _ => (json!({"command": "stop", "vehicle": vehicle, "duration": 5 * number}), None),
        }
    }

    fn scenario(self, seed: u64) -> Scenario {
        let mut random = RandomKey::new(seed).stream();
        let parking = r#"<flow id="van" from="row1#0" to="row1#2" begin="0" period="4" number="3">
            <stop edge="row1#1" endPos="15" duration="20" parking="true"/></flow>"#;
        let mut scenario = Scenario { seed, reroute: Some(seed.is_multiple_of(2)), ..Scenario::new() }
            .set("types.calm.model", "idm")
            .set("rerouting", json!({"every": "20s", "share": 0.3}))
            .set("detectors.loop.road", "row1#1")
            .set("interval", "15s")
            .set("teleport_after", "70s")
            .set("max_depart_delay", "30s")
            .route_file(parking);
        scenario.outputs = vec!["roads", "detectors", "signals", "interventions"];
        for id in 0..self.trips {
            scenario = scenario.request((random.uniform() * self.within[0]).floor(), self.trip(id, &mut random));
        }
        for _ in 0..self.commands {
            let (time, (command, lifting)) = (random.uniform() * self.within[1], self.command(&mut random));
            scenario = lifting.into_iter().fold(scenario.order(time, command), |all, it| all.order(time + 40.0, it));
        }
        scenario
    }
}

#[test]
fn one_two_and_eight_threads_give_the_same_bits_also_when_a_saved_run_moves_between_them() {
    let town = Town { size: 26, spacing: 150.0, lanes: 2, trips: 10_000, within: [10.0, 70.0], commands: 300 };
    let scenario = Scenario { step: "1s", ..town.scenario(1) }.lasting("80s");
    let scenario = scenario.ego(60, |time| [8.0 * time, 1495.2, 0.0, 8.0]);
    let plan = scenario.system(town.map()).plan().unwrap();
    let build = || plan.build(&Environment::default()).unwrap();
    let pool = |threads| rayon::ThreadPoolBuilder::new().num_threads(threads).build().unwrap();
    let [one, two, eight] = [[1, 1], [2, 8], [8, 2]].map(|[before, after]| {
        let saved = (before != after).then(|| {
            pool(before).install(|| {
                let mut first = build();
                first.run_until(seconds(45.0)).unwrap();
                first.save().unwrap()
            })
        });
        pool(after).install(|| {
            let mut second = build();
            saved.iter().for_each(|saved| second.restore(saved).unwrap());
            let outcome = scenario.finish(second);
            // A thread gets a region of its own from 1,000 vehicles.
            assert!(outcome.count("running") > 8000, "{}", outcome.count("running"));
            (format!("{:?}", outcome.simulation.metrics("traffic")), outcome.record)
        })
    });
    assert_eq!([&one.0, &one.0], [&two.0, &eight.0]);
    assert!(one == two && one == eight);
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 32, rng_seed: RngSeed::Fixed(1), failure_persistence: None, max_shrink_iters: 0, ..Default::default()
    })]

    #[test]
    fn under_any_commands_every_trip_is_accounted_for_nothing_overlaps_and_a_restore_changes_nothing(
        seed: u64,
        spacing in 55.0..150.0,
        lanes in 1..=3_u8,
        step in prop::sample::select(&["200ms", "500ms", "1s"][..]),
        saved in 1.0..300.0,
    ) {
        let town = Town { size: 4, spacing, lanes, trips: 100, within: [150.0, 240.0], commands: 80 };
        let scenario = Scenario { step, ..town.scenario(seed) }.lasting("6min");
        let outcome = scenario.run(town.map());
        outcome.assert_balanced(town.trips + 3);
        // The rectangle of a long vehicle that turns cuts the corner, over lanes that it does not use.
        let cuts_corner = |at: &Sample| at.length > 5.0 && (2.0 * at.heading).sin().abs() > 0.01;
        let overlap = outcome.overlaps().into_iter().find(|(a, b)| !cuts_corner(a) && !cuts_corner(b));
        prop_assert_eq!((outcome.count("overlaps"), overlap), (0, None));

        let (mut first, mut second) = (scenario.build(town.map()), scenario.build(town.map()));
        first.run_until(seconds(saved)).unwrap();
        second.restore(&first.save().unwrap()).unwrap();
        prop_assert!(scenario.finish(second).record == outcome.record);
    }
}
