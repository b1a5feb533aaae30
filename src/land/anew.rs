//! Recognising landed files anew, when a release reads more or other formats or a mapping has changed. It needs no source.

use std::collections::BTreeMap;
use std::io::{self, Read};

use anyhow::Result;
use itertools::Itertools;
use rayon::prelude::*;

use super::archive::Archive;
use super::copy::redacted_copy;
use super::entry::{Entry, SKIPPED, staged_key};
use super::guard::Guarded;
use super::landing::Landing;
use super::recognise::{self, Recognised, Unidentified};
use crate::formats::decode::{Bom, decoded};
use crate::formats::{self, HEAD_BYTES};
use crate::lake::Store;
use crate::text::some_files;

pub fn recognise_anew(landing: &mut Landing) -> Result<()> {
    let (manifest, mappings) = (landing.manifest(), landing.project.settings.analysis()?.formats);
    let rules = recognise::fingerprint();
    // The author of a dropped-in manifest has said what its files are.
    let has_other_rules = manifest.recognised_by != rules && !manifest.is_dropped_in;
    let is_in_doubt = |entry: &Entry| {
        let is_ours = entry.dataset == SKIPPED || formats::named(&entry.dataset).is_some();
        !entry.is_stray && ((has_other_rules && is_ours) || entry.is_claimed != mappings.claims(&entry.landed_relpath))
    };
    if manifest.is_empty() || !(has_other_rules || manifest.entries().any(is_in_doubt)) {
        return Ok(());
    }

    let mut next = manifest.clone();
    let current = next.files.iter_mut().map(|entry| (entry.key(true), entry));
    let earlier = next.replaced.iter_mut().map(|entry| (entry.key(false), entry));
    let in_doubt = current.chain(earlier).filter(|(_, entry)| is_in_doubt(entry)).collect_vec();
    let store = landing.store;
    let sizes = store.sizes(&in_doubt.iter().map(|(key, _)| key.clone()).collect_vec())?;
    let judge = |((key, entry), size): ((String, &mut Entry), Option<u64>)| {
        // The build says what is wrong with a damaged file.
        if size != Some(entry.bytes_landed) {
            return Ok(None);
        }
        entry.is_claimed = mappings.claims(&entry.landed_relpath);
        let dataset = dataset_of(entry, &key, store)?.filter(|dataset| *dataset != entry.dataset);
        Ok(dataset.map(|dataset| {
            entry.dataset = dataset.into();
            (dataset, entry.landed_relpath.clone())
        }))
    };
    let changes: Vec<_> = in_doubt.into_par_iter().zip(sizes).map(judge).collect::<Result<_>>()?;
    next.recognised_by = rules;
    landing.publish(next)?;

    let paths_by_dataset: BTreeMap<_, _> =
        changes.into_iter().flatten().unique().into_group_map().into_iter().collect();
    for (dataset, paths) in paths_by_dataset {
        let change = match dataset {
            SKIPPED => "no longer of a known format, and left out of the tables".to_owned(),
            _ => format!("now read as {dataset}"),
        };
        landing.progress.note(&format!("{}, landed earlier: {change}", some_files(&paths)));
    }
    Ok(())
}

/// `None` to leave it as it is: bronze rejects an archive, and a file that was landed in part, with the reason.
pub(super) fn dataset_of(entry: &Entry, key: &str, landing: &dyn Store) -> Result<Option<&'static str>> {
    let mut text = Guarded::new(decoded(landing.open(key)?, Bom::Keep)?, entry.bytes_landed);
    let mut head = Vec::new();
    text.by_ref().take(HEAD_BYTES as u64).read_to_end(&mut head)?;
    let file = Unidentified { path: &entry.landed_relpath, head: &head, is_claimed: entry.is_claimed };
    let recognised = file.recognise(&mut text);
    let is_whole = text.problem()?.is_none() && entry.problem.is_none();
    Ok(match recognised {
        Recognised::Format(format) => Some(format.dataset),
        Recognised::Unknown(_) if is_whole => Some(SKIPPED),
        _ => None,
    })
}

/// An earlier release landed a tar of logs as one log, at the path where its members need a folder. That copy goes to
/// `_replaced/`, and never counts again.
pub(super) fn make_room_for(archives: &[Archive], landing: &mut Landing) -> Result<()> {
    let (store, manifest) = (landing.store, landing.manifest());
    let is_in_the_way = |path: &&str| manifest.current(path).is_some() || !manifest.earlier_versions(path).is_empty();
    let paths = archives.iter().map(|archive| archive.landed_path.as_str()).filter(is_in_the_way).collect_vec();
    if paths.is_empty() {
        return Ok(());
    }
    let mut next = manifest.clone();
    let has_such_a_path = |entry: &Entry| paths.contains(&entry.landed_relpath.as_str());
    for entry in next.files.extract_if(.., |entry| has_such_a_path(entry)) {
        let key = entry.key(true);
        let mut bytes: Box<dyn Read> = if store.has(&key)? { store.open(&key)? } else { Box::new(io::empty()) };
        let (file, copy) = redacted_copy(&mut bytes, entry.bytes_landed, store, landing.redactor)?;
        let kept = entry.redacted_to(copy);
        store.put(file, &staged_key(&kept.replaced_key(), &kept.sha256_landed))?;
        next.replaced.push(kept);
    }
    for entry in next.replaced.iter_mut().filter(|entry| has_such_a_path(entry)) {
        (entry.is_stray, entry.dataset) = (true, SKIPPED.into());
    }
    landing.publish(next)?;
    // Also after a kill between the two steps.
    landing.delete_unlisted(paths.into_iter().map(String::from).collect())
}
