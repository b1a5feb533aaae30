//! How long a cold start takes and what it costs. One scan of the requests feeds every table but that of scoring.

pub mod by_gpu_image;
pub mod cost_per_job;
pub mod engine_comparison;
pub mod events;
pub mod hit_rate;
pub mod observed;
pub mod scoring;
pub mod summary;
pub mod system;
pub mod warm_latency;

use anyhow::Result;

use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::Request;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, View};

pub const STEPS: &[&Step] = &[&STEP, &scoring::STEP];

const STEP: Step = Step {
    name: "coldstart",
    version: 1,
    reads: &[Request::TABLE, Boot::TABLE],
    writes: &[
        summary::Summary::TABLE,
        engine_comparison::EngineComparison::TABLE,
        by_gpu_image::ByGpuImage::TABLE,
        hit_rate::HitRate::TABLE,
        cost_per_job::CostPerJob::TABLE,
        warm_latency::WarmLatency::TABLE,
        events::Event::TABLE,
    ],
    build: Build::Whole(build),
};

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut summary = summary::Groups::default();
    let mut comparison = engine_comparison::Groups::default();
    let mut by_gpu_image = by_gpu_image::Groups::default();
    let mut hit_rate = hit_rate::Groups::default();
    let mut cost_per_job = cost_per_job::Groups::default();
    let mut warm_latency = warm_latency::Groups::default();
    let hit_threshold_ms = inputs.settings.coldstart.hit_threshold_ms.into();
    observed::scan(
        inputs,
        |request| events::of(request).iter().for_each(|event| output.push(event)),
        |alike| {
            summary.add(alike);
            comparison.add(alike);
            by_gpu_image.add(alike);
            hit_rate.add(alike);
            cost_per_job.add(alike);
            warm_latency.add(alike, hit_threshold_ms);
        },
    )?;
    comparison.write(output);
    by_gpu_image.write(output);
    hit_rate.write(output, hit_threshold_ms);
    cost_per_job.write(output);
    warm_latency.write(output);
    summary.write(inputs, output)
}
