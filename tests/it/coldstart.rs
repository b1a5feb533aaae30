//! Cold starts from files that are not the corpus.

use serde_json::{Value, json};

use crate::support::Project;

pub const HEADER: &str =
    "ts_utc,endpoint_id,gpu,model,kind,cycle,req,wall_ms,delay_ms,exec_ms,status,completion_tokens";

/// A completed Pulse request that ended this many seconds after ten o'clock.
pub fn request(second: u32, gpu: &str, kind: &str, delay_ms: u32) -> String {
    let time = format!("2026-03-04T10:{:02}:{:02}+00:00", second / 60, second % 60);
    format!("{time},ep,{gpu},acme/m,{kind},0,0,{},{delay_ms},1000,COMPLETED,32", delay_ms + 1000)
}

pub fn pulse_csv(requests: impl IntoIterator<Item = String>) -> String {
    requests.into_iter().fold(format!("{HEADER}\r\n"), |text, request| text + &request + "\r\n")
}

pub fn series_json(label: &str, cold_delays_ms: &[u32]) -> String {
    let request =
        |delay: u32| json!({"ok": true, "delay_ms": delay, "execution_ms": 500, "worker_id": "w", "new": [1]});
    let runs: Vec<_> =
        cold_delays_ms.iter().map(|&delay| json!({"cold": request(delay), "warm": request(20)})).collect();
    json!({"kind": "serverless_coldstart", "label": label, "endpoint": "e", "max_tokens": 32, "runs": runs}).to_string()
}

/// Some columns of each row, named with spaces between.
pub fn cells(rows: &[Value], columns: &str) -> Value {
    rows.iter().map(|row| columns.split(' ').map(|column| row[column].clone()).collect::<Value>()).collect()
}

/// Each of a rule's findings as one text.
pub fn findings(project: &Project, rule: &str) -> Vec<String> {
    project.gold("gold_findings").iter().filter(|row| row["rule"] == rule).map(Value::to_string).collect()
}

fn pooled(project: &Project, columns: &str) -> Value {
    let mut rows = project.gold("gold_coldstart_summary");
    rows.retain(|row| row["scope"] == "pooled");
    cells(&rows, columns)
}

#[test]
fn without_seeds_nothing_is_guessed_and_unlike_things_are_not_pooled() {
    let project = Project::new();
    project.write("in/a.csv", pulse_csv([request(0, "L4-vol", "cold", 9000), request(1, "H200", "cold", 6000)]));
    project.write("in/b.json", series_json("b", &[7000, 300]));
    project.write("in/c.json", series_json("c", &[8000]));
    project.ok(["run", "in", "--strict"]);
    assert_eq!(
        pooled(&project, "engine weights_mode model gpu_label series_label delay_ms_p50 hit_rate"),
        json!([
            ["unknown", "unknown", null, null, "b", 7000, 0.5],
            ["unknown", "unknown", null, null, "c", 8000, 0.0],
            ["unknown", "unknown", "acme/m", "H200", null, 6000, 0.0],
            ["unknown", "unknown", "acme/m", "L4-vol", null, 9000, 0.0],
        ])
    );
    assert!(project.gold("gold_cost_per_job").is_empty() && project.gold("gold_engine_comparison").is_empty());
}

#[test]
fn tags_name_the_systems_and_their_price() {
    let project = Project::new();
    project.write("in/a.csv", pulse_csv([request(0, "big", "cold", 9000)]));
    project.write("in/b.json", series_json("b", &[19_500]));
    project.write(
        "seeds/tags.csv",
        "path glob;key;value\nin/a*;engine;x\nin/b*;engine;y\nin/b*;model;acme/m\nin;price_per_gpu_hr_usd;1,80\n",
    );
    project.ok(["run", "in"]).says("in/a.csv: the tag price_per_gpu_hr_usd needs a gpu_count");
    project.ok(["run", "in", "--tag", "gpu_model=L4", "--tag", "gpu_count=2", "--strict"]);
    let mut rows = project.gold("gold_engine_comparison");
    rows.retain(|row| row["scope"] == "cohort");
    assert_eq!(
        cells(&rows, "model gpu_model engine cohort cold_est_cost_usd_p50"),
        json!([
            ["acme/m", "L4", "x", "pulse_host_unknown", 10.0 / 3600.0 * 3.6],
            ["acme/m", "L4", "y", "host_unknown", 20.0 / 3600.0 * 3.6]
        ])
    );
}

