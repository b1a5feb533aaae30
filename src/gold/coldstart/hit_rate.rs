//! `gold_flashboot_hit_rate`.

use std::collections::BTreeMap;

use super::observed::{Alike, Observed, ms};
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

type Key = (Text, Option<Text>, Option<Text>, Text);

/// `None` for a request that does not count.
fn key(request: &Observed) -> Option<Key> {
    request.is_cold().then(|| request.clone()).map(|of| (of.engine, of.model, of.endpoint_id, of.flashboot))
}

impl HitRate {
    pub fn is_over(&self, request: &Observed) -> bool {
        let Self { engine, model, endpoint_id, flashboot_setting, .. } = self.clone();
        key(request) == Some((engine, model, endpoint_id, flashboot_setting))
    }
}

#[derive(Default)]
struct Group {
    row: HitRate,
    hit_delay: Sample,
    miss_delay: Sample,
}

#[derive(Default)]
pub(super) struct Groups(BTreeMap<Key, Group>);

impl Groups {
    pub fn add(&mut self, alike: &Alike) {
        let Some(key) = key(alike.first()) else { return };
        let Group { row, hit_delay, miss_delay } = self.0.entry(key).or_default();
        for request in alike.all() {
            row.n_cold += i64::from(request.ok);
            row.n_cold_failed += i64::from(!request.ok);
            row.n_resume_recorded += i64::from(request.flashboot_resume_recorded == Some(true));
            row.first_request_utc = row.first_request_utc.into_iter().chain(request.second()).min();
            row.last_request_utc = row.last_request_utc.max(request.second());
            hit_delay.add(request.delay().filter(|_| request.is_hit()));
            miss_delay.add(request.delay().filter(|_| request.is_full_boot()));
        }
    }

    pub fn write(self, output: &mut Output, hit_threshold_ms: i64) {
        for ((engine, model, endpoint_id, flashboot_setting), Group { row, hit_delay, miss_delay }) in self.0 {
            let (hits, timed) = (hit_delay.count(), hit_delay.count() + miss_delay.count());
            let (hit_rate_low, hit_rate_high) = wilson(hits, timed).unzip();
            output.push(&HitRate {
                engine,
                model,
                endpoint_id,
                flashboot_setting,
                n_hits: hits as i64,
                hit_delay_ms_p50: ms(hit_delay.median()),
                miss_delay_ms_p50: ms(miss_delay.median()),
                hit_rate: ratio(hits as f64, timed as f64).map(|share| round(share, 3)),
                hit_rate_low,
                hit_rate_high,
                hit_threshold_ms,
                ..row
            });
        }
    }
}
