//! What the tags of an OpenStreetMap way mean for cars.

use crate::network::MAX_LANES;
use crate::sketch::Profile;

const KM_PER_HOUR: f32 = 1.0 / 3.6;
const MILE_PER_HOUR: f32 = 0.447_04;
const KNOT: f32 = 1852.0 / 3600.0;

/// A value of `highway` that carries public traffic, and what to assume where tags are missing.
struct Class {
    name: &'static str,
    rank: u8,
    km_per_hour: f32,
    /// The lanes of a one-way street. A two-way street gets one each way.
    one_way_lanes: u8,
}

const fn class(name: &'static str, rank: u8, km_per_hour: f32, one_way_lanes: u8) -> Class {
    Class { name, rank, km_per_hour, one_way_lanes }
}

const CLASSES: [Class; 14] = [
    class("residential", 3, 50.0, 1),
    class("living_street", 1, 10.0, 1),
    class("unclassified", 4, 50.0, 1),
    class("road", 4, 50.0, 1),
    class("tertiary_link", 5, 40.0, 1),
    class("secondary_link", 6, 40.0, 1),
    class("tertiary", 7, 50.0, 1),
    class("primary_link", 8, 40.0, 1),
    class("trunk_link", 9, 50.0, 1),
    class("motorway_link", 10, 70.0, 1),
    class("secondary", 11, 50.0, 1),
    class("primary", 12, 60.0, 2),
    class("trunk", 13, 90.0, 2),
    class("motorway", 14, 120.0, 2),
];

/// A way that cars may use.
pub(super) struct Reading {
    pub(super) profile: Profile,
    /// Whether traffic runs against the order of the way's nodes. The profile follows the traffic.
    pub(super) reversed: bool,
    pub(super) guessed_speed: bool,
    pub(super) guessed_lanes: bool,
}

/// Why a `highway` way is not a road.
pub(super) enum Refusal {
    /// A path, track, service road or the like.
    Class,
    /// Closed to the public's cars.
    Access,
}

/// A way's tags.
#[derive(Clone, Copy)]
pub(super) struct Tags<'a>(pub(super) &'a [(&'a str, &'a str)]);

impl<'a> Tags<'a> {
    pub(super) fn get(self, key: &str) -> Option<&'a str> {
        self.0.iter().find(|tag| tag.0 == key).map(|tag| tag.1)
    }

    pub(super) fn read_road(self, highway: &str) -> Result<Reading, Refusal> {
        let class = CLASSES.iter().find(|class| class.name == highway).ok_or(Refusal::Class)?;
        if self.get("area") == Some("yes") {
            return Err(Refusal::Class);
        }
        if !self.open_to_cars() {
            return Err(Refusal::Access);
        }
        let roundabout = matches!(self.get("junction"), Some("roundabout" | "circular"));
        let (one_way, reversed) = match self.get("oneway") {
            Some("yes" | "true" | "1") => (true, false),
            Some("-1" | "reverse") => (true, true),
            Some("no" | "false" | "0" | "alternating") => (false, false),
            _ => (roundabout || highway.starts_with("motorway"), false),
        };
        let lanes = self.lanes(one_way, reversed);
        let limits =
            ["maxspeed:forward", "maxspeed:backward"].map(|key| self.get(key).or(self.get("maxspeed")).and_then(speed));
        let mut speed = limits.map(|limit| limit.unwrap_or(class.km_per_hour * KM_PER_HOUR));
        if one_way {
            speed = [speed[usize::from(reversed)]; 2];
        }
        let profile = Profile {
            name: self.get("name").or(self.get("ref")).unwrap_or_default().into(),
            class: class.name,
            rank: class.rank,
            lanes: lanes.unwrap_or(if one_way { [class.one_way_lanes, 0] } else { [1, 1] }),
            speed,
            roundabout,
        };
        let guessed_speed = limits[usize::from(reversed)].is_none();
        Ok(Reading { profile, reversed, guessed_speed, guessed_lanes: lanes.is_none() })
    }

    /// The most specific access tag decides. A reversible road has no direction to rely on.
    fn open_to_cars(self) -> bool {
        const OPEN: [&str; 6] = ["yes", "permissive", "designated", "destination", "customers", "unknown"];
        let keys = ["motorcar", "motor_vehicle", "vehicle", "access"];
        let access = keys.iter().find_map(|key| self.get(key));
        access.is_none_or(|values| values.split(';').any(|value| OPEN.contains(&value.trim())))
            && self.get("oneway") != Some("reversible")
    }

    fn lanes(self, one_way: bool, reversed: bool) -> Option<[u8; 2]> {
        let count = |key| self.get(key)?.split([';', '.']).next()?.trim().parse::<u8>().ok();
        let [total, forward, backward] = ["lanes", "lanes:forward", "lanes:backward"].map(count);
        let usable = |lanes: u8| lanes.clamp(1, MAX_LANES as u8);
        if one_way {
            return Some([usable(if reversed { backward } else { forward }.or(total)?), 0]);
        }
        let total = total.map(|total| total.saturating_sub(count("lanes:both_ways").unwrap_or(0)));
        let rest = |taken: u8| total.unwrap_or(0).saturating_sub(taken);
        let lanes = match (forward, backward) {
            (Some(forward), Some(backward)) => [forward, backward],
            (Some(forward), None) => [forward, rest(forward)],
            (None, Some(backward)) => [rest(backward), backward],
            (None, None) => [total?.div_ceil(2), total? / 2],
        };
        Some(lanes.map(usable))
    }
}

/// A `maxspeed` value in metres per second.
fn speed(value: &str) -> Option<f32> {
    let value = value.split([';', '|']).next()?.trim();
    let digits = value.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(value.len());
    let Ok(number) = value[..digits].parse::<f32>() else {
        return implicit_km_per_hour(value).map(|limit| limit * KM_PER_HOUR);
    };
    let unit = match value[digits..].trim() {
        "" | "km/h" | "kmh" | "kph" => KM_PER_HOUR,
        "mph" => MILE_PER_HOUR,
        "knots" => KNOT,
        _ => return None,
    };
    Some(number * unit).filter(|speed| (1.0..=70.0).contains(speed))
}

/// Typical limits for words, such as `DE:urban`, whose exact value depends on the country.
fn implicit_km_per_hour(value: &str) -> Option<f32> {
    match value.rsplit(':').next()? {
        "walk" | "living_street" => Some(7.0),
        "zone30" | "30" => Some(30.0),
        "urban" => Some(50.0),
        "rural" => Some(90.0),
        "motorway" | "none" => Some(130.0),
        _ => None,
    }
}
