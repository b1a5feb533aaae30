//! Runs joined to their servers and GPUs, and `explain`. Times are seconds after 09:00 on 2 March 2026.

use std::fmt::Write;
use std::ops::Range;

use chrono::{DateTime, Utc};
use serde_json::{Value, json};

use crate::support::{Project, corpus};

const HOUR: i64 = 3600;
const TP2: &str = "'tensor_parallel_size': 2";

fn time(at: i64) -> DateTime<Utc> {
    DateTime::from_timestamp(1_772_442_000 + at, 0).unwrap()
}

/// A vLLM result of 100 requests at rate 2, which got 200 tokens a second. Its date is its end.
pub fn result(during: Range<i64>) -> Value {
    let duration = during.end - during.start;
    json!({
        "date": time(during.end).format("%Y%m%d-%H%M%S").to_string(), "model_id": "acme/Sable-7B", "num_prompts": 100,
        "completed": 100, "request_rate": 2, "duration": duration, "total_input_tokens": 51_200,
        "total_output_tokens": 200 * duration, "request_throughput": 100.0 / duration as f64, "output_throughput": 200.0,
        "mean_ttft_ms": 4000.0, "median_ttft_ms": 4000.0, "mean_e2el_ms": 10_000.0, "median_tpot_ms": 50.0,
    })
}

/// A vLLM log, whose stamps have no year.
#[derive(Default)]
pub struct Log(pub String);

impl Log {
    fn line(&mut self, at: i64, message: &str) {
        writeln!(self.0, "(APIServer pid=7) INFO {} [a.py:1] {message}", time(at).format("%m-%d %H:%M:%S")).unwrap();
    }

    /// Four lines.
    pub fn boot(mut self, at: i64, arguments: &str) -> Self {
        self.line(at, "vLLM API server version 0.11.0");
        self.line(at, &format!("non-default args: {{'model': 'acme/Sable-7B', {arguments}}}"));
        self.line(at + 20, "init engine (profile, create kv cache, warmup model) took 9.50 seconds");
        self.0 += "(APIServer pid=7) INFO:     Application startup complete.\n";
        self
    }

    /// A line every 10 s, with 10 requests running.
    pub fn serve(mut self, during: Range<i64>, tok_s: u32, waiting: u32, cache_percent: u32) -> Self {
        for at in (during.start + 10..=during.end).step_by(10) {
            let throughput =
                format!("Avg prompt throughput: 9.0 tokens/s, Avg generation throughput: {tok_s}.0 tokens/s");
            let gauges = format!("Running: 10 reqs, Waiting: {waiting} reqs, GPU KV cache usage: {cache_percent}.0%");
            self.line(at, &format!("Engine 000: {throughput}, {gauges}, Prefix cache hit rate: 0.0%"));
        }
        self
    }

    pub fn calm(self, during: Range<i64>) -> Self {
        self.serve(during, 200, 0, 5)
    }
}

/// Two GPUs, sampled each second in Unix time. A busy one draws 300 W, and an idle one 30 W.
pub fn telemetry(during: Range<i64>, is_busy: impl Fn(usize, i64) -> bool) -> String {
    let mut csv = "ts,gpu0_util,gpu0_power_w,gpu1_util,gpu1_power_w\n".to_owned();
    for at in during {
        let [first, second] = [0, 1].map(|gpu| if is_busy(gpu, at) { "90,300" } else { "0,30" });
        writeln!(csv, "{},{first},{second}", time(at).timestamp()).unwrap();
    }
    csv
}

fn study(runs: &[(&str, Range<i64>)], logs: Vec<(&str, Log)>) -> Project {
    let project = Project::new();
    for (name, during) in runs {
        project.write(&format!("s/{name}.json"), result(during.clone()).to_string());
    }
    for (name, log) in logs {
        project.write(&format!("s/{name}.log"), log.0);
    }
    project
}

