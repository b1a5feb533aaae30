//! What a server and its GPUs recorded during some runs: the rows that `gold_run_evidence` points to.

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use itertools::Itertools;

use crate::gold::diagnosis::evidence::{EvidenceKind, RunEvidence};
use crate::gold::server::engine::intervals::ServerInterval;
use crate::report::values::chart::Point;
use crate::silver::gpu::GpuSample;
use crate::silver::join::seconds;
use crate::silver::logs::stats::EngineStats;
use crate::step::Inputs;
use crate::table::{Text, Time, view};

view! {
    struct Logged of EngineStats {
        source_line: i64, worker_id: Option<Text>, engine_rank: Option<Text>, ts_utc: Option<Time>, clock_s: Option<f64>,
        running: Option<i64>, waiting: Option<i64>, kv_cache_usage: Option<f64>,
    }
}

view! {
    struct Scraped of ServerInterval {
        source_file: Text, source_line: i64, server: Text, model: Option<Text>, scraped_at: Option<Time>,
        running: Option<i64>, waiting: Option<i64>, kv_cache_usage: Option<f64>,
    }
}

view! { struct Sampled of GpuSample { source_line: i64, host: Option<Text>, gpu: Text, ts_utc: Time, power_w: Option<f64> } }

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Gauge {
    Running,
    Waiting,
    KvCache,
    Power,
}

/// The readings of one run.
#[derive(Default)]
pub struct Recorded {
    /// By gauge and witness, then by engine or GPU. Each is of seconds on the witness's clock, and values.
    lines: BTreeMap<(Gauge, EvidenceKind), BTreeMap<Option<Text>, Vec<Point>>>,
    /// When the run began on each witness's clock, or for want of that its first reading.
    starts: BTreeMap<EvidenceKind, f64>,
}

impl Recorded {
    /// By `run_id`.
    pub fn of(run_ids: &HashSet<&Text>, inputs: &Inputs) -> Result<HashMap<Text, Self>> {
        let mut by_file = HashMap::<Text, Vec<RunEvidence>>::new();
        inputs.scan(|stretch: RunEvidence| {
            if run_ids.contains(&stretch.run_id) {
                by_file.entry(stretch.source_file.clone()).or_default().push(stretch);
            }
        })?;
        let mut runs = Runs { by_file: &by_file, recorded: HashMap::new() };
        let has = |kind: EvidenceKind| by_file.values().flatten().any(|stretch| stretch.kind == kind);
        if has(EvidenceKind::Log) {
            inputs.scan_files::<Logged>(|file, rows| {
                rows.take_while(|_| by_file.contains_key(&file.path)).for_each(|row| runs.add_logged(&file.path, row));
                Ok(())
            })?;
        }
        if has(EvidenceKind::Scrapes) {
            inputs.scan(|row: Scraped| runs.add_scraped(row))?;
        }
        if has(EvidenceKind::Gpu) {
            inputs.scan_files::<Sampled>(|file, rows| {
                rows.take_while(|_| by_file.contains_key(&file.path)).for_each(|row| runs.add_sampled(&file.path, row));
                Ok(())
            })?;
        }
        Ok(runs.recorded)
    }

    /// A line for each engine or GPU, in milliseconds since the run began, from the witness that read it most often.
    pub fn lines(&self, gauge: Gauge) -> Vec<Vec<Point>> {
        let witnesses = self.lines.iter().filter(|((own, _), _)| *own == gauge);
        let fullest = witnesses.max_by_key(|(_, lines)| lines.values().map(Vec::len).sum::<usize>());
        let Some(((_, witness), lines)) = fullest else { return Vec::new() };
        let since_start = |line: &Vec<Point>| {
            let points = line.iter().map(|(at, value)| ((at - self.starts[witness]).max(0.0) * 1e3, *value));
            points.sorted_by(|a, b| a.0.total_cmp(&b.0)).collect()
        };
        lines.values().map(since_start).collect()
    }
}

struct Runs<'a> {
    by_file: &'a HashMap<Text, Vec<RunEvidence>>,
    recorded: HashMap<Text, Recorded>,
}

/// One line of a file.
struct Reading<'a> {
    witness: EvidenceKind,
    file: &'a Text,
    line: i64,
    at: Option<Time>,
    /// For a log whose lines have no date.
    clock_s: Option<f64>,
    /// The engine or GPU that it is of.
    part: Option<Text>,
    values: &'a [(Gauge, Option<f64>)],
}

fn of_server(running: Option<i64>, waiting: Option<i64>, cache: Option<f64>) -> [(Gauge, Option<f64>); 3] {
    let float = |count: Option<i64>| count.map(|count| count as f64);
    [(Gauge::Running, float(running)), (Gauge::Waiting, float(waiting)), (Gauge::KvCache, cache)]
}

/// What a stretch does not name, it does not narrow.
fn agrees(wanted: &Option<Text>, own: Option<&Text>) -> bool {
    wanted.is_none() || wanted.as_ref() == own
}

impl Runs<'_> {
    fn add_logged(&mut self, file: &Text, row: Logged) {
        let values = &of_server(row.running, row.waiting, row.kv_cache_usage);
        let (line, at, clock_s, part) = (row.source_line, row.ts_utc, row.clock_s, row.engine_rank);
        let reading = Reading { witness: EvidenceKind::Log, file, line, at, clock_s, part, values };
        self.add(&reading, |stretch| agrees(&stretch.worker_id, row.worker_id.as_ref()));
    }

    fn add_scraped(&mut self, row: Scraped) {
        let values = &of_server(row.running, row.waiting, row.kv_cache_usage);
        let (file, line, at) = (&row.source_file, row.source_line, row.scraped_at);
        let reading = Reading { witness: EvidenceKind::Scrapes, file, line, at, clock_s: None, part: None, values };
        self.add(&reading, |stretch| {
            agrees(&stretch.server, Some(&row.server)) && agrees(&stretch.model, row.model.as_ref())
        });
    }

    fn add_sampled(&mut self, file: &Text, row: Sampled) {
        let (line, at, values) = (row.source_line, Some(row.ts_utc), &[(Gauge::Power, row.power_w)]);
        let part = Some(row.host.iter().chain([&row.gpu]).join(" ").into());
        let reading = Reading { witness: EvidenceKind::Gpu, file, line, at, clock_s: None, part, values };
        self.add(&reading, |stretch| agrees(&stretch.host, row.host.as_ref()) && agrees(&stretch.gpu, Some(&row.gpu)));
    }

    fn add(&mut self, reading: &Reading, is_its_own: impl Fn(&RunEvidence) -> bool) {
        let Some(at) = reading.at.map(seconds).or(reading.clock_s) else { return };
        for stretch in self.by_file.get(reading.file).into_iter().flatten() {
            let is_within = (stretch.source_line..=stretch.last_line).contains(&reading.line);
            if stretch.kind != reading.witness || !is_within || !is_its_own(stretch) {
                continue;
            }
            let run = self.recorded.entry(stretch.run_id.clone()).or_default();
            let began = reading.at.and(stretch.from_utc).map_or(at, seconds);
            let start = run.starts.entry(reading.witness).or_insert(began);
            *start = start.min(began);
            for (gauge, value) in reading.values.iter().filter_map(|(gauge, value)| Some((*gauge, (*value)?))) {
                run.lines
                    .entry((gauge, reading.witness))
                    .or_default()
                    .entry(reading.part.clone())
                    .or_default()
                    .push((at, value));
            }
        }
    }
}
