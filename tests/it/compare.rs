//! `compare`. Its error rates are measured in `src/compare/simulation.rs`.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_has, assert_rows, lines, vllm, with};
use crate::support::{Project, corpus, files_in};

/// Run-to-run noise of about 2%.
const NOISE: [f64; 5] = [1.0, 1.03, 0.98, 1.01, 0.97];

/// Runs whose TTFT is about `ttft_ms`, and whose measured lengths vary a little.
fn runs(how_many: usize, ttft_ms: f64, changes: Value) -> Vec<Value> {
    let run = |noise: &f64| {
        let noisy = json!({"median_ttft_ms": ttft_ms * noise, "total_input_tokens": (240_000.0 * noise).round() + 7.0});
        with(vllm(noisy), changes.clone())
    };
    NOISE[..how_many].iter().map(run).collect()
}

/// One lake, with each list of runs under `side=NAME`.
fn lake(sides: &[(&str, Vec<Value>)]) -> Project {
    let project = Project::new();
    let mut tags = "path,key,value\n".to_owned();
    for (name, runs) in sides {
        let named: Vec<_> = runs.iter().map(|run| with(run.clone(), json!({"commit": name}))).collect();
        project.write(&format!("in/{name}.json"), lines(&named));
        tags += &format!("in/{name}.json,side,{name}\n");
    }
    project.write("seeds/tags.csv", tags);
    project.ok(["run", "in"]);
    project
}

#[track_caller]
fn compared(project: &Project, args: &str, code: i32) -> Value {
    let args = ["compare", "--json"].into_iter().chain(args.split(' '));
    serde_json::from_str(&project.benchlake(args).exits(code).stdout).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

#[track_caller]
fn metric<'a>(pair: &'a Value, name: &str) -> &'a Value {
    list(&pair["metrics"]).iter().find(|metric| metric["metric"] == name).unwrap()
}

#[test]
fn repeated_runs_give_an_interval_and_a_verdict() {
    let constant =
        |ttft_ms: f64| (0..3).map(|run| vllm(json!({"median_ttft_ms": ttft_ms, "duration": 60 + run}))).collect();
    let project = lake(&[
        ("base", runs(5, 100.0, json!({}))),
        ("slow", runs(5, 115.0, json!({"backend": "openai", "total_input_tokens": 240_123}))),
        ("same", runs(5, 101.0, json!({}))),
        ("tail", runs(5, 100.0, json!({"p99_ttft_ms": 180.0}))),
        ("one", runs(1, 117.0, json!({}))),
        ("flat", constant(100.0)),
        ("flat_slow", constant(110.0)),
    ]);
    let slow = compared(&project, "side=base side=slow", 1);
    assert_rows(list(&slow["compared"]), json!([{"verdict": "regressed", "n_base": 5, "n_new": 5}]));
    // SciPy's `ttest_ind` on the logarithms, at a confidence of 1 - 0.05 / 3.
    let expected = json!({"base": 99.77719, "change": 0.15, "low": 0.098766, "high": 0.203623, "verdict": "regressed"});
    assert_has(metric(&slow["compared"][0], "ttft_ms_p50"), expected);

    let verdicts = [
        ("side=slow side=base", 0, "improved"),
        ("commit=base commit=same --fail-on inconclusive", 0, "unchanged"),
        ("side=base side=slow --threshold 20%", 0, "unchanged"),
        ("side=base side=tail", 0, "unchanged"),
        ("side=base side=tail --metric ttft_ms_p99", 1, "regressed"),
        ("side=base side=slow --metric ttft_ms_p99", 0, "unchanged"),
        ("side=base side=slow --metric itl_ms_p99", 1, "inconclusive"),
        ("side=base side=one", 1, "regressed"),
        ("side=flat side=flat_slow", 1, "regressed"),
    ];
    for (args, code, verdict) in verdicts {
        assert_eq!(compared(&project, args, code)["verdict"], verdict, "{args}");
    }
    for args in [["--metric", "ttft"], ["--threshold", "much%"], ["--format", "md"], ["--fail-on", "regression"]] {
        project.benchlake(["compare", "side=base", "side=slow"].into_iter().chain(args)).exits(2);
    }
    for bare in ["0.9", "1", "5"] {
        project.benchlake(["compare", "side=base", "side=slow", "--threshold", bare]).exits(2).says("with its sign");
    }
}

