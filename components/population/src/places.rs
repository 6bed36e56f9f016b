//! The places that people go to, and the roads from which vehicles reach them.

mod buildings;
mod rule;
mod streets;
mod zones;

use std::ops::Index;
use std::sync::OnceLock;

use rustc_hash::FxHashMap;
use serde::{Deserialize, Serialize};
use simbraid_engine::{RandomKey, Result, Text};
use simbraid_roads::Point;
pub(crate) use streets::{Kerb, Streets, is_fast};

use crate::config::PopulationConfig;
use crate::tables::Tables;
use crate::vocabulary::{District, Named, Use};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct SiteId(pub(crate) u32);

/// A place.
pub(crate) struct Site {
    pub(crate) id: Text,
    pub(crate) position: Point,
    /// None for one that only a file, an event or a script names.
    pub(crate) district: Option<District>,
    /// By use, how many persons it is made for. They are weights, not limits.
    pub(crate) sizes: [f64; 5],
    /// One for each direction of its street.
    kerbs: Vec<Kerb>,
    /// The spots where an event's crowd parks instead.
    parking: Vec<(Point, Vec<Kerb>)>,
    pub(crate) stops: OnceLock<Vec<Nearby>>,
}

impl Site {
    fn new(streets: &Streets, id: Text, position: Point, district: District, sizes: [f64; 5]) -> Result<Self> {
        Ok(Self { district: Some(district), sizes, ..Self::named(streets, &id, position)? })
    }

    fn named(streets: &Streets, id: &str, position: Point) -> Result<Self> {
        let (kerbs, (district, sizes, parking, stops)) = (streets.both_sides(id, position)?, Default::default());
        Ok(Self { id: id.into(), position, district, sizes, kerbs, parking, stops })
    }

    pub(crate) fn district_name(&self) -> &'static str {
        self.district.map_or("", District::name)
    }

    /// Where a crowd parks, each `driver` knows a few spots, and takes the nearest to the `other` end of the trip.
    fn kerbs_of(&self, driver: u32, other: Point) -> &[Kerb] {
        const KNOWN: usize = 3;
        let mut random = RandomKey::new(driver.into()).stream();
        let known = std::iter::repeat_with(|| self.parking.get(random.below(self.parking.len() as u64) as usize));
        let known = known.take(KNOWN).map_while(|spot| spot);
        known.min_by_key(|spot| spot.0.distance(other).to_bits()).map_or(&self.kerbs, |spot| &spot.1)
    }
}

pub(crate) struct Places {
    pub(crate) streets: Streets,
    sites: Vec<Site>,
    by_name: FxHashMap<Text, SiteId>,
    /// Buildings that are too far from every connected road.
    pub(crate) left_out: usize,
    /// `zones`, `buildings` or `rule`.
    pub(crate) source: &'static str,
}

impl Index<SiteId> for Places {
    type Output = Site;

    fn index(&self, id: SiteId) -> &Site {
        &self.sites[id.0 as usize]
    }
}

impl Places {
    pub(crate) fn new(config: &PopulationConfig, streets: Streets, tables: &Tables) -> Result<Self> {
        let (mut sites, left_out, source) = if let Some(file) = &config.zones {
            (zones::sites(&streets, tables, file.path()).map_err(|error| error.in_setting("zones"))?, 0, "zones")
        } else if config.places.is_none()
            && let Some((sites, left_out)) =
                buildings::sites(&streets, tables).map_err(|error| error.in_setting("map"))?
        {
            (sites, left_out, "buildings")
        } else {
            (rule::sites(&streets, tables, config.places)?, 0, "rule")
        };
        // A village without a school or a shop still has pupils and shoppers.
        for (wanted, instead) in
            [(Use::Work, Use::Home), (Use::School, Use::Work), (Use::Shop, Use::Work), (Use::Leisure, Use::Work)]
        {
            if sites.iter().all(|site| site.sizes[wanted.index()] == 0.0) {
                sites.iter_mut().for_each(|site| site.sizes[wanted.index()] = site.sizes[instead.index()]);
            }
        }
        let by_name = sites.iter().zip(0..).map(|(site, index)| (site.id.clone(), SiteId(index))).collect();
        Ok(Self { streets, sites, by_name, left_out, source })
    }

    pub(crate) fn all(&self) -> &[Site] {
        &self.sites
    }

    /// The place with this id. Anything else that names a point on the map becomes a new one.
    pub(crate) fn find_or_add(&mut self, name: &str) -> Result<SiteId> {
        if let Some(&known) = self.by_name.get(name) {
            return Ok(known);
        }
        let position = self.streets.map.locate(name)?;
        Ok(self.add(Site::named(&self.streets, name, position)?))
    }

    /// A new place at `location`, whose vehicles use all roads within `parking` of it.
    pub(crate) fn add_venue(&mut self, name: &str, location: &str, parking: f64) -> Result<SiteId> {
        let site = Site::named(&self.streets, location, self.locate(location)?)?;
        Ok(self.add(Site { id: name.into(), parking: self.streets.spots(site.position, parking), ..site }))
    }

    /// The point that a place's id stands for, or else anything that the map knows.
    pub(crate) fn locate(&self, name: &str) -> Result<Point> {
        self.by_name.get(name).map_or_else(|| self.streets.map.locate(name), |&known| Ok(self[known].position))
    }

    fn add(&mut self, site: Site) -> SiteId {
        let id = SiteId(self.sites.len() as u32);
        self.by_name.entry(site.id.clone()).or_insert(id);
        self.sites.push(site);
        id
    }

    /// The straight line between two places. Even within one there is some way to go.
    pub(crate) fn distance(&self, from: SiteId, to: SiteId) -> f64 {
        const LEAST: f64 = 80.0;
        self[from].position.distance(self[to].position).max(LEAST)
    }

    /// The sides of their streets that look like the shortest drive between two places.
    pub(crate) fn ends(&self, from: SiteId, to: SiteId, driver: u32) -> [Kerb; 2] {
        let [starts, ends] =
            [(from, to), (to, from)].map(|(site, other)| self[site].kerbs_of(driver, self[other].position));
        let pairs = starts.iter().flat_map(|&start| ends.iter().map(move |&end| [start, end]));
        let shortest = pairs.map(|pair| (self.streets.guess(pair), pair)).min_by(|a, b| a.0.total_cmp(&b.0));
        shortest.expect("every place has a kerb").1
    }
}

/// A route's nearest stop to some point.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Nearby {
    pub(crate) route: u32,
    pub(crate) stop: u32,
    pub(crate) metres: f64,
}
