//! Sources, and the files in them.

use std::collections::BTreeMap;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::Redactor;
use super::manifest::RESERVED;
use crate::lake::Object;
use crate::project::{LAKEHOUSE, LANDING, Project};

#[derive(Clone, Debug)]
pub struct Source {
    /// The folder of the landing that it goes to.
    pub name: String,
    /// A folder or one file, on this machine or as an `s3://` URL.
    pub path: PathBuf,
}

impl Source {
    /// From `PATH` or `NAME=PATH`. A path that exists is a path, even with an `=` in it.
    pub fn parse(argument: &Path) -> Result<Self> {
        if let Some(object) = in_bucket(argument)? {
            let folders_up = usize::from(object.is_file()?);
            return Self::named(object.parts().nth_back(folders_up).unwrap_or_default(), argument);
        }
        match argument.to_str().and_then(|text| text.split_once('=')).filter(|_| !argument.exists()) {
            Some((name, path)) => Self::named(name, Path::new(path)),
            None => {
                let mut path = std::path::absolute(argument)?;
                if path.file_name().is_none() {
                    path = path.canonicalize()?;
                }
                let folder = if path.is_file() { path.parent().unwrap_or(&path) } else { &path };
                let folder = if folder.file_name().is_some() { folder.to_owned() } else { folder.canonicalize()? };
                Self::named(&folder.file_name().unwrap_or_default().to_string_lossy(), argument)
            }
        }
    }

    pub fn named(name: &str, path: &Path) -> Result<Self> {
        let is_reserved = ["", ".", ".."].contains(&name) || RESERVED.contains(&name);
        let is_one_part = !name.contains(['/', '\\']) && !name.contains(char::is_control);
        ensure!(!is_reserved && is_one_part, "`{name}` cannot be the name of a source: give one as NAME=PATH");
        Ok(Self { name: name.into(), path: path.into() })
    }
}

fn in_bucket(path: &Path) -> Result<Option<Object>> {
    path.to_str().map_or(Ok(None), Object::parse)
}

/// A source file, which may or may not be of a known format.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Candidate {
    pub path: PathBuf,
    pub bytes: u64,
    pub modified: Option<SystemTime>,
    /// Changes when the file does. `None` for a file so fresh that a further write might leave its times as they are.
    pub signature: Option<u64>,
}

#[derive(Default)]
pub struct Discovered {
    /// By landed path.
    pub files: BTreeMap<String, Candidate>,
    /// What could not be looked at, and why.
    pub unreadable: Vec<String>,
}

pub fn discover(project: &Project, sources: &[Source], redactor: &Redactor) -> Result<Discovered> {
    let own = [
        project.landing_dir(),
        project.lakehouse_dir(),
        project.reports_dir(),
        project.seeds_dir(),
        project.cache_dir(),
    ];
    let own = own.map(|dir| dir.canonicalize().unwrap_or(dir));
    let spool = project.spool_dir();
    let spool = spool.canonicalize().unwrap_or(spool);
    let mut found = Discovered::default();
    for source in sources {
        if let Some(root) = in_bucket(&source.path)? {
            found.add_objects(&source.name, &root, project, redactor)?;
            continue;
        }
        let root = source.path.canonicalize().with_context(|| format!("cannot read {}", source.path.display()))?;
        let is_foreign = |entry: &walkdir::DirEntry| {
            let is_worth_resolving = entry.file_type().is_dir() || entry.path_is_symlink() || entry.depth() == 0;
            let is_own = || entry.path().canonicalize().is_ok_and(|path| own.iter().any(|dir| path.starts_with(dir)));
            entry.file_name() != ".git" && entry.path() != spool && !(is_worth_resolving && is_own())
        };
        for entry in WalkDir::new(&root).follow_links(true).into_iter().filter_entry(is_foreign) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let relative = match entry.depth() {
                        0 => Path::new(source.path.file_name().unwrap_or_default()),
                        _ => entry.path().strip_prefix(&root)?,
                    };
                    let landed = redactor.text(&format!("{}/{}", source.name, as_text(relative)));
                    match entry.path().metadata() {
                        Ok(metadata) => found.add(landed, Candidate::new(entry.into_path(), &metadata))?,
                        Err(error) => found.unreadable.push(format!("{}: {error}", entry.path().display())),
                    }
                }
                Err(error) if !leads_nowhere(&error) => found.unreadable.push(error.to_string()),
                _ => {}
            }
        }
    }
    Ok(found)
}

/// A link in a circle or to nothing, or a file that vanished during the walk.
fn leads_nowhere(error: &walkdir::Error) -> bool {
    error.io_error().is_none_or(|error| {
        error.kind() == std::io::ErrorKind::NotFound
            || error.raw_os_error() == Some(rustix::io::Errno::LOOP.raw_os_error())
    })
}

/// Bytes that are not UTF-8 are spelt out, so that two names never become one.
fn as_text(path: &Path) -> String {
    let chunks = path.as_os_str().as_encoded_bytes().utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()).replace("\\x", "%")).collect()
}

impl Discovered {
    fn add_objects(&mut self, name: &str, root: &Object, project: &Project, redactor: &Redactor) -> Result<()> {
        let lake = in_bucket(project.settings.lake.as_deref().unwrap_or_default().as_ref())?;
        let is_own = |object: &Object| {
            lake.as_ref().is_some_and(|lake| [LANDING, LAKEHOUSE].iter().any(|own| object.is_in(&lake.join(own))))
        };
        for file in root.files()?.into_iter().filter(|file| !is_own(&file.object)) {
            let (path, modified) = (file.object.to_string().into(), Some(file.modified));
            let candidate = Candidate { path, bytes: file.bytes, modified, signature: file.signature };
            self.add(redactor.text(&format!("{name}/{}", file.name)), candidate)?;
        }
        Ok(())
    }

    fn add(&mut self, landed: String, candidate: Candidate) -> Result<()> {
        if let Some(other) = self.files.get(&landed) {
            ensure!(
                other.path == candidate.path,
                "{} and {} would both be landed as {landed}: rename one, or name the sources as NAME=PATH",
                other.path.display(),
                candidate.path.display()
            );
        }
        self.files.insert(landed, candidate);
        Ok(())
    }
}

impl Candidate {
    pub fn open(&self) -> io::Result<Box<dyn Read>> {
        Ok(match in_bucket(&self.path).map_err(io::Error::other)? {
            Some(object) => Box::new(object.open()?),
            None => Box::new(std::fs::File::open(&self.path)?),
        })
    }

    fn new(path: PathBuf, metadata: &std::fs::Metadata) -> Self {
        let (seconds, nanos) = (metadata.ctime(), metadata.ctime_nsec());
        let clock_tick = if nanos == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
        let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32);
        let is_settled = changed.elapsed().is_ok_and(|age| age > clock_tick);
        let facts =
            [metadata.len() as i64, metadata.ino() as i64, seconds, nanos, metadata.mtime(), metadata.mtime_nsec()];
        let signature = is_settled.then(|| xxhash_rust::xxh3::xxh3_64(facts.map(i64::to_le_bytes).as_flattened()));
        Self { path, bytes: metadata.len(), modified: metadata.modified().ok(), signature }
    }
}
