//! Logs under every prefix, and the awkward boots that no real file at hand shows.

use chrono::{DateTime, TimeDelta, Utc};
use chrono_tz::America::New_York;
use chrono_tz::{Tz, UTC};
use serde_json::{Value, json};

use crate::support::Project;

pub const BOOTS: &str = "gold_engine_boots";

/// The row has these cells, and may have others.
#[track_caller]
pub fn assert_cells(row: &Value, expected: &Value) {
    for (column, want) in expected.as_object().unwrap() {
        let got = row.get(column).unwrap_or_else(|| panic!("no {column} in {row:#}"));
        let is_same = got.as_f64().zip(want.as_f64()).map_or(got == want, |(got, want)| (got - want).abs() < 1e-6);
        assert!(is_same, "{column} is {got}, not {want}, in {row:#}");
    }
}

pub type Lines = Vec<(DateTime<Utc>, String)>;
type Prefix = fn(DateTime<Utc>, &str) -> String;

/// A boot of 100 s, whose engine's clock is in `zone`.
pub fn vllm_boot(launch: &str, zone: Tz) -> Lines {
    let steps = [
        (0, "vLLM API server version 0.20.2"),
        (9, "Initializing a V1 LLM engine (v0.20.2) with config: model='demo/m', tensor_parallel_size=1, seed=0"),
        (40, "Loading weights took 20.50 seconds"),
        (41, "Model loading took 15.27 GiB memory and 30.000000 seconds"),
        (80, "GPU KV cache size: 41,552 tokens"),
        (90, "Free memory on device (44.16/44.42 GiB) on startup. Desired GPU memory utilization is (0.95, 42.2 GiB)."),
        (95, "init engine (profile, create kv cache, warmup model) took 50.00 s (compilation: 12.00 s)"),
        (100, "Starting vLLM server on http://0.0.0.0:8000"),
    ];
    let at = |seconds| launch.parse::<DateTime<Utc>>().unwrap() + TimeDelta::seconds(seconds);
    let stamp = |seconds| at(seconds).with_timezone(&zone).format("%m-%d %H:%M:%S");
    let line = |(seconds, text)| {
        (at(seconds), format!("\x1b[1;36m(Any pid=7)\x1b[0m INFO {} [a.py:1] {text}", stamp(seconds)))
    };
    steps.into_iter().map(line).chain([(at(100), "INFO:     Application startup complete.".into())]).collect()
}

pub fn render(lines: &Lines, prefix: Prefix) -> String {
    lines.iter().map(|(at, text)| prefix(*at, text) + "\n").collect()
}

fn iso(at: DateTime<Utc>) -> String {
    at.format("%Y-%m-%dT%H:%M:%S%.9fZ").to_string()
}

fn local(at: DateTime<Utc>, format: &str) -> String {
    at.with_timezone(&New_York).format(format).to_string()
}

const BARE: Prefix = |_, text| text.into();
pub const DOCKER: Prefix = |at, text| format!("{} {text}", iso(at));
pub const EXPORT: Prefix = |at, text| format!("{} | info | w1 | {text}\\n", local(at, "%F %T%.3f"));
const PREFIXES: [(&str, Prefix); 12] = [
    ("bare", BARE),
    ("bars_and_crlf", |_, text| format!("\rLoading:  50%|##  | 1/2 [00:01<00:01, 1.2it/s]{text}\r")),
    ("compose", |at, text| format!("\x1b[36mvllm-1  | \x1b[0m{} {text}", iso(at))),
    ("console", |at, text| format!("{} (Eastern Time) {text}", local(at, "%a %b %d %Y %T GMT%z"))),
    ("cri", |at, text| {
        let (start, end) = text.split_at(text.find(" seconds").unwrap_or(0));
        format!("{0} stdout P {start}\n{0} stderr F noise\n{0} stdout F {end}", iso(at))
    }),
    ("docker", DOCKER),
    ("docker_json", |at, text| json!({"log": format!("{text}\n"), "stream": "stdout", "time": iso(at)}).to_string()),
    ("export", EXPORT),
    ("journald", |at, text| format!("{} gpu-1 vllm[{}]: {text}", local(at, "%b %e %T"), text.len())),
    ("journald_iso", |at, text| format!("{} gpu-1 vllm[7]: {text}", local(at, "%FT%T%:z"))),
    ("kubectl", |_, text| format!("[pod/vllm-0/server] {text}")),
    ("ray", |_, text| format!("(RayWorkerWrapper pid=3, ip=10.0.0.2) {text}")),
];

