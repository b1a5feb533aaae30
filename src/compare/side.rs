//! A side of a comparison, and what it stands for.

use std::collections::{BTreeSet, HashSet};
use std::fmt;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use itertools::Itertools;

use super::kinds;
use super::measurement::Measurement;
use crate::condition::Condition;
use crate::formats::Tags;
use crate::lake::{Lake, RunRecord};
use crate::land::{Manifest, Request, Source};
use crate::pipeline::{Build, Pipeline};
use crate::project::{Project, is_in_bucket};
use crate::silver::files::{DUPLICATE, FileRow, REPLACED};
use crate::step::Inputs;
use crate::table::{Layer, Table, Value};
use crate::text::count;

/// How many of a column's values a message suggests.
const VALUES_SHOWN: usize = 8;

#[derive(Clone, Debug)]
pub enum Side {
    /// Those in the project's lake that have this tag or column value.
    Rows(Condition),
    /// A result file or folder.
    Files(PathBuf),
}

impl fmt::Display for Side {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Rows(condition) => condition.fmt(f),
            Self::Files(path) => path.display().fmt(f),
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

    /// `filters` narrow it further. Files are loaded into a lake of their own, which is deleted.
    pub fn gather(&self, pipeline: &Pipeline, record: Option<&RunRecord>, filters: &[Condition]) -> Result<Gathered> {
        match (self, record) {
            (Self::Files(path), _) => self.gather_files(path, pipeline, filters),
            (Self::Rows(_), Some(record)) => self.pick(&pipeline.inputs_at(record)?, filters),
            (Self::Rows(_), None) => bail!("there are no tables to find {self} in: `benchlake run SOURCE` builds them"),
        }
    }

    fn gather_files(&self, path: &Path, pipeline: &Pipeline, filters: &[Condition]) -> Result<Gathered> {
        let scratch = tempfile::tempdir()?;
        let mut project = Project { root: scratch.path().canonicalize()?, ..pipeline.project.clone() };
        project.settings.lake = None;
        std::os::unix::fs::symlink(pipeline.project.seeds_dir(), project.seeds_dir())?;
        let lake = Lake::open(&project)?.with_scratch_tables(&project.lakehouse_dir());
        let pipeline = Pipeline { project: &project, lake, ..pipeline.clone() };

        // The name that `run` would give it, which seeds and time zones refer to.
        let source = Source::parse(path).or_else(|_| Source::named("files", path))?;
        let mut manifest = Manifest::default();
        let landed = pipeline.lander().land(&mut manifest, &Request { sources: vec![source], ..Request::default() })?;
        ensure!(landed.failed.is_empty(), "cannot read {}", landed.failed.join("\n"));
        if manifest.files.is_empty() {
            return Ok(Gathered { measured: Vec::new(), warnings: vec![format!("{self}: no file of a known format")] });
        }
        let build = Build { command: "compare", up_to: Layer::Gold, from_scratch: false, fresh: &landed.fresh };
        let record = pipeline.build(&manifest, &build)?.record;
        let mut gathered = self.pick(&pipeline.inputs_at(&record)?, filters)?;
        // Seed rows about the project's other files fit nothing here, which is no fault.
        let lost = record.problems().listed.into_iter().filter(|problem| problem.fails_strict);
        let lost = lost.filter(|problem| manifest.current(&problem.file).is_some());
        gathered.warnings.extend(lost.map(|problem| problem.to_string()));
        Ok(gathered)
    }

    fn pick(&self, inputs: &Inputs, filters: &[Condition]) -> Result<Gathered> {
        let conditions = self.condition().into_iter().chain(filters).collect_vec();
        let mut picker = Picker { seen: vec![BTreeSet::new(); conditions.len()], met: HashSet::new(), conditions };
        let measured = kinds::read(inputs, &mut picker)?;
        let mut warnings = match self {
            Self::Rows(condition) => left_out(condition, &inputs.rows()?),
            Self::Files(_) => Vec::new(),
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
    let warning = |state: &str, is_lost: &dyn Fn(&FileRow) -> bool, why: &str| {
        let lost = files.iter().filter(|file| file.state == state && is_tagged(file) && is_lost(file)).collect_vec();
        let (first, how_many) = (lost.first()?, count(lost.len() as u64, "file"));
        Some(format!("{condition} leaves out {how_many}, such as {}: {why}", first.source_file))
    };
    let replaced = "a later version replaced it; `benchlake run --keep-versions` counts every version, past ones too";
    let copied = "a file with other tags has the same bytes, and they count once";
    warning(REPLACED, &|_| true, replaced).into_iter().chain(warning(DUPLICATE, &counts_as_other, copied)).collect()
}

/// Decides which rows are a side's: by a table's column, or by the tag where it has no such column.
pub struct Picker<'a> {
    conditions: Vec<&'a Condition>,
    /// For each condition, some values that it was tried on.
    seen: Vec<BTreeSet<String>>,
    /// The conditions that held for some row.
    met: HashSet<usize>,
}

/// For each condition, a table's column of that name.
pub struct Picks(Vec<Option<arrow::array::ArrayRef>>);

impl Picker<'_> {
    pub fn columns(&self, inputs: &Inputs, table: &Table) -> Result<Picks> {
        let column = |condition: &&Condition| {
            let name = [condition.column.as_str()];
            if inputs.count(table) == 0 || table.columns().all(|column| column.name != name[0]) {
                return Ok(None);
            }
            let batches: Vec<_> = inputs.tables.batches(table.name, Some(&name)).try_collect()?;
            let parts = batches.iter().map(|batch| batch.column(0).as_ref()).collect_vec();
            anyhow::Ok(Some(arrow::compute::concat(&parts)?))
        };
        self.conditions.iter().map(column).try_collect().map(Picks)
    }

    pub fn takes(&mut self, picks: &Picks, row: usize, tags: &Tags) -> bool {
        let mut is_taken = true;
        for (at, (condition, column)) in self.conditions.iter().zip(&picks.0).enumerate() {
            let cell = column.as_ref().map(|column| Value::at(column, row));
            let tag = tags.get(&condition.column).map(|tag| Value::Text(tag.into()));
            if cell.iter().chain(&tag).any(|value| condition.holds(value)) {
                self.met.insert(at);
                continue;
            }
            is_taken = false;
            if self.seen[at].len() <= VALUES_SHOWN {
                self.seen[at].extend(cell.filter(|cell| *cell != Value::Null).or(tag).map(|value| value.to_string()));
            }
        }
        is_taken
    }

    /// What the first condition that nothing met could have said.
    fn suggestion(&self) -> String {
        let Some(at) = (0..self.conditions.len()).find(|at| !self.met.contains(at)) else { return String::new() };
        let (column, seen) = (&self.conditions[at].column, &self.seen[at]);
        let more = if seen.len() > VALUES_SHOWN { " and others" } else { "" };
        match seen.iter().take(VALUES_SHOWN).join(", ") {
            none if none.is_empty() => format!(": none has a value of the tag or column {column}"),
            values => format!(": the values of {column} are {values}{more}"),
        }
    }
}
