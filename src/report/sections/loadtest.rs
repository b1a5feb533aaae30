use anyhow::Result;
use itertools::Itertools;

use super::{Section, Shown};
use crate::gold::loadtest::capacity::Capacity;
use crate::gold::loadtest::latency::SweepLatency;
use crate::gold::loadtest::load_points::LoadPointRow;
use crate::gold::loadtest::startup::StartupTime;
use crate::plan::options::Options;
use crate::plan::targets::Target;
use crate::plan::words;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, escape, number};

pub const SECTIONS: &[&Section] = &[&LOAD_TESTS, &STARTUP];

/// How many decisions the headline gives.
const NAMED: usize = 3;

const LOAD_TESTS: Section = Section {
    title: "Load tests",
    answers: load_answers,
    tables: &[
        Shown {
            title: "What to deploy",
            note: "For each model and workload. `benchlake plan` gives the same answer, and tries other targets.",
            table: Capacity::TABLE,
            columns: &[
                ("model_family", "Model"),
                ("workload", "Workload"),
                ("decision", "Decision"),
                ("confidence", "How sure"),
                ("next_step", "To measure"),
            ],
            only_where: Some("decision"),
        },
        Shown {
            title: "Ranking",
            note: "Each system at its latest commit and best load: the one that achieved most while sound and within \
                   the targets (`[slo]` in `benchlake.toml`). Figures are means of the repeats. Goodput counts the \
                   requests that each met the latency targets.",
            table: Capacity::TABLE,
            columns: &[
                ("model", "Model"),
                ("workload", "Workload"),
                ("rank", "Rank"),
                ("system", "System"),
                ("commit", "Commit"),
                ("load", "At"),
                ("n_repeats", "Repeats"),
                ("requests_per_s", "Achieved"),
                ("requests_per_s_low", "Lowest"),
                ("requests_per_s_high", "Highest"),
                ("goodput_requests_per_s", "Goodput"),
                ("output_tok_s_per_gpu", "Per GPU"),
                ("output_tok_s_per_user", "Per user"),
                ("ttft_ms_p99", "TTFT p99"),
                ("gpus", "GPUs needed"),
                ("usd_per_month", "A month"),
                ("usd_per_m_output_tokens", "Output cost"),
                ("cautions", "Cautions"),
            ],
            only_where: Some("is_latest"),
        },
        Shown {
            title: "Load points",
            note: "The repeats of each load, judged together. One that misses a target or is not sound fails them all.",
            table: LoadPointRow::TABLE,
            columns: &[
                ("system", "System"),
                ("commit", "Commit"),
                ("workload", "Workload"),
                ("load", "Load"),
                ("n_repeats", "Repeats"),
                ("requests_per_s", "Achieved"),
                ("output_tok_s", "Output"),
                ("ttft_ms_p99", "TTFT p99"),
                ("tpot_ms_p50", "TPOT p50"),
                ("reason", "Why it does not count"),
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
            note: "Each run on its own. Latency covers completed requests only. TTFT is the time to the \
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
        Shown {
            title: "Offline benchmarks",
            note: "These ran no server, so they are rivals of each other only, and show neither a latency target nor \
                   a demand.",
            table: SweepLatency::TABLE,
            columns: &[
                ("system", "System"),
                ("commit", "Commit"),
                ("workload", "Workload"),
                ("load", "Load"),
                ("output_tok_s", "Output"),
                ("total_tok_s", "Prompt and output"),
                ("tpot_ms_mean", "Mean TPOT"),
                ("e2e_ms_mean", "Mean E2E"),
            ],
            only_where: Some("is_offline"),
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
    if capacities.is_empty() {
        return Ok(Vec::new());
    }
    let targets = Options::of(&inputs.settings)?.targets;
    let runs = capacities.iter().map(|row| row.n_runs as u64).sum();
    let systems = capacities.iter().map(|row| &row.system_id).unique().count() as u64;
    let n_offline = capacities.iter().filter(|row| row.is_offline).map(|row| row.n_runs as u64).sum();
    let judged = if n_offline == runs {
        "all offline, and so judged by their speed alone".into()
    } else if targets.limit_latency() {
        let but = if n_offline > 0 { format!(", but for {}", count(n_offline, "offline run")) } else { String::new() };
        format!("judged against {}{but}", targets.all.iter().map(Target::in_words).join(", "))
    } else {
        "each taken at its peak, as `[slo]` sets no latency target".into()
    };
    let mut answers =
        vec![format!("**Load tests:** {} of {}, {judged}.", count(runs, "run"), count(systems, "system"))];
    let rankings = capacities.chunk_by(|_, next| next.decision.is_none());
    answers.extend(rankings.take(NAMED).map(decision));
    Ok(answers)
}

/// From the rows of one ranking.
fn decision(rivals: &[Capacity]) -> String {
    let first = &rivals[0];
    let title = words::title(first.model_family.as_deref(), first.workload.as_deref());
    let sentences = [&first.decision, &first.confidence, &first.next_step].into_iter().flatten();
    let ranked = rivals.iter().filter(|row| row.rank.is_some()).map(|row| words::name(&row.system)).collect_vec();
    let order = match ranked.len() {
        0 | 1 => String::new(),
        _ => format!(" In rank order: {}.", escape(&words::listed(&ranked))),
    };
    format!("**{}:** {}{order}", escape(&title), sentences.map(|sentence| escape(sentence)).join(" "))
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
