//! The one scan of the requests that builds the tables of cold starts.

use anyhow::Result;

use super::by_gpu_image::{ByGpuImage, ByGpuImageBuilder};
use super::cost_per_job::{CostPerJob, CostPerJobBuilder};
use super::engine_comparison::{EngineComparison, EngineComparisonBuilder};
use super::events::Event;
use super::hit_rate::{HitRate, HitRateBuilder};
use super::lineage::LINEAGE;
use super::observed::{AlikeRequests, Observed, RequestBatcher};
use super::summary::{Summary, SummaryBuilder};
use super::warm_latency::{WarmLatency, WarmLatencyBuilder};
use crate::silver::coldstart::boots::Boot;
use crate::silver::coldstart::requests::Request;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, View};

pub const STEP: Step = Step {
    name: "coldstart",
    version: 2,
    reads: &[Request::TABLE, Boot::TABLE],
    writes: &[
        Summary::TABLE,
        EngineComparison::TABLE,
        ByGpuImage::TABLE,
        HitRate::TABLE,
        CostPerJob::TABLE,
        WarmLatency::TABLE,
        Event::TABLE,
    ],
    lineage: LINEAGE,
    build: Build::Whole(build),
};

#[derive(Default)]
struct TableBuilders {
    summary: SummaryBuilder,
    comparison: EngineComparisonBuilder,
    by_gpu_image: ByGpuImageBuilder,
    hit_rate: HitRateBuilder,
    cost_per_job: CostPerJobBuilder,
    warm_latency: WarmLatencyBuilder,
}

impl TableBuilders {
    fn add(&mut self, alike: &AlikeRequests) {
        self.summary.add_requests(alike);
        self.comparison.add(alike);
        self.by_gpu_image.add(alike);
        self.hit_rate.add(alike);
        self.cost_per_job.add(alike);
        self.warm_latency.add(alike);
    }
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut tables = TableBuilders::default();
    let mut batcher = RequestBatcher::default();
    inputs.scan(|request: Observed| {
        if let Some(event) = Event::of(&request) {
            output.push(&event);
        }
        batcher.add(request, |alike| tables.add(alike));
    })?;
    for alike in batcher.rest() {
        tables.add(&alike);
    }
    inputs.scan(|boot| tables.summary.add_boot(boot))?;

    tables.comparison.write(output);
    tables.by_gpu_image.write(output);
    tables.hit_rate.write(output, inputs.settings.coldstart.hit_threshold_ms.into());
    tables.cost_per_job.write(output);
    tables.warm_latency.write(output);
    tables.summary.write(output);
    Ok(())
}
