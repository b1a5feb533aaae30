//! Rounding and division.

/// Rounds halves away from zero, on the number as it is printed: 1.0005 gives 1.001 although the nearest float is
/// a little lower.
pub fn round(value: f64, places: i32) -> f64 {
    let shifted = |value: f64, by: i32| format!("{value}e{by}").parse().unwrap_or(value);
    shifted(f64::round(shifted(value, places)), -places)
}

/// `part / whole`, unknown when the whole is not positive.
pub fn ratio(part: f64, whole: f64) -> Option<f64> {
    if whole > 0.0 { Some(part / whole) } else { None }
}

/// How far apart two figures are, over the larger.
pub fn relative_gap(a: f64, b: f64) -> f64 {
    ratio((a - b).abs(), a.max(b)).unwrap_or(0.0)
}

#[cfg(test)]
mod tests {
    use super::round;

    #[test]
    fn halves_go_up() {
        assert_eq!(round(1.8125, 3), 1.813);
        assert_eq!(round(147_518.5, 0), 147_519.0);
        assert_eq!(round(1.0005, 3), 1.001);
        assert_eq!(round(2.4994, 3), 2.499);
    }
}
