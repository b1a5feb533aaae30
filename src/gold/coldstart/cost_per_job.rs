//! `gold_cost_per_job`.

use std::collections::BTreeMap;

use super::observed::{AlikeRequests, Observed};
use crate::silver::coldstart::requests::cost_usd;
use crate::stats::{Sample, round};
use crate::table::{Output, Text, table};

table! {
    /// One row per system, kind of request and price, over requests that completed and have a price. A cost is delay
    /// plus execution at that price, which is not a bill. A warm request that waited for a boot is left out.
    pub struct CostPerJob in "gold_cost_per_job", Whole,
        key(engine, model, gpu_model, gpu_tier, weights_mode, kind, price_per_hr_usd) {
        /// The serving engine.
        engine: Text,
        /// The model.
        model: Option<Text>,
        /// The card, or `not captured`.
        gpu_model: Text,
        /// The provider's price tier.
        gpu_tier: Option<Text>,
        /// Where the weights came from.
        weights_mode: Text,
        /// `cold` (hits included) or `warm`.
        kind: Text,
        /// The price of the worker.
        price_per_hr_usd: f64,
        /// Requests.
        n: i64,
        /// The median of delay plus execution.
        request_duration_s_p50: Option<f64>,
        /// Its 90th percentile.
        request_duration_s_p90: Option<f64>,
        /// The median cost.
        est_cost_usd_p50: Option<f64>,
        /// The cost of them all, to 4 places.
        est_cost_usd_total: Option<f64>,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct CostKey {
    engine: Text,
    model: Option<Text>,
    gpu_model: Text,
    gpu_tier: Option<Text>,
    weights_mode: Text,
    kind: Text,
    /// They sort as prices do.
    price_bits: u64,
}

impl CostKey {
    /// `None` for a request that does not count.
    fn of(request: &Observed) -> Option<Self> {
        if !request.completed_as_labelled() {
            return None;
        }
        Some(Self {
            engine: request.engine.clone(),
            model: request.model.clone(),
            gpu_model: request.printed_gpu(),
            gpu_tier: request.gpu_tier.clone(),
            weights_mode: request.weights_mode.clone(),
            kind: request.kind.clone(),
            price_bits: request.price_per_hr_usd?.abs().to_bits(),
        })
    }
}

impl CostPerJob {
    pub fn is_over(&self, request: &Observed) -> bool {
        let own = CostKey {
            engine: self.engine.clone(),
            model: self.model.clone(),
            gpu_model: self.gpu_model.clone(),
            gpu_tier: self.gpu_tier.clone(),
            weights_mode: self.weights_mode.clone(),
            kind: self.kind.clone(),
            price_bits: self.price_per_hr_usd.to_bits(),
        };
        CostKey::of(request) == Some(own)
    }
}

/// They have one price, so their costs follow from their durations.
#[derive(Default)]
struct PricedRequests {
    n: i64,
    durations: Sample,
}

#[derive(Default)]
pub(super) struct CostPerJobBuilder(BTreeMap<CostKey, PricedRequests>);

impl CostPerJobBuilder {
    pub fn add(&mut self, alike: &AlikeRequests) {
        let Some(key) = CostKey::of(alike.first()) else { return };
        let requests = self.0.entry(key).or_default();
        for request in alike.all() {
            requests.n += 1;
            requests.durations.add(request.request_duration_s);
        }
    }

    pub fn write(self, output: &mut Output) {
        for (key, PricedRequests { n, durations }) in self.0 {
            let price_per_hr_usd = f64::from_bits(key.price_bits);
            let cost = |seconds| cost_usd(seconds, price_per_hr_usd);
            output.push(&CostPerJob {
                engine: key.engine,
                model: key.model,
                gpu_model: key.gpu_model,
                gpu_tier: key.gpu_tier,
                weights_mode: key.weights_mode,
                kind: key.kind,
                price_per_hr_usd,
                n,
                request_duration_s_p50: durations.median(),
                request_duration_s_p90: durations.percentile(90),
                est_cost_usd_p50: durations.median().map(cost),
                est_cost_usd_total: durations.sum().map(|seconds| round(cost(seconds), 4)),
            });
        }
    }
}
