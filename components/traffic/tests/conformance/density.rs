//! Every OpenStreetMap file for an hour at five vehicles per lane-kilometre.

use simbraid_engine::*;
use simbraid_roads::RoadMap;
use simbraid_traffic::RandomTripsConfig;

use crate::harness::Scenario;
use crate::{JUNCTIONS, SEEDS, TOWNS, map};

/// Keeps `count` vehicles under way: for each that arrives, or finds no room to depart, it sends the next of a pool of trips.
#[derive(Clone)]
struct Refill {
    count: usize,
    roam: &'static str,
}

struct Refilling {
    settings: Refill,
    ports: ([Input; 3], Output),
    pool: Vec<[Text; 2]>,
    sent: usize,
}

impl Config for Refill {
    fn describe(&self, _: &mut Describe) -> Option<Interface> {
        let interface = Interface::new(Timing::OnEvents)
            .input(Port::events("pool", ["from", "to"].map(Field::text)).trigger(Trigger::React))
            .input(Port::events("arrivals", [Field::text("id")]).trigger(Trigger::React))
            .input(Port::events("interventions", [Field::text("kind")]).trigger(Trigger::React))
            .output(Port::events("trips", ["id", "from", "to", "roam"].map(Field::text)));
        Some(interface)
    }

    fn build(&self, build: &mut Build) -> Result<Box<dyn Component>> {
        let ports =
            ([build.input("pool")?, build.input("arrivals")?, build.input("interventions")?], build.output("trips")?);
        Ok(Box::new(Refilling { settings: self.clone(), ports, pool: Vec::new(), sent: 0 }))
    }
}

impl Component for Refilling {
    fn react(&mut self, io: &mut Io, _: Cause) -> Result<()> {
        let (([pool, arrivals, interventions], trips), mut events, mut due) = (self.ports, Events::default(), 0);
        if io.receive(pool, &mut events) {
            let [from, to] = [0, 1].map(|field| events.rows().column(field).texts());
            self.pool.extend(from.iter().zip(to).map(|(from, to)| [from.clone(), to.clone()]));
            due += self.settings.count;
        }
        if io.receive(arrivals, &mut events) {
            due += events.rows().len();
        }
        if io.receive(interventions, &mut events) {
            due += events.rows().column(0).texts().iter().filter(|kind| *kind == "cancel").count();
        }
        for _ in 0..due {
            let [from, to] = self.pool[self.sent % self.pool.len()].clone();
            let to = if self.settings.roam.is_empty() { to } else { Text::default() };
            io.emit(trips, [self.sent.to_string().into(), from, to, self.settings.roam.into()].map(Value::from))?;
            self.sent += 1;
        }
        Ok(())
    }

    fn save(&mut self) -> Result<Vec<u8>> {
        Ok(Vec::new())
    }

    fn restore(&mut self, _: &[u8]) -> Result<()> {
        Ok(())
    }
}

/// What went wrong in the hour, if anything did.
fn an_hour(file: &str, roam: &'static str, step: &'static str, seed: u64) -> Option<String> {
    let roads = RoadMap::read(&map(file)).unwrap();
    let metres: f64 = roads.network().lanes().iter().map(|lane| f64::from(lane.length)).sum();
    let count = (metres * 5.0 / 1000.0).ceil() as usize;
    let scenario = Scenario { step, tracked: false, ..Scenario::new() }.recording("interventions").lasting("1h");
    let scenario = scenario.set("max_depart_delay", "5s");
    let mut system = scenario.system(map(file));
    system.add("pool", RandomTripsConfig { map: "city".into(), count: 2000 + 3 * count as u64, ..Default::default() });
    system.add("refill", Refill { count, roam }).connect("pool.trips", "refill.pool");
    system
        .connect("traffic.arrivals", "refill.arrivals")
        .connect("traffic.interventions", "refill.interventions")
        .connect("refill.trips", "traffic.trips");
    let outcome = scenario.finish(system.plan().unwrap().build(&Environment { seed, ..Default::default() }).unwrap());
    let steps = 3600.0 / step.parse::<Span>().unwrap().seconds();
    let held = outcome.metric("vehicle_updates") / steps / count as f64;
    let [teleports, overlaps] = ["teleports", "overlaps"].map(|name| outcome.count(name));
    let mut lifted = outcome.rows("interventions").iter().filter(|row| row.text("kind") == "teleport");
    let first = lifted.next().map(|row| (row.time, row.text("road"), row.text("cause")));
    (held < 0.85 || teleports + overlaps > 0).then(|| {
        format!(
            "{file}, seed {seed}: {held:.2} of {count} under way, {overlaps} overlaps, {teleports} teleports {first:?}"
        )
    })
}

#[track_caller]
fn assert_none(faults: impl Iterator<Item = Option<String>>) {
    let faults: Vec<_> = faults.flatten().collect();
    assert!(faults.is_empty(), "{}", faults.join("\n"));
}

#[test]
fn every_town_holds_roaming_vehicles_with_no_teleport_and_no_overlap() {
    assert_none(TOWNS.iter().map(|town| an_hour(town.0, "walk", "1s", 1)));
}

#[test]
fn every_town_holds_random_trips_with_no_teleport_and_no_overlap() {
    assert_none(TOWNS.iter().map(|town| an_hour(town.0, "", "1s", 1)));
}

#[test]
fn every_awkward_junction_holds_random_trips_with_no_teleport_and_no_overlap() {
    let files = JUNCTIONS.map(|name| format!("junctions/{name}.osm.gz"));
    assert_none(files.iter().flat_map(|file| SEEDS.map(|seed| an_hour(file, "", "500ms", seed))));
}
