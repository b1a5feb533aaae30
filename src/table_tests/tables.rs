//! A case's tables: those that it gives, and those that the steps make of them. They are scratch files, with no
//! landing, log or run record.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use arrow::array::RecordBatch;
use itertools::Itertools;

use super::case::{Case, FileText, Grid};
use super::cells;
use crate::formats::{self, Tags};
use crate::lake::{self, FileId, RunRecord, Segment, Snapshot, Store, Writers};
use crate::pipeline::registry;
use crate::project::Settings;
use crate::step::{Build, CountedFiles, FileInputs, Inputs, SourceFile, Step};
use crate::table::{Output, Refresh, Run, Sink, Table};

const DEFAULT_FILE: &str = "results/file";

pub struct Tables {
    pub inputs: Inputs,
    /// Of the parsers, and of the steps that have run.
    pub problems: Vec<String>,
    finished: BTreeSet<&'static str>,
    store: Arc<dyn Store>,
    _folder: tempfile::TempDir,
}

/// Some rows of a table's own columns. Those of a per-file table are all of one file.
struct GivenRows {
    table: &'static Table,
    path: String,
    batch: RecordBatch,
}

pub fn table_named(name: &str) -> Result<&'static Table> {
    registry::table(name).with_context(|| format!("there is no table {name}"))
}

fn id_of(path: &str) -> FileId {
    FileId { path: path.into(), sha256: format!("sha256 of {path}").into() }
}

impl Tables {
    pub fn given(case: &Case) -> Result<Self> {
        let (mut files, mut given, mut problems) = (CountedFiles::new(), Vec::new(), Vec::new());
        for rows in &case.given {
            let table = table_named(&rows.table)?;
            given.extend(typed(table, &rows.grid, &mut files).with_context(|| format!("given {}", table.name))?);
        }
        for text in &case.texts {
            given.extend(parsed(text, &mut files, &mut problems)?);
        }
        describe_files(&case.files, &mut files)?;

        let folder = tempfile::tempdir()?;
        let store: Arc<dyn Store> = Arc::new(lake::folder(folder.path().to_owned()));
        let inputs = Inputs {
            tables: Snapshot::of(store.clone(), &RunRecord::default()),
            files: Arc::new(files),
            settings: Arc::new(toml::from_str::<Settings>(&case.settings)?.analysis()?),
            declared: None,
            shared: Arc::default(),
        };
        let mut tables = Self { inputs, problems, finished: BTreeSet::new(), store, _folder: folder };
        tables.store_given(given)?;
        Ok(tables)
    }

    fn store_given(&mut self, mut given: Vec<GivenRows>) -> Result<()> {
        given.sort_by(|a, b| a.path.cmp(&b.path));
        let ids = self.inputs.files.keys().cloned().collect_vec();
        let store = self.store.clone();
        let mut writers = Writers::new(&*store, registry::tables(), segments(&ids));
        for GivenRows { table, path, batch } in given {
            let file = ids.iter().position(|id| id.path == path).unwrap_or_default();
            let rows = batch.num_rows();
            writers.write(table, batch, &[Run { file, rows }])?;
        }
        self.keep(writers)
    }

    /// A table that was given stays as it is.
    fn keep(&mut self, writers: Writers) -> Result<()> {
        for (table, file, digest) in writers.finish()? {
            if self.finished.insert(table.name) {
                self.inputs.tables.set(table.name, vec![file], digest);
            }
        }
        Ok(())
    }

    /// Runs the step that writes a table, after those of the tables that it reads.
    pub fn build(&mut self, table: &'static Table) -> Result<()> {
        let Some(step) = registry::steps().find(|step| step.writes.contains(&table)) else { return Ok(()) };
        if self.finished.contains(table.name) {
            return Ok(());
        }
        for read in step.reads {
            self.build(read)?;
        }
        self.run(step).with_context(|| format!("step {}", step.name))?;
        self.finished.extend(step.writes.iter().map(|table| table.name));
        Ok(())
    }

