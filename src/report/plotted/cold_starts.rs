//! Each system's boots as dots, and its median by commit or day.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use chrono::NaiveDate;
use itertools::Itertools;
use serde::Serialize;

use super::First;
use super::labels::{Described, Labels, tags_in};
use crate::gold::coldstart::summary::Summary;
use crate::silver::coldstart::boots::Boot;
use crate::silver::identity::cold_start::system_of;
use crate::stats::intervals::median_interval;
use crate::stats::{Sample, round};
use crate::step::Inputs;
use crate::table::{Text, Time, view};

const MAX_SYSTEMS: usize = 100;
/// Both are for all systems together.
const MAX_DOTS: usize = 2000;
const MAX_TREND_STEPS: usize = 1200;

view! {
    struct Waited of Boot {
        source: Text, ok: bool, engine: Text, model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>,
        weights_mode: Text, host_state: Text, series_label: Option<Text>,
        system_tags: Option<Text>, request_ts_utc: Option<Time>, delay_ms: i64,
        tags: Option<Text>, source_file: Text, source_line: i64,
    }
}

/// A pooled row of `gold_coldstart_summary`, with its boots.
#[derive(Serialize)]
pub struct SystemBoots {
    pub setup: String,
    pub name: String,
    pub engine: Text,
    pub n: i64,
    n_failed: i64,
    pub median_ms: Option<i64>,
    pub interval_ms: Option<(i64, i64)>,
    labels: Labels,
    /// The labels of each harness and set of tags that its boots have.
    origins: Vec<Labels>,
    pub dots: Vec<Dot>,
    pub is_sampled: bool,
    /// The latest steps, in order of time.
    trend: First<TrendStep>,
}

#[derive(Serialize)]
pub struct Dot {
    pub ms: i64,
    pub ok: bool,
    host: Text,
    file: Text,
    line: i64,
    /// A place in `origins`.
    origin: usize,
}

#[derive(Serialize)]
struct TrendStep {
    commit: Option<Text>,
    first_at: Option<Time>,
    n: u64,
    median_ms: Option<f64>,
    interval_ms: Option<(f64, f64)>,
    /// That of its first boot.
    file: Text,
    labels: Labels,
}

#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
enum When {
    Commit(Text),
    Day(NaiveDate),
}

#[derive(Default)]
struct StepTally {
    delays: Sample,
    first_at: Option<Time>,
    file: Text,
    origins: BTreeSet<usize>,
}

#[derive(Default)]
struct Tally {
    /// The share of boots that get a dot.
    share: f64,
    seen: u64,
    /// The shortest and longest waits, until each has its dot.
    extremes: Vec<i64>,
    origin_places: BTreeMap<(Text, Option<Text>), usize>,
    /// With each one's commit.
    origins: Vec<(Labels, Option<Text>)>,
    dots: Vec<Dot>,
    steps: BTreeMap<When, StepTally>,
}

pub fn of(inputs: &Inputs) -> Result<First<SystemBoots>> {
    let mut rows = inputs.rows::<Summary>()?;
    rows.retain(|row| row.flashboot.is_none() && row.host_state.is_none() && boots(row) > 0);
    let rows = First::of(rows, MAX_SYSTEMS);
    let dots_each = fair_share(rows.items.iter().map(boots), MAX_DOTS);
    let tally = |row: &Summary| Tally {
        share: dots_each as f64 / boots(row) as f64,
        extremes: row.delay_ms_min.into_iter().chain(row.delay_ms_max).collect(),
        ..Tally::default()
    };
    let mut tallies: BTreeMap<_, _> = rows.items.iter().map(|row| (system_of!(row), tally(row))).collect();
    inputs.scan(|boot: Waited| {
        if let Some(tally) = tallies.get_mut(&system_of!(boot)) {
            tally.add(inputs, boot);
        }
    })?;
    let steps_each = fair_share(tallies.values().map(|tally| tally.steps.len()), MAX_TREND_STEPS);
    Ok(rows.map(|row| tallies.remove(&system_of!(row)).unwrap_or_default().finish(row, steps_each)))
}

fn boots(row: &Summary) -> usize {
    (row.n + row.n_failed_boots) as usize
}

