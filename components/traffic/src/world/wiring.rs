//! Where each lane leads, in a form that is quick to look through.

use simbraid_roads::{Access, LaneId, LinkId, Network, RoadId, VehicleClass};

/// A link as planning reads it.
#[derive(Clone, Copy)]
pub(super) struct Exit {
    pub(super) road: RoadId,
    pub(super) length: f32,
    pub(super) access: Access,
    /// The numbers of its two lanes.
    pub(super) from: u8,
    pub(super) to: u8,
}

/// How the lanes of a network lead to each other, in few enough bytes to stay in the processor's cache.
pub(super) struct Wiring {
    stretches: Vec<Stretch>,
    exits: Vec<Exit>,
}

impl Wiring {
    pub(super) fn new(network: &Network) -> Self {
        let stretches = network.roads().iter().zip((0..).map(RoadId)).map(|(road, id)| Stretch {
            kerb: road.lane(0),
            first_link: network.links_from(id).next().map_or(0, |link| link.0),
            length: road.length,
            access: road.lanes().fold(Access::ALL, |all, lane| all & network[lane].access),
            links: network.links_from(id).count() as u16,
            lanes: road.lanes().len() as u8,
            ring: road
                .roundabout
                .then(|| network.links_from(id).any(|link| !network[network.road_after(link)].roundabout)),
        });
        let exits = network.links().iter().map(|link| {
            let (from, to) = (&network[link.from], &network[link.to]);
            Exit { road: to.road, length: link.length, access: link.access, from: from.number, to: to.number }
        });
        Self { stretches: stretches.collect(), exits: exits.collect() }
    }

    #[inline]
    pub(super) fn stretch(&self, road: RoadId) -> &Stretch {
        &self.stretches[road.index()]
    }

    /// The links from one road to the next that are open to a class.
    #[inline]
    pub(super) fn between(
        &self,
        from: RoadId,
        to: RoadId,
        class: VehicleClass,
    ) -> impl Iterator<Item = (LinkId, &Exit)> {
        let Stretch { first_link, links, .. } = *self.stretch(from);
        let exits = (first_link..).map(LinkId).zip(&self.exits[first_link as usize..][..links.into()]);
        exits.filter(move |(_, exit)| (exit.road == to) & exit.access.allows(class))
    }
}

/// A road as planning reads it.
#[derive(Clone, Copy)]
pub(super) struct Stretch {
    pub(super) kerb: LaneId,
    pub(super) first_link: u32,
    pub(super) length: f32,
    /// Who may use all its lanes.
    pub(super) access: Access,
    pub(super) links: u16,
    pub(super) lanes: u8,
    /// Whether it is part of a roundabout, and if so, whether an exit leaves at its end.
    pub(super) ring: Option<bool>,
}
