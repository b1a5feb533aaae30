//! genai-bench: a folder with a file for each scenario and concurrency, and one that describes the experiment.

use std::sync::LazyLock;

use anyhow::{Result, bail};
use itertools::Itertools;
use regex::Regex;

use crate::formats::format::Identity;
use crate::formats::json::has_keys;
use crate::formats::loadtest::harness::{
    Companion, Content, Harness, HarnessFile, ItemShape, Items, Mapping, ObjectKind, Objects, RequestList,
    ResultMapping, ResultRow, SharedFile, Traits,
};
use crate::formats::loadtest::latency::{Distribution, Latencies};
use crate::formats::loadtest::lookup::{Json, parsed};
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, ReportedRun, empty_share, file_name, folder_of};
use crate::stats::ratio;
use crate::table::Text;

pub const HARNESS: Harness = Harness {
    name: "genai_bench",
    files: &[HarnessFile::Shared(SharedFile {
        dataset: "genai_bench",
        version: 1,
        // Each folder needs its own description, even if it equals another's.
        identity: Identity::Observation(|path, _| folder_of(path).into()),
        recognise: |head| {
            has_keys(head, &["aggregated_metrics", "num_concurrency"]) || has_keys(head, &EXPERIMENT_KEYS)
        },
        content: Content::Results,
    })],
    objects: Some(Objects::Flat {
        identify,
        request_lists: &[RequestList { key: "individual_request_metrics", item: ItemShape::Object }],
    }),
    mapping: Mapping::Results(ResultMapping {
        run,
        requests: Some(requests),
        companion: Some(Companion { kind: EXPERIMENT, complete: add_experiment }),
    }),
    traits: Traits { is_default_name: |name| DEFAULT_NAME.is_match(name), ..Traits::NONE },
};

const EXPERIMENT: &str = "genai_bench_experiment";
const EXPERIMENT_KEYS: [&str; 3] = ["api_backend", "traffic_scenario", "max_time_per_run_s"];

/// Such as `D100_100_text-to-text_num_concurrency_4_time_62s.json`.
static DEFAULT_NAME: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^[A-Z][0-9].*_(concurrency|batch_size)_[0-9]+_time_[0-9]+s\.json$").expect("a valid pattern")
});

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    if object.at("aggregated_metrics").has("num_concurrency") {
        return Ok(Some(ObjectKind::Result));
    }
    Ok(if EXPERIMENT_KEYS.iter().all(|key| object.has(key)) { Some(ObjectKind::Companion(EXPERIMENT)) } else { None })
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let metrics = row.result.at("aggregated_metrics");
    let stats = metrics.at("stats");
    let unit_ms = unit_ms(row.result)?;
    let per_minute = metrics.at("requests_per_minute").number();
    let mut run = ReportedRun {
        load: metrics.at("num_concurrency").count().map(|clients| Load::new(None, Some(clients))),
        completed: metrics.at("num_completed_requests").count(),
        failed: metrics.at("num_error_requests").count(),
        commonest_error: commonest_error(metrics.at("error_codes_frequency")),
        duration_s: metrics.at("run_duration").number().filter(|&seconds| seconds > 0.0),
        requests_per_s: metrics.at("requests_per_second").number().or(per_minute.map(|rate| rate / 60.0)),
        latencies: Latencies {
            ttft: distribution(stats.at("ttft"), unit_ms),
            tpot: distribution(stats.at("tpot"), unit_ms),
            e2e: distribution(stats.at("e2e_latency"), unit_ms),
            ..Latencies::default()
        },
        ..ReportedRun::default()
    };
    let has_output = has_output(row.result);
    let output_mean = stats.at("num_output_tokens.mean").number().filter(|_| has_output);
    run.fill_totals(stats.at("num_input_tokens.mean").number(), output_mean);
    if has_output {
        run.empty_share = empty_share(stats.at("num_output_tokens").members());
    }
    if leaves_requests_out(stats, run.completed) {
        run.notes.push("Its latencies leave out the warm-up and cool-down. Its token rates count every request.");
    } else {
        run.output_tok_s = metrics.at("mean_output_throughput_tokens_per_s").number().filter(|_| has_output);
        run.total_tok_s = metrics.at("mean_total_tokens_throughput_tokens_per_s").number();
    }
    if let Some(scenario) = metrics.at("scenario").text() {
        add_scenario(&mut run, scenario);
    }
    if metrics.at("batch_size").count() > Some(1) {
        run.add_metadata("batch_size", metrics.at("batch_size"));
    }
    Ok(run)
}

