//! Buses, the metro, taxis, and the crowds of events.

use crate::population::{Row, number, town};
use crate::project::Project;

/// `count` persons at the west end of a long street go to an event at 08:00 at its east end, and leave it at 09:00.
fn commuters(count: usize, mode: &str, settings: &str) -> Project {
    let event = format!(
        "{{place: 'x=7900, y=0', crowd: {count}, begin: 8h, end: 9h, modes: {{{mode}: 1}}, exit_rate: 1000/s}}"
    );
    let settings = format!(
        "persons: people.csv, buses: {{generate: false}}, through: {{trips: 0}}, events: {{show: {event}}}, {settings}"
    );
    let yaml = town(&settings, &["people.journeys", "people.halts", "people.crowds", "traffic.arrivals"]);
    let yaml = yaml.replace("columns: 5, rows: 5, spacing: 500m", "columns: 5, rows: 2, spacing: 2km");
    let people = format!("stratum,home,car\n{}", "unemployed,x=100 y=0,yes\n".repeat(count));
    Project::new(&[("p.yaml", &yaml.replace("duration: 24h", "start: 2h\nduration: 11h")), ("people.csv", &people)])
}

fn from_the_show(project: &Project) -> Vec<Row> {
    project.rows("journeys").into_iter().filter(|row| row["from"] == "show").collect()
}

#[test]
fn a_crowd_leaves_in_as_many_trains_as_it_fills() {
    let line = "lines: {m: {mode: metro, stops: [x=100 y=0, x=7900 y=0], every: 5min, first: '03:02', capacity: 100, speed: 26m/s}}";
    let project = commuters(250, "metro", line);
    project.day("");
    // The trains of 09:02, 09:07 and 09:12 take 100, 100 and 50.
    assert_eq!((project.people("attended"), project.people("clearance_time")), (250.0, 720.0));
    let crowd = &project.rows("crowds")[0];
    assert_eq!(number(crowd, "mean_time"), (100.0 * 120.0 + 100.0 * 420.0 + 50.0 * 720.0) / 250.0);
    let halts = project.rows("halts");
    let leaving = halts.iter().filter(|row| row["line"] == "m back" && number(row, "boarded") > 0.0);
    let leaving: Vec<_> =
        leaving.map(|row| ["time", "load", "left_behind"].map(|column| number(row, column))).collect();
    assert_eq!(leaving[..3], [[32520.0, 100.0, 150.0], [32820.0, 100.0, 50.0], [33120.0, 50.0, 0.0]]);
    // 7800 m take 300 s, and stopping 10 s.
    assert!(from_the_show(&project).iter().all(|row| number(row, "duration") == number(row, "wait") + 310.0));
}

#[test]
fn riders_take_the_line_that_is_published_to_arrive_first_and_change_where_they_must() {
    let line =
        |name: &str, stops: &str, more: &str| format!("{name}: {{mode: metro, stops: [{stops}], first: 3h, {more}}}");
    let slow = line("slow", "x=100 y=0, x=7900 y=0", "speed: 5m/s, every: 2min");
    let halves =
        [line("west", "x=100 y=0, x=4000 y=0", "every: 5min"), line("east", "x=4000 y=100, x=7900 y=0", "every: 5min")];
    let project = commuters(20, "metro", &format!("lines: {{{slow}, {}}}", halves.join(", ")));
    assert!(from_the_show(project.day("")).iter().all(|row| row["rides"] == "2"));
    assert!(from_the_show(project.day("--set people.lines.slow.speed=15m/s")).iter().all(|row| row["rides"] == "1"));
    let thirds = [("a", 100, 2600), ("b", 2600, 5200), ("c", 5200, 7900)];
    let thirds = thirds.map(|(name, from, to)| line(name, &format!("x={from} y=0, x={to} y=0"), ""));
    let rides: Vec<_> = from_the_show(commuters(5, "metro", &format!("lines: {{{}}}", thirds.join(", "))).day(""));
    assert_eq!(rides.iter().map(|row| row["rides"].as_str()).collect::<Vec<_>>(), ["3"; 5]);
}

