//! Energy and CO2 from the road load: inertia, rolling and air, through a drive of constant marginal
//! efficiency with a constant idle draw (a Willans line). Roads are level.

use crate::extremes::most;
use crate::vehicle_type::{Drive, VehicleType};

const GRAVITY: f32 = 9.81;
const AIR_DENSITY: f32 = 1.2;
const ROLLING_RESISTANCE: f32 = 0.01;
/// The idle draw is given for this mass, and grows with the power 0.6 of it.
const REFERENCE_MASS: f32 = 1500.0;

/// What one type of vehicle draws from its tank, battery or rider.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Consumption {
    mass: f32,
    rolling: f32,
    drag: f32,
    idle: f32,
    per_efficiency: f32,
    recovery: f32,
    /// Kilograms of CO2 for each joule.
    pub(crate) carbon: f32,
}

impl Consumption {
    pub(crate) fn new(kind: &VehicleType) -> Self {
        // The CO2 factors are the IPCC's of 2006 (volume 2, table 3.2.1).
        let (idle, efficiency, recovery, carbon) = match kind.drive {
            Drive::Petrol => (7000.0, 0.33, 0.0, 69.3e-9),
            Drive::Diesel => (6000.0, 0.38, 0.0, 74.1e-9),
            Drive::Electric => (500.0, 0.85, 0.6, 0.0),
            Drive::Muscle => (0.0, 0.24, 0.0, 0.0),
        };
        Self {
            mass: kind.mass,
            rolling: kind.mass * GRAVITY * ROLLING_RESISTANCE,
            drag: AIR_DENSITY * kind.drag_area / 2.0,
            idle: idle * libm::powf(kind.mass / REFERENCE_MASS, 0.6),
            per_efficiency: 1.0 / efficiency,
            recovery,
            carbon,
        }
    }

    /// The joules for a step in which the speed goes from `before` to `speed`.
    #[inline]
    pub(crate) fn energy(&self, before: f32, speed: f32, step: f32) -> f32 {
        let kinetic = self.mass * (speed * speed - before * before) / 2.0;
        let work = kinetic + (self.rolling + self.drag * speed * speed) * speed * step;
        self.idle * step + most(work * self.per_efficiency, work * self.recovery)
    }
}
