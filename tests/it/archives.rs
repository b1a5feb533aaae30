//! Archives as sources, and inside them.

use std::fs;
use std::io::{Cursor, Write};

use itertools::Itertools;
use serde_json::{Value, json};
use zip::write::SimpleFileOptions;

use crate::loadtest_support::vllm;
use crate::s3_support::{Machine, Server, requests_csv};
use crate::server::process;
use crate::skipped::{MANIFEST, as_the_release_landed, boot_log, counted_files, rows_in, skipped_files};
use crate::support::{Project, Ran, files_in};

type Files = Vec<(String, Vec<u8>)>;

fn files<const N: usize>(files: [(&str, impl Into<Vec<u8>>); N]) -> Files {
    files.into_iter().map(|(name, content)| (name.to_owned(), content.into())).collect()
}

fn result(rate: u32) -> Vec<u8> {
    vllm(json!({"request_rate": rate, "median_ttft_ms": 30 + rate})).to_string().into()
}

/// The name is written as it is, which `tar::Builder` would refuse for some.
fn header(name: &str, kind: tar::EntryType, size: u64) -> tar::Header {
    let mut header = tar::Header::new_gnu();
    header.as_old_mut().name[..name.len()].copy_from_slice(name.as_bytes());
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header
}

fn tar(files: &Files) -> Vec<u8> {
    let mut tar = tar::Builder::new(Vec::new());
    for (name, content) in files {
        tar.append(&header(name, tar::EntryType::Regular, content.len() as u64), content.as_slice()).unwrap();
    }
    tar.into_inner().unwrap()
}

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

fn zip(files: &Files) -> Vec<u8> {
    let mut zip = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in files {
        zip.start_file(name.as_str(), SimpleFileOptions::default()).unwrap();
        zip.write_all(content).unwrap();
    }
    zip.finish().unwrap().into_inner()
}

/// Overwrites a field of a member's record in a zip's central directory. Its offset is from PKWARE's APPNOTE, 4.3.12.
fn patch(zip: &mut [u8], member: usize, offset: usize, bytes: &[u8]) {
    let at = memchr::memmem::find_iter(zip, b"PK\x01\x02").nth(member).unwrap() + offset;
    zip[at..at + bytes.len()].copy_from_slice(bytes);
}

/// Two systems, with every kind of file. The server is idle between the last two scrapes, so those are equal.
fn study() -> Files {
    files([
        ("study/tp1/rate1.json", result(1)),
        ("study/tp1/rate2.json", result(2)),
        ("study/tp2/rate3.json", result(3)),
        ("study/tp2/rate4.json", result(4)),
        ("study/server.log", boot_log(4).into()),
        ("study/cold.csv", requests_csv("e", 3).into()),
        ("study/metrics/20260301T120000Z.prom", process(0, 10).into()),
        ("study/metrics/20260301T120100Z.prom", process(0, 70).into()),
        ("study/metrics/20260301T120200Z.prom", process(0, 70).into()),
    ])
}

fn with_folder(files: &Files) -> Project {
    let project = Project::new();
    files.iter().for_each(|(name, content)| project.write(&format!("in/{name}"), content));
    project
}

fn gold_tables(project: &Project) -> Value {
    serde_json::from_str::<Value>(&project.read("gold/gold.json")).unwrap()["tables"].take()
}

#[test]
fn each_kind_of_archive_lands_its_members_under_its_path() {
    let one = |rate| files([("runs/a.json", result(rate))]);
    let project = with_folder(&files([
        ("1.zip", zip(&one(1))),
        ("2.tar", tar(&one(2))),
        ("3.tgz", gzip(&tar(&one(3)))),
        ("4.tar.zst", zstd::encode_all(tar(&one(4)).as_slice(), 1).unwrap()),
        ("artifact", zip(&files([("inner.tar.gz", gzip(&tar(&one(5)))), ("b.json.gz", gzip(&result(6)))]))),
    ]));
    project.ok(["run", "--strict", "in"]).says("6 new files");
    let expected = ["1.zip/runs/a.json", "2.tar/runs/a.json", "3.tgz/runs/a.json", "4.tar.zst/runs/a.json"];
    let expected = expected.into_iter().chain(["artifact/b.json.gz", "artifact/inner.tar.gz/runs/a.json"]);
    assert_eq!(counted_files(&project), expected.map(|path| format!("in/{path}")).collect_vec());
    assert_eq!(project.read("data/landing/in/3.tgz/runs/a.json").as_bytes(), result(3));
    assert_eq!(rows_in(&project, "silver_sweep_summaries"), 6);
    project.ok(["verify"]);
}

