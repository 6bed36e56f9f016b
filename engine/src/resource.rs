//! Resources: immutable data, such as a map, built once and shared between components and runs.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use serde::Serialize;

use crate::{Error, Kind, Result, Value};

/// Immutable data that one component provides and others use by its name.
pub trait Resource: Any + Send + Sync {
    /// The questions that scripts may put to it.
    fn queries(&self) -> &'static [Query] {
        &[]
    }

    /// Answers one of its [`queries`](Self::queries). The arguments have the declared kinds.
    fn query(&self, name: &str, _arguments: &[Value]) -> Result<serde_json::Value> {
        Err(Error::unknown("query", name, self.queries().iter().map(|query| query.name)))
    }

    /// How its `x` and `y` lie on the Earth, if they do.
    fn frame(&self) -> Option<&dyn Frame> {
        None
    }
}

/// A question that scripts may put to a resource.
#[derive(Clone, Copy, Debug)]
pub struct Query {
    /// Its name.
    pub name: &'static str,
    /// The name and kind of each argument.
    pub arguments: &'static [(&'static str, Kind)],
    /// What it returns, for users.
    pub doc: &'static str,
}

/// A projection of the Earth onto metres east and north.
pub trait Frame {
    /// The projection as a PROJ string.
    fn definition(&self) -> String;

    /// The WGS 84 latitude and longitude of a point, in degrees.
    fn to_geographic(&self, x: f64, y: f64) -> (f64, f64);
}

/// Loaded resources, by type and settings. Clones share them.
#[derive(Clone, Default)]
pub struct Resources(Arc<Mutex<BTreeMap<String, Arc<dyn Any + Send + Sync>>>>);

impl Resources {
    /// The resource of this type and these settings, which is loaded now unless it has been.
    pub fn get_or_load<R: Any + Send + Sync>(
        &self,
        settings: &impl Serialize,
        load: impl FnOnce() -> Result<R>,
    ) -> Result<Arc<R>> {
        let key = format!("{} {}", type_name::<R>(), serde_json::to_string(settings).map_err(Error::new)?);
        // Held while loading, so that parallel runs wait for one load instead of each doing it.
        let mut loaded = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(resource) = loaded.get(&key).and_then(|resource| resource.clone().downcast().ok()) {
            return Ok(resource);
        }
        let resource = Arc::new(load()?);
        loaded.insert(key, resource.clone());
        Ok(resource)
    }
}
