//! Lasting steps in the level of a series of logarithms. `docs/methods/changes.md` gives the method.

use std::ops::{Range, RangeInclusive};

use itertools::Itertools;
use statrs::distribution::{ContinuousCDF, StudentsT};

use super::difference::LEAST_NOISE;

/// A level lasts once it has this many points.
pub const LASTING: usize = 3;
/// A point this many standard deviations from those around it is no noise.
pub const FAR: f64 = 4.0;
/// The median of so many points follows any level that lasts, and none that does not.
const WINDOW: usize = 2 * LASTING - 1;
/// The noise comes from this share of the differences between neighbours. The largest are steps and bad days.
const KEPT_DIFFERENCES: f64 = 0.8;
/// The mean square of that share of a standard normal distribution.
const KEPT_MEAN_SQUARE: f64 = 0.4377;
/// In variances of the noise: a split that gains less is not worth a test.
const PROMISING_GAIN: f64 = 8.0;
/// A split that gains this many variances less than the best is twenty times less likely.
const UNLIKELY_LOSS: f64 = 6.0;

#[derive(Debug)]
pub struct Step {
    /// The first point of the new level.
    pub at: usize,
    /// Where else that could well be.
    pub plausible: RangeInclusive<usize>,
}

/// The standard deviation of one point, whatever steps the series has.
pub fn noise(values: &[f64]) -> f64 {
    let differences = values.iter().tuple_windows().map(|(a, b)| (b - a).powi(2));
    let mut squares = differences.sorted_by(f64::total_cmp).collect_vec();
    squares.truncate((squares.len() as f64 * KEPT_DIFFERENCES).round() as usize);
    let variance = squares.iter().sum::<f64>() / squares.len().max(1) as f64 / KEPT_MEAN_SQUARE / 2.0;
    variance.sqrt().max(LEAST_NOISE)
}

/// Hampel's filter: a point that is far from the median around it is replaced by that median.
pub fn without_blips(values: &[f64]) -> Vec<f64> {
    if values.len() < WINDOW {
        return values.to_vec();
    }
    let far = FAR * noise(values);
    let filtered = |(at, &value): (usize, &f64)| {
        let start = at.saturating_sub(WINDOW / 2).min(values.len() - WINDOW);
        let mut around: [f64; WINDOW] = std::array::from_fn(|offset| values[start + offset]);
        around.sort_by(f64::total_cmp);
        let median = around[WINDOW / 2];
        if (value - median).abs() > far { median } else { value }
    };
    values.iter().enumerate().map(filtered).collect()
}

/// In order. A flat series of independent normal noise gives any with about the chance `false_alarm`.
pub fn steps(values: &[f64], false_alarm: f64) -> Vec<Step> {
    if values.len() < 2 * LASTING {
        return Vec::new();
    }
    let sums = Sums::of(&without_blips(values));
    let mut bounds = sums.promising_splits(PROMISING_GAIN * noise(values).powi(2));
    // Each split is tested between its neighbours. The weakest goes, and the others settle anew, until all pass.
    loop {
        for index in 1..bounds.len() - 1 {
            bounds[index] = sums.best_split(bounds[index - 1]..bounds[index + 1]).at;
        }
        let trials = sums.trials(&bounds);
        let limit = false_alarm / values.len() as f64;
        let failed = trials.iter().enumerate().filter(|(_, trial)| !trial.lasts() || trial.chance > limit);
        match failed.min_by(|a, b| a.1.split.gain.total_cmp(&b.1.split.gain)) {
            Some((weakest, _)) => bounds.remove(weakest + 1),
            None => return trials.iter().map(|trial| sums.step(trial)).collect(),
        };
    }
}

/// Where the best single step of a series would be, significant or not.
pub fn likeliest_step(values: &[f64]) -> Option<Step> {
    if values.len() < 2 {
        return None;
    }
    let sums = Sums::of(&without_blips(values));
    let bounds = [0, sums.best_split(0..values.len()).at, values.len()];
    sums.trials(&bounds).first().filter(|trial| trial.lasts()).map(|trial| sums.step(trial))
}

#[derive(Clone, Copy)]
struct Split {
    at: usize,
    /// By how much two means lower the sum of squares.
    gain: f64,
}

/// One split between its neighbours.
struct Trial {
    span: Range<usize>,
    split: Split,
    variance: f64,
    /// Of so large a gain at this one place, if there is no step.
    chance: f64,
}

impl Trial {
    fn lasts(&self) -> bool {
        self.split.at - self.span.start >= LASTING && self.span.end - self.split.at >= LASTING
    }
}

/// Running totals, which give any stretch's mean and spread at once.
struct Sums {
    values: Vec<f64>,
    squares: Vec<f64>,
}

impl Sums {
    fn of(values: &[f64]) -> Self {
        let (mut sums, mut squares) = (vec![0.0], vec![0.0]);
        for (index, value) in values.iter().enumerate() {
            let centred = value - values[0];
            sums.push(sums[index] + centred);
            squares.push(squares[index] + centred * centred);
        }
        Self { values: sums, squares }
    }

