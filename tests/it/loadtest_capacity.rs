//! Capacity, cost and the rules on load tests.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_rows, findings, loaded, vllm, with};
use crate::support::Project;

/// Four requests of 11 tokens, with first tokens after 100, 200, 300 and 900 ms.
fn sweep(summary_changes: Value) -> Value {
    let record = |ttft_s: f64| json!({"arrival_s": 0, "first_token_s": ttft_s, "finish_s": ttft_s + 0.1, "prompt_tokens": 9, "output_tokens": 11, "success": true});
    let summary = json!({"num_requests": 4, "completed": 4, "failed": 0, "duration_s": 20, "requests_per_s": 0.2,
        "prompt_tokens": 36, "output_tokens": 44, "ttft_ms": {"mean": 375, "p50": 250, "p99": 882}});
    let run = json!({"request_rate": 0.2, "summary": with(summary, summary_changes), "records": ([0.1, 0.2, 0.3, 0.9].map(record))});
    json!({"kind": "sweep", "system": "s", "model": "demo/small", "runs": [run]})
}

#[test]
fn goodput_counts_the_requests_within_the_targets() {
    let project = loaded("[slo]\nttft_ms_p50 = 280\ntpot_ms_p50 = 11", &[("s.json", sweep(json!({})).to_string())]);
    assert_rows(
        &project.gold("gold_capacity"),
        json!([{"requests_per_s": 0.2, "goodput_requests_per_s": 0.1, "tpot_ms_p50": 10}]),
    );
}

#[test]
fn only_a_real_disagreement_is_found() {
    let files = [
        ("interpolated.json", json!({})),
        ("sampled.json", json!({"num_requests": 40, "completed": 40, "ttft_ms": {"p50": 5}})),
        ("wrong_count.json", json!({"completed": 3, "failed": 1})),
        ("wrong_median.json", json!({"ttft_ms": {"p50": 50}})),
    ];
    let project = loaded("", &files.map(|(name, changes)| (name, sweep(changes).to_string())));
    assert_rows(
        &findings(&project, "summary_disagrees_with_requests"),
        json!([{"source_file": "wrong_count", "message": "completed as 3"}, {"source_file": "wrong_median", "message": "ttft_ms_p50 as 50"}]),
    );
}

#[test]
fn mistakes_in_targets_and_tags_are_named() {
    let project = Project::new();
    project.write("in/a.json", vllm(json!({})).to_string());
    project.benchlake(["run", "--strict", "in", "--tag", "price_per_gpu_hr_usd=2"]).exits(1).says("needs a gpu_count");
    project.write("benchlake.toml", "[slo]\nttft_p99 = 500");
    let refused = project.benchlake(["run", "in"]).says("[slo] has no `ttft_p99`");
    assert_ne!(refused.code, Some(0));
}
