//! Prometheus text and OpenMetrics: one scrape, or many in a row.

use std::io::{BufRead, Read, Write};
use std::ops::ControlFlow;

use anyhow::{Result, ensure};
use foldhash::{HashMap, HashSet};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::aiperf_export;
use super::exposition::{SampleLine, parse_sample, parse_type};
use super::origin::{self, ScrapeRecord};
use crate::formats::lines::for_each_line;
use crate::formats::{Format, Identity};
use crate::table::{Output, Text, Time, View, table};
use crate::text::FIXED_SPACES;

pub const FORMAT: Format = Format {
    dataset: "prometheus_scrape",
    version: 4,
    tables: &[RawScrape::TABLE, RawSample::TABLE],
    identity: Identity::Observation(origin::identity),
    recognise: |head| aiperf_export::recognise(head) || recognise(head),
    parse,
};

/// Starts the comment, a [`ScrapeRecord`] as JSON, that `benchlake scrape` puts before each reply.
const RECORD_COMMENT: &str = "benchlake-scrape ";
/// Follows each reply that it stores.
pub const END_OF_REPLY: &str = "\n# EOF\n";
const MAX_LINE_BYTES: usize = 1 << 20;
const LINES_TO_RECOGNISE: usize = 60;

table! {
    /// One row per scrape in a file of Prometheus metrics.
    pub struct RawScrape in "bronze_metric_scrapes", PerFile, key(scrape_index) {
        /// The scrape's place in its file, from 0.
        scrape_index: i64,
        /// The line of its first sample.
        source_line: i64,
        /// The server, if `benchlake scrape` or AIPerf recorded it.
        target: Option<Text>,
        /// The time, likewise.
        scraped_at: Option<Time>,
        /// `aiperf`, if that harness took it during a run.
        polled_by: Option<Text>,
        /// The latest timestamp on a sample.
        latest_sample_at: Option<Time>,
        /// How many of its lines could not be read.
        bad_lines: i64,
    }
}

table! {
    /// One row per sample of a Prometheus scrape.
    pub struct RawSample in "bronze_metric_samples", PerFile, key(source_line, line_part) {
        /// The line in the file.
        source_line: i64,
        /// Its place on that line, from 0. Only AIPerf puts several on one.
        line_part: i64,
        /// The scrape's place in its file, from 0.
        scrape_index: i64,
        /// The sample's name.
        name: Text,
        /// What `# TYPE` says of its family; null if nothing.
        metric_type: Option<Text>,
        /// Its labels but `le`, as a JSON object sorted by name. Empty labels are left out.
        labels: Text,
        /// The label `le`, as written.
        le: Option<Text>,
        /// The value; null if it is not finite.
        value: Option<f64>,
        /// `NaN`, `+Inf` or `-Inf`, if that is the value.
        non_finite: Option<Text>,
        /// The sample's own timestamp as written: Unix milliseconds, or seconds in OpenMetrics.
        timestamp: Option<f64>,
        /// The OpenMetrics exemplar, as written.
        exemplar: Option<Text>,
        /// Whether the scrape already has this series.
        is_repeat: bool,
    }
}

/// A reply as `benchlake scrape` stores it: between its record and an end mark, neither of which the reply can imitate.
pub fn recorded(record: &ScrapeRecord, reply: &[u8]) -> Result<Vec<u8>> {
    let mut stored = Vec::with_capacity(reply.len() + 256);
    write!(stored, "# {RECORD_COMMENT}{}", serde_json::to_string(record)?)?;
    for line in String::from_utf8_lossy(reply).lines() {
        let comment = line.trim().strip_prefix('#').unwrap_or_default().trim_start();
        let quote = if comment.starts_with(RECORD_COMMENT) || comment == "EOF" { "# " } else { "" };
        write!(stored, "\n{quote}{line}")?;
    }
    stored.extend(END_OF_REPLY.as_bytes());
    Ok(stored)
}

