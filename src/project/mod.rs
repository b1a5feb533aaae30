//! A project folder: where things are, and its settings.

mod settings;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};

pub use settings::{Analysis, Settings};

pub const SETTINGS_FILE: &str = "benchlake.toml";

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

    pub fn reports_dir(&self) -> PathBuf {
        self.root.join("gold")
    }
}

/// The text of a file that a person saved, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let file = std::fs::File::open(path)?;
    Ok(std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file))?)
}
