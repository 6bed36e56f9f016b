//! The lanes and links as a step reads them: compact, and with what commands and signals have changed.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use simbraid_roads::{JunctionId, LaneId, Light, Network, RoadId, Rule};

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Track {
    pub(super) length: f32,
    /// The speed limit in force.
    pub(super) limit: f32,
    pub(super) road: RoadId,
    /// The junctions at its start and its end.
    pub(super) origin: JunctionId,
    pub(super) junction: JunctionId,
    /// How many lanes lie between it and the kerb, and how many its road has.
    pub(super) number: u8,
    pub(super) count: u8,
    pub(super) closed: bool,
    /// Whether anything measures the traffic on it.
    pub(super) watched: bool,
    pub(super) roundabout: bool,
    /// From how many metres before its end drivers take their turns at a zip merge; 0 without one.
    pub(super) zipping: u8,
}

impl Track {
    /// The first lane of the road of `lane`, which this is.
    #[inline]
    pub(super) fn kerb_lane(&self, lane: LaneId) -> u32 {
        lane.0 - u32::from(self.number)
    }
}

/// The stop line of a link.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Gate {
    /// What it shows in this step, and in the next. Without signals that is green.
    pub(super) light: Light,
    pub(super) next_light: Light,
    pub(super) signalled: bool,
    /// Whether people are crossing its path.
    pub(super) crossed: bool,
    /// Whether any link of its junction has to give way.
    pub(super) contested: bool,
    /// The link's number in its junction.
    pub(super) number: u16,
}

impl Gate {
    /// Whether a car that can still stop must do so, in this step or in the next.
    #[inline]
    pub(super) fn is_shut(&self) -> bool {
        matches!(self.light, Light::Red | Light::Yellow) || self.crossed
    }

    #[inline]
    pub(super) fn will_be_shut(&self) -> bool {
        matches!(self.next_light, Light::Red | Light::Yellow) || self.crossed
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Roadway {
    pub(super) tracks: Vec<Track>,
    pub(super) gates: Vec<Gate>,
    /// Whether any road has ever been closed.
    pub(super) has_closures: bool,
    /// The limits that commands have set.
    pub(super) commanded: BTreeMap<RoadId, f32>,
    /// What all limits are multiplied by.
    pub(super) speed_factor: f32,
}

impl Roadway {
    pub(super) fn new(network: &Network) -> Self {
        let tracks = network.lanes().iter().map(|lane| Track {
            length: lane.length,
            limit: lane.speed,
            road: lane.road,
            origin: network[lane.road].from,
            junction: lane.junction,
            number: lane.number,
            count: network[lane.road].lanes().len() as u8,
            closed: false,
            zipping: lane
                .links()
                .find(|&link| network[link].rule == Rule::Zipper)
                .map_or(0, |link| network[link].visibility as u8),
            watched: false,
            roundabout: network[lane.road].roundabout,
        });
        let mut gates = Vec::with_capacity(network.links().len());
        for junction in network.junctions() {
            let contested = junction.links().any(|link| network[link].minor);
            gates.extend((0..junction.links().len() as u16).map(|number| Gate {
                light: Light::Green,
                next_light: Light::Green,
                signalled: false,
                crossed: false,
                contested,
                number,
            }));
        }
        Self { tracks: tracks.collect(), gates, has_closures: false, commanded: BTreeMap::new(), speed_factor: 1.0 }
    }
}
