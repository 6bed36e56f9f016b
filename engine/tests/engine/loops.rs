//! Algebraic loops through components with equations.

use proptest::prelude::*;
use simbraid_engine::*;

use crate::mock::*;

/// Gives `offset` plus the weighted sum of its inputs, whenever one of them changes.
fn sum(weights: Vec<f64>, offset: f64) -> Mock {
    let names: Vec<String> = (0..weights.len()).map(|index| format!("in{index}")).collect();
    let mut interface = Interface { equations: true, ..Interface::default() }.output(signal("out").feedthrough(&names));
    interface.inputs = names.iter().map(|name| signal(name).trigger(Trigger::React)).collect();
    every_call(interface, move |step| match step.call {
        Call::Start | Call::React(_) => {
            let total: f64 = weights.iter().enumerate().map(|(index, weight)| weight * step.float(index)).sum();
            step.set(0, offset + total)
        }
        _ => Ok(()),
    })
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: proptest::test_runner::RngSeed::Fixed(4), failure_persistence: None, ..Default::default() })]

    /// The solution is chosen first, and the offsets follow from it. Gains are well above one, and the
    /// values differ in size by up to a million.
    #[test]
    fn a_linear_loop_is_solved_before_its_reader_runs(
        (sizes, solution, weights) in (1..7_usize).prop_flat_map(|count| (
            prop::collection::vec(-2..5, count),
            prop::collection::vec(0.5..2.0, count),
            prop::collection::vec(prop::collection::vec(-3.0..3.0, count), count),
        ))
    ) {
        let size = |index: usize| 10.0_f64.powi(sizes[index]);
        let mut system = lasting("1s");
        for (row, weights) in weights.iter().enumerate() {
            let given: f64 = weights.iter().zip(&solution).map(|(weight, value)| weight * value).sum();
            let scaled = weights.iter().enumerate().map(|(column, weight)| weight * size(row) / size(column));
            system.add(&format!("sum{row}"), sum(scaled.collect(), (solution[row] - given) * size(row)));
            (0..weights.len()).for_each(|column| _ = system.connect(&format!("sum{column}"), &format!("sum{row}.in{column}")));
        }
        let (reader, log) = recorder(ticking("1s").input(signal("in")));
        run(system.add("a_reader", reader).connect("sum0", "a_reader"));
        for (_, value) in log.take() {
            prop_assert!((value / size(0) - solution[0]).abs() < 1e-6, "{} {}", value / size(0), solution[0]);
        }
    }
}

#[test]
fn a_component_ends_the_run_between_ticks() {
    let model = mock(advancing("1s"), |step| {
        step.io.end_run(at("2.5s"));
        Ok(())
    });
    let simulation = run(lasting("1h").add("model", model));
    assert_eq!((simulation.now(), simulation.ended_by()), (at("2.5s"), Some("model")));
}
