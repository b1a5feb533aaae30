//! Servers' own figures: at each scrape, between scrapes, and over all the scrapes of one server.

mod catalog;
mod figures;
pub mod gateway;
pub mod gateway_intervals;
mod gateway_snapshot;
pub mod gateway_summary;
pub mod histograms;
mod measure;
pub mod metrics;
pub mod pairing;
pub mod reading;
pub mod summary;

use crate::step::Step;

pub const STEPS: &[&Step] = &[&metrics::STEP, &gateway::STEP];

/// A count as a cell.
fn whole(count: Option<f64>) -> Option<i64> {
    count.filter(|count| count.abs() < i64::MAX as f64).map(|count| count.round() as i64)
}

/// `part / whole`, if both are known and the whole is positive.
fn share(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    crate::stats::ratio(part?, whole?)
}

/// The higher of two figures, either of which may be unknown.
fn higher<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    if b > a { b } else { a }
}
