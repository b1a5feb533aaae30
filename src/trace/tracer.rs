//! Follows the steps' lineage. Each row that is taken adds its file, its line or its seed row.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use arrow::array::{BooleanArray, RecordBatch};
use arrow::compute::filter_record_batch;
use itertools::Itertools;

use super::listing::{Cells, FileLines, Listing, SeedRow, Trace};
use crate::condition::Condition;
use crate::lake::{Columns, FileId};
use crate::pipeline::registry;
use crate::seeds::tags::{self, TagSeed};
use crate::seeds::{self, LINE_COLUMN};
use crate::step::pick::{self, Pick, Rows, cell};
use crate::step::{Inputs, Lineage, Step, Tracer};
use crate::table::{Layer, Refresh, Table, Value, View};

/// The columns that still name a row after SQL has carried them into a model.
const IDENTIFYING: [&str; 6] = ["source_file", "source_sha256", "source_line", "run_id", "request_id", "system_id"];

/// A table that the user's SQL makes.
pub struct Model {
    pub table: &'static Table,
    pub reads: Vec<&'static Table>,
}

/// Follows the rows of a table that meet all the conditions. Each list is cut at `limit`.
pub fn trace(
    inputs: &Inputs,
    models: &[Model],
    table: &'static Table,
    conditions: &[Condition],
    limit: usize,
) -> Result<Trace> {
    let mut gathered = Gathered {
        inputs,
        models,
        conditions,
        limit,
        listings: Vec::new(),
        lines: BTreeMap::new(),
        seed_rows: BTreeMap::new(),
        notes: Vec::new(),
    };
    gathered.follow(table, "matching rows", &pick::meeting(conditions))?;
    gathered.follow_tags()?;
    Ok(gathered.finish())
}

struct Gathered<'a> {
    inputs: &'a Inputs,
    models: &'a [Model],
    conditions: &'a [Condition],
    limit: usize,
    listings: Vec<Listing>,
    lines: BTreeMap<FileId, BTreeSet<i64>>,
    /// By the seed's place in [`seeds::ALL`], and line.
    seed_rows: BTreeMap<(usize, i64), Cells>,
    notes: Vec<String>,
}

impl Tracer for Gathered<'_> {
    fn inputs(&self) -> &Inputs {
        self.inputs
    }

    fn follow(&mut self, table: &'static Table, role: &'static str, pick: &Pick) -> Result<()> {
        let step = registry::steps().find(|step| step.writes.contains(&table));
        let seed = seeds::ALL.iter().position(|seed| seed.table == table);
        let names_its_file = table.layer() != Layer::Gold && table.has_column("source_file");
        let is_declared = step.is_some_and(|step| step.lineage.iter().any(|lineage| lineage.table() == table));

        let mut listing = Listing { table, role, n_rows: 0, rows: Vec::new() };
        let mut followed = Rows::default();
        scan(self.inputs, table, pick, |batch| {
            let room = self.limit - listing.rows.len();
            listing.rows.extend((0..batch.num_rows().min(room)).map(|row| Cells::of(table, &batch, row)));
            listing.n_rows += batch.num_rows();
            if let Some(seed) = seed {
                self.note_seed_rows(seed, &batch);
            }
            if names_its_file {
                self.note_lines(&batch);
            }
            if is_declared || !names_its_file {
                followed.0.push(batch);
            }
        })?;

        // Seed rows have a list of their own, unless they are what was asked for.
        let is_listed = seed.is_none() || self.listings.is_empty();
        if listing.n_rows > 0 && is_listed {
            self.listings.push(listing);
        }
        if followed.0.is_empty() {
            return Ok(());
        }
        match step {
            Some(step) if is_declared => self.follow_declared(step, table, &followed),
            Some(step) => self.follow_reads(table, step.reads, table.key, &followed),
            None => self.follow_model(table, &followed),
        }
    }

    fn is_about(&self, prefixes: &[&str]) -> bool {
        self.conditions.iter().any(|condition| prefixes.iter().any(|prefix| condition.column.starts_with(prefix)))
    }

    fn note(&mut self, note: String) {
        if !self.notes.contains(&note) {
            self.notes.push(note);
        }
    }
}

