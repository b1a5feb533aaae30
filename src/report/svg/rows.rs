//! A row for each subject: its name, and below that its bars or dots, with its figure at the right.

use itertools::Itertools;

use super::canvas::{Canvas, across, colour_class, down};
use super::scale::Scale;
use super::{Drawn, width_of};
use crate::report::markup::escaped;
use crate::report::values::chart::{Row, Rows, Standing};
use crate::text::abridged;

/// So many characters fit a phone.
const LINE_CHARS: usize = 48;
const MAX_NAME_CHARS: usize = 140;
const LINE_HEIGHT: f64 = 16.0;
const BAR_HEIGHT: f64 = 12.0;
/// With more, the axis is named at the top too.
const FEW_ROWS: usize = 5;
const ROW_GAP: f64 = 11.0;
/// Dots take turns at these depths, so that equal ones stay apart. The median has a lane below them.
const DOT_DEPTHS: [f64; 3] = [7.0, 3.0, 11.0];
const MEDIAN_DEPTH: f64 = 21.0;

pub fn draw(plot: &Rows, mut canvas: Canvas) -> Drawn {
    let right = plot.rows.iter().map(|row| width_of(&row.figure) * 1.1).fold(0.0, f64::max) + 14.0;
    let scale = plot.axis.as_ref().map(|axis| Scale::of(axis, plot.rows.iter().flat_map(marked_values)));
    let longest = plot.rows.iter().map(length_of).fold(f64::MIN_POSITIVE, f64::max);
    let (mut y, mut group) = (0.0, None);
    if let Some(scale) = scale.as_ref().filter(|_| plot.rows.len() > FEW_ROWS) {
        tick_labels(scale, 11.0, &mut canvas);
        y = 14.0;
    }
    for row in &plot.rows {
        if let Some(heading) = row.group.as_ref().filter(|&heading| group.replace(heading) != Some(heading)) {
            y = wrapped(heading, if y > 0.0 { y + 8.0 } else { y }, "group", &mut canvas) + 4.0;
        }
        canvas.group(Some(row.colour), row.labels.as_ref(), |canvas| {
            let top = name(row, y, canvas) + 3.0;
            let (figure_y, bottom) = match &scale {
                Some(scale) => (top + MEDIAN_DEPTH + 4.0, dots(row, top, scale, canvas)),
                None => (top + BAR_HEIGHT - 1.5, bars(row, top, longest, canvas)),
            };
            canvas.text((1.0, figure_y), right, "figure end", &row.figure);
            y = bottom + ROW_GAP;
        });
    }
    let (Some(scale), Some(axis)) = (&scale, &plot.axis) else { return canvas.finish(y - ROW_GAP + 4.0, 0.0, right) };
    tick_labels(scale, y + 6.0, &mut canvas);
    canvas.text((0.5, y + 24.0), 0.0, "axis middle", &scale.title(axis));
    canvas.finish(y + 29.0, 0.0, right)
}

fn tick_labels(scale: &Scale, y: f64, canvas: &mut Canvas) {
    for (tick, label) in &scale.ticks {
        let x = scale.share(*tick);
        canvas.text((x, y), 0.0, if x < 0.04 { "axis" } else { "axis middle" }, label);
    }
}

fn marked_values(row: &Row) -> impl Iterator<Item = f64> {
    row.marks.iter().flat_map(|mark| <[f64; 2]>::from(mark.x_range.unwrap_or((mark.at.0, mark.at.0))))
}

fn length_of(row: &Row) -> f64 {
    row.bars.iter().map(|bar| bar.length).sum::<f64>().max(row.range.map_or(0.0, |(_, high)| high))
}

/// This and the next three take the top of what they draw, and give its bottom.
fn wrapped(text: &str, mut y: f64, class: &str, canvas: &mut Canvas) -> f64 {
    let text = abridged(text, MAX_NAME_CHARS);
    for line in textwrap::wrap(&text, LINE_CHARS).iter().filter(|line| !line.is_empty()) {
        canvas.text((0.0, y + 12.0), 0.0, class, line);
        y += LINE_HEIGHT;
    }
    y
}

fn name(row: &Row, y: f64, canvas: &mut Canvas) -> f64 {
    if row.detail.is_empty() || row.name.chars().count() + row.detail.chars().count() + 2 > LINE_CHARS {
        let below_name = wrapped(&row.name, y, "name", canvas);
        return wrapped(&row.detail, below_name, "axis", canvas);
    }
    let (y_of_text, name, detail) = (down(y + 12.0), escaped(&row.name), escaped(&row.detail));
    canvas.add(&format!(
        r#"<text y="{y_of_text}" class="name">{name} <tspan class="axis" dx="3">{detail}</tspan></text>"#
    ));
    y + LINE_HEIGHT
}

fn bars(row: &Row, top: f64, longest: f64, canvas: &mut Canvas) -> f64 {
    // It leads the eye from a short bar to its figure.
    canvas.line((0.0, top + BAR_HEIGHT / 2.0), (1.0, top + BAR_HEIGHT / 2.0), "grid");
    let mut start = 0.0;
    for bar in &row.bars {
        let (x, width, y) = (across(start / longest), across(bar.length / longest), down(top));
        let class =
            format!("bar {}{}", colour_class(Some(bar.colour)), if bar.is_provisional { " unjudged" } else { "" });
        let shape = format!(r#"<rect class="{class}" x="{x}" y="{y}" width="{width}" height="{BAR_HEIGHT}" rx="2"/>"#);
        canvas.pointable(&shape, &bar.tip, bar.link.as_deref());
        start += bar.length;
    }
    if let Some((low, high)) = row.range.filter(|(low, high)| low < high) {
        whisker((low / longest, high / longest), top + BAR_HEIGHT / 2.0, canvas);
    }
    top + BAR_HEIGHT
}

fn dots(row: &Row, top: f64, scale: &Scale, canvas: &mut Canvas) -> f64 {
    let lane = top + MEDIAN_DEPTH;
    canvas.line((0.0, lane), (1.0, lane), "grid");
    for x in scale.ticks.iter().map(|(tick, _)| scale.share(*tick)) {
        canvas.line((x, top), (x, lane + 5.0), "grid");
    }
    let in_order = row.marks.iter().sorted_by(|a, b| a.at.0.total_cmp(&b.at.0));
    let (medians, others): (Vec<_>, Vec<_>) = in_order.partition(|mark| mark.standing == Standing::Median);
    for (mark, depth) in others.into_iter().zip(DOT_DEPTHS.into_iter().cycle()) {
        canvas.mark(mark, (scale.share(mark.at.0), top + depth), Some(row.colour));
    }
    for median in medians {
        if let Some((low, high)) = median.x_range {
            whisker((scale.share(low), scale.share(high)), lane, canvas);
        }
        canvas.mark(median, (scale.share(median.at.0), lane), None);
    }
    lane + 5.0
}

fn whisker((low, high): (f64, f64), y: f64, canvas: &mut Canvas) {
    canvas.line((low, y), (high, y), "whisker");
    for end in [low, high] {
        canvas.line((end, y - 3.0), (end, y + 3.0), "whisker");
    }
}
