//! The kinds of measurement. Only measurements of one kind are compared.

use itertools::Itertools;
use serde::Serialize;

use super::metric::Metric;
use crate::plan::run::Latency;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    LoadTest,
    ColdStart,
    Boot,
    Startup,
}

const LOAD_TEST_METRICS: &[Metric] = &[
    Metric::Latency(Latency::TTFT_P50),
    Metric::Latency(Latency::TTFT_P99),
    Metric::Latency(Latency::TPOT_P50),
    Metric::Latency(Latency::TPOT_P99),
    Metric::Latency(Latency::E2E_P50),
    Metric::Latency(Latency::E2E_P99),
    Metric::OutputRate,
    Metric::TotalRate,
    Metric::RequestRate,
    Metric::FailedShare,
    Metric::OutputLength,
];
const BOOT_METRICS: &[Metric] = &[
    Metric::LaunchToReady,
    Metric::ModelLoad,
    Metric::WeightsDownload,
    Metric::WeightsLoad,
    Metric::Warmup,
    Metric::InitEngine,
    Metric::Compile,
    Metric::GraphCapture,
    Metric::OtherBootTime,
    Metric::FailedShare,
];

impl Kind {
    pub const ALL: [Self; 4] = [Self::LoadTest, Self::ColdStart, Self::Boot, Self::Startup];

    pub fn name(self) -> &'static str {
        match self {
            Self::LoadTest => "load test",
            Self::ColdStart => "cold start",
            Self::Boot => "boot",
            Self::Startup => "startup",
        }
    }

    /// Its name in tables and JSON.
    pub fn key(self) -> String {
        self.name().replace(' ', "_")
    }

    /// What one measurement is called.
    pub fn unit(self) -> &'static str {
        match self {
            Self::LoadTest => "run",
            Self::ColdStart => "request",
            Self::Boot => "boot",
            Self::Startup => "iteration",
        }
    }

    /// In the order in which they are shown. Phases are parts of the first.
    pub fn metrics(self) -> &'static [Metric] {
        match self {
            Self::LoadTest => LOAD_TEST_METRICS,
            Self::ColdStart => &[Metric::Delay, Metric::Execution, Metric::MissShare, Metric::FailedShare],
            Self::Boot => BOOT_METRICS,
            Self::Startup => &[Metric::Startup, Metric::StartupCompile],
        }
    }
}

/// What `--metric` takes.
pub fn parse_metric(name: &str) -> Result<Metric, String> {
    if let Some(latency) = Latency::parse(name.trim()) {
        return Ok(Metric::Latency(latency));
    }
    let all = || Kind::ALL.into_iter().flat_map(Kind::metrics).copied();
    all().find(|metric| metric.to_string() == name.trim()).ok_or_else(|| {
        let names = all().map(|metric| metric.to_string()).unique().join(", ");
        format!("the metrics are {names}, and any other mean or percentile of a latency, such as itl_ms_p95")
    })
}
