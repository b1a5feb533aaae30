//! Load tests: one view for each model and workload, with `plan`'s decision.

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic, runs};
use crate::document::{self, Document};
use crate::plan::decision::Decision;
use crate::plan::layout;
use crate::plan::options::Options;
use crate::plan::ranking::{self, Ranking};
use crate::plan::run::Run;
use crate::plan::targets::Target;
use crate::report::charts::{self, Subject};
use crate::report::newest::leaders_and_newest;
use crate::report::sources::{Sources, latest};
use crate::report::subjects::measure::Measure;
use crate::report::subjects::rivals::{Judged, Palette, Rivals, panel_of};
use crate::report::tables;
use crate::report::values::chart::Chart;
use crate::report::values::grid::Grid;
use crate::report::values::{Answer, Block, Fold, Line, Weight, capitalised, slug};
use crate::table::Time;
use crate::text::count;

pub const LOAD_TESTS: Topic = Topic { title: "Load tests", tell, tables: tables::loadtest::LOAD_TESTS };

const MAX_VIEWS: usize = 24;
/// So many of the largest rankings have a view however old they are, and offer their answer to the summary.
const LEADERS: usize = 3;
/// The views past this many load points, of the older rankings, get no charts.
const MAX_POINTS: usize = 300;

fn tell(sources: &Sources) -> Result<Told> {
    if sources.runs.is_empty() {
        return Ok(Told::default());
    }
    let judged = Judged::read(sources)?;
    let rankings = Ranking::all(sources.runs, &judged.options);
    let mut palette = Palette::default();
    let shown = leaders_and_newest(&rankings, LEADERS, MAX_VIEWS, last_tested).into_iter();
    let all = shown.map(|ranking| Rivals::new(ranking, &judged, &mut palette, sources)).collect_vec();
    let charted = charted(&all);

    let systems = sources.runs.iter().map(|run| &run.summary.system_id).unique().count();
    let mut told = Told {
        scope: Some(format!("{} of {}", count(sources.runs.len() as u64, "run"), count(systems as u64, "system"))),
        blocks: vec![Block::Paragraph(premises(sources.runs, &judged.options))],
        panels: runs::panels(&charted, sources)?,
        ..Told::default()
    };
    for (place, rivals) in all.iter().enumerate() {
        let decision = Decision::of(rivals.ranking, &judged.options);
        let has_charts = charted.iter().any(|other| std::ptr::eq(other.ranking, rivals.ranking));
        told.blocks.push(Block::View(Fold { is_open: place == 0, ..view(rivals, &decision, has_charts, sources) }));
        if place < LEADERS && has_charts {
            told.answers.push(answer(rivals, decision));
        }
    }
    if all.len() < rankings.len() {
        let cut = format!("Of {}, these are the largest and the newest. ", count(rankings.len() as u64, "ranking"));
        told.blocks.push(Block::Note(Line::of(cut).code("benchlake plan").text(" has them all.")));
    }
    if rankings.len() > LEADERS {
        let lead =
            format!("There are {}, one for each model and workload. See ", count(rankings.len() as u64, "ranking"));
        told.alerts.push(Line::of(lead).link(LOAD_TESTS.title, slug(LOAD_TESTS.title)).text("."));
    }
    Ok(told)
}

/// The first, and as many of the newest as there is room for.
fn charted<'a>(all: &'a [Rivals<'a>]) -> Vec<&'a Rivals<'a>> {
    let some = |room: usize| leaders_and_newest(all, 1, room, |rivals| last_tested(&rivals.ranking));
    let n_points =
        |some: &[&Rivals]| some.iter().flat_map(|rivals| &rivals.drawn).map(|rival| rival.points.len()).sum::<usize>();
    (2..=all.len()).rev().map(some).find(|some| n_points(some) <= MAX_POINTS).unwrap_or_else(|| some(1))
}

fn last_tested(ranking: &&Ranking) -> Option<Time> {
    ranking.candidates.iter().filter_map(|rival| latest(&rival.sweep.runs)).max()
}

fn premises(runs: &[Run], options: &Options) -> Line {
    let n_offline = runs.iter().filter(|run| run.summary.is_offline).count();
    let judged = if n_offline == runs.len() {
        "All runs are offline, and so judged by their speed alone.".into()
    } else if options.targets.limit_latency() {
        let but =
            if n_offline > 0 { format!(", but for {}", count(n_offline as u64, "offline run")) } else { String::new() };
        format!("Judged against {}{but}.", options.targets.all.iter().map(Target::in_words).join(", "))
    } else {
        "Each system is taken at its peak, as `[slo]` in `benchlake.toml` sets no latency target.".into()
    };
    Line::prose(&format!("{judged} TTFT is the time to the first token, and TPOT the time for each token after it."))
}

