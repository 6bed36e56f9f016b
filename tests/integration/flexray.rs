//! FlexRay's slots and cold start, against the times of a captured cluster.

use crate::project::Project;

const CAPTURED: &str = "cluster: {macroticks: 2500, static_slots: 2, static_slot: 34, action_point: 4, payload_words: 8, \
    minislots: 100, minislot: 4, minislot_action_point: 2, idle_phase: 1, start_bits: 4}";
const KEYS: &str = "one: {slot: 1, sender: a}, two: {slot: 2, sender: b}";

fn cluster(duration: &str, settings: &str) -> Project {
    Project::with(&format!(
        "version: 1\nduration: {duration}\ncomponents:\n  bus: {{type: flexray-bus, {CAPTURED}, {settings}}}\n  \
         frames: {{type: logger, format: csv}}\nconnections:\n  - bus.frames -> frames\n"
    ))
}

/// Each frame's cycle and slot, and its start in microseconds after that of the cycle's first frame.
fn slots(project: Project) -> Vec<[i64; 3]> {
    let frames = project.ran().table("frames");
    let [cycles, slots, starts] = ["cycle", "slot", "start"].map(|name| frames.column(name));
    let offset = |row: usize| ((starts[row] - starts[0]) * 1e6).round() % 2500.0;
    (0..slots.len()).map(|row| [cycles[row], slots[row], offset(row)].map(|number| number as i64)).collect()
}

#[test]
fn a_cold_start_and_the_dynamic_slots_have_the_captured_times() {
    let dynamic = [(4, "a", 0), (11, "a", 0), (8, "b", 1), (15, "b", 1)].map(|(slot, sender, base)| {
        format!("d{slot}: {{slot: {slot}, sender: {sender}, repetition: 2, base_cycle: {base}, continuous: true}}")
    });
    let found = slots(cluster("25ms", &format!("start: cold, messages: {{{KEYS}, {}}}", dynamic.join(", "))));
    let alone = [0, 1, 2, 3].map(|cycle| [cycle, 1, 0]);
    let joined = [[4, 1, 0], [4, 2, 34], [5, 1, 0], [5, 2, 34]];
    let active = [[6, 1, 0], [6, 2, 34], [6, 4, 72], [6, 11, 132], [7, 1, 0], [7, 2, 34], [7, 8, 88], [7, 15, 148]];
    assert_eq!(found, [&alone[..], &joined, &active].concat());
}

#[test]
fn a_lone_cold_starter_gives_up_after_its_attempts() {
    let found = slots(cluster("1s", "start: cold, messages: {one: {slot: 1, sender: a}}"));
    let expected: Vec<i64> = (0..60).filter(|cycle| cycle % 6 != 5).collect();
    assert_eq!(found.iter().map(|frame| frame[0]).collect::<Vec<_>>(), expected);
}

#[test]
fn an_owner_with_nothing_due_sends_null_frames_and_a_late_slot_starves() {
    let messages = "one: {slot: 1, sender: a, channels: AB, repetition: 4}, \
        long: {slot: 3, sender: a, bytes: 254, continuous: true}, late: {slot: 40, sender: b, continuous: true}";
    let project = cluster("9.9ms", &format!("messages: {{{messages}}}")).ran();
    let counts = ["frames", "null_frames", "deferred"].map(|name| project.record()["components"]["bus"][name].as_u64());
    assert_eq!(counts, [2 + 4, 6, 4].map(Some));
}

#[test]
fn an_inconsistent_schedule_is_refused_with_its_reason() {
    for (message, reason) in [
        ("slot: 1, sender: a, repetition: 2, base_cycle: 1", "`one` has slot 1 of channel A in cycle 1 too"),
        ("slot: 1, sender: a, channels: B, bytes: 17", "it has 17 bytes, and its slot holds 16"),
        ("slot: 99, sender: a", "it could never be sent"),
        ("slot: 5, sender: a, repetition: 3", "the repetition is 1, 2, 4"),
    ] {
        cluster("1s", &format!("messages: {{{KEYS}, bad: {{{message}}}}}"))
            .simbraid("check p.yaml")
            .exits(2)
            .says(reason);
    }
    let project = cluster("1s", &format!("messages: {{{KEYS}}}"));
    project.simbraid("check p.yaml --set bus.cluster.static_slot=29").exits(2).says("a frame of 16 bytes needs");
    project.simbraid("check p.yaml --set bus.cluster.macroticks=471").exits(2).says("need 472 macroticks");
}

#[test]
fn a_message_on_both_channels_outlives_the_loss_of_one() {
    let messages = "messages: {one: {slot: 1, sender: a, channels: AB}, two: {slot: 2, sender: b}}";
    let handlers = r#"fn on_start() { control.emit(#{ command: "corrupt", channel: "B" }); at("cut", 0.004); }
        fn on_cut() { control.emit(#{ command: "cut", channel: "A" }); }"#;
    let project = cluster("7ms", messages).commanding("control", "command: text, channel: text", handlers).ran();
    let frames = project.table("frames");
    assert_eq!(frames.texts("channel"), ["A", "A", "A", "B", "A", "B"]);
    assert_eq!(frames.texts("duplicate"), ["false", "false", "false", "true", "false", "false"]);
    assert_eq!(project.metric("bus", "lost"), 3.0);
}
