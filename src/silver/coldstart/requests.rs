//! `silver_coldstart_requests`.

pub use crate::silver::identity::cold_start::UNKNOWN;
use crate::table::{Text, Time, table};

pub const COLD: Text = Text::new_static("cold");
pub const WARM: Text = Text::new_static("warm");
pub const FROM_SERIES: Text = Text::new_static("emberserve_results");
pub const FROM_PULSE: Text = Text::new_static("pulse_coldstart");

table! {
    /// One row per request of a cold-start series or a Pulse cold-start CSV. Copies are removed and seeds are applied.
    pub struct Request in "silver_coldstart_requests", Whole, key() {
        /// The row's number. It joins to phases and boots of the same run of the pipeline, and moves when files are added.
        request_id: i64,
        /// `emberserve_results` for a series file, or `pulse_coldstart`.
        source: Text,
        /// `cold` or `warm`, as the harness labelled it.
        kind: Text,
        /// The series' label; null for Pulse.
        series_label: Option<Text>,
        /// The endpoint.
        endpoint_id: Option<Text>,
        /// The run of the series, or Pulse's cycle.
        run_index: Option<i64>,
        /// The request's place in its run.
        request_index: Option<i64>,
        /// The file's own time: when a series request was sent, and when a Pulse request ended.
        request_ts_utc: Option<Time>,
        /// Whether the job completed.
        ok: bool,
        /// The job's state, or an HTTP code.
        status: Option<Text>,
        /// The wait until a worker took the job.
        delay_ms: Option<i64>,
        /// The time on the worker.
        exec_ms: Option<i64>,
        /// The client's wall time.
        wall_ms: Option<i64>,
        /// The length of the prompt.
        prompt_tokens: Option<i64>,
        /// The length of the reply.
        completion_tokens: Option<i64>,
        /// The cap on the reply.
        max_tokens: Option<i64>,
        /// The worker; Pulse does not record it.
        worker_id: Option<Text>,
        /// The serving engine, or `unknown`.
        engine: Text,
        /// Its version or commit.
        engine_build: Option<Text>,
        /// The model, after aliases.
        model: Option<Text>,
        /// The endpoint's FlashBoot setting: `on`, `off` or `unknown`.
        flashboot: Text,
        /// Where the weights came from, such as `baked`, `fetched` or `volume`; or `unknown`.
        weights_mode: Text,
        /// The GPU label, after any correction.
        gpu_label: Option<Text>,
        /// The GPU label that the operator typed into the file.
        gpu_label_raw: Option<Text>,
        /// The evidence for the correction; null if the label was not corrected.
        gpu_label_evidence: Option<Text>,
        /// The card.
        gpu_model: Option<Text>,
        /// The provider's price tier.
        gpu_tier: Option<Text>,
        /// The nominal memory of the label's card.
        gpu_memory_gib: Option<f64>,
        /// The price of the worker.
        price_per_hr_usd: Option<f64>,
        /// The state of the host, from a run note or a tag; or `unknown`.
        host_state: Text,
        /// The run note's evidence.
        host_state_evidence: Option<Text>,
        /// Whether the harness saw a FlashBoot resume.
        flashboot_resume_recorded: Option<bool>,
        /// For a cold request: it completed, and waited less than the hit threshold. Null for a warm one.
        is_flashboot_hit: Option<bool>,
        /// Whether a worker took it after at least the hit threshold, whatever its kind. It is then in no warm figure.
        waited_for_boot: bool,
        /// Delay plus execution; null unless it completed.
        request_duration_s: Option<f64>,
        /// That duration at the worker's price. It is not a bill: it charges queue time and omits idle time.
        est_cost_usd: Option<f64>,
        /// What went wrong.
        error: Option<Text>,
        /// The file's tags, as a JSON object.
        tags: Option<Text>,
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line on which the request starts.
        source_line: i64,
        /// The tags that set its system apart and have no column, such as `tp=2`.
        system_tags: Option<Text>,
    }
}

pub fn cost_usd(seconds: f64, price_per_hr_usd: f64) -> f64 {
    seconds / 3600.0 * price_per_hr_usd
}
