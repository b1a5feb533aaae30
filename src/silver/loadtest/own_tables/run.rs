//! One row as a run, but for the tags that only its fellows can show.

use anyhow::{Error, Result};
use chrono::TimeDelta;
use itertools::Itertools;

use super::table::Table;
use crate::formats::csv::{self, Instant};
use crate::formats::loadtest::latency::{Latencies, LatencyMetric};
use crate::formats::loadtest::lookup::whole;
use crate::formats::loadtest::report::{Report, ReportKind};
use crate::formats::loadtest::run::{Load, PercentileMethod, ReportedRun};
use crate::formats::own_table::{self, Columns, Doubt, Meaning, Moment, Quantity, Row, Stat, folded};
use crate::silver::identity::keys;
use crate::table::{Output, Text};
use crate::text::percent;

/// A status with one of these in it is that of a run that did not work.
const BAD_STATUSES: [&str; 9] = ["failed", "failure", "error", "oom", "timeout", "crash", "abort", "killed", "invalid"];

pub struct RowRun<'a> {
    pub table: &'a Table<'a>,
    /// The row.
    pub at: usize,
    pub run: ReportedRun,
}

pub fn runs_of<'a>(table: &'a Table<'a>, max_failed: f64, output: &mut Output) -> Vec<RowRun<'a>> {
    let mut runs = Vec::new();
    for (at, row) in table.rows.iter().enumerate() {
        let mut reader =
            RowReader { columns: &table.columns, row, is_alone: table.rows.len() == 1, max_failed, faults: Vec::new() };
        let Some(run) = reader.run() else {
            let cause = reader.faults.first().map(|fault| format!(" ({fault})")).unwrap_or_default();
            let cause = format!("this row is no run: it has no latency, throughput or count of requests{cause}");
            if reader.faults.is_empty() {
                output.warning(&table.file.path, Some(row.line), cause);
            } else {
                output.problem(&table.file.path, Some(row.line), cause);
            }
            continue;
        };
        for fault in reader.faults.iter().map(ToString::to_string).unique() {
            output.problem(&table.file.path, Some(row.line), fault);
        }
        runs.push(RowRun { table, at, run });
    }
    runs
}

struct RowReader<'a> {
    columns: &'a Columns,
    row: &'a Row,
    is_alone: bool,
    /// The share of failures that a sound run may have.
    max_failed: f64,
    /// A cell that cannot be read is unknown, and is reported.
    faults: Vec<Error>,
}

