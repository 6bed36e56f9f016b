//! Events, and who attends each.

use simbraid_engine::{Error, Random, RandomKey, Result, Text};

use super::City;
use crate::config::EventSettings;
use crate::places::SiteId;
use crate::vocabulary::{Mode, Named, Seconds, second_of};

/// People mean to be there from this long to this long before it begins.
const EARLY: [f64; 2] = [900.0, 5400.0];
/// So many times are all persons gone through for a crowd, each time caring less how far they live.
const ROUNDS: i32 = 8;

pub(crate) struct Event {
    pub(crate) name: Text,
    pub(crate) site: SiteId,
    pub(crate) end: Seconds,
}

/// One person's part in an event.
#[derive(Clone, Copy)]
pub(crate) struct Visit {
    pub(crate) person: u32,
    pub(crate) event: u32,
    pub(crate) mode: Option<Mode>,
    /// When they set out for it, and when they pass out through its gates.
    pub(crate) times: [Seconds; 2],
}

/// Adds an event and its visits to the city. Its crowd is drawn from those who are free at the time.
pub(crate) fn invite(city: &mut City, name: &str, settings: &EventSettings, key: RandomKey) -> Result<()> {
    let placed = |setting: &'static str| move |error: Error| error.in_setting(&format!("events.{name}.{setting}"));
    let site = city.places.add_venue(name, &settings.place, settings.parking.0).map_err(placed("place"))?;
    let (begin, end, random) = (second_of(settings.begin), second_of(settings.end), &mut key.named(name).stream());
    let mut is_free = vec![true; city.residents.len()];
    for visit in
        city.visits.iter().filter(|visit| visit.times[0] < end && begin - EARLY[1] as Seconds <= visit.times[1])
    {
        is_free[visit.person as usize] = false;
    }
    let mut free: Vec<_> = (0..is_free.len() as u32).filter(|&person| is_free[person as usize]).collect();
    if free.len() < settings.crowd as usize {
        let error =
            format!("`{name}` has a crowd of {}, and only {} persons are free to attend", settings.crowd, free.len());
        return Err(placed("crowd")(
            Error::new(error).help("a crowd is drawn from the population, so raise its `size`"),
        ));
    }
    shuffle(&mut free, random);
    let mut crowd = Vec::new();
    for (mode, count) in quotas(settings) {
        let chosen = choose(city, &mut free, (mode, count), (site, end), random);
        if let Some(mode) = mode.filter(|_| chosen.len() < count) {
            let error = format!("{count} are to go to `{name}` by `{}`, and only {} can", mode.name(), chosen.len());
            let help = "they need to own the vehicle, or a line between the place and home that still runs at its end";
            return Err(placed("modes")(Error::new(error).help(help)));
        }
        crowd.extend(chosen.into_iter().map(|person| (person, mode)));
    }
    shuffle(&mut crowd, random);
    for (rank, (person, mode)) in crowd.into_iter().enumerate() {
        let distance = city.places.distance(city.residents[person as usize].home, site);
        let lead =
            city.usual_time(mode.unwrap_or(Mode::Bus), distance) + EARLY[0] + (EARLY[1] - EARLY[0]) * random.uniform();
        let times = [begin - lead as Seconds, end + (rank as f64 / settings.exit_rate.0) as Seconds];
        city.visits.push(Visit { person, event: city.events.len() as u32, mode, times });
    }
    city.visits.sort_by_key(|visit| (visit.person, visit.times));
    city.events.push(Event { name: name.into(), site, end });
    Ok(())
}

fn shuffle<T>(items: &mut [T], random: &mut Random) {
    (1..items.len()).rev().for_each(|last| items.swap(last, random.below(last as u64 + 1) as usize));
}

/// How many come by each mode, beginning with those that the fewest can use.
fn quotas(settings: &EventSettings) -> Vec<(Option<Mode>, usize)> {
    if settings.modes.is_empty() {
        return vec![(None, settings.crowd as usize)];
    }
    let (whole, mut share, mut counted) = (settings.modes.values().map(|share| share.0).sum::<f64>(), 0.0, 0);
    let quota = |mode: Mode| {
        share += settings.modes.get(&mode)?.0;
        let so_far = (share / whole * f64::from(settings.crowd)).round() as usize;
        Some((Some(mode), so_far - std::mem::replace(&mut counted, so_far)))
    };
    [Mode::Walk, Mode::Metro, Mode::Car, Mode::Bicycle, Mode::Bus, Mode::Taxi].into_iter().filter_map(quota).collect()
}

/// Takes up to `count` out of the `free` who can use a mode, the likelier the better it suits their distance.
fn choose(
    city: &City,
    free: &mut Vec<u32>,
    (mode, count): (Option<Mode>, usize),
    (site, end): (SiteId, Seconds),
    random: &mut Random,
) -> Vec<u32> {
    let Some(mode) = mode else { return free.split_off(free.len() - count) };
    let can = |person: u32| {
        let resident = &city.residents[person as usize];
        match mode {
            Mode::Walk => true,
            Mode::Car | Mode::Bicycle => resident.owns[usize::from(mode == Mode::Bicycle)],
            Mode::Taxi => city.taxis > 0,
            Mode::Bus | Mode::Metro => city.journey(mode, [site, resident.home], end).is_some(),
        }
    };
    let weight = |person: u32| {
        city.tables.modes[mode.index()].weight(city.places.distance(city.residents[person as usize].home, site))
    };
    let (highest, mut chosen) = (free.iter().map(|&person| weight(person)).fold(0.0, f64::max), Vec::new());
    for round in 0..=ROUNDS {
        let mut is_keen =
            |person| round == ROUNDS || random.uniform() * highest < weight(person) * f64::from(1 << (2 * round));
        free.retain(|&person| {
            let goes = chosen.len() < count && is_keen(person) && can(person);
            chosen.extend(goes.then_some(person));
            !goes
        });
    }
    chosen
}
