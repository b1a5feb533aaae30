//! The logs and metrics of llama.cpp and TGI, and AIPerf's scrapes.

use serde_json::{Value, json};

use crate::server::{assert_figures, only};
use crate::support::{Project, corpus};

/// One line of AIPerf's export, of a server with two models. Each request has 10 output tokens.
fn exported(port: u32, second: i64, requests: [u32; 2]) -> String {
    let series = |of_model: fn(u32) -> Value| {
        let labelled = ["a", "b"].into_iter().zip(requests).map(|(model, requests)| {
            let mut series = of_model(requests);
            series["labels"] = json!({"model_name": model});
            series
        });
        labelled.collect::<Value>()
    };
    let line = json!({
        "endpoint_url": format!("http://localhost:{port}/metrics"),
        "timestamp_ns": (1_790_000_000 + second) * 1_000_000_000,
        "endpoint_latency_ns": 5,
        "metrics": {
            "vllm:generation_tokens": series(|requests| json!({"value": 10 * requests})),
            "vllm:request_success": series(|requests| json!({"value": requests})),
        },
    });
    format!("{line}\n")
}

#[test]
fn aiperfs_scrapes_count_once_beside_their_summaries_and_are_traced_by_model() {
    let project = Project::new();
    project.write("in/server_metrics_export.jsonl", exported(8000, 0, [1, 0]) + &exported(8000, 4, [3, 6]));
    let summary = json!({
        "schema_version": "1.1", "aiperf_version": "0.13.0", "input_config": {}, "error_summary": [],
        "summary": {"endpoints_configured": ["http://localhost:8000/metrics"]},
        "metrics": {"vllm:generation_tokens": {"type": "counter", "series": [{"stats": {"total": 80}}]}},
    });
    project.write("in/server_metrics_export.json", summary.to_string());
    project.write(
        "in/server_metrics_export.csv",
        "# AIPerf Server Metrics Export (CSV)\n#\nEndpoint,Type,Metric,Unit,total,rate\nlocalhost:8000,counter,vllm:generation_tokens,tokens,80,20\n",
    );
    // Two models under one name are still two rows.
    project.write("benchlake.toml", "[model_aliases]\na = \"m\"\nb = \"m\"\n");
    let ran = project.ok(["run", "--strict", "in"]);
    assert!(!ran.stderr.contains("warning"), "{}", ran.stderr);
    assert_eq!(project.sql("SELECT run_id FROM silver_sweep_summaries"), [] as [Value; 0]);
    let summaries = project.gold("gold_server_summary");
    assert_eq!(summaries.len(), 2);
    assert_figures(only(&summaries, json!({"requests_finished": 6})), json!({"output_tok_s": 15.0, "scrapes": 2}));

    let traced = project.ok(["trace", "gold_server_summary", "requests_finished=6", "--json", "--limit", "0"]).stdout;
    assert!(traced.contains(r#"\"model_name\":\"b\""#) && !traced.contains(r#"\"model_name\":\"a\""#), "{traced}");
    project.ok(["verify"]);
}

#[test]
fn other_programs_that_use_the_same_words_are_not_servers() {
    let loading = "llama_context: n_ctx         = 4096\nload_tensors: offloaded 33/33 layers to GPU\n".repeat(10);
    let timing = "llama_perf_context_print: prompt eval time = 9.00 ms / 3 tokens ( 3.00 ms per token, 333.33 tokens per second)\n";
    let project = Project::new();
    let others = [
        format!("build: 4000 (abc1234) with cc 12 for x86_64-linux-gnu\n{loading}{timing}"),
        loading.lines().map(|line| format!("0.00.100.000 I {line}\n")).collect(),
        format!("time=2026-03-01T12:00:00Z level=INFO msg=\"starting runner\"\n{loading}"),
        "2026-03-01T12:00:00Z INFO srv lookup: server is listening on :53\n2026-03-01T12:00:01Z INFO db: Connected\n"
            .repeat(10),
        "printf(\"srv    load_model: loading model '%s'\\n\", path);\n".repeat(20),
        "use text_generation_router::server;\ninfo!(\"Shard ready in {:?}\", start.elapsed());\n".repeat(10),
        format!("# A bug\n\n```\n{}```\n", "srv  update_slots: all slots are idle\n".repeat(20)),
    ];
    for (index, text) in others.iter().enumerate() {
        project.write(&format!("in/{index}.log"), text);
    }
    project.write("in/server.log", format!("{loading}srv  update_slots: all slots are idle\n"));
    project.ok(["run", "in"]);
    let logs = project.sql("SELECT DISTINCT source_file FROM bronze_worker_log_lines");
    assert_eq!(logs, [json!({"source_file": "in/server.log"})]);
}

/// The figures are read off the files: TGI's are differences of its stamps.
#[test]
#[ignore = "reads ../shared"]
fn real_logs_give_their_boots() {
    let project = Project::new();
    project.copy_in(&corpus("field/logs"), "in");
    project.ok(["run", "--strict", "in"]);
    let boots = project.gold("gold_engine_boots");
    let llamacpp = json!({
        "outcome": "ready", "engine_version": "8680", "context_tokens": 65536, "kv_cache_tokens": 65536, "slots": 1,
        "gpu_layers": 43, "launch_to_ready_s": null, "model_load_s": null,
    });
    assert_figures(only(&boots, json!({"engine": "llamacpp"})), llamacpp);
    let tgi = json!({
        "outcome": "ready", "model": "HuggingFaceH4/zephyr-7b-beta", "tensor_parallel_size": 1,
        "weights_download_s": 37.045490 - 31.238980, "weights_load_s": 20.319624, "warmup_s": 62.308755 - 57.522731,
        "launch_to_ready_s": 31.646, "kv_cache_tokens": 16000, "context_tokens": 8049,
    });
    assert_figures(only(&boots, json!({"engine": "tgi"})), tgi);

    let timings = project.read("in/llamacpp.log").matches("prompt eval time").count();
    let rows = project.sql("SELECT source_line FROM silver_engine_stats WHERE kind = 'request_prefill'");
    assert_eq!(rows.len(), timings);
}
