//! Landing some source files: which of them to read, and what becomes of each.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::archive::{Archive, Listing};
use super::copy::{Change, Copied, Copier, CopyJob, StagedCopy};
use super::discover::Candidate;
use super::entry::{Entry, SKIPPED};
use super::forget::ForgottenBytes;
use super::landing::Landing;
use super::manifest::Manifest;
use super::recopy::recopy_earlier_versions;
use super::request::Request;
use super::rivals::Rivals;
use super::seen::{Found, LastRead};
use super::skipped::Skip;
use super::tally::Tally;
use super::update::{Update, needs_its_start};
use crate::formats::Tags;
use crate::lake::{FileId, MANIFEST};
use crate::table::Text;

/// Lands files, which are by landed path, in one commit of the manifest. Returns the archives among them that have to
/// be unpacked. If all files are new, the commit is only proposed.
pub fn land_files(
    landing: &mut Landing,
    request: &Request,
    files: BTreeMap<String, Candidate>,
    copier: &dyn Copier,
    tally: &mut Tally,
) -> Result<Vec<Archive>> {
    let (project, redactor) = (landing.project, landing.redactor);
    landing.finish()?;
    recopy_earlier_versions(landing, &files, &tally.seen)?;

    let manifest = landing.manifest();
    let tags: Tags = request.tags.iter().map(|(key, value)| redactor.pair(key, value)).collect();
    let mut intake = Intake {
        landing,
        request,
        rivals: Rivals::load(project, manifest, request),
        forgotten_bytes: ForgottenBytes::of(manifest),
        update: Update::of(manifest, tags.clone()),
        tags: &tags,
        tally,
        archives: Vec::new(),
    };
    let jobs = intake.jobs_for(files)?;
    landing.progress.start("land", jobs.iter().map(|job| job.source.bytes).sum());
    for (job, copied) in jobs.iter().zip(copier.copy_all(&jobs)?) {
        intake.take(job, copied)?;
    }

    let Intake { rivals, update, archives, tally, .. } = intake;
    let mut next = update.finish(rivals.landed_again(), &mut tally.landed);
    let own_versions = rivals.finish(&mut next, &mut tally.landed);
    if request.keep_versions {
        if request.sources.is_empty() {
            next.keep_versions.extend(manifest.files.iter().map(|entry| entry.source().to_owned()));
        }
        next.keep_versions.extend(request.sources.iter().map(|source| redactor.text(&source.name)));
    }
    if !jobs.is_empty() || next != *manifest {
        landing.propose(next);
    }
    if jobs.iter().any(|job| job.previous.is_some()) {
        landing.finish()?;
    }
    own_versions.save(project);
    Ok(archives)
}

struct Intake<'a> {
    landing: &'a Landing<'a>,
    request: &'a Request,
    /// The request's, redacted.
    tags: &'a Tags,
    rivals: Rivals<'a>,
    forgotten_bytes: ForgottenBytes<'a>,
    update: Update,
    tally: &'a mut Tally,
    archives: Vec<Archive>,
}

/// What to do with a source file, as far as that is known without reading it.
enum Action {
    Leave(Reason),
    /// It is an archive that has not changed.
    LookAtMembers(Listing),
    Copy {
        restores: bool,
    },
}

/// Why a source file is not read.
enum Reason {
    NotAskedFor,
    Forgotten,
    Skipped(Skip),
    /// It is landed already, with this sha256.
    Unchanged(Text),
    Refused(String),
}

