//! What the landing remembers of secrets that were redacted only after they had been landed.

use std::collections::BTreeMap;

use anyhow::Result;

use super::landing::Landing;
use super::manifest_file::DAMAGED_COPY;
use super::seen;
use crate::lake::{self, Store};

/// The kind under which `blank_text` counts prompts and replies.
const BLANKED_TEXT: &str = "text";

/// Prompts are blanked so that the landing can be published, which is no reason to give up the tables' history.
pub fn has_credential(redactions: &BTreeMap<String, u64>) -> bool {
    redactions.keys().any(|kind| kind != BLANKED_TEXT)
}

pub fn note_secret_in_history(landing: &mut Landing, place: &str) -> Result<()> {
    let mut next = landing.manifest().clone();
    next.secrets_in_history.insert(place.into());
    landing.publish(next)
}

/// To be called once the tables' history is gone. Also cleans the caches that quote the landing.
pub fn clear_secrets_in_history(landing: &mut Landing) -> Result<()> {
    if landing.manifest().secrets_in_history.is_empty() {
        return Ok(());
    }
    let cache = lake::folder(landing.project.cache_dir());
    cache.delete(&[seen::FILE.into()])?;
    if let Some(json) = cache.read(DAMAGED_COPY)? {
        cache.replace(DAMAGED_COPY, landing.redactor.text(&String::from_utf8_lossy(&json)).as_bytes())?;
    }
    cache.delete_dir(lake::STAGING)?;
    let mut next = landing.manifest().clone();
    next.secrets_in_history.clear();
    landing.publish(next)
}
