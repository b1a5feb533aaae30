//! The part of `plan` that is about scaling to zero.

use std::collections::HashSet;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;
use rayon::prelude::*;
use serde::Serialize;

use super::arguments::parse_percentage;
use super::filters::Filters;
use super::outcome::Usage;
use crate::condition::Condition;
use crate::document::Document;
use crate::scale_to_zero::estimate::{Estimate, Question};
use crate::scale_to_zero::layout;
use crate::scale_to_zero::systems::{self, Lack, System};
use crate::scale_to_zero::traffic::Traffic;
use crate::step::Inputs;
use crate::table::Text;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// Say what scaling to zero would cost under this traffic: a rate such as 12/h, or a file of request times or of
    /// requests by hour
    #[arg(long, value_name = "FILE|RATE")]
    traffic: Option<PathBuf>,
    /// How long an idle replica stays up
    #[arg(long, value_name = "TIME", default_value = "5m", value_parser = humantime::parse_duration, requires = "traffic")]
    idle: Duration,
    /// The most requests that may wait for a boot, for finding the cheapest idle timeout: 5% or 0.05
    #[arg(long, value_name = "SHARE", default_value = "5%", value_parser = parse_share, requires = "traffic")]
    max_cold_share: f64,
}

fn parse_share(text: &str) -> Result<f64, &'static str> {
    let share = if text.contains('%') { parse_percentage(text).ok() } else { text.trim().parse().ok() };
    share.filter(|share| (0.0..=1.0).contains(share)).ok_or("expected a share up to 100%, such as 5% or 0.05")
}

impl Args {
    pub fn question(&self, usd_per_gpu_hr: Option<f64>) -> Result<Option<Question>> {
        let Some(traffic) = &self.traffic else { return Ok(None) };
        let traffic = Traffic::parse(traffic).map_err(|error| Usage(format!("--traffic {error:#}")))?;
        Ok(Some(Question {
            traffic,
            idle_s: self.idle.as_secs_f64(),
            max_cold_share: self.max_cold_share,
            usd_per_gpu_hr,
        }))
    }
}

#[derive(Serialize)]
pub struct ScaleToZeroJson {
    requests_per_day: f64,
    idle_s: f64,
    max_cold_share: f64,
    scale_to_zero: Vec<Estimate>,
    left_out: Vec<LeftOutJson>,
}

#[derive(Serialize)]
struct LeftOutJson {
    model: Option<Text>,
    system: Text,
    system_id: Text,
    lacks: Lack,
}

pub fn answer(
    question: &Question,
    conditions: &[Condition],
    inputs: &Inputs,
    document: &mut Document,
) -> Result<ScaleToZeroJson> {
    let systems = systems_meeting(conditions, inputs)?;
    ensure!(
        !systems.is_empty(),
        "no cold start or boot was measured here, and scaling to zero is worked out from those"
    );
    let estimate = |system| Estimate::of(system, question).map_err(|lack| (system, lack));
    let estimated: Vec<_> = systems.par_iter().map(estimate).collect();
    let (estimates, left_out): (Vec<_>, Vec<_>) = estimated.into_iter().partition_result();
    layout::add_to(document, &estimates, &left_out, question);
    let named = |&(system, lacks): &(&System, Lack)| LeftOutJson {
        model: system.model.clone(),
        system: system.name.clone(),
        system_id: system.id.clone(),
        lacks,
    };
    Ok(ScaleToZeroJson {
        requests_per_day: question.traffic.requests_per_day(),
        idle_s: question.idle_s,
        max_cold_share: question.max_cold_share,
        scale_to_zero: estimates,
        left_out: left_out.iter().map(named).collect(),
    })
}

fn systems_meeting(conditions: &[Condition], inputs: &Inputs) -> Result<Vec<System>> {
    if conditions.is_empty() {
        return System::all(inputs, |_, _| true);
    }
    let (mut filters, mut wanted) = (Filters::new(conditions), HashSet::new());
    for table in systems::TABLES {
        filters.scan(inputs, table, |place, _, _| {
            wanted.insert((table.name, place));
        })?;
    }
    if wanted.is_empty() {
        bail!(filters.refusal("cold start or boot"));
    }
    System::all(inputs, |table, place| wanted.contains(&(table.name, place)))
}
