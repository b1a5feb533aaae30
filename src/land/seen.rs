//! Which source files were read before, so that one with the same size and times need not be read again.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Redactor;
use crate::project::Project;
use crate::table::Text;
use crate::{digest, formats};

pub(super) const FILE: &str = "sources.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    /// Of the rules by which the files were recognised and redacted.
    rules: String,
    /// By landed path: the source's signature, and the sha256 that it landed with, if it did.
    pub files: BTreeMap<String, (u64, Option<Text>)>,
}

impl Seen {
    pub fn load(project: &Project, redactor: &Redactor) -> Self {
        let formats: Vec<_> = formats::all().map(|format| (format.dataset, format.version)).collect();
        let rules = digest::short(&(redactor.fingerprint(), formats));
        let cached = project.read_cache::<Self>(FILE).filter(|seen| seen.rules == rules);
        cached.unwrap_or(Self { rules, files: BTreeMap::new() })
    }

    pub fn save(&self, project: &Project) {
        project.write_cache(FILE, self);
    }
}
