//! llm-d's benchmark reports, which restate one run of another harness and add the stack that served it.

use anyhow::{Result, bail, ensure};
use chrono::DateTime;
use itertools::Itertools;

use crate::digest;
use crate::formats::json::{has_any_key, has_key, has_keys, has_text};
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::latency::{Distribution, Latencies};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{Load, ReportedRun, empty_share, unix_time};
use crate::formats::loadtest::yaml;
use crate::table::Text;

pub const HARNESS: Harness = Harness {
    name: "llm_d",
    files: &[HarnessFile::new("llm_d", 1, Content::Report, is_json_report), yaml::file(is_yaml_report)],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits {
        is_default_name: |name| name.starts_with("benchmark_report") && name.contains("_lifecycle_"),
        ..Traits::NONE
    },
};

/// Where 0.2 has the figures, and where 0.1 has.
const FIGURES: &[&str] = &["results.request_performance.aggregate", "metrics"];
const TOOL: &[&str] = &["scenario.load.standardized.tool", "scenario.load.name"];
const STAGE: &[&str] = &["scenario.load.standardized.stage", "scenario.load.metadata.stage"];
/// The settings of the harness that ran.
const SETTINGS: &[&str] = &["scenario.load.native.config", "scenario.load.args"];

/// The report's JSON Schema has all its keys too.
fn is_json_report(head: &[u8]) -> bool {
    has_keys(head, &["scenario", "requests", "throughput"])
        && has_any_key(head, &["request_performance", "input_length"])
        && !has_key(head, "$defs")
}

fn is_yaml_report(head: &[u8]) -> bool {
    (yaml::has_top_keys(head, &["results"]) && has_text(head, "request_performance:"))
        || (yaml::has_top_keys(head, &["metrics", "scenario"]) && has_text(head, "input_length:"))
}

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    let is_report = object.at("results").has("request_performance")
        || (object.has("scenario") && object.at("metrics.requests").has("input_length"));
    if !is_report {
        return Ok(None);
    }
    // The third number only adds fields.
    let version = object.at("version").text().unwrap_or_default();
    ensure!(
        ["", "0.1", "0.2"].contains(&version.split('.').take(2).join(".").as_str()),
        "llm-d report version {version} is not supported (known: 0.1, 0.2); a benchlake that supports it will load the file"
    );
    let is_of_sessions =
        object.at("scenario.load.metadata.file_type").text().is_some_and(|kind| kind.starts_with("session"));
    if is_of_sessions || object.first(TOOL).text().is_some_and(|tool| tool == "nop") {
        let reason = "this llm-d report is of sessions or of a start-up, and not of requests";
        return Ok(Some(ObjectKind::NotARun { kind: "llm_d_other", reason }));
    }
    Ok(Some(ObjectKind::Result))
}

fn run(row: &ResultRow) -> Result<ReportedRun> {
    let report = row.result;
    let figures = report.first(FIGURES);
    let requests = figures.at("requests");
    let rate = |names: &[&str]| figures.at("throughput").first(names).number();
    let (sent, failed) = (requests.at("total").count(), requests.at("failures").count());
    let unsuccessful = failed.unwrap_or(0) + requests.at("incomplete").count().unwrap_or(0);
    let mut run = ReportedRun {
        load: load(report, sent),
        num_requests: sent,
        completed: sent.map(|sent| sent - unsuccessful).filter(|&completed| completed >= 0),
        failed,
        empty_share: empty_share(requests.at("output_length").members()),
        requests_per_s: rate(&["request_rate.mean", "requests_per_sec"]),
        output_tok_s: rate(&["output_token_rate.mean", "output_tokens_per_sec"]),
        total_tok_s: rate(&["total_token_rate.mean", "total_tokens_per_sec"]),
        latencies: latencies(figures.at("latency"), report.first(TOOL).text())?,
        report: Report::of(ReportKind::Wrapper),
        ..ReportedRun::default()
    };
    run.fill_totals(requests.at("input_length.mean").number(), requests.at("output_length.mean").number());
    add_times(&mut run, report);
    add_stack(&mut run, report);
    if report.first(&["scenario.load.standardized.parallelism", "scenario.load.metadata.load_parallel"]).count()
        > Some(1)
    {
        run.notes
            .push("It is one of several load generators that ran at once, and has only its own share of the load.");
    }
    Ok(run)
}

