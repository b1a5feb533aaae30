//! Stretches of time, and an index of them.

use crate::table::Time;

/// In seconds since 1970.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Window {
    pub from: f64,
    pub to: f64,
}

pub fn seconds(time: Time) -> f64 {
    time.timestamp_micros() as f64 / 1e6
}

impl Window {
    pub const ALWAYS: Self = Self { from: f64::NEG_INFINITY, to: f64::INFINITY };

    pub fn between(from: Option<Time>, to: Option<Time>) -> Option<Self> {
        Some(Self { from: seconds(from?), to: seconds(to?) })
    }

    pub fn instant(at: f64) -> Self {
        Self { from: at, to: at }
    }

    pub fn times(self) -> [Option<Time>; 2] {
        let time = |at: f64| if at.is_finite() { Time::from_timestamp_micros((at * 1e6).round() as i64) } else { None };
        [self.from, self.to].map(time)
    }

    pub fn length(self) -> f64 {
        self.to - self.from
    }

    pub fn shifted(self, by: f64) -> Self {
        Self { from: self.from + by, to: self.to + by }
    }

    /// On both sides. A negative margin narrows it.
    pub fn widened(self, margin: f64) -> Self {
        Self { from: self.from - margin, to: self.to + margin }
    }

    /// How long both last; negative if they do not meet.
    pub fn shared_with(self, other: Self) -> f64 {
        self.to.min(other.to) - self.from.max(other.from)
    }

    pub fn meets(self, other: Self) -> bool {
        self.shared_with(other) >= 0.0
    }

    pub fn holds(self, other: Self) -> bool {
        self.from <= other.from && other.to <= self.to
    }
}

/// Finds the windows that meet a given one, in a time that grows with their number and not with that of the others.
#[derive(Default)]
pub struct Windows {
    /// By start, each with the caller's number for it. The middle of any range that halving reaches is its root.
    sorted: Vec<(Window, usize)>,
    /// For each root, the latest end in its range.
    latest_end: Vec<f64>,
}

impl Windows {
    pub fn of(windows: impl IntoIterator<Item = (Window, usize)>) -> Self {
        let mut sorted = Vec::from_iter(windows);
        sorted.sort_by(|(a, _), (b, _)| a.from.total_cmp(&b.from));
        let mut index = Self { latest_end: vec![0.0; sorted.len()], sorted };
        index.note_ends(0, index.sorted.len());
        index
    }

    fn note_ends(&mut self, low: usize, high: usize) -> f64 {
        if low == high {
            return f64::NEG_INFINITY;
        }
        let root = low.midpoint(high);
        self.latest_end[root] =
            self.sorted[root].0.to.max(self.note_ends(low, root)).max(self.note_ends(root + 1, high));
        self.latest_end[root]
    }

    /// The numbers of the first `most` of them.
    pub fn meeting(&self, window: Window, most: usize) -> Vec<usize> {
        let mut found = Vec::new();
        self.search(0, self.sorted.len(), window, most, &mut found);
        found
    }

    fn search(&self, low: usize, high: usize, window: Window, most: usize, found: &mut Vec<usize>) {
        let root = low.midpoint(high);
        if low == high || found.len() == most || self.latest_end[root] < window.from {
            return;
        }
        self.search(low, root, window, most, found);
        let (own, number) = self.sorted[root];
        if own.from > window.to || found.len() == most {
            return;
        }
        if own.to >= window.from {
            found.push(number);
        }
        self.search(root + 1, high, window, most, found);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_index_finds_what_a_search_of_all_finds() {
        let mut rng = fastrand::Rng::with_seed(16);
        let mut window = || {
            let from = f64::from(rng.u32(..1000));
            Window { from, to: from + f64::from(rng.u32(..20).pow(2)) }
        };
        let all = Vec::from_iter((0..200).map(|number| (window(), number)));
        let index = Windows::of(all.clone());
        for _ in 0..200 {
            let wanted = window();
            let mut found = index.meeting(wanted, usize::MAX);
            found.sort_unstable();
            let expected = all.iter().filter(|(own, _)| own.from <= wanted.to && wanted.from <= own.to);
            assert_eq!(found, Vec::from_iter(expected.map(|&(_, number)| number)));
        }
    }
}
