//! Turns the text of an expression into its tree, through Rhai's parser.

use std::collections::BTreeMap;

use rhai::{Expr, FnCallExpr, Position, Stmt};
use simbraid_engine::{Error, Result, Text, Value};

use super::{Expression, Node, quantities};
use crate::host::PARSER;
use crate::host::fault::{syntax, with_logic_advice, within};
use crate::kernels::Function;
use crate::source::{Source, is_word};

/// The longest expression, in bytes.
const LONGEST: usize = 10_000;

/// The variables that an expression may use.
pub(crate) struct Names<'a> {
    /// Each way to write one, and its number. A name may hold dots, hyphens or spaces, or be a keyword.
    pub known: &'a [(Text, usize)],
    /// The error for any other name.
    pub unknown: &'a dyn Fn(&str) -> Error,
}

impl Expression {
    pub fn compile(text: &str, names: &Names) -> Result<Self> {
        if text.len() > LONGEST {
            return Err(Error::new(format!("the expression is longer than {LONGEST} bytes")).help("use a script"));
        }
        let mut source = Source::new(text);
        let written = source.chars.clone();
        let found = hide_names(&mut source, names.known);
        let quantities = quantities::hide(&mut source, &written, &found)?;
        let ast = PARSER
            .compile_expression(source.text())
            .map_err(|error| within(syntax(&error, &source), error.position()))?;
        Compiler { source, found, quantities, names }.block(ast.statements(), Position::START)
    }
}

/// Overwrites each known name with a plain one of the same length, and gives where they start.
fn hide_names(source: &mut Source, known: &[(Text, usize)]) -> BTreeMap<usize, usize> {
    let is_syntax = |name: &str| {
        matches!(name, "if" | "else" | "in" | "true" | "false")
            || name.parse::<i64>().is_ok()
            || !name.starts_with(is_word)
    };
    let mut found = BTreeMap::new();
    for start in 0..source.chars.len() {
        if !source.starts_word(start) {
            continue;
        }
        let standing = known.iter().filter(|(name, _)| source.has(start, name) && !is_syntax(name));
        let longest = standing
            .map(|(name, number)| (start + name.chars().count(), *number))
            .filter(|&(end, _)| source.chars.get(end).is_none_or(|&next| !is_word(next) && next != '('))
            .max();
        if let Some((end, number)) = longest {
            source.chars[start..end].fill('v');
            found.insert(start, number);
        }
    }
    found
}

struct Compiler<'a> {
    source: Source,
    found: BTreeMap<usize, usize>,
    quantities: BTreeMap<usize, f64>,
    names: &'a Names<'a>,
}

fn unsupported(position: Position) -> Error {
    let error = Error::new("an expression can hold only names, numbers, text, operators, `if` and functions");
    within(error.help("use a script for anything more"), position)
}

fn constant(value: impl Into<Value>, position: Position) -> Expression {
    Expression { node: Node::Constant(value.into()), position }
}

fn apply(name: &str, arguments: Vec<Expression>, position: Position) -> Result<Expression> {
    let name = if name == "to_string" { "to_text" } else { name };
    let Some(function) = Function::find(name, arguments.len()) else {
        let names = Function::all().map(|function| function.name).filter(|name| name.starts_with(is_word));
        let error = match Function::all().find(|function| function.name == name) {
            Some(other) => Error::new(format!("`{name}` takes {} arguments, not {}", other.arity, arguments.len())),
            None if name == "not" => with_logic_advice(Error::new("unknown function `not`")),
            None => Error::unknown("function", name, names),
        };
        return Err(within(error, position));
    };
    Ok(Expression { node: Node::Call(function, arguments), position })
}

/// Whether all of `conditions` hold, or any. The tree is balanced, so a long list is not deep.
fn connect(all: bool, mut conditions: Vec<Expression>, position: Position) -> Expression {
    let rest = conditions.split_off(conditions.len() / 2);
    let (first, then) = match &rest[..] {
        [] => return constant(all, position),
        [only] if conditions.is_empty() => return only.clone(),
        _ => (connect(all, conditions, position), connect(all, rest, position)),
    };
    let parts = if all { [first, then, constant(false, position)] } else { [first, constant(true, position), then] };
    Expression { node: Node::If(parts.into()), position }
}