/// Most of the first lines are well formed, and one of them is more than a word and a number.
fn recognise(head: &[u8]) -> bool {
    let (mut good, mut bad, mut is_distinctive) = (0, 0, false);
    let lines = head[..head.len().min(32 << 10)].split(|byte| matches!(byte, b'\r' | b'\n')).map(<[u8]>::trim_ascii);
    for mut line in lines.filter(|line| !line.is_empty()).take(LINES_TO_RECOGNISE).map(String::from_utf8_lossy) {
        if !line.is_ascii() {
            line = line.replace(FIXED_SPACES, " ").into();
        }
        if let Some(comment) = line.strip_prefix('#') {
            let is_ours = parse_type(comment).is_some() || comment.trim_start().starts_with(RECORD_COMMENT);
            good += usize::from(is_ours);
            is_distinctive |= is_ours;
        } else if let Ok(sample) = parse_sample(&line) {
            good += 1;
            is_distinctive |= !sample.labels.is_empty() || Engine::of(&sample.name).is_some();
        } else {
            bad += 1;
            if 2 * bad > LINES_TO_RECOGNISE {
                return false;
            }
        }
    }
    is_distinctive && good >= bad
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Engine {
    Llamacpp,
    Sglang,
    Tgi,
    Vllm,
}

impl Engine {
    /// The engine that writes a metric, and the name without its prefix. Some collectors turn the `:` into `_`.
    pub fn of(metric: &str) -> Option<(Self, &str)> {
        [Self::Vllm, Self::Sglang, Self::Tgi, Self::Llamacpp]
            .into_iter()
            .find_map(|engine| Some((engine, metric.strip_prefix(engine.name())?.strip_prefix([':', '_'])?)))
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Llamacpp => "llamacpp",
            Self::Sglang => "sglang",
            Self::Tgi => "tgi",
            Self::Vllm => "vllm",
        }
    }
}

fn parse(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut head = Vec::new();
    input.take(aiperf_export::BYTES_TO_RECOGNISE as u64).read_to_end(&mut head)?;
    let mut whole = head.as_slice().chain(input);
    if aiperf_export::recognise(&head) {
        aiperf_export::parse(&mut whole, output)
    } else {
        parse_text(&mut whole, output)
    }
}

fn parse_text(input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
    let mut parser = ScrapeParser::default();
    let ended = parser.read_lines(input, output);
    parser.scrape.bad_lines += i64::from(ended.is_err());
    parser.end_scrape(output);
    ended?;
    ensure!(parser.scrape.scrape_index > 0, "the file has no sample");
    Ok(())
}

/// What a `# TYPE` line says of a family.
struct DeclaredType {
    kind: Text,
    /// The line that last declared it.
    line: i64,
}

#[derive(Default)]
struct ScrapeParser {
    scrape: RawScrape,
    /// The last row, whose text the next one mostly shares.
    row: RawSample,
    types: HashMap<Text, DeclaredType>,
    /// The line that declared the type of the last row.
    type_line: i64,
    /// Digests of this scrape's series, and the line of each family's first sample in it.
    series: HashSet<u64>,
    first_series: Option<u64>,
    first_lines: HashMap<Text, i64>,
    has_repeats: bool,
    is_in_http_head: bool,
    labels_json: Vec<u8>,
}

