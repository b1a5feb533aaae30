//! Whether the landing is what its manifest says, and refusing to build where that would lose rows or spread a secret.

use std::collections::{BTreeMap, HashSet};

use anyhow::{Result, anyhow, ensure};
use itertools::Itertools;
use rayon::prelude::*;

use super::{Pipeline, Plan};
use crate::bronze::{IngestLog, check_landed};
use crate::lake::{FileId, Snapshot};
use crate::land::{DamagedManifest, Entry, MANIFEST, Manifest};
use crate::table::View;

pub const CURE: &str = "land the source again, or `benchlake run --rebuild` takes the landing as it is";

impl Pipeline<'_> {
    /// Hashes and scans every landed file. Gives what is wrong, by key, and the file versions that are sound.
    pub fn check_landing(&self, manifest: &Manifest) -> Result<(BTreeMap<String, String>, HashSet<FileId>)> {
        let listed = self.with_sizes(manifest)?;
        self.progress.start("hash", listed.iter().filter_map(|(_, _, size)| *size).sum());
        let check = |(key, entry, size): &(String, &Entry, Option<u64>)| {
            let fault = self.fault_of(key, entry, *size);
            self.progress.advance(size.unwrap_or_default());
            Some((key.clone(), fault?))
        };
        let faults: BTreeMap<_, _> = listed.par_iter().filter_map(check).collect();
        let mut sound: HashSet<FileId> = listed.iter().map(|(_, entry, _)| entry.id()).collect();
        for (_, entry, _) in listed.iter().filter(|(key, ..)| faults.contains_key(key)) {
            sound.remove(&entry.id());
        }
        Ok((faults, sound))
    }

    /// The damage that shows without reading every file: one that is missing, or has another size.
    pub fn resized_files(&self, manifest: &Manifest) -> Result<Vec<String>> {
        let resized =
            self.with_sizes(manifest)?.into_iter().filter(|(_, entry, size)| *size != Some(entry.bytes_landed));
        Ok(resized
            .filter_map(|(key, entry, size)| Some(format!("{key}: {}", self.fault_of(&key, entry, size)?)))
            .collect())
    }

    fn with_sizes<'m>(&self, manifest: &'m Manifest) -> Result<Vec<(String, &'m Entry, Option<u64>)>> {
        let (keys, entries): (Vec<_>, Vec<_>) = manifest.keys().unzip();
        let sizes = self.lake.landing.sizes(&keys)?;
        Ok(itertools::izip!(keys, entries, sizes).collect())
    }

    fn fault_of(&self, key: &str, entry: &Entry, size: Option<u64>) -> Option<String> {
        let resized = size.filter(|&bytes| bytes != entry.bytes_landed);
        let fault = check_landed(&*self.lake.landing, key, entry, &self.redactor).map(|fault| fault.to_string());
        fault.or_else(|| resized.map(|bytes| format!("it has {bytes} bytes, which is not what the manifest says")))
    }

    /// A loaded file that is still in the landing but no longer in the manifest means that the manifest was edited.
    /// Going on would drop its rows in silence.
    pub(super) fn refuse_edited_manifest(&self, snapshot: &Snapshot, plan: &Plan) -> Result<()> {
        let damaged = |cause: String| anyhow!(cause).context(DamagedManifest(self.lake.landing.locate(MANIFEST)));
        if let Some(version) = plan.versions.values().find(|version| version.entry.has_secret(&self.redactor)) {
            return Err(damaged(format!("the name or tags of {} hold a live secret", version.entry.landed_relpath)));
        }
        let is_gone = |id: &&FileId| !plan.versions.contains_key(*id) && !plan.manifest.is_forgotten(&id.path);
        let gone = snapshot.spans(IngestLog::TABLE)?.keys().filter(is_gone).collect_vec();
        let listed: HashSet<String> = plan.manifest.keys().filter(|_| !gone.is_empty()).map(|(key, _)| key).collect();
        let places = gone.iter().flat_map(|id| [id.path.to_string(), Entry::replaced_key_of(&id.sha256)]);
        let unlisted = places.filter(|key| !listed.contains(key)).collect_vec();
        let sizes = self.lake.landing.sizes(&unlisted)?;
        if let Some((key, _)) = unlisted.iter().zip(sizes).find(|(_, size)| size.is_some()) {
            return Err(damaged(format!("it no longer lists {key}, which is landed")));
        }
        for path in gone.iter().map(|id| id.path.as_str()).dedup().filter(|path| !listed.contains(*path)) {
            self.progress.note(&format!("{path} is no longer in the landing or its manifest, so its rows are dropped"));
        }
        Ok(())
    }
}

/// A new file that cannot be read does not hold up the others. One whose rows the tables have must not take them along.
pub(super) fn refuse_lost_rows(before: &Snapshot, after: &Snapshot, plan: &Plan, unusable: &[String]) -> Result<()> {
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
