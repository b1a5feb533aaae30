//! A side of a comparison, and what it stands for.

use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;

use super::measurement::Measurement;
use super::picker::Picker;
use super::read::Reader;
use super::rules::Rules;
use super::subject::Subject;
use crate::condition::Condition;
use crate::formats::Tags;
use crate::project::is_in_bucket;
use crate::silver::files::{DUPLICATE, FileRow, REPLACED};
use crate::step::Inputs;
use crate::text::count;

const LATEST: &str = "last:";

#[derive(Clone, Debug)]
pub enum Side {
    /// Those in the project's lake that have this tag or column value.
    Rows(Condition),
    /// A result file or folder.
    Files(PathBuf),
    /// So many of the lake's latest measurements of each setup, since its last change.
    Latest(usize),
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(condition) => condition.fmt(f),
            Self::Files(path) => path.display().fmt(f),
            Self::Latest(how_many) => write!(f, "{LATEST}{how_many}"),
        }
    }
}

/// A side's measurements, with what its owner should know about them.
pub struct Gathered {
    pub measured: Vec<Measurement>,
    pub warnings: Vec<String>,
}

impl Side {
    /// A path that exists is a path, even with an `=` in it.
    pub fn parse(argument: &Path) -> Result<Self> {
        if argument.exists() || is_in_bucket(argument) {
            return Ok(Self::Files(argument.into()));
        }
        if let Some(how_many) = argument.to_str().and_then(|text| text.strip_prefix(LATEST)) {
            let how_many = how_many.parse().ok().filter(|&how_many| how_many > 0);
            return how_many
                .map(Self::Latest)
                .ok_or_else(|| anyhow!("{LATEST} takes a number of runs, as in {LATEST}10"));
        }
        let condition = argument.to_str().and_then(|text| text.parse::<Condition>().ok());
        let condition = condition.filter(|condition| !condition.column.contains('/'));
        // A script's unset variable must not pick all that has no such tag.
        if let Some(empty) = condition.as_ref().filter(|condition| condition.value.is_empty()) {
            bail!("{empty} has no value; {empty}null picks what has none");
        }
        condition.map(Self::Rows).ok_or_else(|| {
            anyhow!("{} is no file or folder, and no KEY=VALUE such as commit=3f2a1c", argument.display())
        })
    }

    pub fn condition(&self) -> Option<&Condition> {
        if let Self::Rows(condition) = self { Some(condition) } else { None }
    }

    pub fn is_of_files(&self) -> bool {
        matches!(self, Self::Files(_))
    }

    /// Its measurements among these tables. `filters` narrow it further.
    pub fn gather(&self, inputs: &Inputs, filters: &[Condition], subject: Subject, rules: &Rules) -> Result<Gathered> {
        let conditions = self.condition().into_iter().chain(filters).collect_vec();
        let mut picker = Picker::new(conditions);
        let measured = Reader {
            inputs,
            picker: &mut picker,
            subject,
            rules,
            is_of_files: self.is_of_files(),
            measured: Vec::new(),
        }
        .all()?;
        let mut warnings = match self {
            Self::Rows(condition) => left_out(condition, &inputs.rows()?),
            Self::Files(_) | Self::Latest(_) => Vec::new(),
        };
        if measured.is_empty() {
            warnings.insert(0, format!("{self} has no load test, cold start or boot{}", picker.suggestion()));
        }
        Ok(Gathered { measured, warnings })
    }
}

/// The files that have the tag, and do not count.
fn left_out(condition: &Condition, files: &[FileRow]) -> Vec<String> {
    let tag = |file: &FileRow| serde_json::from_str::<Tags>(&file.tags).ok()?.remove(&condition.column);
    let is_tagged = |file: &FileRow| tag(file).as_ref() == Some(&condition.value);
    let counts_as_other = |file: &FileRow| {
        !files.iter().any(|kept| Some(&kept.source_file) == file.duplicate_of.as_ref() && is_tagged(kept))
    };
    let tagged = |state: &str| files.iter().filter(|file| file.state == state && is_tagged(file)).collect_vec();
    let mut copies = tagged(DUPLICATE);
    copies.retain(|file| counts_as_other(file));
    let replaced = "a later version replaced it; `benchlake run --keep-versions` counts every version, past ones too";
    let copied = "a file with other tags has the same bytes, and they count once";
    let mut warnings = Vec::new();
    for (lost, why) in [(tagged(REPLACED), replaced), (copies, copied)] {
        if let Some(first) = lost.first() {
            let how_many = count(lost.len() as u64, "file");
            warnings.push(format!("{condition} leaves out {how_many}, such as {}: {why}", first.source_file));
        }
    }
    warnings
}
