//! The `changes` section: what is done to inputs at set times.

use serde::Deserialize;
use serde_json::Value as Json;
use simbraid_engine::{Change, Effect, Error, Result};

use super::connections::{linear, to_value};
use super::format::TimedChange;
use super::repair::Repair;
use super::tree::Node;
use crate::Diagnostics;

/// A change as the file declares it.
pub(super) struct Declared {
    pub change: Change,
    pub written: TimedChange,
    pub node: Node,
}

pub(super) fn read(node: &Node, diagnostics: &mut Diagnostics) -> Option<Declared> {
    let mut node = node.clone();
    node.map_mut().into_iter().for_each(|keys| keys.retain(|_, entry| !entry.node.is_null()));
    let mut repair = Repair::new(node.clone(), node.origin.clone());
    let written = repair.decode(|node| TimedChange::deserialize(node), || None, diagnostics)?;
    let effect = effect(&written).map_err(|error| {
        if repair.mended.is_empty() {
            diagnostics.push(node.report(error));
        }
    });
    let change = Change { input: written.input.clone(), at: written.at, until: written.until, effect: effect.ok()? };
    Some(Declared { change, written, node: repair.node })
}

fn effect(change: &TimedChange) -> Result<Effect> {
    match (&change.value, &change.event, change.cut, linear(change.factor, change.offset)) {
        (Some(Json::String(text)), None, false, None) if text.trim_start_matches('.').eq_ignore_ascii_case("nan") => {
            Ok(Effect::Set(f64::NAN.into()))
        }
        (Some(Json::Array(rows)), None, false, None) => to_value(&flattened(rows).into()).map(Effect::Set),
        (Some(value), None, false, None) => to_value(value).map(Effect::Set),
        (None, Some(fields), false, None) => {
            let fields = fields.iter().map(|(name, value)| Ok((name.into(), to_value(value)?)));
            fields.collect::<Result<_>>().map(Effect::Send)
        }
        (None, None, true, None) => Ok(Effect::Cut),
        (None, None, false, Some(adjustment)) => Ok(Effect::Adjust(adjustment)),
        _ => Err(Error::new("a change does one thing")
            .help("give it a `value`, an `event`, `cut: true`, or a `factor` and an `offset`")),
    }
}

/// A matrix travels row by row.
fn flattened(rows: &[Json]) -> Vec<Json> {
    rows.iter().flat_map(|row| row.as_array().map_or_else(|| vec![row.clone()], |inner| flattened(inner))).collect()
}
