//! Connects the lanes that end at a junction to those that start there.

use std::sync::OnceLock;

use super::Guesses;
use super::clusters::Layout;
use super::lane_use::{self, Exit};
use super::levels::Storeys;
use super::restrictions::{self, Course, Forbidden};
use super::stretches::{Arm, Graph};
use crate::bans::Stages;
use crate::conflict::Sweep;
use crate::geometry::{Path, Point, length_of, rounded};
use crate::network::{JunctionId, LANE_WIDTH, LaneId, Link, LinkId, Network, RoadId, Rule, Turn, VISIBILITY};
use crate::rules::Arrows;
use crate::sketch::Control;

/// The sideways acceleration that drivers accept in a turn: the default of SUMO's
/// `junctions.limit-turn-speed`.
const TURN_ACCELERATION: f64 = 5.5;
/// No turn is slower than this.
const MIN_TURN_SPEED: f64 = 3.0;
/// No U-turns are made on faster roads, except at their end.
const MAX_U_TURN_LIMIT: f32 = 20.0;
/// A road shorter than this leaves no room to change lanes.
const SHORT_ROAD: f32 = 50.0;
/// How far before a junction a stop or give-way sign may be mapped.
const SIGN_REACH: f64 = 25.0;
/// A link follows the streets inside a merged junction if they are longer than this.
const LONG_INTERIOR: f64 = 30.0;
/// The cosine of the sharpest corner that such a link follows: 100 degrees.
const SHARPEST_CORNER: f64 = -0.17;
/// Drivers join faster roads than this from slip roads, with a clear view.
const SLIP_ROAD_SPEED: f32 = 20.0;
const ROUNDABOUT_RANK: u8 = u8::MAX;

/// A way from one road to another through a junction.
struct Movement {
    to: RoadId,
    exit: Exit,
    course: Course,
}

struct Linker<'a> {
    graph: &'a Graph<'a>,
    layout: &'a Layout,
    origins: &'a [Arm],
    /// The road that leaves by each end of each stretch.
    leaving: Vec<[Option<RoadId>; 2]>,
    forbidden: Forbidden,
    /// The movements through junctions with restrictions.
    taken: Vec<(Course, [RoadId; 2])>,
    storeys: &'a Storeys,
    off_ground: Vec<(LinkId, Course)>,
    guesses: &'a mut Guesses,
}

/// Adds the links, and returns the courses of those that may leave the ground.
pub(super) fn add(
    network: &mut Network,
    graph: &Graph,
    layout: &Layout,
    origins: &[Arm],
    storeys: &Storeys,
    guesses: &mut Guesses,
) -> Vec<(LinkId, Course)> {
    let mut leaving = vec![[None; 2]; graph.stretches.len()];
    for (road, origin) in origins.iter().enumerate() {
        leaving[origin.stretch][origin.end] = Some(RoadId(road as u32));
    }
    let forbidden = Forbidden::new(graph, layout);
    let mut linker = Linker {
        graph,
        layout,
        origins,
        leaving,
        forbidden,
        taken: Vec::new(),
        storeys,
        off_ground: Vec::new(),
        guesses,
    };
    let mut roads = (0..origins.len() as u32).map(RoadId).peekable();
    for junction in (0..network.junctions.len() as u32).map(JunctionId) {
        let first = network.links.len() as u32;
        while let Some(road) = roads.next_if(|&road| network[road].to == junction) {
            linker.link_road(network, road);
        }
        let links = first..network.links.len() as u32;
        for link in links.clone().map(LinkId) {
            let minor =
                links.clone().map(LinkId).any(|foe| network.gives_way(link, foe) && paths_meet(network, link, foe));
            network.links[link.index()].minor = minor;
        }
        network.junctions[junction.index()].links = links;
    }
    network.stages = Stages::new(network, &linker.forbidden.across_junctions(layout, &linker.taken));
    linker.off_ground
}

