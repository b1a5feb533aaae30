//! `index.html` and the SVG charts as files. `browser.rs` looks at what the page draws.

use std::fs;

use serde_json::{Value, json};

use crate::coldstart::{cells, pulse_csv, request, series_json};
use crate::loadtest_support::{lines, loaded, vllm};
use crate::support::{Project, files_in};

pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)><b>&amp; **x** <!--";

/// Lands the folder of one new file. `tags` has spaces between them.
pub fn land_tagged(project: &Project, path: &str, content: String, tags: &str) {
    project.write(path, content);
    let (folder, _) = path.split_once('/').unwrap();
    project.ok(["land", folder].into_iter().chain(tags.split(' ').flat_map(|tag| ["--tag", tag])));
}

/// Each system achieves the rate offered, with 100 tokens a request. The p99 TTFT of `tp1` is 20 ms for each request a
/// second, and that of `tp2` 10 ms. So under 250 ms `tp1` holds 10 requests/s, for $1 a million tokens, and `tp2` 20,
/// for $0.75.
pub fn land_rivals(project: &Project) {
    for (gpus, price, rates) in [(1, 3.6, &[5, 10, 20][..]), (2, 5.4, &[5, 10, 20, 40])] {
        let run = |&rate: &u32| {
            vllm(json!({
                "model_id": "/root/models/Sable-7B", "request_rate": rate, "request_throughput": rate,
                "output_throughput": 100 * rate, "p99_ttft_ms": 20 * rate / gpus, "median_tpot_ms": 10 + rate,
            }))
        };
        let tags = format!("system=tp{gpus} engine=vllm gpu_model=H100 gpu_count={gpus} price_per_hr_usd={price}");
        land_tagged(project, &format!("tp{gpus}/runs.json"), lines(&rates.iter().map(run).collect::<Vec<_>>()), &tags);
    }
}

fn two_runs(model: &str) -> String {
    let at = |rate: f64| vllm(json!({"model_id": model, "system": model, "request_rate": rate}));
    lines(&[at(10.0), at(20.0)])
}

#[test]
fn verify_does_not_miss_the_page_but_sees_an_edit() {
    let project = loaded("", &[("a.json", series_json("a", &[7000, 9000]))]);
    let page = project.read("gold/index.html");
    project.write("gold/index.html", page.replace("7,000 ms", "7,001 ms"));
    project.benchlake(["verify"]).exits(1).says("gold/index.html");
    fs::remove_file(project.path("gold/index.html")).unwrap();
    project.ok(["verify"]);
    project.ok(["run"]);
    assert!(project.read("gold/index.html") == page);
}

#[test]
fn charts_come_and_go_with_their_data() {
    let project = loaded("", &[("a.json", series_json("a", &[7000])), ("b.json", two_runs("m"))]);
    let charts =
        || files_in(&project.path("gold")).into_keys().filter(|name| name.ends_with(".svg")).collect::<Vec<_>>();
    assert_eq!(charts(), ["cold_starts.svg", "latency.svg"]);
    assert!(project.read("gold/cold_starts.svg").contains(">7,000 ms<"));
    assert!(project.read("gold/gold_report.md").contains("](cold_starts.svg)"));

    project.write("benchlake.toml", "[coldstart]\nhit_threshold_ms = 8000");
    project.ok(["run"]);
    assert_eq!(charts(), ["latency.svg"]);
    assert!(!project.read("gold/gold_report.md").contains("cold_starts.svg"));
}

#[test]
fn users_text_is_no_markup_in_the_page_or_a_picture() {
    let project = loaded("", &[("a.json", two_runs(HOSTILE))]);
    assert!(!project.read("gold/index.html").contains("<img src=x"));
    let svg = project.read("gold/latency.svg");
    assert!(
        svg.contains("&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;&lt;b&gt;&amp;amp;") && !svg.contains("<img")
    );
}