    fn run(&mut self, step: &Step) -> Result<()> {
        let inputs = Inputs { declared: Some(step.reads), ..self.inputs.clone() };
        let planned = match step.build {
            Build::Whole(_) => Vec::new(),
            Build::PerFile { plan, .. } => plan(&inputs)?,
        };
        let ids = planned.iter().map(|file| file.id.clone()).collect_vec();
        let store = self.store.clone();
        let mut writers = Writers::new(&*store, step.writes, segments(&ids));
        let mut output = Output::new(&mut writers);
        match step.build {
            Build::Whole(build) => build(&inputs, &mut output)?,
            Build::PerFile { from, each, .. } => {
                let mut reader = inputs.tables.span_reader();
                for (index, planned) in planned.iter().enumerate() {
                    let mut spans = BTreeMap::new();
                    for table in from {
                        if let Some(span) = inputs.tables.spans(table)?.get(&planned.id) {
                            spans.insert(table.name.to_owned(), span.clone());
                        }
                    }
                    output.begin_file(index)?;
                    each(&mut FileInputs { planned, spans: &spans, reader: &mut reader }, &mut output)?;
                }
            }
        }
        self.problems.extend(output.finish()?.listed.iter().map(ToString::to_string));
        self.keep(writers)
    }
}

fn segments(ids: &[FileId]) -> Vec<Segment> {
    ids.iter().map(|id| Segment { id: id.clone(), fingerprint: "".into() }).collect()
}

fn counted<'a>(files: &'a mut CountedFiles, path: &str) -> &'a mut SourceFile {
    let FileId { path, sha256 } = id_of(path);
    let file = SourceFile { path, sha256, dataset: "".into(), tags: Tags::new() };
    files.entry(file.id()).or_insert(file)
}

fn typed(table: &'static Table, grid: &Grid, files: &mut CountedFiles) -> Result<Vec<GivenRows>> {
    for name in &grid.columns {
        ensure!(table.has_column(name), "there is no column {name}");
    }
    let format = formats::all().find(|format| format.tables.contains(&table));
    let mut given = Vec::new();
    for row in 0..grid.rows.len() {
        let id = id_of(grid.cell(row, "source_file").unwrap_or(DEFAULT_FILE));
        if table.has_column("source_file") {
            let file = counted(files, &id.path);
            if let Some(format) = format {
                file.dataset = format.dataset.into();
            }
        }
        let mut columns = Vec::new();
        for column in table.own_columns {
            let line = (row + 1).to_string();
            let default = match column.name {
                "source_file" => Some(id.path.as_str()),
                "source_sha256" => Some(id.sha256.as_str()),
                "source_line" | "seed_line" => Some(line.as_str()),
                _ => None,
            };
            let is_listed = grid.columns.iter().any(|name| name == column.name);
            let cell = if is_listed { grid.cell(row, column.name) } else { default };
            columns.push(cells::array(column, &[cell])?);
        }
        let own = (table.provenance().len()..table.columns().count()).collect_vec();
        let batch = RecordBatch::try_new(Arc::new(table.schema().project(&own)?), columns)?;
        let path = if table.refresh == Refresh::PerFile { id.path.to_string() } else { String::new() };
        given.push(GivenRows { table, path, batch });
    }
    Ok(given)
}

fn parsed(file: &FileText, files: &mut CountedFiles, problems: &mut Vec<String>) -> Result<Vec<GivenRows>> {
    let FileText { path, text } = file;
    let format = formats::recognise(text.as_bytes()).with_context(|| format!("{path} has no known format"))?;
    counted(files, path).dataset = format.dataset.into();
    let (batches, its_problems) = format.parse_bytes(text.as_bytes());
    problems.extend(its_problems);
    Ok(batches.0.into_iter().map(|(table, batch)| GivenRows { table, path: path.clone(), batch }).collect())
}

fn describe_files(grid: &Grid, files: &mut CountedFiles) -> Result<()> {
    for row in 0..grid.rows.len() {
        let file = counted(files, grid.cell(row, "source_file").unwrap_or(DEFAULT_FILE));
        if let Some(dataset) = grid.cell(row, "dataset") {
            file.dataset = dataset.into();
        }
        for tag in grid.cell(row, "tags").unwrap_or_default().split_terminator(';') {
            let (key, value) = tag.split_once('=').context("a tag is KEY=VALUE")?;
            file.tags.insert(key.trim().into(), value.trim().into());
        }
    }
    Ok(())
}
