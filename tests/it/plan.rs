//! `benchlake plan`: its flags, its exit status, its words, and the shared studies.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_has, assert_rows, findings, lines, loaded, vllm, with};
use crate::support::{Project, corpus};

/// A minute of the system `name` on some GPUs, with replies of 100 tokens.
fn at(name: &str, gpus: u32, rate: f64, achieved: f64, ttft_ms_p99: f64) -> Value {
    vllm(json!({"system": name, "gpu_count": gpus.to_string(), "request_rate": rate, "request_throughput": achieved,
        "output_throughput": achieved * 100.0, "p99_ttft_ms": ttft_ms_p99}))
}

/// Within 500 ms, `small` serves 4 requests/s on one GPU, and `large` 12 on four: 3 each.
fn two_rivals() -> String {
    lines(&[
        at("small", 1, 4.0, 3.9, 200.0),
        at("small", 1, 4.0, 4.1, 300.0),
        at("small", 1, 12.0, 5.0, 4000.0),
        at("large", 4, 4.0, 4.0, 100.0),
        at("large", 4, 12.0, 11.9, 300.0),
        at("large", 4, 12.0, 12.1, 400.0),
        at("large", 4, 16.0, 13.0, 2000.0),
    ])
}

fn rankings(project: &Project, arguments: &[&str]) -> Vec<Value> {
    let printed = project.ok([&["plan", "--format", "json"], arguments].concat()).stdout;
    serde_json::from_str::<Value>(&printed).unwrap()["rankings"].as_array().unwrap().clone()
}

fn systems(ranking: &Value) -> &[Value] {
    ranking["systems"].as_array().unwrap()
}

fn on_one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

#[test]
fn flags_and_settings_give_one_answer_in_the_command_the_table_and_the_report() {
    let bare = Project::new();
    bare.write("in/runs.json", two_rivals());
    let flagged = rankings(&bare, &["in", "--slo", "ttft_ms_p99=500", "--demand", "10", "--gpu-price", "1.80"]);
    assert!(!bare.path("data").exists());
    // 10 requests/s take three replicas of small: 3 × 1.80 × 730 a month. Its runs cost 500 / 390 and 500 / 410.
    let expected = json!([
        {"system": "small", "rank": 1, "status": "found", "n_repeats": 2, "requests_per_s": 4, "requests_per_s_low": 3.9,
            "requests_per_s_high": 4.1, "gpu_count": 1, "gpus": 3, "usd_per_month": 3942, "usd_per_m_output_tokens": 1.25078},
        {"system": "large", "rank": 2, "gpu_count": 4, "gpus": 4, "usd_per_m_output_tokens": 1.66678},
    ]);
    assert_rows(systems(&flagged[0]), expected.clone());
    assert_has(&flagged[0], json!({"model": "small", "ranked_by": "cost"}));

    bare.write("benchlake.toml", "[slo]\nttft_ms_p99 = 500\n[plan]\ndemand_requests_per_s = 10");
    bare.ok(["run", "in", "--tag", "price_per_gpu_hr_usd=1.80"]);
    assert_rows(&bare.gold("gold_capacity"), expected);
    assert_eq!(rankings(&bare, &[]), flagged);
    let sentence = flagged[0]["decision"].as_str().unwrap();
    assert!(sentence.contains("takes 3 GPUs, at $3,942 a month"), "{sentence}");
    assert!(bare.read("gold/gold_report.md").contains(&sentence.replace('$', r"\$")));

    let before = bare.read("gold/gold.json");
    assert_eq!(systems(&rankings(&bare, &["--slo", "ttft_ms_p99=150"])[0])[0]["system"], "large");
    bare.ok(["verify"]);
    assert_eq!(bare.read("gold/gold.json"), before);
}

#[test]
fn it_exits_1_only_if_there_are_targets_and_nothing_holds_them() {
    let project = loaded("", &[("runs.json", two_rivals())]);
    let peaks = project.ok(["plan"]).says("peaks at").stdout;
    assert!(!peaks.contains("hold"), "{peaks}");
    project.ok(["plan", "--slo", "ttft_ms_p99=150"]).says("Not ranked, small");
    let none = project.benchlake(["plan", "--slo", "ttft_ms_p99=50"]).exits(1).stdout;
    assert!(on_one_line(&none).contains("The nearest is large: at rate 4, p99 TTFT is 100 ms."), "{none}");
    project.benchlake(["plan", "--slo", "e2e_ms_p95=50"]).exits(1).says("no p95 E2E latency");

    let failed = with(at("a", 1, 4.0, 1.0, 90.0), json!({"num_prompts": 6000}));
    loaded("", &[("a.json", failed.to_string())]).ok(["plan"]).says("5,400 of 6,000 requests failed");
}

