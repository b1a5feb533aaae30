//! Each metric's change, its interval and its verdict.

use itertools::Itertools;
use serde::Serialize;

use super::Compared;
use super::measurement::{Measurement, Metric, Reading, Role};
use super::pairing::Pair;
use crate::silver::loadtest::tally::relative_gap;
use crate::stats::difference::{Change, Logs, Share, bunching};
use crate::text::{count, number, percent};

/// The chance that any deciding interval of a call misses. Half of the misses are on the side of a regression.
const MISS: f64 = 0.05;
/// The threshold where noise is unknown.
const WIDE_THRESHOLD: f64 = 0.2;
/// A phase decides from this share of the whole.
const LARGE_PHASE: f64 = 0.1;
/// A share that moves by less is unchanged, however many requests show it.
const LEAST_SHARE_CHANGE: f64 = 0.001;
/// Mean prompt lengths this close come from the same prompts.
const SAME_PROMPTS: f64 = 0.01;
/// Prompts that differ by more are worth a note.
const OTHER_PROMPTS: f64 = 0.05;

/// From the worst, which speaks for a group.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Regressed,
    Inconclusive,
    Improved,
    Unchanged,
}

impl Verdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Regressed => "regressed",
            Self::Inconclusive => "inconclusive",
            Self::Improved => "improved",
            Self::Unchanged => "unchanged",
        }
    }
}

pub struct Rules {
    /// 0.05 for 5%.
    pub threshold: f64,
    /// The metrics that decide in place of the usual ones, for the kinds that have any of them.
    pub metrics: Vec<String>,
    /// The limits of the findings `truncated_output` and `failures_hidden`.
    pub min_delivered_share: f64,
    pub max_failed_share: f64,
}

impl Rules {
    fn wide_threshold(&self) -> f64 {
        self.threshold.max(WIDE_THRESHOLD)
    }
}

pub fn unknown_noise(rules: &Rules) -> String {
    format!(
        "With one run a side the noise is unknown: there is no interval, and a wider threshold of {} applies. \
         Repeat the runs to detect less.",
        percent(rules.wide_threshold())
    )
}

#[derive(Serialize)]
pub struct Judged {
    pub metric: &'static str,
    pub base: Option<f64>,
    pub new: Option<f64>,
    /// Relative for a figure, and a difference for a share.
    pub change: Option<f64>,
    pub low: Option<f64>,
    pub high: Option<f64>,
    pub verdict: Verdict,
    pub decides: bool,
    #[serde(skip)]
    role: Role,
}

impl Judged {
    pub fn is_share(&self) -> bool {
        matches!(self.role, Role::Failures | Role::Misses)
    }

    fn is_guard(&self) -> bool {
        matches!(self.role, Role::Failures | Role::OutputLength)
    }

    fn shows_less_work(&self) -> bool {
        let has_more_failures = self.role == Role::Failures && self.change > Some(0.0);
        has_more_failures || (self.is_guard() && self.decides && self.verdict <= Verdict::Inconclusive)
    }

    /// Whether it is a measure of speed that decides, and that both sides have.
    pub(super) fn has_say(&self) -> bool {
        self.decides && !self.is_guard() && self.change.is_some()
    }
}

/// One metric of one pair.
struct Trial {
    metric: &'static Metric,
    logs: [Option<Logs>; 2],
    shares: [Vec<Share>; 2],
    decides: bool,
}

impl Trial {
    fn of(pair: &Pair, at: usize) -> Self {
        let readings = |side: usize| pair.sides[side].iter().map(move |member| member.readings[at]);
        Self {
            metric: &pair.kind.metrics[at],
            logs: [0, 1].map(|side| Logs::of(readings(side).filter_map(Reading::as_figure))),
            shares: [0, 1].map(|side| readings(side).filter_map(Reading::as_share).collect()),
            decides: false,
        }
    }

    fn values(&self) -> [Option<f64>; 2] {
        let share = |runs: &[Share]| (!runs.is_empty()).then(|| Share::pooled(runs).value());
        [0, 1].map(|side| self.logs[side].map(|logs| logs.geometric_mean()).or(share(&self.shares[side])))
    }

    fn change(&self) -> Option<Change> {
        Some(Change { base: self.logs[0]?, new: self.logs[1]? })
    }

    /// Whether chance alone could make it a regression, so that it takes a part of [`MISS`].
    fn is_a_test(&self) -> bool {
        let [base, new] = self.values();
        let is_varied = self.change().is_some() || base.zip(new).is_some_and(|(base, new)| base != new);
        self.decides && self.metric.role != Role::OutputLength && is_varied
    }
}

