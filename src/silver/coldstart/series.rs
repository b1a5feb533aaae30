//! The requests of cold-start series, and `silver_coldstart_phases`.

use std::collections::BTreeMap;

use anyhow::Result;

use super::corrections::{Correction, Proposal};
use super::requests::{COLD, Request, WARM, Writer};
use super::systems::Systems;
use crate::formats::coldstart::series::{SeriesRequest, SeriesRow, SeriesRunRow};
use crate::seeds::coldstart::{RUN_NOTES, RunNote};
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, Text, table, view};

table! {
    /// One row per phase that the harness timed within a request. Phases overlap, so they must not be added up.
    pub struct Phase in "silver_coldstart_phases", Whole, key(request_id, phase) {
        /// The request's row in `silver_coldstart_requests`.
        request_id: i64,
        /// The series' label.
        series_label: Option<Text>,
        /// The run of the series.
        run_index: i64,
        /// `cold` or `warm`.
        kind: Text,
        /// The harness's name for the phase.
        phase: Text,
        /// How long it took.
        duration_s: Option<f64>,
        /// The file's path in the landing.
        source_file: Text,
        /// The sha256 of that version of the landed file.
        source_sha256: Text,
        /// The line on which the request starts.
        source_line: i64,
    }
}

view! { struct Series of SeriesRow { label: Option<Text>, endpoint: Option<Text>, max_tokens: Option<i64> } }
view! { struct RunPlace of SeriesRunRow { run_index: i64, source_line: i64 } }

/// By path and sha256.
type SeriesByFile = BTreeMap<(Text, Text), Series>;

fn file_key(file: &SourceFile) -> (Text, Text) {
    (file.path.clone(), file.sha256.clone())
}

pub(super) fn write(inputs: &Inputs, systems: &Systems, writer: &mut Writer) -> Result<()> {
    let mut all_series = SeriesByFile::new();
    inputs.scan_files::<Series>(|file, rows| {
        all_series.extend(rows.map(|series| (file_key(file), series)));
        Ok(())
    })?;
    let notes = run_notes(inputs, &all_series, writer.output)?;
    inputs.scan_files::<SeriesRunRow>(|file, runs| {
        let Some(series) = all_series.get(&file_key(file)) else { return Ok(()) };
        let system = systems.of_series(file, series.label.as_ref());
        for run in runs {
            let mut shared = Request {
                endpoint_id: series.endpoint.clone(),
                max_tokens: series.max_tokens,
                run_index: Some(run.run_index),
                ..system.clone()
            };
            if let Some(note) = series.label.clone().and_then(|label| notes.get(&(label, run.run_index))) {
                (shared.host_state, shared.host_state_evidence) = (note.value.clone(), note.evidence.clone());
            }
            let requests = [(COLD, run.cold_json, run.cold_line), (WARM, run.warm_json, run.warm_line)];
            for (index, (kind, json, line)) in (0..).zip(requests) {
                // Bronze has already reported a request that cannot be read.
                if let Some(Ok(measured)) = json.as_deref().map(SeriesRequest::parse) {
                    let source_line = line.unwrap_or(run.source_line);
                    push(Request { kind, request_index: Some(index), source_line, ..shared.clone() }, measured, writer);
                }
            }
        }
        Ok(())
    })
}

fn push(placed: Request, measured: SeriesRequest, writer: &mut Writer) {
    let mut request = Request {
        request_ts_utc: measured.submitted_at,
        ok: measured.ok,
        status: measured.status,
        delay_ms: measured.delay_ms,
        exec_ms: measured.exec_ms,
        wall_ms: measured.wall_ms,
        worker_id: measured.worker_id,
        flashboot_resume_recorded: measured.flashboot_resume,
        error: measured.error,
        ..placed
    };
    writer.push(&mut request);
    for (phase, duration_s) in measured.phases_s {
        writer.output.push(&Phase {
            request_id: request.request_id,
            series_label: request.series_label.clone(),
            run_index: request.run_index.unwrap_or_default(),
            kind: request.kind.clone(),
            phase,
            duration_s,
            source_file: request.source_file.clone(),
            source_sha256: request.source_sha256.clone(),
            source_line: request.source_line,
        });
    }
}

/// The run notes that apply, by series label and run.
fn run_notes(inputs: &Inputs, all: &SeriesByFile, output: &mut Output) -> Result<BTreeMap<(Text, i64), Correction>> {
    let mut proposals = BTreeMap::new();
    inputs.scan(|note: RunNote| {
        let mut proposal = Proposal::new(Correction {
            seed_file: RUN_NOTES.path().into(),
            seed_line: note.seed_line,
            subject: note.subject().into(),
            field: "host_state".into(),
            value: note.host_state,
            evidence: note.evidence,
            note: note.note,
            ..Correction::default()
        });
        // A label that differs only in case is a slip, not another series.
        let mut labels = all.values().filter_map(|series| series.label.as_ref());
        proposal.should_fit = labels.any(|label| label.eq_ignore_ascii_case(&note.series_label));
        proposals.insert((note.series_label, note.run_index), proposal);
    })?;
    inputs.scan_files::<RunPlace>(|file, runs| {
        let Some(label) = all.get(&file_key(file)).and_then(|series| series.label.as_ref()) else { return Ok(()) };
        for run in runs {
            if let Some(proposal) = proposals.get_mut(&(label.clone(), run.run_index)) {
                proposal.fit(file, run.source_line, None);
            }
        }
        Ok(())
    })?;
    Ok(proposals.into_iter().filter_map(|(run, proposal)| Some((run, proposal.settle(output)?))).collect())
}
