//! A cold-start series: one JSON object whose runs each hold a cold request and the warm one after it.

use std::collections::BTreeMap;
use std::io::BufRead;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::formats::format::{Format, Identity};
use crate::formats::json::{JsonReader, KeptObject, has_key, starts_like_json};
use crate::table::{Output, Text, Time, View, table};

table! {
    /// One row per cold-start series file.
    pub struct SeriesRow in "bronze_coldstart_series", PerFile, key() {
        /// The line on which the series starts.
        source_line: i64,
        /// The series' name, by which seeds refer to it.
        label: Option<Text>,
        /// The endpoint.
        endpoint: Option<Text>,
        /// How requests were sent, such as `queue`.
        mode: Option<Text>,
        /// The operator's description of the image.
        image: Option<Text>,
        /// The operator's note.
        note: Option<Text>,
        /// The cap on each reply.
        max_tokens: Option<i64>,
        /// The pause before each cold request.
        idle_s: Option<f64>,
        /// How many runs the file has.
        n_runs: i64,
        /// The harness's own summary, which no table uses.
        summary_json: Option<Text>,
        /// Any other fields.
        extra_json: Option<Text>,
    }
}

table! {
    /// One row per run of a cold-start series.
    pub struct SeriesRunRow in "bronze_coldstart_runs", PerFile, key(run_index) {
        /// The line on which the run starts.
        source_line: i64,
        /// The position in `runs`, from 0.
        run_index: i64,
        /// The endpoint's job and worker counts before the run.
        health_before_json: Option<Text>,
        /// The cold request.
        cold_json: Option<Text>,
        /// The line on which it starts.
        cold_line: Option<i64>,
        /// The warm request.
        warm_json: Option<Text>,
        /// The line on which it starts.
        warm_line: Option<i64>,
        /// Any other fields.
        extra_json: Option<Text>,
    }
}

pub const FORMAT: Format = Format {
    dataset: "coldstart_series",
    version: 1,
    tables: &[SeriesRow::TABLE, SeriesRunRow::TABLE],
    identity: Identity::Bytes,
    recognise,
    parse,
};

fn recognise(head: &[u8]) -> bool {
    let is_the_kind = |at: usize| {
        head[..at].trim_ascii_end().strip_suffix(b":").is_some_and(|key| key.trim_ascii_end().ends_with(b"\"kind\""))
    };
    starts_like_json(head)
        && (memchr::memmem::find_iter(head, "\"serverless_coldstart\"").any(is_the_kind)
            || ["execution_ms", "cold", "runs"].iter().all(|key| has_key(head, key)))
}

/// One request of a run.
pub struct SeriesRequest {
    pub ok: bool,
    /// The job's state, or failing that the HTTP code.
    pub status: Option<Text>,
    pub wall_ms: Option<i64>,
    pub delay_ms: Option<i64>,
    pub exec_ms: Option<i64>,
    pub worker_id: Option<Text>,
    pub error: Option<Text>,
    pub submitted_at: Option<Time>,
    pub flashboot_resume: Option<bool>,
    pub phases_s: BTreeMap<Text, Option<f64>>,
}

impl SeriesRequest {
    pub fn parse(json: &str) -> Result<Self> {
        let mut fields = Fields(serde_json::from_str(json).ok().context("it is not a JSON object")?);
        let whole = |value: f64| value.round() as i64;
        Ok(Self {
            ok: fields.take("ok", "true or false")?.unwrap_or(false),
            status: fields.text("job_status").or_else(|| fields.text("status")),
            wall_ms: fields.quantity("total_s")?.map(|seconds| whole(seconds * 1e3)),
            delay_ms: fields.quantity("delay_ms")?.map(whole),
            exec_ms: fields.quantity("execution_ms")?.map(whole),
            worker_id: fields.text("worker_id"),
            error: fields.text("error"),
            submitted_at: fields.quantity("submit_wall")?.map(submit_time).transpose()?,
            flashboot_resume: fields.take("flashboot_resume", "true or false")?,
            phases_s: fields.take("phases_s", "an object of seconds")?.unwrap_or_default(),
        })
    }
}

fn submit_time(seconds: f64) -> Result<Time> {
    match Time::from_timestamp_micros((seconds * 1e6).round() as i64) {
        Some(time) if seconds < 1e11 => Ok(time),
        _ => bail!("submit_wall is {seconds}, which is not a time in Unix seconds"),
    }
}

/// The members of an object that have not been taken yet.
struct Fields(Map<String, Value>);

impl Fields {
    fn of(object: KeptObject) -> Self {
        match object.value {
            Value::Object(members) => Self(members),
            _ => Self(Map::new()),
        }
    }

    /// A member of another type stays, and so ends up in `extra_json`.
    fn take<T: DeserializeOwned>(&mut self, key: &str, wanted: &str) -> Result<Option<T>> {
        let Some(value) = self.0.get(key) else { return Ok(None) };
        let taken = Option::<T>::deserialize(value)
            .map_err(|_| anyhow!("{key} is {value:.40}, not {wanted}", value = value.to_string()))?;
        self.0.remove(key);
        Ok(taken)
    }

    fn quantity(&mut self, key: &str) -> Result<Option<f64>> {
        let value = self.take::<f64>(key, "a number")?;
        ensure!(value.is_none_or(|value| (0.0..1e15).contains(&value)), "{key} is negative or too large");
        Ok(value)
    }

