//! Whether two groups of runs differ.

use statrs::distribution::{ContinuousCDF, DiscreteCDF, Hypergeometric, StudentsT};

use super::arithmetic::ratio;
use super::sample::Sample;

/// Runs that agree to the last digit were rounded, and are not free of noise.
pub(super) const LEAST_NOISE: f64 = 0.001;
/// Three runs leave one degree of freedom. A 95% interval is then 25 standard errors wide, which says nothing.
pub const FEWEST_FOR_NOISE: usize = 4;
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

/// One estimate of how uncertain a mean of logarithms is.
struct Noise {
    standard_error: f64,
    student: StudentsT,
}

impl Noise {
    fn new(variance_of_mean: f64, freedom: f64) -> Option<Self> {
        Some(Self { standard_error: variance_of_mean.sqrt(), student: StudentsT::new(0.0, 1.0, freedom).ok()? })
    }
}

/// The relative change of a geometric mean.
#[derive(Clone, Copy, Debug)]
pub struct Change {
    pub base: Logs,
    pub new: Logs,
    /// Of each new value over its own base, if they come in pairs.
    ratios: Option<Logs>,
}

impl Change {
    pub fn unpaired(base: Logs, new: Logs) -> Self {
        Self { base, new, ratios: None }
    }

    /// From each pair's base and new value.
    pub fn paired(pairs: &[(f64, f64)]) -> Option<Self> {
        Some(Self {
            base: Logs::of(pairs.iter().map(|(base, _)| *base))?,
            new: Logs::of(pairs.iter().map(|(_, new)| *new))?,
            ratios: Logs::of(pairs.iter().map(|(base, new)| new / base)),
        })
    }

    pub fn is_paired(&self) -> bool {
        self.ratios.is_some()
    }

    /// 0.15 for 15% more.
    pub fn estimate(&self) -> f64 {
        self.centre().exp_m1()
    }

    fn centre(&self) -> f64 {
        self.new.mean - self.base.mean
    }

    /// That of the groups, and that of the pairs. Pairing halves the degrees of freedom, so it is the worse test where
    /// a pair has little in common. Both are made, each with half the chance of a miss.
    fn noises(&self) -> Vec<Noise> {
        let Self { base, new, ratios } = self;
        if base.n + new.n < FEWEST_FOR_NOISE as f64 {
            return Vec::new();
        }
        let freedom = base.n + new.n - 2.0;
        let pooled = ((base.squares + new.squares) / freedom).max(LEAST_NOISE.powi(2));
        let of_mean = |group: &Logs| if group.n > 1.0 { group.squares / (group.n - 1.0) / group.n } else { 0.0 };
        let of_pooled = pooled / base.n + pooled / new.n;
        // Where the smaller group is the noisier, Welch's standard error is the larger.
        let of_groups = Noise::new(of_pooled.max(of_mean(base) + of_mean(new)), freedom);
        let of_pairs = ratios
            .and_then(|ratios| Noise::new(of_mean(&ratios).max(2.0 * LEAST_NOISE.powi(2) / ratios.n), ratios.n - 1.0));
        of_groups.into_iter().chain(of_pairs).collect()
    }

    /// Student's interval, which misses with the chance `miss`. `None` if there are too few runs to show the noise.
    pub fn interval(&self, miss: f64) -> Option<(f64, f64)> {
        let noises = self.noises();
        let quantile = 1.0 - miss / 2.0 / noises.len() as f64;
        let reaches = noises.iter().map(|noise| noise.standard_error * noise.student.inverse_cdf(quantile));
        let reach = reaches.reduce(f64::min)?;
        Some(((self.centre() - reach).exp_m1(), (self.centre() + reach).exp_m1()))
    }

    /// The two-sided p-value: the least `miss` at which the interval excludes 0.
    pub fn chance(&self) -> Option<f64> {
        let noises = self.noises();
        let chances = noises.iter().map(|noise| 2.0 * noise.student.sf(self.centre().abs() / noise.standard_error));
        Some((chances.reduce(f64::min)? * noises.len() as f64).min(1.0))
    }
}

/// Benjamini and Hochberg's level for each of `n_tests`, from the p-values of some. With at most one discovery it is
/// Bonferroni's.
pub fn step_up(mut chances: Vec<f64>, n_tests: usize, miss: f64) -> f64 {
    chances.sort_by(f64::total_cmp);
    let level = |rank: usize| miss * rank as f64 / n_tests as f64;
    level((1..=chances.len()).rfind(|&rank| chances[rank - 1] < level(rank)).unwrap_or(1))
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
        match draw {
            Ok(draw) if events > 0 => draw.sf(events - 1),
            _ => 1.0,
        }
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
    ratio(squares, freedom).unwrap_or(1.0)
}

#[cfg(test)]
mod tests {
    use super::*;

    const BASE: [f64; 5] = [100.0, 103.0, 98.0, 101.0, 97.0];

    fn change(base: &[f64], new: &[f64]) -> Change {
        Change::unpaired(Logs::of(base.iter().copied()).unwrap(), Logs::of(new.iter().copied()).unwrap())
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

    /// Twice the p-value, and the 97.5% interval, of `ttest_rel` on the logarithms, or of `ttest_ind` where that is less.
    #[test]
    fn pairs_take_the_better_of_two_tests() {
        let alike = Change::paired(&[(100.0, 111.0), (150.0, 163.0), (220.0, 245.0), (80.0, 87.0)]).unwrap();
        assert_near(alike.interval(0.05), 0.069_800, 0.129_778);
        assert!((alike.chance().unwrap() - 0.001_419_914).abs() < 1e-8);
        let unrelated = Change::paired(&[(100.0, 112.0), (103.0, 115.0), (98.0, 117.0)]).unwrap();
        assert_near(unrelated.interval(0.05), 0.068_586, 0.222_408);
        assert!((unrelated.chance().unwrap() - 0.004_519_057).abs() < 1e-8);
    }

    /// `scipy.stats.false_discovery_control` keeps three of the first five.
    #[test]
    fn the_level_rises_with_the_discoveries() {
        assert!((step_up(vec![0.3, 0.012, 0.001, 0.045, 0.014], 5, 0.05) - 0.03).abs() < 1e-12);
        assert!((step_up(vec![0.3, 0.04], 5, 0.05) - 0.01).abs() < 1e-12);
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
