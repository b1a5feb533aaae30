//! One landed table: the rows that could be runs, and what its columns mean.

use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;
use serde_json::Value;

use super::notes::Notes;
use crate::digest;
use crate::formats::csv::shortened;
use crate::formats::own_table::{self, Columns, Meaning, Row, Verdict, folded};
use crate::project::{Mappings, TableMapping};
use crate::step::SourceFile;
use crate::table::Output;
use crate::text::count;

/// A row with one of these in a cell sums up the others.
const SUMS: [&str; 7] = ["total", "totals", "overall", "average", "avg", "mean", "median"];
/// These may name a system, so the row must also lack the first row's first name, or have those in its column.
const PERHAPS_SUMS: [&str; 4] = ["aggregated", "aggregate", "sum", "std"];

pub struct Table<'a> {
    pub file: &'a SourceFile,
    pub mapping: Option<&'a TableMapping>,
    pub rows: Vec<Row>,
    /// One for each row.
    pub origins: Vec<RowOrigin>,
    pub columns: Columns,
    /// False if it has no mapping, and its names leave a doubt that its rows are runs.
    pub is_read: bool,
}

pub struct RowOrigin {
    pub index: i64,
    /// Of its cells, whatever their order, their spelling and the mapping.
    pub digest: String,
}

impl<'a> Table<'a> {
    pub fn new(
        file: &'a SourceFile,
        rows: Vec<Row>,
        mappings: &'a Mappings,
        notes: &Notes,
        output: &mut Output,
    ) -> Self {
        let mapping = mappings.of_path(&file.path);
        let (indexes, mut rows): (Vec<_>, Vec<_>) = without_sums(&file.path, rows, mapping, output).into_iter().unzip();
        let mut columns = Columns::of(&rows, None);
        fill_merged_cells(&file.path, &mut rows, &columns, output);
        let is_read = mapping.is_some() || Verdict::of(&columns, &rows) == Verdict::Runs;
        let origins =
            indexes.into_iter().zip(&rows).map(|(index, row)| RowOrigin { index, digest: digest(row, &columns) });
        let origins = origins.collect();
        if notes.complete(&file.path, &mut rows, &columns) || mapping.is_some() {
            columns = Columns::of(&rows, mapping);
        }
        Self { file, mapping, rows, origins, columns, is_read }
    }

    /// Equal for the tables of one script.
    pub fn figures(&self) -> Vec<String> {
        let figures = self.columns.all.iter().filter(|column| column.meaning.is_figure());
        figures.map(|column| folded(&column.name)).sorted().collect()
    }
}

/// Each with its position in the file.
fn without_sums(path: &str, rows: Vec<Row>, mapping: Option<&TableMapping>, output: &mut Output) -> Vec<(i64, Row)> {
    let is_one_of = |words: &[&str], value: &Value| {
        value
            .as_str()
            .is_some_and(|text| words.iter().any(|word| word.eq_ignore_ascii_case(text.trim_end_matches(':'))))
    };
    let mut n_sums = HashMap::<&String, usize>::new();
    for (column, _) in rows.iter().flat_map(|row| &row.cells).filter(|(_, value)| is_one_of(&SUMS, value)) {
        *n_sums.entry(column).or_default() += 1;
    }
    let lacks_a_name = |row: &Row| {
        let names = rows[0]
            .cells
            .iter()
            .filter(|(_, value)| value.as_str().is_some_and(|text| text.starts_with(char::is_alphabetic)));
        names.take(1).any(|(column, _)| row.get(column).is_none())
    };
    let sums_up = |row: &Row| {
        row.cells.iter().any(|(column, value)| {
            // In a column that says `mean` throughout, the word is no row's mark.
            (is_one_of(&SUMS, value) && n_sums[column] < rows.len())
                || (is_one_of(&PERHAPS_SUMS, value) && (n_sums.contains_key(column) || lacks_a_name(row)))
        })
    };
    let listed = |row: &Row| mapping.and_then(|mapping| mapping.skips(row));
    let guessed = rows.iter().filter(|row| listed(row).is_none() && sums_up(row)).collect_vec();
    if let Some(first) = guessed.first() {
        let cause = format!(
            "not counted as a run, since it sums up other rows ({} in all); `skip_rows` in a [formats.NAME] says otherwise",
            count(guessed.len() as u64, "row")
        );
        output.warning(path, Some(first.line), cause);
    }
    let is_skipped = rows.iter().map(|row| listed(row).unwrap_or_else(|| sums_up(row))).collect_vec();
    (0..).zip(rows).filter(|(index, _)| !is_skipped[*index as usize]).collect()
}

/// A spreadsheet saves a cell that spans several rows in the first of them alone. Such a column stands before the
/// load, and names each value once.
fn fill_merged_cells(path: &str, rows: &mut [Row], columns: &Columns, output: &mut Output) {
    let Some(load_at) = columns.all.iter().position(|column| column.meaning.is_load()) else { return };
    let names_rows = |meaning: &Meaning| match meaning {
        Meaning::Number(quantity, _) => quantity.is_chosen(),
        other => matches!(other, Meaning::Model | Meaning::Dataset | Meaning::Tag(_) | Meaning::Other),
    };
    let load = &columns.all[load_at].name;
    for name in columns.all[..load_at].iter().filter(|column| names_rows(&column.meaning)).map(|column| &column.name) {
        let is_empty = |row: &Row| row.cells.get(name).is_some_and(|cell| cell == "");
        let (empty, filled): (Vec<_>, Vec<_>) = rows.iter().partition(|row| is_empty(row));
        let cell_above_differs =
            filled.iter().map(|row| row.get(name)).tuple_windows().all(|(above, own)| above != own);
        let repeats_a_load = !empty.iter().map(|row| row.get(load).map(own_table::text)).all_unique();
        if filled.len() < 2 || is_empty(&rows[0]) || !cell_above_differs || !repeats_a_load {
            continue;
        }
        let cause = format!("the empty cells of column {} were read as merged with the one above", shortened(name));
        output.warning(path, Some(empty[0].line), cause);
        for at in 1..rows.len() {
            if is_empty(&rows[at])
                && let Some(above) = rows[at - 1].cells.get(name).cloned()
            {
                rows[at].cells.insert(name.clone(), above);
            }
        }
    }
}

/// Of the fields around a row only the texts count: a file that grows gets a new time and new totals.
fn digest(row: &Row, columns: &Columns) -> String {
    let mut cells = BTreeMap::new();
    for column in columns.all.iter().filter(|column| column.meaning != Meaning::RowNumber) {
        let Some(value) = row.get(&column.name) else { continue };
        let number = columns.plain_number(value);
        let is_lasting = || column.meaning.is_load() || (number.is_none() && !own_table::is_time(value));
        if !column.is_shared || is_lasting() {
            let text = number.map_or_else(|| own_table::text(value).to_string(), |number| number.to_string());
            cells.insert(folded(&column.name), text);
        }
    }
    digest::of(&cells)
}
