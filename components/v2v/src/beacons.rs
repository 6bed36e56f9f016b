//! When a node sends its beacons: periodically or by the triggers of ETSI EN 302 637-2, under the
//! reactive congestion control of ETSI TS 102 687.

use std::f64::consts::TAU;

use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, Span, Time};

use crate::config::{BeaconTrigger, Beacons};
use crate::nodes::Pose;

/// `T_GenCamMax`, and `N_GenCam`: how often a triggered period is kept.
const LONGEST_CAM_PERIOD: i64 = 1_000_000_000;
const CAM_REPEATS: u8 = 3;
const CAM_DISTANCE: f64 = 4.0;
const CAM_TURN: f64 = 4.0 * TAU / 360.0;
const CAM_SPEED: f64 = 0.5;
/// The least time over which congestion control measures the busy ratio.
const BUSY_WINDOW: i64 = 100_000_000;

/// A node's beacons. It gets one chance in each period, and counts time in those.
#[derive(Serialize, Deserialize)]
pub(crate) struct Beaconing {
    random: Random,
    period_start: Time,
    phase: f64,
    /// The periods since the last beacon, and the node as it was then.
    last: Option<(i64, Pose)>,
    /// `T_GenCam` in nanoseconds, and how often it has been used.
    cam_period: (i64, u8),
    congestion_state: usize,
    /// When the busy ratio was last measured: the period's start, the time, and the busy time by then.
    measured: (Time, Time, Span),
}

impl Beaconing {
    pub fn new(mut random: Random, now: Time) -> Self {
        let (cam_period, measured) = ((LONGEST_CAM_PERIOD, 0), (now, now, Span::ZERO));
        Self {
            phase: random.uniform(),
            random,
            period_start: now,
            last: None,
            cam_period,
            congestion_state: 0,
            measured,
        }
    }

    /// The time of its chance in the present period.
    pub fn next_chance(&self, settings: &Beacons) -> Time {
        self.period_start + Span::from_nanos((self.phase * settings.every.nanos() as f64) as i64)
    }

    /// Whether it sends at its chance. `busy` is all the time for which it has found the medium busy.
    pub fn take_chance(&mut self, settings: &Beacons, pose: Pose, busy: Span, now: Time) -> bool {
        let least = if settings.congestion_control { self.control_congestion(settings, busy, now) } else { 0 };
        let sends = match self.last {
            None => true,
            Some((periods, before)) => {
                let elapsed = periods * settings.every.nanos();
                elapsed >= least
                    && (settings.trigger == BeaconTrigger::Periodic || self.is_triggered(elapsed, &before, &pose))
            }
        };
        self.last = if sends { Some((1, pose)) } else { self.last.map(|(periods, before)| (periods + 1, before)) };
        self.period_start = self.period_start + settings.every;
        if settings.jitter && settings.trigger == BeaconTrigger::Periodic {
            self.phase = self.random.uniform();
        }
        sends
    }

    fn is_triggered(&mut self, elapsed: i64, before: &Pose, pose: &Pose) -> bool {
        let has_changed = before.position.distance(pose.position) > CAM_DISTANCE
            || libm::remainder(pose.heading - before.heading, TAU).abs() > CAM_TURN
            || (pose.speed - before.speed).abs() > CAM_SPEED;
        let (period, uses) = self.cam_period;
        self.cam_period = match (has_changed, elapsed >= period) {
            (true, _) => (elapsed.min(LONGEST_CAM_PERIOD), 0),
            (false, true) if uses + 1 < CAM_REPEATS => (period, uses + 1),
            (false, true) => (LONGEST_CAM_PERIOD, 0),
            (false, false) => return false,
        };
        true
    }

    /// Moves at most one state towards that of the busy ratio, and gives the least nanoseconds between beacons.
    fn control_congestion(&mut self, settings: &Beacons, busy: Span, now: Time) -> i64 {
        let ((period_start, then, busy_then), states) = (self.measured, &settings.congestion_states);
        // With jitter, two chances may be too close for a measurement.
        if (self.period_start - period_start).nanos() >= BUSY_WINDOW && (now - then).nanos() >= BUSY_WINDOW / 2 {
            let ratio = (busy.nanos() - busy_then.nanos()) as f64 / (now - then).nanos() as f64;
            let fitting = states.iter().rposition(|state| ratio >= state.from.0).unwrap_or(0);
            self.congestion_state = fitting.clamp(self.congestion_state.saturating_sub(1), self.congestion_state + 1);
            self.measured = (self.period_start, now, busy);
        }
        states[self.congestion_state].every.nanos()
    }
}
