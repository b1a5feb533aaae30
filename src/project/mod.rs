//! A project folder: where things are, and its settings.

mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use settings::{Analysis, Settings};

pub const SETTINGS_FILE: &str = "benchlake.toml";
/// Name and content of the file in each folder that people commit: Git must not change a line end, and so a hash.
pub const GITATTRIBUTES: (&str, &str) = (".gitattributes", "* -text\n");

#[derive(Clone)]
pub struct Project {
    /// Absolute.
    pub root: PathBuf,
    pub settings: Settings,
}

impl Project {
    /// The folder need not exist yet.
    pub fn open(root: &Path) -> Result<Self> {
        let root = root.canonicalize().or_else(|_| std::path::absolute(root))?;
        ensure!(!root.is_file(), "{} is a file, not a project folder", root.display());
        let path = root.join(SETTINGS_FILE);
        let settings = if path.exists() { Settings::read(&path).context(SETTINGS_FILE)? } else { Settings::default() };
        Ok(Self { root, settings })
    }

    pub fn seeds_dir(&self) -> PathBuf {
        self.root.join("seeds")
    }

    pub fn models_dir(&self) -> PathBuf {
        self.root.join("models")
    }

    pub fn landing_dir(&self) -> PathBuf {
        self.root.join("data/landing")
    }

    pub fn lakehouse_dir(&self) -> PathBuf {
        self.root.join("data/lakehouse")
    }

    /// What only saves time on this machine, and can be deleted at any moment.
    pub fn cache_dir(&self) -> PathBuf {
        self.lakehouse_dir().join("_cache")
    }

    /// `None` if it is absent or unreadable.
    pub fn read_cache<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        serde_json::from_slice(&std::fs::read(self.cache_dir().join(name)).ok()?).ok()
    }

    /// A cache that cannot be written only costs the next run time.
    pub fn write_cache(&self, name: &str, value: &impl Serialize) {
        if let (Ok(()), Ok(json)) = (std::fs::create_dir_all(self.cache_dir()), serde_json::to_vec(value)) {
            std::fs::write(self.cache_dir().join(name), json).ok();
        }
    }

    pub fn reports_dir(&self) -> PathBuf {
        self.root.join("gold")
    }
}

/// The text of a file that a person saved, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let file = std::fs::File::open(path)?;
    Ok(std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file))?)
}
