//! Scrapes and snapshots whose figures can be worked out in the head.

use serde_json::{Value, json};

use crate::support::Project;

/// The one row that has these cells.
#[track_caller]
pub fn only(rows: &[Value], cells: Value) -> &Value {
    let has_cells = |row: &&Value| cells.as_object().unwrap().iter().all(|(column, cell)| &row[column] == cell);
    let found: Vec<_> = rows.iter().filter(has_cells).collect();
    assert_eq!(found.len(), 1, "rows with {cells} in {rows:#?}");
    found[0]
}

/// Floats need only agree to five digits.
#[track_caller]
pub fn assert_figures(row: &Value, figures: Value) {
    for (column, expected) in figures.as_object().unwrap() {
        let found = row.get(column).unwrap_or_else(|| panic!("no column {column}"));
        let close = found.as_f64().zip(expected.as_f64()).is_some_and(|(a, b)| (a - b).abs() <= 2e-5 * b.abs());
        assert!(found == expected || (expected.is_f64() && close), "{column} is {found}, not {expected}, in {row}");
    }
}

/// One engine that has finished so many requests, each of 10 output tokens and with a first token after 0.5 s.
pub fn engine(rank: u32, requests: u32) -> String {
    let labels = format!("engine=\"{rank}\",model_name=\"m\"");
    let (tokens, seconds) = (requests * 10, f64::from(requests) / 2.0);
    format!(
        "vllm:num_requests_running{{{labels}}} 1\n\
         vllm:generation_tokens_total{{{labels}}} {tokens}\n\
         vllm:request_success_total{{{labels},finished_reason=\"stop\"}} {requests}\n\
         vllm:time_to_first_token_seconds_bucket{{{labels},le=\"1\"}} {requests}\n\
         vllm:time_to_first_token_seconds_bucket{{{labels},le=\"+Inf\"}} {requests}\n\
         vllm:time_to_first_token_seconds_count{{{labels}}} {requests}\n\
         vllm:time_to_first_token_seconds_sum{{{labels}}} {seconds}\n"
    )
}

pub fn process(started_s: u32, requests: u32) -> String {
    format!("process_start_time_seconds {}\n{}", 1_790_000_000 + started_s, engine(0, requests))
}

pub fn gateway(served: u32, timed_out: u32, rest: Value) -> String {
    let mut status =
        json!({"admission": {"served": {"paid": served, "free": 5}, "timed_out": {"paid": timed_out, "free": 0}}});
    status.as_object_mut().unwrap().extend(rest.as_object().unwrap().clone());
    status.to_string()
}

/// Runs on files in `in/`. Each in a folder named `at-…` is tagged with that folder as its target.
fn run(files: &[(&str, String)]) -> Project {
    let project = Project::new();
    let mut tags = String::from("path,key,value\n");
    for (path, content) in files {
        project.write(&format!("in/{path}"), content);
        if let Some((folder, _)) = path.split_once('/').filter(|_| path.starts_with("at-")) {
            tags += &format!("in/{path},target,{folder}\n");
        }
    }
    project.write("seeds/tags.csv", tags);
    project.ok(["run", "in"]);
    project
}

fn cells(rows: &[Value], server: &str, columns: &[&str]) -> Value {
    let of_server = rows.iter().filter(|row| row["server"] == server);
    of_server.map(|row| columns.iter().map(|&column| row[column].clone()).collect::<Value>()).collect()
}

