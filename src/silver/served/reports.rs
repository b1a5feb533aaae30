//! An engine's periodic lines as a series in time.

use crate::silver::join::{Window, seconds};
use crate::silver::logs::stats::EngineStats;
use crate::table::{Text, Time, view};

/// vLLM's, where a log has too few lines to show its own.
const USUAL_PERIOD_S: f64 = 10.0;

/// The kinds of line that tell of a whole engine, and not of one request.
const PERIODIC: [&str; 3] = ["interval", "decode", "prefill"];

view! {
    pub struct Report of EngineStats {
        source_line: i64,
        worker_id: Option<Text>,
        engine_rank: Option<Text>,
        kind: Text,
        ts_utc: Option<Time>,
        clock_s: Option<f64>,
        decode_tok_s: Option<f64>,
    }
}

impl Report {
    pub fn of(row: &EngineStats) -> Self {
        let EngineStats { source_line, worker_id, engine_rank, kind, ts_utc, clock_s, decode_tok_s, .. } = row.clone();
        Self { source_line, worker_id, engine_rank, kind, ts_utc, clock_s, decode_tok_s }
    }
}

/// Tells the engines of one server apart, and how long each of their lines stands for.
pub struct Engines {
    period_s: f64,
    /// In order of appearance, each with the time of its latest line that counts tokens.
    ranks: Vec<(Option<Text>, Option<f64>)>,
}

/// Where a line stands in its server's series.
pub struct Placed {
    /// The engine's number, from 0.
    pub engine: usize,
    /// It ends when the line was written.
    pub covers: Window,
}

impl Engines {
    pub fn new(period_s: Option<i64>) -> Self {
        Self { period_s: period_s.map_or(USUAL_PERIOD_S, |period_s| period_s as f64), ranks: Vec::new() }
    }

    /// `None` for a line without a time, one of another kind, or one that repeats what another rank says.
    pub fn place(&mut self, report: &Report) -> Option<Placed> {
        let at = report.ts_utc.map(seconds).or(report.clock_s)?;
        if !PERIODIC.contains(&report.kind.as_str()) || report.engine_rank.as_deref().is_some_and(is_later_stage) {
            return None;
        }
        let engine = self.ranks.iter().position(|(rank, _)| *rank == report.engine_rank).unwrap_or_else(|| {
            self.ranks.push((report.engine_rank.clone(), None));
            self.ranks.len() - 1
        });
        let latest = &mut self.ranks[engine].1;
        let from = match report.kind.as_str() {
            // vLLM leaves out idle periods, and a busy one may run a little long.
            "interval" => {
                latest.replace(at).filter(|latest| at - latest < 1.5 * self.period_s).unwrap_or(at - self.period_s)
            }
            "decode" => latest.replace(at).unwrap_or(at),
            _ => at,
        };
        Some(Placed { engine, covers: Window { from: from.min(at), to: at } })
    }
}

/// Each stage of SGLang's pipeline reports the same requests.
fn is_later_stage(ranks: &str) -> bool {
    ranks.split(' ').any(|rank| rank.starts_with("PP") && rank != "PP0")
}

/// Finds which of a log's stretches a line is in. They are given by worker and first line.
pub struct Stretches<T>(Vec<((Option<Text>, i64), T)>);

impl<T> Stretches<T> {
    pub fn of(stretches: impl IntoIterator<Item = ((Option<Text>, i64), T)>) -> Self {
        let mut sorted = Vec::from_iter(stretches);
        sorted.sort_by(|(a, _), (b, _)| a.cmp(b));
        Self(sorted)
    }

    /// The last that begins at or before the line. The caller knows where that ends.
    pub fn holding(&mut self, report: &Report) -> Option<&mut T> {
        let place = (&report.worker_id, report.source_line);
        let after = self.0.partition_point(|((worker, line), _)| (worker, *line) <= place);
        let ((worker, _), stretch) = &mut self.0[after.checked_sub(1)?];
        if *worker == report.worker_id { Some(stretch) } else { None }
    }

    pub fn into_values(self) -> impl Iterator<Item = T> {
        self.0.into_iter().map(|(_, stretch)| stretch)
    }
}
