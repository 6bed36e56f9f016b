//! Draws a figure as SVG.

use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use simbraid_engine::{Error, Result};

use super::figure::{Figure, Series};

const INK: RGBColor = RGBColor(0x5b, 0x65, 0x76);
const GRID: RGBColor = RGBColor(0xe8, 0xeb, 0xf0);
const FONT: &str = "Inter, system-ui, sans-serif";
/// Plotters rounds to whole units, so a unit is this fraction of a pixel.
const FINE: u32 = 4;
const ROW_HEIGHT: u32 = 22;
const LONGEST_ROW_NAME: usize = 36;

pub(crate) struct Drawn {
    pub svg: String,
    /// The left, top, right and bottom of the plot within it, and then its own width and height, in pixels.
    pub area: [f64; 6],
}

pub(crate) fn draw(figure: &Figure, [width, height]: [u32; 2]) -> Result<Drawn> {
    let height = height.max(figure.rows.len() as u32 * ROW_HEIGHT + 56);
    let (mut svg, size) = (String::new(), [width.clamp(200, 4000), height.clamp(120, 2000)]);
    let root = SVGBackend::with_string(&mut svg, (size[0] * FINE, size[1] * FINE)).into_drawing_area();
    let [left, top, right, bottom] =
        plot(figure, &root, size[0]).map_err(Error::new)?.map(|at| f64::from(at) / f64::from(FINE));
    drop(root);
    Ok(Drawn { svg, area: [left, top, right, bottom, size[0].into(), size[1].into()] })
}

fn plot(
    figure: &Figure,
    root: &DrawingArea<SVGBackend, Shift>,
    width: u32,
) -> Result<[i32; 4], DrawingAreaErrorKind<std::io::Error>> {
    let names: Vec<String> = figure
        .rows
        .iter()
        .map(|name| name.chars().filter(|it| !it.is_control()).take(LONGEST_ROW_NAME).collect())
        .collect();
    let ([from, to], [low, high]) = (figure.range, figure.heights());
    let heights = match names.len() {
        0 => (if low == 0.0 { 0.0 } else { low - 0.04 * (high - low) })..high + 0.04 * (high - low),
        rows => rows as f64..0.0,
    };
    let ticks = tick(high.max(-low).round(), high - low).len() as u32;
    let margin = names.iter().map(|name| 7 * name.chars().count() as u32 + 12).max().unwrap_or(ticks.max(5) * 7 + 30);
    let mut chart = ChartBuilder::on(root)
        .margin_top(8 * FINE)
        .margin_right(18 * FINE)
        .x_label_area_size(40 * FINE)
        .y_label_area_size(margin * FINE)
        .build_cartesian_2d(from..to, heights)?;
    let font = (FONT, 14 * FINE).into_font().color(&INK);
    let [horizontal, vertical] = figure.labels.each_ref().map(|label| label.replace(char::is_control, " "));
    chart
        .configure_mesh()
        .x_labels((width / 90) as usize + 1)
        .y_labels(if names.is_empty() { 6 } else { 0 })
        .x_label_formatter(&|&value| tick(value, to - from))
        .y_label_formatter(&|&value| tick(value, high - low))
        .x_desc(horizontal)
        .y_desc(vertical)
        .max_light_lines(0)
        .bold_line_style(GRID.stroke_width(FINE))
        .axis_style(TRANSPARENT)
        .set_all_tick_mark_size(3 * FINE)
        .label_style(font.clone())
        .draw()?;
    for (name, row) in names.iter().zip(0..) {
        let (x, y) = chart.backend_coord(&(from, f64::from(row) + 0.5));
        root.draw_text(name, &font.pos(Pos::new(HPos::Right, VPos::Center)), (x - 8 * FINE as i32, y))?;
    }
    let thinnest = (to - from) / f64::from(width);
    for (Series { points, bars, is_joined, is_stepped, .. }, colour) in figure.coloured() {
        let [_, red, green, blue] = colour.to_be_bytes();
        let colour = RGBColor(red, green, blue);
        let bar = |&[left, bottom, right, top]: &[f64; 4]| {
            Rectangle::new([(left, bottom), (right.max(left + thinnest), top)], colour.mix(0.85).filled())
        };
        chart.draw_series(bars.iter().filter(|bar| bar[1] != bar[3]).map(bar))?;
        if points.iter().any(|point| point[3] > point[2]) {
            let outline = points.iter().map(|it| (it[0], it[3])).chain(points.iter().rev().map(|it| (it[0], it[2])));
            chart.draw_series([Polygon::new(outline.collect::<Vec<_>>(), colour.mix(0.14))])?;
        }
        if *is_joined {
            let corners = points.iter().enumerate().flat_map(|(index, it)| {
                let held = points.get(index + 1).filter(|_| *is_stepped).map(|next| (next[0], it[1]));
                [(it[0], it[1])].into_iter().chain(held)
            });
            chart.draw_series(LineSeries::new(corners, colour.stroke_width(3 * FINE / 2)))?;
        }
        if !is_joined || points.len() < 40 {
            chart
                .draw_series(points.iter().map(|it| Circle::new((it[0], it[1]), 2 * FINE, colour.mix(0.7).filled())))?;
        }
    }
    root.present()?;
    let (across, down) = chart.plotting_area().get_pixel_range();
    Ok([across.start, down.start, across.end, down.end])
}

/// A number on an axis that is `width` long, with the digits that tell it from its neighbours.
fn tick(value: f64, width: f64) -> String {
    if value.abs() < 1e-9 * width {
        return "0".into();
    }
    if value.abs() >= 1e7 && width > value.abs() / 20.0 || value.abs() < 1e-4 {
        return format!("{value:.2e}").replace(".00e", "e").replace("0e", "e");
    }
    let digits = format!("{value:.*}", (3.0 - width.log10()).clamp(1.0, 15.0) as usize);
    digits.trim_end_matches('0').trim_end_matches('.').into()
}
