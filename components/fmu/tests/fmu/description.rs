//! Model descriptions of FMI 2 and FMI 3, as tools write them.

use std::f64::consts::PI;
use std::path::Path;

use simbraid_engine::{Conversion, Result, Unit, Value};
use simbraid_fmu::description::*;

use crate::assert_says;

fn parse(text: impl Into<Vec<u8>>) -> Result<Description> {
    Description::parse(text.into(), Path::new("model.xml"))
}

fn document(version: u8, body: &str) -> String {
    format!(
        "<fmiModelDescription fmiVersion='{version}.0' modelName='m' guid='two' instantiationToken='three'>\n\
         <CoSimulation modelIdentifier='m'/>\n{body}</fmiModelDescription>"
    )
}

const TWO: &str = r#"<?xml version="1.0" encoding="ISO-8859-1"?>
<fmiModelDescription xmlns:v="urn:vendor" v:mark="1" fmiVersion="2.0" modelName="Tank" guid="{1}"
    description="Füllstand &amp; Temperatur" numberOfEventIndicators="2">
  <ModelExchange modelIdentifier="tank_me" completedIntegratorStepNotNeeded="1"/>
  <CoSimulation modelIdentifier="tank" canGetAndSetFMUstate="true" canInterpolateInputs="0"/>
  <UnitDefinitions><Unit name="°C"><BaseUnit K="1" offset="273.15"/></Unit></UnitDefinitions>
  <TypeDefinitions>
    <SimpleType name="Warmth"><Real unit="°C" min="-20" max="90"/></SimpleType>
    <SimpleType name="Mode"><Enumeration><Item name="off" value="0"/><Item name="on" value="7"/></Enumeration></SimpleType>
  </TypeDefinitions>
  <DefaultExperiment stopTime="1e1" stepSize="0" tolerance="1E-06"/>
  <VendorAnnotations><Tool name="t"><ModelVariables><ScalarVariable name="ghost"/></ModelVariables></Tool></VendorAnnotations>
  <ModelVariables>
    <ScalarVariable name="u" valueReference="0" causality="input"><Real declaredType="Warmth" max="INF" start="NaN"/></ScalarVariable>
    <ScalarVariable name="x" valueReference="1" initial="exact"><Real start=" 2 "/></ScalarVariable>
    <ScalarVariable name="der(x)" valueReference="2"><Real derivative="2"/></ScalarVariable>
    <ScalarVariable name="direct" valueReference="3" causality="output"><Annotations><Integer/></Annotations><Real/></ScalarVariable>
    <ScalarVariable name="late" valueReference="4" causality="output"><Real/></ScalarVariable>
    <ScalarVariable name="unsaid" valueReference="0" causality="output"><Boolean/></ScalarVariable>
    <ScalarVariable name="mode" valueReference="0" causality="parameter"><Enumeration declaredType="Mode" start="7"/></ScalarVariable>
  </ModelVariables>
  <ModelStructure>
    <Outputs><Unknown index="4" dependencies="1 2"/><Unknown index="5" dependencies=""/><Unknown index="6"/></Outputs>
    <Derivatives><Unknown index="3" dependencies="1"/></Derivatives>
    <InitialUnknowns><Unknown index="4" dependencies="7"/></InitialUnknowns>
  </ModelStructure>
</fmiModelDescription>"#;

#[test]
fn fmi_2_is_read_with_its_defaults_and_declared_types() {
    let model = parse(TWO).unwrap();
    assert_eq!((model.variables.len(), model.states, model.event_indicators), (7, 1, 2));
    assert!(model.co_simulation.as_ref().unwrap().saves_state);
    assert!(!model.model_exchange.as_ref().unwrap().needs_completed_step);
    let Experiment { start, stop, step, tolerance } = model.experiment;
    assert_eq!([start, stop, step, tolerance], [None, Some(10.0), None, Some(1e-6)]);
    let roles = |name| model.variable(name).map(|it| (it.kind, it.causality, it.variability, it.initial)).unwrap();
    assert_eq!(roles("u"), (Type::Float64, Causality::Input, Variability::Continuous, Initial::Exact));
    assert_eq!(roles("direct"), (Type::Float64, Causality::Output, Variability::Continuous, Initial::Calculated));
    assert_eq!(roles("unsaid"), (Type::Boolean, Causality::Output, Variability::Discrete, Initial::Calculated));
    assert_eq!(roles("mode"), (Type::Int32, Causality::Parameter, Variability::Fixed, Initial::Exact));
    let [input, state, derivative, .., mode] = &model.variables[..] else { panic!() };
    assert_eq!((input.min, input.max, &*input.unit_name), (Some(-20.0), Some(f64::INFINITY), "°C"));
    assert!(input.start[0].as_float().unwrap().is_nan());
    assert!(state.is_state && !derivative.is_state && derivative.is_state_or_derivative);
    assert_eq!(mode.items, [("off".into(), 0), ("on".into(), 7)]);
}

