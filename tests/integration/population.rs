//! A population's day: its states, its vehicles, the weather, through traffic and scripts.

use std::collections::{BTreeMap, BTreeSet};

use simbraid::engine::{Environment, Span, Time, Value};
use simbraid::{Pipeline, Registry};

use crate::project::Project;

pub type Row = BTreeMap<String, String>;

/// A town of 2 by 2 km whose population has these further settings, with a CSV logger on each of these ports.
pub fn town(settings: &str, logged: &[&str]) -> String {
    let name = |port: &str| port.split_once('.').unwrap().1.to_owned();
    let loggers: String =
        logged.iter().map(|port| format!("  {}: {{type: logger, format: csv}}\n", name(port))).collect();
    let connections: String = logged.iter().map(|port| format!("  - {port} -> {}\n", name(port))).collect();
    format!(
        "version: 1
duration: 24h
components:
  town: {{type: road-map, grid: {{columns: 5, rows: 5, spacing: 500m}}}}
  people: {{type: population, map: town, {settings}}}
  traffic: {{type: traffic, map: town, step: 1s}}
{loggers}connections:
  - people.trips -> traffic.trips
  - traffic.arrivals -> people.arrivals
{connections}"
    )
}

pub fn number(row: &Row, column: &str) -> f64 {
    row[column].parse().unwrap()
}

impl Project {
    #[track_caller]
    pub fn day(&self, arguments: &str) -> &Self {
        self.simbraid(&format!("run p.yaml --out out --overwrite {arguments}")).exits(0);
        assert_eq!(self.people("lost"), 0.0);
        self
    }

    pub fn people(&self, metric: &str) -> f64 {
        self.record()["components"]["people"][metric].as_f64().unwrap_or(f64::NAN)
    }

    pub fn rows(&self, logger: &str) -> Vec<Row> {
        let text = self.read(&format!("out/{logger}.csv"));
        csv::Reader::from_reader(text.as_bytes()).deserialize().map(Result::unwrap).collect()
    }
}

pub fn by_hour<'a>(rows: impl IntoIterator<Item = &'a Row>, column: &str) -> [f64; 24] {
    let mut counts = [0.0; 24];
    rows.into_iter().for_each(|row| counts[(number(row, column) / 3600.0) as usize % 24] += 1.0);
    counts
}

fn by_person(rows: Vec<Row>) -> BTreeMap<String, Vec<Row>> {
    let mut persons = BTreeMap::<_, Vec<_>>::new();
    rows.into_iter().for_each(|row| persons.entry(row["id"].clone()).or_default().push(row));
    persons
}

#[test]
fn a_weekday_has_the_papers_strata_two_peaks_and_a_working_day() {
    let project = Project::with(&town("size: 6000", &["people.journeys", "people.persons", "people.states"]));
    project.day("");
    assert!((2.5..4.0).contains(&project.people("trips_per_person")));
    assert!((6.0..9.0).contains(&(project.people("median_work_stay") / 3600.0)));
    let hours = by_hour(&project.rows("journeys"), "depart");
    let low = hours[9..15].iter().copied().fold(f64::MAX, f64::min);
    for peak in [6..9, 15..19] {
        assert!(hours[peak].iter().any(|&count| count > 1.2 * low), "{hours:?}");
    }
    let persons = project.rows("persons");
    for (stratum, share) in [("clerks", 0.2), ("industrial workers", 0.25), ("students", 0.1), ("unemployed", 0.05)] {
        assert!((persons.iter().filter(|row| row["stratum"] == stratum).count() as f64 / 6000.0 - share).abs() < 0.02);
    }
    let states = project.rows("states");
    for row in &states {
        let sum: f64 =
            ["physiological", "work", "chore", "relax", "travel"].map(|state| number(row, state)).iter().sum();
        assert!((sum - 1.0).abs() < 1e-9);
    }
    assert!(number(&states[3 * 4], "physiological") > 0.9 && number(&states[11 * 4], "work") > 0.5);
    // A run that starts at 11:00 finds the same city at work.
    let later = &project.day("--set start=11h --set duration=1s").rows("states")[0];
    assert!((number(later, "work") - number(&states[11 * 4], "work")).abs() < 0.04);
}

