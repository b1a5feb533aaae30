//! Settles what a name alone leaves open, where the table's other columns or its own arithmetic show the answer.

use serde_json::Value;

use super::bronze::ROWS_SAMPLED;
use super::cell;
use super::columns::{Column, Columns};
use super::meaning::{Doubt, Meaning, Moment, Quantity};
use super::row::Row;
use super::words::{Words, folded, is_in};
use crate::formats::csv;
use crate::formats::loadtest::latency::LatencyMetric;
use crate::stats::{ratio, relative_gap};

/// How far a rate times a duration may be from the total, through rounding.
const SAME_TOTAL: f64 = 0.02;
/// No latency is this many times below the mean.
const FAR_BELOW: f64 = 200.0;
/// A column with one of these words was measured, if it holds numbers.
const MEASURED: &str = "mean p50 p90 p95 p99 std var variance cv peak used usage util memory rss power watts energy \
    joules temp hit hits accuracy score cost goodput speedup efficiency preemptions preempted evictions retries \
    timeouts acceptance accepted achieved persecond total failed completed passed pass met slo sla saturated valid";
/// Unless it also has one of these.
const CHOSEN: &str = "max limit cap fraction target";
const REMARKS: &str = "note notes comment comments remark remarks description message reason failed exception command";

pub fn settle(columns: &mut Columns, rows: &[Row]) {
    // Each rule sees what the ones before it settled.
    for rule in [by_place, by_harness, by_cells, shares, request_rate, too_small, token_counts, already_known] {
        let open = columns.all.iter().enumerate().filter(|(_, column)| !column.is_mapped);
        let settled: Vec<_> = open.filter_map(|(at, column)| Some((at, rule(column, columns, rows)?))).collect();
        for (at, meaning) in settled {
            columns.all[at].meaning = meaning;
        }
    }
}

/// What was measured around the rows is of all of them together.
fn by_place(column: &Column, _: &Columns, _: &[Row]) -> Option<Meaning> {
    let is_of_all = match column.meaning {
        Meaning::Number(quantity, _) => !quantity.is_chosen() || Words::of(&column.name).has("total"),
        Meaning::Unclear(doubt) => !matches!(doubt, Doubt::RequestRate | Doubt::PromptTokens | Doubt::OutputTokens),
        Meaning::Status | Meaning::Foreign(_) => true,
        _ => false,
    };
    if column.is_shared && is_of_all { Some(Meaning::Unused) } else { None }
}

/// Names that mean more beside the other names of a known harness.
fn by_harness(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    let has = |names: &str| columns.all.iter().any(|column| is_in(names, &folded(&column.name)));
    let is_vllm = || has("requestthroughput") && has("outputthroughput");
    match folded(&column.name).as_str() {
        "duration" if !column.is_shared && is_vllm() && has("completed") => Some(Meaning::of(Quantity::Duration)),
        "totalthroughput" if !column.is_shared && is_vllm() => Some(Meaning::of(Quantity::TotalRate)),
        "date" if is_vllm() && column.values(rows).all(|date| cell::text(date).find('-') == Some(8)) => {
            Some(Meaning::Time(Moment::End))
        }
        "burstiness" if column.values(rows).all(|value| columns.plain_number(value) == Some(1.0)) => {
            Some(Meaning::Unused)
        }
        // SGLang's mean and vLLM's peak, both measured.
        "concurrency" | "maxconcurrentrequests" if has("maxconcurrency") => Some(Meaning::Unused),
        // Locust counts its failures in.
        "requestss" if has("failuress") => Some(Meaning::of(Quantity::SentPerS)),
        _ => None,
    }
}

fn by_cells(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    column.values(rows).next()?;
    let all = |holds: &dyn Fn(&Value) -> bool| column.values(rows).all(holds);
    let is_switch = |value: &Value| csv::boolean(&cell::text(value)).is_some();
    let has_units =
        || column.values(rows).filter(|value| cell::is_number(value)).all(|value| cell::time_unit(value).is_some());
    let has_numbers = column.values(rows).any(|value| cell::is_number(value) || cell::is_unlimited(value));
    Some(match column.meaning {
        Meaning::Number(Quantity::Completed, _) if all(&is_switch) && is_in("ok success", &folded(&column.name)) => {
            Meaning::Status
        }
        Meaning::Number(Quantity::Completed, _) if all(&cell::is_percentage) => Meaning::of(Quantity::CompletedShare),
        Meaning::Number(Quantity::Failed, _) if all(&cell::is_percentage) => Meaning::of(Quantity::FailedShare),
        // Such as `error`, with a message.
        Meaning::Number(Quantity::Failed, _) if !all(&cell::is_number) && folded(&column.name) == "error" => {
            Meaning::Unused
        }
        Meaning::Number(quantity, _) if !has_numbers && quantity.is_chosen() => Meaning::Other,
        Meaning::Number(Quantity::Completed | Quantity::Failed, _) | Meaning::Unclear(_) if !has_numbers => {
            Meaning::Unused
        }
        Meaning::Unclear(Doubt::Latency { metric: Some(metric), stat: Some(stat), unit: None }) if has_units() => {
            Meaning::of(Quantity::Latency(metric, stat))
        }
        Meaning::Unclear(Doubt::Duration) if has_units() => Meaning::of(Quantity::Duration),
        // Seconds on some clock, or how long the run took.
        Meaning::Time(_) if all(&|value| columns.plain_number(value).is_some() && !cell::is_time(value)) => {
            Meaning::Unused
        }
        Meaning::Other if is_no_setting(column, columns, rows) => Meaning::Unused,
        _ => return None,
    })
}

