//! A history that is drawn: the nights and steps that `changes` finds in it, and gold's words for those steps.

use std::ops::Range;

use crate::changes::Timeline;
use crate::changes::row::ChangeRow;
use crate::plan::words;
use crate::report::values::Labels;

const NIGHTS_DRAWN: usize = 120;
/// What people say of a commit's hash.
const SHORT_NAME_CHARS: usize = 10;

pub struct Trend<'a> {
    pub timeline: Timeline<'a>,
    /// One for each of the timeline's changes.
    pub rows: &'a [ChangeRow],
    pub labels: Labels,
}

impl Trend<'_> {
    /// The newest, and back past the latest step by half as many as came after it.
    pub fn nights_drawn(&self) -> Range<usize> {
        let n_nights = self.timeline.nights.len();
        let step = self.timeline.changes.last().map_or(n_nights, |step| step.first_after());
        n_nights.saturating_sub(NIGHTS_DRAWN).min(step.saturating_sub((n_nights - step) / 2))..n_nights
    }

    /// Its commit, or else its date.
    pub fn short_name(&self, night: usize) -> String {
        let night = &self.timeline.nights[night];
        match night.commit() {
            Some(commit) => short(commit),
            None => night.start().map(|start| start.date_naive().to_string()).unwrap_or_default(),
        }
    }

    /// Its commit and its time.
    pub fn full_name(&self, night: usize) -> String {
        let night = &self.timeline.nights[night];
        let time = night.start().map(|start| start.format("%Y-%m-%d %H:%M").to_string());
        night.commit().map(ToString::to_string).into_iter().chain(time).collect::<Vec<_>>().join(", ")
    }
}

pub fn short(name: &str) -> String {
    let name = words::name(name);
    match name.char_indices().nth(SHORT_NAME_CHARS) {
        Some((end, _)) => format!("{}…", &name[..end]),
        None => name,
    }
}
