//! Which row of the table is about which landed file.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::{Result, bail};
use itertools::Itertools;

use super::read::RunRow;
use crate::formats::{self, Identity};
use crate::land::Entry;

/// How a row's name stands for a file, from the loosest to the closest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Whole words in the name of a folder that the file is in.
    InFolderName,
    /// Whole words in its name.
    InFileName,
    /// A folder that it is in.
    Folder,
    /// The end of its path, where one of the two has no extension or another.
    Stem,
    /// The end of its path.
    Path,
}

/// The greater of two is the better.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Closeness {
    fit: Fit,
    /// Of the path, how many bytes the name accounts for.
    length: usize,
}

#[derive(Clone, Copy)]
struct Match {
    closeness: Closeness,
    row: usize,
    /// Where in the file's path the name begins and ends.
    start: usize,
    end: usize,
}

/// The index of each matched file's row, by landed path. A row may match a result and its log, but not two results.
pub fn match_files(rows: &[RunRow], files: &[&Entry]) -> Result<BTreeMap<String, usize>> {
    let index = RowIndex::of(rows, files);
    let mut claims: BTreeMap<(usize, &str), Vec<(&Entry, Match)>> = BTreeMap::new();
    for &file in files {
        if let Some(found) = best_row(file, index.matches(&file.landed_relpath), rows)? {
            claims.entry((found.row, &file.dataset)).or_default().push((file, found));
        }
    }
    let mut matched = BTreeMap::new();
    for ((row, _), claimants) in claims {
        // `run1` is not about `run1_long.json` if there is a `run1.json`.
        let closest = claimants.into_iter().max_set_by_key(|(_, found)| found.closeness);
        refuse_several_runs(&rows[row], &closest)?;
        matched.extend(closest.iter().map(|(file, _)| (file.landed_relpath.to_string(), row)));
    }
    Ok(matched)
}

fn best_row(file: &Entry, matches: Vec<Match>, rows: &[RunRow]) -> Result<Option<Match>> {
    let Some(&best) = matches.iter().max_by_key(|found| found.closeness) else { return Ok(None) };
    for other in matches.iter().filter(|other| other.closeness.fit == best.closeness.fit) {
        // A name that is only a part of the better one, as `run1` is of `run1_long`, is no rival.
        let is_part = other.closeness < best.closeness && best.start <= other.start && other.end <= best.end;
        if !is_part && rows[other.row].cells != rows[best.row].cells {
            let [first, second] = [other.row.min(best.row), other.row.max(best.row)].map(|row| &rows[row]);
            bail!(
                "{} matches both line {} (`{}`) and line {} (`{}`)",
                file.landed_relpath,
                first.line,
                first.name,
                second.line,
                second.name
            );
        }
    }
    Ok(Some(best))
}

/// `claimants` are of one format, and fit equally well.
fn refuse_several_runs(row: &RunRow, claimants: &[(&Entry, Match)]) -> Result<()> {
    let by_name = claimants.iter().sorted_by_key(|(file, _)| file.file_name());
    for ((a, found_a), (b, found_b)) in by_name.tuple_windows() {
        let is_other_run = match found_a.closeness.fit {
            Fit::Folder | Fit::InFolderName => folder_at(a, found_a) != folder_at(b, found_b),
            _ => a.file_name() == b.file_name() || is_one_to_a_run(a),
        };
        if is_other_run && a.sha256_landed != b.sha256_landed {
            bail!("line {} (`{}`) matches both {} and {}", row.line, row.name, a.landed_relpath, b.landed_relpath);
        }
    }
    Ok(())
}

/// The path up to the end of the folder name that matched.
fn folder_at<'a>(file: &'a Entry, found: &Match) -> &'a str {
    let path = file.landed_relpath.as_str();
    &path[..found.end + path[found.end..].find('/').unwrap_or_default()]
}

