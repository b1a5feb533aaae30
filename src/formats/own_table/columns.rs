//! What the columns of one table mean: by a mapping, by their names, and by the rest of the table.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Error, Result, anyhow, bail};
use itertools::Itertools;
use regex::Regex;
use serde_json::Value;

use super::cell::{self, Habits};
use super::context;
use super::meaning::{Meaning, Moment, Quantity};
use super::names::meaning;
use super::row::Row;
use super::words::Words;
use crate::formats::csv::{Instant, shortened};
use crate::project::TableMapping;
use crate::stats::relative_gap;
use crate::table::Text;

/// Two columns of one meaning may differ by this much, since one may be rounded.
const SAME_FIGURE: f64 = 0.05;

pub struct Column {
    pub name: String,
    pub meaning: Meaning,
    /// It is of the object around the rows.
    pub is_shared: bool,
    pub is_mapped: bool,
}

impl Column {
    /// The cells that are not empty.
    pub fn values<'a>(&'a self, rows: &'a [Row]) -> impl Iterator<Item = &'a Value> {
        rows.iter().filter_map(|row| row.get(&self.name))
    }

    pub fn has_numbers(&self, rows: &[Row]) -> bool {
        self.values(rows).any(cell::is_number)
    }

    fn fault(&self, value: &Value, cause: Error) -> Error {
        anyhow!("column {}: `{}` {cause}", shortened(&self.name), shortened(&cell::text(value)).escape_debug())
    }
}

pub struct Columns {
    pub all: Vec<Column>,
    pub(super) habits: Habits,
}

impl Columns {
    pub fn of(rows: &[Row], mapping: Option<&TableMapping>) -> Self {
        let own = rows.iter().flat_map(|row| row.cells.keys()).map(|name| (name, false));
        let shared = rows.iter().flat_map(|row| row.shared.keys()).map(|name| (name, true));
        let mut seen = HashSet::new();
        let mut all = Vec::new();
        for (name, is_shared) in own.chain(shared).filter(|(name, _)| seen.insert(*name)) {
            let mapped = mapping.and_then(|mapping| mapping.meaning_of(name));
            let is_mapped = mapped.is_some();
            all.push(Column {
                name: name.clone(),
                meaning: mapped.unwrap_or_else(|| meaning(name)),
                is_shared,
                is_mapped,
            });
        }
        let numbers = all.iter().filter(|column| matches!(column.meaning, Meaning::Number(..) | Meaning::Unclear(_)));
        let times = all.iter().filter(|column| matches!(column.meaning, Meaning::Time(_)));
        let habits = Habits::learn(
            numbers.flat_map(|column| column.values(rows)),
            times.flat_map(|column| column.values(rows)),
            rows.first().and_then(|row| row.separator),
        );
        let mut columns = Self { all, habits };
        context::settle(&mut columns, rows);
        columns
    }

    pub fn has(&self, is_wanted: impl Fn(&Meaning) -> bool) -> bool {
        self.all.iter().any(|column| is_wanted(&column.meaning))
    }

    pub fn has_quantity(&self, quantity: Quantity) -> bool {
        self.has(|meaning| meaning.quantity() == Some(quantity))
    }

    /// A row's filled cells of one meaning: the mapped ones if it has any, or else its own, or else the shared ones.
    fn cells<'a>(&'a self, row: &'a Row, is_wanted: impl Fn(&Meaning) -> bool) -> Vec<(&'a Column, &'a Value)> {
        let wanted = self.all.iter().filter(|column| is_wanted(&column.meaning));
        let filled = wanted.filter_map(|column| Some((column, row.get(&column.name)?)));
        filled.min_set_by_key(|(column, _)| (!column.is_mapped, column.is_shared))
    }

    /// Of several, the one with the shortest name: `model` before `model_path`.
    pub fn value<'a>(&'a self, row: &'a Row, meaning: &Meaning) -> Option<&'a Value> {
        let cells = self.cells(row, |other| other == meaning);
        cells.into_iter().min_by_key(|(column, _)| column.name.len()).map(|(_, value)| value)
    }

    pub fn quantity(&self, row: &Row, quantity: Quantity) -> Result<Option<f64>> {
        let mut found = Vec::new();
        for (column, value) in self.cells(row, |meaning| meaning.quantity() == Some(quantity)) {
            let Meaning::Number(_, scale) = column.meaning else { continue };
            let number = self.habits.quantity(value, quantity, scale).map_err(|cause| column.fault(value, cause))?;
            found.extend(number.map(|number| (number, column, value)));
        }
        let most_exact =
            found.iter().max_by_key(|(_, _, value)| cell::text(value).trim_start_matches(['0', '.']).len());
        let Some(&(number, column, _)) = most_exact else { return Ok(None) };
        let slack = if quantity.is_whole() { 0.0 } else { SAME_FIGURE };
        let differs =
            |other: f64| other != number && (!(other + number).is_finite() || relative_gap(other, number) > slack);
        if let Some((_, other, _)) = found.iter().find(|(other, ..)| differs(*other)) {
            let (one, other) = (shortened(&column.name), shortened(&other.name));
            bail!("the columns {one} and {other} mean the same and differ; map one to `ignore` in a [formats.NAME]");
        }
        Ok(Some(number))
    }

    /// Any cell as a number, in the table's way of writing them.
    pub fn plain_number(&self, value: &Value) -> Option<f64> {
        let is_bare = value.as_str().is_none_or(|text| text.ends_with(|last: char| last.is_ascii_digit()));
        if is_bare { self.habits.number(value, false).ok() } else { None }
    }

    /// So that `4.0` is the same setting as `4`, and `0,9` as `0.9`.
    pub fn tag_value(&self, value: &Value) -> Text {
        let text = cell::text(value);
        // `3.10`, `007` and `1e5` may be names, which a number would not keep.
        static NAME: LazyLock<Regex> =
            LazyLock::new(|| Regex::new(r"^[1-9][0-9]*\.[0-9]*[1-9]0+$|^0[0-9]|[eE]").expect("a valid pattern"));
        match self.plain_number(value) {
            Some(number) if !NAME.is_match(&text) => number.to_string().into(),
            _ => text,
        }
    }

    /// A date and a time of day in two columns are one.
    pub fn instant(&self, row: &Row, moment: Moment) -> Result<Option<Instant>> {
        let cells = self.cells(row, |meaning| *meaning == Meaning::Time(moment));
        let (clocks, dates): (Vec<_>, Vec<_>) = cells.into_iter().partition(|(_, value)| cell::is_time_of_day(value));
        let Some((column, date)) = dates.into_iter().max_by_key(|(_, value)| cell::text(value).len()) else {
            return Ok(None);
        };
        let joined = clocks.first().map(|(_, clock)| format!("{} {}", cell::text(date), cell::text(clock)));
        let instant = match joined.map(|joined| self.habits.instant(&joined)) {
            Some(Ok(instant)) => instant,
            _ => self.habits.instant(&cell::text(date)).map_err(|cause| column.fault(date, cause))?,
        };
        Ok(Some(if Words::of(&column.name).has("utc") { Instant::Zoned(instant.or_utc()) } else { instant }))
    }
}
