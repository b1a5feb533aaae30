//! Each metric that `changes` follows, night by night, with its steps. Loads have levels far apart, so each is drawn
//! as a change from its own.

use std::cmp::Reverse;

use itertools::Itertools;

use super::{ChartKind, Subject};
use crate::changes::change::Change;
use crate::changes::history::{change, value};
use crate::changes::row::ChangeRow;
use crate::changes::series::{self, mean};
use crate::changes::words::signed;
use crate::measure::Metric;
use crate::report::subjects::trend::{Trend, short};
use crate::report::values::capitalised;
use crate::report::values::chart::{Axis, Chart, Extent, Mark, Plot, Quantity, Rule, Series, Standing, Xy};

pub const CHART: ChartKind = ChartKind { file: Some("trend.svg"), draw };

const MAX_LOADS: usize = 4;
/// A line through more nights than this is a blur, so only a sample of them is marked.
const MAX_JOINED: usize = 120;
/// For all loads of one chart.
const MAX_MARKS: usize = 120;
const NIGHTS_NAMED: usize = 3;

/// Those with a regression that stands come first, the latest of them first, and then those with any step.
fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Trend(trend) = subject else { return Vec::new() };
    let urgency = |metric: Metric| {
        let steps = steps_of(trend, metric);
        steps.iter().map(|(step, row)| (row.is_open_regression(), step.first_after())).max()
    };
    let metrics =
        trend.timeline.history.metrics.iter().enumerate().sorted_by_key(|(_, metric)| Reverse(urgency(**metric)));
    metrics.filter_map(|(place, &metric)| chart(trend, place, metric)).collect()
}

fn steps_of<'a>(trend: &'a Trend, metric: Metric) -> Vec<(&'a Change, &'a ChangeRow)> {
    let is_drawn = |step: &Change| step.metric == metric && step.first_after() > trend.nights_drawn().start;
    trend.timeline.changes.iter().zip(trend.rows).filter(|(step, _)| is_drawn(step)).collect()
}

/// One load's levels, and the one that they are set against.
struct Load {
    place: usize,
    levels: series::Series,
    base: f64,
}

fn chart(trend: &Trend, place: usize, metric: Metric) -> Option<Chart> {
    let steps = steps_of(trend, metric);
    let loads = loads(trend, place, metric, steps.first().map(|(step, _)| *step));
    let is_never_failing =
        metric.is_share() && loads.iter().flat_map(|load| &load.levels.levels).all(|&share| share == 0.0);
    if loads.is_empty() || is_never_failing {
        return None;
    }
    let marked = marked_nights(trend, &steps, MAX_MARKS / loads.len());
    let mut series =
        loads.iter().zip(0..).map(|(load, colour)| of_load(trend, metric, load, colour, &marked)).collect_vec();
    series.extend(steps.iter().filter_map(|(step, _)| levels(trend, step, &loads)));

    let y = match metric.is_share() {
        true => Axis::new("", Quantity::Share, Extent::FromZero),
        false => Axis::new(
            if metric.is_higher_better() { "Higher is better" } else { "Lower is better" },
            Quantity::Change,
            Extent::FromZero,
        ),
    };
    let mut plot = Xy::new(nights_axis(trend, &loads), y, series);
    for (step, row) in steps {
        let text = format!("{} at {}", signed(metric, row.change), short(&row.first_after));
        plot.x_rules.push(Rule { at: step.first_after() as f64 - 0.5, text });
    }
    let title = capitalised(metric.in_words().trim_start_matches("the "));
    let is_sampled = loads.iter().any(|load| load.levels.nights.len() > MAX_JOINED);
    let note = if is_sampled { "The dots are an even sample of the nights. Steps are found in all." } else { "" };
    Some(Chart { subject: trend.timeline.history.title(), ..Chart::new(title, note, Plot::Xy(plot)) })
}

