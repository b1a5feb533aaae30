//! What a column's name says by itself. Spellings are taken generously, and meanings strictly.

use std::collections::HashMap;
use std::sync::LazyLock;

use anyhow::{Result, bail};
use itertools::Itertools;

use super::meaning::{Doubt, Foreign, Meaning, Moment, Quantity, Stat};
use super::words::{Words, folded, is_in, ms_per, split};
use crate::formats::loadtest::latency::LatencyMetric;
use crate::text::did_you_mean;

/// Objects that only gather fields, and add nothing to their names.
const CONTAINERS: &str = "metrics results result summary stats statistics aggregate aggregated aggregates overall data \
    performance perf client meta metadata info run benchmark bench env environment endpoint server engine system \
    hardware versions git load workload sweep timing timings counts";
/// Containers of what was asked for, in which a duration is only a plan.
const PLANS: &str = "config configuration cfg args arguments params parameters settings setup options";
/// A figure with one of these words is not one of the whole run, or was not measured.
const OF_A_PART: &str = "user gpu stream replica device watt dollar usd perrequest peak max min std var variance sum \
    cv iqr ci lower upper slo sla target threshold limit budget warmup baseline delta diff change speedup ratio \
    improvement good goodput server queue prefill decode normalized";
/// Names that a mapping is likely to mean, for a did-you-mean.
const USUAL_MEANINGS: &str = "ignore tag model dataset commit started_at finished_at request_rate max_concurrency \
    num_requests completed failed failed_share failed_pct duration_s requests_per_s sent_per_s output_tok_s \
    total_tok_s input_len output_len total_prompt_tokens total_output_tokens gpu_model gpu_count engine system workload";