/// Boots on an ordinary day, and across New Year, a leap day and both changes of New York's clocks.
const LAUNCHES: [&str; 6] = [
    "2026-06-01T12:00:00Z",
    "2026-12-31T23:59:30Z",
    "2027-01-01T04:59:30Z",
    "2028-02-28T23:59:30Z",
    "2026-03-08T06:59:30Z",
    "2026-11-01T05:59:30Z",
];

fn run(project: &Project) -> Vec<Value> {
    project.ok(["run", "logs", "--strict"]);
    project.gold(BOOTS)
}

#[test]
fn a_boot_has_one_length_under_every_prefix_on_every_night() {
    for settings in ["", "[time_zones]\n\"**/export*\" = \"America/New_York\""] {
        let project = Project::new();
        project.write("benchlake.toml", settings);
        let mut n_logs = 0;
        for (launch, (name, prefix)) in itertools::iproduct!(LAUNCHES, PREFIXES) {
            // Runpod's containers keep UTC.
            for zone in if name == "export" { &[UTC][..] } else { &[UTC, New_York] } {
                n_logs += 1;
                let log = format!("case {n_logs}\n{}", render(&vllm_boot(launch, *zone), prefix));
                project.write(&format!("logs/{name}-{n_logs}.log"), log);
            }
        }
        let boots = run(&project);
        assert_eq!(boots.len(), n_logs);
        let expected = json!({
            "engine": "vllm", "engine_version": "0.20.2", "model": "demo/m", "outcome": "ready", "boot_index": 1,
            "weights_load_s": 20.5, "compile_s": 12, "launch_to_ready_s": 100, "other_s": 20, "kv_cache_tokens": 41_552,
        });
        for boot in &boots {
            assert_cells(boot, &expected);
            let is_dated = ["compose", "console", "cri", "docker", "export", "journald_iso"]
                .iter()
                .any(|name| boot["source_file"].as_str().unwrap().starts_with(&format!("logs/{name}")));
            let launched = boot["launched_at_utc"].as_str();
            assert!(if is_dated { LAUNCHES.contains(&launched.unwrap()) } else { launched.is_none() }, "{boot:#}");
        }
    }
}

#[test]
fn sglang_is_timed_across_daylight_time_with_or_without_a_zone() {
    let project = Project::new();
    project.write("benchlake.toml", "[time_zones]\n\"logs/set*\" = \"America/New_York\"");
    let steps = [
        (0, "server_args=ServerArgs(model_path='demo/s', tp_size=1, dp_size=1)"),
        (10, "Load weight begin. avail mem=70.00 GB"),
        (70, "Load weight end. type=X, avail mem=60.00 GB, mem usage=10.00 GB."),
        (100, "The server is fired up and ready to roll!"),
    ];
    for (name, (index, launch)) in itertools::iproduct!(["set", "unset"], LAUNCHES.iter().enumerate()) {
        let at = |seconds| launch.parse::<DateTime<Utc>>().unwrap() + TimeDelta::seconds(seconds);
        let lines = steps.map(|(seconds, text)| format!("[{}] {text}\n", local(at(seconds), "%F %T")));
        project.write(&format!("logs/{name}{index}.log"), format!("{name}\n{}", lines.concat()));
    }
    let boots = run(&project);
    assert_eq!(boots.len(), 2 * LAUNCHES.len());
    for boot in &boots {
        assert_cells(boot, &json!({"launch_to_ready_s": 100, "weights_load_s": 60}));
    }
    assert_eq!(Vec::from_iter(boots[..LAUNCHES.len()].iter().map(|boot| &boot["launched_at_utc"])), LAUNCHES);
}

