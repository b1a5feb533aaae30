mod clock_skew;
mod gpu_label_mismatch;

use super::Rule;

pub const RULES: &[&Rule] = &[&gpu_label_mismatch::RULE, &clock_skew::RULE];
