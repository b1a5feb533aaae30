//! Traffic that repeats, as a replica meets it. Times are seconds from the start of a period, and may lie outside it.

use fastrand::Rng;
use itertools::Itertools;

use super::{SECONDS_A_DAY, SECONDS_AN_HOUR};

/// A recording may end in a silence this many times its longest one, if that makes it whole days.
const LIKE_SILENCE: f64 = 1.5;

/// A replica asks only what decides when it starts and stops, so busy traffic takes no longer to play than quiet.
pub trait Arrivals: Sync {
    fn period_s(&self) -> f64;
    /// In one period.
    fn requests(&self) -> f64;
    fn first_after(&self, time: f64, rng: &mut Rng) -> f64;
    /// After `from`, and up to `to`.
    fn last_within(&self, from: f64, to: f64, rng: &mut Rng) -> Option<f64>;
    /// Those that come while a boot runs, but for the one that set it off at `from`.
    fn during_boot(&self, from: f64, to: f64) -> Followers;
}

pub struct Followers {
    pub how_many: f64,
    pub first: f64,
    pub last: f64,
}

pub struct Hourly {
    /// The requests expected before each hour, and in all.
    totals: Vec<f64>,
}

impl Hourly {
    /// At least one hour has requests.
    pub fn new(per_hour: &[f64]) -> Self {
        let mut totals = vec![0.0];
        for (hour, requests) in per_hour.iter().enumerate() {
            totals.push(totals[hour] + requests);
        }
        Self { totals }
    }

    pub fn peak(&self) -> f64 {
        self.totals.iter().tuple_windows().map(|(before, after)| after - before).fold(0.0, f64::max)
    }

    /// On this clock, arrivals are Poisson at a rate of one.
    fn expected_by(&self, time: f64) -> f64 {
        let hours = time.rem_euclid(self.period_s()) / SECONDS_AN_HOUR;
        let hour = (hours as usize).min(self.totals.len() - 2);
        let within = (hours - hour as f64) * (self.totals[hour + 1] - self.totals[hour]);
        time.div_euclid(self.period_s()) * self.requests() + self.totals[hour] + within
    }

    fn time_of(&self, expected: f64) -> f64 {
        let rest = expected.rem_euclid(self.requests());
        let hour = self.totals.partition_point(|&total| total <= rest) - 1;
        let within = (rest - self.totals[hour]) / (self.totals[hour + 1] - self.totals[hour]);
        expected.div_euclid(self.requests()) * self.period_s() + (hour as f64 + within) * SECONDS_AN_HOUR
    }
}

fn exponential(rng: &mut Rng) -> f64 {
    -(1.0 - rng.f64()).ln()
}

impl Arrivals for Hourly {
    fn period_s(&self) -> f64 {
        (self.totals.len() - 1) as f64 * SECONDS_AN_HOUR
    }

    fn requests(&self) -> f64 {
        self.totals[self.totals.len() - 1]
    }

    fn first_after(&self, time: f64, rng: &mut Rng) -> f64 {
        self.time_of(self.expected_by(time) + exponential(rng))
    }

    fn last_within(&self, from: f64, to: f64, rng: &mut Rng) -> Option<f64> {
        let expected = self.expected_by(to) - exponential(rng);
        (expected > self.expected_by(from)).then(|| self.time_of(expected))
    }

    fn during_boot(&self, from: f64, to: f64) -> Followers {
        Followers { how_many: self.expected_by(to) - self.expected_by(from), first: from, last: to }
    }
}

pub struct Recorded {
    /// In order, and all inside the period.
    times: Vec<f64>,
    period_s: f64,
}

impl Recorded {
    /// `None` unless the times span something. Five office days stand for five days, and not for four and a third;
    /// so a recording is whole days if the silence that this adds is like one that it has.
    pub fn new(mut times: Vec<f64>) -> Option<Self> {
        times.sort_by(f64::total_cmp);
        let first = *times.first()?;
        let span = Some(times.last()? - first).filter(|&span| span > 0.0)?;
        let longest_gap = times.iter().tuple_windows().map(|(a, b)| b - a).fold(0.0, f64::max);
        let to_whole_days = SECONDS_A_DAY - span % SECONDS_A_DAY;
        let is_whole_days = to_whole_days <= LIKE_SILENCE * longest_gap;
        let silence = if is_whole_days { to_whole_days } else { span / (times.len() - 1) as f64 };
        times.iter_mut().for_each(|time| *time = *time - first + silence / 2.0);
        Some(Self { times, period_s: span + silence })
    }

    /// How many have come up to a time.
    fn count_by(&self, time: f64) -> usize {
        let within = time.rem_euclid(self.period_s);
        time.div_euclid(self.period_s) as usize * self.times.len() + self.times.partition_point(|&own| own <= within)
    }

    fn nth(&self, index: usize) -> f64 {
        (index / self.times.len()) as f64 * self.period_s + self.times[index % self.times.len()]
    }
}

impl Arrivals for Recorded {
    fn period_s(&self) -> f64 {
        self.period_s
    }

    fn requests(&self) -> f64 {
        self.times.len() as f64
    }

    fn first_after(&self, time: f64, _: &mut Rng) -> f64 {
        self.nth(self.count_by(time))
    }

    fn last_within(&self, from: f64, to: f64, _: &mut Rng) -> Option<f64> {
        let last = match self.count_by(to) {
            0 => self.nth(self.times.len() - 1) - self.period_s,
            count => self.nth(count - 1),
        };
        (last > from).then_some(last)
    }

    fn during_boot(&self, from: f64, to: f64) -> Followers {
        // Times are often cut to the second, so several may equal `from`.
        let first = self.times.partition_point(|&own| own < from) + 1;
        let end = self.count_by(to).max(first);
        Followers { how_many: (end - first) as f64, first: self.nth(first.min(end - 1)), last: self.nth(end - 1) }
    }
}
