//! All that is settled before the day begins.

pub(crate) mod crowds;

use simbraid_engine::{Build, Result, Text};
use simbraid_roads::RoadMap;

use crate::config::{LineMode, OwnMode, PopulationConfig};
use crate::destinations::{Destinations, nowhere};
use crate::persons::{self, Resident};
use crate::places::{Places, SiteId, Streets};
use crate::tables::{Stratum, Tables};
use crate::through::Through;
use crate::transit::{self, Journey, Planner};
use crate::vocabulary::{Mode, Named, Seconds, State};
use crowds::{Event, Visit};

const PERSONS_PER_TAXI: usize = 200;

pub(crate) struct City {
    /// The component's name, with which the ids of its vehicles begin.
    pub(crate) name: Text,
    pub(crate) tables: Tables,
    /// A script may add to these.
    pub(crate) places: Places,
    pub(crate) destinations: Destinations,
    pub(crate) residents: Vec<Resident>,
    pub(crate) transit: Planner,
    pub(crate) taxis: usize,
    pub(crate) through: Option<Through>,
    pub(crate) events: Vec<Event>,
    /// By person, and then by time.
    pub(crate) visits: Vec<Visit>,
    pub(crate) in_traffic: Vec<OwnMode>,
    /// Whether there are bus lines, and metro lines.
    has_lines: [bool; 2],
}

impl City {
    pub(crate) fn new(config: &PopulationConfig, build: &Build) -> Result<Self> {
        let (tables, map) = (Tables::read(config)?, build.resource::<RoadMap>(&config.map)?);
        tables.weather(&config.weather).map_err(|error| error.in_setting("weather"))?;
        let streets = Streets::new(map.clone(), &config.in_traffic).map_err(|error| error.in_setting("map"))?;
        let mut places = Places::new(config, streets, &tables)?;
        let destinations = Destinations::new(&places, &tables);
        let given = config.persons.as_ref().map(|file| persons::read(file.path(), &tables, &mut places));
        let given = given.transpose().map_err(|error| error.in_setting("persons"))?.unwrap_or_default();
        let (count, key) = (config.size.map_or(given.len(), |size| size as usize), build.random());
        let residents = persons::residents(
            (count, &given),
            (&tables, &places, &destinations),
            (build.path(), key.named("persons")),
        )?;
        check_outings(&tables, &destinations, &residents)?;
        let transit = Planner::new(transit::routes(config, &places, count)?, &tables.modes[Mode::Walk.index()]);
        let mut city = Self {
            name: build.path().into(),
            taxis: config.taxis.map_or(count.div_ceil(PERSONS_PER_TAXI), |taxis| taxis as usize),
            through: Through::new(&config.through, &map, count).map_err(|error| error.in_setting("through.gates"))?,
            events: Vec::new(),
            visits: Vec::new(),
            in_traffic: config.in_traffic.clone(),
            has_lines: [LineMode::Bus, LineMode::Metro]
                .map(|mode| transit.routes.iter().any(|route| route.mode == mode)),
            tables,
            places,
            destinations,
            residents,
            transit,
        };
        for (name, event) in &config.events {
            crowds::invite(&mut city, name, event, key.named("events"))?;
        }
        Ok(city)
    }

    pub(crate) fn stratum_of(&self, person: u32) -> &Stratum {
        &self.tables.strata[usize::from(self.residents[person as usize].stratum)]
    }

    pub(crate) fn taxi_id(&self, taxi: u32) -> Text {
        format!("{}.taxi{taxi}", self.name).into()
    }

    /// The first visit of a person's that is not over, and its index.
    pub(crate) fn next_visit(&self, person: u32, now: Seconds) -> Option<(u32, &Visit)> {
        let first = self.visits.partition_point(|visit| visit.person < person);
        let mut own = (first as u32..).zip(&self.visits[first..]).take_while(|visit| visit.1.person == person);
        own.find(|(_, visit)| self.events[visit.event as usize].end > now)
    }

    /// The seconds that a mode usually takes from door to door, for a straight distance.
    pub(crate) fn usual_time(&self, mode: Mode, distance: f64) -> f64 {
        /// For walking to a stop and waiting there.
        const ACCESS: f64 = 600.0;
        let facts = &self.tables.modes[mode.index()];
        distance * facts.detour / facts.speed + if matches!(mode, Mode::Bus | Mode::Metro) { ACCESS } else { 0.0 }
    }

    /// The best journey by bus or by metro, if there is one.
    pub(crate) fn journey(&self, mode: Mode, ends: [SiteId; 2], now: Seconds) -> Option<Journey> {
        let mode = if mode == Mode::Bus { LineMode::Bus } else { LineMode::Metro };
        self.has_lines[mode as usize].then(|| self.transit.journey(mode, ends.map(|site| &self.places[site]), now))?
    }
}

/// An error if people who will want to do chores or to relax have nowhere to.
fn check_outings(tables: &Tables, destinations: &Destinations, residents: &[Resident]) -> Result<()> {
    for (index, stratum) in tables.strata.iter().enumerate() {
        let lacks = |&state: &State| stratum.rhythm.has(state) && !destinations.exist(index, state);
        if let Some(state) = [State::Chore, State::Relax].into_iter().find(lacks)
            && residents.iter().any(|resident| usize::from(resident.stratum) == index)
        {
            return Err(nowhere(stratum, state));
        }
    }
    Ok(())
}
