//! One archive, and those inside it, into the spool.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufReader, Read, Seek};
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use zip::result::ZipError;
use zip::{SUPPORTED_COMPRESSION_METHODS, ZipArchive};

use super::Archive;
use super::names::inside_archive;
use super::spool::{Spool, Spooled};
use crate::formats::decode::{Bom, decoded, decompressed};
use crate::formats::kind::{ArchiveKind, SNIFFED_BYTES, is_binary};
use crate::formats::{self, HEAD_BYTES};
use crate::land::guard::{self, is_disk_failure};
use crate::project::is_in_bucket;
use crate::text::number;

/// With folders and links, and with those of the archives inside.
const MAX_MEMBERS: usize = 100_000;
/// An archive in an archive in an archive.
const MAX_DEPTH: usize = 3;
/// A tar's headers and padding, beside the bytes of its members.
const OVERHEAD_BYTES: u64 = 2048 * MAX_MEMBERS as u64;

/// Why nothing of an archive is landed.
pub enum Stop {
    Refused(String),
    /// The disk or the network failed, which says nothing of the archive.
    Failed(io::Error),
}

pub enum Item {
    /// `nested_parts` is how many parts of its path name an archive inside the outermost.
    File {
        bytes: Spooled,
        size: u64,
        modified: Option<SystemTime>,
        nested_parts: usize,
    },
    Link,
}

/// Paths start inside the outermost archive, whose own is empty. They are not redacted yet.
#[derive(Default)]
pub struct Contents {
    pub items: BTreeMap<String, Item>,
    /// The paths that each thing is wrong with.
    pub faults: BTreeMap<String, Vec<String>>,
}

impl Contents {
    pub fn note(&mut self, cause: &str, path: &str) {
        self.faults.entry(cause.into()).or_default().push(path.into());
    }

    /// Of two members with one name the later counts, as when the archive is unpacked by hand.
    fn add(&mut self, path: String, item: Item) {
        if self.items.contains_key(&path) {
            self.note("left out, since a later member has the same name", &path);
        }
        self.items.insert(path, item);
    }
}

/// An archive that is being read: the outermost, or one inside it.
#[derive(Clone, Copy)]
struct Level<'a> {
    path: &'a str,
    depth: usize,
}

impl Level<'_> {
    fn path_of(&self, name: &[u8]) -> String {
        if self.path.is_empty() { inside_archive(name) } else { format!("{}/{}", self.path, inside_archive(name)) }
    }
}

pub struct Unpacker<'a> {
    spool: &'a Arc<Spool>,
    archive: &'a Archive,
    bytes_left: u64,
    members_left: usize,
    contents: Contents,
}

impl<'a> Unpacker<'a> {
    pub fn new(spool: &'a Arc<Spool>, archive: &'a Archive) -> Self {
        let bytes_left = guard::bytes_allowed(archive.source.bytes);
        Self { spool, archive, bytes_left, members_left: MAX_MEMBERS, contents: Contents::default() }
    }

    pub fn unpack(mut self) -> Result<Contents, Stop> {
        let (source, outermost) = (&self.archive.source, Level { path: "", depth: 1 });
        if is_in_bucket(&source.path) {
            // A zip is read from its end.
            let download = source.open().and_then(|object| self.spool.keep(object, source.bytes));
            self.read_archive(download.map_err(Stop::Failed)?, outermost)?;
        } else {
            self.read_archive(File::open(&source.path).map_err(Stop::Failed)?, outermost)?;
        }
        Ok(self.contents)
    }

    fn read_archive(&mut self, mut input: impl Read + Seek, level: Level) -> Result<(), Stop> {
        let kind = ArchiveKind::of(&start_of(&mut input));
        input.rewind().map_err(Stop::Failed)?;
        match kind {
            Some(ArchiveKind::Zip) => self.read_zip(input, level),
            _ => self.read_tar(input, level),
        }
    }

    fn read_zip(&mut self, input: impl Read + Seek, level: Level) -> Result<(), Stop> {
        let mut zip = match ZipArchive::new(BufReader::new(input)) {
            Ok(zip) => zip,
            Err(error) => {
                return self.note_damage("it is cut or damaged, so none of it is landed", level.path, zip_error(error));
            }
        };
        if zip.has_duplicate_names() {
            self.contents.note("of its members that share a name, only the last is landed", level.path);
        }
        let sizes = (0..zip.len()).filter_map(|index| Some(zip.by_index_data(index).ok()?.size()));
        self.spend(zip.len(), sizes.fold(0, u64::saturating_add))?;
        for index in 0..zip.len() {
            let entry = zip.by_index_data(index).map_err(|error| Stop::Refused(error.to_string()))?;
            let path = level.path_of(entry.name().as_deref().map_or(entry.name_raw(), str::as_bytes));
            let size = entry.size();
            if entry.is_dir() {
                continue;
            }
            if entry.is_symlink() {
                self.contents.add(path, Item::Link);
            } else if entry.encrypted() {
                self.contents.note("encrypted, so left out", &path);
            } else if !SUPPORTED_COMPRESSION_METHODS.contains(&entry.compression()) {
                self.contents.note("left out, since only Deflate is read in a zip", &path);
            } else {
                match zip.by_index(index).map_err(zip_error).and_then(|member| self.keep(&path, member, size)) {
                    // A zip's times have no zone.
                    Ok(bytes) => self.take(path, bytes, size, None, level)?,
                    Err(error) => self.note_damage("damaged, so left out", &path, error)?,
                }
            }
        }
        Ok(())
    }

