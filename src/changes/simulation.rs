//! Error rates on made-up histories. `docs/methods/changes.md` has what `cargo test changes::simulation -- --nocapture` prints.

use std::ops::Range;

use fastrand::Rng;
use itertools::Itertools;
use smol_str::ToSmolStr;

use super::change::Change;
use super::find::{MIN_CHANGE, Timeline};
use super::history::{History, Load, Observation, Place};
use crate::measure::{Kind, Metric};
use crate::plan::run::Latency;
use crate::stats::simulated::{normal, repeats};
use crate::table::{Text, Time};

const TPOT: Metric = Metric::Latency(Latency::TPOT_P50);
const METRICS: [Metric; 3] = [Metric::Latency(Latency::TTFT_P50), TPOT, Metric::OutputRate];

#[derive(Clone, Debug)]
struct Case {
    nights: usize,
    loads: usize,
    /// Of each figure, independently.
    noise: f64,
    /// Of all figures of a night together, as when the machine is busy.
    night_noise: f64,
    /// TPOT is this much higher on these nights.
    slowdowns: Vec<(Range<usize>, f64)>,
    slowed_loads: Range<usize>,
}

fn flat(noise: f64) -> Case {
    Case { nights: 30, loads: 3, noise, night_noise: 0.0, slowdowns: Vec::new(), slowed_loads: 0..3 }
}

fn history(case: &Case, rng: &mut Rng) -> History {
    let mut observations = Vec::new();
    for night in 0..case.nights {
        let shared = case.night_noise * normal(rng);
        let slowdowns = case.slowdowns.iter().filter(|(nights, _)| nights.contains(&night));
        let slowdown: f64 = slowdowns.map(|(_, size)| size.ln_1p()).sum();
        for load in 0..case.loads {
            let level = |metric: Metric| {
                let is_slowed = metric == TPOT && case.slowed_loads.contains(&load);
                Some(load as f64 + shared + case.noise * normal(rng) + if is_slowed { slowdown } else { 0.0 })
            };
            let time = Time::from_timestamp(night as i64 * 86_400, 0);
            let (place, level_sums) = (Place::at(&Text::default(), None), METRICS.map(level).to_vec());
            observations.push(Observation { load, commit: None, time, place, n: 1, level_sums, is_sound: true });
        }
    }
    History {
        kind: Kind::LoadTest,
        model: None,
        system: Text::default(),
        system_id: Text::default(),
        workload: None,
        metrics: METRICS.to_vec(),
        loads: (0..case.loads).map(|load| Load { name: Some(load.to_smolstr()), harness: None }).collect(),
        observations,
    }
}

/// The share of histories whose changes pass a test. Each gets a night that is at least 7 from either end.
fn share(name: &str, case: impl Fn(usize) -> Case, passes: impl Fn(&[Change], usize) -> bool) -> f64 {
    let mut rng = Rng::with_seed(17);
    let n = (repeats() as usize * 30 / case(7).nights).max(20);
    let mut n_passed = 0;
    for _ in 0..n {
        let night = rng.usize(7..=23);
        let history = history(&case(night), &mut rng);
        n_passed += usize::from(passes(&Timeline::of(&history, MIN_CHANGE.default).changes, night));
    }
    let share = n_passed as f64 / n as f64;
    println!("{:5.1}% of {n} histories: {name}", share * 100.0);
    share
}

fn alarms(name: &str, case: impl Fn(usize) -> Case) -> f64 {
    share(name, case, |changes, _| !changes.is_empty())
}

/// The nights of TPOT's changes.
fn nights_of(changes: &[Change]) -> Vec<usize> {
    changes.iter().filter(|change| change.metric == TPOT).map(Change::first_after).collect()
}

fn step(noise: f64) -> impl Fn(usize) -> Case {
    move |night| Case { slowdowns: vec![(night..30, 0.06)], ..flat(noise) }
}

