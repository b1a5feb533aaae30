//! Which runs are one system, in folders as people leave them.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::{Project, corpus, shared};

/// A vLLM result at a concurrency. `serial` makes it a run of its own.
fn result(serial: usize, concurrency: u32) -> Value {
    json!({
        "date": format!("20260302-09{serial:02}00"), "model_id": "acme/Sable-7B", "num_prompts": 100, "completed": 100,
        "request_rate": "inf", "max_concurrency": concurrency, "duration": 100.0 + serial as f64 / 100.0,
        "total_input_tokens": 102_400, "total_output_tokens": 12_800, "request_throughput": 1.0,
        "output_throughput": 128.0, "mean_ttft_ms": 100.0, "median_ttft_ms": 100.0,
    })
}

fn study(files: &[(&str, u32)]) -> Project {
    let project = Project::new();
    for (serial, (path, concurrency)) in files.iter().enumerate() {
        project.write(&format!("results/{path}.json"), result(serial, *concurrency).to_string());
    }
    project
}

/// Each system's name, with its number of runs.
#[track_caller]
fn systems(project: &Project) -> String {
    let rows = project.gold("gold_systems");
    let named = rows.iter().map(|row| format!("{}: {}", row["system"].as_str().unwrap(), row["n_runs"]));
    named.collect::<Vec<_>>().join(", ")
}

#[test]
fn folders_are_read_by_general_rules() {
    let studies: &[(&[(&str, u32)], &str)] = &[
        (&[("gpu/r", 8), ("tpu/r", 8)], "gpu: 1, tpu: 1"),
        (&[("tp1_c8_rep1", 8), ("tp1_c8_rep2", 8), ("TP2/conc16", 16)], "tp1: 2, tp2: 1"),
        (&[("2026-03-01/tuned_8", 8), ("2026-03-02/tuned_8", 8), ("base_8", 8)], "base: 1, tuned: 2"),
        (&[("quiet-fox", 1), ("loud-owl", 2), ("shy-elk", 4)], "Sable-7B: 3"),
        (&[("baseline_c8", 8), ("tuned_c16", 16)], "baseline: 1, tuned: 1"),
        (&[("a_low", 1), ("a_high", 64), ("b_low", 1), ("b_high", 64)], "a: 2, b: 2"),
        (&[("eager_1", 8), ("eager_2", 8), ("eager_3", 8)], "Sable-7B: 3"),
        (&[("spec_1", 8), ("spec_2", 8), ("spec_3", 8)], "spec1: 1, spec2: 1, spec3: 1"),
        (&[("mns32/c32", 32), ("mns32/c64", 64), ("mns64/c64", 64)], "mns32: 2, mns64: 1"),
        (
            &[("h100/vllm/c8", 8), ("h100/sglang/c8", 8), ("a100/vllm/c8", 8)],
            "A100 vllm: 1, H100 sglang: 1, H100 vllm: 1",
        ),
    ];
    for (files, expected) in studies {
        let project = study(files);
        project.ok(["run", "results"]);
        assert_eq!(systems(&project), *expected, "{files:?}");
    }
}

#[test]
fn settings_say_what_counts() {
    let project = study(&[("tp1/first", 8), ("tp1/second", 8), ("tp2/first", 8)]);
    project.write("benchlake.toml", "[systems]\nkeys = [\"tp\"]");
    project.ok(["run", "results"]);
    assert_eq!(systems(&project), "tp1: 2, tp2: 1");
    project.write("benchlake.toml", "[systems]\nfrom_paths = false");
    project.ok(["run"]);
    assert_eq!(systems(&project), "Sable-7B: 3");
}

#[test]
fn a_tag_on_everything_pools_nothing_and_the_tag_system_does() {
    let project = study(&[("baseline/c8", 8), ("tuned/c8", 8)]);
    project.ok(["run", "results", "--tag", "gpu_model=H100"]);
    assert_eq!(systems(&project), "baseline: 1, tuned: 1");
    project.write("seeds/tags.csv", "path,key,value\nresults,system,prod\n");
    project.ok(["run"]);
    assert_eq!(systems(&project), "prod: 2");
}

#[test]
fn a_rival_changes_no_id_and_a_regrouping_is_said() {
    let project = study(&[("tp2/baseline_c8", 8)]);
    let id =
        || project.sql("SELECT system_id FROM gold_sweep_latency WHERE source_file LIKE '%tp2/baseline%'")[0].clone();
    project.ok(["run", "results"]);
    let alone = id();
    project.write("results/tp2/tuned_c8.json", result(1, 8).to_string());
    project.write("results/tp4/baseline_c8.json", result(2, 8).to_string());
    let ran = project.ok(["run", "results"]).says("3 systems × 1 load × 1 repeat");
    assert!(id() == alone && !ran.stderr.contains("regrouped"), "{ran:?}");

    project.write("benchlake.toml", "[systems]\nkeys = [\"tp\"]");
    project.ok(["run"]).says("regrouped");
}

