//! Numbers requests, derives their figures, and notes those that waited for a boot.

use std::collections::BTreeMap;

use super::boots::Boot;
use super::requests::{COLD, Request, cost_usd};
use crate::silver::identity::cold_start::{ColdStartSystem, system_of};
use crate::table::{Output, Text};

pub struct RequestWriter<'a, 'sink> {
    pub output: &'a mut Output<'sink>,
    hit_threshold_ms: i64,
    next_id: i64,
    /// A digest for each boot would be much of this step's time.
    system_ids: BTreeMap<ColdStartSystem, Text>,
}

impl<'a, 'sink> RequestWriter<'a, 'sink> {
    pub fn new(output: &'a mut Output<'sink>, hit_threshold_ms: i64) -> Self {
        Self { output, hit_threshold_ms, next_id: 1, system_ids: BTreeMap::new() }
    }

    pub fn push(&mut self, request: &mut Request) {
        request.request_id = self.next_id;
        self.next_id += 1;
        request.is_flashboot_hit = self.is_hit(request);
        request.waited_for_boot = self.wait_for_boot_ms(request).is_some();
        request.request_duration_s = duration_s(request);
        request.est_cost_usd = match (request.request_duration_s, request.price_per_hr_usd) {
            (Some(seconds), Some(price)) => Some(cost_usd(seconds, price)),
            _ => None,
        };
        self.output.push(request);
        self.push_if_boot(request, Some(request.request_id));
    }

    pub fn push_if_boot(&mut self, request: &Request, request_id: Option<i64>) {
        if let Some(delay_ms) = self.wait_for_boot_ms(request) {
            let system_id = self.system_ids.entry(system_of!(request)).or_insert_with_key(ColdStartSystem::id);
            self.output.push(&Boot::of(request, request_id, delay_ms, system_id.clone()));
        }
    }

    fn is_hit(&self, request: &Request) -> Option<bool> {
        if request.kind != COLD {
            return None;
        }
        Some(request.ok && request.delay_ms? < self.hit_threshold_ms)
    }

    /// A failed job that never ran may have waited for a worker that never came, which is no boot.
    fn wait_for_boot_ms(&self, request: &Request) -> Option<i64> {
        let delay_ms = request.delay_ms?;
        let reached_a_worker = request.ok || request.exec_ms.is_some_and(|ms| ms > 0) || request.worker_id.is_some();
        if reached_a_worker && delay_ms >= self.hit_threshold_ms { Some(delay_ms) } else { None }
    }
}

fn duration_s(request: &Request) -> Option<f64> {
    if !request.ok {
        return None;
    }
    let ms = match (request.delay_ms, request.exec_ms) {
        (Some(delay), Some(execution)) => delay + execution,
        (delay, execution) => delay.or(execution)?,
    };
    Some(ms as f64 / 1000.0)
}
