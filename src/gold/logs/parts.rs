//! Divides a wait into parts that do not overlap.

use super::boot_join::CLOCK_TOLERANCE_S;
use crate::silver::logs::boots::length::seconds_between;
use crate::silver::logs::boots::table::LoggedBoot;
use crate::stats::round;
use crate::table::Time;

/// In seconds.
#[derive(Clone, Copy, Default)]
pub struct Parts {
    pub before_launch: Option<f64>,
    pub startup: Option<f64>,
    pub model_load: Option<f64>,
    pub warmup: Option<f64>,
    pub engine_boot: Option<f64>,
    pub handover: Option<f64>,
}

impl Parts {
    /// Only the phases that follow one another count. The others, such as a download, run beside them.
    pub fn add_phase(&mut self, phase: &str, duration_s: Option<f64>) {
        let part = match phase {
            "schedule_pull_create" => &mut self.before_launch,
            "container_to_python" | "python_imports" | "to_serve_spawn" => &mut self.startup,
            "engine_boot" => &mut self.engine_boot,
            "boot_to_healthy" | "healthy_to_sdk" | "sdk_to_first_job" => &mut self.handover,
            _ => return,
        };
        if let Some(seconds) = duration_s {
            *part.get_or_insert(0.0) += seconds;
        }
    }

    pub fn of_log(request_start: Option<Time>, boot: &LoggedBoot) -> Self {
        let ends = Self {
            before_launch: seconds_between(request_start, boot.launched_at_utc),
            handover: seconds_between(boot.ready_at_utc, boot.first_job_at_utc),
            ..Self::default()
        };
        if boot.launch_to_ready_s.is_some() && boot.other_s.is_none() {
            return Self { engine_boot: boot.launch_to_ready_s, ..ends };
        }
        Self { startup: boot.other_s, model_load: boot.model_load_s, warmup: boot.warmup_s, ..ends }
    }

    pub fn sum(&self) -> Option<f64> {
        let all = [self.before_launch, self.handover, self.startup, self.model_load, self.warmup, self.engine_boot];
        all.into_iter().flatten().reduce(|sum, part| sum + part)
    }

    /// The two outer parts are read across clocks, and give way if all would exceed the total by a little.
    /// `None` if the parts cannot be those of this wait.
    pub fn fitted(mut self, total_s: f64) -> Option<Self> {
        let Self { before_launch, startup, model_load, warmup, engine_boot, handover } = &mut self;
        for seconds in [before_launch, startup, model_load, warmup, engine_boot, handover].into_iter().flatten() {
            if *seconds < -CLOCK_TOLERANCE_S {
                return None;
            }
            *seconds = round(seconds.max(0.0), 3);
        }
        let mut excess = (self.sum()? - total_s).max(0.0);
        if excess > CLOCK_TOLERANCE_S {
            return None;
        }
        for seconds in [&mut self.before_launch, &mut self.handover].into_iter().flatten() {
            let cut = excess.min(*seconds);
            *seconds = round(*seconds - cut, 3);
            excess -= cut;
        }
        if round(excess, 3) == 0.0 { Some(self) } else { None }
    }
}