impl ScrapeParser {
    fn read_lines(&mut self, input: &mut dyn BufRead, output: &mut Output) -> Result<()> {
        let (mut number, mut outcome) = (0, Ok(()));
        for_each_line(input, |line| {
            number += 1;
            outcome = self.line(line.trim(), number, output);
            if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        outcome
    }

    fn line(&mut self, line: &str, number: i64, output: &mut Output) -> Result<()> {
        ensure!(line.len() <= MAX_LINE_BYTES, "line {number}: longer than the limit of 1 MiB");
        // `curl -i` saves the headers too.
        self.is_in_http_head = line.starts_with("HTTP/") || (self.is_in_http_head && line.contains(": "));
        if let Some(comment) = line.strip_prefix('#') {
            self.comment(comment.trim_start(), number, output);
        } else if !line.is_empty() && !self.is_in_http_head {
            match parse_sample(line) {
                Ok(sample) => self.sample(&sample, number, output)?,
                Err(error) => {
                    self.scrape.bad_lines += 1;
                    output.bad_record(number.unsigned_abs(), error);
                }
            }
        }
        Ok(())
    }

    fn comment(&mut self, comment: &str, line: i64, output: &mut Output) {
        if let Some((family, kind)) = parse_type(comment) {
            self.types.insert(Text::new(family), DeclaredType { kind: Text::new(kind), line });
            self.row.name = Text::default();
        } else if comment == "EOF" {
            self.end_scrape(output);
        } else if let Some(json) = comment.strip_prefix(RECORD_COMMENT) {
            self.end_scrape(output);
            match serde_json::from_str::<ScrapeRecord>(json) {
                Ok(record) => {
                    self.scrape.target = Some(record.target);
                    self.scrape.scraped_at = Some(record.scraped_at);
                }
                Err(_) => {
                    output.bad_record(line.unsigned_abs(), "the record of the scrape's target and time is damaged")
                }
            }
        }
    }

    fn sample(&mut self, sample: &SampleLine, line: i64, output: &mut Output) -> Result<()> {
        let is_new_name = self.row.name != *sample.name;
        if is_new_name {
            self.row.name = Text::new(&sample.name);
            let declared = declared_type(&self.types, &sample.name);
            self.row.metric_type = declared.map(|declared| declared.kind.clone());
            self.type_line = declared.map_or(0, |declared| declared.line);
        }
        let series = self.set_labels(sample)?;
        if self.series.contains(&series) && self.starts_next_scrape(series, sample) {
            self.end_scrape(output);
        }
        if is_new_name || self.series.is_empty() {
            self.first_lines.entry(self.row.name.clone()).or_insert(line);
        }
        if self.series.is_empty() {
            self.scrape.source_line = line;
            self.first_series = Some(series);
        }
        self.row.is_repeat = !self.series.insert(series);
        if !self.row.is_repeat {
            let sampled_at = sample.timestamp.and_then(origin::from_unix);
            self.scrape.latest_sample_at = self.scrape.latest_sample_at.max(sampled_at);
        } else if !self.has_repeats {
            self.has_repeats = true;
            let cause = "a series comes twice in one scrape; its first value is used";
            output.warning("", Some(line.unsigned_abs()), cause);
        }

        self.row.source_line = line;
        self.row.scrape_index = self.scrape.scrape_index;
        self.row.value = Some(sample.value);
        self.row.non_finite = non_finite(sample.value).map(Text::new_static);
        self.row.timestamp = sample.timestamp;
        self.row.exemplar = sample.exemplar.map(Text::new);
        output.push(&self.row);
        Ok(())
    }

    /// Returns a digest of the series.
    fn set_labels(&mut self, sample: &SampleLine) -> Result<u64> {
        let json = &mut self.labels_json;
        json.clear();
        serde::Serializer::collect_map(
            &mut serde_json::Serializer::new(&mut *json),
            sample.labels.iter().filter(|(name, _)| name != "le").map(|(name, value)| (name, value)),
        )?;
        if self.row.labels.as_bytes() != json.as_slice() {
            self.row.labels = Text::new(std::str::from_utf8(json)?);
        }
        self.row.le = sample.labels.iter().find(|(name, _)| name == "le").map(|(_, bound)| Text::new(bound));
        let parts = [&self.row.name, &self.row.labels, self.row.le.as_deref().unwrap_or_default()];
        Ok(parts.iter().fold(0, |seed, part| xxh3_64_with_seed(part.as_bytes(), seed)))
    }

    /// Whether a series that comes again opens a reply that was appended to the file: it is the one that opened the
    /// last, or its family was declared anew.
    fn starts_next_scrape(&self, series: u64, sample: &SampleLine) -> bool {
        let is_history_of_one_series = sample.timestamp.is_some() && self.series.len() == 1;
        let is_redeclared = self.first_lines.get(&self.row.name).is_some_and(|&first| self.type_line > first);
        self.scrape.target.is_none()
            && (is_redeclared || (self.first_series == Some(series) && !is_history_of_one_series))
    }

    fn end_scrape(&mut self, output: &mut Output) {
        let has_samples = !self.series.is_empty();
        if has_samples {
            output.push(&self.scrape);
        }
        self.scrape =
            RawScrape { scrape_index: self.scrape.scrape_index + i64::from(has_samples), ..Default::default() };
        self.series.clear();
        self.first_lines.clear();
    }
}

/// A family of exactly this name wins, so that a counter called `…_count` stays a counter.
fn declared_type<'a>(types: &'a HashMap<Text, DeclaredType>, name: &str) -> Option<&'a DeclaredType> {
    if let Some(own) = types.get(name) {
        return Some(own);
    }
    let (family, suffix) = name.rsplit_once('_')?;
    let of_family = types.get(family)?;
    let is_part = matches!(suffix, "bucket" | "sum" | "count" | "total" | "created" | "info" | "gsum" | "gcount");
    if is_part && of_family.kind != "gauge" { Some(of_family) } else { None }
}

