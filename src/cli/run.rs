use std::collections::HashSet;

use anyhow::Result;

use super::{Console, Outcome, build, forget, land};
use crate::lake::Access;
use crate::land::{Landed, settled_manifest};
use crate::pipeline::{Build, Pipeline, Spark};
use crate::table::Layer;

#[derive(clap::Args)]
#[group(skip)]
pub struct Args {
    #[command(flatten)]
    land: land::Args,
    #[command(flatten)]
    build: build::Args,
    /// Build every table again from the landing, which also mends damage
    #[arg(long)]
    pub rebuild: bool,
    /// Spread the per-file work over a Spark cluster, such as spark://host:7077. Its executors must reach the sources and the lake
    #[arg(long, value_name = "MASTER")]
    spark: Option<String>,
    /// Then open the dashboard, gold/index.html, in the browser
    #[arg(long)]
    open: bool,
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let spark = args.spark.as_deref().map(Spark::new);
    let pipeline = &Pipeline { spark: spark.as_ref(), ..pipeline.clone() };
    let mut request = args.land.request(pipeline.project)?;
    let lock = pipeline.lake.lock(Access::Write, console)?;
    let (mut manifest, mut fresh) = if args.rebuild {
        pipeline.lake.refuse_newer_format()?;
        let (manifest, changes) = pipeline.lander().relist()?;
        console.warnings(changes.into_iter(), 0);
        let (damaged, sound) = pipeline.check_landing(&manifest)?;
        (request.reread, request.damaged) = (true, damaged.into_keys().collect());
        (manifest, sound)
    } else {
        (settled_manifest(&*pipeline.lake.landing)?, HashSet::new())
    };
    crate::scrape::land_abandoned(&mut manifest, pipeline)?;
    let (landed, landing_outcome) = if request.sources.is_empty() && !request.keep_versions {
        (Landed::default(), Outcome::Done)
    } else {
        land::land(&request, &mut manifest, pipeline, console)?
    };
    fresh.extend(landed.fresh);
    if !request.damaged.is_empty() {
        // Only now, since a source is a better cure.
        console.warnings(pipeline.lander().accept(&mut manifest, &request.damaged)?.into_iter(), 0);
    }
    build::require_files(&manifest)?;
    let command = if args.rebuild { "run --rebuild" } else { "run" };
    let build = Build { command, up_to: Layer::Gold, from_scratch: args.rebuild, fresh: &fresh };
    let outcome = build::build_and_report(&build, &args.build, &manifest, pipeline, console)?;
    forget::finish_purge(pipeline, console)?;
    // A browser that the opener starts in the foreground must not keep other runs waiting.
    drop(lock);
    if args.open {
        open_dashboard(pipeline, console);
    }
    Ok(outcome.max(landing_outcome))
}

/// The run has done its work, so a missing browser is only a warning.
fn open_dashboard(pipeline: &Pipeline, console: &Console) {
    let page = pipeline.project.reports_dir().join(crate::report::DASHBOARD);
    if let Err(error) = open::that(&page) {
        console.warning(&format!("no browser could be started ({error}); open {} in one", page.display()));
    }
}
