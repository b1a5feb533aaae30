//! `gold_coldstart_by_gpu_image`.

use std::collections::{BTreeMap, BTreeSet};

use super::observed::{AlikeRequests, Observed, ms};
use crate::silver::coldstart::requests::COLD;
use crate::stats::Sample;
use crate::table::{Output, Text, table};

table! {
    /// One row per system, FlashBoot setting and kind of request, over requests that completed. The cold medians
    /// include hits: `full_boot_delay_ms_p50` is the one that describes a boot. A warm request that waited for a
    /// boot is left out.
    pub struct ByGpuImage in "gold_coldstart_by_gpu_image", Whole,
        key(engine, model, gpu_model, gpu_tier, weights_mode, flashboot, kind) {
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
        /// The endpoint's FlashBoot setting.
        flashboot: Text,
        /// `cold` or `warm`.
        kind: Text,
        /// Requests.
        n: i64,
        /// Those that were hits; null on a warm row.
        n_flashboot_hits: Option<i64>,
        /// The median wait for a worker.
        delay_ms_p50: Option<i64>,
        /// Its 90th percentile.
        delay_ms_p90: Option<i64>,
        /// The shortest wait.
        delay_ms_min: Option<i64>,
        /// The longest wait.
        delay_ms_max: Option<i64>,
        /// The median time on the worker.
        exec_ms_p50: Option<i64>,
        /// The median wait without the hits. On a warm row it repeats `delay_ms_p50`.
        full_boot_delay_ms_p50: Option<i64>,
        /// The median estimated cost.
        est_cost_usd_p50: Option<f64>,
        /// Distinct endpoints.
        n_endpoints: i64,
        /// Distinct worker ids; 0 when none is recorded.
        n_workers_seen: i64,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct GpuImageKey {
    engine: Text,
    model: Option<Text>,
    gpu_model: Text,
    gpu_tier: Option<Text>,
    weights_mode: Text,
    flashboot: Text,
    kind: Text,
}

impl GpuImageKey {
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
            flashboot: request.flashboot.clone(),
            kind: request.kind.clone(),
        })
    }
}

impl ByGpuImage {
    pub fn is_over(&self, request: &Observed) -> bool {
        let own = GpuImageKey {
            engine: self.engine.clone(),
            model: self.model.clone(),
            gpu_model: self.gpu_model.clone(),
            gpu_tier: self.gpu_tier.clone(),
            weights_mode: self.weights_mode.clone(),
            flashboot: self.flashboot.clone(),
            kind: self.kind.clone(),
        };
        GpuImageKey::of(request) == Some(own)
    }
}

#[derive(Default)]
struct CompletedRequests {
    n: i64,
    hits: i64,
    delay: Sample,
    /// Of cold requests only.
    full_boot_delay: Sample,
    execution: Sample,
    cost: Sample,
    endpoints: BTreeSet<Text>,
    workers: BTreeSet<Text>,
}

#[derive(Default)]
pub(super) struct ByGpuImageBuilder(BTreeMap<GpuImageKey, CompletedRequests>);

impl ByGpuImageBuilder {
    pub fn add(&mut self, alike: &AlikeRequests) {
        let Some(key) = GpuImageKey::of(alike.first()) else { return };
        let requests = self.0.entry(key).or_default();
        requests.endpoints.extend(alike.first().endpoint_id.clone());
        for request in alike.all() {
            requests.n += 1;
            requests.hits += i64::from(request.is_hit());
            requests.delay.add(request.delay());
            if request.is_full_boot() {
                requests.full_boot_delay.add(request.delay());
            }
            requests.execution.add(request.execution());
            requests.cost.add(request.est_cost_usd);
            requests.workers.extend(request.worker_id.clone());
        }
    }

    pub fn write(self, output: &mut Output) {
        for (key, requests) in self.0 {
            let is_cold = key.kind == COLD;
            let without_hits = if is_cold { &requests.full_boot_delay } else { &requests.delay };
            output.push(&ByGpuImage {
                engine: key.engine,
                model: key.model,
                gpu_model: key.gpu_model,
                gpu_tier: key.gpu_tier,
                weights_mode: key.weights_mode,
                flashboot: key.flashboot,
                kind: key.kind,
                n: requests.n,
                n_flashboot_hits: if is_cold { Some(requests.hits) } else { None },
                delay_ms_p50: ms(requests.delay.median()),
                delay_ms_p90: ms(requests.delay.percentile(90)),
                delay_ms_min: ms(requests.delay.min()),
                delay_ms_max: ms(requests.delay.max()),
                exec_ms_p50: ms(requests.execution.median()),
                full_boot_delay_ms_p50: ms(without_hits.median()),
                est_cost_usd_p50: requests.cost.median(),
                n_endpoints: requests.endpoints.len() as i64,
                n_workers_seen: requests.workers.len() as i64,
            });
        }
    }
}
