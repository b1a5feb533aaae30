//! The rankings as people read them.

use std::collections::HashMap;

use itertools::Itertools;

use super::candidate::{Basis, Candidate, Fleet};
use super::caution::Caution;
use super::decision::Decision;
use super::load_point::LoadPoint;
use super::options::Options;
use super::ranking::Ranking;
use super::run::{Latency, Run};
use super::sweep::Sweep;
use super::targets::Target;
use super::{offline, side_by_side, words};
use crate::document::{Document, TableColumn};
use crate::text::{count, number};

const SYSTEMS_SHOWN: usize = 12;

/// Without `shows_all`, long tables and lists are cut, and say so.
pub fn document(rankings: &[Ranking], options: &Options, shows_all: bool) -> Document {
    let mut document = Document::default();
    if rankings.is_empty() {
        document.paragraph("There is no load test to plan from.");
        return document;
    }
    if !rankings.iter().all(Ranking::is_offline) {
        document.paragraph(premises(options));
    }
    let is_one_model = rankings.iter().map(|ranking| &ranking.model).all_equal();
    let mut in_short = Vec::new();
    for ranking in rankings {
        add_ranking(&mut document, ranking, options, shows_all);
        let decision = Decision::of(ranking, options);
        document.conclusion(decision.text());
        let subject = match &ranking.workload {
            Some(workload) if is_one_model => words::name(workload),
            _ => ranking.title(),
        };
        in_short.push(format!("{subject}: {}", decision.gist));
    }
    if rankings.len() > 1 {
        document.heading("In short");
        document.list(in_short);
    }
    document
}

fn premises(options: &Options) -> String {
    let mut sentences = Vec::new();
    if !options.targets.all.is_empty() {
        sentences.push(format!("Targets: {}.", options.targets.all.iter().map(Target::in_words).join(", ")));
    }
    if !options.targets.limit_latency() {
        sentences.push("No latency target is set, so each system is taken at its peak.".into());
    }
    if let Some(demand) = options.demand_requests_per_s {
        sentences.push(format!("Demand: {} requests/s.", number(demand)));
    }
    if let Some(usd) = options.usd_per_gpu_hr {
        let places = if (usd * 100.0).round() / 100.0 == usd { format!("{usd:.2}") } else { usd.to_string() };
        sentences.push(format!("Price: ${places} a GPU-hour."));
    }
    sentences.join(" ")
}

fn add_ranking(document: &mut Document, ranking: &Ranking, options: &Options, shows_all: bool) {
    document.heading(ranking.title());
    add_standings(document, ranking, options, shows_all, "-v");
    // With one load each, the ranking has said it all.
    if !ranking.is_offline() || ranking.candidates.iter().any(|rival| rival.sweep.points.len() > 1) {
        side_by_side::add_to(document, &ranking.candidates, &ranking.shown_latencies(options), shows_all);
    }
}

/// The table of the ranked, and the remarks on them and on the rest. `verbose` is what shows all, where they are cut.
pub fn add_standings(document: &mut Document, ranking: &Ranking, options: &Options, shows_all: bool, verbose: &str) {
    let latencies = ranking.shown_latencies(options);
    let limit = if shows_all { usize::MAX } else { SYSTEMS_SHOWN };
    let shown = &ranking.ranked()[..ranking.ranked().len().min(limit)];
    if !shown.is_empty() {
        document.paragraph(introduction(ranking, shown, verbose));
        let figures = if ranking.is_offline() {
            offline::columns(shown, ranking.basis)
        } else {
            columns(shown, &latencies, options)
        };
        document.table(subject_columns(shown).into_iter().chain(figures).collect());
    }
    let mut remarks = Vec::new();
    for alike in shown.chunk_by(|a, b| a.is_close_to(b, ranking.basis)).filter(|alike| alike.len() > 1) {
        let names = alike.iter().map(|rival| rival.sweep.name()).collect_vec();
        remarks.push(format!("{}: too close to call.", words::listed(&names)));
    }
    for (text, names) in by_text(listed_cautions(shown)) {
        let subject = if names.len() == shown.len() && names.len() > 1 { "All".into() } else { words::listed(&names) };
        remarks.push(format!("{subject}: {text}."));
    }
    let unranked =
        by_text(ranking.unranked().iter().filter_map(|rival| Some((rival.why_unranked()?, rival.sweep.name()))));
    for (why, names) in unranked.iter().take(limit) {
        let names = if shows_all { names.join(", ") } else { words::listed(names) };
        remarks.push(format!("Not ranked, {names}: {why}."));
    }
    let n_unlisted: usize = unranked.iter().skip(limit).map(|(_, names)| names.len()).sum();
    if n_unlisted > 0 {
        remarks.push(format!("Not ranked: {} more ({verbose} shows all).", number(n_unlisted as f64)));
    }
    document.list(remarks);
}