#[test]
fn buses_drive_in_the_traffic_never_leave_early_and_are_late_when_it_is_slow() {
    let project = commuters(30, "bus", "lines: {b: {stops: [x=100 y=0, x=3000 y=0, x=7900 y=0], every: 10min}}");
    let delays = |project: &Project| {
        let halts = project.day("").rows("halts").into_iter().filter(|row| row["stop"] == "x=3000 y=0");
        halts.map(|row| number(&row, "delay")).collect::<Vec<_>>()
    };
    assert!(delays(&project).iter().all(|&delay| delay == 0.0));
    assert_eq!(from_the_show(&project).len(), 30);
    let hops: Vec<_> = project.rows("arrivals").into_iter().filter(|row| row["id"] == "people.b.3").collect();
    assert!(
        (number(&hops[0], "distance") - 2900.0).abs() < 20.0 && (number(&hops[1], "distance") - 4900.0).abs() < 20.0
    );
    project.write(
        "p.yaml",
        format!("{}changes: [{{at: 2h, input: traffic.speed_factor, value: 0.4}}]", project.read("p.yaml")),
    );
    assert!(delays(&project).iter().all(|&delay| delay > 150.0));
}

#[test]
fn those_whom_the_last_bus_leaves_behind_walk_home() {
    let line = "lines: {b: {stops: [x=100 y=0, x=7900 y=0], departures: ['06:00', '06:30', '07:00', '07:10', '07:20', '07:30', '09:05'], capacity: 6}}";
    let project = commuters(10, "bus", line);
    let mut rides: Vec<_> = from_the_show(project.day("")).iter().map(|row| number(row, "rides")).collect();
    rides.sort_by(f64::total_cmp);
    assert_eq!((rides, project.people("stranded")), ([[0.0; 4].as_slice(), &[1.0; 6]].concat(), 4.0));
    assert!(from_the_show(&project).iter().all(|row| (row["mode"] == "walk") == (row["rides"] == "0")));
}

#[test]
fn those_who_find_no_room_walk_once_that_is_quicker_than_their_wait() {
    let line = "lines: {m: {mode: metro, stops: [x=100 y=0, x=7900 y=0], every: 50min, first: '00:50', capacity: 4}}";
    let project = commuters(20, "metro", line);
    project.day("--set people.events.show.begin=4h --set start=0s --set duration=15h");
    // The walk takes 122 minutes. Trains leave at 09:10, 10:00 and 10:50, and the next would make the wait 160.
    let rides: Vec<_> = from_the_show(&project).iter().map(|row| [number(row, "rides"), number(row, "wait")]).collect();
    assert_eq!(rides.iter().filter(|ride| ride[0] == 1.0).count(), 12);
    assert!(rides.iter().filter(|ride| ride[0] == 0.0).all(|ride| ride[1] == 6600.0) && rides.len() == 20);
}

#[test]
fn a_taxi_carries_one_fare_at_a_time() {
    let project = commuters(3, "taxi", "taxis: 1");
    let mut waits: Vec<_> = from_the_show(project.day("")).iter().map(|row| number(row, "wait")).collect();
    waits.sort_by(f64::total_cmp);
    // There and back is 15.6 km at 50 km/h or a little less.
    assert_eq!(waits.len(), 3);
    assert!(waits.windows(2).all(|pair| (1100.0..1700.0).contains(&(pair[1] - pair[0]))), "{waits:?}");
}

#[test]
fn more_cars_take_longer_to_leave_and_the_gates_limit_those_on_foot() {
    let [few, many] = [100, 600].map(|count| commuters(count, "car", "taxis: 0").day("").people("clearance_time"));
    assert!(few > 60.0 && many > 3.0 * few, "{few} {many}");
    let project = commuters(101, "walk", "taxis: 0");
    assert_eq!(project.day("--set people.events.show.exit_rate=0.5/s").people("clearance_time"), 200.0);
}

#[test]
fn an_event_that_cannot_be_held_says_why() {
    let project = commuters(10, "bus", "taxis: 0");
    let check = |change: &str| project.simbraid(&format!("check p.yaml --set people.events.show.{change}")).exits(2);
    check("crowd=10").says("10 are to go to `show` by `bus`, and only 0 can");
    check("crowd=11").says("only 10 persons are free");
    check("modes.car=0.2").says("the shares of the modes add up to 120%");
    check("place=x=5000,y=1000").says("no road reaches `x=5000,y=1000`");
    check("end=7h").says("must end after it begins");
}
