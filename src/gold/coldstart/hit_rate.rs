//! `gold_flashboot_hit_rate`.

use std::collections::BTreeMap;

use super::observed::{AlikeRequests, Observed, ms};
use crate::stats::intervals::wilson;
use crate::stats::{Sample, ratio, round};
use crate::table::{Output, Text, Time, table};

table! {
    /// One row per engine, model, endpoint and FlashBoot setting, over cold requests. A hit is one that completed
    /// after a wait below the threshold; its worker may have been resumed, or never have been cold.
    pub struct HitRate in "gold_flashboot_hit_rate", Whole, key(engine, model, endpoint_id, flashboot_setting) {
        /// The serving engine.
        engine: Text,
        /// The model.
        model: Option<Text>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// `on`, `off` or `unknown`.
        flashboot_setting: Text,
        /// Cold requests that completed.
        n_cold: i64,
        /// Cold requests that did not.
        n_cold_failed: i64,
        /// Hits.
        n_hits: i64,
        /// Requests for which the harness saw a FlashBoot resume.
        n_resume_recorded: i64,
        /// The median wait of the hits.
        hit_delay_ms_p50: Option<i64>,
        /// The median wait of the full boots.
        miss_delay_ms_p50: Option<i64>,
        /// The earliest request, failures included.
        first_request_utc: Option<Time>,
        /// The latest request, failures included.
        last_request_utc: Option<Time>,
        /// Hits over the completed requests whose wait is recorded, to 3 places.
        hit_rate: Option<f64>,
        /// The low end of its 95% Wilson interval.
        hit_rate_low: Option<f64>,
        /// The high end.
        hit_rate_high: Option<f64>,
        /// The threshold.
        hit_threshold_ms: i64,
    }
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct EndpointKey {
    engine: Text,
    model: Option<Text>,
    endpoint_id: Option<Text>,
    flashboot_setting: Text,
}

impl EndpointKey {
    /// `None` for a request that does not count.
    fn of(request: &Observed) -> Option<Self> {
        if !request.is_cold() {
            return None;
        }
        Some(Self {
            engine: request.engine.clone(),
            model: request.model.clone(),
            endpoint_id: request.endpoint_id.clone(),
            flashboot_setting: request.flashboot.clone(),
        })
    }
}

impl HitRate {
    pub fn is_over(&self, request: &Observed) -> bool {
        let own = EndpointKey {
            engine: self.engine.clone(),
            model: self.model.clone(),
            endpoint_id: self.endpoint_id.clone(),
            flashboot_setting: self.flashboot_setting.clone(),
        };
        EndpointKey::of(request) == Some(own)
    }
}

#[derive(Default)]
struct ColdRequests {
    completed: i64,
    failed: i64,
    resumes: i64,
    first: Option<Time>,
    last: Option<Time>,
    hit_delay: Sample,
    miss_delay: Sample,
}

impl ColdRequests {
    fn add(&mut self, request: &Observed) {
        self.completed += i64::from(request.ok);
        self.failed += i64::from(!request.ok);
        self.resumes += i64::from(request.flashboot_resume_recorded == Some(true));
        self.first = self.first.into_iter().chain(request.second()).min();
        self.last = self.last.max(request.second());
        if request.is_hit() {
            self.hit_delay.add(request.delay());
        } else if request.is_full_boot() {
            self.miss_delay.add(request.delay());
        }
    }
}

#[derive(Default)]
pub(super) struct HitRateBuilder(BTreeMap<EndpointKey, ColdRequests>);

impl HitRateBuilder {
    pub fn add(&mut self, alike: &AlikeRequests) {
        let Some(key) = EndpointKey::of(alike.first()) else { return };
        let requests = self.0.entry(key).or_default();
        for request in alike.all() {
            requests.add(request);
        }
    }

    pub fn write(self, output: &mut Output, hit_threshold_ms: i64) {
        for (key, requests) in self.0 {
            let hits = requests.hit_delay.count();
            let timed = hits + requests.miss_delay.count();
            let (hit_rate_low, hit_rate_high) = wilson(hits, timed).unzip();
            output.push(&HitRate {
                engine: key.engine,
                model: key.model,
                endpoint_id: key.endpoint_id,
                flashboot_setting: key.flashboot_setting,
                n_cold: requests.completed,
                n_cold_failed: requests.failed,
                n_hits: hits as i64,
                n_resume_recorded: requests.resumes,
                hit_delay_ms_p50: ms(requests.hit_delay.median()),
                miss_delay_ms_p50: ms(requests.miss_delay.median()),
                first_request_utc: requests.first,
                last_request_utc: requests.last,
                hit_rate: ratio(hits as f64, timed as f64).map(|share| round(share, 3)),
                hit_rate_low,
                hit_rate_high,
                hit_threshold_ms,
            });
        }
    }
}
