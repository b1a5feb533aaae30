//! The user's own regular expressions.

use std::io;
use std::ops::Range;

use anyhow::{Context, bail, ensure};
use regex::bytes::{Regex, RegexBuilder};

use super::extent::Extent;
use super::marker;
use super::stream::{Pass, Replacement, Rules};
use super::structure::Structure;
use super::syntax::Quote;

pub const KIND: &str = "custom";
/// A match may grow to the whole JSON number around it, so matches are taken this far ahead of what is written.
const LONGEST_NUMBER: usize = 64;
/// How many of the strings or cells that a match spans are tried as its end.
const MOST_ENDS: usize = 64;

pub fn compile(patterns: &[String]) -> anyhow::Result<Vec<Regex>> {
    let mut regexes = Vec::new();
    for (number, pattern) in (1..).zip(patterns) {
        regexes.push(compile_one(pattern).with_context(|| format!("redact pattern {number} is not usable"))?);
    }
    Ok(regexes)
}

fn compile_one(pattern: &str) -> anyhow::Result<Regex> {
    let regex = match RegexBuilder::new(pattern).multi_line(true).crlf(true).build() {
        Ok(regex) => regex,
        // The library's message quotes the pattern, which may spell out a secret. Its last line is the cause alone.
        Err(error) => bail!("{}", error.to_string().lines().last().unwrap_or_default().trim_start_matches("error: ")),
    };
    ensure!(!regex.is_match(b""), "it matches empty text");
    Ok(regex)
}

pub struct Patterns<'a> {
    regexes: &'a [Regex],
    /// For each pattern, where its search goes on.
    positions: Vec<usize>,
    structure: Structure,
}

struct Match {
    whole: Range<usize>,
    secret: Range<usize>,
}

impl<'a> Patterns<'a> {
    pub fn new(regexes: &'a [Regex]) -> Self {
        Self { regexes, positions: vec![0; regexes.len()], structure: Structure::default() }
    }
}

impl Rules for Patterns<'_> {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        let bytes = pass.bytes;
        self.structure.read(bytes, pass.from..pass.limit);
        let markers: Vec<Range<usize>> = memchr::memmem::find_iter(bytes, marker::OPENING)
            .filter_map(|start| Some(start..start + marker::leading(&bytes[start..])?))
            .collect();
        let end = bytes.len().min(pass.limit + LONGEST_NUMBER);
        let mut secrets = Vec::new();
        for (regex, position) in self.regexes.iter().zip(&mut self.positions) {
            while *position < end
                && let Some(found) = find(regex, bytes, *position)
                && found.whole.start < end
            {
                let found = shortened(found, regex, bytes, &self.structure);
                *position = found.whole.end.max(found.whole.start + 1);
                outside_markers(bytes, found.secret, &markers, &mut secrets);
            }
            *position = end.max(*position);
        }
        for secret in merged(secrets) {
            for piece in self.structure.pieces(secret) {
                pass.propose(self.replacement(piece));
            }
        }
        Ok(())
    }

    fn slide(&mut self, distance: usize) {
        for position in &mut self.positions {
            *position -= distance;
        }
    }
}

impl Patterns<'_> {
    fn replacement(&self, piece: Range<usize>) -> Replacement {
        match self.structure.scalar_around(&piece, LONGEST_NUMBER) {
            Some(scalar) => Replacement {
                quote: Quote::closing(b"\""),
                ..Replacement::new(scalar.start, Extent::Exactly(scalar.len()), KIND)
            },
            None => Replacement::new(piece.start, Extent::Exactly(piece.len()), KIND),
        }
    }
}

fn find(regex: &Regex, bytes: &[u8], from: usize) -> Option<Match> {
    let whole = regex.find_at(bytes, from)?.range();
    if regex.captures_len() == 1 {
        return Some(Match { secret: whole.clone(), whole });
    }
    let secret = regex.captures_at(bytes, whole.start)?.get(1).map_or(whole.clone(), |group| group.range());
    Some(Match { whole, secret })
}

/// A greedy pattern such as `corp-\S+` runs on past its string or cell. This ends it at the first end where it still fits.
fn shortened(found: Match, regex: &Regex, bytes: &[u8], structure: &Structure) -> Match {
    for piece in structure.pieces(found.secret.clone()).take(MOST_ENDS) {
        if piece.end == found.secret.end {
            break;
        }
        if let Some(shorter) = find(regex, &bytes[..piece.end], found.whole.start)
            && shorter.whole.start == found.whole.start
        {
            return shorter;
        }
    }
    found
}

fn merged(mut ranges: Vec<Range<usize>>) -> Vec<Range<usize>> {
    ranges.sort_by_key(|range| range.start);
    let mut merged: Vec<Range<usize>> = Vec::new();
    for range in ranges {
        match merged.last_mut() {
            Some(earlier) if range.start < earlier.end => earlier.end = earlier.end.max(range.end),
            _ => merged.push(range),
        }
    }
    merged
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
