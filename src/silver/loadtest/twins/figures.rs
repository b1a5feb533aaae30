//! The figures of a report at the precision at which they were written, and what their agreement proves.

use itertools::{EitherOrBoth, Itertools};

use crate::formats::loadtest::latency::{Distribution, LatencyMetric};
use crate::formats::loadtest::report::ReportKind;
use crate::silver::loadtest::draft::Draft;

/// Beyond these, digits are lost to a change of unit or to a spreadsheet.
const MOST_DIGITS: f64 = 9.0;
/// A figure that agrees to this many digits was copied. Digits are counted as the figure over its last place, in
/// powers of ten: 254.2 has 3.4.
const DIGITS_OF_A_COPY: f64 = 7.0;
/// Repeats of a run share about two digits of each figure. These many in all, of several figures, they do not.
const DIGITS_OF_SEVERAL: f64 = 5.0;
/// One figure alone must have these, and the load must be known to be the same.
const DIGITS_OF_ONE: f64 = 4.0;
/// The same for an offline benchmark, which prints four digits of its one figure.
const DIGITS_OF_ONE_OFFLINE: f64 = 3.0;
const DIGITS_BEYOND_DOUBT: f64 = 14.0;
/// With room for the error of a float.
const HALF_A_PLACE: f64 = 0.501;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Key {
    /// Runs of one workload share their counts, so these can only tell two runs apart.
    Count(&'static str),
    /// The duration and the rates. With the counts each follows from any other, so together they are one figure.
    Pace(&'static str),
    /// A metric's mean, or its percentile in thousandths.
    Latency(&'static str, Option<u32>),
}

#[derive(Clone, Copy)]
pub struct Figure {
    pub key: Key,
    pub value: f64,
    /// The value of its last written place; 0 if it is exact.
    step: f64,
    /// How far the true value may be from it.
    pub slack: f64,
}

/// In the order of their keys.
pub struct Figures(pub Vec<Figure>);

impl Figures {
    pub fn of(draft: &Draft) -> Self {
        let run = &draft.run;
        let mut figures = Vec::new();
        // A total that was worked out from a mean is not exact.
        let counts = [
            ("completed", run.completed),
            ("failed", run.failed),
            ("prompt_tokens", run.prompt_tokens.filter(|_| run.prompt_tokens_mean.is_none())),
            ("output_tokens", run.output_tokens.filter(|_| run.output_tokens_mean.is_none())),
        ];
        for (name, count) in counts {
            figures.extend(count.map(|count| Figure {
                key: Key::Count(name),
                value: count as f64,
                step: 0.0,
                slack: 0.0,
            }));
        }
        let paces = [
            ("duration_s", run.duration_s),
            ("requests_per_s", run.requests_per_s),
            ("output_tok_s", run.output_tok_s),
            ("total_tok_s", run.total_tok_s),
        ];
        for (name, value) in paces {
            figures.extend(value.map(|value| Figure::written(draft, Key::Pace(name), value, 1.0)));
        }
        for metric in LatencyMetric::ALL {
            // An offline benchmark's times are often worked out from its rounded rate.
            if !run.is_offline || run.total_tok_s.is_none() {
                figures.extend(latency_figures(draft, metric, draft.latencies.of(metric)));
            }
        }
        figures.sort_by_key(|figure| figure.key);
        Self(figures)
    }

    pub fn len(&self) -> usize {
        self.0.len()
    }

    pub fn compare(&self, other: &Self) -> Agreement {
        let mut agreement = Agreement::default();
        let mut pace_digits = None;
        for pair in self.0.iter().merge_join_by(&other.0, |a, b| a.key.cmp(&b.key)) {
            let EitherOrBoth::Both(ours, theirs) = pair else { continue };
            agreement.has_unrounded |= ours.is_unrounded() || theirs.is_unrounded();
            agreement.is_off_by_a_place |=
                (ours.value - theirs.value).abs() > ours.step.max(theirs.step) * HALF_A_PLACE;
            match (ours.digits_shared_with(theirs), ours.key) {
                (None, _) => agreement.has_disagreement = true,
                (Some(_), Key::Count(_)) => {}
                (Some(digits), Key::Pace(_)) => pace_digits = Some(digits.max(pace_digits.unwrap_or(0.0))),
                (Some(digits), Key::Latency(..)) => agreement.add(digits),
            }
        }
        pace_digits.into_iter().for_each(|digits| agreement.add(digits));
        agreement
    }
}

/// A latency that was written in seconds ends in zeros. That shows only if all of its metric do.
fn latency_figures(draft: &Draft, metric: LatencyMetric, distribution: &Distribution) -> Vec<Figure> {
    let percentiles =
        distribution.percentiles.iter().map(|known| (Some((known.percent * 1e3).round() as u32), known.ms));
    let values = distribution.mean_ms.map(|ms| (None, ms)).into_iter().chain(percentiles).collect_vec();
    let largest_step = match draft.report.kind {
        ReportKind::Own => 1.0,
        _ => values.iter().map(|&(_, ms)| last_place(ms)).fold(f64::INFINITY, f64::min).clamp(1.0, 100.0),
    };
    let figure = |(percent, ms)| Figure::written(draft, Key::Latency(metric.name(), percent), ms, largest_step);
    values.into_iter().map(figure).collect()
}

impl Figure {
    fn written(draft: &Draft, key: Key, value: f64, largest_step: f64) -> Self {
        let step = match (draft.report.kind, draft.report.decimals) {
            (_, Some(decimals)) => 10_f64.powi(-decimals),
            (ReportKind::Own, None) => 0.0,
            (_, None) => last_place(value).min(largest_step),
        };
        // People's scripts also cut digits off, or round what was rounded before.
        let rounding = if draft.report.kind == ReportKind::Table { step } else { step / 2.0 };
        Self { key, value, step, slack: rounding + value * 10_f64.powf(-MOST_DIGITS) }
    }

    fn is_unrounded(&self) -> bool {
        !matches!(self.key, Key::Count(_)) && self.value >= self.step * 10_f64.powf(DIGITS_OF_A_COPY)
    }

    /// `None` if no value rounds to both.
    fn digits_shared_with(&self, other: &Self) -> Option<f64> {
        let gap = (self.value - other.value).abs();
        if gap > self.slack + other.slack {
            return None;
        }
        let mut step = self.step.max(other.step);
        // The zero that ends `120` was a digit after all.
        if gap <= 0.5 {
            step = step.min(1.0);
        }
        Some(if self.value > step { (self.value / step).log10().min(MOST_DIGITS) } else { 0.0 })
    }
}

/// The value of the last digit that is not 0: 0.1 for 254.2.
fn last_place(value: f64) -> f64 {
    let written = format!("{value:.11e}");
    let Some((digits, exponent)) = written.split_once('e') else { return 0.0 };
    let n_decimals = digits.trim_end_matches('0').len() as i32 - "1.".len() as i32;
    10_f64.powi(exponent.parse::<i32>().unwrap_or(0) - n_decimals)
}

/// Of the figures that two reports both have.
#[derive(Default)]
pub struct Agreement {
    has_disagreement: bool,
    has_unrounded: bool,
    /// A figure agrees only if someone cut its digits off.
    is_off_by_a_place: bool,
    /// The independent figures that agree, and their digits in all.
    n_figures: usize,
    digits: f64,
    /// Those that agree to [`DIGITS_OF_A_COPY`].
    n_copied: usize,
}

impl Agreement {
    fn add(&mut self, digits: f64) {
        self.n_figures += 1;
        self.digits += digits;
        self.n_copied += usize::from(digits >= DIGITS_OF_A_COPY);
    }

    pub fn is_beyond_doubt(&self) -> bool {
        self.n_copied > 0 || self.digits >= DIGITS_BEYOND_DOUBT
    }

    /// `report` is the less first-hand of the two.
    pub fn proves_one_run(&self, report: &Draft, other: &Draft) -> bool {
        if self.has_disagreement {
            // A wrapper copies some figures, and works others out in its own way.
            return report.report.kind == ReportKind::Wrapper
                && other.report.kind == ReportKind::Own
                && self.n_copied >= 2;
        }
        let (ours, theirs) = (&report.run, &other.run);
        match self.n_figures {
            0 => false,
            _ if self.n_copied > 0 || report.names(other) => true,
            // Two rounded tables are mostly two outputs of one script, and repeats differ in little but the last place.
            _ if other.report.kind == ReportKind::Table && !self.has_unrounded => {
                self.is_beyond_doubt() && !self.is_off_by_a_place
            }
            1 if ours.is_offline && theirs.is_offline => self.digits >= DIGITS_OF_ONE_OFFLINE,
            1 => self.digits >= DIGITS_OF_ONE && ours.load().is_some() && ours.load() == theirs.load(),
            _ => self.digits >= DIGITS_OF_SEVERAL,
        }
    }
}