/// For each run that has a log: its file, the log, the line of its boot, and how they were joined.
#[track_caller]
fn joins(project: &Project) -> Vec<String> {
    project.ok(["run", "s"]);
    let rows = project.sql(
        "SELECT r.source_file AS run, s.source_file AS log, s.boot_line, s.joined_by FROM silver_run_servers s \
         JOIN silver_sweep_summaries r ON r.run_id = s.run_id ORDER BY run",
    );
    let text = |cell: &Value| cell.as_str().unwrap().trim_start_matches("s/").to_owned();
    rows.iter()
        .map(|row| {
            format!("{} {}:{} {}", text(&row["run"]), text(&row["log"]), row["boot_line"], text(&row["joined_by"]))
        })
        .collect()
}

#[track_caller]
fn explained(project: &Project, arguments: &[&str]) -> Value {
    serde_json::from_str(&project.ok(["explain", "--format", "json"].iter().chain(arguments)).stdout).unwrap()
}

#[track_caller]
fn assert_near(figure: &Value, expected: f64, within: f64) {
    assert!((figure.as_f64().unwrap() - expected).abs() <= within, "{figure} is not {expected}");
}

#[test]
fn each_run_gets_the_boot_of_its_time_and_that_tells_the_systems_apart() {
    let log = Log::default().boot(0, "'max_num_seqs': 10, 'tensor_parallel_size': 1").calm(100..160).calm(300..360);
    let runs = [("a", 100..160), ("b", 300..360), ("c", 700..760), ("after_the_log", 2000..2060)];
    let project = study(&runs, vec![("server", log.boot(600, TP2).calm(700..760))]);
    assert_eq!(joins(&project), ["a.json server.log:1 time", "b.json server.log:1 time", "c.json server.log:17 time"]);
    let systems = project.sql("SELECT gpu_count, n_runs FROM gold_systems ORDER BY n_runs, gpu_count NULLS LAST");
    let systems = systems.iter().map(|row| (row["gpu_count"].as_i64(), row["n_runs"].as_i64().unwrap()));
    assert_eq!(Vec::from_iter(systems), [(Some(2), 1), (None, 1), (Some(1), 2)]);
}

#[test]
fn a_server_that_did_other_work_at_that_time_is_not_joined() {
    let booted = || Log::default().boot(0, TP2);
    let other_model = Log(booted().calm(100..160).0.replace("Sable", "Otter"));
    for log in [
        booted().serve(100..160, 0, 0, 0),
        booted().serve(100..160, 120, 0, 5),
        booted().serve(100..160, 400, 0, 5),
        other_model,
    ] {
        assert_eq!(joins(&study(&[("a", 100..160)], vec![("server", log)])), [""; 0]);
    }
}

#[test]
fn of_two_servers_at_once_only_a_folder_or_a_tag_picks_one() {
    let logs = |names: [&'static str; 2]| {
        let arguments = [TP2, "'tensor_parallel_size': 4"];
        Vec::from_iter((0..2).map(|n| (names[n], Log::default().boot(n as i64, arguments[n]).calm(100..160))))
    };
    assert_eq!(joins(&study(&[("x/r", 100..160)], logs(["x/server", "y/server"]))), ["x/r.json x/server.log:1 folder"]);

    let project = study(&[("r", 100..160)], logs(["x", "y"]));
    assert_eq!(joins(&project), [""; 0]);
    project.ok(["explain", "r"]).says("none is surely this run's");
    project.write("seeds/tags.csv", "path,key,value\ns/r.json,tp,4\n");
    assert_eq!(joins(&project), ["r.json y.log:1 time"]);
    project.write("seeds/tags.csv", "path,key,value\ns/r.json,recording,1\ns/x.log,recording,1\n");
    assert_eq!(joins(&project), ["r.json x.log:1 link"]);
}

