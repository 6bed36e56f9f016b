//! The units of DBC files, which are free text.

use simbraid_engine::Unit;

/// Spellings in lower case, after the unit that they stand for. Others are not trusted: `g` may be a mass or an
/// acceleration, and `C` a charge or a temperature.
const SPELLINGS: [(&str, &str); 21] = [
    ("m", "m meter metre meters"),
    ("km", "km kilometer"),
    ("m/s", "m/s m/sec mps"),
    ("km/h", "km/h kph kmh km/hr unit_kilometerperhour"),
    ("mph", "mph"),
    ("m/s2", "m/s2 m/s^2 m/s² m/s/s m/sec^2 unit_meterperseconsquar"),
    ("deg", "deg ° degree degrees unit_degreofarc"),
    ("rad", "rad"),
    ("deg/s", "deg/s °/s deg/sec degrees/second unit_degreofarcpersecon"),
    ("rad/s", "rad/s"),
    ("rpm", "rpm"),
    ("N.m", "n.m n-m unit_newtometer"),
    ("degC", "degc °c degreesc unit_degrecelsi"),
    ("%", "% percent unit_percent"),
    ("V", "v volt volts unit_volt"),
    ("A", "a amp amps ampere unit_amper"),
    ("s", "s sec second seconds unit_secon"),
    ("ms", "ms msec millisecond"),
    ("kg", "kg"),
    ("kPa", "kpa"),
    ("bar", "bar"),
];

pub(super) fn parse(written: &str) -> Option<Unit> {
    let lower = written.to_lowercase().replace(' ', "");
    let known = SPELLINGS.iter().find(|(_, spellings)| spellings.split(' ').any(|spelling| spelling == lower));
    // `nm` is a length.
    known.map(|known| known.0).or(matches!(written, "Nm" | "NM").then_some("N.m"))?.parse().ok()
}

#[cfg(test)]
mod tests {
    #[test]
    fn every_listed_unit_exists() {
        assert!(super::SPELLINGS.iter().all(|(unit, _)| super::parse(unit).is_some()));
    }
}
