//! What is landed, where, and what becomes of each file.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::inputs::{
    MANIFEST, built, dropped_in, edit_json, gzip, json_at, log, mixed, project_with, pulse, remove, series, sha256,
};
use super::lake::{reports, states, table};
use crate::support::{Project, files_in};

#[test]
fn the_manifest_is_true_of_the_copies_and_names_no_folder_of_this_machine() {
    let project = project_with(mixed().into_iter().chain([("in/notes.md", "# Notes\n".into())]));
    project.ok(["land", "in", "-v"]).says("4 new files, 1 skipped").says("in/notes.md: skipped");
    let manifest = json_at(&project, MANIFEST);
    let datasets = ["coldstart_series", "pulse_coldstart", "sweep", "worker_log"];
    for (index, (path, text)) in mixed().into_iter().enumerate() {
        assert_eq!(project.read(&format!("data/landing/{path}")), text);
        let expected = json!({
            "dataset": datasets[index], "landed_relpath": path, "sha256_landed": sha256(&text),
            "sha256_source": sha256(&text), "bytes_landed": text.len(), "lines": text.lines().count(),
        });
        crate::logs::assert_cells(&manifest["files"][index], &expected);
    }
    assert!(!project.read(MANIFEST).contains(project.path("").to_str().unwrap()));
    assert_eq!(project.read("data/landing/.gitattributes"), "* -text\n");
}

#[test]
fn a_published_landing_needs_only_the_three_steps() {
    let [(a, series), (p, pulse), (s, sweep), (w, log)] = mixed();
    let project = dropped_in(&[
        (w, "worker_log", log.as_bytes()),
        (a, "coldstart_series", series.as_bytes()),
        (s, "sweep", sweep.as_bytes()),
        (p, "pulse_coldstart", pulse.as_bytes()),
    ]);
    let landing = files_in(&project.path("data/landing"));
    for command in ["bronze", "silver", "gold", "verify"] {
        project.ok([command]);
    }
    assert!(reports(&project) == reports(&built(mixed())));
    assert!(files_in(&project.path("data/landing")) == landing);
}

