//! 95% intervals that assume nothing about the shape of a distribution.

use statrs::distribution::{Binomial, Discrete};

use super::arithmetic::ratio;
use super::sample::Sample;

/// What an interval may miss on each side.
const TAIL: f64 = 0.025;
/// The normal distribution's 97.5th percentile.
const Z: f64 = 1.959_963_984_540_054;

/// The closest pair of values that holds the true median at least 95% of the time. Five values are too few: all lie
/// on one side of the median one time in sixteen.
pub fn median_interval(sample: &Sample) -> Option<(f64, f64)> {
    let n = sample.count();
    let rank = lower_rank(n)?;
    Some((sample.nth(rank)?, sample.nth(n + 1 - rank)?))
}

/// The highest `k` for which fewer than `k` of `n` fair coins fall heads with a chance of at most [`TAIL`].
fn lower_rank(n: u64) -> Option<u64> {
    let heads = Binomial::new(0.5, n).ok()?;
    // Ten standard deviations out there is too little to matter, so a million values take a few thousand terms.
    let start = (n / 2).saturating_sub(5 * n.isqrt());
    let mut chance = 0.0;
    for rank in start..=n {
        chance += heads.pmf(rank);
        if chance > TAIL {
            return if rank > 0 { Some(rank) } else { None };
        }
    }
    None
}

/// Whether `n` values can put an upper 95% bound on a percentile: 36 can for p90, and 368 for p99.
pub fn supports_percentile(n: u64, percent: u64) -> bool {
    (percent as f64 / 100.0).powf(n as f64) <= TAIL
}

/// Wilson's score interval for a share.
pub fn wilson(successes: u64, trials: u64) -> Option<(f64, f64)> {
    let (n, share) = (trials as f64, ratio(successes as f64, trials as f64)?);
    let centre = share + Z * Z / (2.0 * n);
    let spread = Z * (share * (1.0 - share) / n + Z * Z / (4.0 * n * n)).sqrt();
    let scale = 1.0 + Z * Z / n;
    let low = if successes == 0 { 0.0 } else { (centre - spread) / scale };
    let high = if successes == trials { 1.0 } else { (centre + spread) / scale };
    Some((low, high))
}

#[cfg(test)]
mod tests {
    use super::*;

    /// From `scipy.stats.quantile_test(range(1, n + 1)).confidence_interval()`.
    #[test]
    fn ranks_are_those_of_scipy() {
        let ranks = [0, 5, 6, 8, 9, 11, 12, 17, 100, 1001, 1_000_000].map(lower_rank);
        assert_eq!(ranks.map(Option::unwrap_or_default), [0, 0, 1, 1, 2, 2, 3, 5, 40, 470, 499_020]);
        assert_eq!(median_interval(&(1..=100).map(f64::from).collect()), Some((40.0, 61.0)));
    }

    /// From `scipy.stats.binomtest(k, n).proportion_ci(method="wilson")`.
    #[test]
    fn wilson_is_that_of_scipy() {
        let expected = [
            (0, 3, 0.0, 0.561_497_031_8),
            (1, 3, 0.061_491_944_7, 0.792_340_399_2),
            (2, 8, 0.071_479_212_8, 0.590_724_569_7),
            (5, 5, 0.565_517_535_2, 1.0),
            (81, 263, 0.255_288_519_9, 0.366_209_577),
        ];
        for (successes, trials, low, high) in expected {
            let (our_low, our_high) = wilson(successes, trials).unwrap();
            assert!((our_low - low).abs() < 1e-9 && (our_high - high).abs() < 1e-9, "{successes} of {trials}");
        }
        assert_eq!(wilson(0, 0), None);
    }

    #[test]
    fn tails_need_enough_values() {
        let supported = [(35, 90), (36, 90), (367, 99), (368, 99)].map(|(n, percent)| supports_percentile(n, percent));
        assert_eq!(supported, [false, true, false, true]);
    }

    fn coverage(mut covers: impl FnMut(&mut fastrand::Rng) -> bool) -> f64 {
        let mut rng = fastrand::Rng::with_seed(11);
        (0..3000).filter(|_| covers(&mut rng)).count() as f64 / 3000.0
    }

    #[test]
    fn the_median_of_a_long_tail_is_covered() {
        for n in [6, 11, 17, 60] {
            // A Pareto distribution with no mean, and a median of 2.
            let covered = coverage(|rng| {
                let (low, high) = median_interval(&(0..n).map(|_| 1.0 / (1.0 - rng.f64())).collect()).unwrap();
                (low..=high).contains(&2.0)
            });
            assert!((0.94..0.995).contains(&covered), "{n} values: {covered}");
        }
    }

    #[test]
    fn a_share_is_covered() {
        for (trials, share) in [(8, 0.25), (30, 0.1), (100, 0.5)] {
            let covered = coverage(|rng| {
                let (low, high) = wilson((0..trials).filter(|_| rng.f64() < share).count() as u64, trials).unwrap();
                (low..=high).contains(&share)
            });
            assert!((0.93..0.99).contains(&covered), "{trials} trials at {share}: {covered}");
        }
    }
}
