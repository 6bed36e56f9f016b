//! Takes samples of a live run's outputs. A port is watched only while it is of use, since watching costs time.

use std::collections::{BTreeSet, VecDeque};
use std::sync::Arc;

use serde_json::Value as Json;
use simbraid_engine::{
    Column, Field, LazyColumn, Period, Reading, Result, Shape, Simulation, Span, Table, Time, Watch,
};
use simbraid_roads::RoadMap;

use super::INTEREST;
use crate::role::Role;
use crate::source::{Sample, Source};
use crate::{Shown, graph, locked, scenery};

/// How much of one port is kept. The oldest samples go first.
const KEPT_CELLS: usize = 8 << 20;
const KEPT_SAMPLES: usize = 30_000;

struct Tapped {
    output: String,
    source: Arc<Source>,
    step: Option<Period>,
    is_connected: bool,
    /// Whether its events are few, and matter long after.
    is_rare: bool,
    watch: Option<Watch>,
    /// The last table that was seen. The engine gives it again until there is a new one.
    last: Table,
    /// The size of each kept sample, and their sum.
    sizes: (VecDeque<usize>, usize),
}

/// The outputs of a live run.
pub struct Tap(Vec<Tapped>);

impl Tap {
    /// A tap, and the run as its samples show it. `record` is what is known of its `run.json`.
    pub fn new(simulation: &Simulation, title: String, record: Json, map: Option<Arc<RoadMap>>) -> (Self, Shown) {
        let (plan, mut tapped) = (simulation.plan(), Vec::new());
        let connected: BTreeSet<_> = plan.connections().iter().map(|one| one.from).collect();
        let logged = plan.connections().iter().filter(|one| !plan.components()[one.to.0].interface.files.is_empty());
        let logged: BTreeSet<_> = logged.map(|one| one.from).collect();
        for (number, component) in plan.components().iter().enumerate() {
            let outputs = component.interface.outputs.iter().enumerate();
            for (index, port) in outputs.filter(|(_, port)| port.shape != Shape::Decision) {
                let fields = [Field::float("time", "s")].into_iter().chain(port.fields.iter().cloned()).collect();
                let own = vec![(component.path.to_string(), port.name.to_string())];
                let output = format!("{}.{}", component.path, port.name);
                let mut source = Source::new(output.clone(), port.shape, fields, own);
                (source.minor, source.is_logged) = (port.minor, logged.contains(&(number, index)));
                if let Some(logger) = graph::gathered_logger(port) {
                    (source.name, source.minor) = (format!("{}.{logger}", component.path), false);
                    source.ports = graph::logged_ports(&record["graph"], &source.name);
                }
                tapped.push(Tapped {
                    output,
                    is_rare: component.instance().is_none()
                        && matches!(source.role(), Some(Role::Regions | Role::Collisions | Role::States)),
                    is_connected: connected.contains(&(number, index)),
                    step: component.interface.timing.period(),
                    source: Arc::new(source),
                    watch: None,
                    last: Table::default(),
                    sizes: Default::default(),
                });
            }
        }
        let buses =
            plan.every_component().into_iter().filter_map(|one| Some((one.path.to_string(), one.settings().cloned()?)));
        let shown = Shown {
            sources: tapped.iter().map(|it| it.source.clone()).collect(),
            origin: map.as_deref().map(scenery::middle).unwrap_or_default(),
            buses: buses.collect(),
            notices: Vec::new(),
            title,
            record,
            map,
        };
        (Self(tapped), shown)
    }

    /// How long before a sample the tables that a page wants must be watched, to be sure of fresh ones.
    pub fn lead(&self) -> Span {
        let wanted = self.0.iter().filter(|it| it.source.shape == Shape::Table && it.is_asked());
        wanted.filter_map(|it| Some(it.step?.tick(2))).max().unwrap_or_default()
    }

    /// Watches what pages have asked for, and lets go of the rest. A run that `has_time` is watched for all that it
    /// logs too. Tables that a component publishes at each step are left out unless `with_tables`.
    pub fn attune(&mut self, simulation: &mut Simulation, has_time: bool, with_tables: bool) -> Result<()> {
        for tapped in &mut self.0 {
            let is_sampled = with_tables || tapped.source.shape != Shape::Table || tapped.step.is_none();
            let is_wanted =
                tapped.is_rare || (tapped.is_asked() && is_sampled) || (has_time && tapped.source.is_logged);
            match tapped.watch {
                None if is_wanted => tapped.begin(simulation)?,
                Some(watch) if !is_wanted => {
                    simulation.unwatch(watch);
                    tapped.watch = None;
                }
                _ => {}
            }
        }
        Ok(())
    }

    /// Keeps what the watched ports have published.
    pub fn collect(&mut self, simulation: &mut Simulation) {
        self.0.iter_mut().for_each(|tapped| tapped.collect(simulation));
    }
}

impl Tapped {
    fn is_asked(&self) -> bool {
        locked(&self.source.asked).is_some_and(|asked| asked.elapsed() < INTEREST)
    }

    fn begin(&mut self, simulation: &mut Simulation) -> Result<()> {
        let watch = *self.watch.insert(simulation.watch(&self.output)?);
        // What nobody was reading has not been published since it was last watched.
        if let Reading::Table(table) = simulation.read(watch)
            && (!self.is_connected || table.is_empty())
        {
            self.last = table;
        }
        Ok(())
    }

    fn collect(&mut self, simulation: &mut Simulation) {
        let Some(watch) = self.watch else { return };
        let (start, now) = (simulation.plan().clock().start, simulation.now());
        let tick = self.step.map_or(now, |step| start + step.tick(step.last_tick(now - start))).seconds();
        let latest = locked(&self.source.parts).back().map_or(f64::MIN, |part| part.start());
        let (time, rows, times, columns): (_, _, _, Vec<LazyColumn>) = match simulation.read(watch) {
            Reading::Signal(value) if tick > latest => {
                (tick, 1, Column::Float(vec![tick]).into(), vec![Column::filled(&value, 1).into()])
            }
            Reading::Events(times, rows) if !times.is_empty() => {
                let seconds = Column::Float(times.iter().copied().map(Time::seconds).collect());
                (
                    times[0].seconds(),
                    rows.len(),
                    seconds.into(),
                    rows.into_columns().into_iter().map(Into::into).collect(),
                )
            }
            Reading::Table(table) if !std::ptr::eq(table.columns(), self.last.columns()) => {
                let (time, rows) = (if tick > latest { tick } else { now.seconds() }, table.len());
                if time <= latest {
                    return;
                }
                self.last = table;
                (time, rows, LazyColumn::new(move || Column::Float(vec![time; rows])), self.last.columns().to_vec())
            }
            _ => return,
        };
        self.keep(rows, Sample { start: time, columns: [times].into_iter().chain(columns).collect() });
    }

    fn keep(&mut self, rows: usize, sample: Sample) {
        let ((sizes, cells), mut parts) = (&mut self.sizes, locked(&self.source.parts));
        sizes.push_back(rows * sample.columns.len());
        *cells += rows * sample.columns.len();
        parts.push_back(Arc::new(sample));
        while parts.len() > KEPT_SAMPLES || (*cells > KEPT_CELLS && parts.len() > 2) {
            parts.pop_front();
            *cells -= sizes.pop_front().unwrap_or_default();
        }
    }
}
