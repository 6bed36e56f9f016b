//! SUMO's names for the classes of road user.

use simbraid_engine::{Error, Result};

use super::xml::Tag;
use crate::rules::Access;
use crate::rules::VehicleClass::{self, *};

/// The current names, then those of old versions.
const NAMES: [(&str, VehicleClass); 38] = [
    ("passenger", Car),
    ("pedestrian", Pedestrian),
    ("bicycle", Bicycle),
    ("bus", Bus),
    ("taxi", Taxi),
    ("truck", Truck),
    ("motorcycle", Motorcycle),
    ("private", Private),
    ("emergency", Emergency),
    ("authority", Authority),
    ("army", Army),
    ("vip", Vip),
    ("hov", Hov),
    ("coach", Coach),
    ("delivery", Delivery),
    ("trailer", Trailer),
    ("moped", Moped),
    ("evehicle", ElectricCar),
    ("scooter", Scooter),
    ("wheelchair", Wheelchair),
    ("tram", Tram),
    ("rail_urban", UrbanRail),
    ("rail", Rail),
    ("rail_electric", ElectricRail),
    ("rail_fast", FastRail),
    ("subway", Subway),
    ("ship", Ship),
    ("custom1", Custom1),
    ("custom2", Custom2),
    ("ignoring", Ignoring),
    ("public_emergency", Emergency),
    ("public_authority", Authority),
    ("public_army", Army),
    ("public_transport", Bus),
    ("transport", Truck),
    ("lightrail", Tram),
    ("cityrail", UrbanRail),
    ("rail_slow", Rail),
];
/// Lanes may name these, but no vehicle can be one.
const OFF_ROAD: [&str; 4] = ["container", "cable_car", "aircraft", "drone"];

/// The class that SUMO calls `name`.
pub fn named(name: &str) -> Result<VehicleClass> {
    let class = NAMES.iter().find(|entry| entry.0 == name).map(|entry| entry.1);
    class.ok_or_else(|| match OFF_ROAD.contains(&name) {
        true => super::xml::unmodelled(format!("the vehicle class `{name}`")),
        false => Error::unknown("vehicle class", name, NAMES.map(|entry| entry.0)),
    })
}

/// What SUMO calls `class`.
pub fn name_of(class: VehicleClass) -> &'static str {
    NAMES.iter().find(|entry| entry.1 == class).map_or("", |entry| entry.0)
}

/// The classes in a list of names.
pub(super) fn listed(names: &str) -> Result<Access> {
    let mut names = names.split_ascii_whitespace().filter(|name| !OFF_ROAD.contains(name));
    names.try_fold(Access::NONE, |access, name| {
        Ok(if name == "all" { Access::ALL } else { access | Access::only(named(name)?) })
    })
}

/// Reads lists of classes, of which a network repeats a few many times.
#[derive(Default)]
pub(super) struct Lists(rustc_hash::FxHashMap<Box<str>, Access>);

impl Lists {
    pub(super) fn get(&mut self, tag: &Tag, name: &str) -> Result<Option<Access>> {
        let Some(names) = tag.get(name).filter(|names| !names.is_empty()) else { return Ok(None) };
        if let Some(&access) = self.0.get(names) {
            return Ok(Some(access));
        }
        Ok(Some(*self.0.entry(names.into()).or_insert(listed(names)?)))
    }

    /// Who may use a lane or connection.
    pub(super) fn permissions(&mut self, tag: &Tag) -> Result<Access> {
        match self.get(tag, "allow")? {
            Some(allowed) => Ok(allowed),
            None => Ok(self.get(tag, "disallow")?.map_or(Access::ALL, |barred| !barred)),
        }
    }
}
