use super::meaning::Foreign;
use super::names::meaning;
use super::*;
use crate::formats::loadtest::latency::LatencyMetric::{self, E2e, Itl, Tpot, Ttft};
use crate::formats::recognise;

#[track_caller]
fn assert_mean(expected: &Meaning, names: &str) {
    for name in names.split('|').map(str::trim) {
        assert_eq!(meaning(name), *expected, "{name}");
    }
}

fn latency(metric: LatencyMetric, percent: f64, unit_ms: f64) -> Meaning {
    Meaning::Number(Quantity::Latency(metric, Stat::Percentile(percent)), unit_ms)
}

fn dataset(text: &str) -> Option<&'static str> {
    recognise(text.as_bytes()).map(|format| format.dataset)
}

#[test]
fn a_latency_is_read_in_any_order_case_and_nesting() {
    assert_mean(
        &latency(Ttft, 95.0, 1.0),
        "ttft_ms_p95 | TTFT p95 (ms) | p95_ttft_ms | ttftP95Ms | TTFTp95 [msec] | metrics.ttft_ms.p95 \
         | Time to First Token, 95th percentile, in ms | latency_ms.ttft.percentiles.95 | first_token_latency_p95_ms",
    );
    assert_mean(&latency(Ttft, 50.0, 1e3), "ttft_s.p50 | median_ttft_seconds | results_ttft_s_quantiles_p50");
    assert_mean(&latency(Tpot, 99.9, 1.0), "p99.9_tpot_ms | tpot_p99_9_ms | TPOT p999 (ms/token)");
    assert_mean(&latency(Itl, 90.0, 1e-3), "inter-token latency p90 (µs) | tbt_us_p90");
    assert_mean(&latency(E2e, 99.0, 1e3), "p99_e2el_s | latency_s.p99 | End-to-end latency 99% (s) | E2ELatencyP99Sec");
}

#[test]
fn rates_counts_and_loads_have_many_spellings() {
    let of = Meaning::of;
    assert_mean(&of(Quantity::OutputRate), "out_tok/s | output_throughput | generated_tokens_per_sec | Output TPS");
    assert_mean(&of(Quantity::TotalRate), "total_tok_s | Total token throughput (tok/s)");
    assert_mean(&of(Quantity::RequestsPerS), "req/s | requests_per_second | request_throughput | achieved_qps");
    assert_mean(&of(Quantity::RequestRate), "rate | request_rate | target_qps | Offered RPS");
    assert_mean(&of(Quantity::Concurrency), "conc | max_concurrency | Concurrent Users | num_clients | args.users");
    assert_mean(&of(Quantity::Sent), "num_prompts | Request Count | requests.total");
    assert_mean(&of(Quantity::Failed), "num_errors | Failure Count | failed_requests");
    assert_mean(&of(Quantity::Duration), "duration_seconds | total_time_sec | Benchmark duration (s)");
    assert_mean(&Meaning::Foreign(Foreign::Request), "request_id | finish_reason");
}

#[test]
fn a_name_that_leaves_a_doubt_is_never_a_number() {
    let doubtful = "avg_latency | p99_ttft | ttft_ms | ttfts | p95_ms | 99% | avg_http_latency_sec | duration | qps \
        | tokens_per_sec | throughput | avg_output_tokens_per_s | decode_tok_s | error_rate | output_tokens";
    let not_of_the_run = "output_tok_s_per_user | output_tok_s_per_gpu | input_throughput | slo_ttft_p99_ms \
        | server.ttft_ms.p50 | queue_latency_p50_ms | seconds_per_request | config.duration_s | std_ttft_ms";
    for name in doubtful.split('|').chain(not_of_the_run.split('|')) {
        assert_eq!(meaning(name.trim()).quantity(), None, "{name}");
    }
}

#[test]
fn every_choice_that_a_hint_offers_is_a_meaning() {
    let names = "latency | 50% | ttft_ms | avg_http_latency_us | duration | tps | throughput | qps | input_tokens \
        | output_tokens | error_rate | success_rate";
    for name in names.split('|') {
        let Meaning::Unclear(doubt) = meaning(name.trim()) else { panic!("{name}") };
        let meanings: Vec<_> = doubt.choices().iter().map(|choice| mapped_meaning(name, choice).unwrap()).collect();
        assert!(meanings.iter().all(|meaning| meaning.quantity().is_some()), "{name}");
        assert!(meanings.windows(2).all(|pair| pair[0] != pair[1]), "{name}");
    }
}