#[test]
fn stays_and_trips_join_up_and_a_car_is_where_its_owner_left_it() {
    let project = Project::with(&town("size: 800", &["people.journeys", "people.activities"]));
    let (stays, journeys) = (by_person(project.day("").rows("activities")), by_person(project.rows("journeys")));
    let mut drives = 0;
    for (id, journeys) in &journeys {
        for (journey, stays) in journeys.iter().zip(stays[id].windows(2)) {
            assert_eq!((&journey["from"], &journey["to"]), (&stays[0]["place"], &stays[1]["place"]));
            assert_eq!(number(&stays[0], "begin") + number(&stays[0], "duration"), number(journey, "depart"));
            assert_eq!(number(journey, "depart") + number(journey, "duration"), number(&stays[1], "begin"));
            assert_eq!(journey["purpose"], stays[1]["state"]);
        }
        for mode in ["car", "bicycle"] {
            let own: Vec<_> = journeys.iter().filter(|journey| journey["mode"] == mode).collect();
            own.windows(2).for_each(|pair| assert_eq!(pair[0]["to"], pair[1]["from"]));
            drives += own.len();
        }
    }
    assert!(drives > 500);
}

#[test]
fn nobody_is_lost_at_any_second_even_when_the_traffic_cancels_trips() {
    let settings = "size: 1500, taxis: 4, in_traffic: [walk, bicycle], buses: {every: 5min, capacity: 2}, events: {fair: {place: \
                    'x=900, y=1000', crowd: 300, begin: '07:20', end: '07:40'}}";
    let closures = ["row2", "column1"]
        .map(|road| format!("{{at: '07:10', input: traffic.commands, event: {{command: close, road: {road}}}}}"));
    let project = Project::with(&format!("{}start: 6h\nchanges: [{}]", town(settings, &[]), closures.join(", ")));
    let pipeline = Pipeline::load(&project.path("p.yaml"), &[], &Registry::builtin()).unwrap();
    let mut simulation = pipeline.build(&Environment::default()).unwrap();
    for second in 6 * 3600..9 * 3600 {
        simulation.run_until(Time::ZERO + Span::from_nanos(second * 1_000_000_000)).unwrap();
        assert_eq!(simulation.metric("people", "lost"), Some(Value::Int(0)), "at {second} s");
    }
    for metric in ["cancelled", "left_behind", "attended", "taxi_share"] {
        assert!(simulation.metric("people", metric).unwrap().as_float().unwrap() > 0.0, "{metric}");
    }
}

#[test]
fn those_in_a_vehicle_are_in_one_that_the_traffic_has() {
    let yaml = town("size: 1500, interval: 10min, through: {trips: 0}", &["people.whereabouts", "traffic.vehicles"]);
    let project = Project::with(&yaml);
    project.day("--set start=7h --set duration=2h --set vehicles.step=10min");
    let key = |row: &Row, column: &str| (row["time"].clone(), row[column].clone());
    let whereabouts = project.rows("whereabouts");
    assert_eq!(whereabouts.len(), 13 * 1500);
    assert!(whereabouts.iter().all(|row| row["place"].is_empty() != row["vehicle"].is_empty()));
    let drivers = whereabouts.iter().filter(|row| row["vehicle"] == row["id"] && row["car_at"].is_empty());
    let drivers: BTreeSet<_> = drivers.map(|row| key(row, "id")).collect();
    let cars: BTreeSet<_> =
        project.rows("vehicles").iter().filter(|row| row["type"] == "car").map(|row| key(row, "id")).collect();
    assert!(cars.len() > 20 && cars.is_subset(&drivers));
}

#[test]
fn slow_roads_delay_the_rest_of_the_day() {
    let project = Project::with(&town("size: 400, buses: {generate: false}, taxis: 0", &["people.journeys"]));
    let free = by_person(project.day("").rows("journeys"));
    project.write(
        "p.yaml",
        format!("{}changes: [{{at: 0s, input: traffic.speed_factor, value: 0.2}}]", project.read("p.yaml")),
    );
    let slow = by_person(project.day("").rows("journeys"));
    let mut delayed = 0;
    for (id, journeys) in free.iter().filter(|one| one.1.len() > 1 && one.1[0]["mode"] == "car") {
        let [before, after] = [journeys, &slow[id]];
        assert_eq!(before[0]["depart"], after[0]["depart"]);
        assert!(number(&after[0], "duration") > number(&before[0], "duration"));
        let lost = number(&after[0], "duration") - number(&before[0], "duration");
        delayed +=
            usize::from(after.get(1).is_some_and(|next| number(next, "depart") - number(&before[1], "depart") == lost));
    }
    assert!(delayed > 50, "{delayed}");
}

