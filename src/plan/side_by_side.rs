//! Rivals at the loads that they share with the first of them.

use std::collections::HashMap;

use itertools::Itertools;

use super::candidate::Candidate;
use super::load_point::{LoadPoint, Verdict};
use super::run::{Latency, Run};
use super::words;
use crate::document::{Document, TableColumn};

const LOADS_SHOWN: usize = 4;
const RIVALS_SHOWN: usize = 4;

/// What a group of rows shows.
#[derive(Clone, Copy)]
enum Measure {
    Rate,
    Output,
    Latency(Latency),
}

impl Measure {
    fn name(self) -> String {
        match self {
            Self::Rate => "requests/s".into(),
            Self::Output => "output tok/s".into(),
            Self::Latency(latency) => latency.in_words(),
        }
    }

    /// An unsound point's figures would flatter it.
    fn of(self, point: &LoadPoint) -> Option<f64> {
        match (self, &point.verdict) {
            (_, Verdict::Unsound { .. }) => None,
            (Self::Rate, _) => point.achieved(),
            (Self::Output, _) => point.mean(Run::output_tok_s),
            (Self::Latency(latency), _) => point.latency_ms(latency),
        }
    }

    fn cell(self, point: &LoadPoint, base: Option<f64>) -> Option<String> {
        if let Verdict::Unsound { .. } = point.verdict {
            return Some("not sound".into());
        }
        let value = self.of(point)?;
        let figure = match self {
            Self::Rate => words::rate(value),
            Self::Output => words::tokens(value),
            Self::Latency(_) => words::time(value),
        };
        Some(match base {
            Some(base) if base > 0.0 => format!("{figure} {:>6}", format!("({})", words::change(value / base - 1.0))),
            _ => figure,
        })
    }
}

struct Side<'r, 'a> {
    name: String,
    by_load: HashMap<&'r str, &'r LoadPoint<'a>>,
}

impl<'r, 'a> Side<'r, 'a> {
    fn of(candidate: &'r Candidate<'a>) -> Self {
        let points = candidate.sweep.points.iter();
        let by_load = points.filter_map(|point| Some((point.load.as_deref()?, point))).collect();
        Self { name: candidate.sweep.name(), by_load }
    }

    fn at(&self, base: &LoadPoint) -> Option<&'r LoadPoint<'a>> {
        self.by_load.get(base.load.as_deref()?).copied()
    }
}

pub fn add_to(document: &mut Document, candidates: &[Candidate], latencies: &[Latency], shows_all: bool) {
    // The leader, unless it ran no load that another did.
    let runs_of_load = candidates.iter().flat_map(|rival| &rival.sweep.points).counts_by(|point| &point.load);
    let is_shared = |point: &LoadPoint| point.load.is_some() && runs_of_load[&point.load] > 1;
    let Some(first) = candidates.iter().position(|rival| rival.sweep.points.iter().any(is_shared)) else {
        if candidates.len() > 1 {
            document.paragraph("The rivals share no load, so they cannot be set side by side.");
        }
        return;
    };
    let base = &candidates[first].sweep;
    let mut rivals = candidates[first + 1..].iter().map(Side::of).collect_vec();
    rivals.retain(|rival| base.points.iter().any(|point| rival.at(point).is_some()));
    let n_rivals = rivals.len();
    if !shows_all {
        rivals.truncate(RIVALS_SHOWN);
    }
    let shared = base.points.iter().filter(|point| rivals.iter().any(|rival| rival.at(point).is_some())).collect_vec();
    let loads = if shows_all { shared.clone() } else { some_of(&shared, base.best()) };

    let is_cut = loads.len() < shared.len() || rivals.len() < n_rivals;
    let which = match shared.len() {
        1 => "the one shared load".into(),
        all if loads.len() < all => format!("{} of {all} shared loads", loads.len()),
        _ => "the shared loads".into(),
    };
    let rest = if is_cut { " (-v shows all)" } else { "" };
    document.paragraph(format!("Side by side at {which}, with the change from {}{rest}:", base.name()));

    let lacks_rate = candidates.iter().any(|rival| rival.rank.is_some() && rival.lacks(Run::requests_per_s));
    let measures = [if lacks_rate { Measure::Output } else { Measure::Rate }]
        .into_iter()
        .chain(latencies.iter().copied().map(Measure::Latency));
    let rows = measures.cartesian_product(loads.iter().copied()).collect_vec();
    let group_names = rows.iter().enumerate().map(|(row, (measure, _))| match row % loads.len() {
        0 => Some(measure.name()),
        _ => Some(String::new()),
    });
    let mut columns = vec![
        TableColumn::names("", group_names),
        TableColumn::names("load", rows.iter().map(|(_, point)| Some(point.load_in_words().into()))),
        TableColumn::figures(base.name(), rows.iter().map(|(measure, point)| measure.cell(point, None))),
    ];
    for rival in &rivals {
        let cells = rows.iter().map(|(measure, point)| measure.cell(rival.at(point)?, measure.of(point)));
        columns.push(TableColumn::figures(&rival.name, cells));
    }
    document.table(columns);
}

/// Loads spread evenly from the lowest to the highest, with the best in place of the nearest inner one.
fn some_of<'r, 'a>(loads: &[&'r LoadPoint<'a>], best: Option<&LoadPoint<'a>>) -> Vec<&'r LoadPoint<'a>> {
    if loads.len() <= LOADS_SHOWN {
        return loads.to_vec();
    }
    let mut places = (0..LOADS_SHOWN).map(|step| step * (loads.len() - 1) / (LOADS_SHOWN - 1)).collect_vec();
    let place_of_best = best.and_then(|best| loads.iter().position(|point| point.load == best.load));
    if let Some(best) = place_of_best
        && !places.contains(&best)
        && let Some(nearest) = places[1..LOADS_SHOWN - 1].iter_mut().min_by_key(|place| place.abs_diff(best))
    {
        *nearest = best;
    }
    places.into_iter().map(|place| loads[place]).collect()
}
