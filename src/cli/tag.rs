use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;
use serde_json::json;

use super::console::Console;
use super::land::parse_tag;
use super::outcome::{Outcome, Usage};
use super::{build, forget};
use crate::formats::Tags;
use crate::land::{Entry, Landing, Retagged, Selector, TagEdit, retag};
use crate::pipeline::Workspace;
use crate::progress::Progress;
use crate::run_table::{RunRow, TagColumns, match_files, read_rows};
use crate::text::count;
use crate::text::some_files;

/// Without `-v`, a list of rows or files that did not match stops here.
const UNMATCHED_SHOWN: usize = 3;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Landed files, folders or globs, as for `forget`, and then the tags to give them
    #[arg(value_name = "GLOB... KEY=VALUE", required_unless_present = "from")]
    arguments: Vec<String>,
    /// Take this tag away
    #[arg(long, value_name = "KEY", value_delimiter = ',', conflicts_with = "from")]
    unset: Vec<String>,
    /// Take the tags from a CSV file with a row for each run. A GLOB then narrows the files that it is matched to
    #[arg(long, value_name = "FILE", requires = "match_column")]
    from: Option<PathBuf>,
    /// The column that names each run's files: a path, a file's name, a folder, or a name inside a file's name
    #[arg(long = "match", value_name = "COLUMN", requires = "from")]
    match_column: Option<String>,
    /// The columns that become tags [default: those that look like settings, and no measurement]
    #[arg(long, value_name = "COLUMNS", value_delimiter = ',', requires = "from")]
    keys: Vec<String>,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let lock = workspace.lock()?;
    workspace.lake.refuse_newer_format()?;
    let mut landing = workspace.open_landing(&lock)?;
    build::require_files(landing.manifest())?;
    let (globs, tags) = split(args, &landing)?;
    let paths = forget::select(&landing, &globs)?;
    let edits = match (&args.from, &args.match_column) {
        (Some(table), Some(column)) => {
            ensure!(tags.is_empty(), Usage("--from takes its tags from the table: give no KEY=VALUE with it".into()));
            let manifest = landing.manifest();
            let is_meant = |entry: &&Entry| paths.is_empty() || paths.contains(entry.landed_relpath.as_str());
            let files = manifest.files.iter().filter(is_meant).collect_vec();
            let rows = read_rows(table, column, &workspace.redactor).with_context(|| table.display().to_string())?;
            let columns = TagColumns::choose(&rows, column, &args.keys).map_err(|error| usage(table, &error))?;
            edits_from_table(table, &rows, &columns, &files, console)?
        }
        _ => {
            let edit = TagEdit { set: tags, unset: args.unset.iter().map(|key| key.trim().to_owned()).collect() };
            ensure!(!edit.set.is_empty() || !edit.unset.is_empty(), Usage("give a KEY=VALUE, or --unset KEY".into()));
            paths.into_iter().map(|path| (path, edit.clone())).collect()
        }
    };
    let retagged = retag(&mut landing, &edits)?;
    tell(args, &retagged, edits.len(), console)?;
    build::catch_up("tag", landing.manifest(), workspace, &lock, console)
}

/// The first argument is a path even if it has an `=`, and so is any other that names landed files.
fn split(args: &Args, landing: &Landing) -> Result<(Vec<PathBuf>, Tags), Usage> {
    let selector = Selector::of(landing);
    let (mut globs, mut tags) = (Vec::new(), Tags::new());
    for (at, argument) in args.arguments.iter().enumerate() {
        let is_path = match argument.split_once('=') {
            None => true,
            Some((key, _)) => key.contains('/') || (at == 0 && selector.select(Path::new(argument)).is_ok()),
        };
        if is_path {
            globs.push(PathBuf::from(argument));
        } else {
            let (key, value) = parse_tag(argument).map_err(Usage)?;
            if value.is_empty() {
                return Err(Usage(format!("{key}= has no value; --unset {key} takes the tag away")));
            }
            tags.insert(key, value);
        }
    }
    if globs.is_empty() && args.from.is_none() {
        return Err(Usage("say which files to tag: a landed file, a folder or a glob, such as '*' for all".into()));
    }
    Ok((globs, tags))
}

fn usage(table: &Path, error: &anyhow::Error) -> Usage {
    Usage(format!("{}: {error:#}", table.display()))
}