#[test]
fn a_prefix_without_a_zone_takes_the_setting_then_the_inner_stamps_then_utc() {
    let project = Project::new();
    project.write("benchlake.toml", "[time_zones]\n\"logs/set.log\" = \"Asia/Kolkata\"");
    let job = |worker| format!("2026-06-01 08:00:00.000 | info | {worker} | Jobs in queue: 1\n");
    project.write("logs/assumed.log", job("a"));
    project.write("logs/set.log", job("b"));
    project.write("logs/shown.log", job("c") + &render(&vllm_boot("2026-06-01T12:00:30Z", UTC), EXPORT));
    let ran = project.ok(["run", "logs", "--strict"]).says("assumed.log: its times name no zone");
    assert_eq!(ran.stderr.matches("name no zone").count(), 1);
    let jobs = project.sql("SELECT * FROM silver_worker_log_events WHERE event = 'job_queued' ORDER BY worker_id");
    let times = Vec::from_iter(jobs.iter().map(|job| job["ts_utc"].as_str().unwrap()));
    assert_eq!(times, ["2026-06-01T08:00:00Z", "2026-06-01T02:30:00Z", "2026-06-01T12:00:00Z"]);
}

/// Lines of `PROCESS|MESSAGE`, a second apart. A process that starts with `!` logs an error.
fn vllm_log(script: &str) -> String {
    let line = |(second, line): (usize, &str)| {
        let (process, message) = line.trim().split_once('|').unwrap();
        let (level, process) = process.strip_prefix('!').map_or(("INFO", process), |process| ("ERROR", process));
        let tag = if process.is_empty() { String::new() } else { format!("({process}) ") };
        format!("{tag}{level} 06-01 12:00:{second:02} [a.py:1] {message}\n")
    };
    script.lines().enumerate().map(line).collect()
}

/// Runs the logs together, and checks each one's boots.
#[track_caller]
fn assert_logs(cases: &[(String, Value)]) {
    let project = Project::new();
    for (index, (log, _)) in cases.iter().enumerate() {
        project.write(&format!("logs/{index}.log"), format!("{log}end of case {index}\n"));
    }
    let all = run(&project);
    for (index, (log, expected)) in cases.iter().enumerate() {
        let boots = Vec::from_iter(all.iter().filter(|boot| boot["source_file"] == format!("logs/{index}.log")));
        let expected = expected.as_array().unwrap();
        assert_eq!(boots.len(), expected.len(), "{log}{boots:#?}");
        boots.iter().zip(expected).for_each(|(boot, cells)| assert_cells(boot, cells));
    }
}

