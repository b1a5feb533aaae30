//! A ranking: the rivals of one model and workload, in order.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use itertools::Itertools;

use super::candidate::{Basis, Candidate, own_cautions};
use super::caution::Caution;
use super::options::Options;
use super::run::{Latency, Run};
use super::sweep::Sweep;
use super::words;
use crate::digest;
use crate::formats::Tags;
use crate::silver::loadtest::summaries::Summary;
use crate::table::{Text, Time};

/// Replies under this share of a rival's length are much shorter.
const LIKE_LENGTH_SHARE: f64 = 0.85;
/// What models and the tag `quantization` are called when they are not quantised.
const FULL_PRECISIONS: [&str; 7] = ["bf16", "bfloat16", "fp16", "f16", "float16", "fp32", "none"];

pub struct Ranking<'a> {
    pub model: Option<Text>,
    pub workload: Option<Text>,
    pub basis: Basis,
    /// In rank order, then those with no rank. At least one.
    pub candidates: Vec<Candidate<'a>>,
}

fn rivals_key(run: &Summary) -> (&Option<Text>, &Option<Text>) {
    (&run.model_family, &run.workload)
}

/// Equal for the runs of one ranking.
pub fn rivals_id(run: &Summary) -> Text {
    digest::short(&rivals_key(run)).into()
}

impl<'a> Ranking<'a> {
    /// Those with rivals first, and then those with the most runs.
    pub fn all(runs: &'a [Run], options: &Options) -> Vec<Self> {
        let commits = CommitOrder::of(runs);
        let mut rivals = BTreeMap::<_, BTreeMap<_, Vec<&Run>>>::new();
        for run in runs {
            let systems = rivals.entry(rivals_key(&run.summary)).or_default();
            systems.entry((&run.summary.system, &run.summary.system_id)).or_default().push(run);
        }
        let mut rankings = Vec::new();
        for systems in rivals.into_values() {
            let candidates = systems.into_values().map(|runs| candidate(runs, &commits, options));
            rankings.push(Self::new(candidates.collect(), options));
        }
        rankings.sort_by_cached_key(|ranking| (ranking.candidates.len() == 1, Reverse(ranking.n_runs())));
        rankings
    }

    fn new(candidates: Vec<Candidate<'a>>, options: &Options) -> Self {
        // The fastest systems finish a test soonest, so where most are too short, leaving those out would crown the slowest.
        let n_with_figures = candidates.iter().filter(|rival| rival.sweep.best().is_some()).count();
        let n_short = candidates.iter().filter(|rival| rival.sweep.is_provisional()).count();
        let ranks_short = 2 * n_short > n_with_figures;
        let needs_rate =
            candidates.iter().any(|rival| rival.lacks(Run::output_tok_s) && !rival.sweep.system().is_offline);
        let (mut ranked, unranked): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|rival| {
            let shares_a_figure = !(needs_rate && rival.lacks(Run::requests_per_s));
            rival.sweep.best().is_some() && shares_a_figure && (ranks_short || !rival.sweep.is_provisional())
        });

        let basis = basis_for(if ranked.is_empty() { &unranked } else { &ranked });
        let merit = |rival: &Candidate| rival.merit(basis).map_or(0.0, |merit| merit.mean);
        ranked.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        let among_rivals = cautions_among(&ranked, basis, options);
        for (place, (rival, cautions)) in ranked.iter_mut().zip(among_rivals).enumerate() {
            rival.rank = Some(place + 1);
            rival.cautions.extend(cautions);
            rival.cautions.sort_by_key(Caution::gravity);
        }
        ranked.extend(unranked);

