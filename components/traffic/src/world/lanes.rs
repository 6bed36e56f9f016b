//! The cars of each lane, in one array from the front to the back. Only occupied lanes have one.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, RandomKey};
use simbraid_roads::{LaneId, LinkId, Network};

use super::fleet::Slot;
use super::junctions::RELEASE;
use crate::driver::{LENGTH, SPEED_DEVIATION};

/// What a car does at the first stop line that it has no passage for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) enum Next {
    /// It asks for a passage along this link.
    Link(LinkId),
    /// It waits: this lane does not lead its way.
    ChangeLane,
    /// Its trip ends.
    Arrive,
}

/// The part of a vehicle that every step reads.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Car {
    /// The distance of its front from the lane's start. A car stays in its lane's array while it
    /// crosses the junction, so this can exceed the lane's length.
    pub(super) position: f32,
    pub(super) speed: f32,
    pub(super) length: f32,
    /// The share of the limit that its driver wants.
    pub(super) speed_factor: f32,
    /// A commanded limit of its own.
    pub(super) top_speed: f32,
    /// A limit for the coming step alone.
    pub(super) cap: f32,
    /// How long it has stood still.
    pub(super) standing: f32,
    pub(super) time_loss: f32,
    pub(super) slot: Slot,
    pub(super) distance: f64,
    /// Its own stream of chances to dawdle.
    pub(super) noise: Random,
    /// The links ahead that it holds a passage for: the first `passages` of these. (With a named
    /// length, `Car { .., ..car }` in a closure crashes rustc 1.95.)
    pub(super) links: [LinkId; 4],
    pub(super) passages: u8,
    /// The way to the lane that it would rather be in: 1 away from the kerb, -1 towards it, or 0.
    pub(super) shift: i8,
    pub(super) next: Next,
    /// The link by which it came onto the lane, where its rear may still be.
    pub(super) entered_by: Option<LinkId>,
}

impl Car {
    /// A car at rest, with a driver drawn from `random`.
    pub(super) fn new(slot: Slot, random: RandomKey) -> Self {
        // SUMO's bounds on the speed factor.
        let speed_factor = (1.0 + SPEED_DEVIATION * random.named("speed").stream().normal()).clamp(0.2, 2.0);
        Self {
            position: 0.0,
            speed: 0.0,
            length: LENGTH,
            speed_factor: speed_factor as f32,
            top_speed: f32::INFINITY,
            cap: f32::INFINITY,
            standing: 0.0,
            time_loss: 0.0,
            slot,
            distance: 0.0,
            noise: random.named("dawdling").stream(),
            links: [LinkId(0); _],
            passages: 0,
            shift: 0,
            next: Next::Arrive,
            entered_by: None,
        }
    }

    pub(super) fn rear(&self) -> f32 {
        self.position - self.length
    }

    pub(super) fn links(&self) -> &[LinkId] {
        &self.links[..usize::from(self.passages)]
    }

    /// Whether it has to stop at the end of its own lane, as things stand.
    pub(super) fn held(&self) -> bool {
        self.passages == 0 && self.next != Next::Arrive
    }

    /// Whether any junction may hold a passage of its, ahead or behind.
    pub(super) fn in_passage(&self) -> bool {
        self.passages > 0 || self.rear() < 2.0 * RELEASE
    }

    /// Whether its trip is over, with its front `beyond` the end of its lane.
    pub(super) fn has_arrived(&self, beyond: f32) -> bool {
        beyond > 0.0 && self.passages == 0 && self.next == Next::Arrive
    }

    /// The lane, at or after its own `lane`, to which its passages bring it.
    pub(super) fn last_lane(&self, network: &Network, lane: LaneId) -> LaneId {
        self.links().last().map_or(lane, |&link| network[link].to)
    }
}

/// Where a car ends and how fast it goes: all that its follower needs to know.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct Tail {
    pub(super) rear: f32,
    pub(super) speed: f32,
}

impl Tail {
    pub(super) const NONE: Self = Self { rear: f32::INFINITY, speed: 0.0 };

    pub(super) fn of(car: &Car) -> Self {
        Self { rear: car.rear(), speed: car.speed }
    }
}

