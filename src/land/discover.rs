//! Sources, and the files in them.

use std::collections::BTreeMap;
use std::fs::Metadata;
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use walkdir::WalkDir;

use super::archive::Member;
use super::entry::RESERVED;
use super::guard::Guarded;
use crate::formats::decode::{Bom, decoded};
use crate::lake::Object;
use crate::project::{LAKEHOUSE, LANDING, Project};
use crate::redact::Redactor;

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
        if !argument.exists()
            && let Some((name, path)) = argument.to_str().and_then(|text| text.split_once('='))
        {
            return Self::named(name, Path::new(path));
        }
        let mut folder = std::path::absolute(argument)?;
        if folder.is_file() {
            folder.pop();
        }
        if folder.file_name().is_none() {
            folder = folder.canonicalize()?;
        }
        Self::named(&folder.file_name().unwrap_or_default().to_string_lossy(), argument)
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
    /// For a file in an archive, which only this process can read. `path` then only names it.
    #[serde(skip)]
    pub member: Option<Member>,
}

#[derive(Default)]
pub struct Discovered {
    /// By landed path.
    pub files: BTreeMap<String, Candidate>,
    /// For each source, the landed path of its folder, or of its file if it is one.
    pub places: Vec<String>,
    /// What could not be looked at, and why.
    pub unreadable: Vec<String>,
    /// What is no file, or none that would otherwise be missed, and why.
    pub passed_over: Vec<String>,
}

pub fn discover(project: &Project, sources: &[Source], redactor: &Redactor) -> Result<Discovered> {
    let mut found = Discovered::default();
    for source in sources {
        match in_bucket(&source.path)? {
            Some(root) => found.add_objects(&source.name, &root, project, redactor)?,
            None => found.add_files(source, &OwnFolders::of(project), redactor)?,
        }
        let file_name = as_text(source.path.file_name().unwrap_or_default().as_encoded_bytes());
        let as_file = redactor.text(&format!("{}/{file_name}", source.name));
        let is_file = source.path.is_file() || found.files.get(&as_file).is_some_and(|file| file.path == source.path);
        found.places.push(if is_file { as_file } else { redactor.text(&source.name) });
    }
    found.unreadable.sort();
    found.passed_over.sort();
    Ok(found)
}

/// The project's own folders, which are never landed.
struct OwnFolders {
    outputs: [PathBuf; 5],
    /// Its files are landed only when they are named one by one.
    spool: PathBuf,
}

impl OwnFolders {
    fn of(project: &Project) -> Self {
        let resolved = |dir: PathBuf| dir.canonicalize().unwrap_or(dir);
        let outputs = [
            project.landing_dir(),
            project.lakehouse_dir(),
            project.reports_dir(),
            project.seeds_dir(),
            project.cache_dir(),
        ];
        Self { outputs: outputs.map(resolved), spool: resolved(project.spool_dir()) }
    }

    fn hold(&self, entry: &walkdir::DirEntry) -> bool {
        if entry.path() == self.spool {
            return true;
        }
        // A plain file's folder has been judged already.
        if !entry.file_type().is_dir() && !entry.path_is_symlink() && entry.depth() > 0 {
            return false;
        }
        entry.path().canonicalize().is_ok_and(|path| self.outputs.iter().any(|dir| path.starts_with(dir)))
    }
}

/// Bytes that are not UTF-8 are spelt out, so that two names never become one.
pub(super) fn as_text(name: &[u8]) -> String {
    let chunks = name.utf8_chunks();
    chunks.map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()).replace("\\x", "%")).collect()
}

