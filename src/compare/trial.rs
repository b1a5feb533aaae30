//! Each metric's values on both sides of a pair, and whether it decides.

use itertools::Itertools;

use super::measurement::Measurement;
use super::pair::{Members, Pair};
use super::rules::Rules;
use super::sides::{SideName, Sides};
use crate::measure::{Metric, Role};
use crate::plan::run::Latency;
use crate::plan::targets::Target;
use crate::stats::difference::{Change, Logs, Share};

/// A phase decides from this share of the whole.
const LARGE_PHASE: f64 = 0.1;

/// One metric of one pair.
pub struct Trial {
    pub metric: Metric,
    /// The geometric mean of a figure, or the pooled share.
    pub values: Sides<Option<f64>>,
    /// Of a figure that both sides have.
    pub change: Option<Change>,
    pub shares: Sides<Vec<Share>>,
    /// Of any one run.
    pub highest: Sides<Option<f64>>,
    pub target: Option<Target>,
    pub decides: bool,
}

fn logs(runs: &[&Measurement], metric: Metric) -> Option<Logs> {
    Logs::of(runs.iter().filter_map(|run| run.figure(metric)))
}

/// `None` if a seed lacks the figure.
fn change_by_seed(seeds: &[Members], metric: Metric) -> Option<Change> {
    let means =
        |seed: &Members| Some((logs(&seed.base, metric)?.geometric_mean(), logs(&seed.new, metric)?.geometric_mean()));
    Change::paired(&seeds.iter().map(means).collect::<Option<Vec<_>>>()?)
}

impl Trial {
    fn of(pair: &Pair, seeds: Option<&[Members]>, metric: Metric, rules: &Rules) -> Self {
        let shares = pair.members.map(|runs| runs.iter().filter_map(|run| run.share(metric)).collect_vec());
        let mut figures = pair.members.map(|runs| logs(runs, metric));
        let by_seed = seeds.and_then(|seeds| change_by_seed(seeds, metric));
        let change = by_seed.or(figures.zip().map(|logs| Change::unpaired(logs.base, logs.new)));
        if let Some(change) = change {
            figures = Sides { base: Some(change.base), new: Some(change.new) };
        }
        let values = if metric.is_share() {
            shares.map(|runs| if runs.is_empty() { None } else { Some(Share::pooled(runs).value()) })
        } else {
            figures.map(|logs| logs.map(|logs| logs.geometric_mean()))
        };
        let value_of = |run: &&Measurement| run.figure(metric).or(run.share(metric).map(|share| share.value()));
        let highest = pair.members.map(|runs| runs.iter().filter_map(value_of).reduce(f64::max));
        let is_served = pair.members.all().all(|run| run.offline_kind().is_none());
        let target = rules.target(pair.kind, metric).filter(|_| is_served);
        Self { metric, values, change, shares, highest, target, decides: false }
    }

    /// A target holds if every run meets it.
    fn held_target(&self) -> Option<Target> {
        let target = self.target?;
        if self.highest.base? <= target.limit { Some(target) } else { None }
    }

    /// The target that BASE held and NEW does not.
    pub fn lost_target(&self) -> Option<Target> {
        let target = self.held_target()?;
        if self.highest.new? > target.limit { Some(target) } else { None }
    }

    pub fn is_missing(&self) -> bool {
        self.decides && self.values.base.is_some() && self.values.new.is_none()
    }

    pub fn looks_worse(&self) -> bool {
        self.values.zip().is_some_and(|values| (values.new > values.base) != self.metric.is_higher_better())
    }

    /// Whether chance alone could make it a regression. A target counts even where it is not lost, since chance
    /// decides that too.
    pub fn is_a_test(&self) -> bool {
        let is_varied = self.change.is_some() || self.values.zip().is_some_and(|values| values.base != values.new);
        (self.decides || self.target.is_some()) && self.metric != Metric::OutputLength && is_varied
    }

    fn is_large_part_of(&self, whole: Sides<Option<f64>>) -> bool {
        SideName::BOTH
            .into_iter()
            .any(|side| self.values.of(side).zip(*whole.of(side)).is_none_or(|(part, all)| part >= LARGE_PHASE * all))
    }
}

/// What decides for an offline benchmark that gives no output rate: a prefill's, or a batch's time.
fn stand_in(pair: &Pair) -> Option<Metric> {
    let has = |metric: Metric| pair.members.base.iter().any(|run| run.figure(metric).is_some());
    if pair.members.all().any(|run| run.offline_kind().is_none()) || has(Metric::OutputRate) {
        return None;
    }
    [Metric::TotalRate, Metric::Latency(Latency::E2E_P50)].into_iter().find(|&metric| has(metric))
}

/// The metrics to list.
pub fn trials(pair: &Pair, seeds: Option<&[Members]>, rules: &Rules) -> Vec<Trial> {
    let is_named = |metric: Metric| rules.metrics.contains(&metric);
    let mut metrics = rules.metrics_of(pair.kind);
    let has_named = metrics.iter().any(|&metric| is_named(metric) && !metric.is_guard());
    let stand_in = stand_in(pair);
    metrics.retain(|&metric| {
        metric.role() != Role::OnRequest
            || Some(metric) == stand_in
            || is_named(metric)
            || rules.target(pair.kind, metric).is_some()
    });
    let mut trials = metrics.into_iter().map(|metric| Trial::of(pair, seeds, metric, rules)).collect_vec();
    let whole = trials[0].values;
    for trial in &mut trials {
        let is_on_both = trial.values.zip().is_some();
        trial.decides = match trial.metric.role() {
            Role::Failures | Role::OutputLength => is_on_both,
            _ if trial.lost_target().is_some() => true,
            _ if trial.held_target().is_some() && !is_on_both => true,
            _ if has_named => is_named(trial.metric),
            _ if Some(trial.metric) == stand_in => true,
            Role::Decides => trial.values.base.is_some(),
            Role::Misses => is_on_both,
            Role::Phase => is_on_both && trial.is_large_part_of(whole),
            Role::Shown | Role::OnRequest => false,
        };
    }
    trials.retain(|trial| trial.decides || trial.values.base.is_some() || trial.values.new.is_some());
    trials
}
