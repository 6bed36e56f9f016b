//! The report's map, as SVG: roads coloured by their speed, or else the bodies' trails.

use std::fmt::Write;

use indexmap::IndexMap;
use simbraid_engine::{Result, Text};
use simbraid_roads::{PlaceKind, Point, RoadMap};

use crate::charts::PALETTE;
use crate::poses::Poses;
use crate::roads::Tally;
use crate::role::Role;
use crate::{Shown, scenery};

/// The longer side, in units of which a point is rounded to a whole one.
const SIDE: f64 = 4000.0;
const SAMPLES: usize = 120;
const ENOUGH_ROWS: usize = 2_000_000;
const MOST_TRAILS: usize = 300;
/// The least share of the limit for each colour.
const SPEEDS: [(f64, &str, &str); 4] = [
    (0.75, "#16a34a", "over 75%"),
    (0.5, "#eab308", "50 to 75%"),
    (0.25, "#ea7317", "25 to 50%"),
    (0.0, "#dc2626", "under 25%"),
];

struct Canvas {
    corner: Point,
    scale: f64,
    svg: String,
}

impl Canvas {
    /// One element of many lines. Points that fall together are left out, which bounds the size of a large map.
    fn lines<L: IntoIterator<Item = Point>>(&mut self, lines: impl IntoIterator<Item = L>, style: &str) {
        let mut path = String::new();
        for line in lines {
            let place =
                |at: Point| [at.x - self.corner.x, self.corner.y - at.y].map(|it| (it * self.scale).round() as i64);
            let mut points: Vec<_> = line.into_iter().map(place).collect();
            points.dedup();
            if let [[x, y], _, ..] = points[..] {
                let _ = write!(path, "M{x} {y}l");
                points.array_windows().for_each(|[a, b]| _ = write!(path, "{} {} ", b[0] - a[0], b[1] - a[1]));
            }
        }
        let _ = write!(self.svg, "<path {style} d=\"{path}\"/>");
    }

    fn stroke(&self, colour: &str, metres: f64, least: f64) -> String {
        format!("stroke=\"{colour}\" stroke-width=\"{:.1}\"", (metres * self.scale).max(least))
    }

    fn streets(&mut self, map: &RoadMap, tally: Option<&Tally>) {
        let network = map.network();
        for (colour, is_building) in [("#d3e6c8", false), ("#d9d6d0", true)] {
            let is_chosen = |place: &&simbraid_roads::Place| {
                if place.kind == PlaceKind::Building { is_building } else { !is_building && scenery::is_green(place) }
            };
            let rings = map.places().iter().filter(is_chosen).flat_map(|place| place.outline.iter().flatten());
            self.lines(rings.map(|ring| ring.iter().copied()), &format!("fill=\"{colour}\" fill-rule=\"evenodd\""));
        }
        let links = (0..network.links().len() as u32).map(|link| network.link_path(simbraid_roads::LinkId(link)));
        let ways = scenery::lanes(map).map(|lane| network.lane_path(lane)).chain(links);
        self.lines(ways.map(|path| path.points()), &self.stroke("#b4bac4", 3.4, 2.0));
        let class =
            |measure: Option<[f64; 2]>| SPEEDS.iter().position(|class| measure.is_some_and(|it| it[0] >= class.0));
        let classes: Vec<_> = tally.into_iter().flat_map(Tally::measures).map(class).collect();
        for (index, (_, colour, _)) in SPEEDS.iter().enumerate().filter(|_| tally.is_some()) {
            let lanes = scenery::lanes(map).filter(|&lane| classes[network[lane].road.index()] == Some(index));
            self.lines(lanes.map(|lane| network.lane_path(lane).points()), &self.stroke(colour, 3.4, 5.0));
        }
    }
}

