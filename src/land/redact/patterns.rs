//! The user's own regular expressions.

use std::io;
use std::ops::Range;

use anyhow::{Context, ensure};
use regex::bytes::{Regex, RegexBuilder};

use super::extent::Extent;
use super::marker;
use super::stream::{Pass, Replacement, Rules};

const KIND: &str = "custom";

pub fn compile(patterns: &[String]) -> anyhow::Result<Vec<Regex>> {
    let compile_one = |pattern: &str| {
        // The library's message quotes the pattern, which may spell out a secret. Its last line is the cause alone.
        let regex = RegexBuilder::new(pattern).multi_line(true).crlf(true).build().map_err(|error| {
            let message = error.to_string();
            anyhow::anyhow!("{}", message.lines().last().unwrap_or_default().trim_start_matches("error: "))
        })?;
        ensure!(!regex.is_match(b""), "it matches empty text");
        Ok(regex)
    };
    (1..)
        .zip(patterns)
        .map(|(number, pattern)| compile_one(pattern).with_context(|| format!("redact pattern {number} is not usable")))
        .collect()
}

pub struct Patterns<'a> {
    regexes: &'a [Regex],
    /// For each pattern, how far its last match reached into the next window.
    overhangs: Vec<usize>,
}

impl<'a> Patterns<'a> {
    pub fn new(regexes: &'a [Regex]) -> Self {
        Self { regexes, overhangs: vec![0; regexes.len()] }
    }
}

impl Rules for Patterns<'_> {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        let markers: Vec<Range<usize>> = memchr::memmem::find_iter(pass.bytes, marker::OPENING)
            .filter_map(|start| Some(start..start + marker::leading(&pass.bytes[start..])?))
            .collect();
        let mut secrets = Vec::new();
        for (regex, overhang) in self.regexes.iter().zip(&mut self.overhangs) {
            let mut groups = regex.capture_locations();
            let mut from = pass.from + *overhang;
            while from < pass.limit
                && let Some(whole) = regex.captures_read_at(&mut groups, pass.bytes, from)
                && whole.start() < pass.limit
            {
                let secret = groups.get(1).map_or(whole.range(), |(start, end)| start..end);
                outside_markers(pass.bytes, secret, &markers, &mut secrets);
                from = whole.end().max(whole.start() + 1);
            }
            *overhang = from.saturating_sub(pass.limit);
        }
        secrets.sort_by_key(|secret| secret.start);
        secrets.dedup_by(|later, earlier| {
            let overlaps = later.start < earlier.end;
            if overlaps {
                earlier.end = earlier.end.max(later.end);
            }
            overlaps
        });
        for secret in secrets {
            pass.propose(Replacement::new(secret.start, Extent::Exactly(secret.len()), KIND));
        }
        Ok(())
    }
}

/// Adds the parts of `secret` that are not markers. A match that holds a pattern's marker was dealt with before.
fn outside_markers(bytes: &[u8], secret: Range<usize>, markers: &[Range<usize>], parts: &mut Vec<Range<usize>>) {
    let first = markers.partition_point(|marker| marker.end <= secret.start);
    let touched = markers[first..].iter().take_while(|marker| marker.start < secret.end);
    if touched.clone().any(|found| &bytes[found.start + marker::OPENING.len()..found.end - 1] == KIND.as_bytes()) {
        return;
    }
    let mut start = secret.start;
    for marker in touched.cloned().chain(std::iter::once(secret.end..secret.end)) {
        if start < marker.start {
            parts.push(start..marker.start);
        }
        start = marker.end;
    }
}
