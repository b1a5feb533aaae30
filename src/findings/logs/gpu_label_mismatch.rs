//! A request's GPU label names a card of another size than the one its worker logged.

use std::collections::BTreeMap;

use anyhow::Result;
use chrono::SecondsFormat;
use itertools::Itertools;

use crate::findings::{Finding, Findings, Rule, Severity, Threshold};
use crate::gold::logs::anatomy::Anatomy;
use crate::seeds::coldstart::{GPU_LABELS, GpuLabel, OVERRIDES, SERIES};
use crate::silver::coldstart::requests::{FROM_PULSE, Request, WARM};
use crate::step::Inputs;
use crate::table::{Text, Time, View, view};

pub const RULE: Rule = Rule {
    name: "gpu_label_mismatch",
    version: 1,
    doc: "The worker that a request waited for logged a GPU memory that does not fit the `gpu_memory_gib` of the \
          request's label in `seeds/gpu_labels.csv`, so its card and price are wrong. The log is matched as in \
          `gold_coldstart_anatomy`. The finding gives the override rows for that request and the warm ones after it.",
    thresholds: &[&MAX_SHORTFALL, &MAX_EXCESS],
    reads: &[Anatomy::TABLE, Request::TABLE, GpuLabel::TABLE],
    check,
};

const MAX_SHORTFALL: Threshold = Threshold {
    name: "max_shortfall_share",
    default: 0.15,
    doc: "How far below its nominal size a card may report. A 48 GB A40 logs 44.42 GiB.",
};
const MAX_EXCESS: Threshold = Threshold { name: "max_excess_share", default: 0.05, doc: "How far above." };

view! {
    struct Sent of Request {
        request_id: i64,
        source: Text,
        kind: Text,
        endpoint_id: Option<Text>,
        run_index: Option<i64>,
        request_ts_utc: Option<Time>,
        gpu_label: Option<Text>,
        source_file: Text,
    }
}

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let shares = 1.0 - findings.threshold(&MAX_SHORTFALL)..=1.0 + findings.threshold(&MAX_EXCESS);
    let fits = |logged: f64, nominal: f64| shares.contains(&(logged / nominal));
    let mut mismatches = Vec::new();
    inputs.scan(|start: Anatomy| {
        let sizes = start.logged_gpu_memory_gib.zip(start.label_gpu_memory_gib);
        mismatches.extend(sizes.filter(|&(logged, nominal)| !fits(logged, nominal)).map(|sizes| (start, sizes)));
    })?;
    if mismatches.is_empty() {
        return Ok(());
    }
    let labels = inputs.rows::<GpuLabel>()?;
    let cycles = cycles_from(inputs, mismatches.iter().filter_map(|(start, _)| start.request_id))?;
    for (start, (logged, nominal)) in mismatches {
        let fitting = labels.iter().filter(|label| label.gpu_memory_gib.is_some_and(|size| fits(logged, size)));
        let fitting = fitting.map(|label| label.gpu_label.as_str()).collect_vec();
        let cycle = start.request_id.and_then(|id| cycles.get(&id)).map_or(&[][..], Vec::as_slice);
        let [label, worker, log, joined_by] = [&start.gpu_label, &start.worker_id, &start.log_file, &start.joined_by]
            .map(|text| text.as_deref().unwrap_or("unknown"));
        findings.add(Finding {
            severity: Severity::Error,
            source_file: Some(start.source_file.clone()),
            source_line: Some(start.source_line),
            message: format!(
                "The label {label} stands for {nominal} GiB, but the request's worker logged {logged} GiB."
            ),
            evidence: format!(
                "Worker {worker} logged {logged} GiB in the boot at {log}, line {}, matched by {}.",
                start.log_line.unwrap_or_default(),
                joined_by.replace('_', " ")
            ),
            suggestion: suggestion(&start, &fitting, cycle, logged)?,
        });
    }
    Ok(())
}

/// By the id of each of these Pulse requests: itself, and the warm requests of its cycle that followed it.
fn cycles_from(inputs: &Inputs, first_ids: impl Iterator<Item = i64>) -> Result<BTreeMap<i64, Vec<Sent>>> {
    let mut cycles: BTreeMap<i64, Vec<Sent>> = first_ids.map(|id| (id, Vec::new())).collect();
    let mut open_by_endpoint = BTreeMap::new();
    inputs.scan(|sent: Sent| {
        if sent.source != FROM_PULSE {
            return;
        }
        let cycle = (sent.source_file.clone(), sent.run_index, sent.gpu_label.clone());
        let continued =
            open_by_endpoint.remove(&sent.endpoint_id).filter(|(_, open)| sent.kind == WARM && *open == cycle);
        let opened = Some(sent.request_id).filter(|id| cycles.contains_key(id));
        if let Some(first_id) = opened.or(continued.map(|(first_id, _)| first_id)) {
            open_by_endpoint.insert(sent.endpoint_id.clone(), (first_id, cycle));
            cycles.entry(first_id).or_default().push(sent);
        }
    })?;
    Ok(cycles)
}

fn suggestion(start: &Anatomy, fitting: &[&str], cycle: &[Sent], logged_gib: f64) -> Result<String> {
    let labels = match fitting {
        [] => format!("No label fits: add one to {}.", GPU_LABELS.path()),
        _ => format!("Labels that fit: {}.", fitting.join(", ")),
    };
    if cycle.is_empty() {
        let place = if start.series_label.is_some() { SERIES.path() } else { "the file".into() };
        return Ok(format!("{labels} Correct the GPU in {place}, or the label's gpu_memory_gib."));
    }
    let label = fitting.first().copied().unwrap_or("LABEL");
    let (note, log) = (format!("The worker logged {logged_gib} GiB"), start.log_file.as_deref().unwrap_or_default());
    let mut rows = csv::Writer::from_writer(Vec::new());
    for (endpoint, at) in cycle.iter().filter_map(|sent| sent.endpoint_id.as_deref().zip(sent.request_ts_utc)).unique()
    {
        rows.write_record([
            endpoint,
            &at.to_rfc3339_opts(SecondsFormat::AutoSi, false),
            label,
            "inferred",
            &note,
            log,
        ])?;
    }
    Ok(format!(
        "{labels} Add these rows to {} (endpoint_id, ts_utc, gpu_label, evidence, note, source), with the label of the \
         card that it was:\n{}",
        OVERRIDES.path(),
        String::from_utf8(rows.into_inner()?)?.trim_end()
    ))
}