/// Names, which commas part, and their meaning. Order and spelling within a name are free: see [`Words`].
fn known_names() -> Vec<(&'static str, Meaning)> {
    use Quantity::*;
    let tag = |key: &str| Meaning::Tag(key.into());
    vec![
        (
            "requests/s, request throughput, request throughput (req/s), throughput (req/s), throughput rps, \
             request throughput rps, achieved rps, achieved rate, achieved request rate, achieved req/s, \
             completed rps, completed req/s, mean request throughput, request throughput/s",
            Meaning::of(RequestsPerS),
        ),
        (
            "requests/min, completed requests/min, count completed requests/min",
            Meaning::Number(RequestsPerS, 1.0 / 60.0),
        ),
        ("sent/s", Meaning::of(SentPerS)),
        ("rps, mean rps", Meaning::Unclear(Doubt::RequestRate)),
        (
            "rate, request rate, target rate, target request rate, target rps, rate rps, request rate rps, \
             request rate (req/s), rate (req/s), target req/s, traffic request rate, request rate configured rps, \
             target load rps, target rate rps, load rps",
            Meaning::of(RequestRate),
        ),
        (
            "concurrency, max concurrency, concurrent requests, max concurrent requests, max request concurrency, \
             request concurrency, concurrent users, users, virtual users, parallel, parallel requests, c, \
             concurrency level, target concurrency, client concurrency, concurrency limit",
            Meaning::of(Concurrency),
        ),
        ("requests, total requests, sent, requests sent, requests started, requests attempted", Meaning::of(Sent)),
        ("completed, completed requests, total completed, total completed requests", Meaning::of(Completed)),
        ("failed, failed requests, total failed, total failed requests", Meaning::of(Failed)),
        ("failed share, failed fraction, failed ratio", Meaning::of(FailedShare)),
        ("failed %, failed rate %", Meaning::Number(FailedShare, 0.01)),
        ("failed rate, request failed rate", Meaning::Unclear(Doubt::FailedShare)),
        ("completed share, completed fraction, completed ratio", Meaning::of(CompletedShare)),
        ("completed %, completed rate %", Meaning::Number(CompletedShare, 0.01)),
        ("completed rate, request completed rate", Meaning::Unclear(Doubt::CompletedShare)),
        ("total input tokens, total input, input tokens sum", Meaning::of(PromptTokens)),
        ("total output tokens, total output, output tokens sum", Meaning::of(OutputTokens)),
        ("input tokens", Meaning::Unclear(Doubt::PromptTokens)),
        ("output tokens", Meaning::Unclear(Doubt::OutputTokens)),
        (
            "mean input tokens, mean input length, mean isl, input tokens per request, mean input tokens per request, \
             mean input sequence length",
            Meaning::of(PromptMean),
        ),
        (
            "mean output tokens, mean output length, mean osl, output tokens per request, \
             mean output tokens per request, mean output sequence length",
            Meaning::of(OutputMean),
        ),
        (
            "input length, isl, random input length, input sequence length, input token length, target input tokens, \
             target input length, planned input tokens, input size",
            Meaning::of(PromptLength),
        ),
        (
            "output length, osl, random output length, output sequence length, output token length, max tokens, \
             max new tokens, max output tokens, max output length, target output tokens, target output length, \
             planned output tokens, output size",
            Meaning::of(OutputLength),
        ),
        ("seed, random seed", Meaning::of(Seed)),
        ("model, model id, model name, served model, served model name, model path, llm", Meaning::Model),
        ("dataset, dataset name", Meaning::Dataset),
        ("start, start at, start time, start timestamp, start date", Meaning::Time(Moment::Start)),
        ("end, end at, end time, end timestamp, finished at", Meaning::Time(Moment::End)),
        (
            "date, time, timestamp, time stamp, datetime, date time, ts, created, created at, run date, run at, \
             run time, run timestamp, test date, generated at, recorded at, when, day",
            Meaning::Time(Moment::Unsaid),
        ),
        ("status, run status, state, outcome", Meaning::Status),
        (
            "run id, id, job id, test id, experiment id, run name, file, filename, file name, source file, result file, \
             result filename, json file, log, log file, path, result path, result dir, output dir, output file",
            Meaning::RunName,
        ),
        ("commit, git commit, commit sha, commit hash, commit id, git sha, git hash, sha, git rev", tag("commit")),
        ("engine, engine name, framework, serving engine, inference engine, serving framework", tag("engine")),
        ("rep, repeat, repetition, trial, iteration, iter, run number, round, attempt, repeat index", tag("rep")),
        ("usd/hr, price usd/hr, cost usd/hr, pod usd/hr, instance usd/hr, hourly usd", tag("price_per_hr_usd")),
        ("usd/gpu hr, price usd/gpu hr, cost usd/gpu hr", tag("price_per_gpu_hr_usd")),
        (
            "request id, request index, request idx, prompt id, prompt index, prompt idx, prompt, prompt text, \
             response, generated text, finish reason, status code, sample id",
            Meaning::Foreign(Foreign::Request),
        ),
        (
            "loss, train loss, training loss, eval loss, val loss, lr, learning rate, grad norm, global step",
            Meaning::Foreign(Foreign::TrainingStep),
        ),
        (
            "window, window start, window start s, window end, window end s, interval, interval start, bucket, tick, \
             t, t s, second",
            Meaning::Foreign(Foreign::Interval),
        ),
        ("running, waiting, requests running, requests waiting", Meaning::Foreign(Foreign::Gauge)),
        ("index, idx, row, #, no, unnamed 0, run index, source line", Meaning::RowNumber),
        (
            "tokenizer, tokenizer id, endpoint type, uuid, schema version, tokens, total tokens, system id, harness, \
             source sha 256, requests sha 256, requests file, identified by, percentile method, model family, tags, \
             is unbounded, is zone assumed, is pace per chunk, failures/s, unit, units",
            Meaning::Unused,
        ),
    ]
}

/// Settings of a system, which are tags under their own names.
const SETTINGS: &str = "system workload gpu gpus gpu_model gpu_name gpu_type gpu_count num_gpus n_gpus hardware \
    engine_version tp tp_size tensor_parallel tensor_parallel_size pp pp_size pipeline_parallel pipeline_parallel_size \
    dp dp_size data_parallel data_parallel_size ep ep_size prefill_workers decode_workers replicas quantization quant \
    precision dtype kv_cache_dtype max_num_seqs max_num_batched_tokens max_model_len max_running_requests \
    max_batch_size gpu_memory_utilization gpu_mem_util mem_fraction_static enable_prefix_caching \
    enable_chunked_prefill enforce_eager attention_backend num_speculative_tokens";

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
    match KNOWN.get(&words.without("count")) {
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
    let rest = words.without("latency time percentile pct results client overall").without(fillers);
    let n_known = usize::from(named.is_some()) + usize::from(stat.is_some()) + usize::from(unit.is_some());
    let is_all_known = rest.iter().count() == n_known;
    if metric.is_none() && !(stat.is_some() && is_all_known && (stat != Some(Stat::Mean) || words.iter().count() > 1)) {
        return None;
    }
    Some(match (metric, stat, unit) {
        (_, Some(Stat::Percentile(100.0)), _) => Meaning::Unused,
        (Some(metric), Some(stat), Some(unit)) if is_all_known => {
            Meaning::Number(Quantity::Latency(metric, stat), unit)
        }
        _ if !is_all_known && words.has(&format!("{OF_A_PART} count unit units")) => Meaning::Unused,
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
