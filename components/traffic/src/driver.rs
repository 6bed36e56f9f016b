//! The car-following model of Krauß (1998), with the parameters of SUMO's default car.

/// The length of a car.
pub(crate) const LENGTH: f32 = 5.0;
/// The width of a car.
pub(crate) const WIDTH: f64 = 1.8;
/// The gap between standing cars.
pub(crate) const MIN_GAP: f32 = 2.5;
/// How far before the stop line a car halts.
pub(crate) const STOP_OFFSET: f32 = 1.0;
/// The standard deviation of drivers' desired speeds, as a share of the limit.
pub(crate) const SPEED_DEVIATION: f64 = 0.1;

const ACCELERATION: f32 = 2.6;
const DECELERATION: f32 = 4.5;
/// The time gap that a driver keeps, Krauß's tau. No step may be longer.
pub(crate) const HEADWAY: f32 = 1.0;
/// How much of the acceleration a driver may lose by dawdling, Krauß's sigma.
const IMPERFECTION: f32 = 0.5;
/// How much of the minimum gap may be used up when the leader stops dead.
const EMERGENCY_RESERVE: f32 = 2.0;

/// Chooses speeds for steps of one length. A car holds its new speed for the whole step.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Driver {
    /// The step, in seconds.
    pub(crate) step: f32,
    per_step: f32,
}

impl Driver {
    pub(crate) fn new(step: f32) -> Self {
        Self { step, per_step: 1.0 / step }
    }

    /// The speed after a step on an empty road.
    pub(crate) fn free(self, speed: f32, desired: f32) -> f32 {
        (speed + ACCELERATION * self.step).min(desired.max(self.braked(speed)))
    }

    /// The speed after a step of firm but ordinary braking.
    pub(crate) fn braked(self, speed: f32) -> f32 {
        speed - DECELERATION * self.step
    }

    /// The highest safe speed with `space` between this car's front and its leader's rear.
    pub(crate) fn follow(self, space: f32, leader_speed: f32) -> f32 {
        let gap = space - MIN_GAP;
        safe_speed(gap, leader_speed, HEADWAY).min((gap + EMERGENCY_RESERVE) * self.per_step)
    }

    /// The highest speed that stays behind a moving point `gap` ahead, even if that stops dead.
    pub(crate) fn trail(self, gap: f32, its_speed: f32) -> f32 {
        safe_speed(gap, its_speed, HEADWAY).min(gap * self.per_step)
    }

    /// The highest speed from which a car can halt within `distance`.
    pub(crate) fn stop(self, distance: f32) -> f32 {
        safe_speed(distance.max(0.0), 0.0, self.step)
    }

    /// The highest speed from which a car can slow to `target` within `distance`.
    pub(crate) fn slow_to(self, target: f32, distance: f32) -> f32 {
        safe_speed(distance.max(0.0), target, self.step).max(target)
    }

    /// The distance within which a halt holds a car below `speed`.
    pub(crate) fn stopping_distance(self, speed: f32) -> f32 {
        speed * (self.step + speed / (2.0 * DECELERATION))
    }

    /// The distance beyond which nothing, not even a standing car, holds a car below `speed`.
    pub(crate) fn horizon(self, speed: f32) -> f32 {
        speed * (HEADWAY + speed / (2.0 * DECELERATION)) + MIN_GAP
    }

    /// Whether a car at `speed` can take a new leader without braking harder than is ordinary.
    pub(crate) fn can_follow(self, speed: f32, space: f32, leader_speed: f32) -> bool {
        // Standing cars close up to the minimum gap and, by rounding, a hair beyond it.
        space > MIN_GAP - 0.5 && self.follow(space, leader_speed).max(0.0) >= self.braked(speed)
    }

    /// Takes a random amount off the `safe` speed; `chance` is uniform between 0 and 1.
    pub(crate) fn dawdle(self, speed: f32, safe: f32, chance: f32) -> f32 {
        // Scaling with the speed at a crawl means that dawdling never keeps a car from starting.
        let loss = IMPERFECTION * safe.min(ACCELERATION) * self.step * chance;
        let dawdled = (safe - loss).max(self.braked(speed).min(safe));
        if dawdled < 1e-3 { 0.0 } else { dawdled }
    }
}

/// Solves `v * reaction + v² / 2b = gap + leader² / 2b` for `v`.
fn safe_speed(gap: f32, leader_speed: f32, reaction: f32) -> f32 {
    let lag = DECELERATION * reaction;
    (lag * lag + leader_speed * leader_speed + 2.0 * DECELERATION * gap).max(0.0).sqrt() - lag
}

/// The time that a car at `speed` needs for `distance`, speeding up to at most `limit`.
pub(crate) fn travel_time(distance: f32, speed: f32, limit: f32) -> f32 {
    let acceleration = ACCELERATION * (1.0 - IMPERFECTION / 2.0);
    let limit = limit.max(speed);
    let reached = (speed * speed + 2.0 * acceleration * distance.max(0.0)).sqrt().min(limit);
    let speeding_up = (reached * reached - speed * speed) / (2.0 * acceleration);
    (reached - speed) / acceleration + (distance - speeding_up).max(0.0) / limit
}
