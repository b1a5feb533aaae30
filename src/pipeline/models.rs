//! The user's own gold tables and checks: `models/*.sql` and `models/checks/*.sql`.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::{Pipeline, registry};
use crate::digest;
use crate::lake::{ModelState, Models, Offenders, TableWriter, Transaction};
use crate::land::Redactor;
use crate::project::{Project, read_text};
use crate::query::{Answer, Catalog, Query};
use crate::table::{Column, Refresh, Table};

/// Raise it when the same query over the same tables gives other rows.
const LOGIC_VERSION: u32 = 1;
const CHECKS_DIR: &str = "models/checks/";
const OFFENDERS_KEPT: usize = 10;

pub struct Model {
    /// Such as `models/slow_boots.sql`.
    file: String,
    /// Redacted, or why it cannot be read.
    text: Result<String, String>,
    /// `None` for a check.
    table_name: Option<String>,
}

/// By path. Folders within `models/` only sort the files, apart from `checks/`.
pub fn read_all(project: &Project, redactor: &Redactor) -> Result<Vec<Model>> {
    let mut models = Vec::new();
    if !project.models_dir().is_dir() {
        return Ok(models);
    }
    let walk = walkdir::WalkDir::new(project.models_dir()).follow_links(true).sort_by_file_name().into_iter();
    let is_hidden = |path: &Path| path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."));
    for entry in walk.filter_entry(|entry| !is_hidden(entry.path())) {
        // A link to nothing is a model that cannot be read, like any other.
        let path =
            entry.map(walkdir::DirEntry::into_path).or_else(|error| error.path().map(Path::to_owned).ok_or(error))?;
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) && !path.is_dir() {
            let file = redactor.text(&path.strip_prefix(&project.root)?.to_string_lossy());
            let stem = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
            let table_name = (!file.starts_with(CHECKS_DIR)).then(|| format!("gold_{stem}"));
            let text =
                read_text(&path).map(|text| redactor.text(text.replace("\r\n", "\n").replace('\r', "\n").trim()));
            models.push(Model { file, text: text.map_err(|error| format!("cannot read it: {error}")), table_name });
        }
    }
    Ok(models)
}

/// Of the models as inputs.
pub fn digest(models: &[Model]) -> String {
    digest::of(&(LOGIC_VERSION, models.iter().map(|model| (&model.file, model.text.as_ref().ok())).collect_vec()))
}

/// The built-in tables, then those of the models.
pub fn all_tables(models: &Models) -> Vec<&'static Table> {
    registry::tables().iter().copied().chain(models.values().filter_map(ModelState::declaration)).collect()
}

struct Builder<'a, 't> {
    pipeline: &'a Pipeline<'a>,
    transaction: &'t mut Transaction,
    models: &'a [Model],
    before: Models,
    /// The models that wait for the one being built, and that one.
    waiting: Vec<&'a Model>,
    errors: BTreeMap<&'a str, anyhow::Error>,
}

impl Pipeline<'_> {
    /// Builds what is stale, and runs the checks. A model that fails, or is gone, loses its table. Returns the errors.
    pub(super) fn build_models(&self, transaction: &mut Transaction, models: &[Model]) -> Vec<String> {
        let before = std::mem::take(&mut transaction.record.models);
        let mut builder =
            Builder { pipeline: self, transaction, models, before, waiting: Vec::new(), errors: BTreeMap::new() };
        if !models.is_empty() {
            self.progress.start("models", models.len() as u64);
        }
        models.iter().for_each(|model| builder.visit(model));
        let Builder { before, errors, .. } = builder;
        for table_name in before.values().filter_map(|state| state.table_name.as_deref()) {
            let is_kept =
                transaction.record.models.values().any(|state| state.table_name.as_deref() == Some(table_name));
            if !is_kept && registry::table(table_name).is_none() {
                transaction.drop_table(table_name);
            }
        }
        errors.into_iter().map(|(file, error)| format!("{file}: {error:#}")).collect()
    }
}

