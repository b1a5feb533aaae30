//! Numbers and users' text, as people read them.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::{Captures, Regex};

use crate::stats::round;

/// What a browser or a word processor puts in place of a space.
pub const FIXED_SPACES: [char; 4] = ['\u{a0}', '\u{2007}', '\u{2009}', '\u{202f}'];

/// How much of a user's text a report shows, where it has no smaller room.
pub const MAX_SHOWN_CHARS: usize = 1000;
/// In a text that is too long, words past this length are cut first, so that the sentence around them stays.
const MAX_WORD_CHARS: usize = 100;
const DIGEST_CHARS: usize = 6;

/// A path from the root with two parts or more, and not the path of a URL.
static ABSOLUTE_PATH: LazyLock<Regex> = LazyLock::new(|| {
    let part = r#"[^/\s"'`,;()\[\]{}<>\\]+"#;
    Regex::new(&format!(r#"(?<before>^|[\s"'`,;:=(\[{{]|file://)(?<folders>(?:/{part})+)/(?<name>{part})"#))
        .expect("the pattern is valid")
});
/// The first part of a route such as `/v1/completions`, which is no path.
static ROUTE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"^/(v\d+|api)(/|$)").expect("the pattern is valid"));
static EMAIL: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"(\w@)((?:[\w-]+\.)+[A-Za-z])").expect("the pattern is valid"));

/// A quick test, which most texts pass, that [`abridged`] would change nothing.
pub fn is_shown_whole(text: &str, max_chars: usize) -> bool {
    text.len() <= max_chars && !(text.contains('/') && ABSOLUTE_PATH.is_match(text))
}

/// Users' text as a report shows it: in at most `max_chars`, and with no absolute path. A digest stands for what is
/// left out, so two texts that differ still do.
pub fn abridged(text: &str, max_chars: usize) -> String {
    if is_shown_whole(text, max_chars) {
        return text.into();
    }
    let text = ABSOLUTE_PATH.replace_all(text, without_folders);
    if text.chars().nth(max_chars).is_none() {
        return text.into_owned();
    }
    if max_chars <= MAX_WORD_CHARS {
        return without_middle(&text, max_chars);
    }
    without_middle(&text.split(' ').map(|word| without_middle(word, MAX_WORD_CHARS)).join(" "), max_chars)
}

/// Abridges every string of a JSON value.
pub fn abridge_strings(value: &mut serde_json::Value, max_chars: usize) {
    match value {
        serde_json::Value::String(text) => *text = abridged(text, max_chars),
        serde_json::Value::Array(items) => items.iter_mut().for_each(|item| abridge_strings(item, max_chars)),
        serde_json::Value::Object(members) => members.values_mut().for_each(|item| abridge_strings(item, max_chars)),
        _ => {}
    }
}

fn without_folders(path: &Captures) -> String {
    let (before, folders, name) = (&path["before"], &path["folders"], &path["name"]);
    if ROUTE.is_match(folders) {
        return path[0].to_owned();
    }
    // In Hugging Face's cache the last part is only a revision, and the model's name comes before it.
    let (left_out, kept) = folders.split_at(folders.find("/models--").unwrap_or(folders.len()));
    format!("{before}…{}{kept}/{name}", digest(left_out))
}

/// Names that are alike mostly differ at one end.
fn without_middle(text: &str, max_chars: usize) -> String {
    let length = text.chars().count();
    if length <= max_chars {
        return text.to_owned();
    }
    let kept = max_chars.saturating_sub(DIGEST_CHARS + 2) / 2;
    let start: String = text.chars().take(kept).collect();
    let end: String = text.chars().skip(length - kept).collect();
    format!("{start}…{}…{end}", digest(text))
}

fn digest(text: &str) -> String {
    crate::digest::short(&text)[..DIGEST_CHARS].to_owned()
}

