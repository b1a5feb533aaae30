//! Digests of bytes and of values.

use std::io::{self, BufWriter, Read, Write};

use serde::Serialize;
use sha2::{Digest, Sha256};

/// Passes bytes on, and keeps their count and sha256.
pub struct Hashing<W> {
    inner: W,
    hasher: Sha256,
    pub bytes: u64,
}

impl<W> Hashing<W> {
    pub fn new(inner: W) -> Self {
        Self { inner, hasher: Sha256::new(), bytes: 0 }
    }

    /// Of the bytes so far.
    pub fn sha256(&self) -> String {
        hex::encode(self.hasher.clone().finalize())
    }

    pub fn into_inner(self) -> W {
        self.inner
    }
}

impl<W: Write> Write for Hashing<W> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.inner.write(bytes)?;
        self.hasher.update(&bytes[..written]);
        self.bytes += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.inner.flush()
    }
}

pub fn sha256_of(mut bytes: impl Read) -> io::Result<String> {
    let mut hashing = Hashing::new(io::sink());
    io::copy(&mut bytes, &mut hashing)?;
    Ok(hashing.sha256())
}

/// The sha256 of a value's JSON.
pub fn of(value: &impl Serialize) -> String {
    let mut hashing = Hashing::new(io::sink());
    serde_json::to_writer(BufWriter::new(&mut hashing), value).expect("digested values have only text as map keys");
    hashing.sha256()
}

/// Enough of [`of`] to tell versions of one thing apart.
pub fn short(value: &impl Serialize) -> String {
    of(value)[..16].to_owned()
}
