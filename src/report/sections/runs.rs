//! What a click on a load point opens: its runs, and for each the diagnosis and what its server recorded.

use std::collections::{HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use crate::document::TableColumn;
use crate::explain::{Explained, cautions, headline, proof};
use crate::formats::Tags;
use crate::gold::diagnosis::table::RunDiagnosis;
use crate::plan::load_point::LoadPoint;
use crate::plan::run::{Latency, Run};
use crate::report::charts::{self, Subject};
use crate::report::newest::leaders_and_newest;
use crate::report::sources::Sources;
use crate::report::subjects::measure::Measure;
use crate::report::subjects::recorded::Recorded;
use crate::report::subjects::rivals::{Rival, Rivals, is_best, panel_of};
use crate::report::values::grid::Grid;
use crate::report::values::{Block, Fold, Line};
use crate::table::Text;
use crate::text::count;

/// Of one load point.
const MAX_REPEATS: usize = 6;
/// So many runs of the whole page get charts. Each load point has its turn before any has a second.
const MAX_CHARTED: usize = 60;
const MEASURES: [Measure; 5] = [
    Measure::Requests,
    Measure::Output,
    Measure::Latency(Latency::TTFT_P50),
    Measure::Latency(Latency::TTFT_P99),
    Measure::Latency(Latency::TPOT_P50),
];

struct Opened<'a> {
    rivals: &'a Rivals<'a>,
    rival: &'a Rival<'a>,
    point: &'a LoadPoint<'a>,
    runs: Vec<&'a Run>,
}

pub fn panels<'a>(all: &[&'a Rivals<'a>], sources: &Sources) -> Result<Vec<Fold>> {
    let mut opened = Vec::new();
    for &rivals in all {
        for (rival, &point) in
            rivals.drawn.iter().flat_map(|rival| rival.points.iter().map(move |point| (rival, point)))
        {
            let runs =
                leaders_and_newest(point.repeats.iter().copied(), 0, MAX_REPEATS, |run| run.summary.started_at_utc);
            opened.push(Opened { rivals, rival, point, runs });
        }
    }
    let in_turns = opened.iter().flat_map(|one| one.runs.iter().map(|run| &run.summary.run_id).enumerate());
    let run_ids = in_turns.sorted_by_key(|(turn, _)| *turn).map(|(_, id)| id).collect_vec();
    let wanted: HashSet<&Text> = run_ids.iter().copied().collect();
    let mut diagnoses = HashMap::new();
    sources.inputs.scan(|row: RunDiagnosis| {
        if wanted.contains(&row.run_id) {
            diagnoses.insert(row.run_id.clone(), row);
        }
    })?;
    let charted = run_ids.into_iter().filter(|id| diagnoses.contains_key(*id)).take(MAX_CHARTED).collect();
    let recorded = Recorded::of(&charted, sources.inputs)?;
    Ok(opened.iter().map(|one| one.panel(&diagnoses, &recorded)).collect())
}

impl Opened<'_> {
    fn panel(&self, diagnoses: &HashMap<Text, RunDiagnosis>, recorded: &HashMap<Text, Recorded>) -> Fold {
        let mut blocks = vec![Block::Paragraph(self.verdict()), Block::Grid(self.figures())];
        if !self.folder().is_empty() {
            blocks.push(Block::Note(Line::of(format!("In {}", self.folder()))));
        }

        for run in &self.runs {
            let id = &run.summary.run_id;
            let Some(diagnosis) = diagnoses.get(id) else { continue };
            let mut told = diagnosis_of(run, diagnosis);
            told.extend(recorded.get(id).map(|recorded| Block::Charts(charts::of(&Subject::Run(recorded)))));
            told.push(Block::Note(Line::of("More: ").code(format!("benchlake explain {id}"))));
            let title = self.name_of(run);
            blocks.push(Block::Detail(Fold {
                id: format!("run-{id}"),
                title,
                is_open: true,
                blocks: told,
                ..Fold::default()
            }));
        }
        if let Some(run) = self.runs.iter().find(|run| !diagnoses.contains_key(&run.summary.run_id)) {
            let line = Line::of("No log, scrape or GPU telemetry was joined to ").text(self.name_of(run));
            let command = format!("benchlake explain {}", run.summary.run_id);
            blocks.push(Block::Note(line.text(". ").code(command).text(" says what its own figures suggest.")));
        }
        let sweep = &self.rival.candidate.sweep;
        let commit = sweep.system().commit.as_ref().map(|commit| format!("commit {commit}"));
        let about = [self.rivals.ranking.title(), self.rival.hardware()].into_iter().chain(commit);
        Fold {
            id: panel_of(self.point),
            title: format!("{} at {}", sweep.name(), self.point.load_in_words()),
            gist: about.filter(|part| !part.is_empty()).join(" · "),
            is_open: false,
            blocks,
        }
    }

    /// What the paths of its runs start with, up to a slash.
    fn folder(&self) -> &str {
        let first = self.runs[0].summary.source_file.as_str();
        let mut folders = first.rmatch_indices('/').map(|(slash, _)| &first[..=slash]);
        let is_shared = |folder: &&str| self.runs.iter().all(|run| run.summary.source_file.starts_with(folder));
        folders.find(is_shared).unwrap_or_default()
    }

    fn name_of(&self, run: &Run) -> String {
        let line = run.summary.source_line.filter(|&line| line > 1).map(|line| format!(", line {line}"));
        format!("{}{}", &run.summary.source_file[self.folder().len()..], line.unwrap_or_default())
    }

    fn verdict(&self) -> Line {
        let verdict = match self.point.reason() {
            Some(reason) => format!("This load does not count: {reason}."),
            None if is_best(self.rival.candidate, self.point) => "This is the system's best load.".into(),
            None => "This load counts, and another achieved as much or more.".into(),
        };
        let all = self.point.repeats.len();
        let cut = format!(" These are the newest of its {}.", count(all as u64, "run"));
        Line::of(verdict).text(if self.runs.len() < all { cut } else { String::new() })
    }

    fn figures(&self) -> Grid {
        let sweep = &self.rival.candidate.sweep;
        let column = |measure: Measure| {
            let cells = self.runs.iter().map(|run| measure.of_run(sweep, run).map(|value| measure.figure(value)));
            TableColumn::figures(measure.unit(), cells)
        };
        let files = TableColumn::names("run", self.runs.iter().map(|run| Some(self.name_of(run))));
        Grid::of([files].into_iter().chain(MEASURES.map(column)).collect())
    }
}

/// In the words of `benchlake explain`.
fn diagnosis_of(run: &Run, diagnosis: &RunDiagnosis) -> Vec<Block> {
    let explained = Explained {
        run: &run.summary,
        diagnosis: diagnosis.clone(),
        evidence: Vec::new(),
        settings: Tags::new(),
        cautions: Vec::new(),
        has_servers_nearby: false,
        has_telemetry_nearby: false,
    };
    let support = proof(diagnosis).into_iter().chain(cautions(&explained));
    let support = support.map(|sentence| Block::Note(Line::of(sentence)));
    [Block::Paragraph(Line::of(headline(&explained)))].into_iter().chain(support).collect()
}
