//! What each run changed: its inputs, noted as it runs, and the gold figures, found by comparing two runs' tables.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, ensure};
use itertools::{EitherOrBoth, Itertools};
use serde::Serialize;

use super::{Pipeline, Plan, registry};
use crate::bronze::IngestLog;
use crate::lake::{Changes, Depth, Pin, RunRecord, Snapshot, Transaction, find_damage, refuse_damage};
use crate::table::{Layer, Time, Value, View, rfc3339};

/// A record names this many added or replaced files, and counts the rest.
const FILES_NAMED: usize = 100;

/// Key columns that change with a file's bytes, and the columns that say where a row came from without them.
const HASHES: [&str; 3] = ["source_sha256", "run_id", "request_id"];
const PLACE: [&str; 3] = ["source_file", "source_line", "run_index"];

/// The lake as a build found it.
pub(super) struct Before {
    record: RunRecord,
    tables: Snapshot,
}

impl Pipeline<'_> {
    pub(super) fn before(&self, transaction: &Transaction) -> Before {
        let record = transaction.record.clone();
        let published = || Snapshot::of(self.lake.tables.clone(), &record);
        Before { tables: if record.is_rebuilding { published() } else { transaction.snapshot().clone() }, record }
    }

    /// The finished runs, oldest first, without those whose record is damaged.
    pub fn runs(&self) -> Result<Vec<RunRecord>> {
        let mut runs = Vec::new();
        for run in RunRecord::numbers(&*self.lake.tables)? {
            match RunRecord::read(&*self.lake.tables, run) {
                Ok(record) => runs.extend((!record.is_rebuilding).then_some(record)),
                Err(error) => self.progress.note(&format!("run {run} is left out: {error:#}")),
            }
        }
        Ok(runs)
    }

    pub fn run_numbered(&self, run: u64) -> Result<RunRecord> {
        let numbers = RunRecord::numbers(&*self.lake.tables)?;
        let last = numbers.last().copied().unwrap_or_default();
        ensure!(
            (1..=last).contains(&run),
            "there is no run {run}: the last is {last}, and `benchlake history` lists them"
        );
        ensure!(numbers.contains(&run), "`benchlake maintain` or a purge has removed run {run} and its tables");
        let record = RunRecord::read(&*self.lake.tables, run)?;
        ensure!(!record.is_rebuilding, "run {run} only marks the start of a rebuild: see `benchlake history`");
        Ok(record)
    }

    /// The last run that had finished by then.
    pub fn run_at(&self, time: Time) -> Result<RunRecord> {
        let mut runs = self.runs()?;
        let first = runs.first().context("there are no runs yet")?;
        let (first_run, first_time) = (first.run, rfc3339(first.finished_at));
        runs.retain(|record| record.finished_at <= time);
        runs.pop().with_context(|| match first_run {
            1 => format!("no run had finished by {}: the first did at {first_time}", rfc3339(time)),
            _ => format!("`benchlake maintain` or a purge has removed the runs before {first_run}, of {first_time}"),
        })
    }

    /// Whether a table's files, as an earlier run left them, are still there.
    pub fn check_kept(&self, record: &RunRecord, table_name: &str) -> Result<()> {
        let store = &*self.lake.tables;
        let Some((name, pin)) = record.tables.get_key_value(table_name) else { return Ok(()) };
        if find_damage(store, [(name, &Pin { log: BTreeMap::new(), ..pin.clone() })], Depth::Sizes)?.is_empty() {
            return Ok(());
        }
        refuse_damage(store, self.lake.latest_run()?.unwrap_or_default().tables.get_key_value(name))?;
        anyhow::bail!(
            "{name} of run {} is gone: `benchlake maintain` or a purge has removed it, or its model was deleted",
            record.run
        )
    }

    /// The gold figures that differ between two runs, table by table.
    pub fn moves(&self, before: &RunRecord, after: &RunRecord) -> Result<Vec<TableMoves>> {
        let names: BTreeSet<&String> = before.tables.keys().chain(after.tables.keys()).collect();
        let mut moves = Vec::new();
        for name in names.into_iter().filter(|name| Layer::of(name) == Layer::Gold) {
            let [old, new] = [before, after].map(|record| record.tables.get(name));
            if old.map(|pin| &pin.digest) == new.map(|pin| &pin.digest) {
                continue;
            }
            let (rows_before, rows) = (old.map(Pin::rows), new.map(Pin::rows));
            let is_comparable = [before, after].iter().all(|record| self.check_kept(record, name).is_ok());
            let changes = if is_comparable && new.is_some() {
                Some(compare(name, &self.rows_of(before, name)?, &self.rows_of(after, name)?))
            } else {
                None
            };
            if changes.as_ref().is_none_or(|changes| !changes.is_empty()) {
                moves.push(TableMoves { table: name.clone(), rows_before, rows, changes });
            }
        }
        Ok(moves)
    }

    fn rows_of(&self, record: &RunRecord, table_name: &str) -> Result<Rows> {
        let mut rows = Rows::default();
        for batch in Snapshot::of(self.lake.tables.clone(), record).batches(table_name, None) {
            let batch = batch?;
            rows.columns = batch.schema().fields().iter().map(|field| field.name().clone()).collect();
            let row = |at| batch.columns().iter().map(|array| Value::at(array, at)).collect();
            rows.cells.extend((0..batch.num_rows()).map(row));
        }
        Ok(rows)
    }
}

