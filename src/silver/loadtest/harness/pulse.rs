//! The Pulse throughput CSV: requests only, run after run, with no streaming and so no TTFT.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;

use crate::digest;
use crate::formats::coldstart::pulse::PulseThroughputRow as Row;
use crate::seeds::coldstart::GpuLabel;
use crate::silver::loadtest::draft::{Draft, note, unix_time};
use crate::silver::loadtest::requests::{Observed, Request};
use crate::silver::loadtest::tally::Tally;
use crate::step::Inputs;
use crate::table::{Output, Text};

pub const HARNESS: &str = "pulse";

/// What the rows of one run share.
type Setup = ([Option<Text>; 4], [Option<i64>; 2]);

fn setup(row: &Row) -> Setup {
    ([&row.endpoint_id, &row.gpu, &row.model, &row.label].map(Clone::clone), [row.n, row.concurrency])
}

fn is_warmup(row: &Row) -> bool {
    row.req.is_some_and(|req| req < 0)
}

/// Tells the runs of a file apart. A setup is run again where its warm-up or a request's number comes again.
#[derive(Default)]
pub struct Splitter {
    /// The latest run of each setup, with its request numbers.
    latest: HashMap<Setup, (i64, HashSet<Option<i64>>)>,
    runs: i64,
}

impl Splitter {
    pub fn run_index(&mut self, row: &Row) -> i64 {
        let (index, seen) = self.latest.entry(setup(row)).or_insert_with(|| (self.runs, HashSet::new()));
        if seen.contains(&row.req) || (is_warmup(row) && !seen.is_empty()) {
            *index = self.runs;
            seen.clear();
        }
        seen.extend((!is_warmup(row)).then_some(row.req));
        self.runs = self.runs.max(*index + 1);
        *index
    }
}

pub fn request(row: &Row) -> Observed {
    let ok = row.status.as_deref() == Some("COMPLETED");
    let message = row.error.clone().filter(|error| !error.trim_matches('"').is_empty());
    let request = Request {
        source_line: Some(row.source_line),
        ok: Some(ok),
        prompt_tokens: row.prompt_tokens,
        output_tokens: row.completion_tokens,
        error: message.or(row.status.clone()).filter(|_| !ok),
        ..Request::default()
    };
    let wall_ms = row.wall_ms.map(|ms| ms as f64);
    let end_s = row.ts_utc.map(|end| end.timestamp_micros() as f64 / 1e6);
    let span_s = end_s.zip(wall_ms).map(|(end, wall)| (end - wall / 1e3, end));
    Observed { request: request.timed(None, None, wall_ms), span_s, is_warmup: is_warmup(row) }
}

pub fn runs(inputs: &Inputs, output: &mut Output) -> Result<Vec<Draft>> {
    let labels = inputs.rows::<GpuLabel>()?;
    let mut drafts = Vec::new();
    inputs.scan_files::<Row>(|file, rows| {
        let (mut splitter, mut runs) = (Splitter::default(), BTreeMap::new());
        for row in rows {
            let observed = request(&row);
            runs.entry(splitter.run_index(&row)).or_insert((row, Tally::default())).1.add(&observed);
        }
        for (run_index, (first, tally)) in runs {
            if tally.n_requests == 0 {
                output.warning(&file.path, Some(first.source_line as u64), "this warm-up has no run after it");
                continue;
            }
            let label = labels.iter().find(|label| Some(&label.gpu_label) == first.gpu.as_ref());
            let mut draft = run(inputs, &first, &tally, label);
            draft.place(file, run_index, Some(first.source_line));
            drafts.push(draft);
        }
        Ok(())
    })?;
    Ok(drafts)
}

fn run(inputs: &Inputs, first: &Row, tally: &Tally, label: Option<&GpuLabel>) -> Draft {
    let mut draft = Draft::from_requests(HARNESS, tally);
    // Its first row tells a run from others, and stays the same while its file grows.
    draft.measured = digest::of(&(setup(first), first.ts_utc, first.req, first.wall_ms));
    let run = &mut draft.run;
    run.served_model = first.model.as_deref().map(|model| inputs.settings.model_name(model).into());
    run.endpoint_id.clone_from(&first.endpoint_id);
    run.started_at_utc = tally.span_s.and_then(|(start, _)| unix_time(start));
    (run.is_unbounded, run.max_concurrency) = (Some(true), first.concurrency);
    if label.is_some_and(|label| label.price_per_hr_usd.is_some()) {
        run.note = note("The GPU label's price is for one worker.");
    }
    let written = [("label", &first.label), ("gpu_label", &first.gpu), ("endpoint_id", &first.endpoint_id)];
    draft.metadata.extend(written.into_iter().filter_map(|(key, value)| Some((key.into(), value.as_deref()?.into()))));
    let looked_up = [
        ("engine", inputs.settings.pulse.engine.clone()),
        ("gpu_model", label.and_then(|label| label.gpu_model.as_deref().map(String::from))),
        ("price_per_hr_usd", label.and_then(|label| label.price_per_hr_usd).map(|price| price.to_string())),
    ];
    draft.looked_up.extend(looked_up.into_iter().filter_map(|(key, value)| Some((key.into(), value?))));
    draft
}
