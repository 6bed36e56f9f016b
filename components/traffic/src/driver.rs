//! How a driver picks a speed, by each of the three models, for steps of one length.
//!
//! A vehicle holds its new speed for the whole step, and brakes by the same amount in each.

use crate::energy::Consumption;
use crate::extremes::{least, most};
use crate::vehicle_type::{Eagerness, Model, VehicleType};
use simbraid_roads::VehicleClass;

/// Below this speed a vehicle counts as standing.
pub(crate) const STANDING: f32 = 0.1;
/// What is left of the gap if the leader brakes this many times as hard as is ordinary.
const LAST_RESERVE: f32 = 0.2;
const EMERGENCY: f32 = 2.0;
/// The shares of its deceleration with which a driver likes, and is willing, to make room for another.
const HELP: [f32; 2] = [0.5, 0.75];
/// The seconds that it gives the other to pull ahead.
const HELP_TIME: f32 = 1.0;
/// An obstacle this far ahead is as good as none.
const FAR: f32 = 1e6;
const LEAST_HEADWAY: f32 = 0.01;
/// The automaton's unit of speed: a cell of 7.5 m in a step of one second.
const CELL: f32 = 7.5;
/// The automaton halts from any speed in one step.
const INSTANT_BRAKING: f32 = 100.0;
/// The Intelligent Driver Model is integrated in steps of about this many seconds.
const IDM_STEP: f32 = 0.25;

/// The vehicle ahead, as its follower sees it.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Lead {
    /// From the follower's front to its rear.
    pub(crate) space: f32,
    pub(crate) speed: f32,
    pub(crate) deceleration: f32,
}

/// The driver of one type of vehicle.
#[derive(Clone, Debug)]
pub(crate) struct Driver {
    pub(crate) model: Model,
    pub(crate) class: VehicleClass,
    /// The step, in seconds.
    pub(crate) step: f32,
    per_step: f32,
    pub(crate) min_gap: f32,
    pub(crate) deceleration: f32,
    acceleration: f32,
    headway: f32,
    imperfection: f32,
    /// The speed lost in a step of braking, and its inverse.
    braking: f32,
    per_braking: f32,
    half_per_deceleration: f32,
    /// It does not bother to move more slowly than this.
    crawl: f32,
    pub(crate) time_gap: f32,
    pub(crate) impatience: f32,
    pub(crate) eagerness: Eagerness,
    pub(crate) consumption: Consumption,
}

impl Driver {
    pub(crate) fn new(kind: &VehicleType, step: f32) -> Self {
        let (acceleration, deceleration, headway) = match kind.model {
            Model::Automaton => (CELL, INSTANT_BRAKING, step),
            Model::Krauss | Model::Idm => (kind.acceleration, kind.deceleration, kind.headway.max(LEAST_HEADWAY)),
        };
        Self {
            model: kind.model,
            class: kind.class,
            step,
            per_step: 1.0 / step,
            min_gap: kind.min_gap,
            deceleration,
            acceleration,
            headway,
            imperfection: if kind.model == Model::Idm { 0.0 } else { kind.imperfection },
            braking: deceleration * step,
            per_braking: 1.0 / (deceleration * step),
            half_per_deceleration: 0.5 / deceleration,
            crawl: if kind.model == Model::Idm { 1e-3 } else { (STANDING / 5.0).min(acceleration * step / 4.0) },
            time_gap: kind.time_gap,
            impatience: kind.impatience,
            eagerness: kind.eagerness,
            consumption: Consumption::new(kind),
        }
    }

    /// The speed after a step on an empty road.
    #[inline(always)]
    pub(crate) fn free(&self, speed: f32, desired: f32) -> f32 {
        match self.model {
            Model::Krauss => self.speeding_up(speed, desired),
            Model::Idm => self.intelligent(speed, desired, f32::INFINITY, 0.0).max(self.braked(speed)),
            Model::Automaton if desired < STANDING => 0.0,
            Model::Automaton => (speed + CELL).min((desired / CELL).round().max(1.0) * CELL),
        }
    }

    /// The most that any model's speed can be after a step.
    #[inline]
    pub(crate) fn speeding_up(&self, speed: f32, desired: f32) -> f32 {
        least(speed + self.acceleration * self.step, most(desired, self.braked(speed)))
    }

    /// Whether it stays where it is, this `space` behind a vehicle that stands too.
    #[inline(always)]
    pub(crate) fn is_queued(&self, space: f32) -> bool {
        space < self.min_gap + self.crawl * least(self.headway, 1.0)
    }

    /// The speed after a step of firm but ordinary braking.
    #[inline]
    pub(crate) fn braked(&self, speed: f32) -> f32 {
        speed - self.braking
    }

