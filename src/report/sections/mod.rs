//! What the report says about each kind of source. It groups, ranks and judges nothing: `plan`, `changes` and gold do.

mod coldstart;
mod findings;
mod health;
mod loadtest;
mod logs;
mod models;
mod runs;
mod server;
mod startup;
mod trends;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::Report;
use super::sources::Sources;
use super::subjects::cold_starts;
use super::tables::Shown;
use super::values::{Answer, Block, Content, Fold, Line, Section};
use crate::plan::run::Run;

/// In the report's order. One with nothing to say is left out.
const TOPICS: &[&Topic] = &[
    &loadtest::LOAD_TESTS,
    &trends::TRENDS,
    &coldstart::COLD_STARTS,
    &logs::ANATOMY,
    &logs::BOOTS,
    &startup::STARTUP,
    &server::SERVERS,
    &server::GATEWAYS,
    &coldstart::SCORING,
    &findings::FINDINGS,
    &models::MODELS,
    &health::CORRECTIONS,
    &health::HEALTH,
];

struct Topic {
    title: &'static str,
    /// However much data there is, what it tells is bounded.
    tell: fn(&Sources) -> Result<Told>,
    /// They follow what it tells, folded away.
    tables: &'static [Shown],
}

#[derive(Default)]
struct Told {
    /// Its best first. Few get a place in the summary, so the blocks say as much.
    answers: Vec<Answer>,
    /// How much was measured, such as "96 runs of 4 systems".
    scope: Option<String>,
    alerts: Vec<Line>,
    blocks: Vec<Block>,
    panels: Vec<Fold>,
}

impl Told {
    /// A section that opens with its answer's sentence.
    fn answering(answer: Option<Answer>) -> Self {
        let blocks = answer.iter().map(|answer| Block::Paragraph(Line::of(&answer.sentence))).collect();
        Self { answers: Vec::from_iter(answer), blocks, ..Self::default() }
    }
}

impl Topic {
    fn told(&self, sources: &Sources) -> Result<Told> {
        let tables = || self.tables.par_iter().map(|shown| shown.measurements(sources)).collect::<Result<Vec<_>>>();
        let (told, tables) = rayon::join(|| (self.tell)(sources), tables);
        let mut told = told?;
        told.blocks.retain(|block| !block.is_empty());
        told.blocks.extend(tables?.into_iter().flatten());
        Ok(told)
    }
}

pub fn content(report: &Report) -> Result<Content> {
    let (runs, cold_starts) = rayon::join(|| Run::all(report.inputs), || cold_starts::all(report.inputs));
    let (runs, cold_starts) = (runs?, cold_starts?);
    let sources = Sources::new(report, &runs, &cold_starts);
    let all: Vec<Told> = TOPICS.par_iter().map(|topic| topic.told(&sources)).collect::<Result<_>>()?;

    let scope = all.iter().filter_map(|told| told.scope.as_deref()).join(" · ");
    let (mut answers, mut alerts, mut sections, mut panels) = (Vec::new(), Vec::new(), Vec::new(), Vec::new());
    for (topic, told) in TOPICS.iter().zip(all) {
        answers.push(told.answers);
        alerts.extend(told.alerts);
        panels.extend(told.panels);
        if !told.blocks.is_empty() {
            sections.push(Section { title: topic.title, blocks: told.blocks });
        }
    }
    let answers = Answer::summary(answers);
    if answers.is_empty() {
        alerts.insert(0, Line::of("The files that count give no headline figure."));
    }
    let footer = Line::prose(&format!(
        "In the tables, – means unknown. Times are UTC. Digest of the inputs: `{}`. `benchlake verify` rebuilds this \
         report from them and compares every byte.",
        report.inputs_digest
    ));
    Ok(Content { title: report.title.into(), scope, answers, alerts, sections, panels, footer })
}
