//! One run on several ranks, which are threads here. The conformance tests use MPI.

use std::num::NonZeroUsize;
use std::path::Path;
use std::sync::{Arc, Barrier, Mutex};

use simbraid::engine::{Ranks, Transport};
use simbraid::snapshot::Snapshot;
use simbraid::{Checkpoint, Override, Pipeline, Registry, Report, RunOptions};

use crate::project::{Project, repository};

struct Thread(usize, Arc<(Barrier, Mutex<Vec<Vec<u8>>>)>);

impl Transport for Thread {
    fn rank(&self) -> usize {
        self.0
    }

    fn size(&self) -> usize {
        self.1.1.lock().unwrap().len()
    }

    fn gather(&self, own: &[u8], _: bool) -> Vec<Vec<u8>> {
        let (barrier, table) = &*self.1;
        table.lock().unwrap()[self.0] = own.to_vec();
        barrier.wait();
        let all = table.lock().unwrap().clone();
        barrier.wait();
        all
    }

    fn abort(&self, reason: &str) -> ! {
        eprintln!("{reason}");
        std::process::exit(1)
    }
}

fn run(pipeline: &Pipeline, count: usize, out: &Path, resume: Option<&Path>) -> Report {
    let resume = resume.map(|path| Arc::new(Checkpoint::open(path).unwrap()));
    let options = RunOptions {
        out: Some(out.into()),
        overwrite: true,
        threads: NonZeroUsize::new(1),
        resume,
        ..RunOptions::default()
    };
    let meeting = Arc::new((Barrier::new(count), Mutex::new(vec![Vec::new(); count])));
    let ranks = |rank| Arc::new(Ranks::new(Thread(rank, meeting.clone())));
    std::thread::scope(|scope| {
        for rank in 1..count {
            let (ranks, options) = (ranks(rank), &options);
            scope.spawn(move || simbraid::follow(pipeline, options, ranks).unwrap());
        }
        let first = ranks(0);
        let report =
            simbraid::run(pipeline, &RunOptions { ranks: (count > 1).then(|| first.clone()), ..options.clone() });
        first.dismiss();
        report.unwrap()
    })
}

fn results(report: &Report) -> String {
    format!("{:?} {}{:?}", report.faults(), Snapshot::of(report).unwrap(), report.metrics)
}

fn load(path: &Path, changes: &[&str]) -> Pipeline {
    let overrides: Vec<_> = changes.iter().map(|change| Override::parse(change).unwrap()).collect();
    Pipeline::load(path, &overrides, &Registry::builtin()).unwrap_or_else(|errors| panic!("{errors}"))
}

#[test]
fn the_examples_give_on_three_ranks_what_they_give_on_one() {
    let out = tempfile::tempdir().unwrap();
    for name in
        ["city", "bus-line", "signal-control", "slow-zone", "morning", "test-drive", "hybrid", "emergency-brake"]
    {
        let pipeline = load(&repository().join(format!("pipelines/{name}.yaml")), &[]);
        assert_eq!(
            results(&run(&pipeline, 3, out.path(), None)),
            results(&run(&pipeline, 1, out.path(), None)),
            "{name}"
        );
    }
}

/// A town too full for its streets, in which drivers are diverted, rerouted, lifted and turned away.
const JAM: &str = "
version: 1
duration: 12min
checkpoints: {at: [5min]}
components:
  city:    {type: road-map, file: 'ROOT/maps/helsinki.osm.pbf'}
  demand:  {type: random-trips, map: city, rate: 15000/h}
  traffic: {type: traffic, map: city, step: 1s, teleport_after: 100s, max_depart_delay: 1min, rerouting: {share: 0.3}}
  choice:  {type: script, code: 'input detour: decision; fn on_detour(question) { random() < 0.5 }'}
  tracks:  {type: logger, step: 20s}
  lights:  {type: logger, step: 20s}
  roads:   {type: logger}
  notes:   {type: logger}
connections:
  - demand.trips -> traffic.trips
  - traffic.detour -> choice.detour
  - traffic.vehicles -> tracks
  - traffic.signals -> lights
  - traffic.roads -> roads
  - traffic.interventions -> notes
changes:
  - {at: 3min, input: traffic.commands, event: {command: close, road: Kaivokatu}}
  - {at: 8min, input: traffic.commands, event: {command: open, road: Kaivokatu}}
";

#[test]
fn a_jam_is_the_same_on_any_number_of_ranks_and_resumes_on_another() {
    let project = Project::with(&JAM.replace("ROOT", &repository().display().to_string()));
    let (pipeline, out) = (load(&project.path("p.yaml"), &[]), project.path("out"));
    let alone = run(&pipeline, 1, &project.path("alone"), None);
    for metric in ["teleports", "diverted", "rerouted", "cancelled"] {
        assert!(alone.metric("traffic", metric).unwrap().as_float() > Some(0.0), "{metric}");
    }
    assert_eq!(results(&run(&pipeline, 2, &out, Some(&project.path("alone")))), results(&alone));
    assert_eq!(results(&run(&pipeline, 5, &project.path("five"), None)), results(&alone));
    assert_eq!(results(&run(&pipeline, 1, &out, Some(&project.path("five")))), results(&alone));
}

/// People wait for gaps in the traffic, which only the rank that has the junction can see.
#[test]
fn people_on_foot_cross_the_borders() {
    let project = Project::with(
        "
version: 1
duration: 10min
checkpoints: {at: [4min]}
components:
  city:    {type: road-map, grid: {columns: 6, rows: 6, spacing: 40}}
  cars:    {type: random-trips, map: city, rate: 4000/h}
  people:  {type: random-trips, map: city, rate: 2000/h, types: {pedestrian: 1}}
  traffic: {type: traffic, map: city, step: 1s}
  walks:   {type: logger}
  walkers: {type: logger, step: 10s}
connections:
  - cars.trips -> traffic.trips
  - people.trips -> traffic.trips
  - traffic.walks -> walks
  - traffic.walkers -> walkers
",
    );
    let (pipeline, out) = (load(&project.path("p.yaml"), &[]), project.path("out"));
    let alone = run(&pipeline, 1, &project.path("alone"), None);
    assert!(alone.metric("traffic", "walks").unwrap().as_float() > Some(100.0));
    assert_eq!(results(&run(&pipeline, 3, &project.path("three"), None)), results(&alone));
    assert_eq!(results(&run(&pipeline, 4, &out, Some(&project.path("three")))), results(&alone));
}

#[test]
fn an_error_ends_every_rank() {
    let faulty = JAM.replace("ROOT", &repository().display().to_string()).replace("random() < 0.5", "throw \"lost\"");
    let project = Project::with(&faulty);
    let report = run(&load(&project.path("p.yaml"), &[]), 3, &project.path("out"), None);
    assert!(report.faults()[0].contains("`choice` failed at 180s"), "{:?}", report.faults());
}
