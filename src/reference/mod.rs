//! Keeps the pages that are generated from declarations current: `make docs` writes them.

use std::fmt::Write;
use std::path::Path;

use itertools::Itertools;

use crate::findings;
use crate::pipeline::registry;
use crate::table::{Refresh, Table};

fn assert_current(name: &str, page: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs/reference").join(name);
    if std::env::var_os("BENCHLAKE_WRITE_DOCS").is_some() {
        std::fs::write(&path, page).unwrap();
    }
    let is_current = std::fs::read_to_string(path).is_ok_and(|found| found == page);
    assert!(is_current, "docs/reference/{name} is outdated: run `make docs`");
}

fn in_cell(text: &str) -> String {
    text.trim().replace('|', "\\|")
}

fn describe(table: &Table, page: &mut String) -> std::fmt::Result {
    writeln!(page, "\n## {}\n\n{}", table.name, table.description())?;
    let provenance = if table.refresh == Refresh::PerFile { &["source_file", "source_sha256"][..] } else { &[] };
    if !table.key.is_empty() {
        writeln!(page, "\nKey: {}.", provenance.iter().chain(table.key).map(|name| format!("`{name}`")).join(", "))?;
    }
    writeln!(page, "\n| Column | Type | Unit | Meaning |\n| --- | --- | --- | --- |")?;
    table.columns().try_for_each(|column| {
        let (kind, unit) = (column.kind.name(), column.unit().unwrap_or_default());
        writeln!(page, "| `{}` | `{kind}` | {unit} | {} |", column.name, in_cell(column.meaning()))
    })
}

#[test]
fn the_page_of_tables_is_current() -> std::fmt::Result {
    let mut page = include_str!("tables_intro.md").to_owned();
    for table in registry::tables() {
        writeln!(page, "| [`{0}`](#{0}) | {1} |", table.name, in_cell(table.grain()))?;
    }
    registry::tables().iter().try_for_each(|table| describe(table, &mut page))?;
    assert_current("tables.md", &page);
    Ok(())
}

#[test]
fn the_page_of_findings_is_current() -> std::fmt::Result {
    let mut page = include_str!("findings_intro.md").to_owned();
    for rule in findings::rules().sorted_by_key(|rule| rule.name) {
        writeln!(page, "\n## {}\n\n{}", rule.name, rule.doc.trim())?;
        if !rule.thresholds.is_empty() {
            writeln!(page, "\n| Threshold | Default | Meaning |\n| --- | --: | --- |")?;
        }
        for threshold in rule.thresholds {
            writeln!(page, "| `{}` | {} | {} |", threshold.name, threshold.default, in_cell(threshold.doc))?;
        }
    }
    assert_current("findings.md", &page);
    Ok(())
}
