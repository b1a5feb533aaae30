//! Puts a history's observations in order, and says which were made together.

use std::collections::HashMap;
use std::sync::LazyLock;

use chrono::{NaiveDate, NaiveTime, TimeDelta};
use itertools::Itertools;
use regex::Regex;

use super::history::{History, Observation};
use crate::table::{Text, Time};

/// What is measured within this time of a night's first run belongs to it, also past midnight.
const LONGEST_NIGHT: TimeDelta = TimeDelta::hours(12);

/// One point of a history: what was measured of one commit in one sitting.
pub struct Night<'a> {
    /// At least one, the earliest first.
    pub observations: Vec<&'a Observation>,
}

impl<'a> Night<'a> {
    /// From the oldest. Commits come in the order in which they first appear, and without dates in that of their
    /// paths. What has neither a commit nor a time is left out.
    pub fn all(history: &'a History) -> Vec<Self> {
        let placed = history.observations.iter().filter(|one| one.commit.is_some() || one.time.is_some());
        let mut placed = placed.collect_vec();
        placed.sort_by_cached_key(|one| (one.time.is_none(), one.time, path_order(&one.place.file), one.place.line()));
        let mut first_seen = HashMap::new();
        let ranked = placed.into_iter().enumerate().map(|(rank, one)| match &one.commit {
            Some(commit) => (*first_seen.entry(commit).or_insert(rank), one),
            None => (rank, one),
        });
        let mut nights: Vec<Self> = Vec::new();
        for (_, observation) in ranked.sorted_by_key(|(rank, _)| *rank) {
            match nights.last_mut() {
                Some(night) if night.takes(observation) => night.observations.push(observation),
                _ => nights.push(Self { observations: vec![observation] }),
            }
        }
        nights
    }

    fn takes(&self, observation: &Observation) -> bool {
        let is_near = self.start().zip(observation.time).is_none_or(|(start, time)| time - start < LONGEST_NIGHT);
        self.commit() == observation.commit.as_ref() && is_near
    }

    pub fn commit(&self) -> Option<&'a Text> {
        self.observations[0].commit.as_ref()
    }

    pub fn start(&self) -> Option<Time> {
        self.observations[0].time
    }

    /// What sets it apart from a night beside it: its commit, or else its date, or else its time.
    pub fn name_beside(&self, other: &Self) -> Text {
        match (self.commit(), self.start()) {
            (Some(commit), _) if other.commit() != Some(commit) => commit.clone(),
            (_, Some(start)) if other.start().is_some_and(|its| its.date_naive() == start.date_naive()) => {
                start.format("%Y-%m-%d %H:%M").to_string().into()
            }
            (_, Some(start)) => start.date_naive().to_string().into(),
            (commit, None) => commit.cloned().unwrap_or_default(),
        }
    }
}

/// `night2` comes before `night10`.
fn path_order(path: &str) -> Vec<(usize, String)> {
    let runs = path.chars().chunk_by(char::is_ascii_digit);
    let key = |(is_number, letters): (bool, itertools::Group<_, _, _>)| {
        let text: String = letters.collect();
        let digits = text.trim_start_matches('0');
        if is_number { (digits.len(), digits.to_owned()) } else { (usize::MAX, text) }
    };
    runs.into_iter().map(key).collect()
}

/// The last date in it, such as `2026-03-01` or `20260301`.
pub fn date_in_path(path: &str) -> Option<Time> {
    static DATE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"(?:^|[^0-9A-Za-z])(20[0-9]{2})[-_./]?([0-9]{2})[-_./]?([0-9]{2})").expect("a valid pattern")
    });
    let dates = DATE.captures_iter(path).filter_map(|found| {
        NaiveDate::from_ymd_opt(found[1].parse().ok()?, found[2].parse().ok()?, found[3].parse().ok()?)
    });
    Some(dates.last()?.and_time(NaiveTime::MIN).and_utc())
}
