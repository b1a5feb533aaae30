use serde_json::json;

use super::printed::{RULE, TITLE, block, block_at, labelled, namespace, prefixed};
use crate::loadtest_support::{assert_has, assert_rows, loaded, summaries};
use crate::support::Project;

const LOG_LINE: &str = "INFO 04-14 08:38:52 api_server.py:840] vLLM API server version 0.7.2\n";

#[test]
fn a_result_is_the_same_run_wherever_it_sits() {
    let printed = |case: usize| namespace(&format!("m{case}"), "8", 3) + &block_at("8");
    let files = [
        ("plain.txt", printed(0)),
        ("crlf.txt", printed(1).replace('\n', "\r\n")),
        ("page.md", format!("# Notes\n\n```text\n{}```\n", printed(2).replace(RULE, ""))),
        ("quoted.md", prefixed("> ", &printed(3))),
        ("comments.txt", prefixed("# ", &printed(4))),
        ("actions.log", prefixed("bench\tRun it\t2026-03-01T12:00:00.1234567Z ", &printed(5))),
        ("coloured.log", prefixed("\x1b[1;32m[12:00:01]\x1b[0m ", &printed(6))),
        ("logger.log", prefixed("2026-03-01 12:00:00,123 INFO ", &printed(7))),
        ("bar.txt", printed(8).replace(TITLE, &format!("\r 50%|##  | 1/2\r100%|####| 2/2{TITLE}"))),
        ("server.log", LOG_LINE.repeat(20) + &printed(9).replace("Mean TTFT", &format!("{LOG_LINE}Mean TTFT"))),
    ];
    let runs = summaries(&loaded("", &files));
    assert_eq!(runs.len(), files.len());
    for run in &runs {
        let expected = json!({
            "harness": "vllm", "completed": 200, "failed": 0, "max_concurrency": 8, "is_unbounded": true,
            "dataset": "random", "seed": 3, "asked_prompt_tokens": 400, "planned_output_tokens": 100,
            "requests_per_s": 200.0 / 41.24, "output_tok_s": 485.0, "total_tok_s": 2425.01, "ttft_ms_mean": 70.16,
            "ttft_ms_p50": 61.27, "tpot_ms_p50": 15.83, "started_at_utc": null,
        });
        assert_has(run, expected);
    }
}

#[test]
fn a_server_log_gives_its_lines_and_its_runs() {
    let project = loaded("", &[("server.log", LOG_LINE.repeat(20) + &block_at("8"))]);
    assert_rows(&project.sql("SELECT dataset FROM bronze_ingest_log"), json!([{"dataset": "worker_log"}]));
    assert_rows(&summaries(&project), json!([{"source_line": 21, "served_model": null}]));
}

#[test]
fn the_lines_before_a_result_describe_that_one_only() {
    let text = [
        namespace("first", "8", 1) + &block_at("8"),
        block(&[], "71.00"),
        // That run died, and the next has another load.
        namespace("died", "4", 2) + &block_at("16"),
        format!("Traffic request rate: 0.125\nMaximum request concurrency: None\n{}", block(&[], "72.00")),
        namespace("died", "None", 2) + &"Traffic request rate: inf\n".repeat(2) + &block(&[], "73.00"),
        block(&[("Peak concurrent requests", "200.00")], "74.00"),
    ];
    let expected = json!([
        {"served_model": "first", "seed": 1, "max_concurrency": 8},
        {"served_model": null, "seed": null, "dataset": null, "is_unbounded": null, "failed": null},
        {"served_model": null, "seed": null, "max_concurrency": 16},
        {"served_model": null, "request_rate": 0.125, "max_concurrency": null},
        {"served_model": null, "is_unbounded": true},
        {"is_unbounded": true, "max_concurrency": null},
    ]);
    assert_rows(&summaries(&loaded("", &[("sweep.txt", text.concat())])), expected);
}

#[test]
fn a_command_counts_if_it_is_clear_which_result_it_gave() {
    let command = |model: &str| format!("$ vllm bench serve --model {model} \\\n  --max-concurrency=8 --seed $SEED\n");
    let files = [
        ("a_before.txt", command("m") + &block(&[], "71.00")),
        ("b_after.txt", [block(&[], "72.00"), command("m"), block(&[], "73.00"), command("n")].concat()),
        ("c_both_first.txt", [command("m"), command("n"), block(&[], "74.00")].concat()),
    ];
    let expected = json!([
        {"served_model": "m", "seed": null},
        {"served_model": null},
        {"served_model": null},
        {"served_model": null},
    ]);
    assert_rows(&summaries(&loaded("", &files)), expected);
}

#[test]
fn a_log_times_a_run_that_it_saw_happen() {
    let text =
        prefixed("2026-03-01T12:00:00Z ", &namespace("m", "8", 0)) + &prefixed("2026-03-01T12:01:00Z ", &block_at("8"));
    assert_rows(&summaries(&loaded("", &[("job.log", text)])), json!([{"started_at_utc": "12:00:18"}]));
}

#[test]
fn headings_tell_the_systems_of_a_page_apart() {
    let section = |title: &str, ttft: &str| {
        format!("## {title}\n\nOutput:\n```\n{}```\n", block(&[("Maximum request concurrency", "8")], ttft))
    };
    let page = format!("# Results\n{}{}", section("Eager", "90.00"), section("Compiled", "70.00"));
    assert_rows(&summaries(&loaded("", &[("README.md", page)])), json!([{"system": "Eager"}, {"system": "Compiled"}]));
}

