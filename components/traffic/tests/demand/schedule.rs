//! Who departs when, and where they go.

use simbraid_traffic::demand::{Ends, Finish, StartLane, StartPosition, StartSpeed, Trip, Way};
use simbraid_traffic::sumo::Defaults;

use crate::{Demand, assert_refused, at};

const ROUTE: &str = r#"<route id="r" edges="wj je"/>"#;

fn departures(trips: &[Trip]) -> Vec<(&str, f64)> {
    trips.iter().map(|trip| (trip.id.as_str(), trip.requested.seconds())).collect()
}

fn way(demand: &Demand, trip: &Trip) -> String {
    let (Way::Route(roads) | Way::Through(roads)) = &trip.way;
    let ids: Vec<_> = roads.iter().map(|&road| demand.map.network()[road].id.as_str()).collect();
    ids.join(if matches!(trip.way, Way::Route(_)) { " " } else { " .. " })
}

#[test]
fn departures_come_in_order_of_time_and_then_of_the_file() {
    let mut demand = Demand::of(&format!(
        r#"{ROUTE}<vehicle id="late" route="r" depart="0:01:00"/><flow id="f" route="r" begin="0" end="61" period="30"/>
        <trip id="t" from="sj" to="jw" depart="30"/>"#
    ));
    assert_eq!(departures(&demand.until(at(30.0)).0), [("f.0", 0.0), ("f.1", 30.0), ("t", 30.0)]);
    assert!(!demand.schedule.is_spent());
    assert_eq!(departures(&demand.trips()), [("late", 60.0), ("f.2", 60.0)]);
    assert!(demand.schedule.is_spent());
}

