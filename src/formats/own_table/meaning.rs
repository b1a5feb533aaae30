//! What a column can mean.

use crate::formats::loadtest::latency::LatencyMetric;

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    /// With the factor that gives the quantity's own unit.
    Number(Quantity, f64),
    /// A number of a run, of which the name says too little.
    Unclear(Doubt),
    Model,
    Dataset,
    Time(Moment),
    /// Whether the run worked.
    Status,
    /// A name, which is read as a file's name is.
    RunName,
    /// A tag with this key, whatever its values.
    Tag(String),
    /// It says that a row is something else than a run.
    Foreign(Foreign),
    /// It says something of a run that we have no column for.
    Unused,
    /// It changes when rows are sorted.
    RowNumber,
    /// Its values decide whether it is a tag.
    Other,
}

/// Latencies are in milliseconds, the duration is in seconds, and shares are from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Latency(LatencyMetric, Stat),
    RequestsPerS,
    /// Of all requests, those that failed too.
    SentPerS,
    OutputRate,
    TotalRate,
    Duration,
    Sent,
    Completed,
    Failed,
    FailedShare,
    CompletedShare,
    PromptTokens,
    OutputTokens,
    PromptMean,
    OutputMean,
    RequestRate,
    Concurrency,
    PromptLength,
    OutputLength,
    Seed,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stat {
    Mean,
    Percentile(f64),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Moment {
    Start,
    End,
    Unsaid,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Foreign {
    Request,
    TrainingStep,
    Interval,
    /// What a server was doing at one moment.
    Gauge,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Doubt {
    /// With what the name does say. `unit` is in milliseconds.
    Latency {
        metric: Option<LatencyMetric>,
        stat: Option<Stat>,
        unit: Option<f64>,
    },
    Duration,
    /// With or without the prompts.
    TokenRate,
    /// Of requests or of tokens.
    Throughput,
    /// Offered or achieved.
    RequestRate,
    /// Of one request or of all.
    PromptTokens,
    OutputTokens,
    /// A fraction or a percentage.
    FailedShare,
    CompletedShare,
}

impl Meaning {
    pub fn of(quantity: Quantity) -> Self {
        Self::Number(quantity, 1.0)
    }

    pub fn quantity(&self) -> Option<Quantity> {
        match self {
            Self::Number(quantity, _) => Some(*quantity),
            _ => None,
        }
    }

    /// A latency or a throughput that is understood.
    pub fn is_figure(&self) -> bool {
        self.quantity().is_some_and(Quantity::is_figure)
    }

    pub fn is_unclear_figure(&self) -> bool {
        matches!(self, Self::Unclear(Doubt::Latency { .. } | Doubt::TokenRate | Doubt::Throughput))
    }

    pub fn is_any_figure(&self) -> bool {
        self.is_figure() || self.is_unclear_figure()
    }

    pub fn is_load(&self) -> bool {
        matches!(self.quantity(), Some(Quantity::RequestRate | Quantity::Concurrency))
    }
}

impl Quantity {
    pub fn is_figure(self) -> bool {
        matches!(self, Self::Latency(..) | Self::RequestsPerS | Self::SentPerS | Self::OutputRate | Self::TotalRate)
    }

    /// It was chosen before the run, so that several runs may share it.
    pub fn is_chosen(self) -> bool {
        use Quantity::*;
        matches!(self, RequestRate | Concurrency | PromptLength | OutputLength | Seed | Sent)
    }

    pub fn is_whole(self) -> bool {
        use Quantity::*;
        matches!(self, Sent | Completed | Failed | PromptTokens | OutputTokens | Concurrency | Seed)
    }
}

impl Doubt {
    /// What a mapping could say that it is.
    pub fn choices(self) -> Vec<String> {
        let names: &[&str] = match self {
            Self::Latency { metric, stat, unit } => return latency_choices(metric, stat, unit),
            Self::Duration => &["duration_s", "duration_ms"],
            Self::TokenRate => &["output_tok_s", "total_tok_s"],
            Self::Throughput => &["output_tok_s", "total_tok_s", "requests_per_s"],
            Self::RequestRate => &["request_rate", "requests_per_s"],
            Self::PromptTokens => &["input_len", "total_prompt_tokens"],
            Self::OutputTokens => &["output_len", "total_output_tokens"],
            Self::FailedShare => &["failed_share", "failed_pct"],
            Self::CompletedShare => &["completed_share", "completed_pct"],
        };
        names.iter().map(ToString::to_string).collect()
    }

    pub fn question(self) -> &'static str {
        match self {
            Self::Latency { metric: None, unit: None, .. } => "which latency, in which unit?",
            Self::Latency { metric: None, .. } => "which latency?",
            Self::Latency { stat: None, unit: None, .. } => "which statistic, in which unit?",
            Self::Latency { stat: None, .. } => "which statistic?",
            Self::Latency { unit: None, .. } | Self::Duration => "in which unit?",
            Self::Latency { .. } => "is it this latency, as the client saw it?",
            Self::TokenRate => "without or with the prompts?",
            Self::Throughput => "of what?",
            Self::RequestRate => "offered or achieved?",
            Self::PromptTokens | Self::OutputTokens => "of one request or of all?",
            Self::FailedShare | Self::CompletedShare => "up to 1 or up to 100?",
        }
    }
}

fn latency_choices(metric: Option<LatencyMetric>, stat: Option<Stat>, unit: Option<f64>) -> Vec<String> {
    let metrics = metric.map_or(vec![LatencyMetric::E2e, LatencyMetric::Ttft], |metric| vec![metric]);
    let stats = stat.map_or(vec![Stat::Mean, Stat::Percentile(50.0)], |stat| vec![stat]);
    let stated = ["ns", "us", "ms", "s"].into_iter().find(|word| unit.is_some() && super::words::ms_per(word) == unit);
    let units = stated.map_or(vec!["ms", "s"], |word| vec![word]);
    let mut choices = Vec::new();
    for (metric, stat, unit) in itertools::iproduct!(metrics, stats, units) {
        let metric = metric.name().trim_end_matches("_ms");
        choices.push(match stat {
            Stat::Mean => format!("{metric}_{unit}_mean"),
            Stat::Percentile(percent) => format!("{metric}_{unit}_p{percent}"),
        });
    }
    choices
}
