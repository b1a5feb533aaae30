//! A real server, driven by a real harness. `make test-live` installs llama.cpp and AIPerf, and runs this.

use std::fs::File;
use std::net::TcpListener;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use crate::scrape::{Running, wait_until};
use crate::server::{assert_figures, only};
use crate::support::{Project, Ran};

const REQUESTS: u64 = 12;
const OUTPUT_TOKENS: u64 = 32;

fn tool(path: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("BENCHLAKE_TEST_TOOLS").expect("`make test-live` sets BENCHLAKE_TEST_TOOLS"))
        .join(path)
}

/// With one slot. Returns its URL once it is ready.
fn start_server(project: &Project) -> (Running, String) {
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    project.write("logs/server.log", "");
    let log = File::create(project.path("logs/server.log")).unwrap();
    let mut command = Command::new(tool("llama/bin/llama-server"));
    command.arg("--model").arg(tool("gguf/q8_0.gguf")).stdout(log.try_clone().unwrap()).stderr(log);
    command.args(
        format!("--host 127.0.0.1 --port {port} --metrics -np 1 -c 2048 -t 1 --alias smol --no-webui").split(' '),
    );
    let server = Running(command.spawn().unwrap());
    let url = format!("http://127.0.0.1:{port}");
    let client = reqwest::blocking::Client::builder().no_proxy().build().unwrap();
    wait_until(|| client.get(format!("{url}/health")).send().is_ok_and(|reply| reply.status().is_success()));
    (server, url)
}

/// Returns AIPerf's own summary. Without `--no-gpu-telemetry` it would poll other local ports.
fn load_test(project: &Project, url: &str, clients: u32, own_scrapes: &str) -> Value {
    let arguments = format!(
        "profile --model smol --tokenizer HuggingFaceTB/SmolLM2-135M-Instruct --url {url} --endpoint-type chat \
         --streaming --concurrency {clients} --request-count {REQUESTS} --isl 32 --osl {OUTPUT_TOKENS} \
         --extra-inputs ignore_eos:true --no-gpu-telemetry {own_scrapes} --ui none --artifact-dir results/c{clients}"
    );
    let mut command = project.command(["scrape", url, "--every", "250ms", "--results", "results", "--"]);
    Ran::of(command.arg(tool("aiperf/bin/aiperf")).args(arguments.split(' '))).exits(0);
    serde_json::from_str(&project.read(&format!("results/c{clients}/profile_export_aiperf.json"))).unwrap()
}

fn summary_file(clients: u32) -> String {
    format!("results/c{clients}/profile_export_aiperf.json")
}

#[test]
#[ignore = "needs llama.cpp and AIPerf: make test-live"]
fn four_clients_queue_for_one_slot_and_one_client_does_not() {
    let project = Project::new();
    let (server, url) = start_server(&project);
    // Of the first run, ours are the only scrapes.
    let four = load_test(&project, &url, 4, "--no-server-metrics");
    let one = load_test(&project, &url, 1, "--server-metrics-formats json csv jsonl");
    drop(server);
    project.ok(["run", "--strict", "logs"]);

    let runs = project.sql("SELECT * FROM silver_sweep_summaries");
    assert_eq!(runs.len(), 2);
    for (clients, own) in [(4, &four), (1, &one)] {
        let figures = json!({
            "max_concurrency": clients,
            "completed": REQUESTS,
            "duration_s": own["benchmark_duration"]["avg"],
            "requests_per_s": own["request_throughput"]["avg"],
            "output_tok_s": own["output_token_throughput"]["avg"],
            "ttft_ms_mean": own["time_to_first_token"]["avg"],
            "ttft_ms_p99": own["time_to_first_token"]["p99"],
            "tpot_ms_p50": own["inter_token_latency"]["p50"],
            "e2e_ms_mean": own["request_latency"]["avg"],
        });
        assert!(figures.as_object().unwrap().values().all(Value::is_number), "{figures}");
        assert_figures(only(&runs, json!({"source_file": summary_file(clients)})), figures);
    }

    // The server's own count of the tokens, from the scrapes before and after each run.
    let tokens = project.sql(
        "SELECT sum(generation_tokens_total) AS tokens FROM gold_server_intervals GROUP BY source_file ORDER BY tokens",
    );
    assert_eq!(tokens, vec![json!({"tokens": REQUESTS * OUTPUT_TOKENS}); 3]);
    let boots = project.gold("gold_engine_boots");
    only(&boots, json!({"engine": "llamacpp", "outcome": "ready", "slots": 1, "context_tokens": 2048}));

    let diagnoses = project.gold("gold_run_diagnosis");
    let diagnosis = |clients| only(&diagnoses, json!({"source_file": summary_file(clients)}));
    assert_figures(diagnosis(4), json!({"bottleneck": "queueing", "running_max": 1, "waiting_max": 3}));
    assert_ne!(diagnosis(1)["bottleneck"], "queueing");
    assert_eq!(diagnosis(1)["running_max"], 1);
    project.ok(["explain", &summary_file(4)]).says("queueing");
    project.ok(["explain", &summary_file(1)]);
    project.ok(["verify"]);
}