/// A run may have several logs and scrapes.
fn is_one_to_a_run(file: &Entry) -> bool {
    formats::named(&file.dataset).is_none_or(|format| matches!(format.identity, Identity::Bytes))
}

/// The rows by their names, so that a file is looked up by the parts of its path and not tried on every row.
#[derive(Default)]
struct RowIndex {
    /// In lower case, with `/` between folders.
    by_name: HashMap<String, Vec<usize>>,
    /// Each name without its extension, and without some of its leading folders: the table may have been made on
    /// another machine.
    by_shortened: HashMap<String, Vec<usize>>,
}

impl RowIndex {
    fn of(rows: &[RunRow], files: &[&Entry]) -> Self {
        let folders = files.iter().flat_map(|file| file.landed_relpath.rsplit('/').skip(1));
        let folders: HashSet<String> = folders.map(str::to_ascii_lowercase).collect();
        let names = rows.iter().map(|row| normalised(&row.name)).collect_vec();
        let rows_with_file_name = names.iter().counts_by(|name| name.rsplit('/').next());
        let mut index = Self::default();
        for (at, name) in names.iter().enumerate().filter(|(_, name)| !name.is_empty()) {
            index.by_name.entry(name.clone()).or_default().push(at);
            for start in part_starts(name) {
                index.by_shortened.entry(without_extension(&name[start..]).into()).or_default().push(at);
            }
            // The files were moved since the table was made, and this one's name is enough.
            if let Some((file_name, folder)) = name.rsplit('/').next_tuple()
                && !folders.contains(folder)
                && rows_with_file_name[&Some(file_name)] == 1
            {
                index.by_name.entry(file_name.into()).or_default().push(at);
            }
        }
        index
    }

    fn matches(&self, landed_path: &str) -> Vec<Match> {
        let path = landed_path.to_ascii_lowercase();
        let name_start = part_starts(&path).last().unwrap_or_default();
        let stem_end = without_extension(&path).len();
        let mut matches = Vec::new();
        let mut look_up = |rows: &HashMap<String, Vec<usize>>, fit: Fit, start: usize, end: usize| {
            let closeness = Closeness { fit, length: end - start };
            let found = rows.get(&path[start..end]).into_iter().flatten();
            matches.extend(found.map(|&row| Match { closeness, row, start, end }));
        };
        let folder_ends = part_starts(&path).skip(1).map(|start| start - 1).collect_vec();
        for start in part_starts(&path) {
            look_up(&self.by_name, Fit::Path, start, path.len());
            look_up(&self.by_name, Fit::Stem, start, stem_end);
            // A name such as `tp2/result.json` is not about `tp4/result.json`, so the whole of one path must fit.
            if part_starts(&path).take(2).contains(&start) {
                look_up(&self.by_shortened, Fit::Stem, start, stem_end);
            }
            for &end in folder_ends.iter().filter(|&&end| end > start) {
                look_up(&self.by_name, Fit::Folder, start, end);
                if start == 0 {
                    look_up(&self.by_shortened, Fit::Folder, start, end);
                }
            }
        }
        for (start, end) in word_edges(&path).into_iter().tuple_combinations() {
            if start >= name_start && end <= stem_end {
                look_up(&self.by_name, Fit::InFileName, start, end);
            } else if end < name_start && !path[start..end].contains('/') {
                look_up(&self.by_name, Fit::InFolderName, start, end);
            }
        }
        matches
    }
}

fn normalised(name: &str) -> String {
    name.to_ascii_lowercase().split(['/', '\\']).filter(|part| !["", ".", "..", "~"].contains(part)).join("/")
}

fn part_starts(path: &str) -> impl Iterator<Item = usize> {
    std::iter::once(0).chain(path.match_indices('/').map(|(at, _)| at + 1))
}

/// Only a known one goes: `rate0.5` and `qwen2.5-7b` have none.
fn without_extension(mut path: &str) -> &str {
    const EXTENSIONS: [&str; 12] =
        ["json", "jsonl", "csv", "tsv", "log", "txt", "out", "yaml", "yml", "prom", "gz", "zst"];
    while let Some((stem, extension)) = path.rsplit_once('.')
        && EXTENSIONS.contains(&extension)
    {
        path = stem;
    }
    path
}

