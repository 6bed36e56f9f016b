//! The handles of the outputs of `population`.

use simbraid_engine::{Build, Output, Result};

macro_rules! handles {
    ($($name:ident),*) => {
        pub(crate) struct Outputs {
            $(pub(crate) $name: Output),*
        }

        impl Outputs {
            pub(crate) fn new(build: &Build) -> Result<Self> {
                Ok(Self { $($name: build.output(stringify!($name))?),* })
            }
        }
    };
}

handles!(
    trips,
    road_speed,
    persons,
    places,
    activities,
    journeys,
    states,
    halts,
    crowds,
    whereabouts,
    activity,
    place,
    mode
);
