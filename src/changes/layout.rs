//! What `benchlake changes` prints.

use itertools::Itertools;

use super::find::{MIN_CHANGE, Timeline};
use super::row::{ChangeRow, Status};
use super::words::{self, signed};
use crate::document::{Document, TableColumn};
use crate::plan::words::{listed, name};
use crate::stats::steps::LASTING;
use crate::text::{count, percent};

/// A history with the rows of its changes.
pub struct Judged<'a> {
    pub timeline: Timeline<'a>,
    pub rows: Vec<ChangeRow>,
}

pub fn document(judged: &[Judged], min_change: f64) -> Document {
    let mut document = Document::default();
    let (long, short): (Vec<_>, Vec<_>) = judged.iter().partition(|one| one.timeline.is_long_enough);
    let (eventful, quiet): (Vec<&Judged>, Vec<&Judged>) =
        long.iter().partition(|one| !one.rows.is_empty() || !cautions(&one.timeline).is_empty());
    for one in eventful.iter().sorted_by_key(|one| !one.rows.iter().any(ChangeRow::is_open_regression)) {
        section(&mut document, one);
    }
    if !quiet.is_empty() {
        let named = quiet.iter().map(|one| format!("{} ({})", one.timeline.history.title(), span(&one.timeline)));
        document.paragraph(format!("No lasting change in {}.", listed(&named.collect_vec())));
    }
    if !short.is_empty() {
        let most = short.iter().map(|one| one.timeline.nights.len()).max().unwrap_or(0);
        let titles = short.iter().map(|one| one.timeline.history.title()).collect_vec();
        document.paragraph(format!(
            "Not judged, with at most {}: {}. It takes {} commits or dates at one load. Runs are placed by the tag \
             `commit`, by their time, or by a date in their path. If `benchlake systems` takes each night for a \
             system, give them all one tag `system`.",
            count(most as u64, "night"),
            titles.iter().take(3).join("; ") + &more(titles.len().saturating_sub(3)),
            2 * LASTING
        ));
    }
    document.conclusion(conclusion(&long, min_change));
    document
}

fn more(how_many: usize) -> String {
    if how_many == 0 { String::new() } else { format!("; and {how_many} more") }
}

fn span(timeline: &Timeline) -> String {
    let (first, last) = (&timeline.nights[0], &timeline.nights[timeline.nights.len() - 1]);
    let nights = count(timeline.nights.len() as u64, "night");
    format!("{nights}, {} to {}", name(&first.name_beside(last)), name(&last.name_beside(first)))
}

fn section(document: &mut Document, Judged { timeline, rows }: &Judged) {
    document.heading(timeline.history.title());
    document.paragraph(format!("{}.", span(timeline)));
    let column = |cell: fn(&ChangeRow) -> Option<String>| rows.iter().map(cell);
    document.table(vec![
        TableColumn::text("last before", column(|row| Some(name(&row.last_before)))),
        TableColumn::text("first after", column(|row| Some(name(&row.first_after)))),
        TableColumn::names("metric", column(|row| Some(row.measured().in_words()))),
        TableColumn::figures("change", column(|row| Some(signed(row.measured(), row.change)))),
        TableColumn::figures("95% interval", column(ChangeRow::interval)),
        TableColumn::text("verdict", column(|row| Some(verdict(row)))),
    ]);
    let mut notes = Vec::new();
    for event in ChangeRow::events(rows) {
        let told = format!("{}: {}", name(&event[0].first_after), words::evidence(&event));
        notes.push([told].into_iter().chain(words::doubt(&event)).chain(how_to_accept(event[0])).join(" "));
    }
    notes.extend(cautions(timeline));
    document.list(notes);
}

fn how_to_accept(row: &ChangeRow) -> Option<String> {
    let line = row.source_line.filter(|&line| line > 1).map(|line| format!(", the line {line}")).unwrap_or_default();
    row.is_open_regression().then(|| {
        let (rule, file) = (MIN_CHANGE.rule, &row.source_file);
        format!("To accept it, give seeds/accepted_findings.csv the rule {rule}, the file {file}{line} and a reason.")
    })
}

fn verdict(row: &ChangeRow) -> String {
    match &row.recovered_at {
        Some(night) => format!("recovered at {}", name(night)),
        None if row.status == Status::Accepted => "accepted".into(),
        None => row.direction.to_string(),
    }
}

/// What a reader should know beside a history's changes, or their absence.
pub fn cautions(timeline: &Timeline) -> Vec<String> {
    let mut cautions = Vec::new();
    for suspicion in &timeline.suspicions {
        let nights = if suspicion.n_nights == 1 { "night".into() } else { count(suspicion.n_nights as u64, "night") };
        cautions.push(format!(
            "Too early to call: {} is {} on the latest {nights}. It is a change once it has lasted {LASTING}.",
            suspicion.metric.in_words(),
            signed(suspicion.metric, suspicion.size)
        ));
    }
    let observations = &timeline.history.observations;
    let unit = timeline.history.kind.unit();
    let n_unsound = observations.iter().filter(|one| !one.is_sound).count();
    if n_unsound > 0 {
        cautions
            .push(format!("Of {} that did not do the work, only the failures count.", count(n_unsound as u64, unit)));
    }
    let n_placed: usize = timeline.nights.iter().map(|night| night.observations.len()).sum();
    if n_placed < observations.len() {
        cautions.push(format!(
            "Left out, with no commit or date: {}.",
            count((observations.len() - n_placed) as u64, unit)
        ));
    }
    if timeline.nights.iter().any(|night| night.start().is_none()) {
        cautions.push("Commits that have no date are taken in the order of their paths and lines.".into());
    }
    cautions
}

fn conclusion(judged: &[&Judged], min_change: f64) -> String {
    if judged.is_empty() {
        return "Nothing here has a history that is long enough to judge. To judge two versions, use `benchlake compare`.".into();
    }
    let events = judged.iter().flat_map(|one| ChangeRow::events(&one.rows));
    let open = events.filter(|event| event[0].is_open_regression()).collect_vec();
    let Some(latest) = open.iter().max_by_key(|event| event[0].first_after_utc) else {
        return format!("No regression of {} or more stands.", percent(min_change));
    };
    let which = match open.len() {
        1 => "One regression stands,".into(),
        many => format!("{many} regressions stand. The latest is"),
    };
    format!("{which} in {}: {}", latest[0].subject(), words::event(latest))
}
