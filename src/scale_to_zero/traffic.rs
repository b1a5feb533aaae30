//! When requests come.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use super::arrivals::{Arrivals, Hourly, Recorded};
use super::{SECONDS_A_DAY, SECONDS_AN_HOUR, traffic_file};
use crate::number::typed;
use crate::stats::round;
use crate::text::{count, number};

pub enum Traffic {
    /// At random, at one rate: Poisson arrivals.
    Steady {
        per_s: f64,
    },
    /// At random, at a rate for each hour.
    Hourly(Hourly),
    Recorded(Recorded),
}

impl Traffic {
    /// A file, or a rate such as `12/h`.
    pub fn parse(argument: &Path) -> Result<Self> {
        if argument.exists() {
            return traffic_file::read(argument).with_context(|| argument.display().to_string());
        }
        let text = argument.to_string_lossy();
        let Some(per_s) = rate_per_s(&text) else {
            bail!("{text} is no file, and no rate with its unit, such as 12/h, 0.5/s, 3/min or 200/day");
        };
        ensure!(per_s > 0.0, "the rate {text} must be above 0");
        Ok(Self::Steady { per_s })
    }

    pub fn requests_per_day(&self) -> f64 {
        match self {
            Self::Steady { per_s } => per_s * SECONDS_A_DAY,
            Self::Hourly(hourly) => hourly.requests() / hourly.period_s() * SECONDS_A_DAY,
            Self::Recorded(recorded) => recorded.requests() / recorded.period_s() * SECONDS_A_DAY,
        }
    }

    /// How it was read.
    pub fn in_words(&self) -> String {
        let a_day = format!("{} requests a day", number(self.requests_per_day()));
        match self {
            Self::Steady { .. } => format!("{a_day}, at random and at one rate around the clock"),
            Self::Hourly(hourly) => {
                let hours = count((hourly.period_s() / SECONDS_AN_HOUR) as u64, "hour");
                format!(
                    "{a_day}, at random within each of {hours} that repeat, with up to {} in one",
                    number(hourly.peak())
                )
            }
            Self::Recorded(recorded) => {
                let (requests, period_s) = (count(recorded.requests() as u64, "request"), recorded.period_s());
                let period = match period_s / SECONDS_A_DAY {
                    days @ 1.0.. => format!("{} days", number(round(days, 1))),
                    _ => format!("{} hours", number(round(period_s / SECONDS_AN_HOUR, 2))),
                };
                format!("{a_day}: the {requests} of the file, played again every {period}")
            }
        }
    }
}

/// From `12/h`, `12 per hour` or `0.5 req/s`.
pub(super) fn rate_per_s(text: &str) -> Option<f64> {
    let text = text.to_lowercase().replace(" per ", "/");
    let (amount, unit) = text.split_once('/')?;
    let amount = amount.trim().trim_end_matches("requests").trim_end_matches("req");
    Some(typed(amount).ok()? / seconds_in(unit.trim())?)
}

pub(super) fn seconds_in(unit: &str) -> Option<f64> {
    Some(match unit {
        "ns" => 1e-9,
        "us" => 1e-6,
        "ms" => 1e-3,
        "s" | "sec" | "secs" | "second" | "seconds" => 1.0,
        "m" | "min" | "minute" | "minutes" => 60.0,
        "h" | "hr" | "hour" | "hours" => SECONDS_AN_HOUR,
        "d" | "day" => SECONDS_A_DAY,
        "week" => 7.0 * SECONDS_A_DAY,
        _ => return None,
    })
}