        let any = ranked[0].sweep.system();
        let mut models = ranked.iter().map(|rival| &rival.sweep.system().model);
        let model = models.all_equal_value().unwrap_or(&any.model_family).clone();
        Self { model, workload: any.workload.clone(), basis, candidates: ranked }
    }

    pub fn ranked(&self) -> &[Candidate<'a>] {
        &self.candidates[..self.candidates.partition_point(|rival| rival.rank.is_some())]
    }

    pub fn unranked(&self) -> &[Candidate<'a>] {
        &self.candidates[self.ranked().len()..]
    }

    /// A workload is offline or it is not, so this holds for all rivals or for none.
    pub fn is_offline(&self) -> bool {
        self.candidates[0].sweep.system().is_offline
    }

    pub fn n_runs(&self) -> usize {
        self.candidates.iter().map(|rival| rival.sweep.runs.len()).sum()
    }

    pub fn title(&self) -> String {
        words::title(self.model.as_deref(), self.workload.as_deref())
    }

    /// The latencies to show beside a rate: those with a target, or else the medians that were measured.
    pub fn shown_latencies(&self, options: &Options) -> Vec<Latency> {
        if options.targets.limit_latency() && !self.is_offline() {
            return options.targets.latencies().map(|(latency, _)| latency).collect();
        }
        let runs = || self.candidates.iter().flat_map(|rival| &rival.sweep.runs);
        let medians = [Latency::TTFT_P50, Latency::TPOT_P50, Latency::E2E_P50].into_iter();
        medians.filter(|&latency| runs().any(|run| run.latency_ms(latency).is_some())).take(2).collect()
    }
}

/// Where a commit first appears: by time, and for want of one by its place among the files. Testing an old commit
/// again, as a baseline, does not make it the latest.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct FirstSeen {
    time: Option<Time>,
    place: usize,
}

/// By system, then commit.
struct CommitOrder<'a>(HashMap<&'a Text, HashMap<&'a Option<Text>, FirstSeen>>);

impl<'a> CommitOrder<'a> {
    fn of(runs: &'a [Run]) -> Self {
        let mut systems = HashMap::<_, HashMap<_, _>>::new();
        for (place, run) in runs.iter().enumerate() {
            let time = run.summary.started_at_utc;
            let commits = systems.entry(&run.summary.system_id).or_default();
            let seen = commits.entry(&run.summary.commit).or_insert(FirstSeen { time, place });
            seen.time = seen.time.into_iter().chain(time).min();
        }
        Self(systems)
    }

    fn first_seen(&self, run: &Summary) -> FirstSeen {
        self.0[&run.system_id][&run.commit]
    }

    fn latest(&self, run: &Summary) -> Option<&'a Option<Text>> {
        self.0[&run.system_id].iter().max_by_key(|(_, seen)| **seen).map(|(commit, _)| *commit)
    }
}

fn commit_in_words(commit: &Option<Text>) -> String {
    match commit {
        Some(commit) => format!("commit {}", words::name(commit)),
        None => "the untagged commit".into(),
    }
}

/// From the runs of one system and workload.
fn candidate<'a>(mut runs: Vec<&'a Run>, commits: &CommitOrder, options: &Options) -> Candidate<'a> {
    runs.sort_by_cached_key(|run| commits.first_seen(&run.summary));
    let by_commit = runs.chunk_by(|a, b| a.summary.commit == b.summary.commit);
    let mut earlier = by_commit.map(|runs| Sweep::new(runs.to_vec(), options)).collect_vec();
    let sweep = earlier.pop().expect("a system has a run");

    let mut cautions = own_cautions(&sweep, options);
    let (system, ranked) = (sweep.system(), commit_in_words(&sweep.system().commit));
    let time = commits.first_seen(system).time;
    let is_not_older = |other: &Sweep| {
        let other_time = commits.first_seen(other.system()).time;
        other_time.is_none() || other_time == time
    };
    if earlier.iter().any(is_not_older) {
        cautions.push(Caution::UndatedCommits { ranked });
    } else if let Some(latest) = commits.latest(system)
        && *latest != system.commit
    {
        cautions.push(Caution::OlderCommit { ranked, latest: commit_in_words(latest) });
    }
    Candidate { sweep, earlier, rank: None, cautions }
}

fn basis_for(rivals: &[Candidate]) -> Basis {
    let has_cost = |rival: &Candidate| match rival.sweep.best() {
        Some(best) => rival.sweep.usd_per_m_output_tokens(best).is_some(),
        None => rival.sweep.usd_per_hr.is_some(),
    };
    let lacks_rate = rivals.iter().any(|rival| rival.lacks(Run::requests_per_s));
    let are_gpus_counted = rivals.iter().all(|rival| rival.sweep.system().gpu_count.is_some());
    if lacks_rate && rivals.iter().any(|rival| rival.lacks(Run::output_tok_s)) {
        return Basis::Latency;
    }
    match (rivals.iter().all(has_cost), lacks_rate, are_gpus_counted) {
        (true, _, _) => Basis::Cost,
        (false, false, true) => Basis::RatePerGpu,
        (false, false, false) => Basis::Rate,
        (false, true, true) => Basis::OutputPerGpu,
        (false, true, false) => Basis::Output,
    }
}