/// The cars of one lane.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Queue {
    pub(super) lane: LaneId,
    pub(super) cars: Vec<Car>,
    /// The foremost car on a neighbouring lane that has to get into this one.
    pub(super) merging: Option<Tail>,
}

/// What other lanes may read of a lane while the cars move.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub(super) struct LaneState {
    /// Its last car as the step began, if that was wholly on the lane.
    pub(super) tail: Tail,
    /// The speed limit in force.
    pub(super) limit: f32,
    /// The last car to claim the next room on it.
    pub(super) claim: Option<Slot>,
    queue: u32,
}

const EMPTY: u32 = u32::MAX;

/// The cars on the network, by lane.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(super) struct Lanes {
    pub(super) queues: Vec<Queue>,
    pub(super) states: Vec<LaneState>,
    /// How many lanes have filled since the queues were last put in order.
    unsorted: usize,
    /// The arrays of lanes that have emptied, for lanes that fill.
    #[serde(skip)]
    spare: Vec<Vec<Car>>,
}

impl Lanes {
    pub(super) fn new(network: &Network) -> Self {
        let states = network.lanes().iter();
        let states = states.map(|lane| LaneState { tail: Tail::NONE, limit: lane.speed, claim: None, queue: EMPTY });
        Self { queues: Vec::new(), states: states.collect(), unsorted: 0, spare: Vec::new() }
    }

    pub(super) fn cars(&self, lane: LaneId) -> &[Car] {
        let queue = self.queues.get(self.states[lane.index()].queue as usize);
        queue.map_or(&[], |queue| &queue.cars)
    }

    pub(super) fn queue_mut(&mut self, lane: LaneId) -> &mut Queue {
        let index = &mut self.states[lane.index()].queue;
        if *index == EMPTY {
            *index = self.queues.len() as u32;
            self.unsorted += 1;
            let cars = self.spare.pop().unwrap_or_default();
            self.queues.push(Queue { lane, cars, merging: None });
        }
        &mut self.queues[*index as usize]
    }

    /// The cars of two lanes, if both have any.
    pub(super) fn both_occupied(&mut self, lanes: [LaneId; 2]) -> Option<[&mut Queue; 2]> {
        self.queues.get_disjoint_mut(lanes.map(|lane| self.states[lane.index()].queue as usize)).ok()
    }

    /// The place in `lane` of the car in `slot`, which must be there.
    pub(super) fn index_of(&self, lane: LaneId, slot: Slot) -> usize {
        let index = self.cars(lane).iter().position(|car| car.slot == slot);
        index.expect("a vehicle's lane holds its car")
    }

    pub(super) fn insert(&mut self, lane: LaneId, car: Car) {
        let cars = &mut self.queue_mut(lane).cars;
        let ahead = cars.iter().rposition(|other| other.position >= car.position);
        cars.insert(ahead.map_or(0, |index| index + 1), car);
    }

    pub(super) fn remove(&mut self, lane: LaneId, slot: Slot) -> Car {
        let index = self.index_of(lane, slot);
        self.queue_mut(lane).cars.remove(index)
    }

    /// Notes each lane's tail for the coming step, and forgets the lanes that have emptied.
    pub(super) fn publish_tails(&mut self, network: &Network) {
        // In the order of their ids, lanes and all that they look up lie near each other in memory.
        if self.unsorted > self.queues.len() / 4 + 64 {
            self.queues.sort_by_key(|queue| queue.lane);
            self.unsorted = 0;
        }
        let mut index = 0;
        while let Some(queue) = self.queues.get(index) {
            let state = &mut self.states[queue.lane.index()];
            if let Some(last) = queue.cars.last() {
                let on_lane = last.rear() >= 0.0 && last.position <= network[queue.lane].length;
                state.tail = if on_lane { Tail::of(last) } else { Tail::NONE };
                state.queue = index as u32;
                index += 1;
            } else {
                (state.tail, state.queue) = (Tail::NONE, EMPTY);
                self.spare.push(self.queues.swap_remove(index).cars);
            }
        }
    }
}
