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

use crate::formats::server::origin::Record;
use crate::formats::server::{gateway, prometheus};
use crate::formats::{self, Tags};
use crate::lake::Access;
use crate::land::{Manifest, settled_manifest};
use crate::pipeline::Pipeline;
use crate::table::Text;
pub use poll::Schedule;
use poll::{Polling, Reply};
use spool::{Kind, Segments, Spool};
pub use target::Target;

/// How one target's polls went.
#[derive(Default, Serialize)]
pub struct Tally {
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
    pipeline: &Pipeline,
    warn: &(dyn Fn(&str) + Sync),
) -> Result<Vec<Tally>> {
    let spool = Spool::create(pipeline.project, tags.clone())?;
    let mut segments = Segments::in_spool(&spool);
    let land = |paths: &[_]| {
        let _lock = pipeline.lake.lock(Access::Write, pipeline.progress)?;
        spool.land(paths, &mut settled_manifest(&*pipeline.lake.landing)?, pipeline)
    };
    let polling = Polling::start(targets, schedule)?;
    let mut tallies: Vec<_> =
        targets.iter().map(|target| Tally { target: target.name.clone(), ..Tally::default() }).collect();

    let collected: Result<()> = std::thread::scope(|scope| {
        // On a thread of its own, so that waiting for the lake's lock delays no poll.
        let (full_segments, to_land) = mpsc::channel();
        scope.spawn(|| {
            for error in to_land.into_iter().filter_map(|segment| land(&[segment]).err()) {
                warn(&format!("{error:#}; landing is tried again at the end"));
            }
        });
        for (index, reply) in polling.replies() {
            let (target, tally) = (&targets[index], &mut tallies[index]);
            match reply.and_then(|reply| storable(reply, target, pipeline, tally)) {
                Ok((record, kind, bytes)) => {
                    if let Some(full) = segments.append(&record, kind, &bytes)? {
                        full_segments.send(full)?;
                    }
                    tally.replies += 1;
                    if tally.failing.take().is_some() {
                        pipeline.progress.note(&format!("{} answers again", target.name));
                    }
                }
                Err(error) => {
                    let cause = target.without_secrets(&format!("{}", error.root_cause())).0;
                    if tally.failing.as_ref() != Some(&cause) {
                        warn(&format!("{}: {cause}", target.name));
                    }
                    (tally.failures, tally.failing) = (tally.failures + 1, Some(cause));
                }
            }
            pipeline.progress.advance(1);
        }
        Ok(())
    });
    let left = spool.segments()?;
    if !left.is_empty() {
        land(&left)?;
    }
    spool.remove()?;
    collected.map(|()| tallies)
}

/// A reply, redacted and with its record, as it goes to disk.
fn storable(reply: Reply, target: &Target, pipeline: &Pipeline, tally: &mut Tally) -> Result<(Record, Kind, Vec<u8>)> {
    let (text, own_secrets) = target.without_secrets(&String::from_utf8_lossy(&reply.body));
    let mut body = Vec::with_capacity(text.len());
    let redactions = pipeline.redactor.copy(&mut text.trim_start_matches('\u{feff}').as_bytes(), &mut body)?;
    let record = Record { target: target.name.clone(), scraped_at: reply.received_at };
    let (kind, bytes) = match formats::recognise(&body).map(|format| format.dataset) {
        Some(dataset) if dataset == prometheus::FORMAT.dataset => {
            (Kind::Metrics, prometheus::recorded(&record, &body)?)
        }
        Some(dataset) if dataset == gateway::FORMAT.dataset => (Kind::Status, gateway::recorded(&record, &body)?),
        _ if body.trim_ascii().is_empty() => bail!("the reply is empty"),
        _ => bail!("the reply is neither Prometheus metrics nor a gateway's status"),
    };
    tally.redactions += own_secrets + redactions.counts.values().sum::<u64>();
    Ok((record, kind, bytes))
}

/// Lands what killed `scrape` commands left. It needs the lake's write lock.
pub fn land_abandoned(manifest: &mut Manifest, pipeline: &Pipeline) -> Result<()> {
    for spool in Spool::abandoned(pipeline.project)? {
        let segments = spool.segments()?;
        if !segments.is_empty() {
            pipeline.progress.note("landing the replies of a scrape that did not finish");
            spool.land(&segments, manifest, pipeline)?;
        }
        spool.remove()?;
    }
    Ok(())
}
