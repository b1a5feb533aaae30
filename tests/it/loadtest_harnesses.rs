//! Versions and layouts that the corpus lacks.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_rows, findings, lines, loaded, requests, summaries, vllm, with};
use crate::support::Project;

#[test]
fn vllm_words_become_ours() {
    let detailed = vllm(json!({
        "num_prompts": 100, "completed": 60, "request_rate": 1e9, "input_lens": [5, 5, 5], "output_lens": [11, 1, 0],
        "ttfts": [1.0, 0.0, 0.0], "itls": [[0.06, 0.04], [], []], "errors": ["", "", ""],
    }));
    let seconds =
        json!({"model_id": "demo/small", "completed": 9, "duration": 3, "median_ttft": 0.031, "p99_tpot": 0.02});
    let files = [("a.json", detailed.to_string()), ("b.json", seconds.to_string())];
    let project = loaded("[time_zones]\n\"in/**\" = \"Asia/Tokyo\"", &files);
    assert_rows(
        &summaries(&project),
        json!([
            {"failed": 40, "request_rate": null, "ttft_ms_p50": 31, "started_at_utc": "2026-03-01T03:00:00", "is_zone_assumed": false},
            {"failed": null, "ttft_ms_p50": 31, "tpot_ms_p99": 20, "requests_per_s": 3},
        ]),
    );
    assert_rows(
        &requests(&project),
        json!([
            {"ok": true, "ttft_ms": 1000, "tpot_ms": 10, "e2e_ms": 1100},
            {"ok": true, "ttft_ms": null, "tpot_ms": null},
            {"ok": false, "ttft_ms": null, "e2e_ms": null},
        ]),
    );
}

#[test]
fn a_run_written_twice_counts_once_under_any_path() {
    let run = |rate: u32| vllm(json!({"request_rate": rate, "output_lens": [2], "ttfts": [0.1], "itls": [[0.1]]}));
    let swept = |rate: u32| with(run(rate), json!({"run_number": 0, "max_num_seqs": 4}));
    let pytorch =
        json!([{"benchmark": {"name": "vLLM"}, "metric": {"benchmark_values": [31.0], "extra_info": run(1)}}]);
    let project = loaded(
        "",
        &[
            ("run=0.json", run(1).to_string()),
            ("summary.json", serde_json::to_string_pretty(&[swept(1), swept(2)]).unwrap()),
            ("appended.json", lines(&[swept(2), swept(3), swept(3)])),
            ("run.pytorch.json", pytorch.to_string()),
        ],
    );
    let ids = "SELECT run_id, request_rate FROM silver_sweep_summaries ORDER BY request_rate";
    assert_rows(&project.sql(ids), json!([{"request_rate": 1}, {"request_rate": 2}, {"request_rate": 3}]));
    assert_eq!(requests(&project).len(), 3);
    assert!(project.read("gold/gold_report.md").contains("run.pytorch.json"));
    assert_eq!(loaded("", &[("other.txt", lines(&[swept(3), swept(2), swept(1)]))]).sql(ids), project.sql(ids));
}

fn guidellm(version: Value, strategy: Value) -> Value {
    let statistic =
        |median: f64| json!({"successful": {"mean": median, "median": median, "percentiles": {"p99": median}}});
    let request = |start: f64| {
        json!({"request_start_time": start, "request_end_time": start + 1.1, "request_latency": 1.1, "output_tokens": 11,
            "time_to_first_token_ms": 1000.0, "inter_token_latency_ms": 10.0, "time_per_output_token_ms": 100.0})
    };
    json!({"metadata": {"version": version}, "config": {"data": [{"prompt_tokens": 8, "output_tokens": 11}]}, "benchmarks": [{
        "type_": "generative_benchmark", "start_time": 1_770_000_010.0, "end_time": 1_770_000_040.0, "duration": 30.0,
        "config": {"backend": {"model": "demo/small"}, "strategy": strategy},
        "metrics": {"request_totals": {"successful": 1, "errored": 0, "incomplete": 1, "total": 2},
            "time_to_first_token_ms": statistic(1000.0), "inter_token_latency_ms": statistic(10.0),
            "time_per_output_token_ms": statistic(100.0), "request_latency": statistic(1.1)},
        "requests": {"successful": [request(1_770_000_000.0), request(1_770_000_020.0)], "incomplete": [request(1_770_000_039.5)]},
    }]})
}

