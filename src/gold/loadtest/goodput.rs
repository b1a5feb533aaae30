//! Goodput: the rate of the requests that each met the latency targets.

use std::collections::HashMap;

use anyhow::Result;

use crate::formats::loadtest::latency::LatencyMetric;
use crate::plan::load_point::LoadPoint;
use crate::plan::run::Run;
use crate::plan::targets::Targets;
use crate::silver::loadtest::requests::Request;
use crate::stats::ratio;
use crate::step::Inputs;
use crate::table::{Text, view};

view! {
    struct Timings of Request {
        run_id: Text,
        ok: Option<bool>,
        ttft_ms: Option<f64>,
        tpot_ms: Option<f64>,
        e2e_ms: Option<f64>,
    }
}

#[derive(Default)]
struct Checked {
    good: f64,
    all: f64,
}

pub struct Goodput {
    /// `None` with no latency target, when every request is good.
    by_run: Option<HashMap<Text, Checked>>,
}

impl Goodput {
    /// A request is good if it is within the loosest target on each of its latencies.
    pub fn count(inputs: &Inputs, targets: &Targets) -> Result<Self> {
        if !targets.limit_latency() {
            return Ok(Self { by_run: None });
        }
        let loosest = |metric: LatencyMetric| {
            let of_metric = targets.latencies().filter(|(latency, _)| latency.metric == metric);
            of_metric.map(|(_, limit)| limit).reduce(f64::max)
        };
        // Requests keep no gaps between tokens, so a target on ITL cannot be checked on them.
        let limits = [LatencyMetric::Ttft, LatencyMetric::Tpot, LatencyMetric::E2e].map(loosest);
        let mut by_run = HashMap::<Text, Checked>::new();
        inputs.scan(|request: Timings| {
            let pairs = [request.ttft_ms, request.tpot_ms, request.e2e_ms].into_iter().zip(limits);
            let is_good = pairs.filter_map(|(value, limit)| Some(value? <= limit?)).reduce(|a, b| a && b);
            if let (Some(true), Some(is_good)) = (request.ok, is_good) {
                let checked = by_run.entry(request.run_id).or_default();
                checked.good += f64::from(is_good);
                checked.all += 1.0;
            }
        })?;
        Ok(Self { by_run: Some(by_run) })
    }

    /// The mean of the repeats, if it is known for all.
    pub fn requests_per_s(&self, point: &LoadPoint) -> Option<f64> {
        if point.repeats.iter().all(|run| self.of_run(run).is_some()) {
            point.mean(|run| self.of_run(run))
        } else {
            None
        }
    }

    fn of_run(&self, run: &Run) -> Option<f64> {
        let Some(by_run) = &self.by_run else { return run.requests_per_s() };
        let checked = by_run.get(&run.summary.run_id)?;
        Some(ratio(checked.good, checked.all)? * run.requests_per_s()?)
    }
}
