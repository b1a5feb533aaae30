//! `[formats.NAME]`: which files are tables of runs, and what their columns mean.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use globset::{Glob, GlobSet};
use itertools::Itertools;
use serde::{Deserialize, Serialize};
use toml::Value;

use crate::formats::own_table::{self, Meaning, Row, folded, mapped_meaning};
use crate::text::did_you_mean;

const KEYS: [&str; 3] = ["path", "columns", "skip_rows"];

/// As it is written. It is checked here and not by `serde`, so that an error can name the setting.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(transparent)]
pub struct FormatSettings(toml::Table);

#[derive(Clone, Debug, Default, Serialize)]
pub struct Mappings(Vec<TableMapping>);

#[derive(Clone, Debug, Serialize)]
pub struct TableMapping {
    pub name: String,
    /// Of landed paths, or of their ends.
    globs: Vec<String>,
    #[serde(skip)]
    matcher: GlobSet,
    /// What each column is.
    columns: BTreeMap<String, String>,
    /// By column, the values of the rows that are no runs.
    skip_rows: Option<BTreeMap<String, Vec<String>>>,
}

impl Mappings {
    pub(super) fn new(settings: &BTreeMap<String, FormatSettings>) -> Result<Self> {
        let mapping = |(name, settings): (&String, &FormatSettings)| {
            TableMapping::new(name, &settings.0).with_context(|| format!("[formats.{name}]"))
        };
        Ok(Self(settings.iter().map(mapping).try_collect()?))
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub fn iter(&self) -> impl Iterator<Item = &TableMapping> {
        self.0.iter()
    }

    /// The one with the longest glob that matches.
    pub fn of_path(&self, landed_path: &str) -> Option<&TableMapping> {
        let fits = self.iter().filter_map(|mapping| Some((mapping, mapping.longest_match(landed_path)?)));
        fits.max_by_key(|(_, length)| *length).map(|(mapping, _)| mapping)
    }

    pub fn claims(&self, landed_path: &str) -> bool {
        self.of_path(landed_path).is_some()
    }

    /// All that decides which files are claimed.
    pub fn globs(&self) -> Vec<&str> {
        self.iter().flat_map(|mapping| &mapping.globs).map(String::as_str).sorted().collect()
    }
}

impl TableMapping {
    fn new(name: &str, settings: &toml::Table) -> Result<Self> {
        if let Some(unknown) = settings.keys().find(|key| !KEYS.contains(&key.as_str())) {
            let help = format!("; it takes {}, and a column goes under [formats.{name}.columns]", KEYS.join(", "));
            bail!("`{unknown}` is no setting{}", did_you_mean(unknown, KEYS).unwrap_or(help));
        }
        let path = settings.get("path").context("it needs a path, such as path = \"results/*.csv\"")?;
        let globs = texts(path).context("path")?;
        let mut matcher = GlobSet::builder();
        for glob in &globs {
            Glob::new(glob).context("path")?;
            matcher.add(Glob::new(&format!("**/{}", glob.trim_start_matches("./"))).context("path")?);
        }
        let mut columns = BTreeMap::new();
        if let Some(written) = settings.get("columns") {
            add_columns("", written, &mut columns)?;
        }
        let skip_rows = settings.get("skip_rows").map(rows_to_skip).transpose().context("skip_rows")?;
        Ok(Self { name: name.to_owned(), globs, matcher: matcher.build()?, columns, skip_rows })
    }

    fn longest_match(&self, landed_path: &str) -> Option<usize> {
        self.matcher.matches(landed_path).into_iter().map(|at| self.globs[at].len()).max()
    }

    pub fn matches(&self, landed_path: &str) -> bool {
        self.matcher.is_match(landed_path)
    }

    /// Case and punctuation count only where two names differ in nothing else.
    pub fn meaning_of(&self, column: &str) -> Option<Meaning> {
        let alike = || self.columns.iter().find(|(name, _)| folded(name) == folded(column)).map(|(_, meaning)| meaning);
        mapped_meaning(column, self.columns.get(column).or_else(alike)?).ok()
    }

    /// The columns that it speaks of.
    pub fn column_names(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().chain(self.skip_rows.iter().flat_map(BTreeMap::keys)).map(String::as_str)
    }

