//! `benchlake scrape` against a small HTTP server on loopback.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::thread;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::server::{gateway, only, process};
use crate::support::{Project, Ran, files_in};

/// Only so that a broken build fails rather than hangs.
const PATIENCE: Duration = Duration::from_secs(120);

/// The test answers each request itself, so it never has to guess how many polls have happened.
pub struct Server {
    address: SocketAddr,
    pub requests: Receiver<Request>,
}

pub struct Request {
    head: String,
    stream: TcpStream,
}

impl Server {
    pub fn start() -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, (sender, requests)) = (listener.local_addr().unwrap(), channel());
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head = lines.collect::<Vec<_>>().join("\n");
                if sender.send(Request { head, stream }).is_err() {
                    return;
                }
            }
        });
        Self { address, requests }
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    pub fn next(&self) -> Request {
        self.requests.recv_timeout(PATIENCE).unwrap()
    }
}

impl Request {
    pub fn answer(mut self, status: &str, body: &str) {
        // The client hangs up on a reply that is too large.
        write!(self.stream, "HTTP/1.1 {status}\r\nContent-Length: {}\r\n\r\n{body}", body.len()).ok();
    }

    pub fn ok(self, body: &str) {
        self.answer("200 OK", body);
    }
}

/// A running command, which does not outlive its test.
pub struct Running(pub Child);

impl Running {
    pub fn piped(command: &mut Command) -> Self {
        Self(command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap())
    }

    fn quickly(project: &Project, args: &[&str]) -> Self {
        Self::piped(project.command(["scrape", "--every", "5ms", "--timeout", "2m"]).args(args))
    }

    fn signal(self, name: &str) -> Ran {
        assert!(Command::new("sh").args(["-c", &format!("kill -{name} {}", self.0.id())]).status().unwrap().success());
        self.end()
    }

