//! The scheduler against a naive one, over random graphs, rates and delays.
//!
//! The naive one visits every nanosecond, keeps everything that was ever published, and looks inputs
//! up in that history. Each call hashes all that the component sees, so one wrong value, time or
//! order changes every later call.

use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use simbraid_engine::*;

use crate::mock::*;

const END: i64 = 120;

#[derive(Clone, Copy, Debug, PartialEq)]
enum Style {
    Advances,
    Ticks,
    Triggered,
}

/// Its period is `numerator / denominator` nanoseconds.
#[derive(Clone, Debug)]
struct Node {
    name: String,
    style: Style,
    numerator: i64,
    denominator: i64,
}

#[derive(Clone, Debug)]
struct Edge {
    from: usize,
    to: usize,
    delay: i64,
    is_events: bool,
}

/// The node, the time, and the hash of all it has seen.
type Trace = Vec<(usize, i64, i64)>;

fn graphs() -> impl Strategy<Value = (Vec<Node>, Vec<Edge>)> {
    let style = prop_oneof![Just(Style::Advances), Just(Style::Ticks), Just(Style::Triggered)];
    let nodes = prop::collection::vec(("[a-z]{2}", style, 3..40_i64, 1..4_i64), 1..9);
    let edges = prop::collection::vec(
        (0..8_usize, 0..8_usize, prop_oneof![3 => Just(0), 2 => 1..25_i64], any::<bool>()),
        0..24,
    );
    (nodes, edges).prop_map(|(nodes, edges)| {
        let named = |(index, (name, style, numerator, denominator))| Node {
            name: format!("{name}{index}"),
            style,
            numerator,
            denominator,
        };
        let nodes: Vec<Node> = nodes.into_iter().enumerate().map(named).collect();
        let mut kept: Vec<Edge> = Vec::new();
        for (from, to, delay, is_events) in edges {
            let (from, to) = (from % nodes.len(), to % nodes.len());
            // The list's order, which the names hide from the engine, is a valid order of reactions.
            let backward = from >= to && nodes[from].style != Style::Advances && nodes[to].style != Style::Advances;
            let delay = if backward { delay.max(1) } else { delay };
            if !kept
                .iter()
                .any(|other| (other.from, other.to, other.delay, other.is_events) == (from, to, delay, is_events))
            {
                kept.push(Edge { from, to, delay, is_events });
            }
        }
        (nodes, kept)
    })
}

fn hash(state: i64, seen: impl IntoIterator<Item = i64>) -> i64 {
    seen.into_iter()
        .fold(state, |state, item| (state ^ item).wrapping_mul(0x5851_f42d_4c95_7f2d).rotate_left(29).wrapping_add(1))
}

/// From none to two events.
fn emitted(state: i64) -> impl Iterator<Item = i64> {
    (0..state.rem_euclid(3)).map(move |index| state.wrapping_add(index))
}

fn naive(nodes: &[Node], edges: &[Edge]) -> Trace {
    let mut published: Vec<Vec<(i64, i64)>> = vec![Vec::new(); nodes.len()];
    let (mut states, mut last_run, mut trace) = (vec![0; nodes.len()], vec![-1; nodes.len()], Trace::new());
    let reacting_first = (0..nodes.len())
        .filter(|&n| nodes[n].style != Style::Advances)
        .chain((0..nodes.len()).filter(|&n| nodes[n].style == Style::Advances));
    let order: Vec<usize> = reacting_first.collect();
    for (now, &index) in (0..=END).flat_map(|now| order.iter().map(move |index| (now, index))) {
        let node = &nodes[index];
        let ticks = || (0..).map(|k| k * node.numerator / node.denominator);
        let (mut signals, mut events, mut triggered) = (Vec::new(), Vec::new(), false);
        for edge in edges.iter().filter(|edge| edge.to == index) {
            let arrived = published[edge.from]
                .iter()
                .map(|&(time, value)| (time + edge.delay, value))
                .filter(|&(time, _)| time <= now);
            if edge.is_events {
                let unread = arrived.filter(|&(time, _)| time > last_run[index]);
                events.extend(unread.flat_map(|(time, value)| {
                    emitted(value).map(move |n| ((time, &nodes[edge.from].name, edge.delay), n))
                }));
            } else {
                let latest = arrived.max_by_key(|&(time, _)| time);
                triggered |= latest.is_some_and(|(time, _)| time == now);
                signals.push(latest.map_or(0, |(_, value)| value));
            }
        }
        let (is_tick, next_tick) =
            (ticks().find(|&tick| tick >= now) == Some(now), ticks().find(|&tick| tick > now).unwrap());
        let visible_at = match node.style {
            Style::Advances if is_tick && next_tick <= END => next_tick,
            Style::Ticks if is_tick => now,
            Style::Triggered if triggered || !events.is_empty() => now,
            _ => continue,
        };
        events.sort_by_key(|(order, _)| *order);
        let events = events.iter().flat_map(|&((time, ..), n)| [time, n]);
        states[index] = hash(states[index], [index as i64, now, visible_at].into_iter().chain(signals).chain(events));
        last_run[index] = now;
        published[index].push((visible_at, states[index]));
        trace.push((index, now, states[index]));
    }
    trace.sort();
    trace
}

