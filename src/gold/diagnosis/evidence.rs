//! `gold_run_evidence`, and how `trace` follows it.

use std::collections::HashMap;

use anyhow::Result;
use arrow::array::RecordBatch;
use itertools::Itertools;

use crate::gold::server::engine::intervals::ServerInterval;
use crate::gold::server::engine::summary::ServerSummary;
use crate::lake::FileId;
use crate::silver::gpu::GpuSample;
use crate::silver::join::{JoinedBy, Window};
use crate::silver::logs::boots::table::BootStretch;
use crate::silver::logs::stats::EngineStats;
use crate::step::Tracer;
use crate::step::pick::{Pick, Rows, cell, file_of};
use crate::table::{Table, Text, Time, Value, View, table, text_enum};

text_enum! {
    pub enum EvidenceKind {
        #[default]
        Boot = "boot",
        Log = "log",
        Scrapes = "scrapes",
        OneScrape = "one_scrape",
        Gpu = "gpu",
    }
}

table! {
    /// One row per load-test run and stretch of a file that is of its time. A run's series are the rows of the
    /// table for its `kind` that have that `source_file` and a `source_line` from `source_line` to `last_line`.
    pub struct RunEvidence in "gold_run_evidence", Whole, key(run_id, kind, source_file, source_line, host, gpu) {
        /// The run.
        run_id: Text,
        /// `boot` (`silver_engine_boot_stretches`), `log` (`silver_engine_stats`), `scrapes` (`gold_server_intervals`),
        /// `one_scrape` (`gold_server_summary`) or `gpu` (`silver_gpu_samples`).
        kind: EvidenceKind,
        /// What ties it to the run: `link` (the tag `recording`), `folder` or `time`.
        joined_by: JoinedBy,
        /// The landed file.
        source_file: Text,
        /// The sha256 of that version of it.
        source_sha256: Text,
        /// The first line.
        source_line: i64,
        /// The last line.
        last_line: i64,
        /// Only the lines of this worker are the run's.
        worker_id: Option<Text>,
        /// Only the rows of this server.
        server: Option<Text>,
        /// Only the rows of this model.
        model: Option<Text>,
        /// Only the rows of this machine.
        host: Option<Text>,
        /// Only the rows of this GPU.
        gpu: Option<Text>,
        /// The run's start on that file's clock; null if it was not joined by its time.
        from_utc: Option<Time>,
        /// Its end.
        to_utc: Option<Time>,
    }
}

impl RunEvidence {
    /// `lines` are the first and the last.
    pub(super) fn of(
        kind: EvidenceKind,
        joined_by: JoinedBy,
        file: &FileId,
        lines: (i64, i64),
        window: Window,
    ) -> Self {
        let [from_utc, to_utc] = window.times();
        let (source_file, source_sha256) = (file.path.clone(), file.sha256.clone());
        let (source_line, last_line) = lines;
        Self {
            kind,
            joined_by,
            source_file,
            source_sha256,
            source_line,
            last_line,
            from_utc,
            to_utc,
            ..Self::default()
        }
    }

    fn holds(&self, cell: impl Fn(&str) -> Value) -> bool {
        let narrowing = [
            ("worker_id", &self.worker_id),
            ("server", &self.server),
            ("model", &self.model),
            ("host", &self.host),
            ("gpu", &self.gpu),
        ];
        let agrees = |(column, wanted): (&str, &Option<Text>)| {
            wanted.as_ref().is_none_or(|wanted| matches!(cell(column), Value::Text(own) if own == *wanted))
        };
        matches!(cell("source_line"), Value::Int(line) if (self.source_line..=self.last_line).contains(&line))
            && narrowing.into_iter().all(agrees)
    }
}

impl EvidenceKind {
    fn rows(self) -> (&'static Table, &'static str) {
        match self {
            Self::Boot => (BootStretch::TABLE, "the server's boot"),
            Self::Log => (EngineStats::TABLE, "log lines of the run's time"),
            Self::Scrapes => (ServerInterval::TABLE, "scrapes of the run's time"),
            Self::OneScrape => (ServerSummary::TABLE, "the scrape after the run"),
            Self::Gpu => (GpuSample::TABLE, "samples of the run's own GPUs"),
        }
    }
}

pub(super) fn follow(tracer: &mut dyn Tracer, rows: &Rows) -> Result<()> {
    let by_kind = rows.typed::<RunEvidence>()?.into_iter().into_group_map_by(|stretch| stretch.kind);
    for (kind, stretches) in by_kind.into_iter().sorted_by_key(|(kind, _)| *kind) {
        let by_file: HashMap<_, _> =
            stretches.iter().into_group_map_by(|stretch| (stretch.source_file.clone(), stretch.source_sha256.clone()));
        let mask = Box::new(|batch: &RecordBatch| {
            let is_wanted = |row| {
                let of_file = file_of(batch, row).and_then(|file| by_file.get(&file));
                of_file.is_some_and(|all| all.iter().any(|stretch| stretch.holds(|column| cell(batch, column, row))))
            };
            Ok((0..batch.num_rows()).map(is_wanted).collect())
        });
        let (table, role) = kind.rows();
        tracer.follow(
            table,
            role,
            &Pick { files: Some(by_file.keys().map(|(path, _)| path.clone()).collect()), mask },
        )?;
    }
    Ok(())
}
