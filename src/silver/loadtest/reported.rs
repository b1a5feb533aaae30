//! Reads every harness's runs from bronze, through its mapping.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use serde_json::Value;

use super::bronze_file::FileInSnapshot;
use super::draft::{Draft, RunOrigin};
use super::own_tables;
use crate::digest;
use crate::formats::loadtest::bronze::HarnessResult;
use crate::formats::loadtest::console;
use crate::formats::loadtest::files::owner_of;
use crate::formats::loadtest::harness::{Harness, Mapping, ResultMapping, ResultRow};
use crate::formats::loadtest::harnesses;
use crate::formats::loadtest::lookup::{Json, parsed, whole};
use crate::formats::loadtest::run::{ReportedRun, folder_of};
use crate::number;
use crate::seeds::coldstart::GpuLabel;
use crate::silver::identity::keys;
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, Text};

pub(super) struct FoundRun {
    pub run: ReportedRun,
    pub origin: RunOrigin,
}

pub fn drafts(inputs: &Inputs, output: &mut Output) -> Result<Vec<Draft>> {
    let mut found = runs_in_harness_tables(inputs, output)?;
    found.extend(runs_in_results(inputs, output)?);
    found.extend(own_tables::runs(inputs, output)?);
    drop_uncounted(&mut found, output);
    drop_pooled(&mut found, output);
    let gpu_labels = inputs.rows::<GpuLabel>()?;
    let mut drafts = Vec::with_capacity(found.len());
    for FoundRun { mut run, origin } in found {
        look_up_gpu(&mut run, &gpu_labels);
        drafts.push(Draft::new(run, origin));
    }
    Ok(drafts)
}

fn runs_in_harness_tables(inputs: &Inputs, output: &mut Output) -> Result<Vec<FoundRun>> {
    let mut found = Vec::new();
    let mut reader = inputs.tables.span_reader();
    for (id, file) in inputs.files.iter() {
        let Some(harness) = owner_of(&file.dataset) else { continue };
        let Mapping::OwnTables(mapping) = &harness.mapping else { continue };
        let mut rows = FileInSnapshot { id, tables: &inputs.tables, reader: &mut reader };
        for in_file in (mapping.runs)(&mut rows, &inputs.settings, output)? {
            let origin = RunOrigin {
                run_index: in_file.run_index,
                source_line: Some(in_file.source_line),
                n_listed: in_file.n_listed,
                ..RunOrigin::new(harness, file, in_file.measured)
            };
            found.push(FoundRun { run: in_file.run, origin });
        }
    }
    Ok(found)
}

fn runs_in_results(inputs: &Inputs, output: &mut Output) -> Result<Vec<FoundRun>> {
    let mut found = Vec::new();
    // The objects that are not runs, by kind and folder.
    let mut companions = HashMap::<(Text, Text), Text>::new();
    inputs.scan_files::<HarnessResult>(|file, rows| {
        for row in rows {
            let Some(harness) = harnesses::named(&row.kind) else {
                companions.insert((row.kind, folder_of(&file.path).into()), row.result_json);
                continue;
            };
            let Mapping::Results(mapping) = &harness.mapping else { continue };
            match run_in_result(harness, mapping, file, &row) {
                Ok(run) => found.push(run),
                Err(error) => output.problem(&file.path, row.source_line.map(|line| line as u64), error),
            }
        }
        Ok(())
    })?;
    for FoundRun { run, origin } in &mut found {
        if let Mapping::Results(ResultMapping { companion: Some(companion), .. }) = &origin.harness.mapping
            && let Some(object) = companions.get(&(companion.kind.into(), folder_of(&origin.source_file).into()))
        {
            (companion.complete)(run, Json(&parsed(object)));
        }
    }
    Ok(found)
}

fn run_in_result(
    harness: &'static Harness,
    mapping: &ResultMapping,
    file: &SourceFile,
    row: &HarnessResult,
) -> Result<FoundRun> {
    let mut result = parsed(&row.result_json);
    let heading = result.as_object_mut().and_then(|fields| fields.remove(console::HEADING));
    let report = row.report_json.as_deref().map(parsed).unwrap_or_default();
    let n_listed = if mapping.requests.is_some() { row.n_requests } else { 0 };
    let mut run =
        (mapping.run)(&ResultRow { path: &file.path, result: Json(&result), report: Json(&report), n_listed })?;
    if run.num_requests.is_none() && run.failed.is_none() {
        run.num_requests = requests_in_tag(file, run.completed);
    }
    if let Some(Value::String(heading)) = heading {
        run.looked_up.insert(keys::ROW_NAME.into(), heading);
    }
    // A copy of a run may have been given more metadata.
    if let Some(fields) = result.as_object_mut() {
        fields.retain(|key, _| !run.metadata.contains_key(key));
    }
    let origin = RunOrigin {
        run_index: row.run_index,
        source_line: row.source_line,
        n_listed,
        ..RunOrigin::new(harness, file, digest::of(&Json(&result).canonical()))
    };
    Ok(FoundRun { run, origin })
}

/// For a harness that counts only the requests that completed.
fn requests_in_tag(file: &SourceFile, completed: Option<i64>) -> Option<i64> {
    let sent = whole(number::typed(file.tags.get("num_prompts")?).ok()?)?;
    if sent >= completed? { Some(sent) } else { None }
}

fn drop_uncounted(found: &mut Vec<FoundRun>, output: &mut Output) {
    for FoundRun { origin, .. } in
        found.extract_if(.., |found| found.run.completed.is_none() && !found.run.may_lack_count)
    {
        let cause = "this run is left out: its count of completed requests is missing or no number";
        output.problem(&origin.source_file, origin.source_line.map(|line| line as u64), cause);
    }
}

/// Takes out each pooled report that has one of its runs beside it, since it would count those requests again.
fn drop_pooled(found: &mut Vec<FoundRun>, output: &mut Output) {
    let place = |found: &FoundRun| (found.origin.harness.name, Text::new(folder_of(&found.origin.source_file)));
    let with_runs: HashSet<_> = found.iter().filter(|found| !found.run.is_pooled).map(place).collect();
    for pooled in found.extract_if(.., |found| found.run.is_pooled && with_runs.contains(&place(found))) {
        let cause = "kept in bronze, but not counted as a run: it pools the stages of its folder, which are the runs";
        output.warning(&pooled.origin.source_file, None, cause);
    }
}

fn look_up_gpu(run: &mut ReportedRun, labels: &[GpuLabel]) {
    let Some(label) = labels.iter().find(|label| Some(&label.gpu_label) == run.gpu_label.as_ref()) else { return };
    if let Some(gpu_model) = &label.gpu_model {
        run.looked_up.insert("gpu_model".into(), gpu_model.to_string());
    }
    if let Some(price) = label.price_per_hr_usd {
        run.looked_up.insert("price_per_hr_usd".into(), price.to_string());
        run.notes.push("The GPU label's price is for one worker.");
    }
}
