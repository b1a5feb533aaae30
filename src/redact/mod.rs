//! Takes credentials, and on request prompts and replies, out of a stream of bytes.
//!
//! Every rule keeps three promises. Only the value changes, so JSON and CSV stay valid and line numbers hold. A second
//! pass changes nothing. And the copy of a growing log differs from the start of every later copy only in its last
//! line, in a way that [`has_grown_into`] knows.

mod cells;
mod commands;
mod credentials;
mod extent;
mod found;
mod layouts;
mod lines;
mod lists;
mod marker;
mod named;
mod names;
mod patterns;
mod pem;
mod prefixed;
mod prompts;
mod rows;
mod shape;
mod signals;
mod stream;
mod structure;
mod syntax;
mod tables;
#[cfg(test)]
mod tests;
mod urls;
mod values;
mod words;

use std::io::{self, Read, Write};

use regex::bytes::Regex;

pub use self::marker::{has_grown_into, is_in as has_marker};
pub use self::stream::Redactions;
use self::stream::{Filter, Rules};

/// Raise this with every change to what is redacted, so that landed files are scanned again.
const RULES_VERSION: u32 = 2;

#[derive(Default)]
pub struct Redactor {
    patterns: Vec<Regex>,
    blank_text: bool,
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

    /// Takes the credentials out of a name and its value, such as a tag. The name may be all that gives one away.
    pub fn pair(&self, name: &str, value: &str) -> (String, String) {
        let clean_name = self.text(name);
        if let Some(marker) = values::marker_for_labelled(name, value) {
            return (clean_name, marker);
        }
        // A pattern may need the name to find the value.
        let together = self.text(&format!("{name}={value}"));
        let clean_value = match together.strip_prefix(&format!("{clean_name}=")) {
            Some(value) => self.text(value),
            None => marker::of(patterns::KIND),
        };
        (clean_name, clean_value)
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
