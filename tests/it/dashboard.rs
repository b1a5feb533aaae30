//! `index.html` and the SVG charts as files. `browser.rs` looks at what the page draws.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::{Value, json};

use crate::coldstart::{pulse_csv, request, series_json};
use crate::loadtest_support::{lines, loaded, vllm};
use crate::support::{Project, Ran, files_in};

pub const HOSTILE: &str = "</script><img src=x onerror=alert(1)><b>&amp; **x** <!--";

fn page_data(project: &Project) -> Value {
    let page = project.read("gold/index.html");
    let (_, rest) = page.split_once(r#"<script id="data" type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

fn two_runs(model: &str) -> String {
    let at = |rate: f64| vllm(json!({"model_id": model, "system": model, "request_rate": rate}));
    lines(&[at(10.0), at(20.0)])
}

#[test]
fn verify_does_not_miss_the_page_but_sees_an_edit() {
    let project = loaded("", &[("a.json", series_json("a", &[7000, 9000]))]);
    let page = project.read("gold/index.html");
    project.write("gold/index.html", page.replace("7000", "7001"));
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
    assert!(project.read("gold/cold_starts.svg").contains(">7 s, 1 boot<"));
    assert!(project.read("gold/gold_report.md").contains("](cold_starts.svg)"));

    project.write("benchlake.toml", "[coldstart]\nhit_threshold_ms = 8000");
    project.ok(["run"]);
    assert_eq!(charts(), ["latency.svg"]);
    assert!(!project.read("gold/gold_report.md").contains("cold_starts.svg"));
}

#[test]
fn users_text_cannot_leave_the_data_or_an_svg_label() {
    let project = loaded("", &[("a.json", two_runs(HOSTILE))]);
    assert_eq!(page_data(&project)["load"]["runs"]["rows"][0][1][1], HOSTILE);
    assert!(!project.read("gold/index.html").contains("<img src=x"));
    let svg = project.read("gold/latency.svg");
    assert!(
        svg.contains("&lt;/script&gt;&lt;img src=x onerror=alert(1)&gt;&lt;b&gt;&amp;amp;") && !svg.contains("<img")
    );
}

#[test]
fn many_boots_are_sampled_with_their_extremes_and_few_are_all_kept() {
    let many = (0..3001).map(|at| request(at, "L4", "cold", 10_000 + at));
    let few = (3100..3103).map(|at| request(at, "H200", "cold", 6000));
    let project = loaded("", &[("a.csv", pulse_csv(many.chain(few)))]);
    let data = page_data(&project);
    let [many, few] = [0, 1].map(|at| &data["cold_starts"]["items"][at]);
    let waits = |system: &Value| {
        system["dots"].as_array().unwrap().iter().map(|dot| dot["ms"].as_i64().unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(json!([many["n"], many["median_ms"], many["is_sampled"]]), json!([3001, 11_500, true]));
    let sample = waits(many);
    assert!(sample.len().abs_diff(2000) < 10 && sample.contains(&10_000) && sample.contains(&13_000));
    assert!(sample.iter().filter(|&&ms| ms < 11_500).count().abs_diff(1000) < 10);
    assert_eq!((waits(few), &few["is_sampled"]), (vec![6000; 3], &json!(false)));
}

#[test]
#[cfg(target_os = "linux")]
fn open_hands_the_page_to_the_desktop_or_says_where_it_is() {
    let project = loaded("", &[("a.json", series_json("a", &[7000]))]);
    let open = || Ran::of(project.command(["run", "--open"]).env_clear().env("PATH", project.path("bin"))).exits(0);
    open().says("no browser could be started").says("gold/index.html");

    project.write("bin/xdg-open", "#!/bin/sh\necho \"$1\" > opened\n");
    fs::set_permissions(project.path("bin/xdg-open"), fs::Permissions::from_mode(0o755)).unwrap();
    assert!(!open().stderr.contains("no browser"));
    assert!(project.read(project.read("opened").trim()).starts_with("<!doctype html>"));
}
