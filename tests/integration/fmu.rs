//! One FMU at a time. The samples refuse every call that their state does not allow.

use simbraid_sample_fmus::Variant;

use crate::bench::{KINDS, Log, assert_near, bench, run};

#[test]
fn a_lag_follows_its_exponential_at_sixty_hertz() {
    for (version, interface) in KINDS {
        let project = bench(&format!(
            "duration: 2s
        start: 5s
        components:
          lag: {{@lag-{version}, interface: {interface}, step: 60Hz, start: {{u: 3, time_constant: 500ms}}, metrics: [y]}}
        connections: [lag.y -> log, lag.gap -> log]
        expect: [lag.y > 2.9]"
        ));
        let log = Log::of(&project, "");
        assert_eq!(log.column("time").len(), 121);
        assert_near(log.at(6.0, "lag.y"), 3.0 * (1.0 - (-2.0_f64).exp()), 1e-7);
        assert_near(log.at(7.0, "lag.gap"), 3.0 * (-4.0_f64).exp(), 1e-7);
    }
}

/// Falling 1 m takes sqrt(2/g), and each flight then lasts 0.7 times twice as long as the fall before it.
fn bounce_time(number: i32) -> f64 {
    (2.0_f64 / 9.81).sqrt() * (1.0 + 2.0 * (1..number).map(|flight| 0.7_f64.powi(flight)).sum::<f64>())
}

#[test]
fn a_ball_bounces_and_ends_the_run_when_it_rests() {
    for (version, interface) in KINDS {
        let project = bench(&format!(
            "duration: 1h\ncomponents:\n  ball: {{@ball-{version}, interface: {interface}, step: 500ms}}\nconnections: [ball.* -> log]"
        ));
        run(&project).exits(0).says("`ball` ended the run at 2.499");
        let log = Log::parse(&project.read("out/log.csv"));
        assert_eq!(log.column("ball.bounces"), [0.0, 1.0, 1.0, 2.0, 4.0, 11.0], "{version} {interface}");
        assert_near(log.last("time"), bounce_time(11), 1e-7);
        let flight = 1.0 - bounce_time(1);
        assert_near(
            log.at(1.0, "ball.height"),
            0.7 * 9.81 * bounce_time(1) * flight - 9.81 / 2.0 * flight * flight,
            1e-7,
        );
        assert_eq!((&project.record()["status"], &project.record()["ended_by"]), (&"finished".into(), &"ball".into()));
    }
}

#[test]
fn with_early_return_each_event_is_published_at_its_time() {
    for (version, interface) in &KINDS[1..] {
        let project = bench(&format!(
            "duration: 1.5s
        components:
          ball: {{@ball-{version}, interface: {interface}, step: 500ms, early_return: true}}
        connections: [ball.bounces -> log]"
        ));
        let log = Log::of(&project, "");
        assert_eq!(log.column("ball.bounces"), [0.0, 1.0, 1.0, 1.0, 2.0, 2.0]);
        let expected = [0.0, bounce_time(1), 0.5, 1.0, bounce_time(2), 1.5];
        log.column("time").into_iter().zip(expected).for_each(|(time, expected)| assert_near(time, expected, 1e-8));
    }
}

#[test]
fn time_events_count_on_and_between_the_steps() {
    for (version, interface) in KINDS {
        let project = bench(&format!(
            "duration: 1min
        components:
          stair: {{@stair-{version}, interface: {interface}, step: 200ms, start: {{period: 0.3, last: 4}}}}
        connections: [stair.count -> log]"
        ));
        assert_eq!(
            Log::of(&project, "").column("stair.count"),
            [0.0, 0.0, 1.0, 2.0, 2.0, 3.0, 4.0],
            "{version} {interface}"
        );
    }
}

