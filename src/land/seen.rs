//! Which source files were read before, so that one with the same size and times need not be read again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::discover::Candidate;
use crate::project::Project;
use crate::redact::Redactor;
use crate::table::Text;
use crate::{digest, formats};

pub(super) const FILE: &str = "sources.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    /// Of the rules by which the files were recognised and redacted.
    rules: String,
    /// By landed path.
    pub files: BTreeMap<String, LastRead>,
}

#[derive(Serialize, Deserialize)]
pub struct LastRead {
    pub signature: u64,
    /// `None` if it was of no known format.
    pub sha256_landed: Option<Text>,
}

impl Seen {
    pub fn load(project: &Project, redactor: &Redactor) -> Self {
        let formats: Vec<_> = formats::all().map(|format| (format.dataset, format.version)).collect();
        let rules = digest::short(&(redactor.fingerprint(), formats));
        match project.read_cache::<Self>(FILE) {
            Some(cached) if cached.rules == rules => cached,
            _ => Self { rules, files: BTreeMap::new() },
        }
    }

    /// What came of reading this source file last time, if it has not changed since.
    pub fn unchanged(&self, landed_path: &str, source: &Candidate) -> Option<&LastRead> {
        self.files.get(landed_path).filter(|last_read| source.signature == Some(last_read.signature))
    }

    pub fn save(&self, project: &Project) {
        project.write_cache(FILE, self);
    }
}
