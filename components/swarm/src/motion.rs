//! What a robot is doing, and the stretch of steady motion that follows from it. Pairs are for driving and for turning.

use serde::{Deserialize, Serialize};
use simbraid_engine::{Span, Time};
use simbraid_roads::Point;

/// A `move` is reported no sooner, so that a mind which answers each with the next lets time pass.
const SHORTEST_MOVE: Span = Span::from_nanos(1_000_000);
/// A curve is followed in straight pieces that turn by no more than this, in radians.
const MOST_BEND: f64 = 0.2;

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Pose {
    pub position: Point,
    pub heading: f64,
}

/// A turn on the spot, and then a straight drive.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Move {
    pub turned_by: Time,
    pub driven_by: Time,
    soonest: Time,
    pub rates: [f64; 2],
    /// What odometry has counted of it.
    pub covered: [f64; 2],
    pub is_blocked: bool,
}

impl Move {
    /// Of true amounts, which take these times. A turn that takes none is the caller's to make.
    pub fn new(amounts: [f64; 2], [driving, turning]: [Span; 2], now: Time) -> Self {
        let rate = |amount: f64, time: Span| if time == Span::ZERO { 0.0 } else { amount / time.seconds() };
        let (turned_by, driven_by) = (now + turning, now + turning + driving);
        let rates = [rate(amounts[0], driving), rate(amounts[1], turning)];
        Self { turned_by, driven_by, soonest: now + SHORTEST_MOVE, rates, covered: [0.0; 2], is_blocked: false }
    }

    pub fn reported_at(&self) -> Time {
        self.driven_by.max(self.soonest)
    }
}

/// Rates that are reached and then held.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Steering {
    pub wanted: [f64; 2],
    pub present: [f64; 2],
    pub accelerations: [f64; 2],
    /// Whether it only turns until the next step or command.
    pub is_blocked: bool,
}

impl Steering {
    /// The rates after some seconds, and their means until then.
    #[inline]
    pub fn after(&self, seconds: f64) -> [[f64; 2]; 2] {
        let ramp = |axis: usize| {
            let (from, to) = (self.present[axis], self.wanted[axis]);
            match (to - from).abs() / self.accelerations[axis] {
                _ if axis == 0 && self.is_blocked => (0.0, 0.0),
                0.0 => (to, to),
                needed if needed <= seconds => (to, to - (to - from) * needed / seconds / 2.0),
                needed => (from + (to - from) * seconds / needed, from + (to - from) * seconds / needed / 2.0),
            }
        };
        let (driving, turning) = (ramp(0), ramp(1));
        [[driving.0, turning.0], [driving.1, turning.1]]
    }
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) enum Task {
    #[default]
    Rest,
    Move(Move),
    Steer(Steering),
}

impl Task {
    /// Its mean rates from now on, and until when they hold, which is `horizon` at the latest.
    #[inline]
    pub fn stretch(&self, now: Time, horizon: Time) -> ([f64; 2], Time) {
        match self {
            Self::Rest => ([0.0; 2], horizon),
            Self::Move(it) if now < it.turned_by => ([0.0, it.rates[1]], it.turned_by.min(horizon)),
            Self::Move(it) if now < it.driven_by => ([it.rates[0], 0.0], it.driven_by.min(horizon)),
            Self::Move(it) => ([0.0; 2], it.reported_at().min(horizon)),
            Self::Steer(it) => {
                let longest = MOST_BEND / it.present[1].abs().max(it.wanted[1].abs());
                let until = if longest < (horizon - now).seconds() {
                    now + Span::from_nanos((longest * 1e9) as i64)
                } else {
                    horizon
                };
                (it.after((until - now).seconds())[1], until)
            }
        }
    }

    /// Its rates at this instant.
    pub fn rates(&self, now: Time) -> [f64; 2] {
        match self {
            Self::Steer(it) => it.present,
            _ => self.stretch(now, Time::NEVER).0,
        }
    }
}

/// The chord of an arc that turns by `bend`, over its length: sin(x) / x, to the last bit for [`MOST_BEND`].
#[inline]
pub(crate) fn chord_share(bend: f64) -> f64 {
    let square = bend * bend / 4.0;
    1.0 - square / 6.0 * (1.0 - square / 20.0 * (1.0 - square / 42.0 * (1.0 - square / 72.0)))
}
