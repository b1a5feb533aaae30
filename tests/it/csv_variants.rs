//! A CSV file as spreadsheets and editors save it gives the clean file's rows.

use itertools::Itertools;
use serde_json::json;

use crate::coldstart::cells;
use crate::support::Project;

const CLEAN: [[&str; 11]; 3] = [
    ["ts_utc", "endpoint_id", "gpu", "model", "kind", "cycle", "req", "delay_ms", "exec_ms", "status", "text"],
    [
        "2026-09-23T19:53:07+00:00",
        "ep",
        "g",
        "modèle",
        "cold",
        "0",
        "0",
        "177517",
        "2173",
        "COMPLETED",
        "\"a, b; \"\"c\"\"\"",
    ],
    ["2026-09-23T19:53:09+00:00", "ep", "g", "modèle", "warm", "0", "1", "16", "2043", "COMPLETED", ""],
];

fn joined(separator: &str, line_end: &str) -> String {
    CLEAN.iter().map(|row| row.join(separator) + line_end).collect()
}

fn variants() -> Vec<(&'static str, Vec<u8>)> {
    let clean = joined(",", "\n");
    let (header, rows) = clean.split_once('\n').unwrap();
    let texts = [
        ("bom_crlf", format!("\u{feff}{}", joined(",", "\r\n"))),
        ("old_mac", joined(",", "\r")),
        ("padded", joined(", ", "\n")),
        ("sep_line", format!("sep=|\r\n{}", joined("|", "\r\n"))),
        ("semicolons", joined(";", "\r\n").replace("177517", "177.517").replace("2173", "2173,0")),
        ("thousands", clean.replace("177517", "\"177,517\"").replace("2043", "2\u{a0}043")),
        ("titled", format!("\"Results, final\",,\nExported,today\n,,\n{header}\n\n{rows},,,,\n")),
        ("header_words", format!("{}\n{rows}", header.to_uppercase().replace('_', " ").replace(',', " ,"))),
        ("reversed", CLEAN.iter().map(|row| row.iter().rev().join(",")).join("\n")),
        ("trailing_separator", joined(",", ",\n")),
        ("us_dates", clean.replace("2026-09-23T19", "9/23/2026 7").replace("+00:00", " PM")),
    ];
    let utf16 = format!("\u{feff}{}", joined("\t", "\r\n")).encode_utf16().flat_map(u16::to_le_bytes).collect();
    texts.into_iter().map(|(name, text)| (name, text.into_bytes())).chain([("utf16_tabs", utf16)]).collect()
}

#[test]
fn every_variant_is_a_copy_of_the_clean_file() {
    let project = Project::new();
    project.write("in/_clean.csv", joined(",", "\n"));
    for (name, bytes) in variants() {
        project.write(&format!("in/{name}.csv"), bytes);
    }
    project.ok(["run", "in", "--strict"]);
    let rows = project.sql("SELECT * FROM bronze_pulse_coldstart_requests");
    assert_eq!(rows.len(), 2 * (variants().len() + 1));
    let rows = cells(&rows, &CLEAN[0].join(" "));
    assert_eq!(
        rows.as_array().unwrap().iter().unique().collect_vec(),
        [
            &json!([
                "2026-09-23T19:53:07Z",
                "ep",
                "g",
                "modèle",
                "cold",
                0,
                0,
                177_517,
                2173,
                "COMPLETED",
                "a, b; \"c\""
            ]),
            &json!(["2026-09-23T19:53:09Z", "ep", "g", "modèle", "warm", 0, 1, 16, 2043, "COMPLETED", null]),
        ]
    );
}

#[test]
fn what_cannot_be_read_is_named_with_its_place_and_cause() {
    let project = Project::new();
    let clean = joined(",", "\r\n");
    project.write("in/ambiguous.csv", clean.replace("2026-09-23T19:53:09+00:00", "03/04/2026 19:53"));
    project.write("in/near_miss.csv", clean.replace("delay_ms", "dealy_ms"));
    project.write("in/unrelated.csv", "name,model,status,wall_ms,city\na,b,c,1,d\n");
    let ran = project.benchlake(["run", "in", "--strict"]).exits(1);
    let ran = ran.says("ambiguous.csv").says("line 3: column ts_utc: `03/04/2026 19:53` is ambiguous");
    ran.says("near_miss.csv").says("is missing delay_ms (it has `dealy_ms`)");
    let log = project.sql("SELECT * FROM bronze_ingest_log ORDER BY source_file");
    assert_eq!(
        cells(&log, "source_file status"),
        json!([["in/ambiguous.csv", "partial"], ["in/near_miss.csv", "rejected"]])
    );
}