/// Also says what matched and what did not.
fn edits_from_table(
    table: &Path,
    rows: &[RunRow],
    columns: &TagColumns,
    files: &[&Entry],
    console: &Console,
) -> Result<BTreeMap<String, TagEdit>> {
    let name = table.display();
    let left_out = columns.left_out.iter().join(", ");
    ensure!(
        !columns.taken.is_empty(),
        Usage(format!("{name}: no column looks like a setting; --keys takes any of: {left_out}"))
    );
    let matched = match match_files(rows, files) {
        Ok(matched) => matched,
        Err(ambiguity) => bail!(Usage(format!(
            "{name}: {ambiguity}, so nothing was tagged; match by a column that tells them apart, or give a GLOB of the files meant"
        ))),
    };
    if let (true, Some(file)) = (matched.is_empty(), files.first()) {
        let (row, path) = (&rows[0].name, &file.landed_relpath);
        bail!(Usage(format!(
            "{name}: no row matches a landed file; its first names `{row}`, and the first file is {path}"
        )));
    }
    let mut edits = BTreeMap::new();
    for (path, &row) in &matched {
        let set = columns.tags_of(&rows[row]).with_context(|| format!("{name}, line {}", rows[row].line))?;
        edits.insert(path.clone(), TagEdit { set, ..TagEdit::default() });
    }

    let used_rows: BTreeSet<usize> = matched.values().copied().collect();
    let idle_rows = rows.iter().enumerate().filter(|(at, _)| !used_rows.contains(at));
    let idle_rows = idle_rows.map(|(_, row)| format!("line {} (`{}`)", row.line, row.name)).collect_vec();
    let paths = files.iter().map(|file| file.landed_relpath.to_string());
    let idle_files = paths.filter(|path| !matched.contains_key(path)).collect_vec();
    warn_of_unmatched(&idle_rows, "row", "matched no landed file", console);
    warn_of_unmatched(&idle_files, "file", "matched no row", console);
    if !left_out.is_empty() {
        console.note(&format!(
            "not taken as tags, since they may be measurements or remarks: {left_out}; --keys takes any column"
        ));
    }
    if console.is_verbose {
        for (path, &row) in &matched {
            console.note(&format!("{path}: line {} (`{}`)", rows[row].line, rows[row].name));
        }
    }
    let line = format!(
        "{} of {} matched {}; tags: {}",
        used_rows.len(),
        count(rows.len() as u64, "row"),
        count(matched.len() as u64, "file"),
        columns.taken.iter().join(", ")
    );
    let lines: BTreeMap<&String, i64> = matched.iter().map(|(path, &row)| (path, rows[row].line)).collect();
    let facts = json!({
        "lines_by_file": lines, "unmatched_rows": idle_rows, "unmatched_files": idle_files,
        "keys": columns.taken, "columns_left_out": columns.left_out,
    });
    console.summary("match", &line, &facts)?;
    Ok(edits)
}

fn warn_of_unmatched(unmatched: &[String], noun: &str, what: &str, console: &Console) {
    if unmatched.is_empty() {
        return;
    }
    let shown = if console.is_verbose { unmatched.len() } else { unmatched.len().min(UNMATCHED_SHOWN) };
    let more = if shown < unmatched.len() { ", … (-v lists all)" } else { "" };
    console.warning(&format!(
        "{} {what}: {}{more}",
        count(unmatched.len() as u64, noun),
        unmatched[..shown].join(", ")
    ));
}

fn tell(args: &Args, retagged: &Retagged, n_selected: usize, console: &Console) -> Result<()> {
    for (tag, paths) in &retagged.overwritten {
        console.note(&format!("{} had {tag}", some_files(paths)));
    }
    for key in args.unset.iter().filter(|key| !retagged.removed_keys.contains(key.trim())) {
        console.warning(&format!("none of these files was tagged {key}; a tag from seeds/tags.csv is removed there"));
    }
    let unchanged = n_selected - retagged.changed.len();
    let line = format!("{} changed, {unchanged} already so", some_files(&retagged.changed));
    let facts = json!({"changed": retagged.changed, "unchanged": unchanged, "overwritten": retagged.overwritten});
    console.summary("tag", &line, &facts)
}
