//! Finds the logged boot that a request waited for.

use std::collections::BTreeMap;

use super::engine_boots::{EngineBoot, READY};
use super::seconds_between;
use crate::formats::logs::message::{SGLANG, VLLM};
use crate::project::Analysis;
use crate::silver::coldstart::boots::Boot as Wait;
use crate::table::{Text, Time};

/// How far a client's clock and a worker's may differ, rounding included.
pub const CLOCK_TOLERANCE_S: f64 = 5.0;

pub const BY_WORKER_ID: &str = "worker_id";
pub const BY_TIME: &str = "time";

/// The boots that a request could have waited for.
pub struct LoggedBoots<'a> {
    settings: &'a Analysis,
    /// In the order of their first jobs, after those that show none.
    boots: Vec<EngineBoot>,
    by_worker: BTreeMap<Text, Vec<usize>>,
    /// How many requests each boot fits, by worker id and by time.
    claims: BTreeMap<(usize, &'static str), u64>,
}

/// The only boot that fits a request. Another request may fit it too.
#[derive(Clone, Copy)]
pub struct Claim {
    boot: usize,
    pub joined_by: &'static str,
}

/// Overlapping in time proves nothing: a boot needs a worker id, or the moment at which it took a job.
pub fn can_be_joined(boot: &EngineBoot) -> bool {
    boot.outcome == READY && (boot.worker_id.is_some() || boot.first_job_at_utc.is_some())
}

impl<'a> LoggedBoots<'a> {
    pub fn new(mut boots: Vec<EngineBoot>, settings: &'a Analysis) -> Self {
        boots.sort_by_key(|boot| boot.first_job_at_utc);
        boots.dedup_by(|later, kept| {
            let is_copy = is_same_boot(later, kept);
            if is_copy && kept.worker_id.is_none() {
                std::mem::swap(later, kept);
            }
            is_copy
        });
        let mut by_worker = BTreeMap::<Text, Vec<usize>>::new();
        for (index, boot) in boots.iter().enumerate() {
            if let Some(id) = &boot.worker_id {
                by_worker.entry(id.clone()).or_default().push(index);
            }
        }
        Self { settings, boots, by_worker, claims: BTreeMap::new() }
    }

    pub fn claim(&mut self, wait: &Wait) -> Option<Claim> {
        let of_worker = wait.worker_id.as_ref().and_then(|id| self.by_worker.get(id)).into_iter().flatten().copied();
        let mut fitting = Vec::from_iter(of_worker.filter(|&index| self.fits_by_id(wait, &self.boots[index])));
        let joined_by = if fitting.is_empty() { BY_TIME } else { BY_WORKER_ID };
        if fitting.is_empty() {
            fitting.extend(self.took_a_job_as(wait).filter(|&index| self.fits_by_time(wait, &self.boots[index])));
        }
        for &boot in &fitting {
            *self.claims.entry((boot, joined_by)).or_default() += 1;
        }
        if let [boot] = fitting[..] { Some(Claim { boot, joined_by }) } else { None }
    }

    /// After all requests have made their claims: the boot, unless another has as good a claim to it.
    pub fn award(&self, claim: Claim) -> Option<&EngineBoot> {
        let count = |joined_by| self.claims.get(&(claim.boot, joined_by)).copied().unwrap_or(0);
        let claimants = count(BY_WORKER_ID) + if claim.joined_by == BY_TIME { count(BY_TIME) } else { 0 };
        (claimants == 1).then(|| &self.boots[claim.boot])
    }

    /// The boots whose first job came just as this request's wait ended.
    fn took_a_job_as(&self, wait: &Wait) -> std::ops::Range<usize> {
        if wait.request_start_utc.is_none() {
            return 0..0;
        }
        let first_from = |limit_s: f64| {
            self.boots.partition_point(|boot| past_end_s(wait, boot.first_job_at_utc).is_none_or(|past| past < limit_s))
        };
        first_from(-CLOCK_TOLERANCE_S)..first_from(CLOCK_TOLERANCE_S)
    }

    fn fits_by_id(&self, wait: &Wait, boot: &EngineBoot) -> bool {
        let while_waiting = -delay_s(wait) - CLOCK_TOLERANCE_S..=CLOCK_TOLERANCE_S;
        past_end_s(wait, boot.ready_at_utc).is_none_or(|past| while_waiting.contains(&past))
            && !self.is_another_system(wait, boot)
    }

    fn fits_by_time(&self, wait: &Wait, boot: &EngineBoot) -> bool {
        let launched_after_s = seconds_between(wait.request_start_utc, boot.launched_at_utc);
        launched_after_s.is_none_or(|after| after >= -CLOCK_TOLERANCE_S)
            && (wait.worker_id.is_none() || boot.worker_id.is_none())
            && !self.is_another_system(wait, boot)
    }

    fn is_another_system(&self, wait: &Wait, boot: &EngineBoot) -> bool {
        // Without its owner or folder, which one file may give and the other not.
        let bare_name = |model: &str| {
            let name = self.settings.model_name(model).trim_end_matches('/');
            name.rsplit('/').next().map(str::to_lowercase)
        };
        let models = wait.model.as_deref().zip(boot.model.as_deref());
        let named_engine = [VLLM, SGLANG].into_iter().find(|name| wait.engine.to_lowercase().contains(name));
        models.is_some_and(|(asked, served)| bare_name(asked) != bare_name(served))
            || named_engine.zip(boot.engine.as_deref()).is_some_and(|(named, logged)| named != logged)
    }
}

pub fn delay_s(wait: &Wait) -> f64 {
    wait.delay_ms as f64 / 1000.0
}

/// How long after the end of the wait an instant is.
fn past_end_s(wait: &Wait, instant: Option<Time>) -> Option<f64> {
    Some(seconds_between(wait.request_start_utc, instant)? - delay_s(wait))
}

/// One boot in two files, such as an endpoint's log and its worker's.
fn is_same_boot(a: &EngineBoot, b: &EngineBoot) -> bool {
    let apart_s = seconds_between(a.ready_at_utc, b.ready_at_utc);
    a.model_load_s.is_some()
        && (a.model_load_s, a.warmup_s) == (b.model_load_s, b.warmup_s)
        && apart_s.is_some_and(|apart| apart.abs() <= CLOCK_TOLERANCE_S)
        && a.worker_id.as_ref().zip(b.worker_id.as_ref()).is_none_or(|(a, b)| a == b)
}
