//! Finds addresses as GrooveNet's files have them: without the street's direction, with a number that may
//! be 0 or made up, and with a town that the map does not know.

use std::collections::{BTreeMap, BTreeSet};

use crate::addresses::{NumberRange, plain};
use crate::geometry::Point;
use crate::map::RoadMap;
use crate::network::RoadId;
use crate::positions::{ONE_PLACE, coordinates};

const DIRECTIONS: [&str; 8] = ["n", "s", "e", "w", "ne", "nw", "se", "sw"];
/// A point this far from the middle of its street is nearest to the lane on its side.
const KERB: f64 = 2.0;
/// Of a street without numbers, the roads within this distance of its nearest are chosen from.
const NEIGHBOURHOOD: f64 = 1000.0;

#[derive(Default)]
struct Street<'a> {
    roads: Vec<RoadId>,
    ranges: Vec<&'a NumberRange>,
    /// Its pieces that lie inside junctions.
    merged: Vec<Point>,
}

/// Streets under each name that they may go by: with and without their directions, and then without their types.
struct Index<'a> {
    map: &'a RoadMap,
    names: [BTreeMap<String, Street<'a>>; 2],
}

/// The points that a text may mean. If it has a `choice`, they are all the roads of a street.
#[derive(Default)]
struct Candidates {
    points: Vec<Point>,
    choice: Option<usize>,
}

fn without_last_word(name: &str) -> &str {
    name.rsplit_once(' ').map_or(name, |cut| cut.0)
}

fn spellings(name: &str) -> BTreeSet<String> {
    let name = plain(name);
    let headless = name.split_once(' ').filter(|cut| DIRECTIONS.contains(&cut.0)).map(|cut| cut.1);
    let with_tails = [name.as_str()].into_iter().chain(headless);
    let tailless = |name| str::rsplit_once(name, ' ').filter(|cut| DIRECTIONS.contains(&cut.1)).map(|cut| cut.0);
    with_tails.flat_map(|name| [name].into_iter().chain(tailless(name))).map(String::from).collect()
}

impl<'a> Index<'a> {
    fn new(map: &'a RoadMap) -> Self {
        let mut streets: BTreeMap<&str, Street> = BTreeMap::new();
        for (id, road) in (0..).map(RoadId).zip(map.network().roads()).filter(|(_, road)| !road.name.is_empty()) {
            streets.entry(&road.name).or_default().roads.push(id);
        }
        map.ranges.iter().for_each(|range| streets.entry(&range.street).or_default().ranges.push(range));
        map.guesses.merged_streets.iter().for_each(|(name, at)| streets.entry(name).or_default().merged.push(*at));
        let mut names: [BTreeMap<String, Street>; 2] = Default::default();
        for (name, street) in streets {
            let typed = spellings(name);
            let untyped = typed.iter().map(|name| without_last_word(name).to_owned()).collect();
            for (names, keys) in names.iter_mut().zip([typed, untyped]) {
                for key in keys {
                    let entry = names.entry(key).or_default();
                    entry.roads.extend(&street.roads);
                    entry.ranges.extend(&street.ranges);
                    entry.merged.extend(&street.merged);
                }
            }
        }
        Self { map, names }
    }