/// Each harness's metrics keep their own names. What AIPerf and GuideLLM call inter-token latency is our TPOT.
fn latencies(latency: Json, tool: Option<Text>) -> Result<Latencies> {
    let of = |name: &str| distribution(latency, name);
    let (tpot, itl) = match tool.as_deref() {
        Some("aiperf" | "guidellm") => (of("inter_token_latency")?, Distribution::default()),
        _ => (of("time_per_output_token")?, of("inter_token_latency")?),
    };
    Ok(Latencies { ttft: of("time_to_first_token")?, tpot, itl, e2e: of("request_latency")? })
}

fn distribution(latency: Json, name: &str) -> Result<Distribution> {
    let mut distribution = Distribution::default();
    let statistics = latency.at(name);
    if !statistics.exists() {
        return Ok(distribution);
    }
    let unit_ms = match statistics.at("units").text().as_deref() {
        Some("s" | "s/token") => 1e3,
        Some("ms" | "ms/token") => 1.0,
        Some(other) => bail!("this run is left out: `{other}`, the unit of `{name}`, is not a unit of time"),
        None => bail!("this run is left out: `{name}` has no `units`"),
    };
    for (statistic, value) in statistics.members() {
        // `p99p9` is the 99.9th percentile.
        let percentile = statistic.strip_prefix('p').map(|digits| format!("p{}", digits.replace('p', ".")));
        distribution.add(percentile.as_deref().unwrap_or(statistic), value.number().map(|value| value * unit_ms));
    }
    Ok(distribution)
}

fn load(report: Json, sent: Option<i64>) -> Option<Load> {
    let settings = report.first(SETTINGS);
    let stage = report.first(STAGE).count().unwrap_or(0).to_string();
    let profiling = settings.at("phases").items().find(|phase| *phase.at("name").0 == "profiling");
    // As 0.2 puts it, and then as inference-perf, AIPerf and vLLM do.
    let places = [
        report.at("scenario.load.standardized"),
        settings.at("load.stages").at(&stage),
        profiling.unwrap_or(settings.at("loadgen")),
        settings,
    ];
    for place in places {
        let rate = ["rate_qps", "request_rate", "rate"].into_iter().find(|key| place.has(key));
        let concurrency = place.first(&["concurrency", "concurrency_level", "max_concurrency"]).count();
        // GuideLLM's `rate` is a list, whose meaning depends on its profile.
        if concurrency.is_some() || rate.is_some_and(|key| !place.at(key).0.is_array() && !place.has("profile")) {
            let rate = rate.and_then(|key| place.at(key).number());
            // A stage of fixed concurrency gives its number of requests as its rate.
            let is_count = concurrency.is_some() && rate == sent.map(|sent| sent as f64);
            return Some(Load::new(if is_count { None } else { rate }, concurrency));
        }
    }
    guidellm_load(settings, &stage)
}

fn guidellm_load(settings: Json, stage: &str) -> Option<Load> {
    let level = settings.at("rate").at(stage);
    match settings.at("profile").text()?.as_str() {
        "constant" | "poisson" => Some(Load::new(Some(level.number()?), None)),
        "concurrent" => Some(Load::new(None, Some(level.count()?))),
        _ => None,
    }
}

