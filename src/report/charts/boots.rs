//! The two charts with a row for each system.

use itertools::Itertools;

use super::svg::{COLOURS, Canvas, MARGIN, Scale, WIDTH, clipped};
use crate::report::plotted::First;
use crate::report::plotted::cold_starts::SystemBoots;
use crate::report::plotted::phases::{Bar, PHASES};
use crate::text::{count, number};

const MAX_ROWS: usize = 12;
const ROW_HEIGHT: f64 = 26.0;
/// Names are to the left of it, and figures to the right.
const PLOT: (f64, f64) = (350.0, 700.0);
/// By [`PHASES`].
const PHASE_COLOURS: [&str; 7] = [COLOURS[4], COLOURS[1], COLOURS[0], COLOURS[2], COLOURS[3], COLOURS[5], COLOURS[6]];

struct Row<'a> {
    group: &'a str,
    name: &'a str,
    figure: String,
}

pub fn cold_starts(systems: &First<SystemBoots>) -> Option<String> {
    let shown = systems.items.iter().take(MAX_ROWS).collect_vec();
    // A log scale has no place for a wait of 0, which is a boot if the hit threshold is 0.
    let seconds = |ms: i64| ms.max(1) as f64 / 1000.0;
    let scale = Scale::log(shown.iter().flat_map(|system| &system.dots).map(|dot| seconds(dot.ms)), PLOT);
    let dots =
        if shown.iter().any(|system| system.is_sampled) { "Dots are a sample of boots" } else { "A dot is a boot" };
    let subtitle = format!(
        "{dots}, and a cross one whose job failed. The line is the median, with its 95% interval from six boots up."
    );
    let mut canvas = Canvas::new("Cold starts", &subtitle);
    let rows = shown.iter().map(|system| {
        let figure = |ms| format!("{} s, {}", number(seconds(ms)), count(system.n as u64, "boot"));
        Row {
            group: &system.setup,
            name: &system.name,
            figure: system.median_ms.map_or("no job completed".into(), figure),
        }
    });
    let (heights, bottom) = frame(&mut canvas, 68.0, rows, &scale, "Wait for a worker (s, log scale)")?;
    let engines = shown.iter().map(|system| &system.engine).unique().zip(COLOURS.iter().cycle()).collect_vec();
    for (system, y) in shown.iter().zip(heights) {
        let x = |ms| scale.at(seconds(ms));
        let colour =
            engines.iter().find(|(engine, _)| **engine == system.engine).map_or(COLOURS[0], |(_, colour)| colour);
        for (at, dot) in system.dots.iter().enumerate() {
            let mark = if dot.ok { Canvas::dot } else { Canvas::cross };
            mark(&mut canvas, (x(dot.ms), y + [0.0, -4.0, 4.0, -2.0, 2.0][at % 5]), colour);
        }
        if let Some((low, high)) = system.interval_ms {
            canvas.line((x(low), y), (x(high), y), "ink");
        }
        if let Some(median) = system.median_ms {
            canvas.line((x(median), y - 9.0), (x(median), y + 9.0), "ink");
        }
    }
    Some(finish(canvas, bottom, shown.len(), systems.total))
}

pub fn phases(title: &str, bars: &First<Bar>) -> Option<String> {
    let shown = bars.items.iter().take(MAX_ROWS).collect_vec();
    let lengths = |bar: &Bar| bar.parts_s.map(|seconds| seconds.unwrap_or(0.0).max(0.0));
    let scale = Scale::from_zero(shown.iter().map(|bar| lengths(bar).iter().sum()), PLOT);
    let mut canvas =
        Canvas::new(title, "Of the boots that a log or a timeline explains, each bar is the median one of its kind.");
    let used = (0..PHASES.len()).filter(|&phase| shown.iter().any(|bar| lengths(bar)[phase] > 0.0));
    let top = canvas.legend(76.0, used.map(|phase| (PHASES[phase], PHASE_COLOURS[phase]))) + 14.0;
    let rows = shown.iter().map(|bar| {
        let figure = format!("{} s, {}", number(bar.total_s), count(bar.n as u64, "boot"));
        Row { group: &bar.group, name: &bar.name, figure }
    });
    let (heights, bottom) = frame(&mut canvas, top, rows, &scale, "Time (s)")?;
    for (bar, y) in shown.iter().zip(heights) {
        let mut start = 0.0;
        for (seconds, colour) in lengths(bar).into_iter().zip(PHASE_COLOURS).filter(|(seconds, _)| *seconds > 0.0) {
            canvas.bar((scale.at(start), y - 8.0), (scale.at(seconds) - PLOT.0, 16.0), colour);
            start += seconds;
        }
    }
    Some(finish(canvas, bottom, shown.len(), bars.total))
}

/// Writes the rows' names and figures, and the axis. Gives the middle of each row and the bottom of the last, if any.
fn frame<'a>(
    canvas: &mut Canvas,
    top: f64,
    rows: impl Iterator<Item = Row<'a>>,
    scale: &Scale,
    title: &str,
) -> Option<(Vec<f64>, f64)> {
    let (mut heights, mut bottom, mut group) = (Vec::new(), top, None);
    for row in rows {
        if group.replace(row.group) != Some(row.group) {
            canvas.text((MARGIN, bottom + 20.0), "strong", &clipped(row.group, PLOT.1));
            bottom += ROW_HEIGHT;
        }
        let y = bottom + ROW_HEIGHT / 2.0;
        canvas.text((MARGIN, y + 4.0), "", &clipped(row.name, PLOT.0 - MARGIN));
        canvas.text((WIDTH - MARGIN, y + 4.0), "end", &row.figure);
        heights.push(y);
        bottom += ROW_HEIGHT;
    }
    heights.first()?;
    canvas.x_axis(scale, (top + ROW_HEIGHT, bottom), title);
    Some((heights, bottom))
}

fn finish(mut canvas: Canvas, bottom: f64, shown: usize, total: usize) -> String {
    if shown < total {
        canvas.text((MARGIN, bottom + 36.0), "muted", &format!("The first {shown} of {} rows.", number(total as f64)));
    }
    canvas.finish(bottom + 52.0)
}