/// Where the first bodies were over the run.
fn trails(run: &Shown, from: f64, to: f64) -> Result<Vec<Vec<Point>>> {
    let (mut trails, mut seen) = (IndexMap::<(&str, Text), Vec<Point>>::new(), 0);
    for source in run.with_role(Role::Bodies).filter(|source| !source.minor) {
        for sample in (0..=SAMPLES).take_while(move |_| seen < ENOUGH_ROWS) {
            let Poses { ids, poses } =
                Poses::of(source, &source.at(from + (to - from) * sample as f64 / SAMPLES as f64)?, 0.0)?;
            seen += poses.len();
            for (id, [x, y, _]) in ids.get().texts().iter().zip(poses) {
                let key = (source.name.as_str(), id.clone());
                if trails.len() < MOST_TRAILS || trails.contains_key(&key) {
                    trails.entry(key).or_default().extend(Point::checked(x, y).ok());
                }
            }
        }
    }
    Ok(trails.into_values().collect())
}

/// Empty if the run has nothing to put on a map.
pub(super) fn figure(run: &Shown) -> Result<String> {
    let (from, to) = run.span();
    let (to, map) = (to.unwrap_or(from), run.map.as_deref());
    let tally = Tally::of(run, from, to, SAMPLES, ENOUGH_ROWS)?;
    let trails = if tally.is_some() { Vec::new() } else { trails(run, from, to)? };
    let outline = |corners: &Vec<[f64; 2]>| {
        corners.iter().chain(corners.first()).map(|&[x, y]| Point::new(x, y)).collect::<Vec<_>>()
    };
    let fields: Vec<Vec<_>> =
        scenery::fields(&run.record).iter().map(|field| field.iter().map(outline).collect()).collect();
    let points = trails.iter().chain(fields.iter().flatten()).flatten().copied();
    let [low, high] = scenery::bounds(points.chain(map.into_iter().flat_map(scenery::map_bounds)));
    let side = (high.x - low.x).max(high.y - low.y);
    if !side.is_finite() || side <= 0.0 {
        return Ok(String::new());
    }
    let margin = 0.03 * side;
    let mut canvas =
        Canvas { corner: Point::new(low.x - margin, high.y + margin), scale: SIDE / side, svg: String::new() };
    for field in fields {
        canvas.lines(field[..1].to_vec(), "fill=\"#fff\" stroke=\"#8a93a3\" stroke-width=\"6\"");
        canvas.lines(field[1..].to_vec(), "fill=\"#b4bac4\"");
    }
    map.into_iter().for_each(|map| canvas.streets(map, tally.as_ref()));
    for (trail, colour) in trails.iter().zip(PALETTE.iter().cycle()) {
        canvas.lines([trail.clone()], &canvas.stroke(&format!("#{colour:06x}"), 0.0, 6.0));
        let end = trail.last().map(|&end| [end, end + Point::new(1.5 / canvas.scale, 0.0)]);
        canvas.lines(end, &canvas.stroke(&format!("#{colour:06x}"), 0.0, 28.0));
    }
    let key =
        SPEEDS.map(|(_, colour, name)| format!("<span><i style=\"background:{colour}\"></i>{name}</span>")).concat();
    let legend = match (&tally, trails.len()) {
        (Some(_), _) => format!("<span>Mean speed, as a share of the limit:</span>{key}"),
        (None, 0) => String::new(),
        (None, count) => format!("<span>The trails of {count} bodies, each ending in a dot.</span>"),
    };
    let [width, height] =
        [high.x - low.x, high.y - low.y].map(|length| ((length + 2.0 * margin) * canvas.scale).round());
    Ok(format!(
        "<figure><svg class=\"map\" viewBox=\"0 0 {width} {height}\" fill=\"none\" stroke-linecap=\"round\" \
         stroke-linejoin=\"round\">{}</svg><figcaption>{legend}<span>{:.0} m by {:.0} m</span>{}</figcaption></figure>",
        canvas.svg,
        high.x - low.x,
        high.y - low.y,
        scenery::credit(&run.record),
    ))
}
