//! Tables of one's own, with and without a mapping.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_has, assert_rows, loaded};
use crate::support::{Project, corpus};

const UNCLEAR: &str = "users,avg_latency,tokens_per_sec,req/s\n1,2.5,400,0.4\n8,4.0,2000,2\n";

fn runs(project: &Project) -> Vec<Value> {
    project.sql("select * from silver_sweep_summaries order by source_file, run_index")
}

fn of_corpus(settings: &str, folder: &str) -> Project {
    let project = Project::new();
    project.write("benchlake.toml", settings);
    project.ok(["run", corpus(folder).to_str().unwrap()]);
    project
}

/// The lines of the mapping that a run printed.
fn printed_mapping(stderr: &str) -> String {
    let lines = stderr.lines().map(str::trim).skip_while(|line| !line.starts_with("[formats."));
    let lines = lines.take_while(|line| line.starts_with(['[', '#']) || line.starts_with("path"));
    lines.collect::<Vec<_>>().join("\n")
}

#[test]
fn the_printed_mapping_reads_a_skipped_table_on_the_next_run() {
    let project = Project::new();
    project.write("in/my [best] runs.csv", UNCLEAR);
    let ran = project.benchlake(["run", "in"]).says("`avg_latency`, `tokens_per_sec`");
    let chosen = printed_mapping(&ran.stderr)
        .replace("# \"avg_latency\" = \"e2e_ms_mean\"", "avg_latency = \"e2e_s_mean\"")
        .replace("# \"tokens_per_sec\" = \"output_tok_s\"", "tokens_per_sec = \"total_tok_s\"");
    project.write("benchlake.toml", chosen);
    project.ok(["run", "--strict", "in"]);
    assert_rows(
        &runs(&project),
        json!([
            {"max_concurrency": 1, "e2e_ms_mean": 2500, "total_tok_s": 400, "output_tok_s": null},
            {"max_concurrency": 8, "e2e_ms_mean": 4000, "total_tok_s": 2000, "requests_per_s": 2},
        ]),
    );
    project.ok(["verify"]);
}

#[test]
fn a_new_mapping_applies_to_a_landed_table_whose_source_is_gone() {
    let project = Project::new();
    project.write("in/a.csv", "rate,ttft_p50_ms,tokens_per_sec\n4,50,900\n");
    let ran = project.ok(["run", "in"]).says("not understood, and are left out: `tokens_per_sec`");
    let before = runs(&project).remove(0);
    assert_has(&before, json!({"ttft_ms_p50": 50, "output_tok_s": null, "total_tok_s": null}));

    std::fs::remove_dir_all(project.path("in")).unwrap();
    project.write("benchlake.toml", printed_mapping(&ran.stderr).replace("\n# ", "\n"));
    let ran = project.ok(["run", "--strict"]);
    assert!(!ran.stderr.contains("understood"), "{}", ran.stderr);
    assert_rows(&runs(&project), json!([{"run_id": before["run_id"], "output_tok_s": 900}]));
}

#[test]
fn a_bare_folder_obeys_the_mappings_of_the_project() {
    let project = Project::new();
    project.write("in/a.csv", UNCLEAR);
    project.write("benchlake.toml", "[formats.mine]\npath = 'a.csv'\ncolumns.avg_latency = 'e2e_s_mean'");
    project.ok(["plan", "in", "--slo", "e2e_ms_mean=3000"]).says("concurrency 1").says("`tokens_per_sec`");
}

#[test]
fn a_row_keeps_its_id_when_the_table_is_sorted_extended_or_saved_another_way() {
    let ids = |table: &str| {
        let project = loaded("", &[("a.csv", table.to_owned())]);
        project.sql("select run_id from silver_sweep_summaries where max_concurrency < 16 order by max_concurrency")
    };
    let first = ids(",config,users,ttft_p50_ms\n0,a,1,20.5\n1,a,8,40\n");
    assert_eq!(first.len(), 2);
    assert_eq!(first, ids(";Users;Config;TTFT p50 (ms)\r\n0;16;b;90\r\n1;8;a;40,0\r\n2;1;a;20,5\r\n"));
}