/// The client's clock is an hour ahead, so by the stamps alone the runs of the first boot look like those of the second.
#[test]
fn clocks_in_two_zones_give_the_right_boot_or_none() {
    let spells = [100..160, 400..460, 900..960, HOUR + 100..HOUR + 160];
    let log = || {
        let first = spells[..3].iter().cloned().fold(Log::default().boot(0, TP2), Log::calm);
        vec![("server", first.boot(HOUR, "'tensor_parallel_size': 4").calm(spells[3].clone()))]
    };
    let runs = Vec::from_iter(
        ["a", "b", "c", "d"].into_iter().zip(&spells).map(|(name, at)| (name, at.start + HOUR..at.end + HOUR)),
    );
    let right = [
        "a.json server.log:1 time",
        "b.json server.log:1 time",
        "c.json server.log:1 time",
        "d.json server.log:23 time",
    ];
    assert_eq!(joins(&study(&runs, log())), right);

    let alone = study(&runs[..1], log());
    assert_eq!(joins(&alone), [""; 0]);
    alone.write("benchlake.toml", "[time_zones]\n\"s/*.json\" = \"Europe/Berlin\"\n\"s/*.log\" = \"UTC\"");
    assert_eq!(joins(&alone), right[..1]);
}

#[test]
fn a_log_of_the_boot_alone_never_pools_two_names_or_explains_an_earlier_run() {
    let log = || vec![("server", Log::default().boot(0, TP2))];
    let project = study(&[("rep1", 100..160), ("rep2", 300..360), ("rep0", -900..-840)], log());
    assert_eq!(joins(&project), ["rep1.json server.log:1 folder", "rep2.json server.log:1 folder"]);
    assert_eq!(explained(&project, &["rep1"])["bottleneck"], "unknown");
    assert_eq!(joins(&study(&[("base", 100..160), ("tuned", 300..360)], log())), [""; 0]);
    assert_eq!(joins(&study(&[("tp4", 100..160)], log())), [""; 0]);
}

#[test]
fn a_log_overrules_its_name_and_that_of_a_run() {
    let log = Log::default().boot(0, "'pipeline_parallel_size': 2").calm(100..160);
    let project = study(&[("tp1", 100..160)], vec![("server_tp1", log)]);
    project.ok(["run", "s"]);
    assert_eq!(project.gold("gold_systems")[0]["gpu_count"], 2);
    let found = project.sql("SELECT source_file, message FROM gold_findings WHERE rule = 'labels_disagree'");
    assert_eq!([&found[0]["source_file"], &found[1]["source_file"]], ["s/server_tp1.log", "s/tp1.json"]);
    assert!(
        found[0]["message"].as_str().unwrap().contains("suggests 1 GPU, and the server ran on 2 GPUs"),
        "{found:?}"
    );
}

#[test]
fn a_new_engine_version_makes_a_rival_unless_a_commit_brought_it() {
    let newer = Log(Log::default()
        .boot(600, &format!("{TP2}, 'max_num_seqs': 9"))
        .calm(700..760)
        .0
        .replace("0.11.0", "0.12.0"));
    let logs = vec![("1", Log::default().boot(0, TP2).calm(100..160)), ("2", newer)];
    let project = study(&[("rep1", 100..160), ("rep2", 700..760)], logs);
    project.ok(["run", "s"]);
    assert_eq!(project.gold("gold_systems").len(), 2);
    project.write("seeds/tags.csv", "path,key,value\ns/rep1.json,commit,a1\ns/rep2.json,commit,b2\n");
    project.ok(["run"]);
    assert_eq!(project.gold("gold_systems").len(), 1);
}

