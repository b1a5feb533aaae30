//! Reads a CSV file's rows into its layout's table.

use std::cell::OnceCell;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow, bail, ensure};
use csv::StringRecord;

use super::cell::{self, is_blank};
use super::habits::Habits;
use super::header::{ColumnSource, Header};
use super::header_line::HeaderLine;
use super::instant;
use super::layout::Layout;
use super::records::{CsvRow, CsvRows};
use crate::formats::format::HEAD_BYTES;
use crate::table::{Cell, Column, ColumnBuilder, Output, Time, Type};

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
        let mut rows = CsvRows::new(head[start.offset..].chain(input), &start);
        let Some(names) = rows.next()? else { return Ok(()) };
        let header = Header::new(self, &names, output)?;
        let reader = RowReader { layout: self, header: &header, head: &head, start: &start, habits: OnceCell::new() };
        let mut values = Vec::new();
        let mut said_not_utf8 = false;
        while let Some(row) = rows.next()? {
            if !reader.is_data(row.cells) {
                continue;
            }
            if !row.is_utf8 && !said_not_utf8 {
                said_not_utf8 = true;
                let cause = "the text is not UTF-8, so some characters were read as \u{fffd}; save it as CSV UTF-8";
                output.warning("", Some(row.line), cause);
            }
            match reader.read(&row, &mut values) {
                Ok(()) => output.push_cells(self.table, |columns| write(&values, row.cells, columns)),
                Err(cause) => output.bad_record(row.line, cause),
            }
        }
        Ok(())
    }
}

/// A cell that has been read. Text stays in the row until the whole row is known to be good.
enum CellValue {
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
    head: &'a [u8],
    start: &'a HeaderLine,
    /// Learnt at the first ambiguous cell, which most files do not have.
    habits: OnceCell<Habits>,
}

impl RowReader<'_> {
    /// Not an empty row, a comment, or the header again where files were joined.
    fn is_data(&self, cells: &StringRecord) -> bool {
        let first = cells.get(0).unwrap_or_default();
        let is_comment = self.layout.is_typed_by_hand && (first.starts_with("# ") || first == "#");
        !(is_comment || cells.iter().all(is_blank) || self.header.is_repeated_by(cells))
    }

    fn read(&self, row: &CsvRow, values: &mut Vec<CellValue>) -> Result<()> {
        row.check_width(self.header.fewest_cells, self.header.width, self.layout.is_typed_by_hand)?;
        values.clear();
        for (column, source) in self.header.columns() {
            values.push(match *source {
                ColumnSource::Absent => CellValue::Null,
                ColumnSource::Line => CellValue::Int(row.line as i64),
                ColumnSource::FilledCells => {
                    CellValue::Int(row.cells.iter().filter(|cell| !is_blank(cell)).count() as i64)
                }
                ColumnSource::UnknownCells => {
                    self.header.unknown_json(row.cells).map_or(CellValue::Null, CellValue::Json)
                }
                ColumnSource::Cell { at, must_be_filled, unit } => {
                    let cell = row.cells.get(at).unwrap_or_default().trim();
                    let value = self.parse(cell, at, column, unit).map_err(|cause| {
                        anyhow!("column {}: `{}` {cause}", column.name, cell::shortened(cell).escape_debug())
                    })?;
                    ensure!(
                        !(must_be_filled && matches!(value, CellValue::Null)),
                        "column {} has no value",
                        column.name
                    );
                    value
                }
            });
        }
        Ok(())
    }

    fn habits(&self) -> &Habits {
        self.habits.get_or_init(|| {
            Habits::learn(self.head, self.start, |cells, signs| {
                for (column, text) in self.header.cells(cells) {
                    match column.kind {
                        Type::Int | Type::Float => signs.add_number(text, column.unit()),
                        Type::Time => signs.add_instant(text),
                        _ => {}
                    }
                }
            })
        })
    }

    fn parse(&self, text: &str, at: usize, column: &Column, unit: Option<&str>) -> Result<CellValue> {
        let separator = self.start.separator;
        let decimal_mark = || self.habits().decimal_mark;
        Ok(match column.kind {
            _ if text.is_empty() => CellValue::Null,
            Type::Text | Type::TextList | Type::Date => CellValue::TextAt(at),
            _ if cell::means_null(text) => CellValue::Null,
            Type::Int => CellValue::Int(cell::whole(text, unit, separator, decimal_mark)?),
            Type::Float => CellValue::Float(cell::real(text, unit, separator, decimal_mark)?),
            Type::Time => CellValue::Time(instant::parse(text, || self.habits().date_order)?.or_utc()),
            Type::Bool => CellValue::Bool(cell::boolean(text).context("is not 1, 0, true or false")?),
        })
    }
}

fn write(values: &[CellValue], cells: &StringRecord, columns: &mut [ColumnBuilder]) {
    for (value, column) in values.iter().zip(columns) {
        match (value, column) {
            (CellValue::Bool(value), column) => value.write(column),
            (CellValue::Int(value), column) => value.write(column),
            (CellValue::Float(value), column) => value.write(column),
            (CellValue::Time(value), column) => value.write(column),
            (CellValue::TextAt(at), ColumnBuilder::Text(texts)) => texts.append_value(cells[*at].trim()),
            (CellValue::Json(json), ColumnBuilder::Text(texts)) => texts.append_value(json),
            (_, column) => column.append_null(),
        }
    }
}
