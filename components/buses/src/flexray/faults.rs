//! Frames that commands destroy, and channels that they cut.

use serde::{Deserialize, Serialize};

#[derive(Serialize, Deserialize)]
pub(super) struct Corruption {
    pub node: Option<usize>,
    pub message: Option<usize>,
    pub channel: Option<usize>,
    pub count: u64,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Faults {
    pub is_cut: [bool; 2],
    corruptions: Vec<Corruption>,
    pub lost: u64,
}

impl Faults {
    /// In place of an earlier order for the same frames.
    pub fn add(&mut self, new: Corruption) {
        self.corruptions.retain(|old| {
            old.count > 0 && (old.node, old.message, old.channel) != (new.node, new.message, new.channel)
        });
        self.corruptions.push(new);
    }

    /// Says whether a frame that ends now is lost, and counts it if so.
    pub fn destroy(&mut self, node: usize, message: Option<usize>, channel: usize) -> bool {
        let applies = |it: &&mut Corruption| {
            it.count > 0
                && it.node.is_none_or(|own| own == node)
                && it.message.is_none_or(|own| Some(own) == message)
                && it.channel.is_none_or(|own| own == channel)
        };
        let is_lost =
            self.is_cut[channel] || self.corruptions.iter_mut().find(applies).map(|it| it.count -= 1).is_some();
        self.lost += u64::from(is_lost);
        is_lost
    }
}
