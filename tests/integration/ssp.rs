//! SSP systems, run and converted. `gain` gives `y = k u + c`, and `types` adds each parameter to its input.

use std::fs;
use std::io::{Cursor, Write};

use serde_json::{Value as Json, json};
use simbraid_sample_fmus::sample;

use crate::fmu_commands::{converted, last_row};
use crate::project::Project;

const UNITS: &str =
    "<ssd:Units><ssc:Unit name='knots'><ssc:BaseUnit m='1' s='-1' factor='0.5'/></ssc:Unit></ssd:Units>";

/// A description whose top system holds `body`, from line 2.
fn structure(body: &str, after: &str) -> String {
    format!(
        "<ssd:SystemStructureDescription version='2.0' name='s'><ssd:System name='top'>\n{body}</ssd:System>{UNITS}{after}\
         </ssd:SystemStructureDescription>"
    )
}

fn project(body: &str) -> Project {
    let project = Project::new(&[("s.ssd", &structure(body, "<ssd:DefaultExperiment stopTime='1'/>"))]);
    project.write("gain.fmu", fs::read(sample("gain-fmi2")).unwrap());
    project.write("types.fmu", fs::read(sample("types-fmi3")).unwrap());
    project
}

pub fn zipped(entries: &[(&str, &[u8])]) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, bytes) in entries {
        zip.start_file(*name, zip::write::SimpleFileOptions::default()).unwrap();
        zip.write_all(bytes).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Parameters such as `k=2` or `speed=Real value='3' unit='m/s'`, between commas.
fn set(parameters: &str) -> String {
    let parameter = |text: &str| {
        let (name, value) = text.trim().split_once('=').unwrap();
        let typed = if value.contains('=') { value.into() } else { format!("Real value='{value}'") };
        format!("<ssv:Parameter name='{name}'><ssv:{typed}/></ssv:Parameter>")
    };
    let parameters: String = parameters.split(',').map(parameter).collect();
    format!("<ssv:ParameterSet><ssv:Parameters>{parameters}</ssv:Parameters></ssv:ParameterSet>")
}

fn bound(parameters: &str) -> String {
    bindings(&format!("<ParameterBinding><ParameterValues>{}</ParameterValues></ParameterBinding>", set(parameters)))
}

fn bindings(inner: &str) -> String {
    format!("<ssd:ParameterBindings>{inner}</ssd:ParameterBindings>")
}

fn component(name: &str, source: &str, inner: &str) -> String {
    format!("<Elements><ssd:Component name='{name}' source='{source}'>{inner}</ssd:Component></Elements>")
}

fn subsystem(name: &str, parts: &[String]) -> String {
    format!("<Elements><ssd:System name='{name}' id='{name}'>{}</ssd:System></Elements>", parts.concat())
}

fn connector(name: &str, kind: &str, unit: &str) -> String {
    format!("<Connectors><Connector name='{name}' kind='{kind}'><ssc:Real unit='{unit}'/></Connector></Connectors>")
}

/// Ends are `element:connector`, with no element for the system's own.
fn connection(start: &str, end: &str, attributes: &str, inner: &str) -> String {
    let side = |side: &str, text: &str| match text.split_once(':') {
        Some((element, connector)) => format!("{side}Element='{element}' {side}Connector='{connector}'"),
        None => format!("{side}Connector='{text}'"),
    };
    format!(
        "<Connections><Connection {} {} {attributes}>{inner}</Connection></Connections>",
        side("start", start),
        side("end", end)
    )
}

fn wire(start: &str, end: &str) -> String {
    connection(start, end, "", "")
}

fn linear(factor: f64, offset: f64) -> String {
    format!("<ssc:LinearTransformation factor='{factor}' offset='{offset}'/>")
}

fn mapping(kind: &str, source: &str, target: &str) -> String {
    format!(
        "<{kind}MappingTransformation><MapEntry source='{source}' target='{target}'/></{kind}MappingTransformation>"
    )
}

fn run(parts: &[String]) -> Json {
    last_row(&project(&parts.concat()), "s.ssd")
}

#[test]
fn values_pass_through_nested_systems_with_each_transformation_in_turn() {
    let inner = [
        connector("in", "input", ""),
        connector("out", "output", ""),
        component("g[1]", "gain.fmu", &bound("k=10")),
        // Start and end do not give the direction.
        connection("g[1]:u", "in", "", &linear(3.0, 1.0)),
        wire("g[1]:y", "out"),
    ];
    let row = run(&[
        connector("result", "output", ""),
        component("signals", "gain.fmu", &bound("c=2")),
        subsystem("a.b", &inner),
        connection("signals:y", "a.b:in", "", &linear(2.0, 0.5)),
        connection("a.b:out", "result", "", &linear(-1.0, 0.0)),
    ]);
    // 10 (3 (2 * 2 + 0.5) + 1)
    assert_eq!(row, json!({"time": 1.0, "signals_1.y": 2.0, "a_b_g_1_.y": 145.0, "result": -145.0}));
}

#[test]
fn outer_and_later_bindings_win_and_connections_carry_values_down() {
    let inner = [
        connector("slope", "parameter", ""),
        bound("g.u=2, g.c=20, slope=100"),
        component("g", "gain.fmu", &[bound("u=1, c=1, k=1"), bound("square=5"), bound("square=1")].concat()),
        connection("slope", "g:k", "", &linear(2.0, 0.0)),
    ];
    let project = project(&[bound("s.g.c=30, s.slope=200, s.g.y=1, other=1"), subsystem("s", &inner)].concat());
    // 1 * 2² + 400 * 2 + 30
    assert_eq!(last_row(&project, "s.ssd")["s_g.y"], 834.0);
    assert_eq!(last_row(&project, "s.ssd --set s_g.start.c=0 --set step=500ms")["s_g.y"], 804.0);
    assert_eq!(project.record()["components"]["signals"]["rows"], 3);
    assert_eq!(project.inspect("s.ssd")["unused_parameters"], json!(["s.g.y", "other"]));
    project.simbraid("inspect s.ssd").exits(0).says("  s.g.k       400.0\n");
}

#[test]
fn a_package_runs_with_its_sets_mappings_variants_and_inner_packages_and_so_does_its_pipeline() {
    let gain = fs::read(sample("gain-fmi3")).unwrap();
    let inner = structure(&component("g", "resources/my%20gain.fmu", &bound("u=1, k=1")), "");
    let inner = zipped(&[("SystemStructure.ssd", inner.as_bytes()), ("resources/my gain.fmu", &gain)]);
    let binding = "<ParameterBinding source='resources/p.ssv' prefix='p.'><ParameterMapping source='./resources/x/../m.ssm'/></ParameterBinding>";
    let entries = format!(
        "<ssm:ParameterMapping><MappingEntry source='p.a' target='one.g.c'/><MappingEntry source='p.a' target='two.g.c'>{}\
         </MappingEntry></ssm:ParameterMapping>",
        linear(10.0, 0.0)
    );
    let parts =
        [component("one", "resources/in.ssp", ""), component("two", "resources/in.ssp", &bound("g.k=2"))].concat();
    let (default, variant) = (structure(&[&*parts, &bindings(binding)].concat(), ""), structure(&parts, ""));
    let project = Project::new(&[]);
    project.write(
        "$s.ssp",
        zipped(&[
            ("SystemStructure.ssd", default.as_bytes()),
            ("Bare.ssd", variant.as_bytes()),
            ("resources/in.ssp", &inner),
            ("resources/p.ssv", set("a=7, one.g.k=999").as_bytes()),
            ("resources/m.ssm", entries.as_bytes()),
        ]),
    );
    project.write("elsewhere/p.yaml", project.simbraid("convert $s.ssp").exits(0).text);
    for file in ["$s.ssp", "elsewhere/p.yaml"] {
        assert_eq!(last_row(&project, file), json!({"time": 1.0, "one_g.y": 8.0, "two_g.y": 72.0}));
    }
    assert_eq!(last_row(&project, "$s.ssp/Bare.ssd"), json!({"time": 1.0, "one_g.y": 1.0, "two_g.y": 2.0}));
}

#[test]
fn a_system_is_used_again_by_its_id_or_its_file() {
    let project = project(
        &[
            subsystem("first", &[component("g", "gain.fmu", &bound("c=1"))]),
            component("second", "#first", &bound("g.c=2")),
            component(
                "third",
                "parts/other.ssd",
                &bindings("<ParameterBinding source='p.ssv' sourceBase='component' prefix='g.'/>"),
            ),
        ]
        .concat(),
    );
    project.write("parts/other.ssd", structure(&component("g", "../gain.fmu", ""), ""));
    project.write("parts/p.ssv", set("c=3"));
    assert_eq!(
        last_row(&project, "s.ssd"),
        json!({"time": 1.0, "first_g.y": 1.0, "second_g.y": 2.0, "third_g.y": 3.0})
    );
}

#[test]
fn units_convert_only_where_both_ends_have_one_and_before_the_transformation() {
    let number = |unit, attributes, inner: &str| {
        let source = component("g", "gain.fmu", &[connector("y", "output", unit), bound("c=10")].concat());
        let parts = [source, component("t", "types.fmu", ""), connection("g:y", "t:speed_in", attributes, inner)];
        run(&parts)["t.speed_number"].clone()
    };
    assert_eq!(number("", "", ""), 10.0);
    assert_eq!(number("m/s", "", ""), 36.0);
    assert_eq!(number("knots", "", &linear(2.0, 1.0)), 37.0);
    assert_eq!(number("m/s", "suppressUnitConversion='true'", &linear(2.0, 1.0)), 21.0);
    let row = run(&[component("t", "types.fmu", ""), component("g", "gain.fmu", ""), wire("t:temperature_out", "g:u")]);
    assert_eq!(row["g.y"], 20.0);
}

#[test]
fn parameters_of_every_type_arrive_in_their_variables_units() {
    let parameters = "speed_in=Real value='20' unit='knots', temperature_in=25, angle_in=Real value='180' unit='deg', \
        string_parameter=String value='$1', enumeration_parameter=Enumeration value='sport', int8_parameter=3, \
        boolean_parameter=Boolean value='1', size=UInt64 value='2', vector_parameter=Float64 value='4 5'";
    let project = project(&component("t", "types.fmu", &bound(parameters)));
    let start = json!({
        "speed_in": "36.0 km/h", "temperature_in": "25.0 degC", "angle_in": std::f64::consts::PI,
        "string_parameter": "$$1", "enumeration_parameter": "sport", "int8_parameter": 3,
        "boolean_parameter": true, "size": 2, "vector_parameter": [4.0, 5.0],
    });
    assert_eq!(converted(&project, "s.ssd")["components"]["t"]["start"], start);
    let row = last_row(&project, "s.ssd");
    let found =
        ["speed_number", "temperature_number", "string_out", "enumeration_out"].map(|it| &row[format!("t.{it}")]);
    assert_eq!(json!(found), json!([36.0, 25.0, "$1text", 5.0]));
}

#[test]
fn mapping_tables_replace_the_values_that_they_list() {
    let row = run(&[
        component("a", "types.fmu", &bound("int32_in=3, int16_in=4")),
        component("b", "types.fmu", ""),
        connection("a:int32_out", "b:int32_in", "", &mapping("Integer", "3", "30")),
        connection("a:int16_out", "b:int16_in", "", &mapping("Integer", "3", "30")),
        connection("a:boolean_out", "b:boolean_in", "", &mapping("Boolean", "false", "true")),
        connection("a:enumeration_out", "b:enumeration_in", "", &mapping("Enumeration", "park", "sport")),
    ]);
    let found = ["int32", "int16", "boolean", "enumeration"].map(|kind| &row[format!("b.{kind}_out")]);
    assert_eq!(json!(found), json!([30.0, 4.0, "true", 5.0]));
}

#[test]
fn a_signal_dictionary_joins_systems_at_different_depths() {
    let dictionary = "<SignalDictionaries><ssd:SignalDictionary name='bus'><ssb:SignalDictionary>\
        <DictionaryEntry name='v'><Real unit='m/s'/></DictionaryEntry></ssb:SignalDictionary></ssd:SignalDictionary></SignalDictionaries>";
    let reference = |kind, unit| {
        let connector = connector("v", kind, unit);
        format!(
            "<Elements><SignalDictionaryReference name='r' dictionary='bus'>{connector}</SignalDictionaryReference></Elements>"
        )
    };
    let reader = [reference("output", "knots"), component("g", "gain.fmu", ""), wire("r:v", "g:u")];
    let writer = [reference("inout", ""), component("t", "types.fmu", ""), wire("r:v", "t:speed_out")];
    // 36 km/h, in the test's knots of 0.5 m/s.
    assert_eq!(run(&[dictionary.into(), writer.concat(), subsystem("s", &reader)])["s_g.y"], 20.0);
}

#[test]
fn the_step_comes_from_annotations_or_else_from_the_fmus() {
    let noted = |inner: &str| {
        format!("<Annotations><Annotation type='t'><x:Algorithm>{inner}</x:Algorithm></Annotation></Annotations>")
    };
    let experiment =
        |inner| format!("<DefaultExperiment startTime='1' stopTime='3'>{}</DefaultExperiment>", noted(inner));
    let project = project("");
    project.write("chassis.fmu", fs::read(sample("chassis-fmi2")).unwrap());
    let parts = [component("t", "types.fmu", ""), component("c", "chassis.fmu", "")].concat();
    for (inside, after, step) in [
        (String::new(), String::new(), "1ms"),
        (noted("<oms:FixedStepMaster stepSize='0.020000'/>"), String::new(), "20ms"),
        (noted("<oms:VariableStepSolver maximumStepSize='1e-4'/>"), String::new(), "100us"),
        (String::new(), experiment("<osp:FixedStepAlgorithm baseStepSize='0.0166666666666667'/>"), "60Hz"),
    ] {
        project.write("s.ssd", structure(&[&*parts, &inside].concat(), &after));
        let pipeline = converted(&project, "s.ssd");
        assert_eq!([&pipeline["parameters"]["step"], &pipeline["components"]["t"]["step"]], [step, "$step"]);
        assert_eq!(pipeline["duration"], if after.is_empty() { "1s" } else { "2s" });
    }
    project.write("s.ssd", structure(&parts.replace("name='c'", "name='c' implementation='ModelExchange'"), ""));
    assert_eq!(converted(&project, "s.ssd")["components"]["c"]["interface"], "model-exchange");
}

#[test]
fn what_is_wrong_or_not_modelled_is_named_with_its_line() {
    let project = project("");
    let parts = [component("g", "gain.fmu", ""), component("t", "types.fmu", "")].concat();
    let passing = [connector("in", "input", ""), connector("out", "output", ""), wire("in", "out")];
    for (fault, cause) in [
        (wire("g:z", "t:speed_in"), "unknown variable `z`"),
        (wire("h:y", "t:speed_in"), "unknown element `h`"),
        (wire("g:y", "t:speed_out"), "both give a value"),
        ([wire("t:speed_out", "g:u"), wire("t:angle_out", "g:u")].concat(), "two connections lead into `u`"),
        (wire("t:speed_out", "t:angle_in"), "suppressUnitConversion"),
        (
            wire("t:doubled", "g:square"),
            "the fixed parameter `square` from the variable `doubled` would change the result",
        ),
        (connection("t:vector_out", "g:u", "startIndices='1'", ""), "single elements of an array"),
        (connection("g:y", "t:speed_in", "", &mapping("Boolean", "0", "1")), "does not fit the type of `y`"),
        ([subsystem("s", &passing), wire("s:out", "s:in"), wire("s:out", "g:u")].concat(), "in a circle"),
        (component("me", "s.ssd", ""), "contains itself"),
        (component("m", "gian.fmu", ""), "did you mean `gain.fmu`?"),
        (component("m", "", ""), "has no `source`"),
        (component("m", "urn:models:m", ""), "a file on this computer"),
        (component("m", "m.mo' type='text/x-modelica", ""), "only FMUs and systems can run"),
        (component("g", "gain.fmu", ""), "are named `g`"),
        (bound("t.int8_in=1.5"), "`1.5` does not fit `int8_in`"),
        (bound("t.enumeration_in=Enumeration value='sprot'"), "did you mean `sport`?"),
        (bindings("<ParameterBinding type='text/csv' source='p.csv'/>"), "not modelled"),
        (bindings("<ParameterBinding source='p.ssv'/>"), "there is no file `p.ssv`"),
    ] {
        project.write("s.ssd", structure(&format!("{parts}\n{fault}"), ""));
        let line = if cause == "contains itself" { 1 } else { 3 };
        project.simbraid("check s.ssd").exits(2).says(cause).says(&format!("s.ssd:{line}:"));
    }
}

#[test]
fn a_system_that_multiplies_itself_is_refused() {
    let level = |n: usize| {
        let copies: Vec<String> =
            (0..10).map(|copy| component(&format!("c{copy}"), &format!("#s{}", n + 1), "")).collect();
        subsystem(&format!("s{n}"), if n < 12 { &copies } else { &[] })
    };
    project(&(0..=12).map(level).collect::<String>()).simbraid("check s.ssd").exits(2).says("than the limit of");
}

/// SSP 2.0, "Allowed Connections". The clock ticks at 0, 0.1, ... 1 s.
#[test]
fn a_clock_that_goes_by_time_is_the_source_of_its_connection() {
    for connection in [wire("a:periodic", "b:trigger"), wire("b:trigger", "a:periodic")] {
        let project =
            project(&[component("a", "clocks.fmu", ""), component("b", "clocks.fmu", ""), connection].concat());
        project.write("clocks.fmu", fs::read(sample("clocks-fmi3")).unwrap());
        assert_eq!(last_row(&project, "s.ssd")["b.triggers"], 11.0);
    }
}

#[test]
fn an_unsigned_parameter_beyond_a_signals_range_is_not_cut_to_it() {
    let project = project(&component("t", "types.fmu", &bound("uint64_parameter=UInt64 value='9223372036854775808'")));
    project.simbraid("check s.ssd").exits(2).says("s.ssd:2").says("2^63 - 1");
}
