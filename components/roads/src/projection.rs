//! The transverse Mercator projection about the map's centre, by Krüger's series on WGS 84.
//!
//! Lengths are true to 3 parts in 100,000 at 50 km east or west of the centre, and to 5 parts in
//! 10,000 at 200 km. North and south there is no limit.

use libm::{asin, atan2, atanh, cos, cosh, sin, sincos, sinh};
use simbraid_engine::{Error, Result};

use crate::geometry::Point;

const EQUATORIAL_RADIUS: f64 = 6_378_137.0;
const FLATTENING: f64 = 1.0 / 298.257_223_563;
/// The third flattening, in whose powers the series run.
const N: f64 = FLATTENING / (2.0 - FLATTENING);
const N2: f64 = N * N;
const N3: f64 = N2 * N;
const RECTIFYING_RADIUS: f64 = EQUATORIAL_RADIUS / (1.0 + N) * (1.0 + N2 / 4.0 + N2 * N2 / 64.0);
const FORWARD: [f64; 3] =
    [N / 2.0 - 2.0 * N2 / 3.0 + 5.0 * N3 / 16.0, 13.0 * N2 / 48.0 - 3.0 * N3 / 5.0, 61.0 * N3 / 240.0];
const INVERSE: [f64; 3] = [N / 2.0 - 2.0 * N2 / 3.0 + 37.0 * N3 / 96.0, N2 / 48.0 + N3 / 15.0, 17.0 * N3 / 480.0];
const FROM_CONFORMAL: [f64; 3] =
    [2.0 * N - 2.0 * N2 / 3.0 - 2.0 * N3, 7.0 * N2 / 3.0 - 8.0 * N3 / 5.0, 56.0 * N3 / 15.0];

/// Converts between degrees of latitude and longitude and the map's metres.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Projection {
    latitude: f64,
    longitude: f64,
    northing: f64,
    /// The scale on the central meridian; not a number if the projection is unknown.
    scale: f64,
    /// Where the origin lies in the plane.
    origin: Point,
}

impl Projection {
    /// The projection whose origin is at the given degrees.
    pub fn centred_on(latitude: f64, longitude: f64) -> Self {
        let mut projection = Self { latitude, longitude, northing: 0.0, scale: 1.0, origin: Point::default() };
        projection.northing = projection.to_plane(latitude, longitude).y;
        projection
    }

    /// The projection that PROJ knows by `definition`, moved by `offset`. Unless it is UTM or another
    /// transverse Mercator on WGS 84 or GRS 80, it is unknown, and gives no degrees.
    pub(crate) fn defined_as(definition: &str, offset: Point) -> Self {
        let words = || definition.split_ascii_whitespace().map(|word| word.trim_start_matches('+'));
        let text = |key: &str| words().find_map(|word| word.strip_prefix(key)?.strip_prefix('='));
        let number = |key| text(key).and_then(|text| text.parse::<f64>().ok());
        let or_zero = |key| number(key).unwrap_or(0.0);
        let modern = matches!(text("ellps"), None | Some("WGS84" | "GRS80"));
        let (centre, scale, origin) = match (text("proj"), number("zone")) {
            (Some("utm"), Some(zone)) if modern => {
                let northing = if words().any(|word| word == "south") { 1e7 } else { 0.0 };
                ((0.0, 6.0 * zone - 183.0), 0.9996, Point::new(5e5, northing))
            }
            (Some("tmerc"), _) if modern => {
                let scale = number("k").or(number("k_0")).unwrap_or(1.0);
                ((or_zero("lat_0"), or_zero("lon_0")), scale, Point::new(or_zero("x_0"), or_zero("y_0")))
            }
            _ => ((0.0, 0.0), f64::NAN, Point::default()),
        };
        Self { scale, origin: origin + offset, ..Self::centred_on(centre.0, centre.1) }
    }

