//! CSV as harnesses write it and as spreadsheets and people save it, read into a declared table.
//!
//! The table's declaration drives the reading: header cells are matched to its columns by name, and each cell is read
//! as its column's type.

mod header;
mod instant;
mod number;
mod records;
#[cfg(test)]
pub mod tests;

use std::cell::LazyCell;
use std::io::{BufRead, Read};

use anyhow::{Result, anyhow, bail, ensure};
use csv::StringRecord;

use super::HEAD_BYTES;
use crate::table::{Cell, Column, ColumnBuilder, Output, Table, Time, Type};
pub use header::best_layout;
use header::{Header, HeaderLine, Source};
use instant::DateOrder;
use number::Marks;
use records::{Record, Records};

/// A kind of CSV file. Besides the file's own columns, its table may have `source_line` or `seed_line`,
/// `n_filled_cells`, and `extra_json` for the columns that it does not know.
pub struct Layout {
    /// What to call it in a message.
    pub name: &'static str,
    pub table: &'static Table,
    /// The columns that the header must have.
    pub required: &'static [&'static str],
    /// The columns in which every row must have a value.
    pub filled: &'static [&'static str],
    /// Other names that a header may use, each with the column that it means.
    pub aliases: &'static [(&'static str, &'static str)],
    /// People leave out a row's last empty cells and write comments. A harness's short row was cut off.
    pub is_typed_by_hand: bool,
}

impl Layout {
    /// Pushes the good rows and reports the others.
    pub fn read(&self, input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
        let mut head = Vec::new();
        input.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        if head.trim_ascii().is_empty() {
            return Ok(());
        }
        let Some(start) = HeaderLine::find(&head, self) else {
            bail!("there is no header row: {} needs the columns {}", self.name, self.required.join(", "));
        };
        let mut records = Records::new(head[start.offset..].chain(input), &start);
        let Some(names) = records.next()? else { return Ok(()) };
        let header = Header::new(self, &names, output)?;
        let habits = LazyCell::new(|| Habits::learn(&head, &start, &header));
        let reader = RowReader { layout: self, header: &header, separator: start.separator, habits: &|| *habits };
        let mut values = Vec::new();
        while let Some(record) = records.next()? {
            if reader.is_data(record.cells) {
                match reader.read(&record, &mut values) {
                    Ok(()) => output.push_cells(self.table, &mut |columns| write(&values, record.cells, columns)),
                    Err(cause) => output.bad_record(record.line, cause),
                }
            }
        }
        Ok(())
    }
}

/// What a file's plain cells say about how to read its ambiguous ones, such as `1,250` and `03/04/2026`.
#[derive(Clone, Copy, Default)]
struct Habits {
    decimal_mark: Option<char>,
    date_order: Option<DateOrder>,
}

impl Habits {
    fn learn(head: &[u8], start: &HeaderLine, header: &Header) -> Self {
        use itertools::Itertools;
        let (mut marks, mut orders) = (Vec::new(), Vec::new());
        let mut records = Records::new(&head[start.offset..], start);
        while let Ok(Some(record)) = records.next() {
            for (column, cell) in header.cells(record.cells) {
                match column.kind {
                    Type::Int | Type::Float => marks.extend(number::decimal_mark_shown(cell)),
                    Type::Time => orders.extend(instant::date_order_shown(cell)),
                    _ => {}
                }
            }
        }
        Self {
            decimal_mark: marks.into_iter().all_equal_value().ok(),
            date_order: orders.into_iter().all_equal_value().ok(),
        }
    }
}

/// A cell that has been read. Text stays in the record until the whole row is known to be good.
enum Parsed {
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    Time(Time),
    TextAt(usize),
    Json(String),
}

struct RowReader<'a> {
    layout: &'a Layout,
    header: &'a Header,
    separator: u8,
    habits: &'a dyn Fn() -> Habits,
}

