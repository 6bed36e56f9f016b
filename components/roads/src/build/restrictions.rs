//! Finds the ways through a junction that turn restrictions leave open.

use rustc_hash::FxHashMap;

use super::clusters::Layout;
use super::stretches::{Arm, Graph};
use crate::network::RoadId;
use crate::network::bans::Bans;
use crate::rules::VehicleClass;
use crate::sketch::Restriction;

/// A way through a junction: the stretch in, the inner ones and the stretch out, each by the arm
/// at which it is entered.
pub(super) type Course = Vec<Arm>;

/// The courses that the sketch's restrictions forbid to one class.
pub(super) struct Forbidden {
    courses: Vec<Course>,
    bans: Bans<Arm>,
    /// Whether any of them turns in each junction.
    at_junction: Vec<bool>,
}

impl Forbidden {
    pub(super) fn new(graph: &Graph, layout: &Layout, class: VehicleClass) -> Self {
        let rules = graph.sketch.restrictions.iter().filter(|rule| rule.binds.allows(class));
        let courses: Vec<_> = rules.flat_map(|rule| forbidden_by(graph, rule)).collect();
        let mut at_junction = vec![false; layout.members.len()];
        for &arm in courses.iter().flat_map(|course| &course[1..]) {
            at_junction[layout.junction(graph, arm)] = true;
        }
        Self { bans: Bans::new(&courses), courses, at_junction }
    }

    /// The bans to heed in `junction`, if there are any.
    pub(super) fn at(&self, junction: usize) -> Option<&Bans<Arm>> {
        self.at_junction[junction].then_some(&self.bans)
    }

    /// The sequences of roads that restrictions across several junctions forbid. `taken` holds the
    /// course of each movement through the junctions that have bans.
    pub(super) fn across_junctions(&self, layout: &Layout, taken: &[(Course, [RoadId; 2])]) -> Vec<Vec<RoadId>> {
        let mut by_arm = FxHashMap::<Arm, Vec<_>>::default();
        for movement in taken {
            movement.0.iter().for_each(|&arm| by_arm.entry(arm).or_default().push(movement));
        }
        let following = |part: &[Arm]| -> Vec<[RoadId; 2]> {
            let near = by_arm.get(&part[0]).into_iter().flatten();
            near.filter(|taken| taken.0.windows(part.len()).any(|window| window == part)).map(|taken| taken.1).collect()
        };
        let mut banned = Vec::new();
        for course in &self.courses {
            let last = course.len() - 1;
            let cuts: Vec<_> =
                (0..=last).filter(|&at| at == 0 || at == last || !layout.inner[course[at].stretch]).collect();
            if cuts.len() > 2 {
                let mut parts = cuts.windows(2).map(|cut| following(&course[cut[0]..=cut[1]]));
                let first = parts.next().unwrap_or_default().into_iter().map(Vec::from).collect();
                banned.extend(parts.fold(first, |routes: Vec<Vec<_>>, part| {
                    routes.iter().flat_map(|route| part.iter().map(|[_, to]| [&route[..], &[*to]].concat())).collect()
                }));
            }
        }
        banned
    }
}

/// The courses that `rule` forbids: its own, or with `only` each that leaves it early.
fn forbidden_by(graph: &Graph, rule: &Restriction) -> Vec<Course> {
    let towards =
        |node: u32, next: u32| graph.arms[node as usize].iter().copied().find(|&arm| graph.next_node(arm) == next);
    let (mut course, mut others) = (Vec::new(), Vec::new());
    for step in rule.nodes.windows(3).filter(|step| !graph.arms[step[1] as usize].is_empty()) {
        let (Some(back), Some(onward)) = (towards(step[1], step[0]), towards(step[1], step[2])) else {
            return Vec::new();
        };
        if course.is_empty() {
            course.push(back.opposite());
        }
        let exits = graph.arms[step[1] as usize].iter().filter(|&&arm| rule.only && arm != onward);
        others.extend(exits.map(|&arm| [&course[..], &[arm]].concat()));
        course.push(onward);
    }
    // A turn back in mid-street cannot be made anyway, and forbids nothing on the way to it.
    let mid_street = rule.nodes.windows(3).any(|step| step[0] == step[2] && graph.arms[step[1] as usize].is_empty());
    if rule.only || course.is_empty() || mid_street { others } else { vec![course] }
}

/// The shortest course to each stretch that leaves the junction at the far end of `origin`. No
/// course passes a node twice, so none gets round a ban by circling inside the junction.
pub(super) fn courses(
    graph: &Graph,
    layout: &Layout,
    origin: Arm,
    class: VehicleClass,
    bans: Option<&Bans<Arm>>,
) -> Vec<Course> {
    let far = |arm: &Arm| graph.node(arm.opposite());
    let mut found: Vec<Course> = Vec::with_capacity(4);
    // Two courses to one node differ only if a ban remembers them differently.
    let mut visited = vec![(vec![origin], 0)];
    let mut next = 0;
    while let Some((course, _)) = visited.get(next).cloned() {
        let open =
            graph.arms[far(&course[course.len() - 1])].iter().filter(|arm| graph.profile(**arm).admits(arm.end, class));
        for arm in open {
            let mut longer = Vec::with_capacity(course.len() + 1);
            longer.extend(course.iter().chain([arm]));
            let Some(memory) = bans.map_or(Some(0), |bans| bans.memory(&longer)) else { continue };
            let same = |(other, kept): &(Course, usize)| {
                far(&other[other.len() - 1]) == far(arm)
                    && *kept == memory
                    && other.ends_with(&longer[longer.len() - memory..])
            };
            if !layout.inner[arm.stretch] {
                if bans.is_none() || found.iter().all(|other| other.last() != Some(arm)) {
                    found.push(longer);
                }
            } else if course.iter().all(|passed| far(passed) != far(arm)) && !visited.iter().any(same) {
                visited.push((longer, memory));
            }
        }
        next += 1;
    }
    found
}
