//! The error rates of whole calls, on made-up runs.
//! `docs/methods/compare.md` has what `cargo test compare::simulation -- --nocapture` prints.

use fastrand::Rng;
use itertools::Itertools;
use smol_str::ToSmolStr;

use super::judge::judge;
use super::measurement::{Load, Measurement, Reading, Traffic};
use super::pair::Pair;
use super::rules::Rules;
use super::sides::Sides;
use super::verdict::Verdict;
use crate::measure::{Kind, Metric};
use crate::plan::run::Latency;
use crate::plan::targets::{Figure, Target};
use crate::stats::simulated::{normal, repeats};

const TTFT: Metric = Metric::Latency(Latency::TTFT_P50);
const TPOT: Metric = Metric::Latency(Latency::TPOT_P50);
const TAIL: Metric = Metric::Latency(Latency::TTFT_P99);
const TYPICAL: f64 = 100.0;
const REQUESTS: i64 = 200;

#[derive(Clone, Copy, Debug)]
struct Case {
    runs: [usize; 2],
    loads: usize,
    /// Of each figure from run to run, independently, which is the worst case for false alarms.
    noise: f64,
    /// With it, both sides run the same seeds, and a seed moves all its figures by about this much.
    seed_noise: Option<f64>,
    /// The target for p99 TTFT, over its true value in BASE.
    target: Option<f64>,
    /// Of NEW at the first load: of p99 TTFT if there is a target, and else of median TTFT.
    slowdown: f64,
    /// Of NEW's TPOT and throughput, at every load.
    gain: f64,
    /// The chance that a request fails, on both sides.
    failures: f64,
}

const EQUAL: Case = Case {
    runs: [5, 5],
    loads: 1,
    noise: 0.03,
    seed_noise: None,
    target: None,
    slowdown: 0.0,
    gain: 0.0,
    failures: 0.0,
};
const NOISY: Case = Case { noise: 0.25, loads: 4, ..EQUAL };

fn factor(noise: f64, rng: &mut Rng) -> f64 {
    (noise * normal(rng)).exp()
}

/// `luck` is what its seed does to each figure.
fn run(case: Case, seed: usize, luck: f64, rng: &mut Rng) -> Measurement {
    let slowed = if case.target.is_some() { TAIL } else { TTFT };
    let mut readings = Vec::new();
    for (metric, gained) in [(TTFT, 1.0), (TPOT, 1.0 - case.gain), (Metric::OutputRate, 1.0 + case.gain), (TAIL, 1.0)] {
        let slowdown = if metric == slowed { case.slowdown } else { 0.0 };
        if metric != TAIL || case.target.is_some() {
            let value = TYPICAL * gained * (1.0 + slowdown) * luck * factor(case.noise, rng);
            readings.push((metric, Reading::Figure(value)));
        }
    }
    if case.failures > 0.0 {
        let failed = (0..REQUESTS).filter(|_| rng.f64() < case.failures).count() as i64;
        readings.push((Metric::FailedShare, Reading::share(failed, REQUESTS - failed).unwrap()));
    }
    let traffic = case.seed_noise.map(|_| Box::new(Traffic { seed: Some(seed.to_smolstr()), ..Traffic::default() }));
    let (origin, load) = (Default::default(), Load::default());
    Measurement { kind: Kind::LoadTest, id: 0, origin, started_at: None, source_line: None, load, traffic, readings }
}

fn is_alarm(case: Case, rules: &Rules, rng: &mut Rng) -> bool {
    let seeds = case.runs[0].max(case.runs[1]);
    let luck = (0..seeds).map(|_| factor(case.seed_noise.unwrap_or(0.0), rng)).collect_vec();
    let mut loads = Vec::new();
    for load in 0..case.loads {
        let base = Case { slowdown: 0.0, gain: 0.0, ..case };
        let new = if load == 0 { case } else { Case { slowdown: 0.0, ..case } };
        loads.push(Sides {
            base: (0..case.runs[0]).map(|seed| run(base, seed, luck[seed], rng)).collect_vec(),
            new: (0..case.runs[1]).map(|seed| run(new, seed, luck[seed], rng)).collect_vec(),
        });
    }
    let pairs =
        loads.iter().map(|runs| Pair::new(Kind::LoadTest, runs.map(|side| side.iter().collect()))).collect_vec();
    judge(&pairs, rules).iter().any(|pair| pair.verdict == Verdict::Regressed)
}

/// The share of calls that say `regressed`.
fn alarms(case: Case) -> f64 {
    let calls = repeats();
    let target = |times: f64| Target { figure: Figure::Latency(Latency::TTFT_P99), limit: TYPICAL * times };
    let rules = Rules {
        threshold: 0.05,
        metrics: Vec::new(),
        targets: case.target.map(target).into_iter().collect(),
        allows_missing: false,
        min_delivered_share: 0.9,
        max_failed_share: 0.05,
    };
    let mut rng = Rng::with_seed(5);
    let share = (0..calls).filter(|_| is_alarm(case, &rules, &mut rng)).count() as f64 / f64::from(calls);
    println!("{:5.1}% of {calls} calls: {case:?}", share * 100.0);
    share
}

#[track_caller]
fn assert_seldom_alarmed(cases: &[Case]) {
    for &case in cases {
        assert!(alarms(case) < 0.05, "{case:?}");
    }
}

#[test]
fn equal_systems_seldom_raise_an_alarm() {
    assert_seldom_alarmed(&[
        EQUAL,
        Case { loads: 20, ..NOISY },
        Case { runs: [2, 2], ..NOISY },
        Case { runs: [10, 1], ..NOISY },
        Case { loads: 4, failures: 0.02, ..EQUAL },
        Case { runs: [1, 1], loads: 20, ..EQUAL },
    ]);
}

#[test]
fn nor_do_they_when_paired_by_seed() {
    let paired = Case { runs: [3, 3], ..NOISY };
    assert_seldom_alarmed(&[Case { seed_noise: Some(0.0), ..paired }, Case { seed_noise: Some(0.25), ..paired }]);
}

#[test]
fn nor_do_they_close_to_a_target() {
    let close = Case { target: Some(1.1), ..NOISY };
    assert_seldom_alarmed(&[close, Case { runs: [3, 3], seed_noise: Some(0.25), ..close }]);
}

#[test]
fn gains_elsewhere_raise_no_alarm() {
    assert_seldom_alarmed(&[Case { loads: 8, noise: 0.1, gain: 0.5, ..EQUAL }]);
}

#[test]
fn a_slowdown_of_one_metric_at_one_load_is_found() {
    for loads in [1, 12] {
        assert!(alarms(Case { loads, slowdown: 0.15, ..EQUAL }) > 0.9, "{loads} loads");
    }
}

#[test]
fn fewer_runs_find_larger_slowdowns() {
    for (runs, slowdown) in [([3, 3], 0.2), ([10, 1], 0.2), ([2, 2], 0.5), ([1, 1], 0.3)] {
        assert!(alarms(Case { runs, slowdown, ..EQUAL }) > 0.85, "{runs:?}");
    }
}

#[test]
fn pairing_sees_through_the_seeds_and_costs_little_without_them() {
    assert!(alarms(Case { seed_noise: Some(0.25), slowdown: 0.15, ..EQUAL }) > 0.85);
    assert!(alarms(Case { runs: [3, 3], seed_noise: Some(0.0), slowdown: 0.2, ..EQUAL }) > 0.85);
}

#[test]
fn a_tail_that_passes_its_target_is_found() {
    assert!(alarms(Case { loads: 4, noise: 0.1, target: Some(1.5), slowdown: 1.0, ..EQUAL }) > 0.9);
}
