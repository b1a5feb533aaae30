//! What Runpod, Docker, Kubernetes or journald put before a program's line.

use std::borrow::Cow;

use serde::Deserialize;

use super::stamp::{Cursor, Stamp};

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
    json_payload: String,
}

impl Scratch {
    /// A line's prefix and the rest of it, without colour codes.
    pub fn split<'a>(&'a mut self, line: &'a str) -> (Prefix<'a>, &'a str) {
        if let Some(entry) = line.starts_with("{\"log\":").then(|| serde_json::from_str(line).ok()).flatten() {
            return split_docker_entry(&entry, &mut self.json_payload);
        }
        let has_codes = memchr::memchr(ESCAPE as u8, line.as_bytes()).is_some();
        let mut rest = Cursor(if has_codes { without_codes(line, &mut self.plain_line) } else { line });
        let prefix = rest.attempt(timed).or_else(|| rest.attempt(named)).unwrap_or_default();
        let is_export = prefix.collector == Collector::RunpodExport;
        (prefix, rest.0.strip_suffix("\\n").filter(|_| is_export).unwrap_or(rest.0))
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
    let mut time = Cursor(&entry.time);
    let prefix = Prefix {
        collector: Collector::ContainerFile,
        stamp: time.date_time().and_then(|local| Some(Stamp::Utc(local - time.utc_offset()?))),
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
    plain.extend(pieces.map(|piece| {
        let after_code = piece.strip_prefix('[').and_then(|code| code.split_once(|end| ('@'..='~').contains(&end)));
        after_code.map_or(piece, |(_, rest)| rest)
    }));
    plain
}

fn is_name_byte(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_' | b'.')
}

/// `[pod/NAME/CONTAINER] ` or `vllm-1  | `, and any time after it.
fn named<'a>(rest: &mut Cursor<'a>) -> Option<Prefix<'a>> {
    let worker = if rest.eat("[pod/").is_some() {
        rest.until(b']')?
    } else {
        let service = rest.take_while(is_name_byte);
        rest.eat(" ")?;
        rest.skip_spaces();
        rest.eat("|")?;
        service
    };
    rest.eat(" ");
    (!worker.is_empty()).then(|| Prefix { worker: Some(worker), ..rest.attempt(timed).unwrap_or_default() })
}

fn timed<'a>(rest: &mut Cursor<'a>) -> Option<Prefix<'a>> {
    if !rest.0.starts_with(|first: char| first.is_ascii_digit()) {
        return rest.attempt(runpod_console).or_else(|| rest.syslog_stamp().and_then(|stamp| journald(rest, stamp)));
    }
    let local = rest.date_time()?;
    if rest.eat(" | ").is_some() {
        return runpod_export(rest, Stamp::Local(local));
    }
    let stamp = Stamp::Utc(local - rest.utc_offset()?);
    rest.attempt(|rest| container_file(rest, stamp)).or_else(|| rest.attempt(|rest| journald(rest, stamp))).or_else(
        || {
            rest.eat(" ");
            Some(stamped(Collector::Iso, stamp))
        },
    )
}

fn stamped<'a>(collector: Collector, stamp: Stamp) -> Prefix<'a> {
    Prefix { collector, stamp: Some(stamp), ..Prefix::default() }
}

fn runpod_console<'a>(rest: &mut Cursor<'a>) -> Option<Prefix<'a>> {
    let stamp = rest.browser_stamp()?;
    rest.eat(" (")?;
    rest.until(b')')?;
    rest.eat(" ");
    Some(stamped(Collector::RunpodConsole, stamp))
}

/// `info | WORKER | `.
fn runpod_export<'a>(rest: &mut Cursor<'a>, stamp: Stamp) -> Option<Prefix<'a>> {
    rest.take_while(|byte| byte.is_ascii_alphabetic());
    rest.eat(" | ")?;
    let worker = Some(rest.take_while(is_name_byte)).filter(|id| !id.is_empty());
    rest.eat(" |")?;
    rest.eat(" ");
    Some(Prefix { worker, ..stamped(Collector::RunpodExport, stamp) })
}

/// ` stdout F `.
fn container_file<'a>(rest: &mut Cursor<'a>, stamp: Stamp) -> Option<Prefix<'a>> {
    let is_stderr = rest.eat(" stdout ").map(|()| false).or_else(|| rest.eat(" stderr ").map(|()| true))?;
    let is_partial = rest.eat("F").map(|()| false).or_else(|| rest.eat("P").map(|()| true))?;
    rest.eat(" ");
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
    rest.eat(" ");
    Some(Prefix { worker: from_host.get(..host.len() + 1 + unit.len()), ..stamped(Collector::Journald, stamp) })
}