#[test]
fn one_run_a_side_needs_a_wider_threshold() {
    let project =
        lake(&[("a", runs(1, 100.0, json!({}))), ("b", runs(1, 115.0, json!({}))), ("c", runs(1, 125.0, json!({})))]);
    project.ok(["compare", "side=a", "side=b"]).says("noise is unknown").says("20%").says("inconclusive");
    for format in ["table", "markdown", "json"] {
        project.benchlake(["compare", "side=a", "side=c", "--format", format]).exits(1).says("Noise was not measured");
        project.ok(["compare", "side=c", "side=a", "--format", format]).says("Noise was not measured");
    }
    project.benchlake(["compare", "side=a", "side=b", "--fail-on", "inconclusive"]).exits(1);
    project.benchlake(["compare", "side=a", "side=c"]).exits(1).says("regressed").says("+25.0%");
}

#[test]
fn only_like_is_compared_with_like() {
    let at = |limit: u32, ttft_ms| runs(3, ttft_ms, json!({"request_rate": "inf", "max_concurrency": limit}));
    let on = |key: &str, value: &str, ttft_ms| runs(3, ttft_ms, json!({key: value}));
    let repeats =
        |ttft_ms| (1..).zip(runs(5, ttft_ms, json!({}))).map(|(rep, run)| with(run, json!({"rep": rep}))).collect();
    let project = lake(&[
        ("low", [at(1, 10.0), at(8, 80.0)].concat()),
        ("high", [at(8, 80.5), at(16, 160.0)].concat()),
        ("plain", runs(3, 100.0, json!({}))),
        ("model", on("model_id", "demo/other", 100.0)),
        ("prompts", runs(3, 100.0, json!({"total_input_tokens": 960_000}))),
        ("a100", on("gpu_model", "A100", 100.0)),
        ("h100", on("gpu_model", "H100", 50.0)),
        ("both", [on("engine", "vllm", 100.0), on("engine", "sglang", 300.0)].concat()),
        ("both_slow", [on("engine", "vllm", 120.0), on("engine", "sglang", 301.0)].concat()),
        ("reps", repeats(100.0)),
        ("reps_slow", repeats(115.0)),
    ]);
    let loads = compared(&project, "side=low side=high", 1);
    assert_eq!(loads["verdict"], "inconclusive");
    assert_rows(list(&loads["compared"]), json!([{"setup": "concurrency 8", "verdict": "unchanged"}]));
    let alone = json!([{"setup": "concurrency 1,", "side": "base"}, {"setup": "concurrency 16", "side": "new"}]);
    assert_rows(list(&loads["unpaired"]), alone);
    assert_eq!(compared(&project, "side=low side=high --where max_concurrency=8", 0)["verdict"], "unchanged");
    assert_eq!(compared(&project, "max_concurrency=1 max_concurrency=16", 1)["verdict"], "regressed");

    for sides in [["side=plain", "side=model"], ["side=plain", "side=prompts"], ["side=a100", "side=h100"]] {
        project.benchlake(["compare"].into_iter().chain(sides)).exits(1).says("nothing could be compared");
    }
    assert_eq!(compared(&project, "gpu_model=A100 gpu_model=H100", 0)["verdict"], "improved");
    project.ok(["compare", "side=a100", "side=plain"]).says("taken to be A100");

    let engines =
        json!([{"setup": "engine=vllm", "verdict": "regressed"}, {"setup": "engine=sglang", "verdict": "unchanged"}]);
    assert_rows(list(&compared(&project, "side=both side=both_slow", 1)["compared"]), engines);
    assert_eq!(compared(&project, "engine=vllm engine=sglang", 1)["compared"].as_array().unwrap().len(), 2);
    assert_rows(list(&compared(&project, "side=reps side=reps_slow", 1)["compared"]), json!([{"n_new": 5}]));
}