#[test]
fn step_events_and_tunable_parameters_act() {
    for (version, interface) in KINDS {
        let project = bench(&format!(
            "duration: 2s
        components:
          rotor: {{@rotor-{version}, interface: {interface}, step: 100ms}}
        connections: [rotor.* -> log]
        changes: [{{at: 1s, input: rotor.speed, value: 300rpm}}]"
        ));
        let log = Log::of(&project, "");
        assert_near(log.last("rotor.travelled"), 10.0 + 10.0 * std::f64::consts::PI, 1e-8);
        assert_eq!(log.last("rotor.turns"), 6.0);
    }
}

#[test]
fn a_step_event_after_every_step_of_the_solver_does_not_stall_it() {
    let project = bench(
        "duration: 10ms
        components:
          rotor: {@rotor-fmi2, interface: model-exchange, step: 10ms, start: {speed: 1e9}}
        connections: [rotor.* -> log]",
    );
    assert_near(Log::of(&project, "").last("rotor.travelled"), 1e7, 1.0);
    assert!(project.record()["components"]["rotor"]["events"].as_u64().unwrap() < 50);
}

#[test]
fn the_last_step_is_cut_to_end_with_the_run() {
    for (version, interface) in KINDS {
        let project = bench(&format!(
            "duration: 1s
        components:
          lag: {{@lag-{version}, interface: {interface}, step: 300ms, start: {{u: 1, time_constant: 1s}}}}
        connections: [lag.y -> log]"
        ));
        let log = Log::of(&project, "");
        assert_eq!(log.column("time"), [0.0, 0.3, 0.6, 0.9, 1.0]);
        assert_near(log.last("lag.y"), 1.0 - (-1.0_f64).exp(), 1e-6);
    }
}

#[test]
fn a_metric_is_not_from_beyond_the_end_of_a_run_that_another_fmu_ended() {
    let project = bench(
        "duration: 1h
        components:
          ball: {@ball-fmi2, step: 1s}
          rotor: {@rotor-fmi2, step: 1s, start: {speed: 1}, metrics: [travelled]}
        connections: [rotor.travelled -> log]",
    );
    assert_near(Log::of(&project, "").last("rotor.travelled"), 2.0, 1e-9);
    assert_near(project.record()["components"]["rotor"]["travelled"].as_f64().unwrap(), 2.0, 1e-9);
}

#[test]
fn changes_are_written_and_checked_as_start_values_are() {
    let changing = |changes: &str| {
        bench(&format!(
            "duration: 200ms\ncomponents:\n  it: {{@types-fmi3, step: 100ms}}\nconnections: [it.* -> log]\nchanges: [{changes}]"
        ))
    };
    let right =
        "{at: 0, input: it.enumeration_in, value: sport}, {at: 0, input: it.matrix_in, value: [[1, 2, 3], [4, 5, 6]]}";
    let log = Log::of(&changing(right), "");
    assert_eq!(log.last("it.enumeration_out"), 5.0);
    assert_eq!(log.texts("it.matrix_out")[2], "[12.0, 14.0, 16.0, 25.0, 27.0, 29.0]");
    for (change, cause) in [
        ("input: it.temperature_in, value: 25", "not SI, so its value needs a unit"),
        ("input: it.enumeration_in, value: 99", "unknown item `99`"),
        ("input: it.int8_in, value: 300", "outside the range of Int8"),
        ("input: it.vector_in, value: [1, 2]", "has 3 elements, but is given 2"),
        ("input: it.half, value: 1", "give it a value under `start`"),
        ("input: it.float64_in, value: 1, until: 100ms", "lies within one step of 100ms"),
    ] {
        changing(&format!("{{at: 20ms, {change}}}")).simbraid("check p.yaml").exits(2).says(cause);
    }
    run(&changing("{at: 100ms, input: it.float64_in, value: .nan}")).exits(1).says("`float64_out` has become NaN");
}

