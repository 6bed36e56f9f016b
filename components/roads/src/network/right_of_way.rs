//! The right of way between the links of each junction, where the source spells it out.

use super::LinkId;

/// What a link is to another of its junction.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Relation {
    /// Their paths neither cross nor merge.
    Apart,
    /// They meet, and this one need not give way.
    Meets,
    /// They meet, and this one gives way.
    GivesWay,
}

/// For each link, its relation to each link of its junction.
#[derive(Debug, Default)]
pub(crate) struct RightOfWay {
    starts: Vec<u32>,
    relations: Vec<Relation>,
}

impl RightOfWay {
    /// Adds the row of the next link, in the order of its junction's links.
    pub(crate) fn push(&mut self, row: impl IntoIterator<Item = Relation>) {
        self.starts.push(self.relations.len() as u32);
        self.relations.extend(row);
    }

    /// What `link` is to the link with this `number` in its junction.
    #[inline]
    pub(crate) fn relation(&self, link: LinkId, number: usize) -> Relation {
        self.relations[self.starts[link.index()] as usize + number]
    }
}
