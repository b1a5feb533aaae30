//! `compare`: whether one set of measurements is worse than another. `docs/ci.md` gives the method.

mod judge;
mod kinds;
mod measurement;
mod pairing;
mod side;
#[cfg(test)]
mod simulation;
mod workload;

use itertools::Itertools;
use serde::Serialize;

use crate::text::count;
pub use judge::{Judged, Rules, Verdict};
pub use kinds::metric_names;
use measurement::Measurement;
use pairing::Pair;
pub use side::{Gathered, Side};

#[derive(Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The worst first.
    pub compared: Vec<Compared>,
    pub unpaired: Vec<Unpaired>,
    pub notes: Vec<String>,
}

/// One setup that both sides measured.
#[derive(Serialize)]
pub struct Compared {
    pub kind: &'static str,
    pub setup: String,
    pub verdict: Verdict,
    pub n_base: usize,
    pub n_new: usize,
    pub metrics: Vec<Judged>,
    pub notes: Vec<String>,
    /// What `n_base` and `n_new` count.
    #[serde(skip)]
    pub unit: &'static str,
}

/// One setup that only one side measured.
#[derive(Serialize)]
pub struct Unpaired {
    pub kind: &'static str,
    pub setup: String,
    /// `base` or `new`.
    pub side: &'static str,
    pub n: usize,
}

impl Unpaired {
    /// A load that vanished may be one that the new system cannot carry.
    pub fn is_inconclusive(&self) -> bool {
        self.side == "base"
    }
}

impl Comparison {
    pub fn compared_nothing(&self) -> bool {
        self.verdict != Verdict::Regressed && !self.compared.iter().flat_map(|pair| &pair.metrics).any(Judged::has_say)
    }
}

/// Pairs what the sides measured, and judges each pair.
pub fn compare(sides: [&Side; 2], measured: [&[Measurement]; 2], rules: &Rules) -> Comparison {
    let paired = pairing::pair(sides, measured);
    let (pairs, alone): (Vec<Pair>, Vec<Pair>) = paired.pairs.into_iter().partition(Pair::has_both_sides);
    let mut compared = judge::judge(&pairs, rules);
    compared.sort_by_key(|pair| pair.verdict);
    let unpaired = |pair: &Pair| Unpaired {
        kind: pair.kind.name,
        setup: pair.setup(),
        side: if pair.sides[0].is_empty() { "new" } else { "base" },
        n: pair.sides[0].len() + pair.sides[1].len(),
    };
    let unpaired = alone.iter().map(unpaired).sorted_by_key(|alone| alone.side).collect_vec();

    let mut notes = Vec::new();
    if paired.n_shared > 0 {
        notes.push(format!(
            "The sides overlap in {}. Each counts for the side that has no others like it, or else for neither.",
            count(paired.n_shared as u64, "measurement")
        ));
    }
    if compared.iter().flat_map(|pair| &pair.metrics).any(|metric| metric.has_say() && metric.low.is_none()) {
        notes.push(judge::unknown_noise(rules));
    }
    let missing = unpaired.iter().any(Unpaired::is_inconclusive).then_some(Verdict::Inconclusive);
    let worst = compared.iter().map(|pair| pair.verdict).chain(missing).min();
    Comparison { verdict: worst.unwrap_or(Verdict::Inconclusive), compared, unpaired, notes }
}
