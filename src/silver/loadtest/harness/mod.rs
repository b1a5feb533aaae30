//! One module per harness: how its fields map to ours. `docs/sources/load-tests.md` has the same as tables.

mod aiperf;
pub mod guidellm;
pub mod inference_perf;
mod llmperf;
pub mod pulse;
pub mod runpod;
pub mod vllm;

use std::collections::BTreeMap;

use anyhow::{Result, ensure};

use super::draft::Draft;
use super::json::{Json, parsed};
use super::requests::Observed;
use crate::digest;
use crate::formats::loadtest::harness::{self as formats, HarnessItem, HarnessResult};
use crate::formats::loadtest::{folder_of, kind};
use crate::step::Inputs;
use crate::table::Output;

/// The runs in `bronze_harness_results`.
pub fn runs(inputs: &Inputs, output: &mut Output) -> Result<Vec<Draft>> {
    let (mut drafts, mut configs) = (Vec::new(), BTreeMap::new());
    inputs.scan_files::<HarnessResult>(|file, rows| {
        for row in rows {
            if row.kind == kind::INFERENCE_PERF_CONFIG {
                configs.insert(folder_of(&file.path).to_owned(), parsed(&row.result_json));
            }
            match run(&row) {
                Ok(None) => {}
                Ok(Some(mut draft)) => {
                    draft.place(file, row.run_index, row.source_line);
                    drafts.push(draft);
                }
                Err(error) => output.problem(&file.path, row.source_line.map(|line| line as u64), error),
            }
        }
        Ok(())
    })?;
    for draft in drafts.iter_mut().filter(|draft| draft.run.harness == kind::INFERENCE_PERF) {
        let config = configs.get(draft.folder());
        inference_perf::add_surroundings(draft, config.map(Json));
    }
    Ok(drafts)
}

fn run(row: &HarnessResult) -> Result<Option<Draft>> {
    let mut value = parsed(&row.result_json);
    let result = Json(&value);
    let mut draft = match row.kind.as_str() {
        kind::VLLM => vllm::run(result),
        kind::SGLANG => vllm::sglang_run(result, row.n_requests),
        kind::GUIDELLM => guidellm::run(result, Json(&parsed(row.report_json.as_deref().unwrap_or_default()))),
        kind::AIPERF | kind::GENAI_PERF => aiperf::run(result, row.kind == kind::AIPERF)?,
        kind::LLMPERF => llmperf::run(result),
        kind::INFERENCE_PERF => inference_perf::run(result),
        _ => return Ok(None),
    };
    check_is_run(&draft)?;
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|key, _| !draft.metadata.contains_key(key));
    }
    draft.measured = digest::of(&Json(&value).canonical());
    draft.run.harness = row.kind.clone();
    if [kind::VLLM, kind::SGLANG, kind::GUIDELLM].contains(&row.kind.as_str()) {
        draft.n_listed = row.n_requests;
    }
    Ok(Some(draft))
}

fn check_is_run(draft: &Draft) -> Result<()> {
    ensure!(
        draft.run.completed.is_some(),
        "this run is left out: its count of completed requests is missing or no number"
    );
    Ok(())
}

type ReadRequest = fn(&HarnessItem) -> Observed;

/// For a file of requests only: its harness, and how to read one request.
pub fn request_reader(dataset: &str) -> Option<(&'static str, ReadRequest)> {
    let readers: [(_, _, ReadRequest); 3] = [
        (formats::AIPERF_REQUESTS.dataset, kind::AIPERF, aiperf::request),
        (formats::LLMPERF_REQUESTS.dataset, kind::LLMPERF, llmperf::request),
        (formats::INFERENCE_PERF_REQUESTS.dataset, kind::INFERENCE_PERF, inference_perf::request),
    ];
    readers.into_iter().find(|(name, ..)| *name == dataset).map(|(_, harness, read)| (harness, read))
}

fn ms(seconds: Option<f64>) -> Option<f64> {
    seconds.map(|seconds| seconds * 1e3)
}
