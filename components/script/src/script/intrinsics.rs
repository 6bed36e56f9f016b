//! The operations that the linker puts into a script's syntax tree, and what each does.

pub(crate) mod node;

use rhai::{Dynamic, EvalAltResult, EvalContext, ImmutableString};
use simbraid_engine::{Error, Kind, LazyColumn, Random, Result, Text, Value};

use super::frame::{self, Frame};
use super::operators::Operator;
use super::program::Slot;
use super::switch;
use super::timers::{Request, Setting};
use crate::host::convert::{self, number, type_name};
use crate::host::fault::{Outcome, in_use, raise};
use crate::host::limits;
use crate::kernels::{Function, Operand};
use node::{Argument, Item};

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
    /// A field of a local map. Its arguments are the variable, and the whole chain for any other case.
    Field(ImmutableString),
    /// An element of a declared array. Its arguments are the index, and the whole chain likewise.
    Element(Slot),
    /// Sets the variable at a site, to its argument or to the result of an operator on both.
    Assign(usize, Option<Operator>),
    Operate(Operator),
    Mathematics(&'static Function),
    /// `&&` for true and `||` for false: the value at which it goes on to the next argument.
    Connect(bool),
    /// An integer as a float, for `/=`.
    ToFloat,
    /// The value that a `switch` looks up.
    Subject,
    /// Its argument, or `()` if that reads a field which a map lacks.
    IfPresent,
    /// `item in low..high`, with the comparisons to each bound. Rhai's own ranges hold only integers.
    Within([Operator; 2]),
    Weigh,
    /// A length that is about to be allocated.
    Length,
    Draw(Distribution),
    Timer(Setting),
    EndRun,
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
pub(super) static FUNCTIONS: [(&str, &[usize], Intrinsic); 11] = [
    ("random", &[0, 2], Intrinsic::Draw(Distribution::Uniform)),
    ("random_int", &[2], Intrinsic::Draw(Distribution::Integer)),
    ("random_normal", &[0, 2], Intrinsic::Draw(Distribution::Normal)),
    ("random_exponential", &[1], Intrinsic::Draw(Distribution::Exponential)),
    ("after", &[2], Intrinsic::Timer(Setting::After)),
    ("at", &[2], Intrinsic::Timer(Setting::At)),
    ("every", &[2, 3], Intrinsic::Timer(Setting::Every)),
    ("cancel", &[1], Intrinsic::Timer(Setting::Cancel)),
    ("end_run", &[0], Intrinsic::EndRun),
    ("print", &[1], Intrinsic::Print),
    ("debug", &[1], Intrinsic::Print),
];

impl Intrinsic {
    #[inline(always)]
    pub fn run(&self, context: &mut EvalContext, arguments: &[Argument]) -> Outcome<Item> {
        match self {
            Self::Read(slot) => frame::with(context, |frame| frame.read(*slot, Item::copy_of)),
            Self::OwnColumn(column) => frame::with(context, |frame| frame.own_column(*column).map(Item::of)),
            Self::Field(name) => {
                let found = arguments[0]
                    .local(context)
                    .and_then(|map| Some(Item::copy_of(map.as_map_ref().ok()?.get(name.as_str())?)));
                found.map_or_else(|| arguments[1].evaluate(context), Ok)
            }
            Self::Element(slot) => {
                let index = arguments[0].evaluate(context)?;
                let found = frame::with(context, |frame| frame.read(*slot, |array| element(array, &index)))?;
                found.map_or_else(|| arguments[1].evaluate(context), Ok)
            }
            Self::Operate(operator) => {
                let (a, b) = (arguments[0].evaluate(context)?, arguments[1].evaluate(context)?);
                operator.apply(context, a, b)
            }
            Self::Assign(site, operator) => assign(context, *site, *operator, &arguments[0]),
            Self::Mathematics(function) => mathematics(context, function, arguments),
            Self::Connect(goes_on) => connect(context, *goes_on, arguments),
            Self::ToFloat => arguments[0].evaluate(context).map(|item| item.number().map_or(item, Item::Float)),
            Self::Subject => arguments[0].evaluate(context).map(|item| Item::of(switch::subject(item.into_dynamic()))),
            Self::IfPresent => arguments[0].evaluate(context).or_else(|error| match *error {
                EvalAltResult::ErrorPropertyNotFound(..) => Ok(Item::Other(Dynamic::UNIT)),
                _ => Err(error),
            }),
            Self::Within(comparisons) => within(context, *comparisons, arguments),
            Self::Weigh => arguments[0].evaluate(context).and_then(weighed),
            _ => self.act(context, arguments).map(Item::of),
        }
    }

    #[inline(never)]
    fn act(&self, context: &mut EvalContext, arguments: &[Argument]) -> Outcome {
        let mut values = Vec::with_capacity(arguments.len());
        for argument in arguments {
            values.push(argument.evaluate(context)?.into_dynamic());
        }
        let (result, operations) = match self {
            Self::Length => {
                let length = values[0].as_int().map_or(0, |length| length.max(0) as usize);
                limits::check_items(length)?;
                (values.swap_remove(0), length)
            }
            Self::Print => {
                let text = context.call_fn_raw("to_string", false, false, &mut [&mut values[0]])?;
                limits::weigh(&text)?;
                simbraid_engine::tell(format!("{} {text}", frame::with(context, |frame| Ok(frame.label()))?));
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
            Self::Me => (frame.own_row()?, 0),
            Self::Draw(distribution) => (distribution.draw(frame.random()?, &values)?, 0),
            Self::Query(name) => (frame.query(name, &values)?, QUERY_OPERATIONS),
            Self::Timer(setting) => (frame.request(Request::new(*setting, &values, frame.now)?)?.into(), 0),
            Self::EndRun => (frame.end_run()?.into(), 0),
            Self::Send(outlet, fields) => (Dynamic::UNIT, frame.send(*outlet, fields.iter().copied().zip(values))?),
            Self::SendRecord(outlet) => (Dynamic::UNIT, frame.send_record(*outlet, &values[0])?),
            _ => unreachable!("the others need no frame"),
        })
    }
}

#[inline]
fn element(array: &Dynamic, index: &Item) -> Option<Item> {
    let &Item::Int(index) = index else { return None };
    array.as_array_ref().ok()?.get(usize::try_from(index).ok()?).map(Item::copy_of)
}

#[inline(always)]
fn weighed(item: Item) -> Outcome<Item> {
    if let Item::Other(value) = &item {
        limits::weigh(value)?;
    }
    Ok(item)
}

#[inline(never)]
fn assign(context: &mut EvalContext, site: usize, operator: Option<Operator>, value: &Argument) -> Outcome<Item> {
    let value = weighed(value.evaluate(context)?)?;
    // Anything but numbers needs Rhai for the operator, which cannot be called while the frame is locked.
    let unfinished = frame::with(context, |frame| {
        let mut cell = frame.reach(site)?.write_lock::<Dynamic>().ok_or_else(in_use)?;
        *cell = match operator.map(|operator| (operator, Item::copy_of(&cell))) {
            None => value.into_dynamic(),
            Some((operator, old)) => match operator.of_numbers(&old, &value) {
                Some(result) => result.into_dynamic(),
                None => return Ok(Some((operator, old, value))),
            },
        };
        Ok(None)
    })?;
    match unfinished {
        Some((operator, old, value)) => {
            let result = operator.apply(context, old, value)?;
            assign(context, site, None, &Argument::Constant(result))
        }
        None => Ok(Item::Other(Dynamic::UNIT)),
    }
}

#[inline(never)]
fn mathematics(context: &mut EvalContext, function: &Function, arguments: &[Argument]) -> Outcome<Item> {
    let mut items = [const { Item::Int(0) }; 3];
    for (item, argument) in items.iter_mut().zip(arguments) {
        *item = argument.evaluate(context)?;
    }
    if items.iter().any(|item| item.number().is_none()) {
        let mut values = items.map(Item::into_dynamic);
        let values = &mut values.each_mut()[..arguments.len()];
        return context.call_native_fn_raw(function.name, false, values).map(Item::of);
    }
    let operands = items.each_ref().map(|item| match *item {
        Item::Int(value) => Operand::One(Value::Int(value)),
        _ => Operand::One(Value::Float(item.number().unwrap_or_default())),
    });
    Ok(match function.apply(&operands[..arguments.len()]).map_err(raise)?.into_first() {
        Value::Float(value) => Item::Float(value),
        other => Item::of(convert::dynamic(&other)),
    })
}

#[inline(never)]
fn within(context: &mut EvalContext, [above, below]: [Operator; 2], arguments: &[Argument]) -> Outcome<Item> {
    let item = arguments[0].evaluate(context)?;
    let (low, high) = (arguments[1].evaluate(context)?, arguments[2].evaluate(context)?);
    let sides = [above.apply(context, item.clone(), low)?, below.apply(context, item, high)?];
    connect(context, true, &sides.map(Argument::Constant))
}

/// Bools stop at the first that decides; masks are combined row by row.
#[inline(never)]
fn connect(context: &mut EvalContext, goes_on: bool, arguments: &[Argument]) -> Outcome<Item> {
    let mut mask: Option<Dynamic> = None;
    for argument in arguments {
        let mut next = match argument.evaluate(context)? {
            Item::Bool(value) if value == goes_on => continue,
            Item::Bool(value) if mask.is_none() => return Ok(Item::Bool(value)),
            other => other.into_dynamic(),
        };
        if !next.is_bool() && !next.is::<LazyColumn>() {
            return Err(raise(Error::new(format!("a condition must be true or false, not {}", type_name(&next)))));
        }
        if let Some(mask) = &mut mask {
            next = context.call_native_fn_raw(if goes_on { "&" } else { "|" }, false, &mut [mask, &mut next])?;
        }
        mask = Some(next);
    }
    Ok(mask.map_or(Item::Bool(goes_on), Item::Other))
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