pub fn judge(pairs: &[Pair], rules: &Rules) -> Vec<Compared> {
    let trials = pairs.iter().map(|pair| trials(pair, rules)).collect_vec();
    // Bonferroni's correction, which holds however the metrics depend on each other.
    let miss = MISS / trials.iter().flatten().filter(|trial| trial.is_a_test()).count().max(1) as f64;
    pairs.iter().zip(&trials).map(|(pair, trials)| Judge { pair, rules, miss, notes: Vec::new() }.all(trials)).collect()
}

/// The metrics to list, and which of them decide.
fn trials(pair: &Pair, rules: &Rules) -> Vec<Trial> {
    let is_named = |metric: &Metric| rules.metrics.contains(&metric.name);
    let is_guard = |metric: &Metric| matches!(metric.role, Role::Failures | Role::OutputLength);
    let has_named = pair.kind.metrics.iter().any(|metric| is_named(metric) && !is_guard(metric));
    let listed = pair.kind.metrics.iter().positions(|metric| metric.role != Role::OnRequest || is_named(metric));
    let mut trials = listed.map(|at| Trial::of(pair, at)).collect_vec();
    let whole = trials[0].values();
    for trial in &mut trials {
        let values = trial.values();
        let is_on_both = values.iter().all(Option::is_some);
        let is_large = |side: usize| values[side].zip(whole[side]).is_none_or(|(part, all)| part >= LARGE_PHASE * all);
        trial.decides = match trial.metric.role {
            Role::Failures | Role::OutputLength => is_on_both,
            _ if has_named => is_named(trial.metric),
            Role::Decides => values[0].is_some(),
            Role::Misses => is_on_both,
            Role::Phase => is_on_both && (is_large(0) || is_large(1)),
            Role::Shown | Role::OnRequest => false,
        };
    }
    trials.retain(|trial| trial.decides || trial.values() != [None; 2]);
    trials
}

struct Judge<'a> {
    pair: &'a Pair<'a>,
    rules: &'a Rules,
    /// The chance that one interval misses.
    miss: f64,
    notes: Vec<String>,
}

