//! An explanation for people: the answer first, then what it rests on.

use itertools::Itertools;

use super::Explained;
use super::against::{Contrast, Difference};
use super::next_step::next_experiment;
use super::parts::{Part, time};
use super::verdict::{headline, hint, proof, ruled_out};
use crate::document::{Document, TableColumn};
use crate::gold::diagnosis::evidence::{EvidenceKind, RunEvidence};
use crate::gold::diagnosis::table::{Bottleneck, RunDiagnosis};
use crate::plan::words::{self, whole_percent};
use crate::silver::join::JoinedBy;
use crate::silver::loadtest::summaries::Summary;
use crate::stats::ratio;
use crate::text::number;

const DIFFERENCES_LISTED: usize = 20;

pub fn document(explained: &Explained, against: Option<&Explained>) -> Document {
    let mut document = Document::default();
    if let Some(other) = against {
        contrast(&mut document, &Contrast { run: explained, other });
    }
    let row = &explained.diagnosis;
    document.heading(format!("{} ({})", explained.title(), explained.file_name()));
    document.conclusion(headline(explained));
    for support in hint(row).filter(|_| row.bottleneck == Bottleneck::Unknown).into_iter().chain(proof(row)) {
        document.paragraph(support);
    }
    if against.is_none() {
        split(&mut document, row);
        let figures = [own_figures(explained.run), gpus(row)].into_iter().flatten().join(" ");
        if !figures.is_empty() {
            document.paragraph(figures);
        }
    }
    listed(&mut document, "Ruled out:", ruled_out(row));
    listed(&mut document, "Mind:", cautions(explained));
    document.conclusion(format!("Next: {}", next_experiment(explained)));
    listed(&mut document, "Read:", sources(explained));
    document
}

fn listed(document: &mut Document, title: &str, items: Vec<String>) {
    if !items.is_empty() {
        document.paragraph(title);
        document.list(items);
    }
}

fn contrast(document: &mut Document, contrast: &Contrast) {
    let Contrast { run, other } = contrast;
    document.heading(format!("{} against {}", run.title(), other.title()));
    document.conclusion(contrast.headline());
    document.table(contrast.table());
    let differences = contrast.differences();
    if differences.is_empty() {
        document.paragraph("Nothing that is known of their load, workload or system differs.");
    }
    let said = |Difference { what, run, against }: &Difference| {
        let value = |value: &Option<String>| value.as_deref().map_or("not given".into(), words::name);
        format!("{}: {}, against {}", words::name(what), value(run), value(against))
    };
    let more = differences.len().checked_sub(DIFFERENCES_LISTED).filter(|&more| more > 0);
    let more = more.map(|more| format!("{more} more, which --format json lists"));
    listed(document, "What differs:", differences.iter().take(DIFFERENCES_LISTED).map(said).chain(more).collect());
    document.paragraph(format!("The other is {}. {}", other.run.source_file, headline(other)));
}

fn split(document: &mut Document, row: &RunDiagnosis) {
    let parts = Part::known_in(&[row]);
    if parts.is_empty() {
        return;
    }
    let share = |part: &Part| Some(whole_percent(ratio(part.seconds(row)?, row.e2e_s_mean?)?));
    document.table(vec![
        TableColumn::names("part", parts.iter().map(|part| Some(part.name().into())).chain([Some("a request".into())])),
        TableColumn::figures("mean", parts.iter().map(|part| part.shown(row)).chain([row.e2e_s_mean.map(time)])),
        TableColumn::figures("share", parts.iter().map(share).chain([row.e2e_s_mean.map(|_| String::new())])),
    ]);
    if row.queue_s_estimate > Some(0.0) {
        document.paragraph("The server did not time the wait, so it is an estimate.");
    }
}

