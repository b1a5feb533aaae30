//! Which names announce a secret. Whole words decide, never a substring.

use super::syntax::{count, count_back, head, is_url_safe, is_word_boundary, tail};
use super::words::Words;

const LONGEST_NAME: usize = 96;
/// From the word that signals a credential to the name's end.
const LONGEST_ENDING: usize = 48;
const LONGEST_WORD: usize = 16;
const MOST_SUFFIXES: usize = 3;

/// Words before `token` or `key` that make it a credential.
static TOKEN_OWNERS: Words = Words::new(
    "hf hub face huggingface api access auth oauth authorization refresh session security bearer id github gh gitlab \
     git private personal slack bot client admin service account secret registry vault jupyter xet cas csrf xsrf \
     runpod wandb ngc npm pypi deploy webhook sas jwt",
);
static KEY_OWNERS: Words = Words::new(
    "api secret access private master license auth account subscription encryption signing admin client app openai \
     anthropic runpod wandb ngc hf",
);
static PASSWORD_OWNERS: Words =
    Words::new("db database mysql pg postgres redis admin user root smtp proxy auth registry docker");
/// Their key is a credential too, though in lower case it may be a file or a setting.
static SERVICES: Words = Words::new(
    "vllm sglang litellm llm server gateway proxy service deploy session jwt hmac aws azure gcp google gemini groq \
     mistral cohere together fireworks openrouter deepseek perplexity cerebras nvidia nim modal baseten lambda \
     replicate langfuse langsmith comet datadog dd grafana minio stripe sendgrid",
);
/// Words before `token`, `key` or `pass` that make it something else.
static NOT_TOKEN_OWNERS: Words = Words::new(
    "eos bos pad unk sep cls mask eot eod first second last next per output input new max min stop start end special \
     image video audio prompt draft think inter implicit cached pending page continuation idempotency",
);
static NOT_KEY_OWNERS: Words = Words::new(
    "cache public pub sort primary foreign routing partition gpg hash lookup object s3 idempotency config metric \
     input output text prompt label ssh",
);
/// Words after a credential's name that tell several apart, as in `HF_TOKEN_WRITE`.
static QUALIFIERS: Words = Words::new(
    "read write readonly ro rw prod production dev staging test ci old new backup primary secondary admin personal \
     work org team alt value b64 base64",
);
/// Words after a credential's name that make it a fact about one, as in `API_KEY_FILE`.
static ATTRIBUTES: Words = Words::new(
    "file path dir id ids name names env var header url uri endpoint type len length count hash sha digest \
     fingerprint prefix arn ref version expiry expires expiration at ttl ms s seconds stdin usage latency throughput",
);

/// What a value must be to count as a secret. The more doubtful its name or place, the more is demanded.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Demand {
    Anything,
    NoNumber,
    /// One word, which does not read as part of a message.
    NoSentence,
    PasswordLike,
    KeyLike,
}

/// Where a name means a credential.
#[derive(Clone, Copy, PartialEq)]
pub enum Scope {
    Anywhere,
    /// Anywhere, though a sentence may put this word before a colon too.
    Everyday,
    UrlParameter,
}

#[derive(Clone, Copy)]
pub struct Meaning {
    pub kind: &'static str,
    pub scope: Scope,
    pub demand: Demand,
}

impl Meaning {
    pub const fn new(kind: &'static str, demand: Demand) -> Self {
        Self { kind, scope: Scope::Anywhere, demand }
    }

    fn within(self, scope: Scope) -> Self {
        Self { scope, ..self }
    }

    pub fn demanding(self, demand: Demand) -> Self {
        Self { demand: self.demand.max(demand), ..self }
    }

    /// Whether the name means a credential outside a URL.
    pub fn stands_alone(self) -> bool {
        self.scope != Scope::UrlParameter && self.kind != "signature"
    }

    /// Of a name such as `hf_token`, `apiKey` or `OPENAI_API_KEY_2`.
    pub fn of(name: &[u8]) -> Option<Self> {
        let is_variable = !name.iter().any(u8::is_ascii_lowercase);
        let mut rest = name;
        let mut demand = Demand::Anything;
        for suffixes in 0..=MOST_SUFFIXES {
            let (earlier, last) = split_last_word(without_number(rest));
            if let Some(meaning) = of_words(split_last_word(earlier).1, last, is_variable) {
                let takes_suffix = meaning.stands_alone() && !matches!(meaning.kind, "cookie" | "authorization");
                let has_suffix = suffixes > 0 || without_number(name).len() < name.len();
                if has_suffix && !takes_suffix {
                    return None;
                }
                // As in the name of a package or a pod: `secret-1`.
                let is_everyday = has_suffix && meaning.kind == "secret" && !is_variable;
                return Some(meaning.demanding(if is_everyday { Demand::KeyLike } else { demand }));
            }
            if earlier.is_empty() || ATTRIBUTES.has(last) {
                return None;
            }
            if !QUALIFIERS.has(last) {
                demand = Demand::KeyLike;
            }
            rest = earlier;
        }
        None
    }

    /// Of a name in running text, where the word `before` it may be part of it, as in `API key`.
    pub fn in_text(before: &[u8], name: &[u8]) -> Option<Self> {
        let is_key = name.eq_ignore_ascii_case(b"key");
        if !is_key && !name.eq_ignore_ascii_case(b"token") {
            return Self::of(name);
        }
        let owner = match before {
            [earlier @ .., b' '] | [earlier @ .., 0xc2, 0xa0] => last_word(earlier),
            _ => return Self::of(name),
        };
        if is_key && KEY_OWNERS.has(owner) {
            Some(Self::new("api_key", Demand::NoSentence))
        } else if !is_key && TOKEN_OWNERS.has(owner) && name != b"TOKEN" {
            Some(Self::new("token", Demand::NoSentence))
        } else {
            Self::of(name)
        }
    }

