//! The list of built-in steps and tables.

use std::sync::LazyLock;

use itertools::Itertools;

use crate::lake::RunRecord;
use crate::silver::files::FileRow;
use crate::step::Step;
use crate::table::{Layer, Table, View};
use crate::{bronze, findings, gold, seeds, silver};

pub fn steps() -> impl Iterator<Item = &'static Step> {
    silver::steps().chain(gold::steps()).chain([&*findings::STEP])
}

pub fn layer_of(step: &Step) -> Layer {
    step.writes.iter().map(|table| table.layer()).min().unwrap_or(Layer::Gold)
}

/// By layer and name.
pub fn tables() -> &'static [&'static Table] {
    static TABLES: LazyLock<Vec<&Table>> = LazyLock::new(|| {
        let seeds = seeds::ALL.iter().map(|seed| seed.table);
        let built = steps().flat_map(|step| step.writes).copied();
        let all = bronze::tables().into_iter().chain(seeds).chain([FileRow::TABLE]).chain(built);
        all.sorted_by_key(|table| (table.layer(), table.name)).collect()
    });
    &TABLES
}

pub fn table(name: &str) -> Option<&'static Table> {
    tables().iter().copied().find(|table| table.name == name)
}

/// Whether a run's tables have the columns that this release declares.
pub fn has_our_columns(record: &RunRecord) -> bool {
    let is_ours = |table: &&Table| match record.tables.get(table.name) {
        Some(pin) => pin.shape == table.shape(),
        None => !record.layers.contains_key(&table.layer()),
    };
    tables().iter().all(is_ours)
}

/// Of a step's code: when it changes, so may the rows.
pub fn logic_fingerprint(step: &Step) -> String {
    crate::digest::short(&(step.version, step.writes.iter().map(|table| (table.name, table.shape())).collect_vec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn declarations_are_sound() {
        assert_eq!(tables().iter().map(|table| table.name).duplicates().collect_vec(), [""; 0]);
        assert_eq!(steps().map(|step| step.name).duplicates().collect_vec(), [""; 0]);
        for table in tables() {
            let names = table.columns().map(|column| column.name).collect_vec();
            assert!(names.iter().all_unique() && table.key.iter().all(|key| names.contains(key)), "{}", table.name);
        }
        for step in steps() {
            let is_earlier = |read: &&Table| tables().contains(read) && read.layer() <= layer_of(step);
            assert!(step.reads.iter().all(is_earlier), "{}", step.name);
        }
    }
}