#[test]
fn the_only_library_is_taken_whatever_its_name() {
    let project =
        bench("duration: 1s\ncomponents:\n  it: {type: fmu, file: it.fmu, step: 1s}\nconnections: [it.y -> log]");
    Variant::of("trivial-fmi2")
        .replace("modelIdentifier=\"trivial\"", "modelIdentifier=\"other\"")
        .write(project.path("it.fmu"));
    assert_eq!(Log::of(&project, "").last("it.y"), 1.0);
}

/// The values at 40 s are those of Hairer and Wanner's reference solution.
#[test]
fn a_stiff_model_is_solved_by_default_and_by_each_solver() {
    let project = bench(
        "duration: 40s\ncomponents:\n  rober: {@stiff-fmi3, interface: model-exchange}\nconnections: [rober.* -> log]",
    );
    for arguments in ["", "--set rober.solver=bdf", "--set rober.solver=rk45", "--set rober.step=40s"] {
        let log = Log::of(&project, arguments);
        assert_near(log.last("rober.a"), 0.715_827_068_7, 2e-5);
        assert_near(log.last("rober.b"), 9.185_534_765e-6, 2e-9);
    }
}

#[test]
fn every_type_goes_in_and_comes_out() {
    for (version, interface) in KINDS {
        let project = bench(&format!(
            "duration: 200ms
        components:
          it: {{@types-{version}, interface: {interface}, start: {{int32_parameter: -7, string_parameter: ünd, half: 4, angle_in: 180deg}}}}
        connections: [it.* -> log, it.doubled -> log]
        changes:
          - {{at: 100ms, input: it.int32_in, value: 2}}
          - {{at: 100ms, input: it.boolean_in, value: true}}
          - {{at: 100ms, input: it.string_in, value: 'x '}}
          - {{at: 100ms, input: it.enumeration_in, value: 2}}
          - {{at: 100ms, input: it.speed_in, value: 20m/s}}
          - {{at: 100ms, input: it.temperature_in, value: 283.15K}}"
        ));
        let log = Log::of(&project, if version == "fmi3" { "--set it.event_mode=true" } else { "" });
        let last = |name: &str| *log.texts(&format!("it.{name}")).last().unwrap();
        assert_eq!(
            ["int32_out", "boolean_out", "string_out", "enumeration_out"].map(last),
            ["-5", "true", "ündx ", "2"]
        );
        assert_eq!(["resource_out", "doubled"].map(last), ["42", "8.0"]);
        for (name, expected) in [("speed_number", 72.0), ("speed_out", 20.0), ("temperature_number", 10.0)] {
            assert_near(log.last(&format!("it.{name}")), expected, 1e-9);
        }
        assert_near(log.last("it.angle_out"), std::f64::consts::PI, 1e-12);
        // Only Event Mode lets an output follow an input within the instant.
        let is_at_once = version == "fmi3" || interface == "model-exchange";
        assert_eq!(log.at(0.1, "it.int32_out"), if is_at_once { -5.0 } else { -7.0 });
    }
}

#[test]
fn arrays_binaries_and_wide_integers_of_fmi_3() {
    let project = bench(
        "duration: 200ms
        components:
          it:
            {@types-fmi3, event_mode: true, start: {size: 2, vector_in: 0, vector_parameter: [1, 2], 'matrix_parameter[2,1]': 5,
             binary_parameter: 0a, int64_parameter: 9007199254740993, uint8_in: 255}}
        connections: [it.* -> log, 'it.matrix_out[2,1] -> log.element']
        changes:
          - {at: 0, input: it.vector_in, value: [10, 20]}
          - {at: 100ms, input: 'it.vector_in[2]', value: 30}
          - {at: 100ms, input: it.binary_in, value: ff00}",
    );
    let log = Log::of(&project, "");
    assert_eq!(log.texts("it.vector_out"), ["[11.0, 22.0]", "[11.0, 32.0]", "[11.0, 32.0]"]);
    assert_eq!(log.texts("it.matrix_out")[0], "[11.0, 12.0, 13.0, 5.0, 22.0, 23.0]");
    assert_eq!(log.texts("it.binary_out"), ["0ac000fe", "0aff00", "0aff00"]);
    assert_eq!(
        ["element", "it.int64_out", "it.uint8_out"].map(|name| log.texts(name)[0]),
        ["5", "9007199254740993", "255"]
    );
}

