//! Landing some sources: which of their files to read, and what becomes of each.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use super::copy::{Change, Copied, Copier, CopyJob, StagedCopy};
use super::discover::{Candidate, discover};
use super::forget::ForgottenBytes;
use super::landing::Landing;
use super::manifest::Manifest;
use super::recopy::recopy_earlier_versions;
use super::request::{Landed, Request};
use super::rivals::Rivals;
use super::seen::{LastRead, Seen};
use super::update::{Update, needs_its_start};
use crate::formats::Tags;
use crate::lake::{FileId, MANIFEST};
use crate::table::Text;

pub fn land(landing: &mut Landing, request: &Request, copier: &dyn Copier) -> Result<Landed> {
    let (project, redactor) = (landing.project, landing.redactor);
    let mut found = discover(project, &request.sources, redactor)?;
    if let Some(only) = &request.only {
        found.files.retain(|_, file| only.contains(&file.path));
    }
    let seen = Seen::load(project, redactor);
    if seen.files.is_empty() {
        // The rules may have changed. A file with a secret in its name would then be landed beside itself.
        landing.manifest().refuse_secrets(redactor)?;
    }
    recopy_earlier_versions(landing, &found.files, &seen)?;

    let manifest = landing.manifest();
    let tags: Tags = request.tags.iter().map(|(key, value)| redactor.pair(key, value)).collect();
    let mut intake = Intake {
        landing,
        request,
        seen,
        rivals: Rivals::load(project, manifest, request),
        forgotten_bytes: ForgottenBytes::of(manifest),
        update: Update::of(manifest, tags.clone()),
        tags: &tags,
        landed: Landed { failed: found.unreadable, passed_over: found.passed_over, ..Landed::default() },
    };
    let jobs = intake.jobs_for(found.files)?;
    landing.progress.start("land", jobs.iter().map(|job| job.source.bytes).sum());
    for (job, copied) in jobs.iter().zip(copier.copy_all(&jobs)?) {
        intake.take(job, copied)?;
    }

    let Intake { seen, rivals, update, mut landed, .. } = intake;
    landed.skipped.sort();
    let mut next = update.finish(rivals.landed_again(), &mut landed);
    let own_versions = rivals.finish(&mut next, &mut landed);
    if request.keep_versions {
        if request.sources.is_empty() {
            next.keep_versions.extend(manifest.files.iter().map(|entry| entry.source().to_owned()));
        }
        next.keep_versions.extend(request.sources.iter().map(|source| redactor.text(&source.name)));
    }
    if !jobs.is_empty() || next != *manifest {
        landing.publish(next)?;
    }
    own_versions.save(project);
    if !jobs.is_empty() {
        seen.save(project);
    }
    Ok(landed)
}

struct Intake<'a> {
    landing: &'a Landing<'a>,
    request: &'a Request,
    /// The request's, redacted.
    tags: &'a Tags,
    seen: Seen,
    rivals: Rivals<'a>,
    forgotten_bytes: ForgottenBytes<'a>,
    update: Update,
    landed: Landed,
}

/// What to do with a source file, as far as that is known without reading it.
enum Action {
    LeaveForgotten,
    Skip,
    /// It is landed already, with this sha256.
    KeepUnchanged(Text),
    Refuse(String),
    Copy {
        restores: bool,
    },
}