#[test]
fn many_boots_are_sampled_with_their_extremes_and_few_are_all_kept() {
    let many = (0..3001).map(|at| request(at, "L4", "cold", 10_000 + 10 * at));
    let few = (3100..3103).map(|at| request(at, "H200", "cold", 6000));
    let project = loaded("", &[("a.csv", pulse_csv(many.chain(few)))]);
    let page = project.read("gold/index.html");
    let (_, section) = page.split_once(r#"<section id="cold-starts""#).unwrap();
    let dots: Vec<_> = section.split("<title>A boot\n").skip(1).map(|dot| dot.lines().next().unwrap()).collect();
    assert!(dots.len().abs_diff(45) < 4 && dots.contains(&"10.0 s") && dots.contains(&"40.0 s"), "{dots:?}");
    assert_eq!(dots.iter().filter(|&&wait| wait == "6,000 ms").count(), 3);
    assert!(section.contains("The median of 3,001 boots\n25.0 s") && section.contains("an even sample"));
}

#[test]
fn the_summary_names_the_winner_under_the_title_that_is_set() {
    let project = Project::new();
    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 250");
    land_rivals(&project);
    project.ok(["run"]);
    let report = project.read("gold/gold_report.md");
    let summary = report.split("\n## ").next().unwrap();
    assert!(summary.starts_with("# Benchmark report\n") && summary.split_whitespace().count() < 200, "{summary}");
    assert!(summary.contains(r"**tp2, \$0.750 per million output tokens**"), "{summary}");

    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 250\n[report]\ntitle = '<b>Q3</b> *review*'");
    project.ok(["run"]);
    assert!(project.read("gold/gold_report.md").starts_with("# &lt;b&gt;Q3&lt;/b&gt; \\*review\\*\n"));
    assert!(project.read("gold/index.html").contains("<h1>&lt;b&gt;Q3&lt;/b&gt; *review*</h1>"));
    project.ok(["verify"]);
}

#[test]
fn the_ranking_keeps_a_system_that_holds_no_load_and_says_why() {
    let project = Project::new();
    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 60");
    land_rivals(&project);
    project.ok(["run"]);
    let chart = project.read("gold/ranking.svg");
    assert!(
        chart.contains(">1. tp2 ") && chart.contains(">tp1 ") && chart.contains("no tested load meets the targets")
    );
}

#[test]
fn the_capacity_at_each_target_is_what_plan_finds_with_that_target() {
    let project = Project::new();
    // Only the loads up to 20 requests/s are within this, whatever the other target.
    project.write("benchlake.toml", "[slo]\nttft_ms_p99 = 250\ntpot_ms_p50 = 35");
    land_rivals(&project);
    project.ok(["run"]);
    let mut steps = project.gold("gold_capacity_by_target");
    steps.retain(|step| step["metric"] == "ttft_ms_p99");
    let tp2 = [(50.0, 5.0), (100.0, 10.0), (200.0, 20.0)].map(|(ms, rate)| json!(["tp2", ms, rate, rate / 2.0]));
    let tp1 = [(100.0, 5.0), (200.0, 10.0), (400.0, 20.0)].map(|(ms, rate)| json!(["tp1", ms, rate, rate]));
    assert_eq!(cells(&steps, "system target_ms requests_per_s requests_per_s_per_gpu"), json!([tp2, tp1].concat()));
    for step in &steps {
        let (slo, system) = (format!("ttft_ms_p99={}", step["target_ms"]), step["system"].as_str().unwrap());
        let plan = project.ok([
            "plan",
            "--json",
            "--slo",
            &slo,
            "--slo",
            "tpot_ms_p50=35",
            "--where",
            &format!("system={system}"),
        ]);
        let plan: Value = serde_json::from_str(&plan.stdout).unwrap();
        assert_eq!(plan["rankings"][0]["systems"][0]["requests_per_s"], step["requests_per_s"], "{step}");
    }
}

#[test]
fn of_2000_systems_the_leader_and_the_newest_are_shown_in_a_small_page() {
    // The later a system was tested, the slower it is and the later its name sorts.
    let run = |at: u32| {
        let date = format!("202603{:02}-{:02}{:02}00", 1 + at / 1440, at / 60 % 24, at % 60);
        let rate = 10.0 - f64::from(at) / 1000.0;
        vllm(
            json!({"system": format!("s{at:04}"), "date": date, "request_throughput": rate, "output_throughput": rate * 100.0}),
        )
    };
    let project = loaded("", &[("a.json", lines(&(0..2000).map(run).collect::<Vec<_>>()))]);
    let (page, chart) = (project.read("gold/index.html"), project.read("gold/ranking.svg"));
    assert!(chart.contains("1. s0000") && chart.contains("2000. s1999"), "{chart}");
    assert!(page.contains("The newest 150 of 2,000 rows") && page.contains(">s1850") && !page.contains("s1000"));
    assert!(project.read("gold/gold_report.md").contains("| s1999 |"));
    assert!(page.len() < 1_000_000, "{}", page.len());
}

#[test]
fn of_2000_commits_the_newest_and_the_step_are_shown_in_a_small_page() {
    let run = |at: u32| {
        let date = format!("202603{:02}-{:02}{:02}00", 1 + at / 1440, at / 60 % 24, at % 60);
        let tpot = if at < 1500 { 10.0 } else { 11.0 } + f64::from(at % 5) / 100.0;
        vllm(json!({"commit": format!("c{at:04}"), "date": date, "median_tpot_ms": tpot}))
    };
    let project = loaded("", &[("a.json", lines(&(0..2000).map(run).collect::<Vec<_>>()))]);
    let (page, chart) = (project.read("gold/index.html"), project.read("gold/trend.svg"));
    assert!(chart.contains("+10.0% at c1500") && chart.contains(">c1999<"), "{chart}");
    assert!(page.len() < 1_000_000, "{}", page.len());
}

#[test]
#[cfg(target_os = "linux")]
fn open_hands_the_page_to_the_desktop_or_says_where_it_is() {
    use std::os::unix::fs::PermissionsExt;

    use crate::support::Ran;

    let project = loaded("", &[("a.json", series_json("a", &[7000]))]);
    let open = || Ran::of(project.command(["run", "--open"]).env_clear().env("PATH", project.path("bin"))).exits(0);
    open().says("no browser could be started").says("gold/index.html");

    project.write("bin/xdg-open", "#!/bin/sh\necho \"$1\" > opened\n");
    fs::set_permissions(project.path("bin/xdg-open"), fs::Permissions::from_mode(0o755)).unwrap();
    assert!(!open().stderr.contains("no browser"));
    assert!(project.read(project.read("opened").trim()).starts_with("<!doctype html>"));
}
