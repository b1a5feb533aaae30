//! Runs as their files report them, before they are joined to servers and told apart. Both of those depend on logs,
//! and with these tables a new log has no result read again.

use anyhow::{Context, Result};

use super::summaries::Summary;
use crate::formats::Tags;
use crate::step::Inputs;
use crate::table::{Output, Row, Table, Text, Time, View, table, view};

/// It has the columns of [`Summary`].
pub const UNLABELLED: &Table = &Table {
    name: "silver_reported_runs",
    doc: "One row per load-test run, before it is joined to its server and given its system, workload and tags. Those \
          columns are still empty: query `silver_sweep_summaries`.",
    ..*Summary::TABLE
};

table! {
    /// One row per row of `silver_reported_runs`, in the same order: what is said of the run's system.
    pub struct RunClaims in "silver_run_claims", Whole, key(run_id) {
        /// The run.
        run_id: Text,
        /// Whether its harness adds run after run to one file.
        is_appended: bool,
        /// The other files that report it.
        twin_paths: Vec<Text>,
        /// Your tags, as a JSON object of texts like the next three.
        stated: Text,
        /// What the harness was told, or a seed or a file beside the result says.
        metadata: Text,
        /// What the server told the harness of its engine and parallelism.
        server_tags: Text,
        /// The server's other settings.
        server_settings: Text,
        /// Equal for runs that one start of a server served, if its account shows that.
        boot: Option<Text>,
    }
}

view! { pub struct RunStart of Summary { source_file: Text, started_at_utc: Option<Time> } }

pub fn write(run: &Summary, claims: &RunClaims, output: &mut Output) {
    output.push_cells(UNLABELLED, |columns| run.write(columns));
    output.push(claims);
}

pub fn read(inputs: &Inputs) -> Result<Vec<(Summary, RunClaims)>> {
    let mut runs = Vec::new();
    inputs.scan_as(UNLABELLED, |run| runs.push(run))?;
    let claims = inputs.rows()?.into_iter().chain(std::iter::repeat_with(RunClaims::default));
    Ok(runs.into_iter().zip(claims).collect())
}

pub fn to_json(tags: &Tags) -> Text {
    serde_json::to_string(tags).expect("a map of texts serialises").into()
}

/// An empty cell holds no tags.
pub fn from_json(tags: &str) -> Result<Tags> {
    if tags.is_empty() {
        return Ok(Tags::new());
    }
    serde_json::from_str(tags).context("internal error: a table holds tags that are not JSON")
}