#[test]
fn commits_share_a_system_and_a_name_loses_to_a_tag() {
    let project = study(&[("before/tp4_c8", 8), ("after/tp4_c8", 8)]);
    let tags = "path,key,value\nresults/before,commit,a1\nresults/after,commit,b2\nresults,tp,2\nresults,pp,2\n";
    project.write("seeds/tags.csv", tags);
    project.ok(["run", "results"]);
    let [system] = &project.gold("gold_systems")[..] else { panic!("{}", systems(&project)) };
    assert_eq!([&system["n_commits"], &system["n_repeats_max"], &system["gpu_count"]], [2, 1, 4]);
    let findings = project.sql("SELECT message FROM gold_findings WHERE rule = 'labels_disagree'");
    assert!(findings[0]["message"].as_str().unwrap().contains("tp is 4"), "{findings:?}");
}

#[test]
fn spellings_and_aliases_give_one_model() {
    let project = Project::new();
    for (serial, model) in ["acme/Sable-7B", "/root/models/sable-7b/", "/opt/prod", "x/Sable-7B-AWQ"].iter().enumerate()
    {
        let mut run = result(serial, 8);
        run["model_id"] = json!(model);
        project.write(&format!("results/run{serial}.json"), run.to_string());
    }
    project.write("benchlake.toml", "[model_aliases]\n\"/opt/prod\" = \"Sable-7B\"");
    project.ok(["run", "results"]);
    assert_eq!(systems(&project), "AWQ: 1, Sable-7B: 3");
    let shown = project.ok(["systems", "--format", "json"]).stdout;
    let shown: Value = serde_json::from_str(&shown).unwrap();
    assert_eq!([&shown["systems"][0]["model"], &shown["systems"][1]["model"]], ["Sable-7B-AWQ", "Sable-7B"]);
}

#[test]
#[ignore = "reads ../shared"]
fn no_system_of_a_study_mixes_two_true_ones_and_nine_in_ten_stay_whole() {
    let (mut n_true, mut n_whole) = (0, 0);
    for name in ["parallelism", "pd-ratio", "tpu-and-gpu", "disaggregation"] {
        let project = Project::new();
        project.ok(["run".as_ref(), corpus(&format!("studies/{name}")).as_os_str()]);
        let runs = project.sql("SELECT source_file, system_id FROM gold_sweep_latency");
        let mut true_ones_of = BTreeMap::<&str, BTreeSet<String>>::new();
        let mut ours_of = BTreeMap::<String, BTreeSet<&str>>::new();
        let mut labels = csv::Reader::from_path(shared(&format!("expected/studies/{name}.csv"))).unwrap();
        for label in labels.deserialize() {
            let (file, truth): (String, Option<String>) = label.unwrap();
            let Some(truth) = truth else { continue };
            let run = runs.iter().find(|run| run["source_file"] == format!("{name}/{file}")).expect(&file);
            let ours = run["system_id"].as_str().unwrap();
            true_ones_of.entry(ours).or_default().insert(truth.clone());
            ours_of.entry(truth).or_default().insert(ours);
        }
        assert!(true_ones_of.values().all(|mixed| mixed.len() == 1), "{name}: {true_ones_of:?}");
        n_true += ours_of.len();
        n_whole += ours_of.values().filter(|parts| parts.len() == 1).count();
    }
    assert!(n_true == 12 && n_whole * 10 >= n_true * 9, "{n_whole} of {n_true} stay whole");
}

#[test]
#[ignore = "reads ../shared"]
fn one_server_behind_four_names_is_found() {
    let project = Project::new();
    project.ok(["run".as_ref(), corpus("studies/disaggregation").as_os_str()]);
    let claimed = "SELECT DISTINCT system_id FROM gold_sweep_latency WHERE source_file LIKE '%pd_1p%'";
    assert_eq!(project.sql(claimed).len(), 1);
    project.ok(["systems"]).says("pd intra").says("the names and the server disagree");
    let findings = project.sql("SELECT message FROM gold_findings WHERE rule = 'labels_disagree'");
    assert!(findings[0]["message"].as_str().unwrap().contains("decode_workers is 2 or 4 or 8"), "{findings:?}");
}
