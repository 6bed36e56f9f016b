//! The `logger` component: one table from an event stream, an entity table or signals.

mod config;
mod store;

use std::sync::Arc;

use simbraid_engine::{
    Batch, Cause, Column, Component, Error, Events, Input, Io, Resource, Result, Time, Value, state,
};

pub use config::LoggerConfig;
use store::Store;

/// What a logger reads.
enum Feed {
    Signals(Vec<Input>),
    Events(Input, Events),
    Table(Input),
}

/// Where a column after `time` comes from.
#[derive(Clone, Copy)]
enum Origin {
    Field(usize),
    Latitude,
    Longitude,
}

/// The fields `x` and `y`, and the resource whose frame they are in.
struct Positions {
    x: usize,
    y: usize,
    map: Arc<dyn Resource>,
}

struct Logger {
    feed: Feed,
    origins: Vec<Origin>,
    positions: Option<Positions>,
    /// The end of the warm-up.
    from: Time,
    /// The last instant with a sample and how many rows that has, which are still in the buffer.
    sample: Option<(Time, usize)>,
    store: Store,
}

impl Logger {
    fn log_events(&mut self, io: &mut Io) -> Result<()> {
        let Feed::Events(input, events) = &mut self.feed else { return Ok(()) };
        // A logger reads every instant's events, so these all have the present time.
        if !io.receive(*input, events) || io.now() < self.from {
            return Ok(());
        }
        let (buffer, len) = (self.store.buffer()?, events.rows().len());
        let places = self.positions.as_ref().map(|it| it.of(|field| events.rows().column(field))).transpose()?;
        events.drain(|columns| {
            append(buffer, io.now(), len, &self.origins, places, |column, field| column.absorb(&mut columns[field]))
        })
    }

    fn log_sample(&mut self, io: &mut Io) -> Result<()> {
        let now = io.now();
        // The last instant ends a second time if a component publishes as it finishes.
        if let Some((_, rows)) = self.sample.filter(|(time, _)| *time == now) {
            self.store.take_back(rows);
        }
        let buffer = self.store.buffer()?;
        let before = buffer.len();
        match &self.feed {
            Feed::Signals(inputs) => io.sample(inputs, buffer)?,
            Feed::Table(input) => {
                let table = io.table(*input);
                let places = self.positions.as_ref().map(|it| it.of(|field| table.column(field))).transpose()?;
                append(buffer, now, table.len(), &self.origins, places, |column, field| {
                    column.extend(table.column(field))
                })?;
            }
            Feed::Events(..) => {}
        }
        self.sample = Some((now, buffer.len() - before));
        Ok(())
    }
}

impl Positions {
    /// The latitudes and the longitudes.
    fn of<'a>(&self, column: impl Fn(usize) -> &'a Column) -> Result<[Column; 2]> {
        let frame = self.map.frame().ok_or_else(|| Error::new("the map is not placed on the Earth"))?;
        let points = column(self.x).floats().iter().zip(column(self.y).floats());
        let (latitudes, longitudes) = points.map(|(&x, &y)| frame.to_geographic(x, y)).unzip();
        Ok([latitudes, longitudes].map(Column::Float))
    }
}

/// `fill` appends the field of this number to a column.
#[inline]
fn append(
    buffer: &mut Batch,
    time: Time,
    len: usize,
    origins: &[Origin],
    places: Option<[Column; 2]>,
    mut fill: impl FnMut(&mut Column, usize) -> Result<()>,
) -> Result<()> {
    buffer.append_with(|columns| {
        let [Column::Float(times), others @ ..] = columns else { return Ok(()) };
        times.resize(times.len() + len, time.seconds());
        others.iter_mut().zip(origins).try_for_each(|(column, origin)| match (*origin, &places) {
            (Origin::Field(field), _) => fill(column, field),
            (Origin::Latitude, Some([place, _])) | (Origin::Longitude, Some([_, place])) => column.extend(place),
            (_, None) => Ok(()),
        })
    })
}

impl Component for Logger {
    fn start(&mut self, _: &mut Io) -> Result<()> {
        self.store.open()
    }

    fn end_instant(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        match self.feed {
            Feed::Events(..) => self.log_events(io),
            Feed::Signals(_) | Feed::Table(_) if io.now() >= self.from => self.log_sample(io),
            Feed::Signals(_) | Feed::Table(_) => Ok(()),
        }
    }

    fn close(&mut self, io: &mut Io) -> Result<()> {
        // Events that arrived in an instant that failed did happen.
        let logged = self.log_events(io);
        self.store.close().and(logged)
    }

    fn metrics(&self) -> Vec<(&str, Value)> {
        vec![("rows", self.store.rows().into())]
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        state::encode(&(self.sample, self.store.seal()?))
    }

    fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let (sample, sealed) = state::decode(bytes)?;
        self.sample = sample;
        self.store.resume(sealed)
    }
}
