//! What shows two reports to be of two runs, however well their figures agree.

use chrono::{NaiveDateTime, NaiveTime};
use itertools::Itertools;

use crate::formats::loadtest::report::ReportKind;
use crate::project::Analysis;
use crate::silver::identity::Model;
use crate::silver::loadtest::draft::Draft;

/// A printed rate has two decimals.
const RATE_ROUNDING: f64 = 0.005_001;
/// One report may give the time at which the harness was started, and the other that of its first request.
const START_SLACK_S: f64 = 15.0 * 60.0;
/// What a time without its zone, or a date without its time, leaves open.
const DAY_AND_ZONE_S: f64 = (24.0 + 14.0) * 3600.0;

/// In what they differ. `are_figures_proof` is true if chance cannot have made their figures agree.
pub fn conflict(a: &Draft, b: &Draft, are_figures_proof: bool, settings: &Analysis) -> Option<&'static str> {
    let has_table = a.report.kind == ReportKind::Table || b.report.kind == ReportKind::Table;
    // People write these in words of their own, so they only decide where the figures leave doubt.
    let are_words_binding = !are_figures_proof || (!has_table && a.report.kind != ReportKind::Wrapper);
    if !a.names(b) && has_other_model(a, b, has_table, settings) {
        Some("model")
    } else if has_other_load(a, b) {
        Some("load")
    } else if differ(a.run.seed, b.run.seed) {
        Some("seed")
    } else if has_other_time(a, b) {
        Some("time")
    } else if are_words_binding && has_other_workload(a, b) {
        Some("workload")
    } else if are_words_binding && has_other_tag(a, b) {
        Some("tag")
    } else {
        None
    }
}

fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.zip(b).is_some_and(|(a, b)| a != b)
}

/// A table may shorten a name: `llama-8b` is not another model than `Llama-3.1-8B-Instruct`.
fn has_other_model(a: &Draft, b: &Draft, may_be_shortened: bool, settings: &Analysis) -> bool {
    let names = |draft: &Draft| {
        let written = draft.run.served_model.iter().chain(&draft.report.model_alias);
        written.map(|name| Model::of(name, settings).key).collect_vec()
    };
    let (ours, theirs) = (names(a), names(b));
    let is_same = |(a, b): (&str, &str)| a == b || (may_be_shortened && (shortens(a, b) || shortens(b, a)));
    let mut pairs = ours.iter().cartesian_product(&theirs).map(|(a, b)| (a.as_str(), b.as_str())).peekable();
    pairs.peek().is_some() && !pairs.any(is_same)
}

/// Whether the words and numbers of one name are all in the other, in their order.
fn shortens(short: &str, long: &str) -> bool {
    let pieces = |name: &str| {
        let runs = name.chars().chunk_by(|each| (each.is_alphabetic(), each.is_numeric()));
        let kept = runs.into_iter().filter(|((is_word, is_number), _)| *is_word || *is_number);
        kept.map(|(_, piece)| piece.collect::<String>()).collect_vec()
    };
    let mut rest = pieces(long).into_iter();
    pieces(short).into_iter().all(|piece| rest.any(|other| other == piece))
}

fn has_other_load(a: &Draft, b: &Draft) -> bool {
    let gives_all_limits = |draft: &Draft| draft.run.is_unbounded.is_some() && !draft.report.may_omit_limits;
    let differs = |ours: Option<f64>, theirs: Option<f64>| match (ours, theirs) {
        (Some(ours), Some(theirs)) => (ours - theirs).abs() > RATE_ROUNDING,
        (None, Some(_)) => gives_all_limits(a),
        (Some(_), None) => gives_all_limits(b),
        (None, None) => false,
    };
    let concurrency = |draft: &Draft| draft.run.max_concurrency.map(|limit| limit as f64);
    differs(a.run.request_rate, b.run.request_rate) || differs(concurrency(a), concurrency(b))
}

fn has_other_time(a: &Draft, b: &Draft) -> bool {
    // Each time, with whether it is in UTC.
    let start = |draft: &Draft| match draft.run.started_at_utc {
        Some(utc) => Some((utc.naive_utc(), true)),
        None => draft.local_start.map(|local| (local, false)),
    };
    let (Some((ours, is_ours_utc)), Some((theirs, is_theirs_utc))) = (start(a), start(b)) else { return false };
    // One of them may be the run's end.
    let duration_s = a.run.duration_s.or(b.run.duration_s).unwrap_or(0.0);
    let is_date = |time: NaiveDateTime| time.time() == NaiveTime::MIN;
    let is_vague = is_ours_utc != is_theirs_utc || is_date(ours) || is_date(theirs);
    (ours - theirs).as_seconds_f64().abs() > duration_s + if is_vague { DAY_AND_ZONE_S } else { START_SLACK_S }
}

fn has_other_workload(a: &Draft, b: &Draft) -> bool {
    let (a, b) = (&a.run, &b.run);
    differ(a.dataset.as_ref(), b.dataset.as_ref())
        || differ(a.asked_prompt_tokens, b.asked_prompt_tokens)
        || differ(a.asked_output_tokens, b.asked_output_tokens)
}

fn has_other_tag(a: &Draft, b: &Draft) -> bool {
    a.own_tags()
        .any(|(key, ours)| b.own_tags().any(|(other, theirs)| key == other && !ours.eq_ignore_ascii_case(theirs)))
}
