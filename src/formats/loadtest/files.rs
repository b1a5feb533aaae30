//! The formats and bronze tables of all harnesses, derived from their list.

use std::sync::LazyLock;

use super::bronze::{HarnessItem, HarnessResult};
use super::harness::{Content, Harness, HarnessFile, ReadRequest, SharedFile};
use super::harnesses::HARNESSES;
use super::results;
use crate::formats::format::Format;
use crate::table::{Table, View};

const SHARED_TABLES: &[&Table] = &[HarnessResult::TABLE, HarnessItem::TABLE];

/// In the order in which they are tried.
pub fn formats() -> impl Iterator<Item = &'static Format> {
    static FORMATS: LazyLock<Vec<Format>> = LazyLock::new(|| {
        let format = |file: &HarnessFile| match file {
            HarnessFile::Shared(shared) => Some(shared_format(shared)),
            HarnessFile::Own(own) => Some((*own).clone()),
            HarnessFile::Console(_) => None,
        };
        HARNESSES.iter().flat_map(|harness| harness.files).filter_map(format).collect()
    });
    FORMATS.iter()
}

fn shared_format(file: &SharedFile) -> Format {
    Format {
        dataset: file.dataset,
        version: file.version,
        tables: SHARED_TABLES,
        identity: file.identity,
        recognise: file.recognise,
        parse: match file.content {
            Content::Results => results::parse_results,
            Content::Report => results::parse_report,
            Content::Yaml => results::parse_yaml,
            Content::Requests(_) => results::parse_requests,
        },
    }
}

/// A format that holds requests only.
#[derive(Clone, Copy)]
pub struct RequestFile {
    pub harness: &'static Harness,
    pub read: ReadRequest,
}

pub fn request_file(dataset: &str) -> Option<RequestFile> {
    for harness in HARNESSES {
        for file in harness.files {
            if let HarnessFile::Shared(shared) = file
                && let Content::Requests(read) = shared.content
                && shared.dataset == dataset
            {
                return Some(RequestFile { harness, read });
            }
        }
    }
    None
}

/// Whether a file of this format may hold one result object after another.
pub fn holds_results(dataset: &str) -> bool {
    let holds = |file: &HarnessFile| matches!(file, HarnessFile::Shared(shared) if shared.dataset == dataset && matches!(shared.content, Content::Results));
    HARNESSES.iter().flat_map(|harness| harness.files).any(holds)
}

/// The harness whose own parser reads this format.
pub fn owner_of(dataset: &str) -> Option<&'static Harness> {
    let is_own = |file: &HarnessFile| matches!(file, HarnessFile::Own(format) if format.dataset == dataset);
    HARNESSES.iter().copied().find(|harness| harness.files.iter().any(is_own))
}

/// Every bronze table of a harness, as a constant that a step can declare.
pub struct BronzeTables {
    tables: [&'static Table; 32],
    len: usize,
}

impl BronzeTables {
    pub const ALL: Self = Self::of_harnesses();

    /// Constant functions have no `for`.
    const fn of_harnesses() -> Self {
        let mut all = Self { tables: [HarnessResult::TABLE; 32], len: 0 }.and(SHARED_TABLES);
        let mut harnesses = HARNESSES;
        while let [harness, later_harnesses @ ..] = harnesses {
            let mut files = harness.files;
            while let [file, later_files @ ..] = files {
                if let HarnessFile::Own(format) = file {
                    all = all.and(format.tables);
                }
                files = later_files;
            }
            harnesses = later_harnesses;
        }
        all
    }

    /// With these tables too, each once.
    pub const fn and(mut self, mut tables: &[&'static Table]) -> Self {
        while let [table, later @ ..] = tables {
            if !self.contains(table) {
                self.tables[self.len] = table;
                self.len += 1;
            }
            tables = later;
        }
        self
    }

    const fn contains(&self, table: &Table) -> bool {
        let mut index = 0;
        while index < self.len && !self.tables[index].name.eq_ignore_ascii_case(table.name) {
            index += 1;
        }
        index < self.len
    }

    pub const fn as_slice(&self) -> &[&'static Table] {
        self.tables.split_at(self.len).0
    }
}
