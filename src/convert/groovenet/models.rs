//! GrooveNet's types of model, and the references between models.

use indexmap::IndexMap;
use simbraid_engine::{Error, Result};

use super::syntax::Model;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Role {
    Node,
    Mobility,
    Trip,
    Phys,
    Link,
    Comm,
    Other,
}

/// Each type, with what it is for and its parameters.
const TYPES: [(&str, Role, &str); 25] = [
    ("SimModel", Role::Node, "ID DELAY PHYS LINK COMM DOLOG TRACKSPEED MOBILITY TRIP START"),
    ("SimUnconstrainedModel", Role::Node, "ID DELAY PHYS LINK COMM DOLOG TRACKSPEED MOBILITY START"),
    (
        "GPSModel",
        Role::Node,
        "ID DELAY PHYS LINK COMM DOLOG TRACKSPEED PROTOCOL FILENAME BAUDRATE DATABITS STOPBITS PARITY",
    ),
    ("NetModel", Role::Node, "ID DELAY PHYS LINK COMM DOLOG TRACKSPEED"),
    ("InfrastructureNodeModel", Role::Node, "ID DELAY PHYS LINK COMM POSITION"),
    ("FixedMobilityModel", Role::Mobility, "TRIP MULTILANE"),
    ("StreetSpeedModel", Role::Mobility, "TRIP MULTILANE"),
    ("UniformSpeedModel", Role::Mobility, "TRIP MULTILANE LOW HIGH"),
    ("CarFollowingModel", Role::Mobility, "TRIP MULTILANE LEADER"),
    ("RandomWaypointModel", Role::Mobility, "START LOWSPEED HIGHSPEED INTERVAL"),
    ("RandomWalkModel", Role::Trip, "START"),
    ("DjikstraTripModel", Role::Trip, "START FINISH WAYPOINTS"),
    // As the manual spells it.
    ("DijkstraTripModel", Role::Trip, "START FINISH WAYPOINTS"),
    ("SightseeingModel", Role::Trip, "START MAXDISTANCE"),
    ("SimplePhysModel", Role::Phys, "MAXDISTANCE MULTICHANNEL"),
    ("CollisionPhysModel", Role::Phys, "MAXDISTANCE MULTICHANNEL"),
    ("MultiPhysModel", Role::Phys, "V2V INFRASTRUCTURE"),
    ("SimpleLinkModel", Role::Link, ""),
    ("SimpleCommModel", Role::Comm, "REBROADCAST REBROADCASTINTERVAL RBXJITTER GATEWAY"),
    ("GrooveCommModel", Role::Comm, "REBROADCAST REBROADCASTINTERVAL RBXJITTER GATEWAY FASTRBXENABLE FIRSTRBXJITTER"),
    (
        "AdaptiveCommModel",
        Role::Comm,
        "REBROADCAST REBROADCASTINTERVAL RBXJITTER GATEWAY FASTRBXENABLE FIRSTRBXJITTER DISTBASEDENABLE \
         RBXINTERVALHIGHTHRESH RBXINTERVALLOWTHRESH MAXRBXINTERVAL ADAPTIVEENABLE BACKOFFWINDOW LOCBASEDENABLE",
    ),
    ("TrafficLightModel", Role::Other, "GREENLIGHTTIME"),
    ("CarListVisual", Role::Other, "CAPTION WIDTH HEIGHT DELAY"),
    ("MapVisual", Role::Other, "CAPTION WIDTH HEIGHT DELAY START_POS ZOOM FOLLOW"),
    ("NullModel", Role::Other, ""),
];

/// A file's models by name, each of a known type.
pub(super) struct Models<'a>(IndexMap<&'a str, (&'a Model<'a>, Role)>);

impl<'a> Models<'a> {
    pub fn new(models: &'a [Model<'a>], mistakes: &mut Vec<Error>) -> Self {
        let mut named = IndexMap::new();
        for model in models {
            let known = TYPES.iter().find(|known| known.0 == model.kind());
            match known {
                Some((_, _, parameters)) => model.warn_of_unknown(parameters),
                None => {
                    mistakes.push(model.error("TYPE", Error::unknown("type", model.kind(), TYPES.map(|known| known.0))))
                }
            }
            if named.insert(model.name(), (model, known.map_or(Role::Other, |known| known.1))).is_some() {
                mistakes.push(model.error("MODEL", Error::new("an earlier model has this name")));
            }
        }
        Self(named)
    }

    pub fn all(&self, role: Role) -> impl Iterator<Item = &'a Model<'a>> {
        self.0.values().filter(move |entry| entry.1 == role).map(|entry| entry.0)
    }

    /// The model that a parameter names, unless that is none.
    pub fn named_by(&self, owner: &Model, parameter: &str, role: Role) -> Result<Option<&'a Model<'a>>> {
        let Some(name) = owner.text(parameter).filter(|name| *name != "NULL") else { return Ok(None) };
        match self.0.get(name) {
            Some((model, _)) if model.kind() == "NullModel" => Ok(None),
            Some(&(model, own)) if own == role => Ok(Some(model)),
            Some((model, _)) => {
                Err(Error::new(format!("`{name}` is a {}, which does not fit `{parameter}`", model.kind())))
            }
            None => Err(Error::unknown("model", name, self.all(role).map(Model::name))),
        }
        .map_err(|error| owner.error(parameter, error))
    }
}
