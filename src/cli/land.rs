use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::console::Console;
use super::outcome::{Outcome, Usage};
use crate::land::{self, Landed, Landing, Manifest, Request, SKIPPED, Source};
use crate::pipeline::{Workers, Workspace, secrets};
use crate::progress::Progress;
use crate::project::{Project, is_in_bucket};
use crate::text::{count, some_files};

/// Without `-v`, the hints on skipped files stop here.
const HINTS_SHOWN: usize = 5;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder, a file, a zip or tar, or an s3:// URL, as PATH or NAME=PATH. NAME defaults to the folder's name [default: those of benchlake.toml]
    #[arg(value_name = "SOURCE")]
    sources: Vec<PathBuf>,
    /// What the files do not say: engine, gpu_model, gpu_count, commit, price_per_hr_usd, price_per_gpu_hr_usd or any other key
    #[arg(long = "tag", value_name = "KEY=VALUE", value_parser = parse_tag)]
    tags: Vec<(String, String)>,
    /// From now on count every version of these sources' files, past ones too, not only the latest
    #[arg(long)]
    keep_versions: bool,
    /// On a shared lake, also replace the versions of these files that other machines landed
    #[arg(long, conflicts_with = "keep_versions")]
    replace: bool,
}

pub fn parse_tag(text: &str) -> Result<(String, String), String> {
    let tag = match text.split_once('=') {
        Some((key, value)) if !key.trim().is_empty() => (key.trim().to_owned(), value.trim().to_owned()),
        _ => return Err("expected KEY=VALUE".into()),
    };
    crate::silver::tags::check_numbers(&[tag.clone()].into()).map_err(|error| error.to_string())?;
    Ok(tag)
}

pub fn parse_source(argument: &Path) -> Result<Source> {
    match Source::parse(argument) {
        // A bucket is asked whether the source is a file, and its refusal is not wrong usage.
        Err(error) if !is_in_bucket(argument) => Err(Usage(format!("{error:#}")).into()),
        parsed => parsed,
    }
}

fn sources_in_settings(project: &Project) -> Result<Vec<Source>> {
    let mut sources = Vec::new();
    for (name, source) in &project.settings.sources {
        let Some(path) = &source.path else { continue };
        let place = if is_in_bucket(path) { path.clone() } else { project.root.join(path) };
        sources.push(Source::named(name, &place)?);
    }
    Ok(sources)
}

impl Args {
    pub fn request(&self, project: &Project) -> Result<Request> {
        let mut sources: Vec<Source> = self.sources.iter().map(|argument| parse_source(argument)).try_collect()?;
        if sources.is_empty() {
            sources = sources_in_settings(project)?;
        }
        ensure!(self.tags.is_empty() || !sources.is_empty(), Usage("--tag needs a SOURCE whose files it tags".into()));
        Ok(Request {
            sources,
            tags: self.tags.iter().cloned().collect(),
            keep_versions: self.keep_versions,
            replace: self.replace,
            ..Request::default()
        })
    }
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let request = args.request(workspace.project)?;
    ensure!(
        request.has_work(),
        Usage("nothing to land: give a SOURCE, or a path under [sources] in benchlake.toml".into())
    );
    let lock = workspace.lock()?;
    let mut landing = workspace.open_landing(&lock)?;
    land::recognise_anew(&mut landing)?;
    let landed = land_and_tell(&request, &mut landing, Workers::local(workspace), console)?;
    super::build::require_files(landing.manifest())?;
    tell_of_archives(&landed, console);
    if let Some(alarm) = secrets::in_history(landing.manifest()) {
        console.error(&alarm);
        return Ok(outcome_of(&landed).max(Outcome::CheckFailed));
    }
    Ok(outcome_of(&landed))
}

pub fn land_and_tell(request: &Request, landing: &mut Landing, workers: Workers, console: &Console) -> Result<Landed> {
    let landed = land::land(landing, request, &workers)?;
    tell(&landed, landing.manifest(), workers.workspace.project, console)?;
    Ok(landed)
}

