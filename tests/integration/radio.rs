//! Frames between nodes that stand at given places. Expected values are worked out by hand.

use serde_json::Value as Json;

use crate::bench::{Log, assert_near};
use crate::project::Project;

pub const MODELS: [&str; 3] = ["model: disc, range: 390m", "model: collision, range: 390m", "model: 802.11p"];
pub const QUIET: &str = "beacons: {trigger: none}";

/// Nodes named `a`, `b` and so on along the x axis.
pub fn line(xs: &[f64]) -> String {
    let rows = xs.iter().zip('a'..).map(|(x, id)| format!("0,{id},{x},0\n"));
    format!("time,id,x,y\n{}", rows.collect::<String>())
}

/// A `radio` with these settings among the nodes of a table. Each of `ports` has a logger of its name.
pub fn scene(nodes: &str, seconds: f64, settings: &str, ports: &[&str]) -> Project {
    let loggers: String = ports.iter().map(|port| format!("  {port}: {{type: logger, format: csv}}\n")).collect();
    let connections: String = ports.iter().map(|port| format!("  - radio.{port} -> {port}\n")).collect();
    let pipeline = format!(
        "version: 1\nduration: {seconds}\ncomponents:\n  nodes: {{type: replay, file: nodes.csv}}\n  \
         radio: {{type: v2v, {settings}}}\n{loggers}connections:\n  - nodes.table -> radio.nodes\n{connections}"
    );
    Project::new(&[("p.yaml", &pipeline), ("nodes.csv", nodes)])
}

impl Project {
    /// Adds a component and connections.
    pub fn and(self, component: &str, connections: &[&str]) -> Self {
        let connections: String = connections.iter().map(|connection| format!("  - {connection}\n")).collect();
        self.write(
            "p.yaml",
            self.read("p.yaml").replace("connections:\n", &format!("  {component}\nconnections:\n{connections}")),
        );
        self
    }

    #[track_caller]
    pub fn ran(self) -> Self {
        self.simbraid("run p.yaml --out out").exits(0);
        self
    }

    pub fn table(&self, name: &str) -> Log {
        Log::parse(&self.read(&format!("out/{name}.csv")))
    }

    pub fn radio(&self, metric: &str) -> f64 {
        Json::as_f64(&self.record()["components"]["radio"][metric]).unwrap_or(f64::NAN)
    }
}

/// Alerts that are sent once each, by these nodes at these microseconds after one second.
fn shots(senders: &[(&str, u32)]) -> String {
    let alerts: Vec<String> =
        senders.iter().map(|(id, micros)| format!("{{at: {}us, from: {id}}}", 1_000_000 + micros)).collect();
    format!("{QUIET}, forwarding: {{policy: none}}, alerts: [{}]", alerts.join(", "))
}

fn pairs(project: &Project) -> Vec<String> {
    let received = project.table("received");
    let mut pairs: Vec<_> =
        received.texts("sender").iter().zip(received.texts("receiver")).map(|(a, b)| format!("{a}{b}")).collect();
    pairs.sort();
    pairs.dedup();
    pairs
}

#[test]
fn a_frame_arrives_below_the_receivers_own_range_after_its_airtime() {
    let settings = "model: disc, range: 200m, groups: {far: {ids: [c], range: 300m}}, beacons: {payload: 150B}";
    let project = scene(&line(&[0.0, 199.9, -200.0]), 1.0, settings, &["received"]).ran();
    assert_eq!(pairs(&project), ["ab", "ac", "ba"]);
    assert_near(project.radio("mean_latency"), 400e-6, 1e-12);
    assert_eq!(project.radio("frames_sent"), 30.0);
}

#[test]
fn each_law_of_path_loss_gives_its_power() {
    // 20 log10(4 pi d f / c) is 87.865 dB at 100 m; over ground it is 40 log10(d / h).
    for (law, distance, loss) in [
        ("", 100.0, 91.86),
        ("exponent: 3, reference_loss: 40dB", 10.0, 70.0),
        ("model: free-space", 100.0, 87.865),
        ("model: two-ray", 100.0, 87.865),
        ("model: two-ray", 1500.0, 120.0),
    ] {
        let settings = format!("model: disc, range: 2km, path_loss: {{{law}}}");
        let received = scene(&line(&[0.0, distance]), 0.2, &settings, &["received"]).ran().table("received");
        assert_near(received.last("rssi_dbm"), 20.0 - loss, 1e-3);
        assert_near(received.last("snr_db"), 20.0 - loss + 94.975, 1e-3);
    }
}