#[test]
fn guidellm_is_read_from_json_and_yaml_without_its_warm_up() {
    let poisson = guidellm(json!(2), json!({"type_": "poisson", "rate": 2.5}));
    let project = loaded(
        "",
        &[
            ("a.json", poisson.to_string()),
            ("b.yaml", serde_norway::to_string(&poisson).unwrap()),
            ("c.yaml", serde_norway::to_string(&guidellm(Value::Null, json!({"type_": "throughput"}))).unwrap()),
        ],
    );
    let shared =
        json!({"tpot_ms_p50": 10, "e2e_ms_p50": 1100, "completed": 1, "failed": 0, "planned_output_tokens": 11});
    let runs = [json!({"request_rate": 2.5}), json!({"request_rate": null, "source_line": null})];
    assert_rows(&summaries(&project), json!(runs.map(|run| with(shared.clone(), run))));
    let listed = [json!({"ok": true, "tpot_ms": 10}), json!({"ok": null, "e2e_ms": null})];
    assert_rows(&requests(&project), json!([listed.clone(), listed].concat()));
}

#[test]
fn an_unknown_version_is_rejected_with_its_reason() {
    let project = Project::new();
    project.write(
        "in/a.json",
        serde_json::to_string(&json!({"schema_version": "2.0", "aiperf_version": "3", "input_config": {}})).unwrap(),
    );
    project.write("in/b.yaml", serde_norway::to_string(&guidellm(json!(3), json!({}))).unwrap());
    project.write("in/c.json", guidellm(json!(3), json!({})).to_string());
    project.write("in/d.json", json!({"version": "2030-01-01", "results_num_completed_requests": 1}).to_string());
    project.write("in/good.json", vllm(json!({})).to_string());
    project.benchlake(["run", "--strict", "in"]).exits(1);
    let rejected = |reason: &str| json!({"status": "rejected", "reason": reason});
    assert_rows(
        &project.sql("SELECT status, reason FROM bronze_ingest_log ORDER BY source_file"),
        json!([rejected("AIPerf schema version 2.0"), rejected("GuideLLM schema version 3"), rejected("GuideLLM schema version 3"),
            rejected("llmperf schema version 2030-01-01"), {"status": "loaded"}]),
    );
    assert_eq!(summaries(&project).len(), 1);
}

#[test]
fn aiperf_layouts_and_units() {
    let early = json!({
        "records": {"ttft": {"unit": "ns", "p50": 31e6}, "request_latency": {"unit": "sec", "avg": 1.1}, "request_count": {"avg": 3.0}},
        "input_config": {"endpoint": {"model_names": ["demo/small"]}, "loadgen": {"request_rate": 4}},
        "error_summary": [{"error_details": {"code": 429, "message": "busy"}, "count": 2}, {"count": 1}],
    });
    let row = |phase: &str, start_ns: u64| {
        json!({"metadata": {"worker_id": "w", "credit_phase": phase, "timestamp_ns": start_ns}, "error": null,
            "metrics": {"ttft": {"value": 31, "unit": "ms"}, "request_latency": {"value": 2, "unit": "sec"}}})
    };
    let genai = json!({"request_latency": {"unit": "ms", "avg": 5}, "request_count": {"avg": 10}, "request_throughput": {"avg": 2},
        "input_config": {"model_names": ["demo/large"], "perf_analyzer": {"stimulus": {"concurrency": 3}}}});
    let project = loaded(
        "",
        &[
            (
                "a/rows.jsonl",
                lines(&[row("warmup", 1_770_000_000_000_000_000), row("profiling", 1_770_000_060_000_000_000)]),
            ),
            ("a/summary.json", early.to_string()),
            (
                "b/aggregate.json",
                json!({"aiperf_version": "0.10.0", "metadata": {"aggregation_type": "confidence"}}).to_string(),
            ),
            ("c/alone.jsonl", lines(&[row("profiling", 1_780_000_000_000_000_000)])),
            ("d/genai.json", genai.to_string()),
        ],
    );
    assert_rows(
        &summaries(&project),
        json!([
            {"ttft_ms_p50": 31, "e2e_ms_mean": 1100, "completed": 3, "failed": 3, "request_rate": 4, "commonest_error": "429 busy",
                "requests_file": "a/rows.jsonl", "started_at_utc": "2026-02-02T02:41:00"},
            {"completed": 1, "duration_s": 2, "percentile_method": "nearest_rank", "is_unbounded": null},
            {"harness": "genai_perf", "served_model": "demo/large", "max_concurrency": 3, "duration_s": 5, "failed": null},
        ]),
    );
    assert_eq!(requests(&project).len(), 2);
}

