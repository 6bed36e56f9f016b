//! Overlaps and red lights, judged from the logged tracks and the map alone.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use simbraid_engine::Text;
use simbraid_roads::{LaneId, Light, LinkId, Network, Point, RoadId};

use crate::harness::{Map, Scenario};
use crate::outcome::{Sample, overlaps};
use crate::{data, scenarios};

/// The least that any type in these scenarios can brake by, in metres per second squared.
const DECELERATION: f64 = 4.0;

/// A vehicle's last seconds before the end of its road.
struct Approach {
    lane: LaneId,
    /// The time, its front's distance to the line and its speed, up to the first step that ends past the line.
    history: VecDeque<[f64; 3]>,
}

/// Follows each vehicle over the stop lines of fixed signal plans, in steps of one second.
struct Camera {
    network: Arc<Network>,
    roads: HashMap<Text, RoadId>,
    approaches: HashMap<Text, Approach>,
    crossings: u64,
    offences: Vec<String>,
}

impl Camera {
    fn see(&mut self, at: &Sample) {
        let lane = self.network[self.roads[&at.road]].lane(at.lane as usize);
        let is_on = |approach: &Approach| self.network[approach.lane].road == self.network[lane].road;
        let mut approach = match self.approaches.remove(&at.id) {
            Some(approach) if is_on(&approach) => approach,
            left => {
                left.into_iter().for_each(|approach| self.judge(approach, at));
                Approach { lane, history: VecDeque::new() }
            }
        };
        if approach.history.back().is_none_or(|last| last[1] >= 0.0) {
            let (path, heading) = (self.network.lane_path(lane), Point::new(at.heading.cos(), at.heading.sin()));
            let (end, front) = (path.at(path.length()), Point::new(at.x, at.y) + heading * (at.length / 2.0));
            let is_past = (front - end).dot(end - path.at(path.length() - 0.5)) > 0.0 && front.distance(end) < 25.0;
            let distance = if is_past { -front.distance(end) } else { path.length() - path.locate(front).0 };
            approach.history.push_back([at.time, distance, at.speed]);
            approach.history.pop_front_if(|first| first[0] < at.time - 10.0);
            approach.lane = lane;
        }
        self.approaches.insert(at.id.clone(), approach);
    }

    /// The light of a link in the step that begins at `time`.
    fn light(&self, link: LinkId, time: f64) -> Option<Light> {
        let plan = &self.network[self.network[self.network[link].junction].signal?];
        let index = plan.links.iter().position(|&known| known == link)?;
        let mut left = (time - plan.offset).rem_euclid(plan.phases.iter().map(|phase| phase.duration).sum());
        let phase = plan.phases.iter().find(|phase| {
            left -= phase.duration;
            left < 0.0
        });
        Some(phase?.lights[index])
    }

    /// Judges a vehicle that is now `at` a place on its next road.
    fn judge(&mut self, Approach { lane, history }: Approach, at: &Sample) {
        let link = self.network[lane].links().find(|&link| self.network.road_after(link) == self.roads[&at.road]);
        let before = history.iter().rev().skip_while(|step| step[1] < 0.0);
        let lit: Vec<_> = before.filter_map(|step| Some((self.light(link?, step[0])?, step))).collect();
        self.crossings += u64::from(!lit.is_empty());
        let mut warned = lit.iter().take_while(|step| matches!(step.0, Light::Red | Light::Yellow));
        let could_stop = warned.any(|(_, [_, distance, speed])| speed * speed / (2.0 * DECELERATION) < *distance);
        if could_stop && lit[0].0 == Light::Red {
            self.offences.push(format!("{} before road {}: {lit:?}", at.id, at.road));
        }
    }
}

/// Runs a scenario under a camera, and returns the logged pairs that overlap.
fn assert_no_red_light_is_run(scenario: Scenario, map: impl Map, least_crossings: u64) -> Vec<[Sample; 2]> {
    let network = map.config().load().unwrap().network().clone();
    let roads = network.roads().iter().zip(0..).map(|(road, index)| (road.id.clone(), RoadId(index))).collect();
    let camera = Camera { network, roads, approaches: HashMap::new(), crossings: 0, offences: Vec::new() };
    let seen = Arc::new(Mutex::new((camera, Vec::new())));
    let shared = seen.clone();
    let watcher = Arc::new(move |instant: &[Sample]| {
        let (camera, pairs) = &mut *shared.lock().unwrap();
        instant.iter().for_each(|at| camera.see(at));
        pairs.extend(overlaps(instant).into_iter().map(|(a, b)| [a.clone(), b.clone()]));
    });
    Scenario { step: "1s", tracked: true, watcher: Some(watcher), ..scenario }.run(map);
    let (camera, pairs) = &mut *seen.lock().unwrap();
    assert!(camera.crossings > least_crossings, "{}", camera.crossings);
    assert_eq!((camera.offences.len(), camera.offences.first()), (0, None));
    std::mem::take(pairs)
}

#[test]
fn on_the_grid_no_logged_rectangles_overlap_and_nobody_runs_a_red_light() {
    let (scenario, map) = scenarios::steady_grid();
    let overlaps = assert_no_red_light_is_run(scenario, map, 100_000);
    assert_eq!((overlaps.len(), overlaps.first()), (0, None));
}

#[test]
fn nobody_runs_a_red_light_in_bologna_or_helsinki() {
    let (scenario, map) = scenarios::bologna();
    assert_no_red_light_is_run(scenario, map, 10_000);
    assert_no_red_light_is_run(Scenario::random("1500/h", "1h"), data("osm/helsinki.osm.pbf"), 5000);
}