#[test]
fn engines_are_added_up_and_old_names_are_not() {
    let vllm = engine(0, 4)
        + &engine(1, 6)
        + r#"vllm:kv_cache_usage_perc{engine="0",model_name="m"} 0.2
vllm:kv_cache_usage_perc{engine="1",model_name="m"} 0.6
vllm:gpu_prefix_cache_hits_total{engine="0",model_name="m"} 30
vllm:prefix_cache_hits_total{engine="0",model_name="m"} 30
vllm:prefix_cache_queries_total{engine="0",model_name="m"} 100
vllm:time_per_output_token_seconds_sum{engine="0",model_name="m"} 2
vllm:time_per_output_token_seconds_count{engine="0",model_name="m"} 60
vllm:spec_decode_num_accepted_tokens_total{engine="0",model_name="m"} 30 1792663205.5 # {trace_id="x"} 1
vllm:spec_decode_num_draft_tokens_total{engine="0",model_name="m"} 120
vllm:spec_decode_num_draft_tokens_created{engine="0",model_name="m"} 1.79e9
vllm:num_requests_running{engine="0",model_name="other"} NaN
# EOF
"#;
    let shard = |dp, tp| format!("sglang:num_running_reqs{{dp_rank=\"{dp}\",model_name=\"s\",tp_rank=\"{tp}\"}} 3\n");
    let project =
        run(&[("vllm.txt", vllm), ("sglang.txt", [shard(0, 0), shard(0, 1), shard(1, 2), shard(1, 3)].concat())]);
    let rows = project.gold("gold_server_metrics");
    let figures = json!({
        "running": 2, "generation_tokens_total": 100, "ttft_count": 10, "ttft_p95_s": 0.95, "kv_cache_usage": 0.4,
        "kv_cache_usage_max": 0.6, "prefix_cache_hit_rate": 0.3, "speculation_acceptance": 0.25, "decode_tok_s": 45.0,
        "scraped_at": "2026-10-22T10:00:05.500Z",
    });
    assert_figures(only(&rows, json!({"model": "m"})), figures);
    assert_figures(only(&rows, json!({"model": "other"})), json!({"running": null, "ttft_count": null}));
    assert_figures(only(&rows, json!({"model": "s"})), json!({"running": 6}));
}

#[test]
fn intervals_of_a_target_cross_restarts() {
    let created = |at: u32| format!("vllm:generation_tokens_created{{engine=\"0\",model_name=\"m\"}} 179000000{at}\n");
    let project = run(&[
        // Named against their order. The third has a new start marker although its counters rose.
        ("at-marked/d_20261022T100000Z.prom", process(0, 10)),
        ("at-marked/c_20261022T100010Z.prom", process(0, 30)),
        ("at-marked/b_20261022T100020Z.prom", process(9, 40)),
        ("at-marked/a_20261022T100030Z.prom", process(9, 40)),
        ("at-ranks/20261022T100000Z.prom", engine(0, 10) + &engine(1, 10)),
        ("at-ranks/20261022T100010Z.prom", engine(0, 15) + &engine(1, 2)),
        ("at-created/20261022T100000Z.prom", engine(0, 10) + &created(1)),
        ("at-created/20261022T100010Z.prom", engine(0, 12) + &created(2)),
        ("at-trimmed/20261022T100000Z.prom", engine(0, 10).lines().take(3).map(|line| format!("{line}\n")).collect()),
        ("at-trimmed/20261022T100010Z.prom", engine(0, 12)),
    ]);
    let rows = project.gold("gold_server_intervals");
    let of = |server| cells(&rows, server, &["ttft_count", "output_tok_s", "restarted"]);
    assert_eq!(of("at-marked"), json!([[0, 0.0, false], [40, 40.0, true], [20, 20.0, false]]));
    assert_eq!(of("at-ranks"), json!([[7, 7.0, true]]));
    assert_eq!(of("at-created"), json!([[12, 12.0, true]]));
    assert_eq!(of("at-trimmed"), json!([[null, 2.0, false]]));
    let summary =
        json!({"scrapes": 4, "restarts": 1, "requests_finished": 60, "duration_s": 30.0, "output_tok_s": 20.0});
    assert_figures(only(&project.gold("gold_server_summary"), json!({"server": "at-marked"})), summary);
}

