//! Behind the tables of cold starts. Each table says itself which requests a row of it is over.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::by_gpu_image::ByGpuImage;
use super::cost_per_job::CostPerJob;
use super::engine_comparison::EngineComparison;
use super::events::Event;
use super::hit_rate::HitRate;
use super::observed::Observed;
use super::summary::{Summary, Waited};
use super::warm_latency::WarmLatency;
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::Request;
use crate::step::pick::{Rows, such_that};
use crate::step::{Lineage, Tracer};
use crate::table::View;

pub const LINEAGE: &[Lineage] = &[
    Lineage::Code(Summary::TABLE, summary),
    Lineage::Code(EngineComparison::TABLE, engine_comparison),
    Lineage::Code(ByGpuImage::TABLE, by_gpu_image),
    Lineage::Code(HitRate::TABLE, hit_rate),
    Lineage::Code(CostPerJob::TABLE, |tracer, rows| requests(tracer, "requests", rows, CostPerJob::is_over)),
    Lineage::Code(WarmLatency::TABLE, |tracer, rows| requests(tracer, "warm requests", rows, WarmLatency::is_over)),
    Lineage::Code(Event::TABLE, event),
];

fn requests<V: View>(
    tracer: &mut dyn Tracer,
    role: &'static str,
    rows: &Rows,
    is_over: impl Fn(&V, &Observed) -> bool,
) -> Result<()> {
    let rows = rows.typed::<V>()?;
    tracer.follow(Request::TABLE, role, &such_that(|request| rows.iter().any(|row| is_over(row, request))))
}

const OF_TRUE_BOOTS: &[&str] = &["delay_ms", "n_workers", "n_not_labelled"];
const OF_FAILED_BOOTS: &[&str] = &["n_failed_boots"];
const OF_HIT_RATE: &[&str] = &["n_cold", "n_hits", "hit_rate"];

/// All sets of rows are wanted, unless the row was picked by some figures.
fn summary(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let wants_all = !tracer.is_about(&[OF_TRUE_BOOTS, OF_FAILED_BOOTS, OF_HIT_RATE].concat());
    let summaries = rows.typed::<Summary>()?;
    let is_covered = |boot: &Waited| summaries.iter().any(|row| row.is_over(boot));
    if wants_all || tracer.is_about(OF_TRUE_BOOTS) {
        tracer.follow(Boot::TABLE, "true boots", &such_that(|boot: &Waited| boot.ok && is_covered(boot)))?;
    }
    if wants_all || tracer.is_about(OF_FAILED_BOOTS) {
        tracer.follow(
            Boot::TABLE,
            "boots whose job failed",
            &such_that(|boot: &Waited| !boot.ok && is_covered(boot)),
        )?;
    }
    if wants_all || tracer.is_about(OF_HIT_RATE) {
        requests(tracer, "cold requests in the hit rate", rows, Summary::has_in_hit_rate)?;
    }
    Ok(())
}

fn engine_comparison(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let asks_cold = tracer.is_about(&["cold_", "n_full_boots", "n_undated", "series", "dates"]);
    let asks_warm = tracer.is_about(&["warm_", "n_warm"]);
    if asks_cold || !asks_warm {
        requests(tracer, "full boots", rows, |row: &EngineComparison, request| {
            request.is_cold() && row.is_over(request)
        })?;
    }
    if asks_warm || !asks_cold {
        requests(tracer, "warm requests", rows, |row: &EngineComparison, request| {
            request.is_warm() && row.is_over(request)
        })?;
    }
    Ok(())
}

/// Which cold requests the figures that were asked about are over.
#[derive(Clone, Copy)]
enum WantedCold {
    All,
    Hits,
    FullBoots,
}

impl WantedCold {
    fn of(tracer: &dyn Tracer, of_hits: &[&str], of_full_boots: &[&str]) -> Self {
        match (tracer.is_about(of_hits), tracer.is_about(of_full_boots)) {
            (true, false) => Self::Hits,
            (false, true) => Self::FullBoots,
            _ => Self::All,
        }
    }

    fn include(self, request: &Observed) -> bool {
        match self {
            Self::All => true,
            Self::Hits => request.is_hit(),
            Self::FullBoots => request.is_full_boot(),
        }
    }
}

fn by_gpu_image(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let wanted = WantedCold::of(tracer, &["n_flashboot_hits"], &["full_boot_"]);
    requests(tracer, "requests", rows, |row: &ByGpuImage, request| {
        (request.is_warm() || wanted.include(request)) && row.is_over(request)
    })
}

fn hit_rate(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let wanted = WantedCold::of(tracer, &["hit_delay", "n_hits"], &["miss_delay"]);
    requests(tracer, "cold requests", rows, |row: &HitRate, request| wanted.include(request) && row.is_over(request))
}

/// A line does not tell requests apart, since a series may be written on one.
fn event(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let by_line: HashMap<_, Vec<Event>> = rows.typed()?.into_iter().into_group_map_by(|row: &Event| row.source_line);
    let is_followed = |request: &Observed| {
        let Some(of_line) = by_line.get(&request.source_line) else { return false };
        Event::of(request).is_some_and(|event| of_line.contains(&event))
    };
    tracer.follow(Request::TABLE, "requests", &such_that(is_followed))
}
