//! The variables of each model. Its equations are in the C file of its name, in `models/`.

use crate::model::Type::{Binary, Boolean, Clock, Enumeration, Float32, Float64, Int32, UInt64};
use crate::model::{Causality, Model, Shape, Timing, Type, Variable};

pub fn all() -> Vec<Model> {
    let models =
        [chassis, wheel, braking, gain, lag, trivial, ball, stair, rotor, stiff, types, clocks, node, single, faulty];
    models.iter().map(|declare| declare()).collect()
}

fn input(name: &str) -> Variable {
    Variable::new(name, Causality::Input).start(0)
}

fn output(name: &str) -> Variable {
    Variable::new(name, Causality::Output)
}

fn local(name: &str) -> Variable {
    Variable::new(name, Causality::Local)
}

fn parameter(name: &str, start: impl ToString) -> Variable {
    Variable::new(name, Causality::Parameter).start(start)
}

fn derivative(state: &'static str, needs: &str) -> Variable {
    Variable { derivative_of: Some(state), ..local(&format!("der({state})")).needs(needs) }
}

fn clock(name: &str, causality: Causality, timing: Timing) -> Variable {
    Variable { timing, ..Variable::new(name, causality).of(Clock) }
}

fn chassis() -> Model {
    let variables = [
        input("force").unit("N"),
        output("position").unit("m").start(0),
        output("speed").unit("m/s").start(0),
        parameter("mass", 400).unit("kg"),
        derivative("position", "speed").unit("m/s"),
        derivative("speed", "force mass").unit("m/s2"),
    ];
    Model { step: 0.001, ..Model::new("chassis", "The sprung mass of a quarter car", variables) }
}

fn wheel() -> Model {
    let variables = [
        input("chassis_position").unit("m"),
        input("chassis_speed").unit("m/s"),
        input("road").unit("m"),
        input("actuator").unit("N"),
        output("force").unit("N").needs("chassis_position chassis_speed actuator position speed stiffness damping"),
        output("position").unit("m").start(0),
        output("speed").unit("m/s").start(0),
        parameter("mass", 40).unit("kg"),
        parameter("stiffness", 15_000).unit("N/m").tunable(),
        parameter("damping", 1000).unit("N.s/m").tunable(),
        parameter("tyre_stiffness", 150_000).unit("N/m"),
        derivative("position", "speed").unit("m/s"),
        derivative("speed", "force road position tyre_stiffness mass").unit("m/s2"),
    ];
    Model { step: 0.001, ..Model::new("wheel", "The wheel, tyre and suspension of a quarter car", variables) }
}

fn braking() -> Model {
    let variables = [
        input("demand").unit("m/s2"),
        input("driven_speed").unit("m/s"),
        output("speed").unit("m/s").needs("rolling"),
        output("deceleration").unit("m/s2").needs("pressure"),
        parameter("lag", 0.1).unit("s"),
        parameter("grip", 9).unit("m/s2").tunable(),
        local("pressure").unit("m/s2").start(0),
        local("rolling").unit("m/s").start(0),
        derivative("pressure", "demand pressure grip lag"),
        derivative("rolling", "demand driven_speed pressure rolling grip").unit("m/s2"),
    ];
    Model { step: 0.01, ..Model::new("braking", "A car's motion under its brakes", variables) }
}

fn gain() -> Model {
    let variables = [
        input("u"),
        output("y").needs("u k c square"),
        parameter("k", 1).tunable(),
        parameter("c", 0).tunable(),
        parameter("square", 0),
    ];
    Model::new("gain", "y = square u u + k u + c", variables)
}

fn lag() -> Model {
    let variables = [
        input("u"),
        output("y").needs("u steady initial"),
        parameter("time_constant", 1).unit("s"),
        parameter("steady", false).of(Boolean),
        parameter("initial", 0),
        local("gap").needs("u y"),
        derivative("y", "gap time_constant"),
    ];
    Model::new("lag", "A first-order lag", variables)
}

