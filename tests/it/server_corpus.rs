//! Real scrapes and snapshots. The figures were worked out from the files in Python.

use serde_json::{Value, json};

use crate::server::{assert_figures, only};
use crate::support::{Project, corpus};

fn loaded(folder: &str) -> Project {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus(folder).as_os_str(), "--strict".as_ref()]);
    project
}

#[test]
#[ignore = "reads ../shared"]
fn every_scrape_gives_its_figures() {
    let project = loaded("metrics");
    let expected = json!({
        "vllm_scrape": {
            "engine": "vllm", "model": "juggernaut", "running": 2, "waiting": 0, "kv_cache_usage": 0.397906,
            "prefix_cache_hit_rate": 0.520148, "prompt_tokens_total": 8_582_355, "generation_tokens_total": 339_918,
            "ttft_count": 2149, "ttft_mean_s": 0.866346, "ttft_p50_s": 0.748935, "ttft_p95_s": 2.36795,
            "itl_mean_s": 0.0361026, "queue_mean_s": 0.00126222, "queue_p50_s": 0.150140, "queue_p50_low_s": 0.0,
            "queue_p50_high_s": 0.3, "prompt_tok_s": 4698.54, "uncached_prompt_tok_s": 2292.09, "decode_tok_s": 27.6988,
            "kv_cache_tokens": 279_620, "requests_finished": 2145, "requests_failed": 0, "scraped_at": null,
        },
        "vllm_0.25_before": {"ttft_count": 1, "ttft_mean_s": 0.0286052, "prefix_cache_hit_rate": 0.0},
        "vllm_0.25_after": {"ttft_count": 73, "ttft_p95_s": 0.771875, "prompt_tok_s": 2355.65, "kv_cache_tokens": 285_280},
        "vllm_v1_busy": {
            "ttft_count": 12_218, "ttft_p50_s": 1.114317, "queue_mean_s": 1.050437, "prompt_tok_s": 19_277.5,
            "prefix_cache_hit_rate": null, "kv_cache_tokens": null,
        },
        "vllm_v0_2024": {
            "model": "facebook/opt-125m", "kv_cache_usage": 0.0, "itl_mean_s": 0.0316939, "ttft_p50_s": 0.375,
            "queue_mean_s": null, "prompt_tok_s": null, "kv_cache_tokens": 7281 * 16,
        },
        "sglang_2026_excerpt": {
            "engine": "sglang", "running": 1, "kv_cache_usage": 0.1, "prefix_cache_hit_rate": 0.982319,
            "prompt_tokens_total": 1_873_333_863, "requests_finished": 33_087, "ttft_count": 33_137,
            "ttft_mean_s": 1.107336, "ttft_p95_s": 3.409939, "ttft_streaming_mean_s": 0.999065, "itl_mean_s": 0.00851201,
        },
        "tgi_excerpt": {
            "engine": "tgi", "model": null, "running": 0, "waiting": 0, "prompt_tokens_total": 662,
            "generation_tokens_total": null, "requests_finished": 111, "requests_failed": 2, "ttft_count": null,
        },
    });
    let rows = project.gold("gold_server_metrics");
    assert_eq!(rows.len(), 7);
    for (name, figures) in expected.as_object().unwrap() {
        assert_figures(only(&rows, json!({"source_file": format!("metrics/{name}.prom")})), figures.clone());
    }

    let histograms = project.gold("gold_server_histograms");
    for (name, [mean, p50, p90, p95, p99]) in [
        ("ttft", [0.866346, 0.748935, 2.17211, 2.36795, 3.49338]),
        ("itl", [0.0361026, 0.037890, 0.048202, 0.049491, 0.0680643]),
        ("queue", [0.00126222, 0.150140, 0.270252, 0.285266, 0.297277]),
        ("prefill", [0.837633, 0.750379, 1.46543, 1.80270, 3.10648]),
        ("prompt_tokens", [3935.65, 1876.01, 4953.65, 12_554.3, 67_500.0]),
    ] {
        let row = only(&histograms, json!({"model": "juggernaut", "histogram": name}));
        assert_figures(row, json!({"mean": mean, "p50": p50, "p90": p90, "p95": p95, "p99": p99}));
    }

    let interval = json!({
        "source_file": "metrics/vllm_0.25_after.prom", "previous_source_file": "metrics/vllm_0.25_before.prom",
        "ttft_count": 72, "ttft_mean_s": 0.461967, "ttft_p95_s": 0.775, "prefix_cache_hit_rate": 0.283341,
        "generation_tokens_total": 18_432, "duration_s": null, "output_tok_s": null, "restarted": false,
    });
    assert_figures(only(&project.gold("gold_server_intervals"), json!({})), interval);
}

