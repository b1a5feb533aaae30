//! `trace`. The figures that a row states are worked out again from the rows that it is traced to.

use serde_json::Value;
use sha2::{Digest, Sha256};

use crate::demo;
use crate::support::{Project, corpus};

#[track_caller]
fn traced<S: AsRef<str>>(project: &Project, args: &[S]) -> Value {
    let args = ["trace", "--json", "--limit", "0"].into_iter().chain(args.iter().map(S::as_ref));
    serde_json::from_str(&project.ok(args).stdout).unwrap()
}

fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

/// The rows with a role; none if the trace lacks it.
fn rows<'a>(trace: &'a Value, role: &str) -> &'a [Value] {
    list(&trace["tables"]).iter().find(|table| table["role"] == role).map_or(&[], |table| list(&table["rows"]))
}

fn sorted(rows: &[Value], column: &str) -> Vec<i64> {
    let mut values: Vec<_> = rows.iter().filter_map(|row| row[column].as_i64()).collect();
    values.sort_unstable();
    values
}

/// Conditions that pick this row: all its texts, and the named numbers.
fn naming(table: &str, row: &Value, numbers: &[&str]) -> Vec<String> {
    let conditions = row.as_object().unwrap().iter().filter_map(|(column, value)| match value {
        Value::String(text) => Some(format!("{column}={text}")),
        _ => numbers.contains(&column.as_str()).then(|| format!("{column}={value}")),
    });
    [table.to_owned()].into_iter().chain(conditions).collect()
}

#[test]
#[ignore = "needs Python"]
fn python_every_gold_table_leads_to_landed_bytes() {
    let project = demo::built();
    let tables: Value = serde_json::from_str(&project.ok(["tables", "--json"]).stdout).unwrap();
    let names = list(&tables["tables"]).iter().map(|table| table["name"].as_str().unwrap());
    let gold: Vec<_> = names.filter(|name| name.starts_with("gold_")).collect();
    assert!(gold.len() > 20);
    for table in gold {
        let trace = traced(&project, &[table]);
        let last = list(&trace["tables"]).last().unwrap();
        assert!(last["table"].as_str().unwrap().starts_with("silver_") && trace["n_files"] != 0, "{table}");
        for file in list(&trace["files"]) {
            let landed = project.read(&format!("data/landing/{}", file["source_file"].as_str().unwrap()));
            assert_eq!(file["sha256"], hex::encode(Sha256::digest(&landed)), "{table}");
            let is_a_line = |line: &Value| (1..=landed.lines().count() as u64).contains(&line.as_u64().unwrap());
            assert!(list(&file["lines"]).iter().all(is_a_line), "{table}");
        }
    }
}

#[test]
#[ignore = "needs Python"]
fn python_an_aggregate_lists_just_the_rows_that_it_counts() {
    let project = demo::built();
    let counted = [
        ("gold_coldstart_summary", "true boots", &["n"][..]),
        ("gold_engine_comparison", "full boots", &["n_full_boots"]),
        ("gold_engine_comparison", "warm requests", &["n_warm"]),
        ("gold_coldstart_by_gpu_image", "requests", &["n"]),
        ("gold_cost_per_job", "requests", &["n"]),
        ("gold_flashboot_hit_rate", "cold requests", &["n_cold", "n_cold_failed"]),
        ("gold_coldstart_warm_latency", "warm requests", &["n"]),
        ("gold_engine_boot_summary", "boots", &["n_ready", "n_failed", "n_incomplete"]),
        ("gold_capacity", "all runs that were judged", &["n_runs"]),
        ("gold_load_points", "runs that give the figures", &["n_repeats"]),
        ("gold_startup_times", "iterations", &["n"]),
    ];
    let numbers =
        ["output_tokens_p50", "price_per_hr_usd", "compile_cache_hit", "model", "gpu_label", "gpu_tier", "workload"];
    for (table, role, counts) in counted {
        let all = project.gold(table);
        for row in [&all[0], &all[all.len() - 1]] {
            let trace = traced(&project, &naming(table, row, &numbers));
            assert_eq!(rows(&trace, "matching rows").len(), 1, "{row}");
            let stated: u64 = counts.iter().map(|count| row[count].as_u64().unwrap()).sum();
            assert_eq!(rows(&trace, role).len() as u64, stated, "{table}: {row}");
        }
    }
}

