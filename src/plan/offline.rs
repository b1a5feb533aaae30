//! How offline benchmarks are shown. They say which rival is faster, and never what to deploy.

use itertools::Itertools;

use super::candidate::{Basis, Candidate};
use super::decision::Decision;
use super::layout::cells;
use super::load_point::LoadPoint;
use super::options::Options;
use super::ranking::Ranking;
use super::run::{Latency, Run};
use super::words;
use crate::document::TableColumn;

/// For the leader of an offline ranking, at its best point. `confidence` says how far ahead it is.
pub fn decision(ranking: &Ranking, best: &LoadPoint, confidence: String, options: &Options) -> Decision {
    let (name, pace) = (ranking.ranked()[0].sweep.name(), pace(best));
    let verb = if ranking.ranked().len() > 1 { "leads with" } else { "reached" };
    let unshown = match (options.targets.limit_latency(), options.demand_requests_per_s.is_some()) {
        (true, true) => " With no server, it shows neither the latency targets nor what the demand takes.",
        (true, false) => " With no server, it does not show whether the latency targets hold.",
        (false, true) => " With no server, it does not show what the demand takes.",
        (false, false) => "",
    };
    Decision {
        gist: format!("{name} {verb} {pace}."),
        advice: format!("Offline, {name} {verb} {pace}.{unshown}"),
        confidence: Some(confidence),
        next_step: Some("Next, load-test a server to learn what to deploy.".into()),
    }
}

/// The most telling figure that it has. A rate that includes prompts says so.
fn pace(point: &LoadPoint) -> String {
    if let Some(rate) = point.mean(Run::output_tok_s) {
        format!("{} output tok/s", words::tokens(rate))
    } else if let Some(rate) = point.mean(Run::total_tok_s) {
        format!("{} {}", words::tokens(rate), total_unit(point))
    } else if let Some(rate) = point.requests_per_s {
        format!("{} requests/s", words::rate(rate.mean))
    } else {
        format!("a mean of {} a batch", words::time(point.latency_ms(Latency::E2E_MEAN).unwrap_or_default()))
    }
}

fn total_unit(point: &LoadPoint) -> &'static str {
    let run = &point.first().summary;
    let is_prefill = run.prompt_tokens_mean.is_some() && run.output_tokens_mean.is_none();
    if is_prefill { "prompt tok/s" } else { "prompt + output tok/s" }
}

/// Those that follow each system's name, load and number of runs.
pub fn columns(shown: &[Candidate], basis: Basis) -> Vec<TableColumn> {
    let rates = |figure: fn(&Run) -> Option<f64>| cells(shown, |_, best| best.mean(figure).map(words::tokens));
    let (output, total) = (rates(Run::output_tok_s), rates(Run::total_tok_s));
    let mut columns = vec![TableColumn::figures("output tok/s", output.clone())];
    if total != output {
        let units = shown.iter().filter_map(|rival| rival.sweep.best()).map(total_unit);
        columns.push(TableColumn::figures(units.min().unwrap_or_default(), total.clone()));
    }
    if total.iter().any(Option::is_none) {
        let requests = cells(shown, |_, best| best.requests_per_s.map(|rate| words::rate(rate.mean)));
        columns.push(TableColumn::figures("requests/s", requests));
    }
    if basis.is_per_gpu() && !shown.iter().map(|rival| rival.sweep.system().gpu_count).all_equal() {
        let gpus = cells(shown, |sweep, _| sweep.system().gpu_count.map(|gpus| gpus.to_string()));
        columns.push(TableColumn::figures("GPUs", gpus));
    }
    for latency in [Latency::TPOT_MEAN, Latency::E2E_MEAN] {
        let times = cells(shown, |_, best| best.latency_ms(latency).map(words::time));
        columns.push(TableColumn::figures(latency.in_words(), times));
    }
    let per_token = cells(shown, |sweep, best| sweep.usd_per_m_output_tokens(best).map(words::dollars));
    columns.push(TableColumn::figures("per 1M output tokens", per_token));
    columns
}
