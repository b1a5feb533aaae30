//! One module per input format. A parser turns bytes into bronze rows and problems; it knows no files and no Delta.

pub mod coldstart;
pub mod csv;
pub mod decode;
pub mod format;
pub mod gpu;
pub mod json;
mod json_lines;
pub mod kind;
mod lines;
pub mod loadtest;
pub mod logs;
pub mod near_miss;
pub mod own_table;
pub mod server;

use std::io::{BufReader, Read};

pub use format::{Format, HEAD_BYTES, Identity, Tags};

use self::kind::ArchiveKind;
use self::loadtest::console;

/// So far a text of no other format is searched for a printed result. A larger one is most likely a data set.
const SEARCHED_BYTES: u64 = 256 << 20;

/// In the order in which they are tried. Logs come late, since any other format may quote a log line. Printed
/// results come last, since a log that holds some is read for both.
pub fn all() -> impl Iterator<Item = &'static Format> {
    let later = server::FORMATS.iter().chain(gpu::FORMATS).chain(logs::FORMATS).copied();
    let later = later.chain([&console::FORMAT]);
    coldstart::FORMATS.iter().copied().chain(loadtest::files::formats()).chain(later)
}

pub fn named(dataset: &str) -> Option<&'static Format> {
    all().find(|format| format.dataset == dataset)
}

/// An archive is of no format, though a tar shows the text of its files.
pub fn recognise(head: &[u8]) -> Option<&'static Format> {
    let head = without_bom(head);
    if ArchiveKind::of(head).is_some() || kind::holds_no_text(head) {
        return None;
    }
    all().find(|format| (format.recognise)(head))
}

/// For a page or a script. People paste results there as the record of a run; any other format is only an example.
pub fn recognise_quoted(head: &[u8]) -> Option<&'static Format> {
    (console::FORMAT.recognise)(without_bom(head)).then_some(&console::FORMAT)
}

/// For a text whose head shows no format: a CI log may print its result after any amount of other output.
pub fn recognise_late(head: &[u8], rest: &mut dyn Read) -> Option<&'static Format> {
    if head.len() < HEAD_BYTES {
        return None;
    }
    let mut text = BufReader::with_capacity(1 << 18, head.chain(rest).take(SEARCHED_BYTES));
    console::holds_result(&mut text).then_some(&console::FORMAT)
}

pub fn without_bom(head: &[u8]) -> &[u8] {
    head.strip_prefix("\u{feff}".as_bytes()).unwrap_or(head)
}
