//! What the page's load-test charts need.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::frame::{Frame, Framer};
use crate::gold::loadtest::latency::SweepLatency;
use crate::plan::options::Options;
use crate::plan::run::{Latency, Run};
use crate::report::plotted::labels::{Described, Labels, tags_in};
use crate::report::sections::Shown;
use crate::step::Inputs;
use crate::table::{Text, View, view};

const RUNS_BYTES: usize = 900_000;
/// More than fit in [`RUNS_BYTES`].
const MAX_RUNS: usize = 4000;
const CHARTED: &str = "run_id system system_id model_family rivals_id engine gpu_model gpu_count commit workload load \
    request_rate max_concurrency started_at_utc completed failed is_sound is_short_burst \
    requests_per_s output_tok_s ttft_ms_p50 ttft_ms_p99 tpot_ms_p50 tpot_ms_p99 itl_ms_p50 itl_ms_p99 e2e_ms_p50 \
    e2e_ms_p99 usd_per_m_output_tokens on_frontier frontier_metric frontier_latency_ms note source_file";

view! {
    struct Tested of SweepLatency {
        run_id: Text, system_id: Text, model: Option<Text>, gpu_model: Option<Text>, engine: Option<Text>,
        harness: Text, tags: Text,
    }
}

#[derive(Serialize)]
pub struct Load {
    runs: Frame,
    targets: Vec<LatencyTarget>,
}

#[derive(Serialize)]
struct LatencyTarget {
    name: String,
    limit: f64,
    /// What capacity judged each of `runs` by. It may be a figure that the table lacks, or one taken from requests.
    values: Vec<Option<f64>>,
}

pub fn of(framer: &Framer) -> Result<Load> {
    let columns = CHARTED.split(' ').map(|name| (name, name)).collect_vec().leak();
    let shown = Shown { title: "", note: "", table: SweepLatency::TABLE, columns, only_where: None };
    Ok(Load { runs: framer.frame(&shown, RUNS_BYTES)?, targets: latency_targets(framer.inputs)? })
}

fn latency_targets(inputs: &Inputs) -> Result<Vec<LatencyTarget>> {
    let targets = Options::of(&inputs.settings)?.targets.latencies().collect_vec();
    if targets.is_empty() {
        return Ok(Vec::new());
    }
    let runs: BTreeMap<_, _> = Run::all(inputs)?.into_iter().map(|run| (run.summary.run_id.clone(), run)).collect();
    let order = inputs.rows::<Tested>()?;
    let with_values = |(latency, limit): (Latency, f64)| LatencyTarget {
        values: order.iter().take(MAX_RUNS).map(|row| runs.get(&row.run_id)?.latency_ms(latency)).collect(),
        name: latency.name(),
        limit,
    };
    Ok(targets.into_iter().map(with_values).collect())
}

/// What all the runs of each system have in common.
pub fn system_labels(inputs: &Inputs) -> Result<BTreeMap<Text, Labels>> {
    let mut by_system = BTreeMap::<Text, Labels>::new();
    inputs.scan(|run: Tested| {
        let [model, gpu, engine] = [&run.model, &run.gpu_model, &run.engine].map(Option::as_deref);
        let described = Described { model, gpu, engine, harness: Some(&run.harness), tags: tags_in(Some(&run.tags)) };
        let earlier = by_system.remove(&run.system_id);
        by_system
            .insert(run.system_id.clone(), Labels::common(earlier.into_iter().chain([Labels::of(inputs, described)])));
    })?;
    Ok(by_system)
}
