//! Polls servers into the landing.
//!
//! Replies are redacted in memory and appended to a spool, whose files are landed as they fill up and at the end. So
//! the lake is locked only for moments, and what a killed command had collected is still on disk.

mod collector;
mod command;
pub mod gpus;
mod poll;
pub mod results;
mod spool;
mod target;

use std::ffi::OsString;
use std::path::PathBuf;
use std::sync::mpsc;
use std::time::Duration;

use anyhow::{Result, anyhow};
use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::formats::Tags;
use crate::land::Landing;
use crate::pipeline::Workspace;
use collector::Collector;
pub use collector::Counts;
pub use command::NotStarted;
use command::RunningCommand;
use poll::Polling;
pub use poll::Schedule;
pub use spool::unique_name;
use spool::{Segments, Spool};
pub use target::Target;

/// What shells report for a command that Ctrl-C ended.
const INTERRUPTED: i32 = 130;

pub struct Scrape<'a> {
    pub targets: &'a [Target],
    /// The `nvidia-smi` to ask at each poll.
    pub gpu_program: Option<PathBuf>,
    pub schedule: Schedule,
    pub tags: &'a Tags,
    pub workspace: &'a Workspace<'a>,
    /// Hears of each new failure.
    pub warn: &'a (dyn Fn(&str) + Sync),
}

pub struct Accompanied {
    /// The command's exit status, if it ran.
    pub status: Option<u8>,
    /// An error here did not disturb a command that had started.
    pub scraped: Result<Counts>,
}

impl Scrape<'_> {
    /// Polls until the schedule ends or a signal comes, and lands the replies. A second signal ends the process.
    pub fn alone(&self) -> Result<Counts> {
        self.collect_and_land(|collector| {
            let mut signals = Signals::new([SIGINT, SIGTERM])?;
            let polling = self.poll(self.schedule)?;
            let stopper = polling.stopper();
            std::thread::spawn(move || {
                let mut signals = signals.forever();
                signals.next();
                stopper.stop();
                signals.next();
                std::process::exit(INTERRUPTED);
            });
            collector.take_all(polling)
        })
    }

    /// Polls before a command starts, while it runs and after it has ended, and lands the replies.
    pub fn around(&self, program: &OsString, arguments: &[OsString]) -> Accompanied {
        let once = Schedule { length: Some(Duration::ZERO), ..self.schedule };
        let mut status = None;
        let scraped = self.collect_and_land(|collector| {
            collector.take_all(self.poll(once)?)?;
            let polling = self.poll(Schedule { first_after: self.schedule.every, ..self.schedule })?;
            let stopper = polling.stopper();
            let command = RunningCommand::start(program, arguments)?;
            let waiting = std::thread::spawn(move || {
                let status = command.wait();
                stopper.stop();
                status
            });
            let collected = collector.take_all(polling);
            status = Some(waiting.join().map_err(|_| anyhow!("internal error: the command was not waited for"))??);
            collected?;
            collector.take_all(self.poll(once)?)
        });
        Accompanied { status, scraped }
    }

    fn poll(&self, schedule: Schedule) -> Result<Polling> {
        Polling::start(self.targets, self.gpu_program.clone(), schedule)
    }

    /// Lands what was collected even if collecting then failed.
    fn collect_and_land(&self, collect: impl FnOnce(&mut Collector) -> Result<()>) -> Result<Counts> {
        let Self { targets, workspace, warn, .. } = *self;
        let spool = Spool::create(workspace.project, self.tags, &workspace.redactor)?;
        let land = |paths: &[_]| {
            let lock = workspace.lock()?;
            spool.land(paths, &mut workspace.open_landing(&lock)?, workspace)
        };
        let mut counts = Counts::none_yet(targets);
        let collected = std::thread::scope(|scope| {
            // On a thread of its own, so that waiting for the lake's lock delays no poll.
            let (full_segments, to_land) = mpsc::channel();
            scope.spawn(|| {
                for error in to_land.into_iter().filter_map(|segment| land(&[segment]).err()) {
                    warn(&format!("{error:#}; landing is tried again at the end"));
                }
            });
            let segments = Segments::in_spool(&spool);
            collect(&mut Collector { targets, workspace, warn, segments, full_segments, counts: &mut counts })
        });
        let left = spool.segments()?;
        if !left.is_empty() {
            land(&left)?;
        }
        spool.remove()?;
        collected.map(|()| counts)
    }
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
