//! The value of a gauge, counter or histogram, and its arithmetic. Whatever touches an unknown is unknown.

use super::share;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measure {
    /// A histogram's is its sum.
    pub value: Option<f64>,
    /// A histogram's observations, or how many gauges were added up.
    pub count: Option<f64>,
    /// Upper bound and cumulative count; empty if unknown.
    pub buckets: Vec<(f64, f64)>,
}

/// An estimate, and the bounds of the bucket in which the truth lies.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Quantile {
    pub value: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
}

/// Servers that add up floats from several processes can lose the last digits of a sum between two scrapes.
const ROUNDING: f64 = 1e-9;

impl Measure {
    /// Sorts the buckets, merges equal bounds and lifts a count below its predecessor, as Prometheus does.
    pub fn tidy_buckets(&mut self) {
        self.buckets.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.buckets.dedup_by(|next, kept| {
            kept.1 += if next.0 == kept.0 { next.1 } else { 0.0 };
            next.0 == kept.0
        });
        let mut highest = 0.0;
        for (_, count) in &mut self.buckets {
            highest = count.max(highest);
            *count = highest;
        }
        match self.buckets.last() {
            Some(&(f64::INFINITY, all)) => self.count = self.count.or(Some(all)),
            _ => self.buckets.clear(),
        }
    }

    pub fn plus(&self, other: &Self) -> Self {
        self.combine(other, |a, b| a + b)
    }

    pub fn since(&self, earlier: &Self) -> Self {
        let mut gained = self.combine(earlier, |now, then| (now - then).max(0.0));
        gained.tidy_buckets();
        gained
    }

    fn combine(&self, other: &Self, operation: fn(f64, f64) -> f64) -> Self {
        let both = |a: Option<f64>, b: Option<f64>| Some(operation(a?, b?));
        let buckets = self.bucket_pairs(other).map(|(bound, a, b)| (bound, operation(a, b))).collect();
        Self { value: both(self.value, other.value), count: both(self.count, other.count), buckets }
    }

    /// Nothing, unless all the bounds are equal.
    fn bucket_pairs(&self, other: &Self) -> impl Iterator<Item = (f64, f64, f64)> {
        let are_alike = self.buckets.iter().map(|bucket| bucket.0).eq(other.buckets.iter().map(|bucket| bucket.0));
        self.buckets.iter().zip(&other.buckets).filter(move |_| are_alike).map(|(a, b)| (a.0, a.1, b.1))
    }

    pub fn has_fallen_from(&self, earlier: &Self) -> bool {
        let slack = if self.count.is_some() { 1.0 - ROUNDING } else { 1.0 };
        self.value.zip(earlier.value).is_some_and(|(now, then)| now < then * slack)
            || self.count.zip(earlier.count).is_some_and(|(now, then)| now < then)
            || self.bucket_pairs(earlier).any(|(_, now, then)| now < then)
    }

    pub fn mean(&self) -> Option<f64> {
        share(self.value, self.count)
    }

    /// As PromQL's `histogram_quantile`, for `q` above 0 and up to 1.
    pub fn quantile(&self, q: f64) -> Quantile {
        let [_, .., (_, all)] = self.buckets[..] else { return Quantile::default() };
        let rank = q * all;
        let Some(at) = self.buckets.iter().position(|&(_, count)| count >= rank).filter(|_| all > 0.0) else {
            return Quantile::default();
        };
        let (high, count) = self.buckets[at];
        let (low, below) = at.checked_sub(1).map_or((0.0, 0.0), |before| self.buckets[before]);
        if high == f64::INFINITY {
            Quantile { value: Some(low), low: Some(low), high: None }
        } else if at == 0 && high <= 0.0 {
            Quantile { value: Some(high), low: None, high: Some(high) }
        } else {
            Quantile {
                value: Some(low + (high - low) * ((rank - below) / (count - below))),
                low: Some(low),
                high: Some(high),
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    fn histogram(buckets: &[(f64, f64)]) -> Measure {
        let mut measure = Measure { buckets: buckets.to_vec(), ..Measure::default() };
        measure.tidy_buckets();
        measure
    }

    #[test]
    fn quantiles_follow_prometheus() {
        let unsorted_and_dipping = histogram(&[(INF, 10.0), (2.0, 3.0), (1.0, 4.0), (4.0, 8.0)]);
        let at = |q| unsorted_and_dipping.quantile(q);
        assert_eq!(at(0.2), Quantile { value: Some(0.5), low: Some(0.0), high: Some(1.0) });
        assert_eq!(at(0.5), Quantile { value: Some(2.5), low: Some(2.0), high: Some(4.0) });
        assert_eq!(at(0.9), Quantile { value: Some(4.0), low: Some(4.0), high: None });
        assert_eq!(histogram(&[(0.0, 3.0), (INF, 4.0)]).quantile(0.5).value, Some(0.0));
    }

    #[test]
    fn too_little_gives_no_quantile() {
        let unlike = histogram(&[(1.0, 1.0), (INF, 1.0)]).plus(&histogram(&[(2.0, 1.0), (INF, 1.0)]));
        assert_eq!(unlike.count, Some(2.0));
        let others = [&[(INF, 5.0)][..], &[(1.0, 1.0), (2.0, 5.0)], &[(1.0, 0.0), (INF, 0.0)]].map(histogram);
        for measure in others.into_iter().chain([unlike]) {
            assert_eq!(measure.quantile(0.5), Quantile::default());
        }
    }
}
