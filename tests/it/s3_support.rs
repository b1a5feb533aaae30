//! A SeaweedFS server of a test's own, and a proxy in front of it that injects faults. Both stay on loopback.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::{StreamExt, TryStreamExt};
use object_store::aws::{AmazonS3, AmazonS3Builder};
use object_store::path::Path;
use object_store::{ObjectStore, ObjectStoreExt};

use crate::support::{Project, Ran};

pub const LAKE: &str = "s3://team/lake";
const KEYS: [(&str, &str); 2] = [("AWS_ACCESS_KEY_ID", "dummy"), ("AWS_SECRET_ACCESS_KEY", "dummysecret")];

/// Gives a client these settings, and none of the developer's own.
pub fn aim(command: &mut Command, port: u16) -> &mut Command {
    for (name, _) in std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with("AWS_")) {
        command.env_remove(name);
    }
    let endpoint = format!("http://127.0.0.1:{port}");
    command.envs(KEYS).envs([
        ("AWS_ENDPOINT_URL", endpoint.as_str()),
        ("AWS_METADATA_ENDPOINT", &endpoint),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("AWS_REGION", "us-east-1"),
        ("AWS_ALLOW_HTTP", "true"),
        ("NO_PROXY", "127.0.0.1"),
    ])
}

#[track_caller]
pub fn wait_until(what: &str, mut is_so: impl FnMut() -> bool) {
    let pause = |_: &_| std::thread::sleep(Duration::from_millis(50));
    assert!((0..2400).inspect(pause).any(|_| is_so()), "gave up waiting until {what}");
}

/// Killed when it is dropped.
pub struct Running(pub Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().ok();
        self.0.wait().ok();
    }
}

/// With the bucket `team`.
pub struct Server {
    pub port: u16,
    client: AmazonS3,
    runtime: tokio::runtime::Runtime,
    _process: Running,
    _folder: tempfile::TempDir,
}

