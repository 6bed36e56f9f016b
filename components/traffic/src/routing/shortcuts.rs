//! The shortcuts of a customizable contraction hierarchy (Dibbelt, Strasser and Wagner, 2016): the
//! pairs of stages that a way through lower ranks could join, whatever the costs.
//!
//! A stage's lowest upper neighbour is its parent in a tree, and all its other upper neighbours are
//! its ancestors. So depth in that tree tells them apart, and small arrays by depth do for all work.

use simbraid_roads::Network;

use super::Cost;
use super::graph::{Graph, NO_WAY, Weight, grouped};

pub(super) const NONE: u32 = u32::MAX;

/// Stages go by their ranks here.
pub(super) struct Shortcuts {
    /// The stage of each rank.
    pub(super) stages: Vec<u32>,
    /// The rank of each stage.
    pub(super) ranks: Vec<u32>,
    pub(super) parents: Vec<u32>,
    pub(super) depths: Vec<u32>,
    starts: Vec<usize>,
    /// The upper neighbours of each rank in ascending order, and their depths.
    uppers: Vec<u32>,
    upper_depths: Vec<u32>,
}

/// A shortcut that is itself a fastest route, one way or the other.
#[derive(Clone, Copy, Default)]
pub(super) struct Needed {
    pub(super) upper: u32,
    pub(super) weight: Weight,
}

impl Shortcuts {
    /// `stages` lists them all, from the lowest rank.
    pub(super) fn new(graph: &Graph, stages: Vec<u32>) -> Self {
        let count = stages.len();
        let mut ranks = vec![0; count];
        stages.iter().zip(0..).for_each(|(&stage, rank)| ranks[stage as usize] = rank);
        let pairs = graph.all_steps().map(|(from, step)| (ranks[from as usize], ranks[step.to as usize]));
        let (first, direct) = grouped(count, pairs.filter(|(a, b)| a != b).map(|(a, b)| (a.min(b), a.max(b))));
        let (mut starts, mut uppers, mut parents) = (vec![0], Vec::new(), Vec::with_capacity(count));
        let mut children = Lists::new(count);
        let mut own = Vec::new();
        for rank in 0..count {
            direct[first[rank] as usize..first[rank + 1] as usize].clone_into(&mut own);
            while let Some(child) = children.pop(rank) {
                own.extend_from_slice(&uppers[starts[child] + 1..starts[child + 1]]);
            }
            // This sort merges runs that are in order already.
            own.sort();
            own.dedup();
            parents.push(own.first().copied().unwrap_or(NONE));
            own.first().inspect(|&&parent| children.push(parent as usize, rank));
            uppers.extend_from_slice(&own);
            starts.push(uppers.len());
        }
        let mut depths = vec![0; count];
        for rank in (0..count).rev().filter(|&rank| parents[rank] != NONE) {
            depths[rank] = depths[parents[rank] as usize] + 1;
        }
        let upper_depths = uppers.iter().map(|&upper| depths[upper as usize]).collect();
        Self { stages, ranks, parents, depths, starts, uppers, upper_depths }
    }

    /// One more than the greatest depth.
    fn height(&self) -> usize {
        self.depths.iter().max().map_or(0, |&depth| depth as usize + 1)
    }

    /// About how long customising takes, in visits of a search with landmarks.
    pub(super) fn work(&self) -> f64 {
        self.uppers.len() as f64 * (2.0 + self.uppers.len() as f64 / self.stages.len() as f64 / 15.0)
    }

    /// For going up and for coming down, the needed shortcuts, each after its lower end.
    pub(super) fn customise(&self, network: &Network, graph: &Graph, surcharges: &[Cost]) -> [Vec<(u32, Needed)>; 2] {
        let mut weights = [vec![NO_WAY; self.uppers.len()], vec![NO_WAY; self.uppers.len()]];
        for (from, step) in graph.all_steps() {
            let (from, to) = (self.ranks[from as usize], self.ranks[step.to as usize]);
            let (start, end) = (self.starts[from.min(to) as usize], self.starts[from.min(to) as usize + 1]);
            if let Ok(index) = self.uppers[start..end].binary_search(&from.max(to)) {
                weights[usize::from(from > to)][start + index] =
                    step.weight(step.surcharge(network, surcharges)).min(NO_WAY);
            }
        }
        self.go_through_lower_ranks(&mut weights);
        self.needed(&weights)
    }

