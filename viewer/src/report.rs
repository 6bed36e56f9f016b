//! A run as one HTML file, which has no script and refers to nothing outside itself.

mod map;

use quick_xml::escape::escape;
use serde_json::Value as Json;
use simbraid_engine::Result;

use crate::Shown;
use crate::charts::{self, Chart};

const STYLE: &str = include_str!("report/style.css");
const CHART_SIZE: [u32; 2] = [540, 270];
const MOST_CHARTS: usize = 48;

/// The summary of a run, its map, and the plots that suit it.
pub fn report(run: &Shown) -> Result<String> {
    let plots =
        charts::suited(run).iter().take(MOST_CHARTS).map(|chart| plot(run, chart)).collect::<Result<String>>()?;
    let sections = [
        ("Expectations", expectations(&run.record)),
        ("Map", map::figure(run)?),
        ("Plots", if plots.is_empty() { plots } else { format!("<div class=\"plots\">{plots}</div>") }),
        ("Metrics", metrics(&run.record)),
        ("Where the time went", times(&run.record)),
        ("Pipeline", pipeline(&run.record)),
    ];
    let sections =
        sections.iter().filter(|it| !it.1.is_empty()).map(|(title, body)| format!("<h2>{title}</h2>\n{body}\n"));
    let (title, sections) = (escape(&run.title), sections.collect::<String>());
    Ok(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta http-equiv=\"content-security-policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <meta name=\"viewport\" content=\"width=device-width\">\n<title>{title} · Simbraid</title>\n\
         <style>{STYLE}</style>\n<h1>{title}</h1>\n{}\n{sections}</html>\n",
        headline(run),
    ))
}

/// A value as HTML.
fn shown(value: &Json) -> String {
    match (value, value.as_f64()) {
        (Json::String(text), _) => escape(text).into(),
        (Json::Null, _) => "–".into(),
        (_, Some(number)) if value.is_f64() && number != 0.0 && !(1e-3..1e9).contains(&number.abs()) => {
            format!("{number:.3e}")
        }
        (_, Some(number)) if value.is_f64() => {
            let digits = format!("{number:.*}", (3.0 - number.abs().log10().floor()).clamp(0.0, 6.0) as usize);
            if digits.contains('.') { digits.trim_end_matches('0').trim_end_matches('.').into() } else { digits }
        }
        _ => escape(value.to_string()).into(),
    }
}

fn entries(map: &Json) -> impl Iterator<Item = (&String, &Json)> {
    map.as_object().into_iter().flatten()
}

fn headline(run: &Shown) -> String {
    let (record, (start, end)) = (&run.record, run.span());
    let wall = record["timing"]["running"].as_f64().zip(record["timing"]["loading"].as_f64()).map(|(a, b)| a + b);
    let facts = [
        record["status"].as_str().map(|status| format!("<b>{}</b>", escape(status))),
        end.zip(wall)
            .map(|(end, wall)| format!("{} s simulated in {} s", shown(&(end - start).into()), shown(&wall.into()))),
        record.get("sweep").map(|it| {
            format!(
                "{} of {} runs of {} variants passed",
                shown(&it["passed"]),
                shown(&it["runs"]),
                shown(&it["variants"])
            )
        }),
        record.get("seed").map(|seed| format!("seed {}", shown(seed))),
        record.get("version").map(|version| format!("Simbraid {}", shown(version))),
    ];
    let error = record
        .get("error")
        .map(|it| format!("{} failed at {} s: {}", shown(&it["component"]), shown(&it["time"]), shown(&it["message"])));
    let troubles = error.into_iter().chain(run.notices.iter().map(|notice| escape(notice).into()));
    let troubles: String = troubles.map(|trouble| format!("<p class=\"bad\">{trouble}</p>")).collect();
    format!("<p class=\"facts\">{}</p>{troubles}", facts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
}

fn expectations(record: &Json) -> String {
    let line = |one: &Json| {
        let values: Vec<_> =
            entries(&one["values"]).map(|(name, value)| format!("{} is {}", escape(name), shown(value))).collect();
        let verdict = if one["holds"] == true { "<b class=\"good\">holds</b>" } else { "<b class=\"bad\">fails</b>" };
        format!(
            "<p>{verdict} <code>{}</code> <span class=\"facts\">{}</span></p>",
            shown(&one["expression"]),
            values.join(", ")
        )
    };
    record["expectations"].as_array().into_iter().flatten().map(line).collect()
}

fn metrics(record: &Json) -> String {
    let card = |(name, metrics): (&String, &Json)| {
        let row = |(metric, value): (&String, &Json)| {
            let unit = record["graph"]["components"][name]["units"][metric]
                .as_str()
                .filter(|_| !value.is_null())
                .unwrap_or_default();
            format!("<tr><td>{}<td>{} {}", escape(metric), shown(value), escape(unit))
        };
        let rows: String = entries(metrics).map(row).collect();
        (!rows.is_empty()).then(|| format!("<table><caption>{}</caption>{rows}</table>", escape(name)))
    };
    let cards: String = entries(&record["components"]).filter_map(card).collect();
    if cards.is_empty() { cards } else { format!("<div class=\"metrics\">{cards}</div>") }
}

fn times(record: &Json) -> String {
    let mut spent: Vec<_> =
        entries(&record["timing"]["components"]).filter_map(|(name, it)| Some((name, it.as_f64()?))).collect();
    spent.sort_by(|a, b| b.1.total_cmp(&a.1));
    let row = |&(name, seconds): &(&String, f64)| {
        let (step, work) = (&record["graph"]["components"][name]["step"], &record["work"][name]);
        let cells = [step, &work["steps"], &seconds.into()].map(shown).join("<td>");
        format!(
            "<tr><td>{}<td>{cells}<td><meter value=\"{seconds}\" max=\"{}\"></meter>",
            escape(name),
            spent[0].1.max(1e-9)
        )
    };
    let rows: String = spent.iter().map(row).collect();
    if rows.is_empty() {
        rows
    } else {
        format!("<table><tr><th>component<th>step [s]<th>steps<th>time [s]<th>{rows}</table>")
    }
}

fn pipeline(record: &Json) -> String {
    let text = record.get("pipeline").filter(|it| it.is_object()).map(crate::to_yaml);
    text.map(|text| format!("<details><summary>With every default</summary><pre>{}</pre></details>", escape(&text)))
        .unwrap_or_default()
}

fn plot(run: &Shown, chart: &Chart) -> Result<String> {
    let figure = charts::figure_of(run, &Chart { size: CHART_SIZE, ..chart.clone() })?;
    if figure.series.iter().all(|series| series.points.is_empty() && series.bars.is_empty()) {
        return Ok(String::new());
    }
    let named = figure.coloured().filter(|it| !it.0.name.is_empty());
    let legend: String = named
        .map(|(it, colour)| format!("<span><i style=\"background:#{colour:06x}\"></i>{}</span>", escape(&it.name)))
        .collect();
    let svg = charts::draw(&figure, CHART_SIZE)?.svg;
    Ok(format!(
        "<figure><h3>{}</h3>{svg}<figcaption>{legend} {}</figcaption></figure>\n",
        escape(&chart.title),
        escape(&figure.note)
    ))
}
