//! Groups the runs of one model whose requests are alike. Every two runs of a workload are alike, so lengths never chain.

use std::cmp::Reverse;
use std::collections::HashMap;

use itertools::Itertools;

use super::evidence::{Length, Shape};
use crate::stats::Sample;
use crate::table::Text;

/// Exact lengths this close are one: 1000 and 1024, or a prompt with and without its template.
const SAME_EXACT: f64 = 0.035;
/// The standard deviation of a chat dataset's lengths over their mean. Two means may be three standard errors apart.
const SPREAD_OF_LENGTHS: f64 = 1.2;
const CLOSEST_MEANS: f64 = 0.15;
const FARTHEST_MEANS: f64 = 0.35;
/// The mean of fewer requests can be whole by chance.
const FEWEST_FOR_EXACT: i64 = 10;
/// With more failures, the completed requests no longer show the lengths that were sent.
const SKEWING_FAILURES: f64 = 0.05;

/// One side of a run's requests, the prompts or the replies.
#[derive(Clone, Copy, Debug, PartialEq)]
struct Side {
    stated: Option<f64>,
    mean: Option<f64>,
    exactness: Exactness,
}

/// Whether all requests had the mean's length.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Exactness {
    Sampled,
    /// It looks so, as one sampled mean in ten does by chance.
    Likely,
    Certain,
}

#[derive(Clone, Debug, PartialEq)]
struct Profile {
    name: Option<Text>,
    dataset: Option<Text>,
    prompt: Side,
    output: Side,
    completed: i64,
}

impl Profile {
    fn of(shape: &Shape) -> Self {
        let completed = shape.completed.unwrap_or(0);
        let exact_mean =
            |length: Length| length.mean.filter(|mean| mean.fract() == 0.0 && completed >= FEWEST_FOR_EXACT);
        let prompt = match (exact_mean(shape.prompt), exact_mean(shape.output)) {
            (Some(prompt), Some(output)) if is_round(prompt) || is_round(output) => Exactness::Certain,
            (Some(prompt), None) if is_round(prompt) => Exactness::Certain,
            (Some(_), _) => Exactness::Likely,
            (None, _) if shape.prompt.mean.is_some_and(is_just_under_round) => Exactness::Likely,
            (None, _) => Exactness::Sampled,
        };
        // The length of a reply is the server's doing, unless it is round.
        let output =
            if exact_mean(shape.output).is_some_and(is_round) { Exactness::Certain } else { Exactness::Sampled };
        let side = |length: Length, exactness| Side { stated: length.stated, mean: length.mean, exactness };
        Self {
            name: shape.name.clone(),
            dataset: shape.dataset.as_ref().map(|dataset| dataset.to_lowercase().into()),
            prompt: side(shape.prompt, prompt),
            output: side(shape.output, output),
            completed,
        }
    }

    fn is_like(&self, other: &Self) -> bool {
        self.has_like_prompts(other) && self.has_like_replies(other)
    }

    fn has_like_prompts(&self, other: &Self) -> bool {
        if self.name.is_some() || other.name.is_some() {
            return self.name == other.name;
        }
        let is_same_dataset = self.dataset.is_none() || other.dataset.is_none() || self.dataset == other.dataset;
        // Harnesses differ in whether a stated prompt length is the mean or the most.
        let is_same_scale = gap(self.prompt.mean, other.prompt.mean).is_none_or(|gap| gap <= FARTHEST_MEANS);
        is_same_dataset && is_same_scale && self.prompt.is_like(other.prompt, self.slack(other))
    }

    fn has_like_replies(&self, other: &Self) -> bool {
        if self.name.is_some() || other.name.is_some() {
            return self.name == other.name;
        }
        self.output.is_like(other.output, self.slack(other))
    }

    /// How far apart two sampled means may be.
    fn slack(&self, other: &Self) -> f64 {
        let error = (1.0 / self.completed.max(1) as f64 + 1.0 / other.completed.max(1) as f64).sqrt();
        (3.0 * SPREAD_OF_LENGTHS * error).clamp(CLOSEST_MEANS, FARTHEST_MEANS)
    }

    fn distance(&self, other: &Self) -> f64 {
        let gaps = [gap(self.prompt.tokens(), other.prompt.tokens()), gap(self.output.tokens(), other.output.tokens())];
        gaps.into_iter().flatten().sum()
    }
}

impl Side {
    fn tokens(self) -> Option<f64> {
        self.stated.or(self.mean)
    }

    fn is_like(self, other: Self, slack: f64) -> bool {
        if let Some(gap) = gap(self.stated, other.stated) {
            return gap <= SAME_EXACT;
        }
        let is_exact = match (self.exactness, other.exactness) {
            (Exactness::Certain, _) | (_, Exactness::Certain) | (Exactness::Likely, Exactness::Likely) => true,
            (Exactness::Sampled, _) | (_, Exactness::Sampled) => false,
        };
        let allowed = if is_exact { SAME_EXACT } else { slack };
        let gaps = [gap(self.mean, other.mean), gap(self.tokens(), other.tokens())];
        match gaps.into_iter().flatten().reduce(f64::min) {
            Some(gap) => gap <= allowed,
            None => self.tokens().is_none() && other.tokens().is_none(),
        }
    }
}

