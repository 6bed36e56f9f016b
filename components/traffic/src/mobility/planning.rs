//! Puts a group's vehicles on the map, with their routes.

use std::collections::VecDeque;

use simbraid_engine::{Error, Random, Result};
use simbraid_roads::{Network, Point, Purpose, RoadId, RoadMap, Stage};

use super::group::{Group, Roam};
use super::mover::{CLASS, Drive, Motion, Stretch, Wander};
use crate::itinerary::Itinerary;
use crate::routing::{Query, Router};

/// A road, and the share of its length that lies before a place on it.
type Spot = (RoadId, f64);

/// A group's places on the map.
pub(super) struct Places {
    start: Option<Spot>,
    /// Where it starts off the road.
    point: Option<Point>,
    /// Those to pass, and the last.
    goals: Vec<Spot>,
}

impl Places {
    /// Errors name their setting within the group at `setting`.
    pub(super) fn find(group: &Group, map: &RoadMap, setting: &str) -> Result<Self> {
        let placed = |key: &'static str| move |error: Error| error.in_setting(&format!("{setting}.{key}"));
        if group.roam == Some(Roam::OffRoad) {
            let point = group.from.as_ref().map(|text| map.locate(text)).transpose().map_err(placed("from"))?;
            return Ok(Self { start: None, point, goals: Vec::new() });
        }
        let spot = |text: &String, purpose, otherwise| {
            let road = map.find_for(text, purpose)?;
            if map.network().lanes_open_to(road, CLASS).next().is_none() {
                return Err(Error::new(format!("cars may not use `{text}`")));
            }
            let length = map.network()[map.network()[road].lane(0)].length;
            Ok((road, map.along(text, road).map_or(otherwise, |along| f64::from(along / length).clamp(0.0, 1.0))))
        };
        let goals = group.via.iter().map(|text| (text, "via")).chain(group.to.iter().map(|text| (text, "to")));
        Ok(Self {
            start: group
                .from
                .as_ref()
                .map(|text| spot(text, Purpose::Start(CLASS), 0.0))
                .transpose()
                .map_err(placed("from"))?,
            point: None,
            goals: goals
                .map(|(text, key)| spot(text, Purpose::End(CLASS), 1.0).map_err(placed(key)))
                .collect::<Result<_>>()?,
        })
    }

    /// How one vehicle of the group sets out.
    pub(super) fn motion(
        &self,
        group: &Group,
        network: &Network,
        router: &mut Router,
        random: &mut Random,
    ) -> Result<Motion> {
        let core = network.core();
        let anywhere = core.get(random.below(core.len() as u64) as usize).map(|&road| (road, random.uniform()));
        let (road, share) = self.start.or(anywhere).ok_or_else(|| Error::new("the map has no roads for cars"))?;
        if group.roam == Some(Roam::OffRoad) {
            let path = network.lane_path(network[road].lane(0));
            let Point { x, y } = self.point.unwrap_or(path.at(share * path.length()));
            return Ok(Motion::Wander(Wander { x, y, heading: 0.0, remaining: 0.0 }));
        }
        let max_distance = group.max_distance.map_or(Itinerary::USUAL_DISTANCE, |distance| distance.0 as f32);
        let itinerary = match group.roam {
            Some(Roam::Sightseeing) => Some(Itinerary::Sightseeing { home: road, max_distance }),
            _ => group.to.is_none().then_some(Itinerary::RandomWalk),
        };
        let lane = Drive::pick_lane(network, road, group.multilane, random);
        Ok(Motion::Drive(Drive {
            stretch: Stretch::Lane(lane),
            along: share * f64::from(network[lane].length),
            stage: road.into(),
            ahead: self.route((road, share), network, router)?,
            finish: self.goals.last().map_or(1.0, |goal| goal.1),
            itinerary,
        }))
    }

    /// The roads after the first.
    fn route(&self, mut here: Spot, network: &Network, router: &mut Router) -> Result<VecDeque<RoadId>> {
        let mut roads = vec![here.0];
        for &goal in &self.goals {
            let stage = network.stage_at_end_of(&roads);
            let mut route = |from: Stage| router.route(Query { from, to: goal.0, class: CLASS });
            // A place that lies behind on the same road takes a way round.
            let leg = if goal.0 == here.0 && goal.1 < here.1 {
                let length = |leg: &Vec<RoadId>| leg.iter().map(|&road| network[road].length).sum::<f32>().to_bits();
                network.stages_after(stage, CLASS).filter_map(&mut route).min_by_key(length)
            } else {
                route(stage).map(|leg| leg[1..].to_vec())
            };
            let [from, to] = [here.0, goal.0].map(|road| &network[road].id);
            roads.extend(leg.ok_or_else(|| Error::new(format!("no route leads from `{from}` to `{to}`")))?);
            here = goal;
        }
        Ok(roads.into_iter().skip(1).collect())
    }
}

/// Puts coordinates in place of the addresses of groups, each of which is after its number. A roaming
/// vehicle on an unknown street starts where another does, unless that is true of too many. Gives their count.
pub(super) fn guess_places(groups: &mut [(usize, Group)], map: &RoadMap) -> Result<u64> {
    /// More than one unknown street in this many addresses means that it is the wrong map.
    const TOLERANCE: usize = 5;
    let mut places = Vec::new();
    for (number, group) in groups {
        let roams = group.to.is_none() && group.speed.is_none_or(|speed| speed.0 > 0.0);
        let goals = group.via.iter_mut().chain(&mut group.to).map(|text| (text, *number, false));
        places.extend(group.from.iter_mut().map(|text| (text, *number, roams)).chain(goals));
    }
    let points = map.guess_all(&places.iter().map(|place| place.0.as_str()).collect::<Vec<_>>());
    let known: Vec<Point> = points.iter().flatten().copied().collect();
    let (unknown, total) = (points.len() - known.len(), points.len());
    for (index, ((text, number, roams), point)) in places.into_iter().zip(points).enumerate() {
        let stand_in = || (roams && unknown * TOLERANCE <= total).then(|| known[index % known.len()]);
        let Some(Point { x, y }) = point.or_else(stand_in) else {
            let cause = map.locate(text).err().unwrap_or_else(|| Error::new(format!("`{text}` is not on the map")));
            return Err(cause
                .context(format!("{unknown} of {total} places are not on this map"))
                .in_setting(&format!("groups.{number}")));
        };
        if point.is_none() {
            eprintln!("warning: `{}` is not on the map, so its vehicle starts among the others", text.escape_debug());
        }
        *text = format!("x={x}, y={y}");
    }
    Ok(unknown as u64)
}