#[test]
fn frames_that_overlap_at_a_receiver_are_all_lost_unless_their_channels_differ() {
    // A frame lasts 800 µs. Only `b` hears both.
    for (offset, expected) in [(799, &["ad"][..]), (800, &["ab", "ad", "cb"])] {
        let settings = format!("model: collision, {}", shots(&[("a", 0), ("c", offset)]));
        assert_eq!(pairs(&scene(&line(&[0.0, 150.0, 300.0, -150.0]), 2.0, &settings, &["received"]).ran()), expected);
    }
    let jammer = "groups: {jammer: {ids: [c], beacons: {trigger: periodic, every: 1ms, payload: 375B, jitter: false}}}";
    for (separate, reached) in [(false, 0.0), (true, 1.0)] {
        let settings = format!("model: collision, separate_channels: {separate}, {jammer}, {}", shots(&[("a", 0)]));
        assert_eq!(scene(&line(&[0.0, 150.0, 300.0]), 2.0, &settings, &[]).ran().radio("reached"), reached);
    }
}

#[test]
fn a_node_that_hears_a_frame_waits_for_its_end_an_aifs_and_whole_slots() {
    let project = scene(&line(&[0.0, 100.0]), 2.0, &shots(&[("a", 0), ("b", 100)]), &["sent", "received"]).ran();
    let [first, second] = project.table("sent").column("time")[..] else { panic!("two frames") };
    assert!((1.0..1.000_013).contains(&first));
    // Video waits 32 + 3 * 13 µs, and then up to 7 slots.
    let slots = (second - first - 496e-6 - 71e-6) / 13e-6;
    assert!((slots - slots.round()).abs() < 1e-4 && (0.0..=7.0).contains(&slots.round()), "{slots}");
    assert_eq!(pairs(&project), ["ab", "ba"]);
    assert_near(project.radio("busy_ratio"), (2.0 * 496e-6 - 4e-6) / 2.0, 1e-9);
}

#[test]
fn hidden_senders_spoil_each_other_and_each_loss_has_its_cause() {
    let project = scene(&line(&[0.0, 320.0, 640.0]), 2.0, &shots(&[("a", 0), ("c", 200)]), &["delivery"]).ran();
    let delivery = project.table("delivery");
    let at =
        |bin: usize| ["pairs", "received", "collision", "receiving", "weak"].map(|name| delivery.column(name)[bin]);
    assert_eq!([at(6), at(12)], [[2.0, 0.0, 1.0, 1.0, 0.0], [2.0, 0.0, 0.0, 0.0, 2.0]]);
    // 22 dB above its interferer, the first survives.
    let project = scene(&line(&[0.0, 50.0, 550.0]), 2.0, &shots(&[("a", 0), ("c", 200)]), &["received"]).ran();
    assert_eq!(pairs(&project), ["ab"]);
}

#[test]
fn fading_lets_the_share_of_frames_through_that_its_distribution_says() {
    // Rayleigh fading exceeds its mean times x with the probability exp(-x).
    let settings =
        "model: disc, range: 200m, fading: {model: nakagami, m: 1}, path_loss: {exponent: 2}, beacons: {every: 2ms}";
    for (distance, share) in [(100.0, (-0.25_f64).exp()), (300.0, (-2.25_f64).exp())] {
        let project = scene(&line(&[0.0, distance]), 20.0, settings, &[]).ran();
        assert_near(project.radio("frames_received") / project.radio("frames_sent"), share, 0.01);
    }
}

#[test]
fn a_building_of_the_map_shadows_every_model() {
    let corners = [
        (1, 0.0005, -0.0002),
        (2, 0.0007, -0.0002),
        (3, 0.0007, 0.0002),
        (4, 0.0005, 0.0002),
        (5, -0.002, 0.0),
        (6, 0.002, 0.0),
    ];
    let nodes: String = corners.map(|(id, lat, lon)| format!("<node id='{id}' lat='{lat}' lon='{lon}'/>")).concat();
    let way = |id, nodes: &[u8], tag| {
        format!(
            "<way id='{id}'>{}<tag {tag}/></way>",
            nodes.iter().map(|node| format!("<nd ref='{node}'/>")).collect::<String>()
        )
    };
    let ways = way(1, &[1, 2, 3, 4, 1], "k='building' v='yes'") + way(2, &[5, 6], "k='highway' v='primary'").as_str();
    for model in MODELS {
        let places = "places: {p: '0.00045, 0', q: '0.00075, 0', r: '0.002, 0'}";
        let settings = format!(
            "{model}, map: town, tx_power: 23dBm, shadowing: {{per_wall: 5dB}}, groups: {{posts: {{{places}}}}}"
        );
        let project =
            scene(&line(&[1e4]), 0.3, &settings, &["received"]).and("town: {type: road-map, file: m.osm}", &[]);
        project.write("m.osm", format!("<osm>{nodes}{ways}</osm>"));
        let project = project.ran();
        assert_eq!(pairs(&project), ["pq", "qp", "qr", "rq"], "{model}");
        // Two walls and 22.1 m indoors, in 33.2 m.
        let received = project.table("received");
        let row = received.texts("receiver").iter().position(|id| *id == "p").unwrap();
        assert_near(
            received.column("rssi_dbm")[row],
            23.0 - 47.86 - 22.0 * 33.17_f64.log10() - 10.0 - 0.4 * 22.115,
            0.01,
        );
    }
}

