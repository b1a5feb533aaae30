//! How long the requests wait that meet a cold start.

/// Enough to halve a day down to well under a millisecond.
const HALVINGS: usize = 40;

/// So many requests whose waits are spread evenly over a range.
struct Group {
    requests: f64,
    shortest_s: f64,
    longest_s: f64,
}

#[derive(Default)]
pub struct Waits(Vec<Group>);

impl Waits {
    pub fn add(&mut self, requests: f64, shortest_s: f64, longest_s: f64) {
        self.0.push(Group { requests, shortest_s, longest_s });
    }

    pub fn requests(&self) -> f64 {
        self.0.iter().map(|group| group.requests).sum()
    }

    pub fn mean_s(&self) -> Option<f64> {
        let total = self.0.iter().map(|group| group.requests * (group.shortest_s + group.longest_s) / 2.0).sum();
        crate::stats::ratio(total, self.requests())
    }

    /// The shortest time within which this share of them is served.
    pub fn quantile_s(&self, share: f64) -> Option<f64> {
        let wanted = share * self.requests();
        let (mut low, mut high) = (0.0, self.0.iter().map(|group| group.longest_s).reduce(f64::max)?);
        for _ in 0..HALVINGS {
            let middle = f64::midpoint(low, high);
            if self.served_within(middle) >= wanted {
                high = middle;
            } else {
                low = middle;
            }
        }
        Some(high)
    }

    fn served_within(&self, seconds: f64) -> f64 {
        let served = |group: &Group| match seconds {
            _ if seconds >= group.longest_s => group.requests,
            _ if seconds <= group.shortest_s => 0.0,
            _ => group.requests * (seconds - group.shortest_s) / (group.longest_s - group.shortest_s),
        };
        self.0.iter().map(served).sum()
    }
}