impl Server {
    pub fn start() -> Self {
        let weed = std::env::var_os("BENCHLAKE_TEST_WEED").expect("`make test-services` sets BENCHLAKE_TEST_WEED");
        let folder = tempfile::tempdir().unwrap();
        let mut command = Command::new(weed);
        command.args(["server", "-s3", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-master.telemetry=false"]);
        command.args(["-s3.port.iceberg=0", "-master.volumeSizeLimitMB=64", "-volume.max=100", "-dir=."]);
        let ports = free_ports();
        for (service, pair) in ["s3", "master", "volume", "filer"].into_iter().zip(ports.chunks(2)) {
            command.args([format!("-{service}.port={}", pair[0]), format!("-{service}.port.grpc={}", pair[1])]);
        }
        aim(&mut command, ports[0]).current_dir(folder.path()).stdout(Stdio::null()).stderr(Stdio::null());
        let client = AmazonS3Builder::new().with_endpoint(format!("http://127.0.0.1:{}", ports[0]));
        let client = client.with_access_key_id(KEYS[0].1).with_secret_access_key(KEYS[1].1).with_allow_http(true);
        let server = Self {
            port: ports[0],
            client: client.with_bucket_name("team").build().unwrap(),
            runtime: tokio::runtime::Runtime::new().unwrap(),
            _process: Running(command.spawn().unwrap()),
            _folder: folder,
        };
        wait_until("SeaweedFS listens", || TcpStream::connect(("127.0.0.1", server.port)).is_ok());
        // Writing to the empty key creates the bucket. The reply has no ETag, so the client calls it a failure.
        server.runtime.block_on(server.client.put(&Path::default(), "".into())).ok();
        server.put([("ready".to_owned(), "ready")]);
        server
    }

    pub fn put(&self, objects: impl IntoIterator<Item = (String, impl Into<Vec<u8>>)>) {
        let put = |(key, bytes): (String, Vec<u8>)| async move {
            self.client.put(&Path::parse(key).unwrap(), bytes.into()).await.unwrap();
        };
        let objects = objects.into_iter().map(|(key, bytes)| (key, bytes.into()));
        self.runtime.block_on(futures::stream::iter(objects).for_each_concurrent(8, put));
    }

    #[track_caller]
    pub fn get(&self, key: &str) -> Vec<u8> {
        let get = async { self.client.get(&Path::parse(key).unwrap()).await?.bytes().await };
        self.runtime.block_on(get).unwrap().into()
    }

    pub fn delete(&self, key: &str) {
        self.runtime.block_on(self.client.delete(&Path::parse(key).unwrap())).unwrap();
    }

    /// The ETag of each object below a folder.
    pub fn list(&self, folder: &str) -> BTreeMap<String, String> {
        let listed = self.client.list(Some(&Path::parse(folder).unwrap()));
        self.runtime.block_on(listed.map_ok(|meta| (meta.location.into(), meta.e_tag.unwrap())).try_collect()).unwrap()
    }
}

/// Below the range from which the system gives out ports, so that no connection takes one before the server does.
fn free_ports() -> Vec<u16> {
    let listen = || TcpListener::bind(("127.0.0.1", fastrand::u16(20_000..32_000))).ok();
    let listeners: Vec<_> = std::iter::repeat_with(listen).flatten().take(8).collect();
    listeners.iter().map(|listener| listener.local_addr().unwrap().port()).collect()
}

/// A project folder on [`LAKE`].
pub struct Machine {
    pub project: Project,
    port: u16,
}

impl Machine {
    pub fn new(port: u16) -> Self {
        let project = Project::new();
        project.write("benchlake.toml", format!("lake = \"{LAKE}\"\n"));
        Self { project, port }
    }

    /// With a folder `results` that has one file of so many requests.
    pub fn with_results(port: u16, name: &str, requests: usize) -> Self {
        let machine = Self::new(port);
        machine.project.write(&format!("results/{name}.csv"), requests_csv(name, requests));
        machine
    }

    pub fn command(&self, args: &[&str]) -> Command {
        let mut command = self.project.command(args);
        aim(&mut command, self.port);
        command
    }

    pub fn benchlake(&self, args: &[&str]) -> Ran {
        Ran::of(&mut self.command(args))
    }

    #[track_caller]
    pub fn ok(&self, args: &[&str]) -> Ran {
        self.benchlake(args).exits(0)
    }

    #[track_caller]
    pub fn rows(&self, table: &str) -> u64 {
        rows_in(&self.ok(&["tables", "--json"]), table)
    }
}

pub const BRONZE: &str = "bronze_pulse_coldstart_requests";
pub const SILVER: &str = "silver_coldstart_requests";

/// Another machine finds so many cold-start requests, and nothing wrong.
#[track_caller]
pub fn assert_sound(server: &Server, requests: u64) {
    let reader = Machine::new(server.port);
    reader.ok(&["run"]);
    assert_eq!((reader.rows(BRONZE), reader.rows(SILVER)), (requests, requests));
    reader.ok(&["verify"]);
}

#[track_caller]
pub fn rows_in(tables_as_json: &Ran, table: &str) -> u64 {
    let listed: serde_json::Value = serde_json::from_str(&tables_as_json.stdout).unwrap();
    listed["tables"].as_array().unwrap().iter().find(|found| found["name"] == table).unwrap()["rows"].as_u64().unwrap()
}

/// A Pulse cold-start file. A shorter one of the same endpoint is the start of a longer one.
pub fn requests_csv(endpoint: &str, requests: usize) -> String {
    let row = |n| format!("2026-01-05T10:00:00Z,{endpoint},L4,demo/small,cold,{n},0,{},900,COMPLETED\n", 20_000 + n);
    let rows: String = (0..requests).map(row).collect();
    format!("ts_utc,endpoint_id,gpu,model,kind,cycle,req,delay_ms,exec_ms,status\n{rows}")
}

/// An HTTP request or reply.
#[derive(Clone)]
pub struct Message {
    /// Such as `PUT /team/lake/_lease.json HTTP/1.1`.
    pub line: String,
    headers: Vec<String>,
    body: Vec<u8>,
}

impl Message {
    pub fn is(&self, method: &str, part_of_target: &str) -> bool {
        self.line.starts_with(method) && self.line.contains(part_of_target)
    }

    pub fn is_copy(&self) -> bool {
        self.header("x-amz-copy-source").is_some()
    }

    /// The first key of a batch delete.
    pub fn key_to_delete(&self) -> Option<&str> {
        if !self.is("POST", "?delete") {
            return None;
        }
        let (_, rest) = std::str::from_utf8(&self.body).ok()?.split_once("<Key>")?;
        Some(rest.split_once("</Key>")?.0)
    }

    pub fn is_change(&self) -> bool {
        !self.is("GET", "") && !self.is("HEAD", "")
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        let mut headers = self.headers.iter().filter_map(|header| header.split_once(": "));
        headers.find(|(found, _)| found.eq_ignore_ascii_case(name)).map(|(_, value)| value)
    }

    fn read(stream: &TcpStream, has_body: bool) -> Option<Self> {
        let mut input = BufReader::new(stream);
        let mut lines = input.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let mut message = Self { line: lines.next()?, headers: lines.collect(), body: Vec::new() };
        let length = message.header("content-length").filter(|_| has_body);
        message.body.resize(length.map_or(0, |length| length.parse().unwrap()), 0);
        input.read_exact(&mut message.body).ok()?;
        while message.header("transfer-encoding").is_some() && !message.body.ends_with(b"\r\n0\r\n\r\n") {
            input.read_until(b'\n', &mut message.body).ok().filter(|&read| read > 0)?;
        }
        Some(message)
    }

    fn to_bytes(&self) -> Vec<u8> {
        [format!("{}\r\n{}\r\n\r\n", self.line, self.headers.join("\r\n")).as_bytes(), &self.body].concat()
    }

    /// The reply, as the last on its connection.
    pub fn send(&self, port: u16) -> Option<Vec<u8>> {
        let mut server = TcpStream::connect(("127.0.0.1", port)).ok()?;
        server.write_all(&self.to_bytes()).ok()?;
        let mut reply = Self::read(&server, !self.is("HEAD", ""))?;
        reply.headers.push("connection: close".into());
        Some(reply.to_bytes())
    }
}

pub enum Fault {
    None,
    /// The server never sees the request. A status, and S3's code for it.
    Refuse(u16, &'static str),
    /// The server acts, and the client is told that it failed.
    FailAfterwards,
    /// The server acts, and the connection closes.
    LoseReply,
    CutReply,
    /// The client is told that it succeeded, whatever its condition.
    Accept,
    /// The server never sees the request, and the client gets `200 OK` with this body.
    Answer(String),
}

pub struct Proxy {
    pub port: u16,
    requests: Arc<Mutex<Vec<Message>>>,
}

impl Proxy {
    pub fn start(server_port: u16, fault: impl Fn(&Message) -> Fault + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let proxy = Self { port: listener.local_addr().unwrap().port(), requests: Arc::default() };
        let requests = proxy.requests.clone();
        let serve = Arc::new(move |mut client: TcpStream| {
            let Some(request) = Message::read(&client, true) else { return };
            requests.lock().unwrap().push(request.clone());
            client.write_all(&reply(&request, fault(&request), server_port)).ok();
        });
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let serve = serve.clone();
                std::thread::spawn(move || serve(client));
            }
        });
        proxy
    }

    /// Those since the last call.
    pub fn take_requests(&self) -> Vec<Message> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

fn error_xml(code: &str) -> String {
    format!("<?xml version=\"1.0\"?>\n<Error><Code>{code}</Code><Message>injected</Message></Error>")
}

fn reply(request: &Message, fault: Fault, server_port: u16) -> Vec<u8> {
    let made_up = |status: u16, body: &str| {
        let headers = format!("etag: \"1\"\r\nconnection: close\r\ncontent-length: {}", body.len());
        format!("HTTP/1.1 {status} Injected\r\n{headers}\r\n\r\n{body}").into_bytes()
    };
    let mut real = match fault {
        Fault::Refuse(status, code) => return made_up(status, &error_xml(code)),
        Fault::Accept => return made_up(200, ""),
        Fault::Answer(body) => return made_up(200, &body),
        _ => request.send(server_port).unwrap_or_default(),
    };
    match fault {
        Fault::FailAfterwards => return made_up(500, &error_xml("InternalError")),
        Fault::LoseReply => real.clear(),
        Fault::CutReply => real.truncate(real.len().saturating_sub(20)),
        _ => {}
    }
    real
}
