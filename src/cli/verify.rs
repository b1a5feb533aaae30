use anyhow::Result;
use serde_json::json;

use super::console::Console;
use super::outcome::Outcome;
use crate::land::{DamagedManifest, read_listed_manifest};
use crate::pipeline::{Workspace, verify};
use crate::text::count;

pub fn run(workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let _lock = workspace.lake.keep_writers_out(console)?;
    let (files, faults) = match count_and_verify(workspace) {
        Ok(verified) => verified,
        Err(error) if error.is::<DamagedManifest>() => (0, vec![format!("{error:#}")]),
        Err(error) => return Err(error),
    };
    faults.iter().for_each(|fault| console.error(fault));
    let line = match faults.len() {
        0 => format!(
            "ok: the manifest is true of {}, and a rebuild gives the same tables and reports",
            count(files, "landed file")
        ),
        how_many => format!("failed: {}", count(how_many as u64, "fault")),
    };
    console.summary("verify", &line, &json!({"ok": faults.is_empty(), "files": files, "faults": faults}))?;
    Ok(if faults.is_empty() { Outcome::Done } else { Outcome::CheckFailed })
}

/// The number of landed files, and the faults.
fn count_and_verify(workspace: &Workspace) -> Result<(u64, Vec<String>)> {
    let stored = workspace.lake.landing.list("")?;
    let manifest = read_listed_manifest(&*workspace.lake.landing, &stored)?;
    if stored.is_empty() {
        super::build::require_files(&manifest)?;
    }
    Ok((manifest.files.len() as u64, verify(workspace, &manifest, &stored)?))
}