#[test]
fn beside_its_folder_an_archive_changes_no_figure() {
    let alone = with_folder(&study());
    alone.ok(["run", "--strict", "in"]);
    assert_eq!((rows_in(&alone, "gold_systems"), rows_in(&alone, "gold_engine_boots")), (2, 1));

    let inside = study().into_iter().map(|(name, content)| (name.replace("study/", ""), content)).collect();
    let renamed =
        study().into_iter().map(|(name, content)| (name.replace("study/", "home/me/old/"), content)).collect();
    let both = with_folder(&study());
    both.write("in/study.tar.gz", gzip(&tar(&study())));
    both.write("in/study.zip", zip(&inside));
    both.write("in/backup/a.tar", tar(&renamed));
    both.ok(["run", "--strict", "in"]).says("36 new files");
    assert_eq!(counted_files(&both), counted_files(&alone));
    assert_eq!(gold_tables(&both), gold_tables(&alone));
}

#[test]
fn equal_scrapes_of_two_studies_both_count() {
    let day = |rate, time: &str| files([("a.json", result(rate)), (&format!("{time}/m.prom"), process(0, 7).into())]);
    let project =
        with_folder(&files([("1.zip", zip(&day(1, "20260301T120000Z"))), ("2.zip", zip(&day(2, "20260302T120000Z")))]));
    project.ok(["run", "in"]);
    assert_eq!(counted_files(&project).len(), 4);
}

#[test]
fn a_bare_archive_gives_the_systems_of_its_folder() {
    let project = with_folder(&study());
    project.write("in/study.tar.gz", gzip(&tar(&study())));
    let names = |source: &str| {
        let systems = project.ok(["systems", source, "--format", "markdown"]).stdout;
        systems.lines().filter_map(|line| line.split('|').nth(1)).map(|name| name.trim().to_owned()).collect_vec()
    };
    assert!(names("in/study").iter().any(|name| name.contains('2')), "{:?}", names("in/study"));
    assert_eq!(names("in/study.tar.gz"), names("in/study"));
    project.ok(["plan", "in/study.tar.gz"]).says("deploy tp1");
}

#[test]
fn an_unchanged_archive_is_not_opened_and_a_changed_one_is() {
    let project = with_folder(&files([("a.zip", zip(&files([("1.json", result(1)), ("notes.md", b"Notes".into())])))]));
    // A file that has only just been written is read again regardless.
    std::thread::sleep(std::time::Duration::from_millis(50));
    project.ok(["run", "in"]);
    let manifest = project.read(MANIFEST);
    let with_no_room = || Ran::of(project.command(["land", "in"]).env("TMPDIR", project.path("nowhere")));
    with_no_room().exits(0).says("1 unchanged, 1 skipped");
    assert_eq!(project.read(MANIFEST), manifest);

    fs::remove_file(project.path("data/landing/in/a.zip/1.json")).unwrap();
    with_no_room().exits(3).says("cannot unpack");
    project.ok(["run", "in"]).says("1 restored");
    project.write("in/a.zip", zip(&files([("1.json", result(1)), ("2.json", result(2))])));
    project.ok(["run", "in"]).says("1 new file, 1 unchanged");
    assert_eq!(skipped_files(&project), json!({}));
}

#[test]
fn no_secret_of_a_member_is_left_anywhere() {
    let token = format!("hf_{}", "Zq7PlantedInAZip".repeat(3));
    let log = format!("{}INFO 06-03 14:02:00 [a.py:1] token {token}\n", boot_log(4));
    let twice = format!("twice-{token}.txt");
    let members = files([(&format!("{token}/a.log"), log), (&twice, "a".into()), (&twice, "b".into())]);
    let (sources, project) = (with_folder(&files([("a.tar", tar(&members))])), Project::new());
    fs::create_dir(project.path("tmp")).unwrap();
    let ran =
        Ran::of(project.command(["run", "-v"]).arg(sources.path("in")).env("TMPDIR", project.path("tmp"))).exits(0);
    assert_eq!(counted_files(&project), ["in/a.tar/hf_[REDACTED:huggingface]/a.log"]);
    assert!(!format!("{ran:?}").contains("Planted"), "{ran:?}");
    for (path, bytes) in files_in(&project.path("")) {
        assert!(!path.contains("Planted") && !String::from_utf8_lossy(&bytes).contains("PlantedIn"), "{path}");
    }
    assert!(files_in(&project.path("tmp")).is_empty());
}