impl Compiler<'_> {
    fn block(&self, statements: &[Stmt], position: Position) -> Result<Expression> {
        match statements {
            [] => Err(within(Error::new("a value is missing").help("an `if` needs its `else`"), position)),
            [Stmt::Expr(expr)] => self.expr(expr),
            [Stmt::FnCall(call, position)] => self.call(call, *position),
            [Stmt::Block(block)] => self.block(block.statements(), position),
            [Stmt::If(flow, position)] => {
                let [then, otherwise] = [&flow.body, &flow.branch].map(|one| self.block(one.statements(), *position));
                let parts = [self.expr(&flow.expr)?, then?, otherwise?];
                Ok(Expression { node: Node::If(parts.into()), position: *position })
            }
            [first, ..] => Err(unsupported(first.position())),
        }
    }

    fn all(&self, exprs: &[Expr]) -> Result<Vec<Expression>> {
        exprs.iter().map(|expr| self.expr(expr)).collect()
    }

    fn expr(&self, expr: &Expr) -> Result<Expression> {
        let position = expr.position();
        Ok(match expr {
            Expr::BoolConstant(value, _) => constant(*value, position),
            Expr::IntegerConstant(value, _) => constant(*value, position),
            Expr::FloatConstant(value, _) => constant(**value, position),
            Expr::StringConstant(text, _) => constant(text.as_str(), position),
            Expr::CharConstant(character, _) => constant(character.to_string(), position),
            Expr::InterpolatedString(parts, _) => {
                let join = |text, part| apply("+", vec![text, part], position);
                self.all(parts)?.into_iter().try_fold(constant("", position), join)?
            }
            Expr::Variable(..) => self.variable(position)?,
            Expr::Stmt(block) => self.block(block.statements(), position)?,
            Expr::FnCall(call, _) => self.call(call, position)?,
            Expr::And(parts, _) => connect(true, self.all(parts)?, position),
            Expr::Or(parts, _) => connect(false, self.all(parts)?, position),
            Expr::Dot(chain, ..) => self.methods(self.expr(&chain.lhs)?, &chain.rhs)?,
            Expr::Index(chain, ..) if !matches!(chain.rhs, Expr::Dot(..)) => {
                apply("element", vec![self.expr(&chain.lhs)?, self.expr(&chain.rhs)?], position)?
            }
            _ => return Err(unsupported(position)),
        })
    }

    fn variable(&self, position: Position) -> Result<Expression> {
        let start = self.source.index(position).unwrap_or_default();
        if let Some(&value) = self.quantities.get(&start) {
            return Ok(constant(value, position));
        }
        if let Some(&number) = self.found.get(&start) {
            return Ok(Expression { node: Node::Variable(number), position });
        }
        let belongs = |&index: &usize| {
            let character = self.source.chars[index];
            let joins = matches!(character, '.' | '-') && !self.found.contains_key(&(index + 1));
            is_word(character) || joins
        };
        let name: String =
            (start..self.source.chars.len()).take_while(belongs).map(|at| self.source.chars[at]).collect();
        Err(within((self.names.unknown)(&name), position))
    }

    fn methods(&self, object: Expression, rest: &Expr) -> Result<Expression> {
        match rest {
            Expr::MethodCall(call, position) => {
                apply(&call.name, [object].into_iter().chain(self.all(&call.args)?).collect(), *position)
            }
            Expr::Dot(chain, ..) => self.methods(self.methods(object, &chain.lhs)?, &chain.rhs),
            other => Err(unsupported(other.position())),
        }
    }

    fn call(&self, call: &FnCallExpr, position: Position) -> Result<Expression> {
        let compare = |symbol, a: &Expr, b: &Expr| apply(symbol, vec![self.expr(a)?, self.expr(b)?], position);
        match (call.name.as_str(), &call.args[..]) {
            ("PI", []) => Ok(constant(std::f64::consts::PI, position)),
            ("E", []) => Ok(constant(std::f64::consts::E, position)),
            ("column", [Expr::StringConstant(name, position)]) => {
                let known = self.names.known.iter().find(|(known, _)| known == name.as_str());
                let (_, number) = known.ok_or_else(|| within((self.names.unknown)(name), *position))?;
                Ok(Expression { node: Node::Variable(*number), position: *position })
            }
            // The parser has turned `item in list` round.
            ("contains", [Expr::Array(options, _), item]) => {
                let equal = options.iter().map(|option| compare("==", item, option));
                Ok(connect(false, equal.collect::<Result<_>>()?, position))
            }
            ("contains", [Expr::FnCall(range, _), item]) if range.name.starts_with("..") && range.args.len() == 2 => {
                let below = if range.name == ".." { "<" } else { "<=" };
                let bounds = vec![compare(">=", item, &range.args[0])?, compare(below, item, &range.args[1])?];
                Ok(connect(true, bounds, position))
            }
            (name, arguments) => apply(name, self.all(arguments)?, position),
        }
    }
}
