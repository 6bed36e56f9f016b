//! The rules of the road that a map sets: which side to keep to, who may use a lane, and its arrows.

use std::ops::{BitAnd, BitOr};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::network::Turn;

/// The side of the street that traffic keeps to.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Side {
    /// As in Britain, India, Japan and Australia.
    Left,
    /// As in most countries.
    #[default]
    Right,
}

impl Side {
    /// The turn that crosses oncoming traffic.
    pub fn far_turn(self) -> Turn {
        if self == Self::Right { Turn::Left } else { Turn::Right }
    }
}

/// A kind of road user.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum VehicleClass {
    /// A private car.
    Car,
    /// A taxi.
    Taxi,
    /// A bus in public service.
    Bus,
    /// A heavy goods vehicle.
    Truck,
    /// A motorcycle.
    Motorcycle,
    /// A bicycle.
    Bicycle,
    /// A person on foot.
    Pedestrian,
}

impl VehicleClass {
    /// Every class.
    pub const ALL: [Self; 7] =
        [Self::Car, Self::Taxi, Self::Bus, Self::Truck, Self::Motorcycle, Self::Bicycle, Self::Pedestrian];
}

/// The classes that may use a lane.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Access(u8);

impl Access {
    /// Open to all.
    pub const ALL: Self = Self((1 << VehicleClass::ALL.len()) - 1);

    /// Whether `class` may use the lane.
    #[inline]
    pub fn allows(self, class: VehicleClass) -> bool {
        self.0 >> class as u8 & 1 == 1
    }

    /// The same, with `class` let in or shut out.
    pub fn with(self, class: VehicleClass, allowed: bool) -> Self {
        Self(self.0 & !(1 << class as u8) | u8::from(allowed) << class as u8)
    }
}

impl BitAnd for Access {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}

/// The arrows painted on a lane.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Arrows(u8);

impl Arrows {
    /// Each arrow, and the angle in degrees to the left at which it points.
    const KINDS: [(&str, f64); 8] = [
        ("sharp_right", -135.0),
        ("right", -90.0),
        ("slight_right", -30.0),
        ("through", 0.0),
        ("slight_left", 30.0),
        ("left", 90.0),
        ("sharp_left", 135.0),
        ("reverse", 180.0),
    ];
    /// Straight on, which is also what a lane without arrows is for.
    pub const THROUGH: Self = Self(1 << 3);
    /// A U-turn.
    pub const REVERSE: Self = Self(1 << 7);

    /// The arrow called `through`, `reverse`, or `left` or `right` with or without `slight_` or `sharp_`.
    pub fn named(name: &str) -> Option<Self> {
        Self::KINDS.iter().position(|kind| kind.0 == name).map(|index| Self(1 << index))
    }

    pub(crate) fn contains(self, arrow: Self) -> bool {
        self.0 & arrow.0 != 0
    }

    /// Each arrow but the U-turn, from right to left, with its angle in degrees.
    pub(crate) fn onward(self) -> impl Iterator<Item = (Self, f64)> {
        (0..7).map(|index| (Self(1 << index), Self::KINDS[index].1)).filter(move |arrow| self.contains(arrow.0))
    }

    pub(crate) fn mirrored(self) -> Self {
        Self(self.0.reverse_bits() >> 1 | self.0 & Self::REVERSE.0)
    }
}

impl BitOr for Arrows {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}