    fn len(&self) -> usize {
        self.values.len() - 1
    }

    fn mean(&self, span: Range<usize>) -> f64 {
        (self.values[span.end] - self.values[span.start]) / span.len() as f64
    }

    fn squares_about_mean(&self, span: Range<usize>) -> f64 {
        self.squares[span.end] - self.squares[span.start] - self.mean(span.clone()).powi(2) * span.len() as f64
    }

    fn split(&self, span: &Range<usize>, at: usize) -> Split {
        let (before, after) = (span.start..at, at..span.end);
        let weight = (before.len() * after.len()) as f64 / span.len() as f64;
        Split { at, gain: weight * (self.mean(after) - self.mean(before)).powi(2) }
    }

    /// Of two points or more.
    fn best_split(&self, span: Range<usize>) -> Split {
        let splits = (span.start + 1..span.end).map(|at| self.split(&span, at));
        splits.max_by(|a, b| a.gain.total_cmp(&b.gain)).expect("two points have a split")
    }

    /// With the series' two ends. Windows of every scale are searched, so that a step and its undoing do not hide
    /// each other (seeded binary segmentation).
    fn promising_splits(&self, least_gain: f64) -> Vec<usize> {
        let mut found = Vec::new();
        let mut width = self.len();
        while width >= 2 * LASTING {
            let last_start = self.len() - width;
            for start in (0..last_start).step_by(width / 2).chain([last_start]) {
                let split = self.best_split(start..start + width);
                if split.gain > least_gain {
                    found.push((start..start + width, split));
                }
            }
            width /= 2;
        }
        let mut bounds = std::collections::BTreeSet::from([0, self.len()]);
        for (window, split) in found.into_iter().sorted_by(|a, b| b.1.gain.total_cmp(&a.1.gain)) {
            if bounds.range(window.start + 1..window.end).next().is_none() {
                bounds.insert(split.at);
            }
        }
        bounds.into_iter().collect()
    }

    /// Student's test of each inner bound, with the whole series' variance or that around it, whichever is larger.
    fn trials(&self, bounds: &[usize]) -> Vec<Trial> {
        let squares =
            bounds.iter().tuple_windows().map(|(&start, &end)| self.squares_about_mean(start..end)).collect_vec();
        let freedom = (self.len() - squares.len()).max(1) as f64;
        let overall = (squares.iter().sum::<f64>() / freedom).max(LEAST_NOISE.powi(2));
        let student = StudentsT::new(0.0, 1.0, freedom).expect("there is a degree of freedom");
        let trial = |(index, (&start, &at, &end)): (usize, (&usize, &usize, &usize))| {
            let around = (squares[index] + squares[index + 1]) / (end - start - 2).max(1) as f64;
            let (split, variance) = (self.split(&(start..end), at), overall.max(around));
            Trial { span: start..end, split, variance, chance: 2.0 * student.sf((split.gain / variance).sqrt()) }
        };
        bounds.iter().tuple_windows().enumerate().map(trial).collect()
    }

    fn step(&self, Trial { span, split, variance, .. }: &Trial) -> Step {
        let is_plausible = |at: &usize| self.split(span, *at).gain >= split.gain - UNLIKELY_LOSS * variance;
        let (first, last) =
            (span.start + 1..span.end).filter(is_plausible).minmax().into_option().unwrap_or((split.at, split.at));
        Step { at: split.at, plausible: first..=last }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Levels with their lengths, and a ripple of 1%.
    fn places(levels: &[(f64, usize)]) -> Vec<usize> {
        let flat = levels.iter().flat_map(|&(level, length)| std::iter::repeat_n(level, length));
        let values = flat.zip([0.01, -0.01, 0.0, 0.005].iter().cycle()).map(|(level, ripple)| level + ripple);
        steps(&values.collect_vec(), 0.01).iter().map(|step| step.at).collect()
    }

    #[test]
    fn a_level_of_three_points_lasts_and_one_of_two_does_not() {
        assert_eq!(places(&[(0.0, 10), (0.5, 3)]), [10]);
        assert_eq!(places(&[(0.0, 10), (0.5, 3), (0.0, 10)]), [10, 13]);
        for levels in
            [[(0.0, 10), (0.5, 2), (0.0, 0)], [(0.0, 10), (0.5, 2), (0.0, 10)], [(0.5, 2), (0.0, 9), (0.0, 1)]]
        {
            assert_eq!(places(&levels), [0; 0], "{levels:?}");
        }
    }

    #[test]
    fn a_short_stretch_of_a_long_series_is_found() {
        assert_eq!(places(&[(0.0, 1200), (0.06, 6), (0.0, 800)]), [1200, 1206]);
    }

    #[test]
    fn equal_or_few_values_have_no_step() {
        for length in 0..8 {
            assert!(steps(&vec![1.0; length], 0.01).is_empty());
        }
    }
}
