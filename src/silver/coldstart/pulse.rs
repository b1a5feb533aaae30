//! The requests of Pulse cold-start files, and the warm-ups of its throughput files.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::Hash;

use anyhow::Result;
use smol_str::StrExt;

use super::boots::WARM_UP;
use super::corrections::{Correction, Proposal};
use super::duplicates::{CopyRule, Duplicates};
use super::requests::{COLD, Request, WARM};
use super::systems::Systems;
use super::writer::RequestWriter;
use crate::formats::coldstart::pulse::{PulseColdstartRow, PulseThroughputRow, THROUGHPUT, is_completed};
use crate::seeds::coldstart::{GPU_LABELS, OVERRIDES, RequestOverride};
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, Text, Time, view};

view! {
    struct RequestIdentity of PulseColdstartRow {
        ts_utc: Option<Time>, endpoint_id: Option<Text>, kind: Text, cycle: Option<i64>, req: Option<i64>,
        delay_ms: Option<i64>, exec_ms: Option<i64>, n_filled_cells: i64,
    }
}

struct SameRequest;

impl CopyRule for SameRequest {
    type Row = RequestIdentity;
    const WITHIN_A_FILE: bool = true;

    fn key(&self, _: &SourceFile, row: &RequestIdentity) -> impl Hash {
        let kind = row.kind.to_ascii_lowercase_smolstr();
        (row.ts_utc, &row.endpoint_id, kind, row.cycle, row.req, row.delay_ms, row.exec_ms)
    }

    fn filled_cells(row: &RequestIdentity) -> i64 {
        row.n_filled_cells
    }
}

view! {
    struct RequestPlace of PulseColdstartRow { source_line: i64, ts_utc: Option<Time>, endpoint_id: Option<Text>, gpu: Option<Text> }
}

view! {
    struct PulseRequest of PulseColdstartRow {
        source_line: i64, ts_utc: Option<Time>, endpoint_id: Option<Text>, gpu: Option<Text>, model: Option<Text>,
        kind: Text, cycle: Option<i64>, req: Option<i64>, wall_ms: Option<i64>, delay_ms: Option<i64>,
        exec_ms: Option<i64>, status: Option<Text>, prompt_tokens: Option<i64>, completion_tokens: Option<i64>,
        error: Option<Text>,
    }
}

/// By endpoint, then by instant.
type ByRequest<T> = BTreeMap<Text, BTreeMap<Time, T>>;

pub(super) fn write(inputs: &Inputs, systems: &Systems, writer: &mut RequestWriter) -> Result<()> {
    let duplicates = Duplicates::find(inputs, &SameRequest)?;
    let warm_ups = warm_ups(inputs)?;
    let overrides = overrides(inputs, &duplicates, &warm_ups, systems, writer.output)?;
    duplicates
        .scan_kept(inputs, |file, rows| write_file(RequestBuilder::new(file, systems, &overrides), rows, writer))?;
    for WarmUp { file, row } in warm_ups {
        let request = RequestBuilder::new(file, systems, &overrides).request(row).clone();
        writer.push_if_boot(&Request { source: THROUGHPUT.dataset.into(), ..request }, None);
    }
    Ok(())
}

fn write_file(mut builder: RequestBuilder, rows: impl Iterator<Item = PulseRequest>, writer: &mut RequestWriter) {
    let mut has_warned = false;
    for row in rows {
        let request = builder.request(row);
        let kind = &request.kind;
        if !has_warned && ![COLD, WARM, WARM_UP].contains(kind) {
            has_warned = true;
            let cause =
                format!("kind `{kind:.40}` is neither cold nor warm, so such requests are not in those figures");
            writer.output.warning(&request.source_file, Some(request.source_line as u64), cause);
        }
        writer.push(request);
    }
}

/// What a row says of its system.
#[derive(PartialEq)]
struct ModelAndLabel {
    model: Option<Text>,
    gpu_label: Option<Text>,
}

/// Turns a file's rows into requests. Neighbouring rows mostly share their system, so it is looked up when it changes.
struct RequestBuilder<'a> {
    file: &'a SourceFile,
    systems: &'a Systems<'a>,
    overrides: &'a ByRequest<Correction>,
    looked_up: Option<ModelAndLabel>,
    request: Request,
}

impl<'a> RequestBuilder<'a> {
    fn new(file: &'a SourceFile, systems: &'a Systems, overrides: &'a ByRequest<Correction>) -> Self {
        Self { file, systems, overrides, looked_up: None, request: Request::default() }
    }

    fn correction_of(&self, row: &PulseRequest) -> Option<&'a Correction> {
        self.overrides.get(row.endpoint_id.as_ref()?)?.get(&row.ts_utc?)
    }

    fn request(&mut self, row: PulseRequest) -> &mut Request {
        let correction = self.correction_of(&row);
        let gpu_label = match correction {
            Some(correction) => Some(correction.value.clone()),
            None => row.gpu.clone(),
        };
        let system = ModelAndLabel { model: row.model, gpu_label };
        if self.looked_up.as_ref() != Some(&system) {
            self.request = self.systems.of_pulse(self.file, system.model.clone(), system.gpu_label.clone());
            self.looked_up = Some(system);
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

struct WarmUp<'a> {
    file: &'a SourceFile,
    row: PulseRequest,
}

/// There is one per throughput run. A later request of the run may wait long without a boot, behind the others.
fn warm_ups(inputs: &Inputs) -> Result<Vec<WarmUp<'_>>> {
    let (mut found, mut seen) = (Vec::new(), BTreeSet::new());
    inputs.scan_files::<PulseThroughputRow>(|file, rows| {
        let Some(file) = inputs.files.get(&file.id()) else { return Ok(()) };
        for row in rows.filter(|row| row.req.is_some_and(|req| req < 0)) {
            if seen.insert((row.ts_utc, row.endpoint_id.clone(), row.delay_ms, row.exec_ms)) {
                found.push(WarmUp { file, row: as_request(row) });
            }
        }
        Ok(())
    })?;
    Ok(found)
}

fn as_request(row: PulseThroughputRow) -> PulseRequest {
    PulseRequest {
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
    warm_ups: &[WarmUp],
    systems: &Systems,
    output: &mut Output,
) -> Result<ByRequest<Correction>> {
    let mut proposals = proposed_overrides(inputs)?;
    if proposals.is_empty() {
        return Ok(ByRequest::new());
    }
    duplicates.scan_kept::<RequestPlace>(inputs, |file, places| {
        for place in places {
            try_proposals(&mut proposals, file, place);
        }
    })?;
    for warm_up in warm_ups {
        let PulseRequest { source_line, ts_utc, endpoint_id, gpu, .. } = warm_up.row.clone();
        try_proposals(&mut proposals, warm_up.file, RequestPlace { source_line, ts_utc, endpoint_id, gpu });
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

fn try_proposals(proposals: &mut ByRequest<Proposal>, file: &SourceFile, place: RequestPlace) {
    let Some(of_endpoint) = place.endpoint_id.and_then(|id| proposals.get_mut(&id)) else { return };
    let is_first_of_endpoint = of_endpoint.values().next().is_some_and(|proposal| !proposal.should_fit);
    if is_first_of_endpoint {
        for proposal in of_endpoint.values_mut() {
            proposal.should_fit = true;
        }
    }
    if let Some(proposal) = place.ts_utc.and_then(|instant| of_endpoint.get_mut(&instant)) {
        proposal.fit(file, place.source_line, place.gpu);
    }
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
