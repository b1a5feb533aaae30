//! A run as its harness's module reads it, before it is paired, deduplicated and labelled.

use chrono::{NaiveDateTime, TimeDelta, TimeZone};

use super::json::{Json, whole};
use super::summaries::Summary;
use super::tally::Tally;
use crate::formats::Tags;
use crate::formats::loadtest::folder_of;
use crate::project::Analysis;
use crate::stats::ratio;
use crate::step::SourceFile;
use crate::table::{Text, Time};

/// Some people write a huge rate for an unlimited one.
const UNLIMITED_RATE: f64 = 1e9;
pub const FROM_REQUESTS: &str = "nearest_rank";

#[derive(Default)]
pub struct Draft {
    pub run: Summary,
    /// What the harness was told about the system.
    pub metadata: Tags,
    /// Tags from seeds, settings or a file beside it, which are no part of the run's content.
    pub looked_up: Tags,
    /// A digest of what was measured. With the metadata, it tells one run from another.
    pub measured: String,
    /// How many requests are listed for it.
    pub n_listed: i64,
    /// The start, if the file gives it without a zone.
    pub local_start: Option<NaiveDateTime>,
}

impl Draft {
    pub fn new(run: Summary) -> Self {
        Self { run: Summary { percentile_method: "linear".into(), ..run }, ..Self::default() }
    }

    /// A run that has no summary but the one that we make.
    pub fn from_requests(harness: &str, tally: &Tally) -> Self {
        let mut run = Summary {
            harness: harness.into(),
            completed: Some(tally.n_ok),
            failed: Some(tally.n_failed),
            num_requests: Some(tally.n_requests),
            prompt_tokens: tally.prompt_tokens,
            output_tokens: tally.output_tokens,
            duration_s: tally.span_s.map(|(start, end)| end - start),
            percentile_method: FROM_REQUESTS.into(),
            ..Summary::default()
        };
        run.set_latencies(tally.latencies());
        Self { run, n_listed: tally.n_requests, ..Self::default() }
    }

    pub fn set_load(&mut self, rate: Json, concurrency: Json) {
        self.run.request_rate = rate.number().filter(|rate| *rate > 0.0 && *rate < UNLIMITED_RATE);
        self.run.is_unbounded = Some(self.run.request_rate.is_none());
        self.run.max_concurrency = concurrency.count().filter(|&limit| limit > 0);
    }

    pub fn add_metadata(&mut self, key: &str, value: Json) {
        self.metadata.extend(value.text().map(|text| (key.into(), text.into())));
    }

    /// For harnesses that give mean lengths and no totals.
    pub fn fill_totals(&mut self, prompt_mean: Option<f64>, output_mean: Option<f64>) {
        let run = &mut self.run;
        let total = |mean: Option<f64>| whole(mean? * run.completed? as f64);
        (run.prompt_tokens, run.output_tokens) =
            (run.prompt_tokens.or(total(prompt_mean)), run.output_tokens.or(total(output_mean)));
    }

    pub fn place(&mut self, file: &SourceFile, run_index: i64, source_line: Option<i64>) {
        let run = &mut self.run;
        (run.source_file, run.source_sha256) = (file.path.clone(), file.sha256.clone());
        (run.run_index, run.source_line) = (run_index, source_line);
        if self.n_listed > 0 {
            (run.requests_file, run.requests_sha256) = (Some(file.path.clone()), Some(file.sha256.clone()));
        }
    }

    pub fn folder(&self) -> &str {
        folder_of(&self.run.source_file)
    }

    /// Works out what the harness left out from what it gave.
    pub fn fill_derived(&mut self, settings: &Analysis) {
        let run = &mut self.run;
        let over = |part: Option<i64>, whole: Option<f64>| ratio(part? as f64, whole?);
        run.failed = run.failed.or_else(|| Some(run.num_requests? - run.completed?).filter(|&failed| failed >= 0));
        run.num_requests = run.num_requests.or_else(|| Some(run.completed? + run.failed?));
        run.duration_s = run.duration_s.or(over(run.completed, run.requests_per_s));
        run.requests_per_s = run.requests_per_s.or(over(run.completed, run.duration_s));
        run.output_tok_s = run.output_tok_s.or(over(run.output_tokens, run.duration_s));
        let all_tokens = run.prompt_tokens.zip(run.output_tokens).map(|(prompt, output)| prompt.saturating_add(output));
        run.total_tok_s = run.total_tok_s.or(over(all_tokens, run.duration_s));
        let completed = run.completed.map(|completed| completed as f64);
        run.prompt_tokens_mean = over(run.prompt_tokens, completed);
        run.output_tokens_mean = over(run.output_tokens, completed);
        if let (None, Some(local)) = (run.started_at_utc, self.local_start) {
            let zone = settings.time_zone(&run.source_file);
            run.is_zone_assumed = zone.is_none();
            let start = zone.unwrap_or(chrono_tz::UTC).from_local_datetime(&local).earliest();
            run.started_at_utc = start.map(|start| start.to_utc());
        }
    }
}

pub fn unix_time(seconds: f64) -> Option<Time> {
    const END_OF_YEAR_9999: f64 = 253_402_300_799.0;
    (seconds > 0.0 && seconds < END_OF_YEAR_9999)
        .then(|| Time::from_timestamp_micros((seconds * 1e6).round() as i64))?
}

/// A stamp such as `20250416-164604`, less some seconds.
pub fn compact_time(stamp: &str, less_s: f64) -> Option<NaiveDateTime> {
    let time = NaiveDateTime::parse_from_str(stamp, "%Y%m%d-%H%M%S").ok()?;
    time.checked_sub_signed(TimeDelta::try_milliseconds(whole(less_s * 1e3)?)?)
}

pub fn note(text: &'static str) -> Option<Text> {
    Some(Text::new_static(text))
}