#[test]
fn nodes_move_between_tables_and_come_and_go_during_frames() {
    let nodes = "time,id,x,y,heading [deg],speed\n0,a,0,0,0,0\n0,b,0,100,90,20\n";
    let received = scene(nodes, 10.0, "model: disc", &["received"]).ran().table("received");
    assert!((4.9..5.001).contains(&received.last("time")));
    assert_near(received.last("distance"), 100.0 + 20.0 * (received.last("time") - 800e-6), 1e-6);

    let present = |tick: u32| (0..12).filter(move |node| !(tick / 3 + node).is_multiple_of(4));
    let rows = (0..500).chain([2000]).flat_map(|tick| {
        present(tick)
            .map(move |node| format!("{},n{node},{},0\n", f64::from(tick) / 1e3, (node * 37 + tick * 53) % 500))
    });
    for model in MODELS {
        let nodes = format!("time,id,x,y\n{}", rows.clone().collect::<String>());
        let project =
            scene(&nodes, 1.0, &format!("{model}, beacons: {{every: 5ms}}"), &["received", "neighbours"]).ran();
        assert!(project.table("received").last("time") > 0.99, "the medium stays usable: {model}");
        assert_eq!(project.table("neighbours").texts("id").len(), 9);
    }
}

#[test]
fn a_smaller_equipped_share_is_within_a_larger_and_groups_take_theirs() {
    let nodes = format!("time,id,x,y\n{}", (0..1000).map(|node| format!("0,n{node},{node},0\n")).collect::<String>());
    let equipped = |share: &str| {
        let settings = format!("{QUIET}, equipped: {share}, groups: {{half: {{share: 50%}}, named: {{ids: [n99*]}}}}");
        scene(&nodes, 0.0, &settings, &["equipped"]).ran().table("equipped")
    };
    let (few, many) = (equipped("10%"), equipped("0.4"));
    assert!(few.texts("id").iter().all(|id| many.texts("id").contains(id)));
    let count = |group| many.texts("group").iter().filter(|own| **own == group).count() as f64;
    assert_eq!(count("named"), 11.0);
    [count("half"), count("")].into_iter().for_each(|count| assert_near(count, 198.0, 40.0));
}

#[test]
fn cams_follow_movement_and_congestion_control_follows_load() {
    // 4 m take more than 0.3 s at 11 m/s, so they are seen at 0.4 s.
    for (speed, frames) in [(0, 20.0), (11, 50.0), (50, 200.0)] {
        let nodes = format!("time,id,x,y,heading [deg],speed\n0,a,0,0,30,{speed}\n");
        assert_eq!(scene(&nodes, 20.0, "beacons: {trigger: cam}", &[]).ran().radio("frames_sent"), frames);
    }
    // The jammer keeps the medium busy for this share of each millisecond.
    for (bytes, period) in [(75, 0.1), (130, 0.2), (168, 0.4), (205, 0.5), (300, 1.0)] {
        let jammer = format!(
            "groups: {{jammer: {{ids: [b], beacons: {{every: 1ms, payload: {bytes}B, congestion_control: false}}}}}}"
        );
        let settings = format!("model: disc, beacons: {{congestion_control: true, jitter: false}}, {jammer}");
        let sent = scene(&line(&[0.0, 10.0]), 4.0, &settings, &["sent"]).ran().table("sent");
        let times: Vec<f64> = sent
            .column("time")
            .into_iter()
            .zip(sent.texts("sender"))
            .filter(|row| row.1 == "a")
            .map(|row| row.0)
            .collect();
        assert_near(times[times.len() - 1] - times[times.len() - 2], period, 1e-9);
    }
}

