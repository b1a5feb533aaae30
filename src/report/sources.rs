//! What more than one section reads, read once.

use std::collections::HashMap;

use itertools::Itertools;

use super::Report;
use super::subjects::cold_starts::SystemBoots;
use super::values::{Described, Labels, tags_in};
use crate::plan::run::Run;
use crate::step::Inputs;
use crate::table::{Text, Time};

pub struct Sources<'a> {
    pub report: &'a Report<'a>,
    pub inputs: &'a Inputs,
    pub runs: &'a [Run],
    pub cold_starts: &'a [SystemBoots],
    /// By `system_id`, as is the next.
    runs_of: HashMap<&'a Text, HashMap<&'a Option<Text>, Vec<&'a Run>>>,
    boots_of: HashMap<&'a Text, &'a SystemBoots>,
}

impl<'a> Sources<'a> {
    pub fn new(report: &'a Report<'a>, runs: &'a [Run], cold_starts: &'a [SystemBoots]) -> Self {
        let mut runs_of = HashMap::<_, HashMap<_, Vec<_>>>::new();
        for run in runs {
            runs_of.entry(&run.summary.system_id).or_default().entry(&run.summary.commit).or_default().push(run);
        }
        let boots_of = cold_starts.iter().map(|system| (&system.row.system_id, system)).collect();
        Self { report, inputs: report.inputs, runs, cold_starts, runs_of, boots_of }
    }

    /// What all these runs have in common.
    pub fn labels_of_runs(&self, runs: &[&Run]) -> Labels {
        let unlike = runs.iter().map(|run| &run.summary).unique_by(|run| (&run.tags, &run.harness, &run.commit));
        Labels::common(unlike.map(|run| {
            let [model, gpu, engine, commit] =
                [&run.model, &run.gpu_model, &run.engine, &run.commit].map(Option::as_deref);
            let (harness, tags) = (Some(run.harness.as_str()), tags_in(Some(&run.tags)));
            Labels::of(self.inputs, Described { model, gpu, engine, harness, commit, tags })
        }))
    }

    /// Of a system of load tests or of cold starts, at all its commits.
    pub fn labels_of_system(&self, system_id: &Text) -> Option<Labels> {
        match self.runs_of.get(system_id) {
            Some(commits) => Some(self.labels_of_runs(&commits.values().flatten().copied().collect_vec())),
            None => Some(self.boots_of.get(system_id)?.labels(self.inputs)),
        }
    }

    /// At one commit, where the system has commits of its own.
    pub fn labels_of_version(&self, system_id: &Text, commit: &Option<Text>) -> Option<Labels> {
        match self.runs_of.get(system_id) {
            Some(commits) => Some(self.labels_of_runs(commits.get(commit)?)),
            None => self.labels_of_system(system_id),
        }
    }

    pub fn last_tested(&self, system_id: &Text, commit: &Option<Text>) -> Option<Time> {
        match self.runs_of.get(system_id) {
            Some(commits) => latest(commits.get(commit)?),
            None => self.boots_of.get(system_id)?.latest,
        }
    }
}

pub fn latest(runs: &[&Run]) -> Option<Time> {
    runs.iter().filter_map(|run| run.summary.started_at_utc).max()
}
