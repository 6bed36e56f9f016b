//! A transform's settings, checked against its input and compiled.

use simbraid_engine::{Error, Field, Incoming, Kind, Port, Result, Shape, Table, Text, Time};

use super::TransformConfig;
use super::aggregate::{Aggregation, Figure};
use super::variables::{Variables, running};
use crate::expression::Expression;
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
            let field = Field { name, ..one.port.fields[0].in_si() };
            Port::signal(if field.kind == Kind::Float { field.optional() } else { field })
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

    /// The rows that pass the filter, and the value of every variable in them. `absent` lists the
    /// variables that have no value and cannot say so by NaN; those derived from them are added.
    pub fn apply(&self, input: &Table, now: Time, absent: &mut Vec<usize>) -> Result<(Table, Vec<Operand>)> {
        let variables_of = |table: &Table| -> Vec<Operand> {
            let columns = table.columns().iter().cloned().map(Operand::Many);
            [Operand::One(now.seconds().into())].into_iter().chain(columns).collect()
        };
        let (early, late) = self.derivations.split_at(self.before_filter);
        let (mut rows, mut variables) = (input.clone(), variables_of(input));
        extend(&mut variables, early, rows.len(), absent)?;
        if let Some(filter) = &self.filter {
            let mask = match filter.uses_any(absent) {
                true => Operand::One(false.into()).into_column(rows.len()),
                false => {
                    filter.column(Kind::Bool, rows.len(), &variables).map_err(|error| running("filter", &error))?
                }
            };
            let columns = variables.drain(1..).map(|variable| variable.into_column(input.len()));
            rows = input.with_columns(columns).select(rows_where(mask.get().bools()));
            variables = variables_of(&rows);
        }
        extend(&mut variables, late, rows.len(), absent)?;
        Ok((rows, variables))
    }
}

fn extend(variables: &mut Vec<Operand>, derivations: &[Derivation], len: usize, absent: &mut Vec<usize>) -> Result<()> {
    for Derivation { name, expression, kind } in derivations {
        if expression.uses_any(absent) {
            absent.extend((*kind != Kind::Float).then_some(variables.len()));
            variables.push(Operand::One(kind.blank()));
            continue;
        }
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
