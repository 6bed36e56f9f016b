//! The order of reactions within an instant.

use std::collections::BTreeSet;

use petgraph::Direction::Incoming;
use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

use super::Plan;
use crate::{Shape, Span, Timing, Trigger};

pub(super) fn graph(nodes: usize, edges: impl IntoIterator<Item = (usize, usize)>) -> DiGraph<(), ()> {
    let mut graph = DiGraph::new();
    for _ in 0..nodes {
        graph.add_node(());
    }
    graph.extend_with_edges(edges.into_iter().map(|(from, to)| (from as u32, to as u32)));
    graph
}

/// Writers come before their readers. In a circle that cannot hold for all, so the weakest
/// dependencies yield: first events, which a later microstep can still deliver, then values that no
/// output depends on in the same instant, then values that are only sampled.
pub(super) fn arrange(plan: &mut Plan) {
    let mut edges = Vec::new();
    for connection in plan.connections.iter().filter(|one| one.delay == Span::ZERO) {
        let ((writer, _), (reader, _)) = (connection.from, connection.to);
        let (output, input) = (plan.output(connection.from), plan.input(connection.to));
        let advances = matches!(plan.components[writer].interface.timing, Timing::Advance(_));
        let feeds_through =
            plan.components[reader].interface.outputs.iter().any(|port| port.ever_depends_on(&input.name));
        edges.push(match output.shape {
            // The answerer has had its own reactions by the time that it is asked.
            Shape::Decision => (reader, writer, 0),
            // Published before any reaction: this orders only the start.
            _ if advances && output.feedthrough.is_empty() && output.initial_feedthrough.is_empty() => {
                (writer, reader, 0)
            }
            Shape::Events => (writer, reader, 1),
            Shape::Signal | Shape::Table if !feeds_through => (writer, reader, 2),
            Shape::Signal | Shape::Table => (writer, reader, 3 + u8::from(input.trigger != Trigger::Sampled)),
        });
    }
    append_ordered(&(0..plan.components.len()).collect::<Vec<_>>(), &edges, 0, &mut plan.order);

    let graph = graph(plan.components.len(), edges.iter().map(|&(from, to, _)| (from, to)));
    let mut sizes = vec![0; plan.components.len()];
    for knot in kosaraju_scc(&graph) {
        for node in &knot {
            sizes[node.index()] = knot.len();
            plan.components[node.index()].in_circle = knot.len() > 1 || graph.contains_edge(*node, *node);
        }
    }
    let mut first = 0;
    while let Some(&node) = plan.order.get(first) {
        plan.circles.push(first..first + sizes[node]);
        first += sizes[node];
    }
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
