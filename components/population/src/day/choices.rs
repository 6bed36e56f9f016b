//! The choices of state, place and mode: the built-in ones, and a script's in their place.

use simbraid_engine::{Batch, Column, Error, Output, Random, Result, Text, Value};

use super::Step;
use crate::city::City;
use crate::destinations::nowhere;
use crate::persons::Resident;
use crate::places::SiteId;
use crate::transit::Journey;
use crate::vocabulary::{Mode, Named, State, pick};

impl City {
    /// Home, the person's workplace, or a place drawn for someone at `from`.
    pub(super) fn usual_place(
        &self,
        resident: &Resident,
        state: State,
        from: SiteId,
        random: &mut Random,
    ) -> Option<SiteId> {
        match (state, resident.work) {
            (State::Physiological, _) => Some(resident.home),
            (State::Work, Some(work)) => Some(work),
            _ => self.destinations.draw(&self.places, (resident.stratum.into(), state), Some(from), random),
        }
    }

    /// By mode, the stratum's liking times the weight for a straight distance.
    pub(super) fn mode_weights(&self, resident: &Resident, distance: f64) -> [f64; 6] {
        let liking = self.tables.strata[usize::from(resident.stratum)].liking;
        std::array::from_fn(|mode| liking[mode] * self.tables.modes[mode].weight(distance))
    }
}

/// The ways that one trip could be made.
struct Options<'a> {
    city: &'a City,
    ends: [SiteId; 2],
    now: i64,
    /// Whether the car and the bicycle stand here.
    at_hand: [bool; 2],
    /// By bus and by metro, once they have been looked up.
    journeys: [Option<Option<Journey>>; 2],
}

impl Options<'_> {
    fn journey(&mut self, mode: Mode) -> &mut Option<Journey> {
        self.journeys[usize::from(mode == Mode::Metro)]
            .get_or_insert_with(|| self.city.journey(mode, self.ends, self.now))
    }

    fn allows(&mut self, mode: Mode) -> bool {
        match mode {
            Mode::Walk => true,
            Mode::Car | Mode::Bicycle => self.at_hand[usize::from(mode == Mode::Bicycle)],
            Mode::Taxi => self.city.taxis > 0,
            Mode::Bus | Mode::Metro => self.journey(mode).is_some(),
        }
    }

    /// What a mode's weight is multiplied by: 0 if it is impossible, and less than 1 for a slow connection.
    fn appeal(&mut self, mode: Mode) -> f64 {
        if !matches!(mode, Mode::Bus | Mode::Metro) {
            return self.allows(mode).into();
        }
        let distance = self.city.places.distance(self.ends[0], self.ends[1]);
        let [usual, on_foot] = [mode, Mode::Walk].map(|mode| self.city.usual_time(mode, distance));
        self.journey(mode).as_ref().map_or(0.0, |journey| {
            let against = |seconds: f64| (seconds / journey.seconds as f64).min(1.0);
            against(usual).powi(2) * against(on_foot).powi(6)
        })
    }

    /// A mode in proportion to its weight times its appeal. Only those that come up are looked into.
    fn draw(&mut self, mut weights: [f64; 6], random: &mut Random) -> Mode {
        let mut is_weighed = [false; 6];
        while let Some(index) = pick(&weights, random) {
            let appeal =
                if std::mem::replace(&mut is_weighed[index], true) { 1.0 } else { self.appeal(Mode::ALL[index]) };
            if random.uniform() < appeal {
                return Mode::ALL[index];
            }
            weights[index] *= appeal;
        }
        Mode::Walk
    }
}

impl Step<'_, '_> {
    /// A script's answer about a person, unless it leaves that empty.
    fn ask(&mut self, output: Output, number: u32, more: impl IntoIterator<Item = Value>) -> Result<Option<Text>> {
        let (person, id) = (&self.day.persons[number as usize], self.city.residents[number as usize].id.clone());
        let (stratum, site) = (self.city.stratum_of(number).name.clone(), &self.city.places[person.site]);
        let home = self.city.places[self.city.residents[number as usize].home].id.clone();
        let common = [id, stratum, home, site.id.clone()].map(Value::from).into_iter();
        let columns = common
            .chain([site.position.x.into(), site.position.y.into()])
            .chain(more)
            .map(|value| Column::filled(&value, 1))
            .collect();
        let answers = self.io.ask(output, &Batch::from_columns(1, columns)?)?;
        Ok(answers.map(|answers| Text::from(answers.column(0).texts()[0].trim())).filter(|answer| !answer.is_empty()))
    }

