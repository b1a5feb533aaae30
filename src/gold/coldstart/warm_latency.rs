//! `gold_coldstart_warm_latency`: warm requests compared only with jobs of about their length.

use std::collections::BTreeMap;

use super::observed::{Alike, Observed, ms};
use super::system::{Setup, System, system_of};
use crate::stats::Sample;
use crate::table::{Output, Text, table};

table! {
    /// One row per system and length of reply, over warm requests that completed without waiting for a boot. Lengths
    /// are grouped up to each power of two; a request that records only its cap counts at that.
    pub struct WarmLatency in "gold_coldstart_warm_latency", Whole,
        key(model, gpu_model, gpu_label, engine, weights_mode, series_label, output_tokens_p50) {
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
    }
}

fn counts(request: &Observed, hit_threshold_ms: i64) -> bool {
    request.ok && request.is_warm() && request.delay_ms < Some(hit_threshold_ms)
}

fn tokens(request: &Observed) -> Option<i64> {
    request.completion_tokens.or(request.max_tokens)
}

fn length_class(tokens: Option<i64>) -> Option<u64> {
    tokens.map(|tokens| tokens.unsigned_abs().next_power_of_two())
}

impl WarmLatency {
    pub fn is_over(&self, request: &Observed, hit_threshold_ms: i64) -> bool {
        let is_as_long = length_class(tokens(request)) == length_class(self.output_tokens_p50);
        counts(request, hit_threshold_ms) && is_as_long && system_of!(request) == system_of!(self)
    }
}

#[derive(Default)]
struct Group {
    n: i64,
    tokens: Sample,
    delay: Sample,
    execution: Sample,
}

/// By system, then by the power of two that bounds the length.
#[derive(Default)]
pub(super) struct Groups(BTreeMap<System, BTreeMap<Option<u64>, Group>>);

impl Groups {
    pub fn add(&mut self, alike: &Alike, hit_threshold_ms: i64) {
        let mut counted = alike.all().iter().filter(|request| counts(request, hit_threshold_ms)).peekable();
        let Some(first) = counted.peek() else { return };
        let by_length = self.0.entry(system_of!(first)).or_default();
        for request in counted {
            let tokens = tokens(request);
            let group = by_length.entry(length_class(tokens)).or_default();
            group.n += 1;
            group.tokens.add(tokens.map(|tokens| tokens as f64));
            group.delay.add(request.delay());
            group.execution.add(request.execution());
        }
    }

    pub fn write(self, output: &mut Output) {
        for (system, by_length) in self.0 {
            for group in by_length.into_values() {
                let System { setup: Setup { model, gpu_model, gpu_label }, engine, weights_mode, series_label } =
                    system.clone();
                output.push(&WarmLatency {
                    model,
                    gpu_model,
                    gpu_label,
                    engine,
                    weights_mode,
                    series_label,
                    output_tokens_p50: group.tokens.median().map(|tokens| tokens as i64),
                    n: group.n,
                    delay_ms_p50: ms(group.delay.median()),
                    exec_ms_p50: ms(group.execution.median()),
                    exec_ms_min: ms(group.execution.min()),
                    exec_ms_max: ms(group.execution.max()),
                });
            }
        }
    }
}
