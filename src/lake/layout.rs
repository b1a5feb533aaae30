//! The keys at which a lake has its files.

use crate::table::Layer;

/// The landing's list of its files.
pub const MANIFEST: &str = "manifest.json";

pub(super) fn table_dir(table_name: &str) -> String {
    format!("{}/{table_name}", Layer::of(table_name).name())
}

pub(super) fn data_key(table_name: &str, file_name: &str) -> String {
    format!("{}/{file_name}", table_dir(table_name))
}

pub(super) fn log_dir(table_name: &str) -> String {
    format!("{}/_delta_log", table_dir(table_name))
}

pub(super) fn log_key(table_name: &str, file_name: &str) -> String {
    format!("{}/{file_name}", log_dir(table_name))
}

pub(super) fn commit_name(version: u64) -> String {
    format!("{version:020}.json")
}

pub(super) fn checkpoint_name(version: u64) -> String {
    format!("{version:020}.checkpoint.parquet")
}

/// The version that a file in a Delta log is named after.
pub(super) fn log_version(file_name: &str) -> Option<u64> {
    file_name.split('.').next()?.parse().ok()
}
