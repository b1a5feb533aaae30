//! Builds `gold_changes`.

use anyhow::Result;

use crate::changes::row::ChangeRow;
use crate::changes::{self, MIN_CHANGE, Timeline};
use crate::measure::Kind;
use crate::seeds::accepted_findings::Acceptance;
use crate::silver::coldstart::boots::Boot;
use crate::silver::loadtest::startup::StartupIteration;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::logs::boots::table::LoggedBoot;
use crate::step::pick::Rows;
use crate::step::{Build, Inputs, Lineage, Step, Tracer};
use crate::table::{Output, View};

pub const STEP: Step = Step {
    name: "changes",
    version: 1,
    reads: changes::TABLES,
    writes: &[ChangeRow::TABLE],
    lineage: &[Lineage::Code(ChangeRow::TABLE, nights_beside)],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let (accepted, min_change) = (Acceptance::all(inputs)?, MIN_CHANGE.value(&inputs.settings));
    for history in changes::usual_histories(inputs)?.iter() {
        for row in ChangeRow::all(&Timeline::of(history, min_change), &accepted) {
            output.push(&row);
        }
    }
    Ok(())
}

fn nights_beside(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    const ROLE: &str = "measurements in the files on each side of the step";
    let changes = rows.typed::<ChangeRow>()?;
    for kind in Kind::ALL {
        let (table, on): (_, &[_]) = match kind {
            Kind::LoadTest => (Summary::TABLE, &["system_id", "workload"]),
            Kind::ColdStart => (Boot::TABLE, &["system_id"]),
            Kind::Boot => (LoggedBoot::TABLE, &["model"]),
            Kind::Startup => (StartupIteration::TABLE, &["model"]),
        };
        let mut of_kind = changes.iter().filter(|change| change.kind == kind.key()).peekable();
        if of_kind.peek().is_some() {
            let files = of_kind.flat_map(|change| change.source_files.clone());
            tracer.follow(table, ROLE, &rows.sharing(on)?.in_files(files))?;
        }
    }
    Ok(())
}
