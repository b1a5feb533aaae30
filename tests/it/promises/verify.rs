//! `verify` names each kind of fault, and changes nothing.

use super::inputs::{MANIFEST, built, copy_of, edit_json, remove, series};
use super::lake::{live_files, table_dirs};
use crate::support::{Project, files_in};

fn swap(project: &Project, path: &str, from: &str, to: &str) {
    assert!(project.read(path).contains(from), "{path}");
    project.write(path, project.read(path).replace(from, to));
}

#[test]
fn each_fault_is_named() {
    let sound = built([("in/a.json", series("a", &[9000])), ("in/b.json", series("b", &[8000]))]);
    type Harm = fn(&Project);
    let faults: [(Harm, &str); 10] = [
        (|project| swap(project, "data/landing/in/a.json", "9000", "9001"), "in/a.json: it has changed"),
        (|project| remove(project, "data/landing/in/a.json"), "in/a.json: it is missing"),
        (|project| project.write("data/landing/in/c.json", "{}"), "in/c.json: it is in the landing, but unlisted"),
        (|project| project.write(MANIFEST, "{"), "manifest.json is damaged"),
        (|project| swap(project, "gold/gold_report.md", "# ", "#  "), "gold/gold_report.md: from line 1"),
        (|project| remove(project, "gold/gold.json"), "gold/gold.json: it is missing"),
        (|project| project.write("seeds/tags.csv", "path,key,value\nin,engine,x\n"), "gold/gold.json: from line"),
        (
            |project| {
                project.write("in/c.json", series("c", &[7000]));
                project.ok(["land", "in"]);
            },
            "bronze_coldstart_runs: it does not match the manifest: it lacks the rows of in/c.json",
        ),
        (
            |project| edit_json(project, MANIFEST, |manifest| manifest["files"][0]["bytes_landed"] = 7.into()),
            "not what the manifest says",
        ),
        (
            |project| {
                let dir = &table_dirs(project)["gold_coldstart_events"];
                let file = dir.join(live_files(dir).pop_first().unwrap());
                std::fs::write(&file, vec![0; file.metadata().unwrap().len() as usize]).unwrap();
            },
            "gold_coldstart_events: it is damaged",
        ),
    ];
    for (harm, message) in faults {
        let project = copy_of(&sound);
        // As in a fresh clone, where the fault is not the tables'.
        if !message.starts_with("bronze_") && !message.starts_with("gold_") {
            remove(&project, "data/lakehouse");
        }
        harm(&project);
        let before = files_in(&project.path(""));
        project.benchlake(["verify"]).exits(1).says(message);
        assert!(files_in(&project.path("")) == before, "{message}");
    }

    remove(&sound, "data/lakehouse");
    sound.ok(["verify"]).says("ok");
    assert!(!sound.path("data/lakehouse").exists());
}

#[test]
fn a_read_that_the_system_refuses_is_no_verdict() {
    let project = built([("in/a.json", series("a", &[9000]))]);
    // Unlike a lacking permission, this stops root too.
    std::os::unix::fs::symlink("2.json", project.path("data/lakehouse/_runs/2.json")).unwrap();
    project.benchlake(["verify"]).exits(3).says("2.json");
}
