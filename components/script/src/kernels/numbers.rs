//! Kernels for numbers and bools. Integers stay integers, and an overflow is an error.

use simbraid_engine::{Error, Kind, Result, Value};

use super::operand::{Element, Operand, View};

fn all_are(kind: Kind, operands: &[Operand]) -> bool {
    operands.iter().all(|operand| operand.kind() == kind)
}

pub(super) fn float(x: &[Operand], each: impl Fn(f64) -> f64) -> Result<Operand> {
    Ok(x[0].numbers()?.map(|&value| each(value)))
}

pub(super) fn floats(x: &[Operand], each: impl Fn(f64, f64) -> f64) -> Result<Operand> {
    Ok(x[0].numbers()?.zip(&x[1].numbers()?, |&a, &b| each(a, b)))
}

pub(super) fn test(x: &[Operand], each: impl Fn(f64) -> bool) -> Result<Operand> {
    Ok(x[0].numbers()?.map(|&value| each(value)))
}

/// Combines two views, and fails with `cause` if any row has no result.
fn checked<A: Clone, B: Clone, R: Element + Default>(
    (a, b): (View<A>, View<B>),
    cause: &str,
    each: impl Fn(&A, &B) -> Option<R>,
) -> Result<Operand> {
    let mut valid = true;
    let result = a.zip(&b, |a, b| {
        let result = each(a, b);
        valid &= result.is_some();
        result.unwrap_or_default()
    });
    if valid { Ok(result) } else { Err(Error::new(cause)) }
}

const OVERFLOW: &str = "an integer overflows or is divided by zero";

pub(super) fn arithmetic(
    x: &[Operand],
    of_ints: impl Fn(i64, i64) -> Option<i64>,
    of_floats: impl Fn(f64, f64) -> f64,
) -> Result<Operand> {
    match all_are(Kind::Int, x) {
        true => checked((x[0].ints()?, x[1].ints()?), OVERFLOW, |&a, &b| of_ints(a, b)),
        false => floats(x, of_floats),
    }
}

pub(super) fn signed(
    x: &[Operand],
    of_int: impl Fn(i64) -> Option<i64>,
    of_float: impl Fn(f64) -> f64,
) -> Result<Operand> {
    match all_are(Kind::Int, x) {
        true => checked((x[0].ints()?, View::One(())), OVERFLOW, |&value, ()| of_int(value)),
        false => float(x, of_float),
    }
}

// `f64::min` may give either zero for 0.0 and -0.0, depending on the machine.
pub(super) fn min(x: &[Operand]) -> Result<Operand> {
    arithmetic(x, |a, b| Some(a.min(b)), |a, b| if b < a || b.is_nan() { b } else { a })
}

pub(super) fn max(x: &[Operand]) -> Result<Operand> {
    arithmetic(x, |a, b| Some(a.max(b)), |a, b| if b > a || b.is_nan() { b } else { a })
}

pub(super) fn power(x: &[Operand]) -> Result<Operand> {
    match &x[1] {
        Operand::One(Value::Int(exponent)) if *exponent < 0 => floats(x, libm::pow),
        _ if all_are(Kind::Int, x) => {
            let cause = "an integer overflows, or has a negative exponent";
            checked((x[0].ints()?, x[1].ints()?), cause, |base, &exponent| base.checked_pow(exponent.try_into().ok()?))
        }
        _ => floats(x, |base, exponent| if exponent == 2.0 { base * base } else { libm::pow(base, exponent) }),
    }
}

fn truncated(value: f64) -> Option<i64> {
    (value.abs() < i64::MAX as f64).then_some(value as i64)
}

const NO_INTEGER: &str = "the result is NaN or too large for an integer";

pub(super) fn integer_division(x: &[Operand]) -> Result<Operand> {
    match all_are(Kind::Int, x) {
        true => checked((x[0].ints()?, x[1].ints()?), OVERFLOW, |a, &b| a.checked_div(b)),
        false => checked((x[0].numbers()?, x[1].numbers()?), NO_INTEGER, |a, b| truncated(a / b)),
    }
}