#[test]
fn less_work_is_never_a_win() {
    let failing = |failed: u32| json!({"completed": 600 - failed, "total_output_tokens": (600 - failed) * 100, "total_input_tokens": (600 - failed) * 400});
    let long = runs(3, 100.0, json!({"total_output_tokens": 600_000}));
    let project = lake(&[
        ("base", runs(3, 100.0, json!({}))),
        ("cut", runs(3, 50.0, json!({"total_output_tokens": 36_600}))),
        ("failing", runs(3, 50.0, with(failing(200), json!({"total_input_tokens": 80_000})))),
        ("dead", runs(1, 0.0, failing(600))),
        ("few", [runs(2, 50.0, json!({})), runs(1, 51.0, failing(1))].concat()),
        ("two", [runs(3, 100.0, json!({})), long.clone()].concat()),
        ("two_again", [runs(3, 101.0, json!({})), long].concat()),
    ]);
    let dead = compared(&project, "side=base side=dead --allow-missing", 1);
    assert_eq!(dead["verdict"], "regressed");
    for (side, why) in [("cut", "61%"), ("failing", "600 of 1,800 requests"), ("dead", "600 of 600 requests")] {
        let ran = project.benchlake(["compare", "side=base", &format!("side={side}")]).exits(1);
        assert!(!ran.says("(1 regressed)").says(why).stdout.contains("improved"), "{side}");
    }
    assert_eq!(compared(&project, "side=base side=few", 0)["verdict"], "inconclusive");
    let workloads =
        json!([{"setup": "100 out", "verdict": "unchanged"}, {"setup": "1000 out", "verdict": "unchanged"}]);
    assert_rows(list(&compared(&project, "side=two side=two_again", 0)["compared"]), workloads);
}

/// Each list of runs in a file of its own, with no lake.
fn folders(files: &[(&str, Vec<Value>)]) -> Project {
    let project = Project::new();
    for (path, runs) in files {
        project.write(path, lines(runs));
    }
    project
}

fn plain(ttft_ms: f64) -> Vec<Value> {
    runs(3, ttft_ms, json!({}))
}

#[test]
fn systems_within_a_side_are_never_pooled_or_crossed() {
    let project = folders(&[
        ("h100/tp1/out.json", plain(100.0)),
        ("h100/tp2/out.json", plain(50.0)),
        ("a100/tp1/out.json", plain(101.0)),
        ("a100/tp2/out.json", plain(75.0)),
        ("l4/tp1/out.json", plain(102.0)),
        ("l4/tp4/out.json", plain(51.0)),
        ("eager/eager/out.json", plain(100.0)),
        ("eager/graphs/out.json", plain(50.0)),
        ("after/eager/out.json", plain(101.0)),
        ("after/graphs/out.json", plain(75.0)),
        ("renamed/eager/out.json", plain(101.0)),
        ("renamed/compiled/out.json", plain(51.0)),
        ("crashed/graphs/out.json", plain(50.5)),
    ]);
    for (sides, slower, same) in [("h100 a100", "tp=2", "tp=1"), ("eager after", "graphs", "eager")] {
        let pairs = json!([{"setup": slower, "verdict": "regressed"}, {"setup": same, "verdict": "unchanged"}]);
        assert_rows(list(&compared(&project, sides, 1)["compared"]), pairs);
    }
    let lacking =
        [("h100 l4", "tp=1", "tp=2"), ("eager renamed", "eager", "graphs"), ("after crashed", "graphs", "eager")];
    for (sides, shared, missing) in lacking {
        let answer = compared(&project, sides, 1);
        assert_rows(list(&answer["compared"]), json!([{"setup": shared, "n_base": 3, "n_new": 3}]));
        assert_rows(list(&answer["missing"]), json!([{"setup": missing}]));
    }
    project.ok(["compare", "h100/tp1", "h100/tp2"]).says("improved");
    project.write("moved/tp1/out.json", lines(&runs(3, 50.0, json!({"gpu_model": "L40S"}))));
    project.write("stayed/tp1/out.json", lines(&runs(3, 99.0, json!({"gpu_model": "A40"}))));
    project.benchlake(["compare", "stayed", "moved"]).exits(1).says("nothing could be compared");

    project.ok(["run", "h100"]);
    project.ok(["compare", "system=tp1", "system=tp2"]).says("improved").says("tp is 1 in BASE and 2 in NEW");
    project.ok(["run", "a100"]);
    let pairs = json!([{"setup": "tp=2", "verdict": "regressed"}, {"setup": "tp=1", "verdict": "unchanged"}]);
    assert_rows(list(&compared(&project, "gpu_model=H100 gpu_model=A100", 1)["compared"]), pairs);
}

