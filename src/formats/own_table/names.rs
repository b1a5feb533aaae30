//! What a column's name says by itself. Spellings are taken generously, and meanings strictly.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::meaning::{Doubt, Foreign, Meaning, Quantity, Stat};
use super::vocabulary::{SETTINGS, known_names};
use super::words::{Words, folded, is_in, ms_per, split};
use crate::formats::loadtest::latency::LatencyMetric;
use crate::text::did_you_mean;

/// No name of a figure has more bytes.
pub const LONGEST_FIGURE: usize = 80;
/// Objects that only gather fields, and add nothing to their names.
const CONTAINERS: &str = "metrics results result summary stats statistics aggregate aggregated aggregates overall data \
    performance perf client meta metadata info run benchmark bench env environment endpoint server engine system \
    hardware versions git load workload sweep timing timings counts";
/// Containers of what was asked for, in which a duration is only a plan.
const PLANS: &str = "config configuration cfg args arguments params parameters settings setup options";
/// A figure with one of these words is not one of the whole run, or was not measured.
const OF_A_PART: &str = "user gpu stream replica device watt dollar usd perrequest peak max min std var variance sum \
    cv iqr ci lower upper slo sla target threshold limit budget warmup baseline delta diff change speedup ratio \
    improvement good goodput server queue prefill normalized";
/// Names that a mapping is likely to mean, for a did-you-mean.
const USUAL_MEANINGS: &str = "ignore tag model dataset commit started_at finished_at request_rate max_concurrency \
    num_requests completed failed failed_share failed_pct duration_s requests_per_s sent_per_s output_tok_s \
    total_tok_s input_len output_len total_prompt_tokens total_output_tokens gpu_model gpu_count engine system workload";

pub fn meaning(name: &str) -> Meaning {
    let plain = plain_meaning(name);
    let inner = without_containers(name);
    if inner.len() == name.len() || matches!(plain, Meaning::Number(..) | Meaning::Tag(_)) {
        return plain;
    }
    let containers = name[..name.len() - inner.len()].split('.').map(folded).collect_vec();
    match plain_meaning(inner) {
        found if found.is_figure() && containers.iter().any(|container| container == "server") => Meaning::Unused,
        Meaning::Number(Quantity::Duration, _) | Meaning::Unclear(Doubt::Duration)
            if containers.iter().any(|container| is_in(PLANS, container)) =>
        {
            Meaning::Unused
        }
        Meaning::Other => plain,
        found => found,
    }
}

fn without_containers(mut name: &str) -> &str {
    while let Some((outer, inner)) = name.split_once('.')
        && (is_in(CONTAINERS, &folded(outer)) || is_in(PLANS, &folded(outer)))
    {
        name = inner;
    }
    name
}

/// The key of the tag that a column gives: `config.Max Num Seqs` is `max_num_seqs`.
pub fn tag_key(name: &str) -> String {
    let words = without_containers(name).split(|letter: char| !letter.is_alphanumeric());
    words.filter(|word| !word.is_empty()).join("_").to_lowercase()
}

fn plain_meaning(name: &str) -> Meaning {
    static KNOWN: LazyLock<HashMap<Words, Meaning>> = LazyLock::new(|| {
        let mut known = HashMap::new();
        for (names, meaning) in known_names() {
            known.extend(names.split(',').map(|name| (Words::of(name), meaning.clone())));
        }
        known
    });
    static BY_LETTERS: LazyLock<HashMap<String, &str>> =
        LazyLock::new(|| SETTINGS.split(' ').map(|setting| (folded(setting), setting)).collect());
    if let Some(&setting) = BY_LETTERS.get(&folded(name)) {
        return Meaning::Tag(setting.into());
    }
    let words = Words::of(name);
    if words.is_empty() {
        return Meaning::RowNumber;
    }
    if let Some(known) = KNOWN.get(&words).or_else(|| KNOWN.get(&words.without("utc"))) {
        return known.clone();
    }
    match KNOWN.get(&words.without("count results")) {
        Some(counted @ (Meaning::Number(..) | Meaning::Unclear(_) | Meaning::Foreign(Foreign::Gauge))) => {
            counted.clone()
        }
        _ => latency(&words).or_else(|| token_rate(&words)).or_else(|| duration(&words)).unwrap_or(Meaning::Other),
    }
}

fn metric(word: &str) -> Option<LatencyMetric> {
    LatencyMetric::ALL.into_iter().find(|metric| metric.name().strip_suffix("_ms") == Some(word))
}

/// `is_ranked` if the name says "percentile" or "%", so that a bare number is one.
fn stat(word: &str, is_ranked: bool) -> Option<Stat> {
    let percent = match (word.strip_prefix('p'), word.strip_suffix("th")) {
        _ if word == "mean" => return Some(Stat::Mean),
        (Some(digits), _) => match digits.strip_prefix("99").map(|rest| rest.trim_start_matches(['.', '_', 'p'])) {
            Some(fraction) => format!("99.{fraction}").parse().ok()?,
            None => digits.parse().ok()?,
        },
        (None, Some(digits)) => digits.parse().ok()?,
        (None, None) if is_ranked => word.parse().ok()?,
        (None, None) => return None,
    };
    if (1.0..=100.0).contains(&percent) { Some(Stat::Percentile(percent)) } else { None }
}

