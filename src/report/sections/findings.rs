//! What to distrust: the findings, worst first.

use std::cmp::Reverse;

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::changes::MIN_CHANGE;
use crate::findings::FindingRow;
use crate::report::sources::Sources;
use crate::report::values::chart::{Bar, Chart, GREY, Plot, Row, Rows};
use crate::report::values::{Answer, Block, Finding, Fold, Line, Weight, capitalised, slug};
use crate::text::{abridged, count, number};

pub const FINDINGS: Topic = Topic { title: "Findings", tell, tables: &[] };

/// They are shared evenly, and each kind gets one, so that one rule's many findings do not hide another's.
const SHOWN: usize = 12;
/// As are these.
const FOLDED: usize = 150;
const MAX_SENTENCE_CHARS: usize = 300;
const INFO: &str = "info";

/// The findings of one rule and severity.
struct Kind {
    /// At least one.
    first: Vec<FindingRow>,
    total: u64,
}

impl Kind {
    fn severity(&self) -> &str {
        &self.first[0].severity
    }
}

/// The worst first.
fn kinds(sources: &Sources) -> Result<Vec<Kind>> {
    let mut kinds: Vec<Kind> = Vec::new();
    sources.inputs.scan(|finding: FindingRow| {
        match kinds.iter_mut().find(|kind| kind.first[0].rule == finding.rule && kind.severity() == finding.severity) {
            Some(kind) => {
                kind.total += 1;
                kind.first.extend(Some(finding).filter(|_| kind.total <= FOLDED as u64));
            }
            None => kinds.push(Kind { first: vec![finding], total: 1 }),
        }
    })?;
    Ok(kinds)
}

fn tell(sources: &Sources) -> Result<Told> {
    let kinds = kinds(sources)?;
    if kinds.is_empty() {
        return Ok(Told::default());
    }
    let (shown_each, folded_each) = ((SHOWN / kinds.len()).clamp(1, 3), FOLDED / kinds.len());
    let shown = kinds.iter().flat_map(|kind| kind.first.iter().take(shown_each)).map(block).collect_vec();
    let folded =
        kinds.iter().flat_map(|kind| kind.first.iter().skip(shown_each).take(folded_each)).map(block).collect_vec();
    let n_others = kinds.iter().map(|kind| kind.total).sum::<u64>() - shown.len() as u64;
    let all = tally(&kinds.iter().collect_vec());

    let mut told = Told::default();
    // A change is no reason to doubt a figure, and has an answer of its own.
    told.answers.extend(answer(&kinds.iter().filter(|kind| kind.first[0].rule != MIN_CHANGE.rule).collect_vec()));
    if told.answers.is_empty() {
        told.alerts.push(Line::default().link(FINDINGS.title, slug(FINDINGS.title)).text(format!(": {all}.")));
    }
    let mut opening =
        Line::of(format!("{all}. An error means that a figure is wrong, and a warning that it may mislead."));
    if n_others > 0 {
        opening = opening.text(" These are the first of each kind. All: ").query("SELECT * FROM gold_findings");
    }
    told.blocks.extend([Block::Paragraph(opening)].into_iter().chain(shown));
    if !folded.is_empty() {
        let cut = if n_others > folded.len() as u64 { format!("{} of ", folded.len()) } else { String::new() };
        let (title, gist) = ("More findings".into(), format!("{cut}{}", number(n_others as f64)));
        let more = Fold { id: "more-findings".into(), title, gist, is_open: false, blocks: folded };
        told.blocks.push(Block::OnPage(Box::new(Block::Detail(more))));
    }
    Ok(told)
}

/// "1 error, 2 warnings, 5 for information".
fn tally(kinds: &[&Kind]) -> String {
    let said = |alike: &[&Kind]| {
        let total = alike.iter().map(|kind| kind.total).sum();
        match alike[0].severity() {
            INFO => format!("{} for information", number(total as f64)),
            noun => count(total, noun),
        }
    };
    kinds.chunk_by(|a, b| a.severity() == b.severity()).map(said).join(", ")
}

/// `None` if nothing is worse than information.
fn answer(kinds: &[&Kind]) -> Option<Answer> {
    let worst = &kinds.first().filter(|kind| kind.severity() != INFO)?.first[0];
    let (gravest, lesser) = kinds.split_at(kinds.partition_point(|kind| kind.severity() == worst.severity));
    let total: u64 = gravest.iter().map(|kind| kind.total).sum();
    let row = |kind: &&Kind| Row {
        name: capitalised(&kind.first[0].rule.replace('_', " ")),
        detail: kind.severity().into(),
        figure: number(kind.total as f64),
        bars: vec![Bar { length: kind.total as f64, colour: GREY, ..Bar::default() }],
        ..Row::default()
    };
    let rows = gravest.iter().sorted_by_key(|kind| Reverse(kind.total)).chain(lesser).map(row).collect_vec();
    let to_do = worst.suggestion.lines().next().filter(|line| !line.ends_with(':') && !line.contains("gold_"));
    Some(Answer {
        weight: Weight::Doubt,
        question: "What to distrust",
        figure: number(total as f64),
        unit: format!("{}{}", worst.severity, if total == 1 { "" } else { "s" }),
        interval: (!lesser.is_empty()).then(|| format!("and {}", tally(lesser))),
        sentence: abridged(&worst.message, MAX_SENTENCE_CHARS),
        caution: to_do.map(|line| abridged(&line.replace('`', ""), MAX_SENTENCE_CHARS)),
        link: slug(FINDINGS.title),
        chart: (rows.len() > 1).then(|| Chart::new("By kind", "", Plot::Rows(Rows { axis: None, rows })).brief()),
        ..Answer::default()
    })
}

fn block(row: &FindingRow) -> Block {
    let line = row.source_line.map(|line| format!(", line {line}")).unwrap_or_default();
    let mut suggestion = row.suggestion.lines();
    Block::Finding(Finding {
        severity: row.severity.clone(),
        rule: row.rule.clone(),
        message: row.message.clone(),
        place: row.source_file.as_ref().map(|file| format!("{file}{line}")),
        details: vec![
            Line::of("Evidence: ").text(row.evidence.as_str()),
            Line::of("To do: ").advice(suggestion.next().unwrap_or_default()),
        ],
        to_paste: suggestion.map(String::from).collect(),
    })
}
