//! A secret that the lake holds: saying so, and removing its last traces.

use anyhow::Result;
use itertools::Itertools;

use super::past_secrets;
use super::upkeep::drop_history;
use super::workspace::Workspace;
use crate::lake::{RunRecord, WriteLock};
use crate::land::{Landing, Manifest, SECRET_CURE, clear_secrets_in_history, note_secret_in_history};
use crate::table::ProblemKind;

const PLACES_NAMED: usize = 3;

/// Where the lake holds a secret, and what to do, if it does. `record` is that of a build of every layer.
pub fn alarm(workspace: &Workspace, manifest: &Manifest, record: &RunRecord) -> Result<Option<String>> {
    if let Some(alarm) = known_alarm(manifest, record) {
        return Ok(Some(alarm));
    }
    let place = past_secrets::find(workspace, manifest, record)?;
    Ok(place.map(|place| format!("the lake's history holds a live secret, in {place}: {SECRET_CURE}")))
}

/// As [`alarm`], without a search.
pub fn known_alarm(manifest: &Manifest, record: &RunRecord) -> Option<String> {
    let problems = record.problems();
    if problems.worst() != Some(ProblemKind::LiveSecret) {
        return in_history(manifest);
    }
    let holders = problems.listed.iter().filter(|problem| problem.kind == ProblemKind::LiveSecret);
    let files = first_few(holders.map(|problem| &problem.file).dedup());
    Some(format!("the landing holds a live secret, in {files}: {SECRET_CURE}"))
}

/// For a secret that the landing has lost already.
pub fn in_history(manifest: &Manifest) -> Option<String> {
    if manifest.secrets_in_history.is_empty() {
        return None;
    }
    let places = first_few(manifest.secrets_in_history.iter());
    Some(format!("the lake's history may hold a live secret, from {places}: {SECRET_CURE}"))
}

fn first_few<'a>(mut places: impl Iterator<Item = &'a String>) -> String {
    let named = places.by_ref().take(PLACES_NAMED).join(", ");
    if places.next().is_some() { format!("{named} and more") } else { named }
}

/// Ends a rebuild, which has left the landing, the latest tables and the reports clean. If there was a secret, the
/// earlier versions of every table go, since any may quote it. Returns whether they did.
pub fn cure(workspace: &Workspace, lock: &WriteLock, landing: &mut Landing, record: &RunRecord) -> Result<bool> {
    if landing.manifest().secrets_in_history.is_empty() {
        let Some(place) = past_secrets::find(workspace, landing.manifest(), record)? else { return Ok(false) };
        // A kill may leave the old files without the records by which they were found.
        note_secret_in_history(landing, &place)?;
    }
    drop_history(lock, "run --rebuild")?;
    clear_secrets_in_history(landing)?;
    Ok(true)
}