/// `run.time` is of the whole experiment, and 0.1's duration may be only the time of sending. So the count over the
/// rate is the better duration, where there is one.
fn add_times(run: &mut ReportedRun, report: Json) {
    if report.first(STAGE).count().unwrap_or(0) == 0 {
        let start = report.at("run.time.start").text().and_then(|start| DateTime::parse_from_rfc3339(&start).ok());
        run.started_at_utc = start.map(|start| start.to_utc());
    }
    // For the other harnesses this is their end, in an unknown zone.
    if report.first(TOOL).text().is_some_and(|tool| tool == "guidellm") {
        run.started_at_utc = report.at("metrics.time.start").number().and_then(unix_time).or(run.started_at_utc);
    }
    if run.requests_per_s.is_none() {
        let is_one_stage = report.first(SETTINGS).at("load.stages").items().count() == 1;
        let whole = report.at("run.time.duration").text().filter(|_| is_one_stage);
        let whole_s = whole.and_then(|duration| duration.strip_prefix("PT")?.strip_suffix('S')?.parse::<f64>().ok());
        run.duration_s = report.at("metrics.time.duration").number().or(whole_s).filter(|&seconds| seconds > 0.0);
    }
}

/// Some equal instances of an engine.
struct Workers<'a> {
    role: Option<Text>,
    replicas: i64,
    accelerator: Json<'a>,
}

impl Workers<'_> {
    fn all(report: Json<'_>) -> Vec<Workers<'_>> {
        let stack = report.at("scenario.stack").items().map(|component| component.at("standardized"));
        let engines = stack.filter(|component| component.has("accelerator")).map(|engine| Workers {
            role: engine.at("role").text(),
            replicas: engine.at("replicas").count().unwrap_or(1),
            accelerator: engine.at("accelerator"),
        });
        let host = report.at("scenario.host");
        let hosts = host.at("type").items().zip(host.at("accelerator").items());
        engines
            .chain(hosts.map(|(role, accelerator)| Workers { role: role.text(), replicas: 1, accelerator }))
            .collect()
    }

    /// `count` is of one pod, and an instance with data parallelism may span several.
    fn gpus(&self) -> Option<f64> {
        let degree = |key: &str| self.accelerator.at("parallelism").at(key).number().unwrap_or(1.0);
        let count = self.accelerator.at("count").number().filter(|&count| count > 0.0)?;
        Some(count * degree("workers").max(1.0) * self.replicas as f64)
    }
}

fn add_stack(run: &mut ReportedRun, report: Json) {
    let stack = || report.at("scenario.stack").items();
    let settings = report.first(SETTINGS);
    run.served_model = stack()
        .find_map(|component| component.at("standardized.model.name").text())
        .or(report.at("scenario.model.name").text())
        .filter(|model| model != "unknown")
        .or(settings.first(&["server.model_name", "endpoint.model_names.0", "models.items.0.name"]).text());
    run.dataset = settings.at("data.type").text();
    run.add_metadata("engine", settings.at("server.type"));

    let workers = Workers::all(report);
    let shared =
        |path: &str| workers.iter().map(|workers| workers.accelerator.at(path).text()).all_equal_value().ok()?;
    for (tag, path) in [("gpu_model", "model"), ("tp", "parallelism.tp")] {
        run.metadata.extend(shared(path).map(|value| (tag.into(), value.into())));
    }
    if let Some(gpus @ 1.0..) = workers.iter().map(Workers::gpus).sum::<Option<f64>>() {
        run.metadata.insert("gpu_count".into(), gpus.to_string());
    }
    let in_role = |role: &str| {
        let alike = workers.iter().filter(|workers| workers.role.as_deref() == Some(role));
        alike.fold(0, |sum, workers| workers.replicas.saturating_add(sum))
    };
    if in_role("prefill") > 0 {
        run.metadata.insert("prefill_workers".into(), in_role("prefill").to_string());
        run.metadata.insert("decode_workers".into(), in_role("decode").to_string());
    }
    // Stacks that differ only in their router or their flags are different systems.
    let configurations = stack().filter_map(|component| component.at("metadata.cfg_id").text()).sorted().collect_vec();
    if !configurations.is_empty() {
        run.server.settings.insert("stack".into(), digest::short(&configurations));
    }
}
