//! Lines and marks between two axes.

use super::canvas::{Canvas, line_class};
use super::scale::Scale;
use super::{Drawn, width_of};
use crate::report::values::chart::{Extent, Point, Rule, Series, Xy};

/// Above it is the title of the axis.
const TOP: f64 = 26.0;
/// The name of a rule that runs down the plot has a line of its own above it.
const RULE_NAME_HEIGHT: f64 = 15.0;
const HEIGHT: f64 = 200.0;
const BRIEF_HEIGHT: f64 = 116.0;

struct Frame {
    x: Scale,
    y: Scale,
    top: f64,
    bottom: f64,
}

impl Frame {
    fn place(&self, (x, y): Point) -> Point {
        (self.x.share(x), self.bottom - self.y.share(y) * (self.bottom - self.top))
    }
}

pub fn draw(plot: &Xy, is_brief: bool, mut canvas: Canvas) -> Drawn {
    let points = || plot.series.iter().flat_map(points_of);
    let frame = Frame {
        x: Scale::of(&plot.x, points().map(|(x, _)| x).chain(plot.x_rules.iter().map(|rule| rule.at))),
        y: Scale::of(&plot.y, points().map(|(_, y)| y).chain(plot.y_rules.iter().map(|rule| rule.at))),
        top: if plot.x_rules.is_empty() { TOP } else { TOP + RULE_NAME_HEIGHT },
        bottom: TOP + if is_brief { BRIEF_HEIGHT } else { HEIGHT },
    };
    let left = frame.y.ticks.iter().map(|(_, label)| width_of(label)).fold(20.0, f64::max) + 12.0;
    axes(plot, &frame, left, &mut canvas);
    for series in &plot.series {
        canvas.group(series.colour, series.labels.as_ref(), |canvas| lines(series, &frame, canvas));
    }
    rules(plot, &frame, &mut canvas);
    // The first series leads, so its marks lie on top.
    for series in plot.series.iter().rev().filter(|series| !series.marks.is_empty()) {
        canvas.group(series.colour, series.labels.as_ref(), |canvas| {
            series.marks.iter().for_each(|mark| canvas.mark(mark, frame.place(mark.at), series.colour));
        });
    }
    canvas.finish(frame.bottom + if plot.x.title.is_empty() { 24.0 } else { 42.0 }, left, 12.0)
}

/// All that must lie within the axes. A line may run to infinity, which is the plot's edge.
fn points_of(series: &Series) -> Vec<Point> {
    let mut points = series.lines.concat();
    for mark in &series.marks {
        let (x, y) = mark.at;
        let (x_range, y_range) = (mark.x_range.unwrap_or((x, x)), mark.y_range.unwrap_or((y, y)));
        points.extend([(x_range.0, y_range.0), (x_range.1, y_range.1)]);
    }
    points
}

fn axes(plot: &Xy, frame: &Frame, left: f64, canvas: &mut Canvas) {
    canvas.text((0.0, 11.0), -left, "axis", &frame.y.title(&plot.y));
    for (tick, label) in &frame.y.ticks {
        let (_, y) = frame.place((0.0, *tick));
        canvas.line((0.0, y), (1.0, y), if *tick == 0.0 { "base" } else { "grid" });
        canvas.text((0.0, y + 4.0), -8.0, "axis end", label);
    }
    if frame.y.ticks.iter().all(|(tick, _)| *tick != 0.0) {
        canvas.line((0.0, frame.bottom), (1.0, frame.bottom), "base");
    }
    let has_names = matches!(plot.x.extent, Extent::Places(_));
    for (tick, label) in &frame.x.ticks {
        let x = frame.x.share(*tick);
        let (class, shift) = match x {
            ..0.1 if has_names => ("axis", -4.0),
            0.9.. if has_names => ("axis end", 4.0),
            0.97.. if label.len() > 3 => ("axis end", 10.0),
            _ => ("axis middle", 0.0),
        };
        canvas.line((x, frame.bottom), (x, frame.bottom + 4.0), "base");
        canvas.text((x, frame.bottom + 18.0), shift, class, label);
    }
    if !plot.x.title.is_empty() {
        canvas.text((0.5, frame.bottom + 37.0), 0.0, "axis middle", &frame.x.title(&plot.x));
    }
}

fn lines(series: &Series, frame: &Frame, canvas: &mut Canvas) {
    canvas.paths(
        series.lines.iter().map(|line| line.iter().map(|&point| frame.place(point)).collect()),
        line_class(series),
    );
    for mark in &series.marks {
        let (x, y) = mark.at;
        let across = mark.x_range.map(|(low, high)| ((low, y), (high, y)));
        let down = mark.y_range.map(|(low, high)| ((x, low), (x, high)));
        for (from, to) in across.into_iter().chain(down).filter(|(from, to)| from != to) {
            canvas.line(frame.place(from), frame.place(to), "range");
        }
    }
}

fn rules(plot: &Xy, frame: &Frame, canvas: &mut Canvas) {
    for Rule { at, text } in &plot.y_rules {
        let (_, y) = frame.place((0.0, *at));
        canvas.line((0.0, y), (1.0, y), "rule");
        canvas.text((0.0, if y < frame.top + 12.0 { y + 14.0 } else { y - 6.0 }), 4.0, "named", text);
    }
    // Each name gets a height of its own, and those past the third are left to the text.
    for (turn, Rule { at, text }) in plot.x_rules.iter().rev().enumerate() {
        let x = frame.x.share(*at);
        canvas.line((x, TOP - 4.0), (x, frame.bottom), "rule");
        if turn < 3 {
            let (class, shift) = if x > 0.5 { ("named end", -6.0) } else { ("named", 6.0) };
            canvas.text((x, TOP + 6.0 + RULE_NAME_HEIGHT * turn as f64), shift, class, text);
        }
    }
}
