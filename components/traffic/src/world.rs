//! The vehicles on a network, and the step that moves them.
//!
//! A step has two halves, and each runs on all [regions](region) at once. First every car
//! [drives](driving), from a [snapshot](snapshot) of the step before. Then each region
//! [settles](settling): it takes in the cars that have reached it, and [grants](granting) passages
//! through its junctions. Between steps, the world as a whole looks after trips, stops and jams.

mod approach;
mod car;
mod claims;
mod closures;
mod crossings;
mod crossovers;
mod departures;
mod driving;
mod fleet;
mod granting;
mod guests;
mod jams;
mod lane_changes;
mod lane_wishes;
mod measuring;
mod neighbours;
mod orders;
mod outlook;
mod overlaps;
mod picks;
mod planning;
mod poses;
mod region;
mod rerouting;
mod roadway;
mod scene;
mod settling;
mod sightings;
mod signals;
mod snapshot;
mod spots;
mod spreading;
mod squeezing;
mod stepping;
mod stops;
mod tails;
mod totals;
mod trips;
mod wiring;
mod workspace;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Error, RandomKey, Ranks, Result, Span, Text, Time, Timers, state};
use simbraid_roads::{LaneId, LinkId, Network, RoadId};

use car::Car;
pub(crate) use closures::Affected;
use fleet::{Fleet, Slot};
pub(crate) use guests::Guest;
pub(crate) use measuring::{LoopReading, Readings, RoadReading};
pub(crate) use orders::Order;
pub(crate) use poses::Body;
use region::{Outbox, Region};
use roadway::Roadway;
use scene::{Scene, View};
pub(crate) use sightings::{Sighting, Sightings, SignalState};
use signals::Signals;
use snapshot::Snapshot;
pub(crate) use trips::{Arrival, Request};

use crate::config::Rerouting;
use crate::routing::{Cost, Router};
use crate::vehicle_type::VehicleType;
pub(crate) use totals::Totals;

/// What stays the same throughout a run.
pub(crate) struct Settings {
    pub(crate) start: Time,
    /// In seconds.
    pub(crate) step: f32,
    pub(crate) teleport_after: f32,
    pub(crate) max_depart_delay: Option<Span>,
    pub(crate) skip_unroutable: bool,
    pub(crate) rerouting: Option<Rerouting>,
    /// The loops that users have asked for. They are the first of the [`Readings`].
    pub(crate) loops: Vec<(LaneId, f32)>,
    pub(crate) ranks: Option<Arc<Ranks>>,
}

/// Something that the simulation did to a trip, or found, which real traffic would not have.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Intervention {
    Gridlock,
    Divert,
    Teleport,
    MoveStart,
    CutShort,
    Cancel,
    Skip,
}

/// The record of an [`Intervention`].
pub(crate) struct Incident {
    pub(crate) id: Text,
    pub(crate) intervention: Intervention,
    pub(crate) cause: &'static str,
    pub(crate) road: RoadId,
    pub(crate) waited: f32,
}

/// What changes between steps, apart from the cars and what they read.
#[derive(Serialize, Deserialize)]
struct Ledger {
    totals: Totals,
    signals: Signals,
    readings: Readings,
    /// When each vehicle at a stop goes on.
    stays: Timers<(Slot, LaneId)>,
    parked: BTreeMap<Slot, Car>,
    guests: Vec<(Slot, Guest)>,
    /// The lanes of the gridlocks that were last found.
    locked: BTreeSet<LaneId>,
    /// The links that people are crossing.
    crossed: Vec<LinkId>,
    /// For each road; empty until they are needed.
    mean_speeds: Vec<f32>,
    surcharges: Vec<Cost>,
    /// The trips with lower keys have had a step in which to depart.
    tried: u64,
}

/// The traffic on one network.
pub(crate) struct World {
    scene: Scene,
    regions: Vec<Region>,
    spread: Option<spreading::Spread>,
    ledger: Ledger,
    settings: Settings,
    types: Arc<[VehicleType]>,
    router: Router,
    random: RandomKey,
    slots: FxHashMap<Text, Slot>,
    /// The memory for the next snapshot, and for each region's mail.
    spare: Snapshot,
    outboxes: Vec<Outbox>,
    placed_guests: Vec<Car>,
    /// The vehicles that are given up in this step.
    given_up: Vec<Slot>,
    /// What has happened since these were last taken.
    pub(crate) arrivals: Vec<Arrival>,
    pub(crate) incidents: Vec<Incident>,
}

