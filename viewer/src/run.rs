//! The run that the page shows, whether it is over or still going.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Instant;

use serde_json::{Value as Json, json};
use simbraid_buses::CanBusConfig;
use simbraid_engine::{Error, Result};
use simbraid_roads::{Point, RoadMap};

use crate::role::Role;
use crate::source::Source;
use crate::{locked, scenery};

/// A run as the viewer and the report see it.
pub struct Shown {
    pub(crate) title: String,
    /// Its `run.json`; of a live run, what is known of that.
    pub(crate) record: Json,
    pub(crate) sources: Vec<Arc<Source>>,
    pub(crate) map: Option<Arc<RoadMap>>,
    /// The CAN buses by name, which decode their frames.
    pub(crate) buses: BTreeMap<String, CanBusConfig>,
    /// What cannot be shown, and why.
    pub(crate) notices: Vec<String>,
    /// Positions go to the page relative to this, since WebGL has only single precision.
    pub(crate) origin: Point,
}

impl Shown {
    /// What cannot be shown, and why.
    pub fn notices(&self) -> &[String] {
        &self.notices
    }

    /// A source that a page asks for.
    pub(crate) fn source(&self, name: &str) -> Result<&Source> {
        let found = self.sources.iter().find(|source| source.name == name);
        let source = found.ok_or_else(|| Error::unknown("table", name, self.sources.iter().map(|it| &it.name)))?;
        *locked(&source.asked) = Some(Instant::now());
        Ok(source)
    }

    pub(crate) fn with_role(&self, role: Role) -> impl Iterator<Item = &Source> {
        self.sources.iter().map(|source| &**source).filter(move |source| source.role() == Some(role))
    }

    /// The first and the last time of the run, as far as they are known.
    pub(crate) fn span(&self) -> (f64, Option<f64>) {
        let start = self.record["pipeline"]["start"].as_str().and_then(|start| start.parse().ok());
        (start.map_or(0.0, simbraid_engine::Time::seconds), self.record["time"].as_f64())
    }

    /// The middle of the map or, without one, where the first body is.
    pub(crate) fn find_origin(&mut self) -> Result<()> {
        let origin = match (&self.map, self.with_role(Role::Bodies).next()) {
            (Some(map), _) => scenery::middle(map),
            (None, Some(source)) => {
                let rows = source.span()?.map(|(first, _)| source.sample(first)).transpose()?.unwrap_or_default();
                let first = |name| Ok(rows.numbers(source.find(name))?.into_iter().find(|it| it.is_finite()));
                let [x, y]: [Result<_>; 2] = ["x", "y"].map(first);
                Point::new(x?.unwrap_or(0.0).round(), y?.unwrap_or(0.0).round())
            }
            (None, None) => Point::default(),
        };
        self.origin = origin;
        Ok(())
    }

    /// With the `charts` that suit it.
    pub(crate) fn describe(&self, charts: Json) -> Json {
        let (start, end) = self.span();
        json!({
            "title": self.title,
            "record": self.record,
            "start": start,
            "end": end,
            "origin": [self.origin.x, self.origin.y],
            "has_map": self.map.is_some(),
            "notices": self.notices,
            "sources": self.sources.iter().map(|source| source.describe()).collect::<Json>(),
            "charts": charts,
        })
    }
}
