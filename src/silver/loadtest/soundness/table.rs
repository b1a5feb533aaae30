//! The declaration of `silver_sweep_soundness`.

use crate::table::{Text, table};

table! {
    /// One row per load-test run: whether it did its work, and whether its summary can be trusted. Gold, `plan`,
    /// `compare` and the findings take both from here.
    pub struct Soundness in "silver_sweep_soundness", Whole, key(run_id) {
        /// The run in `silver_sweep_summaries`.
        run_id: Text,
        /// Whether few requests failed or went unanswered, the replies were whole, and the figures were measured.
        is_sound: bool,
        /// Why not. The first that applies of `empty_replies`, `nothing_completed`, `failures`, `unanswered`,
        /// `output_not_delivered`, `cut_short`, `unmeasured` and `invalid`, which is the harness's own verdict.
        cause: Option<Text>,
        /// The cause in words, with its figures.
        reason: Option<Text>,
        /// False if the summary counts empty replies, TTFTs of 0 or undelivered tokens. Gold then has the latencies of
        /// the requests, or none for what was spoilt.
        is_summary_trusted: bool,
        /// Requests that succeeded, without empty replies.
        completed: Option<i64>,
        /// Requests that failed, with empty replies; null if the file does not say.
        failed: Option<i64>,
        /// Replies with no output that the harness counted as completed.
        n_empty_replies: i64,
        /// Completed requests whose TTFT was written as 0.
        n_zero_ttfts: i64,
        /// Requests that had not ended when the run did.
        n_unanswered: i64,
        /// Whether the failed share is over `max_failed_share`.
        has_many_failures: bool,
        /// Whether it is over that with the unanswered requests that a steady run would not have had in flight.
        has_many_unanswered: bool,
        /// Whether the replies fell short of `min_delivered_share`; null if no length was planned.
        is_truncated: Option<bool>,
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    EmptyReplies,
    NothingCompleted,
    Failures,
    Unanswered,
    OutputNotDelivered,
    CutShort,
    Unmeasured,
    Invalid,
}

impl Cause {
    pub fn name(self) -> &'static str {
        match self {
            Self::EmptyReplies => "empty_replies",
            Self::NothingCompleted => "nothing_completed",
            Self::Failures => "failures",
            Self::Unanswered => "unanswered",
            Self::OutputNotDelivered => "output_not_delivered",
            Self::CutShort => "cut_short",
            Self::Unmeasured => "unmeasured",
            Self::Invalid => "invalid",
        }
    }
}