#[test]
fn every_landed_file_is_accounted_for() {
    let cut = series("cut", &[9000, 8000]);
    let project = built([
        ("in/bad.json", r#"{"kind": "serverless_coldstart"}"#.to_owned()),
        ("in/cut.json", cut[..cut.len() - 30].to_owned()),
        ("in/gone.json", series("gone", &[9000])),
        ("in/long.log", log(0..2)),
        ("in/old.json", series("old", &[7000])),
        ("in/p.csv", pulse(0..3)),
        ("in/q.csv", pulse(0..3)),
        ("in/start.log", log(0..1)),
    ]);
    remove(&project, "in/gone.json");
    project.write("in/old.json", series("old", &[6000]));
    project.benchlake(["run", "in", "--strict"]).exits(1).says("in/bad.json: rejected").says("in/cut.json: partial");
    let expected = [
        "in/bad.json rejected",
        "in/cut.json counted",
        "in/gone.json counted",
        "in/long.log counted",
        "in/old.json counted",
        "in/old.json replaced",
        "in/p.csv counted",
        "in/q.csv duplicate",
        "in/start.log duplicate",
    ];
    assert_eq!(states(&project), expected);
    assert_eq!((project.gold("gold_coldstart_events").len(), project.gold("gold_engine_boots").len()), (6, 2));
    assert!(["in/bad.json", "in/cut.json"].iter().all(|path| project.read("gold/gold_report.md").contains(path)));
}

#[test]
fn every_version_of_an_overwritten_file_is_kept_and_counts_on_request() {
    let project = project_with([("in/r.json", series("r", &[7000]))]);
    project.write("seeds/tags.csv", "path,key,value\nin/*.json,commit,seeded\nin,engine,vllm\n");
    project.ok(["run", "in", "--tag", "commit=first"]);
    project.write("in/r.json", series("r", &[8000]));
    project.ok(["run", "in"]).says("--keep-versions");
    assert_eq!(project.read(&format!("data/landing/_replaced/{}", sha256(series("r", &[7000])))), series("r", &[7000]));
    let delays =
        || project.ok(["sql", "SELECT delay_ms FROM gold_coldstart_events ORDER BY 1", "--format", "csv"]).stdout;
    assert_eq!(delays(), "delay_ms\n8000\n");

    project.ok(["run", "in", "--keep-versions"]);
    assert_eq!(delays(), "delay_ms\n7000\n8000\n");
    let tags = [r#"{"commit":"first","engine":"vllm"}"#, r#"{"commit":"seeded","engine":"vllm"}"#];
    assert_eq!(project.sql("SELECT tags FROM silver_files ORDER BY tags"), tags.map(|tags| json!({"tags": tags})));

    project.write("in/r.json", series("r", &[7000]));
    project.ok(["run", "in"]);
    assert_eq!(delays(), "delay_ms\n7000\n8000\n");
    project.write("benchlake.toml", "[sources.in]\nkeep_versions = false\n");
    project.ok(["run"]);
    assert_eq!(delays(), "delay_ms\n7000\n");
}

#[test]
fn compressed_and_utf16_files_land_as_plain_text() {
    let text = log(0..1);
    let utf16 = |bytes: fn(u16) -> [u8; 2]| format!("\u{feff}{text}").encode_utf16().flat_map(bytes).collect();
    let (first, second) = text.split_at(300);
    let files: [(&str, Vec<u8>); 5] = [
        ("in/be.log", utf16(u16::to_be_bytes)),
        ("in/le.log", utf16(u16::to_le_bytes)),
        ("in/members.log.gz", [gzip(first), gzip(second)].concat()),
        ("in/misnamed.txt", gzip(&text)),
        ("in/w.log.zst", zstd::encode_all(text.as_bytes(), 1).unwrap()),
    ];
    let project = project_with(files.clone());
    project.ok(["run", "in", "--strict"]);
    for (index, (path, bytes)) in files.iter().enumerate() {
        assert_eq!(project.read(&format!("data/landing/{path}")).trim_start_matches('\u{feff}'), text, "{path}");
        assert_eq!(json_at(&project, MANIFEST)["files"][index]["sha256_source"], sha256(bytes), "{path}");
    }
    assert_eq!(project.gold("gold_engine_boots").len(), 1);
}

#[test]
fn a_cut_archive_gives_its_good_rows_until_the_rest_arrives() {
    let whole = gzip(&log(0..20));
    let project = project_with([("in/w.log.gz", &whole[..whole.len() * 2 / 3])]);
    project.benchlake(["run", "in", "--strict"]).exits(1).says("in/w.log.gz: partial").says("cut or damaged");
    assert!((5..20).contains(&project.gold("gold_engine_boots").len()));
    project.write("in/w.log.gz", whole);
    project.ok(["run", "in", "--strict"]).says("1 grown");
    assert_eq!(project.gold("gold_engine_boots").len(), 20);
}

#[test]
fn a_file_past_a_limit_is_refused_and_the_others_load() {
    let frame = |bytes: &[u8]| zstd::encode_all(bytes, 1).unwrap();
    let bomb = [frame(log(0..2).as_bytes()), frame(&vec![0; 1 << 20]).repeat(4096)].concat();
    let deep = format!(r#"{{"kind": "serverless_coldstart", "runs": [{{"cold": {}"#, "[".repeat(100_000));
    let project =
        project_with([("in/bomb.zst", bomb), ("in/deep.json", deep.into()), ("in/p.csv", pulse(0..3).into())]);
    project.ok(["run", "in"]).says("in/bomb.zst: rejected").says("limit of 200 times").says("in/deep.json: rejected");
    assert_eq!(table(&project, "silver_coldstart_requests").len(), 3);
    assert_eq!(project.read("data/landing/in/bomb.zst"), "");
}

#[test]
fn exit_codes_tell_wrong_usage_from_work_that_could_not_be_done() {
    let project = project_with([("in/notes.md", "# Notes\n")]);
    for command in
        [&["nonsense"][..], &["land"], &["run", "in", "--tag", "x"], &["run", "in", "--tag", "gpu_count=two"]]
    {
        project.benchlake(command).exits(2);
    }
    for command in [&["run", "in"][..], &["run"], &["gold"], &["verify"]] {
        project.benchlake(command).exits(3).says("no file to load");
    }
    project.benchlake(["run", "absent"]).exits(3).says("absent");
    project.benchlake(["maintain"]).exits(3).says("no tables yet");
    project.benchlake(["forget", "in/a.json"]).exits(2).says("no landed file");
}

#[test]
fn nothing_is_written_outside_the_project() {
    let outside = project_with([("kept.json", series("outside", &[9000]))]);
    let untouched = files_in(&outside.path(""));
    let project = project_with([("in/sub/a.json", series("a", &[9000]))]);
    for name in ["..", "../x", "/x", "_replaced", "manifest.json"] {
        project.benchlake(["land", &format!("{name}=in")]).exits(2).says("cannot be the name of a source");
    }
    std::fs::create_dir_all(project.path("data/landing")).unwrap();
    symlink(outside.path(""), project.path("data/landing/in")).unwrap();
    project.benchlake(["land", "in"]).exits(3).says("is a link");
    std::fs::remove_file(project.path("data/landing/in")).unwrap();
    project.ok(["run", "in"]);

    let escape = outside.path("kept.json").display().to_string();
    for path in [escape.clone(), format!("in/../../../../..{escape}")] {
        edit_json(&project, MANIFEST, |manifest| manifest["files"][0]["landed_relpath"] = path.as_str().into());
        project.benchlake(["forget", "--purge", &path]).exits(3).says("not the path of a file inside the landing");
        project.benchlake(["verify"]).exits(1);
    }
    symlink(&escape, project.path("data/landing/in/link.json")).unwrap();
    project.ok(["run", "--rebuild"]).says("in/link.json stays unlisted");
    assert_eq!(states(&project), ["in/sub/a.json counted"]);
    assert!(files_in(&outside.path("")) == untouched);
}

#[test]
fn its_own_output_is_never_landed() {
    let project = Project::new();
    project.write("a.json", series("a", &[9000]));
    project.ok(["run", "all=."]);
    symlink(project.path("data/landing"), project.path("shortcut")).unwrap();
    symlink(project.path(""), project.path("circle")).unwrap();
    project.ok(["run", "all=.", "again=data/landing/all", "reports=gold"]).says("0 new files");
    assert_eq!(states(&project), ["all/a.json counted"]);
}

#[test]
fn no_entry_of_a_source_is_passed_over_in_silence() {
    let project = project_with([("in/a.json", series("a", &[9000]))]);
    symlink(project.path("in"), project.path("in/up")).unwrap();
    let _socket = std::os::unix::net::UnixListener::bind(project.path("in/socket")).unwrap();
    // Neither hides a file.
    project
        .ok(["land", "in"])
        .says("in/up: it is a link back to")
        .says("in/socket: it is a socket")
        .says("2 passed over");

    symlink("unmounted/b.json", project.path("in/b.json")).unwrap();
    symlink("self.json", project.path("in/self.json")).unwrap();
    let ran = project.benchlake(["run", "in", "-q"]).exits(3);
    ran.says("in/b.json: it is a link to unmounted/b.json, which cannot be read").says("in/self.json: it is a link");
    assert_eq!(states(&project), ["in/a.json counted"]);
}