/// An `error_rate` above 1 is a percentage, and 0 is 0 either way. A `success_rate` of just 1 is all requests.
fn shares(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    let (quantity, none_failed) = match column.meaning {
        Meaning::Unclear(Doubt::FailedShare) => (Quantity::FailedShare, 0.0),
        Meaning::Unclear(Doubt::CompletedShare) => (Quantity::CompletedShare, 1.0),
        _ => return None,
    };
    let highest = column.values(rows).filter_map(|value| columns.plain_number(value)).fold(none_failed - 1.0, f64::max);
    if highest > 1.0 {
        Some(Meaning::Number(quantity, 0.01))
    } else if highest == none_failed || column.values(rows).all(cell::is_percentage) {
        Some(Meaning::of(quantity))
    } else {
        None
    }
}

/// Scripts write seconds under a name that ends in `_ms`. It shows where most figures of a metric cannot be.
fn too_small(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    let Meaning::Number(Quantity::Latency(metric, stat), 1.0) = column.meaning else { return None };
    let floor_ms = |row: &Row| match metric {
        LatencyMetric::Ttft => 1.0,
        LatencyMetric::Tpot => 0.2,
        // Tokens that come in one chunk have no gap.
        LatencyMetric::Itl => 0.0,
        // With no limit on the rate, Little's law gives the mean.
        LatencyMetric::E2e => {
            let known = |quantity| known(columns, row, quantity).filter(|number| number.is_finite());
            let in_flight = known(Quantity::Concurrency).filter(|_| known(Quantity::RequestRate).is_none());
            let mean_s = in_flight.zip(known(Quantity::RequestsPerS)).and_then(|(users, rate)| ratio(users, rate));
            mean_s.map_or(1.0, |seconds| seconds * 1e3 / FAR_BELOW)
        }
    };
    let mut of_metric = columns.all.iter().filter_map(|other| match other.meaning {
        Meaning::Number(quantity @ Quantity::Latency(its, _), 1.0) if its == metric => Some(quantity),
        _ => None,
    });
    let is_mostly_below = |quantity: Quantity| {
        let figures = rows.iter().take(ROWS_SAMPLED).filter_map(|row| Some((known(columns, row, quantity)?, row)));
        let below: Vec<_> = figures.filter(|(ms, _)| *ms > 0.0).map(|(ms, row)| ms < floor_ms(row)).collect();
        2 * below.iter().filter(|&&is_below| is_below).count() > below.len()
    };
    let doubt = Doubt::Latency { metric: Some(metric), stat: Some(stat), unit: None };
    of_metric.any(is_mostly_below).then_some(Meaning::Unclear(doubt))
}

/// A measurement, a date or a remark.
fn is_no_setting(column: &Column, columns: &Columns, rows: &[Row]) -> bool {
    let words = Words::of(&column.name);
    let mut values = column.values(rows);
    if words.has(REMARKS) || column.values(rows).all(|value| cell::is_time(value) || cell::is_time_of_day(value)) {
        return true;
    }
    // People shorten vLLM's `gpu_memory_utilization` to this.
    if words.has("util") && words.without("util gpu").is_empty() {
        return !values.all(|value| columns.plain_number(value).is_some_and(|share| share <= 1.0));
    }
    let is_reading = |value: &Value| cell::is_number(value) || csv::boolean(&cell::text(value)).is_some();
    words.has(MEASURED) && !words.has(CHOSEN) && values.all(is_reading)
}

