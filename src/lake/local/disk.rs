//! Getting files onto the disk. Every call that only Linux has is here, and only saves time.

use std::fs::File;
use std::io;
use std::path::Path;

/// Past this many files, one sync of the whole file system is faster than one for each.
const SYNC_ALL_FROM: usize = 256;
const WRITEBACK_FROM_BYTES: u64 = 16 << 10;

/// Syncs the whole file system of `root` where that beats syncing so many files, and says whether it did.
pub fn sync_at_once(root: &Path, files: usize) -> io::Result<bool> {
    if files >= SYNC_ALL_FROM { system::sync_file_system(root) } else { Ok(false) }
}

/// Lets the disk work while we do, so that the sync before a commit has less to wait for.
pub fn start_writeback(file: &File) {
    if file.metadata().is_ok_and(|metadata| metadata.len() >= WRITEBACK_FROM_BYTES) {
        system::start_writeback(file);
    }
}

#[cfg(target_os = "linux")]
mod system {
    use super::{File, Path, io};

    pub fn sync_file_system(root: &Path) -> io::Result<bool> {
        rustix::fs::syncfs(File::open(root)?)?;
        Ok(true)
    }

    /// This advice starts writing a file's dirty pages out, and leaves them cached.
    pub fn start_writeback(file: &File) {
        rustix::fs::fadvise(file, 0, None, rustix::fs::Advice::DontNeed).ok();
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use super::{File, Path, io};

    pub fn sync_file_system(_root: &Path) -> io::Result<bool> {
        Ok(false)
    }

    pub fn start_writeback(_file: &File) {}
}

/// `None` where there is no such file.
pub fn if_exists<T>(result: io::Result<T>) -> io::Result<Option<T>> {
    match result {
        Err(error) if matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory) => Ok(None),
        other => other.map(Some),
    }
}