#[test]
fn every_member_stays_inside_and_links_are_not_followed() {
    let mut archive = tar::Builder::new(Vec::new());
    let mut link = header("link.json", tar::EntryType::Symlink, 0);
    link.set_link_name("../outside.json").unwrap();
    link.set_cksum();
    archive.append(&link, &[][..]).unwrap();
    let names =
        ["../../../up.json", "/abs/a.json", "win\\b.json", "x", "x/y.json", "./dot.json", "__MACOSX/._dot.json"];
    for (rate, name) in (1..).zip(names) {
        archive.append(&header(name, tar::EntryType::Regular, result(rate).len() as u64), &*result(rate)).unwrap();
    }
    let project = with_folder(&files([("a.tar", archive.into_inner().unwrap())]));
    project.write("outside.json", result(9));
    project.ok(["run", "--strict", "in"]);
    let expected = ["abs/a.json", "dot.json", "up.json", "win/b.json", "x/y.json", "x~2"];
    assert_eq!(counted_files(&project), expected.map(|path| format!("in/a.tar/{path}")));
    assert_eq!(skipped_files(&project), json!({"link": 1, "mac_metadata": 1}));
    project.ok(["verify"]);
}

#[test]
fn what_an_archive_does_not_give_is_said_until_it_is_mended() {
    let four = files([("a.json", result(1)), ("b.json", result(2)), ("c.json", result(3)), ("d.json", result(4))]);
    let mut odd = zip(&four);
    patch(&mut odd, 0, 8, &[1, 0]);
    patch(&mut odd, 1, 10, &[12, 0]);
    patch(&mut odd, 2, 16, &[0; 4]);
    let whole = tar(&files([("e.json", result(5)), ("f.json", result(6))]));
    let mut flipped = gzip(&tar(&files([("g.json", result(7))])));
    let checksum_at = flipped.len() - 8;
    flipped[checksum_at] ^= 1;
    let project = with_folder(&files([
        ("odd.zip", odd),
        ("cut.tar", whole[..1024 + 512 + 100].to_vec()),
        ("cut.zip", zip(&four)[..400].to_vec()),
        ("flipped.tgz", flipped),
        ("long.zip", zip(&files([(&"n".repeat(300), result(8))]))),
        ("twice.tar", tar(&files([("h.json", result(9)), ("h.json", result(10))]))),
    ]));
    let causes = [
        "a.json: encrypted",
        "b.json: left out, since only Deflate",
        "c.json: damaged",
        "in/cut.tar: it is cut or damaged, so only the files before",
        "in/cut.zip: it is cut or damaged, so none",
        "in/flipped.tgz: none of it is landed",
        "left out for the length of its name",
        "h.json: left out, since a later member",
    ];
    for _ in 0..2 {
        causes.iter().fold(project.benchlake(["run", "--strict", "in"]).exits(1), |ran, cause| ran.says(cause));
    }
    assert_eq!(counted_files(&project), ["in/cut.tar/e.json", "in/odd.zip/d.json", "in/twice.tar/h.json"]);
    assert_eq!(project.read("data/landing/in/twice.tar/h.json").as_bytes(), result(10));
    assert!(causes.iter().all(|cause| project.read("gold/gold_report.md").contains(cause)));

    project.write("in/cut.tar", whole);
    for name in ["odd.zip", "flipped.tgz", "long.zip", "twice.tar"] {
        fs::remove_file(project.path(&format!("in/{name}"))).unwrap();
    }
    project.ok(["forget", "in/cut.zip"]);
    project.ok(["run", "--strict", "in"]).says("1 new file");
}

