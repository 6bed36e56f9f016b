//! The taxis, and the people who wait for one.

use std::collections::{BTreeSet, VecDeque};

use serde::{Deserialize, Serialize};
use simbraid_roads::Point;

use crate::places::{Places, SiteId};

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Taxi {
    /// Where it stands, or is bound for.
    pub(crate) site: SiteId,
    /// The person whom it fetches or carries.
    pub(crate) fare: Option<u32>,
}

#[derive(Default, Serialize, Deserialize)]
pub(crate) struct Taxis {
    pub(crate) all: Vec<Taxi>,
    /// Those without a fare, by their whole metres east.
    free: BTreeSet<(i64, u32)>,
    /// Those who have called when none was free, in that order.
    pub(crate) callers: VecDeque<u32>,
}

impl Taxis {
    pub(crate) fn new(stands: impl Iterator<Item = SiteId>, places: &Places) -> Self {
        let mut taxis = Self { all: stands.map(|site| Taxi { site, fare: None }).collect(), ..Self::default() };
        (0..taxis.all.len() as u32).for_each(|taxi| taxis.release(taxi, places));
        taxis
    }

    /// Whether a caller would get one soon.
    pub(crate) fn are_to_be_had(&self) -> bool {
        2 * self.callers.len() < self.all.len()
    }

    pub(crate) fn release(&mut self, taxi: u32, places: &Places) {
        self.all[taxi as usize].fare = None;
        self.free.insert((places[self.all[taxi as usize].site].position.x as i64, taxi));
    }

    /// Takes the nearest free taxi.
    pub(crate) fn hail(&mut self, point: Point, places: &Places) -> Option<u32> {
        let (here, mut nearest) = ((point.x as i64, 0), (f64::INFINITY, None));
        let mut sweep = |taxis: &mut dyn Iterator<Item = &(i64, u32)>| {
            for &taxi in taxis {
                if (taxi.0 - here.0).abs() as f64 >= nearest.0 {
                    break;
                }
                let distance = places[self.all[taxi.1 as usize].site].position.distance(point);
                if distance < nearest.0 {
                    nearest = (distance, Some(taxi));
                }
            }
        };
        sweep(&mut self.free.range(here..));
        sweep(&mut self.free.range(..here).rev());
        self.free.take(&nearest.1?).map(|taxi| taxi.1)
    }
}