/// A metric, a statistic and a unit, in any order.
fn latency(words: &Words) -> Option<Meaning> {
    let is_ranked = words.has("percentile pct");
    let named = words.iter().filter_map(metric).exactly_one().ok();
    let metric = named.or(if words.has("latency") { Some(LatencyMetric::E2e) } else { None });
    let stat = words.iter().filter_map(|word| self::stat(word, is_ranked)).exactly_one().ok();
    let unit = words.iter().filter_map(ms_per).exactly_one().ok();
    let fillers = match metric {
        Some(LatencyMetric::Tpot | LatencyMetric::Itl) => "pertoken",
        Some(LatencyMetric::E2e) => "request perrequest total",
        _ => "",
    };
    let rest = words.without("latency time percentile pct results client overall completed").without(fillers);
    let n_known = usize::from(named.is_some()) + usize::from(stat.is_some()) + usize::from(unit.is_some());
    let is_all_known = rest.iter().count() == n_known;
    // Such as `99%` or `first_chunk_p50_ms`, but not a bare `mean`.
    let is_timed = stat.is_some() && (unit.is_some() || (is_all_known && stat != Some(Stat::Mean)));
    if metric.is_none() && !is_timed {
        return None;
    }
    Some(match (metric, stat, unit) {
        (_, Some(Stat::Percentile(100.0)), _) => Meaning::Unused,
        (Some(metric), Some(stat), Some(unit)) if is_all_known => {
            Meaning::Number(Quantity::Latency(metric, stat), unit)
        }
        _ if !is_all_known && words.has(&format!("{OF_A_PART} decode count unit units")) => Meaning::Unused,
        _ => Meaning::Unclear(Doubt::Latency { metric, stat, unit }),
    })
}

fn token_rate(words: &Words) -> Option<Meaning> {
    let is_of_tokens = words.has("token") && words.has("persecond");
    if !is_of_tokens && !words.has("throughput") {
        return None;
    }
    if words.has(OF_A_PART) || (words.has("input") && !words.has("output")) || words.iter().any(is_percentile) {
        return Some(Meaning::Unused);
    }
    // A mean throughput is over time, but a mean of tokens a second may be over requests.
    let fillers = if words.has("throughput") { "mean" } else { "" };
    let rest = words.without("token persecond throughput overall achieved results system").without(fillers);
    Some(match rest.iter().collect_vec()[..] {
        ["output"] | ["output", "total"] => Meaning::of(Quantity::OutputRate),
        ["total"] if words.has("token") => Meaning::of(Quantity::TotalRate),
        _ if words.has("token output") => Meaning::Unclear(Doubt::TokenRate),
        _ => Meaning::Unclear(Doubt::Throughput),
    })
}

fn is_percentile(word: &str) -> bool {
    matches!(stat(word, false), Some(Stat::Percentile(_)))
}

fn duration(words: &Words) -> Option<Meaning> {
    let is_duration = words.has("duration elapsed wall walltime wallclock")
        || (words.has("time") && words.has("total taken run benchmark test"));
    let rest = words.without("duration elapsed wall walltime wallclock clock time total taken for run benchmark bench");
    match rest.without("test tests achieved").iter().collect_vec()[..] {
        [] if is_duration => Some(Meaning::Unclear(Doubt::Duration)),
        [unit] if is_duration => Some(Meaning::Number(Quantity::Duration, ms_per(unit)? / 1e3)),
        _ => None,
    }
}

/// What a `[formats.NAME]` says that a column is: `ignore`, `tag`, or any name that leaves no doubt.
pub fn mapped_meaning(column: &str, written: &str) -> Result<Meaning> {
    match split(written).join("_").as_str() {
        "ignore" => return Ok(Meaning::Unused),
        "tag" => return Ok(Meaning::Tag(tag_key(column))),
        // In our own tables these are totals.
        "prompt_tokens" => return Ok(Meaning::of(Quantity::PromptTokens)),
        "output_tokens" => return Ok(Meaning::of(Quantity::OutputTokens)),
        _ => {}
    }
    match meaning(written) {
        Meaning::Unclear(doubt) => {
            bail!("`{written}` leaves a doubt: {} Write {}", doubt.question(), doubt.choices().join(" or "))
        }
        Meaning::Other | Meaning::Unused | Meaning::RowNumber | Meaning::Foreign(_) => {
            let latencies = itertools::iproduct!(["ttft", "tpot", "itl", "e2e"], ["ms", "s"], ["mean", "p50", "p99"]);
            let latencies = latencies.map(|(metric, unit, stat)| format!("{metric}_{unit}_{stat}")).collect_vec();
            let known = USUAL_MEANINGS.split(' ').chain(latencies.iter().map(String::as_str));
            let help = "; write one such as ttft_ms_p99, output_tok_s, max_concurrency, tag or ignore";
            bail!("`{written}` is no meaning of a column{}", did_you_mean(written, known).unwrap_or(help.into()))
        }
        known => Ok(known),
    }
}
