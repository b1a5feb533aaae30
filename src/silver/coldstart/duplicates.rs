//! Chooses among copies of a row, in one scan and little memory.

use std::hash::{Hash, Hasher};
use std::io::{self, BufWriter, Read, Seek, Write};

use anyhow::{Context, Result};
use tempfile::SpooledTempFile;

use crate::step::{Inputs, SourceFile};
use crate::table::View;

/// At 16 bytes each. The keys are dealt into partitions of about this many, which are sorted one at a time.
const ROWS_PER_PARTITION: u64 = 500_000;
/// Each is an open file, and some systems allow only 256.
const MOST_PARTITIONS: u64 = 128;
/// Past this, a partition waits in a temporary file.
const BYTES_IN_MEMORY: usize = 128 << 10;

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
        const FAILED: &str = "cannot keep the keys of the requests in a temporary file";
        let rows = inputs.count(R::Row::TABLE);
        let mut keys = Keys::in_partitions(rows.div_ceil(ROWS_PER_PARTITION).min(MOST_PARTITIONS));
        let mut key_bytes = KeyBytes::default();
        inputs.scan_files::<R::Row>(|file, rows| {
            for row in rows {
                keys.add(key_bytes.digest(rule.key(file, &row)), R::filled_cells(&row)).context(FAILED)?;
            }
            keys.end_file();
            Ok(())
        })?;
        Self::among(keys, R::WITHIN_A_FILE).context(FAILED)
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

    fn among(keys: Keys, within_a_file: bool) -> io::Result<Self> {
        let Keys { partitions, file_ends, .. } = keys;
        let file_of = |row: &RankedRow| file_ends.partition_point(|&end| end <= row.position());
        let mut duplicates = Self::default();
        for partition in partitions {
            for copies in sorted_rows(partition)?.chunk_by(|a, b| a.key() == b.key()) {
                let [best, others @ ..] = copies else { continue };
                for other in others.iter().filter(|other| within_a_file || file_of(other) != file_of(best)) {
                    duplicates.insert(other.position());
                }
            }
        }
        Ok(duplicates)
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

type Partition = BufWriter<SpooledTempFile>;

/// Those of all rows. Equal ones are in one partition.
struct Keys {
    partitions: Vec<Partition>,
    next_position: u64,
    file_ends: Vec<u64>,
}

impl Keys {
    fn in_partitions(count: u64) -> Self {
        let partitions = (0..count).map(|_| BufWriter::new(SpooledTempFile::new(BYTES_IN_MEMORY))).collect();
        Self { partitions, next_position: 0, file_ends: Vec::new() }
    }

    /// Takes every row of the table in turn.
    fn add(&mut self, digest: u128, filled_cells: i64) -> io::Result<()> {
        let row = RankedRow::new(digest, filled_cells, self.next_position);
        self.next_position += 1;
        let partition = digest as usize % self.partitions.len();
        self.partitions[partition].write_all(&row.0.to_ne_bytes())
    }

    fn end_file(&mut self) {
        self.file_ends.push(self.next_position);
    }
}

fn sorted_rows(partition: Partition) -> io::Result<Vec<RankedRow>> {
    let mut file = partition.into_inner()?;
    let mut bytes = Vec::with_capacity(file.stream_position()? as usize);
    file.rewind()?;
    file.read_to_end(&mut bytes)?;
    let mut rows: Vec<_> = bytes.as_chunks().0.iter().map(|&row| RankedRow(u128::from_ne_bytes(row))).collect();
    rows.sort_unstable();
    Ok(rows)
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

    use itertools::Itertools;

    use super::*;

    #[test]
    fn any_number_of_partitions_keeps_the_fullest_then_the_first() {
        let mut rng = fastrand::Rng::with_seed(3);
        // Enough that one partition goes to a file, and seven stay in memory.
        let rows: Vec<(i64, i64)> = (0..10_000).map(|_| (rng.i64(0..3000), rng.i64(8..11))).collect();
        let places_by_key = (0..rows.len()).into_group_map_by(|&at| rows[at].0);
        for partitions in [1, 2, 7] {
            let mut keys = Keys::in_partitions(partitions);
            for &(key, filled_cells) in &rows {
                keys.add(KeyBytes::default().digest(key), filled_cells).unwrap();
            }
            let duplicates = Duplicates::among(keys, true).unwrap();
            for (at, (key, _)) in rows.iter().enumerate() {
                let is_best = places_by_key[key].iter().min_by_key(|&&other| Reverse(rows[other].1)) == Some(&at);
                assert_eq!(duplicates.contains(at as u64), !is_best, "row {at} of {partitions} partitions");
            }
        }
    }
}