fn non_finite(value: f64) -> Option<&'static str> {
    match value {
        f64::INFINITY => Some("+Inf"),
        f64::NEG_INFINITY => Some("-Inf"),
        _ if value.is_nan() => Some("NaN"),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::formats::server::mutation::mutated;

    const SCRAPE: &str = "# TYPE tgi_request_count counter\ntgi_request_count 111\n# TYPE a histogram\n\
        a_bucket{x=\"1\",le=\"+Inf\"} 2\na_sum{x=\"1\"} NaN\nb 1 1792663205000\n";

    fn samples(text: &str) -> (Vec<RawSample>, Vec<String>) {
        let (batches, problems) = FORMAT.parse_bytes(text.as_bytes());
        (batches.rows().unwrap(), problems)
    }

    fn scrape_indexes(text: &str) -> Vec<i64> {
        samples(text).0.iter().map(|sample| sample.scrape_index).collect()
    }

    #[test]
    fn types_come_from_declarations() {
        let (rows, problems) = samples(SCRAPE);
        let types: Vec<_> = rows.iter().map(|row| row.metric_type.as_deref()).collect();
        assert_eq!(types, [Some("counter"), Some("histogram"), Some("histogram"), None]);
        assert_eq!((rows[1].labels.as_str(), rows[1].le.as_deref()), (r#"{"x":"1"}"#, Some("+Inf")));
        assert_eq!((rows[2].value, rows[2].non_finite.as_deref(), problems.len()), (None, Some("NaN"), 0));
    }

    #[test]
    fn a_scrape_is_read_as_people_save_it() {
        for saved in [SCRAPE.replace('\n', "\r"), SCRAPE.replace(' ', "\u{a0}")] {
            assert!(recognise(saved.as_bytes()));
            assert_eq!(samples(&saved), samples(SCRAPE));
        }
    }

    #[test]
    fn appended_replies_are_separate_scrapes() {
        assert_eq!(scrape_indexes(&SCRAPE.repeat(2)), [0, 0, 0, 0, 1, 1, 1, 1]);
        assert_eq!(scrape_indexes("a 1\n# EOF\nb 1\n# EOF\n"), [0, 1]);
        assert_eq!(scrape_indexes("a 1\n# TYPE b gauge\nb 1\n# TYPE b gauge\nb 2\na 2\n"), [0, 0, 1, 1]);
    }

    #[test]
    fn a_doubled_line_is_kept_and_marked() {
        let (rows, problems) = samples("a 1\nb 1\nb 2\nc 1\n");
        assert_eq!(rows.iter().map(|row| row.is_repeat).collect::<Vec<_>>(), [false, false, true, false]);
        assert_eq!(problems, ["line 3: a series comes twice in one scrape; its first value is used"]);
    }

    #[test]
    fn a_reply_cannot_forge_its_record() {
        let record = |target: &str| ScrapeRecord { target: target.into(), scraped_at: Time::UNIX_EPOCH };
        let stored = recorded(&record("real"), &recorded(&record("forged"), b"a 1").unwrap()).unwrap();
        let scrapes: Vec<RawScrape> = FORMAT.parse_bytes(&stored).0.rows().unwrap();
        assert_eq!(scrapes.iter().map(|scrape| scrape.target.as_deref()).collect::<Vec<_>>(), [Some("real")]);
    }

    #[test]
    fn lists_of_words_and_numbers_are_not_metrics() {
        assert!(!recognise(b"apples 3\npears 4\n"));
        assert!(!recognise(b"Notes\nWe saw this:\nvllm:num_requests_running 2\nand stopped.\n"));
        assert!(recognise(b"tgi_queue_size 0"));
    }

    #[test]
    fn no_input_panics_or_leaves_a_sample_without_its_scrape() {
        for bytes in mutated(SCRAPE.repeat(2).as_bytes()) {
            recognise(&bytes);
            let batches = FORMAT.parse_bytes(&bytes).0;
            let scrapes = batches.rows::<RawScrape>().unwrap().len() as i64;
            assert!(batches.rows::<RawSample>().unwrap().iter().all(|sample| sample.scrape_index < scrapes));
        }
    }
}
