//! The parts of a request's mean time.

use crate::gold::diagnosis::table::RunDiagnosis;
use crate::plan::words;

#[derive(Clone, Copy, PartialEq)]
pub enum Part {
    Queueing,
    Prefill,
    /// Both of those, where they cannot be told apart.
    FirstToken,
    Decode,
    Outside,
}

impl Part {
    pub fn name(self) -> &'static str {
        match self {
            Self::Queueing => "queueing",
            Self::Prefill => "prefill",
            Self::FirstToken => "queueing and prefill",
            Self::Decode => "decode",
            Self::Outside => "outside the server",
        }
    }

    pub fn seconds(self, row: &RunDiagnosis) -> Option<f64> {
        match self {
            Self::Queueing => row.queue_s(),
            Self::Prefill => row.prefill_s_mean,
            Self::FirstToken => row.server_ttft_s_mean.or(row.ttft_s_mean),
            Self::Decode => row.decode_s_mean,
            Self::Outside => row.outside_s_mean,
        }
    }

    /// The finest split that all of these runs allow.
    pub fn known_in(rows: &[&RunDiagnosis]) -> Vec<Self> {
        let is_known = |part: &Self| rows.iter().all(|row| part.seconds(row).is_some());
        let mut parts = Vec::from_iter([Self::Queueing, Self::Prefill].into_iter().filter(is_known));
        if parts.is_empty() && is_known(&Self::FirstToken) {
            parts.push(Self::FirstToken);
        }
        parts.extend([Self::Decode, Self::Outside].into_iter().filter(is_known));
        parts
    }

    /// One that rests on an estimate of the queue gets fewer digits.
    pub fn shown(self, row: &RunDiagnosis) -> Option<String> {
        let seconds = self.seconds(row)?;
        if !(matches!(self, Self::Queueing | Self::Prefill) && row.queue_s_estimate > Some(0.0)) {
            return Some(time(seconds));
        }
        Some(match seconds {
            0.1..10.0 => format!("about {seconds:.1} s"),
            10.0.. => format!("about {seconds:.0} s"),
            _ => "under 0.1 s".into(),
        })
    }
}

/// "46.2 ms", "3.70 s", "12.2 s".
pub fn time(seconds: f64) -> String {
    match seconds {
        0.0 => "0 ms".into(),
        1.0..9.995 => format!("{seconds:.2} s"),
        _ => words::time(seconds * 1e3),
    }
}
