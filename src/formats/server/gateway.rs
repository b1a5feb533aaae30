//! The `/status` reply of the omniserve-native gateway: one JSON object, or many in a row or in a list.

use std::io::BufRead;

use anyhow::{Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::gateway_fields::{FieldKind, flatten};
use super::origin::{self, ScrapeRecord};
use crate::formats::json::{JsonReader, RawJson, has_key, starts_like_json};
use crate::formats::{Format, Identity};
use crate::table::{Output, Text, Time, View, table};

pub const FORMAT: Format = Format {
    dataset: "gateway_status",
    version: 2,
    tables: &[RawSnapshot::TABLE],
    identity: Identity::Observation(origin::identity),
    recognise,
    parse,
};

table! {
    /// One row per gateway snapshot.
    pub struct RawSnapshot in "bronze_gateway_snapshots", PerFile, key(scrape_index) {
        /// The snapshot's place in its file, from 0.
        scrape_index: i64,
        /// The line on which it starts.
        source_line: i64,
        /// The gateway, if `benchlake scrape` recorded it.
        target: Option<Text>,
        /// The time, if `benchlake scrape` recorded it.
        scraped_at: Option<Time>,
        /// The whole snapshot as JSON.
        status: Text,
    }
}

/// A line that `benchlake scrape` writes.
#[derive(Serialize, Deserialize)]
struct Recorded<'a> {
    benchlake_scrape: ScrapeRecord,
    #[serde(borrow)]
    status: &'a RawValue,
}

/// A reply as `benchlake scrape` stores it: one line, with its record.
pub fn recorded(record: &ScrapeRecord, mut reply: &[u8]) -> Result<Vec<u8>> {
    let mut json = JsonReader::new(&mut reply);
    let mut line = serde_json::to_vec(&Recorded { benchlake_scrape: record.clone(), status: json.value()?.parse()? })?;
    ensure!(json.peek()?.is_none(), "more follows the reply's JSON");
    line.push(b'\n');
    Ok(line)
}

fn recognise(head: &[u8]) -> bool {
    let head = &head[..head.len().min(32 << 10)];
    let has = |key| has_key(head, key);
    starts_like_json(head)
        && ((has("admission") && ["served", "used_slots", "queue_ms_max"].into_iter().any(has))
            || (has("vram_free_gib") && has("vram_available")))
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut json = JsonReader::new(input);
    let mut scrape_index = 0;
    let mut snapshot = |json: &mut JsonReader| {
        let raw = json.value()?;
        match read_snapshot(&raw, output) {
            Ok(row) => {
                output.push(&RawSnapshot { scrape_index, ..row });
                scrape_index += 1;
            }
            Err(error) => output.bad_record(raw.line, error),
        }
        Ok(())
    };
    while let Some(first) = json.peek()? {
        if first == b'[' { json.array(&mut snapshot) } else { snapshot(&mut json) }?;
    }
    Ok(())
}

fn read_snapshot(raw: &RawJson, output: &mut Output) -> Result<RawSnapshot> {
    ensure!(raw.text.starts_with('{'), "expected a gateway snapshot, which is a JSON object");
    let (record, status) = if has_key(raw.text.as_bytes(), "benchlake_scrape") {
        let recorded: Recorded = raw.parse()?;
        (Some(recorded.benchlake_scrape), recorded.status.get())
    } else {
        (None, raw.text)
    };
    let object: serde_json::Map<String, Value> = RawJson { text: status, line: raw.line }.parse()?;
    ensure!(
        object.contains_key("admission") || object.contains_key("vram_free_gib"),
        "a gateway snapshot has `admission` or `vram_free_gib` at its top level, and this object has neither"
    );
    for field in flatten(object) {
        let is_count = field.value.is_null() || field.value.as_f64().is_some_and(|number| number >= 0.0);
        if !is_count && FieldKind::of(&field.name).is_some_and(FieldKind::only_rises) {
            let member = field.member.map(|member| format!(" of `{member}`")).unwrap_or_default();
            output.bad_record(raw.line, format!("`{}`{member} is not a number from 0 up", field.name));
        }
    }
    let (target, scraped_at) = record.map(|record| (record.target, record.scraped_at)).unzip();
    Ok(RawSnapshot { scrape_index: 0, source_line: raw.line as i64, target, scraped_at, status: status.into() })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::server::mutation::mutated;

    const STATUS: &str = r#"{"admission":{"served":{"paid":7}},"capacity":{"lanes":[{"name":"a.b","spend_usd":1}]}}"#;

    #[test]
    fn a_bad_snapshot_does_not_stop_the_next() {
        let text = format!("{STATUS}\n{{\"error\":\"busy\"}}\n{}", STATUS.replace('7', "\"many\""));
        let (batches, problems) = FORMAT.parse_bytes(text.as_bytes());
        assert_eq!(batches.rows::<RawSnapshot>().unwrap().len(), 2);
        assert!(problems[0].starts_with("line 2: a gateway snapshot has `admission`"));
        assert_eq!(problems[1], "line 3: `admission.served` of `paid` is not a number from 0 up");
    }

    #[test]
    fn no_input_panics_or_stores_broken_json() {
        for bytes in mutated(STATUS.repeat(2).as_bytes()) {
            recognise(&bytes);
            for row in FORMAT.parse_bytes(&bytes).0.rows::<RawSnapshot>().unwrap() {
                serde_json::from_str::<Value>(&row.status).unwrap();
            }
        }
    }
}
