//! The operations that the linker puts into a script's syntax tree, and what each does.

use std::sync::LazyLock;

use rhai::{CustomExpr, Dynamic, Engine, EvalContext, Expr, Expression, ImmutableString, Position};
use simbraid_engine::{Error, Kind, Random, Result, Text, Value};

use super::frame::{self, Frame};
use super::program::Slot;
use super::timers::{Request, Setting};
use crate::host::convert::{self, number, type_name};
use crate::host::fault::{Outcome, raise};
use crate::host::limits;
use crate::kernels::Comparison;

/// The name of the one custom syntax that carries all of them. No script can write it.
static KEY: LazyLock<ImmutableString> = LazyLock::new(|| "\0".into());

/// A variable with this index or a higher one is a [`Site`](super::program::Site), not a local.
pub(super) const FIRST_SITE: usize = 1 << 30;

/// What a call that leaves Rhai counts as, so that an endless loop of them ends as soon as others do.
const QUERY_OPERATIONS: usize = 100;
const PRINT_OPERATIONS: usize = 100;

#[derive(Clone)]
pub(super) enum Intrinsic {
    Read(Slot),
    /// The instance's whole row.
    Me,
    /// One of the [columns](super::link::Uses::own_columns) of the instance's row.
    OwnColumn(usize),
    Compare(Comparison, Text),
    Divide,
    Power,
    /// An integer as a float, for `/=`.
    ToFloat,
    Weigh,
    /// A length that is about to be allocated.
    Length,
    Draw(Distribution),
    Timer(Setting),
    Print,
    Query(Text),
    /// To an outlet, with an argument for each of these fields.
    Send(usize, Vec<usize>),
    /// To an outlet, from a map or from rows.
    SendRecord(usize),
}

#[derive(Clone, Copy)]
pub(super) enum Distribution {
    Uniform,
    Integer,
    Normal,
    Exponential,
}

/// The functions that a script has beyond Rhai's, with their numbers of arguments.
pub(super) static FUNCTIONS: [(&str, &[usize], Intrinsic); 10] = [
    ("random", &[0, 2], Intrinsic::Draw(Distribution::Uniform)),
    ("random_int", &[2], Intrinsic::Draw(Distribution::Integer)),
    ("random_normal", &[0, 2], Intrinsic::Draw(Distribution::Normal)),
    ("random_exponential", &[1], Intrinsic::Draw(Distribution::Exponential)),
    ("after", &[2], Intrinsic::Timer(Setting::After)),
    ("at", &[2], Intrinsic::Timer(Setting::At)),
    ("every", &[2, 3], Intrinsic::Timer(Setting::Every)),
    ("cancel", &[1], Intrinsic::Timer(Setting::Cancel)),
    ("print", &[1], Intrinsic::Print),
    ("debug", &[1], Intrinsic::Print),
];

#[derive(Clone)]
struct Node(Intrinsic, Position);

pub(crate) fn register(engine: &mut Engine) {
    let run = |context: &mut EvalContext, arguments: &[Expression], node: &Dynamic| {
        let node = node.read_lock::<Node>().expect("the linker made this node");
        node.0.run(context, arguments).map_err(|mut error| {
            if error.position().is_none() {
                error.set_position(node.1);
            }
            error
        })
    };
    engine.register_custom_syntax_with_state_raw(KEY.as_str(), |_, _, _| Ok(None), false, run);
    engine.on_var(|_, index, context| match index.checked_sub(FIRST_SITE) {
        Some(site) => frame::with(&context, |frame| frame.reach(site)).map(Some),
        None => Ok(None),
    });
}

#[inline]
fn evaluate(context: &mut EvalContext, argument: &Expression) -> Outcome {
    context.eval_expression_tree(argument).map(Dynamic::flatten)
}

impl Intrinsic {
    pub fn node(self, arguments: impl IntoIterator<Item = Expr>, position: Position) -> Expr {
        let custom = CustomExpr {
            inputs: arguments.into_iter().collect(),
            tokens: [KEY.clone()].into_iter().collect(),
            state: Dynamic::from(Node(self, position)),
            scope_may_be_changed: false,
            self_terminated: false,
        };
        Expr::Custom(custom.into(), position)
    }

    #[inline]
    fn run(&self, context: &mut EvalContext, arguments: &[Expression]) -> Outcome {
        match self {
            Self::Read(slot) => frame::with(context, |frame| frame.cell(*slot).map(Dynamic::flatten_clone)),
            Self::Me => frame::with(context, |frame| frame.own_row()),
            Self::OwnColumn(column) => frame::with(context, |frame| frame.own_column(*column)),
            Self::Compare(..) | Self::Divide | Self::Power => {
                let (a, b) = (evaluate(context, &arguments[0])?, evaluate(context, &arguments[1])?);
                self.operate(context, a, b)
            }
            Self::ToFloat => evaluate(context, &arguments[0]).map(|value| number(&value).map_or(value, Into::into)),
            Self::Weigh => {
                let value = evaluate(context, &arguments[0])?;
                limits::weigh(&value).map(|()| value)
            }
            _ => {
                let values = arguments.iter().map(|argument| evaluate(context, argument));
                let values = values.collect::<Outcome<Vec<_>>>()?;
                self.act(context, values)
            }
        }
    }

