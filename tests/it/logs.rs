//! Logs under every prefix, on awkward nights, and damaged. `tests/tables/logs` has the awkward boots.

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
const PREFIXES: [(&str, Prefix); 20] = [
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
    ("own_awk", |at, text| format!("[{}] {text}", local(at, "%F %T"))),
    ("own_env", |_, text| format!("my vllm (blue): {text}")),
    ("own_mpirun", |_, text| format!("[1,0]<stdout>:{text}")),
    ("own_stern", |_, text| format!("vllm-0 server {text}")),
    ("own_ts", |at, text| format!("{} {text}", local(at, "%b %d %T"))),
    ("pasted", |_, text| text.replace(' ', "\u{a0}")),
    ("pdsh", |_, text| format!("gpu01: {text}")),
    ("srun", |_, text| format!(" 0: {text}")),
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
                // With a process of its own, or it would be a copy of the others.
                let log = render(&vllm_boot(launch, *zone), prefix).replace("pid=7", &format!("pid={n_logs}"));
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
            // A log without a year takes it from those beside it, and its local time is read as UTC.
            let at = |time: &str| time.parse::<DateTime<Utc>>().unwrap();
            let is_near = |launch: &&str| launched.is_some_and(|own| (at(launch) - at(own)).num_hours().abs() <= 5);
            assert!(LAUNCHES.iter().any(is_near), "{boot:#}");
            assert!(!is_dated || LAUNCHES.contains(&launched.unwrap()), "{boot:#}");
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
        project.write(
            &format!("logs/{name}{index}.log"),
            lines.concat().replace("demo/s", &format!("demo/{name}{index}")),
        );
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

#[test]
fn a_boot_has_one_length_in_every_logging_format() {
    let formats = [
        "TIME INFO vllm.v1.core: TEXT",
        "TIME - vllm.v1.core - INFO - TEXT",
        "TIME INFO root: TEXT",
        "TIME | INFO | vllm.core | TEXT",
        "TIME | INFO     | vllm.core:run:12 - TEXT",
        "[TIME] [INFO] [core.py:12] TEXT",
        "[TIME] INFO core.py:12: TEXT",
        "INFO | TIME | MainProcess | TEXT",
        "INFO:vllm.core:TIME:TEXT",
        "INFO: TIME TEXT",
        "(ServeReplica:app:LLM pid=7) INFO TIME app_LLM x1y2 -- TEXT",
        r#"{"asctime": "TIME", "levelname": "INFO", "name": "vllm.core", "process": 7, "message": "TEXT"}"#,
    ];
    let project = Project::new();
    project.write("benchlake.toml", "[time_zones]\n\"**\" = \"Asia/Kolkata\"");
    for (index, format) in formats.iter().enumerate() {
        let mut log = String::new();
        for (at, line) in vllm_boot(&format!("2026-06-01T{:02}:00:00Z", index + 6), UTC) {
            let text = line.split_once("[a.py:1] ").map_or("Application startup complete.", |(_, text)| text);
            log += &format.replace("TIME", &at.format("%F %T,%3f").to_string()).replace("TEXT", text);
            log += &format!("\n{} INFO httpx: HTTP Request: GET /\n", at.format("%F %T,%3f"));
        }
        project.write(&format!("logs/{index:02}.log"), log);
    }
    let boots = run(&project);
    assert_eq!(boots.len(), formats.len(), "{boots:#?}");
    for (index, boot) in boots.iter().enumerate() {
        let expected = json!({
            "engine": "vllm", "worker_id": null, "weights_load_s": 20.5, "kv_cache_tokens": 41_552,
            "launch_to_ready_s": 100, "launched_at_utc": format!("2026-06-01T{index:02}:30:00Z"),
        });
        assert_cells(boot, &expected);
    }
}

#[test]
fn copies_with_other_line_ends_are_one_boot_and_land_as_they_came() {
    let project = Project::new();
    let log = render(&vllm_boot("2026-06-01T12:00:00Z", UTC), EXPORT);
    let copies =
        [("cr", log.replace('\n', "\r")), ("crlf", log.replace('\n', "\r\n")), ("nbsp", log.replace(' ', "\u{a0}"))];
    for (name, text) in &copies {
        project.write(&format!("logs/{name}.log"), text);
    }
    let boots = run(&project);
    assert_eq!(boots.len(), 1, "{boots:#?}");
    let files = ["logs/cr.log", "logs/crlf.log", "logs/nbsp.log"];
    assert_cells(&boots[0], &json!({"launch_to_ready_s": 100, "weights_load_s": 20.5, "source_files": files}));
    assert_eq!(project.sql("SELECT DISTINCT source_line, text FROM bronze_worker_log_lines").len(), 9);
    for (name, text) in &copies {
        assert_eq!(&project.read(&format!("data/landing/logs/{name}.log")), text);
    }
    let traced = project.ok(["trace", BOOTS, "boot_index=1"]);
    assert!(files.iter().all(|file| traced.stdout.contains(file)), "{}", traced.stdout);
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
fn damaged_lines_never_stop_a_run() {
    let mut random = fastrand::Rng::with_seed(1);
    let mut lines = vllm_boot(LAUNCHES[1], UTC);
    let more = [
        "2026-12-31 23:59:30,000 INFO root: Starting vLLM: vllm serve --model demo/m --tensor-parallel-size 2",
        "[2026-12-31 23:59:31.5 TP0] Load weight end. type=X, cuda_graph={a=1, b=2}",
        "[2026-12-31 23:59:32] Decode batch. #running-req: 1, token usage: 0.5, #queue-req: 0",
        r#"{"asctime": "2026/12/31 23:59:33.5", "levelname": "INFO", "message": "Loading weights took 1.0 seconds"}"#,
        "2026-12-31 23:59:34,000 +0100 - a.b - INFO - Model loading took 1 GiB and 2 seconds [repeated 2x across cluster]",
        r#"  File "/v/vllm/engine/arg_utils.py", line 1, in f"#,
        r#"{"requestId": null, "message": "Jobs in queue: 1", "level": "INFO"}"#,
    ];
    lines.extend(more.map(|text| (LAUNCHES[1].parse().unwrap(), text.to_owned())));
    let pieces =
        ["9999", "0", "é", "\u{2588}", "\r", "\x1b", "%|", "]", ")", "1e999", "-", ":", "\0"].map(str::as_bytes);
    let project = Project::new();
    project.write("benchlake.toml", "[time_zones]\n\"logs/*0.log\" = \"America/New_York\"");
    let mut n_lines = 0;
    for (index, (_, prefix)) in PREFIXES.iter().cycle().take(2 * PREFIXES.len()).enumerate() {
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
