//! `gold_coldstart_by_gpu_image`.

use std::collections::{BTreeMap, BTreeSet};

use super::observed::{Alike, Observed, ms};
use crate::silver::coldstart::requests::COLD;
use crate::stats::Sample;
use crate::table::{Output, Text, table};

table! {
    /// One row per system, FlashBoot setting and kind of request, over requests that completed. The cold medians
    /// include hits: `full_boot_delay_ms_p50` is the one that describes a boot.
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

type Key = (Text, Option<Text>, Text, Option<Text>, Text, Text, Text);

/// `None` for a request that does not count.
fn key(request: &Observed) -> Option<Key> {
    let (gpu, of) = (request.printed_gpu(), request.clone());
    of.ok.then_some((of.engine, of.model, gpu, of.gpu_tier, of.weights_mode, of.flashboot, of.kind))
}

impl ByGpuImage {
    pub fn is_over(&self, request: &Observed) -> bool {
        let Self { engine, model, gpu_model, gpu_tier, weights_mode, flashboot, kind, .. } = self.clone();
        key(request) == Some((engine, model, gpu_model, gpu_tier, weights_mode, flashboot, kind))
    }
}

#[derive(Default)]
struct Group {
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
pub(super) struct Groups(BTreeMap<Key, Group>);

impl Groups {
    pub fn add(&mut self, alike: &Alike) {
        let Some(key) = key(alike.first()) else { return };
        let group = self.0.entry(key).or_default();
        group.endpoints.extend(alike.first().endpoint_id.clone());
        for request in alike.all() {
            group.n += 1;
            group.hits += i64::from(request.is_hit());
            group.delay.add(request.delay());
            group.full_boot_delay.add(request.delay().filter(|_| request.is_full_boot()));
            group.execution.add(request.execution());
            group.cost.add(request.est_cost_usd);
            group.workers.extend(request.worker_id.clone());
        }
    }

    pub fn write(self, output: &mut Output) {
        for ((engine, model, gpu_model, gpu_tier, weights_mode, flashboot, kind), group) in self.0 {
            let is_cold = kind == COLD;
            output.push(&ByGpuImage {
                engine,
                model,
                gpu_model,
                gpu_tier,
                weights_mode,
                flashboot,
                kind,
                n: group.n,
                n_flashboot_hits: is_cold.then_some(group.hits),
                delay_ms_p50: ms(group.delay.median()),
                delay_ms_p90: ms(group.delay.percentile(90)),
                delay_ms_min: ms(group.delay.min()),
                delay_ms_max: ms(group.delay.max()),
                exec_ms_p50: ms(group.execution.median()),
                full_boot_delay_ms_p50: ms(if is_cold { &group.full_boot_delay } else { &group.delay }.median()),
                est_cost_usd_p50: group.cost.median(),
                n_endpoints: group.endpoints.len() as i64,
                n_workers_seen: group.workers.len() as i64,
            });
        }
    }
}
