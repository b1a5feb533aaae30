//! The sentences that end a ranking: what to deploy, how sure that is, and what to measure next.

use std::cmp::Ordering;

use itertools::Itertools;

use super::candidate::{Basis, Candidate, Fleet};
use super::caution::Caution;
use super::load_point::{LoadPoint, Unsteady, Verdict};
use super::options::Options;
use super::ranking::Ranking;
use super::sweep::{self, Status};
use super::{offline, words};
use crate::text::{count, number};

/// The cautions list the rest.
const OBJECTIONS_SAID: usize = 2;
const STEPS_SAID: usize = 2;
const NAMES_SAID: usize = 4;

pub struct Decision {
    /// The outcome in a few words.
    pub gist: String,
    pub advice: String,
    pub confidence: Option<String>,
    pub next_step: Option<String>,
}

impl Decision {
    pub fn of(ranking: &Ranking, options: &Options) -> Self {
        let Some(chosen) = choose(ranking, options) else { return without_a_winner(ranking, options) };
        let best = chosen.sweep.best().expect("a ranked system has a best point");
        let choice = Choice { ranking, options, chosen, best };
        if ranking.is_offline() {
            return offline::decision(ranking, best, choice.confidence(None), options);
        }
        let challenge = choice.challenge();
        let steps = choice.steps(challenge.as_ref());
        Self {
            gist: choice.gist(challenge.as_ref()),
            advice: choice.advice(),
            confidence: Some(choice.confidence(challenge.as_ref())),
            next_step: if steps.is_empty() { None } else { Some(format!("Next, {}.", steps.join("; then "))) },
        }
    }

    pub fn text(&self) -> String {
        [&self.advice].into_iter().chain(&self.confidence).chain(&self.next_step).join(" ")
    }
}

/// The leader, unless the demand leaves so much of its replicas idle that a rival serves it with less.
pub fn choose<'r, 'a>(ranking: &'r Ranking<'a>, options: &Options) -> Option<&'r Candidate<'a>> {
    let outlay = |rival: &Candidate| {
        let fleet = Fleet::of(&rival.sweep, options)?;
        match ranking.basis {
            Basis::Cost => fleet.usd_per_month.map(|usd| (usd * 100.0).round() as i64),
            Basis::RatePerGpu | Basis::OutputPerGpu => fleet.gpus,
            Basis::Rate | Basis::Output | Basis::Latency => None,
        }
    };
    if ranking.ranked().iter().any(|rival| outlay(rival).is_none()) {
        return ranking.ranked().first();
    }
    ranking.ranked().iter().min_by_key(|rival| outlay(rival))
}

fn without_a_winner(ranking: &Ranking, options: &Options) -> Decision {
    let sweeps = || ranking.candidates.iter().map(|rival| &rival.sweep);
    let misses = sweeps().filter_map(|sweep| Some((sweep, sweep.nearest_miss()?)));
    let unjudged = sweeps().find_map(|sweep| sweep.unjudged());
    if let Some((sweep, (point, _))) = misses.min_by(|(_, a), (_, b)| a.1.total_cmp(&b.1)) {
        let verb = if options.targets.limit_latency() { "holds" } else { "meets" };
        let which = if unjudged.is_some() { "that can be judged " } else { "" };
        return Decision {
            gist: format!("no system {which}{verb} the targets."),
            advice: format!("No system {which}{verb} the targets at any tested load."),
            confidence: Some(format!("The nearest is {}: {}.", sweep.name(), sweep::at(point))),
            next_step: Some(format!("Next, test {} at lower loads, or loosen that target.", sweep.name())),
        };
    }
    let (advice, next_step) = match unjudged {
        Some(point @ LoadPoint { verdict: Verdict::Lacks(_), .. }) => (
            format!("No system can be judged: {}.", point.reason().unwrap_or_default()),
            "Next, have the harness report that figure, or set the target on one that it does report.",
        ),
        Some(_) => {
            ("No system can be judged: the files give no achieved rate.".into(), "Next, land each run's summary.")
        }
        None => (
            "No system has a load at which all runs were sound.".into(),
            "Next, fix what made them fail, and test again.",
        ),
    };
    Decision { gist: "no system can be ranked.".into(), advice, confidence: None, next_step: Some(next_step.into()) }
}