#[test]
fn flows_in_a_run_that_starts_late_depart_as_in_sumo() {
    // From SUMO 1.29 with `--begin 100 --end 1000`.
    let cases: [(&str, &[f64]); 5] = [
        (r#"begin="0" end="300" period="70""#, &[140.0, 210.0, 280.0]),
        (r#"begin="0" end="300" number="4""#, &[150.0, 225.0]),
        (r#"number="3""#, &[100.0, 400.0, 700.0]),
        (r#"begin="200" number="3""#, &[200.0, 466.666, 733.332]),
        (r#"begin="0" number="3" vehsPerHour="36""#, &[100.0, 200.0]),
    ];
    for (timing, expected) in cases {
        let defaults = Defaults { start: at(100.0), end: Some(at(1000.0)), ..Defaults::default() };
        let elements =
            format!(r#"{ROUTE}<vehicle id="early" route="r" depart="99"/><flow id="f" route="r" {timing}/>"#);
        let trips = Demand::with(&elements, defaults).unwrap().trips();
        assert_eq!(trips.iter().map(|trip| trip.requested.seconds()).collect::<Vec<_>>(), expected, "{timing}");
        assert_eq!(trips[0].id, "f.0");
    }
}

#[test]
fn random_flows_keep_their_rate_and_resume_where_they_were() {
    for (rate, whole_seconds) in [(r#"probability="0.4""#, true), (r#"period="exp(0.4)""#, false)] {
        let elements = format!(r#"{ROUTE}<flow id="f" route="r" end="10000" {rate}/>"#);
        let (mut first, mut second) = (Demand::of(&elements), Demand::of(&elements));
        let early = first.until(at(5000.0)).0.len();
        second.schedule.resume(first.schedule.cursor());
        let rest = first.trips();
        assert_eq!(departures(&rest), departures(&second.trips()));
        // Four deviations of a Poisson count with mean 4000.
        assert!((early + rest.len()).abs_diff(4000) < 253, "{rate}");
        assert_eq!(rest.iter().all(|trip| trip.requested.seconds().fract() == 0.0), whole_seconds);
    }
}

#[test]
fn distributions_are_drawn_by_weight_for_each_vehicle() {
    let mut demand = Demand::of(&format!(
        r#"{ROUTE}<vType id="a"/><vTypeDistribution id="mix" vTypes="a" probabilities="3"><vType id="b"/></vTypeDistribution>
        <routeDistribution id="d"><route refId="r" probability="1"/><route edges="sj je" probability="4"/>
            <route edges="ej jw" probability="0"/></routeDistribution>
        <flow id="f" type="mix" route="d" end="100" number="2000"/>"#
    ));
    let trips = demand.trips();
    let count = |test: &dyn Fn(&Trip) -> bool| trips.iter().filter(|trip| test(trip)).count();
    assert!(count(&|trip| demand.types[usize::from(trip.kind.0)].id == "a").abs_diff(1500) < 80);
    assert!(count(&|trip| way(&demand, trip) == "sj je").abs_diff(1600) < 80);
    assert_eq!(count(&|trip| way(&demand, trip) == "ej jw"), 0);
}

#[test]
fn a_way_is_given_by_a_route_edges_stops_districts_or_junctions() {
    let mut demand = Demand::of(
        r#"<taz id="south-west" edges="sj wj"/>
        <vehicle id="a" depart="0"><routeDistribution last="0"><route cost="9" edges="sj jw"/></routeDistribution></vehicle>
        <vehicle id="b" depart="0" departEdge="1"><route edges="sj jw"/></vehicle>
        <trip id="c" depart="0" from="wj " via="wj" to="je"/>
        <trip id="d" depart="0" from="wj"><stop edge="je" duration="1"/></trip>
        <trip id="e" depart="0" fromTaz="south-west" to="je"/>
        <trip id="f" depart="0" fromJunction="S" toJunction="W"/>"#,
    );
    let ways: Vec<_> = demand.trips().iter().map(|trip| way(&demand, trip)).collect();
    assert_eq!(ways, ["sj jw", "jw", "wj .. je", "wj .. je", "wj .. je", "sj .. jw"]);
}

#[test]
fn a_trip_starts_and_ends_as_it_says_or_else_as_in_sumo() {
    let trips = Demand::of(
        r#"<trip id="a" depart="0" from="ej" to="jw"/>
        <trip id="b" depart="0" from="ej" to="jw" departLane="1" departPos="-30" departSpeed="4" arrivalPos="-10"/>"#,
    )
    .trips();
    assert_eq!(trips[0].ends, Ends { speed: StartSpeed::Average, ..Ends::default() });
    let (lane, position) = (StartLane::Number(1), StartPosition::At(70.0));
    assert_eq!(trips[1].ends, Ends { lane, position, speed: StartSpeed::Given(4.0), finish: Finish::At(90.0) });
}

#[test]
fn timetables_move_with_each_departure() {
    let mut demand = Demand::of(
        r#"<busStop id="s" lane="je_1" startPos="20" endPos="40"/>
        <route id="line" edges="wj je"><stop busStop="s" until="30"/></route>
        <vehicle id="of route" route="line" depart="100"/>
        <vehicle id="own" depart="101"><route edges="wj je"><stop edge="je" until="150" parking="true"/></route></vehicle>
        <flow id="f" from="wj" to="je" begin="200" period="60" number="2"><stop busStop="s" until="230" duration="5"/></flow>"#,
    );
    let stops: Vec<_> = demand.trips().into_iter().flat_map(|trip| trip.stops).collect();
    assert_eq!(
        stops.iter().map(|stop| stop.until.unwrap().seconds()).collect::<Vec<_>>(),
        [130.0, 150.0, 230.0, 290.0]
    );
    assert_eq!(
        (stops[0].range, stops[0].parking, stops[1].parking, stops[2].duration),
        ([20.0, 40.0], false, true, 5.0)
    );
    // The first lane of the edge is a pavement.
    assert_eq!(stops[1].lane, demand.map.lane_with_id("je_1").unwrap());
}

#[test]
fn loops_are_kept_and_what_only_watches_or_decorates_passes() {
    let demand = Demand::of(
        r#"<e1Detector id="d" lane="sj_0" pos="-5" freq="60" file="x"/><laneAreaDetector id="a" lane="sj_0" file="x"/>
        <edgeData id="e" file="x"/><poly id="p" shape="0,0 1,1"><param key="a" value="b"/></poly>"#,
    );
    let [detector] = demand.schedule.detectors() else { panic!() };
    assert_eq!((detector.id.as_str(), detector.position, detector.period), ("d", 195.0, Some(60.0)));
}

#[test]
fn a_way_that_cannot_be_driven_is_an_error_at_its_vehicle() {
    let vehicle = |attributes, inside| {
        format!("<vType id=\"t\" vClass=\"truck\"/>\n<vehicle id=\"v\" depart=\"0\" {attributes}>{inside}</vehicle>")
    };
    let cases = [
        ("", r#"<route edges="wj jw"/>"#, "the edge `wj` has no connection to `jw`"),
        (r#"type="t""#, r#"<route edges="sj jw"/>"#, "from the edge `sj` to `jw` is open to `truck`"),
        (r#"departLane="0""#, r#"<route edges="ej jw"/>"#, "`departLane` on the edge `ej`"),
        (
            "",
            r#"<route edges="wj je"/><stop edge="sj" duration="1"/>"#,
            "stop 1, on the edge `sj`, is not on the route",
        ),
        ("", r#"<route edges="wj je"/><stop lane="je_0" duration="1"/>"#, "its stop on the edge `je`"),
        (r#"type="u""#, "", "unknown vehicle type `u`"),
        (r#"route="q""#, "", "unknown route `q`"),
        ("", "", "needs a route"),
    ];
    for (attributes, inside, cause) in cases {
        assert_refused(&vehicle(attributes, inside), &["routes.xml:3:1", cause]);
    }
    assert_refused(&vehicle("", r#"<stop busStop="s" duration="1"/>"#), &["routes.xml:3:29", "unknown busStop `s`"]);
}

#[test]
fn what_would_change_the_result_is_refused_by_name() {
    let cases = [
        (r#"<trip id="t" depart="triggered" from="wj" to="je"/>"#, "triggered"),
        (r#"<trip id="t" depart="0" from="wj" to="je" arrivalSpeed="0"/>"#, "arrivalSpeed"),
        (r#"<trip id="t" depart="0" from="wj"><stop edge="je" speed="3"/></trip>"#, "speed"),
        (r#"<person id="p" depart="0"><ride from="wj" to="je" lines="1"/></person>"#, "<ride>"),
        (
            r#"<variableSpeedSign id="s" lanes="wj_0"><step time="0" speed="3"/></variableSpeedSign>"#,
            "variableSpeedSign",
        ),
        (r#"<container id="c" depart="0"/>"#, "container"),
    ];
    for (elements, name) in cases {
        assert_refused(elements, &["routes.xml:2:", name, "not modelled"]);
    }
}

#[test]
fn demand_beyond_the_limits_is_refused() {
    assert_refused(r#"<flow id="f" from="wj" to="je" end="1e9" period="1"/>"#, &["limit"]);
    assert_refused(r#"<flow id="f" from="wj" to="je" end="0" number="9000000"/>"#, &["limit"]);
    assert_refused(r#"<flow id="f" from="wj" to="je" period="0"/>"#, &["a millisecond"]);
    assert_refused(r#"<route id="r" edges="wj je" repeat="2000000000"/>"#, &["limit"]);
    assert_refused(&r#"<trip id="t" depart="0" from="wj" to="je"/>"#.repeat(2), &["defined twice"]);
}
