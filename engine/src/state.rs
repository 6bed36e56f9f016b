//! Turns a component's state into bytes and back, keeping every bit of its floats.

use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// The bytes for [`Component::save`](crate::Component::save).
pub fn encode<T: Serialize + ?Sized>(state: &T) -> Result<Vec<u8>> {
    postcard::to_stdvec(state).map_err(|error| Error::new(format!("the state cannot be saved: {error}")))
}

/// The state for [`Component::restore`](crate::Component::restore).
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Result<T> {
    postcard::from_bytes(bytes).map_err(|error| Error::new(format!("the saved state is damaged: {error}")))
}
