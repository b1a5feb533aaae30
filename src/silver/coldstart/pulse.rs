//! The requests of Pulse cold-start files, and the warm-ups of its throughput files.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use anyhow::Result;
use smol_str::StrExt;

use super::boots::WARM_UP;
use super::corrections::{Correction, Proposal};
use super::duplicates::{Candidate, Duplicates};
use super::requests::{COLD, Request, WARM, Writer};
use super::systems::Systems;
use crate::formats::coldstart::pulse::{PulseColdstartRow, PulseThroughputRow, THROUGHPUT, is_completed};
use crate::seeds::coldstart::{GPU_LABELS, OVERRIDES, RequestOverride};
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, Text, Time, view};

view! {
    struct Identity of PulseColdstartRow {
        ts_utc: Option<Time>, endpoint_id: Option<Text>, kind: Text, cycle: Option<i64>, req: Option<i64>,
        delay_ms: Option<i64>, exec_ms: Option<i64>, n_filled_cells: i64,
    }
}

impl Candidate for Identity {
    const REPEATS_WITHIN_A_FILE: bool = true;

    fn key(&self) -> impl Hash {
        let kind = self.kind.to_ascii_lowercase_smolstr();
        (self.ts_utc, &self.endpoint_id, kind, self.cycle, self.req, self.delay_ms, self.exec_ms)
    }

    fn filled_cells(&self) -> i64 {
        self.n_filled_cells
    }
}

view! {
    struct Place of PulseColdstartRow { source_line: i64, ts_utc: Option<Time>, endpoint_id: Option<Text>, gpu: Option<Text> }
}

view! {
    struct Measured of PulseColdstartRow {
        source_line: i64, ts_utc: Option<Time>, endpoint_id: Option<Text>, gpu: Option<Text>, model: Option<Text>,
        kind: Text, cycle: Option<i64>, req: Option<i64>, wall_ms: Option<i64>, delay_ms: Option<i64>,
        exec_ms: Option<i64>, status: Option<Text>, prompt_tokens: Option<i64>, completion_tokens: Option<i64>,
        error: Option<Text>,
    }
}

/// By endpoint, then by instant.
type ByRequest<T> = BTreeMap<Text, BTreeMap<Time, T>>;

pub(super) fn write(inputs: &Inputs, systems: &Systems, writer: &mut Writer) -> Result<()> {
    let duplicates = Duplicates::find::<Identity>(inputs)?;
    let warm_ups = warm_ups(inputs)?;
    let overrides = overrides(inputs, &duplicates, &warm_ups, systems, writer.output)?;
    let mut keep = duplicates.keeper();
    inputs.scan_files::<Measured>(|file, rows| {
        let mut builder = Builder::new(file, systems, &overrides);
        let mut first_of_odd_kind = None;
        for row in rows.filter(|_| keep()) {
            let request = builder.request(row);
            if first_of_odd_kind.is_none() && ![COLD, WARM, WARM_UP].contains(&request.kind) {
                first_of_odd_kind = Some((request.source_line as u64, request.kind.clone()));
            }
            writer.push(request);
        }
        if let Some((line, kind)) = first_of_odd_kind {
            let cause =
                format!("kind `{kind:.40}` is neither cold nor warm, so such requests are not in those figures");
            writer.output.warning(&file.path, Some(line), cause);
        }
        Ok(())
    })?;
    for (file, row) in warm_ups {
        let request = Builder::new(file, systems, &overrides).request(row).clone();
        writer.push_if_boot(&Request { source: THROUGHPUT.dataset.into(), ..request }, None);
    }
    Ok(())
}

/// Turns a file's rows into requests. Neighbouring rows mostly share their system, so it is looked up when it changes.
struct Builder<'a> {
    file: &'a SourceFile,
    systems: &'a Systems<'a>,
    overrides: &'a ByRequest<Correction>,
    model_and_label: Option<(Option<Text>, Option<Text>)>,
    request: Request,
}

impl<'a> Builder<'a> {
    fn new(file: &'a SourceFile, systems: &'a Systems, overrides: &'a ByRequest<Correction>) -> Self {
        Self { file, systems, overrides, model_and_label: None, request: Request::default() }
    }