#[test]
#[ignore = "reads ../shared"]
fn the_batching_study_gives_six_runs_with_what_its_notes_say() {
    let project = of_corpus("", "studies/batching");
    let runs = runs(&project);
    assert_eq!((runs.len(), project.gold("gold_systems").len()), (6, 2));
    for run in &runs {
        let noted = json!({"model": "Qwen2.5-7B", "gpu_model": "4090", "engine": "vllm", "price_per_hr_usd": 0.69});
        assert_has(run, noted);
    }
    let at_160 = |system: &str| {
        let is_wanted =
            |run: &&Value| run["source_file"].as_str().unwrap().contains(&format!("{system}-util0.90/c160"));
        runs.iter().find(is_wanted).unwrap()
    };
    assert_has(at_160("mns128"), json!({"output_tok_s": 2753.1, "started_at_utc": "2026-07-20T02:39:12"}));
    assert_has(at_160("mns32"), json!({"output_tok_s": 2281.2, "completed": 640, "max_concurrency": 160}));
}

#[test]
#[ignore = "reads ../shared"]
fn a_csv_of_vllm_keys_gives_its_rows_with_their_configuration() {
    let project = of_corpus("", "studies/pd-ratio/csv_data");
    let runs = runs(&project);
    assert_eq!((runs.len(), project.sql("select distinct system_id from silver_sweep_summaries").len()), (57, 4));
    let tags: Value = serde_json::from_str(runs[0]["tags"].as_str().unwrap()).unwrap();
    assert_has(&tags, json!({"prefill": "1", "decode": "1"}));
    let judged = project.sql("select is_sound, failed from silver_sweep_soundness where completed = 380");
    assert_rows(&judged, json!([{"is_sound": false, "failed": 120}]));
}

#[test]
#[ignore = "reads ../shared"]
fn a_summary_of_rates_alone_is_one_system_with_three_workloads() {
    let summary = "studies/tpu-and-gpu/vllm-bench-gpu/bench-results/20260427-104816-gemma4-gpu/summary-gpu-a100.csv";
    let counts = "select count(*) as runs, count(distinct system_id) as systems, count(distinct workload) as workloads \
                  from silver_sweep_summaries";
    assert_rows(&of_corpus("", summary).sql(counts), json!([{"runs": 21, "systems": 1, "workloads": 3}]));
}

#[test]
#[ignore = "reads ../shared"]
fn of_three_tables_from_the_field_two_need_a_mapping() {
    let summary = json!({"completed": 64, "output_tok_s": 129.011, "max_concurrency": 2, "ttft_ms_p50": 51.757});
    assert_rows(&runs(&of_corpus("", "field/own-tables")), json!([summary]));

    let settings = r#"
        [formats.locust]
        path = "*_stats.csv"
        skip_rows = { Name = "Aggregated" }
        columns = { "Median Response Time" = "e2e_ms_p50" }
        [formats.sweep]
        path = "no-units.csv"
        columns = { avg_http_latency_sec = "e2e_s_mean", tokens_per_sec = "total_tok_s" }"#;
    let runs = runs(&of_corpus(settings, "field/own-tables"));
    // Locust's 4.0499 requests a second count the 311 failures of 1,213 in.
    assert_has(&runs[0], json!({"completed": 902, "failed": 311, "e2e_ms_p50": 28_000, "requests_per_s": 3.01154}));
    let first = json!({"max_concurrency": 1, "completed": 100, "output_tok_s": 99.7238, "output_tokens": 51_300});
    assert_has(&runs[1], first);
    assert!(runs[1..runs.len() - 1].iter().all(|run| run["system_id"] == runs[1]["system_id"]));
}
