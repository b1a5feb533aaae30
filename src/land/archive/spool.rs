//! Where an archive's members wait to be redacted: one temporary file that has no name, so that nothing of it is left
//! however the process ends.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

#[derive(Debug)]
pub struct Spool {
    file: File,
    /// Up to here its bytes are given out.
    end: AtomicU64,
}

impl Spool {
    pub fn new() -> io::Result<Arc<Self>> {
        Ok(Arc::new(Self { file: tempfile::tempfile()?, end: AtomicU64::new(0) }))
    }

    /// Keeps up to `bytes` of the input. Many threads may do so at once.
    pub fn keep(self: &Arc<Self>, input: impl Read, bytes: u64) -> io::Result<Spooled> {
        let start = self.end.fetch_add(bytes, Ordering::Relaxed);
        let (mut input, mut block) = (input.take(bytes), vec![0; bytes.min(1 << 18) as usize]);
        let mut length = 0;
        loop {
            let read = input.read(&mut block)?;
            if read == 0 {
                return Ok(Spooled { spool: self.clone(), start, length, position: 0 });
            }
            self.file.write_all_at(&block[..read], start + length)?;
            length += read as u64;
        }
    }
}

/// Reads one member's bytes. A clone reads on its own.
#[derive(Clone, Debug)]
pub struct Spooled {
    spool: Arc<Spool>,
    start: u64,
    pub length: u64,
    position: u64,
}

impl Read for Spooled {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let wanted = self.length.saturating_sub(self.position).min(buffer.len() as u64) as usize;
        if wanted == 0 {
            return Ok(0);
        }
        let read = self.spool.file.read_at(&mut buffer[..wanted], self.start + self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for Spooled {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(offset) => Some(offset),
            SeekFrom::End(offset) => self.length.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        self.position = position.ok_or(io::ErrorKind::InvalidInput)?;
        Ok(self.position)
    }
}
