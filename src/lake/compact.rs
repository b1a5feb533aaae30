//! Merging a per-file table's small Parquet files. Its rows, and so its digest, stay the same.

use anyhow::Result;

use super::record::DataFile;
use super::snapshot::Snapshot;
use crate::table::{Refresh, Table};

const MERGED_BYTES: u64 = 128 << 20;

#[derive(Clone, Copy)]
pub struct Compaction {
    /// Larger files are left alone.
    small_bytes: u64,
    /// So are fewer than this.
    fewest: usize,
}

impl Compaction {
    /// Little enough work to be part of any run, and enough to keep the number of files from slowing runs down.
    pub(super) const ROUTINE: Self = Self { small_bytes: 128 << 10, fewest: 16 };
    pub const THOROUGH: Self = Self { small_bytes: MERGED_BYTES / 4, fewest: 2 };

    /// The files that would each become one.
    pub fn groups(self, table: &Table, files: &[DataFile]) -> Vec<Vec<DataFile>> {
        if table.refresh != Refresh::PerFile {
            return Vec::new();
        }
        let mut groups: Vec<Vec<DataFile>> = Vec::new();
        let mut room = 0;
        for file in files.iter().filter(|file| file.bytes < self.small_bytes) {
            match groups.last_mut() {
                Some(group) if file.bytes <= room => group.push(file.clone()),
                _ => {
                    groups.push(vec![file.clone()]);
                    room = MERGED_BYTES;
                }
            }
            room -= file.bytes;
        }
        groups.retain(|group| group.len() >= self.fewest);
        groups
    }

    /// The table's files after merging, or `None` if there is nothing to merge.
    pub(super) fn apply(self, table: &'static Table, snapshot: &Snapshot) -> Result<Option<Vec<DataFile>>> {
        let groups = self.groups(table, snapshot.files(table.name));
        if groups.is_empty() {
            return Ok(None);
        }
        let mut files = snapshot.files(table.name).to_vec();
        for group in groups {
            files.retain(|file| !group.contains(file));
            files.extend(snapshot.rewrite(table, &group, &|_| false)?);
        }
        Ok(Some(files))
    }
}