impl<'a> Builder<'a, '_> {
    fn visit(&mut self, model: &'a Model) {
        let is_waiting = self.waiting.iter().any(|other| other.file == model.file);
        if is_waiting || self.transaction.record.models.contains_key(&model.file) {
            return;
        }
        self.waiting.push(model);
        let state = self.build(model).unwrap_or_else(|error| {
            self.errors.insert(&model.file, error);
            ModelState { is_broken: true, ..ModelState::default() }
        });
        self.waiting.pop();
        let text_digest = digest::short(&model.text.as_ref().ok());
        self.transaction.record.models.insert(model.file.clone(), ModelState { text_digest, ..state });
        self.pipeline.progress.advance(1);
    }

    /// The model that makes a table.
    fn maker_of(&self, table_name: &str) -> Option<&'a Model> {
        let makes_it = |model: &&Model| model.table_name.as_deref() == Some(table_name);
        self.models.iter().find(makes_it).filter(|_| registry::table(table_name).is_none())
    }

    fn check_name(&self, model: &Model) -> Result<()> {
        let Some(name) = &model.table_name else { return Ok(()) };
        let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        ensure!(is_plain, "{name} cannot be a table's name: rename the file with only letters, digits and _");
        let maker = self.maker_of(name).with_context(|| format!("{name} is a built-in table: rename the file"))?;
        ensure!(maker.file == model.file, "{} makes {name} already: rename one of them", maker.file);
        Ok(())
    }

    /// Refuses a model's table unless this run has built it or found it up to date.
    fn check_readable(&self, table_name: &str) -> Result<()> {
        let Some(maker) = self.maker_of(table_name) else {
            let was_made = self.before.values().any(|state| state.table_name.as_deref() == Some(table_name));
            ensure!(!was_made || registry::table(table_name).is_some(), "it reads {table_name}, whose model is gone");
            return Ok(());
        };
        match self.transaction.record.models.get(&maker.file) {
            Some(state) => ensure!(!state.is_broken, "it reads {table_name}, and {} could not be built", maker.file),
            None => {
                let cycle = self.waiting.iter().skip_while(|model| model.file != maker.file).chain([&maker]);
                bail!("models read each other in a cycle: {}", cycle.map(|model| &model.file).join(" → "))
            }
        }
        Ok(())
    }

    fn build(&mut self, model: &'a Model) -> Result<ModelState> {
        self.check_name(model)?;
        let text = model.text.clone().map_err(anyhow::Error::msg)?;
        let query = Query::parse(&text)?;
        let reads = query.table_names()?;
        for maker in reads.iter().filter_map(|name| self.maker_of(name)).collect_vec() {
            self.visit(maker);
        }
        let tables = self.transaction.snapshot().clone();
        let inputs = reads.iter().map(|name| tables.digest(name).filter(|_| self.check_readable(name).is_ok()));
        let fingerprint = digest::short(&(LOGIC_VERSION, &text, inputs.collect_vec()));
        if let Some(state) = self.before.get(&model.file).filter(|state| state.fingerprint == fingerprint)
            && model.table_name.as_ref().is_none_or(|name| tables.digest(name).is_some())
        {
            return Ok(state.clone());
        }
        let check = |table_name: &str| self.check_readable(table_name);
        let answer =
            query.reproducible_answer(&Catalog { tables: &tables, declared: registry::tables(), check: &check })?;
        let (description, table_name) = (leading_comment(&text), model.table_name.clone());
        let mut state = ModelState { fingerprint, description, table_name, ..ModelState::default() };
        match model.table_name {
            Some(_) => self.store(&answer, &mut state)?,
            None => state.offenders = offenders(&answer)?,
        }
        Ok(state)
    }

    fn store(&mut self, answer: &Answer, state: &mut ModelState) -> Result<()> {
        state.columns = answer.stored_columns()?.into_iter().map(|(name, kind)| (column_name(name), kind)).collect();
        if let Some(name) = state.columns.iter().map(|(name, _)| name.to_lowercase()).duplicates().next() {
            bail!("two columns would be called {name}: name them with AS");
        }
        let table = state.declaration().context("internal error: a check has no table")?;
        let store = &*self.pipeline.lake.tables;
        let mut writer = TableWriter::new(store, table)?;
        answer.batches(&table.schema(), &mut |batch| writer.write(batch))?;
        let (file, digest) = writer.finish(store)?;
        self.transaction.stage_whole(table, file, digest)
    }
}

impl ModelState {
    /// Declarations are static, and a command makes few enough of these to leak them.
    pub fn declaration(&self) -> Option<&'static Table> {
        let name = self.table_name.clone()?.leak();
        let columns =
            self.columns.iter().map(|(name, kind)| Column { name: name.clone().leak(), kind: *kind, doc: "" });
        let (doc, own_columns) = (self.description.clone().leak(), columns.collect_vec().leak());
        Some(Box::leak(Box::new(Table { name, doc, refresh: Refresh::Whole, key: &[], own_columns })))
    }
}

/// Delta allows no spaces, commas or brackets in a name, so `max(delay_ms)` becomes `max_delay_ms`.
fn column_name(heading: &str) -> String {
    let name = heading.split(|c: char| !c.is_alphanumeric() && c != '_').filter(|word| !word.is_empty()).join("_");
    if name.is_empty() { "column".into() } else { name }
}

/// The comment before the query, on one line.
fn leading_comment(text: &str) -> String {
    let lines = match text.strip_prefix("/*").and_then(|rest| rest.split_once("*/")) {
        Some((block, _)) => block.lines().map(|line| line.trim_start().trim_start_matches('*')).collect_vec(),
        None => text
            .lines()
            .map_while(|line| line.trim().strip_prefix("--"))
            .map(|line| line.trim_start_matches('-'))
            .collect(),
    };
    lines.iter().flat_map(|line| line.split_whitespace()).join(" ")
}

fn offenders(answer: &Answer) -> Result<Offenders> {
    let mut offenders =
        Offenders { headings: answer.names().into_iter().map(str::to_owned).collect(), ..Offenders::default() };
    answer.rows(&mut |row| {
        offenders.count += 1;
        if offenders.first.len() < OFFENDERS_KEPT {
            offenders.first.push(row.iter().map(|cell| cell.shown()).collect());
        }
        Ok(())
    })?;
    Ok(offenders)
}
