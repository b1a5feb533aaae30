//! Tokens that their vendor's prefix gives away.
//!
//! The prefix stays in the output. A file cut after `h` or `hf` cannot be told from a clean one, and its copy must
//! still be the start of the whole file's copy.

use super::extent::Extent::{self, DottedRun, Run};
use super::stream::{Replacement, Site};
use super::syntax::{count, head, is_among, is_url_safe, is_word_boundary};

const ALPHANUMERIC: Extent = Run(|byte| byte.is_ascii_alphanumeric());
const WITH_UNDERSCORES: Extent = Run(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
const CAPITALS: Extent = Run(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
const BASE64: Extent = Run(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
const URL_SAFE: Extent = Run(is_url_safe);
const DOTTED: Extent = DottedRun(is_url_safe);
const ANY_TOKEN: Extent = DottedRun(|byte| is_url_safe(byte) || b"+/=~".contains(&byte));

/// Prefix, kind, body and the body's least length. The first row that fits wins.
const VENDORS: [(&str, &str, Extent, usize); 33] = [
    ("hf_oauth_", "huggingface", DOTTED, 24),
    ("hf_jwt_", "huggingface", DOTTED, 24),
    ("hf_", "huggingface", ALPHANUMERIC, 30),
    ("api_org_", "huggingface", ALPHANUMERIC, 30),
    ("rpa_", "runpod", ALPHANUMERIC, 30),
    ("rps_", "runpod", ALPHANUMERIC, 20),
    ("sk-ant-", "anthropic", URL_SAFE, 20),
    ("sk-or-", "openrouter", URL_SAFE, 20),
    ("sk-", "openai", URL_SAFE, 20),
    ("ghp_", "github", ALPHANUMERIC, 30),
    ("gho_", "github", ALPHANUMERIC, 30),
    ("ghu_", "github", ALPHANUMERIC, 30),
    ("ghr_", "github", ALPHANUMERIC, 30),
    ("ghs_", "github", DOTTED, 30),
    ("github_pat_", "github", WITH_UNDERSCORES, 30),
    ("AKIA", "aws", CAPITALS, 16),
    ("ASIA", "aws", CAPITALS, 16),
    ("ABSK", "aws", BASE64, 60),
    ("nvapi-", "nvidia", URL_SAFE, 30),
    ("AIza", "google", URL_SAFE, 30),
    ("wandb_v1_", "wandb", WITH_UNDERSCORES, 30),
    ("gsk_", "groq", ALPHANUMERIC, 30),
    ("tgp_v1_", "together", URL_SAFE, 30),
    ("r8_", "replicate", ALPHANUMERIC, 30),
    ("xai-", "xai", URL_SAFE, 50),
    ("dckr_pat_", "docker", URL_SAFE, 20),
    ("glpat-", "gitlab", DOTTED, 20),
    ("xoxb-", "slack", URL_SAFE, 20),
    ("xoxp-", "slack", URL_SAFE, 20),
    ("xoxa-", "slack", URL_SAFE, 20),
    ("xoxr-", "slack", URL_SAFE, 20),
    ("xoxs-", "slack", URL_SAFE, 20),
    ("Bearer ", "authorization", ANY_TOKEN, 20),
];

/// Words that a complete file may end with, after a prefix.
const ORDINARY_ENDINGS: &str = "transfer xet split subset overrides config token tokens home hub cache model name \
                                learn org auth authentication";
/// Enough of a body to judge it.
const SAMPLE: usize = 128;
const LONGEST_JWT_HEADER: usize = 1024;

pub fn token(site: &Site, at: usize) -> Option<Replacement> {
    let rest = site.after(at);
    let starts_word = is_word_boundary(site.before(at));
    let mut vendors = VENDORS.iter().filter(|(prefix, ..)| rest.starts_with(prefix.as_bytes()));
    // Only the shortest prefix stays, since a cut inside a longer one looks like the start of a body.
    let kept = vendors.clone().map(|(prefix, ..)| prefix.len()).min()?;
    vendors.find_map(|&(prefix, kind, extent, least)| {
        let start = at + prefix.len();
        let sample = head(site.after(start), SAMPLE);
        let body = &sample[..extent.length(sample, site.may_be_cut)];
        let has_capital = body.iter().any(u8::is_ascii_uppercase);
        // Base64 data and words such as `task-` hold the other prefixes by chance.
        let stands_out = starts_word || (prefix.ends_with('_') && has_capital);
        let is_whole = body.len() >= least && is_random(body);
        let is_cut =
            site.is_cut_at(start + body.len()) && start + body.len() > at + kept && !is_among(body, ORDINARY_ENDINGS);
        (stands_out && (is_whole || is_cut)).then(|| Replacement::new(at + kept, extent, kind))
    })
}

/// False for lower-case words joined by hyphens, as in the name of a model or a job.
fn is_random(body: &[u8]) -> bool {
    body.iter().any(u8::is_ascii_uppercase)
        || body.split(|byte| !byte.is_ascii_alphanumeric()).any(|part| part.len() >= 16)
}

pub fn jwt(site: &Site, at: usize) -> Option<Replacement> {
    if !is_word_boundary(site.before(at)) {
        return None;
    }
    let start = at + "eyJ".len();
    let header = count(head(site.after(start), LONGEST_JWT_HEADER), is_url_safe);
    let mut end = start + header;
    let mut claims = 0;
    if header >= 8 && site.after(end).starts_with(b".") {
        claims = count(head(site.after(end + 1), 8), is_url_safe);
        end += 1 + claims;
    }
    (claims == 8 || (header > 0 && site.is_cut_at(end))).then(|| Replacement::new(start, DOTTED, "jwt"))
}

/// The vendor of a value that its name or position has already shown to be a secret.
pub fn kind_of(value: &[u8]) -> Option<&'static str> {
    let vendor =
        VENDORS.iter().find(|(prefix, .., least)| value.starts_with(prefix.as_bytes()) && value.len() > *least);
    vendor.map(|(_, kind, ..)| *kind)
}
