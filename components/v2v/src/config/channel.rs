//! What happens to a signal on its way.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Decibels, Frequency, Length};

use super::Checker;

/// How power falls with distance.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PathLoss {
    /// `log-distance`, `free-space` or `two-ray`.
    pub model: PathLossModel,
    /// Of `log-distance`: the power of the distance by which it falls. Without it, 2.2.
    pub exponent: Option<f64>,
    /// Of `log-distance`: the loss at one metre. Without it, 47.86 dB.
    pub reference_loss: Option<Decibels>,
    /// Of the other two. Without it, 5.9 GHz.
    pub frequency: Option<Frequency>,
    /// Of `two-ray`: that of every antenna. Without it, 1.5 m.
    pub height: Option<Length>,
}

/// A law of path loss.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum PathLossModel {
    /// A loss at one metre, and an exponent.
    #[default]
    LogDistance,
    /// By Friis.
    FreeSpace,
    /// Free space, and from the crossover distance the fourth power, as over flat ground.
    TwoRay,
}

impl PathLoss {
    pub(crate) fn exponent(&self) -> f64 {
        self.exponent.unwrap_or(2.2)
    }

    pub(crate) fn reference_loss(&self) -> Decibels {
        self.reference_loss.unwrap_or(Decibels(47.86))
    }

    pub(crate) fn frequency(&self) -> Frequency {
        self.frequency.unwrap_or(Frequency(5.9e9))
    }

    pub(crate) fn height(&self) -> Length {
        self.height.unwrap_or(Length(1.5))
    }

    pub(super) fn check(&self, check: &mut Checker) {
        let is_logarithmic = self.model == PathLossModel::LogDistance;
        let own = [("exponent", self.exponent.is_some()), ("reference_loss", self.reference_loss.is_some())];
        check.only_for("`log-distance`", is_logarithmic, &own);
        check.only_for("`free-space` and `two-ray`", !is_logarithmic, &[("frequency", self.frequency.is_some())]);
        check.only_for("`two-ray`", self.model == PathLossModel::TwoRay, &[("height", self.height.is_some())]);
        check.require("exponent", (1.0..=8.0).contains(&self.exponent()), "the exponent must be from 1 to 8");
        check.require("reference_loss", self.reference_loss().0 >= 0.0, "a loss is positive, such as 47.86dB");
        check.require(
            "frequency",
            (3e7..=1e12).contains(&self.frequency().0),
            "the frequency must be from 30MHz to 1000GHz",
        );
        check.require("height", self.height().0 >= 0.01, "the height must be at least 1cm");
    }
}

/// How power varies from frame to frame and between receivers.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Fading {
    /// `none` or `nakagami`.
    pub model: FadingModel,
    /// Nakagami's shape, from 0.5 to 100; 1 is Rayleigh fading. Without it, 3.
    pub m: Option<f64>,
}

/// A distribution of fading.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum FadingModel {
    /// The power is always its mean.
    #[default]
    None,
    /// It has a gamma distribution.
    Nakagami,
}

impl Fading {
    pub(crate) fn m(&self) -> f64 {
        self.m.unwrap_or(3.0)
    }

    pub(super) fn check(&self, check: &mut Checker) {
        check.only_for("`model: nakagami`", self.model == FadingModel::Nakagami, &[("m", self.m.is_some())]);
        check.require("m", (0.5..=100.0).contains(&self.m()), "`m` must be from 0.5 to 100");
    }
}

/// Losses on the straight line through buildings. The defaults are those of Sommer and others (2011).
#[derive(Clone, Debug, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Shadowing {
    /// The loss at each outer wall.
    pub per_wall: Decibels,
    /// The loss for each metre indoors.
    pub per_metre: Decibels,
}

impl Default for Shadowing {
    fn default() -> Self {
        Self { per_wall: Decibels(9.0), per_metre: Decibels(0.4) }
    }
}