impl Discovered {
    fn add_files(&mut self, source: &Source, own: &OwnFolders, redactor: &Redactor) -> Result<()> {
        let root = source.path.canonicalize().with_context(|| format!("cannot read {}", source.path.display()))?;
        let walk = WalkDir::new(&root).follow_links(true).into_iter();
        for entry in walk.filter_entry(|entry| entry.file_name() != ".git" && !own.hold(entry)) {
            match entry {
                Ok(entry) if entry.file_type().is_file() => {
                    let relative = match entry.depth() {
                        0 => Path::new(source.path.file_name().unwrap_or_default()),
                        _ => entry.path().strip_prefix(&root)?,
                    };
                    let relative = as_text(relative.as_os_str().as_encoded_bytes());
                    let landed = redactor.text(&format!("{}/{relative}", source.name));
                    match entry.path().metadata() {
                        Ok(metadata) => self.add(landed, Candidate::new(entry.into_path(), &metadata))?,
                        Err(error) => self.unreadable.push(format!("{}: {error}", entry.path().display())),
                    }
                }
                Ok(entry) if entry.file_type().is_dir() => {}
                Ok(entry) => {
                    self.passed_over.push(format!("{}: it is a socket, a pipe or a device", entry.path().display()));
                }
                Err(error) => self.add_failure(&error),
            }
        }
        Ok(())
    }

    fn add_failure(&mut self, error: &walkdir::Error) {
        let (Some(path), Some(cause)) = (error.path(), error.io_error()) else {
            // The walk is inside that folder, so its files are found without the link.
            match error.path().zip(error.loop_ancestor()) {
                Some((link, folder)) => {
                    self.passed_over.push(format!("{}: it is a link back to {}", link.display(), folder.display()))
                }
                None => self.unreadable.push(error.to_string()),
            }
            return;
        };
        let place = path.display();
        if let Ok(target) = path.read_link() {
            self.unreadable
                .push(format!("{place}: it is a link to {}, which cannot be read: {cause}", target.display()));
        } else if cause.kind() == io::ErrorKind::NotFound {
            self.passed_over.push(format!("{place}: it vanished while its folder was read"));
        } else {
            self.unreadable.push(format!("{place}: {cause}"));
        }
    }

    fn add_objects(&mut self, name: &str, root: &Object, project: &Project, redactor: &Redactor) -> Result<()> {
        let lake = in_bucket(project.settings.lake.as_deref().unwrap_or_default().as_ref())?;
        let is_own = |object: &Object| {
            lake.as_ref().is_some_and(|lake| [LANDING, LAKEHOUSE].iter().any(|own| object.is_in(&lake.join(own))))
        };
        for file in root.files()?.into_iter().filter(|file| !is_own(&file.object)) {
            let (path, modified) = (file.object.to_string().into(), Some(file.modified));
            let candidate = Candidate { path, bytes: file.bytes, modified, signature: file.signature, member: None };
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
        if let Some(member) = &self.member {
            return Ok(Box::new(member.bytes.clone()));
        }
        Ok(match in_bucket(&self.path).map_err(io::Error::other)? {
            Some(object) => Box::new(object.open()?),
            None => Box::new(std::fs::File::open(&self.path)?),
        })
    }

    /// Decompressed and in UTF-8, as far as it can be read.
    pub fn text(&self) -> io::Result<impl Read + use<>> {
        Ok(Guarded::new(decoded(self.open()?, Bom::Keep)?, self.bytes))
    }

    fn new(path: PathBuf, metadata: &Metadata) -> Self {
        Self {
            path,
            bytes: metadata.len(),
            modified: metadata.modified().ok(),
            signature: signature_of(metadata),
            member: None,
        }
    }
}

fn signature_of(metadata: &Metadata) -> Option<u64> {
    let (seconds, nanos) = (metadata.ctime(), metadata.ctime_nsec());
    let clock_tick = if nanos == 0 { Duration::from_secs(2) } else { Duration::from_millis(20) };
    let changed = SystemTime::UNIX_EPOCH + Duration::new(seconds.max(0) as u64, nanos as u32);
    if changed.elapsed().ok()? <= clock_tick {
        return None;
    }
    let facts = [metadata.len() as i64, metadata.ino() as i64, seconds, nanos, metadata.mtime(), metadata.mtime_nsec()];
    Some(xxhash_rust::xxh3::xxh3_64(facts.map(i64::to_le_bytes).as_flattened()))
}
