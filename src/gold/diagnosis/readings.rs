//! What a server recorded during one run, whether in its log or in scrapes.

use super::bottleneck::FULL_KV_CACHE;
use super::evidence::RunEvidence;
use crate::silver::join::JoinedBy;
use crate::table::Text;

#[derive(Clone, Default, PartialEq)]
pub struct Place {
    pub file: Text,
    pub line: i64,
}

/// A server's gauges at one moment.
#[derive(Clone, Default)]
pub struct Reading {
    pub place: Place,
    pub running: Option<i64>,
    pub waiting: Option<i64>,
    pub kv_cache_usage: Option<f64>,
}

/// The readings of one run, added up.
#[derive(Default)]
pub struct Readings {
    pub count: i64,
    pub running_max: Option<i64>,
    pub held_max: i64,
    /// The seconds that requests spent running, added up over them.
    pub running_s: f64,
    pub waiting_s: f64,
    /// The part of that in which the KV cache was full.
    pub waiting_for_cache_s: f64,
    /// How long the cache was full with requests waiting.
    pub blocked_s: f64,
    /// The first with the most requests waiting, and of those running.
    pub longest_queue: Option<Reading>,
    pub fullest_cache: Option<Reading>,
}

impl Readings {
    /// `lasted_s` is the time that the reading stands for.
    pub fn add(&mut self, reading: &Reading, lasted_s: f64) {
        if reading.running.is_none() && reading.waiting.is_none() && reading.kv_cache_usage.is_none() {
            return;
        }
        let (running, waiting) = (reading.running.unwrap_or(0), reading.waiting.unwrap_or(0));
        self.count += 1;
        self.running_max = self.running_max.max(reading.running);
        self.held_max = self.held_max.max(running.saturating_add(waiting));
        self.running_s += running as f64 * lasted_s;
        self.waiting_s += waiting as f64 * lasted_s;
        if waiting > 0 && reading.kv_cache_usage >= Some(FULL_KV_CACHE) {
            self.waiting_for_cache_s += waiting as f64 * lasted_s;
            self.blocked_s += lasted_s;
        }
        let queue = |reading: &Reading| (reading.waiting, reading.running);
        if self.longest_queue.as_ref().is_none_or(|longest| queue(reading) > queue(longest)) {
            self.longest_queue = Some(reading.clone());
        }
        let cache = |reading: &Reading| (reading.kv_cache_usage, reading.waiting);
        if self.fullest_cache.as_ref().is_none_or(|fullest| cache(reading) > cache(fullest)) {
            self.fullest_cache = Some(reading.clone());
        }
    }

    pub fn waiting_max(&self) -> Option<i64> {
        self.longest_queue.as_ref()?.waiting
    }

    pub fn kv_cache_usage_max(&self) -> Option<f64> {
        self.fullest_cache.as_ref()?.kv_cache_usage
    }
}

/// One witness's account of a run.
#[derive(Default)]
pub struct ServerRecord {
    pub joined_by: JoinedBy,
    pub is_shared: bool,
    pub engine: Option<Text>,
    pub readings: Readings,
    pub preemptions: Option<i64>,
    pub prefix_cache_hit_rate: Option<f64>,
    pub running_limit: Option<i64>,
    /// The means that the server timed itself.
    pub queue_s: Option<f64>,
    pub prefill_s: Option<f64>,
    pub ttft_s: Option<f64>,
    pub e2e_s: Option<f64>,
    /// The scrape at which its counts end.
    pub counted_at: Option<Place>,
    pub evidence: Vec<RunEvidence>,
}
