//! `silver_coldstart_requests`, and the step that builds it together with the tables that come from the same scan.

use anyhow::Result;

use super::boots::Boot;
use super::corrections::Correction;
use super::series::Phase;
use super::systems::{Systems, report_unusable_prices};
use crate::formats::coldstart::pulse::{PulseColdstartRow, PulseThroughputRow};
use crate::formats::coldstart::series::{SeriesRow, SeriesRunRow};
use crate::seeds::coldstart::{GpuLabel, RequestOverride, RunNote, SeriesSeed};
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, Time, View, table};

pub const UNKNOWN: Text = Text::new_static("unknown");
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
    }
}

pub const STEP: Step = Step {
    name: "coldstart_requests",
    version: 1,
    reads: &[
        SeriesRow::TABLE,
        SeriesRunRow::TABLE,
        PulseColdstartRow::TABLE,
        PulseThroughputRow::TABLE,
        SeriesSeed::TABLE,
        GpuLabel::TABLE,
        RequestOverride::TABLE,
        RunNote::TABLE,
    ],
    writes: &[Request::TABLE, Phase::TABLE, Boot::TABLE, Correction::TABLE],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let systems = Systems::load(inputs)?;
    report_unusable_prices(inputs, output);
    let hit_threshold_ms = inputs.settings.coldstart.hit_threshold_ms.into();
    let mut writer = Writer { output, hit_threshold_ms, next_id: 1 };
    super::series::write(inputs, &systems, &mut writer)?;
    super::pulse::write(inputs, &systems, &mut writer)
}

/// Numbers requests, derives their figures, and notes those that waited for a boot.
pub(super) struct Writer<'a, 'sink> {
    pub output: &'a mut Output<'sink>,
    hit_threshold_ms: i64,
    next_id: i64,
}

impl Writer<'_, '_> {
    pub fn push(&mut self, request: &mut Request) {
        request.request_id = self.next_id;
        self.next_id += 1;
        request.is_flashboot_hit = match (request.kind == COLD, request.ok) {
            (false, _) => None,
            (true, false) => Some(false),
            (true, true) => request.delay_ms.map(|delay| delay < self.hit_threshold_ms),
        };
        let duration_ms = request.delay_ms.into_iter().chain(request.exec_ms).reduce(|delay, exec| delay + exec);
        request.request_duration_s = duration_ms.filter(|_| request.ok).map(|ms| ms as f64 / 1000.0);
        request.est_cost_usd =
            request.request_duration_s.zip(request.price_per_hr_usd).map(|(seconds, price)| cost_usd(seconds, price));
        self.output.push(request);
        self.push_if_boot(request, Some(request.request_id));
    }

    /// A failed job that never ran may have waited for a worker that never came, which is no boot.
    pub fn push_if_boot(&mut self, request: &Request, request_id: Option<i64>) {
        let reached_a_worker = request.ok || request.exec_ms.is_some_and(|ms| ms > 0) || request.worker_id.is_some();
        if let Some(delay_ms) = request.delay_ms.filter(|&delay| reached_a_worker && delay >= self.hit_threshold_ms) {
            self.output.push(&Boot::of(request, request_id, delay_ms));
        }
    }
}

pub fn cost_usd(seconds: f64, price_per_hr_usd: f64) -> f64 {
    seconds / 3600.0 * price_per_hr_usd
}
