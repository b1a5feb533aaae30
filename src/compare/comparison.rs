//! A whole comparison: every pair's verdict, and what has no partner.

use itertools::Itertools;
use serde::Serialize;

use super::measurement::Measurement;
use super::pair::Pair;
use super::rules::Rules;
use super::side::Side;
use super::sides::{SideName, Sides};
use super::verdict::{Compared, Judged, Verdict};
use super::{judge, latest, pairing};
use crate::measure::{Kind, Metric};
use crate::text::{count, percent};

#[derive(Serialize)]
pub struct Comparison {
    pub verdict: Verdict,
    /// The worst first.
    pub compared: Vec<Compared>,
    pub unpaired: Vec<Unpaired>,
    pub missing: Vec<Missing>,
    pub notes: Vec<String>,
}

/// One setup that only one side measured.
#[derive(Serialize)]
pub struct Unpaired {
    pub kind: Kind,
    pub setup: String,
    pub side: SideName,
    pub n: usize,
}

impl Unpaired {
    fn of(pair: &Pair) -> Self {
        let side = if pair.members.base.is_empty() { SideName::New } else { SideName::Base };
        Self { kind: pair.kind, setup: pair.setup(), side, n: pair.members.of(side).len() }
    }
}

/// What BASE has and NEW lacks, which is what a crash looks like.
#[derive(Serialize)]
pub struct Missing {
    pub kind: Kind,
    pub setup: String,
    /// `None` is the whole setup.
    pub metric: Option<Metric>,
}

impl Comparison {
    pub fn compared_nothing(&self) -> bool {
        self.verdict != Verdict::Regressed && !self.compared.iter().flat_map(|pair| &pair.metrics).any(Judged::has_say)
    }

    fn add_notes(&mut self, n_shared: usize, rules: &Rules) {
        if n_shared > 0 {
            self.notes.push(format!(
                "The sides overlap in {}. Each counts for the side that has no others like it, or else for neither.",
                count(n_shared as u64, "measurement")
            ));
        }
        if self.compared.iter().any(|pair| !pair.noise_measured) {
            self.notes.push(format!(
                "Noise was not measured: that takes four runs in all. Where the noise is unknown there is no interval, \
                 and a wider threshold of {} applies. Repeat the runs to be sure, and to detect less.",
                percent(rules.wide_threshold())
            ));
        }
        if !self.unpaired.iter().map(|alone| alone.side).all_equal() {
            self.notes.push(
                "Partners share their model, GPUs, workload and load, and what tells the systems within a side apart. \
                 `benchlake systems` shows what was found. To compare across GPUs, pick the sides by system or gpu_model."
                    .into(),
            );
        }
        if !self.missing.is_empty() && !rules.allows_missing {
            self.notes.push(
                "NEW lacks what BASE has, so the comparison fails. To compare only what both have, pass --allow-missing."
                    .into(),
            );
        }
    }
}

fn missing(compared: &[Compared], unpaired: &[Unpaired]) -> Vec<Missing> {
    let mut missing = Vec::new();
    for alone in unpaired.iter().filter(|alone| alone.side == SideName::Base) {
        missing.push(Missing { kind: alone.kind, setup: alone.setup.clone(), metric: None });
    }
    for pair in compared {
        for judged in pair.metrics.iter().filter(|judged| judged.is_missing) {
            missing.push(Missing { kind: pair.kind, setup: pair.setup.clone(), metric: Some(judged.metric) });
        }
    }
    missing
}

/// Pairs what the sides measured, and judges each pair.
pub fn compare(sides: &Sides<Side>, measured: Sides<&[Measurement]>, rules: &Rules) -> Comparison {
    let paired = pairing::pair(sides, measured);
    let (pairs, mut alone): (Vec<Pair>, Vec<Pair>) =
        paired.pairs.into_iter().partition(|pair| pair.members.has_both_sides());
    if let Side::Latest(_) = sides.base {
        latest::drop_other_histories(&mut alone, &pairs);
    }
    let mut compared = judge::judge(&pairs, rules);
    compared.sort_by_key(|pair| pair.verdict);
    let unpaired = alone.iter().map(Unpaired::of).sorted_by_key(|alone| alone.side).collect_vec();
    let missing = missing(&compared, &unpaired);

    let mut verdict = compared.iter().map(|pair| pair.verdict).min().unwrap_or(Verdict::Inconclusive);
    if !missing.is_empty() && !rules.allows_missing {
        verdict = verdict.min(Verdict::Inconclusive);
    }
    let mut comparison = Comparison { verdict, compared, unpaired, missing, notes: Vec::new() };
    // What is true of every setup is said once.
    if let [first, others @ ..] = &comparison.compared[..]
        && !others.is_empty()
    {
        let is_general = |note: &&String| others.iter().all(|pair| pair.notes.contains(note));
        comparison.notes = first.notes.iter().filter(is_general).cloned().collect();
    }
    comparison.add_notes(paired.n_shared, rules);
    comparison
}
