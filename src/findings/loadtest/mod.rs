mod about;

use super::Rule;
use crate::listing::listed;

listed! {
    RULES: Rule = RULE of [
        truncated_output,
        failures_hidden,
        unanswered_requests,
        summary_not_trusted,
        summary_disagrees,
        labels_disagree,
        repeats_disagree,
        prefix_cache_measured,
        server_faster_than_client,
    ]
}
