//! Chooses among copies of a row, in memory that does not grow with the table beyond one bit per row.

use std::hash::{Hash, Hasher};

use anyhow::Result;

use crate::step::Inputs;
use crate::table::View;

/// At 16 bytes each. A longer table is scanned once per partition of its keys.
const ROWS_PER_PARTITION: u64 = 2_500_000;
const POSITION_BITS: u32 = 40;
const KEY_SHIFT: u32 = POSITION_BITS + u8::BITS;

pub trait Candidate: View {
    /// Rows with equal keys are copies.
    fn key(&self) -> impl Hash;
    fn filled_cells(&self) -> i64;
    /// Whether equal keys within one file are copies too, and not a measurement that was repeated.
    const REPEATS_WITHIN_A_FILE: bool;
}

/// The rows to drop, by their position in a scan of the table. The fullest copy stays, then the first by path.
pub struct Duplicates(Vec<u64>);

impl Duplicates {
    pub fn find<V: Candidate>(inputs: &Inputs) -> Result<Self> {
        let rows = inputs.count(V::TABLE);
        Self::in_partitions::<V>(rows.div_ceil(ROWS_PER_PARTITION), |add| {
            inputs.scan_files(|_, rows| {
                add(rows);
                Ok(())
            })
        })
    }

    /// `scan` hands over the rows of each file in turn.
    fn in_partitions<V: Candidate>(
        partitions: u64,
        scan: impl Fn(&mut dyn FnMut(&mut dyn Iterator<Item = V>)) -> Result<()>,
    ) -> Result<Self> {
        let mut dropped = Self(Vec::new());
        let mut entries: Vec<u128> = Vec::new();
        for partition in 0..partitions {
            let (mut position, mut file_ends, mut key) = (0_u64, Vec::new(), KeyBytes::default());
            scan(&mut |rows| {
                for row in rows {
                    let digest = key.digest(row.key());
                    if digest as u64 % partitions == partition {
                        let emptiness = u8::MAX - u8::try_from(row.filled_cells()).unwrap_or(u8::MAX);
                        let rank = u64::from(emptiness) << POSITION_BITS | position;
                        entries.push(digest >> KEY_SHIFT << KEY_SHIFT | u128::from(rank));
                    }
                    position += 1;
                }
                file_ends.push(position);
            })?;
            entries.sort_unstable();
            let position_of = |entry: &u128| *entry as u64 & ((1 << POSITION_BITS) - 1);
            let file_of = |position: u64| file_ends.partition_point(|&end| end <= position);
            for copies in entries.chunk_by(|a, b| a >> KEY_SHIFT == b >> KEY_SHIFT) {
                for position in copies[1..].iter().map(position_of) {
                    if V::REPEATS_WITHIN_A_FILE || file_of(position) != file_of(position_of(&copies[0])) {
                        dropped.insert(position);
                    }
                }
            }
            entries.clear();
        }
        Ok(dropped)
    }

    fn insert(&mut self, position: u64) {
        let word = (position / 64) as usize;
        self.0.resize(self.0.len().max(word + 1), 0);
        self.0[word] |= 1 << (position % 64);
    }

    /// Says of each row of a scan, in turn, whether it stays.
    pub fn keeper(&self) -> impl FnMut() -> bool {
        let mut positions = 0_usize..;
        move || positions.next().is_some_and(|at| self.0.get(at / 64).is_none_or(|word| word >> (at % 64) & 1 == 0))
    }
}

/// Collects a key's bytes, since hashing them at once is faster than field by field.
#[derive(Default)]
struct KeyBytes(Vec<u8>);

impl KeyBytes {
    /// 80 of these bits tell keys apart: a billion rows have one chance in a million of a false match.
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
    use super::*;
    use crate::formats::coldstart::pulse::PulseColdstartRow;
    use crate::table::view;

    view! { struct Numbered of PulseColdstartRow { req: Option<i64>, n_filled_cells: i64 } }

    impl Candidate for Numbered {
        const REPEATS_WITHIN_A_FILE: bool = true;

        fn key(&self) -> impl Hash {
            self.req
        }

        fn filled_cells(&self) -> i64 {
            self.n_filled_cells
        }
    }

    #[test]
    fn any_number_of_partitions_keeps_the_fullest_then_the_first() {
        let mut rng = fastrand::Rng::with_seed(3);
        let rows: Vec<_> =
            (0..500).map(|_| Numbered { req: Some(rng.i64(0..150)), n_filled_cells: rng.i64(8..11) }).collect();
        let is_best = |at: usize| {
            let copies = (0..rows.len()).filter(|&other| rows[other].req == rows[at].req);
            copies.min_by_key(|&other| -rows[other].n_filled_cells) == Some(at)
        };
        let expected: Vec<bool> = (0..rows.len()).map(is_best).collect();
        for partitions in [1, 2, 7] {
            let duplicates = Duplicates::in_partitions(partitions, |add| {
                rows.chunks(90).for_each(|file| add(&mut file.iter().cloned()));
                Ok(())
            });
            let kept: Vec<bool> = std::iter::repeat_with(duplicates.unwrap().keeper()).take(rows.len()).collect();
            assert_eq!(kept, expected);
        }
    }
}