/// The logarithm of the larger over the smaller.
fn gap(a: Option<f64>, b: Option<f64>) -> Option<f64> {
    Some((a?.max(1.0) / b?.max(1.0)).ln().abs())
}

/// Also one token short of that, which a tokenizer's start token causes.
fn is_round(tokens: f64) -> bool {
    tokens % 16.0 == 0.0 || tokens % 50.0 == 0.0 || (tokens + 1.0) % 64.0 == 0.0
}

/// Random tokens that are decoded and encoded again come out a little fewer: 2046.2 for 2048.
fn is_just_under_round(mean: f64) -> bool {
    [64.0, 100.0].into_iter().any(|step: f64| {
        let round = (mean / step).ceil() * step;
        round - mean <= (0.004 * round).max(1.05)
    })
}

/// Whether failures hide what a run sent.
fn is_skewed(shape: &Shape, profile: &Profile) -> bool {
    let is_known = profile.name.is_some() || profile.prompt.stated.is_some();
    let has_failures = shape.completed == Some(0) || shape.failed_share.is_some_and(|share| share > SKEWING_FAILURES);
    has_failures && !is_known
}

/// Whether a run does not show how long its requests were.
pub fn hides_its_lengths(shape: &Shape) -> bool {
    let profile = Profile::of(shape);
    is_skewed(shape, &profile) || (profile.name.is_none() && profile.prompt.tokens().is_none())
}

/// For two runs that were not grouped together, as those of two lakes. If both parts are alike, so are the workloads.
pub struct Likeness {
    pub has_like_prompts: bool,
    pub has_like_replies: bool,
    /// From 0, for equal lengths.
    pub distance: f64,
}

impl Likeness {
    pub fn of(a: &Shape, b: &Shape) -> Self {
        let (a, b) = (Profile::of(a), Profile::of(b));
        Self {
            has_like_prompts: a.has_like_prompts(&b),
            has_like_replies: a.has_like_replies(&b),
            distance: a.distance(&b).abs(),
        }
    }
}

/// The workloads of some runs. Runs are known by their place in the list.
pub struct Workloads {
    profiles: Vec<Profile>,
    /// Each workload's different profiles, by one run that has it.
    groups: Vec<Vec<usize>>,
    of_run: Vec<Option<usize>>,
    /// The runs that wait for [`Self::adopt`].
    skewed: Vec<usize>,
}

impl Workloads {
    pub fn of(shapes: &[&Shape]) -> Self {
        let profiles = shapes.iter().map(|shape| Profile::of(shape)).collect_vec();
        let (skewed, mut sound): (Vec<_>, Vec<_>) =
            (0..shapes.len()).partition(|&run| is_skewed(shapes[run], &profiles[run]));
        let mut workloads = Self { profiles, groups: Vec::new(), of_run: vec![None; shapes.len()], skewed };
        // The surest and largest runs found the groups.
        sound.sort_by_key(|&run| {
            let profile = &workloads.profiles[run];
            (profile.prompt.stated.is_none(), Reverse(profile.completed), profile.prompt.tokens().map(f64::to_bits))
        });
        for run in sound {
            workloads.place(run);
        }
        workloads
    }

    pub fn of_run(&self, run: usize) -> Option<usize> {
        self.of_run[run]
    }

    fn place(&mut self, run: usize) {
        let profile = &self.profiles[run];
        if profile.name.is_none() && profile.prompt.tokens().is_none() {
            return;
        }
        let group = self.nearest_alike(run).unwrap_or_else(|| {
            self.groups.push(Vec::new());
            self.groups.len() - 1
        });
        self.groups[group].push(run);
        self.keep_extremes(group);
        self.of_run[run] = Some(group);
    }

    fn nearest_alike(&self, run: usize) -> Option<usize> {
        let is_alike =
            |members: &Vec<usize>| members.iter().all(|&other| self.profiles[run].is_like(&self.profiles[other]));
        self.nearest(run, self.groups.iter().positions(is_alike))
    }

    fn nearest(&self, run: usize, groups: impl Iterator<Item = usize>) -> Option<usize> {
        let distance = |group: usize| self.profiles[run].distance(&self.profiles[self.groups[group][0]]);
        groups.min_by(|&a, &b| distance(a).total_cmp(&distance(b)))
    }

    /// A run that is like the shortest and the longest of each kind of member is like all, so the others need no place.
    fn keep_extremes(&mut self, group: usize) {
        const WORTH_THINNING: usize = 64;
        let (members, profiles) = (&mut self.groups[group], &self.profiles);
        if !members.len().is_multiple_of(WORTH_THINNING) {
            return;
        }
        let kind = |side: Side| (side.stated.map(f64::to_bits), side.exactness as u8);
        let kinds = members.iter().copied().into_group_map_by(|&run| {
            (profiles[run].dataset.clone(), kind(profiles[run].prompt), kind(profiles[run].output))
        });
        let mut kept = vec![members[0]];
        for alike in kinds.values() {
            let sides: [fn(&Profile) -> Side; 2] = [|run| run.prompt, |run| run.output];
            for side in sides {
                let extremes = alike.iter().copied().minmax_by_key(|&run| side(&profiles[run]).mean);
                kept.extend(extremes.into_option().into_iter().flat_map(<[usize; 2]>::from));
            }
        }
        members.retain(|run| kept.contains(run));
    }