    /// `None` if it does not say which rows to skip.
    pub fn skips(&self, row: &Row) -> Option<bool> {
        let is_listed = |(column, value): (&String, &serde_json::Value)| {
            let listed = self.skip_rows.iter().flatten().filter(|(name, _)| folded(name) == folded(column));
            listed.flat_map(|(_, values)| values).any(|listed| listed.eq_ignore_ascii_case(&own_table::text(value)))
        };
        self.skip_rows.as_ref().map(|_| row.cells.iter().chain(&row.shared).any(is_listed))
    }
}

/// A dotted key without quotes is a nested table to TOML, and a nested field to us.
fn add_columns(prefix: &str, written: &Value, columns: &mut BTreeMap<String, String>) -> Result<()> {
    let table = written.as_table().context("columns must be a table, such as { avg_latency = \"e2e_s_mean\" }")?;
    for (key, value) in table {
        let column = format!("{prefix}{key}");
        match value {
            Value::String(meaning) => {
                mapped_meaning(&column, meaning).with_context(|| format!("column `{column}`"))?;
                columns.insert(column, meaning.clone());
            }
            Value::Table(inner) if !inner.contains_key("unit") => add_columns(&format!("{column}."), value, columns)?,
            _ => bail!("column `{column}`: its meaning and unit must be one text, such as \"e2e_s_mean\""),
        }
    }
    Ok(())
}

fn rows_to_skip(written: &Value) -> Result<BTreeMap<String, Vec<String>>> {
    let table = written.as_table().context("it must give values by column, such as { Name = \"Aggregated\" }")?;
    table.iter().map(|(column, values)| Ok((column.clone(), texts(values).context(column.clone())?))).collect()
}

/// One value, or a list of them.
fn texts(written: &Value) -> Result<Vec<String>> {
    let values = written.as_array().map_or(std::slice::from_ref(written), Vec::as_slice);
    ensure!(!values.is_empty(), "the list is empty");
    let text = |value: &Value| match value {
        Value::String(text) => Ok(text.trim().to_owned()),
        Value::Integer(_) | Value::Float(_) | Value::Boolean(_) => Ok(value.to_string()),
        _ => bail!("it must be a text, or a list of texts"),
    };
    values.iter().map(text).collect()
}

#[cfg(test)]
mod tests {
    use crate::project::settings_file::parse;

    #[test]
    fn an_error_names_the_setting_and_the_cause() {
        for (settings, cause) in [
            ("columns.a = 'model'", "it needs a path"),
            ("paths = 'a'", "`paths` is no setting; did you mean path?"),
            ("path = 'a['", "path: error parsing glob 'a['"),
            ("path = 'a'\ncolumns.b = 'ouptut_tok_s'", "column `b`: `ouptut_tok_s` "),
            ("path = 'a'\ncolumns.b = 'concurency'", "did you mean max_concurrency?"),
            ("path = 'a'\ncolumns.b = 'e2e_mean'", "in which unit? Write e2e_ms_mean or e2e_s_mean"),
            ("path = 'a'\ncolumns.b = { meaning = 'e2e', unit = 's' }", "column `b`: its meaning and unit must be one"),
            ("path = 'a'\nskip_rows = ['Total']", "skip_rows: it must give values by column"),
        ] {
            let message = format!("{:#}", parse(&format!("[formats.mine]\n{settings}")).unwrap_err());
            assert!(message.starts_with("[formats.mine]: ") && message.contains(cause), "{message}");
        }
    }

    #[test]
    fn a_glob_may_leave_out_the_first_folders_and_the_longest_wins() {
        let settings = parse("formats.all.path = '*.csv'\nformats.old.path = ['2025/*.csv', 'first.csv']").unwrap();
        let mappings = settings.analysis().unwrap().formats;
        let name = |path| mappings.of_path(path).map(|mapping| mapping.name.as_str());
        let paths = ["in/a.csv", "in/2025/b/a.csv", "in/first.csv", "in/not_first.csv", "in/a.json"];
        assert_eq!(paths.map(name), [Some("all"), Some("old"), Some("old"), Some("all"), None]);
    }
}