#[test]
fn unrelated_servers_are_never_differenced() {
    let project = run(&[
        ("untimed_1.prom", engine(0, 1)),
        ("untimed_2.prom", engine(0, 2)),
        ("m_20261022T100000Z.prom", process(1, 3)),
        ("m_20261022T100010Z.prom", process(2, 4)),
        ("n_20261022T100000Z.prom", engine(0, 5)),
        ("n_20261022T100010Z.prom", engine(0, 6).replace("\"m\"", "\"another\"")),
        ("at-a/20261022T100000Z.prom", engine(0, 7)),
        ("at-b/20261022T100000Z.prom", engine(0, 7)),
        ("at-b/copy_20261022T100000Z.prom", engine(0, 7)),
        ("at-balancer/20261022T100000Z.prom", process(3, 100)),
        ("at-balancer/20261022T100010Z.prom", process(4, 500)),
        ("at-balancer/20261022T100020Z.prom", process(3, 110)),
    ]);
    assert_eq!(project.gold("gold_server_metrics").len(), 11);
    let figures = json!({"server": "at-balancer", "ttft_count": 10, "duration_s": 20.0});
    assert_figures(only(&project.gold("gold_server_intervals"), json!({})), figures);
}

#[test]
fn a_time_that_is_not_a_scrapes_own_gives_no_rate() {
    let project = run(&[
        ("run_20261022T100000Z/after.prom", process(1, 9)),
        ("run_20261022T100000Z/before.prom", process(1, 2)),
        ("loop_20261022T100000Z.prom", process(2, 1) + &process(2, 4)),
    ]);
    let rows = project.gold("gold_server_intervals");
    for count in [7, 3] {
        assert_figures(only(&rows, json!({"ttft_count": count})), json!({"duration_s": null, "requests_per_s": null}));
    }
}

#[test]
fn a_bad_line_or_tag_is_named_and_the_rest_is_kept() {
    let project = Project::new();
    project.write("in/m.prom", engine(0, 4) + "vllm:prompt_tokens_total{model_na");
    let ran = project.benchlake(["run", "in", "--strict", "--tag", "scraped_at=03/04/2026"]).exits(1);
    ran.says("line 8").says("the tag scraped_at is \"03/04/2026\"");
    assert_figures(only(&project.gold("gold_server_metrics"), json!({})), json!({"ttft_count": 4, "scraped_at": null}));
}

#[test]
fn gateway_intervals_come_from_counters() {
    let rest = |drafted: u32, accepted: u32, rate: f64, model: &str| {
        json!({
            "speculation": {"drafted": drafted, "accepted": accepted}, "llm": {"model": model},
            "capacity": {"lanes": [{"name": "a.b", "spend_rate_usd_hr": rate, "price_usd_hr": 9}]},
        })
    };
    let project = run(&[
        ("at-g/20261022T100000Z.json", gateway(10, 0, rest(100, 90, 0.0, "x"))),
        ("at-g/20261022T100010Z.json", gateway(40, 10, rest(200, 100, 7.2, "x"))),
        ("at-g/20261022T100020Z.json", gateway(50, 10, rest(10, 5, 0.0, "y"))),
        (
            "old.json",
            gateway(1, 0, json!({"capacity": null, "vram_free_gib": -1, "vram_total_gib": -1})).replace(":5", ":\"5\""),
        ),
    ]);
    let rows = project.gold("gold_gateway_intervals");
    assert_eq!(rows.len(), 2);
    let steady = json!({"admitted": 30, "admitted_per_s": 3.0, "timed_out_share": 0.25, "speculation_acceptance": 0.1, "spend_usd": 0.01});
    assert_figures(only(&rows, json!({"restarted": false})), steady);
    assert_figures(only(&rows, json!({"restarted": true})), json!({"admitted": 55, "settings_changed": ["llm.model"]}));
    let unknown =
        json!({"admitted": 6, "vram_used_share": null, "spend_rate_usd_hr": null, "speculation_acceptance": null});
    assert_figures(only(&project.gold("gold_gateway_status"), json!({"server": "in/old.json"})), unknown);
}

