//! Builds `silver_sweep_soundness`.

use anyhow::Result;

use super::limits::{MAX_FAILED, MIN_DELIVERED};
use super::table::{Cause, Soundness};
use super::trusted::{correct, matter, stats_by_run};
use crate::project::Analysis;
use crate::silver::loadtest::request_stats::RequestStats;
use crate::silver::loadtest::summaries::Summary;
use crate::step::{Build, Inputs, Lineage, Step};
use crate::table::{Output, View};
use crate::text::{count, number, percent};

pub const STEP: Step = Step {
    name: "sweep_soundness",
    version: 2,
    reads: &[Summary::TABLE, RequestStats::TABLE],
    writes: &[Soundness::TABLE],
    lineage: &[
        Lineage::Join { table: Soundness::TABLE, from: Summary::TABLE, on: &["run_id"], role: "runs" },
        Lineage::Join {
            table: Soundness::TABLE,
            from: RequestStats::TABLE,
            on: &["run_id"],
            role: "counts of requests",
        },
    ],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut stats = stats_by_run(inputs)?;
    inputs.scan(|run: Summary| {
        let requests = stats.remove(&run.run_id);
        output.push(&judge(run, requests, &inputs.settings));
    })
}

fn judge(mut run: Summary, mut requests: Option<RequestStats>, settings: &Analysis) -> Soundness {
    let mut soundness = counts(&run, requests.as_ref());
    let is_streamed = Some(soundness.n_zero_ttfts) != soundness.completed;
    let is_spoilt = matter(soundness.n_empty_replies, &run) || (is_streamed && matter(soundness.n_zero_ttfts, &run));
    soundness.is_summary_trusted = !is_spoilt && run.delivered_output_tokens.is_none();
    let backlog = backlog(&run, soundness.n_unanswered);
    correct(&mut run, requests.as_mut(), &soundness);

    let max_failed = MAX_FAILED.value(settings);
    let completed = run.completed.unwrap_or(0);
    let failed = run.failed.unwrap_or(soundness.n_empty_replies);
    let ended = completed + failed;
    let sent = ended + soundness.n_unanswered;
    let is_over = |part: f64, whole: i64, limit: f64| part > whole as f64 * limit + 1e-9;
    soundness.has_many_failures = run.completed.is_some() && is_over(failed as f64, ended, max_failed);
    soundness.has_many_unanswered = backlog > 0.0 && is_over(failed as f64 + backlog, sent, max_failed);
    soundness.is_truncated = run.delivered_share().map(|share| share < MIN_DELIVERED.value(settings));

    // A target that allows more failures makes such a run sound.
    let allowed = settings.slo.get("failed_share").map_or(max_failed, |target| target.max(max_failed));
    // Failures of an unknown number of requests are not known to be few, so they count as all of them.
    let has_failed = is_over(failed as f64, ended, allowed);
    let cause = if has_failed && 2 * soundness.n_empty_replies > failed {
        Some(Cause::EmptyReplies)
    } else if run.completed == Some(0) {
        Some(Cause::NothingCompleted)
    } else if has_failed {
        Some(Cause::Failures)
    } else if backlog > 0.0 && is_over(failed as f64 + backlog, sent, allowed) {
        Some(Cause::Unanswered)
    } else if soundness.is_truncated == Some(true) && run.delivered_output_tokens.is_some() {
        Some(Cause::OutputNotDelivered)
    } else if soundness.is_truncated == Some(true) {
        Some(Cause::CutShort)
    } else if is_streamed && is_over(soundness.n_zero_ttfts as f64, completed, max_failed) {
        Some(Cause::Unmeasured)
    } else if run.invalid_because.is_some() {
        Some(Cause::Invalid)
    } else {
        None
    };
    soundness.is_sound = cause.is_none();
    if let Some(cause) = cause {
        soundness.cause = Some(cause.name().into());
        soundness.reason = Some(reason(cause, &run, &soundness).into());
    }
    soundness
}

/// From the requests if all are listed, and else as far as they or the summary show.
fn counts(run: &Summary, requests: Option<&RequestStats>) -> Soundness {
    let reported = run.completed.unwrap_or(0);
    let mut n_empty_replies = run.n_empty_replies.unwrap_or(0);
    let mut n_zero_ttfts = run.n_zero_ttfts.unwrap_or(0);
    if let Some(stats) = requests {
        n_zero_ttfts = n_zero_ttfts.max(stats.n_zero_ttft);
        if stats.n_ok + stats.n_empty >= reported {
            // The other requests with no output are failures that gave no message.
            n_empty_replies = (reported - stats.n_ok).max(0);
            n_zero_ttfts = stats.n_zero_ttft;
        }
    }
    let failed = match run.failed {
        Some(failed) => Some(failed + n_empty_replies),
        None if n_empty_replies > 0 => Some(n_empty_replies),
        None => None,
    };
    let n_unanswered = match (run.num_requests, run.completed) {
        (Some(sent), Some(completed)) => (sent - completed - run.failed.unwrap_or(0)).max(0),
        _ => 0,
    };
    Soundness {
        run_id: run.run_id.clone(),
        completed: run.completed.map(|completed| completed - n_empty_replies),
        failed,
        n_empty_replies,
        n_zero_ttfts: n_zero_ttfts.min(reported - n_empty_replies),
        n_unanswered,
        ..Soundness::default()
    }
}

/// The unanswered requests beyond those that a steady run has in flight when its time is up. By Little's law that is
/// its rate times its latency, to which three standard deviations of a Poisson count are added.
fn backlog(run: &Summary, n_unanswered: i64) -> f64 {
    let in_flight = match (run.requests_per_s, run.e2e_ms_mean) {
        (Some(rate), Some(e2e_ms)) => rate * e2e_ms / 1e3,
        _ => run.max_concurrency.unwrap_or(0) as f64,
    };
    (n_unanswered as f64 - in_flight - 3.0 * in_flight.sqrt()).max(0.0)
}

fn reason(cause: Cause, run: &Summary, soundness: &Soundness) -> String {
    let completed = run.completed.unwrap_or(0);
    let failed = run.failed.unwrap_or(0);
    let of = |part: i64, whole: i64| format!("{} of {}", number(part as f64), count(whole as u64, "request"));
    let delivered = percent(run.delivered_share().unwrap_or(0.0));
    match cause {
        Cause::EmptyReplies => format!("{} got an empty reply", of(soundness.n_empty_replies, completed + failed)),
        Cause::NothingCompleted => "no request completed".into(),
        Cause::Failures if run.completed.is_none() => {
            format!("{} failed, of an unknown number", count(failed as u64, "request"))
        }
        Cause::Failures => format!("{} failed", of(failed, completed + failed)),
        Cause::Unanswered => {
            let sent = completed + failed + soundness.n_unanswered;
            format!("{} were unanswered when time ran out", of(soundness.n_unanswered, sent))
        }
        Cause::OutputNotDelivered => format!("only {delivered} of the output that the harness booked arrived"),
        Cause::CutShort => format!("replies were cut to {delivered} of their length"),
        Cause::Unmeasured => format!("{} have no measured TTFT", of(soundness.n_zero_ttfts, completed)),
        Cause::Invalid => {
            format!("its harness calls it invalid: {}", run.invalid_because.as_deref().unwrap_or_default())
        }
    }
}
