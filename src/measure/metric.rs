//! What can be compared, and what say each metric has.

use std::fmt;

use serde::{Serialize, Serializer};

use crate::plan::run::{Latency, Run};
use crate::plan::targets::Figure;
use crate::plan::words;
use crate::text::percent;

#[derive(Clone, Copy, PartialEq)]
pub enum Metric {
    Latency(Latency),
    OutputRate,
    TotalRate,
    RequestRate,
    FailedShare,
    OutputLength,
    Delay,
    Execution,
    MissShare,
    LaunchToReady,
    ModelLoad,
    WeightsDownload,
    WeightsLoad,
    Warmup,
    InitEngine,
    Compile,
    GraphCapture,
    OtherBootTime,
    Startup,
    StartupCompile,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Decides,
    /// Decides if it is a large part of the kind's first metric, or if that is unknown.
    Phase,
    Shown,
    /// Only there if `--metric` names it, or it has a target.
    OnRequest,
    /// The share of cold requests that had to wait for a boot.
    Misses,
    /// Always decides, as does the next.
    Failures,
    OutputLength,
}

impl Metric {
    pub fn role(self) -> Role {
        const SHOWN: [Latency; 4] = [Latency::TTFT_P99, Latency::TPOT_P99, Latency::E2E_P50, Latency::E2E_P99];
        match self {
            Self::Latency(latency) if [Latency::TTFT_P50, Latency::TPOT_P50].contains(&latency) => Role::Decides,
            Self::Latency(latency) if SHOWN.contains(&latency) => Role::Shown,
            Self::Latency(_) | Self::TotalRate | Self::InitEngine => Role::OnRequest,
            Self::OutputRate | Self::Delay | Self::LaunchToReady | Self::Startup => Role::Decides,
            Self::RequestRate | Self::Execution | Self::WeightsDownload | Self::OtherBootTime => Role::Shown,
            Self::ModelLoad | Self::WeightsLoad | Self::Warmup | Self::Compile | Self::GraphCapture => Role::Phase,
            Self::StartupCompile => Role::Phase,
            Self::MissShare => Role::Misses,
            Self::FailedShare => Role::Failures,
            Self::OutputLength => Role::OutputLength,
        }
    }

    pub fn is_higher_better(self) -> bool {
        matches!(self, Self::OutputRate | Self::TotalRate | Self::RequestRate | Self::OutputLength)
    }

    pub fn is_share(self) -> bool {
        matches!(self, Self::FailedShare | Self::MissShare)
    }

    /// Whether it measures how much work was done, and not how fast.
    pub fn is_guard(self) -> bool {
        matches!(self, Self::FailedShare | Self::OutputLength)
    }

    /// A load test's figure. Shares are counted, and are not among these.
    pub fn of_run(self, run: &Run) -> Option<f64> {
        match self {
            Self::Latency(latency) => run.latency_ms(latency),
            Self::OutputRate => run.output_tok_s(),
            Self::TotalRate => run.total_tok_s(),
            Self::RequestRate => run.requests_per_s(),
            Self::OutputLength => run.summary.output_tokens_mean,
            _ => None,
        }
    }

    /// "median TPOT", "output throughput".
    pub fn in_words(self) -> String {
        let words = match self {
            Self::Latency(latency) => return latency.in_words(),
            Self::OutputRate => "output throughput",
            Self::TotalRate => "total throughput",
            Self::RequestRate => "request throughput",
            Self::FailedShare => "the share of failed requests",
            Self::OutputLength => "the length of replies",
            Self::Delay => "the wait for a cold start",
            Self::Execution => "execution time",
            Self::MissShare => "the share of full boots",
            Self::LaunchToReady => "time to ready",
            Self::ModelLoad => "model loading time",
            Self::WeightsDownload => "download time",
            Self::WeightsLoad => "weight loading time",
            Self::Warmup => "warm-up time",
            Self::InitEngine => "engine start time",
            Self::Compile | Self::StartupCompile => "compile time",
            Self::GraphCapture => "graph capture time",
            Self::OtherBootTime => "other boot time",
            Self::Startup => "startup time",
        };
        words.into()
    }

    /// One of its values, with the unit that suits it.
    pub fn amount(self, value: f64) -> String {
        match self {
            Self::Latency(_) | Self::Delay | Self::Execution => words::time(value),
            Self::OutputRate | Self::TotalRate => format!("{} tokens/s", words::tokens(value)),
            Self::RequestRate => format!("{} requests/s", words::rate(value)),
            Self::FailedShare | Self::MissShare => percent(value),
            Self::OutputLength => format!("{} tokens", words::tokens(value)),
            _ => words::time(value * 1000.0),
        }
    }
}

impl From<Figure> for Metric {
    fn from(figure: Figure) -> Self {
        match figure {
            Figure::Latency(latency) => Self::Latency(latency),
            Figure::FailedShare => Self::FailedShare,
        }
    }
}

/// Its name in `--metric` and in the output.
impl fmt::Display for Metric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Latency(latency) => return f.write_str(&latency.name()),
            Self::OutputRate => "output_tok_s",
            Self::TotalRate => "total_tok_s",
            Self::RequestRate => "requests_per_s",
            Self::FailedShare => "failed_share",
            Self::OutputLength => "output_tokens_mean",
            Self::Delay => "delay_ms",
            Self::Execution => "exec_ms",
            Self::MissShare => "miss_share",
            Self::LaunchToReady => "launch_to_ready_s",
            Self::ModelLoad => "model_load_s",
            Self::WeightsDownload => "weights_download_s",
            Self::WeightsLoad => "weights_load_s",
            Self::Warmup => "warmup_s",
            Self::InitEngine => "init_engine_s",
            Self::Compile => "compile_s",
            Self::GraphCapture => "graph_capture_s",
            Self::OtherBootTime => "other_s",
            Self::Startup => "startup_s",
            Self::StartupCompile => "compilation_s",
        })
    }
}

impl Serialize for Metric {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
