//! One run counts once, however many files hold it. A copy has the same content. A twin is another report of the
//! run, such as what the harness printed or a row of a table. `docs/reference/load-tests.md` gives the rules.

mod circumstances;
mod copies;
mod figures;
mod index;
mod merge;
pub mod table;

use std::cmp::Reverse;
use std::collections::HashSet;

use itertools::Itertools;
use rayon::prelude::*;

use self::circumstances::conflict;
use self::figures::Figures;
use self::index::FigureIndex;
use super::draft::Draft;
use crate::formats::loadtest::report::ReportKind;
use crate::formats::loadtest::run::file_name;
use crate::project::Analysis;
use crate::step::Inputs;
use crate::table::{Output, Text};

/// In the order of their files.
pub fn each_once(drafts: Vec<Draft>, inputs: &Inputs, output: &mut Output) -> Vec<Draft> {
    let mut drafts = copies::without_copies(drafts);
    if drafts.iter().any(|draft| draft.report.kind != ReportKind::Own) {
        drafts = with_twins_merged(drafts, inputs, output);
        drop_warm_ups(&mut drafts, output);
    }
    drafts.sort_by_cached_key(place);
    for draft in &mut drafts {
        table::write(draft, output);
    }
    drafts
}

fn place(draft: &Draft) -> (Text, i64, Text) {
    (draft.run.source_file.clone(), draft.run.run_index, draft.run.source_sha256.clone())
}

fn with_twins_merged(mut drafts: Vec<Draft>, inputs: &Inputs, output: &mut Output) -> Vec<Draft> {
    // The first report of a run gives its figures, so the order is of the files' content and names alone.
    drafts.sort_by_cached_key(|draft| {
        let n_known = Figures::of(draft).len() + usize::from(draft.run.served_model.is_some());
        (draft.report.kind, Reverse(n_known), place(draft))
    });
    let mut grouping = Grouping::of(&drafts, &inputs.settings);
    grouping.join_all(output);
    let Grouping { twins_of, .. } = grouping;

    let mut unmerged = drafts.into_iter().map(Some).collect_vec();
    let mut merged = Vec::new();
    for (at, twins) in twins_of.into_iter().enumerate() {
        let Some(mut run) = unmerged[at].take() else { continue };
        let twins = twins.into_iter().sorted().filter_map(|(twin, is_sure)| Some((unmerged[twin].take()?, is_sure)));
        merge::absorb(&mut run, twins.collect(), inputs);
        merged.push(run);
    }
    merged
}

/// An earlier report whose figures prove it to be of the same run, unless something else contradicts that.
struct Match {
    report: usize,
    /// Whether the figures would prove it against a differing tag too.
    is_beyond_doubt: bool,
    /// The higher, the likelier: whether the report names it, and how near the two files are.
    nearness: (bool, usize, usize),
}

/// Reports are known by their place in the list, where the most first-hand come first.
struct Grouping<'a> {
    reports: &'a [Draft],
    settings: &'a Analysis,
    /// For each report, the first of its run.
    first_of: Vec<usize>,
    /// For the first report of each run, its twins, each with whether no other run fits it as well.
    twins_of: Vec<Vec<(usize, bool)>>,
}

impl<'a> Grouping<'a> {
    fn of(reports: &'a [Draft], settings: &'a Analysis) -> Self {
        Self { reports, settings, first_of: (0..reports.len()).collect(), twins_of: vec![Vec::new(); reports.len()] }
    }

    fn join_all(&mut self, output: &mut Output) {
        let reports = self.reports;
        let figures: Vec<Figures> = reports.par_iter().map(Figures::of).collect();
        let index = FigureIndex::of(&figures);
        let n_own = reports.partition_point(|report| report.report.kind == ReportKind::Own);
        let matches: Vec<(usize, Vec<Match>)> =
            (n_own..reports.len()).into_par_iter().map(|at| (at, matches_of(at, reports, &figures, &index))).collect();

        // The harnesses' own files go first to the reports that have least choice.
        let own = matches.iter().map(|(at, all)| (*at, all.iter().filter(|found| found.report < n_own).collect_vec()));
        for (at, own) in own.sorted_by_key(|(_, own)| own.len()) {
            self.join(at, &own, output);
        }
        for (at, all) in &matches {
            if self.first_of[*at] == *at && !self.join(*at, &all.iter().collect_vec(), output) {
                self.warn_of_conflict(*at, all, output);
            }
        }
    }

