//! What a port's rows can be shown as. It follows from their shape and their fields' names alone, so it holds for
//! any component.

use serde::Serialize;
use simbraid_engine::{Field, Shape};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Role {
    Beams,
    Lights,
    Driven,
    Bodies,
    Regions,
    Reached,
    Spread,
    Receptions,
    Transmissions,
    Collisions,
    Delivery,
    Frames,
    Signals,
    States,
    Roads,
    Marks,
}

/// The first that fits holds.
const ROLES: [(Role, Shape, &[&str]); 16] = [
    (Role::Beams, Shape::Table, &["x", "y", "heading", "range", "aperture"]),
    (Role::Lights, Shape::Table, &["id", "phase", "phases"]),
    (Role::Driven, Shape::Table, &["x", "y", "throttle", "steering"]),
    (Role::Bodies, Shape::Table, &["x", "y"]),
    (Role::Regions, Shape::Events, &["alert", "region", "points", "lifetime", "x", "y"]),
    (Role::Reached, Shape::Events, &["alert", "hops", "sent_at"]),
    (Role::Spread, Shape::Events, &["alert", "reached", "age"]),
    (Role::Receptions, Shape::Events, &["sender", "receiver"]),
    (Role::Transmissions, Shape::Events, &["sender", "x", "y", "airtime"]),
    (Role::Collisions, Shape::Events, &["other", "x", "y"]),
    (Role::Delivery, Shape::Events, &["from", "ratio"]),
    (Role::Frames, Shape::Events, &["data", "bits"]),
    (Role::Signals, Shape::Events, &["message", "signal", "value"]),
    (Role::States, Shape::Events, &["node", "state"]),
    (Role::Roads, Shape::Events, &["road", "speed", "flow", "duration"]),
    (Role::Marks, Shape::Events, &["x", "y"]),
];

impl Role {
    pub fn of(shape: Shape, fields: &[Field]) -> Option<Self> {
        let has = |name: &&str| fields.iter().any(|field| field.name == *name);
        ROLES.iter().find(|(_, own, names)| *own == shape && names.iter().all(has)).map(|role| role.0)
    }
}