#[test]
fn each_sign_of_pressure_is_found_once() {
    let strained = |requests, usage| {
        process(0, requests)
            + &format!(
                "vllm:num_preemptions_total{{model_name=\"m\"}} {requests}\nvllm:kv_cache_usage_perc{{model_name=\"m\"}} {usage}\n"
            )
    };
    let broken = json!({"gpu": {"degraded": true}, "overflow": {"breaker": {"open_ms": 900, "opens": 1}}});
    let log = "INFO 10-22 10:00:00 [loggers.py:310] Engine 000: Avg prompt throughput: 1.0 tokens/s, Avg generation \
        throughput: 2.0 tokens/s, Running: 9 reqs, Waiting: 3 reqs, GPU KV cache usage: 99.5%, Prefix cache hit rate: 0.0%\n";
    let project = run(&[
        ("1.prom", strained(3, 0.99)),
        ("2.prom", strained(7, 0.5)),
        ("calm.prom", engine(0, 1)),
        ("calm.json", gateway(1, 0, json!({}))),
        ("status.json", gateway(1, 2, broken)),
        ("worker.log", log.repeat(2)),
    ]);
    let mut found = project.gold("gold_findings");
    found.retain(|finding| finding["rule"] == "server_pressure");
    let expected = [
        ("in/1.prom", "KV cache 99% full"),
        ("in/2.prom", "7 preemptions"),
        ("in/status.json", "2 timeouts"),
        ("in/status.json", "breaker"),
        ("in/status.json", "degraded"),
        ("in/worker.log", "KV cache 99.5% full"),
    ];
    assert_eq!(found.len(), expected.len(), "{found:#?}");
    for (file, words) in expected {
        let says_it =
            |finding: &Value| finding["source_file"] == file && finding["message"].as_str().unwrap().contains(words);
        assert!(found.iter().any(says_it), "no `{words}` in {found:#?}");
    }
}

/// Three tests of 10, 20 and 40 requests, named against their order. Each starts with the very bytes that ended the last.
#[test]
fn each_test_keeps_its_own_requests_however_its_scrapes_are_named() {
    let layouts = [
        ["TEST/metrics_before.prom", "TEST/metrics_after.prom"],
        ["TEST.pre.txt", "TEST.post.txt"],
        ["start/TEST.prom", "end/TEST.prom"],
        ["TEST/before/m.prom", "TEST/after/m.prom"],
        ["TEST/t0.prom", "TEST/t1.prom"],
        ["20261022T100000Z/TEST/Initial.prom", "20261022T100000Z/TEST/Final.prom"],
    ];
    let tests = [("z", 1, 11), ("b", 11, 31), ("a", 31, 71)];
    let path = |server: usize, name: &str, test: &str| format!("{server}/{}", name.replace("TEST", test));
    let mut files = Vec::new();
    for (server, [start, end]) in layouts.into_iter().enumerate() {
        for (test, from, to) in tests {
            files.push((path(server, start, test), process(server as u32, from)));
            files.push((path(server, end, test), process(server as u32, to)));
        }
    }
    files.push(("copy/of/metrics_after (1).prom".into(), process(0, 71)));
    let project = run(&Vec::from_iter(files.iter().map(|(path, content)| (path.as_str(), content.clone()))));

    let intervals = project.gold("gold_server_intervals");
    assert_eq!(intervals.len(), layouts.len() * tests.len());
    for (server, [start, end]) in layouts.into_iter().enumerate() {
        for (test, from, to) in tests {
            let row = only(&intervals, json!({"source_file": format!("in/{}", path(server, end, test))}));
            let previous = format!("in/{}", path(server, start, test));
            assert_figures(row, json!({"previous_source_file": previous, "requests_finished": to - from}));
        }
    }
}