/// The milliseconds in the file's unit of latency. `run_duration` is in seconds whatever that is.
fn unit_ms(result: Json) -> Result<f64> {
    match result.at("_time_unit").text().as_deref() {
        None | Some("s") => Ok(1e3),
        Some("ms") => Ok(1.0),
        Some(other) => bail!("this run is left out: its `_time_unit` is `{other}`, and not `s` or `ms`"),
    }
}

/// Embeddings, rankings, pictures and speech have no output tokens, and so no pace, which it writes as 0.
fn has_output(result: Json) -> bool {
    result.at("aggregated_metrics.stats.tpot.max").number() != Some(0.0)
}

/// With `--warmup-ratio` or `--cooldown-ratio` it divides the tokens of some requests by the time of all.
fn leaves_requests_out(stats: Json, completed: Option<i64>) -> bool {
    let figure = |name: &str| stats.at("num_input_tokens").at(name).number();
    let summed = figure("sum").zip(figure("mean")).and_then(|(sum, mean)| ratio(sum, mean));
    summed.zip(completed).is_some_and(|(summed, completed)| summed.round() < completed as f64)
}

fn commonest_error(by_code: Json) -> Option<Text> {
    let (code, _) = by_code.members().max_by_key(|(_, times)| times.count())?;
    Some(format!("status {code}").into())
}

fn distribution(statistics: Json, unit_ms: f64) -> Distribution {
    let mut distribution = Distribution::default();
    for (name, value) in statistics.members() {
        distribution.add(name, value.number().map(|value| value * unit_ms));
    }
    distribution
}

/// `D(in,out)` is fixed, `N(in,deviation)/(out,deviation)` normal, and `U(least,most)/(least,most)` or `U(in,out)`
/// uniform. Any other scenario, such as one of pictures, stands for the dataset.
fn add_scenario(run: &mut ReportedRun, scenario: Text) {
    let numbers = scenario.split(['(', ',', ')']).filter_map(|part| part.trim().parse::<u32>().ok().map(f64::from));
    let (prompt, output) = match (scenario.get(..2), numbers.collect_vec().as_slice()) {
        (Some("D("), &[prompt, output]) | (Some("N("), &[prompt, _, output, _]) => (prompt, output),
        (Some("U("), &[prompt, output]) => (prompt / 2.0, output / 2.0),
        (Some("U("), &[shortest, longest, fewest, most]) => ((shortest + longest) / 2.0, (fewest + most) / 2.0),
        _ => {
            run.dataset = Some(scenario).filter(|scenario| scenario != "dataset");
            return;
        }
    };
    (run.asked_prompt_tokens, run.asked_output_tokens) = (Some(prompt), Some(output));
}

fn add_experiment(run: &mut ReportedRun, experiment: Json) {
    run.served_model = experiment.first(&["model", "api_model_name"]).text();
    if let Some(path) = experiment.at("dataset_path").text() {
        run.dataset.get_or_insert(file_name(&path).into());
    }
    let described = [
        ("engine", "server_engine"),
        ("engine_version", "server_version"),
        ("gpu_model", "server_gpu_type"),
        ("gpu_count", "server_gpu_count"),
    ];
    for (tag, key) in described {
        if let Some(value) = experiment.at(key).text() {
            run.looked_up.insert(tag.into(), if tag == "engine" { value.to_lowercase() } else { value.into() });
        }
    }
}

fn requests<'a>(result: Json, items: Items<'a>) -> Box<dyn Iterator<Item = ReportedRequest> + 'a> {
    let (unit_ms, has_output) = (unit_ms(result).ok(), has_output(result));
    Box::new(items.map(move |item| {
        let request = parsed(&item.item_json);
        let request = Json(&request);
        let time = |key: &str| Some(request.at(key).number()? * unit_ms?);
        let error = ["error_code", "error_message"].into_iter().filter_map(|key| request.at(key).text()).join(" ");
        ReportedRequest {
            source_line: item.source_line,
            ok: Some(!request.at("error_code").exists()),
            prompt_tokens: request.at("num_input_tokens").count(),
            output_tokens: request.at("num_output_tokens").count().filter(|_| has_output),
            error: if error.is_empty() { None } else { Some(error.into()) },
            ..ReportedRequest::default()
        }
        .timed(Timings {
            ttft_ms: time("ttft"),
            e2e_ms: time("e2e_latency"),
            tpot_ms: time("tpot"),
            last_token_ms: None,
        })
    }))
}