impl RowReader<'_> {
    /// Not an empty row, a comment, or the header again where files were joined.
    fn is_data(&self, cells: &StringRecord) -> bool {
        let first = cells.get(0).unwrap_or_default();
        let is_comment = self.layout.is_typed_by_hand && (first.starts_with("# ") || first == "#");
        !(is_comment || cells.iter().all(is_blank) || self.header.is_repeated_by(cells))
    }

    fn read(&self, record: &Record, values: &mut Vec<Parsed>) -> Result<()> {
        self.check_width(record)?;
        values.clear();
        for (column, source) in self.header.columns() {
            values.push(match *source {
                Source::Absent => Parsed::Null,
                Source::Line => Parsed::Int(record.line as i64),
                Source::FilledCells => Parsed::Int(record.cells.iter().filter(|cell| !is_blank(cell)).count() as i64),
                Source::UnknownCells => self.header.unknown_json(record.cells).map_or(Parsed::Null, Parsed::Json),
                Source::Cell { at, must_be_filled, unit } => {
                    let cell = record.cells.get(at).unwrap_or_default().trim();
                    let value = self.parse(cell, at, column, unit).map_err(|cause| {
                        anyhow!("column {}: `{}` {cause}", column.name, shortened(cell).escape_debug())
                    })?;
                    ensure!(!(must_be_filled && matches!(value, Parsed::Null)), "column {} has no value", column.name);
                    value
                }
            });
        }
        Ok(())
    }

    fn check_width(&self, record: &Record) -> Result<()> {
        ensure!(!record.has_open_quote, "a quote is never closed, so the file is cut off or malformed from here on");
        let (found, wanted) = (record.cells.len(), self.header.width);
        let cause = if found < wanted && !record.has_line_end && !self.layout.is_typed_by_hand {
            "the file is cut off"
        } else if found < self.header.fewest_cells {
            "it is cut off or lacks a separator"
        } else if found > wanted && !record.cells.iter().skip(wanted).all(is_blank) {
            "a cell that holds the separator needs quotes around it"
        } else {
            return Ok(());
        };
        let extent = match record.last_line {
            last if last > record.line => format!(", which a quote carries on to line {last},"),
            _ => String::new(),
        };
        bail!("the row{extent} has {found} cells where the header has {wanted}: {cause}")
    }

    fn parse(&self, cell: &str, at: usize, column: &Column, unit: Option<&str>) -> Result<Parsed> {
        let marks = || Marks { separator: self.separator, decimal: (self.habits)().decimal_mark };
        Ok(match column.kind {
            _ if cell.is_empty() => Parsed::Null,
            Type::Text | Type::TextList | Type::Date => Parsed::TextAt(at),
            _ if means_null(cell) => Parsed::Null,
            Type::Int => Parsed::Int(number::whole(cell, unit, &marks)?),
            Type::Float => Parsed::Float(number::real(cell, unit, &marks)?),
            Type::Time => Parsed::Time(instant::parse(cell, &|| (self.habits)().date_order)?),
            Type::Bool => Parsed::Bool(boolean(cell).ok_or_else(|| anyhow!("is not 1, 0, true or false"))?),
        })
    }
}

fn write(values: &[Parsed], cells: &StringRecord, columns: &mut [ColumnBuilder]) {
    for (value, column) in values.iter().zip(columns) {
        match (value, column) {
            (Parsed::Bool(value), column) => value.write(column),
            (Parsed::Int(value), column) => value.write(column),
            (Parsed::Float(value), column) => value.write(column),
            (Parsed::Time(value), column) => value.write(column),
            (Parsed::TextAt(at), ColumnBuilder::Text(texts)) => texts.append_value(cells[*at].trim()),
            (Parsed::Json(json), ColumnBuilder::Text(texts)) => texts.append_value(json),
            (_, column) => None::<bool>.write(column),
        }
    }
}

fn is_blank(cell: &str) -> bool {
    cell.trim_start().is_empty()
}

fn is_one_of(cell: &str, words: &[&str]) -> bool {
    words.iter().any(|word| cell.eq_ignore_ascii_case(word))
}

/// How Python, R and people write a missing number.
fn means_null(cell: &str) -> bool {
    !cell.ends_with(|last: char| last.is_ascii_digit())
        && is_one_of(cell, &["nan", "nat", "none", "null", "na", "n/a", "-", "unknown"])
}

/// Also as pandas writes a column with gaps, and as spreadsheets in other languages do.
pub fn boolean(cell: &str) -> Option<bool> {
    const TRUE: &[&str] = &["1", "1.0", "1,0", "true", "t", "yes", "y", "on", "wahr", "vrai", "verdadero"];
    const FALSE: &[&str] = &["0", "0.0", "0,0", "false", "f", "no", "n", "off", "falsch", "faux", "falso"];
    is_one_of(cell, TRUE).then_some(true).or_else(|| is_one_of(cell, FALSE).then_some(false))
}

/// A price in a cell of text, such as `3,60` or `$3.60`. An error finishes a sentence about the cell.
pub fn price(cell: &str) -> Result<f64> {
    number::real(cell, Some("USD"), &|| Marks { separator: b',', decimal: None })
}

fn shortened(cell: &str) -> String {
    const SHOWN_CHARS: usize = 40;
    cell.char_indices().nth(SHOWN_CHARS).map_or_else(|| cell.to_owned(), |(end, _)| format!("{}…", &cell[..end]))
}