    /// Adds the report to the nearest of these runs that can hold it, and says whether there was one.
    fn join(&mut self, at: usize, matches: &[&Match], output: &mut Output) -> bool {
        let possible = matches.iter().filter(|found| self.conflict_with(at, found).is_none()).collect_vec();
        let free = possible.iter().filter(|found| !self.shares_a_file(at, self.first_of[found.report]));
        let Some(best) = free.max_by_key(|found| (found.nearness, Reverse(found.report))) else { return false };
        let first = self.first_of[best.report];
        let rival =
            possible.iter().find(|other| self.first_of[other.report] != first && other.nearness >= best.nearness);
        if let Some(rival) = rival {
            let [one, other] = [first, rival.report].map(|report| self.reports[report].place_in_words());
            self.warn(at, &format!("it repeats the run of {one} or of {other}, so it adds no run and no tags"), output);
        }
        self.twins_of[first].push((at, rival.is_none()));
        self.first_of[at] = first;
        true
    }

    fn reports_of_run(&self, first: usize) -> impl Iterator<Item = &'a Draft> {
        let twins = self.twins_of[first].iter().map(|&(twin, _)| twin);
        std::iter::once(first).chain(twins).map(|report| &self.reports[report])
    }

    /// A file reports each run once.
    fn shares_a_file(&self, at: usize, first: usize) -> bool {
        let own = self.reports[at].file_hashes().collect_vec();
        self.reports_of_run(first).flat_map(Draft::file_hashes).any(|sha256| own.contains(&sha256))
    }

    fn conflict_with(&self, at: usize, found: &Match) -> Option<&'static str> {
        let mut others = self.reports_of_run(self.first_of[found.report]);
        others.find_map(|other| conflict(&self.reports[at], other, found.is_beyond_doubt, self.settings))
    }

    fn warn_of_conflict(&self, at: usize, matches: &[Match], output: &mut Output) {
        let mut sure = matches.iter().filter(|found| found.is_beyond_doubt);
        if let Some((found, what)) = sure.find_map(|found| Some((found, self.conflict_with(at, found)?))) {
            let other = self.reports[found.report].place_in_words();
            self.warn(
                at,
                &format!("it has the figures of {other} but another {what}, so it counts as another run"),
                output,
            );
        }
    }

    fn warn(&self, at: usize, cause: &str, output: &mut Output) {
        let run = &self.reports[at].run;
        output.warning(&run.source_file, run.source_line.map(|line| line as u64), cause);
    }
}

fn matches_of(at: usize, reports: &[Draft], figures: &[Figures], index: &FigureIndex) -> Vec<Match> {
    let report = &reports[at];
    let mut matches = Vec::new();
    for earlier in index.near(&figures[at]).into_iter().filter(|&other| other < at) {
        let other = &reports[earlier];
        let agreement = figures[at].compare(&figures[earlier]);
        if other.run.source_sha256 != report.run.source_sha256 && agreement.proves_one_run(report, other) {
            let (folders, words) = shared_parts(&report.run.source_file, &other.run.source_file);
            let nearness = (report.names(other), folders, words);
            matches.push(Match { report: earlier, is_beyond_doubt: agreement.is_beyond_doubt(), nearness });
        }
    }
    matches
}

/// How many folders two paths begin with, and how many words they share.
fn shared_parts(a: &str, b: &str) -> (usize, usize) {
    let folders = a.split('/').zip(b.split('/')).take_while(|(a, b)| a == b).count();
    let words = |path| str::split(path, |each: char| !each.is_alphanumeric()).collect::<HashSet<_>>();
    (folders, words(a).intersection(&words(b)).count())
}

/// People print a warm-up's result and save no file of it. It would pass for a slow repeat.
fn drop_warm_ups(drafts: &mut Vec<Draft>, output: &mut Output) {
    let is_warm_up =
        |draft: &mut Draft| draft.report.kind == ReportKind::Console && names_a_warm_up(&draft.run.source_file);
    for Draft { run, .. } in drafts.extract_if(.., is_warm_up) {
        let cause = "kept in bronze, but not counted as a run: its file's name calls it a warm-up";
        output.warning(&run.source_file, run.source_line.map(|line| line as u64), cause);
    }
}

/// `warmup.log` and `bench-warm-up-2.txt` do. `no_warmup.log` and `warmup10_c8.log` name a setting.
fn names_a_warm_up(path: &str) -> bool {
    let name = file_name(path).to_lowercase().replace("warm-up", "warmup").replace("warm_up", "warmup");
    let mut words = name.split(['-', '_', '.', ' ']).skip_while(|word| ["bench", "benchmark", "run"].contains(word));
    words.next() == Some("warmup")
        && !words.any(|word| ["on", "off", "true", "false", "enabled", "disabled"].contains(&word))
}
