//! Whether the landing is what its manifest says, and refusing to build where that would lose rows or spread a secret.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::plan::Plan;
use super::workspace::Workspace;
use crate::bronze::{Fault, IngestLog, check_landed};
use crate::lake::{FileId, MANIFEST, Snapshot};
use crate::land::{DamagedManifest, Entry, Manifest};
use crate::table::View;

pub const CURE: &str = "land the source again, or `benchlake run --rebuild` takes the landing as it is";

pub struct LandingCheck {
    /// What is wrong, by key.
    pub faults: BTreeMap<String, Fault>,
    pub sound: HashSet<FileId>,
}

/// Hashes and scans every landed file. `stored` is the listing of the whole landing.
pub fn check_landing(workspace: &Workspace, manifest: &Manifest, stored: &BTreeMap<String, u64>) -> LandingCheck {
    let listed = manifest.keys().collect_vec();
    workspace.progress.start("hash", listed.iter().filter_map(|(key, _)| stored.get(key)).sum());
    let check = |(key, entry): &(String, &Entry)| {
        let size = stored.get(key).copied();
        let fault = fault_of(workspace, key, entry, size);
        workspace.progress.advance(size.unwrap_or_default());
        Some((key.clone(), fault?))
    };
    let faults: BTreeMap<String, Fault> = listed.par_iter().filter_map(check).collect();
    let mut sound: HashSet<FileId> = manifest.entries().map(Entry::id).collect();
    for (key, entry) in &listed {
        if faults.contains_key(key) {
            sound.remove(&entry.id());
        }
    }
    LandingCheck { faults, sound }
}

/// The damage that shows without reading every file: one that is missing, or has another size.
pub fn resized_files(workspace: &Workspace, manifest: &Manifest) -> Result<Vec<String>> {
    let (keys, entries): (Vec<String>, Vec<&Entry>) = manifest.keys().unzip();
    let sizes = workspace.lake.landing.sizes(&keys)?;
    let mut resized = Vec::new();
    for (key, entry, size) in itertools::izip!(keys, entries, sizes) {
        if size != Some(entry.bytes_landed)
            && let Some(fault) = fault_of(workspace, &key, entry, size)
        {
            resized.push(format!("{key}: {fault}"));
        }
    }
    Ok(resized)
}

fn fault_of(workspace: &Workspace, key: &str, entry: &Entry, size: Option<u64>) -> Option<Fault> {
    let fault = check_landed(&*workspace.lake.landing, key, entry, &workspace.redactor);
    match (fault, size) {
        (None, Some(bytes)) if bytes != entry.bytes_landed => {
            Some(Fault::Unusable(format!("it has {bytes} bytes, which is not what the manifest says")))
        }
        (fault, _) => fault,
    }
}

/// A loaded file that is still in the landing but no longer in the manifest means that the manifest was edited.
/// Going on would drop its rows in silence.
pub fn refuse_edited_manifest(workspace: &Workspace, snapshot: &Snapshot, plan: &Plan) -> Result<()> {
    let landing = &*workspace.lake.landing;
    let damaged = |cause: String| anyhow!(cause).context(DamagedManifest(landing.locate(MANIFEST)));
    let is_gone = |id: &&FileId| !plan.versions.contains_key(*id) && !plan.manifest.is_forgotten(&id.path);
    let gone = snapshot.spans(IngestLog::TABLE)?.keys().filter(is_gone).collect_vec();
    if gone.is_empty() {
        return Ok(());
    }
    let listed = plan.manifest.listed_keys();
    let places = gone.iter().flat_map(|id| [id.path.to_string(), Entry::replaced_key_of(&id.sha256)]);
    let unlisted = places.filter(|key| !listed.contains(key)).collect_vec();
    for (key, size) in unlisted.iter().zip(landing.sizes(&unlisted)?) {
        if size.is_some() {
            return Err(damaged(format!("it no longer lists {key}, which is landed")));
        }
    }
    for path in gone.iter().map(|id| id.path.as_str()).dedup().filter(|path| !listed.contains(*path)) {
        workspace
            .progress
            .note(&format!("{path} is no longer in the landing or its manifest, so its rows are dropped"));
    }
    Ok(())
}

/// A new file that cannot be read does not hold up the others. One whose rows the tables have must not take them along.
pub fn refuse_lost_rows(before: &Snapshot, after: &Snapshot, plan: &Plan, unusable: &[String]) -> Result<()> {
    if unusable.is_empty() {
        return Ok(());
    }
    let was_loaded: HashSet<&str> = before.spans(IngestLog::TABLE)?.keys().map(|id| id.path.as_str()).collect();
    let loaded = after.spans(IngestLog::TABLE)?;
    let mut wanted = plan.versions.iter().filter(|(_, version)| version.is_wanted).map(|(id, _)| id);
    let loses_rows = wanted.any(|id| !loaded.contains_key(id) && was_loaded.contains(id.path.as_str()));
    ensure!(!loses_rows, "{}\nthe tables are left as they were: {CURE}", unusable.join("\n"));
    Ok(())
}
