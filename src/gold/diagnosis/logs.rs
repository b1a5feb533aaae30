//! What a server's log says of the runs that were joined to it.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::evidence::{EvidenceKind, RunEvidence};
use super::readings::{Place, Reading, ServerRecord};
use crate::lake::FileId;
use crate::silver::join::{Window, Windows};
use crate::silver::loadtest::unlabelled::from_json;
use crate::silver::logs::stats::EngineStats;
use crate::silver::served::RunServer;
use crate::silver::served::reports::{Engines, Report, Stretches};
use crate::stats::ratio;
use crate::step::Inputs;
use crate::table::Text;

/// The arguments that limit how many requests an engine runs at once.
const RUNNING_LIMITS: [&str; 3] = ["max_num_seqs", "max_running_requests", "slots"];
/// SGLang logs nothing while it is idle, so a reading stands for no longer than this, or than the log's period.
const LONGEST_READING_S: f64 = 10.0;
/// vLLM's hit rate is rounded. One that falls by more is still forgetting earlier runs.
const HIT_RATE_NOISE: f64 = 0.02;

/// By `run_id`.
pub fn records(inputs: &Inputs) -> Result<HashMap<Text, ServerRecord>> {
    let links = inputs.rows::<RunServer>()?;
    let mut accounts = links.iter().map(|_| LoggedRun::default()).collect_vec();
    let by_file = (0..links.len()).filter(|&run| links[run].has_reports).into_group_map_by(|&run| file_of(&links[run]));
    inputs.scan_files::<EngineStats>(|file, rows| {
        let Some(runs) = by_file.get(&file.id()) else { return Ok(()) };
        let by_uptime =
            runs.iter().copied().into_group_map_by(|&run| (links[run].worker_id.clone(), links[run].source_line));
        let mut servers = Stretches::of(by_uptime.into_iter().map(|(start, runs)| (start, Server::of(&runs, &links))));
        for row in rows {
            let report = Report::of(&row);
            if let Some(server) = servers.holding(&report) {
                server.read(&file.path, &report, &row, &mut accounts);
            }
        }
        Ok(())
    })?;
    links.iter().zip(accounts).map(|(link, account)| Ok((link.run_id.clone(), account.record(link)?))).collect()
}

fn file_of(link: &RunServer) -> FileId {
    FileId { path: link.source_file.clone(), sha256: link.source_sha256.clone() }
}

fn window_of(link: &RunServer) -> Window {
    Window::between(link.from_utc, link.to_utc).unwrap_or(Window::ALWAYS)
}

/// One start of a server, while its lines are read.
struct Server {
    last_line: i64,
    period_s: f64,
    runs: Windows,
    engines: Engines,
    /// Each engine's latest line, with its time.
    latest: Vec<(f64, EngineStats)>,
    latest_at: Option<f64>,
}

impl Server {
    fn of(runs: &[usize], links: &[RunServer]) -> Self {
        let RunServer { last_line, period_s, .. } = links[runs[0]];
        Self {
            last_line,
            period_s: period_s.map_or(LONGEST_READING_S, |period_s| LONGEST_READING_S.max(period_s as f64)),
            runs: Windows::of(runs.iter().map(|&run| (window_of(&links[run]), run))),
            engines: Engines::new(period_s),
            latest: Vec::new(),
            latest_at: None,
        }
    }

    fn read(&mut self, file: &Text, report: &Report, row: &EngineStats, accounts: &mut [LoggedRun]) {
        let Some(placed) = self.engines.place(report).filter(|_| row.source_line <= self.last_line) else { return };
        let at = placed.covers.to;
        // The engines of one server each write a line at about the same moment, and together stand for one period.
        let since_last = self.latest_at.replace(at).map_or(f64::INFINITY, |latest| (at - latest).max(0.0));
        let lasted_s = since_last.min(if row.kind == "interval" { placed.covers.length() } else { self.period_s });
        self.latest.resize_with(self.latest.len().max(placed.engine + 1), Default::default);
        self.latest[placed.engine] = (at, row.clone());
        for run in self.runs.meeting(Window::instant(at), usize::MAX) {
            accounts[run].add(row, &self.reading(file, row.source_line, at), lasted_s);
        }
    }

    /// Of all engines together, and the fullest of their caches.
    fn reading(&self, file: &Text, line: i64, at: f64) -> Reading {
        let current = || self.latest.iter().filter(|(own, _)| at - own <= self.period_s).map(|(_, row)| row);
        Reading {
            place: Place { file: file.clone(), line },
            running: current().filter_map(|row| row.running).reduce(i64::saturating_add),
            waiting: current().filter_map(|row| row.waiting).reduce(i64::saturating_add),
            kv_cache_usage: current().filter_map(|row| row.kv_cache_usage).reduce(f64::max),
        }
    }
}

#[derive(Default)]
struct LoggedRun {
    record: ServerRecord,
    lines: Option<(i64, i64)>,
    /// The first and the latest.
    hit_rates: Option<(f64, f64)>,
    new_tokens: f64,
    cached_tokens: f64,
}

impl LoggedRun {
    fn add(&mut self, row: &EngineStats, reading: &Reading, lasted_s: f64) {
        self.record.readings.add(reading, lasted_s);
        self.record.preemptions =
            self.record.preemptions.into_iter().chain(row.preemptions).reduce(i64::saturating_add);
        self.lines = Some((self.lines.map_or(row.source_line, |(first, _)| first), row.source_line));
        if let Some(rate) = row.prefix_cache_hit_rate {
            self.hit_rates = Some((self.hit_rates.map_or(rate, |(first, _)| first), rate));
        }
        if let Some((new, cached)) = row.new_tokens.zip(row.cached_tokens) {
            self.new_tokens += new as f64;
            self.cached_tokens += cached as f64;
        }
    }

    fn record(self, link: &RunServer) -> Result<ServerRecord> {
        let (mut tags, settings) = (from_json(&link.tags)?, from_json(&link.settings)?);
        let copies: i64 = tags
            .get("dp")
            .filter(|_| !settings.contains_key(RUNNING_LIMITS[1]))
            .and_then(|dp| dp.parse().ok())
            .unwrap_or(1);
        let limit = RUNNING_LIMITS.iter().find_map(|key| settings.get(*key)?.parse::<i64>().ok());
        let recent_hit_rate =
            self.hit_rates.filter(|(first, last)| *last >= first - HIT_RATE_NOISE).map(|(_, last)| last);
        let stretch = |kind, lines| RunEvidence {
            worker_id: link.worker_id.clone(),
            ..RunEvidence::of(kind, link.joined_by, &file_of(link), lines, window_of(link))
        };
        let boot = link.boot_line.map(|line| stretch(EvidenceKind::Boot, (line, line)));
        Ok(ServerRecord {
            joined_by: link.joined_by,
            is_shared: link.is_shared,
            engine: tags.remove("engine").map(Text::from),
            prefix_cache_hit_rate: ratio(self.cached_tokens, self.cached_tokens + self.new_tokens).or(recent_hit_rate),
            running_limit: limit.map(|limit| limit.saturating_mul(copies)),
            evidence: boot.into_iter().chain(self.lines.map(|lines| stretch(EvidenceKind::Log, lines))).collect(),
            ..self.record
        })
    }
}