/// A bare `qps` is the one rate that the table does not give otherwise. Failing that, nobody measures only round
/// numbers, and nobody offers 3.87.
fn request_rate(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    if column.meaning != Meaning::Unclear(Doubt::RequestRate) {
        return None;
    }
    let is_round = |value: &Value| {
        let steps = |rate: f64| if rate < 1.0 { rate * 20.0 } else { rate * 2.0 };
        columns.plain_number(value).is_none_or(|rate| (steps(rate) - steps(rate).round()).abs() < 1e-9)
    };
    let has_offered = columns.has_quantity(Quantity::RequestRate);
    let has_achieved = columns.has_quantity(Quantity::RequestsPerS);
    let has_limit = columns.has_quantity(Quantity::Concurrency);
    match (has_offered, has_achieved, column.values(rows).all(is_round)) {
        (true, true, _) => Some(Meaning::Unused),
        (false, true, _) => Some(Meaning::of(Quantity::RequestRate)),
        (false, false, true) if column.is_shared || !has_limit => Some(Meaning::of(Quantity::RequestRate)),
        (true, false, _) if !column.is_shared => Some(Meaning::of(Quantity::RequestsPerS)),
        (false, false, false) if has_limit && !column.is_shared => Some(Meaning::of(Quantity::RequestsPerS)),
        _ => None,
    }
}

fn number_in(column: &Column, columns: &Columns, row: &Row) -> Option<f64> {
    columns.habits.number(row.get(&column.name)?, false).ok()
}

fn known(columns: &Columns, row: &Row, quantity: Quantity) -> Option<f64> {
    columns.quantity(row, quantity).ok().flatten()
}

fn duration_s(columns: &Columns, row: &Row) -> Option<f64> {
    let known = |quantity| known(columns, row, quantity);
    known(Quantity::Duration)
        .or_else(|| Some(known(Quantity::Completed).or(known(Quantity::Sent))? / known(Quantity::RequestsPerS)?))
}

/// Whether most of the rows that have both numbers have them equal.
fn agree(rows: &[Row], pair: impl Fn(&Row) -> Option<(f64, f64)>) -> bool {
    let gaps: Vec<_> = rows.iter().filter_map(pair).map(|(one, other)| relative_gap(one, other)).collect();
    2 * gaps.iter().filter(|&&gap| gap <= SAME_TOTAL).count() > gaps.len()
}

/// A bare `output_tokens` is a total if a rate of tokens times the duration gives it, and otherwise a length.
fn token_counts(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    let (total, length) = match column.meaning {
        Meaning::Unclear(Doubt::PromptTokens) => (Quantity::PromptTokens, Quantity::PromptLength),
        Meaning::Unclear(Doubt::OutputTokens) => (Quantity::OutputTokens, Quantity::OutputLength),
        _ => return None,
    };
    if column.is_shared || columns.has_quantity(total) {
        return Some(Meaning::of(length));
    }
    let bare = |doubt: Doubt, row: &Row| {
        let column = columns.all.iter().find(|column| column.meaning == Meaning::Unclear(doubt))?;
        number_in(column, columns, row)
    };
    let is_token_rate = |column: &&Column| match column.meaning {
        Meaning::Number(quantity, _) => matches!(quantity, Quantity::OutputRate | Quantity::TotalRate),
        Meaning::Unclear(doubt) => matches!(doubt, Doubt::TokenRate | Doubt::Throughput),
        _ => false,
    };
    let gives_totals = |rate: &Column| {
        let tokens = |row: &Row| Some(number_in(rate, columns, row)? * duration_s(columns, row)?);
        agree(rows, |row| tokens(row).zip(bare(Doubt::OutputTokens, row)))
            || agree(rows, |row| {
                Some((tokens(row)?, bare(Doubt::OutputTokens, row)? + bare(Doubt::PromptTokens, row)?))
            })
    };
    let mut rates = columns.all.iter().filter(is_token_rate).peekable();
    let has_duration =
        columns.has_quantity(Quantity::Duration) || columns.has(|m| *m == Meaning::Unclear(Doubt::Duration));
    let can_check = rates.peek().is_some() && rows.iter().any(|row| duration_s(columns, row).is_some());
    if rates.any(gives_totals) {
        Some(Meaning::of(total))
    } else if columns.has_quantity(length) || (has_duration && !can_check) {
        None
    } else {
        Some(Meaning::of(length))
    }
}

/// Nobody need be asked about a column that only repeats what the others give.
fn already_known(column: &Column, columns: &Columns, rows: &[Row]) -> Option<Meaning> {
    let repeats =
        |rate: &dyn Fn(&Row) -> Option<f64>| agree(rows, |row| rate(row).zip(number_in(column, columns, row)));
    let is_known = match column.meaning {
        Meaning::Unclear(Doubt::TokenRate | Doubt::Throughput) => {
            repeats(&|row| known(columns, row, Quantity::OutputRate))
                || repeats(&|row| Some(known(columns, row, Quantity::OutputTokens)? / duration_s(columns, row)?))
        }
        Meaning::Unclear(Doubt::FailedShare | Doubt::CompletedShare) => {
            let counts = [Quantity::Sent, Quantity::Completed, Quantity::Failed];
            counts.into_iter().filter(|&count| columns.has_quantity(count)).count() >= 2
        }
        _ => false,
    };
    if is_known { Some(Meaning::Unused) } else { None }
}
