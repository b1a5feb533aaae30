//! Findings: what is wrong with the data, by general rules.

mod coldstart;
mod history;
mod list;
mod loadtest;
mod logs;
mod rule;
mod server;
mod table;

pub use list::RULES_ON_IDENTITY;
#[cfg(test)]
pub use list::rules;
pub use rule::{Finding, Findings, Rule, Severity, Threshold};
pub use table::{FindingRow, STEP, check_settings};
