//! The data tables. The built-in ones are the files in `data/`.

mod reader;

use std::collections::BTreeMap;

use reader::{Entry, Numbers, Table};
use simbraid_engine::{Error, InputFile, Length, Result, Span, Text};

use crate::config::PopulationConfig;
use crate::curve::{Curve, interpolate};
use crate::machine::{HIGHEST_INDEX, Rhythm, Stay};
use crate::vocabulary::{District, Mode, Named, State, Use, find};

macro_rules! built_in {
    ($name:literal) => {
        (concat!("the built-in ", $name), include_str!(concat!("../data/", $name)))
    };
}

/// The stratum of the rows that hold for each one without a row of its own.
const EVERY_STRATUM: &str = "all";

pub(crate) struct Tables {
    pub(crate) strata: Vec<Stratum>,
    pub(crate) districts: Vec<DistrictFacts>,
    /// By a tag in lower case, such as `building=house` or `shop=*`.
    pub(crate) uses: BTreeMap<String, BuildingFacts>,
    pub(crate) modes: Vec<ModeFacts>,
    pub(crate) weathers: Vec<Weather>,
}

pub(crate) struct Stratum {
    pub(crate) name: Text,
    pub(crate) share: f64,
    /// What its work state needs of a place.
    pub(crate) workplace: Use,
    /// The shares that own a car and a bicycle.
    pub(crate) owners: [f64; 2],
    /// By mode.
    pub(crate) liking: [f64; 6],
    pub(crate) rhythm: Rhythm,
    /// By state.
    pub(crate) haunts: [Haunts; 4],
}

/// Where a stratum goes in one state.
#[derive(Clone, Copy)]
pub(crate) struct Haunts {
    /// The metres over which a place's pull falls by a factor of e; 0 if distance does not matter.
    pub(crate) reach: f64,
    /// By district.
    pub(crate) weights: [f64; 9],
}

pub(crate) struct DistrictFacts {
    /// By use, the persons on a hectare.
    pub(crate) densities: [f64; 5],
    /// Its weight in each ring of a bare map, from the centre outwards.
    pub(crate) rings: [f64; 4],
}

#[derive(Clone, Copy)]
pub(crate) struct BuildingFacts {
    /// None for what nobody goes to.
    pub(crate) district: Option<District>,
    pub(crate) storeys: f64,
    /// By use, the persons on 100 square metres of floor.
    pub(crate) densities: [f64; 5],
}

pub(crate) struct ModeFacts {
    pub(crate) speed: f64,
    /// The length of a way over the straight line.
    pub(crate) detour: f64,
    /// Straight distances in ascending order, each with the mode's weight there.
    weights: Vec<(f64, f64)>,
}

pub(crate) struct Weather {
    pub(crate) name: Text,
    /// Factors on the roads' limits, and on the speed of walking and cycling.
    pub(crate) road_speed: f64,
    pub(crate) own_speed: f64,
    /// By mode.
    pub(crate) weights: [f64; 6],
}

impl Stratum {
    pub(crate) fn use_in(&self, state: State) -> Use {
        [Use::Home, self.workplace, Use::Shop, Use::Leisure][state.index()]
    }
}

impl ModeFacts {
    pub(crate) fn weight(&self, distance: f64) -> f64 {
        interpolate(&self.weights, distance)
    }
}

/// An error unless shares add up to the whole, give or take their rounding.
pub(crate) fn check_sum(what: &str, sum: f64) -> Result<()> {
    let error = || Error::new(format!("the shares of {what} add up to {}%, not 100%", (sum * 1e4).round() / 100.0));
    ((sum - 1.0).abs() <= 0.002).then_some(()).ok_or_else(error)
}

impl Tables {
    pub(crate) fn read(config: &PopulationConfig) -> Result<Self> {
        let files = &config.tables;
        Ok(Self {
            strata: strata(config)?,
            districts: from("districts", districts(&files.districts))?,
            uses: from("uses", uses(&files.uses))?,
            modes: from("modes", modes(&files.modes))?,
            weathers: from("weather", weathers(&files.weather))?,
        })
    }

    pub(crate) fn stratum(&self, name: &str) -> Result<usize> {
        find("stratum", name, &self.strata.iter().map(|stratum| &stratum.name).collect::<Vec<_>>())
    }

    pub(crate) fn weather(&self, name: &str) -> Result<usize> {
        find("weather", name, &self.weathers.iter().map(|weather| &weather.name).collect::<Vec<_>>())
    }
}

fn from<T>(table: &str, result: Result<T>) -> Result<T> {
    result.map_err(|error| error.in_setting(&format!("tables.{table}")))
}

/// A row of the strata table: a name, a share, a workplace, and the numbers after those.
type StratumRow = (Text, f64, Use, [f64; 2], [f64; 6]);

