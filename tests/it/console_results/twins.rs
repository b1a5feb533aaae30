use serde_json::json;

use super::printed::{block, block_at, namespace, saved};
use crate::loadtest_support::{assert_rows, loaded, summaries};
use crate::support::Project;

fn log_of(model: &str, seed: u32) -> String {
    namespace(model, "8", seed) + &block_at("8")
}

#[test]
fn a_twin_that_lands_later_fills_in_and_changes_no_id() {
    let project = loaded("", &[("c8.json", saved(json!({})))]);
    let alone = summaries(&project);
    project.write("more/c8.log", log_of("demo/small", 7));
    project.ok(["run", "--strict", "more", "--tag", "gpu_model=H100"]);
    let expected = json!([{
        "run_id": alone[0]["run_id"], "source_file": "c8.json", "ttft_ms_mean": 70.158_213, "dataset": "random",
        "seed": 7, "asked_prompt_tokens": 400, "gpu_model": "H100",
    }]);
    let merged = summaries(&project);
    assert_rows(&merged, expected);
    assert!(merged[0]["twin_files"].to_string().contains("c8.log"));
    project.ok(["trace", "silver_sweep_summaries"]).says("c8.json").says("c8.log");

    let reversed = Project::new();
    reversed.write("more/c8.log", log_of("demo/small", 7));
    reversed.ok(["run", "more", "--tag", "gpu_model=H100"]);
    reversed.write("in/c8.json", saved(json!({})));
    reversed.ok(["run", "in"]);
    assert_eq!(summaries(&reversed), merged);
}

#[test]
fn python_and_json_spell_a_setting_differently() {
    let log = log_of("demo/small", 7).replace("burstiness=1.0", "burstiness=2.0");
    let project = loaded("", &[("c8.json", saved(json!({"burstiness": 2.0}))), ("c8.log", log)]);
    assert_rows(&summaries(&project), json!([{"seed": 7}]));
}

#[test]
fn a_page_that_quotes_a_log_adds_no_run() {
    let project = loaded("", &[("NOTES.md", block_at("8")), ("bench.log", log_of("demo/small", 7))]);
    assert_rows(&summaries(&project), json!([{"source_file": "bench.log", "served_model": "demo/small"}]));
}

#[test]
fn equal_figures_of_different_runs_stay_apart() {
    let json = || ("a.json", saved(json!({})));
    let cases = [
        ("another model", vec![json(), ("b.log", log_of("demo/large", 0))]),
        ("another load", vec![json(), ("b.log", block_at("16"))]),
        ("no limit", vec![json(), ("b.log", namespace("demo/small", "None", 0) + &block(&[], "70.16"))]),
        ("another seed", vec![("a.log", log_of("m", 1)), ("b.log", log_of("m", 2))]),
        ("one figure", vec![json(), ("b.log", block(&[], "70.17"))]),
        ("one file", vec![("a.log", block_at("8").repeat(2))]),
        ("one file and a JSON", vec![json(), ("b.log", block_at("8").repeat(2))]),
        ("two JSON files", vec![json(), ("b.json", saved(json!({"date": "20260301-120101"})))]),
    ];
    for (case, files) in cases {
        assert_eq!(summaries(&loaded("", &files)).len(), 2, "{case}");
    }
}

#[test]
fn of_two_equal_runs_a_twin_goes_to_the_nearer_or_says_nothing() {
    let mut files = vec![("a/r.json", saved(json!({}))), ("b/r.json", saved(json!({"date": "20260302-120100"})))];
    files.push(("b/r.log", log_of("demo/small", 7)));
    assert_rows(&summaries(&loaded("", &files)), json!([{"seed": null}, {"seed": 7}]));
    files[2].0 = "c/r.log";
    assert_rows(&summaries(&loaded("", &files)), json!([{"seed": null}, {"seed": null}]));
}

#[test]
fn a_printed_warm_up_is_no_run() {
    let project = loaded("", &[("warmup.log", block(&[], "900.00")), ("no_warmup.log", block(&[], "80.00"))]);
    assert_rows(&summaries(&project), json!([{"source_file": "no_warmup.log"}]));
    assert!(project.read("gold/gold.json").contains("calls it a warm-up"));
}
