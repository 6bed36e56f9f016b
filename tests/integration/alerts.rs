//! Alerts and their forwarding, on every model of radio.

use crate::bench::assert_near;
use crate::project::Project;
use crate::radio::{MODELS, QUIET, line, scene};

/// Each hears only the next.
const CHAIN: [f64; 5] = [0.0, 300.0, 600.0, 900.0, 1200.0];

fn alerting(nodes: &str, settings: &str, alert: &str) -> Project {
    scene(
        nodes,
        40.0,
        &format!("{QUIET}, {settings}, alerts: [{{at: 1s, {alert}}}]"),
        &["sent", "alerts", "messages", "spread"],
    )
}

/// When a node sent, in seconds after it first had the alert.
fn sendings(project: &Project, id: &str) -> Vec<f64> {
    let (sent, alerts) = (project.table("sent"), project.table("alerts"));
    let had = alerts.texts("id").iter().position(|own| *own == id).map_or(1.0, |row| alerts.column("time")[row]);
    let own = sent.column("time").into_iter().zip(sent.texts("sender")).filter(|row| row.1 == id);
    own.map(|(time, _)| ((time - had) * 1e6).round() / 1e6).collect()
}

#[test]
fn an_alert_reaches_each_node_once_and_never_its_originator() {
    for model in MODELS {
        for policy in ["simple", "adaptive", "groove", "contention"] {
            let alert = "from: a, text: Ice, value: 3, lifetime: 20s, destination: 'x=950, y=0'";
            let project = alerting(&line(&CHAIN), &format!("{model}, forwarding: {{policy: {policy}}}"), alert).ran();
            let (alerts, spread) = (project.table("alerts"), project.table("spread"));
            assert_eq!(
                (alerts.texts("id"), alerts.texts("sender")),
                (vec!["b", "c", "d", "e"], vec!["a", "b", "c", "d"]),
                "{model} {policy}"
            );
            assert_eq!(
                (alerts.column("hops"), alerts.texts("text")[3], alerts.last("value")),
                (vec![1.0, 2.0, 3.0, 4.0], "Ice", 3.0)
            );
            assert_eq!(project.table("messages").texts("receiver"), ["", "b", "c", "d", "e"]);
            assert_eq!(
                ["age", "reached", "holders", "distance"].map(|name| spread.last(name)),
                [20.0, 4.0, 4.0, 1200.0]
            );
            assert_eq!(project.radio("time_to_destination"), alerts.column("age")[2]);
            assert!(project.table("sent").last("time") < 21.0);
        }
    }
}

#[test]
fn nodes_outside_the_region_or_past_the_last_hop_do_not_pass_it_on() {
    let nodes = format!("{}0,f,300,200\n0,g,-300,0\n", line(&CHAIN));
    for model in MODELS {
        for (limit, reached) in [
            ("max_hops: 2", "bcfg"),
            ("region: {shape: circle, radius: 600m}", "bcfg"),
            ("region: {shape: circle, points: ['x=900, y=0'], radius: 400m}", ""),
            ("region: {shape: rectangle, points: ['x=1000, y=100', 'x=-10, y=-10']}", "bcd"),
            ("region: {shape: corridor, points: ['x=0, y=0', 'x=300, y=210', 'x=600, y=0'], radius: 20m}", "cf"),
            ("region: {shape: direction, heading: 180deg}", "g"),
        ] {
            let alerts = alerting(&nodes, model, &format!("from: a, {limit}")).ran().table("alerts");
            let mut ids = alerts.texts("id");
            ids.sort_unstable();
            assert_eq!(ids.concat(), reached, "{model} {limit}");
        }
    }
}

#[test]
fn windows_follow_each_other_and_jitter_stays_within_them() {
    let with = |settings: &str| {
        alerting(&line(&CHAIN), &format!("{}, forwarding: {{{settings}}}", MODELS[0]), "from: a, lifetime: 9s").ran()
    };
    let plain = with("interval: 2s, jitter: false");
    assert_eq!(
        (sendings(&plain, "a"), sendings(&plain, "b")),
        (vec![0.0, 2.0, 4.0, 6.0, 8.0], vec![2.0, 4.0, 6.0, 8.0])
    );
    let jittered = sendings(&with("interval: 100ms"), "b");
    assert!(jittered.iter().zip(0..).all(|(time, window)| (time * 10.0).floor() == f64::from(window)));
    assert_near(jittered.iter().map(|time| (time * 10.0).fract()).sum::<f64>() / 90.0, 0.5, 0.1);
}

