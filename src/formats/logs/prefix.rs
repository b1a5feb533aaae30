//! What Runpod, Docker, Kubernetes, journald or a cluster's launcher put before a program's line.

use std::borrow::Cow;

use serde::Deserialize;

use super::cursor::Cursor;
use super::header::Level;
use super::json_line;
use super::stamp::Stamp;

const ESCAPE: char = '\x1b';

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Collector {
    #[default]
    None,
    RunpodConsole,
    RunpodExport,
    /// An RFC 3339 time, as `docker logs -t` writes it.
    Iso,
    ContainerFile,
    Journald,
}

impl Collector {
    pub fn ts_format(self) -> &'static str {
        match self {
            Self::None => "none",
            Self::RunpodConsole => "console",
            Self::RunpodExport => "pipe",
            Self::Iso => "iso",
            Self::ContainerFile => "container",
            Self::Journald => "journald",
        }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Prefix<'a> {
    pub collector: Collector,
    pub stamp: Option<Stamp>,
    pub worker: Option<&'a str>,
    pub is_stderr: bool,
    /// The next line of the same stream goes on where this one stops.
    pub is_partial: bool,
}

/// Room for the rare line that must be rewritten before it is read.
#[derive(Default)]
pub struct Scratch {
    plain_line: String,
    text_of_json: String,
}

impl Scratch {
    /// A line's prefix and the rest of it, as text without colour codes.
    pub fn split<'a>(&'a mut self, line: &'a str) -> (Prefix<'a>, &'a str) {
        let (prefix, payload) = split_prefix(line, &mut self.plain_line);
        if payload.ends_with('}')
            && let Some(text) = json_line::as_text(payload, &mut self.text_of_json)
        {
            return (prefix, text);
        }
        (prefix, payload)
    }
}

#[inline]
fn split_prefix<'a>(line: &'a str, plain: &'a mut String) -> (Prefix<'a>, &'a str) {
    if line.starts_with("{\"log\":")
        && let Ok(entry) = serde_json::from_str(line)
    {
        return split_docker_entry(&entry, plain);
    }
    let has_codes = memchr::memchr(ESCAPE as u8, line.as_bytes()).is_some();
    let mut rest = Cursor(if has_codes { without_codes(line, plain) } else { line });
    let prefix = rest.attempt(timed).or_else(|| rest.attempt(named)).unwrap_or_default();
    match prefix.collector {
        Collector::RunpodExport => (prefix, rest.0.strip_suffix("\\n").unwrap_or(rest.0)),
        _ => (prefix, rest.0),
    }
}

#[derive(Deserialize)]
struct DockerEntry<'a> {
    log: String,
    #[serde(borrow, default)]
    stream: Cow<'a, str>,
    #[serde(borrow, default)]
    time: Cow<'a, str>,
}

fn split_docker_entry<'a>(entry: &DockerEntry, payload: &'a mut String) -> (Prefix<'a>, &'a str) {
    let prefix = Prefix {
        collector: Collector::ContainerFile,
        stamp: Cursor(&entry.time).zoned_stamp(),
        worker: None,
        is_stderr: entry.stream == "stderr",
        is_partial: !entry.log.ends_with('\n'),
    };
    (prefix, without_codes(entry.log.trim_end_matches(['\r', '\n']), payload))
}

fn without_codes<'a>(text: &str, plain: &'a mut String) -> &'a str {
    plain.clear();
    let mut pieces = text.split(ESCAPE);
    plain.extend(pieces.next());
    plain.extend(pieces.map(|piece| after_code(piece).unwrap_or(piece)));
    plain
}

/// What follows `[1;36m`.
fn after_code(text: &str) -> Option<&str> {
    let (_, rest) = text.strip_prefix('[')?.split_once(|end| ('@'..='~').contains(&end))?;
    Some(rest)
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

/// A worker's name, and any time after it.
fn named<'a>(rest: &mut Cursor<'a>) -> Option<Prefix<'a>> {
    let worker = if rest.skip("[pod/") {
        rest.until(b']')?
    } else {
        rest.attempt(compose_service).or_else(|| rest.attempt(task_or_host)).or_else(|| searched_file(rest))?
    };
    if worker.is_empty() {
        return None;
    }
    rest.skip(" ");
    Some(Prefix { worker: Some(worker), ..rest.attempt(timed).unwrap_or_default() })
}

