use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::path::Path;

use simbraid_engine::{Length, RandomKey, Speed};
use simbraid_roads::{Grid, RoadMap, RoadMapConfig};

use super::*;

fn grid(columns: u32, rows: u32) -> Arc<Network> {
    let grid =
        Grid { columns, rows, spacing: Length(200.0), row_spacing: None, lanes: 1, speed: Speed(10.0), signals: false };
    RoadMapConfig { grid: Some(grid), ..Default::default() }.load().unwrap().network().clone()
}

fn dijkstra(network: &Network, graph: &Graph, surcharges: &[Cost], query: Query) -> Option<Vec<RoadId>> {
    let mut before = vec![None; graph.len()];
    let mut queue = BinaryHeap::from([Reverse((0, query.from.0, query.from.0))]);
    while let Some(Reverse((weight, stage, previous))) = queue.pop() {
        if before[stage as usize].is_some() {
            continue;
        }
        before[stage as usize] = Some(previous);
        if network.road_of(Stage(stage)) == query.to {
            let stages = std::iter::successors(Some(stage), |&at| before[at as usize].filter(|&before| before != at));
            return Some(stages.map(|at| network.road_of(Stage(at))).collect::<Vec<_>>().into_iter().rev().collect());
        }
        let steps = graph.steps(stage).iter();
        queue.extend(
            steps.map(|step| Reverse((weight + step.weight(step.surcharge(network, surcharges)), step.to, stage))),
        );
    }
    None
}

fn queries(network: &Network, class: VehicleClass, count: usize, seed: u64) -> Vec<Query> {
    let mut random = RandomKey::new(seed).stream();
    let mut below = |count: usize| random.below(count as u64) as u32;
    let mut query =
        || Query { from: Stage(below(network.stage_count())), to: RoadId(below(network.roads().len())), class };
    (0..count).map(|_| query()).collect()
}

#[test]
fn both_searches_find_the_routes_that_dijkstra_does() {
    let town = RoadMap::read(&Path::new(env!("CARGO_MANIFEST_DIR")).join("../../maps/helsinki.osm.pbf")).unwrap();
    for network in [town.network().clone(), grid(2, 2), grid(3, 9), grid(17, 14)] {
        let mut router = Router::new(&network);
        for seed in 0..6 {
            let class = [VehicleClass::Car, VehicleClass::Bus, VehicleClass::Bicycle][seed as usize % 3];
            let mut random = RandomKey::new(seed).named("surcharges").stream();
            let mut surcharge = |_| [0, 0, 0, random.below(3000) as Cost, 1 << 21][random.below(seed) as usize];
            let surcharges: Vec<_> = network.roads().iter().map(&mut surcharge).collect();
            let (graph, queries) = (Graph::new(&network, class), queries(&network, class, 300, seed));
            let expected: Vec<_> =
                queries.iter().map(|&query| dijkstra(&network, &graph, &surcharges, query)).collect();
            assert!(expected.iter().flatten().count() > 20, "{} roads", network.roads().len());
            router.set_surcharges(&surcharges);
            assert_eq!(router.routes(&queries), expected);
            let (mut guide, mut scratch) = (Guide::new(&network, class), Scratch::default());
            for _ in ["landmarks", "hierarchy"] {
                for (&query, expected) in queries.iter().zip(&expected) {
                    assert_eq!(&guide.route(&network, &surcharges, &mut scratch, query).0, expected);
                }
                guide.customise(&network, &surcharges);
            }
        }
    }
}

#[test]
fn only_many_queries_bring_the_hierarchy() {
    let network = grid(40, 40);
    let mut router = Router::new(&network);
    router.routes(&queries(&network, VehicleClass::Car, 5, 1));
    assert!(router.guides[0].shortcuts.is_none());
    router.routes(&queries(&network, VehicleClass::Car, 20_000, 2));
    assert!(router.guides[0].shortcuts.is_some());
}
