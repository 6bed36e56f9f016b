//! Writes a model's `modelDescription.xml`.

use std::collections::BTreeSet;
use std::fmt::Display;

use crate::model::Version::{Fmi2, Fmi3};
use crate::model::{Causality, Model, Shape, Timing, Type, Variability, Variable, Version};

/// Each unit's name and content.
const UNITS: [(&str, &str); 12] = [
    ("s", r#"<BaseUnit s="1"/>"#),
    ("m", r#"<BaseUnit m="1"/>"#),
    ("kg", r#"<BaseUnit kg="1"/>"#),
    ("m/s", r#"<BaseUnit m="1" s="-1"/>"#),
    ("m/s2", r#"<BaseUnit m="1" s="-2"/>"#),
    ("N", r#"<BaseUnit kg="1" m="1" s="-2"/>"#),
    ("N/m", r#"<BaseUnit kg="1" s="-2"/>"#),
    ("N.s/m", r#"<BaseUnit kg="1" s="-1"/>"#),
    ("rad", r#"<BaseUnit rad="1"/><DisplayUnit name="deg" factor="57.29577951308232"/>"#),
    ("rad/s", r#"<BaseUnit s="-1" rad="1"/>"#),
    ("km/h", r#"<BaseUnit m="1" s="-1" factor="0.2777777777777778"/>"#),
    ("degC", r#"<BaseUnit K="1" offset="273.15"/>"#),
];
/// The one enumeration. Its values are not its items' places.
const GEARS: &str = r#"<Item name="park" value="1"/><Item name="drive" value="2"/><Item name="sport" value="5"/>"#;
const CATEGORIES: [&str; 5] = ["logEvents", "logStatusWarning", "logStatusDiscard", "logStatusError", "logStatusFatal"];

pub fn write(model: &Model, version: Version) -> String {
    let writer = Writer { model, version };
    let token = if version == Fmi2 { "guid" } else { "instantiationToken" };
    let mut root = Tag::new("fmiModelDescription")
        .with("fmiVersion", format!("{}.0", version.number()))
        .with("modelName", model.name)
        .with(token, model.token())
        .with("description", model.summary)
        .with("generationTool", "Simbraid samples")
        .with("variableNamingConvention", "structured");
    if version == Fmi2 {
        root = root.with("numberOfEventIndicators", model.variables.iter().filter(|v| v.is_indicator).count());
    }
    let experiment = Tag::new("DefaultExperiment").with("startTime", 0).with("stopTime", model.stop_time);
    let mut parts = writer.interfaces();
    parts.extend(writer.definitions());
    parts.push(Tag::new("LogCategories").block(CATEGORIES.map(|name| Tag::new("Category").with("name", name).empty())));
    parts.push(experiment.with("stepSize", model.step).empty());
    parts.push(Tag::new("ModelVariables").block(writer.entries().into_iter().map(|entry| writer.variable(entry))));
    parts.push(Tag::new("ModelStructure").block(writer.structure()));
    format!("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n{}\n", root.block(parts))
}

/// An element being written. No text of ours needs escaping.
struct Tag {
    name: String,
    attributes: String,
}

impl Tag {
    fn new(name: &str) -> Self {
        Self { name: name.to_owned(), attributes: String::new() }
    }

    fn with(self, key: &str, value: impl Display) -> Self {
        Self { attributes: format!("{} {key}=\"{value}\"", self.attributes), ..self }
    }

    fn maybe(self, key: &str, value: Option<impl Display>) -> Self {
        match value {
            Some(value) => self.with(key, value),
            None => self,
        }
    }

    fn flag(self, key: &str, is_set: bool) -> Self {
        self.maybe(key, is_set.then_some(true))
    }

    fn empty(self) -> String {
        self.around("")
    }

    fn around(self, content: &str) -> String {
        let Self { name, attributes } = self;
        if content.is_empty() {
            format!("<{name}{attributes}/>")
        } else {
            format!("<{name}{attributes}>{content}</{name}>")
        }
    }

    fn block(self, children: impl IntoIterator<Item = String>) -> String {
        let lines: String = children.into_iter().map(|child| format!("\n{child}").replace('\n', "\n  ")).collect();
        self.around(&format!("{lines}\n"))
    }
}

/// A variable as the description lists it. FMI 2 lists an alias as a variable of its own.
#[derive(Clone, Copy)]
struct Entry<'a> {
    name: &'a str,
    place: usize,
    variable: &'a Variable,
}

struct Writer<'a> {
    model: &'a Model,
    version: Version,
}

impl Writer<'_> {
    fn interfaces(&self) -> Vec<String> {
        let (is_full, is_fmi3) = (!self.model.bare, self.version == Fmi3);
        let state = if is_fmi3 { "State" } else { "state" };
        let common = |name| {
            Tag::new(name)
                .with("modelIdentifier", self.model.name)
                .flag("canBeInstantiatedOnlyOncePerProcess", self.model.once_per_process)
                .flag(&format!("canGetAndSetFMU{state}"), is_full)
                .flag(&format!("canSerializeFMU{state}"), is_full)
        };
        let exchange = common("ModelExchange").flag("needsCompletedIntegratorStep", is_fmi3);
        let co_simulation = common("CoSimulation")
            .flag("canHandleVariableCommunicationStepSize", true)
            .flag("canInterpolateInputs", is_full && !is_fmi3)
            .flag("providesIntermediateUpdate", is_full && is_fmi3)
            .flag("mightReturnEarlyFromDoStep", is_full && is_fmi3)
            .flag("canReturnEarlyAfterIntermediateUpdate", is_full && is_fmi3)
            .flag("hasEventMode", is_full && is_fmi3);
        is_full.then(|| exchange.empty()).into_iter().chain([co_simulation.empty()]).collect()
    }

    fn definitions(&self) -> Vec<String> {
        let variables = &self.model.variables;
        let units = UNITS.iter().filter(|(name, _)| variables.iter().any(|variable| variable.unit == Some(name)));
        let units = units.map(|(name, content)| Tag::new("Unit").with("name", name).around(content));
        let mut parts = vec![Tag::new("UnitDefinitions").block(units)];
        if variables.iter().any(|variable| variable.kind == Type::Enumeration) {
            let gear = match self.version {
                Fmi2 => Tag::new("SimpleType").with("name", "Gear").around(&Tag::new("Enumeration").around(GEARS)),
                Fmi3 => Tag::new("EnumerationType").with("name", "Gear").around(GEARS),
            };
            parts.push(Tag::new("TypeDefinitions").block([gear]));
        }
        parts
    }

    fn entries(&self) -> Vec<Entry<'_>> {
        let mut entries = Vec::new();
        for (place, variable) in self.model.variables.iter().enumerate().filter(|(_, v)| v.is_in(self.version)) {
            let alias = variable.alias.filter(|_| self.version == Fmi2);
            entries.extend([&*variable.name].into_iter().chain(alias).map(|name| Entry { name, place, variable }));
        }
        entries
    }

    /// How the description refers to a variable: by its number in the list in FMI 2, and by value reference in FMI 3.
    fn number(&self, name: &str) -> usize {
        match self.version {
            Fmi2 => 1 + self.entries().iter().take_while(|entry| entry.name != name).count(),
            Fmi3 => self.model.place(name),
        }
    }

    fn variable(&self, Entry { name, place, variable }: Entry) -> String {
        let is_known = matches!(variable.causality, Causality::Input | Causality::Independent);
        let initial = if variable.start.is_some() { "exact" } else { "calculated" };
        let common = |element: &str, reference| {
            Tag::new(element)
                .with("name", name)
                .with("valueReference", reference)
                .with("causality", attribute_value(variable.causality))
                .with("variability", attribute_value(variable.variability))
                .maybe("initial", (!is_known && variable.kind != Type::Clock).then_some(initial))
        };
        let typed = |tag: Tag, start: Option<&String>| {
            tag.maybe("declaredType", (variable.kind == Type::Enumeration).then_some("Gear"))
                .maybe("unit", variable.unit)
                .maybe("displayUnit", variable.display_unit)
                .maybe("nominal", (variable.nominal != 1.0).then_some(variable.nominal))
                .maybe("start", start)
                .maybe("derivative", variable.derivative_of.map(|state| self.number(state)))
                .flag("reinit", variable.is_reinitialised)
        };
        if let (Fmi2, Some((element, _)), Some(reference)) =
            (self.version, variable.kind.in_fmi2(), self.model.fmi2_reference(place))
        {
            return common("ScalarVariable", reference)
                .around(&typed(Tag::new(element), variable.start.as_ref()).empty());
        }

        let is_bytes = matches!(variable.kind, Type::String | Type::Binary);
        let is_port = matches!(variable.causality, Causality::Input | Causality::Output);
        let tag = typed(common(&format!("{:?}", variable.kind), place), variable.start.as_ref().filter(|_| !is_bytes))
            .flag("intermediateUpdate", is_port && variable.variability == Variability::Continuous && !self.model.bare)
            .maybe("maxSize", (variable.kind == Type::Binary).then_some(255))
            .maybe("clocks", variable.clock.map(|clock| self.number(clock)));
        let tag = match variable.timing {
            _ if variable.kind != Type::Clock => tag,
            Timing::Triggered => tag.with("intervalVariability", "triggered"),
            Timing::Countdown => tag.with("intervalVariability", "countdown"),
            Timing::Periodic(interval) => tag.with("intervalVariability", "constant").with("intervalDecimal", interval),
        };
        let mut children = match variable.shape {
            Shape::Scalar => Vec::new(),
            Shape::Matrix(rows, columns) => {
                [rows, columns].map(|size| Tag::new("Dimension").with("start", size)).into()
            }
            Shape::SizedBy(parameter) => vec![Tag::new("Dimension").with("valueReference", self.number(parameter))],
        };
        children.extend(variable.start.iter().filter(|_| is_bytes).map(|start| Tag::new("Start").with("value", start)));
        children.extend(variable.alias.map(|alias| Tag::new("Alias").with("name", alias)));
        tag.around(&children.into_iter().map(Tag::empty).collect::<String>())
    }

    fn structure(&self) -> Vec<String> {
        let entries = self.entries();
        let those = |test: &dyn Fn(&Variable) -> bool| -> Vec<Entry> {
            entries.iter().copied().filter(|entry| test(entry.variable)).collect()
        };
        // The kit orders the states as they are declared.
        let mut derivatives = those(&|variable| variable.derivative_of.is_some());
        derivatives.sort_by_key(|entry| entry.variable.derivative_of.map(|state| self.model.place(state)));
        let lists = [
            ("Outputs", "Output", those(&|variable| variable.causality == Causality::Output)),
            ("Derivatives", "ContinuousStateDerivative", derivatives),
            ("InitialUnknowns", "InitialUnknown", those(&|variable| self.is_initial_unknown(variable))),
            ("", "EventIndicator", those(&|variable| variable.is_indicator && self.version == Fmi3)),
        ];
        let mut parts = Vec::new();
        for (fmi2_list, fmi3_element, members) in lists.into_iter().filter(|(_, _, members)| !members.is_empty()) {
            let unknowns = members.into_iter().map(|entry| {
                let knowns = self.knowns(entry.variable, fmi3_element == "InitialUnknown");
                let knowns: Vec<_> = knowns.iter().map(usize::to_string).collect();
                let tag = match self.version {
                    Fmi2 => Tag::new("Unknown").with("index", self.number(entry.name)),
                    Fmi3 => Tag::new(fmi3_element).with("valueReference", entry.place),
                };
                tag.with("dependencies", knowns.join(" ")).empty()
            });
            match self.version {
                Fmi2 => parts.push(Tag::new(fmi2_list).block(unknowns)),
                Fmi3 => parts.extend(unknowns),
            }
        }
        parts
    }

    fn is_initial_unknown(&self, variable: &Variable) -> bool {
        let is_listed = matches!(variable.causality, Causality::Output | Causality::CalculatedParameter)
            || variable.derivative_of.is_some()
            || self.model.derivative(variable).is_some();
        is_listed && variable.start.is_none() && variable.clock.is_none() && variable.kind != Type::Clock
    }

    /// The numbers of the variables on which one depends, during initialisation or after it.
    fn knowns(&self, variable: &Variable, initially: bool) -> BTreeSet<usize> {
        let mut knowns = BTreeSet::new();
        if !initially && self.model.derivative(variable).is_some() {
            return knowns;
        }
        for name in &variable.needs {
            let needed = &self.model.variables[self.model.place(name)];
            let is_known = match needed.causality {
                Causality::Input | Causality::Independent => true,
                _ if initially => needed.start.is_some(),
                Causality::Parameter => self.version == Fmi3,
                _ => self.model.derivative(needed).is_some(),
            };
            if is_known {
                knowns.insert(self.number(name));
            } else {
                knowns.extend(self.knowns(needed, initially));
            }
        }
        knowns
    }
}

/// `CalculatedParameter` becomes `calculatedParameter`.
fn attribute_value(variant: impl std::fmt::Debug) -> String {
    let name = format!("{variant:?}");
    format!("{}{}", name[..1].to_lowercase(), &name[1..])
}