#[test]
fn commits_are_never_pooled() {
    let at = |commit: &str, day: u32, ttft_ms| {
        runs(3, ttft_ms, json!({"commit": commit, "date": format!("202603{day}-120000")}))
    };
    let project = folders(&[
        ("main.json", [at("older", 10, 200.0), at("newer", 11, 100.0)].concat()),
        ("branch.json", at("mine", 12, 150.0)),
    ]);
    let pairs = compared(&project, "main.json branch.json", 1);
    assert_rows(list(&pairs["compared"]), json!([{"n_base": 3, "verdict": "regressed"}]));
    assert!(pairs["compared"][0]["notes"].to_string().contains("latest counts: newer"));
}

#[test]
fn exact_lengths_do_not_chain_and_a_ramp_is_its_own_load() {
    let of = |tokens: u32, ttft_ms| runs(3, ttft_ms, json!({"total_input_tokens": tokens * 600}));
    let ramp =
        json!({"request_rate": "inf", "ramp_up_strategy": "linear", "ramp_up_start_rps": 2, "ramp_up_end_rps": 20});
    let project = folders(&[
        ("base.json", [of(512, 50.0), of(576, 56.0), of(640, 62.0)].concat()),
        ("new.json", [of(512, 50.5), of(576, 56.5), of(640, 80.0)].concat()),
        ("burst.json", runs(3, 900.0, json!({"request_rate": "inf"}))),
        ("ramp.json", runs(3, 90.0, ramp)),
    ]);
    let pairs = json!([{"setup": "640 in", "verdict": "regressed"}, {"setup": "512 in"}, {"setup": "576 in"}]);
    assert_rows(list(&compared(&project, "base.json new.json", 1)["compared"]), pairs);
    project.benchlake(["compare", "burst.json", "ramp.json"]).exits(1).says("nothing could be compared");
}

#[test]
fn a_missing_result_fails() {
    let at = |rate: u32, ttft_ms| runs(3, ttft_ms, json!({"request_rate": rate}));
    let project = folders(&[
        ("base.json", [at(4, 50.0), at(32, 400.0)].concat()),
        ("crashed.json", at(4, 50.0)),
        ("untimed.json", [at(4, 50.5), runs(3, 401.0, json!({"request_rate": 32, "median_tpot_ms": null}))].concat()),
    ]);
    for (new, metric) in [("crashed.json", Value::Null), ("untimed.json", json!("tpot_ms_p50"))] {
        let answer = compared(&project, &format!("base.json {new}"), 1);
        assert_rows(list(&answer["missing"]), json!([{"setup": "rate 32", "metric": metric}]));
        for format in ["table", "markdown"] {
            project.benchlake(["compare", "base.json", new, "--format", format]).exits(1).says("missing from NEW: ");
        }
        assert_eq!(compared(&project, &format!("base.json {new} --allow-missing"), 0)["verdict"], "unchanged");
        assert_eq!(compared(&project, &format!("{new} base.json"), 0)["verdict"], "unchanged");
    }
}

#[test]
fn runs_of_one_seed_are_set_against_each_other() {
    let seeded = |ttfts_ms: [f64; 4], key: &str, first: u32| {
        let run = |(at, ttft_ms): (u32, f64)| vllm(json!({"median_ttft_ms": ttft_ms, key: first + at * 1001}));
        (0..).zip(ttfts_ms).map(run).collect::<Vec<_>>()
    };
    let (base, slower) = ([100.0, 150.0, 220.0, 80.0], [111.0, 163.0, 245.0, 87.0]);
    for key in ["seed", "total_input_tokens"] {
        let project = folders(&[
            ("base.json", seeded(base, key, 240_001)),
            ("same.json", seeded(slower, key, 240_001).into_iter().rev().collect()),
            ("other.json", seeded(slower, key, 240_002)),
        ]);
        let same = &compared(&project, "base.json same.json --metric ttft_ms_p50", 1)["compared"][0];
        assert_has(same, json!({"paired_by_seed": true, "verdict": "regressed"}));
        // SciPy's `ttest_rel` on the logarithms, at a confidence of 1 - 0.05 / 2.
        assert_has(metric(same, "ttft_ms_p50"), json!({"low": 0.0698004, "high": 0.1297784}));
        let other = &compared(&project, "base.json other.json --metric ttft_ms_p50", 0)["compared"][0];
        assert_has(other, json!({"paired_by_seed": false, "verdict": "inconclusive"}));
    }
}