#[test]
fn ranks_run_side_by_side_and_restarts_are_new_boots() {
    let data_parallel = vllm_log(
        "APIServer pid=1|vLLM server version 0.35.0, serving model demo/m
        EngineCore_DP0 pid=2|Initializing a V1 LLM engine (v0.35.0) with config: model='demo/m', tensor_parallel_size=2,
        Worker_DP0_TP0 pid=4|Loading weights took 10.00 seconds
        EngineCore_DP1 pid=3|Initializing a V1 LLM engine (v0.35.0) with config: model='demo/m', tensor_parallel_size=2,
        Worker_DP1_TP0 pid=5|Loading weights took 9.00 seconds
        Worker_DP1_TP0 pid=5|Loading weights took 2.00 seconds
        Worker_DP0_TP0 pid=4|[backbone] Directly load the compiled graph(s) for compile range (1, 8) from the cache
        Worker_DP0_TP0 pid=4|[backbone] torch.compile took 1.50 s in total
        EngineCore_DP0 pid=2|XPU KV cache size: 1,000 tokens, Maximum concurrency for 100 tokens per request: 10.00x
        APIServer pid=1|Application startup complete.
        Worker_DP0_TP0 pid=4|Loading weights took 50.00 seconds
        !EngineCore_DP0 pid=2|EngineCore encountered a fatal error.
        APIServer pid=11|vLLM server version 0.35.0, serving model demo/n
        APIServer pid=21|vLLM server version 0.35.0, serving model demo/o",
    );
    let first = json!({
        "weights_load_s": 11, "compile_s": 1.5, "compile_cache_hit": true, "kv_cache_tokens": 1000, "outcome": "ready",
        "launch_to_ready_s": 9, "failure": null, "later_failure": "engine_died", "tensor_parallel_size": 2,
    });
    let untagged = vllm_log(
        "|Initializing an LLM engine (v0.6.3) with config: model='demo/m', tensor_parallel_size=2, seed=0
        |Loading model weights took 7.0 GB
        |Loading model weights took 7.0 GB
        |# GPU blocks: 1000, # CPU blocks: 50
        |Maximum concurrency for 4096 tokens per request: 7.81x
        |Graph capturing finished in 14 secs.
        |Graph capturing finished in 15 secs.",
    );
    let mut interleaved = vllm_boot("2026-06-01T12:00:00Z", UTC);
    interleaved
        .iter_mut()
        .for_each(|(_, text)| *text = format!("a-1 | {text}\nb-1 | {}", text.replace("20.50", "7.00")));
    let sglang = "[2026-06-01 12:00:00] server_args=ServerArgs(model_path='demo/s', attn_tp_size=1, tp_size=2, x=1)
[2026-06-01 12:00:10.250 TP0] Load weight begin. avail mem=70.00 GB
[2026-06-01 12:00:11.000 TP1] Load weight begin. avail mem=70.00 GB
[2026-06-01 12:00:30.500 TP0] Load weight end. type=X, dtype=torch.bfloat16, avail mem=60.00 GB, mem usage=10.00 GB.
[2026-06-01 12:00:31.000 TP1] Load weight end. type=X, dtype=torch.bfloat16, avail mem=60.00 GB, mem usage=10.00 GB.
[2026-06-01 12:00:40.000 TP0] Capture cuda graph end. Time elapsed: 8.50 s. mem usage=1.00 GB.
[2026-06-01 12:00:40.000 TP1] Capture cuda graph end. Time elapsed: 8.75 s. mem usage=1.00 GB.
[2026-06-01 12:00:41] INFO:     Application startup complete.\n";
    assert_logs(&[
        (
            data_parallel,
            json!([first, {"boot_index": 2, "model": "demo/n"}, {"boot_index": 3, "outcome": "incomplete"}]),
        ),
        (
            untagged,
            json!([{"graph_capture_s": 15, "kv_cache_tokens": 32_000, "model_load_s": null, "outcome": "incomplete"}]),
        ),
        (
            render(&interleaved, BARE),
            json!([{"worker_id": "a-1", "weights_load_s": 20.5}, {"worker_id": "b-1", "weights_load_s": 7}]),
        ),
        (
            sglang.into(),
            json!([{"weights_load_s": 20.25, "graph_capture_s": 8.75, "tensor_parallel_size": 2, "outcome": "incomplete"}]),
        ),
    ]);
}

#[test]
fn the_first_specific_error_is_the_cause() {
    let cases = [
        ("!|EngineCore failed to start.\n!|torch.OutOfMemoryError: CUDA out of memory.", Some("out_of_memory")),
        ("!|ValueError: Free memory on device cuda:0 (2.1/23.5 GiB) on startup is less than", Some("gpu_in_use")),
        ("!|ValueError: No available memory for the cache blocks.\n!|CUDA out of memory", Some("no_kv_cache_memory")),
        ("!|To serve at least one request with the models's max seq len (8)", Some("context_too_long")),
        ("!|RuntimeError: Engine core initialization failed.", Some("failed_to_start")),
        ("!|OSError: demo/m is not a valid model identifier", Some("exception")),
        ("!|ImportError: no optional kernel\n|Loading weights took 1.00 seconds", None),
        ("|Received request 1: prompt: 'what is CUDA out of memory?'", None),
        ("|Received signal 15, shutting down vLLM\n!|Worker proc died unexpectedly", None),
    ];
    assert_logs(&cases.map(|(script, failure)| {
        let outcome = if failure.is_some() { "failed" } else { "incomplete" };
        (
            vllm_log(&format!("|vLLM API server version 0.20.2\n{script}")),
            json!([{"outcome": outcome, "failure": failure}]),
        )
    }));
}

