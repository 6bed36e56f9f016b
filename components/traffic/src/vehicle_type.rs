//! Kinds of vehicle, and how their drivers behave. All values are SI.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use simbraid_engine::Text;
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
    /// From 0 to 1, how far it makes others brake from the start. Waiting adds to it.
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

impl VehicleType {
    /// The usual vehicle of a class, with the values of SUMO's "Vehicle Type Parameter Defaults".
    pub fn usual(id: Text, class: VehicleClass) -> Self {
        Self {
            id,
            class,
            model: Model::Krauss,
            length: 5.0,
            width: 1.8,
            min_gap: 2.5,
            acceleration: 2.6,
            deceleration: 4.5,
            headway: 1.0,
            imperfection: 0.5,
            max_speed: 200.0 / 3.6,
            desired_speed: f32::INFINITY,
            speed_factor: Spread { mean: 1.0, deviation: 0.1, range: [0.2, 2.0] },
            time_gap: 1.0,
            impatience: 0.0,
            eagerness: Eagerness {
                strategic: 1.0,
                cooperative: 1.0,
                speed_gain: 1.0,
                keep_to_kerb: 1.0,
                assertive: 1.0,
            },
            mass: 1500.0,
            drag_area: 0.7,
            drive: Drive::Petrol,
        }
    }
}
