//! `silver_sweep_requests`, and in the same pass the statistics of each run's requests.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::harness::{self, guidellm, inference_perf, pulse, runpod, vllm};
use super::summaries::Summary;
use super::tally::{Claims, RequestStats, Tally};
use crate::formats::coldstart::pulse::PulseThroughputRow;
use crate::formats::loadtest::harness::{HarnessItem, HarnessResult};
use crate::formats::loadtest::kind;
use crate::formats::loadtest::sweep::SweepRecord;
use crate::lake::FileId;
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{Output, Text, View, table};

table! {
    /// One row per request of a load test. Warm-up requests are left out, and only completed ones have latencies.
    pub struct Request in "silver_sweep_requests", PerFile, key(run_id, request_index) {
        /// The run in `silver_sweep_summaries`.
        run_id: Text,
        /// The request's position among those of its run, from 0.
        request_index: i64,
        /// The line on which it starts.
        source_line: Option<i64>,
        /// Whether it completed; null if it was still running when the run ended.
        ok: Option<bool>,
        /// Time to first token.
        ttft_ms: Option<f64>,
        /// Decode time over the tokens after the first; null for a reply of one token.
        tpot_ms: Option<f64>,
        /// End-to-end latency.
        e2e_ms: Option<f64>,
        /// The prompt's length.
        prompt_tokens: Option<i64>,
        /// The reply's length.
        output_tokens: Option<i64>,
        /// Why it failed.
        error: Option<Text>,
    }
}

impl Request {
    /// Sets the latencies once `ok` and the lengths are known. The decode time ends at the last token, if the harness
    /// stamps it, and otherwise with the request.
    pub(super) fn timed(self, ttft_ms: Option<f64>, last_token_ms: Option<f64>, e2e_ms: Option<f64>) -> Self {
        let measured = |value: Option<f64>| value.filter(|&value| value > 0.0 && self.ok == Some(true));
        let (ttft_ms, e2e_ms) = (measured(ttft_ms), measured(e2e_ms));
        let decode_ms = || Some(last_token_ms.or(e2e_ms)? - ttft_ms?).filter(|&decode| decode >= 0.0);
        let tpot_ms = self.output_tokens.filter(|&n| n > 1).and_then(|n| Some(decode_ms()? / (n - 1) as f64));
        Self { ttft_ms, tpot_ms, e2e_ms, ..self }
    }

    /// Prefers the harness's own figure.
    pub(super) fn with_tpot(self, tpot_ms: Option<f64>) -> Self {
        let is_defined = self.ok == Some(true) && self.output_tokens.is_none_or(|tokens| tokens > 1);
        Self { tpot_ms: tpot_ms.filter(|&tpot| tpot > 0.0 && is_defined).or(self.tpot_ms), ..self }
    }
}

/// A request with what only silver needs to know of it.
#[derive(Default)]
pub struct Observed {
    pub request: Request,
    /// Its start and end on the file's clock.
    pub span_s: Option<(f64, f64)>,
    pub is_warmup: bool,
}

impl From<Request> for Observed {
    fn from(request: Request) -> Self {
        Self { request, ..Self::default() }
    }
}

pub const STEP: Step = Step {
    name: "sweep_requests",
    version: 1,
    reads: &[Summary::TABLE, SweepRecord::TABLE, HarnessResult::TABLE, HarnessItem::TABLE, PulseThroughputRow::TABLE],
    writes: &[Request::TABLE, RequestStats::TABLE],
    build: Build::PerFile {
        from: &[SweepRecord::TABLE, HarnessResult::TABLE, HarnessItem::TABLE, PulseThroughputRow::TABLE],
        plan,
        each,
    },
};

#[derive(Serialize, Deserialize)]
struct Context {
    dataset: Text,
    /// The runs that count, by their index in the file. For a file of requests only, in the order in which they ran.
    runs: BTreeMap<i64, PlannedRun>,
}

