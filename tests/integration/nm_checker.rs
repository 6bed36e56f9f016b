//! Each rule of the checker, on a replayed log that breaks it.

use crate::can::bus;

/// The rules that are broken by frames of these times, ids and first two bytes.
fn broken(protocol: &str, duration: &str, frames: &[(f64, u32, &str)]) -> Vec<String> {
    let project = bus(duration, &format!("replay: in.log, nm: {{protocol: {protocol}}}"), &["frames"])
        .and("checker: {type: nm-checker, buses: [bus]}", &[])
        .and("found: {type: logger, format: csv}", &["checker.violations -> found"]);
    let line = |(time, id, data): &(f64, u32, &str)| format!("({time:.6}) can0 {id:03X}#{data}000000000000\n");
    project.write("in.log", frames.iter().map(line).collect::<String>());
    project.ran().table("found").texts("rule").into_iter().map(String::from).collect()
}

/// An OSEK frame holds its destination, and 1 for alive, 2 for ring, 4 for limp-home, 0x10 and 0x20 for sleep.
#[test]
fn each_way_to_break_a_ring_is_named() {
    let ring = [(0.01, 0x401, "0101"), (0.02, 0x402, "0201"), (0.03, 0x403, "0301"), (0.1, 0x401, "0202")];
    let asleep = [(0.2, 0x402, "0312"), (0.3, 0x403, "0112"), (0.4, 0x401, "0232")];
    for (rest, duration, expected) in [
        (vec![(0.2, 0x402, "0302"), (0.3, 0x403, "0102")], "0.5s", &[][..]),
        (vec![(0.2, 0x403, "0102")], "0.3s", &["out-of-turn"]),
        (vec![(0.2, 0x402, "0102")], "0.3s", &["skipped"]),
        (vec![(0.15, 0x402, "0302")], "0.3s", &["too-early"]),
        (vec![], "1s", &["ring-broken"]),
        (vec![(0.2, 0x402, "0332")], "1s", &["early-sleep"]),
        (vec![(0.2, 0x403, "0304")], "0.3s", &["limp-home"]),
        (vec![(0.2, 0x402, "0303")], "0.3s", &["bad-opcode"]),
        (asleep.to_vec(), "2s", &[]),
        ([&asleep[..], &[(1.0, 0x100, "0000")]].concat(), "2s", &["traffic-in-sleep"]),
        ([&asleep[..], &[(1.0, 0x100, "0000"), (1.001, 0x401, "0101")]].concat(), "1.2s", &[]),
        ([&asleep[..], &[(1.0, 0x401, "0111"), (1.1, 0x401, "0132")]].concat(), "2s", &["needless-wake-up"]),
    ] {
        assert_eq!(broken("osek", duration, &[&ring[..], &rest].concat()), expected);
    }
}

#[test]
fn each_way_to_break_can_nm_is_named() {
    assert_eq!(broken("autosar", "1s", &[(0.1, 0x401, "0210")]), ["wrong-source"]);
    assert_eq!(broken("autosar", "9s", &[(0.1, 0x401, "0110"), (5.0, 0x401, "0110")]), ["short-repeat"]);
}