    /// Gives each shortcut the weight of the best way through ranks below both its ends.
    fn go_through_lower_ranks(&self, weights: &mut [Vec<Weight>; 2]) {
        let mut best = [vec![NO_WAY; self.height()], vec![NO_WAY; self.height()]];
        // Each finished rank waits in the list of its next upper neighbour, at its shortcut to that.
        let (mut waiting, mut places) = (Lists::new(self.stages.len()), self.starts.clone());
        for rank in 0..self.stages.len() {
            let own = self.starts[rank]..self.starts[rank + 1];
            for (best, weights) in best.iter_mut().zip(&*weights) {
                own.clone().for_each(|index| best[self.upper_depths[index] as usize] = weights[index]);
            }
            while let Some(lower) = waiting.pop(rank) {
                let rest = places[lower] + 1..self.starts[lower + 1];
                for (way, best) in best.iter_mut().enumerate() {
                    let first = weights[1 - way][places[lower]];
                    if first < NO_WAY {
                        for (&depth, second) in self.upper_depths[rest.clone()].iter().zip(&weights[way][rest.clone()])
                        {
                            best[depth as usize] = best[depth as usize].min(first + second);
                        }
                    }
                }
                places[lower] += 1;
                if rest.len() > 1 {
                    waiting.push(self.uppers[rest.start] as usize, lower);
                }
            }
            for (best, weights) in best.iter().zip(&mut *weights) {
                own.clone().for_each(|index| weights[index] = best[self.upper_depths[index] as usize]);
            }
            if !own.is_empty() {
                waiting.push(self.parents[rank] as usize, rank);
            }
        }
    }

    /// Leaves out the shortcuts that a way through higher ranks beats.
    fn needed(&self, weights: &[Vec<Weight>; 2]) -> [Vec<(u32, Needed)>; 2] {
        let (count, height) = (self.stages.len(), self.height());
        let (first, children) =
            grouped(count + 1, self.parents.iter().map(|&parent| parent.min(count as u32)).zip(0..));
        let children = |rank: usize| &children[first[rank] as usize..first[rank + 1] as usize];
        // The least weights between the ancestors of the rank at hand, by their depths: from rows to
        // columns, and from columns to rows.
        let mut between = [vec![0; height * height], vec![0; height * height]];
        let mut least = [Vec::new(), Vec::new()];
        let mut needed = [Vec::new(), Vec::new()];
        let mut pending = children(count).to_vec();
        while let Some(rank) = pending.pop() {
            pending.extend(children(rank as usize));
            let own = self.starts[rank as usize]..self.starts[rank as usize + 1];
            let (uppers, depths) = (&self.uppers[own.clone()], &self.upper_depths[own.clone()]);
            for way in 0..2 {
                let (weights, least) = (&weights[way][own.clone()], &mut least[way]);
                weights.clone_into(least);
                for (index, &first) in weights.iter().enumerate() {
                    if first == least[index] && first < NO_WAY {
                        let row = &between[way][depths[index] as usize * height..][..height];
                        for (least, &depth) in least.iter_mut().zip(depths) {
                            *least = (*least).min(first + row[depth as usize]);
                        }
                    }
                }
                let kept = (0..uppers.len()).filter(|&index| weights[index] == least[index] && least[index] < NO_WAY);
                needed[way].extend(kept.map(|index| (rank, Needed { upper: uppers[index], weight: least[index] })));
            }
            if !children(rank as usize).is_empty() {
                let own_depth = self.depths[rank as usize] as usize;
                for (way, between) in between.iter_mut().enumerate() {
                    for (index, &depth) in depths.iter().enumerate() {
                        between[own_depth * height + depth as usize] = least[way][index];
                        between[depth as usize * height + own_depth] = least[1 - way][index];
                    }
                }
            }
        }
        needed
    }
}

/// A list of ranks for each rank. No rank is in two lists at once.
struct Lists {
    firsts: Vec<u32>,
    nexts: Vec<u32>,
}

impl Lists {
    fn new(count: usize) -> Self {
        Self { firsts: vec![NONE; count], nexts: vec![NONE; count] }
    }

    fn push(&mut self, list: usize, rank: usize) {
        self.nexts[rank] = std::mem::replace(&mut self.firsts[list], rank as u32);
    }

    fn pop(&mut self, list: usize) -> Option<usize> {
        let rank = self.firsts[list] as usize;
        self.firsts[list] = *self.nexts.get(rank)?;
        Some(rank)
    }
}