/// For each of the ranked, the cautions that come from setting it beside the others.
fn cautions_among(ranked: &[Candidate], basis: Basis, options: &Options) -> Vec<Vec<Caution>> {
    let has_rivals = ranked.len() > 1;
    let precisions = ranked.iter().map(|rival| quantisation(rival.sweep.system())).collect_vec();
    let precisions_differ = !precisions.iter().all_equal();
    let gpu_models = ranked.iter().filter_map(|rival| rival.sweep.system().gpu_model.as_ref());
    let gpus_differ = !gpu_models.map(|gpu| gpu.to_lowercase()).all_equal();
    let gpus_count_alike = basis.is_per_gpu() || (basis == Basis::Cost && options.usd_per_gpu_hr.is_some());
    let is_any_priced = ranked.iter().any(|rival| rival.sweep.usd_per_hr.is_some());
    let with_lengths = ranked.iter().filter_map(|rival| Some((reply_tokens(rival)?, rival)));
    let longest = with_lengths.max_by(|a, b| a.0.total_cmp(&b.0));

    let mut all = Vec::new();
    for (place, rival) in ranked.iter().enumerate() {
        let system = rival.sweep.system();
        let mut cautions = Vec::new();
        if has_rivals && system.model.is_none() {
            cautions.push(Caution::UnknownModel);
        }
        if has_rivals && basis == Basis::Latency && system.max_concurrency.is_none() {
            cautions.push(Caution::UnknownBatch);
        }
        if let (Some(own), Some((most, other))) = (reply_tokens(rival), longest)
            && own < most * LIKE_LENGTH_SHARE
        {
            cautions.push(Caution::ShorterReplies { shorter_by: 1.0 - own / most, rival: other.sweep.name() });
        }
        if let Some(other) = close_rival(ranked, place, basis) {
            cautions.push(Caution::CloseCall { rival: other.sweep.name() });
        }
        if precisions_differ && precisions[place].is_some() {
            cautions.push(Caution::Quantised);
        }
        // An offline benchmark may well have run on no GPU at all.
        let needs_count =
            (has_rivals && basis.is_blind_to_size() && !system.is_offline) || options.usd_per_gpu_hr.is_some();
        if system.gpu_count.is_none() && needs_count {
            cautions.push(Caution::NoGpuCount);
        } else if is_any_priced && rival.sweep.usd_per_hr.is_none() {
            cautions.push(Caution::NoPrice);
        }
        if gpus_differ && gpus_count_alike {
            cautions.push(Caution::OtherGpus);
        }
        all.push(cautions);
    }
    all
}

/// For the leader, any rival that is too close to call. For another, the leader or a neighbour.
fn close_rival<'r, 'a>(ranked: &'r [Candidate<'a>], place: usize, basis: Basis) -> Option<&'r Candidate<'a>> {
    let is_close = |other: &&Candidate<'a>| ranked[place].is_close_to(other, basis);
    if place == 0 {
        return ranked[1..].iter().find(is_close);
    }
    [0, place - 1, place + 1].into_iter().filter_map(|other| ranked.get(other)).find(is_close)
}

fn reply_tokens(rival: &Candidate) -> Option<f64> {
    rival.sweep.best()?.mean(|run| run.summary.output_tokens_mean)
}

/// From the ending of its model's name, or else its tag. `None` at full precision.
fn quantisation(system: &Summary) -> Option<String> {
    let ending = match (&system.model, &system.model_family) {
        (Some(model), Some(family)) => model.get(family.len() + 1..).map(String::from),
        _ => None,
    };
    let tag = serde_json::from_str::<Tags>(&system.tags).ok().and_then(|mut tags| tags.remove("quantization"));
    let mut precisions = ending.into_iter().chain(tag).map(|precision| precision.to_lowercase());
    precisions.find(|precision| !FULL_PRECISIONS.contains(&precision.as_str()))
}
