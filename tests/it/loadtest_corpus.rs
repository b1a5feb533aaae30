//! Real files. Every expected figure was read from the file, or worked out from it with Python.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_has, assert_rows, findings, summaries};
use crate::published::{assert_same_cells, published, runpod_project};
use crate::support::{Project, corpus};

#[test]
#[ignore = "reads ../shared"]
fn runpod_sweeps_give_the_published_cells() {
    let project = runpod_project();
    let (pulse, sweeps): (Vec<_>, Vec<_>) =
        project.gold("gold_sweep_latency").into_iter().partition(|row| row["harness"] == "pulse");
    let mut expected = published("sweep_latency");
    for rate in expected.iter_mut().filter_map(|row| row.get_mut("request_rate")).filter(|rate| *rate == "inf") {
        rate.clear();
    }
    assert_same_cells(&sweeps, &expected, &["system", "request_rate"], 0.001);
    assert_rows(
        &pulse,
        json!([{"served_model": "Qwen3-8B", "gpu_model": "A40", "max_concurrency": 8, "completed": 200, "failed": 0,
            "duration_s": 67.267, "output_tok_s": 5433.0 / 67.267, "e2e_ms_p50": 1846, "e2e_ms_p99": 7151, "ttft_ms_p50": null}]),
    );
    assert_eq!(findings(&project, "truncated_output").len(), 7);
    assert_eq!(findings(&project, "summary_disagrees_with_requests"), [] as [Value; 0]);
    let hidden = findings(&project, "failures_hidden");
    assert_has(
        hidden.iter().find(|row| row["message"].to_string().contains("27 of 200")).unwrap(),
        json!({"evidence": "HTTP 429"}),
    );
}

/// A file, how many runs it has, and figures of the one at `run_index`.
fn reported() -> Value {
    json!([
        ["vllm-bench/2025-04-detailed.json", 1, {"harness": "vllm", "request_rate": 10, "completed": 50, "failed": 0,
            "ttft_ms_p50": 118_522.808, "tpot_ms_p50": 319.3878, "itl_ms_p50": 52.1177, "e2e_ms_p50": null, "engine": null,
            "started_at_utc": "2025-04-16T16:42:01", "is_zone_assumed": true}],
        ["vllm-bench/2025-05-appended.json", 9, {"run_index": 8, "system": "deployment=kvcache", "request_rate": null,
            "is_unbounded": true, "ttft_ms_p50": 867.6727, "output_tok_s": 11_011.35, "tags": "\"gpu\":\"4xNVIDIA_L40S\""}],
        ["vllm-bench/2026-04-detailed.json", 1, {"max_concurrency": 1, "e2e_ms_p99": 5874.7208, "prompt_tokens": 204_800}],
        ["vllm-bench/v0.25.1-all-failed.json", 1, {"completed": 0, "failed": 8, "ttft_ms_mean": null, "itl_ms_p50": null}],
        ["vllm-bench/v0.25.1-sweep-summary.json", 2, {"run_index": 1, "e2e_ms_p50": 157.9874, "tags": "\"max_num_seqs\":\"4\""}],
        ["sglang/2024-12-offline.jsonl", 7, {"harness": "sglang", "served_model": null, "request_rate": null, "failed": null,
            "completed": 3000, "requests_per_s": 3000.0 / 341.7211, "ttft_ms_p50": 91_282.21, "tpot_ms_p50": null}],
        ["sglang/2024-12-online.jsonl", 7, {"run_index": 4, "request_rate": 16, "ttft_ms_p50": 614.25, "itl_ms_p50": 179.1212}],
        ["sglang/v0.5.9-details.jsonl", 1, {"served_model": "/workspace/qwen-3.5-27b", "max_concurrency": 100, "failed": 0,
            "output_tokens": 6108, "planned_output_tokens": null, "e2e_ms_p90": 6315.3005, "engine": "sglang", "gpu_count": 8}],
        ["guidellm/unversioned-stripped.json", 1, {"served_model": "example_model", "max_concurrency": 1, "completed": 46,
            "failed": 0, "num_requests": 47, "ttft_ms_p50": 16.380548, "tpot_ms_p50": 4.924123, "itl_ms_p50": null,
            "e2e_ms_p50": 642.457, "output_tokens": 5888, "planned_output_tokens": 128, "started_at_utc": "2025-06-05T20:59:28"}],
        ["guidellm/schema1-concurrent.json", 1, {"max_concurrency": 4, "request_rate": null, "tpot_ms_p50": 24.178654,
            "e2e_ms_p50": 24_908.424, "prompt_tokens": 396, "planned_output_tokens": null}],
        ["aiperf/2025-11/profile_export_aiperf.json", 1, {"harness": "aiperf", "served_model": "Qwen/Qwen3-0.6B",
            "completed": 64, "failed": 0, "max_concurrency": 2, "duration_s": 127.152, "tpot_ms_p50": 18.521405,
            "itl_ms_p50": 18.402139, "output_tokens": 12_798, "planned_output_tokens": 200,
            "started_at_utc": "2025-11-07T21:43:21", "is_zone_assumed": false}],
        ["aiperf/v0.10.0/profile_export_aiperf.json", 1, {"served_model": "Llama-3.1-8B-Instruct-optimumxt", "completed": 20,
            "max_concurrency": 2, "ttft_ms_p50": 215.953264, "prompt_tokens": 12_518, "total_tok_s": 85.9365}],
        ["genai-perf/2025-09-a_genai_perf.json", 1, {"harness": "genai_perf", "served_model": "openai/gpt-oss-20b",
            "completed": 66, "failed": null, "max_concurrency": 1, "duration_s": 209.8218, "prompt_tokens": 10_065,
            "output_tokens": 8210, "tpot_ms_p50": 7.0842575, "itl_ms_p50": null, "started_at_utc": null}],
        ["llmperf/bedrock_13b_summary.json", 1, {"completed": 53, "failed": 97, "max_concurrency": 5, "duration_s": 135.00535,
            "ttft_ms_p50": 268.76412, "tpot_ms_p50": null, "itl_ms_p50": null, "output_tokens": 7833,
            "started_at_utc": "2023-12-27T00:32:52"}],
        ["inference-perf/stage_0_lifecycle_metrics.json", 1, {"request_rate": 1, "completed": 60, "duration_s": 58.98791,
            "ttft_ms_p50": 31.026914, "e2e_ms_p50": 479.60949, "tpot_ms_p50": 3.468046, "is_pace_per_chunk": true}],
    ])
}

