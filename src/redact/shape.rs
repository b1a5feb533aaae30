//! Whether a value looks like a key, or like something that a person named.
//!
//! Digests and ids look like keys too, so a shape alone never makes a secret. It only settles a doubtful name or place.

use super::syntax::count;
use super::words::Words;

/// Short or unpronounceable parts of the names of models, cards and settings.
static JARGON: Words = Words::new(
    "tp dp pp ep fp bf kv in out len max min seq req run ctx gpu cpu int sxm awq gptq nvfp mxfp gguf nvl rtx llm vllm \
     trt trtllm sglang gpt glm qps rps",
);
const LONGEST_WORD: usize = 20;
/// Abbreviated commit hashes go up to this length.
const LONGEST_SHORT_HASH: usize = 12;
/// In characters that are part of no word. `w4a16g128` has 6.
const NOISE_OF_A_KEY: usize = 8;
const NOISE_OF_A_KEYS_START: usize = 5;
const NOISE_OF_A_GROUPED_KEY: usize = 13;

/// What a run of letters and digits is made of.
#[derive(Default)]
struct Makeup {
    letters_in_words: usize,
    /// Other letters, and one for each number.
    noise: usize,
    /// Runs of letters that are no word.
    scraps: usize,
}

impl Makeup {
    fn of(mut run: &[u8]) -> Self {
        let mut makeup = Self::default();
        while !run.is_empty() {
            let (piece, rest) = run.split_at(piece_length(run));
            if piece[0].is_ascii_digit() {
                makeup.noise += 1;
            } else if is_word(piece) {
                makeup.letters_in_words += piece.len();
            } else {
                makeup.noise += piece.len();
                makeup.scraps += 1;
            }
            run = rest;
        }
        makeup
    }
}

/// Up to the first change of case, or between letters and digits.
fn piece_length(run: &[u8]) -> usize {
    let digits = count(run, |byte| byte.is_ascii_digit());
    if digits > 0 {
        return digits;
    }
    let capitals = count(run, |byte| byte.is_ascii_uppercase());
    let lower_case = count(&run[capitals..], |byte| byte.is_ascii_lowercase());
    if capitals > 1 && lower_case > 0 { capitals - 1 } else { capitals + lower_case }
}

fn is_word(letters: &[u8]) -> bool {
    let is_vowel = |byte: &u8| b"aeiouy".contains(&byte.to_ascii_lowercase());
    let vowels = letters.iter().filter(|byte| is_vowel(byte)).count();
    let can_be_said = 5 * vowels >= letters.len() && letters.split(is_vowel).all(|consonants| consonants.len() < 5);
    (can_be_said && (4..=LONGEST_WORD).contains(&letters.len())) || JARGON.has(letters)
}

fn runs(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    text.split(|byte| !byte.is_ascii_alphanumeric())
}

fn is_random_run(run: &[u8]) -> bool {
    if run.iter().all(u8::is_ascii_digit) {
        // Longer than a time in nanoseconds.
        return run.len() >= 20;
    }
    if run.iter().all(u8::is_ascii_hexdigit) {
        return run.len() > LONGEST_SHORT_HASH;
    }
    let makeup = Makeup::of(run);
    let is_mostly_words = 10 * makeup.letters_in_words >= 7 * run.len() && makeup.scraps < 4;
    makeup.noise >= NOISE_OF_A_KEY && !is_mostly_words
}

/// As a UUID, a licence key or base64, whose runs may all be short or hold words by chance.
fn is_random_as_a_whole(text: &[u8]) -> bool {
    let mut whole = Makeup::default();
    for makeup in runs(text).map(Makeup::of) {
        whole.letters_in_words += makeup.letters_in_words;
        whole.noise += makeup.noise;
        whole.scraps += makeup.scraps;
    }
    let case_changes = text.windows(2).filter(|pair| pair[0].is_ascii_lowercase() && pair[1].is_ascii_uppercase());
    let is_scrambled = whole.scraps >= 3 && 3 * whole.noise >= text.len() && case_changes.count() >= 3;
    let is_uuid = runs(text).map(<[u8]>::len).eq([8, 4, 4, 4, 12]);
    is_scrambled || is_uuid || (whole.noise >= NOISE_OF_A_GROUPED_KEY && whole.letters_in_words <= 4)
}

/// As `sk-1234` and `token-abc123`, which manuals suggest, and `p@ssw0rd!`.
fn is_made_up_key(text: &[u8]) -> bool {
    if !text.iter().any(u8::is_ascii_digit) || !text.iter().any(u8::is_ascii_alphabetic) {
        return false;
    }
    let mentions = |word: &[u8]| text.windows(word.len()).any(|part| part.eq_ignore_ascii_case(word));
    text.starts_with(b"sk-")
        || text.starts_with(b"token-")
        || mentions(b"secret")
        || mentions(b"passw")
        || (text.len() >= 8 && text.iter().any(|byte| b"!#$^&".contains(byte)))
}

/// A path, a URL, or a piece of code or markup.
fn is_structured(text: &[u8]) -> bool {
    let is_path = match text {
        [b'~' | b'.', b'/', ..] => true,
        [b'/', rest @ ..] => rest.get(count(rest, |byte| byte.is_ascii_lowercase())) == Some(&b'/'),
        _ => false,
    };
    is_path || text.starts_with(b"<") || text.windows(3).any(|part| matches!(part, b"://" | b":\\/"))
}

fn is_one_ascii_word(text: &[u8]) -> bool {
    // A tokenizer's pieces of other scripts are written as escapes.
    text.iter().all(u8::is_ascii_graphic) && !text.windows(2).any(|pair| matches!(pair, b"\\u" | b"\\n" | b"\\x"))
}

pub fn is_random(text: &[u8]) -> bool {
    runs(text).any(is_random_run) || is_random_as_a_whole(text)
}

pub fn is_key_like(text: &[u8]) -> bool {
    text.len() >= 7 && is_one_ascii_word(text) && !is_structured(text) && (is_random(text) || is_made_up_key(text))
}

/// A key, or a word with a number in it, such as `hunter2`.
pub fn is_password_like(text: &[u8]) -> bool {
    let letters = text.iter().filter(|byte| byte.is_ascii_alphabetic()).count();
    let is_mixed = text.len() >= 6 && letters >= 3 && text.iter().any(u8::is_ascii_digit);
    let is_identifier = text.starts_with(b"-") || text.iter().any(|byte| b"_/=.:(".contains(byte));
    is_key_like(text) || (is_mixed && !is_identifier && is_one_ascii_word(text))
}

/// Whether the last bytes of an unfinished file look like the start of a key, rather than like an ordinary last word.
pub fn may_start_key(text: &[u8]) -> bool {
    let is_noisy = |run: &[u8]| Makeup::of(run).noise >= NOISE_OF_A_KEYS_START;
    is_one_ascii_word(text) && !is_structured(text) && runs(text).any(is_noisy)
}