#[test]
fn a_cut_line_gives_no_figure_until_the_log_grows() {
    let project = Project::new();
    let log = render(&vllm_boot("2026-06-01T12:00:00Z", UTC), DOCKER);
    project.write("logs/a.log", &log[..log.find("0.50 seconds").unwrap()]);
    assert_cells(&run(&project)[0], &json!({"outcome": "incomplete", "weights_load_s": null}));
    project.write("logs/a.log", &log);
    let boots = run(&project);
    assert_eq!(boots.len(), 1);
    assert_cells(&boots[0], &json!({"outcome": "ready", "weights_load_s": 20.5}));
}

#[test]
fn periodic_lines_are_read_by_key() {
    let project = Project::new();
    let line = "|Engine 001: Avg prompt throughput: 10.5 tokens/s, Avg generation throughput: 2.0 tokens/s, Running: 3 reqs, \
                Waiting: 4 reqs, Deferred: 9 reqs, KV fetch: 1 waiting, 2 active, Preemptions: 5, GPU KV cache usage: 99.5%, \
                Prefix cache hit rate: 31.4%, External prefix cache hit rate: 80.0%";
    project.write("logs/a.log", vllm_log(line));
    run(&project);
    let expected = json!({
        "engine_rank": "001", "prompt_tok_s": 10.5, "decode_tok_s": 2, "running": 3, "waiting": 4, "preemptions": 5,
        "kv_cache_usage": 0.995, "prefix_cache_hit_rate": 0.314, "clock_s": 151 * 86_400 + 12 * 3600,
    });
    assert_cells(&project.sql("SELECT * FROM silver_engine_stats")[0], &expected);
}

#[test]
fn damaged_lines_never_stop_a_run() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = vllm_boot(LAUNCHES[1], UTC);
    let more = [
        "2026-12-31 23:59:30,000 INFO root: Starting vLLM: vllm serve --model demo/m --tensor-parallel-size 2",
        "[2026-12-31 23:59:31.5 TP0] Load weight end. type=X, cuda_graph={a=1, b=2}",
        "[2026-12-31 23:59:32] Decode batch. #running-req: 1, token usage: 0.5, #queue-req: 0",
        r#"{"requestId": null, "message": "Jobs in queue: 1", "level": "INFO"}"#,
    ];
    lines.extend(more.map(|text| (LAUNCHES[1].parse().unwrap(), text.to_owned())));
    let pieces =
        ["9999", "0", "é", "\u{2588}", "\r", "\x1b", "%|", "]", ")", "1e999", "-", ":", "\0"].map(str::as_bytes);
    let project = Project::new();
    project.write("benchlake.toml", "[time_zones]\n\"logs/*0.log\" = \"America/New_York\"");
    let mut n_lines = 0;
    for (index, (_, prefix)) in PREFIXES.iter().cycle().take(24).enumerate() {
        let clean = render(&lines, *prefix);
        let mut log = format!("case {index}\n{clean}").into_bytes();
        for line in clean.lines().cycle().take(300) {
            let mut line = line.as_bytes().to_vec();
            let at = random.usize(..line.len());
            let end = if random.bool() { line.len() } else { (at + random.usize(..5)).min(line.len()) };
            line.splice(at..end, random.choice(pieces).unwrap().iter().copied());
            log.extend(line.into_iter().chain(*b"\n"));
        }
        n_lines += log.iter().filter(|&&byte| byte == b'\n').count();
        project.write(&format!("logs/{index}.log"), log);
    }
    run(&project);
    assert_eq!(project.sql("SELECT COUNT(*) AS n FROM bronze_worker_log_lines")[0]["n"], n_lines);
}
