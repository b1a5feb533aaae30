//! `gold_capacity`: the highest achieved load that holds the targets. `docs/methods/capacity.md` gives the method.

use std::cmp::Ordering;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;

use super::run::Run;
use super::targets::{self, E2E, ITL, P50, P99, TPOT, TTFT, Target};
use crate::project::Analysis;
use crate::silver::loadtest::requests::Request;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::loadtest::tally::RequestStats;
use crate::stats::ratio;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, View, table, view};
use crate::text::{count, number, percent};

table! {
    /// One row per system and workload, with the run that achieved the most requests a second while holding the
    /// targets. Runs that were cut short and short bursts do not qualify.
    pub struct Capacity in "gold_capacity", Whole, key(system_id, workload) {
        /// The system's name.
        system: Text,
        /// Equal for runs of one setup: see `silver_sweep_summaries`.
        system_id: Text,
        /// The model.
        served_model: Option<Text>,
        /// The serving engine.
        engine: Option<Text>,
        /// The GPU.
        gpu_model: Option<Text>,
        /// How many GPUs.
        gpu_count: Option<i64>,
        /// The `commit` tag.
        commit: Option<Text>,
        /// The dataset and typical lengths of the requests.
        workload: Option<Text>,
        /// The limits that were applied.
        targets: Text,
        /// `found` (a higher load fails), `at_least` (none does), `none_holds`, or `unknown` (no run can be judged).
        status: Text,
        /// The runs of this system and workload.
        n_runs: i64,
        /// Those that qualify and hold the targets.
        n_holding: i64,
        /// The capacity: the achieved rate of the best of them.
        requests_per_s: Option<f64>,
        /// The rate of its requests that each met the latency limits; null if there are limits and no requests to check.
        goodput_requests_per_s: Option<f64>,
        /// Its output throughput.
        output_tok_s: Option<f64>,
        /// The load that it was asked for, in words.
        load: Option<Text>,
        /// The rate that it was asked for; null if unlimited.
        request_rate: Option<f64>,
        /// Its limit on requests in flight.
        max_concurrency: Option<i64>,
        /// Its 99th percentile of time to first token.
        ttft_ms_p99: Option<f64>,
        /// Its median time per output token.
        tpot_ms_p50: Option<f64>,
        /// Its failed requests over those that ended.
        failed_share: Option<f64>,
        /// The whole price over the output tokens, at its throughput.
        usd_per_m_output_tokens: Option<f64>,
        /// The whole price over the prompt and output tokens.
        usd_per_m_total_tokens: Option<f64>,
        /// Whether a run at a lower load, or at the same one, misses the targets or was cut short.
        lower_load_fails: Option<bool>,
        /// Whether no run at all does.
        none_tested_fails: Option<bool>,
        /// The targeted figures that some run lacks.
        missing_figures: Vec<Text>,
        /// The same in sentences.
        note: Option<Text>,
        /// The best run.
        run_id: Option<Text>,
        /// Its landed file.
        source_file: Option<Text>,
    }
}

pub const STEP: Step = Step {
    name: "capacity",
    version: 1,
    reads: &[Summary::TABLE, RequestStats::TABLE, Request::TABLE],
    writes: &[Capacity::TABLE],
    build: Build::Whole(build),
};

#[derive(PartialEq)]
enum Verdict {
    Holds,
    /// With the reason.
    Fails(String),
    ShortBurst,
    /// The figures that it would need.
    Lacks(Vec<Text>),
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let targets = targets::of(&inputs.settings);
    let runs = Run::all(inputs)?;
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for run in &runs {
        let Summary { system, commit, system_id, workload, .. } = &run.summary;
        groups
            .entry((system, commit, system_id, workload))
            .or_default()
            .push((run, judge(run, &targets, &inputs.settings)));
    }
    let mut rows = groups.values().map(|judged| capacity(judged, &targets)).collect_vec();
    add_goodput(inputs, &targets, &mut rows)?;
    rows.iter().for_each(|row| output.push(row));
    Ok(())
}

