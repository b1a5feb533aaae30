//! The sample holds real measurements, and gives the answers that the docs show.

use serde_json::{Value, json};

use crate::coldstart::cells;
use crate::server::{assert_figures, only};
use crate::support::{Project, files_in, repository};

const QUANTISATIONS: [&str; 3] = ["q8_0", "q4_0", "f16"];

fn summary_file(quantisation: &str, repeat: u32, clients: u32) -> String {
    format!("llamacpp/{quantisation}/rep{repeat}/c{clients}/profile_export_aiperf.json")
}

/// The medians are those that the dataset's author published.
fn assert_published_cold_starts(project: &Project) {
    let mut pooled = project.gold("gold_engine_comparison");
    pooled.retain(|row| row["scope"] == "pooled");
    assert_eq!(
        cells(&pooled, "engine weights_mode n_full_boots cold_delay_ms_p50"),
        json!([
            ["emberserve", "baked", 4, 17_156],
            ["emberserve", "fetched", 11, 37_891],
            ["worker-vllm", "fetched", 6, 210_437],
        ])
    );
    // Its row in the file names the tier of an RTX 4090.
    let events = project.gold("gold_coldstart_events");
    let corrected = only(&events, json!({"request_ts_utc": "2026-09-23T19:53:07Z"}));
    assert_eq!(corrected["gpu_model"], "A40");
    assert!(project.read("gold/gold_report.md").contains("Run 7 got an A40"));
}

/// The rate is worked out from AIPerf's own summaries.
fn assert_q8_0_is_chosen(project: &Project) {
    let plan: Value = serde_json::from_str(&project.ok(["plan", "--format", "json"]).stdout).unwrap();
    let [ranking] = &plan["rankings"].as_array().unwrap()[..] else { panic!("{plan}") };
    let systems = ranking["systems"].as_array().unwrap();
    assert_eq!(systems.len(), QUANTISATIONS.len());
    assert!(systems.iter().all(|system| system["is_provisional"] == false), "{plan}");

    let best = only(systems, json!({"rank": 1, "status": "found", "n_repeats": 3}));
    assert!(best["system"].as_str().unwrap().to_lowercase().contains("q8_0"), "{best}");
    let rate = |repeat| {
        let summary = project.read(&format!("data/landing/{}", summary_file("q8_0", repeat, 2)));
        serde_json::from_str::<Value>(&summary).unwrap()["request_throughput"]["avg"].as_f64().unwrap()
    };
    assert_figures(best, json!({"requests_per_s": (1..=3).map(rate).sum::<f64>() / 3.0}));
}

/// The server has two slots.
fn assert_only_four_clients_queue(project: &Project) {
    let diagnoses = project.gold("gold_run_diagnosis");
    assert_eq!(diagnoses.len(), 27);
    for (quantisation, repeat, clients) in itertools::iproduct!(QUANTISATIONS, 1..=3, [1, 2, 4]) {
        let diagnosis = only(&diagnoses, json!({"source_file": summary_file(quantisation, repeat, clients)}));
        assert_eq!(diagnosis["running_limit"], 2, "{diagnosis}");
        assert_eq!(diagnosis["bottleneck"] == "queueing", clients == 4, "{diagnosis}");
    }
    project.ok(["explain", "q8_0/rep1/c4"]).says("queueing");
}

#[test]
fn the_committed_reports_have_the_published_cold_starts() {
    let project = Project::new();
    project.copy_in(&repository().join("gold"), "gold");
    assert_published_cold_starts(&project);
}

#[test]
fn it_answers_with_no_set_up() {
    let project = Project::sample();
    project.ok(["run", "--strict"]);
    assert_published_cold_starts(&project);
    project.ok(["systems"]).says("3 systems × 3 loads × 3 repeats");
    assert_q8_0_is_chosen(&project);
    assert_only_four_clients_queue(&project);
    project.ok(["plan", "--traffic", "2/h"]).says("emberserve");
}

#[test]
fn it_is_small_and_holds_no_synthetic_file_and_no_local_path() {
    let files = files_in(&Project::sample().path(""));
    assert!(files.values().map(Vec::len).sum::<usize>() < 2_000_000);
    let unwanted = regex::Regex::new(r#"\bdemo|["' =]/(home|root|tmp|Users|var|work)/"#).unwrap();
    for (name, content) in files {
        assert_eq!(unwanted.find(&String::from_utf8_lossy(&content)), None, "{name}");
    }
}
