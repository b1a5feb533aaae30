//! A bucket whose replies do not mean what their status says, or that cannot be reached at all.

use std::collections::HashSet;
use std::sync::Mutex;

use crate::s3_support::{BRONZE, Fault, Machine, Message, Proxy, SILVER, Server, requests_csv};

/// Gives each request its fault the first time that it is sent.
fn failing_once(server: &Server, fault: impl Fn(&Message) -> Fault + Send + Sync + 'static) -> Proxy {
    let failed = Mutex::new(HashSet::new());
    Proxy::start(server.port, move |request| {
        let name = format!("{} {:?}", request.line, request.key_to_delete());
        if failed.lock().unwrap().insert(name) { fault(request) } else { Fault::None }
    })
}

fn delete_fails(request: &Message, code: &str) -> Fault {
    let Some(key) = request.key_to_delete() else { return Fault::None };
    let error = format!("<Error><Key>{key}</Key><Code>{code}</Code><Message>injected</Message></Error>");
    Fault::Answer(format!("<DeleteResult>{error}</DeleteResult>"))
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn an_error_inside_a_200_and_a_request_timeout_are_retried() {
    let server = Server::start();
    Machine::with_results(server.port, "first", 2).ok(&["run", "results"]);
    let proxy = failing_once(&server, |request| {
        if request.is_copy() || request.is("POST", "uploadId") || request.is("GET", "list-type") {
            Fault::Refuse(200, "ServiceUnavailable")
        } else if request.is("PUT", "") {
            Fault::Refuse(400, "RequestTimeout")
        } else {
            delete_fails(request, "InternalError")
        }
    });
    let machine = Machine::with_results(proxy.port, "a", 3);
    // Past 8 MiB, so that it travels in parts.
    let large = requests_csv(&"b".repeat(100_000), 90);
    machine.project.write("results/large.csv", &large);
    machine.ok(&["land", "results"]);
    assert_eq!(server.get("lake/landing/results/a.csv"), requests_csv("a", 3).as_bytes());
    assert!(server.get("lake/landing/results/large.csv") == large.as_bytes());
    assert!(server.list("lake/landing/_staging").is_empty());
    let requests = proxy.take_requests();
    assert_eq!(requests.iter().filter(|request| request.is_copy()).count(), 4);
    assert_eq!(requests.iter().filter(|request| request.is("POST", "uploadId")).count(), 2);
    assert_eq!(machine.rows(SILVER), 2, "a listing that failed is not an empty lake");
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_staged_file_stays_until_its_copy_is_there() {
    let server = Server::start();
    let proxy = Proxy::start(server.port, |request| if request.is_copy() { Fault::Accept } else { Fault::None });
    let machine = Machine::new(proxy.port);
    // A new file, and then a version of the same size, which only the bytes tell from the first.
    for endpoint in ["a", "b"] {
        machine.project.write("results/out.csv", requests_csv(endpoint, 3));
        machine.benchlake(&["land", "results", "--replace"]).exits(3).says("said that it had copied");
        assert!(!server.list("lake/landing/_staging").is_empty());

        let next = Machine::new(server.port);
        next.ok(&["run"]);
        assert_eq!(server.get("lake/landing/results/out.csv"), requests_csv(endpoint, 3).as_bytes());
        next.ok(&["verify"]);
    }
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_delete_that_is_refused_is_no_success_and_its_copy_can_be_made_again() {
    let server = Server::start();
    let denies = Proxy::start(server.port, |request| delete_fails(request, "AccessDenied"));
    Machine::with_results(denies.port, "a", 3).benchlake(&["land", "results"]).exits(3).says("access is denied");
    let lacks_deletes = Proxy::start(server.port, |request| match request.key_to_delete() {
        Some(_) => Fault::Refuse(404, "NotFound"),
        None => Fault::None,
    });
    Machine::new(lacks_deletes.port).benchlake(&["run"]).exits(3).says("cannot delete in");

    let next = Machine::new(server.port);
    next.ok(&["run"]);
    assert_eq!(next.rows(SILVER), 3);
    assert!(server.list("lake/landing/_staging").is_empty());
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_source_that_looks_like_an_error_is_only_a_file() {
    let server = Server::start();
    let csv = requests_csv("<Error><Code>InternalError</Code></Error>", 2);
    server.put([("in/<Code>SlowDown<.csv".to_owned(), csv)]);
    let machine = Machine::new(server.port);
    machine.ok(&["run", "s3://team/in"]);
    assert_eq!(machine.rows(SILVER), 2);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn an_outage_is_not_damage() {
    let server = Server::start();
    let writer = Machine::with_results(server.port, "a", 3);
    writer.ok(&["run", "results"]);
    let before = (server.list("lake/landing"), server.list("lake/lakehouse"));
    let data_files = format!("/{BRONZE}/part-");
    for target in ["/landing/results/", "/manifest.json", "/_runs/1.json", "/_delta_log/0", &data_files] {
        let target = target.to_owned();
        let proxy = Proxy::start(server.port, move |request| {
            // Unlike a 503, this is not retried, so the test need not wait.
            if request.is("GET", &target) { Fault::Refuse(400, "ExpiredToken") } else { Fault::None }
        });
        let machine = Machine::new(proxy.port);
        machine.project.copy_in(&writer.project.path("gold"), "gold");
        for command in [&["verify"][..], &["run", "--rebuild"]] {
            let ran = machine.benchlake(command).exits(3).says("the session has expired");
            assert!(!ran.stderr.contains("damaged"), "{}", ran.stderr);
        }
        assert!((server.list("lake/landing"), server.list("lake/lakehouse")) == before);
    }
}