impl Before {
    /// Notes in the transaction's record which inputs differ from the last run's.
    pub(super) fn note_changes(self, transaction: &mut Transaction, plan: &Plan) -> Result<()> {
        let mut changes = Changes::default();
        if self.tables.digest(IngestLog::TABLE.name) != transaction.snapshot().digest(IngestLog::TABLE.name) {
            let (old, new) = (self.tables.spans(IngestLog::TABLE)?, transaction.snapshot().spans(IngestLog::TABLE)?);
            let old_paths: BTreeSet<&str> = old.keys().map(|id| id.path.as_str()).collect();
            for path in new.keys().filter(|id| !old.contains_key(id)).map(|id| id.path.as_str()).dedup() {
                let files = if old_paths.contains(path) { &mut changes.replaced } else { &mut changes.added };
                files.count += 1;
                files.first.extend((files.first.len() < FILES_NAMED).then(|| path.to_owned()));
            }
        }
        let record = &transaction.record;
        let has_rows = |table_name| self.tables.rows(table_name) + transaction.snapshot().rows(table_name) > 0;
        for seed in crate::seeds::ALL.iter().filter(|seed| has_rows(seed.table.name)) {
            if self.tables.digest(seed.table.name) != transaction.snapshot().digest(seed.table.name) {
                changes.seeds.push(format!("seeds/{}", seed.file));
            }
        }
        let [old, new] = [&self.record, record].map(|record| &record.models);
        let is_changed =
            |file: &&String| old.get(*file).map(|m| &m.text_digest) != new.get(*file).map(|m| &m.text_digest);
        changes.models = old.keys().merge(new.keys()).dedup().filter(is_changed).cloned().collect();
        if !plan.is_stale(Layer::Silver, record) {
            let settings = crate::digest::short(&*plan.settings);
            changes.settings = ![settings.as_str(), ""].contains(&self.record.settings_digest.as_str());
            transaction.record.settings_digest = settings;
        }
        transaction.record.changes = changes;
        Ok(())
    }
}

#[derive(Serialize)]
pub struct TableMoves {
    pub table: String,
    /// `None` where a run has no such table.
    pub rows_before: Option<u64>,
    pub rows: Option<u64>,
    /// `None` if one of the two versions is gone.
    pub changes: Option<Vec<Move>>,
}

#[derive(Serialize)]
pub struct Move {
    /// The columns that identify the row, with their values.
    #[serde(serialize_with = "as_object")]
    pub row: Vec<(String, Value)>,
    #[serde(flatten)]
    pub change: Change,
}