    /// Lowers `safe` for a leader, by the driver's own model.
    #[inline(always)]
    pub(crate) fn follow(&self, safe: f32, (speed, desired): (f32, f32), lead: Lead) -> f32 {
        if self.model == Model::Idm {
            return least(safe, self.follow_intelligently((speed, desired), lead));
        }
        least(safe, self.safe_speed(lead))
    }

    #[inline(never)]
    fn follow_intelligently(&self, (speed, desired): (f32, f32), lead: Lead) -> f32 {
        least(
            self.intelligent(speed, desired, lead.space, lead.speed),
            self.behind(lead.space - LAST_RESERVE, lead, self.step),
        )
    }

    /// Krauß's safe speed: the highest from which the driver, after its headway, can halt behind the leader.
    #[inline(always)]
    pub(crate) fn safe_speed(&self, lead: Lead) -> f32 {
        self.behind(lead.space - self.min_gap, lead, self.headway)
    }

    /// Nearly the safe speed, behind a leader that brakes as this driver does. It is for comparing lanes.
    #[inline]
    pub(crate) fn expected_speed(&self, space: f32, leader_speed: f32) -> f32 {
        let lag = self.deceleration * self.headway - self.braking / 2.0;
        let rolling = most(leader_speed - self.braking / 2.0, 0.0);
        let room = most(rolling * rolling + 2.0 * self.deceleration * (space - self.min_gap), 0.0);
        least((lag * lag + room).sqrt() - lag, most(space - self.min_gap, 0.0) + leader_speed)
    }

    #[inline(always)]
    fn behind(&self, gap: f32, lead: Lead, reaction: f32) -> f32 {
        let braking = most(lead.deceleration, self.deceleration) * self.step;
        let room = gap + run_out(lead.speed, braking, self.step);
        least(
            self.halting_within(room, reaction),
            (lead.space - LAST_RESERVE) * self.per_step + most(lead.speed - EMERGENCY * braking, 0.0),
        )
    }

    /// The highest speed that stays behind a moving point `gap` ahead.
    #[inline]
    pub(crate) fn trail(&self, gap: f32, speed: f32, deceleration: f32) -> f32 {
        self.behind(gap, Lead { space: gap + LAST_RESERVE, speed, deceleration }, self.step)
    }

    /// The speed that uses up all of the `space` that a leader has left after its own move.
    #[inline]
    pub(crate) fn closing(&self, space: f32) -> f32 {
        (space - LAST_RESERVE) * self.per_step
    }

    /// The highest speed from which the vehicle can halt within `distance`.
    #[inline]
    pub(crate) fn stop(&self, distance: f32) -> f32 {
        self.halting_within(least(distance, FAR), self.step)
    }

    /// The highest speed from which it can slow to `target` within `distance`.
    #[inline]
    pub(crate) fn slow_to(&self, target: f32, distance: f32) -> f32 {
        let lag = self.braking / 2.0;
        most(((target + lag) * (target + lag) + 2.0 * self.deceleration * most(distance, 0.0)).sqrt() - lag, target)
    }

    /// Solves `v * reaction + run_out(v) = room` for `v`. The left side is linear between whole steps of braking.
    #[inline(always)]
    fn halting_within(&self, room: f32, reaction: f32) -> f32 {
        let (room, reaction) = (least(most(room, 0.0), FAR) * self.per_step, reaction * self.per_step);
        let lag = reaction - 0.5;
        let steps = most(whole((lag * lag + 2.0 * room * self.per_braking).sqrt() - lag), 0.0);
        steps * self.braking + (room - self.braking * steps * (lag + steps / 2.0)) / (reaction + steps)
    }

    /// The distance that it still covers if it brakes from the next step on.
    #[inline]
    pub(crate) fn run_out(&self, speed: f32) -> f32 {
        run_out(speed, self.braking, self.step)
    }

    /// A halt further off than this does not hold it below `speed`.
    #[inline]
    pub(crate) fn stopping_distance(&self, speed: f32) -> f32 {
        speed * self.step + self.run_out(speed)
    }

    /// Nothing further off than this, not even a standing vehicle, holds it below `speed`.
    #[inline]
    pub(crate) fn horizon(&self, speed: f32) -> f32 {
        speed * (most(self.headway, self.step) + speed * self.half_per_deceleration) + self.min_gap
    }

    /// Whether it can take a new leader at `speed`, with no need to brake.
    #[inline]
    pub(crate) fn is_secure(&self, speed: f32, lead: Lead) -> bool {
        // One that stands need not keep its minimum gap, which others close up to and, by rounding, a hair beyond.
        lead.space > self.horizon(speed)
            || (speed < STANDING && lead.space > LAST_RESERVE)
            || (lead.space > self.min_gap - 0.05 && self.safe_speed(lead) >= speed - 0.05)
    }

