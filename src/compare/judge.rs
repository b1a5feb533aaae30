//! Each metric's change, its interval and its verdict.

use itertools::Itertools;

use super::measurement::{Measurement, Traffic};
use super::pair::Pair;
use super::rules::Rules;
use super::seeds;
use super::sides::Sides;
use super::trial::{self, Trial};
use super::verdict::{Compared, Judged, Verdict};
use crate::measure::{Kind, Metric};
use crate::stats::difference::{Change, FEWEST_FOR_NOISE, Share, bunching, step_up};
use crate::stats::{Sample, relative_gap};
use crate::text::{count, number, percent};

/// The chance that a call finds a difference between equal systems. Half of it is on the side of a regression.
const MISS: f64 = 0.05;
/// A share that moves by less is unchanged, however many requests show it.
const LEAST_SHARE_CHANGE: f64 = 0.001;
/// Mean prompt lengths this close come from the same prompts.
const SAME_PROMPTS: f64 = 0.01;
/// Prompts that differ by more are worth a note.
const OTHER_PROMPTS: f64 = 0.05;

/// The chance that one interval may miss, once [`MISS`] is shared out among a call's tests.
#[derive(Clone, Copy)]
struct Levels {
    worse: f64,
    better: f64,
    of_shares: f64,
}

impl Levels {
    /// Each direction by itself, so that many true gains lower the bar for no regression.
    fn of(tests: &[&Trial]) -> Self {
        let n_tests = tests.len().max(1);
        let level = |looks_worse: bool| {
            let alike = tests.iter().filter(|test| test.looks_worse() == looks_worse);
            step_up(alike.filter_map(|test| test.change?.chance()).collect(), n_tests, MISS)
        };
        Self { worse: level(true), better: level(false), of_shares: MISS / n_tests as f64 }
    }
}

pub fn judge(pairs: &[Pair], rules: &Rules) -> Vec<Compared> {
    let of_pair = |pair: &Pair| trial::trials(pair, seeds::matched(&pair.members).as_deref(), rules);
    let trials = pairs.iter().map(of_pair).collect_vec();
    let levels = Levels::of(&trials.iter().flatten().filter(|trial| trial.is_a_test()).collect_vec());
    let judges = pairs.iter().map(|pair| Judge { pair, rules, levels, notes: pair.notes.clone() });
    judges.zip(&trials).map(|(judge, trials)| judge.all(trials)).collect()
}

/// The worst of the deciding metrics. Beside a clear gain, one that is only noisy does not count.
fn verdict_of(metrics: &[Judged]) -> Verdict {
    let has_gain = metrics.iter().any(|metric| metric.has_say() && metric.verdict == Verdict::Improved);
    let counted = metrics.iter().filter(|metric| metric.decides && !(has_gain && metric.is_only_noisy));
    let worst = counted.map(|metric| metric.verdict).min().unwrap_or(Verdict::Inconclusive);
    if metrics.iter().any(Judged::has_say) { worst } else { worst.min(Verdict::Inconclusive) }
}

/// Taking logarithms and going back leaves 31 as 30.999999999999996.
fn tidy(value: Option<f64>) -> Option<f64> {
    format!("{:.9e}", value?).parse().ok()
}

fn is_past(change: f64, threshold: f64) -> bool {
    change.abs() > threshold + 1e-9
}

fn flaws<'a>(runs: &[&'a Measurement]) -> Vec<&'a str> {
    runs.iter().filter_map(|&run| run.traffic()?.flaw.as_deref()).collect()
}

struct Judge<'a> {
    pair: &'a Pair<'a>,
    rules: &'a Rules,
    levels: Levels,
    notes: Vec<String>,
}

