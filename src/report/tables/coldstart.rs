//! The tables of cold starts, scoring and corrections.

use super::Shown;
use crate::gold::coldstart::by_gpu_image::ByGpuImage;
use crate::gold::coldstart::cost_per_job::CostPerJob;
use crate::gold::coldstart::engine_comparison::EngineComparison;
use crate::gold::coldstart::hit_rate::HitRate;
use crate::gold::coldstart::scoring::ScoringCost;
use crate::gold::coldstart::summary::Summary;
use crate::gold::coldstart::warm_latency::WarmLatency;
use crate::silver::coldstart::corrections::Correction;
use crate::table::View;

pub const COLD_STARTS: &[Shown] = &[RANKING, BY_CONDITION, ENGINES, WARM, HITS, BY_GPU, COST];

const RANKING: Shown = Shown {
    title: "Ranking",
    note: "The wait for a worker over every true boot, whatever its request was labelled. Systems are ranked only \
           within one model and GPU. The true median lies between Low and High with 95% confidence; that takes six boots.",
    table: Summary::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("series_label", "Series"),
        ("system_tags", "Tags"),
        ("rank", "Rank"),
        ("delay_ms_p50", "Median"),
        ("delay_ms_p50_low", "Low"),
        ("delay_ms_p50_high", "High"),
        ("delay_ms_max", "Slowest"),
        ("n", "Boots"),
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_label", "GPU label"),
        ("n_workers", "Workers"),
    ],
    only_where: Some("rank"),
};

const BY_CONDITION: Shown = Shown {
    title: "By host state and FlashBoot setting",
    note: "A host that must first pull the image can change the order.",
    table: Summary::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("series_label", "Series"),
        ("system_tags", "Tags"),
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_label", "GPU label"),
        ("scope", "Boots counted"),
        ("host_state", "Host"),
        ("flashboot", "FlashBoot"),
        ("n", "Boots"),
        ("delay_ms_p50", "Median"),
        ("delay_ms_max", "Slowest"),
    ],
    only_where: None,
};

const ENGINES: Shown = Shown {
    title: "Engines side by side",
    note: "Full boots are the cold requests that completed and were not hits. Warm jobs are compared at the one \
           length of reply that the most engines ran.",
    table: EngineComparison::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("cohort", "Cohort"),
        ("n_full_boots", "Full boots"),
        ("cold_delay_ms_p50", "Median wait"),
        ("cold_delay_ms_min", "Fastest"),
        ("cold_delay_ms_max", "Slowest"),
        ("cold_est_cost_usd_p50", "Median cost"),
        ("warm_output_tokens", "Warm reply"),
        ("n_warm", "Warm requests"),
        ("warm_exec_ms_p50", "Warm job"),
    ],
    only_where: None,
};

const WARM: Shown = Shown {
    title: "Warm requests by length of reply",
    note: "Compare only rows of about the same length.",
    table: WarmLatency::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("series_label", "Series"),
        ("system_tags", "Tags"),
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_label", "GPU label"),
        ("output_tokens_p50", "Reply"),
        ("n", "Requests"),
        ("delay_ms_p50", "Median wait"),
        ("exec_ms_p50", "Median job"),
    ],
    only_where: None,
};

const HITS: Shown = Shown {
    title: "FlashBoot hits",
    note: "A hit is a cold request that waited less than the threshold. Unless a resume was recorded, its worker may \
           simply have been up. Low and High bound the rate with 95% confidence.",
    table: HitRate::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("model", "Model"),
        ("endpoint_id", "Endpoint"),
        ("flashboot_setting", "FlashBoot"),
        ("n_cold", "Cold"),
        ("n_cold_failed", "Failed"),
        ("n_hits", "Hits"),
        ("n_resume_recorded", "Resumes"),
        ("hit_rate", "Rate"),
        ("hit_rate_low", "Low"),
        ("hit_rate_high", "High"),
        ("hit_delay_ms_p50", "Median hit"),
        ("miss_delay_ms_p50", "Median miss"),
    ],
    only_where: None,
};

const BY_GPU: Shown = Shown {
    title: "Cold requests by GPU and image",
    note: "The first median includes hits; the one without them describes a boot.",
    table: ByGpuImage::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_tier", "Tier"),
        ("weights_mode", "Weights"),
        ("flashboot", "FlashBoot"),
        ("n", "Requests"),
        ("n_flashboot_hits", "Hits"),
        ("delay_ms_p50", "Median wait"),
        ("full_boot_delay_ms_p50", "Without hits"),
        ("delay_ms_max", "Slowest"),
    ],
    only_where: Some("n_flashboot_hits"),
};

const COST: Shown = Shown {
    title: "Cost per job",
    note: "Wait plus execution at the worker's price, hits included. It is not a bill: it charges queue time and omits \
           idle time.",
    table: CostPerJob::TABLE,
    columns: &[
        ("engine", "Engine"),
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("weights_mode", "Weights"),
        ("kind", "Kind"),
        ("price_per_hr_usd", "Price"),
        ("n", "Requests"),
        ("request_duration_s_p50", "Median time"),
        ("est_cost_usd_p50", "Median cost"),
        ("est_cost_usd_total", "Total"),
    ],
    only_where: None,
};

pub const SCORING: Shown = Shown {
    title: "Cost per batch",
    note: "A usable answer is one that could be parsed. A batch's time and cost include any boot that it waited for.",
    table: ScoringCost::TABLE,
    columns: &[
        ("batch_id", "Batch"),
        ("backend", "Backend"),
        ("model", "Model"),
        ("label", "Label"),
        ("gpu_model", "GPU"),
        ("concurrency", "Concurrency"),
        ("n", "Sent"),
        ("n_usable", "Usable"),
        ("wall_s_per_article", "Per article"),
        ("est_cost_usd_per_1k_articles", "Cost of sent"),
        ("est_cost_usd_per_1k_usable", "Cost of usable"),
    ],
    only_where: None,
};

/// What the seeds changed, for the end of the report.
pub const CORRECTIONS: &[Shown] = &[Shown {
    title: "Requests and runs",
    note: "From `seeds/coldstart_request_overrides.csv` and `seeds/coldstart_run_notes.csv`.",
    table: Correction::TABLE,
    columns: &[
        ("subject", "What"),
        ("field", "Field"),
        ("raw_value", "Was"),
        ("value", "Is"),
        ("evidence", "Evidence"),
        ("note", "Note"),
        ("seed_line", "Seed line"),
    ],
    only_where: None,
}];