impl Gathered<'_> {
    fn follow_declared(&mut self, step: &Step, table: &Table, rows: &Rows) -> Result<()> {
        for lineage in step.lineage.iter().filter(|lineage| lineage.table() == table) {
            match lineage {
                Lineage::Join { from, on, role, .. } => self.follow(from, role, &rows.sharing(on)?)?,
                Lineage::Code(_, behind) => behind(self, rows)?,
            }
        }
        Ok(())
    }

    /// The rows of each table that was read which agree with `rows` in those of `columns` that both tables have.
    fn follow_reads(
        &mut self,
        table: &Table,
        reads: &[&'static Table],
        columns: &[&'static str],
        rows: &Rows,
    ) -> Result<()> {
        for read in reads {
            let is_shared = |name: &&str| {
                let ours = table.column(name).map(|column| column.kind);
                ours.is_some() && ours == read.column(name).map(|column| column.kind)
            };
            let shared = columns.iter().copied().filter(is_shared).collect_vec();
            if shared.is_empty() {
                self.follow(read, "all rows", &pick::meeting(&[]))?;
            } else {
                self.follow(read, "rows that it is built from", &rows.sharing(&shared)?)?;
            }
        }
        Ok(())
    }

    fn follow_model(&mut self, table: &Table, rows: &Rows) -> Result<()> {
        let Some(model) = self.models.iter().find(|model| model.table == table) else { return Ok(()) };
        self.note(format!(
            "{} is a model, and SQL keeps no lineage: the rows listed behind it are those that have the same {}, \
             as far as both tables have these columns.",
            table.name,
            IDENTIFYING.join(", ")
        ));
        self.follow_reads(table, &model.reads, &IDENTIFYING, rows)
    }

    /// The rows of `seeds/tags.csv` that gave the files a tag.
    fn follow_tags(&mut self) -> Result<()> {
        let files = self.lines.keys().filter_map(|id| self.inputs.files.get(id)).collect_vec();
        let is_applied = |seed: &TagSeed| {
            let Ok(glob) = seed.glob() else { return false };
            let glob = glob.compile_matcher();
            let tagged = files.iter().filter(|file| file.tag(&seed.key).as_ref() == Some(&seed.value));
            tagged.flat_map(|file| tags::path_and_folders(&file.path)).any(|path| glob.is_match(path))
        };
        self.follow(TagSeed::TABLE, "tags", &pick::such_that(is_applied))
    }

    fn note_seed_rows(&mut self, seed: usize, batch: &RecordBatch) {
        for row in 0..batch.num_rows() {
            if let Value::Int(line) = cell(batch, LINE_COLUMN, row) {
                self.seed_rows.insert((seed, line), Cells::of(seeds::ALL[seed].table, batch, row));
            }
        }
    }

    fn note_lines(&mut self, batch: &RecordBatch) {
        for row in 0..batch.num_rows() {
            let Some((path, sha256)) = pick::file_of(batch, row) else { continue };
            let lines = self.lines.entry(FileId { path, sha256 }).or_default();
            if let Value::Int(line) = cell(batch, "source_line", row) {
                lines.insert(line);
            }
        }
    }

    fn finish(self) -> Trace {
        let seeds =
            self.seed_rows.into_iter().map(|((seed, line), row)| SeedRow { file: seeds::ALL[seed].path(), line, row });
        let n_files = self.lines.len();
        let files = self.lines.into_iter().take(self.limit).map(|(file, lines)| FileLines {
            source_file: file.path,
            sha256: file.sha256,
            n_lines: lines.len(),
            lines: lines.into_iter().take(self.limit).collect(),
        });
        Trace { tables: self.listings, seeds: seeds.collect(), n_files, files: files.collect(), notes: self.notes }
    }
}

/// Streams the picked rows. Of a per-file table those are of the files that count.
fn scan(inputs: &Inputs, table: &'static Table, pick: &Pick, mut each: impl FnMut(RecordBatch)) -> Result<()> {
    let mut take = |batch: Result<RecordBatch>| {
        let batch = batch?;
        let mask = BooleanArray::from((pick.mask)(&batch)?);
        if mask.true_count() > 0 {
            each(filter_record_batch(&batch, &mask)?);
        }
        anyhow::Ok(())
    };
    if table.refresh == Refresh::Whole {
        return inputs.tables.batches(table.name, Columns::All).try_for_each(take);
    }
    let mut reader = inputs.tables.span_reader();
    for (file, span) in inputs.tables.spans(table)? {
        let is_wanted = pick.files.as_ref().is_none_or(|paths| paths.contains(&file.path));
        if span.rows > 0 && is_wanted && inputs.files.contains_key(file) {
            reader.batches(span, Columns::All)?.try_for_each(&mut take)?;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declared_joins_name_columns_of_both_tables() {
        for step in registry::steps() {
            for lineage in step.lineage {
                assert!(step.writes.contains(&lineage.table()), "{}", step.name);
                if let Lineage::Join { table, from, on, .. } = lineage {
                    assert!(on.iter().all(|name| table.has_column(name) && from.has_column(name)), "{}", table.name);
                }
            }
        }
    }
}
