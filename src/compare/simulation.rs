//! The error rates of whole calls, on made-up runs. `docs/ci.md` has what `cargo test simulation -- --nocapture` prints.

use std::sync::Arc;

use fastrand::Rng;
use smol_str::ToSmolStr;

use super::kinds::LOAD_TEST;
use super::measurement::{Lengths, Measurement, Reading, Role};
use super::{Rules, Side, Verdict, compare};

#[derive(Clone, Copy, Debug)]
struct Case {
    runs: [usize; 2],
    loads: usize,
    /// Of each figure from run to run, independently, which is the worst case for false alarms.
    noise: f64,
    /// Of NEW's median TTFT at the first load. Every other figure stays as it was.
    slowdown: f64,
    /// The chance that a request fails, on both sides.
    failures: f64,
}

const EQUAL: Case = Case { runs: [5, 5], loads: 1, noise: 0.03, slowdown: 0.0, failures: 0.0 };
const REQUESTS: i64 = 200;

fn normal(rng: &mut Rng) -> f64 {
    (-2.0 * (1.0 - rng.f64()).ln()).sqrt() * (std::f64::consts::TAU * rng.f64()).cos()
}

fn run(case: Case, load: usize, slowdown: f64, rng: &mut Rng) -> Measurement {
    let readings = LOAD_TEST.metrics.iter().map(|metric| match metric.role {
        Role::Decides => {
            let factor = if metric.name == "ttft_ms_p50" && load == 0 { 1.0 + slowdown } else { 1.0 };
            Reading::Figure(100.0 * factor * (case.noise * normal(rng)).exp())
        }
        Role::Failures if case.failures > 0.0 => {
            let failed = (0..REQUESTS).filter(|_| rng.f64() < case.failures).count() as i64;
            Reading::share(Some(failed), Some(REQUESTS - failed))
        }
        _ => Reading::Unknown,
    });
    let readings = readings.collect();
    let facets = Arc::new([("max_concurrency".into(), load.to_smolstr())].into());
    Measurement { kind: &LOAD_TEST, id: rng.u64(..), facets, lengths: Lengths::default(), readings }
}

/// The share of calls that say `regressed`. `BENCHLAKE_TEST_CALLS` raises their number, for steadier figures.
fn alarms(case: Case) -> f64 {
    let calls = std::env::var("BENCHLAKE_TEST_CALLS").map_or(200, |calls| calls.parse().unwrap());
    let rules = Rules { threshold: 0.05, metrics: Vec::new(), min_delivered_share: 0.9, max_failed_share: 0.05 };
    let (mut rng, files) = (Rng::with_seed(5), Side::Files("runs".into()));
    let alarms = (0..calls).filter(|_| {
        let [base, new]: [Vec<_>; 2] = [(case.runs[0], 0.0), (case.runs[1], case.slowdown)].map(|(runs, slowdown)| {
            (0..case.loads * runs).map(|at| run(case, at / runs, slowdown, &mut rng)).collect()
        });
        compare([&files; 2], [&base, &new], &rules).verdict == Verdict::Regressed
    });
    let share = alarms.count() as f64 / f64::from(calls);
    println!("{:5.1}% of {calls} calls: {case:?}", share * 100.0);
    share
}

#[test]
fn equal_systems_seldom_raise_an_alarm() {
    let noisy = Case { noise: 0.25, loads: 4, ..EQUAL };
    let cases = [
        EQUAL,
        Case { loads: 20, ..EQUAL },
        Case { loads: 20, ..noisy },
        Case { runs: [2, 2], ..noisy },
        Case { runs: [10, 1], ..noisy },
        Case { loads: 4, failures: 0.02, ..EQUAL },
        Case { runs: [1, 1], loads: 20, ..EQUAL },
    ];
    for case in cases {
        assert!(alarms(case) < 0.05, "{case:?}");
    }
}

#[test]
fn a_slowdown_of_one_metric_at_one_load_is_found() {
    for loads in [1, 6, 12] {
        assert!(alarms(Case { loads, slowdown: 0.15, ..EQUAL }) > 0.9, "{loads} loads");
    }
}

#[test]
fn fewer_runs_find_larger_slowdowns() {
    for (runs, slowdown) in [([3, 3], 0.2), ([10, 1], 0.2), ([2, 2], 0.5), ([1, 1], 0.3)] {
        assert!(alarms(Case { runs, slowdown, ..EQUAL }) > 0.85, "{runs:?}");
    }
}
