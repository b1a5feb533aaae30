//! The figures of a load point that a chart can show, each with its one name and unit.

use itertools::Itertools;

use crate::plan::candidate::{Basis, Candidate};
use crate::plan::load_point::{LoadPoint, Spread};
use crate::plan::ranking::Ranking;
use crate::plan::run::{Latency, Run, usd_per_m_tokens};
use crate::plan::sweep::Sweep;
use crate::plan::words;
use crate::report::values::capitalised;
use crate::report::values::chart::{Axis, Extent, Quantity};

#[derive(Clone, Copy, PartialEq)]
pub enum Measure {
    Requests,
    RequestsPerGpu,
    Output,
    OutputPerGpu,
    OutputPerUser,
    Tokens,
    TokensPerGpu,
    Cost,
    Latency(Latency),
}

impl Measure {
    /// What the rivals were ranked by. Where all have equally many GPUs, the figure of a whole replica says the same.
    pub fn of_basis(ranking: &Ranking) -> Self {
        let best_points = || ranking.ranked().iter().filter_map(|rival| rival.sweep.best());
        let counts_tokens = ranking.is_offline() && best_points().all(|best| best.mean(Run::total_tok_s).is_some());
        let has_prompts = best_points().any(|best| best.mean(Run::total_tok_s) != best.mean(Run::output_tok_s));
        let whole = match ranking.basis {
            Basis::Cost => Self::Cost,
            Basis::Latency => Self::Latency(Latency::E2E_MEAN),
            Basis::Output | Basis::OutputPerGpu => Self::Output,
            Basis::Rate | Basis::RatePerGpu if counts_tokens && has_prompts => Self::Tokens,
            Basis::Rate | Basis::RatePerGpu if counts_tokens => Self::Output,
            Basis::Rate | Basis::RatePerGpu => Self::Requests,
        };
        if ranking.basis.is_per_gpu() { whole.per_gpu_among(ranking.ranked()) } else { whole }
    }

    /// The same per GPU, if the rivals' GPUs are all counted and not equally many.
    pub fn per_gpu_among<'a>(self, rivals: impl IntoIterator<Item = &'a Candidate<'a>>) -> Self {
        let counts: Option<Vec<i64>> = rivals.into_iter().map(|rival| rival.sweep.system().gpu_count).collect();
        match self {
            _ if counts.is_none_or(|counts| counts.iter().all_equal()) => self,
            Self::Requests => Self::RequestsPerGpu,
            Self::Output => Self::OutputPerGpu,
            Self::Tokens => Self::TokensPerGpu,
            other => other,
        }
    }

    pub fn of_run(self, sweep: &Sweep, run: &Run) -> Option<f64> {
        match self {
            Self::Requests => run.requests_per_s(),
            Self::RequestsPerGpu => sweep.per_gpu(run.requests_per_s()),
            Self::Output => run.output_tok_s(),
            Self::OutputPerGpu => sweep.per_gpu(run.output_tok_s()),
            Self::OutputPerUser => run.output_tok_s_per_user(),
            Self::Tokens => run.total_tok_s(),
            Self::TokensPerGpu => sweep.per_gpu(run.total_tok_s()),
            Self::Cost => usd_per_m_tokens(sweep.usd_per_hr, run.output_tok_s()),
            Self::Latency(latency) => run.latency_ms(latency),
        }
    }

    pub fn at(self, sweep: &Sweep, point: &LoadPoint) -> Option<Spread> {
        point.spread(|run| self.of_run(sweep, run))
    }

    pub fn figure(self, value: f64) -> String {
        match self {
            Self::Requests | Self::RequestsPerGpu => words::rate(value),
            Self::Cost => words::dollars(value),
            Self::Latency(_) => words::time(value),
            _ => words::tokens(value),
        }
    }

    /// What follows its figure.
    pub fn unit(self) -> String {
        let unit = match self {
            Self::Requests => "requests/s",
            Self::RequestsPerGpu => "requests/s per GPU",
            Self::Output => "output tokens/s",
            Self::OutputPerGpu => "output tokens/s per GPU",
            Self::OutputPerUser => "output tokens/s per user",
            Self::Tokens => "tokens/s, prompts included",
            Self::TokensPerGpu => "tokens/s per GPU, prompts included",
            Self::Cost => "per million output tokens",
            Self::Latency(latency) => return latency.in_words(),
        };
        unit.into()
    }

    pub fn title(self) -> String {
        match self {
            Self::Cost => format!("Cost {}", self.unit()),
            _ => capitalised(&self.unit()),
        }
    }

    /// "3.48 to 3.55", if the repeats differ in the digits shown.
    pub fn range(self, spread: Spread) -> Option<String> {
        let (low, high) = (self.figure(spread.low), self.figure(spread.high));
        (low != high).then(|| format!("{low} to {high}"))
    }

    /// "3.51 requests/s (3.48 to 3.55)".
    pub fn in_words(self, spread: Spread) -> String {
        let range = self.range(spread).map(|range| format!(" ({range})")).unwrap_or_default();
        format!("{} {}{range}", self.figure(spread.mean), self.unit())
    }

    pub fn axis(self) -> Axis {
        match self {
            Self::Latency(_) => Axis::new(self.title(), Quantity::Milliseconds, Extent::ZeroOrLog),
            Self::Cost => Axis::new(self.title(), Quantity::Dollars, Extent::ZeroOrLog),
            _ => Axis::new(self.title(), Quantity::Plain, Extent::FromZero),
        }
    }
}