#[test]
fn mistaken_flags_are_named() {
    let project = loaded("", &[("runs.json", two_rivals())]);
    for (flag, value, message) in [
        ("--slo", "ttft_p99=500", "--slo has no `ttft_p99`"),
        ("--slo", "ttft_ms_p99=1s", "with no unit"),
        ("--slo", "failed_share=0.5", "benchlake.toml"),
        ("--demand", "0", "above 0"),
        ("--gpu-price", "cheap", "not a number"),
        ("--where", "system=tiny", "the values of system are large and small"),
    ] {
        project.benchlake(["plan", flag, value]).exits(2).says(message);
    }
}

#[test]
fn where_takes_columns_and_tags_and_several_values_of_one_key() {
    let zoned = |name: &str, zone: &str| with(at(name, 1, 4.0, 4.0, 90.0), json!({"zone": zone}));
    let project = loaded("", &[("runs.json", lines(&[zoned("a", "east"), zoned("b", "west"), zoned("c", "west")]))]);
    let taken = |filters: &[&str]| systems(&rankings(&project, filters)[0]).to_vec();
    assert_rows(&taken(&["--where", "zone=west"]), json!([{"system": "b"}, {"system": "c"}]));
    assert_rows(&taken(&["--where", "system=a", "--where", "system=c"]), json!([{"system": "a"}, {"system": "c"}]));
    assert_rows(&taken(&["--where", "system=c", "--where", "zone=west"]), json!([{"system": "c"}]));
}

#[test]
fn any_reported_percentile_is_a_target() {
    let run = |rate: f64, p95: f64| {
        with(at("a", 1, rate, rate, 900.0), json!({"p95_ttft_ms": p95, "p99.9_ttft_ms": p95 * 10.0}))
    };
    let project = loaded("", &[("runs.json", lines(&[run(2.0, 100.0), run(4.0, 200.0), run(8.0, 400.0)]))]);
    let capacity = |target: &str| systems(&rankings(&project, &["--slo", target])[0])[0]["requests_per_s"].clone();
    assert_eq!(capacity("ttft_ms_p95=250"), 4.0);
    assert_eq!(capacity("ttft_ms_p99.9=1500"), 2.0);
}

#[test]
fn rivals_stand_side_by_side_and_names_stay_text() {
    let project = loaded("", &[("runs.json", two_rivals().replace("large", "a|<b>"))]);
    let markdown = project.ok(["plan", "--slo", "ttft_ms_p99=500", "--format", "markdown"]).stdout;
    // At rate 12, 12 requests/s against 5.
    assert!(markdown.contains("| rate 12 | 5.00 | 12.00 (+140%) |"), "{markdown}");
    assert!(markdown.contains(r"a\|&lt;b&gt;") && !markdown.contains("<b>"), "{markdown}");
}

/// Each system's name and first file, with its rate.
fn in_order(ranking: &Value) -> Vec<(String, f64)> {
    let rate = |system: &Value| (system["requests_per_s"].as_f64().unwrap() * 100.0).round() / 100.0;
    let marks = |system: &Value| format!("{} {}", system["system"], system["source_files"][0]);
    systems(ranking).iter().map(|system| (marks(system), rate(system))).collect()
}