/// A rival that further measurement could put first.
struct Challenge {
    objection: String,
    remedy: String,
}

struct Choice<'r, 'a> {
    ranking: &'r Ranking<'a>,
    options: &'r Options,
    chosen: &'r Candidate<'a>,
    best: &'r LoadPoint<'a>,
}

impl<'a> Choice<'_, 'a> {
    fn rivals(&self) -> impl Iterator<Item = &Candidate<'a>> {
        self.ranking.candidates.iter().filter(|rival| !std::ptr::eq(*rival, self.chosen))
    }

    fn gist(&self, challenge: Option<&Challenge>) -> String {
        let sweep = &self.chosen.sweep;
        let mut parts = vec![format!("{} at {}", sweep.name(), self.best.achieved_in_words())];
        if let Some(gpus) = Fleet::of(sweep, self.options).and_then(|fleet| fleet.gpus) {
            parts.push(format!("{} needed", count(gpus as u64, "GPU")));
        }
        if sweep.is_provisional() {
            parts.push("but too short to judge".into());
        } else if let Some(rival) = self.close_rival() {
            parts.push(format!("but too close to call against {rival}"));
        } else if let Some(challenge) = challenge {
            parts.push(format!("but {}", challenge.objection));
        } else if self.ranking.candidates.len() == 1 {
            parts.push("with no rival".into());
        }
        format!("{}.", parts.join(", "))
    }

    fn advice(&self) -> String {
        let sweep = &self.chosen.sweep;
        let (name, rate) = (sweep.name(), self.best.achieved_in_words());
        let has_rivals = self.ranking.candidates.len() > 1;
        let on_gpus = sweep.system().gpu_count.map(|gpus| format!(" on {}", count(gpus as u64, "GPU")));
        let served = format!("{rate}{}", on_gpus.unwrap_or_default());
        let opening = if sweep.is_provisional() {
            let leads = if has_rivals { "leads with" } else { "reached" };
            format!("Too short to judge. Provisionally, {name} {leads} {served}{}", self.latency())
        } else if self.options.targets.limit_latency() {
            let at_least = if sweep.may_go_higher() { "at least " } else { "" };
            let is_blind_to_size = self.ranking.basis.is_blind_to_size() && self.ranking.ranked().len() > 1;
            let deploy = if is_blind_to_size { "For the most from one replica, deploy" } else { "Deploy" };
            format!("{deploy} {name}: it holds {at_least}{served}")
        } else if has_rivals {
            format!("For throughput alone, deploy {name}: it peaks at {served}{}", self.latency())
        } else {
            format!("{name} peaks at {served}{}", self.latency())
        };
        let per_token = sweep.usd_per_m_output_tokens(self.best);
        let per_token = per_token.map(|usd| format!(", for {} a million output tokens", words::dollars(usd)));
        format!("{opening}{}.{}", per_token.unwrap_or_default(), self.fleet().unwrap_or_default())
    }

    fn latency(&self) -> String {
        let mut latencies = Vec::new();
        for latency in self.ranking.shown_latencies(self.options) {
            if let Some(ms) = self.best.latency_ms(latency) {
                latencies.push(format!("a {} of {}", latency.in_words(), words::time(ms)));
            }
        }
        if latencies.is_empty() { String::new() } else { format!(", with {}", words::listed(&latencies)) }
    }

    fn fleet(&self) -> Option<String> {
        let demand = number(self.options.demand_requests_per_s?);
        let Some(fleet) = Fleet::of(&self.chosen.sweep, self.options) else {
            return Some(" Its files give no rate of requests, so the demand cannot be sized.".into());
        };
        let replicas = count(fleet.replicas as u64, "replica");
        let size = match fleet.gpus {
            Some(gpus) if gpus == fleet.replicas => count(gpus as u64, "GPU"),
            Some(gpus) => format!("{} ({replicas})", count(gpus as u64, "GPU")),
            None => replicas,
        };
        let cost = fleet.usd_per_month.map(|usd| format!(", at {} a month", words::dollars(usd)));
        Some(format!(" A demand of {demand} requests/s takes {size}{}.", cost.unwrap_or_default()))
    }

    fn confidence(&self, challenge: Option<&Challenge>) -> String {
        let margin = self.margin();
        if self.chosen.sweep.is_provisional() {
            return format!("{margin}.");
        }
        let mut doubts = challenge.iter().map(|challenge| challenge.objection.clone()).collect_vec();
        let own = self.weighty_cautions().filter_map(Caution::objection).take(OBJECTIONS_SAID - doubts.len());
        let own = own.collect_vec();
        if !own.is_empty() {
            doubts.push(format!("{} {}", self.chosen.sweep.name(), own.join(", and ")));
        }
        if doubts.is_empty() {
            return format!("{margin}.");
        }
        let has_clear_lead = self.ranking.ranked().len() > 1 && self.close_rival().is_none();
        format!("{margin}. {} {}.", if has_clear_lead { "But" } else { "Also," }, doubts.join(", and "))
    }

    /// A peak is found by offering more than a system can take, so there falling behind is no objection.
    fn weighty_cautions(&self) -> impl Iterator<Item = &Caution> {
        let is_peak = !self.options.targets.limit_latency();
        let is_expected = move |caution: &Caution| is_peak && *caution == Caution::NoSteadyState(Unsteady::FellBehind);
        self.chosen.cautions.iter().filter(move |caution| !is_expected(caution))
    }

    fn close_rival(&self) -> Option<&str> {
        self.chosen.cautions.iter().find_map(|caution| match caution {
            Caution::CloseCall { rival } => Some(rival.as_str()),
            _ => None,
        })
    }

    /// How far ahead it is.
    fn margin(&self) -> String {
        let (basis, ranked) = (self.ranking.basis, self.ranking.ranked());
        if self.chosen.rank != Some(1) {
            let leader = ranked[0].sweep.name();
            let outlay = if basis == Basis::Cost { "costs more a month" } else { "takes more GPUs" };
            return format!("At this demand {leader} {outlay}, though it ranks first when kept busy");
        }
        if let Some(rival) = self.close_rival() {
            return format!("It is too close to call against {rival}");
        }
        let Some(second) = ranked.get(1) else {
            let has_rivals = self.ranking.candidates.len() > 1;
            return if has_rivals { "No rival could be ranked" } else { "It has no rival on this workload" }.into();
        };
        let merit = |rival: &Candidate| rival.merit(basis).map_or(f64::NAN, |merit| merit.mean);
        let lead = merit(self.chosen) / merit(second);
        let serves = if self.ranking.is_offline() { "reaches" } else { "serves" };
        let behind = match basis {
            Basis::Cost if self.chosen.sweep.usd_per_hr == Some(0.0) => "costs more".into(),
            Basis::Cost => format!("costs {} more a token", words::whole_percent(lead - 1.0)),
            Basis::RatePerGpu | Basis::OutputPerGpu => {
                format!("{serves} {} less a GPU", words::whole_percent(1.0 - 1.0 / lead))
            }
            Basis::Rate | Basis::Output => format!("{serves} {} less", words::whole_percent(1.0 - 1.0 / lead)),
            Basis::Latency => format!("takes {} longer", words::whole_percent(lead - 1.0)),
        };
        let are_repeated = self.chosen.n_repeats() > 1 && second.n_repeats() > 1;
        let beyond_noise = if are_repeated { ", and their repeats do not overlap" } else { "" };
        format!("The runner-up, {}, {behind}{beyond_noise}", second.sweep.name())
    }

    fn challenge(&self) -> Option<Challenge> {
        let basis = self.ranking.basis;
        let to_beat = self.ranking.ranked()[0].merit(basis)?.mean;
        for rival in self.rivals() {
            let Some(burst) = rival.sweep.best_burst() else { continue };
            let is_ahead = match rival.merit_at(burst, basis) {
                Some(merit) => merit.mean > to_beat,
                None => burst.achieved().zip(self.best.achieved()).is_some_and(|(theirs, ours)| theirs > ours),
            };
            if is_ahead {
                return Some(Challenge {
                    objection: format!("{} did better in a run too short to count", rival.sweep.name()),
                    remedy: Caution::TooShort.remedy(&rival.sweep.name(), burst.load_in_words())?,
                });
            }
        }
        if let Some(rival) = self.rivals().find(|rival| rival.rank.is_none() && rival.sweep.unjudged().is_some()) {
            return Some(Challenge {
                objection: format!("{} could not be judged", rival.sweep.name()),
                remedy: format!("run {} again, with all the targeted figures reported", rival.sweep.name()),
            });
        }
        let ranked = self.ranking.ranked();
        let gpu_counts = || ranked.iter().map(|rival| rival.sweep.system().gpu_count);
        if ranked.len() > 1 && basis.is_blind_to_size() && gpu_counts().any(|gpus| gpus.is_none()) {
            return Some(Challenge {
                objection: "the rivals may not use equally many GPUs".into(),
                remedy: Caution::NoGpuCount.remedy(&self.chosen.sweep.name(), self.best.load_in_words())?,
            });
        }
        let untested = ranked.iter().filter(|rival| rival.sweep.may_go_higher()).collect_vec();
        let names = untested.iter().map(|rival| rival.sweep.name()).collect_vec();
        match untested.as_slice() {
            [] => None,
            [only] if std::ptr::eq(*only, self.chosen) => None,
            [only] => Some(Challenge {
                objection: format!("{} was not tested to its limit", names[0]),
                remedy: Caution::MayGoHigher.remedy(&names[0], only.sweep.best()?.load_in_words())?,
            }),
            all if all.len() == ranked.len() && all.len() > NAMES_SAID => Some(Challenge {
                objection: "no system was tested to its limit".into(),
                remedy: "test the leaders at higher loads".into(),
            }),
            _ => Some(Challenge {
                objection: format!("{} were not tested to their limits", words::listed(&names)),
                remedy: "test those at higher loads".into(),
            }),
        }
    }

    /// What would settle most, first.
    fn steps(&self, challenge: Option<&Challenge>) -> Vec<String> {
        let sweep = &self.chosen.sweep;
        let (name, load) = (sweep.name(), self.best.load_in_words());
        if sweep.is_provisional() && self.ranking.ranked().len() > 1 {
            return vec!["run each system for a few minutes at each load".into()];
        }
        let mut steps = challenge.iter().map(|challenge| challenge.remedy.clone()).collect_vec();
        for caution in self.weighty_cautions() {
            if *caution == Caution::NoSteadyState(Unsteady::FellBehind) {
                steps.push(format!("offer {name} a steady {} for ten minutes", self.best.achieved_in_words()));
            } else if *caution != Caution::MayGoHigher || challenge.is_none() {
                steps.extend(caution.remedy(&name, load));
            }
        }
        if let (Status::Found, Some(higher)) = (sweep.status, sweep.failure(Ordering::Greater)) {
            steps.push(format!("test {name} between {load} and {}", higher.load_in_words()));
        }
        let mut steps = steps.into_iter().unique().collect_vec();
        if !self.options.targets.limit_latency() && !sweep.is_provisional() {
            steps.truncate(STEPS_SAID - 1);
            steps.push("set a latency target with --slo or [slo]".into());
        }
        steps.truncate(STEPS_SAID);
        steps
    }
}