impl Linker<'_> {
    fn link_road(&mut self, network: &mut Network, road: RoadId) {
        let mut movements = self.movements(network, road);
        self.restrict(network, road, &mut movements);
        if network[road].speed > MAX_U_TURN_LIMIT && movements.iter().any(|m| m.exit.turn != Turn::Around) {
            movements.retain(|movement| self.origins[movement.to.index()] != self.origins[road.index()].opposite());
        }
        let exits: Vec<_> = movements.iter().map(|movement| movement.exit).collect();
        let arrows = self.arrows(network, road, &exits);
        let serving = lane_use::serving(network.car_lanes(road).count(), &exits, &arrows);
        let rank = self.rank(road);
        for from in network[road].lanes() {
            let first = network.links.len() as u32;
            let number = network.car_lanes(road).position(|lane| lane == from);
            for (movement, &serving) in movements.iter().zip(&serving) {
                for target in number.map_or(0..0, |number| lane_use::targets(number, serving, movement.exit)) {
                    let to = network.car_lanes(movement.to).nth(target).expect("an exit counts its lanes for cars");
                    if self.storeys.leaves_ground(&movement.course) {
                        self.off_ground.push((LinkId(network.links.len() as u32), movement.course.clone()));
                    }
                    self.add_link(network, (from, to), movement, rank);
                }
            }
            network.lanes[from.index()].links = first..network.links.len() as u32;
        }
    }

    /// The arrows on the lanes of `road` that are open to cars; none if they have to be guessed.
    fn arrows(&mut self, network: &Network, road: RoadId, exits: &[Exit]) -> Vec<Arrows> {
        let origin = self.origins[road.index()];
        let arrows = &self.graph.stretches[origin.stretch].arrows[origin.end];
        if arrows.len() == network[road].lanes().len() {
            return network.car_lanes(road).map(|lane| arrows[usize::from(network[lane].number)]).collect();
        }
        let choice = exits.iter().filter(|exit| exit.turn != Turn::Around).count() > 1;
        self.guesses.unmarked_approaches += usize::from(choice && network.car_lanes(road).count() > 1);
        self.guesses.short_turning_lanes += usize::from(!arrows.is_empty());
        Vec::new()
    }

    /// Takes out the movements that restrictions forbid, unless that is all of them.
    fn restrict(&mut self, network: &Network, road: RoadId, movements: &mut Vec<Movement>) {
        let Some(bans) = self.forbidden.at(network[road].to.index()) else { return };
        let lawful = restrictions::courses(self.graph, self.layout, self.origins[road.index()], Some(bans));
        if lawful.is_empty() && !movements.is_empty() {
            return self.guesses.lifted_restrictions.push(network[road].id.clone());
        }
        movements.retain_mut(|movement| {
            let course = lawful.iter().find(|course| course.last() == movement.course.last());
            course.map(|course| movement.course.clone_from(course)).is_some()
        });
        self.taken.extend(movements.iter().map(|movement| (movement.course.clone(), [road, movement.to])));
    }

    fn rank(&self, road: RoadId) -> u8 {
        let arm = self.origins[road.index()].opposite();
        match self.graph.profile(arm) {
            profile if profile.roundabout => ROUNDABOUT_RANK,
            _ if !self.graph.controls(arm, Control::GiveWay, SIGN_REACH).is_empty() => 0,
            profile => profile.rank,
        }
    }

    /// The roads that `road` would lead to without restrictions, with one of them at most counted as straight on.
    fn movements(&self, network: &Network, road: RoadId) -> Vec<Movement> {
        let arriving = self.origins[road.index()].opposite();
        let heading = network.lane_path(network[road].lane(0)).end_direction();
        let mut movements = Vec::with_capacity(4);
        for course in restrictions::courses(self.graph, self.layout, arriving.opposite(), None) {
            let exit = course[course.len() - 1];
            let to = self.leaving[exit.stretch][exit.end].expect("a course ends on a road");
            let path = network.lane_path(network[to].lane(0));
            let straightness = heading.dot(path.start_direction());
            let turn = match heading.cross(path.start_direction()) {
                _ if self.origins[to.index()] == arriving => Turn::Around,
                _ if straightness < -0.95 && heading.cross(path.start() - self.end(network, road)) > 0.0 => {
                    Turn::Around
                }
                sine if sine > 0.0 => Turn::Left,
                _ => Turn::Right,
            };
            let bend = (heading.cross(path.start_direction()), straightness);
            let exit =
                Exit { turn, bend, lanes: network.car_lanes(to).count(), short: network[to].length < SHORT_ROAD };
            movements.push(Movement { to, exit, course });
        }
        let onward = movements.iter().filter(|m| m.exit.turn != Turn::Around).count();
        let candidates = movements.iter_mut().filter(|m| m.exit.turn != Turn::Around);
        if let Some(ahead) = candidates.max_by(|a, b| a.exit.bend.1.total_cmp(&b.exit.bend.1))
            && (onward == 1 || ahead.exit.bend.1 > std::f64::consts::FRAC_1_SQRT_2)
        {
            ahead.exit.turn = Turn::Straight;
        }
        movements
    }

    fn end(&self, network: &Network, road: RoadId) -> Point {
        network.lane_path(network[road].lane(0)).end()
    }

    fn add_link(&self, network: &mut Network, lanes: (LaneId, LaneId), movement: &Movement, rank: u8) {
        let ((from, to), through) = (lanes, &movement.course[1..movement.course.len() - 1]);
        let path = self.path_along_streets(network, lanes, through).or_else(|| hairpin(network, lanes));
        let (length, turning) = match &path {
            Some(path) => (path.length(), total_turning(path)),
            None => {
                let angle = libm::acos(movement.exit.bend.1.clamp(-1.0, 1.0));
                (length_of(network.curve(from, to).points()), angle)
            }
        };
        let in_bend = (TURN_ACCELERATION * length / turning.max(1e-3)).sqrt().max(MIN_TURN_SPEED);
        let limit = (network[from].speed + network[to].speed) / 2.0;
        network.links.push(Link {
            from,
            to,
            junction: network[from].junction,
            length: length as f32,
            // A slight kink is taken at full speed, however short the link.
            speed: if turning < 0.26 { limit } else { limit.min(in_bend as f32) },
            turn: movement.exit.turn,
            rank,
            minor: false,
            winding: turning > 2.0,
            access: network[from].access & network[to].access,
            rule: Rule::Plain,
            waiting_point: 0.0,
            visibility: if network[to].speed < SLIP_ROAD_SPEED { VISIBILITY } else { f32::INFINITY },
            keep_clear: true,
        });
        network.sweeps.push(path.map_or_else(OnceLock::new, |path| Sweep::new(path).into()));
    }

    /// The path through a junction so large, or so round, that a plain curve would leave the road.
    fn path_along_streets(&self, network: &Network, (from, to): (LaneId, LaneId), through: &[Arm]) -> Option<Path> {
        const SPACING: f64 = 5.0;
        let length: f64 = through.iter().map(|&arm| self.graph.path(arm).length()).sum();
        if length < LONG_INTERIOR && !through.iter().any(|&arm| self.graph.profile(arm).roundabout) {
            return None;
        }
        let mut guide = Vec::new();
        for &arm in through {
            let profile = self.graph.profile(arm);
            let number = network[from].number.min(profile.lanes[arm.end] - 1);
            let offset = profile.half_width() - (f64::from(number) + 0.5) * LANE_WIDTH;
            let lane = self.graph.path(arm).shifted(offset);
            let pieces = (lane.length() / SPACING).floor().max(1.0);
            let middle = |piece| lane.at(lane.length() * (f64::from(piece) + 0.5) / pieces);
            guide.extend((0..pieces as u32).map(middle));
        }
        let (before, after) = (network.lane_path(from), network.lane_path(to));
        let lead_in = before.end() + before.end_direction() * 2.5;
        let lead_out = after.start() - after.start_direction() * 2.5;
        guide.retain(|point| point.distance(lead_in).min(point.distance(lead_out)) > SPACING);
        let mut corners = [&[before.end(), lead_in], &guide[..], &[lead_out, after.start()]].concat();
        // Streets that meet at a sharp angle would take the path to their tip and back over itself.
        let folds = |p: &[Point]| (p[1] - p[0]).unit().dot((p[2] - p[1]).unit()) < SHARPEST_CORNER;
        while let Some(index) = corners.windows(3).position(folds).filter(|_| corners.len() > 4) {
            corners.remove((index + 1).clamp(2, corners.len() - 3));
        }
        let path = Path::new(rounded(&rounded(&corners)));
        (corners.len() > 4 && !touches_itself(&path)).then_some(path)
    }
}