#[test]
fn scrapes_are_traced_to_their_own_samples() {
    let project = Project::new();
    for (second, count) in [(0, 10), (5, 30), (9, 70)] {
        let of_model = |model: &str| {
            format!(
                "vllm:num_requests_running{{model_name=\"{model}\"}} 1\n\
                 vllm:time_to_first_token_seconds_count{{model_name=\"{model}\"}} {count}\n\
                 vllm:time_to_first_token_seconds_sum{{model_name=\"{model}\"}} 2\n"
            )
        };
        let scrape = format!("# TYPE vllm:num_requests_running gauge\n{}{}", of_model("a"), of_model("b"));
        project.write(&format!("in/m_20260301T12000{second}Z.prom"), scrape);
    }
    project.write("seeds/tags.csv", "path,key,value\nin,gpu_model,H100\nin/*0Z.prom,note,first\n");
    project.ok(["run", "in"]);
    let expected = [
        (["gold_server_metrics", "model=b", "ttft_count=30"], vec![5, 6, 7], 1),
        (["gold_server_histograms", "model=a", "count=70"], vec![3, 4], 1),
        (["gold_server_intervals", "model=a", "ttft_count=40"], vec![2, 2, 3, 3, 4, 4], 1),
        (["gold_server_summary", "model=a", "ttft_count=60"], vec![2, 2, 2, 3, 3, 3, 4, 4, 4], 2),
    ];
    for (args, lines, n_seeds) in expected {
        let trace = traced(&project, &args);
        assert_eq!((sorted(rows(&trace, "samples"), "source_line"), list(&trace["seeds"]).len()), (lines, n_seeds));
    }

    project.ok(["trace", "gold_server_summary", "--limit", "2"]).says("samples (18)").says("and 16 more");
    project.benchlake(["trace", "gold_server_metrics", "model=c"]).exits(1).says("no row of gold_server_metrics has");
    project.benchlake(["trace", "gold_server_metrics", "modle=a"]).exits(2).says("did you mean model?");
    project.benchlake(["trace", "gold_server_metric", "model=a"]).exits(2).says("did you mean gold_server_metrics?");
}

#[test]
#[ignore = "reads ../shared"]
fn the_headline_rests_on_six_boots() {
    let runpod = corpus("runpod");
    let project = Project::seeded();
    project.ok(["run".as_ref(), runpod.join("emberserve").as_os_str(), runpod.join("pulse").as_os_str()]);
    let published = traced(&project, &["gold_engine_comparison", "cold_delay_ms_p50=210437", "scope=pooled"]);
    let summary = traced(&project, &["gold_coldstart_summary", "delay_ms_p50=210,437", "scope=pooled"]);
    let delays = sorted(rows(&published, "full boots"), "delay_ms");
    assert_eq!((delays.len(), delays[2], list(&published["tables"]).len()), (6, 210_437, 2));
    assert_eq!(sorted(rows(&summary, "true boots"), "delay_ms"), delays);
    for boot in rows(&published, "full boots") {
        let landed = project.read(&format!("data/landing/{}", boot["source_file"].as_str().unwrap()));
        let from_its_line = landed.lines().skip(boot["source_line"].as_u64().unwrap() as usize - 1);
        assert!(from_its_line.take(8).any(|line| line.contains(&boot["delay_ms"].to_string())), "{boot}");
    }

    // The mislabelled run is on an A40 only by a seed's word.
    let corrected = project.ok(["trace", "gold_coldstart_events", "gpu_model=A40"]);
    corrected.says("seeds/coldstart_request_overrides.csv:2").says("seeds/gpu_labels.csv:").says("sha256 ");
}

#[test]
fn models_and_seeds_are_traced_too() {
    let project = Project::sample();
    project.write("models/first_run.sql", "SELECT run_id, completed FROM gold_sweep_latency ORDER BY run_id LIMIT 1");
    project.ok(["run"]);
    let run = &project.sql("SELECT run_id, source_file FROM gold_sweep_latency ORDER BY run_id")[0];
    let trace = traced(&project, &["gold_first_run"]);
    let [behind] = rows(&trace, "runs") else { panic!("{trace}") };
    assert_eq!(behind["run_id"], run["run_id"]);
    assert!(list(&trace["files"]).iter().any(|file| file["source_file"] == run["source_file"]));

    let trace = traced(&project, &["dim_gpu_label", "seed_line=2"]);
    assert_eq!(trace["seeds"][0]["file"], "seeds/gpu_labels.csv");
}
