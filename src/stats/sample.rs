use std::cell::{Ref, RefCell};

/// Unsorted values are merged in once there are this many, and more than there are distinct ones.
const MERGE_AT: usize = 4096;

/// Numbers for exact statistics. Equal values are held once with their count, so memory follows the number of
/// distinct values. Anything that is not finite is left out, and every statistic of nothing is `None`.
#[derive(Clone, Debug, Default)]
pub struct Sample(RefCell<Values>);

#[derive(Clone, Debug, Default)]
struct Values {
    counted: Vec<(f64, u64)>,
    unsorted: Vec<f64>,
    len: u64,
}

impl Values {
    fn merge(&mut self) {
        self.unsorted.sort_unstable_by(f64::total_cmp);
        self.counted.extend(self.unsorted.chunk_by(|a, b| a == b).map(|run| (run[0], run.len() as u64)));
        self.unsorted.clear();
        self.counted.sort_by(|a, b| a.0.total_cmp(&b.0));
        self.counted.dedup_by(|next, kept| {
            let same = next.0 == kept.0;
            kept.1 += if same { next.1 } else { 0 };
            same
        });
    }
}

impl Sample {
    pub fn add(&mut self, value: impl Into<Option<f64>>) {
        let Some(value) = value.into().filter(|value| value.is_finite()) else { return };
        let values = self.0.get_mut();
        // Adding zero turns -0.0 into 0.0.
        values.unsorted.push(value + 0.0);
        values.len += 1;
        if values.unsorted.len() >= MERGE_AT.max(values.counted.len()) {
            values.merge();
        }
    }

    /// Adds all the values of another sample.
    pub fn absorb(&mut self, other: &Self) {
        let values = self.0.get_mut();
        values.counted.extend_from_slice(&other.counted());
        values.len += other.count();
        values.merge();
    }

    /// Distinct values in ascending order, each with its count.
    fn counted(&self) -> Ref<'_, [(f64, u64)]> {
        if !self.0.borrow().unsorted.is_empty() {
            self.0.borrow_mut().merge();
        }
        Ref::map(self.0.borrow(), |values| values.counted.as_slice())
    }

    pub fn count(&self) -> u64 {
        self.0.borrow().len
    }

    /// The value at a rank, counting from 1.
    pub fn nth(&self, rank: u64) -> Option<f64> {
        let mut seen = 0;
        for &(value, count) in self.counted().iter() {
            seen += count;
            if (1..=seen).contains(&rank) {
                return Some(value);
            }
        }
        None
    }

    /// Nearest rank, never interpolated: item `ceil(percent / 100 × n)`.
    pub fn percentile(&self, percent: u64) -> Option<f64> {
        self.nth((percent * self.count()).div_ceil(100).max(1))
    }

    pub fn median(&self) -> Option<f64> {
        self.percentile(50)
    }

    pub fn min(&self) -> Option<f64> {
        self.nth(1)
    }

    pub fn max(&self) -> Option<f64> {
        self.nth(self.count())
    }

    /// Added in ascending order, carrying the rounding error along (Neumaier).
    pub fn sum(&self) -> Option<f64> {
        let (mut sum, mut lost) = (0.0_f64, 0.0);
        for &(value, count) in self.counted().iter() {
            let term = value * count as f64;
            let next = sum + term;
            lost += if sum.abs() >= term.abs() { (sum - next) + term } else { (term - next) + sum };
            sum = next;
        }
        if self.count() > 0 { Some(sum + lost) } else { None }
    }

    pub fn mean(&self) -> Option<f64> {
        Some(self.sum()? / self.count() as f64)
    }
}

impl<T: Into<Option<f64>>> FromIterator<T> for Sample {
    fn from_iter<I: IntoIterator<Item = T>>(values: I) -> Self {
        let mut sample = Self::default();
        values.into_iter().for_each(|value| sample.add(value));
        sample
    }
}

#[cfg(test)]
mod tests {
    use super::Sample;

    #[test]
    fn the_median_of_four_is_the_second() {
        let sample: Sample = [Some(4.0), None, Some(1.0), Some(f64::NAN), Some(3.0), Some(2.0)].into_iter().collect();
        assert_eq!((sample.median(), sample.percentile(90), sample.mean()), (Some(2.0), Some(4.0), Some(2.5)));
    }

    #[test]
    fn statistics_of_nothing_are_unknown() {
        let sample = Sample::default();
        assert_eq!([sample.sum(), sample.mean(), sample.median(), sample.min(), sample.max()], [None; 5]);
    }

    #[test]
    fn order_changes_nothing() {
        let mut rng = fastrand::Rng::with_seed(1);
        let mut values: Vec<f64> = (0..20_000).map(|_| f64::from(rng.u32(..9000)) * 0.1).collect();
        let shuffled: Sample = values.iter().copied().collect();
        values.sort_by(f64::total_cmp);
        let sorted: Sample = values.iter().copied().collect();
        assert_eq!(shuffled.sum(), sorted.sum());
        assert_eq!(shuffled.percentile(99), Some(values[19_799]));
    }
}