fn judge(run: &Run, targets: &[Target], settings: &Analysis) -> Verdict {
    if run.summary.completed == Some(0) {
        return Verdict::Fails("no request completed".into());
    }
    if let (Some(true), Some(share)) = (run.is_truncated(settings), run.summary.delivered_share()) {
        return Verdict::Fails(format!("replies were cut to {} of their length", percent(share)));
    }
    let miss = |target: &Target| {
        let value = target.value(run).filter(|&value| value > target.limit)?;
        Some(format!("{} is {}", target.name, number(value)))
    };
    if let Some(reason) = targets.iter().find_map(miss) {
        return Verdict::Fails(reason);
    }
    let lacking = targets.iter().filter(|target| target.is_set && target.value(run).is_none());
    let mut lacking = lacking.map(|target| Text::new(&target.name)).collect_vec();
    lacking.extend(run.summary.requests_per_s.is_none().then(|| "requests_per_s".into()));
    if !lacking.is_empty() {
        Verdict::Lacks(lacking)
    } else if run.is_short_burst(settings) {
        Verdict::ShortBurst
    } else {
        Verdict::Holds
    }
}

fn by_achieved(a: &Summary, b: &Summary) -> Ordering {
    a.requests_per_s.unwrap_or(0.0).total_cmp(&b.requests_per_s.unwrap_or(0.0))
}

/// By the load asked for. A rate cannot be set against a concurrency, so there the achieved load decides.
fn by_load(a: &Summary, b: &Summary) -> Ordering {
    let rate = |run: &Summary| run.request_rate.unwrap_or(f64::INFINITY);
    let limit = |run: &Summary| run.max_concurrency.unwrap_or(i64::MAX);
    match (rate(a).total_cmp(&rate(b)), limit(a).cmp(&limit(b))) {
        (order, Ordering::Equal) | (Ordering::Equal, order) => order,
        (by_rate, by_limit) if by_rate == by_limit => by_rate,
        _ => by_achieved(a, b),
    }
}

/// A run that fails, and why.
type Failure<'a> = (&'a Summary, &'a str);

fn capacity(judged: &[(&Run, Verdict)], targets: &[Target]) -> Capacity {
    let holding = judged.iter().filter(|(_, verdict)| *verdict == Verdict::Holds).map(|(run, _)| *run).collect_vec();
    let best = holding.iter().copied().max_by(|a, b| by_achieved(&a.summary, &b.summary));
    let (mut failures, mut missing) = (Vec::<Failure>::new(), Vec::new());
    for (run, verdict) in judged {
        match verdict {
            Verdict::Fails(reason) => failures.push((&run.summary, reason)),
            Verdict::Lacks(figures) => missing.extend(figures.iter().cloned()),
            Verdict::Holds | Verdict::ShortBurst => {}
        }
    }
    let is_above = |(run, _): &Failure| best.is_none_or(|best| by_load(run, &best.summary).is_gt());
    let (above, below): (Vec<_>, Vec<_>) = failures.iter().copied().partition(is_above);
    let missing_figures = missing.into_iter().sorted().dedup().collect_vec();
    let (status, mut notes) = status(best, &above, &below, missing_figures.is_empty());
    notes.extend(left_out(judged, &missing_figures));
    if best.is_some_and(|best| best.summary.failed.is_none()) {
        notes.push("Its file does not count failures.".into());
    }
    let system = &judged[0].0.summary;
    Capacity {
        system: system.system.clone(),
        system_id: system.system_id.clone(),
        served_model: system.served_model.clone(),
        engine: system.engine.clone(),
        gpu_model: system.gpu_model.clone(),
        gpu_count: system.gpu_count,
        commit: system.commit.clone(),
        workload: system.workload.clone(),
        targets: targets.iter().map(|target| format!("{} ≤ {}", target.name, target.limit)).join(", ").into(),
        status: status.into(),
        n_runs: judged.len() as i64,
        n_holding: holding.len() as i64,
        lower_load_fails: best.map(|_| !below.is_empty()),
        none_tested_fails: (best.is_some() || !failures.is_empty()).then_some(failures.is_empty()),
        missing_figures,
        note: (!notes.is_empty()).then(|| notes.join(" ").into()),
        ..best.map(figures).unwrap_or_default()
    }
}