#[test]
fn a_short_line_names_a_result_if_each_has_one() {
    let [slow, fast] = ["90.00", "70.00"].map(|ttft| block(&[("Maximum request concurrency", "8")], ttft));
    let named = summaries(&loaded("", &[("notes.txt", format!("eager:\n{slow}\ncompiled:\n\n{fast}"))]));
    assert_rows(&named, json!([{"system": "eager"}, {"system": "compiled"}]));
    let repeats = summaries(&loaded("", &[("notes.txt", format!("eager:\n{slow}\n{fast}"))]));
    assert_eq!(repeats[0]["system_id"], repeats[1]["system_id"]);
}

#[test]
fn sglang_is_told_by_its_backend() {
    let load = [("Backend", "sglang"), ("Traffic request rate", "5.0"), ("Max request concurrency", "not set")];
    let more = labelled(&[("Concurrency", "7.90"), ("Mean E2E Latency (ms)", "1640.10")]);
    let text = block(&[], "70.16").replace(TITLE, &(TITLE.to_owned() + &labelled(&load))).replace(RULE, &(more + RULE));
    let expected = json!([{"harness": "sglang", "request_rate": 5, "max_concurrency": null, "e2e_ms_mean": 1640.1}]);
    assert_rows(&summaries(&loaded("", &[("out.txt", text)])), expected);
}

#[test]
fn a_cut_result_is_a_problem_and_a_template_is_nothing() {
    let whole = block_at("8");
    let project = Project::new();
    project.write("in/early.txt", &whole[..whole.find("Benchmark duration").unwrap()]);
    project.write("in/late.txt", &whole[..whole.find("3.44").unwrap()]);
    project.write("in/template.txt", TITLE.to_owned() + &labelled(&[("Successful requests", "{completed}")]) + RULE);
    project
        .benchlake(["run", "--strict", "in"])
        .says("cut off after line 3, and gives no run: it has no `Benchmark duration (s)`")
        .says("its run has only the figures up to there");
    assert_rows(&summaries(&project), json!([{"source_file": "late.txt", "ttft_ms_p50": 61.27, "ttft_ms_p99": null}]));
    assert_eq!(project.sql("SELECT source_file FROM bronze_ingest_log").len(), 2);
}

#[test]
fn the_new_layout_of_trtllm_bench_keeps_prompts_out_of_the_output_rate() {
    let under = |banner: &str, fields: &[(&str, &str)]| format!("{RULE}= {banner}\n{RULE}{}\n", labelled(fields));
    let overview = [
        ("Request Throughput (req/sec)", "12.5000"),
        ("Total Output Throughput (tokens/sec)", "1600.0000"),
        ("Total Token Throughput (tokens/sec)", "8000.0000"),
        ("Total Latency (ms)", "8000.0000"),
        ("Per GPU Output Throughput (tps/gpu)", "800.0000"),
        ("Average time-to-first-token [TTFT] (ms)", "310.5000"),
        ("[TPOT] P50    ", "7.2500"),
        ("[Latency] P99    ", "1900.0000"),
    ];
    let requests = [
        ("Number of requests", "100"),
        ("Number of concurrent requests", "15.4000"),
        ("Average Input Length (tokens)", "512.0000"),
        ("Average Output Length (tokens)", "128.0000"),
    ];
    let text = under("PYTORCH BACKEND", &[("Model", "demo/small"), ("Model Path", "/m"), ("Quantization", "None")])
        + &under("REQUEST DETAILS", &requests)
        + &under("WORLD + RUNTIME INFORMATION", &[("TP Size", "2"), ("PP Size", "1")])
        + &under("PERFORMANCE OVERVIEW", &overview)
        + RULE;
    let expected = json!([{
        "harness": "trtllm_bench", "is_offline": true, "served_model": "demo/small", "gpu_count": 2, "duration_s": 8,
        "output_tok_s": 1600, "total_tok_s": 8000, "output_tokens": 12_800, "max_concurrency": 16,
        "ttft_ms_mean": 310.5, "tpot_ms_p50": 7.25, "e2e_ms_p99": 1900,
    }]);
    assert_rows(&summaries(&loaded("", &[("trt.txt", text)])), expected);
}

#[test]
fn a_valid_mlperf_run_is_sound_without_a_count() {
    let fields = [
        ("Scenario ", "Server"),
        ("Completed samples per second ", "9.80"),
        ("Completed tokens per second", "2940.00"),
        ("Result is ", "VALID"),
        ("Scheduled samples per second ", "10.02"),
        ("99.00 percentile first token latency (ns) ", "450000000"),
        ("Mean Time per Output Token (ns) ", "21000000"),
        ("target_qps ", "10"),
        ("min_duration (ms)", "600000"),
    ];
    let project = loaded("", &[("summary.txt", format!("{RULE}MLPerf Results Summary\n{RULE}{}", labelled(&fields)))]);
    let expected = json!([{
        "request_rate": 10, "requests_per_s": 9.8, "completed": null, "ttft_ms_p99": 450, "tpot_ms_mean": 21,
    }]);
    assert_rows(&summaries(&project), expected);
    assert_rows(&project.sql("SELECT is_sound FROM silver_sweep_soundness"), json!([{"is_sound": true}]));
}