    fn request(&mut self, row: Measured) -> &mut Request {
        let correction = row.endpoint_id.as_ref().and_then(|id| self.overrides.get(id)?.get(&row.ts_utc?));
        let system = (row.model, correction.map(|correction| correction.value.clone()).or_else(|| row.gpu.clone()));
        if self.model_and_label.as_ref() != Some(&system) {
            self.request = self.systems.of_pulse(self.file, system.0.clone(), system.1.clone());
            self.model_and_label = Some(system);
        }
        let request = &mut self.request;
        request.gpu_label_raw = row.gpu;
        request.gpu_label_evidence = correction.map(|seed| seed.evidence.clone().unwrap_or("not given".into()));
        request.kind = row.kind.to_ascii_lowercase_smolstr();
        request.endpoint_id = row.endpoint_id;
        request.run_index = row.cycle;
        request.request_index = row.req;
        request.request_ts_utc = row.ts_utc;
        request.ok = is_completed(row.status.as_deref());
        request.status = row.status;
        request.delay_ms = row.delay_ms;
        request.exec_ms = row.exec_ms;
        request.wall_ms = row.wall_ms;
        request.prompt_tokens = row.prompt_tokens;
        request.completion_tokens = row.completion_tokens;
        request.error = row.error.filter(|error| error != "\"\"");
        request.source_line = row.source_line;
        request
    }
}

/// There is one per throughput run. A later request of the run may wait long without a boot, behind the others.
fn warm_ups(inputs: &Inputs) -> Result<Vec<(&SourceFile, Measured)>> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    inputs.scan_files::<PulseThroughputRow>(|file, rows| {
        let Some(file) = inputs.files.get(&file.id()) else { return Ok(()) };
        for row in rows.filter(|row| row.req.is_some_and(|req| req < 0)) {
            if seen.insert((row.ts_utc, row.endpoint_id.clone(), row.delay_ms, row.exec_ms)) {
                found.push((file, as_measured(row)));
            }
        }
        Ok(())
    })?;
    Ok(found)
}

fn as_measured(row: PulseThroughputRow) -> Measured {
    Measured {
        source_line: row.source_line,
        ts_utc: row.ts_utc,
        endpoint_id: row.endpoint_id,
        gpu: row.gpu,
        model: row.model,
        kind: WARM_UP,
        cycle: None,
        req: row.req,
        wall_ms: row.wall_ms,
        delay_ms: row.delay_ms,
        exec_ms: row.exec_ms,
        status: row.status,
        prompt_tokens: row.prompt_tokens,
        completion_tokens: row.completion_tokens,
        error: row.error,
    }
}

/// The overrides that apply.
fn overrides(
    inputs: &Inputs,
    duplicates: &Duplicates,
    warm_ups: &[(&SourceFile, Measured)],
    systems: &Systems,
    output: &mut Output,
) -> Result<ByRequest<Correction>> {
    let mut proposals = proposed_overrides(inputs)?;
    if proposals.is_empty() {
        return Ok(ByRequest::new());
    }
    let mut try_on = |file: &SourceFile, place: Place| {
        let Some(of_endpoint) = place.endpoint_id.and_then(|id| proposals.get_mut(&id)) else { return };
        if of_endpoint.first_key_value().is_some_and(|(_, first)| !first.should_fit) {
            of_endpoint.values_mut().for_each(|proposal| proposal.should_fit = true);
        }
        if let Some(proposal) = place.ts_utc.and_then(|instant| of_endpoint.get_mut(&instant)) {
            proposal.fit(file, place.source_line, place.gpu);
        }
    };
    let mut keep = duplicates.keeper();
    inputs.scan_files::<Place>(|file, rows| {
        rows.filter(|_| keep()).for_each(|place| try_on(file, place));
        Ok(())
    })?;
    for (file, Measured { source_line, ts_utc, endpoint_id, gpu, .. }) in warm_ups.iter().cloned() {
        try_on(file, Place { source_line, ts_utc, endpoint_id, gpu });
    }

    let mut applied = ByRequest::new();
    for (endpoint, of_endpoint) in proposals {
        for (instant, proposal) in of_endpoint {
            let Some(correction) = proposal.settle(output) else { continue };
            if !systems.knows_gpu_label(&correction.value) {
                let cause = format!("{} has no row in {}, so no card or price", correction.value, GPU_LABELS.path());
                output.warning(&correction.seed_file, u64::try_from(correction.seed_line).ok(), cause);
            }
            applied.entry(endpoint.clone()).or_default().insert(instant, correction);
        }
    }
    Ok(applied)
}

fn proposed_overrides(inputs: &Inputs) -> Result<ByRequest<Proposal>> {
    let mut proposals = ByRequest::new();
    inputs.scan(|seed: RequestOverride| {
        let proposal = Proposal::new(Correction {
            seed_file: OVERRIDES.path().into(),
            seed_line: seed.seed_line,
            subject: seed.subject().into(),
            field: "gpu_label".into(),
            value: seed.gpu_label,
            evidence: seed.evidence,
            note: seed.note,
            ..Correction::default()
        });
        proposals.entry(seed.endpoint_id).or_default().insert(seed.ts_utc, proposal);
    })?;
    Ok(proposals)
}
