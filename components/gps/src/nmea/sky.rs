//! The satellites in view, from GSV, GSA and RRE. Receivers list them less often than they give fixes.

use serde::{Deserialize, Serialize};

use super::satellite::{Satellite, System};
use super::sentence::Sentence;

/// Several times what all systems have in orbit.
const MOST: usize = 1024;

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Sky {
    /// With the talker that listed each.
    in_view: Vec<([u8; 2], Satellite)>,
    /// The talkers whose lists have begun anew in this epoch.
    renewed: Vec<[u8; 2]>,
    used: Vec<(System, u32)>,
    used_is_renewed: bool,
    /// Of this epoch.
    residuals: Vec<(System, u32, f64)>,
}

impl Sky {
    /// A new epoch begins.
    pub fn turn(&mut self) {
        self.renewed.clear();
        self.residuals.clear();
        self.used_is_renewed = false;
    }

    pub fn add(&mut self, sentence: &Sentence) {
        match sentence {
            Sentence::View(talker, satellites) => {
                if !self.renewed.contains(talker) {
                    self.renewed.push(*talker);
                    self.in_view.retain(|(own, _)| own != talker);
                }
                self.in_view.extend(satellites.iter().map(|&one| (*talker, one)));
                self.in_view.truncate(MOST);
            }
            Sentence::Solution { system, used, .. } => {
                if !std::mem::replace(&mut self.used_is_renewed, true) {
                    self.used.clear();
                }
                self.used.extend(used.iter().map(|&number| (System::of(*system, number), number)));
                self.used.truncate(MOST);
            }
            Sentence::Residuals { system, ranges, .. } => {
                self.residuals.extend(ranges.iter().map(|&(number, by)| (System::of(*system, number), number, by)));
                self.residuals.truncate(MOST);
            }
            _ => {}
        }
    }

    /// Each satellite once, in order, with its strongest signal.
    pub fn satellites(&self) -> Vec<Satellite> {
        let nan = f64::NAN;
        let bare = |system, number, residual| Satellite {
            system,
            number,
            elevation: nan,
            azimuth: nan,
            snr: nan,
            used: true,
            residual,
        };
        let mut all: Vec<Satellite> = self.in_view.iter().map(|(_, one)| *one).collect();
        all.extend(self.used.iter().map(|&(system, number)| bare(system, number, nan)));
        all.extend(self.residuals.iter().map(|&(system, number, residual)| bare(system, number, residual)));
        all.sort_by_key(|one| (one.system, one.number));
        all.dedup_by(|other, kept| {
            let same = (other.system, other.number) == (kept.system, kept.number);
            if same {
                // `max` gives the other number where one is NaN.
                (kept.elevation, kept.azimuth) = (kept.elevation.max(other.elevation), kept.azimuth.max(other.azimuth));
                (kept.snr, kept.residual) = (kept.snr.max(other.snr), kept.residual.max(other.residual));
                kept.used |= other.used;
            }
            same
        });
        all
    }
}
