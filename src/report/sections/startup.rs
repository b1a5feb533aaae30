//! `vllm bench startup`.

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::gold::loadtest::startup::StartupTime;
use crate::plan::words;
use crate::report::sources::Sources;
use crate::report::tables;
use crate::report::values::{Answer, slug};
use crate::text::count;

pub const STARTUP: Topic = Topic { title: "Engine startup benchmarks", tell, tables: tables::loadtest::STARTUP };

fn tell(sources: &Sources) -> Result<Told> {
    let rows = sources.inputs.rows::<StartupTime>()?;
    Ok(Told::answering(rows.chunk_by(|a, b| a.run_id == b.run_id).find_map(answer)))
}

/// From the rows of one benchmark.
fn answer(phases: &[StartupTime]) -> Option<Answer> {
    let timed = phases.iter().filter_map(|phase| Some((words::time(phase.startup_s_p50? * 1e3), phase))).collect_vec();
    let (figure, first) = timed.first()?;
    let name = words::name(first.model.as_ref().unwrap_or(&first.source_file));
    let said = |(time, row): &(String, &StartupTime)| {
        format!("{time} with {} caches ({})", row.phase, count(row.n as u64, "iteration"))
    };
    Some(Answer {
        question: "Engine startup",
        figure: figure.clone(),
        unit: format!("with {} caches", first.phase),
        sentence: format!("The engine of {name} starts in a median {}.", timed.iter().map(said).join(" and ")),
        link: slug(STARTUP.title),
        ..Answer::default()
    })
}