impl RowReader<'_> {
    fn kept<T>(&mut self, read: Result<Option<T>>) -> Option<T> {
        read.map_err(|fault| self.faults.push(fault)).ok().flatten()
    }

    fn number(&mut self, quantity: Quantity) -> Option<f64> {
        self.kept(self.columns.quantity(self.row, quantity))
    }

    fn count(&mut self, quantity: Quantity) -> Option<i64> {
        self.number(quantity).and_then(whole)
    }

    fn text(&self, meaning: &Meaning) -> Option<Text> {
        self.columns.value(self.row, meaning).map(own_table::text)
    }

    fn is_own(&self, meaning: &Meaning) -> bool {
        self.columns
            .all
            .iter()
            .any(|column| column.meaning == *meaning && !column.is_shared && self.row.get(&column.name).is_some())
    }

    fn run(&mut self) -> Option<ReportedRun> {
        let latencies = self.latencies();
        let mut run = ReportedRun {
            report: Report { repeats_file: self.result_file(), ..Report::of(ReportKind::Table) },
            may_lack_count: true,
            latencies,
            requests_per_s: self.number(Quantity::RequestsPerS),
            output_tok_s: self.number(Quantity::OutputRate),
            total_tok_s: self.number(Quantity::TotalRate),
            duration_s: self.number(Quantity::Duration).filter(|&seconds| seconds > 0.0),
            prompt_tokens: self.count(Quantity::PromptTokens),
            output_tokens: self.count(Quantity::OutputTokens),
            prompt_tokens_mean: self.number(Quantity::PromptMean),
            output_tokens_mean: self.number(Quantity::OutputMean),
            asked_prompt_tokens: self.number(Quantity::PromptLength),
            asked_output_tokens: self.number(Quantity::OutputLength),
            served_model: self.text(&Meaning::Model),
            dataset: self.text(&Meaning::Dataset),
            seed: self.count(Quantity::Seed),
            load: self.load(),
            percentile_method: PercentileMethod::Unknown,
            ..ReportedRun::default()
        };
        self.add_counts(&mut run);
        let has_latency = LatencyMetric::ALL
            .into_iter()
            .map(|metric| run.latencies.of(metric))
            .any(|known| known.mean_ms.is_some() || !known.percentiles.is_empty());
        let has_rate = run.requests_per_s.or(run.output_tok_s).or(run.total_tok_s).is_some();
        if !has_latency && !has_rate && run.completed.or(run.failed).is_none() {
            return None;
        }
        self.add_start(&mut run);
        run.invalid_because = self.bad_status().or_else(|| self.uncounted_failures(&run)).map(Text::from);
        for column in &self.columns.all {
            if let Meaning::Tag(key) = &column.meaning
                && let Some(value) = self.columns.value(self.row, &column.meaning)
            {
                // A commit or a version may look like a number, and must keep its digits.
                let is_verbatim = key == "commit" || key.ends_with("version");
                let value = if is_verbatim { own_table::text(value) } else { self.columns.tag_value(value) };
                run.looked_up.insert(keys::canonical(key, &value).into(), value.into());
            }
        }
        Some(run)
    }

    fn latencies(&mut self) -> Latencies {
        let mut latencies = Latencies::default();
        for quantity in self.columns.all.iter().filter_map(|column| column.meaning.quantity()) {
            let Quantity::Latency(metric, stat) = quantity else { continue };
            let Some(ms) = self.number(quantity) else { continue };
            let distribution = match metric {
                LatencyMetric::Ttft => &mut latencies.ttft,
                LatencyMetric::Tpot => &mut latencies.tpot,
                LatencyMetric::Itl => &mut latencies.itl,
                LatencyMetric::E2e => &mut latencies.e2e,
            };
            match stat {
                Stat::Mean => distribution.mean_ms = Some(ms),
                Stat::Percentile(percent) => distribution.add_percentile(percent, ms),
            }
        }
        latencies
    }

    /// Unknown, and not unlimited, if the row gives none or a part cannot be read.
    fn load(&mut self) -> Option<Load> {
        let n_faults = self.faults.len();
        let (rate, concurrency) = (self.number(Quantity::RequestRate), self.number(Quantity::Concurrency));
        let is_known = rate.or(concurrency).is_some() && self.faults.len() == n_faults;
        if is_known { Some(Load::new(rate, concurrency.and_then(whole))) } else { None }
    }

    fn failed_share(&mut self) -> Option<f64> {
        self.number(Quantity::FailedShare).or_else(|| Some(1.0 - self.number(Quantity::CompletedShare)?))
    }

    fn add_counts(&mut self, run: &mut ReportedRun) {
        run.completed = self.count(Quantity::Completed);
        run.failed = self.count(Quantity::Failed);
        run.num_requests = self.count(Quantity::Sent);
        // A number around the row is what was planned, and gives way to what the row counted.
        let is_overruled = run.completed.is_some() && (run.failed.is_some() || run.completed > run.num_requests);
        if is_overruled && !self.is_own(&Meaning::of(Quantity::Sent)) {
            run.num_requests = None;
        }
        if let (None, None, Some(sent)) = (run.completed, run.failed, run.num_requests) {
            let achieved = run.requests_per_s.zip(run.duration_s).map(|(rate, seconds)| rate * seconds);
            if let Some(share) = self.failed_share() {
                run.failed = whole(share * sent as f64);
            } else if achieved.and_then(whole) == Some(sent) {
                run.completed = Some(sent);
            }
        }
        if let (None, Some(rate)) = (run.requests_per_s, self.number(Quantity::SentPerS)) {
            let sent = run.num_requests.or(run.completed.zip(run.failed).map(|(completed, failed)| completed + failed));
            let completed = run.completed.or(sent.zip(run.failed).map(|(sent, failed)| (sent - failed).max(0)));
            let counts = completed.zip(sent.filter(|&sent| sent > 0));
            run.requests_per_s = counts.map(|(completed, sent)| rate * completed as f64 / sent as f64);
        }
    }

    /// With no count to hold it, a share of failures would otherwise be lost, and the run would pass for sound.
    fn uncounted_failures(&mut self, run: &ReportedRun) -> Option<String> {
        if run.failed.is_some() || run.completed.and(run.num_requests).is_some() {
            return None;
        }
        if let Some(share) = self.failed_share() {
            return (share > self.max_failed + 1e-9).then(|| format!("{} of its requests failed", percent(share)));
        }
        self.columns.all.iter().find_map(|column| {
            let share = self.columns.plain_number(self.row.get(&column.name)?)?;
            let may_be_many = match column.meaning {
                Meaning::Unclear(Doubt::FailedShare) => share > self.max_failed,
                Meaning::Unclear(Doubt::CompletedShare) => {
                    (if share <= 1.0 { share } else { share / 100.0 }) < 1.0 - self.max_failed
                }
                _ => false,
            };
            may_be_many.then(|| format!("its {} is {share}", csv::shortened(&column.name)))
        })
    }

    fn bad_status(&self) -> Option<String> {
        let statuses = self.columns.all.iter().filter(|column| column.meaning == Meaning::Status);
        statuses.filter_map(|column| Some((&column.name, self.row.get(&column.name)?))).find_map(|(name, value)| {
            let status = own_table::text(value).to_lowercase();
            // Under `success` a 0 says no, but under `status` it may be an exit code.
            let is_exit_code = status == "0" && folded(name).ends_with("status");
            let says_no = csv::boolean(&status) == Some(false) && !is_exit_code;
            let is_bad = says_no || BAD_STATUSES.iter().any(|bad| status.contains(bad));
            is_bad.then(|| format!("its {} is {}", csv::shortened(name), csv::shortened(&status)))
        })
    }

    fn result_file(&self) -> Option<Text> {
        let names = self.columns.all.iter().filter(|column| column.meaning == Meaning::RunName && !column.is_shared);
        let mut names = names.filter_map(|column| self.row.get(&column.name)).map(own_table::text);
        names.find(|name| name.ends_with(".json") || name.ends_with(".jsonl"))
    }

    fn add_start(&mut self, run: &mut ReportedRun) {
        let is_of_row = |moment: &Moment| self.is_alone || self.is_own(&Meaning::Time(*moment));
        let (of_row, of_table): (Vec<_>, Vec<_>) =
            [Moment::Start, Moment::End, Moment::Unsaid].into_iter().partition(is_of_row);
        for &moment in of_row.iter().chain(&of_table) {
            let Some(instant) = self.kept(self.columns.instant(self.row, moment)) else { continue };
            let before_s = if moment == Moment::End { run.duration_s.unwrap_or(0.0) } else { 0.0 };
            let before = TimeDelta::try_milliseconds((before_s * 1e3).round() as i64).unwrap_or_default();
            match instant {
                Instant::Zoned(time) => run.started_at_utc = time.checked_sub_signed(before),
                Instant::Local(local) => run.local_start = local.checked_sub_signed(before),
            }
            if of_table.contains(&moment) {
                run.notes.push("Its time is that of its whole table.");
            }
            return;
        }
    }
}
