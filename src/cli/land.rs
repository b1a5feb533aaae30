use std::path::PathBuf;

use anyhow::{Result, ensure};
use itertools::Itertools;

use super::{Console, Outcome, Usage};
use crate::lake::Access;
use crate::land::{self, Landed, Manifest, Request, Source};
use crate::pipeline::Pipeline;
use crate::progress::Progress;
use crate::project::{Project, is_in_bucket};
use crate::text::count;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder, a file or an s3:// URL, as PATH or NAME=PATH. NAME defaults to the folder's name [default: those of benchlake.toml]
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
    let (key, value) = text.split_once('=').filter(|(key, _)| !key.trim().is_empty()).ok_or("expected KEY=VALUE")?;
    let tag = (key.trim().to_owned(), value.trim().to_owned());
    crate::silver::tags::check_numbers(&[tag.clone()].into()).map(|()| tag).map_err(|error| error.to_string())
}

impl Args {
    pub fn request(&self, project: &Project) -> Result<Request> {
        let usage = |error: anyhow::Error| Usage(format!("{error:#}"));
        // A bucket is asked whether the source is a file, and its refusal is not wrong usage.
        let parse = |argument: &PathBuf| {
            Source::parse(argument).map_err(|error| if is_in_bucket(argument) { error } else { usage(error).into() })
        };
        let mut sources: Vec<Source> = self.sources.iter().map(parse).try_collect()?;
        if sources.is_empty() {
            for (name, source) in &project.settings.sources {
                let place = |path: &PathBuf| if is_in_bucket(path) { path.clone() } else { project.root.join(path) };
                sources.extend(source.path.as_ref().map(|path| Source::named(name, &place(path))).transpose()?);
            }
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

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let request = args.request(pipeline.project)?;
    let has_work = !request.sources.is_empty() || request.keep_versions;
    ensure!(has_work, Usage("nothing to land: give a SOURCE, or a path under [sources] in benchlake.toml".into()));
    let _lock = pipeline.lake.lock(Access::Write, console)?;
    let mut manifest = land::settled_manifest(&*pipeline.lake.landing)?;
    let (_, outcome) = land(&request, &mut manifest, pipeline, console)?;
    super::build::require_files(&manifest)?;
    Ok(outcome)
}

/// Lands, and says how it went.
pub fn land(
    request: &Request,
    manifest: &mut Manifest,
    pipeline: &Pipeline,
    console: &Console,
) -> Result<(Landed, Outcome)> {
    let landed = pipeline.lander().land(manifest, request)?;
    for path in landed.skipped.iter().filter(|_| console.is_verbose) {
        console.note(&format!("{path}: skipped, of no known format"));
    }
    for path in landed.skipped.iter().filter(|path| manifest.current(path).is_some()) {
        console.warning(&format!("{path}: its source is no longer of a known format; the landed version stays"));
    }
    let is_superseded = |path: &&String| {
        manifest.current(path).is_some_and(|entry| !manifest.keeps_versions(entry.source(), &pipeline.project.settings))
    };
    let superseded = landed.replaced.iter().filter(is_superseded).collect_vec();
    let warning = |path: &&String| {
        format!("{path} replaces its earlier version, which is kept under _replaced/; --keep-versions would count both")
    };
    console.warnings(superseded.iter().map(warning), 0);
    let warning = |path| {
        format!(
            "{path} differs from the version that another machine or folder landed, so both count; landing it with --replace counts only this one"
        )
    };
    console.warnings(landed.joined.iter().map(warning), 0);
    let restored = |path: &String| format!("{path} was missing or changed in the landing, and is back from its source");
    console.warnings(landed.restored.iter().map(restored), 0);
    for path in landed.forgotten.iter().filter(|_| console.is_verbose) {
        console.note(&format!("{path}: forgotten; `benchlake forget --undo` takes that back"));
    }
    landed.failed.iter().for_each(|failure| console.error(&format!("not landed: {failure}")));

    let counts = [
        (landed.grown, "grown"),
        (landed.replaced.len() as u64, "replaced"),
        (landed.joined.len() as u64, "beside another's version"),
        (landed.restored.len() as u64, "restored"),
        (landed.unchanged, "unchanged"),
        (landed.forgotten.len() as u64, "forgotten"),
        (landed.skipped.len() as u64, if console.is_verbose { "skipped" } else { "skipped (-v names them)" }),
        (landed.failed.len() as u64, "failed"),
    ];
    let others = counts
        .iter()
        .filter(|(how_many, _)| *how_many > 0)
        .map(|(how_many, what)| format!(", {how_many} {what}"))
        .join("");
    let line = format!("{}{others}; {}", count(landed.new, "new file"), count(landed.redactions, "redaction"));
    console.summary("land", &line, &landed)?;
    let outcome = if landed.failed.is_empty() { Outcome::Done } else { Outcome::Unfinished };
    Ok((landed, outcome))
}
