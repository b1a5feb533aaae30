//! Which of a harness's files a command made or changed.

use std::collections::{BTreeMap, BTreeSet};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::time::SystemTime;

use walkdir::WalkDir;

use crate::land::Source;

/// The files of some sources at one moment, by the paths under which a landing finds them.
pub struct FileStates(BTreeMap<PathBuf, FileState>);

#[derive(PartialEq)]
struct FileState {
    inode: u64,
    bytes: u64,
    modified: Option<SystemTime>,
}

#[derive(Default)]
pub struct Changes {
    pub made_or_changed: BTreeSet<PathBuf>,
    pub untouched: BTreeSet<PathBuf>,
}

impl FileStates {
    /// What is missing or cannot be read is left out. The landing reports it.
    pub fn of(sources: &[Source]) -> Self {
        let roots = sources.iter().filter_map(|source| source.path.canonicalize().ok());
        let mut states = BTreeMap::new();
        for entry in roots.flat_map(|root| WalkDir::new(root).follow_links(true)).flatten() {
            if let Ok(file) = entry.path().metadata()
                && file.is_file()
            {
                let state = FileState { inode: file.ino(), bytes: file.len(), modified: file.modified().ok() };
                states.insert(entry.into_path(), state);
            }
        }
        Self(states)
    }

    pub fn since(self, earlier: &Self) -> Changes {
        let mut changes = Changes::default();
        for (path, state) in self.0 {
            if earlier.0.get(&path) == Some(&state) {
                changes.untouched.insert(path);
            } else {
                changes.made_or_changed.insert(path);
            }
        }
        changes
    }
}
