//! The viewer's server and the report, without a browser. The page has its own tests, in `viewer/tests`.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::project::{COUNTER, Project};

const TOWN: &str = "
version: 1
duration: 2min
parameters: {rate: 1800/h}
components:
  town: {type: road-map, grid: {columns: 3, rows: 3}}
  demand: {type: random-trips, map: town, rate: $rate}
  traffic: {type: traffic, map: town}
  radio: {type: v2v, map: town}
  tracks: {type: logger, step: 1s, format: csv}
  alerts: {type: logger, format: csv}
connections: [demand.trips -> traffic.trips, traffic.vehicles -> tracks, traffic.vehicles -> radio.nodes, radio.alerts -> alerts]
";

/// The program, serving the address that it has printed.
struct Served {
    child: Child,
    _printed: BufReader<ChildStdout>,
    host: String,
    token: String,
}

impl Served {
    fn start(project: &Project, arguments: &str) -> Self {
        Self::of(&mut project.command(arguments))
    }

    fn of(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let (mut printed, mut line) = (BufReader::new(child.stdout.take().unwrap()), String::new());
        printed.read_line(&mut line).unwrap();
        let parts: Vec<&str> = line.split('/').collect();
        Self { child, _printed: printed, host: parts[2].into(), token: parts[3].into() }
    }