/// Those that stepped, and then those that were measured most often.
fn loads(trend: &Trend, place: usize, metric: Metric, first_step: Option<&Change>) -> Vec<Load> {
    let timeline = &trend.timeline;
    let shift = |load: usize| first_step?.loads.iter().find(|shift| shift.load == load);
    let all = series::Series::by_load(timeline.history, &timeline.nights, place).into_iter().enumerate();
    let drawn = all
        .map(|(load, levels)| (load, levels.within(&trend.nights_drawn())))
        .filter(|(_, levels)| levels.nights.len() > 1);
    let telling =
        drawn.sorted_by_key(|(load, levels)| Reverse((shift(*load).is_some(), levels.nights.len()))).take(MAX_LOADS);
    let with_base = |(place, levels): (usize, series::Series)| {
        let before = levels.levels_within(&(0..first_step.map_or(usize::MAX, Change::first_after)));
        let usual = shift(place).map(|shift| shift.before).or(mean(before)).unwrap_or(levels.levels[0]);
        Load { place, base: if metric.is_share() { 0.0 } else { usual }, levels }
    };
    telling.sorted_by_key(|(load, _)| *load).map(with_base).collect()
}

/// An even spread back from the newest, and those beside a step.
fn marked_nights(trend: &Trend, steps: &[(&Change, &ChangeRow)], room: usize) -> Vec<usize> {
    let nights = trend.nights_drawn();
    let beside_steps = steps.iter().flat_map(|(step, _)| [step.last_before(), step.first_after()]);
    nights.clone().rev().step_by(nights.len().div_ceil(room)).chain(beside_steps).collect()
}

fn of_load(trend: &Trend, metric: Metric, load: &Load, colour: usize, marked: &[usize]) -> Series {
    let name = trend.timeline.history.loads[load.place].name.as_deref();
    let points = || load.levels.nights.iter().copied().zip(load.levels.levels.iter().copied());
    let at = |(night, level): (usize, f64)| (night as f64, change(metric, level - load.base));
    let mark = |(night, level): (usize, f64)| {
        let figure = [metric.amount(value(metric, level))].into_iter().chain(name.map(String::from)).join(" at ");
        let first = trend.timeline.nights[night].observations.iter().find(|one| one.load == load.place);
        let tip = [trend.full_name(night), figure].into_iter().chain(first.map(|one| one.place.file.to_string()));
        Mark { at: at((night, level)), standing: Standing::Reading, tip: tip.collect(), ..Mark::default() }
    };
    let base = (!metric.is_share()).then(|| format!("from {}", metric.amount(value(metric, load.base))));
    Series {
        name: name.map(String::from).into_iter().chain(base).join(", "),
        colour: Some(colour),
        labels: Some(trend.labels.clone()),
        lines: Vec::from_iter((load.levels.nights.len() <= MAX_JOINED).then(|| points().map(at).collect())),
        marks: points().filter(|(night, _)| marked.contains(night)).map(mark).collect(),
        is_band: false,
    }
}

/// The level on each side of a step, over the drawn loads that moved.
fn levels(trend: &Trend, step: &Change, loads: &[Load]) -> Option<Series> {
    let base_of = |place: usize| loads.iter().find(|load| load.place == place).map(|load| load.base);
    let moved =
        step.loads.iter().filter_map(|shift| base_of(shift.load).map(|base| (shift.before - base, shift.after - base)));
    let (before, after): (Vec<f64>, Vec<f64>) = moved.unzip();
    let (before, after) = (change(step.metric, mean(&before)?), change(step.metric, mean(&after)?));
    let (first, at) = (step.before[0].max(trend.nights_drawn().start) as f64, step.first_after() as f64 - 0.5);
    let lines = vec![vec![(first, before), (at, before)], vec![(at, after), (*step.after.last()? as f64, after)]];
    Some(Series { lines, ..Series::default() })
}

fn nights_axis(trend: &Trend, loads: &[Load]) -> Axis {
    let nights = loads.iter().flat_map(|load| &load.levels.nights).copied();
    let (first, last) = nights.minmax().into_option().unwrap_or_default();
    let named = (0..NIGHTS_NAMED).map(|turn| first + (last - first) * turn / (NIGHTS_NAMED - 1)).dedup();
    let title =
        if trend.timeline.nights[last].commit().is_some() { "Commits, in the order tested" } else { "Dates tested" };
    Axis::new(
        title,
        Quantity::Plain,
        Extent::Places(named.map(|night| (night as f64, trend.short_name(night))).collect()),
    )
}
