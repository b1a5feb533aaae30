//! The events behind a boot.

use std::collections::BTreeMap;

use anyhow::Result;

use super::table::{BootStretch, LoggedBoot};
use crate::formats::logs::event::Event;
use crate::silver::logs::events::LogEvent;
use crate::step::pick::{Rows, in_file_such_that};
use crate::step::{Lineage, Tracer};
use crate::table::{Text, View, view};

pub const LINEAGE: &[Lineage] = &[
    Lineage::Join { table: LoggedBoot::TABLE, from: BootStretch::TABLE, on: &["boot_id"], role: "stretches of log" },
    Lineage::Code(BootStretch::TABLE, events),
];

view! { struct Told of LogEvent { source_line: i64, worker_id: Option<Text>, event: Event } }

fn events(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let mut by_file = BTreeMap::<_, Vec<BootStretch>>::new();
    for stretch in rows.typed::<BootStretch>()? {
        by_file.entry((stretch.source_file.clone(), stretch.source_sha256.clone())).or_default().push(stretch);
    }
    let pick = in_file_such_that(|file, told: Told| {
        let holds = |stretch: &BootStretch| {
            stretch.worker_id == told.worker_id && (stretch.source_line..=stretch.last_line).contains(&told.source_line)
        };
        !matches!(told.event, Event::LogStart | Event::LogEnd)
            && by_file.get(&file).is_some_and(|all| all.iter().any(holds))
    });
    tracer.follow(LogEvent::TABLE, "log events", &pick.in_files(by_file.keys().map(|(path, _)| path.clone())))
}
