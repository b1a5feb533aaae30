//! Names the columns that were not understood, and writes the `[formats.NAME]` that would settle them.

use std::fmt::Write;
use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;
use serde::{Deserialize, Serialize};

use super::bronze::sample;
use super::columns::Columns;
use super::meaning::{Doubt, Meaning, Quantity};
use super::names::meaning;
use super::row::Row;
use super::verdict::Verdict;
use crate::formats::csv::shortened;

const NAMES_IN_SENTENCE: usize = 4;
const MOST_COLUMNS: usize = 40;

/// Equal for the tables that one script wrote.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Hint {
    /// Whether the table gives runs as it is.
    is_read: bool,
    columns: Vec<OpenColumn>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
struct OpenColumn {
    name: String,
    question: String,
    choices: Vec<String>,
}

/// For a file of no known format that looks like a table of results.
pub fn hint(head: &[u8]) -> Option<Hint> {
    let rows = sample(head);
    let columns = Columns::of(&rows, None);
    if Verdict::of(&columns, &rows) == Verdict::Unclear { Some(Hint::of(&columns, &rows, false)) } else { None }
}

/// Whether a warning is one that a mapping would settle.
pub fn asks_for_mapping(cause: &str) -> bool {
    cause.contains("[formats.")
}

impl Hint {
    pub fn of(columns: &Columns, rows: &[Row], is_read: bool) -> Self {
        let mut open = Vec::new();
        for column in columns.all.iter().filter(|column| column.has_numbers(rows)) {
            if let Meaning::Unclear(doubt) = column.meaning {
                let (mut question, mut choices) = (doubt.question(), doubt.choices());
                if meaning(&column.name).is_figure() {
                    question = "too small for milliseconds: are they seconds?";
                    choices.reverse();
                } else if doubt == Doubt::TokenRate && columns.has_quantity(Quantity::OutputRate) {
                    choices.reverse();
                }
                open.push(OpenColumn { name: column.name.clone(), question: question.to_owned(), choices });
            }
        }
        open.truncate(MOST_COLUMNS);
        Self { is_read, columns: open }
    }

    pub fn has_columns(&self) -> bool {
        !self.columns.is_empty()
    }

    /// A sentence, a blank line, and the mapping for these landed paths.
    pub fn text(&self, paths: &[&str]) -> String {
        let names = paths.first().map_or("table".into(), |path| name_for(path));
        let mut text = format!("{} Add this to benchlake.toml", self.cause());
        if self.has_columns() {
            text += ", and take the # off each line that you have checked";
        }
        let globs = globs(paths);
        let path = if let [one] = &globs[..] { one.clone() } else { format!("[{}]", globs.join(", ")) };
        write!(text, ":\n\n[formats.{names}]\npath = {path}\n[formats.{names}.columns]{}", self.lines()).ok();
        text
    }

    /// For a table that the mapping of this name covers already.
    pub fn text_for_mapping(&self, name: &str) -> String {
        let advice = "Say what each is, or \"ignore\"";
        format!("{} {advice}, under [formats.{}.columns]:\n{}", self.cause(), key(name), self.lines())
    }

    fn cause(&self) -> String {
        let mut names = self
            .columns
            .iter()
            .take(NAMES_IN_SENTENCE)
            .map(|column| format!("`{}`", shortened(&column.name).escape_debug()))
            .join(", ");
        if self.columns.len() > NAMES_IN_SENTENCE {
            write!(names, " and {} more", self.columns.len() - NAMES_IN_SENTENCE).ok();
        }
        match (self.is_read, self.has_columns()) {
            (true, _) => format!("these columns were not understood, and are left out: {names}."),
            (false, true) => format!("it looks like a table of runs, but these columns were not understood: {names}."),
            (false, false) => "it may be a table of runs, but nothing shows that each row is a run of a model.".into(),
        }
    }

    /// Each is a comment, so that pasting it guesses nothing.
    fn lines(&self) -> String {
        let mut lines = String::new();
        for OpenColumn { name, question, choices } in &self.columns {
            let others = choices.iter().skip(1).map(String::as_str).chain(["ignore"]).map(quoted).join(", ");
            write!(lines, "\n# {} = {}  # {question} (or {others})", quoted(name), quoted(&choices[0])).ok();
        }
        lines
    }
}

/// A TOML string on one line. JSON's escapes are TOML's too, but JSON leaves some control characters as they are.
fn quoted(text: &str) -> String {
    let json = serde_json::Value::from(text).to_string();
    let escaped = |letter: char| if letter.is_control() { format!("\\u{:04x}", letter as u32) } else { letter.into() };
    json.chars().map(escaped).collect()
}

fn key(name: &str) -> String {
    let is_bare =
        !name.is_empty() && name.chars().all(|letter| letter.is_ascii_alphanumeric() || "_-".contains(letter));
    if is_bare { name.to_owned() } else { quoted(name) }
}

/// From the whole path, so that the mappings of two files can be pasted into one file.
fn name_for(path: &str) -> String {
    key(&path.split(|letter: char| !letter.is_alphanumeric()).filter(|word| !word.is_empty()).join("_"))
}

/// Paths that differ only in their numbers share a glob.
fn globs(paths: &[&str]) -> Vec<String> {
    static DIGITS: LazyLock<Regex> = LazyLock::new(|| Regex::new("[0-9]+").expect("a valid pattern"));
    let escaped = paths.iter().map(|path| globset::escape(path).replace('\\', "\\\\"));
    let alike = escaped.into_group_map_by(|path| DIGITS.replace_all(path, "[0-9]*").into_owned());
    let glob = |(shared, paths): (String, Vec<String>)| quoted(if let [one] = &paths[..] { one } else { &shared });
    alike.into_iter().map(glob).sorted().collect()
}
