//! Cold starts and scoring.

use anyhow::Result;
use itertools::Itertools;

use super::{Section, Shown};
use crate::gold::coldstart::by_gpu_image::ByGpuImage;
use crate::gold::coldstart::cost_per_job::CostPerJob;
use crate::gold::coldstart::engine_comparison::EngineComparison;
use crate::gold::coldstart::hit_rate::HitRate;
use crate::gold::coldstart::scoring::ScoringCost;
use crate::gold::coldstart::summary::Summary;
use crate::gold::coldstart::warm_latency::WarmLatency;
use crate::silver::coldstart::corrections::Correction;
use crate::silver::identity::cold_start::system_of;
use crate::step::Inputs;
use crate::table::View;
use crate::text::{count, escape, number};

const SETUPS_ANSWERED: usize = 3;
const SYSTEMS_ANSWERED: usize = 5;

pub const SECTIONS: &[&Section] = &[
    &Section {
        title: "Cold starts",
        answers: cold_start_answers,
        tables: &[RANKING, BY_CONDITION, ENGINES, WARM, HITS, BY_GPU, COST],
    },
    &Section { title: "Scoring", answers: scoring_answers, tables: &[SCORING] },
];

fn cold_start_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let ranked = inputs.rows::<Summary>()?.into_iter().filter(|row| row.rank.is_some()).collect_vec();
    let mut setups = ranked.chunk_by(|a, b| system_of!(a).setup == system_of!(b).setup);
    let mut answers = setups.by_ref().take(SETUPS_ANSWERED).map(setup_answer).collect_vec();
    let others = setups.map(<[_]>::len).sum::<usize>() as u64;
    if others > 0 {
        answers.push(format!("The cold starts of {} are in the [ranking](#ranking).", count(others, "more system")));
    }
    Ok(answers)
}

/// The systems that ran one model on one GPU, fastest first.
fn setup_answer(rivals: &[Summary]) -> String {
    let title = format!("**Cold start, {}**", escape(&system_of!(rivals[0]).setup.name()));
    if let [only] = rivals {
        return format!("{title}: {}.", system_answer(only));
    }
    let shown = rivals.iter().take(SYSTEMS_ANSWERED).map(system_answer);
    let more = (rivals.len() > SYSTEMS_ANSWERED).then(|| format!("and {} more", rivals.len() - SYSTEMS_ANSWERED));
    format!("{title}, fastest first{}:\n  - {}", caveat(rivals), shown.chain(more).join("\n  - "))
}

/// Why the order may not be believed.
fn caveat(rivals: &[Summary]) -> &'static str {
    let is_clear = |(faster, slower): (&Summary, &Summary)| {
        faster.delay_ms_p50_high.zip(slower.delay_ms_p50_low).is_some_and(|(high, low)| high < low)
    };
    if !system_of!(rivals[0]).setup.is_known() {
        " (they may not have run the same thing: seeds or tags can say)"
    } else if !rivals.iter().take(SYSTEMS_ANSWERED).tuple_windows().all(is_clear) {
        " (the boots measured do not settle the whole order)"
    } else {
        ""
    }
}

fn system_answer(row: &Summary) -> String {
    let ms = |ms: Option<i64>| number(ms.unwrap_or_default() as f64);
    let spread = match row.delay_ms_p50_low {
        Some(_) => format!(" (95% interval {} to {} ms)", ms(row.delay_ms_p50_low), ms(row.delay_ms_p50_high)),
        None if row.n > 1 => format!(" (too few for an interval; the slowest took {} ms)", ms(row.delay_ms_max)),
        None => String::new(),
    };
    let (name, boots) = (escape(&system_of!(row).name()), count(row.n as u64, "boot"));
    format!("{name} takes a median **{} ms** over {boots}{spread}", ms(row.delay_ms_p50))
}

fn scoring_answers(inputs: &Inputs) -> Result<Vec<String>> {
    let batches = inputs.rows::<ScoringCost>()?;
    let priced = batches.iter().filter_map(|batch| Some((batch.est_cost_usd_per_1k_usable?, batch))).collect_vec();
    let cheapest = priced.iter().min_by(|a, b| a.0.total_cmp(&b.0));
    Ok(Vec::from_iter(cheapest.map(|(cost, batch)| {
        format!(
            "**Scoring**: the cheapest of {} with a price cost {} USD per 1,000 usable answers ({}, batch {}).",
            if priced.len() == 1 { "1 batch".into() } else { format!("{} batches", number(priced.len() as f64)) },
            number(*cost),
            escape(&batch.model.iter().chain(&batch.backend).join(" on ")),
            escape(&batch.batch_id),
        )
    })))
}

const RANKING: Shown = Shown {
    title: "Ranking",
    note: "The wait for a worker over every true boot, whatever its request was labelled. Systems are ranked only \
           within one model and GPU. The true median lies between Low and High with 95% confidence; that takes six boots.",
    table: Summary::TABLE,
    columns: &[
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_label", "GPU label"),
        ("rank", "Rank"),
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("series_label", "Series"),
        ("system_tags", "Tags"),
        ("n", "Boots"),
        ("n_workers", "Workers"),
        ("delay_ms_p50", "Median"),
        ("delay_ms_p50_low", "Low"),
        ("delay_ms_p50_high", "High"),
        ("delay_ms_max", "Slowest"),
    ],
    only_where: Some("rank"),
};

const BY_CONDITION: Shown = Shown {
    title: "By host state",
    note: "A host that must first pull the image can change the order.",
    table: Summary::TABLE,
    columns: &[
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_label", "GPU label"),
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("series_label", "Series"),
        ("system_tags", "Tags"),
        ("host_state", "Host"),
        ("n", "Boots"),
        ("delay_ms_p50", "Median"),
        ("delay_ms_max", "Slowest"),
    ],
    only_where: Some("host_state"),
};

const ENGINES: Shown = Shown {
    title: "Engines side by side",
    note: "Full boots are the cold requests that completed and were not hits. Warm jobs are compared at the one \
           length of reply that the most engines ran.",
    table: EngineComparison::TABLE,
    columns: &[
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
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
        ("model", "Model"),
        ("gpu_model", "GPU"),
        ("gpu_label", "GPU label"),
        ("engine", "Engine"),
        ("weights_mode", "Weights"),
        ("series_label", "Series"),
        ("system_tags", "Tags"),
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

const SCORING: Shown = Shown {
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
