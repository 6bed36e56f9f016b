//! The declaration of a model, from which both its C header and its descriptions are written.

#[derive(Clone, Copy, PartialEq)]
pub enum Version {
    Fmi2,
    Fmi3,
}

impl Version {
    pub fn number(self) -> u8 {
        match self {
            Self::Fmi2 => 2,
            Self::Fmi3 => 3,
        }
    }
}

/// Named as in FMI 3.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Type {
    Float32,
    Float64,
    Int8,
    UInt8,
    Int16,
    UInt16,
    Int32,
    UInt32,
    Int64,
    UInt64,
    Boolean,
    String,
    Binary,
    Enumeration,
    Clock,
}

impl Type {
    /// Its element in FMI 2, and the type whose functions carry it there.
    pub fn in_fmi2(self) -> Option<(&'static str, Self)> {
        match self {
            Self::Float64 => Some(("Real", self)),
            Self::Int32 => Some(("Integer", self)),
            Self::Enumeration => Some(("Enumeration", Self::Int32)),
            Self::Boolean => Some(("Boolean", self)),
            Self::String => Some(("String", self)),
            _ => None,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Causality {
    Independent,
    StructuralParameter,
    Parameter,
    CalculatedParameter,
    Input,
    Output,
    Local,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Variability {
    Fixed,
    Tunable,
    Discrete,
    Continuous,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shape {
    Scalar,
    Matrix(usize, usize),
    /// A vector whose length is this structural parameter.
    SizedBy(&'static str),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Timing {
    Triggered,
    Countdown,
    Periodic(f64),
}

pub struct Variable {
    pub name: String,
    pub kind: Type,
    pub causality: Causality,
    pub variability: Variability,
    /// As the description spells it.
    pub start: Option<String>,
    pub unit: Option<&'static str>,
    pub display_unit: Option<&'static str>,
    pub nominal: f64,
    pub shape: Shape,
    pub alias: Option<&'static str>,
    /// What it is computed from. For a state, what its initial value is computed from.
    pub needs: Vec<String>,
    pub derivative_of: Option<&'static str>,
    pub is_reinitialised: bool,
    pub is_indicator: bool,
    pub clock: Option<&'static str>,
    pub timing: Timing,
}

impl Variable {
    /// A scalar `Float64`, which is fixed if it is a parameter and continuous otherwise.
    pub fn new(name: &str, causality: Causality) -> Self {
        use Causality::{CalculatedParameter, Parameter, StructuralParameter};
        let is_fixed = matches!(causality, StructuralParameter | Parameter | CalculatedParameter);
        Self {
            name: name.to_owned(),
            kind: Type::Float64,
            causality,
            variability: if is_fixed { Variability::Fixed } else { Variability::Continuous },
            start: None,
            unit: None,
            display_unit: None,
            nominal: 1.0,
            shape: Shape::Scalar,
            alias: None,
            needs: Vec::new(),
            derivative_of: None,
            is_reinitialised: false,
            is_indicator: false,
            clock: None,
            timing: Timing::Triggered,
        }
    }

    pub fn of(self, kind: Type) -> Self {
        Self { kind, ..if kind == Type::Float64 { self } else { self.discrete() } }
    }

    pub fn discrete(self) -> Self {
        if self.variability == Variability::Continuous {
            Self { variability: Variability::Discrete, ..self }
        } else {
            self
        }
    }

    pub fn tunable(self) -> Self {
        Self { variability: Variability::Tunable, ..self }
    }

    pub fn start(self, start: impl ToString) -> Self {
        Self { start: Some(start.to_string()), ..self }
    }

    pub fn unit(self, unit: &'static str) -> Self {
        Self { unit: Some(unit), ..self }
    }

    pub fn shape(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    /// Takes names with spaces between.
    pub fn needs(self, names: &str) -> Self {
        Self { needs: names.split_whitespace().map(str::to_owned).collect(), ..self }
    }

    pub fn clocked(self, clock: &'static str) -> Self {
        Self { clock: Some(clock), ..self.discrete() }
    }

    pub fn is_in(&self, version: Version) -> bool {
        version == Version::Fmi3 || (self.kind.in_fmi2().is_some() && self.shape == Shape::Scalar)
    }
}

pub struct Model {
    pub name: &'static str,
    pub summary: &'static str,
    /// The time comes first. A variable's place is its FMI 3 value reference.
    pub variables: Vec<Variable>,
    pub stop_time: f64,
    pub step: f64,
    pub once_per_process: bool,
    /// Its source has the FMI functions itself, for Co-Simulation alone.
    pub bare: bool,
    /// The path in the archive and the text of each further file.
    pub resources: &'static [(&'static str, &'static str)],
}

impl Model {
    pub fn new(name: &'static str, summary: &'static str, variables: impl IntoIterator<Item = Variable>) -> Self {
        let time = Variable::new("time", Causality::Independent).unit("s");
        let variables = [time].into_iter().chain(variables).collect();
        Self {
            name,
            summary,
            variables,
            stop_time: 3.0,
            step: 0.01,
            once_per_process: false,
            bare: false,
            resources: &[],
        }
    }

    pub fn versions(&self) -> impl Iterator<Item = Version> + use<> {
        let has_clocks = self.variables.iter().any(|variable| variable.kind == Type::Clock);
        [Version::Fmi2, Version::Fmi3].into_iter().skip(usize::from(has_clocks))
    }

    pub fn sample_name(&self, version: Version) -> String {
        format!("{}-fmi{}", self.name, version.number())
    }

    pub fn token(&self) -> String {
        format!("{{simbraid-sample-{}}}", self.name)
    }

    pub fn place(&self, name: &str) -> usize {
        let place = self.variables.iter().position(|variable| variable.name == name);
        place.unwrap_or_else(|| panic!("{} has no variable {name}", self.name))
    }

    /// The place of a variable's derivative, if it is a state.
    pub fn derivative(&self, state: &Variable) -> Option<usize> {
        self.variables.iter().position(|variable| variable.derivative_of == Some(&state.name))
    }

    /// Each base type counts from 0, as in most tools' FMUs, so an importer must keep the types apart.
    pub fn fmi2_reference(&self, place: usize) -> Option<usize> {
        let base = |variable: &Variable| Some(variable.kind.in_fmi2().filter(|_| variable.is_in(Version::Fmi2))?.1);
        let own = base(&self.variables[place])?;
        Some(self.variables[..place].iter().filter(|&earlier| base(earlier) == Some(own)).count())
    }
}