/// The highest limit on each of these sizes under which they fit in `room`.
fn fair_share(sizes: impl Iterator<Item = usize>, mut room: usize) -> usize {
    let sizes = sizes.sorted().collect_vec();
    for (at, &size) in sizes.iter().enumerate() {
        let share = room / (sizes.len() - at);
        if size > share {
            return share;
        }
        room -= size;
    }
    usize::MAX
}

impl Tally {
    fn add(&mut self, inputs: &Inputs, boot: Waited) {
        let origin = self.origin_of(inputs, &boot);
        let day = || boot.request_ts_utc.map(|time| When::Day(time.date_naive()));
        if let Some(when) = self.origins[origin].1.clone().map(When::Commit).or_else(day).filter(|_| boot.ok) {
            let step = self
                .steps
                .entry(when)
                .or_insert_with(|| StepTally { file: boot.source_file.clone(), ..<_>::default() });
            step.delays.add(boot.delay_ms as f64);
            step.first_at = step.first_at.into_iter().chain(boot.request_ts_utc).min();
            step.origins.insert(origin);
        }
        if self.gets_dot(&boot) {
            let Waited { delay_ms: ms, ok, host_state: host, source_file: file, source_line: line, .. } = boot;
            self.dots.push(Dot { ms, ok, host, file, line, origin });
        }
    }

    fn origin_of(&mut self, inputs: &Inputs, boot: &Waited) -> usize {
        *self.origin_places.entry((boot.source.clone(), boot.tags.clone())).or_insert_with(|| {
            let tags = tags_in(boot.tags.as_deref());
            let commit = tags.get("commit").map(Text::new);
            let (model, gpu) = (boot.model.as_deref(), boot.gpu_model.as_deref());
            let described = Described { model, gpu, engine: Some(&boot.engine), harness: Some(&boot.source), tags };
            self.origins.push((Labels::of(inputs, described), commit));
            self.origins.len() - 1
        })
    }

    /// Steps of the golden ratio pick evenly and, unlike every nth, never fall in time with a benchmark's cycle.
    fn gets_dot(&mut self, boot: &Waited) -> bool {
        self.seen += 1;
        let is_extreme = boot.ok && self.extremes.contains(&boot.delay_ms);
        if is_extreme {
            self.extremes.retain(|&ms| ms != boot.delay_ms);
        }
        is_extreme || (self.seen as f64 * std::f64::consts::GOLDEN_RATIO).fract() < self.share
    }

    fn finish(self, row: Summary, most_steps: usize) -> SystemBoots {
        let origins = self.origins.into_iter().map(|(labels, _)| labels).collect_vec();
        let whole = |ms: f64| round(ms, 0);
        let step = |(when, tally): (When, StepTally)| TrendStep {
            commit: if let When::Commit(commit) = when { Some(commit) } else { None },
            first_at: tally.first_at,
            n: tally.delays.count(),
            median_ms: tally.delays.median().map(whole),
            interval_ms: median_interval(&tally.delays).map(|(low, high)| (whole(low), whole(high))),
            file: tally.file,
            labels: Labels::common(tally.origins.iter().map(|&at| origins[at].clone())),
        };
        let latest_first = self.steps.into_iter().sorted_by_key(|(_, tally)| tally.first_at).rev().collect();
        let mut trend = First::of(latest_first, most_steps).map(step);
        trend.items.reverse();
        let system = system_of!(row);
        SystemBoots {
            setup: system.setup.name(),
            name: system.name(),
            n: row.n,
            n_failed: row.n_failed_boots,
            median_ms: row.delay_ms_p50,
            interval_ms: row.delay_ms_p50_low.zip(row.delay_ms_p50_high),
            labels: Labels::common(origins.iter().cloned()),
            origins,
            is_sampled: self.dots.len() < boots(&row),
            dots: self.dots,
            trend,
            engine: row.engine,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::fair_share;

    #[test]
    fn small_systems_leave_their_room_to_large_ones() {
        assert_eq!(fair_share([500, 10, 900].into_iter(), 100), 45);
        assert_eq!(fair_share([90, 10].into_iter(), 100), usize::MAX);
    }
}
