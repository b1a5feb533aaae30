//! The expected figures are those of `../shared/expected`.

use serde_json::json;

use crate::loadtest_support::{assert_has, summaries};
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
