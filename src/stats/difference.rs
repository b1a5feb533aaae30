//! Whether two groups of runs differ.

use statrs::distribution::{ContinuousCDF, DiscreteCDF, Hypergeometric, StudentsT};

use super::Sample;

/// Runs that agree to the last digit were rounded, and are not free of noise.
const LEAST_NOISE: f64 = 0.001;
/// With one degree of freedom a 95% interval is 25 standard errors wide, which says nothing.
const LEAST_FREEDOM: f64 = 2.0;
/// Fisher's test adds up one term a request, so more than this are scaled down.
const MOST_TRIALS: f64 = 2e6;

/// The logarithms of a group's positive values: a slowdown multiplies, and latencies lean to the right.
#[derive(Clone, Copy, Debug)]
pub struct Logs {
    n: f64,
    mean: f64,
    squares: f64,
}

impl Logs {
    pub fn of(values: impl Iterator<Item = f64> + Clone) -> Option<Self> {
        let logs: Sample = values.clone().map(f64::ln).collect();
        let mean = logs.mean()?;
        let squares = values.map(|value| (value.ln() - mean).powi(2)).collect::<Sample>().sum()?;
        Some(Self { n: logs.count() as f64, mean, squares })
    }

    pub fn geometric_mean(&self) -> f64 {
        self.mean.exp()
    }
}

/// The relative change of a geometric mean.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub base: Logs,
    pub new: Logs,
}

impl Change {
    /// 0.15 for 15% more.
    pub fn estimate(&self) -> f64 {
        (self.new.mean - self.base.mean).exp_m1()
    }

    /// Student's interval, which misses with the chance `miss`. Where the smaller group is the noisier, it takes
    /// Welch's larger standard error. `None` if there are too few runs to show the noise.
    pub fn interval(&self, miss: f64) -> Option<(f64, f64)> {
        let Self { base, new } = self;
        let freedom = Some(base.n + new.n - 2.0).filter(|&freedom| freedom >= LEAST_FREEDOM)?;
        let pooled = ((base.squares + new.squares) / freedom).max(LEAST_NOISE.powi(2));
        let of_mean = |group: &Logs| if group.n > 1.0 { group.squares / (group.n - 1.0) / group.n } else { 0.0 };
        let error = (pooled / base.n + pooled / new.n).max(of_mean(base) + of_mean(new)).sqrt();
        let reach = error * StudentsT::new(0.0, 1.0, freedom).ok()?.inverse_cdf(1.0 - miss / 2.0);
        let centre = new.mean - base.mean;
        Some(((centre - reach).exp_m1(), (centre + reach).exp_m1()))
    }
}

/// So many events in so many trials.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Share {
    pub events: f64,
    pub trials: f64,
}

impl Share {
    pub fn pooled(runs: &[Self]) -> Self {
        Self { events: runs.iter().map(|run| run.events).sum(), trials: runs.iter().map(|run| run.trials).sum() }
    }

    pub fn value(&self) -> f64 {
        self.events / self.trials
    }

    /// Fisher's exact test: the chance of so high a share, were it in truth that of `other`. Events that come in
    /// bunches of `bunch` count for that much less.
    pub fn chance_of_exceeding(&self, other: &Self, bunch: f64) -> f64 {
        let scale = bunch.max((self.trials + other.trials) / MOST_TRIALS).max(1.0);
        let [events, trials, other_events, other_trials] =
            [self.events, self.trials, other.events, other.trials].map(|count| (count / scale).round() as u64);
        let draw = Hypergeometric::new(trials + other_trials, events + other_events, trials);
        draw.ok().zip(events.checked_sub(1)).map_or(1.0, |(draw, fewer)| draw.sf(fewer))
    }

    /// Newcombe's 95% interval for this share less the other.
    pub fn excess_interval(&self, other: &Self) -> Option<(f64, f64)> {
        let bounds = |share: &Self| super::intervals::wilson(share.events as u64, share.trials as u64);
        let ((low, high), (other_low, other_high)) = (bounds(self)?, bounds(other)?);
        let (own, others) = (self.value(), other.value());
        let excess = own - others;
        Some((excess - (own - low).hypot(other_high - others), excess + (high - own).hypot(others - other_low)))
    }
}

/// How many times more the runs of a group differ from each other than independent events would (Pearson).
pub fn bunching(groups: [&[Share]; 2]) -> f64 {
    let (mut squares, mut freedom) = (0.0, 0.0);
    for runs in groups {
        let share = Share::pooled(runs).value();
        if share > 0.0 && share < 1.0 {
            let square = |run: &Share| (run.events - share * run.trials).powi(2) / (run.trials * share * (1.0 - share));
            squares += runs.iter().map(square).sum::<f64>();
            freedom += runs.len() as f64 - 1.0;
        }
    }
    super::ratio(squares, freedom).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: [f64; 5] = [100.0, 103.0, 98.0, 101.0, 97.0];

    fn change(base: &[f64], new: &[f64]) -> Change {
        Change { base: Logs::of(base.iter().copied()).unwrap(), new: Logs::of(new.iter().copied()).unwrap() }
    }

    #[track_caller]
    fn assert_near(found: Option<(f64, f64)>, low: f64, high: f64) {
        let found = found.unwrap();
        assert!((found.0 - low).abs() < 1e-4 && (found.1 - high).abs() < 1e-4, "{found:?}");
    }

    /// From `expm1(scipy.stats.ttest_ind(log(new), log(base)).confidence_interval(1 - miss))`.
    #[test]
    fn intervals_are_those_of_scipy() {
        let slower = change(&BASE, &[115.0, 118.0, 112.0, 117.0, 113.0]);
        assert!((slower.estimate() - 0.152_341_369_283).abs() < 1e-9);
        assert_near(slower.interval(0.05), 0.114_246, 0.191_739);
        assert_near(slower.interval(0.05 / 12.0), 0.087_672, 0.220_856);
        assert_near(change(&BASE, &[120.0]).interval(0.05), 0.118_377, 0.293_337);
        assert_eq!(change(&BASE[..2], &[120.0]).interval(0.05), None);
    }

    /// From `scipy.stats.fisher_exact(table, alternative="greater")`.
    #[test]
    fn chances_are_those_of_scipy() {
        let expected = [
            ([10.0, 200.0, 0.0, 200.0], 0.000_870_258_877),
            ([30.0, 1000.0, 20.0, 2000.0], 8.753_878_19e-5),
            ([2.0, 200.0, 0.0, 200.0], 0.249_373_433_584),
            ([5200.0, 1e6, 5000.0, 1e6], 0.024_106_636_488),
            ([0.0, 200.0, 3.0, 200.0], 1.0),
        ];
        for ([events, trials, other_events, other_trials], chance) in expected {
            let other = Share { events: other_events, trials: other_trials };
            let found = Share { events, trials }.chance_of_exceeding(&other, 1.0);
            assert!((found / chance - 1.0).abs() < 1e-6, "{events} of {trials}: {found}");
        }
    }

    /// 56/70 against 48/80, the first example of Newcombe (1998).
    #[test]
    fn the_difference_of_shares_is_newcombes() {
        let [high, low] = [(56.0, 70.0), (48.0, 80.0)].map(|(events, trials)| Share { events, trials });
        assert_near(high.excess_interval(&low), 0.0524, 0.3339);
    }
}