    /// The projection about the middle of the bounds of `places`, to a thousandth of a degree.
    pub(crate) fn centred_among(places: impl Iterator<Item = (f64, f64)> + Clone) -> Self {
        let middle = |value: &dyn Fn((f64, f64)) -> f64| {
            let values = places.clone().map(value);
            (values.clone().fold(f64::MAX, f64::min) + values.fold(f64::MIN, f64::max)) / 2.0
        };
        // Longitudes count from the first place, so that a map across the 180th meridian stays whole.
        let first = places.clone().next().map_or(0.0, |place| place.1);
        let longitude = wrapped(first + middle(&|place| wrapped(place.1 - first)));
        let [latitude, longitude] = [middle(&|place| place.0), longitude].map(|at| (at * 1e3).round() / 1e3);
        Self::centred_on(latitude, longitude)
    }

    /// The definition that PROJ, QGIS and GeoPandas read.
    pub fn proj_string(&self) -> String {
        let Self { latitude, longitude, scale, origin: Point { x, y }, .. } = self;
        if scale.is_nan() {
            return String::new();
        }
        format!(
            "+proj=tmerc +lat_0={latitude} +lon_0={longitude} +k={scale} +x_0={x} +y_0={y} +datum=WGS84 +units=m +no_defs"
        )
    }

    /// The position in the map's plane of a latitude and longitude in degrees.
    pub fn to_plane(&self, latitude: f64, longitude: f64) -> Point {
        let eccentricity = (FLATTENING * (2.0 - FLATTENING)).sqrt();
        let sine = sin(latitude.to_radians());
        let conformal = sinh(atanh(sine) - eccentricity * atanh(eccentricity * sine));
        let (east, ahead) = sincos((longitude - self.longitude).to_radians());
        let xi = atan2(conformal, ahead);
        let eta = atanh(east / (1.0 + conformal * conformal).sqrt());
        let shift = series(FORWARD, xi, eta);
        let plain = Point::new(eta + shift.x, xi + shift.y) * RECTIFYING_RADIUS - Point::new(0.0, self.northing);
        plain * self.scale + self.origin
    }

    /// The position of a user's latitude and longitude, if they are on the globe.
    pub(crate) fn checked(&self, lat: f64, lon: f64) -> Result<Point> {
        if self.scale.is_nan() {
            return Err(Error::new("the map's projection is not a transverse Mercator, so degrees cannot be placed")
                .help("give metres, as in `x=120, y=-40`"));
        }
        if !(lat.abs() <= 90.0 && lon.abs() <= 180.0) {
            return Err(Error::new(format!("lat {lat}, lon {lon} is off the globe"))
                .help("latitude comes first; metres are written `x=120, y=-40`"));
        }
        let Point { x, y } = self.to_plane(lat, lon);
        Point::checked(x, y)
    }

    /// The latitude and longitude, in degrees, of a position in the map's plane.
    pub fn to_degrees(&self, point: Point) -> (f64, f64) {
        let point = (point - self.origin) * (1.0 / self.scale);
        let (eta, xi) = (point.x / RECTIFYING_RADIUS, (point.y + self.northing) / RECTIFYING_RADIUS);
        let shift = series(INVERSE, xi, eta);
        let (eta, xi) = (eta - shift.x, xi - shift.y);
        let conformal = asin(sin(xi) / cosh(eta));
        let latitude = conformal + series(FROM_CONFORMAL, conformal, 0.0).y;
        let longitude = self.longitude + atan2(sinh(eta), cos(xi)).to_degrees();
        (latitude.to_degrees(), wrapped(longitude))
    }
}

/// The same longitude between -180 and 180 degrees.
fn wrapped(longitude: f64) -> f64 {
    longitude - 360.0 * (longitude / 360.0).round()
}

/// The sum over j of `c[j] sin(2j(xi + i eta))`: its real part as `y`, its imaginary part as `x`.
fn series(coefficients: [f64; 3], xi: f64, eta: f64) -> Point {
    let (sine, cosine) = sincos(2.0 * xi);
    let growth = libm::exp(2.0 * eta);
    let (mut s, mut c, mut g) = (sine, cosine, growth);
    let mut sum = Point::default();
    for coefficient in coefficients {
        sum = sum + Point::new(c * (g - 1.0 / g), s * (g + 1.0 / g)) * (coefficient / 2.0);
        (s, c, g) = (s * cosine + c * sine, c * cosine - s * sine, g * growth);
    }
    sum
}
