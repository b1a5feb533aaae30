//! The dashboard in Chromium. Each test makes a project, and a script in `tests/browser/` reads its page from disk.

use std::process::Command;

use serde_json::json;

use crate::coldstart::series_json;
use crate::dashboard::HOSTILE;
use crate::loadtest_support::{lines, vllm};
use crate::support::{Project, Ran, corpus, repository};

fn check(project: &Project, script: &str) {
    let script = repository().join("tests/browser").join(script);
    Ran::of(Command::new("node").arg(script).arg(project.path("gold")).arg(HOSTILE)).exits(0);
}

#[test]
#[ignore = "needs Chromium: make test-services"]
fn the_corpus_page_shows_the_figures_of_gold_json() {
    let corpus = corpus("");
    let project = Project::seeded();
    let sources = ["runpod/emberserve", "runpod/pulse", "harness", "engine-logs", "metrics", "gateway"];
    project.ok(["run".into()].into_iter().chain(sources.map(|source| corpus.join(source))));
    check(&project, "corpus.js");
}

/// Three scrapes ten seconds apart, between which the server wrote 1,000 and then 3,000 tokens.
fn land_scrapes(project: &Project) {
    for (at, tokens) in [100, 1100, 4100].into_iter().enumerate() {
        let ms = 1_772_000_000_000 + 10_000 * at;
        let sample = |name: &str, value| format!("vllm:{name}{{model_name=\"m\"}} {value} {ms}\n");
        let text = format!(
            "# TYPE vllm:generation_tokens_total counter\n{}# TYPE vllm:num_requests_running gauge\n{}",
            sample("generation_tokens_total", tokens),
            sample("num_requests_running", 2)
        );
        project.write(&format!("scrapes/{at}.prom"), text);
    }
    project.ok(["land", "scrapes", "--tag", &format!("target={HOSTILE}")]);
}

#[test]
#[ignore = "needs Chromium: make test-services"]
fn targets_costs_and_trends_are_drawn_and_users_text_stays_text() {
    let project = Project::new();
    // An alias keeps the whole of a name with a slash in it.
    let alias = format!("[model_aliases]\n{0} = {0}", json!(HOSTILE));
    project.write("benchlake.toml", format!("[slo]\nttft_ms_p99 = 250\n[time_zones]\n\"**\" = \"UTC\"\n{alias}"));
    for (day, commit, slowdown) in [(1, "<b>z</b>", 1), (2, "=1+1", 2)] {
        let run = |rate: u32, completed: u32| {
            vllm(json!({
                "model_id": HOSTILE, "date": format!("2026030{day}-12{rate}00"), "request_rate": rate,
                "request_throughput": rate, "output_throughput": 100 * rate, "completed": completed,
                "failed": 600 - completed, "total_input_tokens": 400 * completed, "total_output_tokens": 100 * completed,
                "median_ttft_ms": 3 * rate * slowdown, "p99_ttft_ms": 10 * rate * slowdown,
            }))
        };
        let source = format!("day{day}");
        project.write(&format!("{source}/runs.json"), lines(&[run(10, 600), run(20, 600), run(40, 300)]));
        project.write(&format!("{source}/boots.json"), series_json("a", &[7000 * slowdown, 9000 * slowdown]));
        let tags = [format!("commit={commit}"), format!("engine={HOSTILE}"), "price_per_hr_usd=3.6".into()];
        project.ok(["land", &source].into_iter().chain(tags.iter().flat_map(|tag| ["--tag", tag])));
    }
    land_scrapes(&project);
    project.ok(["run"]);
    check(&project, "made_up.js");
}