    #[inline]
    fn operate(&self, context: &mut EvalContext, mut a: Dynamic, mut b: Dynamic) -> Outcome {
        let symbol = match (self, number(&a).zip(number(&b))) {
            (Self::Compare(comparison, _), Some((x, y))) => {
                let ints = a.as_int().ok().zip(b.as_int().ok());
                return Ok(ints.map_or_else(|| comparison.holds(&x, &y), |(a, b)| comparison.holds(&a, &b)).into());
            }
            (Self::Compare(comparison, symbol), None) => match compare(*comparison, &a, &b).map_err(raise)? {
                Some(holds) => return Ok(holds.into()),
                None => symbol.as_str(),
            },
            (Self::Divide, Some((x, y))) => return Ok((x / y).into()),
            (Self::Divide, None) => "/",
            _ => "**",
        };
        context.call_native_fn_raw(symbol, false, &mut [&mut a, &mut b])
    }

    fn act(&self, context: &mut EvalContext, mut values: Vec<Dynamic>) -> Outcome {
        let (result, operations) = match self {
            Self::Length => {
                let length = values[0].as_int().map_or(0, |length| length.max(0) as usize);
                limits::check_items(length)?;
                (values.swap_remove(0), length)
            }
            Self::Print => {
                let text = context.call_fn_raw("to_string", false, false, &mut [&mut values[0]])?;
                eprintln!("{} {text}", frame::with(context, |frame| Ok(frame.label()))?);
                (Dynamic::UNIT, PRINT_OPERATIONS)
            }
            _ => frame::with(context, |frame| self.affect(frame, values))?,
        };
        limits::charge(operations);
        Ok(result)
    }

    /// The result, and the operations that it counts as.
    fn affect(&self, frame: &mut Frame, values: Vec<Dynamic>) -> Result<(Dynamic, usize)> {
        Ok(match self {
            Self::Draw(distribution) => (distribution.draw(frame.random()?, &values)?, 0),
            Self::Query(name) => (frame.query(name, &values)?, QUERY_OPERATIONS),
            Self::Timer(setting) => (frame.request(Request::new(*setting, &values, frame.now)?)?.into(), 0),
            Self::Send(outlet, fields) => (Dynamic::UNIT, frame.send(*outlet, fields.iter().copied().zip(values))?),
            Self::SendRecord(outlet) => (Dynamic::UNIT, frame.send_record(*outlet, &values[0])?),
            _ => unreachable!("the others need no frame"),
        })
    }
}

/// Compares texts, and refuses what Rhai would call false without a word, such as `"7" == 7`.
/// Gives `None` for what is left to Rhai.
fn compare(comparison: Comparison, a: &Dynamic, b: &Dynamic) -> Result<Option<bool>> {
    if let (Ok(a), Ok(b)) = (a.as_immutable_string_ref(), b.as_immutable_string_ref()) {
        return Ok(Some(comparison.holds(a.as_str(), b.as_str())));
    }
    let either = |test: fn(&Dynamic) -> bool| test(a) || test(b);
    let tests_presence = matches!(comparison, Comparison::Equal | Comparison::Unequal) && either(Dynamic::is_unit);
    let are_texts = either(Dynamic::is_string) && either(Dynamic::is_char);
    match tests_presence || are_texts || either(Dynamic::is_variant) || a.type_id() == b.type_id() {
        true => Ok(None),
        false => Err(Error::new(format!("{} cannot be compared with {}", type_name(a), type_name(b)))),
    }
}

impl Distribution {
    fn draw(self, random: &mut Random, arguments: &[Dynamic]) -> Result<Dynamic> {
        let argument = |index: usize, otherwise: f64| match arguments.get(index) {
            Some(given) => {
                number(given).ok_or_else(|| Error::new(format!("a number is needed, not {}", type_name(given))))
            }
            None => Ok(otherwise),
        };
        let (first, second) = (argument(0, 0.0)?, argument(1, 1.0)?);
        Ok(match self {
            Self::Uniform => (first + (second - first) * random.uniform()).into(),
            Self::Normal => (first + second * random.normal()).into(),
            Self::Exponential => (first * random.exponential()).into(),
            Self::Integer => match [0, 1].map(|index| convert::value_of_kind(&arguments[index], Kind::Int)) {
                [Ok(Value::Int(low)), Ok(Value::Int(high))] if low <= high => {
                    low.wrapping_add_unsigned(random.below(high.abs_diff(low).saturating_add(1))).into()
                }
                _ => return Err(Error::new("`random_int` takes the lowest integer and then the highest")),
            },
        })
    }
}