    /// The speed with which it lets a vehicle from the next lane in ahead of it, if gentle braking does that.
    #[inline]
    pub(crate) fn letting_in(&self, speed: f32, lead: Lead) -> Option<f32> {
        let (closing, [gentle, firm]) = (most(speed - lead.speed, 0.0), HELP.map(|share| share * self.deceleration));
        // One that is still partly beside it can drop back while the other keeps moving.
        let spare = lead.space - self.min_gap + lead.speed * HELP_TIME + 0.05;
        let can_help = self.eagerness.cooperative > 0.0 && run_out(closing, firm * self.step, self.step) <= spare;
        let lag = gentle * self.step / 2.0;
        let calm = lead.speed + (lag * lag + 2.0 * gentle * most(lead.space - self.min_gap, 0.0)).sqrt() - lag;
        let deceleration = if closing * closing > 2.0 * gentle * spare { firm } else { gentle };
        can_help.then(|| most(least(calm, self.safe_speed(lead)), speed - deceleration * self.step))
    }

    /// The speed that it really takes when `safe` is the most; `chance` is uniform between 0 and 1.
    #[inline(always)]
    pub(crate) fn dawdle(&self, speed: f32, safe: f32, chance: f32) -> f32 {
        let dawdled = if self.model == Model::Automaton {
            let cells = (safe / CELL + 1e-3).floor();
            let slowed = f32::from(u8::from(chance < self.imperfection));
            // Lanes are no whole number of cells long, so a last part of one is driven too.
            if cells == 0.0 { safe * (1.0 - slowed) } else { least((cells - slowed) * CELL, safe) }
        } else {
            // Scaling with the speed at a crawl means that dawdling never keeps a vehicle from starting.
            let loss = self.imperfection * least(safe, self.acceleration) * self.step * chance;
            most(safe - loss, least(self.braked(speed), safe))
        };
        std::hint::select_unpredictable(safe < self.crawl, 0.0, dawdled)
    }

    /// The time that it needs for `distance` from `speed`, speeding up to at most `limit`.
    pub(crate) fn travel_time(&self, distance: f32, speed: f32, limit: f32) -> f32 {
        let (distance, limit) = (most(distance, 0.0), most(most(limit, speed), STANDING));
        let reached = least((speed * speed + 2.0 * self.acceleration * distance).sqrt(), limit);
        let speeding_up = (reached * reached - speed * speed) / (2.0 * self.acceleration);
        (reached - speed) / self.acceleration + most(distance - speeding_up, 0.0) / limit
    }

    /// A step of the Intelligent Driver Model, with the exponent 4.
    #[inline(never)]
    fn intelligent(&self, mut speed: f32, desired: f32, mut space: f32, leader_speed: f32) -> f32 {
        let parts = whole(self.step / IDM_STEP + 0.6).max(1.0);
        let (step, comfort) = (self.step / parts, 2.0 * (self.acceleration * self.deceleration).sqrt());
        for _ in 0..parts as u32 {
            let wanted = self.min_gap + most(speed * (self.headway + (speed - leader_speed) / comfort), 0.0);
            let (pace, crowding) = (speed / most(desired, 1e-3), wanted / most(space, 1e-3));
            let pace = pace * pace;
            speed = most(speed + step * self.acceleration * (1.0 - pace * pace - crowding * crowding), 0.0);
            space -= most(speed - leader_speed, 0.0) * step;
        }
        speed
    }
}

/// The distance covered while losing `braking` of `speed` before each step.
#[inline]
fn run_out(speed: f32, braking: f32, step: f32) -> f32 {
    let steps = whole(speed / braking);
    step * steps * (speed - braking * (steps + 1.0) / 2.0)
}

/// The whole part of a number that is not negative. For a whole number it may be one less, which is as
/// good where two straight pieces meet. `floor` would be a library call.
#[inline]
fn whole(number: f32) -> f32 {
    /// Numbers of this size have no bits for a fraction.
    const ROUNDING: f32 = 1.5 * (1 << 23) as f32;
    (number - 0.5 + ROUNDING) - ROUNDING
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_speed_to_stop_with_covers_exactly_the_distance() {
        let car = Driver::new(&VehicleType::usual("car".into(), VehicleClass::Car), 1.0);
        // 11 + 6.5 + 2 m in three steps.
        assert!((car.stop(19.5) - 11.0).abs() < 1e-4 && (car.stopping_distance(11.0) - 19.5).abs() < 1e-4);
        assert_eq!([car.stop(3.0), car.stop(0.0), car.stop(-1.0)], [3.0, 0.0, 0.0]);
    }
}
