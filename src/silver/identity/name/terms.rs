//! Joins a name's pieces into terms: a quantity with its number, a tag, a lone number or a word.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use super::pieces::Piece;
use super::vocabulary::{self, Quantity};

/// Of `max_num_batched_tokens`.
const LONGEST_KEY: usize = 4;

static WORKERS: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^([0-9]+)p([0-9]+)d$").expect("a valid pattern"));

#[derive(Clone, Debug, PartialEq)]
pub enum Meaning {
    Amount(Quantity, f64),
    Tags(Vec<(&'static str, String)>),
    Number(f64),
    Word,
}

#[derive(Clone, Debug)]
pub struct Term {
    pub written: String,
    pub meaning: Meaning,
}

pub fn of(pieces: &[Piece]) -> Vec<Term> {
    let mut terms = Vec::new();
    let mut rest = pieces;
    while !rest.is_empty() {
        let (meaning, length) = first(rest);
        let written = rest[..length].iter().map(|piece| &piece.written);
        let is_amount = matches!(meaning, Meaning::Amount(..)) && length == 2;
        terms.push(Term { written: written.into_iter().join(if is_amount { "" } else { "-" }), meaning });
        rest = &rest[length..];
    }
    terms
}

/// What the first pieces mean, and how many they are.
fn first(pieces: &[Piece]) -> (Meaning, usize) {
    if let Some(amount) = key_then_number(pieces).or_else(|| number_then_key(pieces)) {
        return amount;
    }
    if let Some(number) = pieces[0].number {
        return (Meaning::Number(number), 1);
    }
    let word = pieces[0].lower.as_str();
    let next = pieces.get(1).map_or("", |piece| piece.lower.as_str());
    let is_harness = ["vllm", "sglang", "trtllm"].contains(&word) && next.starts_with("bench");
    if is_harness || vocabulary::is_switch(next) || (vocabulary::is_qualifier(word) && !next.is_empty()) {
        return (Meaning::Word, 2);
    }
    // Such as `rtx_4090`, `trt-llm` and `8x_h100`.
    if !next.is_empty()
        && let Some(tags) = tags(&format!("{word}{next}"))
    {
        return (Meaning::Tags(tags), 2);
    }
    match tags(word) {
        Some(tags) => (Meaning::Tags(tags), 1),
        None => (Meaning::Word, 1),
    }
}

fn key_then_number(pieces: &[Piece]) -> Option<(Meaning, usize)> {
    let words = pieces.iter().take(LONGEST_KEY + 1).position(|piece| piece.number.is_some())?;
    let key: String = pieces[..words].iter().map(|piece| piece.lower.as_str()).collect();
    Some((Meaning::Amount(vocabulary::quantity(&key)?, pieces[words].number?), words + 1))
}

/// `2048 in 128 out` has its keys behind, and `8 in 2048 out 128` has them in front: the end of the row decides.
fn number_then_key(pieces: &[Piece]) -> Option<(Meaning, usize)> {
    let is_pair = |pair: &&[Piece]| pair[0].number.is_some() && vocabulary::may_follow_its_number(&pair[1].lower);
    let pairs = pieces.chunks_exact(2).take_while(is_pair).count();
    let ends_with_number = pieces.get(2 * pairs).is_some_and(|piece| piece.number.is_some());
    let always_follows = pairs > 0 && ["qps", "rps"].contains(&pieces[1].lower.as_str());
    if pairs == 0 || (ends_with_number && !always_follows) {
        return None;
    }
    Some((Meaning::Amount(vocabulary::quantity(&pieces[1].lower)?, pieces[0].number?), 2))
}

fn tags(word: &str) -> Option<Vec<(&'static str, String)>> {
    if let Some(tag) = vocabulary::tag_of(word) {
        return Some(vec![tag]);
    }
    if !word.contains(|character: char| character.is_ascii_digit()) {
        return None;
    }
    if let Some(counts) = WORKERS.captures(word) {
        return Some(vec![("prefill_workers", counts[1].into()), ("decode_workers", counts[2].into())]);
    }
    // `8xh100` or `h100x8`.
    let count_first = word.split_once('x');
    let count_last = word.rsplit_once('x').map(|(card, count)| (count, card));
    for (count, card) in [count_first, count_last].into_iter().flatten() {
        if let (Ok(count), Some(card @ ("gpu_model", _))) = (count.parse::<u32>(), vocabulary::tag_of(card)) {
            return Some(vec![card, ("gpu_count", count.to_string())]);
        }
    }
    None
}
