//! Which source files were read before, so that one with the same size and times need not be read again.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use super::archive::Listing;
use super::recognise;
use super::skipped::Skip;
use crate::digest;
use crate::formats::Tags;
use crate::project::Project;
use crate::redact::Redactor;
use crate::table::Text;

pub(super) const FILE: &str = "sources.json";

#[derive(Default, Serialize, Deserialize)]
pub struct Seen {
    /// Of the rules by which the files were recognised and redacted.
    rules: String,
    /// By landed path.
    pub files: BTreeMap<String, LastRead>,
    /// The sources that a change of the mappings may matter to, by their place in the landing.
    pub origins: BTreeMap<String, Origin>,
    #[serde(skip)]
    pub has_changed: bool,
}

#[derive(Serialize, Deserialize)]
pub struct LastRead {
    /// Of the file, or of the archive that it is in.
    pub signature: Option<u64>,
    pub was_claimed: bool,
    pub found: Found,
}

#[derive(Serialize, Deserialize)]
pub enum Found {
    /// With the sha256 of its copy.
    Landed(Text),
    Skipped(Skip),
    Archive(Listing),
}

impl Seen {
    pub fn load(project: &Project, redactor: &Redactor) -> Self {
        let rules = rules_of(redactor);
        match project.read_cache::<Self>(FILE) {
            Some(cached) if cached.rules == rules => cached,
            _ => Self { rules, ..Self::default() },
        }
    }

    /// Quicker than [`Self::load`] where there are many files.
    pub fn load_origins(project: &Project, redactor: &Redactor) -> BTreeMap<String, Origin> {
        #[derive(Deserialize)]
        struct Part {
            rules: String,
            origins: BTreeMap<String, Origin>,
        }
        let cached = project.read_cache::<Part>(FILE).filter(|cached| cached.rules == rules_of(redactor));
        cached.map(|cached| cached.origins).unwrap_or_default()
    }

    /// What came of reading this source file last time, if it has not changed since.
    pub fn unchanged(&self, landed_path: &str, signature: Option<u64>) -> Option<&LastRead> {
        self.files.get(landed_path).filter(|last_read| signature.is_some() && last_read.signature == signature)
    }

    pub fn save(&self, project: &Project) {
        if self.has_changed {
            project.write_cache(FILE, self);
        }
    }
}

fn rules_of(redactor: &Redactor) -> String {
    digest::short(&(redactor.fingerprint(), recognise::fingerprint()))
}

/// Where a source is. The manifest may be published, so it does not say.
#[derive(PartialEq, Serialize, Deserialize)]
pub struct Origin {
    pub name: String,
    pub path: PathBuf,
    pub tags: Tags,
    /// The mappings' globs when it was landed.
    pub globs: Vec<String>,
}