#[test]
fn flat_histories_seldom_raise_an_alarm() {
    for noise in [0.015, 0.03, 0.1] {
        assert!(alarms(&format!("flat, noise {noise}"), |_| flat(noise)) < 0.05);
    }
    assert!(alarms("flat, and 5% noise of whole nights", |_| Case { night_noise: 0.05, ..flat(0.03) }) < 0.05);
    assert!(alarms("flat, 8 nights", |_| Case { nights: 8, ..flat(0.1) }) < 0.05);
    assert!(alarms("flat, one load", |_| Case { loads: 1, ..flat(0.1) }) < 0.05);
}

#[test]
fn one_bad_night_is_no_step() {
    for size in [0.08, 0.5] {
        let case = |night: usize| Case { slowdowns: vec![(night..night + 1, size)], ..flat(0.03) };
        assert!(alarms(&format!("one night {size} slower"), case) < 0.05);
    }
    assert!(alarms("the last night 50% slower", |_| Case { slowdowns: vec![(29..30, 0.5)], ..flat(0.03) }) < 0.05);
}

#[test]
fn a_small_step_is_found_on_its_night() {
    assert!(share("6% step, 1.5% noise, exact", step(0.015), |changes, night| nights_of(changes) == [night]) >= 0.95);
    let is_near =
        |changes: &[Change], night: usize| matches!(nights_of(changes)[..], [found] if found.abs_diff(night) <= 1);
    assert!(share("6% step, 3% noise, within one night", step(0.03), is_near) >= 0.95);
}

#[test]
fn its_size_and_its_doubt_cover_the_truth() {
    let of_tpot = |changes: &[Change]| changes.iter().position(|change| change.metric == TPOT);
    let holds_size = |changes: &[Change], _| {
        of_tpot(changes).and_then(|at| changes[at].interval).is_some_and(|(low, high)| (low..high).contains(&0.06))
    };
    assert!(share("6% step, 3% noise, size in the interval", step(0.03), holds_size) > 0.9);
    let holds_night =
        |changes: &[Change], night| of_tpot(changes).is_some_and(|at| changes[at].plausible.contains(&night));
    assert!(share("6% step, 3% noise, night in the range", step(0.03), holds_night) > 0.95);
}

#[test]
fn two_steps_are_both_found_and_the_second_may_undo_the_first() {
    let twice = |_| Case { slowdowns: vec![(10..30, 0.06), (20..30, 0.06)], ..flat(0.015) };
    assert!(share("two 6% steps, 1.5% noise", twice, |changes, _| nights_of(changes) == [10, 20]) >= 0.95);
    let undone = |_| Case { slowdowns: vec![(10..20, 0.06)], ..flat(0.015) };
    let is_recovered = |changes: &[Change], _| {
        nights_of(changes) == [10, 20] && changes.iter().any(|change| change.recovered_at == Some(20))
    };
    assert!(share("a 6% step and its undoing, 1.5% noise", undone, is_recovered) >= 0.95);
}

#[test]
fn a_step_at_one_load_is_laid_at_that_load() {
    let case = |night| Case { slowdowns: vec![(night..30, 0.15)], slowed_loads: 2..3, ..flat(0.03) };
    let is_there =
        |changes: &[Change], night: usize| match changes.iter().filter(|change| change.metric == TPOT).exactly_one() {
            Ok(change) => {
                change.first_after().abs_diff(night) <= 1 && change.loads.iter().map(|shift| shift.load).eq([2])
            }
            Err(_) => false,
        };
    assert!(share("15% step at one load, 3% noise", case, is_there) > 0.9);
}

#[test]
fn a_long_flat_history_is_no_more_alarming() {
    let long = |_| Case { nights: 300, ..flat(0.05) };
    assert!(alarms("flat, 300 nights", long) < 0.05);
}

#[test]
fn a_load_that_is_added_after_a_step_is_no_second_step() {
    let mut history = history(&Case { slowdowns: vec![(10..30, 0.3)], ..flat(0.01) }, &mut Rng::with_seed(1));
    let day_20 = Time::from_timestamp(20 * 86_400, 0);
    history.observations.retain(|one| one.load < 2 || one.time >= day_20);
    assert_eq!(nights_of(&Timeline::of(&history, MIN_CHANGE.default).changes), [10]);
}
