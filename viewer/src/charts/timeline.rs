//! A row for each node of a bus, with a bar for each of its states or frames.

use indexmap::IndexMap;
use simbraid_engine::{INSTANCE, Result};

use super::chart::Chart;
use super::figure::{Figure, Series, proper};
use crate::role::Role;
use crate::source::Source;

const MOST_ROWS: usize = 40;
const MOST_EVENTS: usize = 20_000;

pub(super) fn figure(source: &Source, chart: &Chart) -> Result<Figure> {
    let (first, last) = source.span()?.unwrap_or((0.0, 1.0));
    let range @ [from, to] = proper(chart.range.unwrap_or([first, last + 0.05 * (last - first)]));
    let has_states = source.role() == Some(Role::States);
    // A state may have begun at any earlier time.
    let only = chart.only.as_ref().map(|(column, text)| (column.as_str(), text.as_str()));
    let (rows, chosen) = source.latest_with(only, (if has_states { f64::MIN } else { from }, to), MOST_EVENTS)?;
    let is_cut = chosen.len() == MOST_EVENTS;
    let text = |names: &[&str]| rows.texts(names.iter().find_map(|name| source.find(name)));
    let (nodes, aspects, kinds) = (text(&["node", "sender", "id"])?, text(&["aspect"])?, text(&["state", "channel"])?);
    let (times, starts) = (rows.numbers(Some(0))?, rows.numbers(source.find("start"))?);
    let mut lanes = IndexMap::<String, Vec<usize>>::new();
    let instances = rows.texts(source.find(INSTANCE).filter(|_| only.is_none()))?;
    // Colours go by the order in time, so that they stay as a live run goes on.
    let mut series: IndexMap<&str, Vec<[f64; 4]>> =
        chosen.iter().map(|&row| (kinds.get().texts()[row].as_str(), Vec::new())).collect();
    for row in chosen {
        let parts = [&instances, &nodes, &aspects].map(|column| column.get().texts()[row].as_str());
        lanes
            .entry(parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join(" · "))
            .or_default()
            .push(row);
    }
    lanes.sort_keys();
    let note = match (lanes.len() > MOST_ROWS, is_cut) {
        (true, _) => format!("Only the first {MOST_ROWS} rows are shown."),
        (_, true) => format!("Only the last {MOST_EVENTS} events are shown."),
        _ => String::new(),
    };
    lanes.truncate(MOST_ROWS);
    for (events, lane) in lanes.values().zip((0..).map(f64::from)) {
        for (index, &row) in events.iter().enumerate() {
            let [left, right] = match events.get(index + 1) {
                next if has_states => [times[row], next.map_or(to, |&next| times[next])],
                _ => [starts[row].min(times[row]), times[row]],
            };
            let bars = series.entry(&kinds.get().texts()[row]).or_default();
            bars.extend(
                (right >= from && (right > left || !has_states))
                    .then(|| [left.max(from), lane + 0.15, right, lane + 0.85]),
            );
        }
    }
    let series = series.into_iter().zip(0..).filter(|((_, bars), _)| !bars.is_empty());
    let series =
        series.map(|((name, bars), at)| Series { name: name.into(), bars, colour: Some(at), ..Series::default() });
    Ok(Figure {
        series: series.collect(),
        range,
        labels: ["time [s]".into(), String::new()],
        rows: lanes.into_keys().collect(),
        note,
        has_zero: false,
    })
}
