//! The rule for commands that address the same thing in one interval: the last wins.

use std::collections::BTreeMap;

/// The commands that stand.
#[derive(Debug, PartialEq)]
pub struct Resolved<K, C> {
    /// The last command for each target, in the order in which those were sent.
    pub commands: Vec<(K, C)>,
    /// How many were overruled by a different, later one.
    pub conflicts: u64,
}

/// Keeps the last of the commands for each target. Repeating a command is no conflict.
pub fn last_wins<K: Ord + Clone, C: PartialEq>(commands: impl IntoIterator<Item = (K, C)>) -> Resolved<K, C> {
    let mut standing: Vec<Option<(K, C)>> = Vec::new();
    let mut latest = BTreeMap::new();
    let mut conflicts = 0;
    for (target, command) in commands {
        let earlier = latest.insert(target.clone(), standing.len()).and_then(|index| standing[index].take());
        conflicts += u64::from(earlier.is_some_and(|(_, earlier)| earlier != command));
        standing.push(Some((target, command)));
    }
    Resolved { commands: standing.into_iter().flatten().collect(), conflicts }
}
