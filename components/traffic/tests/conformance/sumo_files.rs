//! Real SUMO scenarios as they are read, from `shared/data/roads/sumo`. Counts are SUMO 1.29's.

use std::path::{Path, PathBuf};

use simbraid_engine::{RandomKey, Time};
use simbraid_roads::RoadMap;
use simbraid_traffic::sumo::{Defaults, Schedule};
use simbraid_traffic::walking::Walkers;

/// The roads, links and signals of a scenario, and its vehicles and people from `start` to `end`.
fn counts(folder: &str, net: &str, files: &[&str], [start, end]: [f64; 2]) -> [usize; 5] {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../../shared/data/roads/sumo").join(folder);
    let files: Vec<_> = files.iter().map(|file| folder.join(file)).collect();
    let files: Vec<_> = files.iter().map(PathBuf::as_path).collect();
    let map = RoadMap::of_sumo(&folder.join(net), &files).unwrap();
    let [start, end] = [start, end].map(|seconds| Time::from_seconds(seconds).unwrap());
    let (defaults, mut trips, mut walks) = (Defaults { start, end: Some(end), ..Defaults::default() }, vec![], vec![]);
    let mut schedule = Schedule::read(&files, &map, &mut Vec::new(), defaults, RandomKey::new(1)).unwrap();
    schedule.due(end, &mut trips, &mut walks);
    let (network, mut walkers) = (map.network(), Walkers::new(map.network()));
    walks.into_iter().for_each(|walk| walkers.add(walk).unwrap());
    [network.roads().len(), network.links().len(), network.signals().len(), trips.len(), walkers.len()]
}

#[test]
fn each_scenario_holds_what_sumo_loads_from_it() {
    let bologna = [
        "acosta_vtypes.add.xml",
        "acosta_bus_stops.add.xml",
        "acosta_tls.add.xml",
        "acosta.rou.xml.gz",
        "acosta_busses.rou.xml.gz",
    ];
    assert_eq!(counts("bologna-acosta", "acosta_buslanes.net.xml.gz", &bologna, [0.0, 9000.0]), [178, 351, 7, 8779, 0]);
    let wildau = counts("wildau", "Netzmodell2.net.xml.gz", &["flows_SUMOV2.2.rou.xml"], [53990.0, 61000.0]);
    assert_eq!(wildau, [1426, 2290, 3, 2502, 20]);
    assert_eq!(counts("grid30", "grid.net.xml.gz", &["steady.rou.xml.gz"], [0.0, 900.0]), [3480, 13568, 900, 14400, 0]);
}
