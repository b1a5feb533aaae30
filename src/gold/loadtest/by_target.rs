//! `gold_capacity_by_target`: each system's capacity as a latency target moves. `src/plan` does the judging.

use crate::plan::load_point;
use crate::plan::moving_target;
use crate::plan::options::Options;
use crate::plan::ranking::Ranking;
use crate::plan::run::Run;
use crate::table::{Text, table};

table! {
    /// One row per system, workload, latency and target at which the capacity rises, at the system's latest commit.
    /// The latencies are those with a target in `[slo]`, or else one, such as p99 TTFT. The other targets still apply.
    pub struct CapacityByTarget in "gold_capacity_by_target", Whole, key(system_id, workload, metric, target_ms) {
        /// The model, in one spelling.
        model: Option<Text>,
        /// The dataset and lengths of the requests.
        workload: Option<Text>,
        /// The system's name.
        system: Text,
        /// The latency, as `[slo]` names it, such as `ttft_ms_p99`.
        metric: Text,
        /// The tightest target under which this is the capacity: the latency of the load point's worst repeat.
        target_ms: f64,
        /// The load asked for, in words.
        load: Option<Text>,
        /// The achieved rate: the mean of the repeats.
        requests_per_s: Option<f64>,
        /// That rate over the GPUs of one replica.
        requests_per_s_per_gpu: Option<f64>,
        /// Output throughput.
        output_tok_s: Option<f64>,
        /// Output throughput over the GPUs of one replica.
        output_tok_s_per_gpu: Option<f64>,
        /// The system in `gold_systems`.
        system_id: Text,
        /// The load point in `gold_load_points`.
        load_point_id: Text,
    }
}

impl CapacityByTarget {
    pub(super) fn all(ranking: &Ranking, options: &Options) -> Vec<Self> {
        let mut rows = Vec::new();
        for latency in moving_target::latencies(ranking, options) {
            for sweep in ranking.candidates.iter().map(|rival| &rival.sweep) {
                for moving_target::Step { target_ms, point } in moving_target::steps(sweep, latency, options) {
                    let (system, output_tok_s) = (sweep.system(), point.mean(Run::output_tok_s));
                    rows.push(Self {
                        model: system.model.clone(),
                        workload: system.workload.clone(),
                        system: system.system.clone(),
                        metric: latency.name().into(),
                        target_ms,
                        load: point.load.clone(),
                        requests_per_s: point.achieved(),
                        requests_per_s_per_gpu: sweep.per_gpu(point.achieved()),
                        output_tok_s,
                        output_tok_s_per_gpu: sweep.per_gpu(output_tok_s),
                        system_id: system.system_id.clone(),
                        load_point_id: load_point::id_of(point.first()),
                    });
                }
            }
        }
        rows
    }
}