/// A file, its requests and how many are ok, and over those the mean TTFT, TPOT and E2E and the output tokens.
const LISTED: [(&str, u32, u32, [f64; 4]); 7] = [
    ("aiperf/2025-11/profile_export.jsonl", 10, 10, [39.0012, 18.6378, 3747.9151, 2000.0]),
    ("guidellm/schema1-concurrent.json", 4, 4, [171.7655, 24.1788, 24_908.659_8, 4096.0]),
    ("guidellm/unversioned-stripped.json", 1, 1, [21.282, 5.2583, 689.1847, 128.0]),
    ("llmperf/bedrock_13b_individual_responses.json", 150, 53, [330.8844, 24.8933, 3984.8348, 7833.0]),
    ("sglang/v0.5.9-details.jsonl", 100, 100, [2861.5559, 100.5643, 5771.8928, 6108.0]),
    ("vllm-bench/2025-04-detailed.json", 50, 50, [119_288.303_7, 337.3646, 152_687.398, 5000.0]),
    ("vllm-bench/2026-04-detailed.json", 50, 50, [886.366, 39.2149, 5866.657, 6400.0]),
];

#[test]
#[ignore = "reads ../shared"]
fn every_harness_file_gives_its_own_figures() {
    let folder = corpus("harness");
    let project = Project::new();
    project
        .ok(["run".as_ref(), "--strict".as_ref(), folder.as_os_str()])
        .says("summary_lifecycle_metrics.json")
        .says("stage_0_prometheus_metrics.json");

    let runs = summaries(&project);
    assert_eq!((runs.len(), project.gold("gold_sweep_latency").len()), (36, 36));
    for case in reported().as_array().unwrap() {
        let path = format!("harness/{}", case[0].as_str().unwrap());
        let of_file: Vec<_> = runs.iter().filter(|run| run["source_file"] == path).collect();
        assert_eq!(json!(of_file.len()), case[1], "{path}");
        assert_has(of_file[case[2]["run_index"].as_u64().unwrap_or(0) as usize], case[2].clone());
    }

    let rows = project.sql("SELECT * FROM silver_sweep_requests");
    assert_eq!(rows.len(), 365);
    for (file, n, n_ok, [ttft, tpot, e2e, tokens]) in LISTED {
        let listed: Vec<_> = rows.iter().filter(|row| row["source_file"] == format!("harness/{file}")).collect();
        let ok = || listed.iter().filter(|row| row["ok"] == true);
        let values = |column: &'static str| ok().filter_map(move |row| row[column].as_f64());
        let mean = |column| values(column).sum::<f64>() / values(column).count() as f64;
        let found = [mean("ttft_ms"), mean("tpot_ms"), mean("e2e_ms"), values("output_tokens").sum()];
        assert_has(
            &json!({"file": file, "n": listed.len(), "ok": ok().count(), "ttft": found[0], "tpot": found[1], "e2e": found[2], "tokens": found[3]}),
            json!({"n": n, "ok": n_ok, "ttft": ttft, "tpot": tpot, "e2e": e2e, "tokens": tokens}),
        );
        assert!(runs.iter().any(|run| run["run_id"] == listed[0]["run_id"]), "{file}");
    }

    assert_rows(
        &findings(&project, "failures_hidden"),
        json!([{"message": "97 of 150", "evidence": "(97 like it): Output too few tokens"}, {"message": "8 of 8"}]),
    );
    for rule in ["truncated_output", "summary_disagrees_with_requests"] {
        assert_rows(&findings(&project, rule), json!([]));
    }
    let capacity = project.gold("gold_capacity");
    assert_eq!(capacity.iter().filter(|row| row["served_model"] == "meta-llama/Llama-3.2-3B-Instruct").count(), 3);
}
