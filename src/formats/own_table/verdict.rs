//! Whether a table is one of runs.

use super::columns::{Column, Columns};
use super::meaning::{Doubt, Foreign, Meaning, Quantity, Stat};
use super::row::Row;
use super::words::Words;
use crate::formats::loadtest::latency::LatencyMetric;

/// So many rows with no statistic and no count among them are requests.
const MANY_ROWS: usize = 20;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Verdict {
    Runs,
    /// It looks like results, and needs a mapping.
    Unclear,
    SomethingElse,
}

impl Verdict {
    pub fn of(columns: &Columns, rows: &[Row]) -> Self {
        let is_filled = |column: &&Column| match column.meaning {
            Meaning::Number(..) | Meaning::Unclear(_) => column.has_numbers(rows),
            _ => column.values(rows).next().is_some(),
        };
        let signs = Signs(columns.all.iter().filter(is_filled).collect());
        let n_figures = signs.count(Meaning::is_any_figure);
        if n_figures == 0 || signs.are_foreign(rows.len()) {
            Self::SomethingElse
        } else if signs.are_of_a_model() && (signs.have_latencies() || signs.have_only_throughput()) {
            Self::Runs
        } else if signs.are_of_a_load_test() && signs.are_worth_a_hint(n_figures, rows.len()) {
            Self::Unclear
        } else {
            Self::SomethingElse
        }
    }
}

/// The columns that have values.
struct Signs<'a>(Vec<&'a Column>);

impl Signs<'_> {
    fn count(&self, is_wanted: impl Fn(&Meaning) -> bool) -> usize {
        self.0.iter().filter(|column| is_wanted(&column.meaning)).count()
    }

    fn has(&self, is_wanted: impl Fn(&Meaning) -> bool) -> bool {
        self.count(is_wanted) > 0
    }

    fn has_quantity(&self, is_wanted: impl Fn(Quantity) -> bool) -> bool {
        self.has(|meaning| meaning.quantity().is_some_and(&is_wanted))
    }

    fn count_requests(&self) -> bool {
        use Quantity::*;
        self.has_quantity(|quantity| matches!(quantity, Sent | Completed | RequestsPerS | SentPerS))
    }

    /// One request has a mean gap between its tokens, but only one TTFT and one latency.
    fn pool_requests(&self) -> bool {
        use LatencyMetric::{E2e, Ttft};
        self.has(|meaning| {
            matches!(
                meaning,
                Meaning::Number(Quantity::Latency(Ttft | E2e, _), _)
                    | Meaning::Unclear(Doubt::Latency { metric: Some(Ttft | E2e) | None, stat: Some(_), .. })
            )
        })
    }

    fn are_foreign(&self, n_rows: usize) -> bool {
        let says = |foreign: Foreign| self.has(|meaning| *meaning == Meaning::Foreign(foreign));
        let has_time = self.has(|meaning| matches!(meaning, Meaning::Time(_)));
        let could_be_requests = n_rows >= MANY_ROWS && self.have_lone_latency() && !self.count_requests();
        says(Foreign::TrainingStep)
            || (says(Foreign::Interval) && n_rows > 1)
            || (says(Foreign::Gauge) && has_time && !self.has(Meaning::is_load))
            || ((says(Foreign::Request) || could_be_requests) && !self.pool_requests())
    }

    /// Not of a web server or a database.
    fn are_of_a_model(&self) -> bool {
        self.0.iter().any(|column| Words::of(&column.name).has("ttft tpot itl token isl osl"))
            || self.has_quantity(|quantity| matches!(quantity, Quantity::OutputRate | Quantity::OutputLength))
            || (self.has(|meaning| *meaning == Meaning::Model) && self.has(Meaning::is_load))
    }

    fn are_of_a_load_test(&self) -> bool {
        self.are_of_a_model() || self.has(Meaning::is_load) || self.count_requests()
    }

    /// One row of latencies that are all understood, and nothing else, is a file of targets.
    fn are_worth_a_hint(&self, n_figures: usize, n_rows: usize) -> bool {
        self.has(Meaning::is_load) || (n_figures > 1 && (n_rows > 1 || self.has(Meaning::is_unclear_figure)))
    }

    /// One without a statistic, as a request has it.
    fn have_lone_latency(&self) -> bool {
        self.has(|meaning| matches!(meaning, Meaning::Unclear(Doubt::Latency { stat: None, .. })))
    }

    fn have_latencies(&self) -> bool {
        // A file of targets has tails, and little else.
        let is_measured = self.has_quantity(|quantity| match quantity {
            Quantity::Latency(_, stat) => matches!(stat, Stat::Mean | Stat::Percentile(50.0)),
            other => other.is_figure() || matches!(other, Quantity::Completed | Quantity::Failed),
        });
        self.has_quantity(|quantity| matches!(quantity, Quantity::Latency(..)))
            && (is_measured || self.has(Meaning::is_load) || self.has(Meaning::is_unclear_figure))
            && (self.pool_requests() || self.count_requests() || !self.have_lone_latency())
    }

    /// Beside a latency that cannot be read, a throughput would seem to have been had at no cost.
    fn have_only_throughput(&self) -> bool {
        self.has_quantity(|quantity| matches!(quantity, Quantity::OutputRate | Quantity::TotalRate))
            && (self.has(Meaning::is_load) || self.count_requests())
            && !self.has(|meaning| matches!(meaning, Meaning::Unclear(Doubt::Latency { .. })))
    }
}
