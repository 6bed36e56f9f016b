//! Which country a place is in, and which side traffic keeps to there.

use std::sync::LazyLock;

use country_boundaries::{BOUNDARIES_ODBL_60X30, CountryBoundaries, LatLon};

use crate::rules::Side;

/// The ISO 3166-1 codes of the countries and territories where traffic keeps left.
const KEEPING_LEFT: &str = "AG AI AU BB BD BM BN BS BT BW CC CK CX CY DM FJ FK GB GD GG GS GY HK ID IE IM IN JE JM \
    JP KE KI KN KY LC LK LS MO MS MT MU MV MW MY MZ NA NF NP NR NU NZ PG PK PN SB SC SG SH SR SZ TC TH TK TL TO TT \
    TV TZ UG VC VG VI WS ZA ZM ZW";

static BOUNDARIES: LazyLock<CountryBoundaries> =
    LazyLock::new(|| CountryBoundaries::from_reader(BOUNDARIES_ODBL_60X30).expect("the library reads its own data"));

/// The code of the country or territory that holds most of `places`, each a latitude and longitude.
pub(crate) fn holding(places: impl Iterator<Item = (f64, f64)>) -> Option<&'static str> {
    // The smallest area comes first, so Hong Kong comes before China and Gibraltar before Britain.
    let country = |(latitude, longitude)| {
        BOUNDARIES.ids(LatLon::new(latitude, longitude).ok()?).into_iter().find(|code| code.len() == 2)
    };
    let mut codes: Vec<_> = places.filter_map(country).collect();
    codes.sort_unstable();
    codes.chunk_by(|a, b| a == b).max_by_key(|same| same.len()).map(|same| same[0])
}

pub(crate) fn driving_side(country: &str) -> Side {
    if KEEPING_LEFT.split(' ').any(|code| code == country) { Side::Left } else { Side::Right }
}
