//! Behind the tables of cold starts and scoring. Each table says itself which requests a row of it is over.

use std::collections::HashMap;

use anyhow::Result;
use itertools::Itertools;

use super::lineage::Lineage;
use super::rows::{Rows, such_that};
use super::tracer::Tracer;
use crate::gold::coldstart::by_gpu_image::ByGpuImage;
use crate::gold::coldstart::cost_per_job::CostPerJob;
use crate::gold::coldstart::engine_comparison::EngineComparison;
use crate::gold::coldstart::events::{self, Event};
use crate::gold::coldstart::hit_rate::HitRate;
use crate::gold::coldstart::observed::Observed;
use crate::gold::coldstart::scoring::ScoringCost;
use crate::gold::coldstart::summary::{Summary, Waited};
use crate::gold::coldstart::warm_latency::WarmLatency;
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::Request;
use crate::silver::coldstart::scoring::{ScoringBatch, ScoringRequest};
use crate::table::View;

pub const LINEAGES: &[Lineage] = &[
    (Summary::TABLE, summary),
    (EngineComparison::TABLE, engine_comparison),
    (ByGpuImage::TABLE, by_gpu_image),
    (HitRate::TABLE, hit_rate),
    (CostPerJob::TABLE, |tracer, rows| requests(tracer, "requests", rows, CostPerJob::is_over)),
    (WarmLatency::TABLE, |tracer, rows| {
        let hit_threshold_ms = tracer.inputs.settings.coldstart.hit_threshold_ms.into();
        requests(tracer, "warm requests", rows, |row: &WarmLatency, request| row.is_over(request, hit_threshold_ms))
    }),
    (Event::TABLE, event),
    (ScoringCost::TABLE, |tracer, rows| {
        tracer.follow(ScoringBatch::TABLE, "batches", &rows.sharing(ScoringCost::TABLE.key)?)?;
        tracer.follow(ScoringRequest::TABLE, "articles", &rows.sharing(&["batch_id"])?)
    }),
];

fn requests<V: View>(
    tracer: &mut Tracer,
    role: &'static str,
    rows: &Rows,
    is_over: impl Fn(&V, &Observed) -> bool,
) -> Result<()> {
    let rows = rows.typed::<V>()?;
    tracer.follow(Request::TABLE, role, &such_that(|request| rows.iter().any(|row| is_over(row, request))))
}

/// For each set of figures, whether its rows are wanted: all are, unless the row was picked by some figures.
fn wanted<const N: usize>(tracer: &Tracer, figures: [&[&str]; N]) -> [bool; N] {
    let is_asked = figures.map(|prefixes| tracer.is_about(prefixes));
    if is_asked.contains(&true) { is_asked } else { [true; N] }
}

fn summary(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    let [completed, failed, cold] = wanted(
        tracer,
        [&["delay_ms", "n_workers", "n_not_labelled"], &["n_failed_boots"], &["n_cold", "n_hits", "hit_rate"]],
    );
    let summaries = rows.typed::<Summary>()?;
    for (is_wanted, role, ok) in [(completed, "true boots", true), (failed, "boots whose job failed", false)] {
        if is_wanted {
            let pick = such_that(|boot: &Waited| boot.ok == ok && summaries.iter().any(|row| row.is_over(boot)));
            tracer.follow(Boot::TABLE, role, &pick)?;
        }
    }
    if cold { requests(tracer, "cold requests in the hit rate", rows, Summary::has_in_hit_rate) } else { Ok(()) }
}

fn engine_comparison(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    let [cold, warm] =
        wanted(tracer, [&["cold_", "n_full_boots", "n_undated", "series", "dates"], &["warm_", "n_warm"]]);
    for (is_wanted, role, is_warm) in [(cold, "full boots", false), (warm, "warm requests", true)] {
        if is_wanted {
            let is_over = |row: &EngineComparison, one: &Observed| one.is_warm() == is_warm && row.is_over(one);
            requests(tracer, role, rows, is_over)?;
        }
    }
    Ok(())
}

fn by_gpu_image(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    let [boots, hits] = [["full_boot_"], ["n_flashboot_hits"]].map(|prefixes| tracer.is_about(&prefixes));
    requests(tracer, "requests", rows, |row: &ByGpuImage, request| {
        let is_wanted =
            boots == hits || request.is_warm() || if boots { request.is_full_boot() } else { request.is_hit() };
        is_wanted && row.is_over(request)
    })
}

fn hit_rate(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    let [hits, misses] = [&["hit_delay", "n_hits"][..], &["miss_delay"]].map(|prefixes| tracer.is_about(prefixes));
    requests(tracer, "cold requests", rows, |row: &HitRate, request| {
        (hits == misses || if hits { request.is_hit() } else { request.is_full_boot() }) && row.is_over(request)
    })
}

/// A line does not tell requests apart, since a series may be written on one.
fn event(tracer: &mut Tracer, rows: &Rows) -> Result<()> {
    let by_line: HashMap<_, Vec<Event>> = rows.typed()?.into_iter().into_group_map_by(|row: &Event| row.source_line);
    let is_followed = |request: &Observed| {
        by_line.get(&request.source_line).is_some_and(|rows| events::of(request).is_some_and(|row| rows.contains(&row)))
    };
    tracer.follow(Request::TABLE, "requests", &such_that(is_followed))
}
