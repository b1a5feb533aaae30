//! GPU telemetry.

use serde_json::{Value, json};

use crate::loadtest_support::{assert_rows, lines, loaded};
use crate::support::{Project, corpus};

fn samples(project: &Project) -> Vec<Value> {
    project.sql("SELECT * FROM silver_gpu_samples ORDER BY source_file, source_line, gpu")
}

#[test]
fn nvidia_smi_is_read_with_or_without_units_and_indexes() {
    let with_units = "timestamp, index, name, utilization.gpu [%], utilization.memory [%], memory.used [MiB], power.draw [W], power.limit [W]\n\
        2026/03/01 12:00:00.120, 0, NVIDIA A40, 97 %, 40 %, 41210 MiB, 286.50 W, 300.00 W\n\
        2026/03/01 12:00:00.124, 1, NVIDIA A40, 0 %, 0 %, 3 MiB, [N/A], 300.00 W\n\
        2026/03/01 12:00:01.121, 0, NVIDIA A40, 50 %, 9 %, 41210 MiB, 150.25 W, 300.00 W\n";
    let bare = "timestamp, name, utilization.gpu [%], memory.used [MiB], power.draw [W]\n\
        2026/03/01 12:00:00.120, NVIDIA A40, 97, 41210, 286.50\n\
        2026/03/01 12:00:00.124, NVIDIA A40, 0, 3, [Not Supported]\n\
        2026/03/01 12:00:01.121, NVIDIA A40, 50, 41210, 150.25\n";
    for text in [with_units, bare] {
        let project = loaded("[time_zones]\n\"in/*\" = \"Europe/Berlin\"\n", &[("gpus.csv", text.into())]);
        let expected = json!([
            {"gpu": "0", "ts_utc": "2026-03-01T11:00:00.12", "utilization": 0.97, "memory_used_mib": 41210, "power_w": 286.5},
            {"gpu": "1", "gpu_name": "NVIDIA A40", "utilization": 0.0, "power_w": null, "is_zone_assumed": false},
            {"gpu": "0", "source_line": 4, "power_w": 150.25},
        ]);
        assert_rows(&samples(&project), expected);
    }
}

#[test]
fn columns_for_each_gpu_are_read_and_the_machines_own_are_not() {
    let text = "Time;CPU util;Power (W);GPU0 util (%);GPU0 memutil;GPU0 mem (GiB);GPU0 power (W);GPU1 power (W)\n\
        01.03.2026 12:00:00;12;900;80;33;2,5;250,5;30\n";
    let expected = json!([
        {"gpu": "0", "utilization": 0.8, "memory_used_mib": 2560, "power_w": 250.5, "is_zone_assumed": true},
        {"gpu": "1", "utilization": null, "power_w": 30},
    ]);
    assert_rows(&samples(&loaded("", &[("monitor.csv", text.into())])), expected);
}

#[test]
fn a_bad_or_cut_row_is_named_and_the_others_are_kept() {
    let project = Project::new();
    project.write("in/gpus.csv", "ts,gpu,util,power_w\n1772366400,0,50,200\n1772366401,0,50,lots\n1772366402,0");
    project.ok(["run", "in"]).says("line 3: column power_w: `lots` is not a number").says("the file is cut off");
    assert_rows(&samples(&project), json!([{"power_w": 200}]));
}

#[test]
fn aiperfs_export_counts_a_card_once_however_many_collectors_saw_it() {
    let record = |host: &str, data: Value| {
        json!({
            "gpu_index": 0, "gpu_uuid": "GPU-1", "gpu_model_name": "NVIDIA L4", "hostname": host,
            "timestamp_ns": 1_772_366_400_000_000_000_u64, "telemetry_data": data,
        })
    };
    let records = [
        record(
            "node",
            json!({"nvidia_power_usage": 70.0, "nvidia_gpu_utilization": 90.0, "nvidia_memory_used": 1.048576}),
        ),
        record("exporter-pod", json!({"gpu_power_usage": 71.0})),
    ];
    let project = loaded("", &[("gpu_telemetry_export.jsonl", lines(&records))]);
    let expected = json!([
        {"host": "node", "ts_utc": "2026-03-01T12:00:00", "utilization": 0.9, "memory_used_mib": 1000, "power_w": 70},
        {"host": "node", "power_w": 71},
    ]);
    assert_rows(&samples(&project), expected);
    assert_rows(&project.sql("SELECT * FROM silver_gpu_recordings"), json!([{"n_gpus": 1, "n_samples": 2}]));
}

#[test]
#[ignore = "reads ../shared"]
fn corpus_a_monitors_file_and_aiperfs_summary_are_read() {
    let project = Project::new();
    let monitor = corpus("studies/parallelism/results/raw/sessionD/resources_1785713164.csv");
    project.ok(["run".as_ref(), monitor.as_os_str(), corpus("harness/aiperf/2025-11").as_os_str()]);
    let text = std::fs::read_to_string(monitor).unwrap();
    let n_gpus = text.lines().next().unwrap().matches("_power_w").count();
    let expected =
        json!([{"n_gpus": n_gpus, "n_samples": n_gpus * (text.lines().count() - 1), "is_zone_assumed": false}]);
    assert_rows(&project.sql("SELECT * FROM silver_gpu_recordings"), expected);
    let watched = json!([{"power_w_mean": 135.2353, "utilization_mean": 0.93512}]);
    assert_rows(&project.sql("SELECT * FROM silver_reported_gpus"), watched);
}
