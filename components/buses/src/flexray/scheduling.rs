//! Makes a schedule from the settings and their file, or says why it cannot work.

use std::collections::BTreeMap;
use std::sync::Arc;

use indexmap::IndexSet;
use simbraid_engine::{Error, Location, Result, Text};

use super::cluster::Cluster;
use super::config::FlexRayConfig;
use super::files;
use super::messages::ScheduledMessage;
use super::schedule::{CHANNELS, Place, Schedule};
use crate::com::Pages;
use crate::database::{Database, Message, with_signals};

const LAST_SLOT: u16 = 2047;

fn mistake(message: &ScheduledMessage, bytes: usize, cluster: &Cluster) -> Option<String> {
    let (repetition, payload) = (message.repetition.unwrap_or(1), cluster.payload(message.slot, bytes));
    let end = i64::from(message.slot) - cluster.static_slots - 1 + cluster.minislots_for(payload);
    let rules = [
        ((1..=LAST_SLOT).contains(&message.slot), format!("a slot is from 1 to {LAST_SLOT}")),
        (repetition.is_power_of_two() && repetition <= 64, "the repetition is 1, 2, 4, 8, 16, 32 or 64".into()),
        (message.base_cycle < repetition, "the base cycle must be less than the repetition".into()),
        (bytes <= payload.min(254), format!("it has {bytes} bytes, and its slot holds {}", payload.min(254))),
        (
            cluster.is_static(message.slot) || end <= cluster.minislots,
            format!(
                "it could never be sent: it ends in minislot {end} at the earliest, and there are {}",
                cluster.minislots
            ),
        ),
    ];
    rules.into_iter().find(|rule| !rule.0).map(|rule| rule.1)
}

fn within_file(error: Error, place: Option<&Location>) -> Error {
    match place {
        Some(Location { file: Some(file), line, column }) => error.at(file, *line, *column),
        _ => error,
    }
    .in_setting("database")
}

impl Schedule {
    pub(super) fn new(config: &FlexRayConfig) -> Result<Self> {
        let read = config.database.as_ref().map(|file| files::read(file.path())).transpose();
        let mut file = read.map_err(|error| error.in_setting("database"))?.unwrap_or_default();
        let cluster = Cluster::new(&config.cluster, &file.cluster);
        if let Some((setting, cause)) = cluster.mistake() {
            return Err(match Cluster::new(&file.cluster, &file.cluster).mistake().is_some_and(|own| own.1 == cause) {
                true => within_file(Error::new(cause), file.place.as_ref()),
                false => Error::new(cause).in_setting(&format!("cluster.{setting}")),
            });
        }
        // A file must give at least the number and the lengths of the slots, and the payload.
        let (mut own, warnings) = (config.cluster.clone(), std::mem::take(&mut file.warnings));
        for (place, ((own, names), (read, _))) in own.numbers().into_iter().zip(file.cluster.numbers()).enumerate() {
            let is_needed = matches!(place, 0..=2 | 4 | 5) || (place == 6 && cluster.minislots > 0);
            if config.database.is_some() && is_needed && own.is_none() && read.is_none() {
                let error = Error::new(format!("the database has no {}", names[0]));
                return Err(within_file(
                    error.help("add it there, or give the value under `cluster`"),
                    file.place.as_ref(),
                ));
            }
        }
        file.messages.extend(config.messages.clone());
        let (mut database, mut nodes, mut places) = (Database::default(), IndexSet::new(), Vec::<Place>::new());
        let mut slots: [BTreeMap<u16, Vec<usize>>; 2] = Default::default();
        for (number, (name, written)) in file.messages.iter().enumerate() {
            let placed = |error: Error| match config.messages.contains_key(name) {
                true => {
                    let setting = format!("messages.{name}.{}", error.setting().unwrap_or_default());
                    error.in_setting(setting.trim_end_matches('.'))
                }
                false => {
                    let signal =
                        error.setting().and_then(|it| it.strip_prefix("signals.")).map(|it| format!(", signal `{it}`"));
                    within_file(
                        error.context(format!("frame `{name}`{}", signal.unwrap_or_default())),
                        file.places.get(name),
                    )
                }
            };
            let (bytes, is_static) =
                (written.bytes.map_or(cluster.payload(1, 0), usize::from), cluster.is_static(written.slot));
            mistake(written, bytes, &cluster).map_or(Ok(()), |cause| Err(placed(Error::new(cause))))?;
            let (id, sender) = (written.slot.into(), Text::from(&written.sender));
            let message = Message { name: name.into(), id, bytes, sender: sender.clone(), ..Message::default() };
            let message = with_signals(message, &written.signals).map_err(placed)?;
            let place = Place {
                node: nodes.insert_full(sender).0,
                channels: written.channels,
                repetition: written.repetition.unwrap_or(1),
                base_cycle: written.base_cycle,
                is_continuous: written.continuous.unwrap_or(is_static),
                payload: cluster.payload(written.slot, bytes),
                pages: Pages::of(&message),
            };
            for channel in (0..2).filter(|&channel| place.channels.has(channel)) {
                let sharers = slots[channel].entry(written.slot).or_default();
                for &other in sharers.iter() {
                    let cause = match (0..64).find(|&cycle| place.is_due(cycle) && places[other].is_due(cycle)) {
                        Some(cycle) => format!("in cycle {cycle} too"),
                        None if is_static && places[other].node != place.node => {
                            "too, and a static slot has one sender".into()
                        }
                        None => continue,
                    };
                    let (other, channel) = (&database.messages[other].name, CHANNELS[channel]);
                    return Err(placed(Error::new(format!("`{other}` has slot {id} of channel {channel} {cause}"))));
                }
                sharers.push(number);
            }
            places.push(place);
            database.add(message);
        }
        let (slots, database) = (slots.map(|slots| slots.into_iter().collect()), Arc::new(database));
        let mut schedule = Self { cluster, database, nodes, places, slots, cold_starters: Vec::new(), warnings };
        let named = if config.cold_starters.is_empty() { &file.cold_starters } else { &config.cold_starters };
        schedule.cold_starters = schedule.key_slots(named).map_err(|error| error.in_setting("cold_starters"))?;
        Ok(schedule)
    }
}