fn own_figures(run: &Summary) -> Option<String> {
    let offered = run.request_rate.map(|rate| format!(" of the {} offered", number(rate))).unwrap_or_default();
    let tokens =
        run.output_tok_s.map(|tok_s| format!(" and {} output tokens/s", words::tokens(tok_s))).unwrap_or_default();
    let achieved =
        run.requests_per_s.map(|rate| format!("It achieved {} requests/s{offered}{tokens}.", words::rate(rate)));
    let tail = run.ttft_ms_p99.map(|ms| format!(" ({} at p99)", time(ms / 1e3))).unwrap_or_default();
    let first = run.ttft_ms_p50.map(|ms| format!("the first token took {}{tail}", time(ms / 1e3)));
    let later = run.tpot_ms_p50.map(|ms| format!("each later token took {}", words::time(ms)));
    let medians = first.into_iter().chain(later).reduce(|a, b| format!("{a}, and {b}"));
    achieved
        .into_iter()
        .chain(medians.map(|medians| format!("At the median, {medians}.")))
        .reduce(|a, b| format!("{a} {b}"))
}

fn gpus(row: &RunDiagnosis) -> Option<String> {
    let (noun, verb, together) = if row.gpus.len() == 1 { ("GPU", "was", "") } else { ("GPUs", "were", " together") };
    let busy = row.gpu_utilization_mean.map(|share| format!("{verb} {} busy", whole_percent(share)));
    let memory = row.gpu_memory_used_mib_max.map(|mib| format!("used up to {:.1} GiB", mib / 1024.0));
    let energy = row.joules_per_output_token.map(|joules| format!(": {} J for each output token", words::rate(joules)));
    let power = row
        .gpu_power_w_mean
        .map(|watts| format!("drew {} W{together}{}", number(watts.round()), energy.unwrap_or_default()));
    let said = [busy, memory, power].into_iter().flatten().collect_vec();
    if said.is_empty() { None } else { Some(format!("{noun} {} {}.", words::listed(&row.gpus), words::listed(&said))) }
}

pub fn cautions(explained: &Explained) -> Vec<String> {
    const TO_LINK: &str = "`benchlake tag GLOB recording=NAME` on both says that they belong together.";
    let (row, mut cautions) = (&explained.diagnosis, explained.cautions.clone());
    if row.is_server_shared {
        cautions.push(
            "The server did much more than this run asked of it, so its figures are of other requests too.".into(),
        );
    }
    let has_server = explained.evidence.iter().any(|stretch| stretch.kind != EvidenceKind::Gpu);
    if explained.has_servers_nearby && !has_server && !explained.run.is_offline {
        cautions.push(format!(
            "There are logs or scrapes here, but none is surely this run's: their times, models or token counts differ \
             from its own, or two fit it alike. If two clocks differ, set [time_zones] in benchlake.toml. {TO_LINK}"
        ));
    }
    if explained.has_telemetry_nearby && row.gpus.is_empty() {
        cautions.push(
            "There is GPU telemetry here, but it is of another time or does not show which GPUs were this run's."
                .into(),
        );
    }
    cautions
}

fn sources(explained: &Explained) -> Vec<String> {
    let run = explained.run;
    // A log's boot goes without saying, if its later lines were read.
    let has_reports = explained.evidence.iter().any(|stretch| stretch.kind == EvidenceKind::Log);
    let of_kind = explained.evidence.chunk_by(|a, b| a.kind == b.kind);
    let of_kind = of_kind.filter(|stretches| !has_reports || stretches[0].kind != EvidenceKind::Boot).map(source);
    [format!("The run, {}: {}", run.run_id, run.source_file)].into_iter().chain(of_kind).collect()
}

fn source(stretches: &[RunEvidence]) -> String {
    let (first, last) = (&stretches[0], &stretches[stretches.len() - 1]);
    let lines = match (first.source_line, last.last_line) {
        (from, to) if from == to => format!("line {from}"),
        (from, to) => format!("lines {from} to {to}"),
    };
    let (what, place) = match first.kind {
        EvidenceKind::Boot => ("The server's boot", format!("{}, from {lines}", first.source_file)),
        EvidenceKind::Log => ("The server's log", format!("{}, {lines}", first.source_file)),
        EvidenceKind::Gpu => ("GPU telemetry", format!("{}, {lines}", first.source_file)),
        EvidenceKind::OneScrape => ("A scrape after the run", first.source_file.to_string()),
        EvidenceKind::Scrapes => ("Scrapes", format!("the last is in {}", last.source_file)),
    };
    let how = match first.joined_by {
        JoinedBy::Link => "by the tag recording",
        JoinedBy::Folder => "by its folder",
        JoinedBy::Time => "by its time",
    };
    format!("{what}, joined {how}: {place}")
}
