//! Finds roads by what users call them, and by position. Each index is built on first use.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use rstar::RTree;
use rstar::primitives::{GeomWithData, Line};
use rustc_hash::FxHashMap;
use simbraid_engine::{Error, Result, Text};

use crate::geometry::Point;
use crate::network::{Network, RoadId};

type Segment = GeomWithData<Line<[f64; 2]>, RoadId>;

#[derive(Debug, Default)]
pub(crate) struct Directory {
    ids: OnceLock<FxHashMap<Text, RoadId>>,
    /// Street names in lower case, and the ids of ways.
    groups: OnceLock<BTreeMap<String, Vec<RoadId>>>,
    segments: OnceLock<RTree<Segment>>,
}

fn numbered(network: &Network) -> impl Iterator<Item = (RoadId, &crate::Road)> {
    (0..).map(RoadId).zip(network.roads())
}

impl Directory {
    pub(crate) fn find(&self, network: &Network, text: &str) -> Result<&[RoadId]> {
        let ids = self.ids.get_or_init(|| numbered(network).map(|(id, road)| (road.id.clone(), id)).collect());
        if let Some(road) = ids.get(text.trim()) {
            return Ok(std::slice::from_ref(road));
        }
        let group = self.groups.get_or_init(|| groups(network)).get(&text.trim().to_lowercase());
        group.map(Vec::as_slice).ok_or_else(|| {
            let names = network.roads().iter().flat_map(|road| [&road.name, &road.id]);
            let mut names: Vec<_> = names.filter(|name| !name.is_empty()).collect();
            names.sort_unstable();
            names.dedup();
            Error::unknown("road", text, names)
        })
    }

    /// The road with a lane nearest to `point`, and the nearest point of that lane.
    pub(crate) fn nearest(&self, network: &Network, point: Point) -> Option<(RoadId, Point)> {
        let tree = self.segments.get_or_init(|| {
            let lanes = numbered(network).flat_map(|(id, road)| road.lanes().map(move |lane| (id, lane)));
            let segments = lanes.flat_map(|(road, lane)| {
                let segments = network.lane_path(lane).segments();
                segments.map(move |(a, b)| Segment::new(Line::new([a.x, a.y], [b.x, b.y]), road))
            });
            RTree::bulk_load(segments.collect())
        });
        let segment = tree.nearest_neighbor([point.x, point.y])?;
        let [x, y] = segment.geom().nearest_point(&[point.x, point.y]);
        Some((segment.data, Point::new(x, y)))
    }
}

fn groups(network: &Network) -> BTreeMap<String, Vec<RoadId>> {
    let named = numbered(network).filter(|(_, road)| !road.name.is_empty());
    let names = named.map(|(id, road)| (road.name.trim().to_lowercase(), id));
    let ways = network.aliases.iter().map(|&(way, road)| (way.to_string(), road));
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for (name, road) in names.chain(ways) {
        let group = groups.entry(name).or_default();
        if group.last() != Some(&road) {
            group.push(road);
        }
    }
    groups
}
