//! Every operator and function, written once for single values and whole columns alike.

mod numbers;
mod operand;
mod texts;

use simbraid_engine::{Error, Kind, Result};

pub(crate) use numbers::{Comparison, choose};
use numbers::{arithmetic, float, floats, logic, test};
pub(crate) use operand::{Operand, rows_where};

type Kernel = fn(&[Operand]) -> Result<Operand>;

/// An operator or a function that works row by row.
#[derive(Debug)]
pub(crate) struct Function {
    pub name: &'static str,
    pub arity: usize,
    kernel: Kernel,
}

impl Function {
    pub fn find(name: &str, arity: usize) -> Option<&'static Self> {
        Self::all().find(|function| function.name == name && function.arity == arity)
    }

    pub fn all() -> impl Iterator<Item = &'static Self> {
        MATHEMATICS.iter().chain(AS_IN_RHAI)
    }

    /// The result is a column if any argument is one.
    pub fn apply(&self, arguments: &[Operand]) -> Result<Operand> {
        Operand::common_len(arguments)?;
        (self.kernel)(arguments).map_err(|error| error.context(format!("`{}`", self.name)))
    }
}

const fn function(name: &'static str, arity: usize, kernel: Kernel) -> Function {
    Function { name, arity, kernel }
}

/// Functions that replace Rhai's own for single numbers too: they take integers as well as floats,
/// and give the same bits on every machine.
pub(crate) static MATHEMATICS: &[Function] = &[
    function("sqrt", 1, |x| float(x, f64::sqrt)),
    function("cbrt", 1, |x| float(x, libm::cbrt)),
    function("exp", 1, |x| float(x, libm::exp)),
    function("ln", 1, |x| float(x, libm::log)),
    function("log", 1, |x| float(x, libm::log10)),
    function("log", 2, |x| floats(x, |value, base| libm::log(value) / libm::log(base))),
    function("log10", 1, |x| float(x, libm::log10)),
    function("log2", 1, |x| float(x, libm::log2)),
    function("sin", 1, |x| float(x, libm::sin)),
    function("cos", 1, |x| float(x, libm::cos)),
    function("tan", 1, |x| float(x, libm::tan)),
    function("asin", 1, |x| float(x, libm::asin)),
    function("acos", 1, |x| float(x, libm::acos)),
    function("atan", 1, |x| float(x, libm::atan)),
    function("atan", 2, |x| floats(x, libm::atan2)),
    function("atan2", 2, |x| floats(x, libm::atan2)),
    function("sinh", 1, |x| float(x, libm::sinh)),
    function("cosh", 1, |x| float(x, libm::cosh)),
    function("tanh", 1, |x| float(x, libm::tanh)),
    function("asinh", 1, |x| float(x, libm::asinh)),
    function("acosh", 1, |x| float(x, libm::acosh)),
    function("atanh", 1, |x| float(x, libm::atanh)),
    function("hypot", 2, |x| floats(x, libm::hypot)),
    function("floor", 1, |x| float(x, f64::floor)),
    function("ceiling", 1, |x| float(x, f64::ceil)),
    function("round", 1, |x| float(x, f64::round)),
    function("to_radians", 1, |x| float(x, f64::to_radians)),
    function("to_degrees", 1, |x| float(x, f64::to_degrees)),
    function("is_nan", 1, |x| test(x, f64::is_nan)),
    function("is_finite", 1, |x| test(x, f64::is_finite)),
    function("min", 2, numbers::min),
    function("max", 2, numbers::max),
    function("clamp", 3, |x| numbers::min(&[numbers::max(&x[..2])?, x[2].clone()])),
    function("div", 2, numbers::integer_division),
    function("==", 2, |x| Comparison::Equal.of(x)),
    function("!=", 2, |x| Comparison::Unequal.of(x)),
    function("<", 2, |x| Comparison::Less.of(x)),
    function("<=", 2, |x| Comparison::AtMost.of(x)),
    function(">", 2, |x| Comparison::Greater.of(x)),
    function(">=", 2, |x| Comparison::AtLeast.of(x)),
    function("/", 2, |x| floats(x, |a, b| a / b)),
    function("**", 2, numbers::power),
    function("pow", 2, numbers::power),
];

/// Functions that do for columns what Rhai's own do for single values.
pub(crate) static AS_IN_RHAI: &[Function] = &[
    function("+", 2, |x| match x.iter().any(|one| one.kind() == Kind::Text) {
        true => texts::join(x),
        false => arithmetic(x, i64::checked_add, |a, b| a + b),
    }),
    function("-", 2, |x| arithmetic(x, i64::checked_sub, |a, b| a - b)),
    function("*", 2, |x| arithmetic(x, i64::checked_mul, |a, b| a * b)),
    function("%", 2, |x| arithmetic(x, i64::checked_rem, |a, b| a % b)),
    function("-", 1, |x| numbers::signed(x, i64::checked_neg, |a| -a)),
    function("abs", 1, |x| numbers::signed(x, i64::checked_abs, f64::abs)),
    function("&", 2, |x| logic(x, |a, b| a & b, |a, b| a & b)),
    function("|", 2, |x| logic(x, |a, b| a | b, |a, b| a | b)),
    function("^", 2, |x| logic(x, |a, b| a ^ b, |a, b| a ^ b)),
    function("<<", 2, |x| numbers::shift(x, i64::checked_shl)),
    function(">>", 2, |x| numbers::shift(x, i64::checked_shr)),
    function("!", 1, |x| Ok(x[0].bools()?.map(|value| !value))),
    function("choose", 3, choose),
    function("to_float", 1, |x| x[0].cast(Kind::Float)),
    function("to_int", 1, numbers::to_int),
    function("to_text", 1, |x| Ok(texts::of(&x[0]))),
    function("parse_float", 1, texts::parse_float),
    function("to_lower", 1, |x| Ok(x[0].texts()?.map(|text| simbraid_engine::Text::from(text.to_lowercase())))),
    function("to_upper", 1, |x| Ok(x[0].texts()?.map(|text| simbraid_engine::Text::from(text.to_uppercase())))),
    function("contains", 2, |x| texts::test(x, |text, part| text.contains(part))),
    function("starts_with", 2, |x| texts::test(x, |text, part| text.starts_with(part))),
    function("ends_with", 2, |x| texts::test(x, |text, part| text.ends_with(part))),
    function("element", 2, numbers::element),
];

#[cold]
fn wrong_kind(needed: &str, given: Kind) -> Error {
    Error::new(format!("{needed} is needed, not {given}"))
}

/// The count, mean and spread of numbers seen one at a time, by Welford's method.
#[derive(Clone, Copy, Debug, Default, serde::Serialize, serde::Deserialize)]
pub(crate) struct Spread {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Spread {
    pub fn add(&mut self, value: f64) {
        let offset = value - self.mean;
        self.count += 1.0;
        self.mean += offset / self.count;
        self.squares += offset * (value - self.mean);
    }

    /// The sample standard deviation; NaN for fewer than two numbers.
    pub fn deviation(&self) -> f64 {
        if self.count < 2.0 { f64::NAN } else { (self.squares / (self.count - 1.0)).sqrt() }
    }
}
