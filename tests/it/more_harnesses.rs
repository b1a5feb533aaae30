//! Offline benchmarks, and harnesses that write aggregates.

use std::fs;

use serde_json::{Value, json};

use crate::loadtest_support::{assert_has, assert_rows, lines, loaded, summaries, vllm};
use crate::support::{Project, corpus, shared};

/// The folders of `corpus/field` that these harnesses read.
const FOLDERS: [&str; 6] = ["aiperf/", "vllm-offline/", "inferencex/", "genai-bench/", "llama-bench/", "llm-d/"];

fn sample(path: &str) -> Project {
    let project = Project::new();
    project.write(&format!("in/{path}"), fs::read(corpus(&format!("field/{path}"))).unwrap());
    project.ok(["run", "--strict", "in"]);
    project
}

fn rankings(project: &Project, flags: &[&str]) -> Vec<Value> {
    let plan = project.ok(["plan", "--format", "json"].iter().chain(flags)).stdout;
    serde_json::from_str::<Value>(&plan).unwrap()["rankings"].as_array().unwrap().clone()
}

#[test]
#[ignore = "reads ../shared"]
fn each_real_sample_gives_its_expected_figures() {
    let expected = fs::read_to_string(shared("expected/field.csv")).unwrap();
    let rows: Vec<_> = expected.lines().filter(|row| FOLDERS.iter().any(|folder| row.starts_with(folder))).collect();
    assert_eq!(rows.len(), 7);
    for row in rows {
        let cells: Vec<_> = row.split(',').collect();
        let figure = |at: usize| cells[at].parse::<f64>().ok();
        let mut runs = summaries(&sample(cells[0]));
        if cells[0].starts_with("llama-bench") {
            runs.retain(|run| run["workload"] == "offline, decode tg128");
        }
        assert_eq!(runs.len() as f64, figure(1).unwrap_or(1.0), "{row}");
        let figures = json!({
            "completed": figure(2), "output_tok_s": figure(3), "ttft_ms_mean": figure(4), "tpot_ms_mean": figure(5),
            "is_offline": cells[6].contains("offline"),
        });
        assert_has(&runs[0], figures);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn each_real_sample_gives_its_load() {
    for (path, expected) in [
        ("aiperf/profile_export_aiperf.csv", json!({"is_unbounded": null, "served_model": null})),
        ("vllm-offline/latency.json", json!({"max_concurrency": null, "e2e_ms_mean": 873.72})),
        ("genai-bench/run.json", json!({"max_concurrency": 1, "workload": "100 in / 100 out"})),
        ("llm-d/report-v0.2.yaml", json!({"request_rate": 0.1, "served_model": "qwen2.5-1.5b-instruct"})),
        ("guidellm/schema2.json", json!({"harness": "guidellm", "is_offline": false})),
        ("guidellm/unversioned.yaml", json!({"harness": "guidellm", "is_offline": false})),
    ] {
        assert_has(&summaries(&sample(path))[0], expected);
    }
}

/// The order is that of each configuration's highest `output_tput_per_gpu` in the file.
#[test]
#[ignore = "reads ../shared"]
fn inferencex_is_ranked_per_gpu_with_no_set_up() {
    let rankings = rankings(&sample("inferencex/agg_dsr1_1k8k.json"), &[]);
    assert_rows(&rankings, json!([{"workload": "1024 in / 8192 out", "ranked_by": "rate_per_gpu"}]));
    let systems = rankings[0]["systems"].as_array().unwrap();
    let per_gpu = systems.iter().map(|system| system["output_tok_s_per_gpu"].as_f64().unwrap().round());
    assert_eq!(per_gpu.collect::<Vec<_>>(), [1028.0, 643.0, 327.0, 313.0, 298.0, 259.0, 242.0, 242.0, 210.0, 174.0]);
    assert_has(&systems[0], json!({"system": "B200", "gpu_count": 4, "load": "concurrency 128"}));
}

/// One test of 512 prompt tokens.
fn prefill(commit: &str, threads: u32, tok_s: f64) -> Value {
    let ns = 512e9 / tok_s;
    json!({
        "build_commit": commit, "model_filename": "demo-7b.Q4_0.gguf", "model_type": "demo 7B Q4_0", "n_threads": threads,
        "n_prompt": 512, "n_gen": 0, "avg_ns": ns, "avg_ts": tok_s, "samples_ns": [ns],
    })
}

#[test]
fn plan_ranks_offline_runs_and_deploys_none() {
    let project = loaded("", &[("bench.jsonl", lines(&[prefill("aaaaaaa", 4, 100.0), prefill("aaaaaaa", 8, 160.0)]))]);
    let flags = ["--slo", "e2e_ms_p50=60000", "--demand", "5"];
    let ranking = &rankings(&project, &flags)[0];
    assert_has(ranking, json!({"is_offline": true, "decision": "Offline, n_threads=8 leads with 160 prompt tok/s."}));
    assert_has(&ranking["systems"][0], json!({"status": "peak", "replicas": null, "output_tok_s": null}));
    let text = project.ok(["plan"].iter().chain(&flags)).says("With no server").stdout;
    assert!(!text.contains("Deploy") && !text.contains("output tok/s"), "{text}");
    assert!(project.read("gold/gold_report.md").contains("Offline benchmarks"));
}

#[test]
fn compare_finds_a_slower_prefill_and_a_slower_batch() {
    let batch = |seconds: f64| json!({"avg_latency": seconds, "latencies": [seconds], "percentiles": {"50": seconds}});
    let prefills = |commit: &str, speeds: [f64; 3]| lines(&speeds.map(|tok_s| prefill(commit, 8, tok_s)));
    for (base, new, metric) in [
        (prefills("aaaaaaa", [100.0, 101.0, 99.0]), prefills("bbbbbbb", [70.0, 71.0, 69.0]), "total_tok_s"),
        (lines(&[1.0, 1.01, 0.99].map(batch)), lines(&[1.5, 1.51, 1.49].map(batch)), "e2e_ms_p50"),
    ] {
        let project = Project::new();
        project.write("base/bench.jsonl", base);
        project.write("new/bench.jsonl", new);
        project.benchlake(["compare", "base", "new"]).exits(1).says("regress").says(metric);
    }
}

#[test]
fn compare_never_sets_an_offline_run_against_a_served_one() {
    let project = Project::new();
    let served = vllm(json!({"request_rate": "inf", "max_concurrency": 600}));
    let offline = json!({
        "elapsed_time": 6.0, "num_requests": 600, "total_num_tokens": 300_000, "requests_per_second": 100.0,
        "tokens_per_second": 50_000.0,
    });
    project.write("base/in400_out100.json", served.to_string());
    project.write("new/in400_out100.json", offline.to_string());
    let ran = project.benchlake(["compare", "base", "new"]);
    assert!(ran.code != Some(0) && !ran.stdout.contains("output_tok_s"), "{}{}", ran.stdout, ran.stderr);
}
