//! What is fixed about the medium and the radios on it.

use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use simbraid_engine::Span;

use super::ofdm::{self, Errors};
use crate::buildings::Buildings;
use crate::config::{FadingModel, Model, Profile, V2vConfig};
use crate::propagation::{Fades, Gain};

/// Boltzmann's constant times 290 K, in watts for each hertz.
const THERMAL_NOISE: f64 = 1.380_649e-23 * 290.0;
/// A signal is not followed where fading lifts it to `weakest` in less than one frame of a hundred.
const INTERFERING_SHARE: f64 = 0.99;

/// How a node sends.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(crate) struct Emission {
    pub power: f64,
    pub bitrate: f64,
    pub is_wifi: bool,
    pub is_roadside: bool,
    pub is_gateway: bool,
}

/// The radio of one group. Powers are in watts.
pub(crate) struct Radio {
    pub model: Model,
    pub emission: Emission,
    /// How far its frames matter.
    pub(super) reach: f64,
    pub(super) noise: f64,
    pub noise_dbm: f64,
    pub(super) sensitivity: f64,
    pub(super) carrier_sense: f64,
    pub(super) min_sinr: f64,
    pub(super) max_corrupt: f64,
    pub(super) disc: Disc,
    pub(super) from_roadside: Option<Disc>,
    pub(super) separate_channels: bool,
}

impl Radio {
    fn new(profile: &Profile, gain: &Gain) -> Self {
        let is_wifi = profile.model == Model::Wifi;
        let disc = |model, range: f64| Disc { least_gain: gain.at(range * range), collides: model == Model::Collision };
        let noise = THERMAL_NOISE * ofdm::BANDWIDTH * profile.noise_figure.factor();
        let if_wifi = |power: f64| if is_wifi { power } else { f64::INFINITY };
        Self {
            model: profile.model,
            emission: Emission {
                power: profile.tx_power.0,
                bitrate: profile.bitrate.0,
                is_wifi,
                is_roadside: profile.roadside,
                is_gateway: profile.gateway,
            },
            reach: 0.0,
            noise,
            noise_dbm: 10.0 * libm::log10(noise) + 30.0,
            sensitivity: if_wifi(profile.sensitivity.0),
            carrier_sense: if_wifi(profile.carrier_sense.0),
            min_sinr: profile.min_sinr.factor(),
            max_corrupt: profile.max_corrupt.0,
            disc: disc(profile.model, profile.range.0),
            from_roadside: profile.from_roadside.map(|own| disc(own.model, own.range.0)),
            separate_channels: profile.separate_channels,
        }
    }

    /// Only gateways exchange frames with roadside units.
    pub(super) fn ignores(&self, sender: &Emission) -> bool {
        let is_cut_off = |one: &Emission, other: &Emission| other.is_roadside && !one.is_roadside && !one.is_gateway;
        is_cut_off(&self.emission, sender) || is_cut_off(sender, &self.emission)
    }
}

/// Bins of distance, in which those around a sender are counted.
#[derive(Clone, Copy)]
pub(crate) struct Bins {
    pub width: f64,
    pub count: usize,
}

pub(crate) struct Physics {
    pub radios: Vec<Radio>,
    pub(super) gain: Gain,
    pub(super) fades: Option<Fades>,
    pub buildings: Option<Buildings>,
    pub(super) bins: Option<Bins>,
    pub(super) weakest: f64,
    /// Of all radios of 802.11p, and of all discs. Each is infinite if there is none.
    pub(super) least_sensitivity: f64,
    pub(super) least_disc_gain: f64,
    /// The least power that any receiver of `sinr` can read; likewise.
    pub(super) least_readable: f64,
    errors: [OnceLock<Errors>; 8],
}

impl Physics {
    pub fn new(config: &V2vConfig, profiles: &[Profile], buildings: Option<Buildings>, bins: Option<Bins>) -> Self {
        let gain = Gain::new(&config.path_loss);
        let radios: Vec<Radio> = profiles.iter().map(|profile| Radio::new(profile, &gain)).collect();
        let discs = radios.iter().filter(|radio| radio.model.is_disc());
        let readable =
            radios.iter().filter(|radio| radio.model == Model::Sinr).map(|radio| radio.noise * radio.min_sinr);
        let discs = discs.flat_map(|radio| radio.from_roadside.into_iter().chain([radio.disc]));
        let mut physics = Self {
            least_disc_gain: discs.map(|disc| disc.least_gain).fold(f64::INFINITY, f64::min),
            least_readable: readable.fold(f64::INFINITY, f64::min),
            least_sensitivity: radios.iter().map(|radio| radio.sensitivity).fold(f64::INFINITY, f64::min),
            radios,
            gain,
            fades: (config.fading.model == FadingModel::Nakagami).then(|| Fades::new(config.fading.m())),
            buildings,
            bins,
            weakest: config.weakest.0,
            errors: Default::default(),
        };
        for (radio, profile) in profiles.iter().enumerate() {
            physics.radios[radio].reach = physics.reach(profile.tx_power.0);
        }
        physics
    }

    pub(super) fn has_wifi(&self) -> bool {
        self.least_sensitivity.is_finite()
    }

    pub(super) fn has_sinr(&self) -> bool {
        self.least_readable.is_finite()
    }

    /// The least power that interferes with anything.
    pub(super) fn least_interfering(&self) -> f64 {
        if self.has_wifi() || self.has_sinr() { self.weakest.min(self.least_readable) } else { f64::INFINITY }
    }

    pub(super) fn has_discs(&self) -> bool {
        self.least_disc_gain.is_finite()
    }

    #[inline(always)]
    pub(super) fn errors(&self, rate: usize) -> &Errors {
        self.errors[rate].get_or_init(|| Errors::new(rate))
    }

    /// The least power of a frame sent with `power` that matters to any radio.
    pub(super) fn least_power(&self, power: f64) -> f64 {
        (power * self.least_disc_gain).min(self.least_interfering())
    }

    /// How far a frame matters.
    pub(super) fn reach(&self, power: f64) -> f64 {
        let fade = |share| self.fades.as_ref().map_or(1.0, |fades| fades.quantile(share));
        let decoded = self.least_disc_gain.min(self.least_sensitivity.min(self.least_readable) / power) / fade(1.0);
        let interfering = self.least_interfering() / power / fade(INTERFERING_SHARE);
        self.gain.reach(decoded.min(interfering)).max(1.0)
    }

    pub(super) fn airtime(&self, payload: u32, emission: &Emission) -> Span {
        if emission.is_wifi {
            return ofdm::airtime(payload, emission.bitrate);
        }
        // A receiver of 802.11p needs a header and a symbol.
        let least = if self.has_wifi() { ofdm::HEADER_END.nanos() + ofdm::SYMBOL_NANOS } else { 1 };
        Span::from_nanos(((8e9 * f64::from(payload) / emission.bitrate).round() as i64).max(least))
    }
}

/// One of a node's receivers.
#[derive(Clone, Copy)]
pub(crate) struct Disc {
    /// The mean gain at its range.
    pub least_gain: f64,
    pub collides: bool,
}
