//! Which names announce a secret. Whole words decide, never a substring.

use super::syntax::{count, count_back, head, is_among, is_url_safe, is_word_boundary, tail};

const LONGEST_NAME: usize = 96;
const LONGEST_WORD: usize = 16;

/// Words before `token` or `key` that make it a credential.
const TOKEN_OWNERS: &str = "hf hub face huggingface api access auth oauth authorization refresh session security bearer \
    id github gh gitlab git private personal slack bot client admin service account secret registry vault jupyter xet \
    cas csrf xsrf runpod wandb ngc npm pypi deploy webhook sas jwt";
const KEY_OWNERS: &str = "api secret access private master license auth account subscription encryption signing admin \
    client app openai anthropic runpod wandb ngc hf";
/// In an environment variable any other word does too, except these.
const NOT_TOKEN_OWNERS: &str = "eos bos pad unk sep cls mask eot eod first second last next per output input new max \
    min stop start end special image video audio prompt draft think inter implicit";
const NOT_KEY_OWNERS: &str = "cache public pub sort primary foreign routing partition gpg hash lookup object s3 \
    idempotency config metric input output text prompt label ssh";
const PASSWORD_OWNERS: &str = "db database mysql pg postgres redis admin user root smtp proxy auth registry docker";

#[derive(Clone, Copy, PartialEq)]
pub enum Evidence {
    /// The name is enough.
    Certain,
    /// An environment variable that ends like a credential's; a number in it is a setting.
    Likely,
    /// An everyday word, which a sentence may put before a colon.
    Everyday,
    /// Only as a URL's parameter or a command's flag.
    ParameterOrFlag,
    Parameter,
}

#[derive(Clone, Copy)]
pub struct Name<'a> {
    pub text: &'a [u8],
    pub kind: &'static str,
    pub evidence: Evidence,
}

impl<'a> Name<'a> {
    pub fn parse(text: &'a [u8]) -> Option<Self> {
        let (rest, last) = split_last_word(text);
        let (_, owner) = split_last_word(rest);
        let is_variable = !text.iter().any(u8::is_ascii_lowercase);
        let certain_if_owned = if owner.is_empty() && !is_variable { Evidence::Everyday } else { Evidence::Certain };
        let mut buffer = [0; LONGEST_WORD];
        let word = buffer.get_mut(..last.len())?;
        word.copy_from_slice(last);
        word.make_ascii_lowercase();
        let (kind, evidence) = match &*word {
            b"token" if owner.is_empty() && !is_variable => ("token", Evidence::ParameterOrFlag),
            b"token" if is_among(owner, TOKEN_OWNERS) => ("token", Evidence::Certain),
            b"token" if is_variable && !is_among(owner, NOT_TOKEN_OWNERS) => ("token", Evidence::Likely),
            b"authtoken" | b"accesstoken" | b"apitoken" => ("token", Evidence::Certain),
            b"key" if owner.is_empty() => ("api_key", Evidence::Parameter),
            b"key" if is_among(owner, KEY_OWNERS) => ("api_key", Evidence::Certain),
            b"key" if is_variable && !is_among(owner, NOT_KEY_OWNERS) => ("api_key", Evidence::Likely),
            b"keys" if is_among(owner, "api") => ("api_key", Evidence::Certain),
            b"apikey" | b"apikeys" | b"secretkey" | b"accesskey" => ("api_key", Evidence::Certain),
            b"pass" | b"pwd" if is_among(owner, PASSWORD_OWNERS) => ("password", Evidence::Certain),
            b"passwd" | b"passphrase" => ("password", Evidence::Certain),
            word if word.ends_with(b"password") => ("password", Evidence::Certain),
            b"secret" => ("secret", certain_if_owned),
            b"credential" => ("secret", certain_if_owned),
            b"authorization" => ("authorization", certain_if_owned),
            b"cookie" | b"cookies" => ("cookie", Evidence::Certain),
            b"signature" if last[0] == b'S' && owner.is_empty() => ("signature", Evidence::Everyday),
            b"signature" | b"sig" => ("signature", Evidence::Parameter),
            b"policy" if owner.is_empty() => ("signature", Evidence::Parameter),
            _ => return None,
        };
        Some(Self { text, kind, evidence })
    }

    pub fn is_flag(&self) -> bool {
        self.text.starts_with(b"--")
    }

    /// Whether the name means a credential wherever it stands.
    pub fn stands_alone(&self) -> bool {
        !matches!(self.evidence, Evidence::Parameter | Evidence::ParameterOrFlag) && self.kind != "signature"
    }
}

/// The start and end of the name whose last word holds `at`. It starts at `floor` or later.
pub fn bounds(bytes: &[u8], floor: usize, at: usize) -> Option<(usize, usize)> {
    let word_rest = count(head(&bytes[at..], LONGEST_WORD), is_url_safe);
    if word_rest == LONGEST_WORD {
        return None;
    }
    let start = at - count_back(tail(&bytes[floor..at], LONGEST_NAME), is_url_safe);
    // The letters and digits that end an escape or a colour code are no part of the name.
    let is_escaped = start > floor && b"\\%[;".contains(&bytes[start - 1]);
    let escape_end = (start + 1..=at.min(start + 5))
        .find(|&end| is_escaped && bytes[end - 1].is_ascii_alphanumeric() && is_word_boundary(&bytes[floor..end]));
    Some((escape_end.unwrap_or(start), at + word_rest))
}

/// Splits at the last `_`, `-` or change of case, as in `apiKey` and `APIKey`.
fn split_last_word(name: &[u8]) -> (&[u8], &[u8]) {
    let lower = count_back(name, |byte| byte.is_ascii_lowercase() || byte.is_ascii_digit());
    let capitals = count_back(&name[..name.len() - lower], |byte| byte.is_ascii_uppercase());
    let has_lower_case = name[name.len() - lower..].iter().any(u8::is_ascii_lowercase);
    let (rest, word) = name.split_at(name.len() - lower - if has_lower_case { capitals.min(1) } else { capitals });
    (&rest[..rest.len() - count_back(rest, |byte| matches!(byte, b'_' | b'-'))], word)
}
