//! What was corrected, left out, assumed and read.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::{Told, Topic};
use crate::document::TableColumn;
use crate::formats::kind::{self, FileKind};
use crate::report::sources::Sources;
use crate::report::values::grid::Grid;
use crate::report::values::{Block, Fold, Item, Line, slug};
use crate::report::{BEFORE_LINES_TO_PASTE, Report, tables};
use crate::silver::files::{COUNTED, DUPLICATE, FORGOTTEN, FileRow};
use crate::table::Problem;
use crate::text::{count, number};

pub const CORRECTIONS: Topic = Topic { title: "Corrections applied", tell: tell_of_corrections, tables: &[] };
pub const HEALTH: Topic = Topic { title: "Data health", tell, tables: &[] };

const LINES_SHOWN: usize = 40;
const NOT_LOADED: &str = "Not loaded";
const EXCLUDED: &str = "Excluded";
const NOTES: &str = "Notes on the input";

fn tell_of_corrections(sources: &Sources) -> Result<Told> {
    let tables = tables::coldstart::CORRECTIONS.iter().filter_map(|shown| shown.records(sources).transpose());
    let mut blocks: Vec<Block> = tables.try_collect()?;
    if !blocks.is_empty() {
        blocks.insert(0, Block::Paragraph(Line::of("What the seeds changed, with the raw value and the evidence.")));
    }
    Ok(Told { blocks, ..Told::default() })
}

fn tell(sources: &Sources) -> Result<Told> {
    let files = sources.inputs.rows::<FileRow>()?;
    let n_counted = files.iter().filter(|file| file.state == COUNTED).count();
    let mut told = Told { scope: Some(count(n_counted as u64, "file")), ..Told::default() };
    not_loaded(sources.report, &mut told);
    excluded(&files, &mut told);
    let (assumptions, total) = problems(sources.report, false);
    if total > 0 {
        told.alerts.push(see(Line::of("Some input was read on an assumption, or kept without being counted."), NOTES));
        told.blocks.push(Block::Heading(NOTES));
        let rest = "SELECT source_file, reason FROM silver_files WHERE status = 'loaded' AND reason IS NOT NULL";
        told.blocks.extend(first_of(assumptions, total, rest));
    }
    told.blocks.extend(inputs(&files, n_counted).into_iter().chain(duplicates(&files)).map(Block::Detail));
    Ok(told)
}

fn see(alert: Line, heading: &str) -> Line {
    alert.text(" See ").link(heading, slug(heading)).text(".")
}

/// The first items of a list, and the query that gives the rest.
fn first_of(items: impl Iterator<Item = Item>, total: u64, rest: &str) -> Vec<Block> {
    let items = items.take(LINES_SHOWN).collect_vec();
    let more = total - items.len() as u64;
    let note = (more > 0).then(|| Block::Note(Line::of(format!("And {} more: ", number(more as f64))).query(rest)));
    [Block::List(items)].into_iter().chain(note).collect()
}

/// Those that fail `--strict`, or those that do not, and how many there are.
fn problems<'a>(report: &Report<'a>, fails_strict: bool) -> (impl Iterator<Item = Item> + use<'a>, u64) {
    let listed = report.problems.listed.iter().filter(|problem| problem.fails_strict() == fails_strict).collect_vec();
    // Those that are only counted are taken to be of the worst kind that there is.
    let unlisted = if fails_strict == report.problems.fails_strict() { report.problems.unlisted } else { 0 };
    let total = listed.len() as u64 + unlisted;
    (listed.into_iter().map(problem_item), total)
}

fn problem_item(problem: &Problem) -> Item {
    let text = problem.to_string();
    let (sentence, lines) = text.split_once(BEFORE_LINES_TO_PASTE).unwrap_or((&text, ""));
    Item { line: Line::of(sentence), details: Vec::new(), to_paste: lines.lines().map(String::from).collect() }
}

