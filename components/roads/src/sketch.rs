//! Streets as a map draws them, by their middle lines: what a reader hands to the network builder.

use smol_str::SmolStr;

use crate::geometry::Point;

/// Streets that meet wherever they share a node.
#[derive(Debug, Default)]
pub struct Sketch {
    /// The points that streets pass through.
    pub nodes: Vec<Node>,
    /// The streets.
    pub streets: Vec<Street>,
}

/// A point of one or more streets.
#[derive(Clone, Copy, Debug, Default)]
pub struct Node {
    /// Where it is.
    pub position: Point,
    /// What stands there. It controls the junction at or just after the node.
    pub control: Control,
}

/// What regulates traffic at a node.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Control {
    /// Nothing.
    #[default]
    None,
    /// A stop or give-way sign.
    GiveWay,
    /// Traffic signals.
    Signals,
}

/// A street with the same properties all along.
#[derive(Clone, Debug)]
pub struct Street {
    /// The source's number for it, from which its roads' ids are made.
    pub id: i64,
    /// At least two indices into [`Sketch::nodes`].
    pub nodes: Vec<u32>,
    /// What it is like.
    pub profile: Profile,
}

/// The properties of a street. Pairs are along the order of its nodes, then against it.
#[derive(Clone, Debug, PartialEq)]
pub struct Profile {
    /// Its name; empty if it has none.
    pub name: SmolStr,
    /// The kind of street, in the source's words.
    pub class: &'static str,
    /// Traffic from a street of lower rank gives way. From 1 to 100.
    pub rank: u8,
    /// The number of lanes each way: at least one along, and none against on a one-way street.
    pub lanes: [u8; 2],
    /// The speed limit each way, in metres per second.
    pub speed: [f32; 2],
    /// Whether it is part of a roundabout's ring.
    pub roundabout: bool,
}

impl Profile {
    pub(crate) fn two_way(&self) -> bool {
        self.lanes[1] > 0
    }

    pub(crate) fn half_width(&self) -> f64 {
        f64::from(self.lanes[0] + self.lanes[1]) * crate::LANE_WIDTH / 2.0
    }

    pub(crate) fn reverse(&mut self) {
        self.lanes.reverse();
        self.speed.reverse();
    }
}