    /// Of a column's heading or a tag's name, which may have spaces, dots or brackets.
    pub fn of_label(label: &[u8]) -> Option<Self> {
        let words: Vec<&[u8]> = label.split(|&byte| !is_url_safe(byte)).filter(|word| !word.is_empty()).collect();
        let meaning = Self::of(&words.join(&b'_'))?;
        if meaning.stands_alone() { Some(meaning) } else { None }
    }
}

fn of_words(owner: &[u8], last: &[u8], is_variable: bool) -> Option<Meaning> {
    let mut buffer = [0; LONGEST_WORD];
    let word = buffer.get_mut(..last.len())?;
    word.copy_from_slice(last);
    word.make_ascii_lowercase();
    let certain = |kind| Meaning::new(kind, Demand::Anything);
    let doubtful = |kind| Meaning::new(kind, Demand::KeyLike);
    let scope_of_plain_word = if owner.is_empty() && !is_variable { Scope::Everyday } else { Scope::Anywhere };
    Some(match &*word {
        b"token" if NOT_TOKEN_OWNERS.has(owner) => return None,
        b"token" | b"pat" if TOKEN_OWNERS.has(owner) => certain("token"),
        b"token" if is_variable => Meaning::new("token", Demand::NoNumber),
        b"token" | b"pat" => doubtful("token"),
        b"tokens" if TOKEN_OWNERS.has(owner) => doubtful("token"),
        b"authtoken" | b"accesstoken" | b"apitoken" => certain("token"),
        b"key" if owner.is_empty() => certain("api_key").within(Scope::UrlParameter),
        b"key" if KEY_OWNERS.has(owner) => certain("api_key"),
        b"key" if SERVICES.has(owner) && is_variable => Meaning::new("api_key", Demand::NoNumber),
        b"key" if SERVICES.has(owner) || (is_variable && !NOT_KEY_OWNERS.has(owner)) => doubtful("api_key"),
        b"keys" if owner.eq_ignore_ascii_case(b"api") => certain("api_key"),
        b"apikey" | b"apikeys" | b"secretkey" | b"accesskey" => certain("api_key"),
        b"pass" | b"pwd" if PASSWORD_OWNERS.has(owner) => certain("password"),
        b"pass" if NOT_TOKEN_OWNERS.has(owner) => return None,
        b"pass" | b"pwd" if is_variable && !owner.is_empty() => Meaning::new("password", Demand::PasswordLike),
        b"pass" | b"pwd" => doubtful("password"),
        b"passwd" | b"passphrase" => certain("password"),
        word if word.ends_with(b"password") => certain("password"),
        b"secret" | b"credential" => certain("secret").within(scope_of_plain_word),
        b"credentials" | b"auth" => doubtful("secret"),
        b"authorization" => certain("authorization").within(scope_of_plain_word),
        b"cookie" | b"cookies" => certain("cookie"),
        b"signature" if last[0] == b'S' && owner.is_empty() => certain("signature").within(Scope::Everyday),
        b"signature" | b"sig" => certain("signature").within(Scope::UrlParameter),
        b"policy" if owner.is_empty() => certain("signature").within(Scope::UrlParameter),
        _ => return None,
    })
}

/// The start and end of the name that holds `at`. It starts at `floor` or later.
pub fn bounds(bytes: &[u8], floor: usize, at: usize) -> Option<(usize, usize)> {
    let ending = count(head(&bytes[at..], LONGEST_ENDING), is_url_safe);
    if ending == LONGEST_ENDING {
        return None;
    }
    let start = at - count_back(tail(&bytes[floor..at], LONGEST_NAME), is_url_safe);
    // The letters and digits that end an escape or a colour code are no part of the name.
    if start > floor && b"\\%[;".contains(&bytes[start - 1]) {
        for escape_end in start + 1..=at.min(start + 5) {
            if bytes[escape_end - 1].is_ascii_alphanumeric() && is_word_boundary(&bytes[floor..escape_end]) {
                return Some((escape_end, at + ending));
            }
        }
    }
    Some((start, at + ending))
}

/// The word that `text` ends with.
pub fn last_word(text: &[u8]) -> &[u8] {
    match bounds(text, 0, text.len()) {
        Some((start, _)) => &text[start..],
        None => &[],
    }
}

fn without_number(name: &[u8]) -> &[u8] {
    &name[..name.len() - count_back(name, |byte| byte.is_ascii_digit() || matches!(byte, b'_' | b'-'))]
}

/// Splits at the last `_`, `-` or change of case, as in `apiKey` and `APIKey`.
fn split_last_word(name: &[u8]) -> (&[u8], &[u8]) {
    let lower = count_back(name, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let capitals = count_back(&name[..name.len() - lower], |byte| byte.is_ascii_uppercase());
    let has_lower_case = name[name.len() - lower..].iter().any(u8::is_ascii_lowercase);
    let (rest, word) = name.split_at(name.len() - lower - if has_lower_case { capitals.min(1) } else { capitals });
    (&rest[..rest.len() - count_back(rest, |byte| matches!(byte, b'_' | b'-'))], word)
}
