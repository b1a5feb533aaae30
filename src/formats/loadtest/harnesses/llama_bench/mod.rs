//! llama.cpp's `llama-bench`, which times one stream in its own process. Each row is one test of one configuration.

mod csv;
mod markdown;
mod system;

use anyhow::{Context, Result, ensure};
use chrono::DateTime;

use crate::formats::json::has_keys;
use crate::formats::loadtest::harness::{
    Content, Harness, HarnessFile, Mapping, ObjectKind, Objects, ResultMapping, ResultRow, Traits,
};
use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{Load, ReportedRun};
use crate::stats::Sample;

pub const HARNESS: Harness = Harness {
    name: NAME,
    files: &[
        HarnessFile::new("llama_bench", 1, Content::Results, |head| has_keys(head, &MARKS)),
        HarnessFile::Own(&csv::FORMAT),
        HarnessFile::Console(&markdown::CONSOLE),
    ],
    objects: Some(Objects::Flat { identify, request_lists: &[] }),
    mapping: Mapping::Results(ResultMapping::new(run)),
    traits: Traits::NONE,
};

const NAME: &str = "llama_bench";
const MARKS: [&str; 3] = ["n_prompt", "n_gen", "avg_ts"];

fn identify(object: Json) -> Result<Option<ObjectKind>> {
    Ok(if MARKS.iter().all(|key| object.has(key)) { Some(ObjectKind::Result) } else { None })
}

/// `avg_ts` is the mean of the repetitions' rates, and counts the prompt and the output alike.
fn run(row: &ResultRow) -> Result<ReportedRun> {
    let result = row.result;
    let test = Test::of(result)?;
    let tok_s = result.at("avg_ts").number().filter(|&rate| rate > 0.0);
    let tok_s = tok_s.context("this run is left out: its `avg_ts` is no number above 0")?;
    let (prompt, output) = (test.prompt as f64, test.output as f64);
    let start = result.at("test_time").text().and_then(|start| DateTime::parse_from_rfc3339(&start).ok());
    let mut run = ReportedRun {
        is_offline: true,
        may_lack_count: true,
        load: Some(Load::new(None, Some(1))),
        started_at_utc: start.map(|start| start.to_utc()),
        prompt_tokens_mean: Some(prompt),
        total_tok_s: Some(tok_s),
        report: report(result),
        ..ReportedRun::default()
    };
    if test.output > 0 {
        run.output_tokens_mean = Some(output);
        run.output_tok_s = Some(tok_s * (output / (prompt + output)));
    }
    if test.prompt == 0 {
        run.latencies.tpot.mean_ms = Some(1e3 / tok_s);
    }
    run.latencies.e2e.mean_ms = in_ms(result.at("avg_ns"));
    run.latencies.e2e.add("median", result.at("samples_ns").items().map(in_ms).collect::<Sample>().median());
    run.metadata.insert("workload".into(), test.name());
    system::describe(&mut run, result);
    Ok(run)
}

/// Only its JSON has the repetitions, and its printed table has no times at all.
fn report(result: Json) -> Report {
    match (result.has("samples_ns"), result.has("avg_ns")) {
        (true, _) => Report::of(ReportKind::Own),
        (false, true) => Report::of(ReportKind::Table),
        (false, false) => Report { decimals: Some(2), ..Report::of(ReportKind::Console) },
    }
}

/// In tokens.
struct Test {
    prompt: i64,
    output: i64,
    /// The context that was filled before the clock started.
    depth: i64,
}

impl Test {
    fn of(result: Json) -> Result<Self> {
        let count = |key: &str| {
            result.at(key).count().with_context(|| format!("this run is left out: its `{key}` is no count"))
        };
        let test = Self { prompt: count("n_prompt")?, output: count("n_gen")?, depth: count("n_depth").unwrap_or(0) };
        ensure!(test.prompt + test.output > 0, "this run is left out: it has neither a prompt nor an output");
        Ok(test)
    }

    /// As llama-bench calls it, after what it measures.
    fn name(&self) -> String {
        let test = match (self.prompt, self.output) {
            (prompt, 0) => format!("prefill pp{prompt}"),
            (0, output) => format!("decode tg{output}"),
            (prompt, output) => format!("pp{prompt}+tg{output}"),
        };
        if self.depth > 0 { format!("{test} @ d{}", self.depth) } else { test }
    }
}

fn in_ms(ns: Json) -> Option<f64> {
    Some(ns.number()? / 1e6)
}