    fn read_tar(&mut self, input: impl Read, level: Level) -> Result<(), Stop> {
        const CUT: &str = "it is cut or damaged, so only the files before that point are landed";
        let stream = decompressed(input).map_err(Stop::Failed)?.take(self.bytes_left.saturating_add(OVERHEAD_BYTES));
        let mut tar = tar::Archive::new(BufReader::with_capacity(1 << 16, stream));
        for entry in tar.entries().map_err(Stop::Failed)? {
            let entry = match entry {
                Ok(entry) => entry,
                Err(error) => return self.note_damage(CUT, level.path, error),
            };
            let (path, size, header) = (level.path_of(&entry.path_bytes()), entry.size(), entry.header());
            self.spend(1, size)?;
            let kind = header.entry_type();
            if kind.is_symlink() || kind.is_hard_link() {
                self.contents.add(path, Item::Link);
            } else if kind.is_file() || kind.is_contiguous() || kind.is_gnu_sparse() {
                let modified = header.mtime().ok().and_then(|seconds| u32::try_from(seconds).ok());
                let modified = modified.map(|seconds| SystemTime::UNIX_EPOCH + Duration::from_secs(seconds.into()));
                match self.keep(&path, entry, size) {
                    Ok(bytes) => self.take(path, bytes, size, modified, level)?,
                    Err(error) => return self.note_damage(CUT, level.path, error),
                }
            }
        }
        // What is left is the second of the two empty blocks that end a tar, and the checksum of a compressed one.
        match io::copy(&mut tar.into_inner(), &mut io::sink()) {
            Ok(0) => self.note_damage(CUT, level.path, io::ErrorKind::UnexpectedEof.into()),
            Err(error) if is_disk_failure(&error) => Err(Stop::Failed(error)),
            Err(error) if error.to_string().contains("checksum") => {
                Err(Stop::Refused(format!("it is damaged: {error}")))
            }
            // Some programs pad the compressed stream.
            _ => Ok(()),
        }
    }

    /// Of a large binary file, such as a model's weights, only the start is kept: that is enough to skip it.
    fn keep(&self, path: &str, mut member: impl Read, size: u64) -> io::Result<Spooled> {
        let mut head = Vec::with_capacity(size.min(HEAD_BYTES as u64) as usize);
        member.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
        if size > HEAD_BYTES as u64 && is_binary(&head) {
            let start = start_of(head.as_slice());
            if head.starts_with(&start) && !ArchiveKind::is_to_open(path, &start) && formats::recognise(&head).is_none()
            {
                return self.spool.keep(head.as_slice(), head.len() as u64);
            }
        }
        let mut whole = head.as_slice().chain(member);
        let kept = self.spool.keep(&mut whole, size)?;
        // Reading past its end is also what makes a zip compare its checksum.
        if kept.length < size || whole.read(&mut [0])? > 0 {
            return Err(io::Error::other("a file in it is not of its stated size"));
        }
        Ok(kept)
    }

    fn take(
        &mut self,
        path: String,
        bytes: Spooled,
        size: u64,
        modified: Option<SystemTime>,
        level: Level,
    ) -> Result<(), Stop> {
        if path.split('/').any(|part| part == ".git") {
            return Ok(());
        }
        if !ArchiveKind::is_to_open(&path, &start_of(bytes.clone())) {
            let nested_parts = level.path.split_terminator('/').count();
            self.contents.add(path, Item::File { bytes, size, modified, nested_parts });
        } else if level.depth < MAX_DEPTH {
            self.read_archive(bytes, Level { path: &path, depth: level.depth + 1 })?;
        } else {
            self.contents
                .note(&format!("not opened, since the limit is {MAX_DEPTH} archives inside each other"), &path);
        }
        Ok(())
    }

    /// By what the archive states, so that it is refused before the bytes are read.
    fn spend(&mut self, members: usize, bytes: u64) -> Result<(), Stop> {
        let too_many = || format!("it has more than the limit of {} members", number(MAX_MEMBERS as f64));
        self.members_left = self.members_left.checked_sub(members).ok_or_else(|| Stop::Refused(too_many()))?;
        self.bytes_left = self.bytes_left.checked_sub(bytes).ok_or_else(|| Stop::Refused(guard::too_large()))?;
        Ok(())
    }

    fn note_damage(&mut self, consequence: &str, path: &str, error: io::Error) -> Result<(), Stop> {
        if is_disk_failure(&error) {
            return Err(Stop::Failed(error));
        }
        self.contents.note(&format!("{consequence} ({error})"), path);
        Ok(())
    }
}

/// As much of a file's decoded start as can be read. Whoever reads on meets any error again.
fn start_of(input: impl Read) -> Vec<u8> {
    let mut start = Vec::new();
    decoded(input, Bom::Keep).and_then(|text| text.take(SNIFFED_BYTES as u64).read_to_end(&mut start)).ok();
    start
}

fn zip_error(error: ZipError) -> io::Error {
    match error {
        ZipError::Io(error) => error,
        other => io::Error::other(other),
    }
}