    /// Leaves each run with many failures in its sweep. `sweeps` gives each run's, as a number, the narrowest first.
    pub fn adopt(&mut self, sweeps: &[&[usize]]) {
        let mut groups_of_sweep = HashMap::<(usize, usize), Vec<usize>>::new();
        for (width, sweep_of) in sweeps.iter().enumerate() {
            for (run, group) in self.of_run.iter().enumerate() {
                groups_of_sweep.entry((width, sweep_of[run])).or_default().extend(group);
            }
        }
        for run in std::mem::take(&mut self.skewed) {
            let sweeps = sweeps.iter().enumerate().map(|(width, sweep_of)| &groups_of_sweep[&(width, sweep_of[run])]);
            let own =
                sweeps.map(|groups| groups.iter().copied().unique().collect_vec()).find(|groups| !groups.is_empty());
            match self.home(run, &own.unwrap_or_default()) {
                Some(group) => self.of_run[run] = Some(group),
                None => self.place(run),
            }
        }
    }

    fn home(&self, run: usize, groups: &[usize]) -> Option<usize> {
        let profile = &self.profiles[run];
        if profile.prompt.exactness == Exactness::Certain {
            // All its prompts had this length, whichever failed.
            let has_its_prompts =
                |&group: &usize| profile.prompt.is_like(self.profiles[self.groups[group][0]].prompt, 0.0);
            return self.nearest(run, groups.iter().copied().filter(has_its_prompts));
        }
        if profile.prompt.tokens().is_none() && groups.len() > 1 {
            return None;
        }
        self.nearest(run, groups.iter().copied())
    }

    /// Each run's workload, such as `sharegpt, 235 in / 203 out`. No two workloads have one name.
    pub fn names(&self) -> Vec<Option<Text>> {
        let members =
            (0..self.of_run.len()).filter_map(|run| Some((self.of_run[run]?, &self.profiles[run]))).into_group_map();
        let mut times_used = HashMap::<String, usize>::new();
        let mut names = Vec::<Text>::new();
        for group in 0..self.groups.len() {
            let name = name_of(&members[&group]);
            let times = times_used.entry(name.clone()).or_default();
            *times += 1;
            names.push(if *times == 1 { name.into() } else { format!("{name} ({times})").into() });
        }
        self.of_run.iter().map(|group| Some(names[(*group)?].clone())).collect()
    }
}

fn name_of(members: &[&Profile]) -> String {
    if let Some(name) = members.iter().find_map(|member| member.name.as_ref()) {
        return name.to_string();
    }
    let length = |side: fn(&Profile) -> Side, word: &str| {
        let stated = members.iter().map(|member| side(member).stated).collect::<Sample>().median();
        let tokens = stated.or_else(|| members.iter().map(|member| side(member).mean).collect::<Sample>().median())?;
        Some(format!("{tokens:.0} {word}"))
    };
    let lengths = [length(|run| run.prompt, "in"), length(|run| run.output, "out")].into_iter().flatten().join(" / ");
    match members.iter().find_map(|member| member.dataset.as_ref()) {
        Some(dataset) => format!("{dataset}, {lengths}"),
        None => lengths,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// How many workloads these mean lengths make, with 200 requests in each run.
    fn count(means: &[(f64, f64)]) -> usize {
        let measured = |mean| Length { stated: None, mean: Some(mean) };
        let shape = |&(prompt, output): &(f64, f64)| Shape {
            prompt: measured(prompt),
            output: measured(output),
            completed: Some(200),
            ..Shape::default()
        };
        let shapes = means.iter().map(shape).collect_vec();
        Workloads::of(&shapes.iter().collect_vec()).names().into_iter().unique().count()
    }

    #[test]
    fn seeds_of_a_dataset_are_one_workload() {
        assert_eq!(count(&[(205.3, 190.1), (235.2, 202.6), (258.4, 221.9), (255.5, 210.2)]), 1);
    }

    #[test]
    fn exact_lengths_are_each_their_own() {
        assert_eq!(count(&[(1024.0, 128.0), (1152.0, 128.0), (1280.0, 128.0), (1023.0, 128.0)]), 3);
        assert_eq!(count(&[(1021.4, 118.2), (1149.1, 119.6)]), 2);
        assert_eq!(count(&[(256.0, 256.0), (235.2, 221.9)]), 2);
        assert_eq!(count(&[(1024.0, 128.0), (1024.0, 144.0)]), 2);
    }

    #[test]
    fn sampled_lengths_do_not_chain() {
        let steps = (0..200).map(|step| (210.3 * 1.005_f64.powi(step), 201.3)).collect_vec();
        // The longest is 2.7 times the shortest, and a workload spans at most a factor of 1.42.
        assert!(count(&steps) >= 3);
    }
}
