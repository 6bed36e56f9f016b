//! A Rhai expression over named values, evaluated on whole columns at once.

mod compile;
mod quantities;

use rhai::Position;
use simbraid_engine::{Column, Error, Kind, LazyColumn, Result, Value};

use crate::host::fault::within;
use crate::kernels::{Function, Operand, choose};
pub(crate) use compile::Names;

/// A compiled expression. It knows its variables by their numbers in the [`Names`] that it was given.
#[derive(Clone, Debug)]
pub(crate) struct Expression {
    node: Node,
    position: Position,
}

#[derive(Clone, Debug)]
enum Node {
    Constant(Value),
    Variable(usize),
    Call(&'static Function, Vec<Expression>),
    /// A condition and its two branches. `&&` and `||` are these too.
    If(Box<[Expression; 3]>),
}

/// What to do with the branch that a condition on single values does not take.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Untaken {
    Skip,
    Check,
}

impl Expression {
    /// The variable that this is, if it is nothing more.
    pub fn as_variable(&self) -> Option<usize> {
        if let Node::Variable(variable) = self.node { Some(variable) } else { None }
    }

    /// Each use of a variable with its place, from left to right.
    pub fn variables(&self) -> Vec<(usize, Position)> {
        match &self.node {
            Node::Constant(_) => Vec::new(),
            Node::Variable(variable) => vec![(*variable, self.position)],
            Node::Call(_, parts) => parts.iter().flat_map(Self::variables).collect(),
            Node::If(parts) => parts.iter().flat_map(Self::variables).collect(),
        }
    }

    pub fn uses_any(&self, variables: &[usize]) -> bool {
        !variables.is_empty() && self.variables().iter().any(|(variable, _)| variables.contains(variable))
    }

    /// The kind of its result, or the first type error.
    pub fn kind(&self, kind_of: impl Fn(usize) -> Kind) -> Result<Kind> {
        self.walk(&|variable| Column::new(kind_of(variable)).into(), Untaken::Check).map(|result| result.kind())
    }

    /// Its value for single values.
    pub fn value(&self, value_of: impl Fn(usize) -> Value) -> Result<Value> {
        self.walk(&|variable| Operand::One(value_of(variable)), Untaken::Skip).map(|result| result.get(0))
    }

    /// Its `len` values, which are of the [`kind`](Self::kind) that it was found to have.
    pub fn column(&self, kind: Kind, len: usize, variables: &[Operand]) -> Result<LazyColumn> {
        if let Ok(result) = self.walk(&|variable| variables[variable].clone(), Untaken::Check) {
            return Ok(result.cast(kind)?.into_column(len));
        }
        // Both branches were computed for every row. An error counts only in a row that takes its branch.
        let mut column = Column::new(kind);
        (0..len).try_for_each(|row| column.push(self.value(|variable| variables[variable].get(row))?))?;
        Ok(column.into())
    }

    fn walk(&self, variable: &dyn Fn(usize) -> Operand, untaken: Untaken) -> Result<Operand> {
        let here = |error| within(error, self.position);
        match &self.node {
            Node::Constant(value) => Ok(Operand::One(value.clone())),
            Node::Variable(number) => Ok(variable(*number)),
            Node::Call(function, arguments) => {
                let arguments = arguments.iter().map(|argument| argument.walk(variable, untaken));
                function.apply(&arguments.collect::<Result<Vec<_>>>()?).map_err(here)
            }
            Node::If(parts) => match parts[0].walk(variable, untaken)? {
                Operand::One(Value::Bool(holds)) if untaken == Untaken::Skip => {
                    parts[if holds { 1 } else { 2 }].walk(variable, untaken)
                }
                mask if mask.kind() == Kind::Bool => {
                    choose(&[mask, parts[1].walk(variable, untaken)?, parts[2].walk(variable, untaken)?]).map_err(here)
                }
                other => {
                    let error = Error::new(format!("a condition must be true or false, not {}", other.kind()));
                    Err(within(error, parts[0].position))
                }
            },
        }
    }
}
