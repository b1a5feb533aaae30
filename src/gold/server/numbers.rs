//! Arithmetic on figures that may be unknown.

use crate::stats::ratio;

/// A count as a cell.
pub fn whole(count: Option<f64>) -> Option<i64> {
    let count = count?;
    if count.abs() < i64::MAX as f64 { Some(count.round() as i64) } else { None }
}

/// `part / whole`, if both are known and the whole is positive.
pub fn share(part: Option<f64>, whole: Option<f64>) -> Option<f64> {
    ratio(part?, whole?)
}

pub fn per_second(count: Option<i64>, duration_s: Option<f64>) -> Option<f64> {
    ratio(count? as f64, duration_s?)
}

/// Unknown if either is.
pub fn sum(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    Some(a? + b?)
}

/// The higher of those that are known.
pub fn higher<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    if b > a { b } else { a }
}

/// The lower of those that are known.
pub fn lower<T: PartialOrd>(a: Option<T>, b: Option<T>) -> Option<T> {
    if a.is_none() || (b.is_some() && b < a) { b } else { a }
}
