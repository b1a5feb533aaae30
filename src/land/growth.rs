//! Whether one version of a file is the start of another.

use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom};
use std::sync::LazyLock;

use anyhow::Result;
use memchr::memmem;
use regex::bytes::Regex;
use tempfile::NamedTempFile;

use super::entry::Entry;
use crate::digest::sha256_of;
use crate::lake::Store;
use crate::redact;

/// So much of a file's end may be a secret that was still being written, which the redactor judges.
const TAIL_BYTES: u64 = 256;
/// A longer line is compared in parts, so that memory stays bounded.
const LINE_BYTES: u64 = 64 << 20;

/// For two redacted copies on this machine.
pub fn has_grown_into(earlier: &NamedTempFile, later: &NamedTempFile) -> io::Result<bool> {
    let tail_at = earlier.as_file().metadata()?.len().saturating_sub(TAIL_BYTES);
    if !redact::has_grown_into(&tail_of(earlier, tail_at)?, &tail_of(later, tail_at)?) {
        return Ok(false);
    }
    let mut earlier = BufReader::with_capacity(1 << 16, earlier.reopen()?.take(tail_at));
    let mut later = later.reopen()?;
    let mut block = Vec::new();
    loop {
        let expected = earlier.fill_buf()?;
        if expected.is_empty() {
            return Ok(true);
        }
        block.clear();
        later.by_ref().take(expected.len() as u64).read_to_end(&mut block)?;
        if block != expected {
            return Ok(false);
        }
        earlier.consume(block.len());
    }
}

/// Whether a file of JSON objects ends with a whole one, and not in the middle of being written.
pub fn ends_between_records(file: &NamedTempFile) -> io::Result<bool> {
    let tail = tail_of(file, file.as_file().metadata()?.len().saturating_sub(TAIL_BYTES))?;
    Ok(tail.trim_ascii_end().ends_with(b"}"))
}

fn tail_of(file: &NamedTempFile, from: u64) -> io::Result<Vec<u8>> {
    let mut file = file.reopen()?;
    file.seek(SeekFrom::Start(from))?;
    let mut tail = Vec::new();
    file.take(2 * TAIL_BYTES).read_to_end(&mut tail)?;
    Ok(tail)
}

/// For versions in the landing. Only the longer one is read.
pub fn is_start_of(shorter: &Entry, longer: &Entry, longer_key: &str, landing: &dyn Store) -> Result<bool> {
    if shorter.bytes_landed >= longer.bytes_landed {
        return Ok(false);
    }
    Ok(sha256_of(landing.open(longer_key)?.take(shorter.bytes_landed))? == shorter.sha256_landed)
}

/// Whether `landed` is the start of `source`, or all of it, but for what the rules of its time took out. `copy` is what
/// today's rules make of the source. Redaction keeps line numbers, so the three are read line by line.
pub fn is_redacted_start_of(landed: impl Read, source: impl Read, copy: impl Read) -> io::Result<bool> {
    let (mut landed, mut source, mut copy) = (BufReader::new(landed), BufReader::new(source), BufReader::new(copy));
    loop {
        let (landed_line, source_line, copy_line) = (line_of(&mut landed)?, line_of(&mut source)?, line_of(&mut copy)?);
        if landed_line.is_empty() {
            return Ok(true);
        }
        if landed_line != copy_line && !starts_but_for_markers(&source_line, &landed_line) {
            return Ok(false);
        }
    }
}

/// With its line end.
fn line_of(input: &mut impl BufRead) -> io::Result<Vec<u8>> {
    let mut line = Vec::new();
    input.take(LINE_BYTES).read_until(b'\n', &mut line)?;
    Ok(line)
}

fn starts_but_for_markers(line: &[u8], redacted: &[u8]) -> bool {
    // With the quotes that a redacted JSON number is given.
    static MARKER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r#"(\\*")?\[REDACTED:[a-z_]+\](\\*")?"#).expect("the pattern is valid"));
    let mut kept_parts = MARKER.split(redacted);
    let Some(mut rest) = line.strip_prefix(kept_parts.next().unwrap_or_default()) else { return false };
    for part in kept_parts {
        let Some(at) = memmem::find(rest, part) else { return false };
        rest = &rest[at + part.len()..];
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_marker_stands_for_any_text_within_its_line() {
        let source = "key=llama-fp8 n=1\n{\"pin\": 1234, \"ms\": 50}\nend\n";
        let is_start = |landed: &str| is_redacted_start_of(landed.as_bytes(), source.as_bytes(), io::empty()).unwrap();
        assert!(is_start("key=[REDACTED:api_key] n=1\n{\"pin\": \"[REDACTED:custom]\", \"ms\": 50}\nend\n"));
        assert!(is_start("key=[REDACTED:api_key] n=1\n{\"pi"));
        assert!(!is_start("key=[REDACTED:api_key] n=2\n"));
        assert!(!is_start("key=[REDACTED:api_key] n=1\n{\"pin\": \"[REDACTED:custom]\", \"ms\": 5}\n"));
        assert!(!is_start("key=[REDACTED:api_key]end\n"));
        assert!(!is_start(&format!("{source}more\n")));
    }
}