#[test]
fn llmperf_files_pair_by_their_figures() {
    let summary = |e2e_s: f64| {
        json!({"results_num_completed_requests": 1, "results_end_to_end_latency_s_mean": e2e_s}).to_string()
    };
    let rows = |e2e_s: f64| {
        json!([{"error_code": null, "ttft_s": 1.0, "end_to_end_latency_s": e2e_s, "number_output_tokens": 11}])
            .to_string()
    };
    let project = loaded(
        "",
        &[("s/1.json", summary(1.1)), ("s/2.json", summary(2.0)), ("r/1.json", rows(2.0)), ("r/2.json", rows(1.1))],
    );
    assert_rows(&summaries(&project), json!([{"requests_file": "r/2.json"}, {"requests_file": "r/1.json"}]));
    assert_rows(&requests(&project), json!([{"tpot_ms": 100}, {"tpot_ms": 10}]));
}

#[test]
fn inference_perf_takes_its_model_date_and_requests_from_its_folder() {
    let report = |load: Value| {
        let successes = json!({"count": load["count"], "latency": {"request_latency": null}});
        json!({"load_summary": load, "successes": successes, "failures": {"count": 0}, "benchmark_time_seconds": 20})
            .to_string()
    };
    let row = |start: f64, tokens: u32| {
        json!({"start_time": start, "end_time": start + 2.0, "request": "", "response": "", "error": null,
            "info": {"input_tokens": 4, "output_tokens": tokens, "output_token_times": [start + 1.0, start + 1.1]}})
    };
    let files = [
        ("config.yaml", "load:\n  stages:\n  - rate: 1\nserver:\n  type: vllm\n  model_name: demo/small\n".to_owned()),
        ("stage_9_lifecycle_metrics.json", report(json!({"count": 1, "requested_rate": 0.5}))),
        ("stage_10_lifecycle_metrics.json", report(json!({"count": 2, "requested_rate": 2, "concurrency": 8}))),
        ("summary_lifecycle_metrics.json", report(json!({"count": 3}))),
        ("per_request_lifecycle_metrics.json", json!([row(60.0, 3), row(10.0, 11), row(50.0, 3)]).to_string()),
    ];
    let files = files.map(|(name, content)| (format!("reports-20260301-120000/{name}"), content));
    let mut files = files.each_ref().map(|(name, content)| (name.as_str(), content.clone())).to_vec();
    // An earlier run saved the same configuration.
    files.push(("reports-20260228-120000/config.yaml", files[0].1.clone()));
    let project = loaded("", &files);
    let shared = json!({"served_model": "demo/small", "engine": "vllm", "started_at_utc": "2026-03-01T12:00:00"});
    let stages = [
        json!({"request_rate": null, "max_concurrency": 8, "rec_n_ok": 2, "rec_tpot_ms_p50": 50}),
        json!({"request_rate": 0.5, "rec_n_ok": 1, "rec_tpot_ms_p50": 10, "rec_ttft_ms_p50": 1000}),
    ];
    assert_rows(&project.gold("gold_sweep_latency"), json!(stages.map(|stage| with(shared.clone(), stage))));
}