#[test]
fn absent_dependencies_mean_everything_and_empty_ones_nothing() {
    let model = parse(TWO).unwrap();
    let of = |name| model.variable(name).map(|it| (it.dependencies.clone(), it.initial_dependencies.clone())).unwrap();
    assert_eq!(of("direct"), (Some(vec![0, 1]), Some(vec![6])));
    assert_eq!(of("late"), (Some(vec![]), None));
    assert_eq!(of("unsaid"), (None, None));
    assert_eq!(of("x"), (Some(vec![]), Some(vec![])));
}

#[test]
fn every_encoding_gives_the_same_text() {
    let latin: Vec<u8> = TWO.chars().map(|character| character as u8).collect();
    let wide: Vec<u8> = format!("\u{feff}{TWO}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [latin, wide, format!("\u{feff}{TWO}\0").into()] {
        let model = parse(bytes).unwrap();
        assert_eq!((&*model.doc, &*model.variables[0].unit_name), ("Füllstand & Temperatur", "°C"));
    }
}

#[test]
fn fmi_3_has_arrays_aliases_and_clocks_by_value_reference() {
    let body = r#"<TypeDefinitions><ClockType name="Fast" intervalVariability="constant" intervalDecimal="0.33"
          resolution="3" intervalCounter="1" shiftDecimal="2"/></TypeDefinitions>
        <ModelVariables>
          <Float32 name="a" valueReference="30" causality="parameter" start="1 2
            3 -INF"><Dimension start="2"/><Dimension valueReference="20"/><Alias name="b"/></Float32>
          <UInt64 name="n" valueReference="20" causality="structuralParameter" start="2"/>
          <String name="s" valueReference="5" causality="input"><Dimension start="2"/><Start value="x y"/><Start value=""/></String>
          <Clock name="tick" valueReference="7" causality="input" declaredType="Fast"/>
          <Int8 name="y" valueReference="0" causality="output" clocks="7"/>
        </ModelVariables>
        <ModelStructure><Output valueReference="0" dependencies="7 5"/><EventIndicator valueReference="30"/></ModelStructure>"#;
    let model = parse(document(3, body)).unwrap();
    let [array, _, texts, clock, output] = &model.variables[..] else { panic!() };
    assert_eq!((model.names["b"], &*model.token), (0, "three"));
    assert_eq!(array.dimensions, [Dimension::Fixed(2), Dimension::Variable(1)]);
    assert_eq!(array.start, [1.0, 2.0, 3.0, f64::NEG_INFINITY].map(Value::Float));
    assert_eq!(texts.start, ["x y", ""].map(Value::from));
    assert_eq!(clock.ticking, Some(Ticking { variability: Interval::Constant, interval: Some(1.0 / 3.0), shift: 2.0 }));
    assert_eq!((&output.clocks, &output.dependencies), (&vec![3], &Some(vec![3, 2])));
}

fn with_unit(name: &str, definition: &str, attributes: &str) -> Variable {
    let body = format!(
        "<UnitDefinitions><Unit name='{name}'>{definition}</Unit></UnitDefinitions>\
         <ModelVariables><Float64 name='x' valueReference='0' unit='{name}' {attributes}/></ModelVariables>"
    );
    parse(document(3, &body)).unwrap().variables.remove(0)
}

#[track_caller]
fn assert_converts(from: &Unit, value: f64, to: &str, expected: f64) {
    let conversion = Conversion::between(Some(from), Some(&to.parse().unwrap())).unwrap();
    let value = conversion.map_or(value, |conversion| conversion.apply(value));
    assert!((value - expected).abs() <= 1e-13 * expected.abs(), "{from} gives {value} {to}");
}

