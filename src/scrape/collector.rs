//! Takes the replies of polls: redacts, spools and counts them.

use std::path::PathBuf;
use std::sync::mpsc::Sender;

use anyhow::{Result, bail};
use serde::Serialize;

use super::gpus;
use super::poll::{Polling, Reply, Subject};
use super::spool::{ReplyKind, Segments};
use super::target::Target;
use crate::formats;
use crate::formats::server::origin::ScrapeRecord;
use crate::formats::server::{gateway, prometheus};
use crate::pipeline::Workspace;
use crate::redact::Redactor;
use crate::table::Text;

/// How one target's polls went.
#[derive(Default, Serialize)]
pub struct PollCounts {
    pub target: Text,
    pub replies: u64,
    pub failures: u64,
    pub redactions: u64,
    /// Why the latest poll failed.
    pub failing: Option<String>,
}

pub struct Counts {
    /// In the order of the targets.
    pub servers: Vec<PollCounts>,
    pub gpus: PollCounts,
}

impl Counts {
    pub(super) fn none_yet(targets: &[Target]) -> Self {
        let of = |target: Text| PollCounts { target, ..PollCounts::default() };
        Self { servers: targets.iter().map(|target| of(target.name.clone())).collect(), gpus: of(gpus::PROGRAM.into()) }
    }
}

pub struct Collector<'a> {
    pub targets: &'a [Target],
    pub workspace: &'a Workspace<'a>,
    /// Hears of each new failure.
    pub warn: &'a (dyn Fn(&str) + Sync),
    pub segments: Segments<'a>,
    pub full_segments: Sender<PathBuf>,
    pub counts: &'a mut Counts,
}

impl Collector<'_> {
    /// Returns when the polls have ended.
    pub fn take_all(&mut self, polling: Polling) -> Result<()> {
        polling.replies().try_for_each(|(subject, reply)| self.take(subject, reply))
    }

    fn take(&mut self, subject: Subject, reply: Result<Reply>) -> Result<()> {
        let redactor = &*self.workspace.redactor;
        let (counts, stored) = match subject {
            Subject::Server(index) => {
                let target = &self.targets[index];
                let stored = reply.and_then(|reply| server_reply(reply, target, redactor));
                let cause = |error: anyhow::Error| target.redacted(&error.root_cause().to_string(), redactor);
                (&mut self.counts.servers[index], stored.map_err(cause))
            }
            Subject::Gpus => {
                let stored = reply.and_then(|reply| gpu_reply(reply, redactor));
                (&mut self.counts.gpus, stored.map_err(|error| redactor.text(&error.to_string())))
            }
        };
        match stored {
            Ok(RedactedReply { record, kind, bytes, redactions }) => {
                if let Some(full) = self.segments.append(&record, kind, &bytes)? {
                    self.full_segments.send(full)?;
                }
                counts.replies += 1;
                counts.redactions += redactions;
                if counts.failing.take().is_some() {
                    self.workspace.progress.note(&format!("{} answers again", counts.target));
                }
            }
            Err(cause) => {
                if counts.failing.as_ref() != Some(&cause) {
                    (self.warn)(&format!("{}: {cause}", counts.target));
                }
                counts.failures += 1;
                counts.failing = Some(cause);
            }
        }
        self.workspace.progress.advance(1);
        Ok(())
    }
}

/// A reply as it goes to disk.
struct RedactedReply {
    record: ScrapeRecord,
    kind: ReplyKind,
    bytes: Vec<u8>,
    redactions: u64,
}

fn server_reply(reply: Reply, target: &Target, redactor: &Redactor) -> Result<RedactedReply> {
    let (text, own_secrets) = target.without_secrets(&String::from_utf8_lossy(&reply.body));
    let (body, redactions) = redacted(text.trim_start_matches('\u{feff}'), redactor)?;
    let record = ScrapeRecord { target: target.name.clone(), scraped_at: reply.received_at };
    let (kind, bytes) = match formats::recognise(&body).map(|format| format.dataset) {
        Some(dataset) if dataset == prometheus::FORMAT.dataset => {
            (ReplyKind::Metrics, prometheus::recorded(&record, &body)?)
        }
        Some(dataset) if dataset == gateway::FORMAT.dataset => (ReplyKind::Status, gateway::recorded(&record, &body)?),
        _ if body.trim_ascii().is_empty() => bail!("the reply is empty"),
        _ => bail!("the reply is neither Prometheus metrics nor a gateway's status"),
    };
    Ok(RedactedReply { record, kind, bytes, redactions: own_secrets + redactions })
}

fn gpu_reply(reply: Reply, redactor: &Redactor) -> Result<RedactedReply> {
    let csv = gpus::stamped(&String::from_utf8_lossy(&reply.body), reply.received_at)?;
    let (bytes, redactions) = redacted(&csv, redactor)?;
    let is_telemetry = formats::gpu::FORMATS.iter().any(|format| (format.recognise)(&bytes));
    if !is_telemetry {
        bail!("its answer has none of the columns that were asked for");
    }
    let record = ScrapeRecord { target: gpus::PROGRAM.into(), scraped_at: reply.received_at };
    Ok(RedactedReply { record, kind: ReplyKind::Gpus, bytes, redactions })
}

/// With the number of redactions.
fn redacted(text: &str, redactor: &Redactor) -> Result<(Vec<u8>, u64)> {
    let mut clean = Vec::with_capacity(text.len());
    let redactions = redactor.copy(&mut text.as_bytes(), &mut clean)?;
    Ok((clean, redactions.counts.values().sum()))
}
