//! Finds the logged boot that a request waited for.

use std::collections::BTreeMap;

use crate::silver::coldstart::boots::Boot as Wait;
use crate::silver::identity::BootSystem;
use crate::silver::logs::boots::length::seconds_between;
use crate::silver::logs::boots::table::{LoggedBoot, Outcome};
use crate::table::{Text, Time, text_enum};

/// How far a client's clock and a worker's may differ, rounding included.
pub const CLOCK_TOLERANCE_S: f64 = 5.0;

text_enum! {
    pub enum JoinedBy {
        WorkerId = "worker_id",
        #[default]
        Time = "time",
    }
}

/// The boots that a request could have waited for.
pub struct BootJoin {
    /// In the order of their first jobs, after those that show none.
    boots: Vec<LoggedBoot>,
    by_worker: BTreeMap<Text, Vec<usize>>,
    /// How many requests each boot fits, by worker id and by time.
    claims: BTreeMap<(usize, JoinedBy), u64>,
}

/// The only boot that fits a request. Another request may fit it too.
#[derive(Clone, Copy)]
pub struct Claim {
    boot: usize,
    pub joined_by: JoinedBy,
}

/// Overlapping in time proves nothing: a boot needs a worker id, or the moment at which it took a job.
pub fn can_be_joined(boot: &LoggedBoot) -> bool {
    boot.outcome == Outcome::Ready && (boot.worker_id.is_some() || boot.first_job_at_utc.is_some())
}

impl BootJoin {
    pub fn new(mut boots: Vec<LoggedBoot>) -> Self {
        boots.sort_by_key(|boot| boot.first_job_at_utc);
        let mut by_worker = BTreeMap::<Text, Vec<usize>>::new();
        for (index, boot) in boots.iter().enumerate() {
            if let Some(id) = &boot.worker_id {
                by_worker.entry(id.clone()).or_default().push(index);
            }
        }
        Self { boots, by_worker, claims: BTreeMap::new() }
    }

    pub fn claim(&mut self, wait: &Wait) -> Option<Claim> {
        let mut joined_by = JoinedBy::WorkerId;
        let mut fitting = Vec::new();
        if let Some(of_worker) = wait.worker_id.as_ref().and_then(|id| self.by_worker.get(id)) {
            fitting.extend(of_worker.iter().copied().filter(|&index| fits_by_id(wait, &self.boots[index])));
        }
        if fitting.is_empty() {
            joined_by = JoinedBy::Time;
            fitting.extend(self.took_a_job_as(wait).filter(|&index| fits_by_time(wait, &self.boots[index])));
        }
        for &boot in &fitting {
            *self.claims.entry((boot, joined_by)).or_default() += 1;
        }
        if let [boot] = fitting[..] { Some(Claim { boot, joined_by }) } else { None }
    }

    /// After all requests have made their claims: the boot, unless another has as good a claim to it.
    pub fn award(&self, claim: Claim) -> Option<&LoggedBoot> {
        let count = |joined_by| self.claims.get(&(claim.boot, joined_by)).copied().unwrap_or(0);
        let claimants = match claim.joined_by {
            JoinedBy::WorkerId => count(JoinedBy::WorkerId),
            JoinedBy::Time => count(JoinedBy::WorkerId) + count(JoinedBy::Time),
        };
        if claimants == 1 { Some(&self.boots[claim.boot]) } else { None }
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
}

fn fits_by_id(wait: &Wait, boot: &LoggedBoot) -> bool {
    let while_waiting = -delay_s(wait) - CLOCK_TOLERANCE_S..=CLOCK_TOLERANCE_S;
    past_end_s(wait, boot.ready_at_utc).is_none_or(|past| while_waiting.contains(&past))
        && !is_another_system(wait, boot)
}

fn fits_by_time(wait: &Wait, boot: &LoggedBoot) -> bool {
    let launched_after_s = seconds_between(wait.request_start_utc, boot.launched_at_utc);
    launched_after_s.is_none_or(|after| after >= -CLOCK_TOLERANCE_S)
        && (wait.worker_id.is_none() || boot.worker_id.is_none())
        && !is_another_system(wait, boot)
}

fn is_another_system(wait: &Wait, boot: &LoggedBoot) -> bool {
    BootSystem::of(boot).contradicts(wait.model.as_deref(), &wait.engine)
}

pub fn delay_s(wait: &Wait) -> f64 {
    wait.delay_ms as f64 / 1000.0
}

/// How long after the end of the wait an instant is.
fn past_end_s(wait: &Wait, instant: Option<Time>) -> Option<f64> {
    Some(seconds_between(wait.request_start_utc, instant)? - delay_s(wait))
}