#[test]
fn neighbours_are_those_heard_lately_as_they_last_said() {
    let nodes = "time,id,x,y\n0,a,0,0\n0,b,100,0\n0,c,450,0\n1.5,a,0,0\n1.5,b,120,0\n1.5,c,9000,0\n4,a,0,0\n4,b,120,0\n4,c,9000,0\n";
    for model in MODELS {
        let project =
            scene(nodes, 3.0, &format!("{model}, beacons: {{jitter: false}}"), &["neighbours", "neighbour_table"])
                .ran();
        assert_eq!(project.table("neighbours").column("neighbours"), [1.0, 2.0, 1.0, 1.0, 2.0, 1.0, 1.0, 1.0, 0.0]);
        let table = project.table("neighbour_table");
        assert_eq!(table.column("x")[4..], [120.0, 0.0, 450.0, 100.0, 120.0, 0.0]);
        assert_near(project.radio("mean_gap"), 0.1, 1e-5);
    }
}

#[test]
fn an_overloaded_queue_drops_packets_and_counts_them() {
    let project = scene(&line(&[0.0, 10.0]), 3.0, "beacons: {every: 1ms, payload: 2000B}", &["delivery"]).ran();
    let delivery = project.table("delivery");
    assert!(project.radio("frames_dropped") > 3000.0 && project.radio("mean_access_delay") < 0.5);
    assert_eq!(delivery.column("dropped")[0], project.radio("frames_dropped"));
    assert_eq!(delivery.column("weak")[0], 0.0);
}

#[test]
fn mistaken_settings_are_all_named() {
    let settings = "range: 100m, bitrate: 5Mbit/s, beacons: {every: 0}, fading: {m: 2}, shadowing: {},
        forwarding: {by_load: true}, groups: {empty: {}}, alerts: [{at: 1s, region: {shape: circle}}]";
    (scene(&line(&[0.0]), 1.0, settings, &[]).simbraid("check p.yaml").exits(2))
        .says("the others go by power")
        .says("802.11p sends 3, 4.5")
        .says("`every` must be at least 1ms")
        .says("`m` is only for `model: nakagami`")
        .says("`by_load` is only for `policy: adaptive`")
        .says("the group needs `ids`")
        .says("either `from` or `near`")
        .says("a circle takes a `radius`");
    for (settings, cause) in [
        ("beacons: {payload: 200}", "`200` needs a unit"),
        ("equipped: 30", "not a share"),
        ("forwarding: {policy: script}", "need each other"),
        ("groups: {posts: {places: {p: Elm St}}}", "needs a `map`"),
        ("shadowing: {}", "shadowing needs a `map`"),
    ] {
        scene(&line(&[0.0]), 1.0, settings, &[]).simbraid("check p.yaml").exits(2).says(cause);
    }
    let twice = scene(&line(&[0.0]), 1.0, QUIET, &[])
        .and("more: {type: replay, file: nodes.csv}", &["more.table -> radio.nodes"]);
    twice.simbraid("run p.yaml --out out").exits(1).says("two nodes have the id `a`");
}

#[test]
fn a_group_keeps_the_beacon_settings_that_it_does_not_give() {
    let settings =
        "model: disc, beacons: {every: 1s, payload: 150B}, groups: {g: {ids: [a], beacons: {payload: 600B}}}";
    let nodes = "time,id,x,y\n0,a,0,0\n";
    let sent = scene(nodes, 10.0, settings, &["sent"]).ran().table("sent");
    assert_eq!(sent.column("airtime"), [600.0 * 8.0 / 3e6; 10]);
}

#[test]
fn a_node_that_is_too_fast_is_named() {
    let nodes = "time,id,x,y,heading,speed\n0,a,0,0,0,0\n0,b,9,0,0,1e308\n";
    scene(nodes, 1.0, "model: disc", &["sent"]).simbraid("run p.yaml").exits(1).says("node `b`").says("20000 m/s");
}

#[test]
fn frames_of_other_processes_keep_their_spacing_whatever_their_clocks() {
    let project = scene(&line(&[0.0]), 3.0, QUIET, &["sent"])
        .and("far: {type: replay, file: far.csv}", &["far.events -> radio.from_air"]);
    let rows = ["1,b@west,500", "1,b@west,500.02", "1,c@east,7", "1,c@east,7.05", "1.1,b@west,500.15", "2,c@east,0"];
    project.write("far.csv", format!("time,sender,started,x,y\n{}", rows.map(|row| format!("{row},9,0\n")).concat()));
    // The lag shrinks by 2 ms in 100 ms, and a clock that has gone back starts anew.
    let starts = project.ran().table("sent").column("time");
    assert_eq!(starts, [1.0, 1.0, 1.02, 1.05, 1.148, 2.0]);
}