fn introduction(ranking: &Ranking, shown: &[Candidate], verbose: &str) -> String {
    let mut sentences = Vec::new();
    if ranking.ranked().len() > 1 {
        let is_provisional = ranking.ranked().iter().any(|rival| rival.sweep.is_provisional());
        let basis = match ranking.basis {
            Basis::Cost => "the cost of a token",
            Basis::Latency => "the time of a batch",
            Basis::RatePerGpu if ranking.is_offline() => "throughput per GPU",
            Basis::Rate if ranking.is_offline() => "throughput",
            Basis::RatePerGpu => "requests/s per GPU",
            Basis::Rate => "requests/s",
            Basis::OutputPerGpu => "output tok/s per GPU",
            Basis::Output => "output tok/s",
        };
        sentences.push(format!("Ranked {}by {basis}.", if is_provisional { "provisionally, " } else { "" }));
    }
    if shown.len() < ranking.ranked().len() {
        sentences.push(format!(
            "The first {} of {} ({verbose} shows all).",
            shown.len(),
            number(ranking.ranked().len() as f64)
        ));
    }
    sentences.push(match shown.iter().map(Candidate::n_repeats).all_equal_value() {
        Ok(1) => "Each figure is of one run.".into(),
        Ok(repeats) => format!("Each figure is the mean of {}.", count(repeats as u64, "run")),
        Err(_) => "Each figure is the mean of the runs at that load.".into(),
    });
    if shown.iter().any(|rival| !rival.earlier.is_empty()) {
        sentences.push("Only a system's latest commit counts.".into());
    }
    sentences.join(" ")
}

/// The gravest first, each with its system's name. Single runs and close calls are shown in other ways.
fn listed_cautions(shown: &[Candidate]) -> impl Iterator<Item = (String, String)> {
    let all = shown.iter().flat_map(|rival| rival.cautions.iter().map(move |caution| (caution, rival)));
    let listed = all.filter(|(caution, _)| !matches!(caution, Caution::SingleRun | Caution::CloseCall { .. }));
    listed.sorted_by_key(|(caution, _)| caution.gravity()).map(|(caution, rival)| (caution.text(), rival.sweep.name()))
}

/// The names that go with each text, in the order in which the texts first come.
fn by_text(remarks: impl Iterator<Item = (String, String)>) -> Vec<(String, Vec<String>)> {
    let mut places = HashMap::new();
    let mut groups: Vec<(String, Vec<String>)> = Vec::new();
    for (text, name) in remarks {
        let place = *places.entry(text.clone()).or_insert(groups.len());
        if place == groups.len() {
            groups.push((text, Vec::new()));
        }
        groups[place].1.push(name);
    }
    groups
}

/// Those that say what each row is of.
fn subject_columns(shown: &[Candidate]) -> Vec<TableColumn> {
    let mut columns = vec![
        TableColumn::figures("#", shown.iter().map(|rival| rival.rank.map(|rank| rank.to_string()))),
        TableColumn::names("system", shown.iter().map(|rival| Some(rival.sweep.name()))),
        TableColumn::text("commit", shown.iter().map(|rival| rival.sweep.system().commit.as_deref().map(words::name))),
        TableColumn::text("best load", cells(shown, |_, best| best.load.as_deref().map(String::from))),
    ];
    if !shown.iter().map(Candidate::n_repeats).all_equal() {
        columns.push(TableColumn::figures("runs", cells(shown, |_, best| Some(best.repeats.len().to_string()))));
    }
    columns
}

fn columns(shown: &[Candidate], latencies: &[Latency], options: &Options) -> Vec<TableColumn> {
    let mut columns = vec![
        TableColumn::figures("requests/s", cells(shown, |_, best| best.achieved().map(words::rate))),
        TableColumn::figures("range", cells(shown, |_, best| range(best))),
    ];
    // A demand shows the same as GPUs, and a price as cost.
    if options.demand_requests_per_s.is_none() && shown.iter().any(|rival| rival.sweep.system().gpu_count > Some(1)) {
        let per_gpu = cells(shown, |sweep, best| sweep.per_gpu(best.achieved()).map(words::rate));
        columns.push(TableColumn::figures("per GPU", per_gpu));
    }
    for &latency in latencies {
        let times = cells(shown, |_, best| best.latency_ms(latency).map(words::time));
        columns.push(TableColumn::figures(latency.in_words(), times));
    }
    let per_gpu = cells(shown, |sweep, best| sweep.per_gpu(best.mean(Run::output_tok_s)).map(words::tokens));
    if per_gpu.iter().any(Option::is_none) || shown.iter().any(|rival| rival.lacks(Run::requests_per_s)) {
        columns.push(TableColumn::figures(
            "tok/s",
            cells(shown, |_, best| best.mean(Run::output_tok_s).map(words::tokens)),
        ));
    }
    columns.push(TableColumn::figures("tok/s /GPU", per_gpu));
    columns.push(TableColumn::figures(
        "tok/s /user",
        cells(shown, |_, best| best.mean(Run::output_tok_s_per_user).map(words::tokens)),
    ));

    let gpus = cells(shown, |sweep, _| Some(number(Fleet::of(sweep, options)?.gpus? as f64)));
    if gpus.iter().any(Option::is_none) {
        let replicas = cells(shown, |sweep, _| Some(number(Fleet::of(sweep, options)?.replicas as f64)));
        columns.push(TableColumn::figures("replicas needed", replicas));
    }
    columns.push(TableColumn::figures("GPUs needed", gpus));
    let monthly = cells(shown, |sweep, _| Fleet::of(sweep, options)?.usd_per_month.map(words::dollars));
    columns.push(TableColumn::figures("monthly cost", monthly));
    let per_token = cells(shown, |sweep, best| sweep.usd_per_m_output_tokens(best).map(words::dollars));
    columns.push(TableColumn::figures("per 1M tokens", per_token));
    columns
}

pub(super) fn cells(shown: &[Candidate], cell: impl Fn(&Sweep, &LoadPoint) -> Option<String>) -> Vec<Option<String>> {
    shown.iter().map(|rival| cell(&rival.sweep, rival.sweep.best()?)).collect()
}

fn range(point: &LoadPoint) -> Option<String> {
    if point.repeats.len() == 1 {
        return None;
    }
    let rate = point.requests_per_s?;
    Some(format!("{}–{}", words::rate(rate.low), words::rate(rate.high)))
}
