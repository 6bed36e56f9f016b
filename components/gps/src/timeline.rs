//! The time that passes between the fixes of a log, whatever its receiver's clock does.

use serde::{Deserialize, Serialize};

use crate::nmea::{DAY, Fix, SECOND};

/// GPS counts weeks in ten bits, so a receiver's date may be off by a multiple of this.
pub(crate) const ERA: i64 = 1024 * 7 * DAY;

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Timeline {
    /// The last fix's Unix time, and whether it lay in a leap second.
    last: Option<(i64, bool)>,
    /// The last two intervals. Where time goes backwards, the shorter of them passes.
    pace: Option<(i64, i64)>,
    /// How often the time went backwards or changed its era.
    pub jumps: u64,
}

impl Timeline {
    /// The nanoseconds from the last fix to this one: more than none, except for the first.
    pub fn interval_to(&mut self, fix: &Fix) -> i64 {
        let Some((last, leap)) = self.last.replace((fix.utc, fix.leap)) else { return 0 };
        let written = fix.utc - last + if leap && !fix.leap { SECOND } else { 0 };
        let within_era = (written + ERA / 2).rem_euclid(ERA) - ERA / 2;
        let interval = if within_era.abs() < DAY { within_era } else { written };
        self.jumps += u64::from(interval <= 0 || interval != written);
        let (latest, before) = self.pace.unwrap_or((SECOND, SECOND));
        if interval <= 0 {
            return latest.min(before);
        }
        self.pace = Some((interval, if self.pace.is_some() { latest } else { interval.min(SECOND) }));
        interval
    }
}
