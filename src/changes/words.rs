//! A change in plain words, for the command, the findings and the report.

use itertools::Itertools;

use super::row::{ChangeRow, Direction, Status};
use crate::measure::{Kind, Metric, parse_metric};
use crate::plan::words::{listed, name};
use crate::stats::round;
use crate::text::count;

/// "Qwen3-8B, tp2, 1024 in / 256 out", "Qwen3-8B, cold starts of vllm on A40".
pub fn subject(kind: Kind, model: Option<&str>, system: &str, workload: Option<&str>) -> String {
    let system = match kind {
        Kind::LoadTest if Some(system) == model => None,
        Kind::LoadTest => Some(name(system)),
        _ if system.is_empty() => Some(format!("{}s", kind.name())),
        _ => Some(format!("{}s of {}", kind.name(), name(system))),
    };
    let parts = model.map(name).into_iter().chain(system).chain(workload.map(name));
    parts.collect_vec().join(", ")
}

/// "6.1%", or for a share "6.1 points".
pub fn amount_of_change(metric: Metric, size: f64) -> String {
    let percent = round(size.abs() * 100.0, 1);
    let places = if percent < 100.0 { 1 } else { 0 };
    format!("{percent:.places$}{}", if metric.is_share() { " points" } else { "%" })
}

/// "+6.1%".
pub fn signed(metric: Metric, size: f64) -> String {
    format!("{}{}", if size < 0.0 { "-" } else { "+" }, amount_of_change(metric, size))
}

impl ChangeRow {
    pub fn measured(&self) -> Metric {
        parse_metric(&self.metric).expect("a row names a metric as `compare` does")
    }

    pub fn subject(&self) -> String {
        let kind = Kind::ALL.into_iter().find(|kind| kind.key() == self.kind).unwrap_or(Kind::LoadTest);
        subject(kind, self.model.as_deref(), &self.system, self.workload.as_deref())
    }

    /// "median TPOT rose 6.1%", "output throughput at concurrency 64 fell 12.0%".
    fn movement(&self) -> String {
        let metric = self.measured();
        let at = if self.is_at_all_loads || self.loads.is_empty() {
            String::new()
        } else {
            format!(" at {}", listed(&self.loads))
        };
        let verb = if self.change > 0.0 { "rose" } else { "fell" };
        format!("{}{at} {verb} {}", metric.in_words(), amount_of_change(metric, self.change))
    }

    /// "20.1 ms to 21.3 ms".
    pub fn before_and_after(&self) -> String {
        let metric = self.measured();
        format!("{} to {}", metric.amount(self.value_before), metric.amount(self.value_after))
    }

    /// "+5.2% to +7.0%".
    pub fn interval(&self) -> Option<String> {
        let metric = self.measured();
        Some(format!("{} to {}", signed(metric, self.change_low?), signed(metric, self.change_high?)))
    }
}

/// One sentence about the rows of one event, which follows its subject.
pub fn event(rows: &[&ChangeRow]) -> String {
    let first = rows[0];
    let moved = listed(&rows.iter().map(|row| row.movement()).collect_vec());
    let (before, after) = (name(&first.last_before), name(&first.first_after));
    let outcome = match (first.direction, first.status, &first.recovered_at) {
        (_, _, Some(night)) => format!(", and recovered at {}", name(night)),
        (_, Status::Accepted, _) => ", which was accepted".into(),
        (Direction::Regressed, ..) => ", and has not recovered".into(),
        (Direction::Improved, ..) => String::new(),
    };
    format!("{moved} between {before} and {after}{outcome}.")
}

/// Where else the step could be, if its night is in doubt.
pub fn doubt(rows: &[&ChangeRow]) -> Option<String> {
    let (earliest, latest) = (rows[0].first_after_earliest.as_ref()?, rows[0].first_after_latest.as_ref()?);
    Some(format!(
        "The noise leaves the exact place open: it began somewhere from {} to {}.",
        name(earliest),
        name(latest)
    ))
}

/// The figures behind an event, as a sentence.
pub fn evidence(rows: &[&ChangeRow]) -> String {
    let of_load = |rows: &[&ChangeRow]| {
        let figures =
            rows.iter().map(|row| format!("{} went from {}", row.measured().in_words(), row.before_and_after()));
        let at = rows[0].typical_load.as_ref().map(|load| format!(", at {load}")).unwrap_or_default();
        listed(&figures.collect_vec()) + &at
    };
    let figures = rows.chunk_by(|a, b| a.typical_load == b.typical_load).map(of_load).join("; ");
    format!("Over {} before and {} after, {figures}.", count(rows[0].n_before as u64, "night"), rows[0].n_after)
}
