//! What happened between two scrapes.

use std::collections::BTreeSet;

use super::catalog::Figure;
use super::figures;
use super::measure::Measure;
use super::reading::{MetricSeries, ModelReading};
use super::totals::Totals;
use crate::formats::server::prometheus::Engine;
use crate::gold::server::numbers::sum;
use crate::gold::server::pairing::Pair;

pub struct IntervalChange {
    /// What the counters gained, with the gauges of the later scrape.
    pub totals: Totals,
    pub tokens: ProcessedTokens,
    pub restarted: bool,
    /// False if one of the two scrapes lacks a series that it must have had.
    pub is_complete: bool,
}

/// The tokens that a server worked through in an interval, whether or not their requests ended in it.
#[derive(Clone, Copy, Default)]
pub struct ProcessedTokens {
    pub prompt: Option<f64>,
    pub output: Option<f64>,
}

impl ProcessedTokens {
    fn of(engine: Engine, gained: &Totals, is_idle_at_both_ends: bool) -> Self {
        let mut tokens =
            Self { prompt: figures::prompt_tokens(engine, gained), output: figures::output_tokens(engine, gained) };
        // With no request in flight the counts at the finish are exact.
        if is_idle_at_both_ends {
            return tokens;
        }
        let live = |modes: &[&str]| gained.of_parts(Figure::LiveTokens, modes)?.value;
        // Each request's first token comes out of its prefill, and is not among those of the decode steps.
        let first_tokens = gained.all(Figure::Ttft).map_or(Some(0.0), |ttft| ttft.count);
        tokens.prompt = live(&["prefill_compute", "prefill_cache"]).or(tokens.prompt);
        tokens.output = sum(live(&["decode"]), first_tokens).or(tokens.output);
        tokens
    }

    pub fn plus(self, other: Self) -> Self {
        Self { prompt: sum(self.prompt, other.prompt), output: sum(self.output, other.output) }
    }
}

impl IntervalChange {
    pub fn between(engine: Engine, before: &ModelReading, after: &ModelReading, pair: Pair) -> Self {
        let restarts = Restarts::between(before, after, pair);
        let mut change = Self {
            totals: Totals::default(),
            tokens: ProcessedTokens::default(),
            restarted: restarts.any(),
            is_complete: true,
        };
        for (id, series) in &after.series {
            if series.is_gauge() || restarts.include(series) {
                change.totals.add_series(series, &series.measure);
                continue;
            }
            match before.series.get(id) {
                Some(then) if series.was_reset_since(then) => change.totals.add_series(series, &series.measure),
                Some(then) => change.totals.add_series(series, &series.measure.since(&then.measure)),
                None if pair.earlier.scrape.bad_lines == 0 && had_not_begun(engine, before, series.figure) => {
                    change.totals.add_series(series, &series.measure);
                }
                None => change.add_unknown(series),
            }
        }
        for (id, series) in &before.series {
            if !series.is_gauge() && !after.series.contains_key(id) && !restarts.include(series) {
                change.add_unknown(series);
            }
        }
        change.tokens =
            ProcessedTokens::of(engine, &change.totals, running(before) == Some(0.0) && running(after) == Some(0.0));
        change
    }

    fn add_unknown(&mut self, series: &MetricSeries) {
        // Other counters stand in for the live one.
        if series.figure != Figure::LiveTokens {
            self.is_complete = false;
        }
        self.totals.add_series(series, &Measure::default());
    }
}

/// Which of a server's processes began again.
struct Restarts<'a> {
    /// What the start markers say, if both scrapes have one.
    is_new_process: Option<bool>,
    ranks_with_a_reset: BTreeSet<&'a str>,
}

impl<'a> Restarts<'a> {
    fn between(before: &ModelReading, after: &'a ModelReading, pair: Pair) -> Self {
        let mut ranks_with_a_reset = BTreeSet::new();
        for (id, series) in &after.series {
            if !series.is_gauge() && before.series.get(id).is_some_and(|then| series.was_reset_since(then)) {
                ranks_with_a_reset.insert(series.labels.rank.as_str());
            }
        }
        Self { is_new_process: pair.is_new_process(), ranks_with_a_reset }
    }

    fn any(&self) -> bool {
        self.is_new_process == Some(true) || !self.ranks_with_a_reset.is_empty()
    }

    fn include(&self, series: &MetricSeries) -> bool {
        if let Some(is_new) = self.is_new_process {
            return is_new;
        }
        // With no marker, one counter that fell is the only sign that the others of its process began again too.
        self.ranks_with_a_reset.contains("") || self.ranks_with_a_reset.contains(series.labels.rank.as_str())
    }
}

/// Whether a series that a scrape lacks had counted nothing yet, rather than been trimmed or cut off.
fn had_not_begun(engine: Engine, reading: &ModelReading, figure: Figure) -> bool {
    let mut signs_of_work = reading.of(Figure::Finished).chain(reading.of(Figure::GenerationTokens));
    if reading.has(figure) || figure.can_appear_late() || signs_of_work.all(|series| series.measure.value == Some(0.0))
    {
        return true;
    }
    let totals = Totals::since_start(reading);
    if engine == Engine::Sglang && matches!(figure, Figure::Itl | Figure::Tpot) {
        // A short reply that is not streamed, as that to its warm-up request, comes in one piece and has no gap.
        return totals.of_parts(Figure::Ttft, &["true"]).is_none();
    }
    let first_tokens = totals.all(Figure::Ttft).and_then(|ttft| ttft.count);
    let are_all_still_running = first_tokens.is_some() && first_tokens <= running(reading);
    figure.is_counted_at_finish() && !reading.has(Figure::Finished) && are_all_still_running
}

fn running(reading: &ModelReading) -> Option<f64> {
    reading.of(Figure::Running).map(|series| series.measure.value).reduce(sum)?
}