/// The ranking that has `part` as its workload, or in its files' names, has these systems at these rates.
#[track_caller]
fn assert_ranked(rankings: &[Value], part: &str, expected: &[(&str, f64)]) {
    let is_meant = |ranking: &&Value| ranking["workload"] == part || in_order(ranking)[0].0.contains(part);
    let ranked = in_order(rankings.iter().find(is_meant).unwrap());
    assert_eq!(ranked.len(), expected.len(), "{ranked:?}");
    for ((file, rate), (mark, expected_rate)) in ranked.iter().zip(expected) {
        assert!(file.contains(mark) && rate == expected_rate, "{ranked:?}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn prefill_to_decode_ratios_rank_as_their_files_say() {
    let rankings = rankings(&Project::new(), &[corpus("studies/pd-ratio").to_str().unwrap()]);
    assert_eq!(rankings.len(), 5);
    // Only the study's table has 1p1d.
    assert_ranked(
        &rankings,
        "2048 in / 2048 out",
        &[("1p1d", 17.55), ("1p3d", 11.98), ("2p2d", 10.18), ("3p1d", 8.17)],
    );
    assert_ranked(&rankings, "128 in / 2048 out", &[("1p1d", 13.21), ("1p3d", 12.77), ("2p2d", 11.57), ("3p1d", 9.57)]);
    // The peaks of 54.36 and 71.54 were over in seconds, so they are told and not counted.
    assert_ranked(
        &rankings,
        "2048 in / 128 out",
        &[("3p1d", 46.24), ("1p3d", 45.19), ("2p2d", 42.04), ("1p1d", 30.71)],
    );
    let cautions: String = rankings.iter().flat_map(systems).map(|system| system["cautions"].to_string()).collect();
    assert!(cautions.contains("54.36") && cautions.contains("71.54") && cautions.contains("shorter"), "{cautions}");
}

#[test]
#[ignore = "reads ../shared"]
fn the_tpu_leads_on_short_requests_only_and_nothing_is_said_to_hold() {
    let (project, study) = (Project::new(), corpus("studies/tpu-and-gpu"));
    let rankings = rankings(&project, &[study.to_str().unwrap()]);
    assert_ranked(&rankings, "short", &[("bench-tpu", 3.92), ("bench-gpu", 2.89)]);
    assert_ranked(&rankings, "medium", &[("bench-gpu", 0.84), ("bench-tpu", 0.79)]);
    assert_ranked(&rankings, "long", &[("bench-gpu", 0.38), ("bench-tpu", 0.26)]);
    assert!(rankings.iter().flat_map(systems).all(|system| system["status"] == "peak"));
    let printed = project.ok(["plan", study.to_str().unwrap()]).stdout;
    assert!(!printed.contains("holds") && printed.contains(" min"), "{printed}");
    assert!(printed.lines().all(|line| line.chars().count() <= 100), "{printed}");
}

#[test]
#[ignore = "reads ../shared"]
fn one_gpu_is_the_cheapest_way_to_serve_the_parallelism_study() {
    let (project, study) = (Project::new(), corpus("studies/parallelism"));
    project.ok(["run", study.to_str().unwrap()]);
    let matrix = study.join("configs/matrix.csv");
    project.ok(["tag", "--from", matrix.to_str().unwrap(), "--match", "run_id", "--keys", "tp,pp"]);
    project.ok(["run"]);
    assert_rows(&findings(&project, "repeats_disagree"), json!([]));

    let sized =
        |targets: &str| rankings(&project, &["--slo", targets, "--demand", "40", "--gpu-price", "0.40"]).remove(0);
    let ranking = sized("ttft_ms_p99=1000,tpot_ms_p50=50");
    let line = |system: &Value| {
        let figure = |key: &str| system[key].as_f64().unwrap();
        format!(
            "{} {} {:.2} {:.2} {:.2} {} {} {:.3}",
            system["gpu_count"],
            system["load"].as_str().unwrap(),
            figure("requests_per_s"),
            figure("requests_per_s_low"),
            figure("requests_per_s_high"),
            system["n_repeats"],
            system["gpus"],
            figure("usd_per_m_output_tokens")
        )
    };
    assert_eq!(
        systems(&ranking).iter().map(line).collect::<Vec<_>>(),
        [
            "1 rate 8 3.51 3.09 3.98 3 12 0.166",
            "2 rate 8 4.65 4.29 5.02 3 18 0.250",
            "2 rate 8 3.40 3.24 3.61 3 24 0.341",
            "4 rate 8 5.34 5.23 5.45 3 32 0.435",
        ]
    );
    assert!(systems(&ranking)[0]["cautions"].to_string().contains("no steady state"));

    // At rate 4 two seeds of three miss.
    let strict = sized("ttft_ms_p99=1000,tpot_ms_p99=50");
    assert_has(
        systems(&strict).iter().find(|system| system["gpu_count"] == 1).unwrap(),
        json!({"load": "rate 3", "gpus": 18}),
    );
}

#[test]
#[ignore = "reads ../shared"]
fn configurations_that_are_pooled_by_force_are_found() {
    let project = Project::new();
    project.write("benchlake.toml", "[systems]\nfrom_paths = false");
    // Without the servers' logs, which would tell them apart.
    project.ok(["run", corpus("studies/parallelism/results/raw/sessionC/bench").to_str().unwrap()]);
    assert_rows(&findings(&project, "repeats_disagree"), json!([{"message": "median TPOT"}]));
}
