//! A project folder: where things are, and its settings.

mod mappings;
mod settings;
mod settings_file;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub use mappings::{Mappings, TableMapping};
pub use settings::{Analysis, Settings, SystemRules};

pub const SETTINGS_FILE: &str = "benchlake.toml";
/// Name and content of the file in each folder that people commit: Git must not change a line end, and so a hash.
pub const GITATTRIBUTES: (&str, &str) = (".gitattributes", "* -text\n");
/// The two folders of a lake.
pub const LANDING: &str = "landing";
pub const LAKEHOUSE: &str = "lakehouse";
const DEFAULT_LAKE: &str = "data";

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
        let settings = read_settings(&root).context(SETTINGS_FILE)?;
        Ok(Self { root, settings })
    }

    pub fn seeds_dir(&self) -> PathBuf {
        self.root.join("seeds")
    }

    pub fn models_dir(&self) -> PathBuf {
        self.root.join("models")
    }

    /// For a lake in a bucket, where it would be without one.
    fn lake_dir(&self) -> PathBuf {
        match &self.settings.lake {
            Some(lake) if !is_in_bucket(lake) => self.root.join(lake),
            _ => self.root.join(DEFAULT_LAKE),
        }
    }

    pub fn landing_dir(&self) -> PathBuf {
        self.lake_dir().join(LANDING)
    }

    pub fn lakehouse_dir(&self) -> PathBuf {
        self.lake_dir().join(LAKEHOUSE)
    }

    /// What only saves time on this machine, and can be deleted at any moment.
    pub fn cache_dir(&self) -> PathBuf {
        self.root.join(DEFAULT_LAKE).join(LAKEHOUSE).join("_cache")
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

    /// Where `scrape` keeps redacted replies until it lands them.
    pub fn spool_dir(&self) -> PathBuf {
        self.root.join("data/spool")
    }

    pub fn reports_dir(&self) -> PathBuf {
        self.root.join("gold")
    }
}

fn read_settings(root: &Path) -> Result<Settings> {
    let path = root.join(SETTINGS_FILE);
    if !path.exists() {
        return Ok(Settings::default());
    }
    let mut settings = settings_file::parse(&read_text(&path)?)?;
    if let Some(lake) = &settings.lake {
        settings.lake = Some(resolve_lake(lake, root)?);
    }
    Ok(settings)
}

pub fn is_in_bucket(place: impl AsRef<Path>) -> bool {
    place.as_ref().as_os_str().as_encoded_bytes().starts_with(b"s3://")
}

/// An `s3://` URL, or the absolute path of a folder that is given as a path from `base` or as a `file://` URL.
pub fn resolve_lake(lake: &str, base: &Path) -> Result<String> {
    let folder = match lake.split_once("://") {
        Some(("s3", place)) if place.split('/').next().is_some_and(|bucket| bucket.contains([':', '@'])) => {
            bail!("a lake's URL takes no credentials: give them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
        }
        Some(("s3", place)) => return Ok(format!("s3://{}", place.trim_end_matches('/'))),
        Some(("file", _)) => {
            url::Url::parse(lake)?.to_file_path().ok().context("a lake's file:// URL needs an absolute path")?
        }
        None if !lake.is_empty() && !lake.starts_with("s3:") => std::path::absolute(base.join(lake))?,
        _ => bail!("a lake is s3://BUCKET/PREFIX, a folder or a file:// URL"),
    };
    Ok(folder.components().collect::<PathBuf>().to_str().context("the lake's path is not UTF-8")?.to_owned())
}

/// The text of a file that a person saved, without its byte order mark.
pub fn read_text(path: &Path) -> Result<String> {
    let file = std::fs::File::open(path)?;
    Ok(std::io::read_to_string(encoding_rs_io::DecodeReaderBytes::new(file))?)
}