impl Judge<'_> {
    fn all(mut self, trials: &[Trial]) -> Compared {
        let mut metrics = trials.iter().map(|trial| self.one(trial)).collect_vec();
        if metrics.iter().any(Judged::shows_less_work) {
            let mut wins = metrics.iter_mut().filter(|metric| metric.verdict == Verdict::Improved).peekable();
            self.notes.extend(wins.peek().map(|_| "Less work was done, so better figures are no win.".to_owned()));
            wins.for_each(|metric| metric.verdict = Verdict::Inconclusive);
        }
        let gap = self.prompt_gap();
        if gap > OTHER_PROMPTS {
            self.notes.push(format!("The mean prompt lengths differ by {}.", percent(gap)));
        }
        let undecided = (!metrics.iter().any(Judged::has_say)).then_some(Verdict::Inconclusive);
        let verdicts = metrics.iter().filter(|metric| metric.decides).map(|metric| metric.verdict).chain(undecided);
        let verdict = verdicts.min().unwrap_or(Verdict::Inconclusive);
        metrics.sort_by_key(|metric| !metric.decides);
        let Pair { kind, sides, notes, .. } = self.pair;
        Compared {
            kind: kind.name,
            unit: kind.unit,
            setup: self.pair.setup(),
            verdict,
            n_base: sides[0].len(),
            n_new: sides[1].len(),
            metrics,
            notes: notes.iter().cloned().chain(self.notes).collect(),
        }
    }

    fn one(&mut self, trial: &Trial) -> Judged {
        let [base, new] = trial.values();
        let (change, interval, verdict) = match (trial.change(), base.zip(new)) {
            (Some(change), _) => {
                let verdict = match trial.metric.role {
                    Role::OutputLength => self.output_length(change.estimate()),
                    _ => self.figure(&change, trial.metric.is_higher_better()),
                };
                (Some(change.estimate()), change.interval(self.miss), verdict)
            }
            (None, Some((base, new))) => {
                let [base_share, new_share] = trial.shares.each_ref().map(|runs| Share::pooled(runs));
                (Some(new - base), new_share.excess_interval(&base_share), self.share(trial))
            }
            (None, None) => (None, None, Verdict::Inconclusive),
        };
        // Taking logarithms and going back leaves 31 as 30.999999999999996.
        let tidy = |value: Option<f64>| value.and_then(|value| format!("{value:.9e}").parse().ok());
        let (low, high) = interval.unzip();
        let [base, new, change, low, high] = [base, new, change, low, high].map(tidy);
        let (Metric { name, role }, decides) = (trial.metric, trial.decides);
        Judged { metric: name, base, new, change, low, high, verdict, decides, role: *role }
    }

    fn figure(&self, change: &Change, is_higher_better: bool) -> Verdict {
        let (estimate, wide) = (change.estimate(), self.rules.wide_threshold());
        let is_past = |threshold: f64| estimate.abs() > threshold + 1e-9;
        let is_real = match change.interval(self.miss) {
            Some((low, high)) => (low > 0.0 || high < 0.0) && is_past(self.rules.threshold),
            None => is_past(wide),
        };
        // Calling all metrics unchanged needs each to be, so this interval takes no correction.
        let hidden = wide.max(2.0 * self.rules.threshold);
        let could_hide_much = || change.interval(MISS).is_some_and(|(low, high)| low < -hidden || high > hidden);
        match is_real {
            true if (estimate > 0.0) == is_higher_better => Verdict::Improved,
            true => Verdict::Regressed,
            false if is_past(self.rules.threshold) || could_hide_much() => Verdict::Inconclusive,
            false => Verdict::Unchanged,
        }
    }

    fn share(&mut self, trial: &Trial) -> Verdict {
        let [base, new] = trial.shares.each_ref().map(|runs| Share::pooled(runs));
        let is_failures = trial.metric.role == Role::Failures;
        let bunch = bunching([&trial.shares[0], &trial.shares[1]]);
        let limit = self.rules.max_failed_share;
        let exceeds = |more: &Share, fewer: &Share| {
            let excess = more.value() - fewer.value();
            // One run in which much failed is bad news, although the other runs do not repeat it.
            let bunch = if is_failures && excess >= limit { 1.0 } else { bunch };
            let is_new_fault = fewer.events == 0.0 && excess >= limit && (more.events > 1.0 || excess == 1.0);
            (is_failures && is_new_fault) || more.chance_of_exceeding(fewer, bunch) < self.miss / 2.0
        };
        let excess = new.value() - base.value();
        let is_small = excess.abs() <= LEAST_SHARE_CHANGE.max(self.rules.threshold * base.value());
        let verdict = match excess > 0.0 {
            true if new.value() == 1.0 && exceeds(&new, &base) => Verdict::Regressed,
            _ if is_small => Verdict::Unchanged,
            true if exceeds(&new, &base) => Verdict::Regressed,
            false if exceeds(&base, &new) => Verdict::Improved,
            false if is_failures => Verdict::Unchanged,
            _ => Verdict::Inconclusive,
        };
        if is_failures && verdict <= Verdict::Inconclusive {
            let unit = if self.pair.kind.unit == "boot" { "boot" } else { "request" };
            let [base, new] =
                [base, new].map(|all| format!("{} of {}", number(all.events), count(all.trials as u64, unit)));
            self.notes.push(format!("More failures: {new} in NEW, against {base}."));
        }
        verdict
    }

    /// Takes no test of significance: one run that was cut short is no noise.
    fn output_length(&mut self, change: f64) -> Verdict {
        let is_planned = self.pair.members().all(|run| run.lengths.is_output_planned);
        let plans = self.mean_of(|run| run.lengths.output).filter(|_| is_planned);
        let delivered = (1.0 + change) * plans.map_or(1.0, |[base, new]| base / new);
        // Other prompts get other replies.
        let leeway = if is_planned || self.prompt_gap() <= SAME_PROMPTS { 1.0 } else { 2.0 };
        let allowed = (1.0 - self.rules.min_delivered_share) * leeway;
        if 1.0 - delivered <= allowed / 2.0 + 1e-9 {
            return Verdict::Unchanged;
        }
        self.notes.push(format!("Cut short: NEW delivers {} of BASE's tokens per reply.", percent(delivered)));
        if 1.0 - delivered > allowed { Verdict::Regressed } else { Verdict::Inconclusive }
    }

    fn mean_of(&self, length: fn(&Measurement) -> Option<f64>) -> Option<[f64; 2]> {
        let mean = |side: usize| Logs::of(self.pair.sides[side].iter().filter_map(|run| length(run)));
        Some([mean(0)?.geometric_mean(), mean(1)?.geometric_mean()])
    }

    fn prompt_gap(&self) -> f64 {
        self.mean_of(|run| run.lengths.prompt).map_or(0.0, |[base, new]| relative_gap(base, new))
    }
}