#[derive(Serialize)]
#[serde(tag = "change", rename_all = "lowercase")]
pub enum Change {
    Moved { column: String, before: Value, after: Value },
    Added,
    Removed,
}

fn as_object<S: serde::Serializer>(row: &[(String, Value)], serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_map(row.iter().map(|(name, value)| (name, value)))
}

#[derive(Default)]
struct Rows {
    columns: Vec<String>,
    cells: Vec<Vec<Value>>,
}

impl Rows {
    fn cell<'a>(&self, row: &'a [Value], column: &str) -> &'a Value {
        self.columns.iter().position(|own| own == column).map_or(&Value::Null, |at| &row[at])
    }

    /// Each row after its key as text, in the order of that text.
    fn by_key(&self, key: &[&str]) -> Vec<(String, &[Value])> {
        let text = |row| format!("{:?}", key.iter().map(|column| self.cell(row, column)).collect_vec());
        self.cells.iter().map(|row| (text(row), row.as_slice())).sorted_by(|a, b| a.0.cmp(&b.0)).collect()
    }
}

/// What identifies a row in both versions. Hashes are left out where they can be: a replaced file has new ones, and
/// its figures should still show as moved. For a model, it is the fewest leading columns that will do.
fn key_of<'a>(table_name: &str, before: &'a Rows, after: &'a Rows) -> Vec<&'a str> {
    let sample = if after.cells.is_empty() { before } else { after };
    let columns = sample.columns.iter().map(String::as_str).collect_vec();
    let is_key = |key: &Vec<&str>| {
        [before, after].iter().all(|rows| rows.by_key(key).iter().tuple_windows().all(|(a, b)| a.0 != b.0))
    };
    if let Some(table) = registry::table(table_name).filter(|table| !table.key.is_empty()) {
        let is_hash = |column: &&str| HASHES.contains(column);
        let place = PLACE.into_iter().filter(|column| columns.contains(column));
        let plain = table.key.iter().copied().filter(|column| !is_hash(column));
        let needs_place = table.key.iter().any(|column| is_hash(column) && *column != "source_sha256");
        let readable = place.filter(|_| needs_place).chain(plain).unique().collect_vec();
        return Some(readable).filter(|key| !key.is_empty() && is_key(key)).unwrap_or_else(|| table.key.to_vec());
    }
    let is_label = |at: &usize| sample.cells.iter().all(|row| !matches!(row[*at], Value::Int(_) | Value::Float(_)));
    let labels = (0..columns.len()).take_while(is_label).count();
    (labels..columns.len()).map(|count| columns[..count].to_vec()).find(is_key).unwrap_or(columns)
}

/// Figures that moved come first, then the rows that came and went.
fn compare(table_name: &str, before: &Rows, after: &Rows) -> Vec<Move> {
    let key = key_of(table_name, before, after);
    let of = |rows: &Rows, row: &[Value], change| Move {
        row: key.iter().map(|&column| (column.to_owned(), rows.cell(row, column).clone())).collect(),
        change,
    };
    let mut moves = Vec::new();
    for pair in before.by_key(&key).into_iter().merge_join_by(after.by_key(&key), |a, b| a.0.cmp(&b.0)) {
        match pair {
            EitherOrBoth::Left((_, row)) => moves.push(of(before, row, Change::Removed)),
            EitherOrBoth::Right((_, row)) => moves.push(of(after, row, Change::Added)),
            EitherOrBoth::Both((_, old), (_, new)) => {
                for column in
                    after.columns.iter().chain(&before.columns).unique().filter(|name| !HASHES.contains(&name.as_str()))
                {
                    let (was, is) = (before.cell(old, column), after.cell(new, column));
                    if was != is {
                        let change = Change::Moved { column: column.clone(), before: was.clone(), after: is.clone() };
                        moves.push(of(after, new, change));
                    }
                }
            }
        }
    }
    moves.sort_by_key(|one| !matches!(one.change, Change::Moved { .. }));
    moves
}