#[test]
#[ignore = "reads ../shared"]
fn every_sample_is_in_silver() {
    let project = loaded("metrics");
    let counts = project
        .sql("SELECT source_file, COUNT(*) AS n FROM silver_metric_samples GROUP BY source_file ORDER BY source_file");
    let counts: Vec<&Value> = counts.iter().map(|row| &row["n"]).collect();
    assert_eq!(counts, [100, 264, 435, 435, 131, 120, 440]);
}

#[test]
#[ignore = "reads ../shared"]
fn the_gateway_snapshot_gives_its_figures() {
    let project = loaded("gateway");
    let status = json!({
        "admitted": 1208, "timed_out": 0, "waiting": 0, "queue_ms_max": 1137.9, "vram_used_share": 25.05 / 31.84,
        "speculation_acceptance": 406.0 / 1143.0, "spend_rate_usd_hr": 0.0, "slots_used_share": 0.125,
        "batch_mean": 642.0 / 644.0, "proxy_failures": 1, "breaker_open": false, "gpu_degraded": false,
    });
    assert_figures(only(&project.gold("gold_gateway_status"), json!({})), status);
    let tiers = project.gold("gold_gateway_tiers");
    assert_eq!(tiers.iter().map(|tier| &tier["admitted"]).collect::<Vec<_>>(), [7, 136, 337, 728]);
    let lanes = project.gold("gold_gateway_lanes");
    assert_figures(
        only(&lanes, json!({"lane": "image"})),
        json!({"reused_share": 105.0 / 139.0, "price_usd_hr": 0.34}),
    );
    assert_figures(only(&lanes, json!({"lane": "art"})), json!({"permits": 32, "opened": null}));
    assert_figures(only(&lanes, json!({"lane": "image_worker"})), json!({"permits": null, "opened": 0}));
    assert_figures(
        only(&project.gold("gold_findings"), json!({"rule": "server_pressure"})),
        json!({"severity": "info"}),
    );
}

#[test]
#[ignore = "reads ../shared"]
fn each_test_of_a_study_has_its_own_interval_and_idle_gauges_say_nothing() {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus("studies/batching").as_os_str()]);
    let intervals = project.gold("gold_server_intervals");
    assert_eq!(intervals.len(), 6);
    for (test, requests, ttft_mean_s, queue_mean_s) in [
        ("mns32-util0.90/c64", 264, 3.463828, 3.007845),
        ("mns32-util0.90/c128", 520, 9.548280, 9.132641),
        ("mns32-util0.90/c160", 648, 12.592910, 12.178340),
        ("mns128-util0.90/c64", 264, 1.524601, 1.048141),
        ("mns128-util0.90/c128", 520, 2.675779, 2.143631),
        ("mns128-util0.90/c160", 648, 3.567036, 2.986424),
    ] {
        let files = json!({
            "previous_source_file": format!("batching/{test}/metrics_before.prom"),
            "source_file": format!("batching/{test}/metrics_after.prom"),
        });
        let figures = json!({"requests_finished": requests, "ttft_mean_s": ttft_mean_s, "queue_mean_s": queue_mean_s});
        assert_figures(only(&intervals, files), figures);
    }
    let servers = project.gold("gold_server_summary");
    assert_eq!(servers.len(), 2);
    for server in &servers {
        assert_figures(server, json!({"requests_finished": 1432, "running_max": null, "kv_cache_usage_max": null}));
    }
    assert!(!project.read("gold/gold_report.md").contains("KV cache up to"));
}
