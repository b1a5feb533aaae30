use super::rule::Rule;
use super::{coldstart, history, loadtest, logs, server};

pub fn rules() -> impl Iterator<Item = &'static Rule> {
    [coldstart::RULES, history::RULES, loadtest::RULES, logs::RULES, server::RULES].into_iter().flatten().copied()
}

/// The rules that doubt which runs are one system.
pub const RULES_ON_IDENTITY: [&Rule; 2] = [&loadtest::labels_disagree::RULE, &loadtest::repeats_disagree::RULE];
