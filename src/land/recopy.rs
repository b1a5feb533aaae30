//! An earlier version that was landed under other rules has other bytes than its source gives today. Copying it again
//! first lets the landing that follows know the source by its hash, and not count it as one more version.

use std::collections::BTreeMap;
use std::io;

use anyhow::Result;
use itertools::Itertools;

use super::copy::{Redacted, redact_source};
use super::discover::Candidate;
use super::entry::{Entry, staged_key};
use super::growth::is_redacted_start_of;
use super::landing::Landing;
use super::rivals::OwnVersions;
use super::secrets::has_credential;
use super::seen::Seen;

pub fn recopy_earlier_versions(landing: &mut Landing, files: &BTreeMap<String, Candidate>, seen: &Seen) -> Result<()> {
    let mut recopied = BTreeMap::new();
    for (path, source) in files {
        if seen.unchanged(path, source.signature).is_none()
            && !landing.manifest().is_forgotten(path)
            && let Some(found) = recopy(landing, path, source)?
        {
            recopied.insert(found.before.id(), found);
        }
    }
    if recopied.is_empty() {
        return Ok(());
    }
    let mut next = landing.manifest().clone();
    for entry in &mut next.replaced {
        if let Some(Recopied { after, held_secret, .. }) = recopied.get(&entry.id()) {
            *entry = after.clone();
            if *held_secret {
                next.secrets_in_history.insert(after.landed_relpath.to_string());
            }
        }
    }
    let renamed = recopied.iter().map(|(id, found)| (id.clone(), found.after.id())).collect();
    next.follow(&renamed);
    landing.publish(next)?;
    OwnVersions::follow(landing.project, &renamed);
    landing.delete_unlisted(recopied.values().map(|found| found.before.replaced_key()).collect())
}

struct Recopied {
    before: Entry,
    after: Entry,
    held_secret: bool,
}

/// Stages a new copy of the earlier version that this source gave, if there is one and its copy differs.
fn recopy(landing: &Landing, path: &str, source: &Candidate) -> Result<Option<Recopied>> {
    let Landing { store, redactor, .. } = *landing;
    let earlier = landing.manifest().earlier_versions(path);
    let of_its_size =
        earlier.iter().filter(|entry| !entry.is_stray && entry.bytes_source == Some(source.bytes)).collect_vec();
    if of_its_size.is_empty() {
        return Ok(None);
    }
    // The landing that follows says what is wrong with any other source.
    let is_claimed = of_its_size.iter().any(|entry| entry.is_claimed);
    let Redacted::Copy(file, copy) = redact_source(path, source, is_claimed, store, redactor)? else { return Ok(None) };
    let mut versions = earlier.iter().chain(landing.manifest().current(path));
    if versions.any(|version| version.sha256_landed == copy.sha256_landed) {
        return Ok(None);
    }
    for before in of_its_size {
        let key = before.replaced_key();
        let rules_matter = !before.redactions.is_empty() || !copy.redactions.is_empty();
        if rules_matter
            && before.lines == copy.lines
            && store.has(&key)?
            && is_redacted_start_of(store.open(&key)?, source.text()?, file.reopen()?)?
        {
            let held_secret = has_credential(&redactor.copy(&mut store.open(&key)?, &mut io::sink())?.counts);
            let after = before.clone().recopied_to(*copy);
            store.put(file, &staged_key(&after.replaced_key(), &after.sha256_landed))?;
            return Ok(Some(Recopied { before: before.clone(), after, held_secret }));
        }
    }
    Ok(None)
}
