//! `silver_sweep_requests`, and in the same pass the statistics of each run's requests.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::{Deserialize, Serialize};

use super::request_stats::{Claims, RequestStats};
use super::summaries::Summary;
use super::unlabelled::UNLABELLED;
use crate::formats::loadtest::bronze::{HarnessItem, HarnessResult};
use crate::formats::loadtest::files::{BronzeTables, owner_of, request_file};
use crate::formats::loadtest::harness::{Mapping, ReadRequest, RequestSink, ResultMapping};
use crate::formats::loadtest::harnesses;
use crate::formats::loadtest::lookup::{Json, parsed};
use crate::formats::loadtest::request::ReportedRequest;
use crate::formats::loadtest::run::unix_time;
use crate::formats::loadtest::totals::RequestTotals;
use crate::lake::FileId;
use crate::step::{Build, FileInputs, Inputs, PlannedFile, Step};
use crate::table::{Output, Text, Time, View, table};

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
        /// When it was sent, on the harness's clock. Only differences within a run have a meaning.
        start_s: Option<f64>,
        /// When it was sent, if that clock is Unix time.
        started_at_utc: Option<Time>,
    }
}

pub const STEP: Step = Step {
    name: "sweep_requests",
    version: 2,
    reads: BronzeTables::ALL.and(&[UNLABELLED]).as_slice(),
    writes: &[Request::TABLE, RequestStats::TABLE],
    lineage: &[],
    build: Build::PerFile { from: BronzeTables::ALL.as_slice(), plan, each },
};

#[derive(Serialize, Deserialize)]
struct FileContext {
    dataset: Text,
    /// The runs that count, by their index in the file. For a file of requests only, in the order in which they ran.
    runs: BTreeMap<i64, PlannedRun>,
}

#[derive(Serialize, Deserialize)]
struct PlannedRun {
    run_id: Text,
    has_unix_clock: bool,
    claims: Claims,
}

fn plan(inputs: &Inputs) -> Result<Vec<PlannedFile>> {
    let mut by_file = BTreeMap::<FileId, Vec<Summary>>::new();
    inputs.scan_as(UNLABELLED, |run: Summary| {
        if let (Some(path), Some(sha256)) = (run.requests_file.clone(), run.requests_sha256.clone()) {
            by_file.entry(FileId { path, sha256 }).or_default().push(run);
        }
    })?;
    let mut planned = Vec::new();
    for (id, mut runs) in by_file {
        let Some(file) = inputs.files.get(&id) else { continue };
        let is_requests_only = request_file(&file.dataset).is_some();
        // Shorter names first, so that stage 10 follows stage 9.
        runs.sort_by_key(|run| (run.source_file.len(), run.source_file.clone(), run.run_index));
        let mut context = FileContext { dataset: file.dataset.clone(), runs: BTreeMap::new() };
        for (order, run) in (0..).zip(runs) {
            let index = if is_requests_only { order } else { run.run_index };
            let has_unix_clock = harnesses::traits_of(&run.harness).has_unix_clock;
            context.runs.insert(index, PlannedRun { has_unix_clock, claims: Claims::of(&run), run_id: run.run_id });
        }
        planned.push(PlannedFile::new(file, &context)?);
    }
    Ok(planned)
}

fn each(file: &mut FileInputs, output: &mut Output) -> Result<()> {
    let FileContext { dataset, runs } = file.context()?;
    let mut writer = RequestWriter { runs: &runs, totals: BTreeMap::new(), output };
    if let Some(requests_only) = request_file(&dataset) {
        write_request_file(file, requests_only.read, &mut writer)?;
    } else if let Some(Mapping::OwnTables(mapping)) = owner_of(&dataset).map(|harness| &harness.mapping) {
        (mapping.requests)(file, &mut writer)?;
    } else {
        write_listed_requests(file, &mut writer)?;
    }
    writer.end_runs();
    Ok(())
}

/// The requests name no run, but runs that share a file ran one after another.
fn write_request_file(file: &mut FileInputs, read: ReadRequest, writer: &mut RequestWriter) -> Result<()> {
    let mut later_starts_s = Vec::new();
    if writer.runs.len() > 1 {
        let mut sent_s = file.read(|items| items.filter_map(|item| read(&item).start_s).collect_vec())?;
        sent_s.sort_by(f64::total_cmp);
        let mut n_before = 0;
        for run in writer.runs.values().dropping_back(1) {
            n_before += run.claims.num_requests.unwrap_or(0) as usize;
            later_starts_s.push(sent_s.get(n_before).copied().unwrap_or(f64::INFINITY));
        }
    }
    file.read(|items| {
        for item in items {
            let request = read(&item);
            let order = match request.start_s {
                Some(sent_s) => later_starts_s.partition_point(|&start_s| start_s <= sent_s),
                None => 0,
            };
            writer.add(order as i64, request);
        }
    })
}

/// The requests that results list themselves.
fn write_listed_requests(file: &mut FileInputs, writer: &mut RequestWriter) -> Result<()> {
    let results: BTreeMap<i64, HarnessResult> = file.read(|results: &mut dyn Iterator<Item = HarnessResult>| {
        let counted = results.filter(|result| writer.runs.contains_key(&result.run_index));
        counted.map(|result| (result.run_index, result)).collect()
    })?;
    file.read(|items: &mut dyn Iterator<Item = HarnessItem>| {
        for (run_index, mut items) in &items.chunk_by(|item| item.run_index.unwrap_or_default()) {
            if let Some(result) = results.get(&run_index)
                && let Some(harness) = harnesses::named(&result.kind)
                && let Mapping::Results(ResultMapping { requests: Some(read), .. }) = harness.mapping
            {
                for request in read(Json(&parsed(&result.result_json)), &mut items) {
                    writer.add(run_index, request);
                }
                writer.end_runs();
            }
        }
    })
}

struct RequestWriter<'a, 'o> {
    runs: &'a BTreeMap<i64, PlannedRun>,
    totals: BTreeMap<i64, RequestTotals>,
    output: &'a mut Output<'o>,
}

impl RequestSink for RequestWriter<'_, '_> {
    fn add(&mut self, run_index: i64, request: ReportedRequest) {
        let Some(run) = self.runs.get(&run_index) else { return };
        let totals = self.totals.entry(run_index).or_default();
        let request_index = totals.n_requests;
        totals.add(&request);
        if request.is_warmup {
            return;
        }
        self.output.push(&Request {
            run_id: run.run_id.clone(),
            request_index,
            source_line: request.source_line,
            ok: request.ok,
            ttft_ms: request.ttft_ms,
            tpot_ms: request.tpot_ms,
            e2e_ms: request.e2e_ms,
            prompt_tokens: request.prompt_tokens,
            output_tokens: request.output_tokens,
            error: request.error,
            start_s: request.start_s,
            started_at_utc: if run.has_unix_clock { request.start_s.and_then(unix_time) } else { None },
        });
    }

    fn end_runs(&mut self) {
        while let Some((run_index, totals)) = self.totals.pop_first() {
            let run = &self.runs[&run_index];
            self.output.push(&RequestStats::new(run.run_id.clone(), &totals, &run.claims));
        }
    }
}
