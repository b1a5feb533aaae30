//! Finds the few places where a credential may be, and hands each to its rule.

use std::io;
use std::sync::LazyLock;

use aho_corasick::{AhoCorasick, Span, packed};

use super::stream::{Pass, Rules};
use super::{named, pem, prefixed, urls};

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Signal {
    VendorPrefix,
    Jwt,
    /// Part of the last word of a name.
    Name,
    ValueField,
    Url,
    UserFlag,
    Pem,
}

use Signal::{Jwt, Name, Pem, Url, UserFlag, ValueField, VendorPrefix};

/// The SIMD search sorts literals into eight buckets by their first three or four bytes, and slows down sharply when
/// a bucket's mix of bytes fits common text. Four searches are the fastest split that was measured.
/// `token` is everywhere in these files, so it counts only with the byte that ends the name.
#[rustfmt::skip]
const GROUPS: [&[(Signal, &[&str])]; 4] = [
    &[(VendorPrefix, &["hf_", "sk-", "r8_"]), (Jwt, &["eyJ"]), (Name, &["key", "Key", "KEY"]), (Url, &["://", ":\\/"])],
    &[(Name, &["ken\"", "ken'", "ken=", "ken:", "ken ", "ken\\", "ken\n", "ken\r", "ken,", "ken%", "ken\x1b"])],
    &[
        (Name, &["OKEN", "ecret", "ECRET", "pass", "Pass", "PASS", "ookie", "OOKIE", "horization", "HORIZATION"]),
        (Name, &["gnature", "dential", "DENTIAL", "Policy", "sig=", "_pwd", "_PWD"]),
        (ValueField, &["value", "Value"]),
    ],
    &[
        (VendorPrefix, &["ghp_", "gho_", "ghu_", "ghr_", "ghs_", "gsk_", "rpa_", "rps_", "AKIA", "ASIA", "ABSK"]),
        (VendorPrefix, &["AIza", "api_org_", "github_pat_", "nvapi-", "wandb_v1_", "tgp_v1_", "xai-", "dckr_pat_"]),
        (VendorPrefix, &["glpat-", "xoxb-", "xoxp-", "xoxa-", "xoxr-", "xoxs-", "Bearer "]),
        (Url, &[":\\\\/"]),
        (Pem, &["-BEGIN "]),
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
    signals: Vec<Signal>,
}

impl Search {
    fn new(group: &[(Signal, &[&str])]) -> Self {
        let (signals, literals): (Vec<Signal>, Vec<&str>) =
            group.iter().flat_map(|&(signal, literals)| literals.iter().map(move |&literal| (signal, literal))).unzip();
        let searcher = match packed::Searcher::new(&literals) {
            Some(searcher) => Searcher::Simd(searcher),
            None => Searcher::Portable(AhoCorasick::new(&literals).expect("a few short literals fit any automaton")),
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

#[derive(Default)]
pub struct Credentials {
    signals: Vec<(usize, Signal)>,
}

impl Credentials {
    fn collect_signals(&mut self, pass: &Pass) {
        self.signals.clear();
        let bytes = &pass.bytes[..pass.bytes.len().min(pass.limit + LONGEST_LITERAL)];
        for search in SEARCHES.iter() {
            let mut from = pass.from;
            while let Some(signal) = search.find(bytes, from).filter(|&(at, _)| at < pass.limit) {
                self.signals.push(signal);
                from = signal.0 + 1;
            }
        }
        let user_flags = memchr::memmem::find_iter(&bytes[pass.from..], "-u").map(|offset| pass.from + offset);
        self.signals.extend(user_flags.take_while(|&at| at < pass.limit).map(|at| (at, UserFlag)));
        self.signals.sort();
    }
}

impl Rules for Credentials {
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()> {
        self.collect_signals(pass);
        let mut found = Vec::new();
        for &(at, signal) in &self.signals {
            if pass.settle(at)? > at {
                continue;
            }
            let site = pass.site(at);
            match signal {
                VendorPrefix => found.extend(prefixed::token(&site, at)),
                Jwt => found.extend(prefixed::jwt(&site, at)),
                Name => named::after_name(&site, at, &mut found),
                ValueField => found.extend(named::before_name(&site, at)),
                Url => urls::userinfo(&site, at, &mut found),
                UserFlag => found.extend(urls::curl_user(&site, at)),
                Pem => pem::private_key(&site, at, &mut found),
            }
            found.drain(..).for_each(|replacement| pass.propose(replacement));
        }
        Ok(())
    }
}
