//! Tokens that their vendor's prefix gives away.
//!
//! The prefix stays in the output, and says whose token to revoke.

use super::extent::Extent::{self, DottedRun, Run};
use super::shape;
use super::stream::{Replacement, Site};
use super::syntax::{count, head, is_url_safe, is_word_boundary};

const ALPHANUMERIC: Extent = Run(|byte| byte.is_ascii_alphanumeric());
const WITH_UNDERSCORES: Extent = Run(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
const CAPITALS: Extent = Run(|byte| byte.is_ascii_uppercase() || byte.is_ascii_digit());
const BASE64: Extent = Run(|byte| byte.is_ascii_alphanumeric() || b"+/=".contains(&byte));
const URL_SAFE: Extent = Run(is_url_safe);
const DOTTED: Extent = DottedRun(is_url_safe);
const ANY_TOKEN: Extent = DottedRun(|byte| is_url_safe(byte) || b"+/=~".contains(&byte));

struct Vendor {
    prefix: &'static str,
    kind: &'static str,
    body: Extent,
    least_length: usize,
    /// Whether a body that is long enough is a token's.
    is_token: fn(&[u8]) -> bool,
}

impl Vendor {
    const fn new(prefix: &'static str, kind: &'static str, body: Extent, least_length: usize) -> Self {
        Self { prefix, kind, body, least_length, is_token: is_no_name }
    }

    /// For a prefix with which the names of kernels, packages and models may begin too.
    const fn if_random(self) -> Self {
        Self { is_token: shape::is_random, ..self }
    }
}

/// The first that fits wins.
const VENDORS: &[Vendor] = &[
    Vendor::new("hf_oauth_", "huggingface", DOTTED, 24),
    Vendor::new("hf_jwt_", "huggingface", DOTTED, 24),
    Vendor::new("hf_", "huggingface", ALPHANUMERIC, 30),
    Vendor::new("api_org_", "huggingface", ALPHANUMERIC, 30),
    Vendor::new("rpa_", "runpod", ALPHANUMERIC, 30),
    Vendor::new("rps_", "runpod", ALPHANUMERIC, 20),
    Vendor::new("sk-ant-", "anthropic", URL_SAFE, 20),
    Vendor::new("sk-or-", "openrouter", URL_SAFE, 20),
    Vendor::new("sk-", "openai", URL_SAFE, 20),
    Vendor::new("ghp_", "github", ALPHANUMERIC, 30),
    Vendor::new("gho_", "github", ALPHANUMERIC, 30),
    Vendor::new("ghu_", "github", ALPHANUMERIC, 30),
    Vendor::new("ghr_", "github", ALPHANUMERIC, 30),
    Vendor::new("ghs_", "github", DOTTED, 30),
    Vendor::new("github_pat_", "github", WITH_UNDERSCORES, 30),
    Vendor::new("AKIA", "aws", CAPITALS, 16),
    Vendor::new("ASIA", "aws", CAPITALS, 16),
    Vendor::new("ABSK", "aws", BASE64, 60),
    Vendor::new("nvapi-", "nvidia", URL_SAFE, 30),
    Vendor::new("AIza", "google", URL_SAFE, 30),
    Vendor::new("wandb_v1_", "wandb", WITH_UNDERSCORES, 30),
    Vendor::new("gsk_", "groq", ALPHANUMERIC, 30),
    Vendor::new("tgp_v1_", "together", URL_SAFE, 30),
    Vendor::new("r8_", "replicate", ALPHANUMERIC, 30),
    Vendor::new("xai-", "xai", URL_SAFE, 50),
    Vendor::new("dckr_pat_", "docker", URL_SAFE, 20),
    Vendor::new("glpat-", "gitlab", DOTTED, 20),
    Vendor::new("xoxb-", "slack", URL_SAFE, 20),
    Vendor::new("xoxp-", "slack", URL_SAFE, 20),
    Vendor::new("xoxa-", "slack", URL_SAFE, 20),
    Vendor::new("xoxr-", "slack", URL_SAFE, 20),
    Vendor::new("xoxs-", "slack", URL_SAFE, 20),
    Vendor::new("Bearer ", "authorization", ANY_TOKEN, 20),
    Vendor::new("fw_", "fireworks", ALPHANUMERIC, 20).if_random(),
    Vendor::new("pplx-", "perplexity", ALPHANUMERIC, 24).if_random(),
    Vendor::new("csk-", "cerebras", ALPHANUMERIC, 24).if_random(),
    Vendor::new("lsv2_", "langsmith", WITH_UNDERSCORES, 24).if_random(),
    Vendor::new("dapi", "databricks", URL_SAFE, 24).if_random(),
    Vendor::new("glsa_", "grafana", WITH_UNDERSCORES, 24).if_random(),
    Vendor::new("pypi-", "pypi", URL_SAFE, 30).if_random(),
    Vendor::new("npm_", "npm", ALPHANUMERIC, 24).if_random(),
    Vendor::new("ya29.", "google", DOTTED, 20).if_random(),
    Vendor::new("tskey-", "tailscale", URL_SAFE, 16).if_random(),
];

/// Enough of a body to judge it.
const SAMPLE: usize = 128;
const LONGEST_JWT_HEADER: usize = 1024;

pub fn starts_a_prefix(text: &str) -> bool {
    VENDORS.iter().any(|vendor| vendor.prefix.starts_with(text))
}

pub fn token(site: &Site, at: usize) -> Option<Replacement> {
    let rest = site.after(at);
    let vendors = VENDORS.iter().filter(|vendor| rest.starts_with(vendor.prefix.as_bytes()));
    // Only the shortest prefix stays, since a cut inside a longer one looks like the start of a body.
    let kept = vendors.clone().map(|vendor| vendor.prefix.len()).min()?;
    for vendor in vendors {
        let start = at + vendor.prefix.len();
        let sample = head(site.after(start), SAMPLE);
        let body = &sample[..vendor.body.length(sample, site.may_be_cut)];
        // Base64 data and words such as `task-` hold the other prefixes by chance.
        let stands_out = is_word_boundary(site.before(at))
            || (vendor.prefix.ends_with('_') && body.iter().any(u8::is_ascii_uppercase));
        let is_whole = body.len() >= vendor.least_length && (vendor.is_token)(body);
        if stands_out && (is_whole || site.is_cut_in_key(start, body)) {
            return Some(Replacement::new(at + kept, vendor.body, vendor.kind));
        }
    }
    None
}

/// False for lower-case words joined by hyphens, as in the name of a model or a job.
fn is_no_name(body: &[u8]) -> bool {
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
    let is_cut = site.is_cut_in_key(start, &site.bytes[start..end]);
    if claims == 8 || is_cut { Some(Replacement::new(start, DOTTED, "jwt")) } else { None }
}

/// The vendor of a value that its name or position has already shown to be a secret.
pub fn kind_of(value: &[u8]) -> Option<&'static str> {
    let fits = |vendor: &&Vendor| value.starts_with(vendor.prefix.as_bytes()) && value.len() > vendor.least_length;
    VENDORS.iter().find(fits).map(|vendor| vendor.kind)
}
