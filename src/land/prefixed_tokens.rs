//! Redacts the tokens that their prefix gives away, line by line.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};

use regex::bytes::Regex;

const MARKER: &[u8] = b"[REDACTED:token]";

pub struct Redactor(Regex);

#[derive(Default)]
pub struct Redactions {
    pub counts: BTreeMap<String, u64>,
    pub first_line: Option<u64>,
}

impl Redactor {
    pub fn new(patterns: &[String], blank_text: bool) -> anyhow::Result<Self> {
        anyhow::ensure!(patterns.is_empty() && !blank_text, "[redact] is not supported");
        Ok(Self(Regex::new("(?:hf|rpa|ghp)_[A-Za-z0-9]{30,}")?))
    }

    pub fn copy(&self, input: &mut dyn Read, output: &mut dyn Write) -> io::Result<Redactions> {
        let (mut input, mut output) = (BufReader::new(input), io::BufWriter::new(output));
        let (mut found, mut line, mut number) = (Redactions::default(), Vec::new(), 0);
        while input.read_until(b'\n', &mut line)? > 0 {
            number += 1;
            if self.0.is_match(&line) {
                *found.counts.entry("token".into()).or_default() += 1;
                found.first_line.get_or_insert(number);
            }
            output.write_all(&self.0.replace_all(&line, MARKER))?;
            line.clear();
        }
        output.flush().map(|()| found)
    }

    pub fn text(&self, text: &str) -> String {
        String::from_utf8_lossy(&self.0.replace_all(text.as_bytes(), MARKER)).into_owned()
    }

    pub fn fingerprint(&self) -> String {
        self.0.as_str().into()
    }
}

pub fn without_trailing_marker(bytes: &[u8]) -> &[u8] {
    bytes.strip_suffix(MARKER).unwrap_or(bytes)
}
