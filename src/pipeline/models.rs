//! Building the user's own gold tables, and running their checks.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use itertools::Itertools;

use super::model_files::{LOGIC_VERSION, Model};
use super::registry;
use super::workspace::Workspace;
use crate::digest;
use crate::lake::{ModelState, Models, Offenders, TableWriter, Transaction};
use crate::query::{Answer, Catalog, Query};
use crate::table::Table;

const OFFENDERS_KEPT: usize = 10;

/// The built-in tables, then those of the models.
pub fn all_tables(models: &Models) -> Vec<&'static Table> {
    registry::tables().iter().copied().chain(models.values().filter_map(ModelState::declaration)).collect()
}

/// Builds what is stale, and runs the checks. A model that is gone loses its table. Returns the models' own errors.
pub(super) fn build_all(workspace: &Workspace, transaction: &mut Transaction, models: &[Model]) -> Result<Vec<String>> {
    let before = std::mem::take(&mut transaction.record.models);
    if !models.is_empty() {
        workspace.progress.start("models", models.len() as u64);
    }
    let mut builder =
        ModelBuilder { workspace, transaction, models, before, waiting: Vec::new(), errors: BTreeMap::new() };
    for model in models {
        builder.visit(model)?;
    }
    let ModelBuilder { before, errors, .. } = builder;
    for table_name in before.values().filter_map(|state| state.table_name.as_deref()) {
        if state_of_table(&transaction.record.models, table_name).is_none() && registry::table(table_name).is_none() {
            transaction.drop_table(table_name);
        }
    }
    Ok(errors.into_iter().map(|(file, error)| format!("{file}: {error:#}")).collect())
}

fn state_of_table<'a>(models: &'a Models, table_name: &str) -> Option<&'a ModelState> {
    models.values().find(|state| state.table_name.as_deref() == Some(table_name))
}

struct ModelBuilder<'a, 't, 'lock> {
    workspace: &'a Workspace<'a>,
    transaction: &'t mut Transaction<'lock>,
    models: &'a [Model],
    before: Models,
    /// The models that wait for the one being built, and that one.
    waiting: Vec<&'a Model>,
    errors: BTreeMap<&'a str, anyhow::Error>,
}

impl<'a> ModelBuilder<'a, '_, '_> {
    fn visit(&mut self, model: &'a Model) -> Result<()> {
        let is_waiting = self.waiting.iter().any(|other| other.file == model.file);
        if is_waiting || self.transaction.record.models.contains_key(&model.file) {
            return Ok(());
        }
        self.waiting.push(model);
        let built = self.build(model);
        self.waiting.pop();
        let state = match built {
            Ok(state) => state,
            Err(error) => {
                self.errors.insert(&model.file, error);
                self.empty_table_of(model)?
            }
        };
        if self.needs_new_description(&state)
            && let Some(table) = state.declaration()
        {
            self.transaction.describe_anew(table);
        }
        let text_digest = digest::short(&model.text.as_ref().ok());
        self.transaction.record.models.insert(model.file.clone(), ModelState { text_digest, ..state });
        self.workspace.progress.advance(1);
        Ok(())
    }

    /// A broken model's table stays for the sake of its history. It loses its rows, which other tools would take for
    /// current ones.
    fn empty_table_of(&mut self, model: &Model) -> Result<ModelState> {
        let mut state = ModelState { is_broken: true, ..ModelState::default() };
        if let Some(name) = &model.table_name
            && self.maker_of(name).is_some_and(|maker| maker.file == model.file)
            && let Some(earlier) = state_of_table(&self.before, name)
        {
            state.table_name = Some(name.clone());
            state.columns = earlier.columns.clone();
            let tables = self.transaction.snapshot();
            if tables.digest(name).is_none() || tables.rows(name) > 0 {
                self.store_rows(&state, None)?;
            }
        }
        Ok(state)
    }

    /// The Delta log quotes a model's comment, which may have held a secret.
    fn needs_new_description(&self, state: &ModelState) -> bool {
        let earlier = state.table_name.as_ref().and_then(|name| state_of_table(&self.before, name));
        earlier.is_some_and(|earlier| earlier.description != state.description || self.transaction.record.is_rebuilding)
    }

    /// The model that makes a table.
    fn maker_of(&self, table_name: &str) -> Option<&'a Model> {
        if registry::table(table_name).is_some() {
            return None;
        }
        self.models.iter().find(|model| model.table_name.as_deref() == Some(table_name))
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
            let was_made = state_of_table(&self.before, table_name).is_some();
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
        let reads = query.table_names().to_vec();
        for maker in reads.iter().filter_map(|name| self.maker_of(name)).collect_vec() {
            self.visit(maker)?;
        }
        let tables = self.transaction.snapshot().clone();
        let digest_if_readable = |name: &String| match self.check_readable(name) {
            Ok(()) => tables.digest(name),
            Err(_) => None,
        };
        let fingerprint = digest::short(&(LOGIC_VERSION, &text, reads.iter().map(digest_if_readable).collect_vec()));
        if let Some(state) = self.before.get(&model.file)
            && state.fingerprint == fingerprint
            && model.table_name.as_ref().is_none_or(|name| tables.digest(name).is_some())
        {
            return Ok(ModelState { reads, ..state.clone() });
        }
        let check = |table_name: &str| self.check_readable(table_name);
        let answer = query.reproducible_answer(&Catalog {
            tables: &tables,
            declared: registry::tables(),
            check: &check,
            piece: None,
        })?;
        let (description, table_name) = (leading_comment(&text), model.table_name.clone());
        let mut state = ModelState { fingerprint, description, table_name, reads, ..ModelState::default() };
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
        self.store_rows(state, Some(answer))
    }

    fn store_rows(&mut self, state: &ModelState, answer: Option<&Answer>) -> Result<()> {
        let table = state.declaration().context("internal error: a check has no table")?;
        let store = &*self.workspace.lake.tables;
        let mut writer = TableWriter::new(store, table)?;
        if let Some(answer) = answer {
            answer.batches(&table.schema(), |batch| writer.write(batch))?;
        }
        let (file, digest) = writer.finish(store)?;
        self.transaction.stage_whole(table, file, digest)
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
    answer.rows(|row| {
        offenders.count += 1;
        if offenders.first.len() < OFFENDERS_KEPT {
            offenders.first.push(row.iter().map(|cell| cell.shown()).collect());
        }
        Ok(())
    })?;
    Ok(offenders)
}
