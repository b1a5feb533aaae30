//! The Runpod corpus gives the published figures, and the rules find the mistakes known to be in them.

use serde_json::{Value, json};

use crate::coldstart::{cells, findings};
use crate::published::{assert_same_cells, published, runpod_project};
use crate::support::Project;

const FROM_ARTICLES: [&str; 6] =
    ["mean_score", "parse_ok_rate", "article_wall_ms_p50", "article_wall_ms_p90", "prompt_tokens", "completion_tokens"];

#[test]
fn every_published_cell_comes_out() {
    let Some(project) = runpod_project() else { return };
    let check = |name: &str, rows: &[_], key: &str| {
        assert_same_cells(&project.gold(&format!("gold_{name}")), rows, &Vec::from_iter(key.split(' ')), 1e-12);
    };
    for (name, key) in [
        ("coldstart_by_gpu_image", "engine model gpu_model gpu_tier weights_mode flashboot kind"),
        ("flashboot_hit_rate", "engine model endpoint_id flashboot_setting"),
        ("cost_per_job", "engine model gpu_model gpu_tier weights_mode kind price_per_hr_usd"),
    ] {
        check(name, &published(name), key);
    }

    let mut comparison = published("engine_comparison");
    for cohort in comparison.iter_mut().filter_map(|row| row.get_mut("cohort")) {
        *cohort = cohort.replace("pulse_sep23_", "pulse_");
    }
    check("engine_comparison", &comparison, "engine weights_mode scope cohort");

    // The corpus has the articles of one batch only.
    let mut batches = published("scoring_cost_per_batch");
    for batch in batches.iter_mut().filter(|batch| batch["batch_id"] != "5335d1cd") {
        batch.extend(FROM_ARTICLES.map(|column| (column.to_owned(), String::new())));
    }
    check("scoring_cost_per_batch", &batches, "batch_id");

    assert_eq!(project.sql("SELECT request_id FROM silver_coldstart_requests").len(), 149);
    assert_eq!(project.gold("gold_coldstart_events").len(), 47);
    let report = project.read("gold/gold_report.md");
    for headline in ["17,156 ms** over 4 boots", "37,891 ms** over 11 boots", "210,437 ms** over 6 boots"] {
        assert!(report.split("\n## ").next().unwrap().contains(headline), "{headline}");
    }
}

#[test]
fn the_mislabelled_run_is_an_a40_with_its_evidence() {
    let Some(project) = runpod_project() else { return };
    let corrected = project.sql(
        "SELECT gpu_model, price_per_hr_usd, gpu_label_raw, gpu_label_evidence, source_line \
         FROM silver_coldstart_requests WHERE gpu_label <> gpu_label_raw ORDER BY source_line",
    );
    let columns = "gpu_model price_per_hr_usd gpu_label_raw gpu_label_evidence source_line";
    assert_eq!(
        cells(&corrected, columns),
        json!([29, 30, 31].map(|line| json!(["A40", 1.22, "24GBPRO-1.10", "observed", line])))
    );
    assert_eq!(project.sql("SELECT * FROM silver_corrections").len(), 10);
}

fn pooled(project: &Project, gpu: &str, columns: &str) -> Value {
    let mut rows = project.gold("gold_coldstart_summary");
    rows.retain(|row| row["scope"] == "pooled" && row["model"] == "Qwen3-8B" && row["gpu_model"] == gpu);
    cells(&rows, columns)
}

#[test]
fn the_summary_counts_true_boots_and_the_known_mistakes_are_found() {
    let Some(project) = runpod_project() else { return };
    assert_eq!(
        pooled(&project, "RTX 4090", "rank n delay_ms_p50 delay_ms_p50_low delay_ms_p50_high"),
        json!([[1, 4, 17_156, null, null], [2, 11, 37_891, 29_143, 91_731], [3, 6, 210_437, 140_743, 476_676]])
    );
    // A warm request and a throughput run's warm-up each met a boot.
    assert_eq!(pooled(&project, "A100", "n n_not_labelled_cold n_failed_boots"), json!([[6, 1, 1]]));
    assert_eq!(pooled(&project, "A40", "n delay_ms_p50"), json!([[2, 171_115]]));

    for (rule, how_many, figures) in [
        ("warm_request_waited_for_boot", 2, &["12,600", "241,627"][..]),
        ("failed_after_boot", 3, &["83,027", "274,549", "311,157"]),
        ("unlike_workloads", 1, &["64-token and 16-token", "15 requests of 64 tokens"]),
        ("ranking_reverses", 2, &["17,156 ms (4 boots) against 37,891", "328,385 ms (1 boot) against 91,731"]),
    ] {
        let found = findings(&project, rule);
        assert!(found.len() == how_many && figures.iter().all(|figure| found.concat().contains(figure)), "{found:?}");
    }
    assert!(findings(&project, "small_sample").concat().contains("210,437"));

    let mut batches = project.gold("gold_scoring_cost_per_batch");
    batches.retain(|batch| batch["batch_id"] == "f8c01662");
    assert_eq!(cells(&batches, "n_usable est_cost_usd_per_1k_usable"), json!([[23, 4.168]]));
}
