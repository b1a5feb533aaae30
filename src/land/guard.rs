//! Reading a compressed file that may be cut, or expand without end.

use std::io::{self, Read};

use crate::lake::is_download_failure;

/// A compressed file may grow to this size whatever its own, and past it by [`MAX_EXPANSION`] times.
const ALWAYS_EXPANDS_TO: u64 = 256 << 20;
const MAX_EXPANSION: u64 = 200;

/// How much a compressed file or an archive of this size may expand to.
pub(super) fn bytes_allowed(source_bytes: u64) -> u64 {
    ALWAYS_EXPANDS_TO.max(source_bytes.saturating_mul(MAX_EXPANSION))
}

pub(super) fn too_large() -> String {
    format!("it expands to more than the limit of {MAX_EXPANSION} times its size")
}

/// The disk's or the network's, and no fault of the bytes.
pub(super) fn is_disk_failure(error: &io::Error) -> bool {
    error.raw_os_error().is_some() || is_download_failure(error)
}

pub(super) enum Failure {
    Disk(io::Error),
    Archive(io::Error),
    TooLarge,
}

/// Ends the input at its first failure and keeps that, so that what a cut archive does hold is still landed.
pub struct Guarded<R> {
    inner: R,
    bytes_allowed: u64,
    pub(super) bytes_read: u64,
    pub(super) failure: Option<Failure>,
}

impl<R> Guarded<R> {
    pub fn new(inner: R, source_bytes: u64) -> Self {
        Self { inner, bytes_allowed: bytes_allowed(source_bytes), bytes_read: 0, failure: None }
    }

    /// Why the input ended early, if that is the file's own fault. An error is the disk's.
    pub fn problem(self) -> io::Result<Option<String>> {
        match self.failure {
            None => Ok(None),
            Some(Failure::Disk(error)) => Err(error),
            Some(Failure::Archive(error)) => Ok(Some(format!("the compressed file is cut or damaged: {error}"))),
            Some(Failure::TooLarge) => Ok(Some(too_large())),
        }
    }
}

impl<R: Read> Read for Guarded<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.failure.is_some() {
            return Ok(0);
        }
        let failure = match self.inner.read(buffer) {
            Ok(read) if self.bytes_read + read as u64 <= self.bytes_allowed => {
                self.bytes_read += read as u64;
                return Ok(read);
            }
            Ok(_) => Failure::TooLarge,
            Err(error) if error.kind() == io::ErrorKind::Interrupted => return Err(error),
            Err(error) if is_disk_failure(&error) => Failure::Disk(error),
            Err(error) => Failure::Archive(error),
        };
        self.failure = Some(failure);
        Ok(0)
    }
}
