//! Behind the tables of boots.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;

use super::lineage::Lineage;
use super::rows::{Rows, in_file_such_that, such_that};
use super::tracer::Tracer;
use crate::formats::logs::event::Event;
use crate::gold::logs::anatomy::Anatomy;
use crate::gold::logs::boot_summary::BootSummary;
use crate::gold::logs::engine_boots::EngineBoot;
use crate::gold::logs::worker_boot_phases::WorkerBootPhases;
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::series::Phase;
use crate::silver::logs::events::LogEvent;
use crate::table::{Text, View, view};

pub const LINEAGES: &[Lineage] = &[
    (EngineBoot::TABLE, |tracer, rows| {
        events(tracer, rows, |boot: EngineBoot| {
            (((boot.source_file, boot.source_sha256), boot.worker_id), boot.source_line)
        })
    }),
    (WorkerBootPhases::TABLE, |tracer, rows| {
        events(tracer, rows, |boot: WorkerBootPhases| {
            (((boot.source_file, boot.source_sha256), boot.worker_id), boot.source_line)
        })
    }),
    (BootSummary::TABLE, |tracer, rows| {
        let rows = rows.typed::<BootSummary>()?;
        tracer.follow(EngineBoot::TABLE, "boots", &such_that(|boot| rows.iter().any(|row| row.is_over(boot))))
    }),
    (Anatomy::TABLE, anatomy),
];

/// A log's path and sha256, and a worker in it.
type Worker = ((Text, Text), Option<Text>);

view! { struct Told of LogEvent { source_line: i64, worker_id: Option<Text>, event: Event } }

/// A boot's events are its worker's, from its first line up to that of the worker's next boot.
fn events<V: View>(tracer: &mut Tracer, rows: &Rows, start_of: fn(V) -> (Worker, i64)) -> Result<()> {
    let followed: BTreeSet<_> = rows.typed()?.into_iter().map(start_of).collect();
    let mut starts = BTreeMap::<Worker, BTreeMap<i64, bool>>::new();
    tracer.inputs.scan(|boot| {
        let start = start_of(boot);
        let is_followed = followed.contains(&start);
        starts.entry(start.0).or_default().insert(start.1, is_followed);
    })?;
    let pick = in_file_such_that(|file, told: Told| {
        let boot = starts.get(&(file, told.worker_id)).and_then(|starts| starts.range(..=told.source_line).next_back());
        !matches!(told.event, Event::LogStart | Event::LogEnd) && boot.is_some_and(|(_, &is_followed)| is_followed)
    });
    let files = followed.iter().map(|(((path, _), _), _)| path.clone());
    tracer.follow(LogEvent::TABLE, "log events", &pick.in_files(files))
}

fn anatomy(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    tracer.follow(
        Boot::TABLE,
        "waits",
        &rows.sharing(&["request_id", "source_file", "source_sha256", "source_line"])?,
    )?;
    let timed = rows.typed::<Anatomy>()?.into_iter().filter(|row| row.explained_by == "timeline");
    let timed: BTreeSet<i64> = timed.filter_map(|row| row.request_id).collect();
    tracer.follow(Phase::TABLE, "timelines", &such_that(|phase: &Phase| timed.contains(&phase.request_id)))?;
    let logged =
        rows.joined(&["log_file", "log_sha256", "log_line"], &["source_file", "source_sha256", "source_line"])?;
    tracer.follow(EngineBoot::TABLE, "logged boots", &logged)
}
