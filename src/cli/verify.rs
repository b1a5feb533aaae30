use anyhow::Result;
use serde_json::json;

use super::{Console, Outcome};
use crate::lake::Access;
use crate::land::{DamagedManifest, Manifest};
use crate::pipeline::Pipeline;
use crate::text::count;

pub fn run(pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let _lock = pipeline.lake.lock(Access::Read, console)?;
    let verified = Manifest::load(&*pipeline.lake.landing).and_then(|manifest| {
        if pipeline.lake.landing.list("")?.is_empty() {
            super::build::require_files(&manifest)?;
        }
        Ok((manifest.files.len() as u64, pipeline.verify(&manifest)?))
    });
    let (files, faults) = match verified {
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
