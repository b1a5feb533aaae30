//! Capacity, cost and the rules on load tests.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_rows, findings, lines, loaded, vllm, with};
use crate::support::Project;

/// A run of the system `name`, asked for one rate and achieving another.
fn at(name: &str, rate: f64, achieved: f64, ttft_ms_p99: f64) -> Value {
    vllm(json!({"system": name, "request_rate": rate, "request_throughput": achieved, "p99_ttft_ms": ttft_ms_p99}))
}

#[test]
fn capacity_is_the_highest_achieved_load_that_holds() {
    let runs = [
        at("a", 4.0, 3.9, 200.0),
        at("a", 8.0, 7.5, 500.0),
        at("a", 16.0, 9.0, 4000.0),
        with(at("a", 32.0, 30.0, 100.0), json!({"duration": 3})),
        with(at("a", 64.0, 40.0, 100.0), json!({"planned_output_tokens": "112"})),
        with(at("a", 128.0, 50.0, 100.0), json!({"num_prompts": 1000})),
        at("b", 1.0, 1.0, 900.0),
        at("b", 2.0, 2.0, 300.0),
        at("c", 2.0, 2.0, 300.0),
        with(at("d", 2.0, 2.0, 0.0), json!({"p99_ttft_ms": null})),
        at("e", 2.0, 2.0, 501.0),
        at("f", 2.0, 2.0, 100.0),
        with(at("f", 2.0, 0.5, 100.0), json!({"total_input_tokens": 2_400_000})),
    ];
    let project = loaded("[slo]\nttft_ms_p99 = 500", &[("runs.json", lines(&runs))]);
    assert_rows(
        &project.gold("gold_capacity"),
        json!([
            {"system": "a", "status": "found", "requests_per_s": 7.5, "request_rate": 8, "n_runs": 6, "n_holding": 2,
                "lower_load_fails": false, "note": "at rate 16, ttft_ms_p99 is 4,000", "goodput_requests_per_s": null},
            {"system": "b", "status": "at_least", "requests_per_s": 2, "lower_load_fails": true, "none_tested_fails": false},
            {"system": "c", "status": "at_least", "none_tested_fails": true, "usd_per_m_output_tokens": null},
            {"system": "d", "status": "unknown", "requests_per_s": null, "missing_figures": ["ttft_ms_p99"]},
            {"system": "e", "status": "none_holds", "requests_per_s": null},
            {"system": "f", "workload": "400 in / 100 out", "requests_per_s": 2},
            {"system": "f", "workload": "4000 in / 100 out", "requests_per_s": 0.5},
        ]),
    );
}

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
fn cost_and_the_frontier() {
    let priced = |name: &str, price: &str, e2e_ms: f64| {
        vllm(json!({"system": name, "price_per_hr_usd": price, "median_e2el_ms": e2e_ms}))
    };
    let runs = [
        priced("a", "3.60", 900.0),
        vllm(json!({"system": "b", "price_per_gpu_hr_usd": "3.60", "gpu_count": "2", "median_e2el_ms": 500})),
        priced("c", "7.20", 900.0),
        with(priced("d", "0.36", 100.0), json!({"num_prompts": 1200})),
        vllm(json!({"system": "e"})),
    ];
    assert_rows(
        &loaded("", &[("runs.json", lines(&runs))]).gold("gold_sweep_latency"),
        json!([
            {"usd_per_m_output_tokens": 1.0, "usd_per_m_total_tokens": 0.2, "on_frontier": true},
            {"usd_per_m_output_tokens": 2.0, "on_frontier": true},
            {"usd_per_m_output_tokens": 2.0, "on_frontier": false},
            {"usd_per_m_output_tokens": 0.1, "on_frontier": null},
            {"usd_per_m_output_tokens": null, "usd_per_m_total_tokens": null, "on_frontier": null},
        ]),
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
