//! Every real log, against figures worked out from the file itself, and the generated workload.

use std::process::Command;

use serde_json::{Value, json};

use crate::logs::{BOOTS, assert_cells};
use crate::published::{assert_same_cells, published, runpod_project};
use crate::support::{Project, Ran, corpus};

fn run(folder: &str) -> Project {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus(folder).as_os_str(), "--strict".as_ref()]);
    project
}

#[track_caller]
fn assert_boots(project: &Project, table: &str, expected: &[(&str, Value)]) {
    let boots = project.gold(table);
    assert_eq!(boots.len(), expected.len(), "{boots:#?}");
    for (boot, (file, cells)) in boots.iter().zip(expected) {
        assert!(boot["source_file"].as_str().unwrap().contains(file), "{boot:#}");
        assert_cells(boot, cells);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn engine_logs_give_their_boots_and_periodic_lines() {
    let project = run("engine-logs");
    let sglang = json!({
        "engine": "sglang", "engine_version": null, "model": "poolside/Laguna-S-2.1-INT4", "tensor_parallel_size": 1,
        "outcome": "ready", "failure": null, "later_failure": null, "weights_load_s": 109.33 + 12.25, "compile_s": null,
        "graph_capture_s": 216.19 + 3.0 + 0.77, "init_engine_s": null, "launch_to_ready_s": 367,
        "kv_cache_tokens": 185_897, "launched_at_utc": "2026-08-01T23:37:40Z", "source_line": 13,
    });
    let coloured = json!({
        "engine": "vllm", "engine_version": "0.11.2", "model": "meta-llama/Meta-Llama-3-8B-Instruct", "outcome": "ready",
        "weights_download_s": null, "weights_load_s": 2.48, "model_load_s": 20.670949, "compile_s": 16.61,
        "compile_cache_hit": false, "graph_capture_s": 4, "init_engine_s": 23.02, "launch_to_ready_s": 60,
        "kv_cache_tokens": 868_080, "gpu_memory_gib": null,
        // The year is that of FlashInfer's lines in it.
        "launched_at_utc": "2025-11-28T15:27:15Z",
    });
    let failed = json!({
        "engine_version": "0.25.1", "model": "poolside/Laguna-S-2.1-INT4", "outcome": "failed",
        "failure": "context_too_long", "failure_line": 127, "weights_download_s": 2389.512425,
        "weights_load_s": 321.42 + 12.98, "model_load_s": 2736.589904, "compile_s": 29.18 + 6.06,
        "graph_capture_s": null, "launch_to_ready_s": null, "kv_cache_tokens": null,
    });
    let two_ranks = json!({
        "engine_version": "0.7.2", "model": "Qwen/Qwen2.5-14B-Instruct", "tensor_parallel_size": 2, "outcome": "ready",
        "later_failure": null, "weights_load_s": null, "model_load_s": null, "graph_capture_s": 14,
        "init_engine_s": 23.12, "launch_to_ready_s": 57, "kv_cache_tokens": 11_770 * 16, "gpu_memory_gib": 39.5,
    });
    let eager = json!({
        "engine_version": "0.9.0.1", "model": "meta-llama/Llama-3.2-1B-Instruct", "outcome": "ready",
        "weights_load_s": 0.47, "model_load_s": 0.81244, "compile_s": null, "compile_cache_hit": null,
        "graph_capture_s": null, "init_engine_s": 0.61, "launch_to_ready_s": 26, "kv_cache_tokens": 1_028_832,
    });
    let expected =
        [("sglang", sglang), ("0.11.2", coloured), ("0.25.1", failed), ("0.7.2", two_ranks), ("0.9.0", eager)];
    assert_boots(&project, BOOTS, &expected);

    let stats = project.sql("SELECT * FROM silver_engine_stats");
    let of =
        |file: &str| Vec::from_iter(stats.iter().filter(|row| row["source_file"].as_str().unwrap().contains(file)));
    assert_eq!(["sglang", "0.11.2", "0.7.2"].map(|file| of(file).len()), [113, 12, 7]);
    let at = |file, line: u64| of(file).into_iter().find(|row| row["source_line"] == line).unwrap();
    assert_cells(
        at("sglang", 186),
        &json!({"kind": "prefill", "new_tokens": 37, "cached_tokens": 36, "prompt_tok_s": 30.67}),
    );
    assert_cells(
        at("sglang", 189),
        &json!({"decode_tok_s": 17.39, "running": 1, "waiting": 0, "ts_utc": "2026-08-02T00:02:27Z"}),
    );
    assert_cells(at("0.11.2", 103), &json!({"running": 4, "kv_cache_usage": 0.002, "prefix_cache_hit_rate": 0.172}));
    assert_cells(at("0.7.2", 111), &json!({"prompt_tok_s": 146.5, "decode_tok_s": 24.9, "waiting": 0, "ts_utc": null}));
}

#[test]
#[ignore = "reads ../shared"]
fn runpod_logs_are_timed_on_one_clock_with_no_zone_set() {
    let project = run("runpod");
    let iso = json!({
        "worker_id": null, "engine_version": "0.30.0", "launch_to_ready_s": 144.097, "graph_capture_s": 5 + 6,
        "weights_download_s": 21.629414, "kv_cache_tokens": 37_600, "gpu_memory_gib": 23.52,
    });
    let stamped_late = json!({
        "worker_id": "m4hstld1pdv8v6", "boot_index": 1, "launch_to_ready_s": 170.087, "timed_by": "wrapper",
        "prefix_lag_s": 14.908, "launched_at_utc": "2026-09-23T18:57:09.182Z", "model": "qwen/qwen3-8b",
    });
    let without_wrapper_line = json!({"boot_index": 2, "launch_to_ready_s": 155.511, "compile_s": 42.88});
    let other_worker = json!({
        "worker_id": "yji6fzgmt48rg8", "launch_to_ready_s": 128.024, "gpu_memory_gib": 44.42,
        "first_job_at_utc": "2026-09-23T19:53:04.578Z",
    });
    let begun_earlier = json!({
        "boot_index": 0, "outcome": "ready", "launch_to_ready_s": null, "model_load_s": 41.676969, "later_failure": null,
    });
    let console = json!({"launch_to_ready_s": 220.094, "init_engine_s": 134.01, "compile_cache_hit": false});
    let cached =
        json!({"launch_to_ready_s": 114.081, "compile_s": 1.08, "compile_cache_hit": true, "gpu_memory_gib": 79.25});
    let expected = [
        ("worker_log.txt", iso),
        ("endpoint_logs", stamped_late),
        ("endpoint_logs", without_wrapper_line),
        ("endpoint_logs", other_worker),
        ("run1", begun_earlier),
        ("run2", console),
        ("cachehit", cached),
    ];
    assert_boots(&project, BOOTS, &expected);

    let never_started = "SELECT source_line FROM silver_worker_log_events WHERE event = 'container_error' ORDER BY 1";
    assert_eq!(project.sql(never_started), [json!({"source_line": 4}), json!({"source_line": 7})]);

    let skews = Vec::from_iter(project.gold("gold_findings").into_iter().filter(|row| row["rule"] == "clock_skew"));
    assert_eq!(skews.len(), 2, "{skews:#?}");
    for (finding, (line, lag)) in skews.iter().zip([(10, "14.9 s later"), (4, "16.9 s later")]) {
        assert_eq!(finding["source_line"], line);
        assert!(finding["message"].as_str().unwrap().contains(lag), "{finding:#}");
    }
}

#[test]
#[ignore = "needs Python"]
fn python_the_workload_gives_its_known_counts_and_no_join() {
    let generator = crate::support::repository().join("tools/workload.py");
    let project = Project::new();
    Ran::of(Command::new("python3").arg(generator).arg(project.path("load")).args(["--mb", "2"])).exits(0);
    project.ok(["run", "load", "--strict"]);
    let truth: Value = serde_json::from_str(&project.read("load.truth.json")).unwrap();
    assert_eq!(project.sql("SELECT COUNT(*) AS n FROM bronze_worker_log_lines")[0]["n"], truth["log_lines"]);
    for table in [BOOTS, "gold_worker_boot_phases"] {
        assert_eq!(project.gold(table).len(), truth["boots"], "{table}");
    }
    assert!(project.gold("gold_coldstart_anatomy").is_empty());
    assert!(project.gold("gold_findings").iter().all(|finding| finding["rule"] != "clock_skew"));
}

#[test]
#[ignore = "reads ../shared"]
fn the_published_boot_phases_hold_but_for_their_corrections() {
    let mut expected = published("worker_boot_phases");
    // As each log's KV cache line gives it.
    for (row, concurrency) in expected.iter_mut().zip(["9.18", "9.97", "45.30", "9.97", "10.14", "10.14", "105.04"]) {
        row.insert("max_concurrency_x".into(), concurrency.into());
    }
    // The start line's own stamp, to the wrapper's healthy line and to the prefix of the weights line.
    let late = [
        (1, "2026-09-23T18:57:09Z", 179.269 - 9.182, 118.120 - 9.182),
        (6, "2026-09-28T23:02:36Z", 150.733 - 36.652, 120.000 - 36.652),
    ];
    for (index, started, to_ready_s, to_weights_s) in late {
        expected[index].insert("t_start_vllm".into(), started.into());
        expected[index].insert("start_to_api_ready_s".into(), f64::to_string(&to_ready_s));
        expected[index].insert("start_to_weights_s".into(), f64::to_string(&to_weights_s));
    }
    let ours = runpod_project().gold("gold_worker_boot_phases");
    assert_same_cells(&ours, &expected, &["source_file", "boot_index", "worker_id"], 0.001);
}

#[test]
#[ignore = "reads ../shared"]
fn logs_from_the_field_give_their_boots() {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus("field/logs").as_os_str(), corpus("studies").as_os_str()]);
    let boots = project.gold(BOOTS);
    let of =
        |file: &str| Vec::from_iter(boots.iter().filter(|boot| boot["source_file"].as_str().unwrap().contains(file)));
    let cases = [
        // The engine goes on to say that it uses 53,363 blocks.
        ("0.10.0_ranks", json!({"kv_cache_tokens": 53_363 * 16, "graph_capture_s": 5, "launch_to_ready_s": 112})),
        // From the banner at 07:24:17.267 to the listening line at 07:25:34.410.
        ("own_format", json!({"outcome": "ready", "launch_to_ready_s": 77.143, "weights_load_s": 28.09})),
        (
            "191618/server.log",
            json!({"engine": "vllm", "outcome": "failed", "failure": "exception", "failure_line": 25}),
        ),
        ("mns128", json!({"outcome": "ready", "launch_to_ready_s": null, "kv_cache_tokens": 276_480})),
    ];
    for (file, cells) in cases {
        assert_eq!(of(file).len(), 1, "{file}");
        assert_cells(of(file)[0], &cells);
    }
    // A client that crashed is no boot.
    assert!(of("bench-short").is_empty() && of("bench_G").is_empty());
}