fn status(
    best: Option<&Run>,
    above: &[Failure],
    below: &[Failure],
    lacks_nothing: bool,
) -> (&'static str, Vec<String>) {
    let lowest = |failures: &[Failure]| {
        let (run, reason) = failures.iter().min_by(|a, b| by_load(a.0, b.0))?;
        Some(format!("at {}, {reason}", run.load().unwrap_or("an unknown load".into())))
    };
    let (status, note) = match (best, lowest(above)) {
        (Some(_), Some(next)) => ("found", Some(format!("A higher load fails: {next}."))),
        (Some(best), None) => {
            let which = if below.is_empty() { "tested" } else { "higher" };
            let outlook = if is_saturated(&best.summary) {
                "but it fell far behind the rate asked for, so it is probably at its limit"
            } else {
                "so the limit may be higher"
            };
            ("at_least", Some(format!("No {which} load fails, {outlook}.")))
        }
        (None, Some(first)) if lacks_nothing => ("none_holds", Some(format!("No tested load holds: {first}."))),
        (None, first) => ("unknown", first.map(|first| format!("One load fails: {first}."))),
    };
    let warning = lowest(below).map(|lower| format!("A lower or equal load fails: {lower}."));
    (status, [warning, note].into_iter().flatten().collect())
}

/// Loose, because the achieved rate also counts the time in which the last requests drain.
fn is_saturated(run: &Summary) -> bool {
    run.requests_per_s.zip(run.request_rate).is_some_and(|(achieved, asked)| achieved < asked * 0.6)
}

fn left_out(judged: &[(&Run, Verdict)], missing_figures: &[Text]) -> Vec<String> {
    let bursts = judged.iter().filter(|(_, verdict)| *verdict == Verdict::ShortBurst).count() as u64;
    let lacking = judged.iter().filter(|(_, verdict)| matches!(verdict, Verdict::Lacks(_))).count() as u64;
    let notes = [
        (lacking > 0).then(|| format!("The file lacks {} for {}.", missing_figures.join(", "), count(lacking, "run"))),
        (bursts > 0).then(|| format!("{} left out.", count(bursts, "short burst"))),
    ];
    notes.into_iter().flatten().collect()
}

fn figures(run: &Run) -> Capacity {
    let summary = &run.summary;
    let [usd_per_m_output_tokens, usd_per_m_total_tokens] = run.usd_per_m_tokens();
    Capacity {
        requests_per_s: summary.requests_per_s,
        output_tok_s: summary.output_tok_s,
        load: summary.load().map(Text::from),
        request_rate: summary.request_rate,
        max_concurrency: summary.max_concurrency,
        ttft_ms_p99: run.latency(TTFT, P99),
        tpot_ms_p50: run.latency(TPOT, P50),
        failed_share: summary.failed_share(),
        usd_per_m_output_tokens,
        usd_per_m_total_tokens,
        run_id: Some(summary.run_id.clone()),
        source_file: Some(summary.source_file.clone()),
        ..Capacity::default()
    }
}

view! {
    struct Timings of Request {
        run_id: Text,
        ok: Option<bool>,
        ttft_ms: Option<f64>,
        tpot_ms: Option<f64>,
        e2e_ms: Option<f64>,
    }
}

/// A request is good if it is within the loosest target on each of its latencies. Requests are scanned only if there
/// is such a target.
fn add_goodput(inputs: &Inputs, targets: &[Target], rows: &mut [Capacity]) -> Result<()> {
    let limit = |metric| {
        targets.iter().filter(|target| target.metric() == Some(metric)).map(|target| target.limit).reduce(f64::max)
    };
    let limits = [TTFT, TPOT, E2E].map(limit);
    if limits == [None; 3] {
        // Requests keep no gaps between tokens, so a target on those alone cannot be checked on them.
        let is_checkable = limit(ITL).is_none();
        rows.iter_mut().for_each(|row| row.goodput_requests_per_s = row.requests_per_s.filter(|_| is_checkable));
        return Ok(());
    }
    let mut good_of_checked: HashMap<Text, (f64, f64)> =
        rows.iter().filter_map(|row| Some((row.run_id.clone()?, (0.0, 0.0)))).collect();
    inputs.scan(|request: Timings| {
        let Some((good, checked)) = good_of_checked.get_mut(&request.run_id) else { return };
        let pairs = [request.ttft_ms, request.tpot_ms, request.e2e_ms].into_iter().zip(limits);
        let within = pairs.filter_map(|(value, limit)| Some(value? <= limit?)).reduce(|a, b| a && b);
        if let (Some(true), Some(within)) = (request.ok, within) {
            *good += f64::from(within);
            *checked += 1.0;
        }
    })?;
    for row in rows {
        let good_share =
            row.run_id.as_ref().and_then(|run_id| ratio(good_of_checked[run_id].0, good_of_checked[run_id].1));
        row.goodput_requests_per_s = good_share.zip(row.requests_per_s).map(|(share, rate)| share * rate);
    }
    Ok(())
}
