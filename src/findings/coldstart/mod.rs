mod listing;

use super::Rule;
use crate::listing::listed;

listed! {
    RULES: Rule = RULE of [
        warm_request_waited_for_boot,
        failed_after_boot,
        unlike_workloads,
        ranking_reverses,
        small_sample,
    ]
}
