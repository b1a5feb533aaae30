//! The rivals in rank order, by the figure that ranked them.

use itertools::Itertools;

use super::{ChartKind, Subject};
use crate::report::subjects::measure::Measure;
use crate::report::subjects::rivals::{Rival, Rivals, panel_of};
use crate::report::values::chart::{Bar, Chart, Plot, Row, Rows};

pub const CHART: ChartKind = ChartKind { file: Some("ranking.svg"), draw };

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Rivals(rivals) = subject else { return Vec::new() };
    let measure = Measure::of_basis(rivals.ranking);
    let rows = rivals
        .drawn
        .iter()
        .map(|rival| ranked(rivals, rival, measure).unwrap_or_else(|| unranked(rival)))
        .collect_vec();
    if rows.len() < 2 || rivals.ranking.ranked().is_empty() {
        return Vec::new();
    }
    let notes = [
        (true, "Each system at its best load."),
        (matches!(measure, Measure::Cost | Measure::Latency(_)), "Shorter is better."),
        (rows.iter().any(|row| row.range.is_some_and(|(low, high)| low < high)), "A whisker spans the repeats."),
        (
            rows.iter().flat_map(|row| &row.bars).any(|bar| bar.is_provisional),
            "A pale bar is of runs too short to judge.",
        ),
    ];
    let note = notes.iter().filter(|(applies, _)| *applies).map(|(_, note)| note).join(" ");
    vec![rivals.chart(measure.title(), note, Plot::Rows(Rows { axis: None, rows }))]
}

/// With the first words of why. The remarks below the ranking's table have the rest.
fn unranked(rival: &Rival) -> Row {
    let why = rival.candidate.why_unranked().unwrap_or_default();
    Row {
        name: rival.candidate.sweep.name(),
        detail: why.split(':').next().unwrap_or_default().into(),
        figure: "–".into(),
        labels: Some(rival.labels.clone()),
        ..Row::default()
    }
}

fn ranked(rivals: &Rivals, rival: &Rival, measure: Measure) -> Option<Row> {
    let (sweep, rank) = (&rival.candidate.sweep, rival.candidate.rank?);
    let best = sweep.best()?;
    let spread = measure.at(sweep, best)?;
    let bar = Bar {
        length: spread.mean,
        colour: rival.colour,
        part: None,
        is_provisional: sweep.is_provisional(),
        tip: rivals.tip(rival, best, &[measure]),
        link: Some(panel_of(best)),
    };
    Some(Row {
        name: format!("{rank}. {}", sweep.name()),
        detail: rival.hardware(),
        figure: measure.figure(spread.mean),
        colour: rival.colour,
        labels: Some(rival.labels.clone()),
        bars: vec![bar],
        range: Some((spread.low, spread.high)),
        ..Row::default()
    })
}
