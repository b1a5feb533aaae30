//! The seed rows that were applied to some silver rows.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use arrow::array::RecordBatch;
use itertools::Itertools;

use super::SeedRow;
use super::rows::{cell, cells};
use crate::formats::Tags;
use crate::lake::FileId;
use crate::seeds::coldstart::{GPU_LABELS, OVERRIDES, RUN_NOTES, SERIES};
use crate::seeds::tags::{self, TagSeed};
use crate::seeds::{LINE_COLUMN, Seed};
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::corrections::Correction;
use crate::silver::coldstart::requests::Request;
use crate::silver::loadtest::summaries::Summary;
use crate::step::Inputs;
use crate::table::{Table, Value, View};

/// Each seed of cold starts, with the columns of a request that hold its table's key.
const LINKS: [(&Seed, &[&str]); 4] = [
    (&SERIES, &["series_label"]),
    (&GPU_LABELS, &["gpu_label"]),
    (&OVERRIDES, &["endpoint_id", "request_ts_utc"]),
    (&RUN_NOTES, &["series_label", "run_index"]),
];
/// Places in [`LINKS`].
const BY_GPU_LABEL: usize = 1;
const FIRST_CORRECTION: usize = 2;

pub struct Seeds {
    /// For each of [`LINKS`], the lines by key.
    lines: Vec<HashMap<Vec<String>, i64>>,
    /// The one file that each correction was applied to, by seed file and line.
    corrected: HashMap<(String, i64), FileId>,
    used: BTreeSet<(String, i64)>,
}

fn key(batch: &RecordBatch, columns: &[&str], row: usize) -> Vec<String> {
    columns.iter().map(|name| cell(batch, name, row).to_string()).collect()
}

/// Each row of a seed, with its line.
fn each_row(inputs: &Inputs, seed: &Seed, mut each: impl FnMut(i64, &RecordBatch, usize)) -> Result<()> {
    for batch in inputs.tables.batches(seed.table.name, None) {
        let batch = batch?;
        for row in 0..batch.num_rows() {
            if let Value::Int(line) = cell(&batch, LINE_COLUMN, row) {
                each(line, &batch, row);
            }
        }
    }
    Ok(())
}

impl Seeds {
    pub fn load(inputs: &Inputs) -> Result<Self> {
        let by_key = |(seed, _): &(&Seed, _)| {
            let mut lines = HashMap::new();
            each_row(inputs, seed, |line, batch, row| lines.extend([(key(batch, seed.table.key, row), line)]))?;
            anyhow::Ok(lines)
        };
        let corrected = inputs.rows::<Correction>()?.into_iter().map(|row| {
            ((row.seed_file.into(), row.seed_line), FileId { path: row.source_file, sha256: row.source_sha256 })
        });
        Ok(Self {
            lines: LINKS.iter().map(by_key).try_collect()?,
            corrected: corrected.collect(),
            used: BTreeSet::new(),
        })
    }

    pub fn note(&mut self, table: &Table, batch: &RecordBatch, row: usize, file: &FileId) {
        if [Request::TABLE, Boot::TABLE].contains(&table) {
            for (link, (_, columns)) in LINKS.iter().enumerate() {
                self.note_key(link, || key(batch, columns, row), file);
            }
        } else if table == Summary::TABLE && cell(batch, "harness", row) == Value::Text("pulse".into()) {
            let mut tags: Tags = serde_json::from_str(&cell(batch, "tags", row).to_string()).unwrap_or_default();
            self.note_key(BY_GPU_LABEL, || tags.remove("gpu_label").into_iter().collect(), file);
        }
    }

    fn note_key(&mut self, link: usize, key: impl FnOnce() -> Vec<String>, file: &FileId) {
        let lines = Some(&self.lines[link]).filter(|lines| !lines.is_empty());
        let place = lines.and_then(|lines| lines.get(&key())).map(|&line| (LINKS[link].0.path(), line));
        self.used.extend(place.filter(|place| link < FIRST_CORRECTION || self.corrected.get(place) == Some(file)));
    }

    /// The rows that were noted, and those that gave these files a tag.
    pub fn used<'a>(mut self, inputs: &Inputs, files: impl Iterator<Item = &'a FileId>) -> Result<Vec<SeedRow>> {
        let files = files.filter_map(|id| inputs.files.get(id)).collect_vec();
        for seed in inputs.rows::<TagSeed>()? {
            let Ok(glob) = seed.glob().map(|glob| glob.compile_matcher()) else { continue };
            let tagged = files.iter().filter(|file| file.tag(&seed.key).as_ref() == Some(&seed.value));
            if tagged.flat_map(|file| tags::path_and_folders(&file.path)).any(|path| glob.is_match(path)) {
                self.used.insert((tags::SEED.path(), seed.seed_line));
            }
        }
        let mut rows = Vec::new();
        for seed in crate::seeds::ALL {
            each_row(inputs, seed, |line, batch, row| {
                if self.used.contains(&(seed.path(), line)) {
                    rows.push(SeedRow { file: seed.path(), line, row: cells(seed.table, batch, row) });
                }
            })?;
        }
        Ok(rows)
    }
}
