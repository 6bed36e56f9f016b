//! Whether a car can appear at a place in a lane, by changing into it or by departing.

use simbraid_roads::LaneId;

use super::View;
use super::car::Car;
use super::snapshot::Passage;
use crate::driver::{Driver, Lead};

/// The acceleration assumed of a car in the junction behind, which is known only as it was a step ago.
const UNSEEN_ACCELERATION: f32 = 2.6;
/// A car that is not in sight may be this many times as fast as the limit.
pub(super) const SPEEDING: f32 = 1.5;

/// A place in a lane, among the cars of its road.
#[derive(Clone, Copy)]
pub(super) struct Gap<'a> {
    pub(super) lane: LaneId,
    pub(super) position: f32,
    /// The cars of the road that are before this place in its order, and those after.
    pub(super) before: &'a [Car],
    pub(super) after: &'a [Car],
}

impl<'a> Gap<'a> {
    #[inline]
    pub(super) fn at(cars: &'a [Car], lane: LaneId, position: f32) -> Self {
        let order = Car::order_at(lane, position);
        let (before, after) = cars.split_at(cars.partition_point(|car| car.order() <= order));
        Self { lane, position, before, after }
    }

    #[inline]
    pub(super) fn leader(&self) -> Option<&'a Car> {
        self.before.last().filter(|car| car.lane == self.lane)
    }

    #[inline]
    pub(super) fn followers(&self) -> impl Iterator<Item = &'a Car> + use<'a> {
        let lane = self.lane;
        self.after.iter().take_while(move |car| car.lane == lane)
    }
}

impl View<'_> {
    /// `car` as the leader of one whose front is at `position`.
    #[inline]
    pub(super) fn lead(&self, car: &Car, position: f32) -> Lead {
        Lead { space: car.rear() - position, speed: car.speed, deceleration: self.driver(car).deceleration }
    }

    /// The nearest vehicle ahead of a gap with any part on the lane. `passages` are those at the lane's end.
    #[inline]
    pub(super) fn lead_at(&self, gap: &Gap, passages: &[Passage]) -> Option<Lead> {
        let length = self.tracks[gap.lane.index()].length;
        if let Some(leader) = gap.leader().filter(|leader| leader.position <= length) {
            return Some(self.lead(leader, gap.position));
        }
        let leaving =
            passages.iter().filter(|other| other.from == gap.lane && other.front > 0.0 && other.rear() < other.min_gap);
        leaving.map(|other| other.lead(gap.position - length)).min_by(|a, b| a.space.total_cmp(&b.space))
    }

    /// Whether those behind a gap can follow `car` there. Gaps count `boldness` times their length.
    #[inline]
    pub(super) fn is_safe_behind(&self, gap: &Gap, car: &Car, boldness: f32) -> bool {
        let (rear, driver) = (gap.position - car.length, self.driver(car));
        let can_follow = |follower: &Driver, front: f32, speed: f32| {
            let lead = Lead { space: rear - front, speed: car.speed, deceleration: driver.deceleration };
            follower.is_secure(speed, emboldened(lead, follower, boldness))
        };
        if let Some(follower) = gap.followers().next() {
            return can_follow(self.driver(follower), follower.position, follower.speed);
        }
        let track = &self.tracks[gap.lane.index()];
        if rear > driver.horizon(track.limit * SPEEDING) {
            return true;
        }
        let is_ahead = |slot| gap.before.iter().any(|car| car.slot == slot);
        // Any others come after the first.
        let inbound = self.snapshot.passages(track.origin).iter().find(|other| {
            other.to == gap.lane && other.front <= other.link_length && other.slot != car.slot && !is_ahead(other.slot)
        });
        inbound.is_none_or(|other| {
            let follower = &self.drivers[usize::from(other.kind.0)];
            let is_helping = car.indicating != 0 && follower.eagerness.cooperative > 0.0;
            let speed = other.speed + if is_helping { 0.0 } else { UNSEEN_ACCELERATION * self.step };
            let front = other.front + speed * self.step - other.link_length;
            can_follow(follower, front, (speed + other.speed) / 2.0)
        })
    }
}

/// The leader as a driver sees it who counts the gap `boldness` times its length.
#[inline]
pub(super) fn emboldened(lead: Lead, driver: &Driver, boldness: f32) -> Lead {
    let gap = lead.space - driver.min_gap;
    Lead { space: if gap > 0.0 { driver.min_gap + gap * boldness } else { lead.space }, ..lead }
}
