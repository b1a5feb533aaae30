//! A run on its way into `silver_sweep_summaries`: before it is paired, deduplicated and labelled.

use std::collections::BTreeMap;

use chrono::{NaiveDateTime, TimeZone};

use super::summaries::Summary;
use super::twins::table::Twin;
use crate::digest;
use crate::formats::format::Tags;
use crate::formats::loadtest::harness::Harness;
use crate::formats::loadtest::latency::Latencies;
use crate::formats::loadtest::report::Report;
use crate::formats::loadtest::run::{ReportedGpu, ReportedRun, ServerAccount, file_name, folder_of};
use crate::project::Analysis;
use crate::silver::identity::keys;
use crate::stats::ratio;
use crate::step::SourceFile;
use crate::table::Text;

pub struct Draft {
    pub harness: &'static Harness,
    pub run: Summary,
    /// What the harness was told about the system.
    pub metadata: Tags,
    pub server: ServerAccount,
    /// With the percentiles that have no column.
    pub latencies: Latencies,
    pub gpus: Vec<ReportedGpu>,
    /// Tags from seeds, settings or a file beside it, which are no part of the run's content.
    pub looked_up: Tags,
    /// A digest of what was measured. With the metadata, it tells one run from another.
    pub measured: String,
    /// How many requests are listed for it.
    pub n_listed: i64,
    /// The start, if the file gives it without a zone.
    pub local_start: Option<NaiveDateTime>,
    pub report: Report,
    /// Its copies and its other reports.
    pub twins: Vec<Twin>,
    /// The files of the twins that are sure to be its own.
    pub twin_paths: Vec<Text>,
    /// The tags that the user gave those files, and not its own.
    pub stated_for_twins: Tags,
}

/// Where a run was found.
pub struct RunOrigin {
    pub harness: &'static Harness,
    pub source_file: Text,
    pub source_sha256: Text,
    pub run_index: i64,
    pub source_line: Option<i64>,
    pub measured: String,
    pub n_listed: i64,
}

impl RunOrigin {
    /// The first run of a file, with no requests.
    pub fn new(harness: &'static Harness, file: &SourceFile, measured: String) -> Self {
        Self {
            harness,
            source_file: file.path.clone(),
            source_sha256: file.sha256.clone(),
            run_index: 0,
            source_line: None,
            measured,
            n_listed: 0,
        }
    }
}

impl Draft {
    pub fn new(reported: ReportedRun, origin: RunOrigin) -> Self {
        let of_completed = |share: f64| {
            let requests = (reported.completed? as f64 * share) as i64;
            if requests > 0 { Some(requests) } else { None }
        };
        let mut run = Summary {
            source_file: origin.source_file,
            source_sha256: origin.source_sha256,
            source_line: origin.source_line,
            run_index: origin.run_index,
            harness: origin.harness.name.into(),
            system: reported.system.unwrap_or_default(),
            served_model: reported.served_model,
            endpoint_id: reported.endpoint_id,
            endpoint_mode: reported.endpoint_mode,
            started_at_utc: reported.started_at_utc,
            is_offline: reported.is_offline,
            dataset: reported.dataset,
            seed: reported.seed,
            asked_prompt_tokens: reported.asked_prompt_tokens,
            asked_output_tokens: reported.asked_output_tokens,
            planned_prompt_tokens: reported.planned_prompt_tokens,
            planned_output_tokens: reported.planned_output_tokens,
            prompt_tokens_mean: reported.prompt_tokens_mean,
            output_tokens_mean: reported.output_tokens_mean,
            num_requests: reported.num_requests,
            completed: reported.completed,
            failed: reported.failed,
            commonest_error: reported.commonest_error,
            invalid_because: reported.invalid_because,
            duration_s: reported.duration_s,
            prompt_tokens: reported.prompt_tokens,
            output_tokens: reported.output_tokens,
            delivered_output_tokens: reported.delivered_output_tokens,
            n_empty_replies: of_completed(if reported.output_tokens == Some(0) { 1.0 } else { reported.empty_share }),
            n_zero_ttfts: of_completed(reported.latencies.ttft.share_of_zeros()),
            requests_per_s: reported.requests_per_s,
            output_tok_s: reported.output_tok_s,
            total_tok_s: reported.total_tok_s,
            server_ttft_ms_mean: reported.server_ttft_ms_mean,
            server_e2e_ms_mean: reported.server_e2e_ms_mean,
            percentile_method: reported.percentile_method.name().into(),
            is_pace_per_chunk: reported.is_pace_per_chunk,
            ..Summary::default()
        };
        let latencies = reported.latencies.measured();
        run.set_latencies(&latencies);
        if let Some(load) = reported.load {
            run.request_rate = load.request_rate;
            run.is_unbounded = Some(load.request_rate.is_none());
            run.max_concurrency = load.max_concurrency;
        }
        if let Some(ramp) = reported.ramp {
            run.request_rate = None;
            run.is_unbounded = Some(false);
            run.ramp_strategy = Some(ramp.strategy);
            run.ramp_start_rate = ramp.start_rate;
            run.ramp_end_rate = ramp.end_rate;
        }
        if !reported.notes.is_empty() {
            run.note = Some(reported.notes.join(" ").into());
        }
        if origin.n_listed > 0 {
            run.requests_file = Some(run.source_file.clone());
            run.requests_sha256 = Some(run.source_sha256.clone());
        }
        Self {
            harness: origin.harness,
            run,
            metadata: reported.metadata,
            server: reported.server,
            latencies,
            gpus: reported.gpus,
            looked_up: reported.looked_up,
            measured: origin.measured,
            n_listed: origin.n_listed,
            local_start: reported.local_start,
            report: reported.report,
            twins: Vec::new(),
            twin_paths: Vec::new(),
            stated_for_twins: Tags::new(),
        }
    }

