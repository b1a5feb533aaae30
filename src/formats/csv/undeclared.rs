//! A CSV file whose columns no table declares. Its reader says which line is the header, and what each name means.

use std::cell::OnceCell;
use std::cmp::Reverse;
use std::io::{BufRead, Read};

use anyhow::{Context, Result, anyhow};
use itertools::Itertools;

use super::cell::{self, is_blank};
use super::habits::Habits;
use super::header_line::HeaderLine;
use super::instant::{self, Instant};
use super::records::{CsvRow, CsvRows};
use crate::formats::format::HEAD_BYTES;
use crate::table::Output;

pub struct UndeclaredCsv {
    /// The header's cells.
    pub names: Vec<String>,
    head: Vec<u8>,
    start: HeaderLine,
    /// Learnt at the first ambiguous cell, which most files do not have.
    habits: OnceCell<Habits>,
}

impl UndeclaredCsv {
    /// Whether one of a file's first lines passes for a header.
    pub fn has_header(head: &[u8], is_header: impl Fn(&[&str]) -> bool) -> bool {
        find_header(head, is_header).is_some()
    }

    /// Takes the file's start from `input`, whose rest goes to [`Self::for_each_row`].
    pub fn open(input: &mut dyn BufRead, is_header: impl Fn(&[&str]) -> bool) -> Result<Self> {
        Self::open_where(input, |head| find_header(head, is_header))
    }

    /// The header is the first of the lines that are most like one. They are shown in their order.
    pub fn open_at_best<K: Ord>(input: &mut dyn BufRead, mut likeness: impl FnMut(&[&str]) -> K) -> Result<Self> {
        Self::open_where(input, |head| Some(lines_of_cells(head).min_by_key(|(_, cells)| Reverse(likeness(cells)))?.0))
    }

    fn open_where(input: &mut dyn BufRead, find: impl FnOnce(&[u8]) -> Option<HeaderLine>) -> Result<Self> {
        let mut head = Vec::new();
        input.take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        let start = find(&head).context("there is no header row")?;
        let mut rows = CsvRows::new(&head[start.offset..], &start);
        let header = rows.next()?.context("there is no header row")?;
        let mut names = header.cells.iter().map(|name| name.trim().to_owned()).collect_vec();
        while names.last().is_some_and(String::is_empty) {
            names.pop();
        }
        Ok(Self { names, head, start, habits: OnceCell::new() })
    }

    /// Leaves out empty rows, comments, and the header again where files were joined. An error of `each` is its
    /// row's problem.
    pub fn for_each_row(
        &self,
        rest: &mut dyn BufRead,
        output: &mut Output,
        mut each: impl FnMut(&UndeclaredRow, &mut Output) -> Result<()>,
    ) -> Result<()> {
        self.for_each_row_of_any_width(rest, output, |row, output| {
            row.check_width(self.names.len())?;
            each(row, output)
        })
    }

    /// For a file with more tables below its first.
    pub fn for_each_row_of_any_width(
        &self,
        rest: &mut dyn BufRead,
        output: &mut Output,
        mut each: impl FnMut(&UndeclaredRow, &mut Output) -> Result<()>,
    ) -> Result<()> {
        let mut rows = CsvRows::new(self.head[self.start.offset..].chain(rest), &self.start);
        let mut follows_header = false;
        while let Some(row) = rows.next()? {
            if !self.is_data(&row) {
                follows_header |= self.is_header(&row);
                continue;
            }
            if let Err(cause) = each(&UndeclaredRow { file: self, row: &row, follows_header }, output) {
                output.bad_record(row.line, cause);
            }
            follows_header = false;
        }
        Ok(())
    }

    /// As far as the file's start has them.
    pub fn first_rows<T>(&self, most: usize, read: impl Fn(&UndeclaredRow) -> T) -> Vec<T> {
        let mut rows = CsvRows::new(&self.head[self.start.offset..], &self.start);
        let mut found = Vec::new();
        while found.len() < most
            && let Ok(Some(row)) = rows.next()
        {
            if self.is_data(&row) {
                found.push(read(&UndeclaredRow { file: self, row: &row, follows_header: found.is_empty() }));
            }
        }
        found
    }

    pub fn separator(&self) -> char {
        self.start.separator.into()
    }

    fn is_header(&self, row: &CsvRow) -> bool {
        row.cells.iter().take(self.names.len()).map(str::trim).eq(self.names.iter().map(String::as_str))
    }

    fn is_data(&self, row: &CsvRow) -> bool {
        let is_comment = row.cells.get(0).is_some_and(|first| first.starts_with("# "));
        !(self.is_header(row) || is_comment || row.cells.iter().all(is_blank))
    }

    fn habits(&self) -> &Habits {
        self.habits.get_or_init(|| {
            Habits::learn(&self.head, &self.start, |cells, signs| {
                for text in cells.iter().map(str::trim) {
                    signs.add_number(text, None);
                    signs.add_instant(text);
                }
            })
        })
    }
}

fn find_header(head: &[u8], is_header: impl Fn(&[&str]) -> bool) -> Option<HeaderLine> {
    Some(lines_of_cells(head).find(|(_, cells)| is_header(cells))?.0)
}

fn lines_of_cells(head: &[u8]) -> impl Iterator<Item = (HeaderLine, Vec<&str>)> {
    HeaderLine::candidates(head).filter(|(_, cells)| cells.len() > 1).map(|(line, cells)| {
        let names = cells.into_iter().map(|cell| str::from_utf8(cell).unwrap_or_default().trim().trim_matches('"'));
        (line, names.collect())
    })
}

pub struct UndeclaredRow<'a> {
    file: &'a UndeclaredCsv,
    row: &'a CsvRow<'a>,
    /// The file's header stands above it, for the first time or again.
    pub follows_header: bool,
}

impl UndeclaredRow<'_> {
    pub fn line(&self) -> u64 {
        self.row.line
    }

    pub fn check_width(&self, width: usize) -> Result<()> {
        self.row.check_width(width, width, false)
    }

    pub fn cells(&self) -> impl Iterator<Item = &str> {
        self.row.cells.iter().map(str::trim)
    }

    /// `None` if the cell is empty, or says that it has no value.
    pub fn text(&self, at: usize) -> Option<&str> {
        self.row.cells.get(at).map(str::trim).filter(|text| !text.is_empty() && !cell::means_null(text))
    }

    /// The cell may have its unit after the number.
    pub fn number(&self, at: usize, unit: Option<&str>) -> Result<Option<f64>> {
        let separator = self.file.start.separator;
        self.read(at, |text| cell::real(text, unit, separator, || self.file.habits().decimal_mark))
    }

    pub fn instant(&self, at: usize) -> Result<Option<Instant>> {
        self.read(at, |text| instant::parse(text, || self.file.habits().date_order))
    }

    fn read<T>(&self, at: usize, parse: impl FnOnce(&str) -> Result<T>) -> Result<Option<T>> {
        let Some(text) = self.text(at) else { return Ok(None) };
        let name = cell::shortened(&self.file.names[at]);
        parse(text)
            .map(Some)
            .map_err(|cause| anyhow!("column {name}: `{}` {cause}", cell::shortened(text).escape_debug()))
    }
}