#[derive(Serialize, Deserialize)]
struct PlannedRun {
    run_id: Text,
    claims: Claims,
}

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    let mut by_file = BTreeMap::<FileId, Vec<Summary>>::new();
    inputs.scan(|run: Summary| {
        if let Some((path, sha256)) = run.requests_file.clone().zip(run.requests_sha256.clone()) {
            by_file.entry(FileId { path, sha256 }).or_default().push(run);
        }
    })?;
    let files = by_file.into_iter().filter_map(|(id, runs)| Some((inputs.files.get(&id)?, runs)));
    files
        .map(|(file, mut runs)| {
            let is_requests_only = harness::request_reader(&file.dataset).is_some();
            // Shorter names first, so that stage 10 follows stage 9.
            runs.sort_by_key(|run| (run.source_file.len(), run.source_file.clone(), run.run_index));
            let runs = (0..).zip(runs).map(|(order, run)| {
                (
                    if is_requests_only { order } else { run.run_index },
                    PlannedRun { claims: claims(&run), run_id: run.run_id },
                )
            });
            PlannedFile::new(file, &Context { dataset: file.dataset.clone(), runs: runs.collect() })
        })
        .collect()
}

fn claims(run: &Summary) -> Claims {
    let mut latencies = run.latencies();
    // These weight TPOT by tokens, or take it from timings that their requests do not keep.
    if [kind::GUIDELLM, kind::INFERENCE_PERF, kind::SGLANG].contains(&run.harness.as_str()) {
        latencies[1] = [None; 4];
    }
    Claims { num_requests: run.num_requests, completed: run.completed, output_tokens: run.output_tokens, latencies }
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let Context { dataset, runs } = file.context()?;
    let mut writer = Writer { runs: &runs, tallies: BTreeMap::new(), output };
    if let Some((_, read)) = harness::request_reader(&dataset) {
        let counts = runs.values().map(|run| run.claims.num_requests.unwrap_or(0)).collect_vec();
        let starts = file.read(|items| inference_perf::stage_starts(&counts, &mut items.map(|item| read(&item))))?;
        file.read(|items| {
            for observed in items.map(|item| read(&item)) {
                let stage = observed.span_s.map_or(0, |(sent, _)| starts.partition_point(|&start| start <= sent));
                writer.add(stage as i64, observed);
            }
        })?;
    } else {
        file.read(|records| writer.add_in_order(records.map(runpod::request)))?;
        let mut splitter = pulse::Splitter::default();
        file.read(|rows| rows.for_each(|row| writer.add(splitter.run_index(&row), pulse::request(&row))))?;
        let windows = file.read(guidellm::windows)?;
        file.read(|items: &mut dyn Iterator<Item = HarnessItem>| {
            for (run_index, items) in &items.chunk_by(|item| item.run_index.unwrap_or_default()) {
                match windows.get(&run_index) {
                    Some(window) => {
                        writer.add_in_order(items.map(|item| (run_index, guidellm::request(&item, *window))))
                    }
                    None => writer.add_in_order(vllm::requests(items).map(|request| (run_index, request.into()))),
                }
            }
        })?;
    }
    writer.end_runs();
    Ok(())
}

struct Writer<'a, 'o> {
    runs: &'a BTreeMap<i64, PlannedRun>,
    tallies: BTreeMap<i64, Tally>,
    output: &'a mut Output<'o>,
}

impl Writer<'_, '_> {
    fn add(&mut self, run_index: i64, observed: Observed) {
        let Some(run) = self.runs.get(&run_index) else { return };
        let tally = self.tallies.entry(run_index).or_default();
        let request_index = tally.n_requests;
        tally.add(&observed);
        if !observed.is_warmup {
            self.output.push(&Request { run_id: run.run_id.clone(), request_index, ..observed.request });
        }
    }

    /// For requests that come run by run: only one run's values are held at a time.
    fn add_in_order(&mut self, requests: impl Iterator<Item = (i64, Observed)>) {
        for (run_index, observed) in requests {
            if !self.tallies.contains_key(&run_index) {
                self.end_runs();
            }
            self.add(run_index, observed);
        }
    }

    fn end_runs(&mut self) {
        while let Some((run_index, tally)) = self.tallies.pop_first() {
            let run = &self.runs[&run_index];
            self.output.push(&tally.stats(run.run_id.clone(), &run.claims));
        }
    }
}