#[test]
fn clocks_tick_by_time_by_trigger_and_from_one_fmu_to_another() {
    for interface in ["co-simulation", "model-exchange"] {
        let project = bench(&format!(
            "duration: 1s
        components:
          a: {{@clocks-fmi3, interface: {interface}, step: 250ms}}
          b: {{@clocks-fmi3, interface: {interface}, step: 250ms}}
          thirds: {{type: logger, format: csv}}
        connections: [a.third -> b.trigger, a.third -> thirds, a.sum -> log, a.rang_at -> log, b.triggers -> log, b.expired_at -> log]
        changes: [{{at: 450ms, input: a.sample, value: 10}}]"
        ));
        let log = Log::of(&project, "");
        assert_eq!(project.read("out/thirds.csv"), "time\n0.2\n0.5\n0.8\n");
        assert_eq!((log.last("a.sum"), log.last("b.triggers")), (5.0 + 6.0 * 10.0, 3.0));
        assert_near(log.at(0.55, "a.rang_at"), 0.55, 1e-9);
        assert_near(log.at(0.45, "b.expired_at"), 0.45, 1e-9);
    }
}

#[test]
fn instances_of_a_once_per_process_fmu_share_nothing() {
    let project = bench(
        "duration: 1s
        components:
          a: {@single-fmi2, step: 1s}
          b: {@single-fmi2, step: 1s, start: {u: 2}}
          c: {@single-fmi2, step: 1s, start: {u: 3}}
        connections: [a.* -> log, b.* -> log, c.* -> log]",
    );
    let log = Log::of(&project, "");
    for (name, expected) in [("a", 1.0), ("b", 2.0), ("c", 3.0)] {
        assert_near(log.last(&format!("{name}.y")), expected, 1e-12);
        assert_eq!(log.last(&format!("{name}.instances")), 1.0);
    }
}

#[test]
fn an_isolated_fmu_gives_the_same_bits() {
    for (version, interface) in KINDS {
        for model in ["ball", "types"] {
            let project = bench(&format!(
                "duration: 3s\ncomponents:\n  it: {{@{model}-{version}, interface: {interface}}}\nconnections: [it.* -> log]"
            ));
            assert_eq!(project.log("--set it.isolate=true"), project.log(""));
        }
    }
}

#[test]
fn mistakes_in_settings_and_names_are_found_without_loading_code() {
    let project = bench(
        "duration: 1s
        components:
          it: {type: fmu, file: it.fmu, timeout: 1s, start: {hlaf: 1, doubled: 2, uint8_in: 256, speed_in: 5, enumeration_in: nonsense, vector_in: [1]}}
        connections: [it.float64_otu -> log, it.float64_out -> it.half]",
    );
    Variant::of("types-fmi3").without_symbol("fmi3DoStep").write(project.path("it.fmu"));
    (project.simbraid("check p.yaml").exits(2))
        .says("did you mean `half`?")
        .says("`doubled` takes no start value, since the FMU calculates it")
        .says("256 is outside the range of UInt8")
        .says("`speed_in` is in km/h, which is not SI")
        .says("unknown item `nonsense`")
        .says("`vector_in` has 3 elements, but is given 1")
        .says("only an FMU with `isolate: true` can be timed out")
        .says("did you mean `float64_out`?")
        .says("`it` has no input `half`");
    project.write("p.yaml", "version: 1\nduration: 1s\ncomponents: {it: {type: fmu, file: it.fmu}}");
    project.simbraid("check p.yaml").exits(0);
    for isolate in [false, true] {
        project
            .simbraid(&format!("run p.yaml --set it.isolate={isolate}"))
            .exits(2)
            .says("lacks the function `fmi3DoStep`");
    }
}