#[test]
fn pulse_runs_are_told_apart_and_lose_their_warm_up() {
    let header =
        "ts_utc,endpoint_id,gpu,model,label,n,concurrency,req,wall_ms,status,prompt_tokens,completion_tokens,error\n";
    let row = |second: u32, req: i32, wall_ms: u32, status: &str| {
        format!("2026-03-01T12:00:{second:02}+00:00,e,g,demo/small,a,2,2,{req},{wall_ms},{status},9,5,\"\"\"\"\"\"\n")
    };
    let first = [row(1, -1, 90_000, "COMPLETED"), row(3, 0, 2000, "COMPLETED"), row(5, 1, 1000, "FAILED")].concat();
    let both = format!("{header}{first}{}", row(30, 0, 500, "COMPLETED"));
    let project = loaded("", &[("all.csv", both), ("earlier.csv", format!("{header}{first}"))]);
    assert_rows(
        &summaries(&project),
        json!([{"completed": 1, "e2e_ms_p99": 500}, {"completed": 1, "failed": 1, "duration_s": 4, "e2e_ms_p99": 2000, "output_tokens": 5}]),
    );
    assert_rows(&findings(&project, "failures_hidden"), json!([{"evidence": "FAILED"}]));
    assert_eq!(requests(&project).len(), 3);
}

#[test]
fn startup_has_its_own_tables() {
    let result = json!({"cold_startup_times": [50.0, 40.0, 90.0], "cold_compilation_times": [20.0, 21.0, 22.0], "warm_startup_times": [15.0]});
    let project = loaded("", &[("a.json", result.to_string()), ("b.json", format!("{result:#}"))]);
    assert_rows(
        &project.gold("gold_startup_times"),
        json!([
            {"phase": "cold", "n": 3, "startup_s_p50": 50, "startup_s_mean": 60, "compilation_s_p50": 21},
            {"phase": "warm", "n": 1, "startup_s_max": 15, "compilation_s_p50": null},
        ]),
    );
    assert_eq!(project.gold("gold_sweep_latency").len(), 0);
}

/// Puts an absurd value in place of about one leaf in eight.
fn spoil(value: &mut Value, rng: &mut fastrand::Rng) {
    let absurd = [
        json!(-1),
        json!(0),
        json!(1e300),
        json!(u64::MAX),
        json!(9e14),
        json!("é"),
        json!([]),
        json!({}),
        Value::Null,
    ];
    match value {
        Value::Object(members) => members.values_mut().for_each(|value| spoil(value, rng)),
        Value::Array(items) => {
            items.truncate(3);
            items.iter_mut().for_each(|value| spoil(value, rng));
        }
        leaf if rng.u8(..8) == 0 => *leaf = rng.choice(absurd).unwrap(),
        _ => {}
    }
}

#[test]
#[ignore = "reads ../shared"]
fn absurd_values_never_stop_a_run() {
    let (harness, runpod) = (crate::support::corpus("harness"), crate::support::corpus("runpod/emberserve"));
    let (project, mut rng) = (Project::new(), fastrand::Rng::with_seed(5));
    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 500");
    let sweeps = crate::support::files_in(&runpod).into_iter().filter(|(name, _)| name.contains("c128"));
    for (name, content) in crate::support::files_in(&harness).into_iter().chain(sweeps) {
        let Some(Ok(first)) = serde_json::Deserializer::from_slice(&content).into_iter::<Value>().next() else {
            continue;
        };
        for copy in 0..5 {
            let mut value = first.clone();
            spoil(&mut value, &mut rng);
            project.write(&format!("in/{copy}/{name}"), value.to_string());
        }
    }
    project.ok(["run", "in", "--tag", "price_per_hr_usd=2"]);
    assert!(project.gold("gold_sweep_latency").len() > 25);
}
