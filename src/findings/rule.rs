//! What a rule is, and what it finds.

use std::collections::BTreeMap;

use anyhow::Result;

use crate::step::Inputs;
use crate::table::{Table, Text};

pub struct Rule {
    pub name: &'static str,
    /// Raise it when the same inputs give other findings.
    pub version: u32,
    /// What it finds and how, for `docs/reference/findings.md`.
    #[cfg_attr(not(test), expect(dead_code, reason = "the page is written by a test"))]
    pub doc: &'static str,
    pub thresholds: &'static [&'static Threshold],
    pub reads: &'static [&'static Table],
    pub check: fn(&Inputs, &mut Findings) -> Result<()>,
}

/// A number that users can set under `[findings.<rule>]`.
pub struct Threshold {
    pub name: &'static str,
    pub default: f64,
    #[cfg_attr(not(test), expect(dead_code, reason = "the page is written by a test"))]
    pub doc: &'static str,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Severity {
    /// A figure is wrong.
    Error,
    /// A figure may mislead.
    Warning,
    /// Worth knowing. Clean data gives nothing worse.
    Info,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Finding {
    pub severity: Severity,
    pub source_file: Option<Text>,
    pub source_line: Option<i64>,
    /// One sentence that can be read alone.
    pub message: String,
    /// The figures behind it.
    pub evidence: String,
    /// What to do about it.
    pub suggestion: String,
}

/// What one rule finds.
pub struct Findings<'a> {
    set_thresholds: Option<&'a BTreeMap<String, f64>>,
    found: Vec<Finding>,
}

impl<'a> Findings<'a> {
    pub fn new(set_thresholds: Option<&'a BTreeMap<String, f64>>) -> Self {
        Self { set_thresholds, found: Vec::new() }
    }

    pub fn into_found(self) -> Vec<Finding> {
        self.found
    }

    pub fn threshold(&self, threshold: &Threshold) -> f64 {
        self.set_thresholds.and_then(|set| set.get(threshold.name)).copied().unwrap_or(threshold.default)
    }

    pub fn add(&mut self, finding: Finding) {
        self.found.push(finding);
    }
}
