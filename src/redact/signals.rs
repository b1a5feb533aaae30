//! Finds the few places where a credential may be. This search is all that most bytes cost.

use std::ops::Range;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Span, packed};

use super::prefixed;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Signal {
    VendorPrefix,
    Jwt,
    /// Part of a name.
    Name,
    ValueField,
    Url,
    /// One that is pasted without its scheme.
    Webhook,
    Proxy,
    UserFlag,
    Login,
    /// A program that takes a password after a short flag.
    Client,
    Echo,
    Pem,
}

impl Signal {
    fn of(literal: &str) -> Self {
        match literal {
            "eyJ" => Self::Jwt,
            "value" | "Value" => Self::ValueField,
            "://" | ":\\/" | ":\\\\/" => Self::Url,
            "hooks.slack" => Self::Webhook,
            "roxy" | "ROXY" => Self::Proxy,
            " -u" | "\"-u" | "'-u" | "--u" | "y-u" => Self::UserFlag,
            "login" => Self::Login,
            "curl" | "sshpass" | "mysql" | "redis-cli" => Self::Client,
            "echo " | "printf " => Self::Echo,
            "-BEGIN " => Self::Pem,
            _ if prefixed::starts_a_prefix(literal) => Self::VendorPrefix,
            _ => Self::Name,
        }
    }
}

/// Each group is one SIMD search, which takes twice as long with more than 32 literals. The search deals literals into
/// eight buckets in turn, and slows down when a bucket's mix of bytes fits common text. So the order matters to speed,
/// and to nothing else: those in one column mix well.
///
/// `token` is everywhere in these files, so it counts only with the byte that ends the name, or after an owner's.
#[rustfmt::skip]
const GROUPS: [&[&str]; 4] = [
    &[
        "--u", ":\\/", "\"-u", "hf_", "y-u", "xox", "Key", "eyJ",
        " -u", "://", "'-u", "r8_", "key", "sk-", "KEY", "fw_",
    ],
    &[
        "ken|", "ken\\", "s_token", "ken\"", "b_token", "ken,", "ken=", "ken\u{a0}",
        "ken\x1b", "ken\n", "ken:", "ken\r", "f_token", "ken*", "ken\t", "ken ",
        "ken'", "ken;", "ken<", "ken%", "i_token", "h_token", "ken>", "ken`",
        "ken1", "ken2", "ken3", "ken]", "curl", "hooks.slack", "ken4", "AUTH",
    ],
    &[
        "Pass", "PASS", "_PWD", "_pwd", "_PAT", "ECRET", "printf ", "OKEN",
        "ROXY", "sshpass", "pass", "OOKIE", "roxy", "echo ", "Pwd=", "dential",
        "ookie", "sig=", "_pat", "redis-cli", "DENTIAL", "HORIZATION", "Value", "gnature",
        "value", "mysql", "auth\"", "login", "auth\\", "Policy", "horization", "ecret",
    ],
    &[
        "wandb_v1_", "ghu_", "gsk_", "ghp_", "dckr_pat_", "rpa_", "github_pat_", "AKIA",
        "xai-", "ghs_", ":\\\\/", "tgp_v1_", "nvapi-", "ghr_", "glpat-", "-BEGIN ",
        "tskey-", "gho_", "npm_", "pypi-", "lsv2_", "rps_", "AIza", "ABSK",
        "ya29.", "Bearer ", "api_org_", "dapi", "csk-", "pplx-", "glsa_", "ASIA",
    ],
];
const LONGEST_LITERAL: usize = 16;

static SEARCHES: LazyLock<Vec<Search>> = LazyLock::new(|| GROUPS.into_iter().map(Search::new).collect());

enum Searcher {
    Simd(packed::Searcher),
    Portable(AhoCorasick),
}

struct Search {
    searcher: Searcher,
    /// One for each literal.
    signals: Vec<Signal>,
}

impl Search {
    fn new(literals: &[&str]) -> Self {
        let signals = literals.iter().map(|literal| Signal::of(literal)).collect();
        let searcher = match packed::Searcher::new(literals) {
            Some(searcher) => Searcher::Simd(searcher),
            None => Searcher::Portable(AhoCorasick::new(literals).expect("a few short literals fit any automaton")),
        };
        Self { searcher, signals }
    }

    fn find(&self, bytes: &[u8], from: usize) -> Option<(usize, Signal)> {
        let span = Span::from(from..bytes.len());
        let found = match &self.searcher {
            Searcher::Simd(searcher) => searcher.find_in(bytes, span),
            Searcher::Portable(searcher) => searcher.find(aho_corasick::Input::new(bytes).span(span)),
        }?;
        Some((found.start(), self.signals[found.pattern()]))
    }
}

/// Puts the signals that start in `range` into `signals`, in their order.
pub fn collect(bytes: &[u8], range: Range<usize>, signals: &mut Vec<(usize, Signal)>) {
    signals.clear();
    let bytes = &bytes[..bytes.len().min(range.end + LONGEST_LITERAL)];
    for search in SEARCHES.iter() {
        let mut from = range.start;
        while let Some((at, signal)) = search.find(bytes, from)
            && at < range.end
        {
            signals.push((at, signal));
            from = at + 1;
        }
    }
    signals.sort();
}