    /// Files have `Avenue C Ave` for `Avenue C`, and `59th:Cobbs Creek Pky:St` for a road with two names.
    fn street(&self, name: &str) -> Option<&Street<'a>> {
        let (name, [typed, untyped]) = (plain(name.split(':').next().unwrap_or(name)), &self.names);
        let shorter = without_last_word(&name);
        typed.get(&name).or(typed.get(shorter)).or(untyped.get(&name)).or(untyped.get(shorter))
    }

    fn candidates(&self, text: &str) -> Candidates {
        if let Some(point) = coordinates(text, Some(self.map.projection())) {
            return Candidates { points: point.into_iter().collect(), choice: None };
        }
        let local = text.split(',').next().unwrap_or(text).trim();
        if let Some((first, second)) = local.split_once('&') {
            return Candidates { points: self.crossings(first, second).unwrap_or_default(), choice: None };
        }
        let numbered =
            local.split_once(' ').and_then(|(number, name)| Some((number.parse::<u32>().ok()?, self.street(name)?)));
        let Some((number, street)) = numbered.or_else(|| Some((0, self.street(local)?))) else {
            return Candidates::default();
        };
        let mut points: Vec<Point> = street.ranges.iter().filter_map(|range| range.locate(number, KERB)).collect();
        if points.is_empty() && number > 0 {
            let ends = street.ranges.iter().flat_map(|range| range.numbers.map(|end| (range, end)));
            let nearest =
                ends.min_by_key(|(_, end)| end.abs_diff(number)).filter(|(_, end)| end.abs_diff(number) < 100);
            points.extend(nearest.and_then(|(range, end)| range.locate(end, KERB)));
            let name = local.split_once(' ').map_or(local, |cut| cut.1);
            points.extend(self.map.gazetteer().locate(&plain(name), &number.to_string(), &self.map.ranges));
        }
        if !points.is_empty() {
            return Candidates { points, choice: None };
        }
        if street.roads.is_empty() {
            return Candidates { points: street.merged.clone(), choice: None };
        }
        let network = self.map.network();
        let paths = street.roads.iter().map(|&road| network.lane_path(network[road].lane(0)));
        Candidates { points: paths.map(|path| path.at(path.length() / 2.0)).collect(), choice: Some(number as usize) }
    }

    fn crossings(&self, first: &str, second: &str) -> Option<Vec<Point>> {
        let network = self.map.network();
        let ends =
            |street: &Street| street.roads.iter().flat_map(|&road| [network[road].from, network[road].to]).collect();
        let [first, second]: [BTreeSet<_>; 2] = [self.street(first)?, self.street(second)?].map(ends);
        Some(first.intersection(&second).map(|&junction| network[junction].position).collect())
    }
}

/// The median of each coordinate.
fn middle(points: impl Iterator<Item = Point>) -> Option<Point> {
    let (mut xs, mut ys): (Vec<f64>, Vec<f64>) = points.map(|point| (point.x, point.y)).unzip();
    xs.sort_by(f64::total_cmp);
    ys.sort_by(f64::total_cmp);
    Some(Point::new(*xs.get(xs.len() / 2)?, ys[ys.len() / 2]))
}

impl RoadMap {
    /// The point of each text, if its street is on the map. One that may mean several places takes that
    /// nearest to the others of its town, or else to all others.
    pub fn guess_all(&self, texts: &[&str]) -> Vec<Option<Point>> {
        let index = Index::new(self);
        let all: Vec<(String, Candidates)> = texts
            .iter()
            .map(|text| (plain(text.split(',').nth(1).unwrap_or_default()), index.candidates(text)))
            .collect();
        let mut sure: BTreeMap<&str, Vec<Point>> = BTreeMap::new();
        for (town, Candidates { points, .. }) in &all {
            if let Some(first) =
                points.first().filter(|first| points.iter().all(|point| point.distance(**first) <= ONE_PLACE))
            {
                sure.entry(town).or_default().push(*first);
            }
        }
        let overall = middle(sure.values().flatten().copied())
            .or_else(|| middle(all.iter().flat_map(|one| one.1.points.iter().copied())));
        let centres: BTreeMap<_, _> =
            sure.into_iter().map(|(town, points)| (town, middle(points.into_iter()))).collect();
        let choose = |(town, Candidates { points, choice }): &(String, Candidates)| {
            let centre = centres.get(town.as_str()).copied().unwrap_or(overall)?;
            let nearest = *points.iter().min_by(|a, b| a.distance(centre).total_cmp(&b.distance(centre)))?;
            let near: Vec<Point> =
                points.iter().copied().filter(|point| point.distance(nearest) <= NEIGHBOURHOOD).collect();
            Some(choice.map_or(nearest, |choice| near[choice % near.len()]))
        };
        all.iter().map(choose).collect()
    }
}
