//! Seeds: CSV files of facts and corrections that people keep by hand. Each becomes a `dim_` table.

pub mod accepted_findings;
pub mod coldstart;
pub mod tags;

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::Result;
use itertools::Itertools;

use crate::formats::csv::Layout;
use crate::table::{Batches, Output, Row, Table};

/// The column in which every seed table gives the row's line. It is left out of the inputs' digest.
pub const LINE_COLUMN: &str = "seed_line";

pub struct Seed {
    /// Its name in `seeds/`.
    pub file: &'static str,
    pub table: &'static Table,
    /// Works like a format's parser. A seed that is absent gives an empty table.
    pub parse: fn(input: &mut dyn BufRead, output: &mut Output) -> Result<()>,
}

pub const ALL: &[&Seed] = &[
    &coldstart::SERIES,
    &coldstart::GPU_LABELS,
    &coldstart::OVERRIDES,
    &coldstart::RUN_NOTES,
    &tags::SEED,
    &accepted_findings::SEED,
];

impl Seed {
    /// From the project folder.
    pub fn path(&self) -> String {
        format!("seeds/{}", self.file)
    }
}

/// A seed needs its `required` columns, with a value in each. It may leave out any other.
fn layout(table: &'static Table, required: &'static [&'static str]) -> Layout {
    Layout { name: "this seed", table, required, filled: required, aliases: &[], is_typed_by_hand: true }
}

/// The good rows, for a further check. The others are reported.
fn read_rows<R: Row>(layout: &Layout, input: &mut dyn BufRead, output: &mut Output) -> Result<Vec<R>> {
    let mut batches = Batches::default();
    let mut unchecked = Output::new(&mut batches);
    if let Err(cause) = layout.read(input, &mut unchecked) {
        unchecked.problem("", None, cause);
    }
    for problem in unchecked.finish()?.listed {
        let report = if problem.fails_strict { Output::problem } else { Output::warning };
        report(output, "", problem.line, problem.cause);
    }
    batches.rows()
}

/// Pushes one row per subject. Rows that contradict each other are all left out, since either may be the wrong one.
fn push_unique<R: Row + PartialEq>(
    rows: Vec<R>,
    output: &mut Output,
    line_of: fn(&mut R) -> &mut i64,
    subject_of: fn(&R) -> String,
) {
    let mut by_subject = BTreeMap::<_, Vec<_>>::new();
    for mut row in rows {
        by_subject.entry(subject_of(&row)).or_default().push((std::mem::take(line_of(&mut row)), row));
    }
    for (subject, mut rows) in by_subject {
        let agree = rows.iter().map(|(_, row)| row).all_equal();
        let (first_line, mut first) = rows.remove(0);
        for (line, _) in rows {
            let outcome = if agree { "remove one" } else { "they differ, so neither is applied" };
            output.bad_record(line as u64, format!("{subject} already has a row, on line {first_line}: {outcome}"));
        }
        if agree {
            *line_of(&mut first) = first_line;
            output.push(&first);
        }
    }
}