#[test]
fn other_tables_give_neither_a_run_nor_a_hint() {
    let unmarked_requests = format!("concurrency,ttft_ms,output_tok_s\n{}", "8,50.5,90.1\n".repeat(30));
    for text in [
        "request_id,concurrency,ttft_ms,mean_itl_ms,output_tok_s\n1,8,50,10,99\n2,8,51,11,90\n",
        "{\"request_id\": \"a\", \"concurrency\": 8, \"ttft_s\": 0.2, \"latency_s\": 3}\n",
        &unmarked_requests,
        "concurrency,ttft_p50_ms,output_tok_s\n1,,\n8,,\n",
        "step,loss,tokens_per_sec,mean_latency_ms\n1,2.3,5000,100\n",
        "timestamp,running,waiting,ttft_p50_ms,gen_throughput\n1772359200,3,0,50,900\n",
        "window,ttft_p50_ms,output_tok_s\n0,50,900\n1,51,910\n",
        "endpoint,p50_latency_ms,p99_latency_ms\n/a,3,9\n",
        r#"{"ttft_p99_ms": 500, "tpot_p99_ms": 50}"#,
        r#"{"concurrency": 8, "slo": {"ttft_p50_ms": 500, "output_tok_s": 50}}"#,
        r#"{"rows": [{"system_id": "ab", "max_concurrency": 8, "ttft_ms_p50": 50}]}"#,
        r#"{"model": "bert", "started_at": "2026-03-01T10:00:00Z", "gpu": "A100"}"#,
        "cat <<END\nrate,ttft_p50_ms,out_tok_s\n1,50,90\nEND\ncd a\nmake\nmake test\necho done\n",
    ] {
        assert!(!dataset(text).is_some_and(|dataset| dataset.starts_with("own_table")), "{text}");
        assert_eq!(hint(text.as_bytes()), None, "{text}");
    }
}

#[test]
fn a_table_with_some_keys_of_a_harness_is_not_taken_for_its_file() {
    let figures = r#""num_prompts": 9, "completed": 9, "duration": 3, "mean_ttft_ms": 50"#;
    assert_eq!(dataset(&format!(r#"{{"model_id": "m", {figures}}}"#)), Some("vllm_serve"));
    assert_eq!(dataset(&format!(r#"{{"model": "m", {figures}}}"#)), Some("own_table"));
    assert_eq!(dataset(&format!(r#"{{"results": [{{"model_id": "m", {figures}}}]}}"#)), Some("own_table"));
    assert_eq!(dataset(r#"{"runs": [{"users": 8, "throughput_tok_s": 9, "ttft_p50_ms": 50}]}"#), Some("own_table"));
}

#[test]
fn a_hint_is_valid_toml_whatever_the_names_hold() {
    let column = "avg \\ \"latency\" '''\u{7f}\n]";
    let table = serde_json::json!({"concurrency": 8, column: 1.5, "throughput": 90}).to_string();
    let paths = ["a [1]/b*\\\"{x}.json", "runs/c8/r.json", "runs/c16/r.json"];
    let text = hint(table.as_bytes()).unwrap().text(&paths);
    let pasted = text.split_once("\n\n").unwrap().1.replace("\n# ", "\n");
    let settings: crate::project::Settings = toml::from_str(&pasted).unwrap();
    let mappings = settings.analysis().unwrap().formats;
    assert!(paths.iter().all(|path| mappings.claims(path)), "{pasted}");
    assert!(!mappings.claims("runs/c8/other.json") && !mappings.claims("a 1/b.json"));
    let mapped = mappings.of_path(paths[0]).unwrap().meaning_of(column);
    assert_eq!(mapped, Some(Meaning::of(Quantity::Latency(E2e, Stat::Mean))));
}

#[test]
fn a_cut_list_gives_its_whole_rows() {
    let text = r#"{"model": "m", "results": [{"users": 1, "ttft_p50_ms": 20},
        {"users": 8, "ttft_p50_ms": 4"#;
    let (batches, problems) = FORMAT.parse_bytes(text.as_bytes());
    let rows: Vec<OwnTableRow> = batches.rows().unwrap();
    assert_eq!(rows.len(), 1);
    assert_eq!(rows[0].shared_json.as_deref(), Some(r#"{"model":"m"}"#));
    assert_eq!(problems, ["line 2: the file is cut off before its JSON ends"]);
}

#[test]
fn no_damage_makes_a_reader_panic() {
    let mut random = fastrand::Rng::with_seed(15);
    let tables = [
        "name,qps,p99.9 TTFT (µs),out_tok/s,error_rate,date\né,1,\"1,250\",9 tok/s,5%,20260301-120000\n",
        r#"{"a": {"by_users": {"8": {"ttft": {"unit": "s", "p50": 1}, "output_tokens": 9, "duration_s": 0}}}}"#,
    ];
    for round in 0..400 {
        let mut bytes = tables[round % 2].as_bytes().to_vec();
        let at = random.usize(..bytes.len());
        bytes[at] = *random.choice(b",\"\n{}[]0.-e%\xff").unwrap();
        bytes.truncate(random.usize(at..=bytes.len() + 50));
        hint(&bytes);
        let (_, problems) = FORMAT.parse_bytes(&bytes);
        assert!(problems.iter().all(|problem| problem.contains("line") || problem.contains("header")), "{problems:?}");
    }
}
