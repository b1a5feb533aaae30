//! `gold_coldstart_events`.

use super::observed::Observed;
use crate::table::{Text, Time, table};

table! {
    /// One row per cold request that completed, hits included.
    pub struct Event in "gold_coldstart_events", Whole, key() {
        /// `emberserve_results` for a series file, or `pulse_coldstart`.
        source: Text,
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
        /// The state of the host.
        host_state: Text,
        /// The series' label; null for Pulse.
        series_label: Option<Text>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// The run of the series, or Pulse's cycle.
        run_index: Option<i64>,
        /// When a series request was sent, or a Pulse request ended, cut to the second.
        request_ts_utc: Option<Time>,
        /// The wait until a worker took the job.
        delay_ms: Option<i64>,
        /// The time on the worker.
        exec_ms: Option<i64>,
        /// The worker.
        worker_id: Option<Text>,
        /// Whether it waited less than the hit threshold.
        is_flashboot_hit: Option<bool>,
        /// Whether the harness saw a FlashBoot resume.
        flashboot_resume_recorded: Option<bool>,
        /// Delay and execution at the worker's price.
        est_cost_usd: Option<f64>,
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line on which the request starts.
        source_line: i64,
    }
}

impl Event {
    pub fn of(request: &Observed) -> Option<Self> {
        if !(request.ok && request.is_cold()) {
            return None;
        }
        let gpu_model = request.printed_gpu();
        let request_ts_utc = request.second();
        let request = request.clone();
        Some(Self {
            source: request.source,
            engine: request.engine,
            model: request.model,
            gpu_model,
            gpu_tier: request.gpu_tier,
            weights_mode: request.weights_mode,
            flashboot: request.flashboot,
            host_state: request.host_state,
            series_label: request.series_label,
            endpoint_id: request.endpoint_id,
            run_index: request.run_index,
            request_ts_utc,
            delay_ms: request.delay_ms,
            exec_ms: request.exec_ms,
            worker_id: request.worker_id,
            is_flashboot_hit: request.is_flashboot_hit,
            flashboot_resume_recorded: request.flashboot_resume_recorded,
            est_cost_usd: request.est_cost_usd,
            source_file: request.source_file,
            source_sha256: request.source_sha256,
            source_line: request.source_line,
        })
    }
}
