//! SUMO configurations, run and converted.

use serde_json::Value as Json;

use crate::project::Project;

const NET: &str = include_str!("../../components/roads/tests/roads/crossroads.net.xml");
const ROUTES: &str = r#"<routes>
    <flow id="east" from="wj" to="je" begin="100" end="160" period="6"/>
    <person id="p" depart="100" departPos="10"><walk from="je" to="ej"/></person>
</routes>"#;
const LOOPS: &str =
    r#"<additional><inductionLoop id="d" lane="wj_0" pos="50" period="400" file="d.xml"/></additional>"#;

/// A scenario in the folder `$in`, with these options on line 5 of its configuration.
fn scenario(options: &str) -> Project {
    let configuration = format!(
        r#"<configuration>
    <input><net-file value="a.net.xml"/><route-files value="a.rou.xml"/><additional-files value="loops.xml, shapes.xml"/></input>
    <time><begin value="0:01:40"/><end value="500"/></time>
    <report><verbose value="true"/><tripinfo-output value="x.xml"/><scale value="1.0"/></report>
{options}
</configuration>"#
    );
    Project::new(&[
        ("$in/a.sumocfg", &configuration),
        ("$in/a.net.xml", NET),
        ("$in/a.rou.xml", ROUTES),
        ("$in/loops.xml", LOOPS),
        ("$in/shapes.xml", r#"<additional><poi id="p" x="0" y="0"/></additional>"#),
    ])
}

fn run(project: &Project, arguments: &str) -> Json {
    project.simbraid(&format!("run {arguments} --out out --overwrite")).exits(0);
    project.inspect("out")
}

#[test]
fn a_configuration_runs_with_a_logger_for_each_thing_in_it() {
    let project = scenario(r#"<fcd-output value="fcd.xml"/>"#);
    let result = run(&project, "$in/a.sumocfg");
    let traffic = &result["components"]["traffic"];
    assert_eq!([&traffic["arrived"], &traffic["walks"], &traffic["overlaps"], &traffic["walking"]], [10, 1, 0, 0]);
    let tables = ["detectors", "tracks", "trips", "walkers", "walks"].map(|name| format!("{name}.parquet"));
    assert!(tables.iter().all(|name| result["tables"][name]["rows"].as_u64() > Some(0)), "{result}");
    assert_eq!(run(&project, "$in/a.sumocfg --set duration=7s")["components"]["traffic"]["departed"], 2);
}

#[test]
fn a_converted_pipeline_gives_the_same_result_wherever_it_is_saved() {
    let project = scenario(r#"<seed value="7"/><step-length value=".5"/><default.carfollowmodel value="IDM"/>"#);
    let pipeline = project.simbraid("convert $in/a.sumocfg").exits(0).says("model: idm").says("step: 0.5s").text;
    assert!(!pipeline.contains("shapes.xml"));
    project.write("elsewhere/p.yaml", pipeline);
    project.write("over.yaml", "version: 1\nextends: $in/a.sumocfg\n");
    let direct = run(&project, "$in/a.sumocfg");
    assert_eq!(direct["seed"], 7);
    assert_eq!([run(&project, "elsewhere/p.yaml"), run(&project, "over.yaml")], [direct.clone(), direct.clone()]);
    assert_ne!(run(&project, "$in/a.sumocfg --seed 8")["tables"], direct["tables"]);
}

#[test]
fn every_option_that_would_change_the_result_is_named() {
    let project =
        scenario(r#"<lateral-resolution value="0.8"/><device.bluelight.probability value="1"/><sead value="1"/>"#);
    let outcome = project.simbraid("check $in/a.sumocfg").exits(2).says("a.sumocfg:5:1").says("3 errors");
    outcome.says("`lateral-resolution`").says("`device.bluelight.probability`").says("did you mean `seed`?");
    project.simbraid("convert $in/a.rou.xml").exits(2).says("`.sumocfg`");
}

#[test]
fn a_mistake_in_a_route_file_is_shown_there_by_check() {
    let project = scenario("");
    project.write("$in/a.rou.xml", ROUTES.replace("to=\"je\" begin", "to=\"jee\" begin"));
    project.simbraid("check $in/a.sumocfg").exits(2).says("a.rou.xml:2:5").says("unknown edge `jee`");
}

#[test]
fn a_trip_without_a_route_is_cancelled_only_if_route_errors_are_ignored() {
    for (ignored, status) in [(false, 1), (true, 0)] {
        let project = scenario(&format!(r#"<ignore-route-errors value="{ignored}"/>"#));
        project.write("$in/a.rou.xml", r#"<routes><trip id="t" depart="100" from="je" to="wj"/></routes>"#);
        project.simbraid("run $in/a.sumocfg").exits(status).says(if ignored { "cancelled 1" } else { "trip `t`" });
    }
}

#[test]
fn vehicles_wait_for_someone_who_is_on_a_crossing() {
    // The crossing has green from 144 s, with the turn into it. At 0.18 m/s it takes 36 s to cross.
    let car = r#"<trip id="t" depart="130" from="sj" to="je"/>"#;
    let person = r#"<person id="p" depart="135"><walk from="je" to="ej" speed="0.2"/></person>"#;
    let [alone, held] = ["", person].map(|person| {
        let project = scenario("");
        project.write("$in/a.rou.xml", format!("<routes>{person}{car}</routes>"));
        run(&project, "$in/a.sumocfg")["components"]["traffic"]["mean_duration"].as_f64().unwrap()
    });
    assert!(held > alone + 15.0, "{alone} {held}");
}

#[test]
fn a_trip_of_the_type_pedestrian_is_walked() {
    let pipeline = "
version: 1
components:
  map: {type: road-map, file: $$in/a.net.xml}
  demand: {type: replay, file: trips.csv}
  traffic: {type: traffic, map: map}
  log: {type: logger, format: csv, columns: [id, distance]}
connections:
  - demand.events -> traffic.trips
  - traffic.walks -> log
";
    let project = scenario("");
    project.write("p.yaml", pipeline);
    project.write("trips.csv", "time,id,type,route\n0,ann,pedestrian,je\n");
    let log = project.log("");
    let distance: f64 = log.trim().rsplit_once(",ann,").unwrap().1.parse().unwrap();
    assert!((distance - 100.0).abs() < 1e-6, "{log}");
}

#[test]
fn a_configurations_map_is_inspected_and_a_random_seed_is_refused() {
    scenario("").simbraid("inspect $in/a.sumocfg --geojson").exits(0).says("FeatureCollection");
    scenario(r#"<random value="true"/>"#).simbraid("check $in/a.sumocfg").exits(2).says("--seed");
}

/// When a driver of this type arrives who must join a stream without gaps, which lasts until 490 s.
fn arrival_from_the_side_road(attributes: &str) -> f64 {
    let project = scenario("");
    let signal = r#"<tlLogic id="lights" type="static" programID="1"><phase duration="9" state="GggGr"/></tlLogic>"#;
    project.write("$in/loops.xml", format!("<additional>{signal}</additional>"));
    let routes = format!(
        r#"<routes><vType id="even" sigma="0" speedDev="0"/><vType id="own" {attributes}/>
        <flow id="main" type="even" from="wj" to="je" begin="100" end="490" period="2" departSpeed="max"/>
        <trip id="side" type="own" from="sj" to="je" depart="100"/></routes>"#
    );
    project.write("$in/a.rou.xml", routes);
    run(&project, "$in/a.sumocfg --set duration=500s --set traffic.teleport_after=never --set trips.format=csv");
    let trips = crate::bench::Log::parse(&project.read("out/trips.csv"));
    trips.column("time")[trips.texts("id").iter().position(|id| *id == "side").unwrap()]
}

/// By SUMO's manual, impatience is the type's plus the share of 180 s that it has waited, and never grows if `off`.
#[test]
fn a_negative_impatience_puts_it_off_and_off_does_so_for_good() {
    let [usual, later, never] = ["0", "-1", "off"].map(|it| arrival_from_the_side_road(&format!("impatience='{it}'")));
    assert!((later - usual - 180.0).abs() < 10.0 && never > 490.0, "{usual} {later} {never}");
}

#[test]
fn the_manuals_default_for_driving_at_yellow_is_accepted() {
    for (seconds, status) in [(-1, 0), (0, 0), (1, 2)] {
        let project = scenario("");
        let kind = format!("<routes><vType id='DEFAULT_VEHTYPE' jmDriveAfterYellowTime='{seconds}'/>");
        project.write("$in/a.rou.xml", ROUTES.replace("<routes>", &kind));
        project.simbraid("check $in/a.sumocfg").exits(status);
    }
}
