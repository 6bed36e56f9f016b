//! Dependencies within an instant: the order of reactions, and algebraic loops.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::algo::{astar, kosaraju_scc};
use petgraph::graph::{DiGraph, NodeIndex};

use super::{Plan, PlannedConnection, Problems};
use crate::{Error, Shape, Span, Timing};

/// Whether the input holds, in the same instant, a value that the output was given.
fn is_algebraic(plan: &Plan, connection: &PlannedConnection) -> bool {
    connection.delay == Span::ZERO && matches!(plan.output(connection.from).shape, Shape::Signal | Shape::Table)
}

fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.into_iter().map(|(from, to)| (from as u32, to as u32)));
    graph
}

/// Reports each circle of connections in which every one feeds through to the next.
pub(super) fn report_algebraic_loops(plan: &Plan, problems: &mut Problems) {
    let connections: Vec<_> = plan.connections.iter().filter(|one| is_algebraic(plan, one)).collect();
    let mut edges = Vec::new();
    for (index, connection) in connections.iter().enumerate() {
        let input = &plan.input(connection.to).name;
        let first = connections.partition_point(|other| other.from.0 < connection.to.0);
        let onward = (first..connections.len()).take_while(|&next| connections[next].from.0 == connection.to.0);
        edges.extend(
            onward
                .filter(|&next| plan.output(connections[next].from).feedthrough.contains(input))
                .map(|next| (index, next)),
        );
    }
    let graph = graph(connections.len(), edges);
    for knot in kosaraju_scc(&graph) {
        let Some(&first) = knot.iter().min().filter(|&&one| knot.len() > 1 || graph.contains_edge(one, one)) else {
            continue;
        };
        let (_, cycle) =
            astar(&graph, first, |last| graph.contains_edge(last, first), |_| 1, |_| 0).unwrap_or_default();
        let steps = cycle.iter().map(|node| connections[node.index()]);
        let steps: Vec<String> =
            steps.map(|one| format!("{} -> {}", plan.output_name(one.from), plan.input_name(one.to))).collect();
        let error = Error::new(format!("algebraic loop: {}", steps.join(", ")));
        let help =
            "each of these values depends on the one before it in the same instant; give one connection a `delay`";
        problems.add(connections[first.index()].place.clone(), error.help(help));
    }
}

/// Writers come before their readers. In a circle that cannot hold for all, so the weakest
/// dependencies yield: first events, which a later microstep can still deliver, then values that no
/// output depends on in the same instant.
pub(super) fn reaction_order(plan: &Plan) -> Vec<usize> {
    let mut edges = Vec::new();
    for connection in plan.connections.iter().filter(|one| one.delay == Span::ZERO) {
        let ((writer, _), (reader, _)) = (connection.from, connection.to);
        let (output, input) = (plan.output(connection.from), plan.input(connection.to));
        let advances = matches!(plan.components[writer].interface.timing, Timing::Advance(_));
        let feeds_through =
            plan.components[reader].interface.outputs.iter().any(|port| port.feedthrough.contains(&input.name));
        edges.push(match output.shape {
            // The answerer has had its own reactions by the time that it is asked.
            Shape::Decision => (reader, writer, 0),
            // Published before any reaction: this orders only the calls of `start`.
            _ if advances && output.feedthrough.is_empty() => (writer, reader, 0),
            Shape::Events => (writer, reader, 1),
            Shape::Signal | Shape::Table => (writer, reader, 2 + u8::from(feeds_through)),
        });
    }
    let mut order = Vec::new();
    append_ordered(&(0..plan.components.len()).collect::<Vec<_>>(), &edges, 0, &mut order);
    order
}

/// Appends `members`, which are sorted, by the edges among them of at least this strength.
fn append_ordered(members: &[usize], edges: &[(usize, usize, u8)], strength: u8, order: &mut Vec<usize>) {
    let local = |component| members.binary_search(&component).ok();
    let edges: Vec<_> = edges
        .iter()
        .copied()
        .filter(|&(from, to, own)| own >= strength && local(from).and(local(to)).is_some())
        .collect();
    if members.len() == 1 || edges.is_empty() {
        return order.extend(members);
    }
    let graph = graph(members.len(), edges.iter().filter_map(|&(from, to, _)| local(from).zip(local(to))));
    let mut knots = kosaraju_scc(&graph);
    knots.iter_mut().for_each(|knot| knot.sort());
    knots.sort();
    let mut knot_of = vec![0; members.len()];
    for (index, knot) in knots.iter().enumerate() {
        knot.iter().for_each(|node| knot_of[node.index()] = index);
    }
    let outside = |knot: usize, node: &NodeIndex| knot_of[node.index()] != knot;
    let writers = |knot: usize| {
        knots[knot]
            .iter()
            .flat_map(|&node| graph.neighbors_directed(node, Incoming))
            .filter(|node| outside(knot, node))
            .count()
    };
    let mut waiting: Vec<usize> = (0..knots.len()).map(writers).collect();
    let mut ready: BTreeSet<usize> = (0..knots.len()).filter(|&knot| waiting[knot] == 0).collect();
    while let Some(knot) = ready.pop_first() {
        let inside: Vec<usize> = knots[knot].iter().map(|node| members[node.index()]).collect();
        match inside[..] {
            [only] => order.push(only),
            _ => append_ordered(&inside, &edges, strength + 1, order),
        }
        for reader in knots[knot].iter().flat_map(|&node| graph.neighbors(node)).filter(|node| outside(knot, node)) {
            let reader = knot_of[reader.index()];
            waiting[reader] -= 1;
            if waiting[reader] == 0 {
                ready.insert(reader);
            }
        }
    }
}
