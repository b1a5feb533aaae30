//! A lake in a bucket does what one in a folder does.

use std::fmt::Write;

use crate::s3_support::{BRONZE, Fault, LAKE, Machine, Proxy, SILVER, Server, aim, requests_csv};
use crate::support::{Project, Ran, files_in, python_code};

const CACHE: &str = "data/lakehouse/_cache";

fn cached_bytes(machine: &Machine) -> usize {
    files_in(&machine.project.path(CACHE).join("s3")).values().map(Vec::len).sum()
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_bucket_gives_the_reports_of_a_folder_and_python_reads_its_tables() {
    let server = Server::start();
    let (machine, local) = (Machine::new(server.port), Project::new());
    let names = ["a b.csv", "50%20.csv", "#1?+&=.csv", "größe/日本.csv", "<\"it's\">.csv", "größe-2.csv"];
    for (number, name) in names.iter().enumerate() {
        local.write(&format!("results/{name}"), requests_csv(&format!("e{number}"), 3));
    }
    machine.project.copy_in(&local.path("results"), "results");
    local.ok(["run", "results"]);
    machine.ok(&["run", "results"]).says("6 new files");
    assert!(files_in(&machine.project.path("gold")) == files_in(&local.path("gold")));
    for (name, bytes) in files_in(&local.path("results")) {
        assert_eq!(server.get(&format!("lake/landing/results/{name}")), bytes);
    }
    assert!(!machine.project.path("data/landing").exists());

    let reader = Machine::new(server.port);
    reader.ok(&["status"]).says("6 files").says("up to date");
    reader.ok(&["run"]).says("nothing new");
    assert!(files_in(&reader.project.path("gold")) == files_in(&local.path("gold")));
    reader.ok(&["verify"]);
    reader.ok(&["tables", "--duckdb"]).says(&format!("read_parquet(['{LAKE}/lakehouse/bronze/{BRONZE}/"));
    let count = format!("SELECT count(*) AS n FROM {BRONZE}");
    let mut in_duckdb = reader.command(&["sql", "--engine", "duckdb", "--format", "csv", &count]);
    assert_eq!(Ran::of(in_duckdb.env("PATH", crate::sql_duckdb::folder_of_duckdb())).exits(0).stdout, "n\n18\n");

    machine.project.write("results/a b.csv", requests_csv("e0", 5));
    machine.ok(&["run", "results"]).says("1 grown");
    let mut python = python_code(
        "import deltalake
rows = deltalake.DeltaTable(sys.argv[1]).to_pyarrow_table()
print(rows.num_rows, sum(rows['delay_ms'].to_pylist()))",
    );
    python.arg(format!("{LAKE}/lakehouse/bronze/{BRONZE}"));
    // Five files of delays 20,000 to 20,002, and one to 20,004.
    assert_eq!(Ran::of(aim(&mut python, server.port)).exits(0).stdout, "20 400025\n");
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn an_idle_run_makes_few_requests_and_changes_only_the_lease() {
    let server = Server::start();
    let proxy = Proxy::start(server.port, |_| Fault::None);
    let machine = Machine::with_results(proxy.port, "a", 3);
    for number in 0..40 {
        machine.project.write(&format!("results/{number}.csv"), requests_csv(&format!("e{number}"), 1));
    }
    machine.ok(&["run", "results"]);
    proxy.take_requests();
    Ran::of(machine.command(&["run", "results"]).env("BENCHLAKE_LEASE_SECONDS", "3600")).exits(0);
    let requests = proxy.take_requests();
    let lines: Vec<_> = requests.iter().map(|request| &request.line).collect();
    assert!(requests.len() < 25, "{lines:#?}");
    assert!(requests.iter().all(|request| !request.is_change() || request.is("PUT", "/_lease.json")), "{lines:#?}");
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_large_file_travels_in_parts() {
    let server = Server::start();
    let is_first = std::sync::atomic::AtomicBool::new(true);
    let proxy = Proxy::start(server.port, move |request| {
        let is_lost = request.is("POST", "uploadId") && is_first.swap(false, std::sync::atomic::Ordering::SeqCst);
        if is_lost { Fault::LoseReply } else { Fault::None }
    });
    let machine = Machine::new(proxy.port);
    let mut csv = "ts_utc,endpoint_id,gpu,model,kind,cycle,req,delay_ms,exec_ms,status,text\n".to_owned();
    for n in 0..900 {
        let text = format!("{n} ").repeat(5000);
        writeln!(csv, "2026-01-05T10:00:00Z,e,L4,demo/small,cold,{n},0,20000,900,COMPLETED,{text}").unwrap();
    }
    machine.project.write("results/large.csv", &csv);
    machine.ok(&["run", "results"]);
    assert!(server.get("lake/landing/results/large.csv") == csv.as_bytes());
    assert_eq!(machine.rows(BRONZE), 900);
    let requests = proxy.take_requests();
    assert_eq!(requests.iter().filter(|request| request.is("PUT", "partNumber")).count(), csv.len().div_ceil(8 << 20));
    let mut reads = requests.iter().filter(|request| request.is("GET", "/large.csv"));
    assert!(reads.clone().count() > 4 && reads.all(|request| request.header("range").is_some()));
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn verify_neither_trusts_nor_changes_the_cache() {
    let server = Server::start();
    let machine = Machine::with_results(server.port, "a", 3);
    machine.ok(&["run", "results"]);
    assert!(cached_bytes(&machine) > 0);
    let (key, _) = server.list(&format!("lake/lakehouse/bronze/{BRONZE}")).pop_last().unwrap();
    server.put([(key.clone(), vec![0; server.get(&key).len()])]);

    let state = || (files_in(&machine.project.path("")), server.list("lake/landing"), server.list("lake/lakehouse"));
    let before = state();
    machine.benchlake(&["verify"]).exits(1).says(&format!("{BRONZE}: it is damaged"));
    assert!(state() == before);
    machine.ok(&["run", "--rebuild"]);
    machine.ok(&["verify"]);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_purge_reaches_the_bucket_and_every_cache() {
    let server = Server::start();
    let (writer, reader) = (Machine::with_results(server.port, "a", 3), Machine::new(server.port));
    writer.project.write("results/b.csv", requests_csv("private-endpoint", 2));
    writer.ok(&["run", "results"]);
    let count = ["sql", &format!("SELECT count(*) AS n FROM {BRONZE}"), "--format", "csv"];
    assert_eq!(reader.ok(&count).stdout, "n\n5\n");
    let has_trace = |bytes: &[u8]| memchr::memmem::find(bytes, b"private-endpoint").is_some();
    let caches_trace = |machine: &Machine| files_in(&machine.project.path(CACHE)).values().any(|file| has_trace(file));
    assert!(caches_trace(&writer) && caches_trace(&reader));

    writer.ok(&["forget", "--purge", "results/b.csv"]);
    assert_eq!(reader.ok(&count).stdout, "n\n3\n");
    assert!(!caches_trace(&writer) && !caches_trace(&reader));
    assert!(!server.list("lake").keys().any(|key| has_trace(&server.get(key))));
    writer.ok(&["maintain", "--retain", "0s"]);
    writer.ok(&["verify"]);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_bucket_is_a_source() {
    let server = Server::start();
    // The file is past the first page of the listing.
    server.put((0..1005).map(|number| (format!("nightly/{number:04}.txt"), "notes")));
    server.put([("nightly/z 50%.csv".to_owned(), requests_csv("a", 3)), ("one/b.csv".into(), requests_csv("b", 2))]);
    let proxy = Proxy::start(server.port, |_| Fault::None);
    let machine = Machine::new(proxy.port);
    machine.ok(&["run", "s3://team/nightly/", "s3://team/one/b.csv"]).says("2 new files");
    assert!(proxy.take_requests().iter().any(|request| request.is("GET", "continuation-token")));
    assert_eq!(server.get("lake/landing/one/b.csv"), requests_csv("b", 2).as_bytes());
    assert_eq!(machine.rows(SILVER), 5);

    server.put([("nightly/z 50%.csv".to_owned(), requests_csv("a", 4))]);
    machine.project.write("benchlake.toml", format!("lake = '{LAKE}'\nsources.nightly.path = 's3://team/nightly'"));
    machine.ok(&["run"]).says("1 grown");
    assert!(!proxy.take_requests().iter().any(|request| request.is("GET", ".txt HTTP")));
    assert_eq!(machine.rows(SILVER), 6);

    machine.ok(&["land", "again=s3://team/lake"]).says("0 new files");
    machine.benchlake(&["land", "s3://team/nothing"]).exits(3).says("s3://team/nothing: there is no such object");
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_name_that_no_key_can_have_stops_only_its_own_file() {
    let server = Server::start();
    let machine = Machine::with_results(server.port, "a", 3);
    machine.project.write("results/line\nbreak.csv", requests_csv("b", 2));
    machine.project.write("results/back\\slash.csv", requests_csv("c", 2));
    machine.benchlake(&["run", "results"]).exits(3).says("control character").says("backslash");
    assert_eq!(machine.rows(SILVER), 3);
    machine.ok(&["verify"]);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_wrong_key_or_bucket_is_named() {
    let server = Server::start();
    let machine = Machine::with_results(server.port, "a", 3);
    for args in [&["run", "results"][..], &["status"], &["verify"], &["tables"], &["land", "s3://team/in"]] {
        let with = |name, value| Ran::of(machine.command(args).env(name, value)).exits(3);
        with("AWS_ACCESS_KEY_ID", "wrong").says("check AWS_ACCESS_KEY_ID");
        with("AWS_SECRET_ACCESS_KEY", "wrong").says("check AWS_SECRET_ACCESS_KEY");
        Ran::of(machine.command(args).args(["--lake", "s3://taem/lake"])).exits(3).says("no bucket `taem`");
    }
}

#[test]
fn without_credentials_nothing_is_asked() {
    // The metadata address is the proxy too.
    let proxy = Proxy::start(0, |_| Fault::Refuse(403, "AccessDenied"));
    let machine = Machine::with_results(proxy.port, "a", 3);
    let mut run = machine.command(&["run", "results"]);
    Ran::of(run.env("AWS_ACCESS_KEY_ID", "dummy\r")).exits(3).says("AWS_ACCESS_KEY_ID is empty, or has a space");
    Ran::of(run.env_remove("AWS_ACCESS_KEY_ID")).exits(3).says("set both");
    Ran::of(run.env_remove("AWS_SECRET_ACCESS_KEY")).exits(3).says("there are no AWS credentials");
    assert!(proxy.take_requests().is_empty());
}

#[test]
fn a_lake_is_a_bucket_or_a_folder() {
    let project = Project::new();
    project.write("results/a.csv", requests_csv("a", 3));
    project.ok(["run", "results", "-C", "one", "--lake", "shared mount"]);
    assert!(project.path("shared mount/landing/results/a.csv").exists() && !project.path("one/data/landing").exists());
    let url = url::Url::from_file_path(project.path("shared mount")).unwrap();
    project.ok(["status", "-C", "two", "--lake", url.as_str()]).says("1 file").says("up to date");
    project.write("three/benchlake.toml", "lake = '../shared mount'");
    project.ok(["run", "-C", "three"]).says("nothing new");
    let machine = Machine::new(Proxy::start(0, |_| Fault::Refuse(403, "AccessDenied")).port);
    for wrong in ["gs://team/lake", "s3:/team", "s3://", ""] {
        machine.benchlake(&["status", "--lake", wrong]).exits(2).says("s3://BUCKET/PREFIX");
    }
}
