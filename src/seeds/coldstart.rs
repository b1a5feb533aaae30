//! What cold-start files do not say, or say wrongly.

use super::seed::{Fact, Seed, parse_facts};
use crate::table::{Text, Time, View, table};

table! {
    /// One row per series in `seeds/coldstart_series.csv`: the system that it measured.
    pub struct SeriesSeed in "dim_coldstart_series", Whole, key(series_label) {
        /// The line in the seed file.
        seed_line: i64,
        /// The `label` inside the series file.
        series_label: Text,
        /// The serving engine.
        engine: Option<Text>,
        /// Its version or commit.
        engine_build: Option<Text>,
        /// The model.
        model: Option<Text>,
        /// The GPU. It is also the label that is looked up in `dim_gpu_label`.
        gpu_model: Option<Text>,
        /// `on`, `off` or `unknown`.
        flashboot: Option<Text>,
        /// How that is known.
        flashboot_source: Option<Text>,
        /// Where the weights came from: `baked`, `fetched` or `volume`.
        weights_mode: Option<Text>,
        /// The size of the container image.
        image_gb: Option<f64>,
        /// Anything else worth knowing.
        notes: Option<Text>,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub const SERIES: Seed =
    Seed { file: "coldstart_series.csv", table: SeriesSeed::TABLE, parse: parse_facts::<SeriesSeed> };

impl Fact for SeriesSeed {
    const REQUIRED: &'static [&'static str] = &["series_label"];

    fn subject(&self) -> String {
        self.series_label.to_string()
    }

    fn line_mut(&mut self) -> &mut i64 {
        &mut self.seed_line
    }
}

table! {
    /// One row per label in `seeds/gpu_labels.csv`: the GPU that it stands for, and its price.
    pub struct GpuLabel in "dim_gpu_label", Whole, key(gpu_label) {
        /// The line in the seed file.
        seed_line: i64,
        /// The label as it was typed.
        gpu_label: Text,
        /// The provider's price tier.
        tier: Option<Text>,
        /// The card.
        gpu_model: Option<Text>,
        /// The price of one worker.
        price_per_hr_usd: Option<f64>,
        /// The nominal memory of one card.
        gpu_memory_gib: Option<f64>,
        /// How sure this is, such as `observed` or `inferred`.
        evidence: Option<Text>,
        /// Where it is recorded.
        source: Option<Text>,
        /// Anything else worth knowing.
        notes: Option<Text>,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub const GPU_LABELS: Seed = Seed { file: "gpu_labels.csv", table: GpuLabel::TABLE, parse: parse_facts::<GpuLabel> };

impl Fact for GpuLabel {
    const REQUIRED: &'static [&'static str] = &["gpu_label"];

    fn subject(&self) -> String {
        self.gpu_label.to_string()
    }

    fn line_mut(&mut self) -> &mut i64 {
        &mut self.seed_line
    }
}

table! {
    /// One row per request in `seeds/coldstart_request_overrides.csv`: a Pulse request whose GPU label was wrong.
    pub struct RequestOverride in "dim_coldstart_request_overrides", Whole, key(endpoint_id, ts_utc) {
        /// The line in the seed file.
        seed_line: i64,
        /// The request's endpoint.
        endpoint_id: Text,
        /// The request's `ts_utc`.
        ts_utc: Time,
        /// The right label.
        gpu_label: Text,
        /// How sure this is, such as `observed` or `inferred`.
        evidence: Option<Text>,
        /// What happened.
        note: Option<Text>,
        /// Where it is recorded.
        source: Option<Text>,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub const OVERRIDES: Seed = Seed {
    file: "coldstart_request_overrides.csv",
    table: RequestOverride::TABLE,
    parse: parse_facts::<RequestOverride>,
};

impl Fact for RequestOverride {
    const REQUIRED: &'static [&'static str] = &["endpoint_id", "ts_utc", "gpu_label"];

    fn subject(&self) -> String {
        Self::subject(self)
    }

    fn line_mut(&mut self) -> &mut i64 {
        &mut self.seed_line
    }
}

impl RequestOverride {
    pub fn subject(&self) -> String {
        format!("endpoint {} at {}", self.endpoint_id, crate::table::rfc3339(self.ts_utc))
    }
}

table! {
    /// One row per run in `seeds/coldstart_run_notes.csv`: the state of the host that the run landed on.
    pub struct RunNote in "dim_coldstart_run_notes", Whole, key(series_label, run_index) {
        /// The line in the seed file.
        seed_line: i64,
        /// The `label` inside the series file.
        series_label: Text,
        /// The run's position in the series, from 0.
        run_index: i64,
        /// Such as `fresh_host`, `partial_host` or `warm_host`.
        host_state: Text,
        /// How sure this is.
        evidence: Option<Text>,
        /// What happened.
        note: Option<Text>,
        /// Where it is recorded.
        source: Option<Text>,
        /// Any other columns.
        extra_json: Option<Text>,
    }
}

pub const RUN_NOTES: Seed =
    Seed { file: "coldstart_run_notes.csv", table: RunNote::TABLE, parse: parse_facts::<RunNote> };

impl Fact for RunNote {
    const REQUIRED: &'static [&'static str] = &["series_label", "run_index", "host_state"];

    fn subject(&self) -> String {
        Self::subject(self)
    }

    fn line_mut(&mut self) -> &mut i64 {
        &mut self.seed_line
    }
}

impl RunNote {
    pub fn subject(&self) -> String {
        format!("run {} of series {}", self.run_index, self.series_label)
    }
}
