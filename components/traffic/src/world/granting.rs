//! Each junction renews its passages and grants new ones, by the right of way.

use std::cmp::Reverse;

use simbraid_roads::{Interior, JunctionId, LaneId, Light, LinkId, Rule};

use super::View;
use super::car::{Car, Status};
use super::neighbours::SPEEDING;
use super::region::{Intent, Wish};
use super::snapshot::{Passage, Tail};
use crate::driver::{Driver, STANDING};

/// After standing this many seconds a driver's impatience is complete: SUMO's default.
const TIME_TO_IMPATIENCE: f32 = 180.0;
/// After this many, it goes before others that stand at their lines, whoever has the right of way.
const PATIENCE: f32 = 40.0;
/// After this many, the next room that comes free beyond its link is kept for it.
pub(super) const CLAIM_AFTER: f32 = 100.0;
/// Drivers take this many seconds to see that each waits for another.
const DEADLOCK: f32 = 2.0;
/// To merge, a driver leaves this many seconds more for each metre per second that the other is faster than
/// the turn allows. It is fitted to the capacities of SUMO's side roads.
const MERGING_TIME: f32 = 0.6;
/// Road traffic keeps this many seconds clear before a train: SUMO's default.
const TRAIN_GAP: f32 = 15.0;

/// The order in which a junction hears wishes.
pub(super) fn hearing(wish: &Wish) -> impl Ord + use<> {
    let insists = matches!(wish.intent, Intent::Go | Intent::GiveWay) && wish.standing > PATIENCE;
    let intent = if insists { Intent::Insist } else { wish.intent };
    (wish.passage.junction, intent, Reverse(wish.standing.to_bits()), wish.link, wish.passage.front.to_bits())
}

/// One junction, while it answers the wishes of one step.
pub(super) struct Hearing<'a> {
    pub(super) view: &'a View<'a>,
    pub(super) junction: JunctionId,
    /// The region's board, on which the junction's passages are the last, from `start`.
    pub(super) board: &'a mut Vec<Passage>,
    pub(super) start: usize,
    pub(super) wishes: &'a [Wish],
    /// The region's cars, and the new tails of its lanes from `first_lane` on.
    pub(super) cars: &'a [Car],
    pub(super) tails: &'a [Tail],
    pub(super) first_lane: u32,
}

/// A driver who looks for a gap.
struct Seeker<'a> {
    passage: Passage,
    link: LinkId,
    driver: &'a Driver,
    standing: f32,
    /// Whether it goes before those that stand at their lines.
    insists: bool,
    /// The place of its passage in the junction's order, if it has a partial one.
    rank: usize,
}

