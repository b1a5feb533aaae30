//! The tables of boots in engine logs, and of the cold starts that they explain.

use super::Shown;
use crate::gold::logs::anatomy::Anatomy;
use crate::gold::logs::boot_summary::BootSummary;
use crate::gold::logs::engine_boots::EngineBoot;
use crate::table::View;

pub const ANATOMY: &[Shown] = &[Shown {
    title: "Cold starts with a timeline or a log",
    note: "The parts do not overlap, and add up to the total. Before launch is finding a GPU and pulling the image. \
               Engine boot is loading and warm-up together, where the source does not split them.",
    table: Anatomy::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("gpu_model", "GPU"),
        ("weights_mode", "Weights"),
        ("explained_by", "From"),
        ("joined_by", "Log matched by"),
        ("total_s", "Total"),
        ("before_launch_s", "Before launch"),
        ("startup_s", "Start-up"),
        ("model_load_s", "Model loading"),
        ("warmup_s", "Warm-up"),
        ("engine_boot_s", "Engine boot"),
        ("handover_s", "Handover"),
        ("unexplained_s", "Unexplained"),
    ],
    only_where: None,
}];

pub const BOOTS: &[Shown] = &[
    Shown {
        title: "Boots by system",
        note: "Medians over the boots that got ready, each column on its own. Warm-up holds compiling and graph \
                   capture; the rest is mostly imports and starting processes.",
        table: BootSummary::TABLE,
        columns: &[
            ("engine", "Engine"),
            ("engine_version", "Version"),
            ("model", "Model"),
            ("gpu_model", "GPU"),
            ("gpu_memory_gib", "GPU memory"),
            ("tensor_parallel_size", "TP"),
            ("compile_cache_hit", "Compile cache hit"),
            ("n_ready", "Ready"),
            ("n_failed", "Failed"),
            ("n_incomplete", "Incomplete"),
            ("launch_to_ready_s_p50", "Launch to ready"),
            ("model_load_s_p50", "Model loading"),
            ("warmup_s_p50", "Warm-up"),
            ("other_s_p50", "Rest"),
        ],
        only_where: None,
    },
    Shown {
        title: "Each boot",
        note: "Each length is taken on one clock. A Runpod wrapper's starts before Python's imports, and the \
                   others after them.",
        table: EngineBoot::TABLE,
        columns: &[
            ("source_file", "Log"),
            ("source_line", "Line"),
            ("outcome", "Outcome"),
            ("launch_to_ready_s", "Launch to ready"),
            ("timed_by", "Clock"),
            ("weights_download_s", "Download"),
            ("weights_load_s", "Weights"),
            ("compile_s", "Compile"),
            ("graph_capture_s", "Graphs"),
            ("kv_cache_tokens", "KV cache"),
        ],
        only_where: None,
    },
    Shown {
        title: "Failed boots",
        note: "The line is that of the first specific error.",
        table: EngineBoot::TABLE,
        columns: &[("source_file", "Log"), ("failure_line", "Line"), ("model", "Model"), ("failure", "Cause")],
        only_where: Some("failure"),
    },
];
