//! Chooses among copies of a row, in memory that does not grow with the table beyond one bit per row.

use std::hash::{Hash, Hasher};

use anyhow::Result;

use crate::step::{Inputs, SourceFile};
use crate::table::View;

/// At 16 bytes each. A longer table is scanned once per partition of its keys.
const ROWS_PER_PARTITION: u64 = 2_500_000;

/// When rows of a table are one measurement.
pub trait CopyRule {
    type Row: View;
    /// Whether equal keys within one file are copies too, and not a measurement that was repeated.
    const WITHIN_A_FILE: bool;

    /// Rows with equal keys are copies.
    fn key(&self, file: &SourceFile, row: &Self::Row) -> impl Hash;
    fn filled_cells(row: &Self::Row) -> i64;
}

/// The rows to drop. The fullest copy stays, then the first by path.
#[derive(Default)]
pub struct Duplicates {
    /// One for each position in a scan of the table.
    bits: Vec<u64>,
}

impl Duplicates {
    pub fn find<R: CopyRule>(inputs: &Inputs, rule: &R) -> Result<Self> {
        let partitions = inputs.count(R::Row::TABLE).div_ceil(ROWS_PER_PARTITION);
        let mut duplicates = Self::default();
        let mut key_bytes = KeyBytes::default();
        for index in 0..partitions {
            let mut partition = KeyPartition::new(index, partitions);
            inputs.scan_files::<R::Row>(|file, rows| {
                for row in rows {
                    partition.add(key_bytes.digest(rule.key(file, &row)), R::filled_cells(&row));
                }
                partition.end_file();
                Ok(())
            })?;
            duplicates.mark_copies(partition, R::WITHIN_A_FILE);
        }
        Ok(duplicates)
    }

    /// As [`Inputs::scan_files`] on the same table, without the dropped rows.
    pub fn scan_kept<V: View>(
        &self,
        inputs: &Inputs,
        mut each: impl FnMut(&SourceFile, &mut dyn Iterator<Item = V>),
    ) -> Result<()> {
        let mut positions = 0_u64..;
        inputs.scan_files::<V>(|file, rows| {
            let mut kept = rows.zip(&mut positions).filter(|(_, at)| !self.contains(*at)).map(|(row, _)| row);
            each(file, &mut kept);
            // Rows that were left unread have positions too.
            kept.for_each(drop);
            Ok(())
        })
    }

    fn mark_copies(&mut self, partition: KeyPartition, within_a_file: bool) {
        let KeyPartition { mut rows, file_ends, .. } = partition;
        let file_of = |row: &RankedRow| file_ends.partition_point(|&end| end <= row.position());
        rows.sort_unstable();
        for copies in rows.chunk_by(|a, b| a.key() == b.key()) {
            let [best, others @ ..] = copies else { continue };
            for other in others {
                if within_a_file || file_of(other) != file_of(best) {
                    self.insert(other.position());
                }
            }
        }
    }

    fn insert(&mut self, position: u64) {
        let word = (position / 64) as usize;
        self.bits.resize(self.bits.len().max(word + 1), 0);
        self.bits[word] |= 1 << (position % 64);
    }

    fn contains(&self, position: u64) -> bool {
        self.bits.get((position / 64) as usize).is_some_and(|word| word & (1 << (position % 64)) != 0)
    }
}

/// The rows whose keys fall in one of some partitions.
struct KeyPartition {
    index: u64,
    partitions: u64,
    rows: Vec<RankedRow>,
    next_position: u64,
    file_ends: Vec<u64>,
}

impl KeyPartition {
    fn new(index: u64, partitions: u64) -> Self {
        Self { index, partitions, rows: Vec::new(), next_position: 0, file_ends: Vec::new() }
    }

    /// Takes every row of the table in turn.
    fn add(&mut self, digest: u128, filled_cells: i64) {
        if digest as u64 % self.partitions == self.index {
            self.rows.push(RankedRow::new(digest, filled_cells, self.next_position));
        }
        self.next_position += 1;
    }

    fn end_file(&mut self) {
        self.file_ends.push(self.next_position);
    }
}

/// From the highest bits down: 80 of the key's digest, 8 for how empty the row is, and 40 for its position. Copies thus
/// sort together, the best first. A billion rows have one chance in a million of a false match.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct RankedRow(u128);

impl RankedRow {
    const POSITION_BITS: u32 = 40;
    const KEY_SHIFT: u32 = Self::POSITION_BITS + u8::BITS;

    fn new(digest: u128, filled_cells: i64, position: u64) -> Self {
        let key = digest >> Self::KEY_SHIFT;
        let emptiness = u8::MAX - u8::try_from(filled_cells).unwrap_or(u8::MAX);
        Self((key << Self::KEY_SHIFT) | (u128::from(emptiness) << Self::POSITION_BITS) | u128::from(position))
    }

    fn key(&self) -> u128 {
        self.0 >> Self::KEY_SHIFT
    }

    fn position(&self) -> u64 {
        self.0 as u64 & ((1 << Self::POSITION_BITS) - 1)
    }
}

/// Collects a key's bytes, since hashing them at once is faster than field by field.
#[derive(Default)]
struct KeyBytes(Vec<u8>);

impl KeyBytes {
    fn digest(&mut self, key: impl Hash) -> u128 {
        self.0.clear();
        key.hash(self);
        xxhash_rust::xxh3::xxh3_128(&self.0)
    }
}

impl Hasher for KeyBytes {
    fn write(&mut self, bytes: &[u8]) {
        self.0.extend_from_slice(bytes);
    }

    fn finish(&self) -> u64 {
        xxhash_rust::xxh3::xxh3_64(&self.0)
    }
}

#[cfg(test)]
mod tests {
    use std::cmp::Reverse;

    use super::*;

    #[test]
    fn any_number_of_partitions_keeps_the_fullest_then_the_first() {
        let mut rng = fastrand::Rng::with_seed(3);
        let keys: Vec<i64> = (0..500).map(|_| rng.i64(0..150)).collect();
        let filled: Vec<i64> = (0..500).map(|_| rng.i64(8..11)).collect();
        for partitions in [1, 2, 7] {
            let mut duplicates = Duplicates::default();
            for index in 0..partitions {
                let mut partition = KeyPartition::new(index, partitions);
                for (key, &filled_cells) in keys.iter().zip(&filled) {
                    partition.add(KeyBytes::default().digest(key), filled_cells);
                }
                duplicates.mark_copies(partition, true);
            }
            for at in 0..keys.len() {
                let copies = (0..keys.len()).filter(|&other| keys[other] == keys[at]);
                let is_best = copies.min_by_key(|&other| Reverse(filled[other])) == Some(at);
                assert_eq!(duplicates.contains(at as u64), !is_best, "row {at} of {partitions} partitions");
            }
        }
    }
}
