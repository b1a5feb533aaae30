//! The tables that a query may name. Only those that it does name are opened.

use std::ops::Range;
use std::path::PathBuf;

use anyhow::{Result, anyhow, bail};
use itertools::Itertools;
use polars::io::HiveOptions;
use polars::prelude::{DataFrame, Field, IntoLazy, LazyFrame, PlRefPath, ScanArgsParquet, Schema};

use super::guard::{REBUILD, UnreadableTable, first_line};
use super::types::polars_type;
use crate::lake::Snapshot;
use crate::table::{Refresh, Table};
use crate::text::did_you_mean;

pub struct Catalog<'a> {
    pub tables: &'a Snapshot,
    /// For the columns of a table that has no file.
    pub declared: &'a [&'a Table],
    /// Called with each name that the query reads, before it is looked up. Its error is the query's.
    pub check: &'a (dyn Fn(&str) -> Result<()> + Sync),
    /// Stands for the whole of its table.
    pub piece: Option<&'a Piece>,
}

/// Few enough rows of a table to hold in memory.
pub struct Piece {
    table_name: String,
    path: PathBuf,
    rows: Range<u64>,
}

impl Catalog<'_> {
    /// The rows of a per-file table come in the order in which their files arrived.
    pub(super) fn is_ordered(&self, name: &str) -> bool {
        !self.declared.iter().any(|table| table.name.eq_ignore_ascii_case(name) && table.refresh == Refresh::PerFile)
    }

    pub(super) fn pieces(&self, table_name: &str) -> Result<Vec<Piece>> {
        let mut pieces = Vec::new();
        for (file, path) in self.tables.files(table_name).iter().zip(self.tables.local_paths(table_name)?) {
            let groups = self.tables.row_groups(table_name, file);
            for rows in groups.map_err(|error| damaged(table_name, &format!("{error:#}")))? {
                pieces.push(Piece { table_name: table_name.into(), path: path.clone(), rows });
            }
        }
        Ok(pieces)
    }

    /// `others` are further names to suggest.
    pub(super) fn scan(&self, name: &str, others: &[&str]) -> Result<LazyFrame> {
        let stored = name.to_lowercase();
        if let Some(Piece { path, rows, .. }) = self.piece.filter(|piece| piece.table_name == stored) {
            let length = (rows.end - rows.start).try_into()?;
            return Ok(scan_files(&stored, vec![path.clone()])?.slice(rows.start.try_into()?, length));
        }
        (self.check)(&stored).map_err(UnreadableTable)?;
        let declared = self.declared.iter().find(|table| table.name == stored);
        if declared.is_none() && self.tables.digest(&stored).is_none() {
            let names = self.tables.table_names().chain(others.iter().copied()).collect_vec();
            let hint = did_you_mean(name, names).unwrap_or_else(|| "; `benchlake tables` lists them".into());
            bail!("there is no table {name}{hint}");
        }
        let paths = self.tables.local_paths(&stored).map_err(UnreadableTable)?;
        if paths.is_empty() {
            let columns = declared.into_iter().flat_map(|table| table.columns());
            let schema: Schema =
                columns.map(|column| Field::new(column.name.into(), polars_type(column.kind))).collect();
            return Ok(DataFrame::empty_with_schema(&schema).lazy());
        }
        scan_files(&stored, paths)
    }
}

fn scan_files(table_name: &str, paths: Vec<PathBuf>) -> Result<LazyFrame> {
    let paths: Vec<PlRefPath> = paths.into_iter().map(PlRefPath::try_from_pathbuf).try_collect()?;
    // A project's path may hold `*` or `key=value`, and means nothing by it.
    let as_it_is = ScanArgsParquet { glob: false, hive_options: HiveOptions::new_disabled(), ..Default::default() };
    let mut scan = LazyFrame::scan_parquet_files(paths.into(), as_it_is)?;
    scan.collect_schema().map_err(|error| damaged(table_name, &first_line(&error)))?;
    Ok(scan)
}

fn damaged(table_name: &str, cause: &str) -> UnreadableTable {
    UnreadableTable(anyhow!("{table_name} is damaged: {cause}; {REBUILD}"))
}