impl Intake<'_> {
    /// Deals with the files that need not be read, and gives a job for each of the others.
    fn jobs_for(&mut self, files: BTreeMap<String, Candidate>) -> Result<Vec<CopyJob>> {
        let landed_sizes = self.landing.store.sizes(&files.keys().cloned().collect_vec())?;
        let mut jobs = Vec::new();
        for ((path, source), landed_size) in files.into_iter().zip(landed_sizes) {
            match self.action_for(&path, source.signature, landed_size) {
                Action::Leave(reason) => self.leave(path, reason),
                Action::LookAtMembers(listing) => {
                    self.look_at_members(Archive { landed_path: path, source }, listing)?
                }
                Action::Copy { restores } => {
                    let previous = self.landing.manifest().current(&path).cloned();
                    let keeps_start = previous.as_ref().is_some_and(|previous| needs_its_start(previous, self.tags));
                    let is_claimed = self.tally.mappings.claims(&path);
                    jobs.push(CopyJob { landed_relpath: path, source, is_claimed, previous, restores, keeps_start });
                }
            }
        }
        Ok(jobs)
    }

    /// The archive is opened only if one of them has to be read.
    fn look_at_members(&mut self, archive: Archive, listing: Listing) -> Result<()> {
        let mut reasons = Vec::new();
        for (path, landed_size) in listing.files.iter().zip(self.landing.store.sizes(&listing.files)?) {
            let Action::Leave(reason) = self.action_for(path, archive.source.signature, landed_size) else {
                self.archives.push(archive);
                return Ok(());
            };
            reasons.push(reason);
        }
        self.tally.note_archive(&archive.landed_path, &listing);
        for (path, reason) in listing.files.into_iter().zip(reasons) {
            self.leave(path, reason);
        }
        Ok(())
    }

    fn leave(&mut self, path: String, reason: Reason) {
        let Tally { landed, skips, .. } = self.tally;
        match reason {
            Reason::NotAskedFor => {}
            Reason::Forgotten => landed.forgotten.push(path),
            Reason::Skipped(skip) => skips.extend([(path, skip)]),
            Reason::Refused(cause) => landed.failed.push(format!("{path}: {cause}")),
            Reason::Unchanged(sha256) => {
                landed.unchanged += 1;
                if self.rivals.note_unchanged(FileId { path: path.as_str().into(), sha256 }) {
                    self.update.tag_unchanged(&path);
                }
            }
        }
    }

    fn action_for(&self, path: &str, signature: Option<u64>, landed_size: Option<u64>) -> Action {
        let manifest = self.landing.manifest();
        if manifest.is_forgotten(path) {
            return Action::Leave(Reason::Forgotten);
        }
        let is_claimed = self.tally.mappings.claims(path);
        if self.request.only_remapped && !self.may_be_remapped(path, is_claimed) {
            return Action::Leave(Reason::NotAskedFor);
        }
        let previous = manifest.current(path);
        if previous.is_none() && landed_size.is_some() && !was_set_aside(manifest, path) {
            return Action::Leave(Reason::Refused(format!(
                "it would overwrite a landed file that {MANIFEST} does not list; `benchlake run --rebuild` lists it"
            )));
        }
        let is_resized = previous.is_some_and(|previous| landed_size != Some(previous.bytes_landed));
        let restores = is_resized || self.request.damaged.contains(path);
        if !restores
            && !self.request.reread
            && let Some(last_read) = self.tally.seen.unchanged(path, signature)
            && last_read.was_claimed == is_claimed
        {
            match &last_read.found {
                Found::Skipped(skip) => return Action::Leave(Reason::Skipped(skip.clone())),
                Found::Archive(listing) => return Action::LookAtMembers(listing.clone()),
                Found::Landed(sha256) => {
                    let is_current = previous.is_some_and(|previous| previous.sha256_landed == *sha256);
                    if is_current || self.rivals.is_overtaken(path, sha256) {
                        return Action::Leave(Reason::Unchanged(sha256.clone()));
                    }
                }
            }
        }
        match self.landing.store.check_key(path) {
            Ok(()) => Action::Copy { restores },
            Err(error) => Action::Leave(Reason::Refused(error.to_string())),
        }
    }

    /// Not a file that has come since the last landing, nor one that is read as it was.
    fn may_be_remapped(&self, path: &str, is_claimed: bool) -> bool {
        match self.tally.seen.files.get(path) {
            Some(LastRead { found: Found::Landed(_), was_claimed, .. }) => *was_claimed != is_claimed,
            last_read => last_read.is_some(),
        }
    }

    fn take(&mut self, job: &CopyJob, copied: Copied) -> Result<()> {
        let path = &job.landed_relpath;
        match copied {
            Copied::Unreadable(cause) => self.tally.landed.failed.push(cause),
            Copied::Skipped(skip) => {
                self.tally.skips.insert(path.clone(), skip.clone());
                self.tally.note_read(path, &job.source, Found::Skipped(skip));
            }
            Copied::Archive => self.archives.push(Archive { landed_path: path.clone(), source: job.source.clone() }),
            Copied::Landed(staged) => match clash(self.landing.manifest(), path) {
                Some(other) => {
                    self.leave(path.clone(), Reason::Refused(format!("it would take the place of the landed {other}")));
                }
                None => self.take_staged(job, *staged)?,
            },
        }
        Ok(())
    }

    fn take_staged(&mut self, job: &CopyJob, mut staged: StagedCopy) -> Result<()> {
        let path = &job.landed_relpath;
        if staged.change == Change::New && self.landing.manifest().was_purged(&staged.entry) {
            self.landing.progress.note(&format!("{path}: not landed, since the same bytes were purged"));
            self.tally.landed.forgotten.push(path.clone());
            return Ok(());
        }
        if staged.change == Change::New
            && let Some(origin) = self.forgotten_bytes.origin_of(&staged.entry, self.landing.store)?
        {
            let reason = self.landing.manifest().forgotten(&origin.landed_relpath).and_then(|one| one.reason.clone());
            self.update.forget(path, reason);
            self.tally.landed.forgotten_as.insert(path.clone(), origin.landed_relpath.to_string());
        }
        self.tally.note_read(path, &job.source, Found::Landed(staged.entry.sha256_landed.clone()));
        staged.entry.tags = tags_of_its_archive(self.landing.manifest(), &staged.entry);
        if self.rivals.admit(&staged.entry, &staged.change, self.landing.store)? {
            self.update.apply(staged, &mut self.tally.landed);
        } else {
            self.tally.landed.unchanged += 1;
        }
        Ok(())
    }
}

/// Whether the file at this path was moved away to make room for an archive's members.
fn was_set_aside(manifest: &Manifest, path: &str) -> bool {
    manifest.earlier_versions(path).iter().any(|earlier| earlier.is_stray && earlier.dataset == SKIPPED)
}

/// Those that a member's archive had, when an earlier release landed it as one file.
fn tags_of_its_archive(manifest: &Manifest, member: &Entry) -> Tags {
    let copies = member.split_at_archive().map_or(&[][..], |(archive, _)| manifest.earlier_versions(archive));
    copies.iter().flat_map(|copy| copy.tags.clone()).collect()
}

/// A landed file that is inside the folder that this path names, or where this path needs a folder.
fn clash<'a>(manifest: &'a Manifest, path: &str) -> Option<&'a str> {
    let as_folder = format!("{path}/");
    let first_after = manifest.files.partition_point(|entry| entry.landed_relpath.as_str() < as_folder.as_str());
    if let Some(inside) = manifest.files.get(first_after)
        && inside.landed_relpath.starts_with(&as_folder)
    {
        return Some(&inside.landed_relpath);
    }
    let above = path.match_indices('/').find_map(|(end, _)| manifest.current(&path[..end]))?;
    Some(&above.landed_relpath)
}
