//! `scrape --results`: lands a harness's files once its command has ended.

use std::path::PathBuf;

use anyhow::{Result, ensure};

use super::console::Console;
use super::land::{land_and_tell, outcome_of, parse_source};
use super::outcome::{Outcome, Usage};
use crate::formats::Tags;
use crate::formats::server::origin::TARGET_TAG;
use crate::land::{self, Request, Source};
use crate::pipeline::{Workers, Workspace};
use crate::progress::Progress;
use crate::project::is_in_bucket;
use crate::scrape::results::FileStates;
use crate::text::count;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    /// A folder or file to land after COMMAND, as PATH or NAME=PATH. What COMMAND wrote there is linked to the scrapes
    #[arg(long = "results", value_name = "PATH", requires = "command")]
    paths: Vec<PathBuf>,
    /// From now on count every version of the results, as when each run overwrites the last
    #[arg(long, requires = "paths")]
    keep_versions: bool,
}

impl Args {
    /// What a path means can depend on what is there, so this is asked again after the command.
    fn sources(&self) -> Result<Vec<Source>> {
        let local_only = || Usage("--results takes a folder or a file on this machine".into());
        let mut sources = Vec::new();
        for path in &self.paths {
            ensure!(!is_in_bucket(path), local_only());
            let source = parse_source(path)?;
            ensure!(!is_in_bucket(&source.path), local_only());
            sources.push(source);
        }
        Ok(sources)
    }

    pub fn states(&self) -> Result<FileStates> {
        Ok(FileStates::of(&self.sources()?))
    }

    /// Only the files that have changed since `before` get the scrapes' tags.
    pub fn land(&self, before: &FileStates, tags: &Tags, workspace: &Workspace, console: &Console) -> Result<Outcome> {
        let (sources, missing): (Vec<_>, Vec<_>) = self.sources()?.into_iter().partition(|source| source.path.exists());
        for source in &missing {
            console.error(&format!("not landed: the command left nothing at {}", source.path.display()));
        }
        let outcome = if missing.is_empty() { Outcome::Done } else { Outcome::Unfinished };
        if sources.is_empty() {
            return Ok(outcome);
        }
        let changes = FileStates::of(&sources).since(before);
        if changes.made_or_changed.is_empty() {
            console.warning("the command changed no file of --results, so none is linked to the scrapes");
        }
        let mut tags = tags.clone();
        // On a result, the server's name would make a system of its own.
        tags.remove(TARGET_TAG);

        let lock = workspace.lock()?;
        let mut landing = workspace.open_landing(&lock)?;
        let request = Request { sources, keep_versions: self.keep_versions, ..Request::default() };
        let request = Request { only: Some(changes.made_or_changed), tags, ..request };
        let linked = land_and_tell(&request, &mut landing, Workers::local(workspace), console)?;
        let request = Request { only: Some(changes.untouched), tags: Tags::new(), ..request };
        let others = land::land(&mut landing, &request, &Workers::local(workspace))?;
        if others.new > 0 {
            console.note(&format!("{} from before the command landed too, with no tags", count(others.new, "file")));
        }
        for failure in others.failed.iter().filter(|failure| !linked.failed.contains(failure)) {
            console.error(&format!("not landed: {failure}"));
        }
        Ok(outcome.max(outcome_of(&linked)).max(outcome_of(&others)))
    }
}
