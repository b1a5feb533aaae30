//! The requests of cold-start series, and `silver_coldstart_phases`.

use std::collections::BTreeMap;
use std::hash::Hash;

use anyhow::Result;

use super::corrections::{Correction, Proposal};
use super::duplicates::{CopyRule, Duplicates};
use super::requests::{COLD, Request, WARM};
use super::systems::Systems;
use super::writer::RequestWriter;
use crate::formats::coldstart::series::{SeriesRequest, SeriesRow, SeriesRunRow};
use crate::lake::FileId;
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

view! { struct SeriesHeader of SeriesRow { label: Option<Text>, endpoint: Option<Text>, max_tokens: Option<i64> } }
view! { struct RunPlace of SeriesRunRow { run_index: i64, source_line: i64 } }

type SeriesByFile = BTreeMap<FileId, SeriesHeader>;
/// By series label and run.
type RunNotes = BTreeMap<(Text, i64), Correction>;

/// A series that is saved again, with more runs or in another layout, repeats its earlier runs.
struct SameRun<'a>(&'a SeriesByFile);

impl CopyRule for SameRun<'_> {
    type Row = SeriesRunRow;
    const WITHIN_A_FILE: bool = false;

    /// By its first request alone, since a save may come before the warm one.
    fn key(&self, file: &SourceFile, run: &SeriesRunRow) -> impl Hash {
        let series = self.0.get(&file.id())?;
        let first = readable(run.cold_json.as_deref()).or_else(|| readable(run.warm_json.as_deref()))?;
        let place = if first.submitted_at.is_some() { None } else { Some(run.run_index) };
        let measured = (first.delay_ms, first.exec_ms, first.wall_ms, first.worker_id);
        Some((series.label.clone(), series.endpoint.clone(), first.submitted_at, place, measured))
    }

    fn filled_cells(run: &SeriesRunRow) -> i64 {
        [&run.cold_json, &run.warm_json].into_iter().filter_map(|json| readable(json.as_deref())).count() as i64
    }
}

pub(super) fn write(inputs: &Inputs, systems: &Systems, writer: &mut RequestWriter) -> Result<()> {
    let mut all_series = SeriesByFile::new();
    inputs.scan_files::<SeriesHeader>(|file, rows| {
        all_series.extend(rows.map(|series| (file.id(), series)));
        Ok(())
    })?;
    let duplicates = Duplicates::find(inputs, &SameRun(&all_series))?;
    let notes = run_notes(inputs, &all_series, &duplicates, writer.output)?;
    duplicates.scan_kept::<SeriesRunRow>(inputs, |file, runs| {
        let Some(series) = all_series.get(&file.id()) else { return };
        let of_series = Request {
            endpoint_id: series.endpoint.clone(),
            max_tokens: series.max_tokens,
            ..systems.of_series(file, series.label.as_ref())
        };
        for run in runs {
            write_run(run, &of_series, &notes, writer);
        }
    })
}

fn write_run(run: SeriesRunRow, of_series: &Request, notes: &RunNotes, writer: &mut RequestWriter) {
    let mut of_run = Request { run_index: Some(run.run_index), ..of_series.clone() };
    if let Some(note) = of_series.series_label.clone().and_then(|label| notes.get(&(label, run.run_index))) {
        of_run.host_state = note.value.clone();
        of_run.host_state_evidence = note.evidence.clone();
    }
    if let Some(cold) = readable(run.cold_json.as_deref()) {
        let source_line = run.cold_line.unwrap_or(run.source_line);
        push(Request { kind: COLD, request_index: Some(0), source_line, ..of_run.clone() }, cold, writer);
    }
    if let Some(warm) = readable(run.warm_json.as_deref()) {
        let source_line = run.warm_line.unwrap_or(run.source_line);
        push(Request { kind: WARM, request_index: Some(1), source_line, ..of_run }, warm, writer);
    }
}

/// Bronze has already reported a request that cannot be read.
fn readable(json: Option<&str>) -> Option<SeriesRequest> {
    SeriesRequest::parse(json?).ok()
}

fn push(placed: Request, measured: SeriesRequest, writer: &mut RequestWriter) {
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

/// Those that apply.
fn run_notes(inputs: &Inputs, all: &SeriesByFile, duplicates: &Duplicates, output: &mut Output) -> Result<RunNotes> {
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
    duplicates.scan_kept::<RunPlace>(inputs, |file, runs| {
        let Some(label) = all.get(&file.id()).and_then(|series| series.label.as_ref()) else { return };
        for run in runs {
            if let Some(proposal) = proposals.get_mut(&(label.clone(), run.run_index)) {
                proposal.fit(file, run.source_line, None);
            }
        }
    })?;
    Ok(proposals.into_iter().filter_map(|(run, proposal)| Some((run, proposal.settle(output)?))).collect())
}