fn system(nodes: &[Node], edges: &[Edge], log: &Log<(usize, i64, i64)>) -> System {
    let mut system = System::new(Clock::lasting(Span::from_nanos(END)));
    for (index, node) in nodes.iter().enumerate() {
        let period = format!("{}/{}ns", node.numerator, node.denominator).parse().unwrap();
        let (timing, trigger) = match node.style {
            Style::Advances => (Timing::Advance(period), Trigger::Sampled),
            Style::Ticks => (Timing::React(period), Trigger::Sampled),
            Style::Triggered => (Timing::OnEvents, Trigger::React),
        };
        let mut interface = Interface::new(timing).input(events("events").trigger(trigger));
        for (number, edge) in edges.iter().enumerate().filter(|(_, edge)| edge.to == index) {
            let (output, input) =
                if edge.is_events { ("events", "events".into()) } else { ("value", format!("in{number}")) };
            let connection =
                Connection::new(&format!("{}.{output}", nodes[edge.from].name), &format!("{}.{input}", node.name));
            system.add_connection(connection.delayed(Span::from_nanos(edge.delay)));
            if !edge.is_events {
                interface = interface.input(Port::signal(Field::new(&input, Kind::Int)).trigger(trigger));
            }
        }
        let feeding = interface.inputs.iter().filter(|_| node.style != Style::Advances).map(|port| port.name.clone());
        let value = Port::signal(Field::new("value", Kind::Int)).feedthrough(feeding);
        let log = log.share();
        let behaviour = move |step: &mut Step| {
            let now = step.io.now().nanos();
            let visible_at = if let Call::Advance(until) = step.call { until.nanos() } else { now };
            let received = step.receive(0);
            let events = received
                .rows()
                .column(0)
                .ints()
                .iter()
                .enumerate()
                .flat_map(|(row, &n)| [received.time(row).nanos(), n]);
            let signals = step.inputs[1..]
                .iter()
                .map(|&input| if let Value::Int(value) = step.io.value(input) { value } else { panic!() });
            let state = hash(*step.state, [index as i64, now, visible_at].into_iter().chain(signals).chain(events));
            *step.state = state;
            step.set(0, state)?;
            emitted(state).try_for_each(|n| step.emit(1, n))?;
            log.push((index, now, state))
        };
        system.add(&node.name, mock(interface.output(value).output(events("events")), behaviour));
    }
    system
}

fn sorted(log: &Log<(usize, i64, i64)>) -> Trace {
    let mut trace = log.take();
    trace.sort();
    trace
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 1_000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn the_scheduler_agrees_with_a_naive_one((nodes, edges) in graphs()) {
        let (log, handle) = Log::new();
        run(&system(&nodes, &edges, &handle));
        prop_assert_eq!(sorted(&log), naive(&nodes, &edges));
    }

    #[test]
    fn a_run_that_is_saved_and_restored_agrees_too((nodes, edges) in graphs(), pause in 0..END) {
        let (log, handle) = Log::new();
        let system = system(&nodes, &edges, &handle);
        let (mut first, mut second) = (build(&system), build(&system));
        first.run_until(Time::from_nanos(pause)).unwrap();
        second.restore(&first.save().unwrap()).unwrap();
        second.run().unwrap();
        prop_assert_eq!(sorted(&log), naive(&nodes, &edges));
    }
}