fn trivial() -> Model {
    let variables = [input("u"), output("y").start(0)];
    Model { bare: true, ..Model::new("trivial", "y = u + 1 after each step", variables) }
}

fn ball() -> Model {
    let variables = [
        Variable { is_reinitialised: true, ..output("height").unit("m").start(1) },
        Variable { is_reinitialised: true, ..output("speed").unit("m/s").start(0) },
        output("bounces").of(Int32).start(0),
        parameter("gravity", 9.81).unit("m/s2"),
        parameter("restitution", 0.7).tunable(),
        parameter("rest_speed", 0.1).unit("m/s"),
        Variable { is_indicator: true, ..local("clearance").unit("m").needs("height") },
        derivative("height", "speed").unit("m/s"),
        derivative("speed", "gravity").unit("m/s2"),
    ];
    Model::new("ball", "A ball that bounces until it rests", variables)
}

fn stair() -> Model {
    let variables = [
        output("count").of(Int32).start(0),
        parameter("period", 1).unit("s"),
        parameter("last", 1000).of(Int32),
        local("counted").of(Int32),
        local("origin").unit("s").discrete(),
    ];
    Model { stop_time: 10.0, step: 0.2, ..Model::new("stair", "Counts time events", variables) }
}

fn rotor() -> Model {
    let variables = [
        Variable { is_reinitialised: true, ..output("angle").unit("rad").start(0) },
        output("turns").of(Int32).start(0),
        output("travelled").unit("rad").needs("angle turns"),
        parameter("speed", 10).unit("rad/s").tunable(),
        derivative("angle", "speed").unit("rad/s"),
    ];
    Model::new("rotor", "A shaft whose angle is wrapped by step events", variables)
}

fn stiff() -> Model {
    let variables = [
        output("a").start(1),
        Variable { nominal: 1e-5, ..output("b").start(0) },
        output("c").start(0),
        derivative("a", "a b c"),
        derivative("b", "a b c"),
        derivative("c", "b"),
    ];
    Model { stop_time: 40.0, step: 0.4, ..Model::new("stiff", "Robertson's reactions", variables) }
}

/// An input, a tunable parameter, and an output that combines them.
fn trio(prefix: &str, kind: Type, shape: Shape, starts: [&str; 2]) -> [Variable; 3] {
    let [input_name, parameter_name] = ["in", "parameter"].map(|suffix| format!("{prefix}_{suffix}"));
    [
        input(&input_name).start(starts[0]),
        parameter(&parameter_name, starts[1]).tunable(),
        output(&format!("{prefix}_out")).needs(&format!("{input_name} {parameter_name}")),
    ]
    .map(|variable| variable.of(kind).shape(shape))
}

fn types() -> Model {
    use Type::{Int8, Int16, Int64, UInt8, UInt16, UInt32};
    let mut variables = Vec::new();
    for kind in [Float32, Float64, Int8, UInt8, Int16, UInt16, Int32, UInt32, Int64, UInt64] {
        variables.extend(trio(&format!("{kind:?}").to_lowercase(), kind, Shape::Scalar, ["0", "0"]));
    }
    variables.extend(trio("boolean", Boolean, Shape::Scalar, ["false", "false"]));
    variables.extend(trio("string", Type::String, Shape::Scalar, ["text", ""]));
    variables.extend(trio("binary", Binary, Shape::Scalar, ["c000fe", ""]));
    variables.extend(trio("enumeration", Enumeration, Shape::Scalar, ["1", "1"]));
    variables.push(Variable::new("size", Causality::StructuralParameter).of(UInt64).start(3));
    variables.extend(trio("vector", Float64, Shape::SizedBy("size"), ["0 0 0", "1 2 3"]));
    variables.extend(trio("matrix", Int32, Shape::Matrix(2, 3), ["0 0 0 0 0 0", "11 12 13 21 22 23"]));
    variables.extend([
        input("speed_in").unit("km/h").start(36),
        Variable { alias: Some("speed_alias"), ..output("speed_out").unit("km/h").needs("speed_in") },
        output("speed_number").needs("speed_in"),
        input("temperature_in").unit("degC").start(20),
        output("temperature_out").unit("degC").needs("temperature_in"),
        output("temperature_number").needs("temperature_in"),
        Variable { display_unit: Some("deg"), ..input("angle_in").unit("rad") },
        Variable { display_unit: Some("deg"), ..output("angle_out").unit("rad").needs("angle_in") },
        parameter("half", 1.5),
        Variable::new("doubled", Causality::CalculatedParameter).needs("half"),
        output("resource_out").of(Int32),
    ]);
    let model = Model::new("types", "Variables of every type", variables);
    Model { stop_time: 1.0, step: 0.1, resources: &[("resources/data/number.txt", "42\n")], ..model }
}

