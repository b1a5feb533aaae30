//! Warm requests by the length of their reply, and the length at which rivals can be compared.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::RangeInclusive;

use super::observed::Observed;
use crate::stats::Sample;
use crate::table::Text;

#[derive(Default)]
pub struct WarmJobs {
    pub n: i64,
    pub delay: Sample,
    pub execution: Sample,
}

impl WarmJobs {
    pub fn add(&mut self, request: &Observed) {
        self.n += 1;
        self.delay.add(request.delay());
        self.execution.add(request.execution());
    }
}

/// A length, and those up to a tenth shorter.
pub fn lengths_like(tokens: i64) -> RangeInclusive<i64> {
    tokens - tokens.max(0) / 10..=tokens
}

#[derive(Default)]
pub struct WarmJobsByLength(BTreeMap<i64, WarmJobs>);

impl WarmJobsByLength {
    /// A job of unknown length is like no other.
    pub fn add(&mut self, request: &Observed) {
        if let Some(tokens) = request.reply_tokens() {
            self.0.entry(tokens).or_default().add(request);
        }
    }

    pub fn like(&self, tokens: i64) -> WarmJobs {
        let mut all = WarmJobs::default();
        for (_, jobs) in self.0.range(lengths_like(tokens)) {
            all.n += jobs.n;
            all.delay.absorb(&jobs.delay);
            all.execution.absorb(&jobs.execution);
        }
        all
    }

    fn count_like(&self, tokens: i64) -> i64 {
        self.0.range(lengths_like(tokens)).map(|(_, jobs)| jobs.n).sum()
    }
}

pub struct WarmRival<'a> {
    pub engine: &'a Text,
    pub jobs: &'a WarmJobsByLength,
}

/// How well rivals can be compared at one length. The fields are in the order of their weight.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct LengthCoverage {
    engines: usize,
    rivals: usize,
    jobs_of_rival_with_fewest: Option<i64>,
    jobs: i64,
}

impl LengthCoverage {
    fn of(rivals: &[WarmRival], tokens: i64) -> Self {
        let (mut engines, mut counts) = (BTreeSet::new(), Vec::new());
        for rival in rivals {
            let count = rival.jobs.count_like(tokens);
            if count > 0 {
                engines.insert(rival.engine);
                counts.push(count);
            }
        }
        Self {
            engines: engines.len(),
            rivals: counts.len(),
            jobs_of_rival_with_fewest: counts.iter().copied().min(),
            jobs: counts.iter().sum(),
        }
    }
}

/// The length that the most engines ran. Of equally good ones, the shortest.
pub fn most_shared_length(rivals: &[WarmRival]) -> Option<i64> {
    let lengths: BTreeSet<i64> = rivals.iter().flat_map(|rival| rival.jobs.0.keys().copied()).collect();
    lengths.into_iter().max_by_key(|&tokens| (LengthCoverage::of(rivals, tokens), Reverse(tokens)))
}
