//! The table's rows, read as a seed is.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use crate::formats::csv::Layout;
use crate::formats::decode::typed_text;
use crate::redact::Redactor;
use crate::table::{Batches, Output, Text, View, table};

const PROBLEMS_SHOWN: usize = 5;

table! {
    /// One row of the table. It is never stored.
    pub struct CsvRun in "run_table", Whole, key(seed_line) {
        /// The line in the file.
        seed_line: i64,
        /// The cell of the column that `--match` names.
        matched_cell: Option<Text>,
        /// The other cells, by heading.
        extra_json: Option<Text>,
    }
}

pub struct RunRow {
    pub line: i64,
    /// What it calls its run's files. It is redacted as their names are, and may be empty.
    pub name: String,
    /// The filled cells, by their heading as a tag's key.
    pub cells: BTreeMap<String, String>,
}

/// A row that cannot be read is an error: its run would be left without its tags.
pub fn read_rows(path: &Path, match_column: &str, redactor: &Redactor) -> Result<Vec<RunRow>> {
    let text = typed_text(path)?;

    // A layout is static, and a command reads one such table.
    let aliases = vec![(&*match_column.to_owned().leak(), "matched_cell")].leak();
    let layout = Layout {
        name: "this table",
        table: CsvRun::TABLE,
        required: &["matched_cell"],
        filled: &[],
        aliases,
        is_typed_by_hand: true,
    };
    let mut batches = Batches::default();
    let mut output = Output::new(&mut batches);
    if let Err(error) = layout.read(&mut text.as_bytes(), &mut output) {
        let first_line = text.lines().next().unwrap_or_default();
        bail!("{}; its first line is: {first_line}", error.to_string().replace("matched_cell", match_column));
    }
    let problems = output.finish()?;
    let unreadable = problems.listed.iter().filter(|problem| problem.fails_strict());
    ensure!(!problems.fails_strict(), "{}", unreadable.take(PROBLEMS_SHOWN).join("\n"));

    let mut rows = Vec::new();
    for CsvRun { seed_line, matched_cell, extra_json } in batches.rows()? {
        let cells: BTreeMap<String, String> = serde_json::from_str(extra_json.as_deref().unwrap_or("{}"))?;
        let name = matched_cell.unwrap_or_default();
        let mut cells: BTreeMap<String, String> =
            cells.into_iter().map(|(heading, cell)| (key_of(&heading), cell)).collect();
        if !name.is_empty() {
            cells.insert(key_of(match_column), name.to_string());
        }
        rows.push(RunRow { line: seed_line, name: redactor.text(&name), cells });
    }
    ensure!(!rows.is_empty(), "it has no rows");
    Ok(rows)
}

/// `GPU model` is the tag `gpu_model`.
pub fn key_of(heading: &str) -> String {
    let words = heading.split(|character: char| !character.is_alphanumeric()).filter(|word| !word.is_empty());
    words.map(str::to_lowercase).join("_")
}
