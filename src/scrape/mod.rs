//! Polls servers into the landing.
//!
//! Replies are redacted in memory and appended to a spool, whose files are landed as they fill up and at the end. So
//! the lake is locked only for moments, and what a killed command had collected is still on disk.

mod poll;
mod spool;
mod target;

use std::sync::mpsc;

use anyhow::{Result, bail};
use serde::Serialize;

use crate::formats::server::origin::ScrapeRecord;
use crate::formats::server::{gateway, prometheus};
use crate::formats::{self, Tags};
use crate::land::Landing;
use crate::pipeline::Workspace;
use crate::redact::Redactor;
use crate::table::Text;
pub use poll::Schedule;
use poll::{Polling, Reply};
use spool::{ReplyKind, Segments, Spool};
pub use target::Target;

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

/// Polls until the schedule ends or the user interrupts, and lands the replies. `warn` hears of each new failure.
pub fn scrape(
    targets: &[Target],
    schedule: Schedule,
    tags: &Tags,
    workspace: &Workspace,
    warn: &(dyn Fn(&str) + Sync),
) -> Result<Vec<PollCounts>> {
    let spool = Spool::create(workspace.project, tags, &workspace.redactor)?;
    let mut segments = Segments::in_spool(&spool);
    let land = |paths: &[_]| {
        let lock = workspace.lock()?;
        spool.land(paths, &mut workspace.open_landing(&lock)?, workspace)
    };
    let polling = Polling::start(targets, schedule)?;
    let mut all_counts: Vec<_> =
        targets.iter().map(|target| PollCounts { target: target.name.clone(), ..PollCounts::default() }).collect();

    let collected: Result<()> = std::thread::scope(|scope| {
        // On a thread of its own, so that waiting for the lake's lock delays no poll.
        let (full_segments, to_land) = mpsc::channel();
        scope.spawn(|| {
            for error in to_land.into_iter().filter_map(|segment| land(&[segment]).err()) {
                warn(&format!("{error:#}; landing is tried again at the end"));
            }
        });
        for (index, reply) in polling.replies() {
            let (target, counts) = (&targets[index], &mut all_counts[index]);
            match reply.and_then(|reply| redact(reply, target, &workspace.redactor)) {
                Ok(RedactedReply { record, kind, bytes, redactions }) => {
                    if let Some(full) = segments.append(&record, kind, &bytes)? {
                        full_segments.send(full)?;
                    }
                    counts.replies += 1;
                    counts.redactions += redactions;
                    if counts.failing.take().is_some() {
                        workspace.progress.note(&format!("{} answers again", target.name));
                    }
                }
                Err(error) => {
                    let cause = target.redacted(&error.root_cause().to_string(), &workspace.redactor);
                    if counts.failing.as_ref() != Some(&cause) {
                        warn(&format!("{}: {cause}", target.name));
                    }
                    counts.failures += 1;
                    counts.failing = Some(cause);
                }
            }
            workspace.progress.advance(1);
        }
        Ok(())
    });
    let left = spool.segments()?;
    if !left.is_empty() {
        land(&left)?;
    }
    spool.remove()?;
    collected.map(|()| all_counts)
}

/// A reply as it goes to disk.
struct RedactedReply {
    record: ScrapeRecord,
    kind: ReplyKind,
    bytes: Vec<u8>,
    redactions: u64,
}

fn redact(reply: Reply, target: &Target, redactor: &Redactor) -> Result<RedactedReply> {
    let (text, own_secrets) = target.without_secrets(&String::from_utf8_lossy(&reply.body));
    let mut body = Vec::with_capacity(text.len());
    let redactions = redactor.copy(&mut text.trim_start_matches('\u{feff}').as_bytes(), &mut body)?;
    let record = ScrapeRecord { target: target.name.clone(), scraped_at: reply.received_at };
    let (kind, bytes) = match formats::recognise(&body).map(|format| format.dataset) {
        Some(dataset) if dataset == prometheus::FORMAT.dataset => {
            (ReplyKind::Metrics, prometheus::recorded(&record, &body)?)
        }
        Some(dataset) if dataset == gateway::FORMAT.dataset => (ReplyKind::Status, gateway::recorded(&record, &body)?),
        _ if body.trim_ascii().is_empty() => bail!("the reply is empty"),
        _ => bail!("the reply is neither Prometheus metrics nor a gateway's status"),
    };
    Ok(RedactedReply { record, kind, bytes, redactions: own_secrets + redactions.counts.values().sum::<u64>() })
}

/// Lands what killed `scrape` commands left.
pub fn land_abandoned(landing: &mut Landing, workspace: &Workspace) -> Result<()> {
    for spool in Spool::abandoned(workspace.project)? {
        let segments = spool.segments()?;
        if !segments.is_empty() {
            workspace.progress.note("landing the replies of a scrape that did not finish");
            spool.land(&segments, landing, workspace)?;
        }
        spool.remove()?;
    }
    Ok(())
}
