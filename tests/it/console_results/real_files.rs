//! The expected figures are those of `../shared/expected`.

use serde_json::json;

use crate::loadtest_support::{assert_has, assert_rows, summaries};
use crate::support::{Project, corpus};

fn project_of(path: &str) -> Project {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus(path).as_os_str()]);
    project
}

#[test]
#[ignore = "reads ../shared"]
fn printed_results_from_the_field() {
    let cases = [
        ("console/vllm-23-blocks.txt", 23, json!({"completed": 1, "output_tok_s": 18.75, "is_unbounded": null})),
        ("console/sglang.txt", 1, json!({"completed": 312, "ttft_ms_mean": 3934.12, "max_concurrency": 78})),
        ("console/sglang-in-server-log.log", 2, json!({"output_tok_s": 5527.29, "model": "Qwen3-235B-A22B-W8A8"})),
        ("trtllm-bench/1024_1024_3000.txt", 1, json!({"completed": 3000, "output_tok_s": 10893.9, "is_offline": true})),
        (
            "mlperf/mlperf_log_summary.txt",
            1,
            json!({"completed": 100, "tpot_ms_mean": 22.5045, "request_rate": 0.5, "invalid_because": "constraints"}),
        ),
    ];
    for (path, n_runs, first) in cases {
        let runs = summaries(&project_of(&format!("field/{path}")));
        assert_eq!(runs.len(), n_runs, "{path}");
        assert_has(&runs[0], first);
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_twins_of_a_study_add_no_run_and_no_system() {
    // tpu-and-gpu has 45 JSON files, 44 whole logs of them and 21 rows. Of pd-ratio's 57 rows, 27 have their JSON.
    let cases = [
        ("tpu-and-gpu", json!([{"n_runs": 45, "n_systems": 2, "n_twins": 65}])),
        ("pd-ratio", json!([{"n_runs": 57, "n_systems": 4, "n_twins": 27}])),
    ];
    for (study, expected) in cases {
        let project = project_of(&format!("studies/{study}"));
        let mut counts = project
            .sql("SELECT count(*) AS n_runs, count(DISTINCT system_id) AS n_systems FROM silver_sweep_summaries");
        counts[0]["n_twins"] = project.sql("SELECT run_id FROM silver_sweep_twins").len().into();
        assert_rows(&counts, expected);
    }
}
