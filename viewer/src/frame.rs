//! The bodies of a table between two samples, laid out so that the GPU moves them from one to the next.

use rustc_hash::FxHashMap;
use serde::Deserialize;
use serde_json::json;
use simbraid_engine::{Kind, Result};
use simbraid_roads::Point;

use crate::packet::Packet;
use crate::poses::Poses;
use crate::role::Role;
use crate::run::Shown;
use crate::source::{Rows, Source};
use crate::{locked, radio};

/// A body that would be faster between two samples has jumped, and is not drawn on its way.
const FASTEST: f64 = 100.0;
/// Samples that are more seconds apart than this tell little of where a body goes next.
const FURTHEST_AHEAD: f64 = 2.0;
const MOST_CATEGORIES: usize = 200;

#[derive(Deserialize)]
pub(crate) struct FrameRequest {
    source: String,
    time: f64,
    /// The column to colour by.
    colour: Option<String>,
    /// Whether to go on past the latest sample, as a live run does.
    #[serde(default)]
    ahead: bool,
    /// The id of a body whose row is asked for.
    find: Option<String>,
    /// The id of a body that another table shows.
    hide: Option<String>,
    /// Tables that are drawn over this one. A body that one of them has in the same place is left out.
    #[serde(default)]
    covers: Vec<String>,
    /// Whether to mark the bodies that alerts have reached.
    #[serde(default)]
    reached: bool,
}

/// For each row, ten numbers: its pose at `from`, its pose at `to`, its length and width, what it is coloured by, and
/// 1 if an alert has reached it or -1 if it is hidden. The frame holds from `from` until `until`.
pub(crate) fn frame(run: &Shown, request: &FrameRequest) -> Result<Packet> {
    let source = run.source(&request.source)?;
    let (taken, next) = source.around(request.time)?;
    let Some(from) = taken.filter(|&taken| source.holds(taken, request.time)) else {
        let header = json!({"from": request.time, "to": request.time, "until": next, "categories": null});
        return Ok(Packet::new(header).floats("bodies", &[]).texts("ids", &[]));
    };
    let (rows, lapse) = (source.sample(from)?, source.step.map(|step| from + step));
    let follows = next.filter(|next| lapse.is_none_or(|lapse| *next <= lapse + 1e-6));
    let before = if request.ahead && next.is_none() { source.around(from - 1e-8)?.0 } else { None };
    let before = before.filter(|before| from - before <= FURTHEST_AHEAD);
    let own = Poses::of(source, &rows, before.map_or(0.0, |before| from - before))?;
    let (to, starts, ends) = match (before, follows) {
        // Going from where the last frame ended to where this sample leads keeps the motion smooth.
        (Some(before), _) => {
            let earlier = Poses::of(source, &source.sample(before)?, from - before)?;
            (from + from - before, own.within(&earlier), Vec::new())
        }
        (None, Some(next)) if source.find("id").is_some() => {
            (next, Vec::new(), own.within(&Poses::of(source, &source.sample(next)?, 0.0)?))
        }
        _ => (from, Vec::new(), Vec::new()),
    };
    let ([lengths, widths], (values, categories)) = (sizes(source, &rows)?, colours(source, &rows, request)?);
    let reached = if request.reached { radio::reached(run, request.time)? } else { Default::default() };
    let (ids, mut bodies) = (own.ids.get().texts(), Vec::with_capacity(10 * rows.len()));
    let [found, hidden] =
        [&request.find, &request.hide].map(|id| ids.iter().position(|it| Some(it.as_str()) == id.as_deref()));
    let covered = covered(run, &request.covers, source, &rows, from)?;
    for (row, &pose) in own.poses.iter().enumerate() {
        let is_near = |[x, y, _]: &[f64; 3]| Point::new(x - pose[0], y - pose[1]).norm() < FASTEST * (to - from);
        for others in [&starts, &ends] {
            let [x, y, heading] = others.get(row).copied().flatten().filter(is_near).unwrap_or(pose);
            bodies.extend(
                [x - run.origin.x, y - run.origin.y, if heading.is_nan() { 0.0 } else { heading }].map(|it| it as f32),
            );
        }
        bodies.extend([lengths[row], widths[row], values[row]].map(|it| if it.is_nan() { 0.0 } else { it as f32 }));
        bodies.push(if hidden == Some(row) || covered[row] { -1.0 } else { f32::from(reached.contains(&ids[row])) });
    }
    let range = values.iter().fold([f64::INFINITY, f64::NEG_INFINITY], |[low, high], &it| [low.min(it), high.max(it)]);
    let header = json!({"from": from, "to": to, "until": follows.or(lapse), "categories": categories, "range": range, "found": found});
    Ok(Packet::new(header).floats("bodies", &bodies).texts("ids", own.ids.get().texts()))
}

fn covered(run: &Shown, covers: &[String], source: &Source, rows: &Rows, time: f64) -> Result<Vec<bool>> {
    let mut covered = vec![false; rows.len()];
    for name in covers.iter().filter(|_| rows.len() > 0) {
        let (cover, own) = (run.source(name)?, Poses::of(source, rows, 0.0)?);
        let others = own.within(&Poses::of(cover, &cover.at(time)?, 0.0)?);
        for ((covered, [x, y, _]), other) in covered.iter_mut().zip(own.poses).zip(others) {
            *covered |= other.is_some_and(|other| Point::new(other[0] - x, other[1] - y).norm() < 0.01);
        }
    }
    Ok(covered)
}

/// Each row's length and width; of a beam, its range and aperture.
fn sizes(source: &Source, rows: &Rows) -> Result<[Vec<f64>; 2]> {
    let number = |name| rows.numbers(source.find(name));
    if source.role() == Some(Role::Beams) {
        return Ok([number("range")?, number("aperture")?]);
    }
    if source.find("radius").is_none() {
        return Ok([number("length")?, number("width")?]);
    }
    let diameters: Vec<f64> = number("radius")?.into_iter().map(|radius| 2.0 * radius).collect();
    Ok([diameters.clone(), diameters])
}

/// Each row's number to colour by and, if those stand for texts, the texts.
fn colours(source: &Source, rows: &Rows, request: &FrameRequest) -> Result<(Vec<f64>, Option<Vec<String>>)> {
    let field = request.colour.as_deref().map(|name| source.field(name)).transpose()?;
    let Some(field) = field.filter(|&field| matches!(source.fields[field].kind, Kind::Text | Kind::Bool)) else {
        return Ok((rows.numbers(field)?, None));
    };
    let (texts, mut all) = (rows.texts(Some(field))?, locked(&source.categories));
    all.extend(source.listed(field).into_iter().map(|text| (field, text)));
    let mut known: Vec<_> = all.iter().filter(|it| it.0 == field).map(|it| it.1.clone()).collect();
    let mut numbers: FxHashMap<_, _> = known.iter().cloned().zip(0..).collect();
    let mut values = Vec::with_capacity(rows.len());
    for same in texts.get().texts().chunk_by(|a, b| a == b) {
        if !numbers.contains_key(&same[0]) && known.len() < MOST_CATEGORIES {
            numbers.insert(same[0].clone(), known.len());
            known.push(same[0].clone());
            all.insert((field, same[0].clone()));
        }
        values.resize(values.len() + same.len(), numbers.get(&same[0]).copied().unwrap_or(MOST_CATEGORIES) as f64);
    }
    Ok((values, Some(known.iter().map(ToString::to_string).collect())))
}
