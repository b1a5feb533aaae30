//! Whether a landed file is what the manifest says, and free of credentials: a landing may be dropped in or edited.

use std::fmt;
use std::io::{self, Read, Write};

use anyhow::Result;
use itertools::Itertools;

use crate::digest::Hashing;
use crate::formats::decode::{Bom, decoded};
use crate::lake::Store;
use crate::land::{Entry, Guarded, Redactor};

pub const LIVE_SECRET: &str = "it holds a live secret that should have been redacted";

#[derive(Debug, serde::Serialize, serde::Deserialize)]
pub enum Fault {
    /// Missing, unreadable or changed.
    Unusable(String),
    LiveSecret(String),
}

impl fmt::Display for Fault {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unusable(cause) | Self::LiveSecret(cause)) = self;
        cause.fmt(f)
    }
}

pub fn check_landed(landing: &dyn Store, key: &str, entry: &Entry, redactor: &Redactor) -> Option<Fault> {
    check(landing, key, entry, redactor).unwrap_or_else(|error| {
        let is_missing = landing.sizes(&[key.to_owned()]).is_ok_and(|sizes| sizes == [None]);
        Some(Fault::Unusable(if is_missing { "it is missing from the landing".into() } else { format!("{error:#}") }))
    })
}

fn check(landing: &dyn Store, key: &str, entry: &Entry, redactor: &Redactor) -> Result<Option<Fault>> {
    let mut input = Tee { input: landing.open(key)?, hashing: Hashing::new(io::sink()) };
    // A damaged archive ends the scan where it ends the parser, which reports it.
    let mut text = Guarded::new(decoded(&mut input, Bom::Keep)?, entry.bytes_landed);
    let scanned = redactor.copy(&mut text, &mut io::sink())?;
    text.problem()?;
    io::copy(&mut input, &mut io::sink())?;
    let secret = Some(scanned).filter(|found| !found.counts.is_empty()).map(|found| {
        let place = found.first_line.map(|line| format!("line {line}: ")).unwrap_or_default();
        format!(
            "{place}{LIVE_SECRET} ({}); `benchlake run --rebuild` redacts it, and `benchlake forget --purge` removes the file",
            found.counts.keys().join(", ")
        )
    });
    if !input.hashing.sha256().eq_ignore_ascii_case(&entry.sha256_landed) {
        let causes = std::iter::once("it has changed: its sha256 is not the manifest's".to_owned()).chain(secret);
        return Ok(Some(Fault::Unusable(causes.collect_vec().join("; "))));
    }
    Ok(secret.map(Fault::LiveSecret))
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
