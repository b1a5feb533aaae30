mod clock_skew;

use super::Rule;

pub const RULES: &[&Rule] = &[&clock_skew::RULE];
