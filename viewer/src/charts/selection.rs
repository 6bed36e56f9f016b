//! Reduces any number of rows to the few hundred points of a chart, a part of the table at a time.

use indexmap::IndexMap;
use simbraid_engine::{Error, Kind, Result, Shape, Text};

use super::chart::{Chart, Style};
use super::figure::{EMPTY, Figure, MOST_SERIES, Series, label, proper, widened};
use crate::source::{Rows, Source};

const MOST_POINTS: usize = 4_000;
const BINS: usize = 40;
/// Events are counted in this many stretches of time.
const RATE_BUCKETS: usize = 60;
const MOST_BARS: usize = 12;
/// Texts beyond this many distinct ones are not counted.
const MOST_TEXTS: usize = 10_000;

/// The rows that a chart is of.
struct Selection<'a> {
    source: &'a Source,
    chart: &'a Chart,
    x: usize,
    /// The texts of `by` that have been met.
    groups: IndexMap<Text, ()>,
    has_more_groups: bool,
}

#[derive(Clone, Copy)]
struct Bucket {
    count: f64,
    sums: [f64; 2],
    extremes: [f64; 2],
}

fn slot([low, high]: [f64; 2], count: usize, value: f64) -> usize {
    (((value - low) / (high - low) * count as f64) as usize).min(count - 1)
}

pub(super) fn figure(source: &Source, chart: &Chart) -> Result<Figure> {
    let ys = chart.y.iter().take(MOST_SERIES).map(|name| source.field(name)).collect::<Result<Vec<_>>>()?;
    let is_text = |field: &usize| matches!(source.fields[*field].kind, Kind::Text | Kind::Array);
    let x = match (chart.style, &ys[..]) {
        (_, [y, ..]) if is_text(y) => 0,
        (Style::Histogram, [y, ..]) => *y,
        (Style::Histogram | Style::Points, []) => return Err(Error::new("this kind of chart needs a column")),
        _ => source.field(chart.x.as_deref().unwrap_or("time"))?,
    };
    let mut selection = Selection { source, chart, x, groups: IndexMap::new(), has_more_groups: false };
    let mut figure = match (chart.style, &ys[..]) {
        (_, [y, ..]) if is_text(y) => selection.tally(*y)?,
        (Style::Histogram, _) => selection.histogram()?,
        (Style::Points, _) => selection.points(&ys)?,
        _ => selection.lines(&ys)?,
    };
    if selection.has_more_groups {
        figure.note =
            format!("Only the first {MOST_SERIES} values of {} are shown.", chart.by.as_deref().unwrap_or(""));
    }
    Ok(figure)
}

