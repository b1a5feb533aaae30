//! Takes credentials, and on request prompts and replies, out of a stream of bytes.
//!
//! Every rule keeps three promises. Only the value changes, so JSON and CSV stay valid and line numbers hold. A second
//! pass changes nothing. And where the input stops inside what may be a secret, one marker ends the output, so that
//! the copy of a growing log is, without that marker, the start of every later copy.

mod cells;
mod credentials;
mod extent;
mod marker;
mod named;
mod names;
mod patterns;
mod pem;
mod prefixed;
mod prompts;
mod stream;
mod syntax;
#[cfg(test)]
mod tests;
mod urls;
mod values;

use std::collections::BTreeMap;
use std::io::{self, Read, Write};

use regex::bytes::Regex;

pub use self::marker::without_trailing_marker;
use self::stream::{Filter, Rules};

/// Raise this with every change to what is redacted, so that landed files are scanned again.
const RULES_VERSION: u32 = 1;

pub struct Redactor {
    patterns: Vec<Regex>,
    blank_text: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Redactions {
    /// How many of each kind.
    pub counts: BTreeMap<String, u64>,
    /// The line of the first one, counting from 1.
    pub first_line: Option<u64>,
}

impl Redactions {
    fn merged(mut self, other: Self) -> Self {
        for (kind, count) in other.counts {
            *self.counts.entry(kind).or_default() += count;
        }
        self.first_line = self.first_line.into_iter().chain(other.first_line).min();
        self
    }
}

impl Redactor {
    /// `patterns` are the user's regular expressions; of one with a capture group, only group 1 is replaced.
    /// `blank_text` also takes out prompts and replies.
    pub fn new(patterns: &[String], blank_text: bool) -> anyhow::Result<Self> {
        Ok(Self { patterns: patterns::compile(patterns)?, blank_text })
    }

    /// Copies decoded bytes, which need not be valid UTF-8, in bounded memory.
    pub fn copy(&self, input: &mut dyn Read, output: &mut dyn Write) -> io::Result<Redactions> {
        let mut stages = self.credential_stages();
        if self.blank_text {
            stages.push(Box::<cells::TextCells>::default());
            stages.push(Box::<prompts::Prompts>::default());
        }
        run(stages, true, input, output)
    }

    /// Takes the credentials out of a complete text, such as a file name, a tag or a message.
    pub fn text(&self, text: &str) -> String {
        let mut redacted = Vec::with_capacity(text.len());
        run(self.credential_stages(), false, &mut text.as_bytes(), &mut redacted).expect("memory does not fail");
        String::from_utf8_lossy(&redacted).into_owned()
    }

    /// Changes when the rules or the settings do.
    pub fn fingerprint(&self) -> String {
        // FNV-1a, because the standard hasher may change between releases. No UTF-8 text holds the separator.
        let bytes = self.patterns.iter().flat_map(|pattern| pattern.as_str().bytes().chain([0xff]));
        let patterns =
            bytes.fold(0xcbf2_9ce4_8422_2325_u64, |hash, byte| (hash ^ u64::from(byte)).wrapping_mul(0x100_0000_01b3));
        format!("v{RULES_VERSION}-{patterns:016x}{}", if self.blank_text { "-blank" } else { "" })
    }

    fn credential_stages(&self) -> Vec<Box<dyn Rules + '_>> {
        // Built-in rules go first: a pattern that took out part of a token would hide the rest from them.
        let mut stages: Vec<Box<dyn Rules>> = vec![Box::<credentials::Credentials>::default()];
        if !self.patterns.is_empty() {
            stages.push(Box::new(patterns::Patterns::new(&self.patterns)));
        }
        stages
    }
}

/// Chains the stages from the last one backwards, each writing into the next.
fn run(
    mut stages: Vec<Box<dyn Rules + '_>>,
    may_be_cut: bool,
    input: &mut dyn Read,
    output: &mut dyn Write,
) -> io::Result<Redactions> {
    let mut filter = Filter::new(stages.pop().expect("there is always a stage"), may_be_cut, output);
    let earlier = if stages.is_empty() {
        filter.read_all(input)?;
        Redactions::default()
    } else {
        run(stages, may_be_cut, input, &mut filter)?
    };
    Ok(earlier.merged(filter.finish()?))
}