fn strata(config: &PopulationConfig) -> Result<Vec<Stratum>> {
    let files = &config.tables;
    let rows = from("strata", stratum_rows(&files.strata))?;
    let names: Vec<_> = rows.iter().map(|row| row.0.clone()).collect();
    let curves = from("curves", curves(&files.curves, &names))?;
    let stays = from("stays", stays(&files.stays, &names))?;
    let haunts = from("destinations", haunts(&files.destinations, &names))?;
    let stratum = |(index, (name, share, workplace, owners, liking)): (usize, StratumRow)| {
        let rhythm = Rhythm::new(&curves[index], config.curve_factors.as_deref(), stays[index]);
        Stratum { name, share, workplace, owners, liking, rhythm, haunts: haunts[index] }
    };
    Ok(rows.into_iter().enumerate().map(stratum).collect())
}

fn stratum_rows(file: &Option<InputFile>) -> Result<Vec<StratumRow>> {
    let table = Table::open(file, built_in!("strata.csv"), "stratum")?;
    let columns = [table.plain(&["share", "owns car", "owns bicycle"])?, table.plain(Mode::NAMES)?].concat();
    let (workplace, mut rows) = (table.column("workplace")?, Vec::new());
    table.each(["stratum"], &columns, |entry| {
        let owning = |index| entry.within(&columns, index, [0.0, 1.0], "a share from 0 to 100%");
        if find("", entry.keys[0], &[EVERY_STRATUM]).is_ok() || rows.len() == usize::from(u8::MAX) {
            return Err(Error::new(format!("there can be 255 strata, and none called `{EVERY_STRATUM}`")));
        }
        let workplace = Use::named(entry.row.text(workplace)).map_err(|error| entry.row.fault(workplace, error))?;
        rows.push((entry.keys[0].into(), entry.numbers[0], workplace, [owning(1)?, owning(2)?], entry.array(3)));
        Ok(())
    })?;
    let sum = rows.iter().map(|row| row.1).sum::<f64>();
    let listed: Vec<_> = rows.iter().map(|row| format!("{} {}%", row.0, (row.1 * 1e4).round() / 100.0)).collect();
    let help = format!("they are: {}; percentages need `[%]` in the heading", listed.join(", "));
    check_sum("the strata", sum).map_err(|error| table.fault(error.message()).help(help))?;
    Ok(rows)
}

/// What a table with a row for each stratum and state gives for each of `strata`.
fn by_stratum_and_state<T: Clone>(
    table: &Table,
    strata: &[Text],
    columns: &[Numbers],
    read: impl Fn(&Entry<2>) -> Result<T>,
) -> Result<Vec<[T; 4]>> {
    let names: Vec<_> = strata.iter().map(Text::as_str).chain([EVERY_STRATUM]).collect();
    let mut given = vec![[const { None }; 4]; names.len()];
    table.each(["stratum", "state"], columns, |entry| {
        match find("stratum", entry.keys[0], &names) {
            Ok(stratum) => given[stratum][State::named(entry.keys[1])?.index()] = Some(read(&entry)?),
            // The user's own strata need not be the paper's.
            Err(_) if table.is_built_in => {}
            Err(error) => return Err(error),
        }
        Ok(())
    })?;
    let complete = |stratum: usize| {
        let [a, b, c, d] = std::array::from_fn(|state| {
            let (stratum_name, state_name) = (names[stratum], State::NAMES[state]);
            let lacks =
                || table.fault(format!("it has no row for `{stratum_name}` or `all` in the state `{state_name}`"));
            given[stratum][state].clone().or_else(|| given[strata.len()][state].clone()).ok_or_else(lacks)
        });
        Ok([a?, b?, c?, d?])
    };
    (0..strata.len()).map(complete).collect()
}

fn curves(file: &Option<InputFile>, strata: &[Text]) -> Result<Vec<[Curve; 4]>> {
    let table = Table::open(file, built_in!("curves.csv"), "stratum")?;
    let hour = |text: &str| text.parse().ok().or_else(|| Some(text.parse::<Span>().ok()?.seconds() / 3600.0));
    let (hours, columns) = table.axis(("an hour below 24, such as `7` or `07:30`", &["stratum", "state"]), |text| {
        hour(text).filter(|hour| (0.0..24.0).contains(hour))
    })?;
    by_stratum_and_state(&table, strata, &columns, |entry| {
        let index = |column| entry.within(&columns, column, [0.0, HIGHEST_INDEX], "an index from 0 to 360");
        hours.iter().enumerate().map(|(column, &hour)| Ok((hour, index(column)?))).collect()
    })
}

fn stays(file: &Option<InputFile>, strata: &[Text]) -> Result<Vec<[Stay; 4]>> {
    let table = Table::open(file, built_in!("stays.csv"), "stratum")?;
    let [median, extension, recovery] = ["stay", "extension", "recovery"].map(|name| table.measured(name, "min"));
    let columns = [median?, extension?, recovery?, table.plain(&["spread"])?[0]];
    by_stratum_and_state(&table, strata, &columns, |entry| {
        let lasting = |index| entry.within(&columns, index, [60.0, 604_800.0], "from a minute to a week");
        let spread = entry.within(&columns, 3, [0.0, 2.0], "from 0 to 2")?;
        Ok(Stay { median: lasting(0)?, spread, extension: lasting(1)?, recovery: entry.numbers[2].max(1.0) })
    })
}

