//! Whether supposed repeats differ by more than noise can explain.

use itertools::Itertools;

use super::run::{Latency, Run};
use crate::silver::loadtest::soundness::Limit;

/// Seeds of one dataset differ by up to a third near saturation.
pub const MAX_RATIO: Limit = Limit { rule: "repeats_disagree", name: "max_ratio", default: 1.5 };
/// Runs that were sent the same prompts have no seed to blame, and get this share of the allowance.
const ALLOWANCE_FOR_THE_SAME_PROMPTS: f64 = 0.6;

/// Tails and TTFT are not among these: near saturation they vary several times over between honest repeats.
#[derive(Clone, Copy)]
pub enum SteadyFigure {
    MedianTpot,
    Throughput,
}

impl SteadyFigure {
    pub fn of(self, run: &Run) -> Option<f64> {
        match self {
            Self::MedianTpot => run.latency_ms(Latency::TPOT_P50),
            Self::Throughput => run.requests_per_s(),
        }
    }
}

pub struct Disagreement<'a> {
    pub figure: SteadyFigure,
    pub lowest: &'a Run,
    pub highest: &'a Run,
    pub ratio: f64,
}

/// The widest among the sound repeats of one load point, if any is beyond noise.
pub fn disagreement<'a>(repeats: &[&'a Run], max_ratio: f64) -> Option<Disagreement<'a>> {
    // A run of fewer requests is more ramp and drain, so only runs of one size compare.
    let sound = repeats.iter().copied().filter(|run| run.flaw().is_none());
    let sorted = sound.sorted_by_key(|run| (run.summary.num_requests, run.summary.prompt_tokens)).collect_vec();
    let strict_ratio = 1.0 + (max_ratio - 1.0) * ALLOWANCE_FOR_THE_SAME_PROMPTS;
    let mut found = Vec::new();
    for same_size in sorted.chunk_by(|a, b| a.summary.num_requests == b.summary.num_requests) {
        found.extend(widest(same_size).filter(|widest| widest.ratio > max_ratio));
        for same_prompts in same_size.chunk_by(|a, b| have_the_same_prompts(a, b)) {
            found.extend(widest(same_prompts).filter(|widest| widest.ratio > strict_ratio));
        }
    }
    found.into_iter().max_by(|a, b| a.ratio.total_cmp(&b.ratio))
}

fn have_the_same_prompts(a: &Run, b: &Run) -> bool {
    a.summary.prompt_tokens.is_some() && a.summary.prompt_tokens == b.summary.prompt_tokens
}

fn widest<'a>(runs: &[&'a Run]) -> Option<Disagreement<'a>> {
    let gaps = [SteadyFigure::MedianTpot, SteadyFigure::Throughput].map(|figure| gap(runs, figure));
    gaps.into_iter().flatten().max_by(|a, b| a.ratio.total_cmp(&b.ratio))
}

fn gap<'a>(runs: &[&'a Run], figure: SteadyFigure) -> Option<Disagreement<'a>> {
    let measured = runs.iter().filter_map(|&run| Some((figure.of(run)?, run))).filter(|(value, _)| *value > 0.0);
    let ((low, lowest), (high, highest)) = measured.minmax_by(|a, b| a.0.total_cmp(&b.0)).into_option()?;
    let mut ratio = high / low;
    // A seed with shorter replies finishes more requests for the same work, so tokens must differ as well.
    if let (SteadyFigure::Throughput, Some(fewer), Some(more)) = (figure, lowest.output_tok_s(), highest.output_tok_s())
    {
        ratio = ratio.min(more / fewer);
    }
    Some(Disagreement { figure, lowest, highest, ratio })
}