#[test]
fn an_archive_past_a_limit_is_refused_by_what_it_states_and_the_rest_lands() {
    let mut large_zip = zip(&files([("a.json", result(1))]));
    patch(&mut large_zip, 0, 24, &(1_u32 << 30).to_le_bytes());
    let large_tar = header("a.log", tar::EntryType::Regular, 1 << 40).as_bytes().to_vec();
    let folders = header("a/", tar::EntryType::Directory, 0).as_bytes().repeat(100_001);
    let nest = |inner, rate| zip(&files([("z.zip", inner), ("a.json", result(rate))]));
    let project = with_folder(&files([
        ("large.zip", large_zip),
        ("large.tar", large_tar),
        ("many.tar.zst", zstd::encode_all(folders.as_slice(), 1).unwrap()),
        ("deep.zip", nest(nest(nest(zip(&files([("a.json", result(4))])), 3), 2), 1)),
    ]));
    project
        .ok(["run", "in"])
        .says("in/large.zip: none of it is landed: it expands to more than the limit of 200 times")
        .says("in/large.tar: none of it is landed: it expands")
        .says("the limit of 100,000 members")
        .says("z.zip/z.zip/z.zip: not opened, since the limit is 3");
    assert_eq!(
        counted_files(&project),
        ["a.json", "z.zip/a.json", "z.zip/z.zip/a.json"].map(|path| format!("in/deep.zip/{path}"))
    );
}

#[test]
fn documents_packages_and_checkpoints_are_not_opened() {
    let packed = zip(&files([("a.json", result(1))]));
    let project = with_folder(
        &["a.xlsx", "a.docx", "a.whl", "a.jar", "a.npz", "a.pt"].map(|name| (name.into(), packed.clone())).into(),
    );
    project.write("in/b.tar", tar(&files([("b.json", result(2)), ("weights", vec![0; 3 << 20]), ("c.whl", packed)])));
    project.ok(["run", "--strict", "in"]);
    assert_eq!(counted_files(&project), ["in/b.tar/b.json"]);
    assert_eq!(skipped_files(&project), json!({"binary": 6, "prose": 1, "spreadsheet": 1}));
}

#[test]
fn a_tar_that_the_release_landed_as_a_log_gives_way_to_its_members() {
    let packed =
        tar(&files([("w1.log", boot_log(1).into_bytes()), ("w2.log", boot_log(2).into()), ("z.json", result(1))]));
    let project = with_folder(&files([("run1.tar.gz", gzip(&packed))]));
    as_the_release_landed(&project, &[("run1.tar.gz", "worker_log", &packed)]);
    project.ok(["run"]).says("it is an archive that was landed as one file");
    assert_eq!(rows_in(&project, "gold_engine_boots"), 0);

    project.ok(["run", "--strict", "in"]).says("3 new files");
    assert_eq!((rows_in(&project, "gold_engine_boots"), rows_in(&project, "silver_sweep_summaries")), (2, 1));
    let tags = project.sql("SELECT DISTINCT tags FROM silver_files");
    assert_eq!(tags, [json!({"tags": r#"{"site":"lab"}"#})]);
    project.ok(["verify"]);
}

#[test]
#[cfg_attr(not(debug_assertions), ignore = "needs a debug build")]
fn a_kill_while_a_tar_gives_way_is_made_good() {
    let packed = tar(&files([("w1.log", boot_log(1))]));
    for write in 1.. {
        let project = with_folder(&files([("run1.tar", packed.clone())]));
        as_the_release_landed(&project, &[("run1.tar", "worker_log", &packed)]);
        if Ran::of(project.command(["land", "in"]).env("BENCHLAKE_FAULT", format!("kill:{write}"))).code == Some(0) {
            return assert!(write > 5);
        }
        project.ok(["land", "in"]);
        assert_eq!(project.read("data/landing/in/run1.tar/w1.log"), boot_log(1), "after a kill at write {write}");
    }
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn an_archive_in_a_bucket_is_opened() {
    let server = Server::start();
    let one = |rate| files([("a.json", result(rate))]);
    server.put(files([("in/1.zip", zip(&one(1))), ("in/2.tgz", gzip(&tar(&one(2))))]));
    let machine = Machine::new(server.port);
    let source = crate::s3_support::LAKE.replace("/lake", "/in");
    machine.ok(&["run", "--strict", &source]).says("2 new files");
    assert_eq!(server.get("lake/landing/in/1.zip/a.json"), result(1));
    machine.ok(&["run", &source]).says("2 unchanged");
}