fn haunts(file: &Option<InputFile>, strata: &[Text]) -> Result<Vec<[Haunts; 4]>> {
    let table = Table::open(file, built_in!("destinations.csv"), "stratum")?;
    let columns = [vec![table.measured("reach", "km")?], table.plain(District::NAMES)?].concat();
    by_stratum_and_state(&table, strata, &columns, |entry| {
        Ok(Haunts { reach: entry.numbers[0], weights: entry.array(1) })
    })
}

/// What a table with a row for each of a fixed list gives, in that list's order.
fn for_each_of<N: Named, T>(
    table: &Table,
    columns: &[Numbers],
    read: impl Fn(&Entry<1>) -> Result<T>,
) -> Result<Vec<T>> {
    let mut given: Vec<_> = N::ALL.iter().map(|_| None).collect();
    table.each([N::WHAT], columns, |entry| {
        given[N::named(entry.keys[0])?.index()] = Some(read(&entry)?);
        Ok(())
    })?;
    let lacks = |name| table.fault(format!("it has no row for the {} `{name}`", N::WHAT));
    given.into_iter().zip(N::NAMES).map(|(row, name)| row.ok_or_else(|| lacks(name))).collect()
}

fn districts(file: &Option<InputFile>) -> Result<Vec<DistrictFacts>> {
    const RINGS: [&str; 4] = ["centre", "inner", "middle", "outer"];
    let table = Table::open(file, built_in!("districts.csv"), District::WHAT)?;
    let columns = [table.plain(Use::NAMES)?, table.plain(&RINGS)?].concat();
    let districts = for_each_of::<District, _>(&table, &columns, |entry| {
        Ok(DistrictFacts { densities: entry.array(0), rings: entry.array(5) })
    })?;
    for (ring, name) in RINGS.iter().enumerate() {
        let sum = districts.iter().map(|district| district.rings[ring]).sum();
        check_sum(&format!("the districts under `{name}`"), sum).map_err(|error| table.fault(error.message()))?;
    }
    Ok(districts)
}

fn uses(file: &Option<InputFile>) -> Result<BTreeMap<String, BuildingFacts>> {
    let table = Table::open(file, built_in!("uses.csv"), "tag")?;
    let columns = [table.plain(&["storeys"])?, table.plain(Use::NAMES)?].concat();
    let (district, mut uses) = (table.column("district")?, BTreeMap::new());
    table.each(["tag"], &columns, |entry| {
        let named = Some(entry.row.text(district)).filter(|name| !name.is_empty()).map(District::named);
        let district = named.transpose().map_err(|error| entry.row.fault(district, error))?;
        let facts = BuildingFacts { district, storeys: entry.numbers[0], densities: entry.array(1) };
        uses.insert(entry.keys[0].to_lowercase().replace(' ', ""), facts);
        Ok(())
    })?;
    Ok(uses)
}

fn modes(file: &Option<InputFile>) -> Result<Vec<ModeFacts>> {
    let table = Table::open(file, built_in!("modes.csv"), Mode::WHAT)?;
    let with_unit = |text: &str| Some(text.parse::<Length>().ok().filter(|_| text.ends_with(char::is_alphabetic))?.0);
    let (distances, weights) = table.axis(("a distance, such as `2km`", &["mode", "speed", "detour"]), with_unit)?;
    let columns = [vec![table.measured("speed", "km/h")?], table.plain(&["detour"])?, weights].concat();
    for_each_of::<Mode, _>(&table, &columns, |entry| {
        Ok(ModeFacts {
            speed: entry.within(&columns, 0, [0.1, 150.0], "a speed from 0.1 to 150 m/s")?,
            detour: entry.within(&columns, 1, [1.0, 10.0], "from 1 to 10")?,
            weights: distances.iter().copied().zip(entry.numbers[2..].iter().copied()).collect(),
        })
    })
}

fn weathers(file: &Option<InputFile>) -> Result<Vec<Weather>> {
    let table = Table::open(file, built_in!("weather.csv"), "weather")?;
    let columns = [table.plain(&["road speed", "own speed"])?, table.plain(Mode::NAMES)?].concat();
    let mut weathers = Vec::new();
    table.each(["weather"], &columns, |entry| {
        let factor = |index| entry.within(&columns, index, [0.05, 2.0], "a factor from 0.05 to 2");
        let (name, weights) = (entry.keys[0].into(), entry.array(2));
        weathers.push(Weather { name, road_speed: factor(0)?, own_speed: factor(1)?, weights });
        Ok(())
    })?;
    Ok(weathers)
}
