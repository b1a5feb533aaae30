//! The tables of load tests.

use super::Shown;
use crate::changes::row::ChangeRow;
use crate::gold::diagnosis::table::RunDiagnosis;
use crate::gold::loadtest::capacity::Capacity;
use crate::gold::loadtest::latency::SweepLatency;
use crate::gold::loadtest::load_points::LoadPointRow;
use crate::gold::loadtest::startup::StartupTime;
use crate::table::View;

pub const LOAD_TESTS: &[Shown] = &[
    Shown {
        title: "Every decision",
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
            ("system", "System"),
            ("rank", "Rank"),
            ("model", "Model"),
            ("workload", "Workload"),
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
        title: "Every run",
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
    Shown {
        title: "Diagnoses",
        note: "The runs whose server or GPUs were recorded. `benchlake explain FILE` says more of one.",
        table: RunDiagnosis::TABLE,
        columns: &[
            ("system", "System"),
            ("load", "Load"),
            ("bottleneck", "Bottleneck"),
            ("waiting_max", "Most waiting"),
            ("kv_cache_usage_max", "Fullest KV cache"),
            ("preemptions", "Preemptions"),
            ("gpu_power_w_mean", "Power"),
            ("source_file", "File"),
        ],
        only_where: None,
    },
];

pub const STARTUP: &[Shown] = &[Shown {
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
}];

pub const CHANGES: &[Shown] = &[Shown {
    title: "Every change",
    note: "Each step that lasted. The true change lies between Low and High with 95% confidence.",
    table: ChangeRow::TABLE,
    columns: &[
        ("system", "System"),
        ("model", "Model"),
        ("workload", "Workload"),
        ("metric", "Metric"),
        ("direction", "Direction"),
        ("change", "Change"),
        ("change_low", "Low"),
        ("change_high", "High"),
        ("last_before", "Last before"),
        ("first_after", "First after"),
        ("status", "Status"),
    ],
    only_where: None,
}];
