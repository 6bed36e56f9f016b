//! The same bits after a restore and others with another seed, in memory that does not grow.

use crate::HELSINKI;
use crate::harness::{Scenario, seconds};

#[test]
fn a_restored_run_goes_on_as_the_unbroken_one() {
    let scenario = Scenario::random("3000/h", "6min").road_command(120.0, "close", "Mannerheimintie");
    let scenario =
        scenario.command(130.0, "speed", "Unioninkatu", "", 4.0).command(200.0, "speed", "", "demand.99", 2.0);
    let unbroken = scenario.run(HELSINKI);

    let mut first = scenario.build(HELSINKI);
    first.run_until(seconds(180.25)).unwrap();
    let mut second = scenario.build(HELSINKI);
    second.restore(&first.save().unwrap()).unwrap();
    let resumed = scenario.finish(second);
    assert!(resumed.record == unbroken.record);
    let [resumed, unbroken] = [resumed, unbroken].map(|outcome| format!("{:?}", outcome.simulation.metrics("traffic")));
    assert_eq!(resumed, unbroken);
}

#[test]
fn another_seed_gives_other_traffic() {
    let [one, two] = [1, 2].map(|seed| Scenario { seed, ..Scenario::random("600/h", "1min") }.run(HELSINKI).record);
    assert!(one != two);
}

#[test]
fn the_state_does_not_grow_with_the_number_of_finished_trips() {
    let scenario = Scenario { step: "1s", tracked: false, ..Scenario::random("600/h", "11h") };
    let mut simulation = scenario.build(HELSINKI);
    let [early, late] = [3600.0, 36_000.0].map(|time| {
        simulation.run_until(seconds(time)).unwrap();
        simulation.save().unwrap().len()
    });
    // The 5400 trips in between would add more than this at one byte each.
    assert!(late < early + 5400, "{early} {late}");
}