    fn exchange(&self, line: &str, headers: &str, body: &str) -> (u16, String) {
        let (mut stream, mut answer) = (TcpStream::connect(&self.host).unwrap(), Vec::new());
        write!(
            stream,
            "{line} HTTP/1.1\r\n{headers}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
        .unwrap();
        stream.read_to_end(&mut answer).unwrap();
        let answer = String::from_utf8_lossy(&answer);
        (answer[9..12].parse().unwrap(), answer.split_once("\r\n\r\n").unwrap().1.into())
    }

    fn reply(&self, name: &str, request: Json) -> Json {
        let (_, body) = self.exchange(
            &format!("POST /{}/api/{name}", self.token),
            &format!("Host: {}", self.host),
            &request.to_string(),
        );
        serde_json::from_str(&body).unwrap()
    }

    #[track_caller]
    fn ask(&self, name: &str, request: Json) -> Json {
        let reply = self.reply(name, request);
        reply.get("value").unwrap_or_else(|| panic!("{reply}")).clone()
    }

    #[track_caller]
    fn refuses(&self, name: &str, request: Json, part: &str) {
        let reply = self.reply(name, request);
        assert!(reply["error"].as_str().is_some_and(|error| error.contains(part)), "{reply}");
    }

    fn wait_until(&self, holds: impl Fn(&Json) -> bool) {
        let deadline = Instant::now() + Duration::from_secs(120);
        while !holds(&self.ask("status", Json::Null)["live"]) {
            assert!(Instant::now() < deadline);
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    fn step_to(&self, from: f64, to: f64) {
        self.ask("command", json!({"step": to - from}));
        self.wait_until(|live| live["time"] == to);
    }
}

impl Drop for Served {
    fn drop(&mut self) {
        let _ = self.child.kill().and_then(|()| self.child.wait());
    }
}

#[test]
fn only_the_printed_address_and_its_own_page_are_answered() {
    let project = Project::with(COUNTER);
    project.log("");
    let served = Served::start(&project, "view out");
    let (host, token) = (&served.host, &served.token);
    assert!(host.starts_with("127.0.0.1:") && token.len() == 32);
    let status = |line: &str, headers: &str| served.exchange(line, headers, "").0;
    let (page, api, own) = (format!("GET /{token}/"), format!("POST /{token}/api/status"), format!("Host: {host}"));
    assert_eq!(status(&page, &own), 200);
    assert_eq!(status(&page, "Host: localhost:9000"), 200, "as through a tunnel");
    assert_eq!(status(&api, &format!("{own}\r\nOrigin: http://{host}")), 200);
    assert_eq!(status(&format!("GET /{token}"), &own), 307);
    assert_eq!(status(&format!("GET /{token}0"), &own), 403);
    assert_eq!(status("GET /", &own), 403);
    assert_eq!(status(&format!("GET /{}/", "0".repeat(32)), &own), 403);
    assert_eq!(status(&page, "Host: elsewhere.example"), 403);
    assert_eq!(status(&page, "Accept: */*"), 403);
    assert_eq!(status(&api, &format!("{own}\r\nOrigin: http://elsewhere.example")), 403);
    assert_eq!(status(&api, &format!("{own}\r\nOrigin: null")), 403);
    assert_eq!(status(&format!("GET /{token}/../p.yaml"), &own), 404);
    assert_eq!(status(&format!("GET /{token}/api/status"), &own), 405);
    served.refuses("editor/open", Json::Null, "no pipeline is open");
    served.refuses("rows", json!({"source": 7}), "faulty");
}

#[test]
fn a_result_folder_leads_to_no_file_outside_it() {
    let project = Project::new(&[("p.yaml", COUNTER), ("private.csv", "time,secret\n0,1\n")]);
    project.log("");
    project.write("out/run.json", project.read("out/run.json").replace("\"log.csv\"", "\"../private.csv\""));
    project.simbraid("report out").exits(2).says("not a file inside the result folder");
}

#[test]
fn a_map_is_shown_only_if_it_is_the_one_that_the_run_read() {
    let project = Project::with("{version: 1, duration: 1s, components: {city: {type: road-map, file: city.osm.pbf}}}");
    std::fs::copy(crate::project::repository().join("maps/helsinki.osm.pbf"), project.path("city.osm.pbf")).unwrap();
    project.simbraid("run p.yaml --out out").exits(0);
    project.write("moved/.keep", "");
    std::fs::rename(project.path("city.osm.pbf"), project.path("moved/city.osm.pbf")).unwrap();
    project.write("city.osm.pbf", "another");
    project.simbraid("report out").exits(0).says("`city` is left out").says("--inputs");
    assert!(!project.read("out/report.html").contains("<h2>Map"));
    project.simbraid("report out --inputs moved").exits(0);
    assert!(project.read("out/report.html").contains("OpenStreetMap contributors"));
}

#[test]
fn any_instant_of_a_long_table_has_its_rows_in_either_format() {
    let project = Project::with(
        "
version: 1
duration: 200s
components:
  town: {type: road-map, grid: {columns: 4, rows: 4}}
  cars: {type: mobility, map: town, step: 1s, groups: [{count: 333}]}
  packed: {type: logger}
  log: {type: logger, format: csv}
connections: [cars.vehicles -> packed, cars.vehicles -> log]",
    );
    let (csv, served) = (project.log(""), Served::start(&project, "view out"));
    // The instants at which the files' parts end are among these.
    for time in 0..=200 {
        let lines = csv.lines().filter_map(|line| line.strip_prefix(&format!("{time}.0,")));
        let expected =
            lines.map(|line| line.split(',').nth(1).unwrap().parse::<f64>().unwrap()).fold(f64::MIN, f64::max);
        for source in ["packed", "log"] {
            let request =
                json!({"source": source, "time": f64::from(time) + 0.5, "limit": 1, "sort": "x", "descending": true});
            let found = served.ask("rows", request);
            assert_eq!(
                (&found["total"], &found["rows"][0]["x"]),
                (&json!(333), &json!(expected)),
                "{source} at {time}"
            );
        }
    }
}

#[test]
fn watching_and_pausing_leave_the_results_as_they_are() {
    let project = Project::with(TOWN);
    project.simbraid("run p.yaml --out plain").exits(0);
    project.simbraid("run p.yaml --out alone --view").exits(0).says("Viewer: http://127.0.0.1:");
    let served = Served::start(&project, "run p.yaml --out out --view --paused");
    // This client asks for much, and never reads it.
    let mut stalled = TcpStream::connect(&served.host).unwrap();
    let request = format!("POST /{}/api/describe HTTP/1.1\r\nHost: {}\r\n\r\n", served.token, served.host);
    stalled.write_all(request.repeat(300).as_bytes()).unwrap();
    let watch = |time: f64| {
        let sources = served.ask("describe", Json::Null)["run"]["sources"].as_array().unwrap().clone();
        let seen = sources.iter().map(|it| {
            (it["name"].as_str().unwrap(), served.ask("rows", json!({"source": it["name"], "time": time, "limit": 5})))
        });
        seen.collect::<Json>()
    };
    watch(0.0);
    served.step_to(0.0, 30.0);
    let logged = project.read("plain/tracks.csv").lines().filter(|line| line.starts_with("30.0,")).count();
    served.ask("command", json!("pause"));
    assert_eq!(watch(30.0)["traffic.vehicles"]["total"], logged);
    served.ask("command", json!("play"));
    served.wait_until(Json::is_null);
    for folder in ["alone", "out"] {
        assert_eq!(project.read(&format!("{folder}/tracks.csv")), project.read("plain/tracks.csv"));
        assert_eq!(project.list(folder), project.list("plain"));
    }
}

#[test]
fn what_is_done_in_a_live_run_replays_exactly() {
    let project = Project::with(TOWN);
    project.simbraid("run p.yaml --out plain --set rate=2400/h").exits(0);
    let served = Served::start(&project, "run p.yaml --out out --view --paused --set rate=2400/h");
    let act = |change: Json| served.ask("command", json!({"act": change}));
    served.step_to(0.0, 20.25);
    let cars = served.ask("rows", json!({"source": "traffic.vehicles", "time": 21, "limit": 2}))["rows"].clone();
    let alert = json!({"id": cars[0]["id"], "text": "$5 for \"this\": #1", "region": "rectangle", "points": [-900, -900, 900, 900]});
    assert_eq!(act(json!({"input": "radio.send", "event": alert}))["at"], "20.251s");
    act(json!({"input": "traffic.commands", "event": {"command": "close", "road": "row1"}}));
    act(json!({"input": "seat.take", "event": {"id": cars[1]["id"]}}));
    served.refuses("command", json!({"act": {"input": "traffic.speed_fctor", "value": 1}}), "speed_fctor");
    served.refuses("command", json!({"act": {"input": "traffic.speed_factor", "value": "500%"}}), "from 0.05 to 2");
    served.refuses("command", json!({"act": {"input": "demand.rate", "value": "-1/h"}}), "must be from 0");
    served.ask("command", json!({"speed": 20}));
    served.ask("command", json!("play"));
    for factor in [0.5, 0.7, 0.9] {
        act(json!({"input": "traffic.speed_factor", "value": factor}));
        act(json!({"input": "seat.controls", "event": {"throttle": factor, "steering": 0.6 - factor}}));
    }
    served.ask("command", json!({"speed": null}));
    served.wait_until(Json::is_null);
    project.simbraid("run out/replay.yaml --out again").exits(0);
    assert_ne!(project.read("out/tracks.csv"), project.read("plain/tracks.csv"));
    assert!(project.read("out/alerts.csv").contains("$5 for"));
    for table in ["tracks.csv", "alerts.csv"] {
        assert!(project.read(&format!("out/{table}")) == project.read(&format!("again/{table}")), "{table} differs");
    }
    let again: Json = serde_json::from_str(&project.read("again/run.json")).unwrap();
    assert_eq!(again["components"], project.record()["components"]);
    assert_eq!(again["pipeline"]["changes"], project.record()["pipeline"]["changes"]);
}

#[test]
fn a_stopped_run_replays_as_far_as_it_went_and_can_be_resumed() {
    let project =
        Project::new(&[("scripts/n.rhai", "parameter gain = 1; output n: float; fn on_step() { n = gain * time; }")]);
    let counter = "{type: script, file: scripts/n.rhai, step: 1s}";
    project.write("p.yaml", format!("{{version: 1, duration: 6s, components: {{counter: {counter}, log: {{type: logger, format: csv}}}}, connections: [counter.n -> log]}}"));
    let served = Served::start(&project, "run p.yaml --out out --view --paused");
    served.step_to(0.0, 1.0);
    served.ask("command", json!({"act": {"input": "counter.gain", "value": 10}}));
    served.step_to(1.0, 3.0);
    served.ask("command", json!("stop"));
    served.wait_until(Json::is_null);
    assert_eq!(project.read("out/log.csv"), "time,counter.n\n0.0,0.0\n1.0,1.0\n2.0,20.0\n3.0,30.0\n");
    project.simbraid("run out/replay.yaml --out again").exits(0);
    assert_eq!(project.read("again/log.csv"), project.read("out/log.csv"));
    project.simbraid("run p.yaml --view --resume out --out on").exits(0);
    assert!(project.read("on/log.csv").ends_with("5.0,50.0\n6.0,60.0\n"));
    project.simbraid("run on/replay.yaml --out whole").exits(0);
    assert_eq!(project.read("whole/log.csv"), project.read("on/log.csv"));
}

#[test]
fn the_replay_of_a_live_run_finds_what_inline_code_imports() {
    let code = COUNTER
        .replace("parameter gain", "import \"twice\" as lib; parameter gain")
        .replace("gain * time", "lib::twice(gain)");
    let project = Project::new(&[("p.yaml", &code), ("twice.rhai", "fn twice(x) { 2 * x }")]);
    let served = Served::start(&project, "run p.yaml --out out --view --paused");
    served.step_to(0.0, 1.0);
    served.ask("command", json!({"act": {"input": "counter.gain", "value": 10}}));
    served.ask("command", json!("play"));
    served.wait_until(Json::is_null);
    project.simbraid("run out/replay.yaml --out again").exits(0);
    assert_eq!(project.read("again/log.csv"), "time,counter.n\n0.0,2.0\n1.0,2.0\n2.0,20.0\n");
}

#[test]
fn the_editor_reads_nothing_outside_the_project() {
    let base = "version: 1\ncomponents:\n  a: {type: replay, file: ../shared/known.csv}\n";
    let files = [("study/p.yaml", base), ("shared/known.csv", "time,v\n0,1\n"), ("shared/private.csv", "secret")];
    let project = Project::new(&files);
    let mut command = project.command("view p.yaml");
    let served = Served::of(command.current_dir(project.path("study")));
    let faults = |text: &str| served.ask("editor/edit", json!({"text": text, "edits": []}))["faults"].to_string();
    assert_eq!(faults(base), "[]");
    let joined =
        format!("{}parameters: {{up: .., name: shared}}", base.replace("../shared/known", "$up/$name/private"));
    for text in [
        base.replace("known", "private"),
        base.replace("known", "privat"),
        joined,
        format!("{base}extends: ../shared/private.csv"),
    ] {
        assert!(
            faults(&text).contains("outside the project") && !faults(&text).contains("secret"),
            "{}",
            faults(&text)
        );
    }
}

#[test]
fn saving_keeps_the_line_ends_and_never_overwrites_another_change() {
    let project = Project::with(&format!("\u{feff}# Größe{}", COUNTER.replace('\n', "\r\n")));
    let (before, served) = (project.read("p.yaml"), Served::start(&project, "view p.yaml"));
    let saved = served.ask("editor/open", Json::Null)["text"].clone();
    let edited = served.ask("editor/edit", json!({"text": saved, "edits": [{"path": ["duration"], "typed": "5s"}]}));
    served.ask("editor/save", json!({"text": edited["text"], "saved": saved}));
    assert_eq!(project.read("p.yaml"), before.replace("2s", "5s"));
    project.write("p.yaml", "# Someone else's.");
    served.refuses("editor/save", json!({"text": saved, "saved": edited["text"]}), "changed by something else");
    assert_eq!((project.read("p.yaml").as_str(), project.list(".").len()), ("# Someone else's.", 1));
}

#[test]
fn the_report_is_one_file_in_which_text_stays_text() {
    let project = Project::new(&[("p.yaml", TOWN), ("mine.html", "mine")]);
    project.write("p.yaml", format!("{TOWN}changes: [{{at: 0s, input: traffic.trips, event: {{id: '<script>x</script>', from: row0, to: row2}}}}]"));
    project.simbraid("run p.yaml --out <b>out").exits(0);
    project.simbraid("report <b>out").exits(0).says("report.html");
    let html = project.read("<b>out/report.html");
    for part in ["<h1>&lt;b&gt;out</h1>", "&lt;script&gt;x", "<svg class=\"map\"", "tracks: speed", "<td>departed"] {
        assert!(html.contains(part), "`{part}` is missing");
    }
    assert!(["<script", "src=", "href=", "url("].iter().all(|part| !html.contains(part)));
    project.simbraid("report <b>out --out mine.html").exits(2).says("--overwrite");
    project.simbraid("report .").exits(2).says("not a result folder");
}

#[test]
fn a_sweep_is_plotted_against_its_keys() {
    let project =
        Project::with(&format!("{COUNTER}sweep: {{grid: {{counter.parameters.gain: [1, 2, 5], duration: [1s, 2s]}}}}"));
    project.simbraid("sweep p.yaml --out out").exits(0);
    let served = Served::start(&project, "view out");
    let chart = served.ask("describe", Json::Null)["run"]["charts"][0].clone();
    assert_eq!(chart["title"], "counter.last against counter.parameters.gain");
    let series = served.ask("chart", chart)["series"].clone();
    let means =
        |line: usize| series[line]["points"].as_array().unwrap().iter().map(|it| it[1].clone()).collect::<Json>();
    assert_eq!([means(0), means(1)], [json!([1.0, 2.0, 5.0]), json!([2.0, 4.0, 10.0])]);
    project.simbraid("report out").exits(0);
    assert!(project.read("out/report.html").contains("6 of 6 runs of 6 variants passed"));
}

#[test]
fn what_cannot_be_viewed_is_explained() {
    let project = Project::new(&[("p.yaml", COUNTER), ("x.sumocfg", "")]);
    project.simbraid("view q.yaml").exits(2).says("did you mean `p.yaml`");
    project.simbraid("view x.sumocfg").exits(2).says("run --view");
    project.simbraid("run p.yaml --port 8000").exits(2).says("--view");
    let taken = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    project
        .simbraid(&format!("run p.yaml --view --port {}", taken.local_addr().unwrap().port()))
        .exits(2)
        .says("cannot listen");
    assert_eq!(project.list("."), ["p.yaml", "x.sumocfg"]);
}

#[test]
fn the_buses_inside_instances_are_traced_and_their_run_replays() {
    let car = "
version: 1
inputs: {speed: bus.Wheels.Speed}
components:
  bus: {type: can-bus, messages: {Wheels: {id: 0x100, cycle: 100ms, signals: {Speed: {start: 0, bits: 8}}}}, simulate: all}
  trace: {type: logger, format: csv}
connections: [bus.frames -> trace]";
    let project = Project::new(&[
        ("parts/car.yaml", car),
        ("cars.csv", "time,id,speed\n0,slow,7\n0,fast,40\n9,slow,7\n9,fast,40\n"),
    ]);
    let components = "{fleet: {type: replay, file: cars.csv}, cars: {type: pipeline, file: parts/car.yaml, per: fleet.table}, line: {type: wake-line}}";
    project.write("p.yaml", format!("{{version: 1, duration: 2s, components: {components}}}"));
    let served = Served::start(&project, "run p.yaml --out out --view --paused --real-time 10");
    let speed = |served: &Served, instance: &str| {
        let frames =
            served.ask("trace", json!({"source": "cars.trace", "time": 0.95, "limit": 3, "instance": instance}));
        assert!((0.85..0.95).contains(&frames[0]["time"].as_f64().unwrap()), "{frames}");
        frames[0]["signals"][0][1].clone()
    };
    served.step_to(0.0, 1.0);
    assert_eq!(speed(&served, "fast"), 40.0);
    served.ask("command", json!({"act": {"input": "line.pulls", "event": {"active": true}}}));
    served.ask("command", json!("play"));
    served.wait_until(Json::is_null);
    assert_eq!(speed(&Served::start(&project, "view out"), "slow"), 7.0);
    project.simbraid("run out/replay.yaml --out again").exits(0);
    assert_eq!(project.read("again/cars.trace.csv"), project.read("out/cars.trace.csv"));
}

#[test]
fn a_state_has_one_colour_whenever_it_is_first_seen() {
    let project = Project::with(
        "
version: 1
duration: 9h
components:
  town: {type: road-map, grid: {columns: 6, rows: 6}}
  people: {type: population, map: town, size: 200}
  log: {type: logger, format: csv}
connections: [people.whereabouts -> log]",
    );
    project.log("");
    let served = Served::start(&project, "view out");
    let colours = |range: [f64; 2]| {
        let chart = served.ask("chart", json!({"source": "log", "by": "state", "range": range, "size": [600, 300]}));
        let series = chart["series"].as_array().unwrap().iter();
        series.map(|it| (it["name"].as_str().unwrap(), it["colour"].clone())).collect::<Json>()
    };
    let (all, late) = (colours([0.0, 32_400.0]), colours([30_000.0, 32_400.0]));
    assert!(late.as_object().unwrap().len() >= 4);
    late.as_object().unwrap().iter().for_each(|(state, colour)| assert_eq!(all[state], *colour, "{state}"));
}