    /// Of the run's own content, so the same under any path.
    pub fn run_id(&self) -> Text {
        let described: BTreeMap<_, _> = self.metadata.iter().chain(&self.server.tags).collect();
        digest::short(&(&self.measured, described)).into()
    }

    pub fn folder(&self) -> &str {
        folder_of(&self.run.source_file)
    }

    /// Such as `bench.log, line 12`.
    pub fn place_in_words(&self) -> String {
        match self.run.source_line {
            Some(line @ 2..) => format!("{}, line {line}", self.run.source_file),
            _ => self.run.source_file.to_string(),
        }
    }

    /// Of its own file, and of those that hold a copy.
    pub fn file_hashes(&self) -> impl Iterator<Item = &Text> {
        std::iter::once(&self.run.source_sha256).chain(self.twins.iter().map(|twin| &twin.source_sha256))
    }

    /// Whether it says that it repeats the other's file.
    pub fn names(&self, other: &Self) -> bool {
        let Some(named) = &self.report.repeats_file else { return false };
        let name = named.rsplit(['/', '\\']).next().unwrap_or_default();
        let rest = file_name(&other.run.source_file).strip_prefix(name);
        rest.is_some_and(|extension| extension.is_empty() || extension.starts_with('.'))
    }

    /// The tags that its file gives it. A row's or a section's name means something only in that file.
    pub fn own_tags(&self) -> impl Iterator<Item = (&String, &String)> {
        self.metadata.iter().chain(&self.server.tags).chain(&self.looked_up).filter(|(key, _)| *key != keys::ROW_NAME)
    }

    /// Works out what the harness left out from what it gave.
    pub fn fill_derived(&mut self, settings: &Analysis) {
        let run = &mut self.run;
        match (run.num_requests, run.completed, run.failed) {
            (Some(sent), Some(completed), None) if sent >= completed => run.failed = Some(sent - completed),
            (None, Some(completed), Some(failed)) => run.num_requests = Some(completed + failed),
            (Some(sent), None, Some(failed)) if sent >= failed => run.completed = Some(sent - failed),
            _ => {}
        }
        let over = |part: Option<i64>, whole: Option<f64>| ratio(part? as f64, whole?);
        run.duration_s = run.duration_s.or(over(run.completed, run.requests_per_s));
        run.requests_per_s = run.requests_per_s.or(over(run.completed, run.duration_s));
        run.output_tok_s = run.output_tok_s.or(over(run.output_tokens, run.duration_s));
        let all_tokens = run.prompt_tokens.zip(run.output_tokens).map(|(prompt, output)| prompt.saturating_add(output));
        run.total_tok_s = run.total_tok_s.or(over(all_tokens, run.duration_s));
        let completed = run.completed.map(|completed| completed as f64);
        run.prompt_tokens_mean = over(run.prompt_tokens, completed).or(run.prompt_tokens_mean);
        run.output_tokens_mean = over(run.output_tokens, completed).or(run.output_tokens_mean);
        // A table may give rates and no counts, or count only the requests that were sent.
        let unjudged = run.num_requests.filter(|_| run.completed.or(run.failed).is_none());
        run.requests_per_s = run.requests_per_s.or(over(unjudged, run.duration_s));
        run.requests_per_s = run
            .requests_per_s
            .or(run.output_tok_s.zip(run.output_tokens_mean).and_then(|(tok_s, tokens)| ratio(tok_s, tokens)));
        let per_request = |tok_s: Option<f64>| ratio(tok_s?, run.requests_per_s?).filter(|&tokens| tokens > 0.0);
        let prompt_tok_s = run.total_tok_s.zip(run.output_tok_s).map(|(total, output)| total - output);
        run.prompt_tokens_mean = run.prompt_tokens_mean.or(per_request(prompt_tok_s));
        run.output_tokens_mean = run.output_tokens_mean.or(per_request(run.output_tok_s));
        if let (None, Some(local)) = (run.started_at_utc, self.local_start) {
            let zone = settings.time_zone(&run.source_file);
            run.is_zone_assumed = zone.is_none();
            let start = zone.unwrap_or(chrono_tz::UTC).from_local_datetime(&local).earliest();
            run.started_at_utc = start.map(|start| start.to_utc());
        }
    }
}