fn clocks() -> Model {
    let mut variables = vec![
        clock("periodic", Causality::Input, Timing::Periodic(0.1)),
        input("sample").start(1).clocked("periodic"),
        output("ticks").of(Int32).clocked("periodic").needs("periodic"),
        output("sum").clocked("periodic").needs("periodic sample"),
        clock("third", Causality::Output, Timing::Triggered).needs("periodic"),
        output("thirds").of(Int32).clocked("third").needs("periodic"),
        clock("trigger", Causality::Input, Timing::Triggered),
        output("triggers").of(Int32).clocked("trigger").needs("trigger"),
        parameter("delay", 0.25).unit("s"),
        clock("countdown", Causality::Input, Timing::Countdown),
        output("expired_at").unit("s").clocked("countdown").needs("countdown"),
        parameter("alarm_time", 0.55).unit("s"),
        clock("alarm", Causality::Output, Timing::Triggered),
        output("rang_at").unit("s").clocked("alarm"),
        output("total").of(Int32).start(0),
    ];
    variables.extend(["origin", "due", "past_sum"].map(|name| local(name).discrete()));
    variables.extend(["past_ticks", "past_triggers"].map(|name| local(name).of(Int32)));
    variables.extend(["counting", "announced", "rung"].map(|name| local(name).of(Boolean)));
    Model { stop_time: 1.0, step: 0.1, ..Model::new("clocks", "Counts the ticks of its clocks", variables) }
}

fn node() -> Model {
    let mut variables = vec![
        clock("Rx_Clock", Causality::Input, Timing::Triggered),
        input("Rx_Data").of(Binary).start("").clocked("Rx_Clock"),
        clock("Tx_Clock", Causality::Output, Timing::Triggered),
        output("Tx_Data").of(Binary).clocked("Tx_Clock"),
        parameter("BusNotifications", false).of(Boolean),
        parameter("single_shot", false).of(Boolean),
        parameter("bitrate", 500_000).of(Int32),
        parameter("id", 0x120).of(Int32),
        parameter("period", 0.01).unit("s"),
        local("pending").of(Binary),
    ];
    variables.extend(["sent", "received", "confirmed", "lost", "errors"].map(|name| output(name).of(Int32).start(0)));
    let resources = &[("terminalsAndIcons/terminalsAndIcons.xml", include_str!("../models/node.xml"))];
    Model { step: 0.001, resources, ..Model::new("node", "A CAN node by FMI-LS-BUS", variables) }
}

fn single() -> Model {
    let variables = [input("u").start(1), output("y").start(0), output("instances").of(Int32), derivative("y", "u")];
    Model { once_per_process: true, ..Model::new("single", "An integrator with static memory", variables) }
}

fn faulty() -> Model {
    let variables = [
        output("y").start(0),
        input("u").start(1),
        parameter("fault", "none").of(Type::String),
        parameter("at", 1).unit("s"),
        parameter("largest_step", 0.03).unit("s"),
        parameter("exit_status", 0).of(Int32),
        local("warnings").of(Int32),
        derivative("y", "u"),
    ];
    Model { step: 0.1, ..Model::new("faulty", "An integrator that misbehaves", variables) }
}