impl World {
    /// An empty network.
    pub(crate) fn new(network: Arc<Network>, types: Arc<[VehicleType]>, settings: Settings, random: RandomKey) -> Self {
        let mut scene = Scene::new(network.clone(), &types, settings.step, jams::NOTICED.min(settings.teleport_after));
        let mut loops = settings.loops.clone();
        let signals = Signals::new(&network, settings.start.seconds(), &mut scene.roadway.gates, |lane, position| {
            loops.push((lane, position));
            loops.len() as u32 - 1
        });
        let readings = Readings::new(loops.len());
        scene.instruments.loops =
            loops.iter().zip(0..).map(|(&(lane, position), index)| (lane, position, index)).collect();
        scene.instruments.loops.sort_by_key(|at| at.0);
        loops.iter().for_each(|at| scene.roadway.tracks[at.0.index()].watched = true);
        let (totals, stays, parked, guests, locked, crossed, mean_speeds, surcharges) = Default::default();
        let is_informed = settings.rerouting.is_some();
        let mut world = Self {
            regions: vec![Region::new(&network, 0..network.junctions().len() as u32)],
            spread: settings.ranks.clone().map(spreading::Spread::new),
            ledger: Ledger {
                totals,
                signals,
                readings,
                stays,
                parked,
                guests,
                locked,
                crossed,
                mean_speeds,
                surcharges,
                tried: 0,
            },
            router: Router::new(&network),
            spare: Snapshot::new(&network),
            slots: FxHashMap::default(),
            outboxes: Vec::new(),
            placed_guests: Vec::new(),
            given_up: Vec::new(),
            arrivals: Vec::new(),
            incidents: Vec::new(),
            scene,
            settings,
            types,
            random,
        };
        if is_informed {
            world.watch_travel_times();
        }
        world
    }

    /// Measures every road from now on.
    pub(crate) fn measure_roads(&mut self) {
        if !std::mem::replace(&mut self.scene.instruments.roads, true) {
            self.scene.roadway.tracks.iter_mut().for_each(|track| track.watched = true);
            self.ledger.readings.roads.resize_with(self.scene.network.roads().len(), Default::default);
        }
    }

    pub(crate) fn router(&mut self) -> &mut Router {
        &mut self.router
    }

    pub(crate) fn readings(&mut self) -> &mut Readings {
        &mut self.ledger.readings
    }

    /// Keeps cars out of these links, and of no others, because people are crossing them.
    pub(crate) fn hold_for_walkers(&mut self, links: &[LinkId]) {
        let gates = &mut self.scene.roadway.gates;
        self.ledger.crossed.drain(..).for_each(|link| gates[link.index()].crossed = false);
        self.ledger.crossed.extend(links);
        links.iter().for_each(|link| gates[link.index()].crossed = true);
    }

    fn log(&mut self, car: &Car, intervention: Intervention, cause: &'static str) {
        let vehicle = &self.scene.fleet[car.slot];
        let (id, road) = (vehicle.id.clone(), vehicle.route[car.leg as usize]);
        self.ledger.totals.count(intervention);
        self.incidents.push(Incident { id, intervention, cause, road, waited: car.standing });
    }

    fn on_network(&self) -> usize {
        self.counts().sum()
    }

    /// How many trips have been asked for and are not over.
    pub(crate) fn unfinished(&self) -> usize {
        self.scene.fleet.len() - self.ledger.guests.len()
    }

    /// How many of those have yet to depart.
    pub(crate) fn waiting(&self) -> usize {
        self.scene.fleet.iter().filter(|(_, vehicle)| vehicle.departed.is_none()).count()
    }

    pub(crate) fn totals(&self) -> &Totals {
        &self.ledger.totals
    }

    pub(crate) fn totals_mut(&mut self) -> &mut Totals {
        &mut self.ledger.totals
    }

    pub(crate) fn save(&mut self) -> Result<Vec<u8>> {
        self.gather();
        let Scene { roadway, fleet, snapshot, longest, .. } = &self.scene;
        state::encode(&(roadway, fleet, snapshot, longest, &self.regions, &self.ledger))
    }

    pub(crate) fn restore(&mut self, bytes: &[u8]) -> Result<()> {
        let (roadway, fleet, snapshot, longest, regions, ledger): (Roadway, Fleet, _, _, _, _) = state::decode(bytes)?;
        let scene = &mut self.scene;
        if (roadway.tracks.len(), roadway.gates.len()) != (scene.roadway.tracks.len(), scene.roadway.gates.len()) {
            return Err(Error::new("the saved traffic is from another map"));
        }
        self.slots = fleet.iter().map(|(slot, vehicle)| (vehicle.id.clone(), slot)).collect();
        (scene.roadway, scene.fleet, scene.snapshot, scene.longest) = (roadway, fleet, snapshot, longest);
        (self.regions, self.ledger, self.spare) = (regions, ledger, Snapshot::new(&scene.network));
        self.note_borders();
        let mut surcharges = self.ledger.surcharges.clone();
        surcharges.resize(self.scene.network.roads().len(), 0);
        self.router.set_surcharges(&surcharges);
        Ok(())
    }
}