/// 6 requests waiting for 60 s are 3.6 s for each of 100, of a TTFT of 4 s.
#[test]
fn log_lines_alone_tell_a_queue_from_a_full_cache() {
    let log = Log::default()
        .boot(0, "'max_num_seqs': 10")
        .serve(100..160, 200, 6, 5)
        .serve(300..360, 200, 6, 99)
        .calm(500..560);
    let project = study(&[("queue", 100..160), ("cache", 300..360), ("calm", 500..560)], vec![("server", log)]);
    let queue = explained(&project, &["queue.json", "s"]);
    assert_eq!(
        [&queue["bottleneck"], &queue["evidence_line"], &queue["queue_s_mean"]],
        [&json!("queueing"), &json!(5), &Value::Null]
    );
    assert_near(&queue["queue_s_estimate"], 3.6, 1e-9);
    assert_eq!(explained(&project, &["cache", "s"])["bottleneck"], "kv_cache");
    assert_eq!(explained(&project, &["calm", "s"])["bottleneck"], "decode");
    project
        .ok(["explain", "queue", "s"])
        .says("The bottleneck is queueing")
        .says("--max-num-seqs")
        .says("at most 5% full");
    assert!(!project.path("data").exists());
}

#[test]
fn a_burst_whose_queue_may_have_come_and_gone_between_two_lines_is_unknown() {
    let project = study(&[], vec![("server", Log::default().boot(0, TP2).calm(100..160))]);
    let mut burst = result(100..160);
    burst["request_rate"] = json!("inf");
    project.write("s/burst.json", burst.to_string());
    let burst = explained(&project, &["burst", "s"]);
    assert_eq!([&burst["bottleneck"], &burst["waiting_max"]], [&json!("unknown"), &json!(0)]);
    assert!(!burst["ruled_out"].to_string().contains("Queueing"), "{burst}");
}

/// 300 W over 200 tokens a second are 1.5 J a token.
#[test]
fn only_a_runs_own_gpus_count() {
    let gpus_of = |second_is_busy: &dyn Fn(i64) -> bool, arguments: Option<&str>| {
        let logs = arguments.map(|arguments| ("server", Log::default().boot(0, arguments).calm(100..160)));
        let project = study(&[("r", 100..160)], Vec::from_iter(logs));
        project.write(
            "s/gpus.csv",
            telemetry(0..300, |gpu, at| if gpu == 0 { (100..=160).contains(&at) } else { second_is_busy(at) }),
        );
        let run = explained(&project, &["r", "s"]);
        json!([run["gpus"], run["gpu_power_w_mean"], run["joules_per_output_token"]])
    };
    let (first, unknown) = (json!([["0"], 300.0, 1.5]), json!([[], null, null]));
    let (with_the_run, one_gpu) = (|at| (100..=160).contains(&at), Some("'tensor_parallel_size': 1"));
    assert_eq!(gpus_of(&|_| false, None), first);
    assert_eq!(gpus_of(&|_| true, one_gpu), first);
    assert_eq!(gpus_of(&|_| true, None), unknown);
    assert_eq!(gpus_of(&with_the_run, one_gpu), unknown);
    assert_eq!(gpus_of(&with_the_run, Some(TP2)), json!([["0", "1"], 600.0, 3.0]));
}

#[test]
fn against_says_what_differs_and_which_part_grew() {
    let log = Log::default()
        .boot(0, "'max_num_seqs': 10")
        .serve(100..160, 200, 6, 5)
        .boot(200, "'max_num_seqs': 64")
        .calm(300..360);
    let project = study(&[("slow", 100..160)], vec![("server", log)]);
    let mut fast = result(300..360);
    (fast["mean_ttft_ms"], fast["mean_e2el_ms"]) = (json!(400.0), json!(6400.0));
    project.write("s/fast.json", fast.to_string());
    project.ok(["run", "s"]);
    project
        .ok(["explain", "slow", "--against", "fast"])
        .says("What grew: queueing by 3.60 s.")
        .says("max_num_seqs: 10, against 64");
    let traced = project.ok(["trace", "gold_run_diagnosis", "source_file=s/slow.json", "--json"]).stdout;
    let traced: Value = serde_json::from_str(&traced).unwrap();
    let log = traced["files"].as_array().unwrap().iter().find(|file| file["source_file"] == "s/server.log").unwrap();
    let lines = Vec::from_iter(log["lines"].as_array().unwrap().iter().map(|line| line.as_i64().unwrap()));
    assert_eq!(lines, Vec::from_iter(1..=10));
}

