//! A transform's settings, checked against its input and compiled.

use simbraid_engine::{Error, Field, Incoming, Kind, Port, Result, Shape, Table, Text, Time};

use super::aggregate::{Aggregation, Figure};
use super::{Derived, TransformConfig};
use crate::expression::{Expression, Names};
use crate::kernels::{Operand, rows_where};

/// The inputs for what is connected: one for events or a table, or one for each signal.
pub(super) fn inputs(incoming: &[Incoming]) -> Result<Vec<Port>> {
    let advice = "connect an event stream, an entity table or signals to it";
    let first = incoming.first().ok_or_else(|| Error::new("nothing is connected to it").help(advice))?;
    let shape = first.port.shape;
    if let Some(other) = incoming.iter().find(|one| one.port.shape != shape || shape == Shape::Decision) {
        return Err(Error::new(format!("it cannot take `{}`, {}", other.source, other.port.shape))
            .help(format!("{advice}, and only one of these")));
    }
    if shape == Shape::Signal {
        let signal = |one: &Incoming| {
            let name = one.input.clone().unwrap_or_else(|| one.source.as_str().into());
            Port::signal(Field { name, ..one.port.fields[0].in_si() })
        };
        return Ok(incoming.iter().map(signal).collect());
    }
    let mut fields: Vec<Field> = Vec::new();
    for field in incoming.iter().flat_map(|one| &one.port.fields) {
        if fields.iter().all(|known| known.name != field.name) {
            fields.push(field.in_si().optional());
        }
    }
    let frame = incoming.iter().find_map(|one| one.port.frame.clone());
    Ok(vec![Port { shape, frame, ..Port::events("input", fields).doc("The rows to transform.") }])
}

/// The variables of the expressions: `time`, the input's columns, then the derived ones.
pub(super) struct Variables {
    pub fields: Vec<Field>,
    names: Vec<(Text, usize)>,
    /// Those that no later one has replaced, in the order of the output.
    visible: Vec<usize>,
}

impl Variables {
    fn new(inputs: &[Port]) -> Self {
        let mut all =
            Self { fields: vec![Field::float("time", "s")], names: vec![("time".into(), 0)], visible: vec![] };
        if inputs[0].shape != Shape::Signal {
            inputs[0].fields.iter().for_each(|field| all.add(field.clone()));
            return all;
        }
        // A signal's column is named as its port, and as `component.port` only if that is ambiguous.
        let short = |port: &Port| Text::from(port.name.split_once('.').map_or(port.name.as_str(), |(_, own)| own));
        for port in inputs {
            let unique =
                short(port) != "time" && inputs.iter().filter(|other| short(other) == short(port)).count() == 1;
            all.add(Field { name: if unique { short(port) } else { port.name.clone() }, ..port.fields[0].clone() });
            all.names.push((port.name.clone(), all.fields.len() - 1));
        }
        all
    }

    fn add(&mut self, field: Field) {
        let number = self.fields.len();
        match self.visible.iter_mut().find(|variable| self.fields[**variable].name == field.name) {
            Some(replaced) => *replaced = number,
            None => self.visible.push(number),
        }
        self.names.retain(|(name, _)| *name != field.name);
        self.names.push((field.name.clone(), number));
        self.fields.push(Field { default: None, ..field });
    }

    fn unknown(&self, name: &str) -> Error {
        let names: std::collections::BTreeSet<&Text> = self.names.iter().map(|(name, _)| name).collect();
        Error::unknown("column", name, names)
    }

    fn find(&self, name: &str) -> Result<usize> {
        let found = self.names.iter().find(|(known, _)| known == name);
        found.map(|&(_, variable)| variable).ok_or_else(|| self.unknown(name))
    }

    pub fn compile(&self, text: &str) -> Result<(Expression, Kind)> {
        let expression = Expression::compile(text, &Names { known: &self.names, unknown: &|name| self.unknown(name) })?;
        let kind = expression.kind(|variable| self.fields[variable].kind)?;
        Ok((expression, kind))
    }

    /// The field for a result. It has the stated unit, or that of the column which it merely repeats.
    pub fn result(&self, name: &str, setting: &Derived, kind: Kind, repeats: Option<usize>) -> Result<Field> {
        if name == "time" {
            return Err(
                Error::new("`time` is the time of each row, and cannot be replaced").help("choose another name")
            );
        }
        let kind = match (&setting.unit, kind) {
            (Some(_), Kind::Int) => Kind::Float,
            (Some(_), Kind::Bool | Kind::Text) => return Err(Error::new(format!("it is {kind}, which has no unit"))),
            _ => kind,
        };
        let unit = setting.unit.clone().or_else(|| self.fields[repeats?].unit.clone());
        Ok(Field::new(name, kind).unit(unit).doc(&setting.expression))
    }
}

struct Derivation {
    name: Text,
    expression: Expression,
    kind: Kind,
}

pub(super) struct Recipe {
    derivations: Vec<Derivation>,
    filter: Option<Expression>,
    /// How many of the derivations come before the filter. The rest see only the rows that it keeps.
    before_filter: usize,
    /// The variables that are passed on.
    pub kept: Vec<usize>,
    pub aggregation: Option<Aggregation>,
    pub output: Port,
}

/// Mistakes, each with its setting.
#[derive(Default)]
struct Problems(Vec<(String, Error)>);

impl Problems {
    fn check<T>(&mut self, setting: &str, result: Result<T>) -> Option<T> {
        result.map_err(|error| self.0.push((setting.into(), error))).ok()
    }

    fn columns(&mut self, setting: &str, names: &[String], variables: &Variables) -> Vec<usize> {
        let found = names.iter().enumerate().map(|(index, name)| (format!("{setting}.{index}"), variables.find(name)));
        found.filter_map(|(setting, found)| self.check(&setting, found)).collect()
    }
}