/// Users' text, [`abridged`], as Markdown that shows just that text: on one line, also in a table cell or at the start
/// of a list item.
pub fn escape(text: &str) -> String {
    let text = abridged(text, MAX_SHOWN_CHARS).replace(char::is_control, " ");
    // Leading spaces would open a block of code. GitHub links an address however it is escaped, but not across a
    // word joiner.
    let text = EMAIL.replace_all(text.trim_matches(' '), "${1}\u{2060}${2}");
    let block_mark = block_mark(&text);
    let mut escaped = String::with_capacity(text.len());
    for (at, character) in text.char_indices() {
        let (before, after) = (&text[..at], &text[at + character.len_utf8()..]);
        let is_markup = match character {
            '\\' | '`' | '*' | '[' | ']' | '|' | '~' | '$' => true,
            '_' => !(before.ends_with(char::is_alphanumeric) && after.starts_with(char::is_alphanumeric)),
            // These two make a link of an address.
            ':' => after.starts_with("//"),
            '.' if before.ends_with("www") => true,
            _ => block_mark == Some(at),
        };
        match character {
            '<' => escaped.push_str("&lt;"),
            '>' => escaped.push_str("&gt;"),
            '&' => escaped.push_str("&amp;"),
            _ if is_markup => escaped.extend(['\\', character]),
            _ => escaped.push(character),
        }
    }
    escaped
}

/// Where the character is that would open a heading, a list or a rule, if the text began a line.
fn block_mark(text: &str) -> Option<usize> {
    let first_word = text.split(' ').next().unwrap_or_default();
    let after_digits = first_word.trim_start_matches(|character: char| character.is_ascii_digit());
    if after_digits.len() < first_word.len() && matches!(after_digits, "." | ")") {
        return Some(first_word.len() - 1);
    }
    let is_all_marks = first_word.chars().all(|character| matches!(character, '-' | '+' | '='));
    if first_word.starts_with('#') || is_all_marks { Some(0) } else { None }
}

/// With thousands separators, and four significant digits or all the whole ones: 210,437, 170.1, 0.005885.
pub fn number(value: f64) -> String {
    let magnitude = if value == 0.0 { 0 } else { value.abs().log10().floor() as i32 };
    let rounded = round(value, (3 - magnitude).max(0)).abs().to_string();
    let (whole, fraction) = rounded.split_at(rounded.find('.').unwrap_or(rounded.len()));
    let groups = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).join(",");
    format!("{}{groups}{fraction}", if value < 0.0 { "-" } else { "" })
}

/// A share from 0 to 1, to a tenth of a percent: "64.7%".
pub fn percent(share: f64) -> String {
    format!("{}%", round(share * 100.0, 1))
}

/// "1 boot", "1,200 boots".
pub fn count(how_many: u64, noun: &str) -> String {
    format!("{} {noun}{}", number(how_many as f64), if how_many == 1 { "" } else { "s" })
}

/// One path itself, or how many they are and the first.
pub fn some_files(paths: impl IntoIterator<Item = impl std::fmt::Display, IntoIter: ExactSizeIterator>) -> String {
    let mut paths = paths.into_iter();
    match (paths.len(), paths.next()) {
        (_, None) => count(0, "file"),
        (1, Some(only)) => only.to_string(),
        (how_many, Some(first)) => format!("{} ({first}, …)", count(how_many as u64, "file")),
    }
}

/// The known name that a mistyped one most likely meant, if any is near enough. Of equally near ones, the first.
pub fn nearest<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    const NEAR_ENOUGH: f64 = 0.5;
    /// Where one name is a part of the other, this much of their difference is forgiven.
    const FORGIVEN: f64 = 0.4;
    const SHORTEST_PART: usize = 3;

    let typed = typed.to_lowercase();
    let (mut best, mut best_score) = (None, 0.0);
    for name in known {
        let lower = name.to_lowercase();
        let is_in_name = typed.len() >= SHORTEST_PART && lower.contains(&typed);
        let holds_name = lower.len() >= SHORTEST_PART && typed.contains(&lower);
        let mut score = strsim::normalized_damerau_levenshtein(&typed, &lower);
        if is_in_name || holds_name {
            score += (1.0 - score) * FORGIVEN;
        }
        if (is_in_name || score >= NEAR_ENOUGH) && score > best_score {
            (best, best_score) = (Some(name), score);
        }
    }
    best
}