#[test]
fn a_run_is_named_in_many_ways_and_a_doubtful_name_lists_candidates() {
    let project = study(&[("x/r", 100..160), ("y/r", 300..360)], Vec::new());
    project.ok(["explain", "s/x/r.json"]).says("nothing here shows the server's queue").says("benchlake scrape");
    project.ok(["run", "s"]);
    let id = explained(&project, &["s/y/r.json"])["run_id"].as_str().unwrap().to_owned();
    for name in [&id, &id[..6], "y/r.json", "y/r", "./s/y/", project.path("s/y/r.json").to_str().unwrap()] {
        assert_eq!(explained(&project, &[name])["source_file"], "s/y/r.json", "{name}");
    }
    project.benchlake(["explain", "r.json"]).exits(2).says("could be 2 runs").says(&id);
    project.benchlake(["explain"]).exits(2).says("name a run").says(&id);
    project.benchlake(["explain", "t.json"]).exits(2).says("no run is t.json").says("s/x/r.json");
}

/// The figures of `../shared/expected/studies/README.md`.
#[test]
#[ignore = "reads ../shared"]
fn the_logs_of_the_parallelism_study_give_its_systems_and_its_bottlenecks() {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus("studies/parallelism").as_os_str()]);
    assert_eq!(project.sql("SELECT count(ts_utc) AS n FROM silver_engine_stats")[0]["n"], 1104);

    let plan = [
        "plan",
        "--slo",
        "ttft_ms_p99=1000,tpot_ms_p50=50",
        "--demand",
        "40",
        "--gpu-price",
        "0.40",
        "--format",
        "json",
    ];
    let plan = project.ok(plan).says("sessionD/server_Qwen2.5-7B-Instruct_tp1");
    let plan: Value = serde_json::from_str(&plan.stdout).unwrap();
    let expected = [("tp1", 1, 12, 0.166), ("tp2", 2, 18, 0.250), ("pp2", 2, 24, 0.341), ("tp4", 4, 32, 0.435)];
    for (rank, (name, gpu_count, gpus, usd)) in expected.into_iter().enumerate() {
        let system = &plan["rankings"][0]["systems"][rank];
        assert_eq!(json!([system["system"], system["gpu_count"], system["gpus"]]), json!([name, gpu_count, gpus]));
        assert_near(&system["usd_per_m_output_tokens"], usd, 0.0005);
    }

    let burst = explained(&project, &["G1_rinf_rep3"]);
    let shown = ["bottleneck", "evidence_line", "evidence_running", "evidence_waiting", "evidence_kv_cache_usage"];
    assert_eq!(json!(shown.map(|key| &burst[key])), json!(["queueing", 7485, 116, 74, 0.06]));
    let steady = explained(&project, &["G1_r8_rep3"]);
    assert_eq!(json!([steady["waiting_max"], steady["gpus"]]), json!([0, ["0"]]));
    assert_near(&steady["gpu_power_w_mean"], 286.0, 0.5);
    assert_near(&steady["joules_per_output_token"], 0.43, 0.005);
}

#[test]
#[ignore = "reads ../shared"]
fn the_scrapes_of_the_batching_study_time_its_queue() {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus("studies/batching").as_os_str()]);
    assert_eq!(
        project.sql("SELECT run_id FROM gold_run_diagnosis WHERE joined_by = 'folder' AND queue_s_mean >= 0").len(),
        6
    );
    let run = explained(&project, &["mns32-util0.90/c160", "--against", "mns128-util0.90/c160"]);
    assert_eq!(json!([run["bottleneck"], run["preemptions"], run["running_limit"]]), json!(["queueing", 0, 32]));
    assert_near(&run["queue_s_mean"], 12.18, 0.005);
    assert_near(&run["server_ttft_s_mean"], 12.59, 0.005);
    assert_near(&run["against"]["server_ttft_s_mean"], 3.57, 0.005);
}