#[test]
fn each_adaptive_feature_does_what_groovenet_says() {
    let with = |feature: &str, more: &str| {
        let switches =
            ["fast_first", "by_distance", "by_load", "by_location"].map(|name| format!("{name}: {}", name == feature));
        let settings =
            format!("{}, forwarding: {{policy: adaptive, jitter: false, {}{more}}}", MODELS[0], switches.join(", "));
        alerting(&line(&CHAIN), &settings, "from: a, lifetime: 30s").ran()
    };
    assert_eq!(sendings(&with("fast_first", ""), "b")[..3], [0.0005, 1.0005, 2.0005]);
    // Half-way between, the rate is the mean of 1 and 1/4.
    let distant = with("by_distance", ", near: 300m, far: 900m, max_interval: 4s");
    assert_eq!(["b", "c", "e"].map(|id| sendings(&distant, id)[1]), [2.0, 3.2, 8.0]);
    // `b` has heard one other sender, and from its third window two.
    assert_eq!(sendings(&with("by_load", ", load_window: 1min"), "b")[..4], [2.0, 4.0, 6.0, 10.0]);
    // All but the furthest fall silent, for as long as the next is heard.
    let located = with("by_location", ", max_interval: 1min");
    assert_eq!(["b", "c", "d", "e"].map(|id| sendings(&located, id).len()), [2, 2, 2, 26]);
}

#[test]
fn in_contention_the_furthest_sends_and_silences_the_others() {
    for model in MODELS {
        let project = alerting(
            &line(&[0.0, 100.0, 200.0, 350.0]),
            &format!("{model}, forwarding: {{policy: contention}}"),
            "from: a",
        )
        .ran();
        assert_eq!(project.table("sent").texts("sender"), ["a", "d"]);
        assert_near(sendings(&project, "d")[0], 0.1 - 0.099 * 0.35, 14e-6);
    }
}

#[test]
fn a_script_decides_when_each_node_sends() {
    let code = "input forward: decision; fn on_forward(q) { if q.hops == 3 || q.sent == 2 { -1 } else if q.event == `copy` { q.wait } else { 0.25 + q.sent } }";
    for model in MODELS {
        let project = alerting(&line(&CHAIN), model, "from: a");
        let project = project
            .and(&format!("policy: {{type: script, code: '{code}'}}"), &["radio.forward -> policy.forward"])
            .ran();
        assert_eq!(project.table("sent").texts("sender"), ["a", "b", "c", "a", "b", "c"], "{model}");
        assert_near(sendings(&project, "c")[1], 1.5, 0.001);
    }
}

#[test]
fn only_gateways_exchange_frames_with_roadside_units() {
    let groups = "gateway: false, groups: {posts: {places: {p: 'x=150, y=0'}}, gateways: {ids: [b], gateway: true}}";
    for model in MODELS {
        let alerts =
            alerting(&line(&[0.0, 300.0]), &format!("{model}, {groups}"), "near: 'x=140, y=9'").ran().table("alerts");
        assert_eq!((alerts.texts("id"), alerts.texts("sender")), (vec!["b", "a"], vec!["p", "b"]), "{model}");
    }
    let settings =
        "model: disc, from_roadside: {model: disc, range: 1km}, groups: {posts: {places: {p: 'x=900, y=0'}}}";
    assert_eq!(alerting(&line(&[0.0, -300.0]), settings, "from: p").ran().table("alerts").texts("id"), ["a"]);
}

#[test]
fn models_share_one_medium() {
    let settings = "groups: {old: {ids: [b, d], model: collision, range: 350m}}";
    assert_eq!(alerting(&line(&CHAIN), settings, "from: a").ran().table("alerts").column("hops"), [1.0, 2.0, 3.0, 4.0]);
}

