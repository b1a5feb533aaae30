//! Upkeep changes no row, and other readers open the tables before and after it.

use serde_json::{Value, json};

use super::inputs::{built, edit_json, mixed, pulse, series};
use super::interrupted::interrupt;
use super::lake::{assert_same, commits, litter, live_files, reports, stored, table_dirs, tables};
use crate::support::{Project, Ran, files_in, python_code};

const REQUESTS: &str = "bronze_pulse_coldstart_requests";

/// With one more file of one row each run.
fn after_runs(runs: u32, command: &str) -> Project {
    let project = Project::new();
    for run in 0..runs {
        project.write(&format!("in/{run}.csv"), pulse(run..run + 1));
        project.ok(["land", "in"]);
        project.ok([command]);
    }
    project
}

fn recorded_runs(project: &Project) -> Vec<String> {
    files_in(&project.path("data/lakehouse/_runs")).into_keys().collect()
}

#[test]
fn it_compacts_checkpoints_and_vacuums_only_what_is_past_the_retention() {
    let project = after_runs(3, "gold");
    let (rows, report, dir) = (tables(&project), reports(&project), table_dirs(&project)[REQUESTS].clone());
    for run in [1, 2] {
        let record = format!("data/lakehouse/_runs/{run}.json");
        edit_json(&project, &record, |record| record["finished_at"] = "2020-01-01T00:00:00Z".into());
    }
    let (orphan, foreign) = (dir.join("part-0123.parquet"), "data/lakehouse/gold/gold_mine/0.parquet");
    std::fs::write(&orphan, "left by a crash").unwrap();
    project.write("data/landing/_staging/half", "left by a crash");
    project.write(foreign, "someone else's table");

    let before = stored(&project);
    project.ok(["maintain", "--dry-run"]).says("would merge 6 small files").says("would remove 1 old run");
    assert!(stored(&project) == before);

    project.ok(["maintain"]).says("merged 6 small files");
    assert_eq!(recorded_runs(&project), ["2.json", "3.json", "4.json"], "run 2 was the latest until just now");
    assert_eq!(
        (live_files(&dir).len(), files_in(&dir).keys().filter(|name| name.starts_with("part-")).count()),
        (1, 4)
    );
    let merge = commits(&dir).pop_last().unwrap().1;
    let changes = merge.iter().filter_map(|action| action.get("add").or(action.get("remove")));
    assert_eq!(changes.map(|file| file["dataChange"].clone()).collect::<Value>(), json!([false, false, false, false]));

    project.ok(["maintain", "--retain", "0s"]);
    assert_eq!(recorded_runs(&project), ["4.json"]);
    assert_eq!(files_in(&dir).len(), 4, "a data file, a commit, a checkpoint and its pointer");
    assert!(project.path(foreign).exists() && litter(&project).is_empty());
    super::inputs::remove(&project, "data/lakehouse/gold/gold_mine");
    assert_same(&tables(&project), &rows, "after maintain");

    let before = stored(&project);
    project.ok(["maintain", "--retain", "0s"]);
    project.ok(["run", "in"]);
    assert!(stored(&project) == before && reports(&project) == report);
    project.write("in/0.csv", pulse(9..11));
    project.ok(["run", "in"]);
    assert_eq!(project.gold("gold_coldstart_events").len(), 4);
}

#[test]
fn runs_merge_small_files_by_themselves() {
    let project = after_runs(17, "bronze");
    assert_eq!(live_files(&table_dirs(&project)[REQUESTS]).len(), 2);
    assert_eq!(super::lake::table(&project, REQUESTS).len(), 17);
}

pub fn assert_maintain_survives(stride: usize) {
    let project = after_runs(2, "gold");
    let expected = tables(&project);
    interrupt(&project, &["maintain", "--retain", "0s"], "kill", stride, |project, fault| {
        assert_same(&tables(project), &expected, fault);
        project.ok(["maintain", "--retain", "0s"]);
        assert_same(&tables(project), &expected, fault);
        assert_eq!((recorded_runs(project).len(), litter(project)), (1, Vec::new()), "{fault}");
    });
}

#[test]
fn a_kill_during_maintain_loses_nothing() {
    assert_maintain_survives(37);
}

#[test]
#[ignore = "needs Python"]
fn python_tables_stay_at_reader_1_and_writer_2_and_open_in_other_readers() {
    const READ: &str = "
import json, deltalake
tables = {path.rsplit('/')[-1]: deltalake.DeltaTable(path) for path in sys.argv[1:]}
assert all(tuple(table.protocol()) == (1, 2, None, None) for table in tables.values())
print(json.dumps({name: table.to_pyarrow_table().num_rows for name, table in tables.items()}))";
    let project = built(mixed());
    for (name, dir) in table_dirs(&project) {
        let protocols = commits(&dir).into_values().flatten().filter_map(|action| action.get("protocol").cloned());
        assert_eq!(protocols.collect::<Value>(), json!([{"minReaderVersion": 1, "minWriterVersion": 2}]), "{name}");
    }
    for (index, path) in ["in/b.json", "in/a.json"].into_iter().enumerate() {
        project.ok(["maintain", "--retain", "0s"]);
        project.write(path, series(path, &[7000 + index as u32]));
        project.ok(["run", "in"]);
    }
    project.ok(["maintain", "--retain", "0s"]);
    project.write("in/c.json", series("c", &[8000]));
    project.ok(["run", "in"]);
    let read = Ran::of(python_code(READ).args(table_dirs(&project).values())).exits(0);
    let expected: Value = tables(&project).into_iter().map(|(name, rows)| (name, rows.len())).collect();
    assert_eq!(serde_json::from_str::<Value>(&read.stdout).unwrap(), expected);
    assert_eq!(expected["gold_coldstart_events"], 6);
}
