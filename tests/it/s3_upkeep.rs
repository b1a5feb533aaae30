//! A lake in a bucket that is tidied, damaged and mended, and uploads in parts that fail.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::s3_support::{
    BRONZE, Fault, LAKE, Machine, Message, Proxy, SILVER, Server, aim, assert_sound, requests_csv,
};
use crate::support::{Ran, files_in, python_code};

const DENIED: Fault = Fault::Refuse(403, "AccessDenied");

fn table() -> String {
    format!("lake/lakehouse/bronze/{BRONZE}")
}

/// With three requests for each run.
fn after_runs(server: &Server, runs: usize) -> Machine {
    let machine = Machine::new(server.port);
    for run in 0..runs {
        machine.project.write(&format!("results/{run}.csv"), requests_csv(&format!("e{run}"), 3));
        machine.ok(&["run", "results"]);
    }
    machine
}

fn data_files(server: &Server) -> Vec<String> {
    server.list(&table()).into_keys().filter(|key| key.contains("/part-")).collect()
}

fn rows_for_python(server: &Server) -> String {
    let mut python =
        python_code("import deltalake; print(deltalake.DeltaTable(sys.argv[1]).to_pyarrow_table().num_rows)");
    python.arg(format!("{LAKE}/lakehouse/bronze/{BRONZE}"));
    Ran::of(aim(&mut python, server.port)).exits(0).stdout
}

