//! All that a running handler can read and affect.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rhai::{Dynamic, EvalContext};
use simbraid_engine::{Error, Field, Random, Resource, Result, Text, Time};

use super::actor::Memory;
use super::outlet::Outlet;
use super::program::{Program, Slot};
use super::timers::Request;
use crate::host::columns::Rows;
use crate::host::convert;
use crate::host::fault::{Outcome, in_use, raise};

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Stage {
    /// Constants and defaults are worked out, before there is a run.
    #[default]
    Declaring,
    Reacting,
    Answering,
}

/// Where an instance's row is.
#[derive(Clone, Copy, Default)]
pub(super) enum Row {
    #[default]
    Nowhere,
    Present(usize),
    /// In the table before the present one.
    Departed(usize),
}

#[derive(Default)]
pub(super) struct Frame {
    pub program: Arc<Program>,
    pub component: Text,
    pub stage: Stage,
    pub now: Time,
    /// The value of each declaration that all instances have in common.
    pub common: Vec<Dynamic>,
    pub map: Option<Arc<dyn Resource>>,
    pub outlets: Vec<Outlet>,
    /// Whether a handler has asked for the run to end.
    pub ends_run: bool,

    /// The `per` table, the one before it, and their fields.
    pub rows: Rows,
    pub earlier_rows: Rows,
    pub row_fields: Vec<Field>,
    /// The field that each of the program's `own_columns` is.
    pub own_columns: Vec<usize>,

    /// The running instance.
    pub id: Option<Text>,
    pub row: Row,
    pub memory: Memory,
    /// For each output and metric that it has touched, the last site at which it did.
    pub touched: Vec<usize>,
    pub requests: Vec<Request>,
}

/// Rhai copies its tag when a built-in function calls a closure, so the tag holds only a handle.
#[derive(Clone)]
pub(super) struct Handle(Arc<Mutex<Frame>>);

impl Handle {
    pub fn new(frame: Frame) -> Self {
        Self(Arc::new(Mutex::new(frame)))
    }

    #[inline]
    pub fn lock(&self) -> MutexGuard<'_, Frame> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Works on the frame of the script that is running.
#[inline]
pub(super) fn with<T>(context: &EvalContext, work: impl FnOnce(&mut Frame) -> Result<T>) -> Outcome<T> {
    let handle = context.tag().read_lock::<Handle>().expect("a machine runs this script");
    work(&mut handle.lock()).map_err(raise)
}

#[cold]
fn too_early() -> Error {
    Error::new("constants and defaults are set before the run, so they cannot use this")
}

/// Rhai panics on some uses of a variable that is locked.
#[inline]
pub(super) fn unlocked(value: Dynamic) -> Result<Dynamic> {
    if value.is_shared() && value.read_lock::<Dynamic>().is_none() { Err(in_use()) } else { Ok(value) }
}

impl Frame {
    pub fn end_run(&mut self) -> Result<()> {
        self.ends_run = true;
        if self.stage == Stage::Declaring { Err(too_early()) } else { Ok(()) }
    }

    /// Sets a value that the script can read but not change.
    #[inline]
    pub fn provide(&mut self, declaration: usize, value: Dynamic) {
        // A collection is shared so that indexing it does not copy it.
        let is_collection = value.is_array() || value.is_map();
        self.common[declaration] = if is_collection { value.into_read_only().into_shared() } else { value };
    }

    #[inline]
    pub fn cell(&self, slot: Slot) -> Result<&Dynamic> {
        match slot {
            Slot::Common(number) => Ok(&self.common[number]),
            Slot::Own(number) => self.memory.cells.get(number).map(|cell| &cell.0).ok_or_else(too_early),
        }
    }

    #[inline]
    pub fn read<T>(&self, slot: Slot, look: impl FnOnce(&Dynamic) -> T) -> Result<T> {
        self.cell(slot)?.read_lock::<Dynamic>().map(|value| look(&value)).ok_or_else(in_use)
    }

    #[inline]
    pub fn reach(&mut self, number: usize) -> Result<&mut Dynamic> {
        let sites = &self.program.uses.sites;
        let site = &sites[number];
        if site.watched {
            match self.touched.iter_mut().find(|other| sites[**other].declaration == site.declaration) {
                Some(earlier) => *earlier = number,
                None => self.touched.push(number),
            }
        }
        match site.slot {
            Slot::Common(number) => Ok(&mut self.common[number]),
            Slot::Own(number) => self.memory.cells.get_mut(number).map(|cell| &mut cell.0).ok_or_else(too_early),
        }
    }

    fn check_running(&self) -> Result<()> {
        if self.stage == Stage::Declaring { Err(too_early()) } else { Ok(()) }
    }

    pub fn random(&mut self) -> Result<&mut Random> {
        self.memory.random.as_mut().ok_or_else(too_early)
    }

    pub fn request(&mut self, request: Request) -> Result<()> {
        self.check_running()?;
        self.program.handlers.timer(&request.name)?;
        self.requests.push(request);
        Ok(())
    }

    #[inline]
    fn own_field(&self, field: usize) -> Dynamic {
        match (self.row, &self.id) {
            (Row::Present(row), _) => convert::cell(self.rows.table.column(field), row),
            (Row::Departed(row), _) => convert::cell(self.earlier_rows.table.column(field), row),
            (Row::Nowhere, Some(id)) if field == 0 => id.as_str().into(),
            (Row::Nowhere, _) => convert::dynamic(&self.row_fields[field].kind.blank()),
        }
    }

    #[inline]
    pub fn own_column(&self, column: usize) -> Result<Dynamic> {
        self.own_columns.get(column).map(|&field| self.own_field(field)).ok_or_else(too_early)
    }

    pub fn own_row(&self) -> Result<Dynamic> {
        self.check_running()?;
        let fields = self.row_fields.iter().enumerate();
        Ok(Dynamic::from_map(
            fields.map(|(number, field)| (field.name.as_str().into(), self.own_field(number))).collect(),
        ))
    }

    pub fn query(&self, name: &str, arguments: &[Dynamic]) -> Result<Dynamic> {
        let map = self.map.as_ref().ok_or_else(too_early)?;
        let declared = map.queries().iter().filter(|query| query.name == name).flat_map(|query| query.arguments);
        let values = declared.zip(arguments).map(|(&(argument, kind), given)| {
            convert::value_of_kind(given, kind).map_err(|error| error.context(format!("argument `{argument}`")))
        });
        let answer = values.collect::<Result<Vec<_>>>().and_then(|values| map.query(name, &values));
        answer.map(|answer| convert::from_json(&answer)).map_err(|error| error.context(format!("`map.{name}`")))
    }

    /// Emits or publishes, and gives the number of rows.
    pub fn send(&mut self, outlet: usize, given: impl Iterator<Item = (usize, Dynamic)>) -> Result<usize> {
        self.check_running()?;
        if self.stage == Stage::Answering {
            return Err(cannot_publish());
        }
        self.outlets[outlet].send(given, self.id.as_ref())
    }

    pub fn send_record(&mut self, outlet: usize, record: &Dynamic) -> Result<usize> {
        self.check_running()?;
        let given = self.outlets[outlet].fields_of(record)?;
        self.send(outlet, given.into_iter())
    }

    /// Who is printing, and when.
    pub fn label(&self) -> String {
        let instance = self.id.as_ref().map(|id| format!("[{id}]")).unwrap_or_default();
        format!("{} {}{instance}:", self.now, self.component)
    }
}

pub(super) fn cannot_publish() -> Error {
    Error::new("nothing can be published while a decision is being answered").help("set a timer, and publish from that")
}