/// The end of a message about an unknown name: "; did you mean …?", if a known one is near enough.
pub fn did_you_mean<'a>(typed: &str, known: impl IntoIterator<Item = &'a str>) -> Option<String> {
    nearest(typed, known).map(|name| format!("; did you mean {name}?"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_nearest_name_is_a_slip_or_a_part_away() {
        let known = ["delay_ms", "delay_ms_p50", "model", "results/2026-03-02/h100/sweep/a.json"];
        assert_eq!(nearest("MODLE", known), Some("model"));
        assert_eq!(nearest("delay_ms_p5o", known), Some("delay_ms_p50"));
        assert_eq!(nearest("a.json", known), Some(known[3]));
        assert_eq!(nearest("throughput", known), None);
    }

    #[test]
    fn numbers_keep_four_digits() {
        let printed = [210_437.0, 170.14, 0.005_885_3, -1234.5, 0.0].map(number);
        assert_eq!(printed, ["210,437", "170.1", "0.005885", "-1,235", "0"]);
    }

    #[test]
    fn markup_stays_text() {
        assert_eq!(escape("a_b | _c_\n<img>[x](y)"), r"a_b \| \_c\_ &lt;img&gt;\[x\](y)");
    }

    /// The starts of blocks in the CommonMark specification, and GitHub's autolinks.
    #[test]
    fn the_start_of_a_block_stays_text() {
        let cases = [
            ("1. baseline", r"1\. baseline"),
            ("12)\tb", r"12\) b"),
            ("- a", r"\- a"),
            ("+ a", r"\+ a"),
            ("* a", r"\* a"),
            ("---", r"\---"),
            ("===", r"\==="),
            ("  ## a", r"\## a"),
            ("> a", "&gt; a"),
            ("\t    code", "code"),
            ("~~~", r"\~\~\~"),
            ("https://a.example www.a.example", r"https\://a.example www\.a.example"),
            ("me@a.example", "me@\u{2060}a.example"),
        ];
        for (text, markdown) in cases {
            assert_eq!(escape(text), markdown);
        }
        for plain in ["", "1.5B", "-5%", "a - 1. b", "vllm@0.9.1"] {
            assert_eq!(escape(plain), plain);
        }
    }

    #[test]
    fn long_names_are_cut_and_still_differ() {
        let names = ["a", "b"].map(|middle| format!("{0}{middle}{0}", "é".repeat(5000)));
        for max_chars in [50, 400] {
            let [a, b] = names.each_ref().map(|name| abridged(name, max_chars));
            assert!(a != b && a.chars().count() <= max_chars, "{a}");
        }
        assert!(abridged(&format!("{} is slower than {}.", names[0], names[1]), 400).contains(" is slower than "));
        assert!(abridged(&"many words ".repeat(5000), 400).chars().count() <= 400);
    }

    #[test]
    fn absolute_paths_lose_their_folders_and_still_differ() {
        let [a, b] = ["ann", "bob"].map(|user| abridged(&format!("model=/home/{user}/Qwen3-8B, tp=2"), 100));
        assert!(a != b && a.starts_with("model=…") && a.ends_with("/Qwen3-8B, tp=2") && !a.contains("ann"), "{a}");
        let cached = abridged("/home/ann/hub/models--Qwen--Qwen3-8B/snapshots/1f", 100);
        assert!(cached.ends_with("/models--Qwen--Qwen3-8B/snapshots/1f") && !cached.contains("ann"), "{cached}");
        for other in
            ["Qwen/Qwen3-8B", "a/b/c.json", "http://host:80/a/b", "/v1/chat/completions", "/metrics", "1 / 2 / 3"]
        {
            assert_eq!(abridged(other, 100), other);
        }
    }
}