#[track_caller]
fn assert_tidy(server: &Server) {
    assert_eq!(server.list("lake/lakehouse/_runs").len(), 1);
    assert_eq!(server.list(&table()).len(), 4, "a data file, a commit, a checkpoint and its pointer");
    assert!(server.list("lake").keys().all(|key| !key.contains("_staging")));
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn maintain_merges_and_deletes_and_every_reader_keeps_its_rows() {
    let server = Server::start();
    let machine = after_runs(&server, 3);
    let with_a_cache = Machine::new(server.port);
    with_a_cache.ok(&["run"]);
    server.put([(format!("{}/part-0123.parquet", table()), "left by a crash")]);
    let without_the_lease = || server.list("lake/lakehouse");

    let before = without_the_lease();
    machine.ok(&["maintain", "--dry-run", "--retain", "0s"]).says("would merge 6 small files");
    assert_eq!(without_the_lease(), before);

    machine.ok(&["maintain"]).says("merged 6 small files");
    assert_eq!(data_files(&server).len(), 4, "the earlier runs keep their three");
    machine.ok(&["maintain", "--retain", "0s"]);
    assert_tidy(&server);
    assert_eq!(rows_for_python(&server), "9\n");
    let count = format!("SELECT count(*) AS n FROM {BRONZE}");
    assert_eq!(with_a_cache.ok(&["sql", &count, "--format", "csv"]).stdout, "n\n9\n");

    machine.project.write("results/later.csv", requests_csv("later", 2));
    machine.ok(&["run", "results"]);
    assert_eq!(rows_for_python(&server), "11\n");
    assert_sound(&server, 11);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn maintain_that_is_stopped_at_any_stage_loses_nothing() {
    let server = Server::start();
    let machine = after_runs(&server, 2);
    let stages: [fn(&Message) -> bool; 7] = [
        |request| request.is("PUT", "/part-"),
        |request| request.is("PUT", &format!("{BRONZE}/_delta_log/")),
        |request| request.is("PUT", ".checkpoint.parquet"),
        |request| request.is("PUT", "_last_checkpoint"),
        |request| request.is("PUT", "/_runs/"),
        |request| request.key_to_delete().is_some_and(|key| key.contains("/_runs/")),
        |request| request.key_to_delete().is_some_and(|key| key.contains("/bronze/")),
    ];
    for (number, is_at_stage) in stages.into_iter().enumerate() {
        let is_stopped = AtomicBool::new(false);
        let proxy = Proxy::start(server.port, move |request| {
            is_stopped.fetch_or(is_at_stage(request), SeqCst);
            if is_stopped.load(SeqCst) && request.is_change() && !request.is("PUT", "_lease") {
                DENIED
            } else {
                Fault::None
            }
        });
        Machine::new(proxy.port).benchlake(&["maintain", "--retain", "0s"]).exits(3).says("access is denied");
        assert_eq!((machine.rows(BRONZE), rows_for_python(&server)), (6, "6\n".into()), "stage {number}");
    }
    machine.ok(&["maintain", "--retain", "0s"]);
    assert_tidy(&server);
    assert_sound(&server, 6);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_rebuild_on_another_machine_mends_the_tables_and_the_manifest() {
    let server = Server::start();
    let reports = files_in(&after_runs(&server, 2).project.path("gold"));
    let damages: [(&dyn Fn(), &str); 4] = [
        (&|| server.delete(&data_files(&server)[0]), "is missing"),
        (&|| server.put([(data_files(&server).remove(0), "cut")]), "has 3 bytes"),
        (&|| server.delete(&format!("{}/_delta_log/{:020}.json", table(), 0)), "is missing"),
        (&|| server.put([("lake/landing/manifest.json".to_owned(), "{\"files\": [")]), "manifest.json is damaged"),
    ];
    for (damage, cause) in damages {
        damage();
        let machine = Machine::new(server.port);
        machine.benchlake(&["run"]).exits(3).says(cause).says("--rebuild");
        machine.ok(&["run", "--rebuild"]);
        machine.ok(&["verify"]);
        assert!(files_in(&machine.project.path("gold")) == reports, "{cause}");
        assert_eq!(rows_for_python(&server), "6\n", "{cause}");
    }
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_lost_landed_file_is_named_and_its_source_brings_it_back() {
    let server = Server::start();
    let machine = after_runs(&server, 2);
    server.delete("lake/landing/results/0.csv");
    machine.benchlake(&["verify"]).exits(1).says("results/0.csv: it is missing");
    assert_eq!(machine.rows(SILVER), 6);
    machine.ok(&["run", "results"]);
    assert_eq!(server.get("lake/landing/results/0.csv"), requests_csv("e0", 3).as_bytes());
    assert_sound(&server, 6);
}

/// A file of three parts, whose text does not compress, so that its table has several too.
fn large_csv() -> String {
    let mut random = fastrand::Rng::with_seed(4);
    let mut lines = requests_csv("large", 200).lines().map(String::from).collect::<Vec<_>>().into_iter();
    let header = lines.next().unwrap();
    let mut reply = || std::iter::repeat_with(|| random.lowercase()).take(100_000).collect::<String>();
    lines.fold(format!("{header},text\n"), |csv, row| csv + &format!("{row},{}\n", reply()))
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn an_upload_in_parts_is_aborted_when_one_is_refused_and_retried_when_one_fails() {
    let server = Server::start();
    let csv = large_csv();
    let is_second_part = |request: &Message| request.is("PUT", "partNumber=2");

    let refusing = Proxy::start(server.port, move |request| if is_second_part(request) { DENIED } else { Fault::None });
    let refused = Machine::new(refusing.port);
    refused.project.write("results/large.csv", &csv);
    refused.benchlake(&["run", "results"]).exits(3).says("access is denied");
    assert_eq!(refusing.take_requests().iter().filter(|request| request.is("DELETE", "uploadId")).count(), 1);
    assert!(server.list("lake/landing").is_empty());

    let has_just_failed = AtomicBool::new(false);
    let flaky = Proxy::start(server.port, move |request| {
        let fails = is_second_part(request) && !has_just_failed.fetch_xor(true, SeqCst);
        if fails { Fault::FailAfterwards } else { Fault::None }
    });
    let machine = Machine::new(flaky.port);
    machine.project.write("results/large.csv", &csv);
    machine.ok(&["run", "results"]);
    assert!(server.get("lake/landing/results/large.csv") == csv.as_bytes());
    assert!(flaky.take_requests().iter().any(|request| is_second_part(request) && request.is("PUT", BRONZE)));
    assert_eq!(rows_for_python(&server), "200\n");
    assert_sound(&server, 200);
}