impl Judge<'_> {
    fn all(mut self, trials: &[Trial]) -> Compared {
        let pair = self.pair;
        let members = &pair.members;
        let mut metrics = trials.iter().map(|trial| self.one(trial)).collect_vec();
        let has_more_flaws = self.note_flaws();
        let may_have_lost_requests = self.note_lost_requests();
        let has_flaws = !flaws(&members.new).is_empty();
        if has_flaws || may_have_lost_requests || metrics.iter().any(Judged::shows_less_work) {
            self.withhold_gains(&mut metrics);
        }
        let gap = self.prompt_gap();
        if gap > OTHER_PROMPTS {
            self.notes.push(format!("The mean prompt lengths differ by {}.", percent(gap)));
        }
        let mut verdict = verdict_of(&metrics);
        if has_more_flaws || may_have_lost_requests {
            verdict = verdict.min(Verdict::Inconclusive);
        }
        metrics.sort_by_key(|metric| !metric.decides);
        let lacks_an_interval = metrics.iter().any(|metric| metric.has_say() && metric.low.is_none());
        Compared {
            kind: pair.kind,
            setup: pair.setup(),
            verdict,
            n_base: members.base.len(),
            n_new: members.new.len(),
            paired_by_seed: trials.iter().filter_map(|trial| trial.change).any(|change| change.is_paired()),
            noise_measured: members.all().count() >= FEWEST_FOR_NOISE && !lacks_an_interval,
            metrics,
            notes: self.notes,
        }
    }

    fn withhold_gains(&mut self, metrics: &mut [Judged]) {
        if metrics.iter().any(|metric| metric.verdict == Verdict::Improved) {
            self.notes.push("Less work was done, so better figures are no win.".to_owned());
        }
        for gain in metrics.iter_mut().filter(|metric| metric.verdict == Verdict::Improved) {
            gain.verdict = Verdict::Inconclusive;
        }
    }

    /// Returns whether more of NEW's runs than of BASE's are not sound.
    fn note_flaws(&mut self) -> bool {
        let pair = self.pair;
        let members = &pair.members;
        for (side, runs) in [("BASE", &members.base), ("NEW", &members.new)] {
            let flaws = flaws(runs);
            if let Some(first) = flaws.first() {
                let all = count(runs.len() as u64, "run");
                self.notes.push(format!("Not sound in {side} ({} of {all}): {first}.", flaws.len()));
            }
        }
        let flawed = members.map(|runs| flaws(runs).len() as f64 / runs.len() as f64);
        flawed.new > flawed.base
    }

    /// Some harnesses count no failures, and leave only fewer completed requests to go by. Returns whether NEW's did.
    fn note_lost_requests(&mut self) -> bool {
        let are_counted = self.pair.members.new.iter().all(|run| run.share(Metric::FailedShare).is_some());
        let Some(completed) = self.mean_of(|traffic| Some(traffic.shape.completed? as f64)) else { return false };
        if are_counted || completed.new >= completed.base * (1.0 - LEAST_SHARE_CHANGE) {
            return false;
        }
        self.notes.push(format!(
            "NEW completed {} requests a run against {}, and its failures are unknown.",
            number(completed.new),
            number(completed.base)
        ));
        true
    }

    fn one(&mut self, trial: &Trial) -> Judged {
        let is_missing = trial.is_missing();
        let mut judged = Judged {
            metric: trial.metric,
            base: tidy(trial.values.base),
            new: tidy(trial.values.new),
            change: None,
            low: None,
            high: None,
            verdict: Verdict::Inconclusive,
            decides: trial.decides && !(is_missing && self.rules.allows_missing),
            is_missing,
            is_only_noisy: false,
        };
        let mut interval = None;
        if let Some(change) = trial.change {
            interval = change.interval(if trial.looks_worse() { self.levels.worse } else { self.levels.better });
            judged.change = tidy(Some(change.estimate()));
            if trial.metric == Metric::OutputLength {
                judged.verdict = self.output_length(change.estimate());
            } else {
                judged.verdict = self.figure(&change, interval, trial.looks_worse());
                let looks_harmful = trial.looks_worse() && is_past(change.estimate(), self.rules.threshold);
                judged.is_only_noisy = judged.verdict == Verdict::Inconclusive && !looks_harmful;
            }
        } else if let Some(values) = trial.values.zip() {
            let pooled = trial.shares.map(|runs| Share::pooled(runs));
            interval = pooled.new.excess_interval(&pooled.base);
            judged.change = tidy(Some(values.new - values.base));
            judged.verdict = self.share(trial);
        }
        let (low, high) = interval.unzip();
        (judged.low, judged.high) = (tidy(low), tidy(high));

        if let (Some(target), Some(highest)) = (trial.lost_target(), trial.highest.new) {
            judged.verdict = judged.verdict.min(Verdict::Inconclusive);
            judged.is_only_noisy = false;
            let (wanted, got) = (target.in_words(), target.figure.amount(highest));
            self.notes.push(format!("BASE held the target {wanted}, and NEW misses it with up to {got}."));
        }
        judged
    }

    fn figure(&self, change: &Change, interval: Option<(f64, f64)>, looks_worse: bool) -> Verdict {
        let (threshold, wide) = (self.rules.threshold, self.rules.wide_threshold());
        let matters = is_past(change.estimate(), threshold);
        let is_clear = match interval {
            Some((low, high)) => (low > 0.0 || high < 0.0) && matters,
            None => is_past(change.estimate(), wide),
        };
        if is_clear {
            return if looks_worse { Verdict::Regressed } else { Verdict::Improved };
        }
        // Calling all metrics unchanged needs each to be, so this interval takes no correction.
        let hidden = wide.max(2.0 * threshold);
        let could_hide_much = || change.interval(MISS).is_some_and(|(low, high)| low < -hidden || high > hidden);
        if matters || could_hide_much() { Verdict::Inconclusive } else { Verdict::Unchanged }
    }

    fn share(&mut self, trial: &Trial) -> Verdict {
        let Sides { base, new } = trial.shares.map(|runs| Share::pooled(runs));
        let is_failures = trial.metric == Metric::FailedShare;
        let excess = new.value() - base.value();
        let is_small = excess.abs() <= LEAST_SHARE_CHANGE.max(self.rules.threshold * base.value());
        let has_risen = excess > 0.0 && self.exceeds(trial, &new, &base);
        let verdict = if has_risen && (!is_small || new.value() == 1.0) {
            Verdict::Regressed
        } else if is_small {
            Verdict::Unchanged
        } else if excess < 0.0 && self.exceeds(trial, &base, &new) {
            Verdict::Improved
        } else if excess < 0.0 && is_failures {
            Verdict::Unchanged
        } else {
            Verdict::Inconclusive
        };
        if is_failures && verdict <= Verdict::Inconclusive {
            let unit = if self.pair.kind == Kind::Boot { "boot" } else { "request" };
            let in_words = |all: Share| format!("{} of {}", number(all.events), count(all.trials as u64, unit));
            self.notes.push(format!("More failures: {} in NEW, against {}.", in_words(new), in_words(base)));
        }
        verdict
    }

    /// Whether one side's share is clearly the higher.
    fn exceeds(&self, trial: &Trial, more: &Share, fewer: &Share) -> bool {
        let excess = more.value() - fewer.value();
        let are_many_failures = trial.metric == Metric::FailedShare && excess >= self.rules.max_failed_share;
        if are_many_failures && fewer.events == 0.0 && (more.events > 1.0 || excess == 1.0) {
            return true;
        }
        // One run in which much failed is bad news, although the other runs do not repeat it.
        let bunch = if are_many_failures { 1.0 } else { bunching([&trial.shares.base, &trial.shares.new]) };
        more.chance_of_exceeding(fewer, bunch) < self.levels.of_shares / 2.0
    }

    /// Takes no test of significance: one run that was cut short is no noise.
    fn output_length(&mut self, change: f64) -> Verdict {
        let has_plan = |run: &Measurement| run.traffic().is_some_and(|traffic| traffic.planned_output_tokens.is_some());
        let is_planned = self.pair.members.all().all(has_plan);
        let plans = if is_planned { self.mean_of(|traffic| traffic.planned_output_tokens) } else { None };
        let delivered = (1.0 + change) * plans.map_or(1.0, |plans| plans.base / plans.new);
        // Other prompts get other replies.
        let leeway = if is_planned || self.prompt_gap() <= SAME_PROMPTS { 1.0 } else { 2.0 };
        let allowed = (1.0 - self.rules.min_delivered_share) * leeway;
        if 1.0 - delivered <= allowed / 2.0 + 1e-9 {
            return Verdict::Unchanged;
        }
        self.notes.push(format!("Cut short: NEW delivers {} of BASE's tokens per reply.", percent(delivered)));
        if 1.0 - delivered > allowed { Verdict::Regressed } else { Verdict::Inconclusive }
    }

    fn mean_of(&self, value: fn(&Traffic) -> Option<f64>) -> Option<Sides<f64>> {
        let members = &self.pair.members;
        members.map(|runs| runs.iter().map(|run| value(run.traffic()?)).collect::<Sample>().mean()).zip()
    }

    fn prompt_gap(&self) -> f64 {
        self.mean_of(|traffic| traffic.shape.prompt.mean).map_or(0.0, |means| relative_gap(means.base, means.new))
    }
}
