//! All that the tables hold about one run.

use anyhow::Result;

use crate::findings::FindingRow;
use crate::formats::Tags;
use crate::formats::loadtest::run::file_name;
use crate::gold::diagnosis::evidence::RunEvidence;
use crate::gold::diagnosis::table::RunDiagnosis;
use crate::gold::diagnosis::without_evidence;
use crate::gold::server::engine::summary::ServerSummary;
use crate::plan::run::Run;
use crate::plan::words;
use crate::silver::gpu::GpuRecording;
use crate::silver::loadtest::summaries::Summary;
use crate::silver::loadtest::unlabelled::{RunClaims, from_json};
use crate::silver::logs::uptimes::Uptime;
use crate::silver::served::RunServer;
use crate::step::Inputs;
use crate::table::View;

pub struct Explained<'a> {
    /// With the figures that can be trusted.
    pub run: &'a Summary,
    pub diagnosis: RunDiagnosis,
    pub evidence: Vec<RunEvidence>,
    /// Its tags, and the arguments of its server.
    pub settings: Tags,
    /// Why the run is not sound, and what the findings say of it.
    pub cautions: Vec<String>,
    /// Whether there are logs or scrapes at all, of this run or not.
    pub has_servers_nearby: bool,
    pub has_telemetry_nearby: bool,
}

impl<'a> Explained<'a> {
    pub fn read(judged: &'a Run, all: &[Run], inputs: &Inputs) -> Result<Self> {
        let run = &judged.summary;
        let diagnosis = rows_where(inputs, |row: &RunDiagnosis| row.run_id == run.run_id)?.pop();
        let mut settings = Tags::new();
        for server in rows_where(inputs, |row: &RunServer| row.run_id == run.run_id)? {
            settings = from_json(&server.settings)?;
        }
        for claims in rows_where(inputs, |row: &RunClaims| row.run_id == run.run_id)? {
            settings.extend(from_json(&claims.server_settings)?);
        }
        settings.extend(from_json(&run.tags)?);

        let is_about_it =
            |row: &FindingRow| row.source_file.as_ref() == Some(&run.source_file) && row.source_line == run.source_line;
        let findings = rows_where(inputs, is_about_it)?.into_iter().map(|finding| finding.message.to_string());
        let unsound = judged.soundness.reason.iter().map(|reason| format!("The run is not sound: {reason}."));
        Ok(Self {
            run,
            diagnosis: diagnosis.unwrap_or_else(|| without_evidence(run, all)),
            evidence: rows_where(inputs, |row: &RunEvidence| row.run_id == run.run_id)?,
            settings,
            cautions: unsound.chain(findings).collect(),
            has_servers_nearby: inputs.count(Uptime::TABLE) + inputs.count(ServerSummary::TABLE) > 0,
            has_telemetry_nearby: inputs.count(GpuRecording::TABLE) > 0,
        })
    }

    /// Such as "tp2 at rate 8".
    pub fn title(&self) -> String {
        let load = self.run.load().map(|load| format!(" at {load}")).unwrap_or_default();
        format!("{}{load}", words::name(&self.run.system))
    }

    pub fn file_name(&self) -> String {
        words::name(file_name(&self.run.source_file))
    }

    pub fn engine(&self) -> &str {
        self.diagnosis.engine.as_deref().unwrap_or_default()
    }
}

fn rows_where<V: View>(inputs: &Inputs, is_wanted: impl Fn(&V) -> bool) -> Result<Vec<V>> {
    let mut rows = Vec::new();
    inputs.scan(|row| rows.extend(Some(row).filter(&is_wanted)))?;
    Ok(rows)
}