fn view_id(ranking: &Ranking) -> String {
    format!("rivals-{}", ranking::rivals_id(ranking.candidates[0].sweep.system()))
}

fn view(rivals: &Rivals, decision: &Decision, has_charts: bool, sources: &Sources) -> Fold {
    let ranking = rivals.ranking;
    let mut blocks = vec![Block::Conclusion(decision.text())];
    if has_charts {
        blocks.push(Block::Charts(charts::of(&Subject::Rivals(rivals))));
        blocks.extend(cut_note(rivals).map(Block::Note));
    } else {
        blocks.push(Block::OnPage(Box::new(Block::Note(Line::of(
            "The page has room for the charts of the newer rankings only.",
        )))));
    }
    let mut standings = Document::default();
    layout::add_standings(&mut standings, ranking, &rivals.judged.options, false, "benchlake plan -v");
    blocks.extend(standings.blocks.into_iter().map(|block| match block {
        document::Block::Table(columns) => Block::Grid(ranking_grid(columns, ranking, sources)),
        document::Block::List(remarks) => Block::list(remarks.into_iter().map(Line::of)),
        document::Block::Heading(text) | document::Block::Paragraph(text) | document::Block::Conclusion(text) => {
            Block::Note(Line::of(text))
        }
    }));
    // With a winner it starts with that name, whose letters must stay.
    let gist = if rivals.chosen.is_some() { decision.gist.clone() } else { capitalised(&decision.gist) };
    Fold { id: view_id(ranking), title: ranking.title(), gist, is_open: false, blocks }
}

/// Its rows are the first of the ranked.
fn ranking_grid(columns: Vec<document::TableColumn>, ranking: &Ranking, sources: &Sources) -> Grid {
    let mut grid = Grid::of(columns);
    for (row, candidate) in grid.rows.iter_mut().zip(ranking.ranked()) {
        row.labels = Some(sources.labels_of_runs(&candidate.sweep.runs));
        row.link = candidate.sweep.best().map(panel_of);
    }
    grid
}

fn cut_note(rivals: &Rivals) -> Option<Line> {
    let mut sentences = Vec::new();
    let total = rivals.ranking.candidates.len();
    if rivals.drawn.len() < total {
        sentences.push(format!("Of {}, the charts show the leaders and the newest.", count(total as u64, "system")));
    }
    if rivals.drawn.iter().any(|rival| rival.points.len() < rival.candidate.sweep.points.len()) {
        sentences.push("Of a system's many loads, the charts show the best and the newest.".into());
    }
    (!sentences.is_empty()).then(|| Line::of(sentences.join(" ")))
}

fn answer(rivals: &Rivals, decision: Decision) -> Answer {
    let ranking = rivals.ranking;
    let has_rivals = ranking.candidates.len() > 1;
    let mut answer = Answer {
        weight: if has_rivals { Weight::Choice } else { Weight::Capacity },
        question: match (ranking.is_offline(), has_rivals) {
            (true, true) => "The fastest offline",
            (true, false) => "Offline speed",
            (false, true) => "What to deploy",
            (false, false) => "What it can serve",
        },
        subject: ranking.title(),
        figure: "None".into(),
        unit: "can be recommended".into(),
        sentence: decision.advice,
        caution: decision.confidence,
        link: view_id(ranking),
        chart: charts::of(&Subject::Rivals(rivals)).into_iter().next().map(Chart::brief),
        ..Answer::default()
    };
    let targets = &rivals.judged.options.targets.all;
    if !ranking.is_offline() && !targets.is_empty() {
        answer.premise = Some(format!("for {}", targets.iter().map(Target::in_words).join(", ")));
    }
    // With no rival nothing was ranked, and the figure is the one that the sentence gives.
    let measures: &[Measure] = match (has_rivals, ranking.is_offline()) {
        (true, _) => &[],
        (false, true) => &[Measure::Output, Measure::Tokens],
        (false, false) => &[Measure::Requests, Measure::Output],
    };
    let mut measures = measures.iter().copied().chain([Measure::of_basis(ranking)]);
    if let Some(sweep) = rivals.chosen.map(|chosen| &chosen.sweep)
        && let Some(best) = sweep.best()
        && let Some((measure, spread)) = measures.find_map(|measure| Some((measure, measure.at(sweep, best)?)))
    {
        let runs = count(best.repeats.len() as u64, "run");
        let range = measure.range(spread).map(|range| format!("{range} over ")).unwrap_or_default();
        let provisional = if sweep.is_provisional() { "provisional: " } else { "" };
        answer.name = has_rivals.then(|| sweep.name());
        (answer.figure, answer.unit) = (measure.figure(spread.mean), measure.unit());
        answer.interval = Some(format!("{provisional}{range}{runs} at {}", best.load_in_words()));
    }
    answer
}
