use anyhow::Result;

use super::build::Summaries;
use super::console::Console;
use super::outcome::Outcome;
use super::{build, forget, land};
use crate::lake::WriteLock;
use crate::land::{Request, accept, recognise_anew, relist, remapped_sources, stage};
use crate::pipeline::{BuildRequest, Spark, Workers, Workspace, check_landing, secrets};
use crate::project::is_in_bucket;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    land: land::Args,
    #[command(flatten)]
    build: build::Args,
    /// Build every table again from the landing, which also mends damage and removes a live secret
    #[arg(long)]
    pub rebuild: bool,
    /// Spread the per-file work over a Spark cluster, such as spark://host:7077. Its executors must reach the sources and the lake
    #[arg(long, value_name = "MASTER")]
    spark: Option<String>,
    /// Then open the dashboard, gold/index.html, in the browser
    #[arg(long)]
    open: bool,
}

pub fn run(args: &Args, workspace: &Workspace, console: &Console) -> Result<Outcome> {
    let spark = args.spark.as_deref().map(Spark::new);
    let workers = Workers { workspace, spark: spark.as_ref() };
    let request = args.land.request(workspace.project)?;
    // The lock ends here: a browser that the opener starts in the foreground must not keep other runs waiting.
    let outcome = land_and_build(args, request, workers, &workspace.lock()?, console)?;
    if args.open {
        open_dashboard(workspace, console);
    }
    Ok(outcome)
}

fn land_and_build(
    args: &Args,
    mut request: Request,
    workers: Workers,
    lock: &WriteLock,
    console: &Console,
) -> Result<Outcome> {
    let workspace = workers.workspace;
    let mut build_request = BuildRequest::all_stale("run");
    let mut landing = if args.rebuild {
        workspace.lake.refuse_newer_format()?;
        let (landing, changes) = relist(lock, workspace.surroundings())?;
        console.warnings(changes.into_iter(), 0);
        let checked = check_landing(workspace, landing.manifest(), &lock.landing().list("")?);
        request.reread = true;
        request.damaged = checked.faults.into_keys().collect();
        build_request =
            BuildRequest { from_scratch: true, fresh: checked.sound, ..BuildRequest::all_stale("run --rebuild") };
        landing
    } else {
        workspace.open_landing(lock)?
    };
    crate::scrape::land_abandoned(&mut landing, workspace)?;
    recognise_anew(&mut landing)?;
    let mut landings = Vec::new();
    let remapped = remapped_sources(workspace.project, &workspace.redactor, &request)?;
    for request in remapped.iter().chain([&request]).filter(|request| request.has_work()) {
        let mut landed = stage(&mut landing, request, &workers)?;
        build_request.fresh.extend(landed.fresh.drain());
        landings.push(landed);
    }
    if !request.damaged.is_empty() {
        // Only now, since a source is a better cure.
        landing.finish()?;
        console.warnings(accept(&mut landing, &request.damaged)?.into_iter(), 0);
    }
    // Staged files are read only in a folder, and only by this process.
    if workers.spark.is_some() || workspace.project.settings.lake.as_ref().is_some_and(is_in_bucket) {
        landing.finish()?;
    } else {
        build_request.unfinished = Some(&landing);
    }
    let built = build::require_files(landing.manifest())
        .and_then(|()| build::build(&build_request, landing.manifest(), workers, lock, console));
    // The files are landed whatever became of the build, and only then are they said to be.
    landing.finish()?;
    for landed in &landings {
        land::tell(landed, landing.manifest(), workspace.project, console)?;
    }
    let built = built?;
    build::report_and_tell(&built, Summaries::OfAll, workspace, lock, console)?;
    if args.rebuild && secrets::cure(workspace, lock, &mut landing, &built.record)? {
        console.warning(
            "a secret is now gone from the lake and the reports, and the tables' earlier versions with it. Revoke it: your \
             own files, Git history, bucket versions, backups and shared reports may still hold it",
        );
    }
    let outcome = build::judge(&built, args.build.strict, landing.manifest(), workspace, console)?;
    forget::finish_purge(workspace, lock, console)?;
    Ok(landings.iter().map(land::outcome_of).fold(outcome, Outcome::max))
}

/// The run has done its work, so a missing browser is only a warning.
fn open_dashboard(workspace: &Workspace, console: &Console) {
    let page = workspace.project.reports_dir().join(crate::report::DASHBOARD);
    if let Err(error) = open::that(&page) {
        console.warning(&format!("no browser could be started ({error}); open {} in one", page.display()));
    }
}
