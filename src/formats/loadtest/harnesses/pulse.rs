//! The Pulse throughput CSV: requests only, run after run, with no streaming and so no TTFT. Its layout is declared
//! with Pulse's other files, since its warm-ups are cold starts.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::digest;
use crate::formats::coldstart::pulse::{PulseThroughputRow, THROUGHPUT, is_completed};
use crate::formats::loadtest::harness::{
    BronzeFile, Harness, HarnessFile, Mapping, RequestSink, RunInFile, TableMapping, Traits,
};
use crate::formats::loadtest::request::{ReportedRequest, Timings};
use crate::formats::loadtest::run::{Load, ReportedRun, unix_time};
use crate::formats::loadtest::totals::RequestTotals;
use crate::project::Analysis;
use crate::table::{Output, Text};

pub const HARNESS: Harness = Harness {
    name: "pulse",
    files: &[HarnessFile::Own(&THROUGHPUT)],
    objects: None,
    mapping: Mapping::OwnTables(TableMapping { runs, requests }),
    traits: Traits { appends: true, has_unix_clock: true, ..Traits::NONE },
};

/// What the rows of one run share.
#[derive(PartialEq, Eq, Hash)]
struct Setup {
    names: [Option<Text>; 4],
    sizes: [Option<i64>; 2],
}

impl Setup {
    fn of(row: &PulseThroughputRow) -> Self {
        Self {
            names: [&row.endpoint_id, &row.gpu, &row.model, &row.label].map(Clone::clone),
            sizes: [row.n, row.concurrency],
        }
    }
}

fn is_warmup(row: &PulseThroughputRow) -> bool {
    row.req.is_some_and(|req| req < 0)
}

/// Tells the runs of a file apart. A setup is run again where its warm-up or a request's number comes again.
#[derive(Default)]
struct RunSplitter {
    latest: HashMap<Setup, LatestRun>,
    n_runs: i64,
}

struct LatestRun {
    run_index: i64,
    request_numbers: HashSet<Option<i64>>,
}

impl RunSplitter {
    fn run_index(&mut self, row: &PulseThroughputRow) -> i64 {
        let new_run = || LatestRun { run_index: self.n_runs, request_numbers: HashSet::new() };
        let run = self.latest.entry(Setup::of(row)).or_insert_with(new_run);
        if run.request_numbers.contains(&row.req) || (is_warmup(row) && !run.request_numbers.is_empty()) {
            *run = new_run();
        }
        if !is_warmup(row) {
            run.request_numbers.insert(row.req);
        }
        self.n_runs = self.n_runs.max(run.run_index + 1);
        run.run_index
    }
}

fn requests(file: &mut dyn BronzeFile, sink: &mut dyn RequestSink) -> Result<()> {
    let mut splitter = RunSplitter::default();
    file.scan(|row: PulseThroughputRow| sink.add(splitter.run_index(&row), request(&row)))
}

fn request(row: &PulseThroughputRow) -> ReportedRequest {
    let ok = is_completed(row.status.as_deref());
    let message = row.error.clone().filter(|error| !error.trim_matches('"').is_empty());
    let wall_ms = row.wall_ms.map(|ms| ms as f64);
    let end_s = row.ts_utc.map(|end| end.timestamp_micros() as f64 / 1e6);
    let start_s = end_s.zip(wall_ms).map(|(end_s, wall_ms)| end_s - wall_ms / 1e3);
    let request = ReportedRequest {
        source_line: Some(row.source_line),
        ok: Some(ok),
        prompt_tokens: row.prompt_tokens,
        output_tokens: row.completion_tokens,
        error: if ok { None } else { message.or(row.status.clone()) },
        start_s,
        end_s,
        is_warmup: is_warmup(row),
        ..ReportedRequest::default()
    };
    request.timed(Timings { e2e_ms: wall_ms, ..Timings::default() })
}

struct RunRows {
    first: PulseThroughputRow,
    totals: RequestTotals,
}

fn runs(file: &mut dyn BronzeFile, settings: &Analysis, output: &mut Output) -> Result<Vec<RunInFile>> {
    let mut splitter = RunSplitter::default();
    let mut by_index = BTreeMap::new();
    file.scan(|row: PulseThroughputRow| {
        let request = request(&row);
        let rows = by_index.entry(splitter.run_index(&row));
        rows.or_insert_with(|| RunRows { first: row, totals: RequestTotals::default() }).totals.add(&request);
    })?;
    let mut runs = Vec::new();
    for (run_index, RunRows { first, totals }) in by_index {
        if totals.n_requests == 0 {
            output.warning(file.path(), Some(first.source_line as u64), "this warm-up has no run after it");
            continue;
        }
        let setup = Setup::of(&first);
        runs.push(RunInFile {
            run: run(&first, &totals, settings),
            run_index,
            source_line: first.source_line,
            // Its first row tells a run from others, and stays the same while its file grows.
            measured: digest::of(&((setup.names, setup.sizes), first.ts_utc, first.req, first.wall_ms)),
            n_listed: totals.n_requests,
        });
    }
    Ok(runs)
}

fn run(first: &PulseThroughputRow, totals: &RequestTotals, settings: &Analysis) -> ReportedRun {
    let mut run = ReportedRun {
        served_model: first.model.as_deref().map(|model| settings.model_name(model).into()),
        endpoint_id: first.endpoint_id.clone(),
        started_at_utc: totals.interval.and_then(|interval| unix_time(interval.start_s)),
        load: Some(Load::new(None, first.concurrency)),
        gpu_label: first.gpu.clone(),
        ..ReportedRun::from_requests(totals)
    };
    for (key, value) in [("label", &first.label), ("gpu_label", &first.gpu), ("endpoint_id", &first.endpoint_id)] {
        if let Some(value) = value {
            run.metadata.insert(key.into(), value.to_string());
        }
    }
    if let Some(engine) = &settings.pulse.engine {
        run.looked_up.insert("engine".into(), engine.clone());
    }
    run
}
