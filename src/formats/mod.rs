//! One module per input format. A parser turns bytes into bronze rows and problems; it knows no files and no Delta.

pub mod coldstart;
pub mod csv;
pub mod decode;
pub mod format;
pub mod gpu;
pub mod json;
mod json_lines;
mod lines;
pub mod loadtest;
pub mod logs;
pub mod own_table;
pub mod server;

pub use format::{Format, HEAD_BYTES, Identity, Tags};

/// In the order in which they are tried. Logs come late, since any other format may quote a log line. Printed
/// results come last, since a log that holds some is read for both.
pub fn all() -> impl Iterator<Item = &'static Format> {
    let later = server::FORMATS.iter().chain(gpu::FORMATS).chain(logs::FORMATS).copied();
    let later = later.chain([&loadtest::console::FORMAT]);
    coldstart::FORMATS.iter().copied().chain(loadtest::files::formats()).chain(later)
}

pub fn named(dataset: &str) -> Option<&'static Format> {
    all().find(|format| format.dataset == dataset)
}

pub fn recognise(head: &[u8]) -> Option<&'static Format> {
    let head = head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head);
    all().find(|format| (format.recognise)(head))
}