    fn about(&self, port: &'static str, number: u32) -> impl Fn(Error) -> Error + use<> {
        let id = self.city.residents[number as usize].id.clone();
        move |error| error.context(format!("the answer to `{port}` for `{id}`"))
    }

    pub(super) fn choose_state(&mut self, number: u32, drawn: State) -> Result<State> {
        if !self.io.is_connected(self.outputs.activity) {
            return Ok(drawn);
        }
        let person = &self.day.persons[number as usize];
        let indexes = self.city.stratum_of(number).rhythm.indexes(&person.resets, self.now).map(Value::from);
        let more = [person.state.name().into(), ((self.now - person.since) as f64).into(), drawn.name().into()];
        let answer = self.ask(self.outputs.activity, number, more.into_iter().chain(indexes))?;
        answer.map_or(Ok(drawn), |name| State::named(&name).map_err(self.about("activity", number)))
    }

    pub(super) fn choose_place(&mut self, number: u32, state: State) -> Result<SiteId> {
        let (resident, person) = (&self.city.residents[number as usize], self.day.person(number));
        let usual = self.city.usual_place(resident, state, person.site, &mut person.random);
        let usual = usual.ok_or_else(|| nowhere(self.city.stratum_of(number), state))?;
        if !self.io.is_connected(self.outputs.place) {
            return Ok(usual);
        }
        let id =
            |site: Option<SiteId>| Value::from(site.map(|site| self.city.places[site].id.clone()).unwrap_or_default());
        let more = [state.name().into(), id(Some(usual)), id(resident.work)];
        let Some(name) = self.ask(self.outputs.place, number, more)? else { return Ok(usual) };
        let (known, about) = (self.city.places.all().len(), self.about("place", number));
        let site = self.city.places.find_or_add(&name).map_err(about)?;
        self.day.named.extend((site.0 as usize >= known).then_some(name));
        Ok(site)
    }

    /// A trip's mode, which is the `given` one if that is possible, and its rides.
    pub(super) fn choose_mode(
        &mut self,
        number: u32,
        (purpose, to): (State, SiteId),
        given: Option<Mode>,
    ) -> Result<(Mode, Journey)> {
        let (city, person) = (&*self.city, &mut self.day.persons[number as usize]);
        let (resident, from) = (&city.residents[number as usize], person.site);
        let (at_hand, distance) = (person.parked.map(|site| site == Some(from)), city.places.distance(from, to));
        let mut options = Options { city, ends: [from, to], now: self.now, at_hand, journeys: [None, None] };
        let usual = match (given.filter(|&mode| options.allows(mode)), at_hand) {
            (Some(given), _) => given,
            _ if from == to => Mode::Walk,
            // Whoever has brought a vehicle takes it on, so that it gets home.
            (_, [true, _]) if from != resident.home => Mode::Car,
            (_, [_, true]) if from != resident.home => Mode::Bicycle,
            _ => {
                let (mut weights, weather) =
                    (city.mode_weights(resident, distance), &city.tables.weathers[self.weather]);
                weights.iter_mut().zip(weather.weights).for_each(|(weight, factor)| *weight *= factor);
                weights[Mode::Taxi.index()] *= f64::from(self.day.taxis.are_to_be_had());
                options.draw(weights, &mut person.random)
            }
        };
        let rides = |mode, journeys: [Option<Journey>; 2]| {
            let [bus, metro] = journeys;
            (mode, if mode == Mode::Bus { bus } else { metro.filter(|_| mode == Mode::Metro) }.unwrap_or_default())
        };
        if !self.io.is_connected(self.outputs.mode) {
            return Ok(rides(usual, options.journeys.map(Option::flatten)));
        }
        let possible = std::array::from_fn::<_, 6, _>(|mode| options.allows(Mode::ALL[mode]));
        let journeys = options.journeys.map(Option::flatten);
        let [bus, metro] =
            journeys.each_ref().map(|journey| journey.as_ref().map_or(f64::NAN, |one| one.seconds as f64));
        let (place, weather) = (city.places[to].id.clone(), city.tables.weathers[self.weather].name.clone());
        let more = [purpose.name().into(), place.into(), distance.into(), usual.name().into(), weather.into()];
        let more = more.into_iter().chain(at_hand.map(Value::from)).chain([bus.into(), metro.into()]);
        let answer = self.ask(self.outputs.mode, number, more)?;
        let mode = answer.map_or(Ok(usual), |name| Mode::named(&name).map_err(self.about("mode", number)))?;
        self.day.tally.impossible_modes += u64::from(!possible[mode.index()]);
        Ok(rides(if possible[mode.index()] { mode } else { usual }, journeys))
    }
}