#[test]
fn snow_slows_the_cars_and_keeps_people_off_their_bicycles() {
    let project = Project::with(&town("size: 1500", &[]));
    let (speed, cycling) = (project.day("").people("mean_car_speed"), project.people("bicycle_share"));
    project.day("--set people.weather=Snow");
    // The table has 0.7 for the limits. Junctions cost the same time as before.
    assert!((0.69..0.8).contains(&(project.people("mean_car_speed") / speed)));
    assert!(project.people("bicycle_share") < 0.5 * cycling);
    project.simbraid("check p.yaml --set people.weather=rian").exits(2).says("did you mean `rain`?");
    project.write(
        "p.yaml",
        format!("{}changes: [{{at: 1h, input: people.weather, value: hail}}]", project.read("p.yaml")),
    );
    project.simbraid("check p.yaml").exits(2).says("unknown weather `hail`");
}

#[test]
fn through_traffic_crosses_from_edge_to_edge_at_the_given_hours() {
    let profile = (0..24).map(|hour| u8::from(hour == 8).to_string()).collect::<Vec<_>>().join(", ");
    let project = Project::with(&town(
        &format!("size: 1, through: {{trips: 900, trucks: 30%, profile: [{profile}]}}"),
        &["people.trips"],
    ));
    let through = |arguments| {
        let trips = project.day(arguments).rows("trips").into_iter();
        trips.filter(|row| row["id"].contains("through")).collect::<Vec<_>>()
    };
    let trips = through("");
    assert!((800..1000).contains(&trips.len()) && by_hour(&trips, "time")[8] >= trips.len() as f64 - 2.0);
    assert!((220..320).contains(&trips.iter().filter(|row| row["type"] == "truck").count()));
    // Of a street's four blocks, only the first and the last touch the edge, unless it runs along it.
    let is_at_edge =
        |road: &str| road.contains("#0") || road.contains("#3") || road.contains("0#") || road.contains("4#");
    assert!(trips.iter().all(|row| is_at_edge(&row["from"]) && is_at_edge(&row["to"])));
    let trips = through("--set people.through.gates=[row2&column0,row2&column4]");
    let ways: BTreeSet<_> = trips.iter().map(|row| format!("{} {}", row["from"], row["to"])).collect();
    assert_eq!(ways, ["row2#0 row2#3", "row2#3r row2#0r"].map(String::from).into());
}

#[test]
fn a_script_replaces_each_choice_but_cannot_use_a_car_that_is_elsewhere() {
    let script = r#"
        input activity: decision; input place: decision; input mode: decision;
        fn on_activity(q) { if q.suggested == "relax" { "chore" } else { q.suggested } }
        fn on_place(q) { if q.purpose == "chore" { "x=1000, y=700" } else { "" } }
        fn on_mode(q) { if q.purpose == "physiological" { "walk" } else { "car" } }"#;
    let yaml = town("size: 300", &["people.journeys"])
        .replace("connections:", "  mind: {type: script, file: s.rhai}\nconnections:");
    let ports = ["activity", "place", "mode"].map(|port| format!("  - people.{port} -> mind.{port}\n")).concat();
    let project = Project::new(&[("p.yaml", &format!("{yaml}{ports}")), ("s.rhai", script)]);
    let journeys = project.day("").rows("journeys");
    assert!(
        journeys
            .iter()
            .all(|row| row["purpose"] != "relax" && (row["purpose"] == "chore") == (row["to"] == "x=1000, y=700"))
    );
    assert!(journeys.iter().all(|row| row["purpose"] != "physiological" || row["mode"] == "walk"));
    for journeys in by_person(journeys).values() {
        let drives: Vec<_> = journeys.iter().filter(|row| row["mode"] == "car").collect();
        drives.windows(2).for_each(|pair| assert_eq!(pair[0]["to"], pair[1]["from"]));
    }
    assert!(project.people("car_share") > 0.1 && project.people("impossible_modes") > 100.0);
    project.write("s.rhai", script.replace("\"walk\"", "\"tram\""));
    project
        .simbraid("run p.yaml --out failed")
        .exits(1)
        .says("the answer to `mode` for `people")
        .says("unknown mode `tram`");
}

#[test]
fn a_population_without_a_traffic_keeps_its_own_time_but_half_a_loop_is_a_mistake() {
    let yaml = town("size: 500", &["people.journeys"]);
    let project = Project::with(&yaml.replace("  - traffic.arrivals -> people.arrivals\n", ""));
    project.simbraid("check p.yaml").exits(2).says("traffic.arrivals -> people.arrivals");
    project.write("p.yaml", yaml.lines().filter(|line| !line.contains("traffic")).collect::<Vec<_>>().join("\n"));
    let journeys = project.day("").rows("journeys");
    let drives: Vec<_> = journeys.iter().filter(|row| row["mode"] == "car").collect();
    assert!(drives.len() > 100);
    // The modes table has 30 km/h.
    assert!(drives.iter().all(|row| (number(row, "duration") - number(row, "distance") * 0.12).abs() <= 1.0));
}
