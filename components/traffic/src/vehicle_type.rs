//! Kinds of vehicle, and how their drivers behave. All values are SI.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::{Random, Text};
use simbraid_roads::VehicleClass;

/// How a driver picks a speed.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Model {
    /// Krauß (1998): the highest safe speed, less some dawdling.
    #[default]
    Krauss,
    /// The Intelligent Driver Model of Treiber, Hennecke and Helbing (2000).
    Idm,
    /// The cellular automaton of Nagel and Schreckenberg (1992).
    Automaton,
}

/// A normal distribution, cut off at both ends.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spread {
    /// Its middle.
    pub mean: f32,
    /// Its standard deviation.
    pub deviation: f32,
    /// The least and the greatest value.
    pub range: [f32; 2],
}

/// How keen a driver is on each reason to change lanes: 1 is usual and 0 is never.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Eagerness {
    /// To prepare early for a turn. At 0 the change is left to the last moment.
    pub strategic: f32,
    /// To slow down for others that have to change.
    pub cooperative: f32,
    /// To overtake.
    pub speed_gain: f32,
    /// To return towards the kerb.
    pub keep_to_kerb: f32,
    /// The gaps that it needs are divided by this.
    pub assertive: f32,
}

/// A kind of vehicle with its driver.
#[derive(Clone, Debug, PartialEq)]
pub struct VehicleType {
    /// What users call it.
    pub id: Text,
    /// Decides which lanes it may use.
    pub class: VehicleClass,
    /// How it picks its speed.
    pub model: Model,
    /// The length of its body.
    pub length: f32,
    /// The width of its body.
    pub width: f32,
    /// The gap to a standing leader.
    pub min_gap: f32,
    /// Its greatest acceleration.
    pub acceleration: f32,
    /// Its firm but ordinary deceleration.
    pub deceleration: f32,
    /// The time gap that it keeps, Krauß's tau.
    pub headway: f32,
    /// How much it dawdles, from 0 to 1: Krauß's sigma, and the automaton's chance of slowing.
    pub imperfection: f32,
    /// The speed that it cannot exceed.
    pub max_speed: f32,
    /// The speed that its driver wants where the limit is higher, before the speed factor.
    pub desired_speed: f32,
    /// The share of the limit that its drivers want.
    pub speed_factor: Spread,
    /// The time that it leaves before a vehicle to which it gives way.
    pub time_gap: f32,
    /// Up to 1, how far it makes others brake from the start. Waiting adds to it, so one below 0 puts that off.
    pub impatience: f32,
    /// How it changes lanes.
    pub eagerness: Eagerness,
    /// Its mass, laden.
    pub mass: f32,
    /// Its frontal area times its drag coefficient.
    pub drag_area: f32,
    /// What drives it.
    pub drive: Drive,
}

/// Where a vehicle's energy comes from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Drive {
    /// A petrol engine.
    Petrol,
    /// A diesel engine.
    Diesel,
    /// A battery or a wire.
    Electric,
    /// The rider's legs.
    Muscle,
}

/// The index of a [`VehicleType`] in a run's list.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct TypeId(pub u16);

impl Spread {
    /// One value. Draws outside the range are repeated for a while, then moved to its nearer end.
    pub fn draw(&self, random: &mut Random) -> f32 {
        const TRIES: usize = 100;
        let [least, most] = self.range;
        let mut draws = (0..TRIES).map(|_| self.mean + self.deviation * random.normal() as f32);
        draws.find(|value| (least..=most).contains(value)).unwrap_or(self.mean.max(least).min(most))
    }
}

impl VehicleType {
    /// A usual type under another model. The automaton slows by a whole cell at once, which is half of a town's
    /// limit, so it does that more rarely.
    pub(crate) fn with_model(self, model: Model) -> Self {
        let imperfection = if model == Model::Automaton { self.imperfection.min(0.1) } else { self.imperfection };
        Self { model, imperfection, ..self }
    }

