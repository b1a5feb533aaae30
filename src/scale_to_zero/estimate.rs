//! One system under one traffic: at the given idle timeout, and at the cheapest that keeps enough requests warm.

use serde::Serialize;

use super::SECONDS_A_DAY;
use super::model::{FULL_EFFORT, outcome};
use super::systems::{Lack, System};
use super::traffic::Traffic;
use crate::measure::Kind;
use crate::stats::Sample;
use crate::table::Text;

/// The search plays the traffic at 18 timeouts, and so with fewer boots.
const SEARCH_EFFORT: usize = FULL_EFFORT / 8;

pub struct Question {
    pub traffic: Traffic,
    pub idle_s: f64,
    pub max_cold_share: f64,
    pub usd_per_gpu_hr: Option<f64>,
}

/// The keys of `scale_to_zero[]`, which `docs/reference/json.md` explains.
#[derive(Serialize)]
pub struct Estimate {
    pub model: Option<Text>,
    pub system: Text,
    pub system_id: Text,
    pub gpu_model: Option<Text>,
    pub kind: Kind,
    pub n_boots: usize,
    pub n_hits: usize,
    pub n_failed: u64,
    pub boot_s_p50: Option<f64>,
    pub boot_s_mean: Option<f64>,
    pub boot_s_max: Option<f64>,
    pub usd_per_hr: f64,
    pub cold_starts_per_day: f64,
    pub cold_share: f64,
    pub wait_s_mean: Option<f64>,
    pub wait_s_p50: Option<f64>,
    pub wait_s_p90: Option<f64>,
    pub billed_share: f64,
    pub usd_per_day: f64,
    pub usd_per_day_always_on: f64,
    pub cheapest_idle_s: Option<f64>,
    pub cheapest_cold_share: Option<f64>,
    pub cheapest_usd_per_day: Option<f64>,
    pub busy_share: Option<f64>,
}

impl Estimate {
    pub fn of(system: &System, question: &Question) -> Result<Self, Lack> {
        let usd_per_hr = system.usable_price(question.usd_per_gpu_hr)?;
        let always_on = usd_per_hr * 24.0;
        let asked = outcome(&question.traffic, &system.boots_s, question.idle_s, FULL_EFFORT);
        let at = |idle_s: f64| outcome(&question.traffic, &system.boots_s, idle_s, SEARCH_EFFORT);
        let cheapest_idle_s = shortest_timeout(|idle_s| at(idle_s).cold_share <= question.max_cold_share);
        let cheapest = cheapest_idle_s.map(at);
        let boots: Sample = system.boots_s.iter().copied().collect();
        Ok(Self {
            model: system.model.clone(),
            system: system.name.clone(),
            system_id: system.id.clone(),
            gpu_model: system.gpu_model.clone(),
            kind: system.kind,
            n_boots: system.boots_s.len() - system.n_hits,
            n_hits: system.n_hits,
            n_failed: system.n_failed,
            boot_s_p50: boots.median(),
            boot_s_mean: boots.mean(),
            boot_s_max: boots.max(),
            usd_per_hr,
            cold_starts_per_day: asked.cold_starts_per_day,
            cold_share: asked.cold_share,
            wait_s_mean: asked.waits.mean_s(),
            wait_s_p50: asked.waits.quantile_s(0.5),
            wait_s_p90: asked.waits.quantile_s(0.9),
            billed_share: asked.billed_share,
            usd_per_day: asked.billed_share * always_on,
            usd_per_day_always_on: always_on,
            cheapest_idle_s,
            cheapest_cold_share: cheapest.as_ref().map(|cheapest| cheapest.cold_share),
            cheapest_usd_per_day: cheapest.map(|cheapest| cheapest.billed_share * always_on),
            busy_share: system.mean_job_s().map(|job_s| job_s * question.traffic.requests_per_day() / SECONDS_A_DAY),
        })
    }

    /// What it costs to keep the waiting within its limit: always on, if no timeout does.
    pub fn usd_per_day_within_limit(&self) -> f64 {
        self.cheapest_usd_per_day.unwrap_or(self.usd_per_day_always_on)
    }
}

/// In whole seconds, up to a day. A longer timeout costs more and keeps more requests warm, so the shortest that is
/// enough is the cheapest.
fn shortest_timeout(is_enough: impl Fn(f64) -> bool) -> Option<f64> {
    let (mut too_short, mut enough) = (-1.0, SECONDS_A_DAY);
    if !is_enough(enough) {
        return None;
    }
    while enough - too_short > 1.0 {
        let middle = f64::midpoint(too_short, enough).floor();
        if is_enough(middle) {
            enough = middle;
        } else {
            too_short = middle;
        }
    }
    Some(enough)
}