#[test]
fn an_application_on_each_node_receives_and_answers_at_once() {
    let code = "input alerts: events; output send: events { text: text, radius: m };
        fn on_alerts(alert) { if alert.text == `ping` { send.emit(#{ text: `pong`, radius: 350 }); } }";
    let project =
        alerting(&line(&CHAIN), &format!("{}, forwarding: {{policy: none}}", MODELS[0]), "from: a, text: ping");
    let connections = ["radio.alerts -> app.alerts", "app.send -> radio.send"];
    let alerts = project
        .and(&format!("app: {{type: script, per: radio.equipped, code: '{code}'}}"), &connections)
        .ran()
        .table("alerts");
    assert_eq!((alerts.texts("id"), alerts.texts("originator")), (vec!["b", "a", "c"], vec!["a", "b", "b"]));
    assert_eq!(alerts.column("time"), [1.0008, 1.0016, 1.0016]);
}

#[test]
fn a_holder_carries_an_alert_to_its_destination() {
    let nodes = "time,id,x,y,heading [deg],speed\n0,a,0,0,0,0\n0,b,0,0,0,50\n";
    let project = alerting(nodes, MODELS[0], "from: a, destination: 'x=1100, y=0'").ran();
    assert_eq!(project.radio("time_to_destination"), 19.0);
}

#[test]
fn a_schedule_repeats_and_a_missing_sender_is_named() {
    let project = alerting(&line(&CHAIN), MODELS[0], "from: a, every: 5s, until: 16s, lifetime: 2s");
    project.simbraid("run p.yaml --out out --set duration=null").exits(0).says("13 s simulated");
    assert_eq!(project.radio("alerts_sent"), 3.0);
    alerting(&line(&CHAIN), MODELS[0], "from: z")
        .simbraid("run p.yaml --out out")
        .exits(1)
        .says("from `z`, and there is no such node");
}

#[test]
fn two_radios_that_exchange_their_frames_act_as_one() {
    let rows = |rows: &str| format!("time,id,x,y\n{rows}");
    for model in MODELS {
        let settings =
            format!("{model}, alerts: [{{at: 1s, from: a, text: Ice, region: {{shape: circle, radius: 1km}}}}]");
        let project = scene(&rows("0,a,0,0\n0,c,600,0\n0,e,1200,0\n"), 9.0, &settings, &["alerts", "neighbours"]);
        project.write("others.csv", rows("0,b,300,0\n0,d,900,0\n"));
        let project = project.and("others: {type: replay, file: others.csv}", &["others.table -> far.nodes"]);
        let project = project
            .and(
                &format!("far: {{type: v2v, {model}}}"),
                &["radio.on_air -> far.from_air", "far.on_air -> radio.from_air"],
            )
            .ran();
        let alerts = project.table("alerts");
        assert_eq!(
            (alerts.texts("id"), alerts.texts("sender"), alerts.last("hops")),
            (vec!["c"], vec!["b"], 2.0),
            "{model}"
        );
        assert_eq!(project.record()["components"]["far"]["reached"], 2);
        assert_eq!(project.table("neighbours").column("neighbours")[..3], [1.0, 2.0, 1.0]);
    }
}

#[test]
fn an_invalid_frame_from_elsewhere_is_counted() {
    let project = scene(&line(&[0.0]), 1.0, QUIET, &["alerts"]);
    let events = [
        "sender: z, hops: 1, text: Hello",
        "sender: z, bytes: 0",
        "sender: a",
        "sender: z, hops: 1, region: blob",
        "sender: z, tx_power: 1MW",
    ];
    let changes =
        events.map(|fields| format!("  - {{at: 0.5, input: radio.from_air, event: {{x: 9, y: 0, {fields}}}}}\n"));
    project.write("p.yaml", format!("{}changes:\n{}", project.read("p.yaml"), changes.concat()));
    let project = project.ran();
    assert_eq!((project.table("alerts").texts("text"), project.radio("frames_refused")), (vec!["Hello"], 4.0));
}
