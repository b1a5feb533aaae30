use anyhow::Result;
use itertools::Itertools;

use super::{Section, Shown};
use crate::gold::loadtest::capacity::Capacity;
use crate::gold::loadtest::latency::SweepLatency;
use crate::gold::loadtest::startup::StartupTime;
use crate::gold::loadtest::targets;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, escape, number};

pub const SECTIONS: &[&Section] = &[&LOAD_TESTS, &STARTUP];

/// How many systems an answer names.
const NAMED: usize = 3;

const LOAD_TESTS: Section = Section {
    title: "Load tests",
    answers: load_answers,
    tables: &[
        Shown {
            title: "Capacity",
            note: "The highest achieved load that holds the targets (`[slo]` in `benchlake.toml`). Runs that were cut \
                   short and short bursts do not qualify. Goodput counts the requests that each met the latency targets.",
            table: Capacity::TABLE,
            columns: &[
                ("system", "System"),
                ("commit", "Commit"),
                ("workload", "Workload"),
                ("requests_per_s", "Capacity"),
                ("goodput_requests_per_s", "Goodput"),
                ("load", "At"),
                ("output_tok_s", "Output"),
                ("ttft_ms_p99", "TTFT p99"),
                ("usd_per_m_output_tokens", "Output cost"),
                ("note", "Note"),
            ],
            only_where: None,
        },
        Shown {
            title: "Cost and latency frontier",
            note: "The runs that no other run of the same model and workload beats on both cost and latency.",
            table: SweepLatency::TABLE,
            columns: &[
                ("system", "System"),
                ("commit", "Commit"),
                ("workload", "Workload"),
                ("load", "Load"),
                ("usd_per_m_output_tokens", "Output cost"),
                ("usd_per_m_total_tokens", "Prompt and output cost"),
                ("frontier_latency_ms", "Latency"),
                ("frontier_metric", "Latency is"),
            ],
            only_where: Some("on_frontier"),
        },
        Shown {
            title: "Latency under load",
            note: "Each run as its harness reported it. Latency covers completed requests only. TTFT is the time to the \
                   first token, TPOT the time per token after it, and E2E the whole request.",
            table: SweepLatency::TABLE,
            columns: &[
                ("system", "System"),
                ("commit", "Commit"),
                ("workload", "Workload"),
                ("load", "Load"),
                ("completed", "Completed"),
                ("failed", "Failed"),
                ("requests_per_s", "Achieved"),
                ("output_tok_s", "Output"),
                ("ttft_ms_p50", "TTFT p50"),
                ("ttft_ms_p99", "TTFT p99"),
                ("tpot_ms_p50", "TPOT p50"),
                ("e2e_ms_p50", "E2E p50"),
                ("note", "Note"),
            ],
            only_where: None,
        },
    ],
};

const STARTUP: Section = Section {
    title: "Engine startup benchmarks",
    answers: startup_answers,
    tables: &[Shown {
        title: "Startup times",
        note: "From `vllm bench startup`, which times building the engine in a new process. Cold means only that the \
               caches were empty: the image pull and the container's start are outside it.",
        table: StartupTime::TABLE,
        columns: &[
            ("source_file", "File"),
            ("model", "Model"),
            ("gpu_model", "GPU"),
            ("phase", "Caches"),
            ("n", "Iterations"),
            ("startup_s_p50", "Median"),
            ("startup_s_min", "Fastest"),
            ("startup_s_max", "Slowest"),
            ("compilation_s_p50", "Of it, compiling"),
        ],
        only_where: None,
    }],
};

fn load_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let capacities = inputs.rows::<Capacity>()?;
    let Some(first) = capacities.first() else { return Ok(Vec::new()) };
    let held = capacities.iter().filter_map(|row| Some((row.requests_per_s?, row))).collect_vec();
    let has_targets = targets::of(&inputs.settings).iter().any(|target| target.is_set);
    let runs = capacities.iter().map(|row| row.n_runs as u64).sum();
    let lead = format!(
        "**Load tests:** {}. Of {} of system and workload, {} sustained a load with {}{}.",
        count(runs, "run"),
        count(capacities.len() as u64, "pair"),
        number(held.len() as f64),
        escape(&first.targets),
        if has_targets { "" } else { " (no latency target is set: see `[slo]`)" }
    );
    // Capacities of different models and workloads do not compare, so the best-tested ones are named, not the largest.
    let best_tested = held.iter().sorted_by_key(|(_, row)| (row.status != "found", -row.n_runs)).take(NAMED);
    let named = best_tested.map(|(rate, row)| {
        let doubt = if row.lower_load_fails == Some(true) { ", though a lower load fails" } else { "" };
        let bound = if row.status == "at_least" { "at least " } else { "" };
        let cost = row.usd_per_m_output_tokens.map(|usd| format!(", at \\${} per million output tokens", number(usd)));
        format!("{} holds {bound}**{} requests/s**{}{doubt}.", subject(row), number(*rate), cost.unwrap_or_default())
    });
    Ok([lead].into_iter().chain(named).collect())
}

fn subject(row: &Capacity) -> String {
    let commit = row.commit.as_ref().map(|commit| format!(" at commit {commit}"));
    let workload = row.workload.as_ref().map(|workload| format!(" ({workload})"));
    escape(&format!("{}{}{}", row.system, commit.unwrap_or_default(), workload.unwrap_or_default()))
}

fn startup_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let rows = inputs.rows::<StartupTime>()?;
    let answer = |phases: &[StartupTime]| {
        let times = phases.iter().filter_map(|phase| {
            Some(format!(
                "{} s with {} caches ({})",
                number(phase.startup_s_p50?),
                phase.phase,
                count(phase.n as u64, "iteration")
            ))
        });
        let name = phases[0].model.as_ref().unwrap_or(&phases[0].source_file);
        format!("**Engine startup** of {}: a median {}.", escape(name), times.collect_vec().join(" and "))
    };
    let results = rows.chunk_by(|a, b| a.run_id == b.run_id).filter(|phases| phases.iter().any(|phase| phase.n > 0));
    Ok(results.take(1).map(answer).collect())
}
