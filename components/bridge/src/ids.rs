//! Two processes may use one id for different things. So `car7` of the peer `west` is `car7@west` here, and
//! becomes `car7` again when it returns there.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use simbraid_engine::Text;

/// Whose an id is, if it says.
pub(crate) fn owner(id: &str) -> Option<&str> {
    id.bytes().rposition(|byte| byte == b'@').map(|at| &id[at + 1..])
}

/// What an id that `peer` sent is called in the process `own`.
pub(crate) fn local(id: &str, peer: &str, own: &str) -> Text {
    match owner(id) {
        None if !id.is_empty() => [id, "@", peer].into_iter().collect(),
        Some(owner) if owner == own => id[..id.len() - own.len() - 1].into(),
        _ => id.into(),
    }
}

/// The processes whose rows have come through the bridge.
#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Owners(BTreeSet<Text>);

impl Owners {
    pub fn note(&mut self, id: &str) {
        const MOST: usize = 1 << 16;
        if let Some(owner) = owner(id).filter(|owner| self.0.len() < MOST && !self.0.contains(*owner)) {
            self.0.insert(owner.into());
        }
    }

    /// The rows with ids of this process, unless all are.
    pub fn own_rows(&self, ids: &[Text]) -> Option<Vec<usize>> {
        // Few ids end as an owner's name does, and that is much quicker to see than an `@`.
        let mut endings = [false; 256];
        self.0.iter().filter_map(|owner| owner.bytes().next_back()).for_each(|last| endings[usize::from(last)] = true);
        let is_own = |id: &Text| {
            id.bytes().next_back().is_none_or(|last| !endings[usize::from(last)])
                || owner(id).is_none_or(|owner| !self.0.contains(owner))
        };
        (!self.0.is_empty() && !ids.iter().all(is_own))
            .then(|| (0..ids.len()).filter(|&row| is_own(&ids[row])).collect())
    }
}
