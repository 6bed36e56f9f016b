//! What a car that has moved tells the junctions ahead: which passages it keeps, which it wants, and
//! where it will come soon.

use simbraid_roads::{Light, Link, Rule};

use super::View;
use super::approach::{AT_LINE, gives_way, survey};
use super::car::Car;
use super::fleet::Slot;
use super::granting::CLAIM_AFTER;
use super::region::{Intent, Outbox, Renewal, Wish};
use super::snapshot::Passage;
use super::workspace::{Findings, Room, Survey};
use crate::driver::{Driver, STANDING};
use crate::extremes::most;

/// A car asks for a passage this many metres before the line would begin to slow it.
const LEAD_IN: f32 = 1.5;
/// A car that will reach a junction beyond its own within this many seconds lets it know.
const NOTICE: f32 = 8.0;

impl View<'_> {
    #[inline]
    pub(super) fn claim(&self, car: &mut Car, found: &Findings, desired: f32, outbox: &mut Outbox) {
        let (driver, moved) = (self.driver(car), car.speed * self.step);
        car.engaged = found.held > 0;
        for &(region, index, front) in &found.kept[..found.held.into()] {
            let renewal = Renewal { index, front: front + moved, speed: car.speed };
            outbox.mail[usize::from(region)].renewals.push(renewal);
        }
        if let Some((front, survey)) = found.open.filter(|_| desired > 0.0) {
            let reach = driver.stopping_distance(driver.speeding_up(car.speed, desired.max(car.speed))) + LEAD_IN;
            if car.standing > CLAIM_AFTER {
                let (link, passage) =
                    (car.links[usize::from(car.held)], self.passage(car, driver, car.held.into(), front));
                let wish = Wish { passage, link, intent: Intent::Claim, standing: car.standing, places: 0 };
                outbox.mail[self.region_of(passage.from)].wishes.push(wish);
            }
            let reach = most(reach, if found.held == 0 { self.tracks[car.lane.index()].zipping.into() } else { 0.0 });
            if found.held > 0 || -front - moved <= reach {
                self.ask(car, driver, (front + moved, survey), reach, outbox);
            }
        }
    }

    /// Asks for passages through the lines within `reach`, from the first that the car has none for.
    #[inline]
    fn ask(
        &self,
        car: &mut Car,
        driver: &Driver,
        (mut front, mut found): (f32, Survey),
        reach: f32,
        outbox: &mut Outbox,
    ) {
        // Whether the passage before is of use only together with this one.
        let mut chained = false;
        for index in usize::from(car.held)..car.planned.into() {
            let id = car.links[index];
            let (link, gate) = (&self.network[id], &self.gates[id.index()]);
            if gate.will_be_shut() {
                return;
            }
            let yielding = gives_way(link, gate);
            let near = chained || (-front <= reach && (!yielding || -front <= link.visibility));
            let ready = near && found.in_turn && self.has_obeyed(car, index, gate.next_light, -front);
            let room = if ready { self.room(car, index, found.inbound) } else { Room::Lacking };
            chained = room == Room::WithNext;
            let wish = |intent| Wish {
                passage: self.passage(car, driver, index, front),
                link: id,
                intent,
                standing: car.standing,
                places: if let Room::For(places) = room { places } else { 1 },
            };
            if room == Room::Lacking || (chained && -front > link.visibility) {
                if index > 0 && gate.contested && car.speed > STANDING && -front < NOTICE * car.speed {
                    outbox.mail[self.region_of(link.from)].wishes.push(wish(Intent::Notice));
                }
                return;
            }
            let intent = if yielding { Intent::GiveWay } else { Intent::Go };
            outbox.mail[self.region_of(link.from)].wishes.push(wish(intent));
            car.engaged = true;
            let Some(&next) = car.links().get(index + 1).filter(|_| chained || !yielding) else { return };
            front -= link.length + self.tracks[link.to.index()].length;
            let predecessor = self.predecessor_beyond(link, &found);
            let (link, gate) = (&self.network[next], &self.gates[next.index()]);
            found = survey(self.snapshot.passages(link.junction), (car.slot, front), (link, gate), predecessor);
        }
    }

    fn predecessor_beyond(&self, link: &Link, survey: &Survey) -> Slot {
        let on_lane = || self.snapshot.tail(link.to).map_or(Slot::NONE, |tail| tail.last);
        if survey.predecessor == Slot::NONE { on_lane() } else { survey.predecessor }
    }

    /// Whether the car, `distance` before its link number `index`, has done what the signs there demand.
    #[inline]
    fn has_obeyed(&self, car: &Car, index: usize, light: Light, distance: f32) -> bool {
        let halted = || car.standing > 0.0 && distance < AT_LINE;
        match self.network[car.links[index]].rule {
            Rule::Stop | Rule::AllWayStop => halted(),
            Rule::RailSignal => self.block_is_clear(car, car.leg as usize + index + 1),
            Rule::Plain | Rule::Zipper | Rule::LevelCrossing => light != Light::AfterStopping || halted(),
        }
    }

    /// Whether no other train is on the car's route from its road number `leg` to the next rail signal.
    pub(super) fn block_is_clear(&self, car: &Car, leg: usize) -> bool {
        for &road in &self.fleet[car.slot].route[leg..] {
            let (lane, road) = (self.network[road].lane(0), &self.network[road]);
            let entering = self.snapshot.passages(road.from).iter().filter(|passage| passage.to == lane);
            let leaving = self.snapshot.passages(road.to).iter().filter(|passage| passage.from == lane);
            if self.snapshot.tail(lane).is_some() || entering.chain(leaving).any(|other| other.slot != car.slot) {
                return false;
            } else if self.network[lane].links().any(|link| self.network[link].rule == Rule::RailSignal) {
                break;
            }
        }
        true
    }

    /// The passage that the car would have along its link number `index`, with its front at `front`.
    #[inline]
    pub(super) fn passage(&self, car: &Car, driver: &Driver, index: usize, front: f32) -> Passage {
        let link = &self.network[car.links[index]];
        Passage {
            slot: car.slot,
            junction: link.junction,
            from: link.from,
            to: link.to,
            previous: index.checked_sub(1).map_or(car.behind, |before| Some(car.links[before])),
            link_length: link.length,
            front,
            length: car.length,
            min_gap: driver.min_gap,
            speed: car.speed,
            deceleration: driver.deceleration,
            number: self.gates[car.links[index].index()].number,
            kind: car.kind,
            partial: false,
            last: car.ends_after(index + 1),
        }
    }
}
