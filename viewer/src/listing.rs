//! Rows for the page's lists: the entities of an instant, the latest events, and a bus's trace.

use std::cmp::Ordering;

use serde::Deserialize;
use serde_json::{Value as Json, json};
use simbraid_engine::{Column, INSTANCE, Kind, Result, Shape};

use crate::role::Role;
use crate::run::Shown;
use crate::source::{Rows, Source};

const MOST_ROWS: usize = 20_000;

#[derive(Deserialize)]
pub(crate) struct RowsRequest {
    source: String,
    time: f64,
    /// Events before this time are left out.
    from: Option<f64>,
    limit: usize,
    #[serde(default)]
    offset: usize,
    /// The columns to give; all of them by default.
    columns: Option<Vec<String>>,
    sort: Option<String>,
    #[serde(default)]
    descending: bool,
    /// Keeps the rows in which some text contains this, in any letter case.
    #[serde(default)]
    filter: String,
    /// Keeps the rows with this `id`.
    id: Option<String>,
}

/// A table's rows at the time, or the latest events until then, as objects; and the `total` that there are.
pub(crate) fn rows(run: &Shown, request: &RowsRequest) -> Result<Json> {
    let (source, limit) = (run.source(&request.source)?, request.limit.min(MOST_ROWS));
    let is_sifted = request.sort.is_some() || request.id.is_some() || !request.filter.is_empty();
    let rows = match source.shape {
        Shape::Events => {
            source.latest(request.from.unwrap_or(f64::MIN), request.time, if is_sifted { MOST_ROWS } else { limit })?
        }
        _ => source.at(request.time)?,
    };
    let mut chosen = filtered(source, &rows, &request.filter)?;
    if let Some(id) = &request.id {
        let ids = rows.texts(source.find("id"))?;
        chosen.retain(|&row| ids.get().texts()[row] == id);
    }
    if let Some(sort) = &request.sort {
        let column = rows.column(source.field(sort)?)?;
        let column = column.get();
        chosen.sort_by(|&a, &b| if request.descending { compare(column, b, a) } else { compare(column, a, b) });
    }
    let total = chosen.len();
    let page: Vec<usize> = chosen.into_iter().skip(request.offset).take(limit).collect();
    let is_wanted = |name: &str| request.columns.as_ref().is_none_or(|wanted| wanted.iter().any(|it| it == name));
    Ok(json!({"total": total, "rows": objects(source, &rows, &page, is_wanted)?}))
}

fn filtered(source: &Source, rows: &Rows, filter: &str) -> Result<Vec<usize>> {
    let (filter, mut kept) = (filter.to_lowercase(), vec![filter.is_empty(); rows.len()]);
    for field in (0..source.fields.len()).filter(|&it| !filter.is_empty() && source.fields[it].kind == Kind::Text) {
        let column = rows.column(field)?;
        kept.iter_mut()
            .zip(column.get().texts())
            .for_each(|(kept, text)| *kept |= text.to_lowercase().contains(&filter));
    }
    Ok((0..rows.len()).filter(|&row| kept[row]).collect())
}

fn compare(column: &Column, a: usize, b: usize) -> Ordering {
    // So `car2` comes before `car10`.
    fn natural(text: &str) -> (&str, usize, &str) {
        (text.trim_end_matches(|letter: char| letter.is_ascii_digit()), text.len(), text)
    }
    match column {
        Column::Bool(values) => values[a].cmp(&values[b]),
        Column::Int(values) => values[a].cmp(&values[b]),
        Column::Float(values) => values[a].total_cmp(&values[b]),
        Column::Text(values) => natural(&values[a]).cmp(&natural(&values[b])),
        Column::Array(values) => values[a].len().cmp(&values[b].len()),
    }
}

fn objects(source: &Source, rows: &Rows, chosen: &[usize], is_wanted: impl Fn(&str) -> bool) -> Result<Vec<Json>> {
    let mut objects = vec![json!({}); chosen.len()];
    for (index, field) in source.fields.iter().enumerate().filter(|it| !chosen.is_empty() && is_wanted(&it.1.name)) {
        let column = rows.column(index)?;
        for (object, &row) in objects.iter_mut().zip(chosen) {
            object[field.name.as_str()] = column.get().get(row).into();
        }
    }
    Ok(objects)
}

#[derive(Deserialize)]
pub(crate) struct TraceRequest {
    source: String,
    time: f64,
    limit: usize,
    #[serde(default)]
    filter: String,
    /// Whose bus it is, in a table of many instances.
    instance: Option<String>,
}

/// The latest frames of a bus, each with its `message` and its `signals` as name, value, unit and label.
pub(crate) fn trace(run: &Shown, request: &TraceRequest) -> Result<Json> {
    const SEARCHED: usize = 2_000;
    let (source, filter) = (run.source(&request.source)?, request.filter.to_lowercase());
    let limit = request.limit.min(SEARCHED);
    let only = request.instance.as_deref().map(|instance| (INSTANCE, instance));
    let (rows, mut chosen) =
        source.latest_with(only, (f64::MIN, request.time), if filter.is_empty() { limit } else { SEARCHED })?;
    chosen.reverse();
    let mut frames = objects(source, &rows, &chosen, |_| true)?;
    // Frames of several buses in one table do not tell which database is theirs.
    let bus = run.buses.get(source.component()).filter(|_| source.ports.len() == 1);
    let logged = run.with_role(Role::Signals).find(|signals| signals.component() == source.component());
    for frame in &mut frames {
        match (bus, frame["id"].as_i64(), logged) {
            (Some(bus), Some(id), _) if frame["remote"] != true => {
                let extended = frame["extended"].as_bool().unwrap_or(id > 0x7FF);
                if let Some((message, signals)) = bus.decode(id, extended, frame["data"].as_str().unwrap_or(""))? {
                    (frame["message"], frame["signals"]) = (json!(message), json!(signals));
                }
            }
            (None, _, Some(logged)) => join_signals(frame, run.source(&logged.name)?)?,
            _ => {}
        }
    }
    frames.retain(|frame| {
        let id = frame["id"].as_i64().map(|id| format!("0x{id:x}")).unwrap_or_default();
        format!("{id} {} {} {}", frame["message"], frame["sender"], frame["signals"]).to_lowercase().contains(&filter)
    });
    frames.truncate(limit);
    Ok(frames.into())
}

/// A bus gives a frame's signals in the frame's own instant.
fn join_signals(frame: &mut Json, logged: &Source) -> Result<()> {
    let rows = logged.sample(frame["time"].as_f64().unwrap_or(f64::MIN))?;
    let mut signals = objects(logged, &rows, &(0..rows.len()).collect::<Vec<_>>(), |_| true)?;
    signals.retain(|signal| signal["instance"] == frame["instance"]);
    signals.retain(|signal| frame.get("message").is_none_or(|message| *message == signal["message"]));
    if let Some(first) = signals.first() {
        frame["message"] = first["message"].clone();
        frame["signals"] = signals.iter().map(|it| json!([it["signal"], it["value"], "", it["label"]])).collect();
    }
    Ok(())
}