    pub fn end(mut self) -> Ran {
        let (mut stdout, mut stderr) = (String::new(), String::new());
        self.0.stdout.take().unwrap().read_to_string(&mut stdout).unwrap();
        self.0.stderr.take().unwrap().read_to_string(&mut stderr).unwrap();
        Ran { code: self.0.wait().unwrap().code(), stdout, stderr }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

pub fn wait_until(is_so: impl Fn() -> bool) {
    let start = Instant::now();
    while !is_so() {
        assert!(start.elapsed() < PATIENCE);
        thread::sleep(Duration::from_millis(10));
    }
}

fn column(rows: &[Value], name: &str) -> Value {
    rows.iter().map(|row| row[name].clone()).collect()
}

#[test]
fn it_rides_out_a_restart_and_keeps_all_on_ctrl_c() {
    let (project, server) = (Project::new(), Server::start());
    let scraping = Running::quickly(&project, &[&server.url("/metrics"), "--tag", "commit=abc"]);
    server.next().ok(&process(0, 10));
    server.next().ok(&process(0, 10));
    server.next().ok(&process(0, 25));
    write!(server.next().stream, "HTTP/1.1 200 OK\r\nContent-Length: 9999\r\n\r\n{}", process(0, 26)).unwrap();
    drop(server.next());
    server.next().answer("503 Service Unavailable", "starting");
    server.next().ok("<html>starting</html>");
    server.next().ok(&process(60, 4));
    let _unanswered = server.next();

    // The lake is not locked meanwhile, and the replies of a live command are not taken from it.
    project.write("in/other.prom", "tgi_queue_size 0\n");
    project.ok(["run", "in"]);
    assert_eq!(project.gold("gold_server_metrics").len(), 1);

    scraping.signal("INT").exits(0).says("4 scrapes landed, 4 failed polls").says("503").says("answers again");
    assert_eq!(files_in(&project.path("data/landing/scrape")).len(), 1);
    assert!(project.read("data/landing/manifest.json").contains("\"abc\""));
    project.ok(["run", "--strict"]);
    let intervals = project.gold("gold_server_intervals");
    assert_eq!(column(&intervals, "ttft_count"), json!([0, 15, 4]));
    assert_eq!(column(&intervals, "restarted"), json!([false, false, true]));
    assert!(
        intervals.iter().all(|row| row["target"] == server.url("/metrics") && row["duration_s"].as_f64() > Some(0.0))
    );
    project.ok(["verify"]);
}

#[test]
fn the_next_run_lands_what_a_killed_scrape_had() {
    let (project, server) = (Project::new(), Server::start());
    let scraping = Running::quickly(&project, &[&server.url("/status"), "--tag", "target=gw"]);
    let spooled = || files_in(&project.path("data/spool")).into_iter().find(|(name, _)| name.ends_with(".jsonl"));
    server.next().ok(&gateway(1, 0, json!({})));
    server.next().ok(&gateway(8, 0, json!({})).replace(',', ",\n"));
    wait_until(|| spooled().is_some_and(|(_, bytes)| bytes.iter().filter(|&&byte| byte == b'\n').count() == 2));
    assert_eq!(scraping.signal("KILL").code, None);
    let (name, bytes) = spooled().unwrap();
    project.write(&format!("data/spool/{name}"), [&bytes[..], b"{\"half a rep"].concat());

    project.ok(["run", "--strict"]);
    only(&project.gold("gold_gateway_intervals"), json!({"target": "gw", "admitted": 7}));
    assert!(spooled().is_none());
}

#[test]
fn a_stalled_or_oversized_reply_fails_only_its_own_poll() {
    let (project, [stalled, huge, sound]) = (Project::new(), [(); 3].map(|()| Server::start()));
    let urls = [&stalled, &huge, &sound].map(|server| server.url(""));
    let scraping =
        Running::piped(project.command(["scrape", "--for", "0s", "--timeout", "3s", "--max-mib", "1"]).args(urls));
    sound.next().answer("307 Temporary Redirect\r\nLocation: /metrics/", "");
    sound.next().ok(&process(0, 1));
    huge.next().ok(&"tgi_queue_size 0\n".repeat(70_000));
    let mut request = stalled.next();
    write!(request.stream, "HTTP/1.1 200 OK\r\nContent-Length: 99\r\n\r\ntgi_queue_size 0\n").unwrap();
    scraping.end().exits(0).says("no whole reply within 3s").says("limit of 1 MiB").says("1 scrape landed, 2 failed");
}

#[test]
fn a_redirect_to_another_server_is_not_followed() {
    let (project, server, other) = (Project::new(), Server::start(), Server::start());
    let scraping = Running::quickly(&project, &[&server.url(""), "--for", "0s"]);
    server.next().answer(&format!("302 Found\r\nLocation: {}", other.url("/metrics")), "");
    scraping.end().exits(3).says("not followed").says("nothing was landed");
    assert!(other.requests.try_recv().is_err());
}

#[test]
fn no_credential_reaches_disk_or_terminal() {
    let (project, by_token, by_password) = (Project::new(), Server::start(), Server::start());
    let secrets =
        ["plain-words-only", "hunter2", "bWU6aHVudGVyMg==", "in-the-query", &format!("hf_{}", "aB3".repeat(12))];
    let with_password = format!("http://me:{}@{}/metrics?auth={}", secrets[1], by_password.address, secrets[3]);
    let mut command =
        project.command(["scrape", "--every", "5ms", "--timeout", "2m", &by_token.url(""), &with_password]);
    let scraping = Running::piped(command.env("BENCHLAKE_SCRAPE_TOKEN", secrets[0]));
    let echoes = [
        (&by_token, "Bearer", secrets[0], secrets[4].to_owned()),
        (&by_password, "Basic", secrets[2], secrets[1..4].join(" ")),
    ];
    let _unanswered = echoes.map(|(server, scheme, sent, more)| {
        let request = server.next();
        assert!(request.head.contains(&format!("authorization: {scheme} {sent}")), "{}", request.head);
        request.ok(&format!("{}echo{{a=\"{sent}\",b=\"{more}\"}} 1\n", process(0, 3)));
        server.next()
    });
    // After a kill, the spool is there to be searched too.
    wait_until(|| {
        files_in(&project.path("data/spool")).values().filter(|bytes| bytes.ends_with(b"# EOF\n")).count() == 2
    });
    let ran = scraping.signal("KILL");
    let mut written = Vec::from_iter(files_in(&project.path("")));
    project.ok(["run", "--strict"]);
    written.extend(files_in(&project.path("")));
    for secret in secrets {
        assert!(!format!("{ran:?}").contains(secret));
        for (name, bytes) in &written {
            assert!(
                !name.contains(secret) && !String::from_utf8_lossy(bytes).contains(secret),
                "{secret} is in {name}"
            );
        }
    }
    assert_eq!(column(&project.gold("gold_server_metrics"), "ttft_count"), json!([3, 3]));
}

#[test]
fn wrong_usage_is_refused_without_quoting_the_url() {
    let (project, server) = (Project::new(), Server::start());
    let (url, other) = (server.url("/a"), server.url("/b"));
    let ran = project.benchlake(["scrape", &format!("ftp://me:hunter2@{}", server.address)]).exits(2).says("only http");
    assert!(!ran.stderr.contains("hunter2"));
    project.benchlake(["scrape", &url, &other, "--tag", "target=x"]).exits(2).says("names one server");
    project.benchlake(["scrape", &url, "--every", "0s"]).exits(2).says("from 1ms");
}
