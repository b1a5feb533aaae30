//! A lake in a bucket, with a failing network and with machines that race, die and stall.

use std::collections::HashSet;
use std::io::Read;
use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use crate::s3_support::{
    BRONZE, Fault, Machine, Message, Proxy, Running, SILVER, Server, assert_sound, requests_csv, wait_until,
};
use crate::support::{Project, Ran, files_in};

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn machines_that_run_at_once_lose_and_double_nothing() {
    let server = Server::start();
    let machines = [("a", 1), ("b", 2), ("c", 4)].map(|(name, rows)| Machine::with_results(server.port, name, rows));
    machines[0].project.write("results/out.csv", requests_csv("of-a", 8));
    machines[1].project.write("results/out.csv", requests_csv("of-b", 16));
    std::thread::scope(|scope| {
        for machine in &machines {
            scope.spawn(|| machine.ok(&["run", "results"]));
        }
    });
    assert_sound(&server, 31);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn throttling_errors_and_broken_replies_are_survived() {
    let server = Server::start();
    let state = Mutex::new((fastrand::Rng::with_seed(8), HashSet::new()));
    let proxy = Proxy::start(server.port, move |request| {
        let (random, failed) = &mut *state.lock().unwrap();
        // A request gets through after a failure, so that no run of bad luck outlasts the retries.
        if failed.remove(&request.line) || random.u8(..3) > 0 {
            return Fault::None;
        }
        failed.insert(request.line.clone());
        match random.u8(..6) {
            0 => Fault::Refuse(503, "SlowDown"),
            1 => Fault::Refuse(429, "TooManyRequests"),
            2 => Fault::Refuse(500, "InternalError"),
            3 => Fault::FailAfterwards,
            4 => Fault::LoseReply,
            _ => Fault::CutReply,
        }
    });
    let (machine, local) = (Machine::with_results(proxy.port, "a", 3), Project::new());
    machine.ok(&["run", "results"]);
    machine.project.write("results/a.csv", requests_csv("a", 5));
    machine.ok(&["run", "results"]);
    local.copy_in(&machine.project.path("results"), "results");
    local.ok(["run", "results"]);
    assert!(files_in(&machine.project.path("gold")) == files_in(&local.path("gold")));
    assert_sound(&server, 5);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_commit_whose_reply_was_lost_counts_once() {
    let server = Server::start();
    let sent = Mutex::new(HashSet::new());
    let proxy = Proxy::start(server.port, move |request| {
        let condition = request.header("if-match").or(request.header("if-none-match"));
        let is_first = condition.is_some_and(|tag| sent.lock().unwrap().insert(format!("{} {tag}", request.line)));
        if is_first && request.is_change() { Fault::LoseReply } else { Fault::None }
    });
    let machine = Machine::with_results(proxy.port, "a", 3);
    machine.ok(&["run", "results"]);
    machine.project.write("results/b.csv", requests_csv("b", 2));
    assert!(!machine.ok(&["run", "results"]).stderr.contains("waiting"));
    assert_eq!(server.list("lake/lakehouse/_runs").len(), 2);
    assert_eq!(server.list(&format!("lake/lakehouse/bronze/{BRONZE}/_delta_log")).len(), 2);
    assert_sound(&server, 5);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_store_that_ignores_a_condition_is_refused() {
    let server = Server::start();
    for (header, name) in [("if-none-match", "If-None-Match"), ("if-match", "If-Match")] {
        let ignore = move |request: &Message| request.header(header).map_or(Fault::None, |_| Fault::Accept);
        let machine = Machine::with_results(Proxy::start(server.port, ignore).port, "a", 3);
        machine.benchlake(&["run", "results"]).exits(3).says(&format!("ignores conditional writes ({name})"));
        assert!(server.list("lake").keys().all(|key| key == "lake/_lease.json"));
    }
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_reader_needs_no_right_to_write() {
    let server = Server::start();
    let writer = Machine::with_results(server.port, "a", 3);
    writer.ok(&["run", "results"]);
    let deny = |request: &Message| if request.is_change() { Fault::Refuse(403, "AccessDenied") } else { Fault::None };
    let reader = Machine::new(Proxy::start(server.port, deny).port);
    reader.project.copy_in(&writer.project.path("gold"), "gold");
    assert_eq!(reader.rows(SILVER), 3);
    reader.ok(&["verify"]);
    reader.benchlake(&["run"]).exits(3).says("access is denied");
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_source_whose_download_breaks_off_is_not_landed_in_part() {
    let server = Server::start();
    server.put([("in/a.csv".to_owned(), requests_csv("a", 40_000)), ("in/b.csv".to_owned(), requests_csv("b", 2))]);
    let proxy = Proxy::start(server.port, |request| match request.header("range") {
        Some(range) if !range.starts_with("bytes=0-") => Fault::Refuse(403, "AccessDenied"),
        _ => Fault::None,
    });
    Machine::new(proxy.port).benchlake(&["run", "s3://team/in"]).exits(3).says("not landed: s3://team/in/a.csv");
    assert_sound(&server, 2);
}

/// A `run` whose network fails from one request on, until it is mended.
struct CutOff {
    process: Running,
    proxy: Proxy,
    /// The request that did not arrive.
    first_lost: Message,
    is_mended: Arc<AtomicBool>,
    _machine: Machine,
}

impl CutOff {
    fn at(server: &Server, name: &str, method: &'static str, target: &'static str) -> Self {
        let (first_lost, is_mended) = (Arc::new(Mutex::new(None)), Arc::new(AtomicBool::new(false)));
        let shared = (first_lost.clone(), is_mended.clone());
        let proxy = Proxy::start(server.port, move |request| {
            if request.is(method, target) {
                shared.0.lock().unwrap().get_or_insert(request.clone());
            }
            if shared.0.lock().unwrap().is_none() || shared.1.load(SeqCst) {
                return Fault::None;
            }
            wait_until("the network is mended", || shared.1.load(SeqCst));
            Fault::Refuse(503, "SlowDown")
        });
        let machine = Machine::with_results(proxy.port, name, 1);
        let mut run = machine.command(&["run", "results"]);
        let process = Running(briefly(&mut run).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap());
        wait_until("the request is made", || first_lost.lock().unwrap().is_some());
        let first_lost = first_lost.lock().unwrap().clone().unwrap();
        Self { process, proxy, first_lost, is_mended, _machine: machine }
    }
}

impl Drop for CutOff {
    fn drop(&mut self) {
        self.process.0.kill().ok();
        self.is_mended.store(true, SeqCst);
    }
}

fn briefly(command: &mut Command) -> &mut Command {
    command.env("BENCHLAKE_LEASE_SECONDS", "3")
}

/// Before the manifest, before the move into place, among the commits, and before the run record.
const MOMENTS: [(&str, bool); 4] =
    [("/manifest.json", false), ("/landing/results/", true), ("/_delta_log/", true), ("/_runs/", true)];

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_dead_machine_blocks_nobody_for_long() {
    let server = Server::start();
    let mut landed = 0;
    for (number, (target, is_landed)) in MOMENTS.into_iter().rev().enumerate() {
        drop(CutOff::at(&server, &format!("dead{number}"), "PUT", target));
        let next = Machine::with_results(server.port, &format!("next{number}"), 10);
        next.ok(&["run", "results"]).says("waiting for another");
        landed += 10 + u64::from(is_landed);
        assert_eq!(next.rows(SILVER), landed);
    }
    assert_sound(&server, landed);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_stalled_machine_that_lost_its_lease_changes_nothing() {
    let server = Server::start();
    Machine::with_results(server.port, "first", 10).ok(&["run", "results"]);
    let mut landed = 10;
    for (number, (target, is_landed)) in MOMENTS.into_iter().enumerate() {
        let mut stalled = CutOff::at(&server, &format!("stalled{number}"), "PUT", target);
        Machine::new(server.port).ok(&["run"]);
        landed += u64::from(is_landed);
        let before = server.list("lake");
        stalled.proxy.take_requests();

        stalled.first_lost.send(server.port).unwrap();
        stalled.is_mended.store(true, SeqCst);
        let mut said = String::new();
        stalled.process.0.stderr.take().unwrap().read_to_string(&mut said).unwrap();
        assert!(stalled.process.0.wait().unwrap().code() == Some(3) && said.contains("lost its lease"), "{said}");
        let requests = stalled.proxy.take_requests();
        assert!(requests.iter().all(|request| !request.is_change() || request.is("PUT", "/_lease.json")));
        assert_eq!(server.list("lake"), before, "{target}");
    }
    assert_sound(&server, landed);
}

#[test]
#[ignore = "needs SeaweedFS: make test-services"]
fn a_slow_machine_keeps_its_lease() {
    let server = Server::start();
    let beats = Arc::new(Mutex::new(None));
    let counted = beats.clone();
    // Its manifest waits for twelve beats, which are more than two terms.
    let proxy = Proxy::start(server.port, move |request| {
        if request.is("PUT", "/manifest.json") {
            counted.lock().unwrap().get_or_insert(0);
            wait_until("the lease is renewed", || *counted.lock().unwrap() >= Some(12));
        } else if let Some(beats) = counted.lock().unwrap().as_mut().filter(|_| request.is("PUT", "/_lease.json")) {
            *beats += 1;
        }
        Fault::None
    });
    let (slow, next) = (Machine::with_results(proxy.port, "a", 1), Machine::with_results(server.port, "b", 2));
    std::thread::scope(|scope| {
        scope.spawn(|| Ran::of(briefly(&mut slow.command(&["land", "results"]))).exits(0));
        wait_until("it holds the lease", || beats.lock().unwrap().is_some());
        next.ok(&["land", "results"]).says("waiting for another");
    });
    assert_sound(&server, 3);
}
