//! Speed limits: as signed, or as the law of a country implies.

use super::Tags;

pub(crate) const KM_PER_HOUR: f32 = 1.0 / 3.6;
const MILE_PER_HOUR: f32 = 0.447_04;
const KNOT: f32 = 1852.0 / 3600.0;

/// The tags that may name the law that sets a road's limit, such as `DE:urban`.
const IMPLICIT_KEYS: [&str; 4] = ["maxspeed:type", "source:maxspeed", "zone:maxspeed", "zone:traffic"];
/// The countries that sign in miles an hour.
const IN_MILES: [&str; 6] = ["GB", "UK", "US", "IM", "JE", "GG"];

/// The limits in towns, outside them, on expressways and on motorways, in each country's own unit,
/// after the OpenStreetMap wiki's "Default speed limits". The first row serves all other countries.
const LIMITS: [(&str, [u8; 4]); 24] = [
    ("", [50, 90, 110, 130]),
    ("AT DE", [50, 100, 100, 130]),
    ("AU NZ NG", [50, 100, 100, 100]),
    ("BE BE-WAL ES TR", [50, 90, 110, 120]),
    ("BE-BRU", [30, 70, 110, 120]),
    ("BE-VLG CN", [50, 70, 110, 120]),
    ("BG PL", [50, 90, 120, 140]),
    ("AM AZ BY KG RU", [60, 90, 90, 110]),
    ("CH FI IE RS", [50, 80, 100, 120]),
    ("CA CA-BC CA-ON", [50, 80, 100, 100]),
    ("BA NL", [50, 80, 100, 130]),
    ("DK", [50, 80, 80, 130]),
    ("FR XK", [50, 80, 110, 130]),
    ("GB UK IM", [30, 60, 70, 70]),
    ("IL NO", [50, 80, 90, 110]),
    ("IN", [70, 70, 100, 120]),
    ("JP", [60, 60, 60, 100]),
    ("LT", [50, 90, 120, 130]),
    ("NA ZA", [60, 100, 100, 120]),
    ("PT", [50, 90, 100, 120]),
    ("RO", [50, 90, 100, 130]),
    ("SE", [50, 70, 100, 110]),
    ("US", [25, 55, 55, 65]),
    ("AR", [40, 110, 120, 130]),
];

/// The limit along the way and against it, in metres per second.
pub(crate) fn limits(tags: Tags) -> [Option<f32>; 2] {
    let both = tags.get("maxspeed").and_then(signed);
    // A bare word or number here names a source, such as `sign`, and not a law.
    let law = |key: &&str| tags.get(key).filter(|value| value.contains(':')).and_then(implicit);
    let both = both.or_else(|| IMPLICIT_KEYS.iter().find_map(law));
    ["maxspeed:forward", "maxspeed:backward"].map(|key| tags.get(key).and_then(signed).or(both))
}

fn signed(value: &str) -> Option<f32> {
    let value = value.split([';', '|']).next()?.trim();
    let digits = value.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(value.len());
    let Ok(number) = value[..digits].parse::<f32>() else { return implicit(value) };
    let unit = match value[digits..].trim() {
        "" | "km/h" | "kmh" | "kph" => KM_PER_HOUR,
        "mph" => MILE_PER_HOUR,
        "knots" => KNOT,
        _ => return None,
    };
    plausible(number * unit)
}

fn plausible(speed: f32) -> Option<f32> {
    (1.0..=70.0).contains(&speed).then_some(speed)
}

/// The limit for words such as `DE:urban`, `GB:nsl_single`, `DE:zone30` or `walk`.
fn implicit(value: &str) -> Option<f32> {
    let (region, zone) = value.trim().split_once(':').unwrap_or(("", value));
    let region = region.to_ascii_uppercase();
    let country = region.split('-').next()?;
    let row = |code: &str| LIMITS.iter().find(|row| row.0.split(' ').any(|listed| listed == code));
    let row = row(&region).or_else(|| row(country)).unwrap_or(&LIMITS[0]);
    let unit = |miles| if miles { MILE_PER_HOUR } else { KM_PER_HOUR };
    let column = match zone.to_ascii_lowercase().as_str() {
        "urban" | "nsl_restricted" => 0,
        "rural" | "nsl_single" => 1,
        "trunk" | "expressway" | "motorroad" | "nsl_dual" => 2,
        "motorway" => 3,
        "none" => return Some(130.0 * KM_PER_HOUR),
        "walk" => return Some(7.0 * KM_PER_HOUR),
        "living_street" => return Some(if matches!(country, "DE" | "AT" | "") { 7.0 } else { 20.0 } * KM_PER_HOUR),
        "bicycle_road" | "cyclestreet" => return Some(30.0 * KM_PER_HOUR),
        zone => {
            let number = zone.trim_start_matches("zone").trim_start_matches(':').trim_end_matches("mph").trim();
            return plausible(number.parse::<f32>().ok()? * unit(IN_MILES.contains(&country)));
        }
    };
    Some(f32::from(row.1[column]) * unit(row.0.split(' ').any(|code| IN_MILES.contains(&code))))
}
