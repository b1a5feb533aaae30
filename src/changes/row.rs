//! `gold_changes`.

use itertools::Itertools;

use super::change::Change;
use super::find::{MIN_CHANGE, Timeline};
use super::history::value;
use crate::seeds::accepted_findings::Acceptance;
use crate::table::{Text, Time, table, text_enum};

text_enum! {
    pub enum Direction { #[default] Regressed = "regressed", Improved = "improved", }
}

text_enum! {
    pub enum Status { #[default] Stands = "stands", Recovered = "recovered", Accepted = "accepted", }
}

table! {
    /// One row per lasting step in one metric of one system and workload. A night is what was measured of one commit
    /// within 12 hours.
    pub struct ChangeRow in "gold_changes", Whole, key(kind, system_id, workload, metric, direction, source_file, source_line) {
        /// `load_test`, `cold_start`, `boot` or `startup`.
        kind: Text,
        /// The model.
        model: Option<Text>,
        /// The system, at any commit.
        system: Text,
        /// Its id.
        system_id: Text,
        /// The workload of a load test.
        workload: Option<Text>,
        /// The metric, as `compare` names it, such as `tpot_ms_p50`.
        metric: Text,
        /// `regressed` or `improved`.
        direction: Direction,
        /// Of the metric: 0.06 is 6% more. For `failed_share` it is 6 points more.
        change: f64,
        /// The low end of its 95% interval.
        change_low: Option<f64>,
        /// The high end.
        change_high: Option<f64>,
        /// The last commit before it, or else the date.
        last_before: Text,
        /// The first commit after it, or else the date.
        first_after: Text,
        /// The nights before it, back to the previous step.
        n_before: i64,
        /// The nights after it, up to the next step.
        n_after: i64,
        /// `stands`; or for a regression that no longer fails a check, `recovered` or `accepted`.
        status: Status,
        /// The commit or date from which a regression was undone.
        recovered_at: Option<Text>,
        /// The earliest commit or date that could well be `first_after`; null if the night is not in doubt.
        first_after_earliest: Option<Text>,
        /// The latest.
        first_after_latest: Option<Text>,
        /// When the first night after it began.
        first_after_utc: Option<Time>,
        /// The loads at which it happened, or the conditions of the starts.
        loads: Vec<Text>,
        /// Whether those are all that were measured on the two nights.
        is_at_all_loads: bool,
        /// The one of them whose change is the median.
        typical_load: Option<Text>,
        /// The metric there before the step, in its own unit: a geometric mean.
        value_before: f64,
        /// The same after it.
        value_after: f64,
        /// The file of the first measurement after it.
        source_file: Text,
        /// Its line.
        source_line: Option<i64>,
        /// The files of the last night before it and of the first after it.
        source_files: Vec<Text>,
    }
}

impl ChangeRow {
    /// From the oldest.
    pub fn all(timeline: &Timeline, accepted: &[Acceptance]) -> Vec<Self> {
        timeline.changes.iter().map(|change| Self::of(change, timeline, accepted)).collect()
    }

    fn of(change: &Change, Timeline { history, nights, .. }: &Timeline, accepted: &[Acceptance]) -> Self {
        let (last_before, first_after) = (&nights[change.last_before()], &nights[change.first_after()]);
        let name_after_previous = |night: usize| nights[night].name_beside(&nights[night - 1]);
        let (earliest, latest) = change.plausible.clone().into_inner();
        let is_in_doubt = earliest <= change.last_before() || latest > change.first_after();
        let rises = change.loads.iter().sorted_by(|a, b| a.rise().total_cmp(&b.rise())).collect_vec();
        let typical = rises[rises.len() / 2];
        let place = &first_after.observations[0].place;
        let is_accepted = |row: &Acceptance| row.covers(MIN_CHANGE.rule, Some(&place.file), place.line());
        let of_both = last_before.observations.iter().chain(&first_after.observations);
        let n_loads_then = of_both.clone().map(|one| one.load).unique().count();
        Self {
            kind: history.kind.key().into(),
            model: history.model.clone(),
            system: history.system.clone(),
            system_id: history.system_id.clone(),
            workload: history.workload.clone(),
            metric: change.metric.to_string().into(),
            direction: if change.is_regression() { Direction::Regressed } else { Direction::Improved },
            change: change.size,
            change_low: change.interval.map(|(low, _)| low),
            change_high: change.interval.map(|(_, high)| high),
            last_before: last_before.name_beside(first_after),
            first_after: first_after.name_beside(last_before),
            n_before: change.before.len() as i64,
            n_after: change.after.len() as i64,
            status: match change.recovered_at {
                Some(_) => Status::Recovered,
                None if change.is_regression() && accepted.iter().any(is_accepted) => Status::Accepted,
                None => Status::Stands,
            },
            recovered_at: change.recovered_at.map(name_after_previous),
            first_after_earliest: is_in_doubt.then(|| name_after_previous(earliest)),
            first_after_latest: is_in_doubt.then(|| name_after_previous(latest)),
            first_after_utc: first_after.start(),
            loads: change.loads.iter().filter_map(|shift| history.load_name(shift.load)).collect(),
            is_at_all_loads: change.loads.len() >= n_loads_then,
            typical_load: history.load_name(typical.load),
            value_before: value(change.metric, typical.before),
            value_after: value(change.metric, typical.after),
            source_file: place.file.clone(),
            source_line: place.line(),
            source_files: of_both.map(|one| one.place.file.clone()).unique().collect(),
        }
    }

    /// Whether it fails `--fail-on regressed`.
    pub fn is_open_regression(&self) -> bool {
        self.direction == Direction::Regressed && self.status == Status::Stands
    }

    /// Rows of one event are told together: the metrics of one history that moved on one night, with one outcome.
    pub fn events(rows: &[Self]) -> Vec<Vec<&Self>> {
        let mut events: Vec<Vec<&Self>> = Vec::new();
        for of_night in rows.chunk_by(|a, b| a.night_key() == b.night_key()) {
            let by_outcome = of_night.iter().sorted_by_key(|row| (row.direction, row.status));
            let groups = by_outcome.chunk_by(|row| (row.direction, row.status));
            events.extend(groups.into_iter().map(|(_, rows)| rows.collect()));
        }
        events
    }

    fn night_key(&self) -> impl PartialEq + '_ {
        (&self.kind, &self.system_id, &self.workload, &self.source_file, self.source_line)
    }
}
