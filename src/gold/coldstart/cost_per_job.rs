//! `gold_cost_per_job`.

use std::collections::BTreeMap;

use super::observed::{Alike, Observed};
use crate::silver::coldstart::requests::cost_usd;
use crate::stats::{Sample, round};
use crate::table::{Output, Text, table};

table! {
    /// One row per system, kind of request and price, over requests that completed and have a price. A cost is delay
    /// plus execution at that price, which is not a bill.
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

/// The last is the price's bits, which sort as prices do.
type Key = (Text, Option<Text>, Text, Option<Text>, Text, Text, u64);

/// The count of requests, and their durations. A group has one price, so its costs follow from those.
/// `None` for a request that does not count.
fn key(request: &Observed) -> Option<Key> {
    let price = request.price_per_hr_usd.filter(|_| request.ok)?.abs().to_bits();
    let (gpu, of) = (request.printed_gpu(), request.clone());
    Some((of.engine, of.model, gpu, of.gpu_tier, of.weights_mode, of.kind, price))
}

impl CostPerJob {
    pub fn is_over(&self, request: &Observed) -> bool {
        let Self { engine, model, gpu_model, gpu_tier, weights_mode, kind, price_per_hr_usd, .. } = self.clone();
        key(request) == Some((engine, model, gpu_model, gpu_tier, weights_mode, kind, price_per_hr_usd.to_bits()))
    }
}

#[derive(Default)]
pub(super) struct Groups(BTreeMap<Key, (i64, Sample)>);

impl Groups {
    pub fn add(&mut self, alike: &Alike) {
        let Some(key) = key(alike.first()) else { return };
        let (n, durations) = self.0.entry(key).or_default();
        *n += alike.all().len() as i64;
        alike.all().iter().for_each(|request| durations.add(request.request_duration_s));
    }

    pub fn write(self, output: &mut Output) {
        for ((engine, model, gpu_model, gpu_tier, weights_mode, kind, price), (n, durations)) in self.0 {
            let price_per_hr_usd = f64::from_bits(price);
            let cost = |seconds| cost_usd(seconds, price_per_hr_usd);
            output.push(&CostPerJob {
                engine,
                model,
                gpu_model,
                gpu_tier,
                weights_mode,
                kind,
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