    /// A string as it is, and anything else as JSON.
    fn text(&mut self, key: &str) -> Option<Text> {
        match self.0.remove(key)? {
            Value::Null => None,
            Value::String(text) if text.trim().is_empty() => None,
            Value::String(text) => Some(Text::new(text.trim())),
            other => Some(other.to_string().into()),
        }
    }

    fn rest(self) -> Option<Text> {
        if self.0.is_empty() { None } else { Some(Value::Object(self.0).to_string().into()) }
    }
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut json = JsonReader::new(input);
    let line = json.line()?;
    let mut fields = KeptObject::default();
    let mut n_runs = None;
    let walked = json.object(|json, key| match key {
        "runs" => {
            let n_runs = n_runs.get_or_insert(0);
            json.array(|json| {
                *n_runs += 1;
                parse_run(json, *n_runs - 1, output)
            })
        }
        _ => json.keep_member(key, &mut fields),
    });
    // The runs before a cut still need their label and endpoint.
    if output.rows() > 0 || (walked.is_ok() && n_runs.is_some()) {
        push_series(Fields::of(fields), line, n_runs.unwrap_or(0), output);
    }
    walked?;
    ensure!(n_runs.is_some(), "the cold-start series is missing its list `runs`");
    ensure!(json.peek()?.is_none(), "line {}: there is more after the series, and a file holds one", json.line()?);
    Ok(())
}

fn push_series(mut fields: Fields, line: u64, n_runs: i64, output: &mut Output) {
    let mut quantity = |key| fields.quantity(key).inspect_err(|cause| output.bad_record(line, cause)).ok().flatten();
    let max_tokens = quantity("max_tokens").map(|tokens| tokens as i64);
    let idle_s = quantity("idle_s");
    fields.0.retain(|key, value| !(key == "kind" && value == "serverless_coldstart"));
    output.push(&SeriesRow {
        source_line: line as i64,
        label: fields.text("label"),
        endpoint: fields.text("endpoint"),
        mode: fields.text("mode"),
        image: fields.text("image"),
        note: fields.text("note"),
        max_tokens,
        idle_s,
        n_runs,
        summary_json: fields.text("summary"),
        extra_json: fields.rest(),
    });
}

fn parse_run(json: &mut JsonReader, run_index: i64, output: &mut Output) -> Result<()> {
    let line = json.line()?;
    if json.peek()? != Some(b'{') {
        json.value()?;
        output.bad_record(line, format!("runs[{run_index}] is not an object"));
        return Ok(());
    }
    let mut run = SeriesRunRow { source_line: line as i64, run_index, ..Default::default() };
    let mut fields = KeptObject::default();
    json.object(|json, key| {
        let (text, line) = match key {
            "cold" => (&mut run.cold_json, &mut run.cold_line),
            "warm" => (&mut run.warm_json, &mut run.warm_line),
            _ => return json.keep_member(key, &mut fields),
        };
        let raw = json.value()?;
        if raw.text != "null" {
            *text = Some(raw.text.into());
            *line = Some(raw.line as i64);
            if let Err(cause) = SeriesRequest::parse(raw.text) {
                output.bad_record(raw.line, format!("runs[{run_index}].{key}: {cause}"));
            }
        }
        Ok(())
    })?;
    if run.cold_json.is_none() && run.warm_json.is_none() {
        output.bad_record(line, format!("runs[{run_index}] has neither a `cold` nor a `warm` request"));
    }
    let mut fields = Fields::of(fields);
    output.push(&SeriesRunRow { health_before_json: fields.text("health_before"), extra_json: fields.rest(), ..run });
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    const SERIES: &str = r#"{"kind": "serverless_coldstart", "label": "a", "region": "eu", "runs": [
        {"cold": {"ok": true, "delay_ms": 9000.4, "phases_s": {"pull": 2.5}, "submit_wall": 1790000000.25},
         "warm": {"ok": true, "delay_ms": "soon"}, "attempt": 2},
        7,
        {"cold": {"delay_ms": NaN}}]}"#;

    #[test]
    fn a_bad_request_or_run_is_named_and_the_others_are_kept() {
        let (batches, problems) = FORMAT.parse_bytes(SERIES.as_bytes());
        let expected =
            [r#"line 3: runs[0].warm: delay_ms is "soon", not a number"#, "line 4: runs[1] is not an object"];
        assert_eq!(problems, expected);
        let runs = batches.rows::<SeriesRunRow>().unwrap();
        assert_eq!(runs.iter().map(|run| (run.run_index, run.source_line)).collect::<Vec<_>>(), [(0, 2), (2, 5)]);
        assert_eq!(runs[0].extra_json.as_deref(), Some(r#"{"attempt":2}"#));
        assert_eq!(batches.rows::<SeriesRow>().unwrap()[0].extra_json.as_deref(), Some(r#"{"region":"eu"}"#));
    }

    #[test]
    fn a_cut_file_keeps_its_label_and_earlier_runs() {
        let (batches, problems) = FORMAT.parse_bytes(&SERIES.as_bytes()[..SERIES.len() - 10]);
        assert_eq!(problems.last().unwrap(), "line 5: the file is cut off before its JSON ends");
        assert_eq!(batches.rows::<SeriesRunRow>().unwrap().len(), 1);
        assert_eq!(batches.rows::<SeriesRow>().unwrap()[0].label.as_deref(), Some("a"));
    }

    #[test]
    fn no_damage_panics() {
        for bytes in crate::formats::csv::tests::damaged(SERIES) {
            recognise(&bytes);
            let (batches, problems) = FORMAT.parse_bytes(&bytes);
            assert!(!batches.0.is_empty() || !problems.is_empty(), "{}", bytes.escape_ascii());
        }
    }
}