impl Hearing<'_> {
    pub(super) fn hold(&mut self) {
        let (wishes, mut heard) = (self.wishes, 0);
        let mut hear_until = |hearing: &mut Self, last: fn(&Wish) -> bool| {
            while let Some(wish) = wishes.get(heard).filter(|wish| last(wish)) {
                hearing.hear(wish, &wishes[..heard]);
                heard += 1;
            }
        };
        hear_until(self, |wish| {
            wish.intent <= Intent::Go || (wish.intent == Intent::GiveWay && wish.standing > PATIENCE)
        });
        for rank in 0..self.passages().len() {
            if self.passages()[rank].partial && self.may_complete(rank) {
                self.board[self.start + rank].partial = false;
            }
        }
        hear_until(self, |wish| wish.intent < Intent::Notice);
        // If all wait for each other, the one that has waited longest goes.
        for wish in wishes.iter().filter(|wish| wish.intent == Intent::GiveWay && wish.standing >= DEADLOCK) {
            if self.passages().is_empty() {
                self.hear(&Wish { intent: Intent::Insist, ..*wish }, &[]);
            }
        }
    }

    fn passages(&self) -> &[Passage] {
        &self.board[self.start..]
    }

    fn interior(&self) -> &Interior {
        self.view.network.interior(self.junction)
    }

    fn hear(&mut self, wish: &Wish, before: &[Wish]) {
        let own = wish.passage;
        if wish.intent == Intent::Force {
            return self.board.insert(self.start, own);
        }
        // The wish counted only the passages of the last step. Others may since have taken the room, or claimed it.
        let is_granted = |other: &&Wish| {
            other.passage.to == own.to && self.passages().iter().any(|passage| passage.slot == other.passage.slot)
        };
        let is_claim = |other: &&Wish| other.intent == Intent::Claim && other.standing > wish.standing;
        let rivals = before.iter().filter(is_granted).chain(self.wishes.iter().filter(is_claim));
        if rivals.filter(|other| other.passage.to == own.to).count() >= wish.places.into() {
            return;
        }
        let driver = &self.view.drivers[usize::from(wish.passage.kind.0)];
        let seeker = Seeker {
            passage: own,
            link: wish.link,
            driver,
            standing: wish.standing,
            insists: wish.intent == Intent::Insist || wish.standing > PATIENCE,
            rank: usize::MAX,
        };
        if wish.intent == Intent::Go || !self.must_give_way(&seeker, None) {
            self.board.insert(self.start + self.earliest_rank(&own), own);
        } else if let Some(point) = self.interior().priority(own.number.into()).waiting_point
            && !self.must_give_way(&seeker, Some(point))
        {
            self.board.push(Passage { partial: true, ..own });
        }
    }

    /// A new passage goes before those that wait for it inside the junction, if nothing else is in its way.
    fn earliest_rank(&self, own: &Passage) -> usize {
        let passages = self.passages();
        let Some(waiting) = passages.iter().position(|other| other.partial) else { return passages.len() };
        let interior = self.interior();
        let is_in_the_way = |other: &Passage| {
            let lets_pass = || {
                let foes = &interior.priority(other.number.into()).foes;
                foes.contains(&(own.number, true)) && self.light(other) != Light::Red
            };
            let meets = || other.to == own.to || interior.conflict(own.number.into(), other.number.into()).is_some();
            other.from == own.from || (meets() && !(other.partial && lets_pass()))
        };
        passages[waiting..].iter().rposition(is_in_the_way).map_or(waiting, |last| waiting + last + 1)
    }

    fn light(&self, passage: &Passage) -> Light {
        self.view.gates[passage.link(self.view.network).index()].next_light
    }

    /// Whether the car with the partial passage at `rank` may go on from its waiting point.
    fn may_complete(&self, rank: usize) -> bool {
        let own = self.passages()[rank];
        if matches!(self.light(&own), Light::Red | Light::Protected) {
            return true;
        }
        let car = self.cars_on(own.from).find(|car| car.slot == own.slot);
        car.is_some_and(|car| {
            let (link, driver) = (own.link(self.view.network), self.view.driver(car));
            !self.must_give_way(
                &Seeker { passage: own, link, driver, standing: car.standing, insists: true, rank },
                None,
            )
        })
    }

    fn cars_on(&self, lane: LaneId) -> impl Iterator<Item = &Car> {
        let tail = &self.tails[(lane.0 - self.first_lane) as usize];
        let cars = if tail.stamp > self.view.snapshot.stamp { &self.cars[tail.first as usize..] } else { &[] };
        cars.iter().take_while(move |car| car.lane == lane)
    }

    /// Whether a car with the right of way would come too soon, were the seeker to go now: through
    /// the junction, or only as far as a waiting `point`.
    fn must_give_way(&self, seeker: &Seeker, point: Option<f32>) -> bool {
        let (view, own, link) = (self.view, &seeker.passage, &self.view.network[seeker.link]);
        let distance = point.unwrap_or(link.length + own.length) - own.front;
        let margin = if link.rule == Rule::LevelCrossing { TRAIN_GAP } else { seeker.driver.time_gap };
        let needed = seeker.driver.travel_time(distance, own.speed, link.speed) + margin;
        let impatience = (seeker.driver.impatience + seeker.standing / TIME_TO_IMPATIENCE).clamp(0.0, 1.0);
        // In a stream without any gap, a driver with no patience left falls in behind those that have been let through.
        let patience = TIME_TO_IMPATIENCE * (1.0 - seeker.driver.impatience.min(0.0));
        if seeker.standing >= patience && link.rule != Rule::LevelCrossing {
            return false;
        }
        let comes_too_soon = |driver: &Driver, distance: f32, speed: f32, limit: f32, needed: f32| {
            // An impatient driver counts on the other to brake, the more firmly the longer it has waited.
            let can_brake = speed * speed < 2.0 * impatience * driver.deceleration * distance;
            driver.travel_time(distance, speed, limit) < needed && (link.rule == Rule::LevelCrossing || !can_brake)
        };
        let (earlier, later) = self.passages().split_at(seeker.rank.min(self.passages().len()));
        let entering_ring = view.tracks[own.to.index()].roundabout && !view.tracks[own.from.index()].roundabout;
        let interior = self.interior();
        let mut foes = interior.priority(own.number.into()).foes.iter().filter(|foe| point.is_none() || !foe.1);
        foes.any(|&(number, _)| {
            let id = view.network[self.junction].link(number.into());
            let is_waiting = |other: &Passage| other.partial && !seeker.insists;
            let shut = view.gates[id.index()].will_be_shut();
            if earlier.iter().any(|other| other.number == number && (other.front < 0.0 || (is_waiting(other) && !shut)))
            {
                return true;
            }
            let lane = view.network[id].from;
            let is_behind_us = |other: &Passage| other.from == lane && other.slot != own.slot && other.front < 0.0;
            let meets = |other: &&Passage| interior.conflict(other.number.into(), own.number.into()).is_some();
            if shut || later.iter().filter(|other| is_behind_us(other)).any(|other| meets(&other)) {
                return false;
            }
            if !seeker.insists && self.wishes.iter().any(|wish| wish.link == id && wish.intent == Intent::GiveWay) {
                return true;
            }
            let merging = if view.network[id].to == own.to { MERGING_TIME } else { 0.0 };
            let needed_before = |speed: f32| needed + merging * (speed - link.speed).max(0.0);
            let (track, turning) = (&view.tracks[lane.index()], view.network[id].speed);
            let fastest = track.limit * SPEEDING;
            for car in self.cars_on(lane).filter(|car| car.position <= track.length) {
                let (distance, limit) = (track.length - car.position, track.limit.min(turning) * car.speed_factor);
                if distance > needed_before(fastest) * fastest {
                    return false;
                } else if car.speed < STANDING {
                    // Those behind it cannot come either. But a ring that is entered while it stands locks up.
                    return entering_ring && car.status == Status::Driving && seeker.standing < PATIENCE;
                } else if car.links().first() == Some(&id)
                    && comes_too_soon(view.driver(car), distance, car.speed, limit, needed_before(car.speed))
                {
                    return true;
                }
            }
            self.wishes.iter().filter(|wish| wish.link == id && wish.intent == Intent::Notice).any(|wish| {
                let driver = &view.drivers[usize::from(wish.passage.kind.0)];
                comes_too_soon(
                    driver,
                    -wish.passage.front,
                    wish.passage.speed,
                    track.limit.min(turning),
                    needed_before(wish.passage.speed),
                )
            })
        })
    }
}