#[test]
fn a_lost_target_is_a_regression() {
    let tail = |ms: f64| (0..3).map(|run| vllm(json!({"p99_ttft_ms": ms * NOISE[run]}))).collect();
    let project = folders(&[
        ("low.json", tail(200.0)),
        ("within.json", tail(900.0)),
        ("near.json", tail(965.0)),
        ("barely.json", tail(990.0)),
        ("over.json", tail(1100.0)),
        ("far.json", tail(2000.0)),
    ]);
    assert_eq!(compared(&project, "low.json over.json", 0)["verdict"], "unchanged");
    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 1000\n");
    project.benchlake(["compare", "low.json", "over.json"]).exits(1).says("BASE held the target p99 TTFT");
    for (sides, code, verdict) in [
        ("low.json over.json --metric tpot_ms_p50", 1, "regressed"),
        ("low.json within.json", 0, "unchanged"),
        ("near.json barely.json", 0, "inconclusive"),
        ("over.json far.json", 0, "unchanged"),
    ] {
        assert_eq!(compared(&project, sides, code)["verdict"], verdict, "{sides}");
    }
}

#[test]
fn fewer_replies_are_no_win_where_failures_are_not_counted() {
    let sglang = |completed: u32, ttft_ms: f64| {
        vec![json!({
            "backend": "sglang", "dataset_name": "sharegpt", "request_rate": 2.0, "duration": 150.0,
            "completed": completed, "total_input_tokens": completed * 300, "total_output_tokens": completed * 200,
            "total_output_tokens_retokenized": completed * 200, "request_throughput": 2.0, "output_throughput": 400.0,
            "median_ttft_ms": ttft_ms, "median_tpot_ms": 20.0,
        })]
    };
    let project = folders(&[
        ("base.jsonl", sglang(300, 90.0)),
        ("lost.jsonl", sglang(210, 40.0)),
        ("all.jsonl", sglang(300, 40.0)),
    ]);
    project.ok(["compare", "base.jsonl", "lost.jsonl"]).says("210 requests a run against 300").says("(1 inconclusive)");
    assert_eq!(compared(&project, "base.jsonl all.jsonl", 0)["verdict"], "improved");
}

#[test]
fn a_side_that_is_empty_or_overlaps_is_explained() {
    let project = lake(&[("a", runs(3, 100.0, json!({}))), ("b", runs(3, 150.0, json!({})))]);
    project.benchlake(["compare", "side=a", "side=c"]).exits(1).says("the values of side are a, b");
    project.benchlake(["compare", "side=a", "sdie=b"]).exits(1).says("tag or column sdie");
    project.benchlake(["compare", "side=a", "side=a"]).exits(1).says("overlap").says("nothing could be compared");
    project.benchlake(["compare", "side=a", "missing.json"]).exits(2).says("missing.json");
    project.benchlake(["compare", "side=a", "commit="]).exits(2).says("no value");
    let rest = compared(&project, "model=demo/small side=b", 1);
    assert_rows(list(&rest["compared"]), json!([{"n_base": 3, "n_new": 3, "verdict": "regressed"}]));
    assert_eq!(compared(&project, "side=a in/b.json", 1)["verdict"], "regressed");
}

#[test]
fn versions_of_an_overwritten_file_are_compared_once_they_are_kept() {
    let project = Project::new();
    for (commit, ttft_ms) in [("a", 100.0), ("b", 150.0)] {
        project.write("in/out.json", lines(&runs(1, ttft_ms, json!({}))));
        project.ok(["run", "in", "--tag", &format!("commit={commit}")]);
    }
    project.benchlake(["compare", "commit=a", "commit=b"]).exits(1).says("--keep-versions");
    project.ok(["run", "--keep-versions"]);
    assert_eq!(compared(&project, "commit=a commit=b", 1)["verdict"], "regressed");
}

