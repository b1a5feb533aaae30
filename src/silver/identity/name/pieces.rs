//! Cuts one name into words and numbers, less its dates, ids and model.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::vocabulary::quantity;

/// Dates, times and UUIDs, with what bounds them in the groups `before` and `after`.
static STAMP: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?ix-u)(?<before>^|[[:ascii:]--[0-9]])(
            [0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}
          | ( 20\d\d[-_.]?(0[1-9]|1[0-2])[-_.]?([0-2]\d|3[01]) | [0-3]\d[-_.][0-3]\d[-_.]20\d\d )
            ( [t_\x20-]{0,2}[0-2]\d[-_:.h]?[0-5]\d[-_:.m]?[0-5]\d(\.\d+)?z? | [t_\x20-][0-2]\d[-:h][0-5]\d | t\d{4}z? )?
          | 20[2-3]\d-(0[1-9]|1[0-2])
        )(?<after>$|[[:ascii:]--[0-9]])",
    )
    .expect("a valid pattern")
});
static MONTH_AND_DAY: LazyLock<Regex> = LazyLock::new(|| {
    let month = "(jan|feb|mar|apr|may|jun|jul|aug|sept?|oct|nov|dec)";
    Regex::new(&format!(r"(?-u)^({month}\d\d?|\d\d?{month}(20\d\d)?|0[1-9][0-3]\d)$")).expect("a valid pattern")
});
const SHORTEST_HASH: usize = 7;

#[derive(Clone, Debug, PartialEq)]
pub struct Piece {
    pub written: String,
    pub lower: String,
    pub number: Option<f64>,
}

impl Piece {
    fn new(written: &str) -> Self {
        let lower = written.to_lowercase();
        Self { written: written.into(), number: number(&lower), lower }
    }
}

/// Also `8k` and `inf`.
fn number(text: &str) -> Option<f64> {
    if text == "inf" {
        return Some(f64::INFINITY);
    }
    let (digits, unit) = match text.strip_suffix('k') {
        Some(digits) => (digits, 1024.0),
        None => (text, 1.0),
    };
    if !digits.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.') {
        return None;
    }
    Some(digits.parse::<f64>().ok()? * unit)
}

/// `model` is the run's own, as [`atoms`] of its name in lower case.
pub fn of(name: &str, model: &[&str]) -> Vec<Piece> {
    let name = STAMP.replace_all(name, "${before} ${after}");
    let mut pieces = Vec::new();
    for chunk in without_model(chunks(&name), model) {
        let lower = chunk.to_lowercase();
        if is_id(&lower) || MONTH_AND_DAY.is_match(&lower) {
            continue;
        }
        match glued_pieces(chunk) {
            Some(glued) => pieces.extend(glued),
            None => pieces.push(Piece::new(chunk)),
        }
    }
    pieces
}

/// The parts between separators. A point between digits is no separator.
fn chunks(name: &str) -> Vec<&str> {
    let is_digit = |at: Option<usize>| at.and_then(|at| name.as_bytes().get(at)).is_some_and(u8::is_ascii_digit);
    let (mut chunks, mut start) = (Vec::new(), 0);
    for (at, character) in name.char_indices() {
        let is_decimal_point = character == '.' && is_digit(at.checked_sub(1)) && is_digit(Some(at + 1));
        if !character.is_alphanumeric() && !is_decimal_point {
            chunks.push(&name[start..at]);
            start = at + character.len_utf8();
        }
    }
    chunks.push(&name[start..]);
    chunks.retain(|chunk| !chunk.is_empty());
    chunks
}

/// The runs of letters and the runs of digits: `Qwen2.5-7B` gives `Qwen`, `2`, `5`, `7` and `B`.
pub fn atoms(text: &str) -> Vec<&str> {
    text.split(|character: char| !character.is_alphanumeric()).flat_map(letters_and_numbers).collect()
}

fn letters_and_numbers(chunk: &str) -> Vec<&str> {
    let is_numeric = |byte: &u8| byte.is_ascii_digit() || *byte == b'.';
    let runs = chunk.as_bytes().chunk_by(|a, b| is_numeric(a) == is_numeric(b));
    runs.filter_map(|run| str::from_utf8(run).ok()).collect()
}

/// Takes out the model's name, also where it is shortened, as in `qwen7b`.
fn without_model<'a>(chunks: Vec<&'a str>, model: &[&str]) -> Vec<&'a str> {
    let mut kept = Vec::new();
    // Where in the model's name the chunk before this one ended, if it was of the model.
    let mut reached = None;
    for chunk in chunks {
        let lower = chunk.to_lowercase();
        let own = atoms(&lower);
        let is_size = own.len() > 1 && own.last() == Some(&"b");
        let can_begin = is_size || own.first().is_some_and(|atom| atom.len() > 2 && atom.parse::<u64>().is_err());
        reached = match reached {
            Some(at) if model[at..].starts_with(&own) => Some(at + own.len()),
            _ if can_begin => end_of_subsequence(&own, model),
            _ => None,
        };
        if reached.is_none() {
            kept.push(chunk);
        }
    }
    kept
}

fn end_of_subsequence(atoms: &[&str], model: &[&str]) -> Option<usize> {
    let mut at = 0;
    for atom in atoms {
        at += model[at..].iter().position(|known| known == atom)? + 1;
    }
    Some(at)
}

/// A hash, a job's number or a clock's reading. A round number that long is a setting, such as a context of 131072.
fn is_id(chunk: &str) -> bool {
    if let Ok(number) = chunk.parse::<u64>() {
        return chunk.len() >= 6 && !number.is_multiple_of(1000) && !number.is_multiple_of(1024);
    }
    let is_mixed = chunk.bytes().any(|byte| byte.is_ascii_digit());
    chunk.len() >= SHORTEST_HASH && is_mixed && chunk.bytes().all(|byte| byte.is_ascii_hexdigit())
}

/// Takes apart `tp2pp2`, `16.0qps`, `rateinf`, `1k8k` and `1024x128`, but no chunk with an unknown word in it.
fn glued_pieces(chunk: &str) -> Option<Vec<Piece>> {
    let lower = chunk.to_lowercase();
    for key in [lower.strip_suffix("inf"), lower.strip_prefix("inf")].into_iter().flatten() {
        if quantity(key).is_some() {
            return Some(vec![Piece::new(key), Piece::new("inf")]);
        }
    }
    let mut pieces: Vec<Piece> = Vec::new();
    for part in letters_and_numbers(chunk) {
        match pieces.last_mut() {
            Some(last) if last.number.is_some() && part.eq_ignore_ascii_case("k") => {
                *last = Piece::new(&format!("{}{part}", last.written));
            }
            _ => pieces.push(Piece::new(part)),
        }
    }
    if let Some((first, between, second)) = pieces.iter().collect_tuple()
        && between.lower == "x"
    {
        return Some(vec![first.clone(), second.clone()]);
    }
    let is_known = pieces.iter().all(|piece| piece.number.is_some() || quantity(&piece.lower).is_some());
    is_known.then_some(pieces)
}
