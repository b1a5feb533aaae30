//! What a file's plain cells say about how to read its ambiguous ones, such as `1,250` and `03/04/2026`.

use csv::StringRecord;
use itertools::Itertools;

use super::cell;
use super::header_line::HeaderLine;
use super::instant::{self, DateOrder};
use super::records::CsvRows;

pub struct Habits {
    pub decimal_mark: Option<char>,
    pub date_order: Option<DateOrder>,
}

/// What the cells so far have shown.
#[derive(Default)]
pub struct Signs {
    marks: Vec<char>,
    orders: Vec<DateOrder>,
}

impl Signs {
    pub fn add_number(&mut self, text: &str, unit: Option<&str>) {
        self.marks.extend(cell::decimal_mark_shown(text, unit));
    }

    pub fn add_instant(&mut self, text: &str) {
        self.orders.extend(instant::date_order_shown(text));
    }
}

impl Habits {
    /// `look` is shown each row of the file's start.
    pub fn learn(head: &[u8], start: &HeaderLine, mut look: impl FnMut(&StringRecord, &mut Signs)) -> Self {
        let mut signs = Signs::default();
        let mut rows = CsvRows::new(&head[start.offset..], start);
        while let Ok(Some(row)) = rows.next() {
            look(row.cells, &mut signs);
        }
        Self {
            decimal_mark: signs.marks.into_iter().all_equal_value().ok(),
            date_order: signs.orders.into_iter().all_equal_value().ok(),
        }
    }
}
