//! Landing some sources: their files, then the members of their archives, then the count of what was left out.

use std::collections::BTreeMap;
use std::path::PathBuf;

use anyhow::Result;
use itertools::Itertools;

use super::anew::make_room_for;
use super::archive::{self, Archive};
use super::copy::Copier;
use super::discover::{Candidate, Source, discover};
use super::intake::land_files;
use super::landing::Landing;
use super::request::{Landed, Request};
use super::seen::{Found, LastRead, Origin, Seen};
use super::skipped::{self, within};
use super::tally::Tally;
use crate::formats::Tags;
use crate::project::{Project, is_in_bucket};
use crate::redact::Redactor;

pub fn land(landing: &mut Landing, request: &Request, copier: &dyn Copier) -> Result<Landed> {
    let landed = stage(landing, request, copier)?;
    landing.finish()?;
    Ok(landed)
}

/// As [`land`], but new files may stay staged until [`Landing::finish`].
pub fn stage(landing: &mut Landing, request: &Request, copier: &dyn Copier) -> Result<Landed> {
    let (project, redactor) = (landing.project, landing.redactor);
    let mut found = discover(project, &request.sources, redactor)?;
    if let Some(only) = &request.only {
        found.files.retain(|_, file| only.contains(&file.path));
        found.places = found.files.keys().cloned().collect();
    }
    let seen = Seen::load(project, redactor);
    if seen.files.is_empty() {
        // The rules may have changed. A file with a secret in its name would then be landed beside itself.
        landing.manifest().refuse_secrets(redactor)?;
    }
    let mut tally = Tally {
        mappings: project.settings.analysis()?.formats,
        seen,
        skips: BTreeMap::new(),
        landed: Landed { failed: found.unreadable, passed_over: found.passed_over, ..Landed::default() },
    };
    let archives = land_files(landing, request, found.files, copier, &mut tally)?;
    if !archives.is_empty() {
        landing.finish()?;
        make_room_for(&archives, landing)?;
    }
    for batch in archive::batches(archives) {
        let members = unpack(&batch, landing, &mut tally)?;
        land_files(landing, request, members, copier, &mut tally)?;
    }

    count_unread(landing, &found.places, &tally);
    if request.only.is_none() {
        for (source, place) in request.sources.iter().zip(&found.places) {
            note_origin(source, place, &request.tags, redactor, &mut tally);
        }
    }
    let Tally { seen, skips, mut landed, .. } = tally;
    seen.save(project);
    landed.hints = skipped::hints(&skips);
    landed.skipped = skips.into_keys().collect();
    Ok(landed)
}

/// The members of the archives, by landed path.
fn unpack(archives: &[Archive], landing: &Landing, tally: &mut Tally) -> Result<BTreeMap<String, Candidate>> {
    landing.progress.start("unpack", 0);
    let mut members = BTreeMap::new();
    for (Archive { landed_path, source }, unpacked) in
        archives.iter().zip(archive::unpack_all(archives, landing.redactor)?)
    {
        match unpacked {
            Err(failure) => tally.landed.failed.push(failure),
            Ok(unpacked) => {
                members.extend(unpacked.files);
                tally.note_archive(landed_path, &unpacked.listing);
                tally.note_read(landed_path, source, Found::Archive(unpacked.listing));
            }
        }
    }
    Ok(members)
}

fn count_unread(landing: &mut Landing, places: &[String], tally: &Tally) {
    let mut unread = landing.manifest().unread.clone();
    for place in places {
        unread.recount(place, &tally.skips, &tally.landed.archive_problems);
    }
    // A first try at the wrong folder leaves no trace.
    if unread == landing.manifest().unread || landing.manifest().is_empty() {
        return;
    }
    let mut next = landing.manifest().clone();
    next.unread = unread;
    landing.propose(next);
}

fn note_origin(source: &Source, place: &str, tags: &Tags, redactor: &Redactor, tally: &mut Tally) {
    let Tally { mappings, seen, skips, .. } = tally;
    let is_claimed = |(_, last_read): (&String, &LastRead)| last_read.was_claimed;
    let may_change = within(skips, place).next().is_some() || within(&seen.files, place).any(is_claimed);
    let (name, path) = (source.name.clone(), full_path(source));
    let has_no_secret = |text: &str| redactor.text(text) == text;
    let origin = (may_change && has_no_secret(&name) && path.to_str().is_some_and(has_no_secret)).then(|| Origin {
        name,
        path,
        tags: tags.iter().map(|(key, value)| redactor.pair(key, value)).collect(),
        globs: mappings.globs().into_iter().map(|glob| redactor.text(glob)).collect(),
    });
    seen.has_changed |= seen.origins.remove(place) != origin;
    seen.origins.extend(origin.map(|origin| (place.to_owned(), origin)));
}

fn full_path(source: &Source) -> PathBuf {
    if is_in_bucket(&source.path) { source.path.clone() } else { std::path::absolute(&source.path).unwrap_or_default() }
}

/// For each source that this folder landed under other mappings and that `named` does not land, a request for the
/// files that the change may matter to.
pub fn remapped_sources(project: &Project, redactor: &Redactor, named: &Request) -> Result<Vec<Request>> {
    let globs = project.settings.analysis()?.formats.globs().into_iter().map(|glob| redactor.text(glob)).collect_vec();
    let is_due = |origin: &Origin| {
        let is_its_source = |source: &Source| source.name == origin.name && full_path(source) == origin.path;
        origin.globs != globs
            && !named.sources.iter().any(is_its_source)
            && (is_in_bucket(&origin.path) || origin.path.exists())
    };
    let request = |Origin { name, path, tags, .. }| Request {
        sources: vec![Source { name, path }],
        tags,
        only_remapped: true,
        ..Request::default()
    };
    Ok(Seen::load_origins(project, redactor).into_values().filter(is_due).map(request).collect())
}