/// The path to a lane that starts behind the stop line, or points back at it. A plain curve would
/// fold over itself there, so this one swings round in a car's turning circle.
fn hairpin(network: &Network, (from, to): (LaneId, LaneId)) -> Option<Path> {
    const REACH: f64 = 3.5;
    const WIDTH: f64 = 5.5;
    let (before, after) = (network.lane_path(from), network.lane_path(to));
    let chord = after.start() - before.end();
    let swing = |tip: Point, ahead: Point, towards: Point| {
        let aside = ahead.right() * WIDTH * ahead.right().dot(towards).signum();
        let corners = [tip, tip + ahead * REACH, tip + ahead * REACH + aside];
        (corners, if ahead.dot(towards) < -WIDTH { 3 } else { 2 })
    };
    let (first, first_count) = swing(before.end(), before.end_direction(), chord);
    let (last, last_count) = swing(after.start(), -after.start_direction(), -chord);
    (first_count + last_count > 4).then(|| {
        let corners: Vec<_> = first[..first_count].iter().chain(last[..last_count].iter().rev()).copied().collect();
        Path::new(rounded(&rounded(&corners)))
    })
}

/// Whether a path comes back to within a lane's width of where it has been.
fn touches_itself(path: &Path) -> bool {
    const SPACING: f64 = 2.0;
    const NEIGHBOURS: usize = 4;
    let points: Vec<_> = (0..=(path.length() / SPACING) as u32).map(|n| path.at(f64::from(n) * SPACING)).collect();
    points.iter().enumerate().any(|(index, point)| {
        points.iter().skip(index + NEIGHBOURS).any(|later| point.distance(*later) < 0.9 * LANE_WIDTH)
    })
}

/// Whether two links lead into one road or cross, judged by their ends alone.
pub(super) fn paths_meet(network: &Network, link: LinkId, foe: LinkId) -> bool {
    let ends = |id: LinkId| [network.lane_path(network[id].from).end(), network.lane_path(network[id].to).start()];
    let divides = |[start, end]: [Point; 2], [a, b]: [Point; 2]| {
        (end - start).cross(a - start) * (end - start).cross(b - start) < 0.0
    };
    network.road_after(link) == network.road_after(foe)
        || (divides(ends(link), ends(foe)) && divides(ends(foe), ends(link)))
}

/// The sum of the angles through which a path turns, either way.
fn total_turning(path: &Path) -> f64 {
    let directions = || path.segments().map(|(start, end)| end - start);
    directions().zip(directions().skip(1)).map(|(a, b)| libm::atan2(a.cross(b), a.dot(b)).abs()).sum()
}
