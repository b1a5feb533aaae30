use super::Rule;
use crate::listing::listed;

listed! {
    RULES: Rule = RULE of [
        gpu_label_mismatch,
        clock_skew,
        boot_phase_missing,
    ]
}