impl Recipe {
    pub fn new(config: &TransformConfig, inputs: &[Port]) -> Result<Self, Vec<(String, Error)>> {
        let (mut variables, mut problems) = (Variables::new(inputs), Problems::default());
        let first_derived = variables.fields.len();
        let is_table = inputs[0].shape == Shape::Table;
        let derivations = derive(config, is_table, &mut variables, &mut problems);
        let filter = config.filter.as_ref().and_then(|text| problems.check("filter", condition(text, &variables)));
        let used = filter.iter().flat_map(Expression::variables).map(|(variable, _)| variable + 1);
        let before_filter = used.max().unwrap_or(0).saturating_sub(first_derived);
        let mut kept = match &config.columns {
            Some(names) => problems.columns("columns", names, &variables),
            None => variables.visible.clone(),
        };
        // Each row has its time already, and a table's first column is its `id`.
        kept.retain(|&variable| variable > usize::from(is_table));
        kept.splice(..0, is_table.then_some(1));
        let aggregation = aggregate(config, &variables, &mut problems);
        let mut output = match &aggregation {
            Some(aggregation) => Port::events("output", aggregation.fields.clone()),
            None => Port::events("output", kept.iter().map(|&variable| variables.fields[variable].clone())),
        };
        if is_table && aggregation.is_none() {
            output = Port { shape: Shape::Table, ..output.feedthrough(["input"]) };
        }
        output.frame = inputs.iter().find_map(|port| port.frame.clone());
        let recipe = Self { derivations, filter, before_filter, kept, aggregation, output: output.doc("The result.") };
        if problems.0.is_empty() { Ok(recipe) } else { Err(problems.0) }
    }

    /// The rows that pass the filter, and the value of every variable in them.
    pub fn apply(&self, input: &Table, now: Time) -> Result<(Table, Vec<Operand>)> {
        let variables_of = |table: &Table| -> Vec<Operand> {
            let columns = table.columns().iter().cloned().map(Operand::Many);
            [Operand::One(now.seconds().into())].into_iter().chain(columns).collect()
        };
        let (early, late) = self.derivations.split_at(self.before_filter);
        let (mut rows, mut variables) = (input.clone(), variables_of(input));
        extend(&mut variables, early, rows.len())?;
        if let Some(filter) = &self.filter {
            let mask = filter.column(Kind::Bool, rows.len(), &variables).map_err(|error| running("filter", &error))?;
            let columns = variables.drain(1..).map(|variable| variable.into_column(input.len()));
            rows = input.with_columns(columns).select(rows_where(mask.get().bools()));
            variables = variables_of(&rows);
        }
        extend(&mut variables, late, rows.len())?;
        Ok((rows, variables))
    }
}

/// An error during the run, when there is no longer a setting to place it within.
pub(super) fn running(name: &str, error: &Error) -> Error {
    Error::new(error.message()).context(format!("in `{name}`"))
}

fn extend(variables: &mut Vec<Operand>, derivations: &[Derivation], len: usize) -> Result<()> {
    for Derivation { name, expression, kind } in derivations {
        let column = expression.column(*kind, len, variables).map_err(|error| running(name, &error))?;
        variables.push(Operand::Many(column));
    }
    Ok(())
}

fn derive(
    config: &TransformConfig,
    table: bool,
    variables: &mut Variables,
    problems: &mut Problems,
) -> Vec<Derivation> {
    let mut derivations = Vec::new();
    for (name, setting) in &config.derive {
        let compiled = variables.compile(&setting.expression).and_then(|(expression, kind)| match name.as_str() {
            "id" if table => Err(Error::new("a table's `id` cannot be replaced")),
            _ => Ok((variables.result(name, setting, kind, expression.as_variable())?, expression)),
        });
        match problems.check(&format!("derive.{name}"), compiled) {
            Some((field, expression)) => {
                derivations.push(Derivation { name: name.into(), expression, kind: field.kind });
                variables.add(field);
            }
            // So that its users are not faulted for an unknown column as well.
            None => variables.add(Field::new(name, Kind::Float)),
        }
    }
    derivations
}

fn condition(text: &str, variables: &Variables) -> Result<Expression> {
    match variables.compile(text)? {
        (expression, Kind::Bool) => Ok(expression),
        (_, kind) => Err(Error::new(format!("it gives {kind}, not true or false")).help("compare it with something")),
    }
}

fn aggregate(config: &TransformConfig, variables: &Variables, problems: &mut Problems) -> Option<Aggregation> {
    if config.aggregate.is_empty() {
        for (setting, _) in
            [("by", !config.by.is_empty()), ("window", config.window.is_some())].iter().filter(|one| one.1)
        {
            let error = Error::new(format!("`{setting}` has no effect without `aggregate`"));
            problems.check::<()>(setting, Err(error.help("add one, such as `aggregate: {rows: count()}`")));
        }
        return None;
    }
    if config.columns.is_some() {
        problems.check::<()>("columns", Err(Error::new("`columns` has no effect with `aggregate`")));
    }
    let keys = problems.columns("by", &config.by, variables);
    if keys.iter().any(|&key| key == 0 || variables.fields[key].kind == Kind::Array) {
        problems.check::<()>("by", Err(Error::new("neither `time` nor an array can be a key").help("see `window`")));
    }
    let figures = config.aggregate.iter().filter_map(|(name, setting)| {
        problems.check(&format!("aggregate.{name}"), Figure::new(name, setting, variables))
    });
    Some(Aggregation::new(keys, figures.collect(), variables, config.window.is_some()))
}