pub fn tell(landed: &Landed, manifest: &Manifest, project: &Project, console: &Console) -> Result<()> {
    if console.is_verbose {
        for path in &landed.skipped {
            console.note(&format!("{path}: skipped, of no known format"));
        }
        for path in &landed.forgotten {
            console.note(&format!("{path}: forgotten; `benchlake forget --undo` takes that back"));
        }
    }
    console.warnings(warnings_of(landed, manifest, project).into_iter(), 0);
    for (tag, paths) in &landed.tags.added {
        console.note(&format!("{}, landed earlier, also got the tag {tag}", some_files(paths)));
    }
    hints_of(landed, console.is_verbose).iter().for_each(|hint| console.note(hint));
    // Otherwise the build that follows says it.
    if manifest.is_empty() {
        tell_of_archives(landed, console);
    }
    for failure in &landed.failed {
        console.error(&format!("not landed: {failure}"));
    }
    console.summary("land", &summary_of(landed, console), landed)
}

/// The hints, the commonest first, and how many are left.
pub fn hints_of(landed: &Landed, is_verbose: bool) -> Vec<String> {
    let shown = if is_verbose { landed.hints.len() } else { landed.hints.len().min(HINTS_SHOWN) };
    let mut hints = landed.hints[..shown].to_vec();
    if shown < landed.hints.len() {
        hints.push(format!("-v shows {} on skipped files", count((landed.hints.len() - shown) as u64, "more hint")));
    }
    hints
}

fn tell_of_archives(landed: &Landed, console: &Console) {
    console.warnings(landed.archive_problems.iter().map(|(path, cause)| format!("{path}: {cause}")), 0);
}

pub fn outcome_of(landed: &Landed) -> Outcome {
    if landed.failed.is_empty() { Outcome::Done } else { Outcome::Unfinished }
}

fn warnings_of(landed: &Landed, manifest: &Manifest, project: &Project) -> Vec<String> {
    let mut warnings = landed.passed_over.iter().map(|what| format!("passed over: {what}")).collect_vec();
    for path in
        landed.skipped.iter().filter(|path| manifest.current(path).is_some_and(|entry| entry.dataset != SKIPPED))
    {
        warnings.push(format!("{path}: its source is no longer of a known format; the landed version stays"));
    }
    for (tag, paths) in &landed.tags.kept {
        warnings.push(format!("{}, landed earlier, kept the tag {tag}; `benchlake tag` changes it", some_files(paths)));
    }
    for path in &landed.grown_with_old_tags {
        warnings.push(format!(
            "{path} has one set of tags, which its new rows got too; write to a new file what should have others"
        ));
    }
    for (path, origin) in &landed.forgotten_as {
        warnings.push(format!(
            "{path} is the forgotten {origin}, so it is forgotten too; `benchlake forget --undo` counts it"
        ));
    }
    for path in &landed.replaced {
        if manifest.current(path).is_some_and(|entry| !manifest.keeps_versions(entry.source(), &project.settings)) {
            warnings.push(format!(
                "{path} replaces its earlier version, which is kept with its tags under _replaced/; --keep-versions would \
                 count both"
            ));
        }
    }
    for path in &landed.joined {
        warnings.push(format!(
            "{path} differs from the version that another machine or folder landed, so both count; landing it with \
             --replace counts only this one"
        ));
    }
    for path in &landed.restored {
        warnings.push(format!("{path} was missing or changed in the landing, and is back from its source"));
    }
    warnings
}

fn summary_of(landed: &Landed, console: &Console) -> String {
    let counts = [
        (landed.grown, "grown"),
        (landed.redacted_anew, "redacted anew"),
        (landed.replaced.len() as u64, "replaced"),
        (landed.joined.len() as u64, "beside another's version"),
        (landed.restored.len() as u64, "restored"),
        (landed.unchanged, "unchanged"),
        (landed.forgotten.len() as u64, "forgotten"),
        (landed.skipped.len() as u64, if console.is_verbose { "skipped" } else { "skipped (-v names them)" }),
        (landed.passed_over.len() as u64, "passed over"),
        (landed.failed.len() as u64, "failed"),
    ];
    let mut line = count(landed.new, "new file");
    for (how_many, what) in counts {
        if how_many > 0 {
            line += &format!(", {how_many} {what}");
        }
    }
    format!("{line}; {}", count(landed.redactions, "redaction"))
}
