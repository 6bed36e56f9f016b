//! Who sends what in each slot.

use std::sync::Arc;

use indexmap::IndexSet;
use serde_json::{Value as Json, json};
use simbraid_engine::{Error, Result, Text};

use super::cluster::Cluster;
use super::messages::Channels;
use crate::com::Pages;
use crate::database::{Database, Message};

pub(super) const CHANNELS: [&str; 2] = ["A", "B"];

pub(super) struct Place {
    pub node: usize,
    pub channels: Channels,
    pub(super) repetition: u8,
    pub(super) base_cycle: u8,
    pub is_continuous: bool,
    /// The bytes of its frame.
    pub payload: usize,
    pub pages: Pages,
}

impl Place {
    pub fn is_due(&self, cycle: u64) -> bool {
        cycle % u64::from(self.repetition) == u64::from(self.base_cycle)
    }
}

pub(crate) struct Schedule {
    pub(super) cluster: Cluster,
    pub database: Arc<Database>,
    pub(super) nodes: IndexSet<Text>,
    /// By message.
    pub(super) places: Vec<Place>,
    /// For each channel, the slots that are in use with their messages.
    pub(super) slots: [Vec<(u16, Vec<usize>)>; 2],
    /// Each node with its key slot.
    pub(super) cold_starters: Vec<(usize, u16)>,
    pub(super) warnings: Vec<String>,
}

impl Schedule {
    /// A node's key slot is its first static one.
    pub(crate) fn key_slots(&self, named: &[String]) -> Result<Vec<(usize, u16)>> {
        let owned =
            self.database.messages.iter().zip(&self.places).map(|(message, place)| (place.node, message.id as u16));
        let (mut keys, mut seen) =
            (owned.filter(|key| self.cluster.is_static(key.1)).collect::<Vec<_>>(), IndexSet::new());
        keys.sort_by_key(|key| key.1);
        keys.retain(|key| seen.insert(key.0));
        if named.is_empty() {
            return Ok(keys.into_iter().take(2).collect());
        }
        let key = |name: &String| {
            let node = self.node(name)?;
            keys.iter()
                .find(|key| key.0 == node)
                .copied()
                .ok_or_else(|| Error::new(format!("`{name}` has no static slot")))
        };
        named.iter().map(key).collect()
    }

    pub(super) fn facts(&self) -> Json {
        let row = |(message, place): (&Message, &Place)| {
            let signals: Vec<&str> = message.signals.iter().map(|signal| signal.name.as_str()).collect();
            let channels: String =
                (0..2).filter(|&channel| place.channels.has(channel)).map(|it| CHANNELS[it]).collect();
            let when = format!("slot {} of {channels}, cycle {} of {}", message.id, place.base_cycle, place.repetition);
            (
                message.name.to_string(),
                format!("{when}, {} bytes from `{}`: {}", message.bytes, message.sender, signals.join(" ")),
            )
        };
        let (cluster, messages) = (&self.cluster, &self.database.messages);
        json!({
            "messages": messages.len(),
            "signals": messages.iter().map(|message| message.signals.len()).sum::<usize>(),
            "cycle": cluster.ticks(cluster.macroticks).seconds(),
            "static_slots": cluster.static_slots,
            "static_slot": cluster.ticks(cluster.static_slot).seconds(),
            "static_payload": cluster.payload(1, 0),
            "minislots": cluster.minislots,
            "minislot": cluster.ticks(cluster.minislot).seconds(),
            "nodes": self.nodes.iter().collect::<Vec<_>>(),
            "cold_starters": self.cold_starters.iter().map(|starter| &self.nodes[starter.0]).collect::<Vec<_>>(),
            "warnings": self.warnings,
            "contents": messages.iter().zip(&self.places).map(row).collect::<Json>(),
        })
    }

    pub(super) fn node(&self, name: &str) -> Result<usize> {
        self.nodes.get_index_of(name).ok_or_else(|| Error::unknown("node", name, &self.nodes))
    }
}
