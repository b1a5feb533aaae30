//! The Runpod corpus gives the published figures, and the rules find the mistakes known to be in them.

use serde_json::{Value, json};

use crate::coldstart::{cells, findings};
use crate::published::{Cells, assert_same_cells, published, runpod_project};
use crate::support::Project;

const FROM_ARTICLES: [&str; 6] =
    ["mean_score", "parse_ok_rate", "article_wall_ms_p50", "article_wall_ms_p90", "prompt_tokens", "completion_tokens"];

/// Changes cells of the one published row that has some others. Both are written `column=value column=value`.
fn correct(rows: &mut [Cells], which: &str, corrections: &str) {
    let is_wanted = |row: &&mut Cells| named_cells(which).all(|(column, cell)| row[column] == cell);
    let [row] = &mut rows.iter_mut().filter(is_wanted).collect::<Vec<_>>()[..] else {
        panic!("{which} is not one row")
    };
    for (column, cell) in named_cells(corrections) {
        let published = row.insert(column.into(), cell.into());
        assert!(published.is_some_and(|published| published != cell), "{column} is no correction");
    }
}

fn named_cells(text: &str) -> impl Iterator<Item = (&str, &str)> {
    text.split_whitespace().map(|cell| cell.split_once('=').unwrap())
}

#[test]
#[ignore = "reads ../shared"]
fn every_published_cell_comes_out() {
    let project = runpod_project();
    let check = |name: &str, rows: &[_], key: &str| {
        assert_same_cells(&project.gold(&format!("gold_{name}")), rows, &Vec::from_iter(key.split(' ')), 1e-12);
    };
    check("flashboot_hit_rate", &published("flashboot_hit_rate"), "engine model endpoint_id flashboot_setting");

    // Without the request that waited 12,600 ms, this row's two waited 17 and 55 ms and ran for 424 and 740 ms.
    let mut by_gpu_image = published("coldstart_by_gpu_image");
    correct(
        &mut by_gpu_image,
        "model=Qwen2.5-7B flashboot=on kind=warm",
        "n=2 delay_ms_p50=17 delay_ms_p90=55 delay_ms_max=55 exec_ms_p50=424 full_boot_delay_ms_p50=17 \
         est_cost_usd_p50=0.00013475",
    );
    // Without the one that waited 241,627 ms, the two longest of 15 waits are 59 and 65 ms.
    correct(&mut by_gpu_image, "gpu_model=A100 kind=warm", "n=15 delay_ms_p90=59 delay_ms_max=65");
    check("coldstart_by_gpu_image", &by_gpu_image, "engine model gpu_model gpu_tier weights_mode flashboot kind");

    // The five that remain took 0.387, 0.441, 0.795, 0.797 and 0.821 s, at 1.10 USD an hour.
    let mut costs = published("cost_per_job");
    correct(&mut costs, "model=Qwen2.5-7B kind=warm", "n=5 request_duration_s_p90=0.821 est_cost_usd_total=0.001");
    check("cost_per_job", &costs, "engine model gpu_model gpu_tier weights_mode kind price_per_hr_usd");

    let mut comparison = published("engine_comparison");
    for cohort in comparison.iter_mut().filter_map(|row| row.get_mut("cohort")) {
        *cohort = cohort.replace("pulse_sep23_", "pulse_");
    }
    // The four jobs of 16 tokens waited 16, 17, 17 and 19 ms and ran for 398, 475, 506 and 545 ms. Pulse's had 64.
    correct(&mut comparison, "engine=worker-vllm scope=pooled", "n_warm=4 warm_delay_ms_p50=17 warm_exec_ms_p50=475");
    correct(&mut comparison, "cohort=pulse_host_unknown", "n_warm=0 warm_delay_ms_p50= warm_exec_ms_p50=");
    for row in &mut comparison {
        row.insert("warm_output_tokens".into(), "16".into());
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
    // The published medians are 17,156, 37,891 and 210,437 ms.
    for (median, boots) in [("17.2 s", 4), ("37.9 s", 11), ("3.5 min", 6)] {
        assert!(report.split("\n## ").next().unwrap().contains(median), "{median}");
        assert!(report.contains(&format!("**{median}** over {boots} boots")), "{median}");
    }
}

#[test]
#[ignore = "reads ../shared"]
fn the_mislabelled_run_is_an_a40_with_its_evidence() {
    let project = runpod_project();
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
#[ignore = "reads ../shared"]
fn the_summary_counts_true_boots_and_the_known_mistakes_are_found() {
    let project = runpod_project();
    assert_eq!(
        pooled(&project, "RTX 4090", "rank n delay_ms_p50 delay_ms_p50_low delay_ms_p50_high"),
        json!([[1, 4, 17_156, null, null], [2, 11, 37_891, 29_143, 91_731], [3, 6, 210_437, 140_743, 476_676]])
    );
    // A warm request and a throughput run's warm-up each met a boot.
    assert_eq!(pooled(&project, "A100", "n n_not_labelled_cold n_failed_boots"), json!([[6, 1, 1]]));
    assert_eq!(pooled(&project, "A40", "n delay_ms_p50"), json!([[2, 171_115]]));

    for (rule, how_many, figures) in [
        ("warm_request_waited_for_boot", 2, &["12.6 s", "12600", "4.0 min", "241627"][..]),
        ("failed_after_boot", 3, &["83027", "274549", "311157"]),
        ("unlike_workloads", 1, &["64-token and 16-token", "15 requests of 64 tokens"]),
        ("ranking_reverses", 2, &["17.2 s (4 boots) against 37.9 s", "5.5 min (1 boot) against 91.7 s", ".json"]),
    ] {
        let found = findings(&project, rule);
        assert!(found.len() == how_many && figures.iter().all(|figure| found.concat().contains(figure)), "{found:?}");
    }
    assert!(findings(&project, "small_sample").concat().contains("3.5 min"));

    let mut batches = project.gold("gold_scoring_cost_per_batch");
    batches.retain(|batch| batch["batch_id"] == "f8c01662");
    assert_eq!(cells(&batches, "n_usable est_cost_usd_per_1k_usable"), json!([[23, 4.168]]));
}