fn not_loaded(report: &Report, told: &mut Told) {
    let (unusable, total) = problems(report, true);
    let skipped = kind::in_total(report.skipped);
    if total > 0 {
        told.alerts.push(see(Line::led("Some input could not be used."), NOT_LOADED));
    }
    if total > 0 || skipped.is_some() {
        told.blocks.push(Block::Heading(NOT_LOADED));
    }
    if let Some(skipped) = &skipped {
        let mut possible_results = report.skipped.clone();
        possible_results.retain(|name, _| FileKind::named(name).is_some_and(FileKind::may_hold_results));
        let mut line = Line::of(format!("Skipped, and so in no figure: {skipped}. ")).code("benchlake run -v SOURCE");
        if possible_results.is_empty() {
            line = line.text(" names them.");
        } else {
            line = line.text(" names them, and says how to get results read.");
            let which = format!(" Skipped: {}.", kind::in_words(&possible_results));
            told.alerts.push(see(Line::led("Some results may be missing.").text(which), NOT_LOADED));
        }
        told.blocks.push(Block::Paragraph(line));
    }
    if total > 0 {
        let rest = "SELECT source_file, status, reason FROM silver_files WHERE reason IS NOT NULL";
        told.blocks.extend(first_of(unusable, total, rest));
    } else {
        let which = if skipped.is_some() { "The other files were" } else { "Every landed file was" };
        told.blocks.push(Block::Paragraph(Line::of(format!(
            "{which} loaded whole, and every seed row that should match does."
        ))));
    }
}

fn excluded(files: &[FileRow], told: &mut Told) {
    let forgotten =
        files.iter().filter(|file| file.state == FORGOTTEN).unique_by(|file| &file.source_file).collect_vec();
    if forgotten.is_empty() {
        return;
    }
    let item = |file: &&FileRow| {
        let reason = file.forgotten_reason.as_deref().unwrap_or("no reason was given");
        Line::of(format!("{}: {reason}", file.source_file)).into()
    };
    told.alerts.push(see(Line::of("Some files were excluded on purpose."), EXCLUDED));
    told.blocks.push(Block::Heading(EXCLUDED));
    told.blocks.push(Block::Paragraph(Line::prose("`benchlake forget` has left these files out of every figure:")));
    let rest = "SELECT source_file, forgotten_reason FROM silver_files WHERE state = 'forgotten'";
    told.blocks.extend(first_of(forgotten.iter().map(item), forgotten.len() as u64, rest));
}

/// Each format with the number and size of its files that count.
fn inputs(files: &[FileRow], n_counted: usize) -> Option<Fold> {
    let mut totals: BTreeMap<&str, (f64, f64)> = BTreeMap::new();
    for file in files.iter().filter(|file| file.state == COUNTED) {
        let (how_many, bytes) = totals.entry(&file.dataset).or_default();
        (*how_many, *bytes) = (*how_many + 1.0, *bytes + file.bytes_landed as f64);
    }
    let grid = Grid::of(vec![
        TableColumn::names("Format", totals.keys().map(|format| Some((*format).to_owned()))),
        TableColumn::figures("Files", totals.values().map(|(how_many, _)| Some(number(*how_many)))),
        TableColumn::figures("Bytes", totals.values().map(|(_, bytes)| Some(number(*bytes)))),
    ]);
    (n_counted > 0).then(|| detail("Inputs", n_counted, vec![Block::Grid(grid)]))
}

fn duplicates(files: &[FileRow]) -> Option<Fold> {
    let duplicates = files.iter().filter(|file| file.state == DUPLICATE).collect_vec();
    let item = |file: &&FileRow| {
        Line::of(format!("{} is in {}", file.source_file, file.duplicate_of.as_deref().unwrap_or_default())).into()
    };
    let rest = "SELECT source_file, duplicate_of FROM silver_files WHERE state = 'duplicate'";
    let blocks = first_of(duplicates.iter().map(item), duplicates.len() as u64, rest);
    (!duplicates.is_empty())
        .then(|| detail("Counted once, because all of one file is in another", duplicates.len(), blocks))
}

fn detail(title: &str, n_files: usize, blocks: Vec<Block>) -> Fold {
    Fold { id: slug(title), title: title.into(), gist: count(n_files as u64, "file"), is_open: false, blocks }
}