/// `vllm-1  |`. A logging format may have its level there.
fn compose_service<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    let service = rest.take_while(is_name_byte);
    rest.eat(" ")?;
    rest.skip_spaces();
    rest.eat("|")?;
    if Level::read_name(&mut Cursor(service)).is_some() { None } else { Some(service) }
}

/// ` 3: ` of `srun --label`, or `gpu01: ` of pdsh. A logger's name has capitals, dots between letters, or no number.
fn task_or_host<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    rest.skip_spaces();
    let name =
        rest.take_while(|byte| byte.is_ascii_lowercase() || byte.is_ascii_digit() || matches!(byte, b'-' | b'.'));
    rest.eat(":")?;
    let is_address = name.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.');
    let is_host = !name.contains('.') && name.bytes().any(|byte| byte.is_ascii_digit());
    if (is_address || is_host) && (rest.0.is_empty() || rest.0.starts_with(' ')) { Some(name) } else { None }
}

/// `run1/server.log:`, as grep writes it for several files.
fn searched_file<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    let path = rest.take_while(|byte| is_name_byte(byte) || byte == b'/');
    rest.eat(":")?;
    if [".log", ".out", ".err", ".txt"].iter().any(|ending| path.ends_with(ending)) { Some(path) } else { None }
}

fn timed<'a>(rest: &mut Cursor<'a>) -> Option<Prefix<'a>> {
    if !rest.0.starts_with(|first: char| first.is_ascii_digit()) {
        if let Some(prefix) = rest.attempt(runpod_console) {
            return Some(prefix);
        }
        let stamp = rest.syslog_stamp()?;
        return journald(rest, stamp);
    }
    let local = rest.date_time()?;
    if rest.skip(" | ") {
        return runpod_export(rest, Stamp::Local(local));
    }
    let stamp = Stamp::Utc(local - rest.utc_offset()?);
    if let Some(prefix) = rest.attempt(|rest| container_file(rest, stamp)) {
        return Some(prefix);
    }
    if let Some(prefix) = rest.attempt(|rest| journald(rest, stamp)) {
        return Some(prefix);
    }
    rest.skip(" ");
    Some(stamped(Collector::Iso, stamp))
}

fn stamped<'a>(collector: Collector, stamp: Stamp) -> Prefix<'a> {
    Prefix { collector, stamp: Some(stamp), ..Prefix::default() }
}

fn runpod_console<'a>(rest: &mut Cursor<'a>) -> Option<Prefix<'a>> {
    let stamp = rest.browser_stamp()?;
    rest.eat(" (")?;
    rest.until(b')')?;
    rest.skip(" ");
    Some(stamped(Collector::RunpodConsole, stamp))
}

/// `info | WORKER | `. A logging format of the same shape has its level in capitals.
fn runpod_export<'a>(rest: &mut Cursor<'a>, stamp: Stamp) -> Option<Prefix<'a>> {
    rest.take_while(|byte| byte.is_ascii_lowercase());
    rest.eat(" | ")?;
    let worker = match rest.take_while(is_name_byte) {
        "" => None,
        id => Some(id),
    };
    rest.eat(" |")?;
    rest.skip(" ");
    Some(Prefix { worker, ..stamped(Collector::RunpodExport, stamp) })
}

/// ` stdout F `.
fn container_file<'a>(rest: &mut Cursor<'a>, stamp: Stamp) -> Option<Prefix<'a>> {
    let is_stderr = rest.skip(" stderr ");
    if !is_stderr {
        rest.eat(" stdout ")?;
    }
    let is_partial = rest.skip("P");
    if !is_partial {
        rest.eat("F")?;
    }
    rest.skip(" ");
    Some(Prefix { is_stderr, is_partial, ..stamped(Collector::ContainerFile, stamp) })
}

/// ` HOST UNIT[PID]: `. The pid is no part of the worker, since a server has several.
fn journald<'a>(rest: &mut Cursor<'a>, stamp: Stamp) -> Option<Prefix<'a>> {
    rest.eat(" ")?;
    let from_host = rest.0;
    let host = rest.take_while(is_name_byte);
    rest.eat(" ")?;
    let unit = rest.take_while(|byte| is_name_byte(byte) || matches!(byte, b'@' | b'/'));
    rest.eat("[")?;
    rest.take_while(|byte| byte.is_ascii_digit());
    rest.eat("]:")?;
    rest.skip(" ");
    Some(Prefix { worker: from_host.get(..host.len() + 1 + unit.len()), ..stamped(Collector::Journald, stamp) })
}