#[test]
fn files_need_no_project_and_leave_nothing() {
    let (project, scratch) = (Project::new(), tempfile::tempdir().unwrap());
    let secret = format!("hf_{}", "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3o");
    let model = json!({"model_id": format!("demo/<b>|[x](y) {secret}")});
    project.write("base/out.json", lines(&runs(3, 100.0, model.clone())));
    project.write("new/out.json", lines(&runs(3, 130.0, model)));
    let before = files_in(&project.path(""));
    let mut command = project.command(["compare", "base", "new/out.json", "--format", "markdown"]);
    let ran = crate::support::Ran::of(command.env("TMPDIR", scratch.path())).exits(1);
    assert!(!ran.says("| ttft_ms_p50 |").says(r"&lt;b&gt;\|\[x\](y)").stdout.contains(&secret));
    project.ok(["compare", "base", "base"]).says("the very same");
    assert_eq!(files_in(&project.path("")), before);
    assert_eq!((project.path("").read_dir().unwrap().count(), scratch.path().read_dir().unwrap().count()), (2, 0));
}

#[test]
fn boots_are_compared_by_phase() {
    let log = |load_s: u32| {
        format!(
            "INFO 03-01 12:00:00 [api_server.py:1] vLLM API server version 0.10.0\n\
             INFO 03-01 12:00:05 [core.py:1] Initializing a V1 LLM engine (v0.10.0) with config: model='demo/small', tensor_parallel_size=1\n\
             INFO 03-01 12:00:{load_s} [gpu_model_runner.py:1] Model loading took 1.0 GiB and {load_s}.0 seconds\n\
             INFO 03-01 12:01:{load_s} [core.py:1] init engine (profile, create kv cache, warmup model) took 40.00 seconds\n"
        )
    };
    let project = Project::new();
    project.write("a.log", log(20));
    project.write("b.log", log(50));
    let boot = &compared(&project, "a.log b.log", 1)["compared"][0];
    assert_has(metric(boot, "model_load_s"), json!({"base": 20, "new": 50, "verdict": "regressed"}));
    assert_has(metric(boot, "warmup_s"), json!({"base": 40, "verdict": "unchanged"}));
}

#[test]
#[ignore = "reads ../shared"]
fn the_published_runs() {
    let runpod = corpus("runpod");
    let project = Project::seeded();
    project.copy_in(&runpod.join("emberserve/results"), "in");
    let sweeps = ["", "_kv380"].map(|name| format!("in/runpod_serverless_7b_pagedserve{name}.json"));
    let answer = compared(&project, &sweeps.join(" "), 1);
    let at_16 = list(&answer["compared"]).iter().find(|pair| pair["setup"].as_str().unwrap().contains("rate 16"));
    let at_16 = at_16.unwrap();
    assert_has(
        metric(at_16, "requests_per_s"),
        json!({"change": 11.21226 / 6.277313 - 1.0, "verdict": "inconclusive"}),
    );
    assert_has(
        metric(at_16, "output_tokens_mean"),
        json!({"change": 21_035.0 / 34_573.0 - 1.0, "verdict": "regressed"}),
    );
    assert_eq!((list(&answer["compared"]).len(), list(&answer["unpaired"]).len()), (6, 0));

    project.ok(["run".as_ref(), "in".as_ref(), runpod.join("pulse").as_os_str()]);
    let engines = compared(&project, "engine=emberserve engine=worker-vllm", 1);
    assert_has(&engines["compared"][0], json!({"kind": "cold_start", "verdict": "regressed"}));
}

#[test]
#[ignore = "reads ../shared"]
fn four_gpus_against_one_in_a_public_study() {
    let project = Project::new();
    for file in corpus("studies").join("parallelism/results/raw/sessionC/bench").read_dir().unwrap() {
        let path = file.unwrap().path();
        let name = path.file_name().unwrap().to_str().unwrap();
        for (group, folder) in [("G1_", "tp1"), ("G4_", "tp4")] {
            if name.starts_with(group) {
                project.write(&format!("{folder}/{name}"), std::fs::read_to_string(&path).unwrap());
            }
        }
    }
    let answer = compared(&project, "tp1 tp4", 0);
    assert_rows(
        list(&answer["compared"]),
        Value::Array(vec![json!({"verdict": "improved", "paired_by_seed": true}); 8]),
    );
    // The ratios of the geometric means of the files' medians, by SciPy.
    assert_has(metric(&answer["compared"][0], "tpot_ms_p50"), json!({"change": -0.5991615, "verdict": "improved"}));
    assert_has(metric(&answer["compared"][6], "tpot_ms_p50"), json!({"change": -0.392564, "verdict": "improved"}));
    assert_eq!(compared(&project, "tp4 tp1", 1)["verdict"], "regressed");
}
