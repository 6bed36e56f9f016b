//! Routes in a customised hierarchy. Both ends climb the tree of [`Shortcuts`], with no queue.

use std::hint::select_unpredictable;

use simbraid_roads::{Network, RoadId, Stage};

use super::graph::{NO_WAY, Weight};
use super::shortcuts::{NONE, Needed, Shortcuts};

const UP: usize = 0;
const DOWN: usize = 1;

pub(super) struct Hierarchy {
    ranks: Vec<u32>,
    /// By rank, with one more to end the last lists.
    nodes: Vec<Node>,
    /// All that lead up, then all that lead down.
    arcs: Vec<Shortcut>,
    contents: Vec<Content>,
}

#[derive(Clone, Copy, Default)]
struct Node {
    parent: u32,
    depth: u32,
    /// Its first shortcut up, and the first that comes down to it.
    first: [u32; 2],
}

#[derive(Clone, Copy)]
struct Shortcut {
    weight: Weight,
    /// The depths of its ends.
    upper: u32,
    lower: u32,
}

/// What a shortcut stands for.
#[derive(Clone, Copy)]
enum Content {
    /// One step, into this road.
    Step(RoadId),
    /// Two other shortcuts.
    Pair([u32; 2]),
}

/// The memory of one search.
#[derive(Default)]
pub(super) struct Climb {
    /// From the start, and to the end: for the ancestor at each depth, the least weight and its last shortcut.
    labels: [Vec<(Weight, u32)>; 2],
    pending: Vec<u32>,
    roads: Vec<RoadId>,
}

impl Hierarchy {
    pub(super) fn new(network: &Network, shortcuts: &Shortcuts, mut needed: [Vec<(u32, Needed)>; 2]) -> Self {
        let node = |(&parent, &depth)| Node { parent, depth, first: [0; 2] };
        let mut nodes: Vec<_> = shortcuts.parents.iter().zip(&shortcuts.depths).map(node).collect();
        nodes.push(Node::default());
        let (mut arcs, mut contents, mut uppers) = (Vec::new(), Vec::new(), Vec::new());
        for (way, needed) in needed.iter_mut().enumerate() {
            needed.sort_by_key(|shortcut| shortcut.0);
            let mut needed = needed.iter().peekable();
            for (node, rank) in nodes.iter_mut().zip(0..) {
                node.first[way] = arcs.len() as u32;
                while let Some(&(_, Needed { upper, weight })) = needed.next_if(|shortcut| shortcut.0 == rank) {
                    arcs.push(Shortcut { weight, upper: shortcuts.depths[upper as usize], lower: node.depth });
                    let end = shortcuts.stages[if way == UP { upper } else { rank } as usize];
                    contents.push(Content::Step(network.road_of(Stage(end))));
                    uppers.push(upper);
                }
            }
        }
        let mut hierarchy = Self { ranks: shortcuts.ranks.clone(), nodes, arcs, contents };
        hierarchy.find_pairs(&uppers);
        hierarchy
    }

    /// About how long a query takes, in visits of a search with landmarks.
    pub(super) fn work(&self) -> f64 {
        let mut above = vec![0; self.ranks.len()];
        for rank in (0..self.ranks.len() as u32).rev() {
            let own = self.shortcuts(rank, UP).len() + self.shortcuts(rank, DOWN).len();
            above[rank as usize] = own + above.get(self.nodes[rank as usize].parent as usize).unwrap_or(&0);
        }
        40.0 + above.iter().sum::<usize>() as f64 / above.len() as f64 / 50.0
    }

    #[inline]
    fn shortcuts(&self, rank: u32, way: usize) -> std::ops::Range<usize> {
        self.nodes[rank as usize].first[way] as usize..self.nodes[rank as usize + 1].first[way] as usize
    }

    /// Both halves of a needed shortcut are fastest routes too, so they are among the needed.
    fn find_pairs(&mut self, uppers: &[u32]) {
        for (middle, way) in (0..self.ranks.len() as u32).flat_map(|middle| [(middle, UP), (middle, DOWN)]) {
            for near in self.shortcuts(middle, 1 - way) {
                // Both lists ascend, so they are walked together.
                let mut wholes = self.shortcuts(uppers[near], way).peekable();
                for far in self.shortcuts(middle, way).filter(|&far| uppers[far] > uppers[near]) {
                    while wholes.next_if(|&whole| uppers[whole] < uppers[far]).is_some() {}
                    let Some(&whole) = wholes.peek() else { break };
                    if uppers[whole] == uppers[far]
                        && self.arcs[whole].weight == self.arcs[near].weight + self.arcs[far].weight
                    {
                        let halves = if way == UP { [near, far] } else { [far, near] };
                        self.contents[whole] = Content::Pair(halves.map(|half| half as u32));
                    }
                }
            }
        }
    }

    /// The fastest route between two stages, after its weight. `first` is the road of `from`.
    pub(super) fn route(
        &self,
        climb: &mut Climb,
        first: RoadId,
        from: Stage,
        to: Stage,
    ) -> Option<(Weight, Vec<RoadId>)> {
        let Climb { labels, pending, roads } = climb;
        let mut at = [from, to].map(|stage| self.ranks[stage.0 as usize]);
        for (labels, rank) in labels.iter_mut().zip(at) {
            labels.clear();
            labels.resize(self.nodes[rank as usize].depth as usize, (NO_WAY, NONE));
            labels.push((0, NONE));
        }
        while at[UP] != at[DOWN] {
            let way = usize::from(at[DOWN] < at[UP]);
            self.relax(&mut labels[way], at[way], way, NO_WAY);
            at[way] = self.nodes[at[way] as usize].parent;
        }
        let (mut rank, mut best, mut summit) = (at[UP], NO_WAY, None);
        while rank != NONE {
            let Node { parent, depth, .. } = self.nodes[rank as usize];
            let through = labels[UP][depth as usize].0 + labels[DOWN][depth as usize].0;
            if through < best {
                (best, summit) = (through, Some(depth));
            }
            self.relax(&mut labels[UP], rank, UP, best);
            self.relax(&mut labels[DOWN], rank, DOWN, best);
            rank = parent;
        }
        let summit = summit?;
        let descent = |way: usize| {
            let labels = &labels[way];
            let last = |depth: u32| Some(labels[depth as usize].1).filter(|&shortcut| shortcut != NONE);
            std::iter::successors(last(summit), move |&shortcut| last(self.arcs[shortcut as usize].lower))
        };
        pending.extend(descent(DOWN));
        pending.reverse();
        pending.extend(descent(UP));
        roads.clear();
        roads.push(first);
        while let Some(shortcut) = pending.pop() {
            match self.contents[shortcut as usize] {
                Content::Step(road) => roads.push(road),
                Content::Pair([first, second]) => pending.extend([second, first]),
            }
        }
        Some((best, roads.clone()))
    }

    #[inline]
    fn relax(&self, labels: &mut [(Weight, u32)], rank: u32, way: usize, limit: Weight) {
        let so_far = labels[self.nodes[rank as usize].depth as usize].0;
        if so_far < limit {
            let shortcuts = self.shortcuts(rank, way);
            for (shortcut, number) in self.arcs[shortcuts.clone()].iter().zip(shortcuts) {
                let (label, weight) = (&mut labels[shortcut.upper as usize], so_far + shortcut.weight);
                *label = select_unpredictable(weight < label.0, (weight, number as u32), *label);
            }
        }
    }
}