    /// The usual vehicle of a class, as SUMO 1.29 reports it. SUMO gives no drag areas: these are
    /// estimates, from a typical frontal area and drag coefficient for each kind of body.
    pub fn usual(id: Text, class: VehicleClass) -> Self {
        use VehicleClass::*;
        let ([length, width, min_gap, acceleration, deceleration, km_per_hour, deviation, mass], drive) = match class {
            Car | Private | Vip | Hov | Custom1 | Custom2 => {
                ([5.0, 1.8, 2.5, 2.6, 4.5, 200.0, 0.1, 1500.0], Drive::Petrol)
            }
            ElectricCar => ([5.0, 1.8, 2.5, 2.6, 4.5, 200.0, 0.1, 1500.0], Drive::Electric),
            Taxi => ([5.0, 1.8, 2.5, 2.6, 4.5, 200.0, 0.05, 1500.0], Drive::Petrol),
            Authority | Army | Ignoring => ([5.0, 1.8, 2.5, 2.6, 4.5, 200.0, 0.0, 1500.0], Drive::Petrol),
            Delivery => ([6.5, 2.16, 2.5, 2.6, 4.5, 200.0, 0.05, 5000.0], Drive::Diesel),
            Emergency => ([6.5, 2.16, 2.5, 2.6, 4.5, 200.0, 0.0, 5000.0], Drive::Diesel),
            Bus => ([12.0, 2.5, 2.5, 1.2, 4.0, 100.0, 0.0, 12000.0], Drive::Diesel),
            Coach => ([14.0, 2.6, 2.5, 2.0, 4.0, 100.0, 0.05, 25000.0], Drive::Diesel),
            Truck => ([7.1, 2.4, 2.5, 1.3, 4.0, 130.0, 0.05, 4500.0], Drive::Diesel),
            Trailer => ([16.5, 2.55, 2.5, 1.1, 4.0, 130.0, 0.05, 13000.0], Drive::Diesel),
            Motorcycle => ([2.2, 0.9, 2.5, 6.0, 10.0, 200.0, 0.1, 200.0], Drive::Petrol),
            Moped => ([2.1, 0.78, 2.5, 1.1, 7.0, 60.0, 0.1, 80.0], Drive::Petrol),
            Bicycle => ([1.6, 0.65, 0.5, 1.2, 3.0, 50.0, 0.1, 10.0], Drive::Muscle),
            Scooter => ([1.2, 0.5, 0.5, 1.2, 3.0, 25.0, 0.1, 10.0], Drive::Electric),
            Pedestrian => ([0.215, 0.478, 0.25, 1.5, 2.0, 37.58, 0.1, 70.0], Drive::Muscle),
            Wheelchair => ([1.2, 0.72, 0.5, 1.5, 2.0, 30.0, 0.1, 90.0], Drive::Muscle),
            Tram => ([22.0, 2.4, 2.5, 1.0, 3.0, 80.0, 0.0, 37900.0], Drive::Electric),
            UrbanRail => ([109.5, 3.0, 5.0, 1.0, 3.0, 100.0, 0.0, 59000.0], Drive::Electric),
            Subway => ([109.5, 3.0, 5.0, 2.6, 4.5, 100.0, 0.0, 59000.0], Drive::Electric),
            Rail => ([135.0, 2.84, 5.0, 0.25, 1.3, 160.0, 0.0, 79500.0], Drive::Diesel),
            ElectricRail => ([200.0, 2.95, 5.0, 0.5, 1.3, 220.0, 0.0, 83000.0], Drive::Electric),
            FastRail => ([200.0, 2.95, 5.0, 0.5, 1.3, 330.0, 0.0, 409000.0], Drive::Electric),
            Ship => ([17.0, 4.0, 2.5, 0.1, 0.15, 14.82, 0.1, 100000.0], Drive::Diesel),
        };
        let steady = matches!(class, Tram | UrbanRail | Rail | ElectricRail | FastRail | Ship);
        Self {
            id,
            class,
            model: Model::Krauss,
            length,
            width,
            min_gap,
            acceleration,
            deceleration,
            headway: 1.0,
            imperfection: if steady { 0.0 } else { 0.5 },
            max_speed: km_per_hour / 3.6,
            desired_speed: match class {
                Pedestrian | Wheelchair => 5.0 / 3.6,
                Bicycle | Scooter => 20.0 / 3.6,
                _ => f32::INFINITY,
            },
            speed_factor: Spread { mean: 1.0, deviation, range: [0.2, 2.0] },
            time_gap: 1.0,
            impatience: 0.0,
            eagerness: Eagerness {
                strategic: 1.0,
                cooperative: 1.0,
                speed_gain: 1.0,
                keep_to_kerb: 1.0,
                assertive: 1.0,
            },
            mass,
            drag_area: match class {
                Pedestrian | Wheelchair | Bicycle | Scooter | Moped | Motorcycle => 0.6 * 0.9,
                Delivery | Emergency => 4.5 * 0.4,
                Bus | Coach | Truck | Trailer => 8.0 * 0.6,
                Tram | UrbanRail | Subway | Rail | ElectricRail | FastRail | Ship => 10.0 * 0.8,
                _ => 2.2 * 0.32,
            },
            drive,
        }
    }
}