impl Selection<'_> {
    /// Calls `each` with some rows at a time, their x, and the number of each chosen row with that of its group.
    fn scan(&mut self, mut each: impl FnMut(&Rows, &[f64], &[(usize, usize)]) -> Result<()>) -> Result<()> {
        let (source, chart) = (self.source, self.chart);
        let [low, high] = chart.range.unwrap_or([f64::MIN, f64::MAX]);
        let only =
            chart.only.as_ref().map(|(name, value)| source.field(name).map(|field| (field, value))).transpose()?;
        let by = chart.by.as_deref().map(|name| source.field(name)).transpose()?;
        for rows in if self.x == 0 { source.scan(low, high) } else { source.scan(f64::MIN, f64::MAX) } {
            let rows = rows?;
            let xs = rows.numbers(Some(self.x))?;
            let mut chosen: Vec<_> =
                (0..xs.len()).filter(|&row| (low..=high).contains(&xs[row])).map(|row| (row, 0)).collect();
            if let Some((field, value)) = only {
                let texts = rows.texts(Some(field))?;
                chosen.retain(|&(row, _)| texts.get().texts()[row] == value);
            }
            if by.is_some() {
                let texts = rows.texts(by)?;
                chosen
                    .retain_mut(|(row, group)| self.group(&texts.get().texts()[*row]).map(|it| *group = it).is_some());
            }
            each(&rows, &xs, &chosen)?;
        }
        Ok(())
    }

    fn group(&mut self, text: &Text) -> Option<usize> {
        let known = self.groups.keys().position(|known| known == text);
        let is_full = known.is_none() && self.groups.len() == MOST_SERIES;
        self.has_more_groups |= is_full;
        known.or_else(|| (!is_full).then(|| self.groups.insert_full(text.clone(), ()).0))
    }

    fn range(&mut self) -> Result<[f64; 2]> {
        let mut range = self.chart.range.unwrap_or(EMPTY);
        match self.chart.range {
            Some(_) => {}
            None if self.x == 0 && self.chart.only.is_none() => range = self.source.span()?.map_or(EMPTY, Into::into),
            None => self.scan(|_, xs, chosen| {
                range = chosen.iter().map(|&(row, _)| xs[row]).fold(range, widened);
                Ok(())
            })?,
        }
        Ok(proper(range))
    }

    /// A series for each column and group, and the figure's labels.
    fn figure(&self, range: [f64; 2], ys: &[usize], mut series: impl FnMut(usize, usize) -> Series) -> Figure {
        let (source, mut all) = (self.source, Vec::new());
        let by = self.chart.by.as_deref().and_then(|name| source.find(name)).filter(|_| ys.len() <= 1);
        let listed = by.map(|field| source.listed(field)).unwrap_or_default();
        let colours: Option<Vec<usize>> =
            self.groups.keys().map(|text| listed.iter().position(|it| it == text)).collect();
        for column in 0..ys.len().max(1) {
            for group in 0..self.groups.len().max(1) {
                let own = ys.get(column).filter(|_| ys.len() > 1).map(|&y| &source.fields[y].name);
                let name = own.into_iter().chain(self.groups.get_index(group).map(|it| it.0)).map(Text::as_str);
                let colour = colours.as_ref().and_then(|colours| colours.get(group).copied());
                all.push(Series { name: name.collect::<Vec<_>>().join(" "), colour, ..series(column, group) });
            }
        }
        let vertical = match ys {
            [] if source.shape == Shape::Table => "count".into(),
            [] => "per second".into(),
            [y] => label(source, *y),
            [y, ..] => source.fields[*y].unit.as_ref().map_or("", |unit| unit.name()).into(),
        };
        Figure { series: all, range, labels: [label(source, self.x), vertical], ..Figure::default() }
    }

    fn lines(&mut self, ys: &[usize]) -> Result<Figure> {
        let (range, is_table) = (self.range()?, self.source.shape == Shape::Table);
        let count =
            if ys.is_empty() && !is_table { RATE_BUCKETS } else { (self.chart.size[0] as usize / 2).clamp(50, 1000) };
        let empty = Bucket { count: 0.0, sums: [0.0; 2], extremes: EMPTY };
        let mut buckets = vec![vec![empty; count * MOST_SERIES]; ys.len().max(1)];
        // The samples in each bucket, with the sum of their times.
        let (mut samples, mut last) = (vec![[0.0; 2]; count], f64::NAN);
        self.scan(|rows, xs, chosen| {
            for &x in xs.iter().filter(|&&x| ys.is_empty() && std::mem::replace(&mut last, x) != x) {
                let [count, sum] = &mut samples[slot(range, count, x)];
                (*count, *sum) = (*count + 1.0, *sum + x);
            }
            for (column, buckets) in buckets.iter_mut().enumerate().filter(|_| !chosen.is_empty()) {
                let values = ys.get(column).map(|&y| rows.numbers(Some(y))).transpose()?;
                for &(row, group) in chosen {
                    let (x, y) = (xs[row], values.as_ref().map_or(0.0, |values| values[row]));
                    if y.is_finite() {
                        let it = &mut buckets[group * count + slot(range, count, x)];
                        *it = Bucket {
                            count: it.count + 1.0,
                            sums: [it.sums[0] + x, it.sums[1] + y],
                            extremes: widened(it.extremes, y),
                        };
                    }
                }
            }
            Ok(())
        })?;
        let (width, mut is_summed) = ((range[1] - range[0]) / count as f64, false);
        let mut figure = self.figure(range, ys, |column, group| {
            let point = |(index, it): (usize, &Bucket)| {
                let flat = |x, y| Some([x, y, y, y]);
                is_summed |= it.extremes[1] > it.extremes[0];
                match (ys.is_empty(), samples[index]) {
                    (true, _) if !is_table => flat(range[0] + width * (index as f64 + 0.5), it.count / width),
                    (true, [samples, times]) if samples > 0.0 => flat(times / samples, it.count / samples),
                    _ => (it.count > 0.0)
                        .then(|| [it.sums[0] / it.count, it.sums[1] / it.count, it.extremes[0], it.extremes[1]]),
                }
            };
            let points = buckets[column][group * count..][..count].iter().enumerate().filter_map(point).collect();
            let is_stepped = self.source.shape == Shape::Signal
                && ys.get(column).is_some_and(|&y| self.source.fields[y].kind != Kind::Float);
            Series { points, is_joined: true, is_stepped, ..Series::default() }
        });
        figure.has_zero = ys.is_empty();
        if is_summed {
            figure.note = "Lines are means, and bands reach from the least to the greatest value.".into();
        }
        Ok(figure)
    }

    /// Keeps every row, or every second, fourth and so on.
    fn points(&mut self, ys: &[usize]) -> Result<Figure> {
        let (range, mut kept, mut stride, mut seen) = (self.range()?, Vec::new(), 1_usize, 0_usize);
        self.scan(|rows, xs, chosen| {
            let columns = ys.iter().map(|&y| rows.numbers(Some(y))).collect::<Result<Vec<_>>>()?;
            for &(row, group) in chosen {
                if seen.is_multiple_of(stride) {
                    kept.push((seen, group, xs[row], columns.iter().map(|values| values[row]).collect::<Vec<_>>()));
                }
                if kept.len() > MOST_POINTS {
                    stride *= 2;
                    kept.retain(|point| point.0.is_multiple_of(stride));
                }
                seen += 1;
            }
            Ok(())
        })?;
        let figure = self.figure(range, ys, |column, group| {
            let own = kept.iter().filter(|it| it.1 == group && it.3[column].is_finite());
            Series {
                points: own.map(|(_, _, x, ys)| [*x, ys[column], ys[column], ys[column]]).collect(),
                ..Series::default()
            }
        });
        Ok(Figure { note: if stride > 1 { format!("One row in {stride} is shown.") } else { String::new() }, ..figure })
    }

    fn histogram(&mut self) -> Result<Figure> {
        let (mut range, mut bins) = (self.range()?, BINS);
        if self.source.fields[self.x].kind != Kind::Float && range[1] - range[0] < BINS as f64 {
            range = [range[0].ceil() - 0.5, range[1].floor().max(range[0].ceil()) + 0.5];
            bins = (range[1] - range[0]) as usize;
        }
        let mut counts = vec![0.0; bins * MOST_SERIES];
        self.scan(|_, xs, chosen| {
            chosen.iter().for_each(|&(row, group)| counts[group * bins + slot(range, bins, xs[row])] += 1.0);
            Ok(())
        })?;
        let (width, mut stacked) = ((range[1] - range[0]) / bins as f64, vec![0.0; bins]);
        let figure = self.figure(range, &[], |_, group| {
            let bar = |(bin, top): (usize, &mut f64)| {
                let (left, bottom) = (range[0] + width * bin as f64, *top);
                *top += counts[group * bins + bin];
                [left + 0.05 * width, bottom, left + 0.95 * width, *top]
            };
            Series { bars: stacked.iter_mut().enumerate().map(bar).collect(), ..Series::default() }
        });
        Ok(Figure { labels: [label(self.source, self.x), "rows".into()], ..figure })
    }

    /// How often each text occurs.
    fn tally(&mut self, field: usize) -> Result<Figure> {
        let mut counts = IndexMap::<Text, f64>::new();
        self.scan(|rows, _, chosen| {
            let texts = rows.texts(Some(field))?;
            for text in chosen.iter().map(|&(row, _)| &texts.get().texts()[row]) {
                if counts.len() < MOST_TEXTS || counts.contains_key(text) {
                    *counts.entry(text.clone()).or_default() += 1.0;
                }
            }
            Ok(())
        })?;
        counts.sort_by(|_, a, _, b| b.total_cmp(a));
        let note =
            if counts.len() > MOST_BARS { format!("Only the {MOST_BARS} commonest are shown.") } else { String::new() };
        counts.truncate(MOST_BARS);
        let bars =
            counts.values().zip(0..).map(|(&count, row)| [0.0, f64::from(row) + 0.15, count, f64::from(row) + 0.85]);
        Ok(Figure {
            series: vec![Series { bars: bars.collect(), ..Series::default() }],
            range: [0.0, counts.first().map_or(1.0, |most| *most.1)],
            labels: ["rows".into(), String::new()],
            rows: counts.keys().map(ToString::to_string).collect(),
            note,
            has_zero: false,
        })
    }
}