pub(super) fn to_int(x: &[Operand]) -> Result<Operand> {
    match x[0].kind() {
        Kind::Float => checked((x[0].floats()?, View::One(())), NO_INTEGER, |&value, ()| truncated(value)),
        _ => x[0].cast(Kind::Int),
    }
}

pub(super) fn shift(x: &[Operand], each: impl Fn(i64, u32) -> Option<i64>) -> Result<Operand> {
    checked((x[0].ints()?, x[1].ints()?), "a shift must be from 0 to 63", |&a, &by| each(a, by.try_into().ok()?))
}

pub(super) fn logic(
    x: &[Operand],
    of_bools: impl Fn(bool, bool) -> bool,
    of_ints: impl Fn(i64, i64) -> i64,
) -> Result<Operand> {
    Ok(match all_are(Kind::Int, x) {
        true => x[0].ints()?.zip(&x[1].ints()?, |&a, &b| of_ints(a, b)),
        false => x[0].bools()?.zip(&x[1].bools()?, |&a, &b| of_bools(a, b)),
    })
}

/// An element of each array; a negative index counts from the end.
pub(super) fn element(x: &[Operand]) -> Result<Operand> {
    checked((x[0].arrays()?, x[1].ints()?), "the index is outside the array", |array, &index| {
        array.get(usize::try_from(if index < 0 { index + array.len() as i64 } else { index }).ok()?).copied()
    })
}

/// The second argument where the first is true, and the third elsewhere.
pub(crate) fn choose(x: &[Operand]) -> Result<Operand> {
    fn pick<T: Element>(mask: View<bool>, len: Option<usize>, a: View<T>, b: View<T>) -> Operand {
        let chosen = |row| if *mask.at(row) { a.at(row) } else { b.at(row) }.clone();
        len.map_or_else(|| Operand::One(chosen(0).value()), |len| T::column((0..len).map(chosen).collect()).into())
    }
    let (mask, len, a, b) = (x[0].bools()?, Operand::common_len(x)?, &x[1], &x[2]);
    Ok(match (a.kind(), b.kind()) {
        (Kind::Bool, Kind::Bool) => pick(mask, len, a.bools()?, b.bools()?),
        (Kind::Int, Kind::Int) => pick(mask, len, a.ints()?, b.ints()?),
        (Kind::Int | Kind::Float, Kind::Int | Kind::Float) => pick(mask, len, a.numbers()?, b.numbers()?),
        (Kind::Text, Kind::Text) => pick(mask, len, a.texts()?, b.texts()?),
        (Kind::Array, Kind::Array) => pick(mask, len, a.arrays()?, b.arrays()?),
        (a, b) => return Err(Error::new(format!("one branch is {a} and the other {b}"))),
    })
}

/// An exact comparison. Rhai's own counts nearly equal floats as equal.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Comparison {
    Equal,
    Unequal,
    Less,
    AtMost,
    Greater,
    AtLeast,
}

impl Comparison {
    #[inline(always)]
    pub fn holds<T: PartialOrd + ?Sized>(self, a: &T, b: &T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::Unequal => a != b,
            Self::Less => a < b,
            Self::AtMost => a <= b,
            Self::Greater => a > b,
            Self::AtLeast => a >= b,
        }
    }

    #[inline(always)]
    pub(super) fn of(self, x: &[Operand]) -> Result<Operand> {
        let (a, b) = (&x[0], &x[1]);
        Ok(match (a.kind(), b.kind()) {
            (Kind::Bool, Kind::Bool) => a.bools()?.zip(&b.bools()?, move |a, b| self.holds(a, b)),
            (Kind::Int, Kind::Int) => a.ints()?.zip(&b.ints()?, move |a, b| self.holds(a, b)),
            (Kind::Int | Kind::Float, Kind::Int | Kind::Float) => {
                a.numbers()?.zip(&b.numbers()?, move |a, b| self.holds(a, b))
            }
            (Kind::Text, Kind::Text) => a.texts()?.zip(&b.texts()?, move |a, b| self.holds(a, b)),
            (a, b) => return Err(Error::new(format!("{a} cannot be compared with {b}"))),
        })
    }
}
