//! A sweep's metric against one of its keys, with the confidence intervals of the means.

use indexmap::{IndexMap, IndexSet};
use simbraid_engine::{Error, Kind, LazyColumn, Result, Text};

use super::chart::{Chart, Style};
use super::figure::{EMPTY, Figure, MOST_SERIES, Series, label, proper, widened};
use crate::source::Source;

const MOST_ROWS: usize = 40;

fn is_number(summary: &Source, key: &str) -> bool {
    summary.find(key).is_some_and(|key| matches!(summary.fields[key].kind, Kind::Int | Kind::Float))
}

/// For each metric that differs between the variants, a chart against each key that is a scale.
pub(super) fn suited(summary: &Source, keys: &[&str]) -> Result<Vec<Chart>> {
    let (rows, mut means) = (summary.sample(0.0)?, IndexMap::<Text, [f64; 2]>::new());
    for (metric, mean) in
        rows.texts(summary.find("metric"))?.get().texts().iter().zip(rows.numbers(summary.find("mean"))?)
    {
        let extremes = means.entry(metric.clone()).or_insert(EMPTY);
        *extremes = widened(*extremes, mean);
    }
    let is_scale = |key: &&str| {
        is_number(summary, key)
            && rows.texts(summary.find(key)).is_ok_and(|it| it.get().texts().iter().collect::<IndexSet<_>>().len() > 2)
    };
    let mut axes: Vec<&str> = keys.iter().copied().filter(is_scale).collect();
    if axes.is_empty() {
        axes.push(keys.first().copied().unwrap_or("variant"));
    }
    let telling =
        means.iter().filter(|(metric, [low, high])| (low < high || keys.is_empty()) && !metric.ends_with(".rows"));
    let chart = |metric: &Text, key: &str| Chart {
        title: format!("{metric} against {key}"),
        source: summary.name.clone(),
        style: Style::Means,
        x: Some(key.into()),
        y: vec![metric.to_string()],
        ..Chart::default()
    };
    Ok(telling.flat_map(|(metric, _)| axes.iter().map(move |key| chart(metric, key))).collect())
}

pub(super) fn figure(summary: &Source, keys: &[&str], chart: &Chart) -> Result<Figure> {
    let (Some(key), [metric]) = (chart.x.as_deref(), &chart.y[..]) else {
        return Err(Error::new("this kind of chart needs a metric and a key"));
    };
    let rows = summary.sample(0.0)?;
    let (text, number) = (|name: &str| rows.texts(summary.find(name)), |name: &str| rows.numbers(summary.find(name)));
    let (metrics, means, lows, highs, xs) =
        (text("metric")?, number("mean")?, number("low")?, number("high")?, number(key)?);
    let chosen: Vec<usize> =
        (0..rows.len()).filter(|&row| metrics.get().texts()[row] == metric && means[row].is_finite()).collect();
    let unit = chosen.first().map(|&row| text("unit").map(|units| units.get().texts()[row].clone())).transpose()?;
    let measure = unit.filter(|unit| !unit.is_empty()).map_or("mean".into(), |unit| format!("mean [{unit}]"));
    let point = |row: usize| [xs[row], means[row], lows[row].min(means[row]), highs[row].max(means[row])];
    let named = |keys: &[&str]| -> Result<IndexMap<String, Vec<usize>>> {
        let (columns, mut groups) =
            (keys.iter().map(|key| text(key)).collect::<Result<Vec<LazyColumn>>>()?, IndexMap::<_, Vec<_>>::new());
        for &row in &chosen {
            let parts = keys.iter().zip(&columns).map(|(key, column)| format!("{key} = {}", column.get().texts()[row]));
            groups.entry(parts.collect::<Vec<_>>().join(", ")).or_default().push(row);
        }
        Ok(groups)
    };
    let mut others: Vec<&str> = keys.iter().copied().filter(|other| *other != key).collect();
    if !is_number(summary, key) {
        let variants = named(&[&[key], &others[..]].concat())?;
        return Ok(bars(variants.iter().map(|(name, rows)| (name.clone(), point(rows[0]))).collect(), measure));
    }
    // Samples differ in every key, so no line joins them.
    let is_joined = named(&others)?.len() <= MOST_SERIES.min(chosen.len() / 2).max(1);
    others.retain(|other| is_joined || !is_number(summary, other));
    let range = proper(chart.range.unwrap_or_else(|| chosen.iter().map(|&row| xs[row]).fold(EMPTY, widened)));
    let series = |(name, rows): (String, Vec<usize>)| {
        let mut points: Vec<_> =
            rows.into_iter().map(point).filter(|it| (range[0]..=range[1]).contains(&it[0])).collect();
        points.sort_by(|a, b| a[0].total_cmp(&b[0]));
        points.iter_mut().filter(|_| !is_joined).for_each(|it| *it = [it[0], it[1], it[1], it[1]]);
        Series { name, points, is_joined, ..Series::default() }
    };
    let series: Vec<Series> = named(&others)?.into_iter().take(MOST_SERIES).map(series).collect();
    let note = match series.iter().flat_map(|it| &it.points).any(|point| point[2] < point[3]) {
        true => "Bands are 95% confidence intervals.",
        false => "Each point is a variant.",
    };
    Ok(Figure {
        series,
        range,
        labels: [label(summary, summary.field(key)?), measure],
        rows: Vec::new(),
        note: note.into(),
        has_zero: false,
    })
}

/// A bar for each variant, with its interval across it.
fn bars(mut variants: IndexMap<String, [f64; 4]>, measure: String) -> Figure {
    let note = if variants.len() > MOST_ROWS {
        format!("Only the first {MOST_ROWS} variants are shown.")
    } else {
        String::new()
    };
    variants.truncate(MOST_ROWS);
    let placed = || variants.values().zip((0..).map(f64::from));
    let means = placed().map(|(it, row)| [it[1].min(0.0), row + 0.15, it[1].max(0.0), row + 0.85]);
    let intervals = placed().filter(|(it, _)| it[2] < it[3]).map(|(it, row)| [it[2], row + 0.45, it[3], row + 0.55]);
    let series = [("mean", means.collect::<Vec<_>>()), ("95% confidence interval", intervals.collect())];
    Figure {
        series: series
            .into_iter()
            .filter(|it| !it.1.is_empty())
            .map(|(name, bars)| Series { name: name.into(), bars, ..Series::default() })
            .collect(),
        range: proper(variants.values().flat_map(|it| [it[2], it[3]]).fold([0.0; 2], widened)),
        labels: [measure, String::new()],
        rows: variants.keys().cloned().collect(),
        note,
        has_zero: false,
    }
}
