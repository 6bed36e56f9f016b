//! Charts of any column: their figures, and which charts suit a run.

mod chart;
mod drawing;
mod figure;
mod means;
mod selection;
mod timeline;

use serde_json::{Value as Json, json};
use simbraid_engine::{INSTANCE, Kind, Result, Shape};

use crate::role::Role;
use crate::run::Shown;
use crate::source::Source;
use crate::sweep;
pub(crate) use chart::Chart;
use chart::Style;
pub(crate) use drawing::draw;
pub(crate) use figure::PALETTE;
use figure::{Figure, MOST_SERIES};

const MOST_CHARTS_OF_A_SOURCE: usize = 6;

pub(crate) fn figure_of(run: &Shown, chart: &Chart) -> Result<Figure> {
    let source = run.source(&chart.source)?;
    match chart.style {
        Style::Means => means::figure(source, &run.keys().unwrap_or_default(), chart),
        Style::Timeline => timeline::figure(source, chart),
        _ => selection::figure(source, chart),
    }
}

/// A chart as SVG, with what the page needs to read values off it.
pub(crate) fn chart(run: &Shown, chart: &Chart) -> Result<Json> {
    let figure = figure_of(run, chart)?;
    let drawn = draw(&figure, chart.size)?;
    let series = figure.coloured().map(
        |(series, colour)| json!({"name": series.name, "colour": format!("#{colour:06x}"), "points": series.points}),
    );
    Ok(json!({
        "svg": drawn.svg, "area": drawn.area, "range": figure.range, "note": figure.note, "rows": figure.rows,
        "series": series.collect::<Json>(),
    }))
}

/// The charts that are worth a look, going by the sources' fields.
pub(crate) fn suited(run: &Shown) -> Vec<Chart> {
    if let Some(keys) = run.keys() {
        return run.source(sweep::SUMMARY).and_then(|summary| means::suited(summary, &keys)).unwrap_or_default();
    }
    let is_telling = |source: &Source| source.is_logged || source.role() == Some(Role::States);
    let sources = run.sources.iter().filter(|source| is_telling(source));
    sources.flat_map(|source| of_source(source).into_iter().take(MOST_CHARTS_OF_A_SOURCE)).collect()
}

fn of_source(source: &Source) -> Vec<Chart> {
    let chart = |title: &str, style, y: &[&str], by: &str| Chart {
        title: format!("{}: {title}", source.name),
        source: source.name.clone(),
        style,
        y: y.iter().map(|&name| name.into()).collect(),
        by: source.find(by).map(|_| by.into()),
        ..Chart::default()
    };
    let line = |title: &str, y: &[&str], by: &str| chart(title, Style::Line, y, by);
    let histograms = |names: &'static [&str]| {
        names.iter().filter(|name| source.find(name).is_some()).map(|name| chart(name, Style::Histogram, &[name], ""))
    };
    let has_texts = source.fields.iter().any(|field| field.kind == Kind::Text && field.name != INSTANCE);
    let mut charts = match (source.role(), source.shape) {
        (Some(Role::Delivery), _) => {
            vec![Chart { x: Some("from".into()), ..line("delivery ratio by distance", &["ratio"], "kind") }]
        }
        (Some(Role::Spread), _) => vec![line("nodes that each alert has reached", &["reached"], "alert")],
        (Some(Role::States), _) => vec![chart("states of the nodes", Style::Timeline, &[], "")],
        (Some(Role::Signals), _) => vec![line("decoded signals", &["value"], "signal")],
        (Some(Role::Frames), _) => vec![line("frames", &[], "sender"), line("latency", &["latency"], "sender")],
        (Some(Role::Roads), _) => vec![line("speed on the roads", &["speed"], "")],
        (Some(Role::Beams | Role::Lights | Role::Regions), _) => Vec::new(),
        (_, Shape::Table) if source.find("state").is_some() => vec![line("how many are in each state", &[], "state")],
        (Some(_), Shape::Table) => vec![line("how many there are", &[], ""), line("speed", &["speed"], "")],
        (_, Shape::Events) if has_texts => {
            let spread = histograms(&["duration", "time_loss", "distance", "latency", "hops", "mode", "cause"]);
            let mut charts: Vec<Chart> = spread.take(3).collect();
            charts.push(line("events", &[], ""));
            charts
        }
        _ => {
            let numbers = source.fields[1..].iter().filter(|field| !matches!(field.kind, Kind::Text | Kind::Array));
            let mut by_unit = indexmap::IndexMap::<_, Vec<&str>>::new();
            for field in numbers.filter(|field| !["utc", "lat", "lon"].contains(&field.name.as_str())) {
                by_unit
                    .entry((field.unit.as_ref().map(|unit| unit.name()), field.kind == Kind::Float))
                    .or_default()
                    .push(&field.name);
            }
            let groups = by_unit.values().flat_map(|names| names.chunks(MOST_SERIES / 2));
            let track = source
                .find("lon")
                .map(|_| Chart { x: Some("lon".into()), ..chart("track", Style::Points, &["lat"], "") });
            track.into_iter().chain(groups.map(|names| line(&names.join(", "), names, ""))).collect()
        }
    };
    charts.retain(|chart| chart.y.iter().all(|name| source.find(name).is_some()));
    charts
}
