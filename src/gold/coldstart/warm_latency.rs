//! `gold_coldstart_warm_latency`: warm requests compared only with jobs of about their length.

use std::collections::BTreeMap;

use super::observed::{AlikeRequests, Observed, ms};
use super::warm_jobs::WarmJobs;
use crate::silver::identity::cold_start::{ColdStartSystem, system_of};
use crate::stats::Sample;
use crate::table::{Output, Text, table};

table! {
    /// One row per system and length of reply, over warm requests that completed without waiting for a boot. Lengths
    /// are grouped up to each power of two; a request that records only its cap counts at that.
    pub struct WarmLatency in "gold_coldstart_warm_latency", Whole,
        key(model, gpu_model, gpu_label, engine, weights_mode, series_label, system_tags, output_tokens_p50) {
        /// The model.
        model: Option<Text>,
        /// The card, or `not captured`.
        gpu_model: Text,
        /// The GPU label, where the card is not known.
        gpu_label: Option<Text>,
        /// The serving engine.
        engine: Text,
        /// Where the weights came from.
        weights_mode: Text,
        /// The series, where neither engine nor model is known.
        series_label: Option<Text>,
        /// The median length of a reply.
        output_tokens_p50: Option<i64>,
        /// Requests.
        n: i64,
        /// The median wait for the worker.
        delay_ms_p50: Option<i64>,
        /// The median time on the worker.
        exec_ms_p50: Option<i64>,
        /// The shortest.
        exec_ms_min: Option<i64>,
        /// The longest.
        exec_ms_max: Option<i64>,
        /// The tags that set its system apart and have no column, such as `tp=2`.
        system_tags: Option<Text>,
        /// Equal for one system: its model, GPU, engine, weights and `system_tags`.
        system_id: Text,
        /// The system in words.
        system: Text,
    }
}

fn length_class(tokens: Option<i64>) -> Option<u64> {
    tokens.map(|tokens| tokens.unsigned_abs().next_power_of_two())
}

impl WarmLatency {
    pub fn is_over(&self, request: &Observed) -> bool {
        let is_as_long = length_class(request.reply_tokens()) == length_class(self.output_tokens_p50);
        request.is_warm_job() && is_as_long && system_of!(request) == system_of!(self)
    }
}

#[derive(Default)]
struct JobsOfLength {
    tokens: Sample,
    jobs: WarmJobs,
}

/// By system, then by the power of two that bounds the length.
#[derive(Default)]
pub(super) struct WarmLatencyBuilder(BTreeMap<ColdStartSystem, BTreeMap<Option<u64>, JobsOfLength>>);

impl WarmLatencyBuilder {
    pub fn add(&mut self, alike: &AlikeRequests) {
        let mut counted = alike.all().iter().filter(|request| request.is_warm_job()).peekable();
        let Some(first) = counted.peek() else { return };
        let by_length = self.0.entry(system_of!(first)).or_default();
        for request in counted {
            let tokens = request.reply_tokens();
            let of_length = by_length.entry(length_class(tokens)).or_default();
            of_length.tokens.add(tokens.map(|tokens| tokens as f64));
            of_length.jobs.add(request);
        }
    }

    pub fn write(self, output: &mut Output) {
        for (system, by_length) in self.0 {
            for JobsOfLength { tokens, jobs } in by_length.into_values() {
                let system = system.clone();
                output.push(&WarmLatency {
                    system_id: system.id(),
                    system: system.name().into(),
                    model: system.setup.model.map(|model| model.written),
                    gpu_model: system.setup.gpu_model,
                    gpu_label: system.setup.gpu_label,
                    engine: system.engine,
                    weights_mode: system.weights_mode,
                    series_label: system.series_label,
                    system_tags: system.system_tags,
                    output_tokens_p50: tokens.median().map(|tokens| tokens as i64),
                    n: jobs.n,
                    delay_ms_p50: ms(jobs.delay.median()),
                    exec_ms_p50: ms(jobs.execution.median()),
                    exec_ms_min: ms(jobs.execution.min()),
                    exec_ms_max: ms(jobs.execution.max()),
                });
            }
        }
    }
}