impl Intake<'_> {
    /// Deals with the files that need not be read, and gives a job for each of the others.
    fn jobs_for(&mut self, files: BTreeMap<String, Candidate>) -> Result<Vec<CopyJob>> {
        let landed_sizes = self.landing.store.sizes(&files.keys().cloned().collect_vec())?;
        let mut jobs = Vec::new();
        for ((path, source), landed_size) in files.into_iter().zip(landed_sizes) {
            match self.action_for(&path, &source, landed_size) {
                Action::LeaveForgotten => self.landed.forgotten.push(path),
                Action::Skip => self.landed.skipped.push(path),
                Action::Refuse(cause) => self.landed.failed.push(format!("{path}: {cause}")),
                Action::KeepUnchanged(sha256) => {
                    self.landed.unchanged += 1;
                    if self.rivals.note_unchanged(FileId { path: path.as_str().into(), sha256 }) {
                        self.update.tag_unchanged(&path);
                    }
                }
                Action::Copy { restores } => {
                    let previous = self.landing.manifest().current(&path).cloned();
                    let keeps_start = previous.as_ref().is_some_and(|previous| needs_its_start(previous, self.tags));
                    jobs.push(CopyJob { landed_relpath: path, source, previous, restores, keeps_start });
                }
            }
        }
        Ok(jobs)
    }

    fn action_for(&self, path: &str, source: &Candidate, landed_size: Option<u64>) -> Action {
        let manifest = self.landing.manifest();
        if manifest.is_forgotten(path) {
            return Action::LeaveForgotten;
        }
        let previous = manifest.current(path);
        if previous.is_none() && landed_size.is_some() {
            return Action::Refuse(format!(
                "it would overwrite a landed file that {MANIFEST} does not list; `benchlake run --rebuild` lists it"
            ));
        }
        let is_resized = previous.is_some_and(|previous| landed_size != Some(previous.bytes_landed));
        let restores = is_resized || self.request.damaged.contains(path);
        if !restores
            && !self.request.reread
            && let Some(last_read) = self.seen.unchanged(path, source)
        {
            let Some(sha256) = &last_read.sha256_landed else { return Action::Skip };
            let is_current = previous.is_some_and(|previous| previous.sha256_landed == *sha256);
            if is_current || self.rivals.is_overtaken(path, sha256) {
                return Action::KeepUnchanged(sha256.clone());
            }
        }
        if let Err(error) = self.landing.store.check_key(path) {
            return Action::Refuse(error.to_string());
        }
        match clash(manifest, path) {
            Some(other) => Action::Refuse(format!("it would take the place of the landed {other}")),
            None => Action::Copy { restores },
        }
    }

    fn take(&mut self, job: &CopyJob, copied: Copied) -> Result<()> {
        let path = &job.landed_relpath;
        match copied {
            Copied::Unreadable(cause) => self.landed.failed.push(cause),
            Copied::UnknownFormat => {
                self.landed.skipped.push(path.clone());
                self.note_read(job, None);
            }
            Copied::Landed(staged) => self.take_staged(job, *staged)?,
        }
        Ok(())
    }

    fn take_staged(&mut self, job: &CopyJob, staged: StagedCopy) -> Result<()> {
        let path = &job.landed_relpath;
        if staged.change == Change::New && self.landing.manifest().was_purged(&staged.entry) {
            self.landing.progress.note(&format!("{path}: not landed, since the same bytes were purged"));
            self.landed.forgotten.push(path.clone());
            return Ok(());
        }
        if staged.change == Change::New
            && let Some(origin) = self.forgotten_bytes.origin_of(&staged.entry, self.landing.store)?
        {
            let reason = self.landing.manifest().forgotten(&origin.landed_relpath).and_then(|one| one.reason.clone());
            self.update.forget(path, reason);
            self.landed.forgotten_as.insert(path.clone(), origin.landed_relpath.to_string());
        }
        self.note_read(job, Some(staged.entry.sha256_landed.clone()));
        if self.rivals.admit(&staged.entry, &staged.change, self.landing.store)? {
            self.update.apply(staged, &mut self.landed);
        } else {
            self.landed.unchanged += 1;
        }
        Ok(())
    }

    fn note_read(&mut self, job: &CopyJob, sha256_landed: Option<Text>) {
        if let Some(signature) = job.source.signature {
            self.seen.files.insert(job.landed_relpath.clone(), LastRead { signature, sha256_landed });
        }
    }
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