/// Every place that is not inside a word or a decimal number.
fn word_edges(path: &str) -> Vec<usize> {
    let bytes = path.as_bytes();
    let is_digit = |at: usize| bytes.get(at).is_some_and(u8::is_ascii_digit);
    let is_in_word = |at: usize| {
        let is_decimal_point = bytes[at] == b'.' && at > 0 && is_digit(at - 1) && is_digit(at + 1);
        bytes[at].is_ascii_alphanumeric() || !bytes[at].is_ascii() || is_decimal_point
    };
    (0..=bytes.len()).filter(|&at| at == 0 || at == bytes.len() || !is_in_word(at - 1) || !is_in_word(at)).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Each matched path with its row's name.
    fn matched(names: &[&str], paths: &[&str]) -> Result<Vec<String>> {
        let row = |(line, name): (i64, &&str)| RunRow {
            line,
            name: name.to_string(),
            cells: [("n".into(), line.to_string())].into(),
        };
        let rows = (2..).zip(names).map(row).collect_vec();
        let entry = |path: &&str| {
            let dataset = if path.ends_with(".log") { "worker_log" } else { "sweep" };
            Entry {
                landed_relpath: (*path).into(),
                sha256_landed: (*path).into(),
                dataset: dataset.into(),
                ..Entry::default()
            }
        };
        let files = paths.iter().map(entry).collect_vec();
        let matched = match_files(&rows, &files.iter().collect_vec())?;
        Ok(matched.iter().map(|(path, &row)| format!("{path} {}", names[row])).collect())
    }

    #[test]
    fn a_file_is_named_with_or_without_its_folder_and_extension() {
        let paths = ["in/tp2/r0.5.json", "in/tp4/r1.json"];
        for name in [
            "r0.5",
            "R0.5.json",
            "tp2/r0.5",
            "/scratch/out/r0.5.json",
            "./in/tp2/r0.5.json",
            "/home/me/in/tp2/r0.5.json",
            r"C:\x\tp2\r0.5.json",
            "tp2",
        ] {
            assert_eq!(matched(&[name], &paths).unwrap(), [format!("in/tp2/r0.5.json {name}")]);
        }
        for name in ["r0", "5", "tp4/r0.5.json", "p2", ""] {
            assert_eq!(matched(&[name], &paths).unwrap(), [""; 0], "{name}");
        }
    }

    #[test]
    fn a_name_inside_a_file_name_is_whole_words_and_the_closest_wins() {
        let paths =
            ["in/bench_run1.log", "in/run1.json", "in/run10.json", "in/run1_extra.json", "in/x_run1_long_0302.json"];
        let expected = ["in/bench_run1.log run1", "in/run1.json run1", "in/x_run1_long_0302.json run1_long"];
        assert_eq!(matched(&["run1", "run1_long"], &paths).unwrap(), expected);
    }

    #[test]
    fn an_ambiguous_match_is_an_error() {
        let error = |names: &[&str], paths: &[&str]| matched(names, paths).unwrap_err().to_string();
        assert_eq!(
            error(&["r"], &["in/a/r.json", "in/b/r.json"]),
            "line 2 (`r`) matches both in/a/r.json and in/b/r.json"
        );
        assert_eq!(error(&["r", "r"], &["in/r.json"]), "in/r.json matches both line 2 (`r`) and line 3 (`r`)");
        assert!(error(&["fp8", "h100"], &["in/h100_fp8.json"]).contains("matches both line 2"));
        assert!(error(&["c8"], &["in/a/c8/r.json", "in/b/c8/r.json"]).contains("in/b/c8/r.json"));
        assert!(error(&["a"], &["in/a_1.json", "in/a_2.json"]).contains("in/a_2.json"));
    }
}
