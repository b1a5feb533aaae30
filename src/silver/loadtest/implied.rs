//! What follows from a run's other figures and names, where its harness counts no requests or does not part its tokens.

use itertools::Itertools;

use super::summaries::Summary;
use crate::project::SystemRules;
use crate::silver::identity::Portrait;
use crate::silver::identity::evidence::Evidence;
use crate::stats::{ratio, relative_gap, round};
use crate::text::number;

/// How far the tokens of a mean request may be from the sum of the lengths that a name gives.
const LENGTH_SLACK: f64 = 0.03;

/// Gives a run that has no rate of requests the one that its token rates or its batch imply.
pub fn add_request_rate(run: &mut Summary) {
    if let Some(rate) = run.requests_per_s {
        if run.is_offline {
            add_lengths_by_rates(run, rate);
        }
        return;
    }
    if run.is_offline {
        let tokens = run.prompt_tokens_mean.map(|prompt| prompt + run.output_tokens_mean.unwrap_or(0.0));
        let by_tokens = run.total_tok_s.zip(tokens).and_then(|(rate, tokens)| ratio(rate, tokens));
        let by_batch = run.max_concurrency.zip(run.e2e_ms_mean).and_then(|(batch, ms)| ratio(batch as f64 * 1e3, ms));
        run.requests_per_s = by_tokens.or(by_batch);
        return;
    }
    let Some(reply) = run.output_tokens_mean.or(reply_tokens_by_latencies(run)) else { return };
    let Some(output_tok_s) = run.output_tok_s else { return };
    let Some(rate) = ratio(output_tok_s, reply) else { return };
    let prompt = run.total_tok_s.and_then(|total| ratio(total - output_tok_s, rate)).filter(|&tokens| tokens > 0.0);
    run.requests_per_s = Some(rate);
    run.output_tokens_mean = Some(reply);
    run.prompt_tokens_mean = run.prompt_tokens_mean.or(prompt);
    run.add_note("Its rate of requests is worked out from its output rate and the length of a reply.");
}

fn add_lengths_by_rates(run: &mut Summary, requests_per_s: f64) {
    if let (None, Some(total), Some(output)) = (run.prompt_tokens_mean, run.total_tok_s, run.output_tok_s) {
        run.prompt_tokens_mean = ratio(total - output, requests_per_s).filter(|&tokens| tokens > 0.0);
        run.output_tokens_mean = ratio(output, requests_per_s);
    }
}

/// A request's time is its TTFT, and a TPOT for each token after the first.
fn reply_tokens_by_latencies(run: &Summary) -> Option<f64> {
    let later_tokens = ratio(run.e2e_ms_mean? - run.ttft_ms_mean?, run.tpot_ms_mean?)?;
    if later_tokens > 0.0 { Some(later_tokens + 1.0) } else { None }
}

/// Gives an offline run that states no lengths those of its tags or names, and with them its output rate. Lengths that
/// do not add up to the tokens that it counted give none.
pub fn add_offline_lengths(run: &mut Summary, evidence: &mut Evidence, rules: &SystemRules) {
    if !run.is_offline || run.prompt_tokens_mean.is_some() || run.output_tok_s.is_some() {
        return;
    }
    let Some(rate) = run.requests_per_s else { return };
    let counted = run.total_tok_s.and_then(|total| ratio(total, rate));
    let adds_up =
        |&(prompt, output): &(f64, f64)| counted.is_none_or(|all| relative_gap(prompt + output, all) <= LENGTH_SLACK);
    let portrait = Portrait::of(evidence, rules);
    let keyed = portrait.shape.prompt.stated.zip(portrait.shape.output.stated);
    // Two bare numbers, as in `128x2048`, are lengths only if the count bears them out.
    let numbers = portrait.words.iter().map(|word| word.parse::<u32>().ok().map(f64::from));
    let bare = numbers.tuple_windows().filter_map(|(prompt, output)| counted.and(prompt.zip(output)));
    if let Some((prompt, output)) = keyed.into_iter().chain(bare).find(adds_up) {
        (run.asked_prompt_tokens, run.asked_output_tokens) = (Some(prompt), Some(output));
        (evidence.shape.prompt.stated, evidence.shape.output.stated) = (Some(prompt), Some(output));
        run.output_tok_s = ratio(counted.unwrap_or(prompt + output) * rate * output, prompt + output);
        run.total_tok_s = run.total_tok_s.or(Some(rate * (prompt + output)));
        run.add_note("Its output rate follows from the lengths in its name or tags.");
    } else if let Some(tokens) = counted {
        run.add_note(
            "Its tokens are prompt plus output. The tags input_len and output_len would give its output rate.",
        );
        // Runs whose requests differ in size are no rivals.
        let two_digits = round(tokens, 1 - tokens.max(1.0).log10().floor() as i32);
        evidence.metadata.entry("workload".into()).or_insert(format!("about {} tokens a request", number(two_digits)));
    }
}
