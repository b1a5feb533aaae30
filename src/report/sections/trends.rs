//! What got worse, and when: a view for each history, with the steps that `changes` found.

use std::cmp::Reverse;
use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::{Told, Topic};
use crate::changes::history::History;
use crate::changes::row::ChangeRow;
use crate::changes::{self, MIN_CHANGE, Timeline, layout, words};
use crate::digest;
use crate::plan::words::name;
use crate::report::charts::{self, Subject};
use crate::report::sources::Sources;
use crate::report::subjects::trend::Trend;
use crate::report::tables;
use crate::report::values::chart::Chart;
use crate::report::values::{Answer, Block, Described, Fold, Labels, Line, Weight, capitalised};
use crate::stats::steps::LASTING;
use crate::table::Text;
use crate::text::{count, number, percent};

pub const TRENDS: Topic = Topic { title: "Trends", tell, tables: tables::loadtest::CHANGES };

const MAX_VIEWS: usize = 6;
const EVENTS_LISTED: usize = 6;

fn tell(sources: &Sources) -> Result<Told> {
    let (histories, rows) = (changes::usual_histories(sources.inputs)?, sources.inputs.rows::<ChangeRow>()?);
    let of_history = rows.chunk_by(|a, b| key_of(a) == key_of(b));
    let rows_of: HashMap<_, _> = of_history.map(|rows| (key_of(&rows[0]), rows)).collect();
    let with_rows = histories.iter().filter(|history| is_a_trend(history)).map(|history| {
        let key = (history.kind.key().into(), history.system_id.clone(), history.workload.clone());
        (history, rows_of.get(&key).copied().unwrap_or_default())
    });
    let mut all = with_rows.collect_vec();
    all.sort_by_cached_key(|(history, rows)| {
        let regressed = rows.iter().filter(|row| row.is_open_regression()).map(|row| row.first_after_utc).max();
        Reverse((regressed, history.observations.iter().filter_map(|one| one.time).max()))
    });

    let min_change = MIN_CHANGE.value(&sources.inputs.settings);
    let n_standing = ChangeRow::events(&rows).iter().filter(|event| event[0].is_open_regression()).count();
    let mut told = Told::default();
    let trends: Vec<Trend> = all
        .par_iter()
        .take(MAX_VIEWS)
        .map(|&(history, rows)| Trend {
            timeline: Timeline::of(history, min_change),
            rows,
            labels: labels(history, sources),
        })
        .collect();
    for (place, trend) in trends.iter().enumerate() {
        told.blocks.push(Block::View(Fold { is_open: place == 0, ..view(trend) }));
        if told.answers.is_empty() {
            told.answers.extend(if n_standing > 0 { regression(trend, n_standing) } else { steady(trend, min_change) });
        }
    }
    if all.len() > MAX_VIEWS {
        let cut = format!("Of {} histories, these are the newest, with regressions first. ", all.len());
        told.blocks.push(Block::Note(Line::of(cut).code("benchlake changes").text(" has them all.")));
    }
    Ok(told)
}

fn key_of(row: &ChangeRow) -> (Text, Text, Option<Text>) {
    (row.kind.clone(), row.system_id.clone(), row.workload.clone())
}

/// Whether one load was measured at two commits, or on three dates. A study that took two days is no trend.
fn is_a_trend(history: &History) -> bool {
    let observations = || history.observations.iter();
    let commits = observations().filter_map(|one| Some((one.load, one.commit.as_ref()?))).unique();
    let dates = observations().filter_map(|one| Some((one.load, one.time?.date_naive()))).unique();
    commits.counts_by(|(load, _)| load).into_values().any(|n_commits| n_commits >= 2)
        || dates.counts_by(|(load, _)| load).into_values().any(|n_dates| n_dates >= 3)
}

fn labels(history: &History, sources: &Sources) -> Labels {
    let of_model = || Labels::of(sources.inputs, Described { model: history.model.as_deref(), ..Described::default() });
    sources.labels_of_system(&history.system_id).unwrap_or_else(of_model)
}

fn view_id(history: &History) -> String {
    format!("trend-{}", digest::short(&(history.kind, &history.system_id, &history.workload)))
}

fn span(trend: &Trend) -> String {
    let n_nights = trend.timeline.nights.len();
    format!("{}, from {} to {}", count(n_nights as u64, "night"), trend.short_name(0), trend.short_name(n_nights - 1))
}

fn sentence(event: &[&ChangeRow]) -> String {
    capitalised(&words::event(event))
}

fn view(trend: &Trend) -> Fold {
    let timeline = &trend.timeline;
    let mut events = ChangeRow::events(trend.rows);
    events.reverse();
    events.sort_by_key(|event| !event[0].is_open_regression());
    let gist = match events.first() {
        Some(event) => sentence(event),
        None if timeline.is_long_enough => format!("No lasting change in {}.", span(trend)),
        None => format!("Too few to judge: {}. It takes {} at one load.", span(trend), 2 * LASTING),
    };
    let mut blocks = vec![Block::Conclusion(gist.clone())];
    let others = events.iter().skip(1).take(EVENTS_LISTED).map(|event| sentence(event));
    let doubt = events.first().and_then(|event| words::doubt(event));
    blocks.push(Block::list(doubt.into_iter().chain(others).chain(layout::cautions(timeline)).map(Line::of)));
    blocks.push(Block::Charts(charts::of(&Subject::Trend(trend))));
    let mut note =
        "Each load is drawn as a change from its own level. A night is one commit, tested in one sitting.".to_owned();
    if trend.nights_drawn().start > 0 {
        let (drawn, all) = (number(trend.nights_drawn().len() as f64), count(timeline.nights.len() as u64, "night"));
        note += &format!(" These are the newest {drawn} of {all}.");
    }
    blocks.push(Block::Note(Line::of(note)));
    Fold { id: view_id(timeline.history), title: timeline.history.title(), gist, is_open: false, blocks }
}

fn about(trend: &Trend) -> Answer {
    Answer {
        question: "What got worse",
        subject: trend.timeline.history.title(),
        link: view_id(trend.timeline.history),
        chart: charts::of(&Subject::Trend(trend)).into_iter().next().map(Chart::brief),
        ..Answer::default()
    }
}

/// The latest of this history that stands.
fn regression(trend: &Trend, n_standing: usize) -> Option<Answer> {
    let event = ChangeRow::events(trend.rows).into_iter().rfind(|event| event[0].is_open_regression())?;
    let (row, metric) = (event[0], event[0].measured());
    let others = (n_standing > 1).then(|| format!("{n_standing} regressions stand in all."));
    Some(Answer {
        weight: Weight::Regression,
        name: Some(format!("At {}", name(&row.first_after))),
        figure: words::signed(metric, row.change),
        unit: metric.in_words().trim_start_matches("the ").into(),
        interval: row.interval().map(|interval| format!("95% interval {interval}")),
        sentence: sentence(&event),
        caution: words::doubt(&event).into_iter().chain(others).reduce(|a, b| format!("{a} {b}")),
        ..about(trend)
    })
}

fn steady(trend: &Trend, min_change: f64) -> Option<Answer> {
    trend.timeline.is_long_enough.then(|| Answer {
        weight: Weight::NoRegression,
        figure: "Nothing".into(),
        interval: Some(format!("in {}", span(trend))),
        sentence: format!("No regression of {} or more stands.", percent(min_change)),
        caution: layout::cautions(&trend.timeline).into_iter().next(),
        ..about(trend)
    })
}