#[test]
fn a_unit_is_what_its_definition_says_or_else_its_name() {
    for (name, definition, si, expected) in [
        ("yd", "<BaseUnit m='1' factor='0.9144'/>", "m", 0.9144),
        ("g", "<BaseUnit m='1' s='-2' factor='9.81'/>", "m/s2", 9.81),
        ("g", "<BaseUnit kg='1' factor='0.001'/>", "kg", 0.001),
        ("Hz", "<BaseUnit rad='1' s='-1' factor='6.283185307179586'/>", "rad/s", 2.0 * PI),
        ("rad/s", "<BaseUnit s='-1'/>", "rad/s", 1.0),
        ("rev/min", "<BaseUnit s='-1' factor='0.10472'/>", "rad/s", PI / 30.0),
        ("km/h", "<BaseUnit/>", "m/s", 1.0 / 3.6),
        ("kJ/(kg.K)", "", "J/(kg.K)", 1000.0),
        ("degC", "", "K", 274.15),
    ] {
        let unit = with_unit(name, definition, "").unit.unwrap();
        assert_eq!(unit.name(), name);
        assert_converts(&unit, 1.0, si, expected);
    }
}

#[test]
fn a_name_that_could_mean_two_things_gives_no_unit() {
    for name in ["g", "t", "d", "C", "F", "W/C", "kn", "nm", "ms-1", "Nm3/h", "g/kW.h", "furlong", "-"] {
        assert_eq!(with_unit(name, "<BaseUnit/>", "").unit, None, "{name}");
    }
}

#[test]
fn a_relative_quantity_has_no_offset_in_any_of_its_units() {
    let definition = "<BaseUnit K='1' offset='273.15'/><DisplayUnit name='Fahrenheit' factor='1.8' offset='32'/>\
                      <DisplayUnit name='coldness' inverse='true'/>";
    let (absolute, relative) =
        (with_unit("degC", definition, ""), with_unit("degC", definition, "relativeQuantity='1'"));
    assert_eq!(absolute.display_units.len(), 1);
    assert_converts(&absolute.display_units[0], 212.0, "K", 373.15);
    assert_converts(&relative.display_units[0], 18.0, "K", 10.0);
    assert_converts(&relative.unit.unwrap(), 10.0, "K", 10.0);
}

#[test]
fn a_mistake_is_named_with_its_line_and_column() {
    let variables = |inner: &str| document(3, &format!("<ModelVariables>\n  {inner}</ModelVariables>"));
    let output = "<Int8 name='x' valueReference='1' causality='output'/>";
    for (text, cause) in [
        (
            variables("<Float64 name='x' valueReference='1' start='1,5'/>"),
            "4:3: `start=\"1,5\"` of `<Float64 name=\"x\">`",
        ),
        (variables("<Float64 name='x'/>"), "4:3: `<Float64 name=\"x\">` needs `valueReference`"),
        (variables("<Float64 name='x' valueReference='1' causality='ouput'/>"), "did you mean `output`?"),
        (variables("<Float64 name='x' valueReference='1' declaredType='T'/>"), "unknown declared type `T`"),
        (variables("<Float64 name='x' valueReference='1' clocks='9'/>"), "the value reference of a variable"),
        (variables("<Float16 name='x' valueReference='1'/>"), "not of a type that FMI 3 has"),
        (variables(&format!("{output}{}", output.replace('1', "2"))), "two variables are named `x`"),
        (variables("<Float64 name='x' valueReference='1'>"), "4:40: the XML is damaged"),
        (variables(&"<a>".repeat(300)), "256 deep"),
        (document(2, "").replace("modelIdentifier='m'", "modelIdentifier='../m'"), "without a folder"),
        ("<html/>".into(), "not a model description"),
        (String::new(), "not an XML file"),
    ] {
        assert_says(parse(text).unwrap_err(), &["model.xml:", cause]);
    }
}

#[test]
fn a_description_that_is_cut_anywhere_is_an_error() {
    (0..TWO.len()).for_each(|length| assert!(parse(&TWO.as_bytes()[..length]).is_err(), "{length}"));
}