#[test]
fn of_copies_the_fullest_stays_and_then_the_first_by_path() {
    let project = Project::new();
    let [first, second, third] = [0, 1, 2].map(|second| request(second, "g", "cold", 9000));
    project.write("in/a.csv", pulse_csv([first.replace(",32", ","), second.clone(), second.clone()]));
    project.write("in/b.csv", pulse_csv([first, second.replace("+00:00", "Z"), third]));
    project.ok(["run", "in"]);
    let kept = cells(&project.gold("gold_coldstart_events"), "source_file source_line");
    assert_eq!(kept, json!([["in/a.csv", 3], ["in/b.csv", 2], ["in/b.csv", 4]]));
}

#[test]
fn a_kind_in_capitals_is_understood_and_an_unknown_one_is_named() {
    let project = Project::new();
    project.write("in/a.csv", pulse_csv([request(0, "g", "COLD", 9000), request(1, "g", "clod", 9000)]));
    project.ok(["run", "in"]).says("in/a.csv, line 3: kind `clod` is neither cold nor warm");
    assert_eq!(project.gold("gold_coldstart_events").len(), 1);
}

#[test]
fn the_threshold_is_a_setting_and_a_wait_of_just_that_is_a_boot() {
    let project = Project::new();
    project.write("benchlake.toml", "[coldstart]\nhit_threshold_ms = 2000\n");
    project.write("in/b.json", series_json("b", &[1999, 2000]));
    project.ok(["run", "in"]);
    let rates = cells(&project.gold("gold_flashboot_hit_rate"), "hit_delay_ms_p50 miss_delay_ms_p50 hit_threshold_ms");
    assert_eq!(rates, json!([[1999, 2000, 2000]]));
}

#[test]
fn many_requests_give_exact_figures_and_a_bounded_number_of_findings() {
    let project = Project::new();
    let gpu = |second: u32| format!("g{}", if second < 1200 { 0 } else { second % 10 });
    for kind in ["cold", "warm"] {
        let requests = (0..1300).map(|second| request(second, &gpu(second), kind, 6000 + second));
        project.write(&format!("in/{kind}.csv"), pulse_csv(requests));
    }
    project.ok(["run", "in"]);
    assert_eq!(cells(&project.gold("gold_coldstart_by_gpu_image"), "n delay_ms_p50"), json!([[1300, 6649]]));
    let found = findings(&project, "warm_request_waited_for_boot");
    assert!(found.len() == 201 && found.concat().contains("1300 in all"), "{}", found.len());
}

#[test]
fn clean_rivals_are_ranked_with_no_finding() {
    let project = Project::new();
    project.write("in/a.json", series_json("a", &Vec::from_iter(9001..9013)));
    project.write("in/b.json", series_json("b", &Vec::from_iter(8001..8013)));
    project.write(
        "seeds/coldstart_series.csv",
        "series_label,engine,model,gpu_model,flashboot\na,x,m,L4,FALSE\nb,y,m,L4,off\n",
    );
    project.ok(["run", "in", "--strict"]);
    let ranking = pooled(&project, "rank engine n_workers delay_ms_p50_low delay_ms_p50_high is_p90_supported");
    assert_eq!(ranking, json!([[1, "y", 1, 8003, 8010, false], [2, "x", 1, 9003, 9010, false]]));
    assert_eq!(cells(&project.gold("gold_flashboot_hit_rate"), "flashboot_setting"), json!([["off"], ["off"]]));
    assert_eq!(project.gold("gold_findings"), Vec::<Value>::new());
    assert!(project.read("gold/gold_report.md").contains("m on L4**, fastest first:"));

    project.write("in/b.json", series_json("b", &Vec::from_iter(9000..9012)));
    project.ok(["run", "in"]);
    assert!(project.read("gold/gold_report.md").contains("do not settle the whole order"));
}

#[test]
fn a_backup_of_scoring_files_or_a_row_of_totals_doubles_nothing() {
    let project = Project::new();
    let articles = "batch_id,article_id,wall_ms,score,parse_ok,prompt_tokens\nb,1,10,4,1,100\nb,2,30,,0,100\n";
    let batches = "batch_id,backend,model,n,ok,parse_ok,wall_ms,est_cost_usd\nb,api,m,3,3,2,60,0.006\n";
    project.write("in/backup/articles.csv", articles);
    project.write("in/backup/batches.csv", batches);
    project.write("in/articles.csv", format!("{articles}b,3,20,1,TRUE,100\n"));
    project.write("in/batches.csv", format!("{batches}c,api,m,0,0,0,5,0.1\nTotal,,,3,3,2,65,0.106\n"));
    project.ok(["run", "in"]).says("line 4: column backend has no value");
    let columns = "prompt_tokens mean_score parse_ok_rate est_cost_usd_per_1k_articles est_cost_usd_per_1k_usable";
    assert_eq!(
        cells(&project.gold("gold_scoring_cost_per_batch"), columns),
        json!([[300, 2.5, 0.667, 2.0, 3.0], [null, null, null, null, null]])
    );
}
