//! The latencies of a run: which there are, and their statistics.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum LatencyMetric {
    Ttft,
    Tpot,
    Itl,
    E2e,
}

impl LatencyMetric {
    pub const ALL: [Self; 4] = [Self::Ttft, Self::Tpot, Self::Itl, Self::E2e];

    /// How its columns begin.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ttft => "ttft_ms",
            Self::Tpot => "tpot_ms",
            Self::Itl => "itl_ms",
            Self::E2e => "e2e_ms",
        }
    }

    /// Such as `ttft_ms_p99`.
    pub fn column(self, statistic: Statistic) -> String {
        format!("{}_{}", self.name(), statistic.name())
    }
}

/// The statistics that have a column for each metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Statistic {
    Mean,
    P50,
    P90,
    P95,
    P99,
}

impl Statistic {
    pub const ALL: [Self; 5] = [Self::Mean, Self::P50, Self::P90, Self::P95, Self::P99];

    pub fn name(self) -> &'static str {
        match self {
            Self::Mean => "mean",
            Self::P50 => "p50",
            Self::P90 => "p90",
            Self::P95 => "p95",
            Self::P99 => "p99",
        }
    }

    /// The mean has none.
    pub fn percent(self) -> Option<u64> {
        match self {
            Self::Mean => None,
            Self::P50 => Some(50),
            Self::P90 => Some(90),
            Self::P95 => Some(95),
            Self::P99 => Some(99),
        }
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Percentile {
    pub percent: f64,
    pub ms: f64,
}

/// What is known of one metric.
#[derive(Clone, Debug, Default)]
pub struct Distribution {
    pub mean_ms: Option<f64>,
    pub percentiles: Vec<Percentile>,
}

impl Distribution {
    /// Takes a figure by the name that harnesses give it: `mean`, `avg`, `median`, `p95`, `p99.9`. Other names are
    /// passed over.
    pub fn add(&mut self, name: &str, ms: Option<f64>) {
        let Some(ms) = ms else { return };
        match name {
            "mean" | "avg" => self.mean_ms = Some(ms),
            // It wins over a `p50`, which may be taken another way.
            "median" => {
                self.percentiles.retain(|known| known.percent != 50.0);
                self.add_percentile(50.0, ms);
            }
            _ => {
                if let Some(Ok(percent)) = name.strip_prefix('p').map(str::parse) {
                    self.add_percentile(percent, ms);
                }
            }
        }
    }

    pub fn add_percentile(&mut self, percent: f64, ms: f64) {
        if (0.0..=100.0).contains(&percent) && self.percentile(percent).is_none() {
            self.percentiles.push(Percentile { percent, ms });
        }
    }

    pub fn percentile(&self, percent: f64) -> Option<f64> {
        self.percentiles.iter().find(|known| known.percent == percent).map(|known| known.ms)
    }

    pub fn get(&self, statistic: Statistic) -> Option<f64> {
        match statistic.percent() {
            Some(percent) => self.percentile(percent as f64),
            None => self.mean_ms,
        }
    }

    /// The share of the values that are 0, at least: a median of 0 shows that half are.
    pub fn share_of_zeros(&self) -> f64 {
        if self.mean_ms == Some(0.0) {
            return 1.0;
        }
        let zeros = self.percentiles.iter().filter(|known| known.ms == 0.0);
        zeros.map(|known| known.percent / 100.0).fold(0.0, f64::max)
    }

    fn drop_zeros(&mut self) {
        self.mean_ms = self.mean_ms.filter(|&ms| ms > 0.0);
        self.percentiles.retain(|known| known.ms > 0.0);
    }

    fn is_all_zero(&self) -> bool {
        self.mean_ms.is_none_or(|ms| ms == 0.0) && self.percentiles.iter().all(|known| known.ms == 0.0)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Latencies {
    pub ttft: Distribution,
    pub tpot: Distribution,
    pub itl: Distribution,
    pub e2e: Distribution,
}

impl Latencies {
    pub fn of(&self, metric: LatencyMetric) -> &Distribution {
        match metric {
            LatencyMetric::Ttft => &self.ttft,
            LatencyMetric::Tpot => &self.tpot,
            LatencyMetric::Itl => &self.itl,
            LatencyMetric::E2e => &self.e2e,
        }
    }

    /// Harnesses write 0 for what they did not measure. Only a gap between two tokens can truly be 0.
    pub fn measured(mut self) -> Self {
        self.ttft.drop_zeros();
        self.tpot.drop_zeros();
        self.e2e.drop_zeros();
        if self.itl.is_all_zero() {
            self.itl = Distribution::default();
        }
        self
    }
}

pub fn ms(seconds: Option<f64>) -> Option<f64> {
    seconds.map(|seconds| seconds * 1e3)
}
