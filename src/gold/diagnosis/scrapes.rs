//! Joins runs to series of scrapes, and adds up what those say of each.

use anyhow::Result;
use itertools::Itertools;

use super::evidence::{EvidenceKind, RunEvidence};
use super::readings::{Place, Reading, Readings, ServerRecord};
use super::scrape_series::{self, Interval, Series};
use crate::gold::server::engine::metrics::is_idle;
use crate::silver::join::{self, Fit, JoinedRun, Link, Window, Work};
use crate::stats::ratio;
use crate::step::Inputs;

/// One for each run.
pub fn records(runs: &[JoinedRun], inputs: &Inputs) -> Result<Vec<Option<ServerRecord>>> {
    let series = scrape_series::all(inputs)?;
    let sources = series.iter().map(|series| series.source(inputs)).collect_vec();
    let mut proposals = join::propose(runs, &sources, |run| !run.is_offline);
    for (source, proposals) in proposals.iter_mut().into_group_map_by(|proposal| proposal.source) {
        let (tokens, totals) = (series[source].output_tokens(), Totals::of(&series[source].intervals));
        for proposal in proposals {
            let run = &runs[proposal.run];
            proposal.fit = match (proposal.window, &tokens) {
                (Some(window), Some(tokens)) => Work(std::slice::from_ref(tokens)).fit(run, window),
                (Some(window), None) => fit_without_tokens(run, series[source].during(window)),
                (None, _) => totals.fit(run).unwrap_or(Fit::Open),
            };
        }
    }
    let links = join::settle(&proposals, runs, &sources);
    Ok(runs.iter().zip(links).map(|(run, link)| record(run, link?, &series[link?.source])).collect())
}

/// What a server counted in some intervals.
struct Totals {
    requests: Option<f64>,
    output_tokens: Option<f64>,
}

impl Totals {
    fn of(intervals: &[Interval]) -> Self {
        Self {
            requests: sum(intervals, |interval| interval.requests_finished),
            output_tokens: sum(intervals, |interval| interval.generation_tokens_total),
        }
    }

    /// The worse of what the two counts say.
    fn fit(&self, run: &JoinedRun) -> Option<Fit> {
        let by_requests = Fit::of_totals(run, run.completed, self.requests);
        by_requests.into_iter().chain(Fit::of_totals(run, run.output_tokens, self.output_tokens)).min()
    }
}

fn fit_without_tokens(run: &JoinedRun, during: &[Interval]) -> Fit {
    let is_busy = during.iter().any(|interval| !is_idle(interval.running, interval.waiting, interval.kv_cache_usage));
    Totals::of(during).fit(run).unwrap_or(if is_busy { Fit::Open } else { Fit::Contradicted })
}

fn sum(intervals: &[Interval], count: impl Fn(&Interval) -> Option<i64>) -> Option<f64> {
    intervals.iter().filter_map(count).map(|count| count as f64).reduce(|sum, count| sum + count)
}

/// The mean of means, each of so many things.
fn mean(intervals: &[Interval], of_interval: impl Fn(&Interval) -> (Option<f64>, Option<i64>)) -> Option<f64> {
    let known = intervals.iter().map(of_interval).filter_map(|(mean, count)| Some((mean?, count? as f64)));
    let (total, count) = known.fold((0.0, 0.0), |(total, all), (mean, count)| (total + mean * count, all + count));
    ratio(total, count)
}

fn record(run: &JoinedRun, link: Link, series: &Series) -> Option<ServerRecord> {
    let window = link.window?;
    let during = series.during(window);
    let last = during.last()?;
    let mut record = ServerRecord {
        joined_by: link.joined_by,
        is_shared: link.is_shared,
        engine: Some(last.engine.clone()),
        readings: readings(run, during, window),
        evidence: evidence(link, series, during, window),
        ..ServerRecord::default()
    };
    // Scrapes that are far apart may have other runs between them too.
    if link.is_shared || Totals::of(during).fit(run) != Some(Fit::Shared) {
        record.counted_at = Some(Place { file: last.source_file.clone(), line: last.source_line });
        record.preemptions = sum(during, |interval| interval.preemptions).map(|preemptions| preemptions as i64);
        record.prefix_cache_hit_rate =
            mean(during, |interval| (interval.prefix_cache_hit_rate, interval.prompt_tokens_total));
        record.queue_s = mean(during, |interval| (interval.queue_mean_s, interval.requests_finished));
        record.prefill_s = prefill_s(run, during).filter(|_| record.queue_s.is_none());
        record.ttft_s = mean(during, |interval| (interval.ttft_mean_s, interval.ttft_count));
        record.e2e_s = mean(during, |interval| (interval.e2e_mean_s, interval.requests_finished));
    }
    Some(record)
}

/// The time that a request's prompt took. llama.cpp counts only the tokens that it computed, and gives their speed.
fn prefill_s(run: &JoinedRun, during: &[Interval]) -> Option<f64> {
    let seconds = during
        .iter()
        .filter_map(|interval| ratio(interval.prompt_tokens_total? as f64, interval.uncached_prompt_tok_s?));
    ratio(seconds.reduce(|sum, seconds| sum + seconds)?, run.completed?)
}

/// A reading holds until the next, since AIPerf leaves out those that equal the one before.
fn readings(run: &JoinedRun, during: &[Interval], window: Window) -> Readings {
    let mut readings = Readings::default();
    // The last scrape is taken after the run, and so may all be.
    if during.iter().all(|interval| is_idle(interval.running, interval.waiting, interval.kv_cache_usage))
        && during.len() <= 2
    {
        return readings;
    }
    let even_share_s = run.duration_s.unwrap_or(0.0) / during.len() as f64;
    for (at, interval) in during.iter().enumerate() {
        if interval.window().is_some_and(|own| own.to > window.to) {
            break;
        }
        let until_next = during.get(at + 1).map(|next| next.window().map(|next| next.shared_with(window)));
        let lasted_s = until_next.unwrap_or(interval.window().and(Some(0.0))).unwrap_or(even_share_s);
        let place = Place { file: interval.source_file.clone(), line: interval.source_line };
        let Interval { running, waiting, kv_cache_usage, .. } = *interval;
        readings.add(&Reading { place, running, waiting, kv_cache_usage }, lasted_s);
    }
    readings
}

fn evidence(link: Link, series: &Series, during: &[Interval], window: Window) -> Vec<RunEvidence> {
    let kind = if series.is_since_start { EvidenceKind::OneScrape } else { EvidenceKind::Scrapes };
    let of_file = |intervals: &[Interval]| {
        let lines = intervals.iter().map(|interval| interval.source_line).minmax().into_option().unwrap_or_default();
        let Interval { server, model, .. } = &intervals[0];
        let stretch = RunEvidence::of(kind, link.joined_by, &intervals[0].file(), lines, window);
        RunEvidence { server: Some(server.clone()), model: model.clone(), ..stretch }
    };
    during.chunk_by(|a, b| a.source_file == b.source_file).map(of_file).collect()
}
