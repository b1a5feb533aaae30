//! YAML, which some harnesses write in place of JSON.

use std::io::{self, BufRead, Read, Write};

use anyhow::{Result, anyhow, ensure};

use super::harness::{Content, HarnessFile, SharedFile};
use super::run::folder_of;
use crate::formats::format::Identity;
use crate::formats::json::{MAX_DEPTH, MAX_VALUE_BYTES, has_text};

const MAX_EXPANDED_BYTES: usize = 2 * MAX_VALUE_BYTES;

/// The YAML of all harnesses is one dataset. Reruns save equal configurations, and each folder needs its own.
pub const fn file(recognise: fn(&[u8]) -> bool) -> HarnessFile {
    HarnessFile::Shared(SharedFile {
        dataset: "harness_yaml",
        version: 3,
        identity: Identity::Observation(|path, _| folder_of(path).into()),
        recognise,
        content: Content::Yaml,
    })
}

/// Whether a file's start is a YAML mapping with all of these top-level keys.
pub fn has_top_keys(head: &[u8], keys: &[&str]) -> bool {
    let is_filler = |line: &[u8]| line.is_empty() || line.starts_with(b"#") || line.starts_with(b"---");
    let mut lines = head.split(|&byte| byte == b'\n' || byte == b'\r').map(<[u8]>::trim_ascii_end);
    let Some(first) = lines.find(|line| !is_filler(line)) else { return false };
    let key_length = first.iter().take_while(|&&byte| byte.is_ascii_lowercase() || byte == b'_').count();
    if first.get(key_length) != Some(&b':') {
        return false;
    }
    let starts_a_line = |key: &str| has_text(head, &format!("\n{key}:")) || has_text(head, &format!("\r{key}:"));
    keys.iter().all(|key| &first[..key_length] == key.as_bytes() || starts_a_line(key))
}

/// The document as JSON text, which is as large as the YAML and can be streamed. No tree of it is built.
pub fn as_json(input: &mut dyn BufRead) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    input.take(MAX_VALUE_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    ensure!(
        bytes.len() <= MAX_VALUE_BYTES,
        "YAML is read up to {} MiB; save the report as JSON, which has no limit",
        MAX_VALUE_BYTES >> 20
    );
    // The limit on bytes stands in for those on nodes. What aliases add keeps the library's limits.
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_events: usize::MAX,
            max_nodes: usize::MAX,
            max_depth: MAX_DEPTH,
            enforce_alias_anchor_ratio: false,
        },
        strict_booleans: true,
        non_finite_float_policy: serde_saphyr::NonFiniteFloatPolicy::PassThrough,
        with_snippet: false,
    };
    // After a colon, a pasted non-breaking space would make a key and its value one text.
    let text = String::from_utf8_lossy(&bytes).replace('\u{a0}', " ");
    drop(bytes);
    let mut json = BoundedText(Vec::new());
    serde_saphyr::with_deserializer_from_str_with_options(&text, options, |yaml| {
        let mut writer = serde_json::Serializer::new(&mut json);
        serde_transcode::transcode(yaml, &mut writer).map_err(serde::de::Error::custom)
    })
    .map_err(|error| anyhow!("the YAML cannot be read: {}", with_one_place(&error.to_string())))?;
    Ok(json.0)
}

/// An error gathers the place of each list and mapping around it. The first is its own.
fn with_one_place(error: &str) -> &str {
    error.match_indices(" at line ").nth(1).map_or(error, |(second, _)| &error[..second])
}

/// Stops aliases of a long text from filling the memory.
struct BoundedText(Vec<u8>);

impl Write for BoundedText {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.0.len() + bytes.len() > MAX_EXPANDED_BYTES {
            let limit = MAX_EXPANDED_BYTES >> 20;
            return Err(io::Error::other(format!("with its aliases written out, it is over the limit of {limit} MiB")));
        }
        self.0.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
