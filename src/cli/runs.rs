//! The run whose tables a command reads.

use anyhow::{Context, Result};

use crate::lake::RunRecord;
use crate::pipeline::Workspace;

/// For the commands that read tables.
pub fn latest_run(workspace: &Workspace) -> Result<RunRecord> {
    let record = workspace.lake.latest_run()?.context("there are no tables yet: `benchlake run SOURCE` builds them")?;
    if record.lacks_files() {
        workspace.progress.note("the tables lack landed files that are damaged: `benchlake status` names them");
    }
    Ok(record)
}
