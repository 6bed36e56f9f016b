//! Where the robots start: as they are told, and then at random, clear of everything.

use std::f64::consts::{PI, TAU};

use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result};
use simbraid_roads::Point;

use crate::config::{Group, SwarmConfig};
use crate::geometry::wrapped;
use crate::layout::Layout;
use crate::motion::Pose;
use crate::terrain::owner_name;

/// The draws for one robot after which the field counts as full.
const ATTEMPTS: usize = 10_000;
/// Bodies that are meant to touch may overlap by rounding.
const ROUNDING: f64 = 1e-9;

struct Placer<'a> {
    layout: &'a Layout,
    cell: f64,
    /// Each with its radius and its number.
    placed: FxHashMap<[i32; 2], Vec<(Point, f64, usize)>>,
}

impl Placer<'_> {
    fn cell_of(&self, point: Point) -> [i32; 2] {
        [point.x, point.y].map(|it| (it / self.cell) as i32)
    }

    /// What is in the way of a robot there, if anything is.
    fn obstruction(&self, point: Point, radius: f64, spacing: f64) -> Option<String> {
        let ([column, row], terrain) = (self.cell_of(point), &self.layout.terrain);
        if !((0.0..terrain.size.x).contains(&point.x) && (0.0..terrain.size.y).contains(&point.y)) {
            return Some("it is outside the field".into());
        }
        let mut around = (0..9).filter_map(|it| self.placed.get(&[column + it % 3 - 1, row + it / 3 - 1])).flatten();
        if let Some(other) = around.find(|other| other.0.distance(point) < radius + other.1 + spacing - ROUNDING) {
            return Some(format!("it overlaps `{}`", self.layout.ids[other.2]));
        }
        let mut owner = None;
        terrain.overlapped(point, radius - ROUNDING, |it| owner = Some(it));
        owner.map(|owner| format!("it overlaps {}{}", if owner < 4 { "the " } else { "" }, owner_name(owner)))
    }

    fn draw(&self, robot: usize, group: &Group) -> Result<Pose> {
        let (size, radius, mut random) =
            (self.layout.terrain.size, group.radius.0, self.layout.keys[robot].named("place").stream());
        let [a, b] = group.area.map_or([Point::default(), size], |corners| corners.map(|[x, y]| Point::new(x, y)));
        for _ in 0..ATTEMPTS {
            let position = Point::new(a.x + (b.x - a.x) * random.uniform(), a.y + (b.y - a.y) * random.uniform());
            if self.obstruction(position, radius, spacing(group)).is_none() {
                return Ok(Pose { position, heading: PI - TAU * random.uniform() });
            }
        }
        let (id, place) = (&self.layout.ids[robot], if group.area.is_some() { "its `area`" } else { "the field" });
        Err(Error::new(format!("there is no room for `{id}`: {place} is too small for so many robots of radius {radius} m"))
            .help("give them more room, or lower `count`, `radius` or `spacing`; random places fill about half of an area at most"))
    }
}

fn spacing(group: &Group) -> f64 {
    group.spacing.map_or(2.0 * group.radius.0, |gap| gap.0)
}

/// Each robot's pose. Errors name their settings.
pub(crate) fn place(config: &SwarmConfig, layout: &Layout) -> Result<Vec<Pose>> {
    let cell = 2.0 * layout.radius + config.groups.values().map(spacing).fold(0.0, f64::max);
    let (mut placer, mut poses) =
        (Placer { layout, cell, placed: FxHashMap::default() }, vec![Pose::default(); layout.ids.len()]);
    for is_given in [true, false] {
        for (kit, group) in layout.kits.iter().zip(config.groups.values()) {
            for (number, robot) in
                kit.robots.clone().enumerate().filter(|it| (it.0 < group.positions.len()) == is_given)
            {
                poses[robot] = match group.positions.get(number) {
                    Some(given) => {
                        let position = Point::new(given.x.0, given.y.0);
                        if let Some(cause) = placer.obstruction(position, group.radius.0, 0.0) {
                            let error = Error::new(format!("`{}` cannot start there: {cause}", layout.ids[robot]));
                            return Err(error.in_setting(&format!("groups.{}.positions.{number}", kit.name)));
                        }
                        Pose { position, heading: wrapped(given.heading.0) }
                    }
                    None => placer
                        .draw(robot, group)
                        .map_err(|error| error.in_setting(&format!("groups.{}.count", kit.name)))?,
                };
                let position = poses[robot].position;
                placer.placed.entry(placer.cell_of(position)).or_default().push((position, group.radius.0, robot));
            }
        }
    }
    Ok(poses)
}
