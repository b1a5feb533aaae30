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

struct Mismatch {
    start: Anatomy,
    logged_gib: f64,
    nominal_gib: f64,
}

fn check(inputs: &Inputs, findings: &mut Findings) -> Result<()> {
    let shares = 1.0 - findings.threshold(&MAX_SHORTFALL)..=1.0 + findings.threshold(&MAX_EXCESS);
    let fits = |logged_gib: f64, nominal_gib: f64| shares.contains(&(logged_gib / nominal_gib));
    let mut mismatches = Vec::new();
    inputs.scan(|start: Anatomy| {
        if let (Some(logged_gib), Some(nominal_gib)) = (start.logged_gpu_memory_gib, start.label_gpu_memory_gib)
            && !fits(logged_gib, nominal_gib)
        {
            mismatches.push(Mismatch { start, logged_gib, nominal_gib });
        }
    })?;
    if mismatches.is_empty() {
        return Ok(());
    }
    let labels = inputs.rows::<GpuLabel>()?;
    let cycles = cycles_from(inputs, mismatches.iter().filter_map(|mismatch| mismatch.start.request_id))?;
    for mismatch in &mismatches {
        let mut fitting = Vec::new();
        for label in &labels {
            if label.gpu_memory_gib.is_some_and(|size| fits(mismatch.logged_gib, size)) {
                fitting.push(label.gpu_label.as_str());
            }
        }
        let cycle = mismatch.start.request_id.and_then(|id| cycles.get(&id)).map(Vec::as_slice).unwrap_or_default();
        findings.add(finding(mismatch, suggestion(mismatch, &fitting, cycle)?));
    }
    Ok(())
}

fn finding(mismatch: &Mismatch, suggestion: String) -> Finding {
    let Mismatch { start, logged_gib, nominal_gib } = mismatch;
    let label = start.gpu_label.as_deref().unwrap_or("unknown");
    let worker = start.worker_id.as_deref().unwrap_or("unknown");
    Finding {
        severity: Severity::Error,
        source_file: Some(start.source_file.clone()),
        source_line: Some(start.source_line),
        message: format!(
            "The label {label} stands for {nominal_gib} GiB, but the request's worker logged {logged_gib} GiB."
        ),
        evidence: format!(
            "Worker {worker} logged {logged_gib} GiB in the boot at {}, line {}, matched by {}.",
            start.log_file.as_deref().unwrap_or_default(),
            start.log_line.unwrap_or_default(),
            start.joined_by.unwrap_or_default().name().replace('_', " ")
        ),
        suggestion,
    }
}

/// By the id of each of these Pulse requests: itself, and the warm requests of its cycle that followed it.
fn cycles_from(inputs: &Inputs, first_ids: impl Iterator<Item = i64>) -> Result<BTreeMap<i64, Vec<Sent>>> {
    let mut cycles: BTreeMap<i64, Vec<Sent>> = first_ids.map(|id| (id, Vec::new())).collect();
    let mut open_by_endpoint = BTreeMap::new();
    inputs.scan(|sent: Sent| {
        if sent.source != FROM_PULSE {
            return;
        }
        let first_id = match open_by_endpoint.remove(&sent.endpoint_id) {
            _ if cycles.contains_key(&sent.request_id) => sent.request_id,
            Some(first_id) if follows(&sent, &cycles[&first_id][0]) => first_id,
            _ => return,
        };
        open_by_endpoint.insert(sent.endpoint_id.clone(), first_id);
        cycles.entry(first_id).or_default().push(sent);
    })?;
    Ok(cycles)
}

fn follows(sent: &Sent, first: &Sent) -> bool {
    sent.kind == WARM
        && sent.source_file == first.source_file
        && sent.run_index == first.run_index
        && sent.gpu_label == first.gpu_label
}

fn suggestion(mismatch: &Mismatch, fitting: &[&str], cycle: &[Sent]) -> Result<String> {
    let labels = match fitting {
        [] => format!("No label fits: add one to {}.", GPU_LABELS.path()),
        _ => format!("Labels that fit: {}.", fitting.join(", ")),
    };
    if cycle.is_empty() {
        let place = if mismatch.start.series_label.is_some() { SERIES.path() } else { "the file".into() };
        return Ok(format!("{labels} Correct the GPU in {place}, or the label's gpu_memory_gib."));
    }
    let label = fitting.first().copied().unwrap_or("LABEL");
    let note = format!("The worker logged {} GiB", mismatch.logged_gib);
    let log = mismatch.start.log_file.as_deref().unwrap_or_default();
    let mut rows = csv::Writer::from_writer(Vec::new());
    let keys = cycle.iter().filter_map(|sent| sent.endpoint_id.as_deref().zip(sent.request_ts_utc));
    for (endpoint, at) in keys.unique() {
        let at = at.to_rfc3339_opts(SecondsFormat::AutoSi, false);
        rows.write_record([endpoint, &at, label, "inferred", &note, log])?;
    }
    Ok(format!(
        "{labels} Add these rows to {} (endpoint_id, ts_utc, gpu_label, evidence, note, source), with the label of the \
         card that it was:\n{}",
        OVERRIDES.path(),
        String::from_utf8(rows.into_inner()?)?.trim_end()
    ))
}
