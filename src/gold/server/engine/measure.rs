//! The value of a gauge, counter or histogram, and its arithmetic. Whatever touches an unknown is unknown.

use crate::gold::server::numbers::share;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Measure {
    /// A histogram's is its sum.
    pub value: Option<f64>,
    /// A histogram's observations, or how many gauges were added up.
    pub count: Option<f64>,
    /// Empty if unknown.
    pub buckets: Vec<Bucket>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Bucket {
    pub bound: f64,
    /// The observations up to the bound, those of the lower buckets included.
    pub count: f64,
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
    pub fn gauge(value: Option<f64>) -> Self {
        Self { value, count: Some(1.0), buckets: Vec::new() }
    }

    /// Sorts the buckets, merges equal bounds and lifts a count below its predecessor, as Prometheus does.
    pub fn tidy_buckets(&mut self) {
        self.buckets.sort_by(|a, b| a.bound.total_cmp(&b.bound));
        self.buckets.dedup_by(|next, kept| {
            let is_same = next.bound == kept.bound;
            if is_same {
                kept.count += next.count;
            }
            is_same
        });
        let mut highest = 0.0;
        for bucket in &mut self.buckets {
            bucket.count = bucket.count.max(highest);
            highest = bucket.count;
        }
        match self.buckets.last() {
            Some(last) if last.bound == f64::INFINITY => self.count = self.count.or(Some(last.count)),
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
        let mut buckets = Vec::new();
        if self.has_bounds_of(other) {
            for (ours, theirs) in self.buckets.iter().zip(&other.buckets) {
                buckets.push(Bucket { bound: ours.bound, count: operation(ours.count, theirs.count) });
            }
        }
        Self { value: both(self.value, other.value), count: both(self.count, other.count), buckets }
    }

    fn has_bounds_of(&self, other: &Self) -> bool {
        self.buckets.iter().map(|bucket| bucket.bound).eq(other.buckets.iter().map(|bucket| bucket.bound))
    }

    pub fn has_fallen_from(&self, earlier: &Self) -> bool {
        let slack = if self.count.is_some() { 1.0 - ROUNDING } else { 1.0 };
        let value_fell = matches!((self.value, earlier.value), (Some(now), Some(then)) if now < then * slack);
        let count_fell = matches!((self.count, earlier.count), (Some(now), Some(then)) if now < then);
        let a_bucket_fell = self.has_bounds_of(earlier)
            && self.buckets.iter().zip(&earlier.buckets).any(|(now, then)| now.count < then.count);
        value_fell || count_fell || a_bucket_fell
    }

    pub fn mean(&self) -> Option<f64> {
        share(self.value, self.count)
    }

    /// As PromQL's `histogram_quantile`, for `q` above 0 and up to 1.
    pub fn quantile(&self, q: f64) -> Quantile {
        let [_, .., last] = self.buckets[..] else { return Quantile::default() };
        if last.count <= 0.0 {
            return Quantile::default();
        }
        let rank = q * last.count;
        let at = self.buckets.partition_point(|bucket| bucket.count < rank);
        let holding = self.buckets[at];
        let below = if at == 0 { Bucket { bound: 0.0, count: 0.0 } } else { self.buckets[at - 1] };
        let (low, high) = (below.bound, holding.bound);
        if high == f64::INFINITY {
            return Quantile { value: Some(low), low: Some(low), high: None };
        }
        if at == 0 && high <= 0.0 {
            return Quantile { value: Some(high), low: None, high: Some(high) };
        }
        let share_of_bucket = (rank - below.count) / (holding.count - below.count);
        Quantile { value: Some(low + (high - low) * share_of_bucket), low: Some(low), high: Some(high) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const INF: f64 = f64::INFINITY;

    fn histogram(buckets: &[(f64, f64)]) -> Measure {
        let buckets = buckets.iter().map(|&(bound, count)| Bucket { bound, count }).collect();
        let mut measure = Measure { buckets, ..Measure::default() };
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
