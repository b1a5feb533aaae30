//! Each reason to doubt a system's figure or its place, and the measurement that would settle it.

use super::load_point::{UNKNOWN_LOAD, Unsteady};
use super::words;

/// Texts name no subject, so that systems with the same caution can share a line.
#[derive(Clone, PartialEq)]
pub enum Caution {
    TooShort,
    RepeatsDisagree,
    UnknownModel,
    UnknownBatch,
    LowerLoadFails { load: String },
    ShorterReplies { shorter_by: f64, rival: String },
    CloseCall { rival: String },
    Quantised,
    NoGpuCount,
    NoPrice,
    OtherGpus,
    FasterBurst { load: String, achieved: String, duration_s: f64 },
    NoSteadyState(Unsteady),
    MayGoHigher,
    SingleRun,
    LoadNotJudged { why: String },
    OlderCommit { ranked: String, latest: String },
    UndatedCommits { ranked: String },
    FailuresNotCounted,
}

impl Caution {
    /// Lower is graver: first what may make the figure wrong, then the rank, then what only limits them.
    pub fn gravity(&self) -> u8 {
        match self {
            Self::TooShort | Self::RepeatsDisagree | Self::UnknownModel | Self::LowerLoadFails { .. } => 0,
            Self::UnknownBatch => 0,
            Self::ShorterReplies { .. } | Self::CloseCall { .. } | Self::Quantised => 1,
            Self::OlderCommit { .. } | Self::UndatedCommits { .. } | Self::OtherGpus => 2,
            Self::NoGpuCount | Self::NoPrice => 3,
            Self::FasterBurst { .. } | Self::NoSteadyState(_) | Self::MayGoHigher | Self::SingleRun => 4,
            Self::LoadNotJudged { .. } | Self::FailuresNotCounted => 5,
        }
    }

    /// Follows a system's name and a colon.
    pub fn text(&self) -> String {
        match self {
            Self::TooShort => "too short to judge, so the figure is provisional".into(),
            Self::RepeatsDisagree => "the repeats differ far beyond noise, and may be of several configurations".into(),
            Self::UnknownModel => "the files name no model, so the rivals may have served another".into(),
            Self::UnknownBatch => "the files give no batch size, so the rivals may have run another".into(),
            Self::LowerLoadFails { load } => format!("a lower load fails ({load}), so the figure may be luck"),
            Self::ShorterReplies { shorter_by, rival } => {
                format!(
                    "replies are {} shorter than those of {rival}, which flatters the rate",
                    words::whole_percent(*shorter_by)
                )
            }
            Self::CloseCall { rival } => format!("too close to call against {rival}"),
            Self::Quantised => "quantised, and the quality of its replies was not measured".into(),
            Self::NoGpuCount => "the number of GPUs is unknown".into(),
            Self::NoPrice => "the price is unknown, so the ranking is not by cost".into(),
            Self::OtherGpus => "the rivals run on different GPUs, which count alike here".into(),
            Self::FasterBurst { load, achieved, duration_s } => {
                format!("reached {achieved} at {load}, but for {duration_s:.0} s, which is too short to count")
            }
            Self::NoSteadyState(Unsteady::FellBehind) => {
                "no steady state, as it got far less than the rate offered".into()
            }
            Self::NoSteadyState(Unsteady::RampAndDrain) => {
                "no steady state, as the run is mostly ramp and drain".into()
            }
            Self::MayGoHigher => "no higher load was tested, so the limit may be higher".into(),
            Self::SingleRun => "a single run, so noise was not measured".into(),
            Self::LoadNotJudged { why } => format!("a load was not judged, as {why}"),
            Self::OlderCommit { ranked, latest } => {
                format!("measured at {ranked}, as {latest} has no run of this workload")
            }
            Self::UndatedCommits { ranked } => {
                format!("no date says which commit is the latest, and {ranked} was taken")
            }
            Self::FailuresNotCounted => "the files do not count failed requests".into(),
        }
    }

    /// Follows the name of the system that a decision chose. `None` for what is said elsewhere, or would not change it.
    pub fn objection(&self) -> Option<&'static str> {
        match self {
            Self::RepeatsDisagree => Some("has repeats that disagree"),
            Self::UnknownModel => Some("may have served another model than its rivals"),
            Self::UnknownBatch => Some("may have run another batch size than its rivals"),
            Self::LowerLoadFails { .. } => Some("failed at a lower load"),
            Self::ShorterReplies { .. } => Some("gave shorter replies than a rival"),
            Self::Quantised => Some("is quantised, at an unmeasured cost in quality"),
            Self::OtherGpus => Some("may run on dearer GPUs than its rivals"),
            Self::NoSteadyState(_) => Some("showed no steady state"),
            Self::SingleRun => Some("was run only once at that load"),
            Self::OlderCommit { .. } | Self::UndatedCommits { .. } => Some("may have a later commit"),
            Self::TooShort
            | Self::CloseCall { .. }
            | Self::NoGpuCount
            | Self::NoPrice
            | Self::FasterBurst { .. }
            | Self::MayGoHigher
            | Self::LoadNotJudged { .. }
            | Self::FailuresNotCounted => None,
        }
    }

    /// Follows "Next,". `load` is the one that gives the system's figure.
    pub fn remedy(&self, system: &str, load: &str) -> Option<String> {
        Some(match self {
            Self::TooShort => format!("run {system} at {load} for a few minutes"),
            Self::RepeatsDisagree => format!("tag the runs of {system} with what sets them apart"),
            Self::UnknownModel => "tag each system with its model".into(),
            Self::UnknownBatch => "put the batch size in each file's name, as in bs8".into(),
            Self::LowerLoadFails { load: lower } => format!("repeat {system} at {lower} and at {load}"),
            Self::ShorterReplies { .. } => "run the rivals with replies forced to one length".into(),
            Self::CloseCall { rival } => format!("give {system} and {rival} more and longer runs at their best loads"),
            Self::Quantised => format!("check the quality of the replies of {system}"),
            Self::NoGpuCount => "tag each system that ran on GPUs with its gpu_count".into(),
            Self::NoPrice | Self::OtherGpus => "tag each system with its price_per_gpu_hr_usd".into(),
            Self::FasterBurst { load, .. } => format!("run {system} at {load} for a few minutes"),
            Self::NoSteadyState(_) => format!("run {system} at {load} with several times the requests"),
            Self::MayGoHigher if load == UNKNOWN_LOAD => format!("test {system} at several stated loads"),
            Self::MayGoHigher => format!("test {system} above {load}"),
            Self::SingleRun => format!("run {system} at {load} twice more"),
            Self::OlderCommit { latest, .. } => format!("run {system} at {latest}"),
            Self::LoadNotJudged { .. } | Self::UndatedCommits { .. } | Self::FailuresNotCounted => return None,
        })
    }
}
