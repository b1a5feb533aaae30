//! Whether a landed file is what the manifest says, and free of credentials: a landing may be dropped in or edited.

use std::fmt;
use std::io::{self, Read, Write};

use anyhow::Result;
use itertools::Itertools;

use crate::digest::Hashing;
use crate::formats::decode::{Bom, decoded};
use crate::lake::{Store, is_io_failure};
use crate::land::{Entry, Guarded};
use crate::redact::{Redactions, Redactor};

const CHANGED: &str = "it has changed: its sha256 is not the manifest's";

#[derive(Debug)]
pub enum Fault {
    /// Missing or changed.
    Unusable(String),
    /// The disk or the network failed, which says nothing of the file.
    Unreadable(String),
    LiveSecret(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unusable(cause) | Self::Unreadable(cause) | Self::LiveSecret(cause)) = self;
        cause.fmt(f)
    }
}

pub fn check_landed(landing: &dyn Store, key: &str, entry: &Entry, redactor: &Redactor) -> Option<Fault> {
    match check(landing, key, entry, redactor) {
        Ok(fault) => fault,
        Err(_) if matches!(landing.has(key), Ok(false)) => {
            Some(Fault::Unusable("it is missing from the landing".into()))
        }
        Err(error) if is_io_failure(&error) => Some(Fault::Unreadable(format!("{error:#}"))),
        Err(error) => Some(Fault::Unusable(format!("{error:#}"))),
    }
}

fn check(landing: &dyn Store, key: &str, entry: &Entry, redactor: &Redactor) -> Result<Option<Fault>> {
    let mut input = Tee { input: landing.open(key)?, hashing: Hashing::new(io::sink()) };
    // A damaged archive ends the scan where it ends the parser, which reports it.
    let mut text = Guarded::new(decoded(&mut input, Bom::Keep)?, entry.bytes_landed);
    let scanned = redactor.copy(&mut text, &mut io::sink())?;
    text.problem()?;
    io::copy(&mut input, &mut io::sink())?;
    let is_as_listed = input.hashing.sha256().eq_ignore_ascii_case(&entry.sha256_landed);
    Ok(match (is_as_listed, describe_secrets(&scanned)) {
        (true, None) => None,
        (true, Some(secret)) => Some(Fault::LiveSecret(secret)),
        (false, None) => Some(Fault::Unusable(CHANGED.into())),
        (false, Some(secret)) => Some(Fault::Unusable(format!("{CHANGED}; {secret}"))),
    })
}

fn describe_secrets(found: &Redactions) -> Option<String> {
    if found.counts.is_empty() {
        return None;
    }
    let place = found.first_line.map(|line| format!("line {line}: ")).unwrap_or_default();
    let kinds = found.counts.keys().join(", ");
    Some(format!("{place}it holds a live secret ({kinds}), which `benchlake run --rebuild` redacts"))
}

struct Tee<R> {
    input: R,
    hashing: Hashing<io::Sink>,
}

impl<R: Read> Read for Tee<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let read = self.input.read(buffer)?;
        self.hashing.write_all(&buffer[..read])?;
        Ok(read)
    }
}
