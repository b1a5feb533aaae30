use anyhow::Result;

use super::{Console, Outcome, build, land};
use crate::lake::Access;
use crate::land::{Landed, Request, settled_manifest};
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
    rebuild: bool,
    /// Spread the per-file work over a Spark cluster, such as spark://host:7077. Its executors must reach the sources and the lake
    #[arg(long, value_name = "MASTER")]
    spark: Option<String>,
}

pub fn run(args: &Args, pipeline: &Pipeline, console: &Console) -> Result<Outcome> {
    let spark = args.spark.as_deref().map(Spark::new);
    let pipeline = &Pipeline { spark: spark.as_ref(), ..pipeline.clone() };
    let request = Request { recopy: args.rebuild, ..args.land.request(pipeline.project)? };
    let _lock = pipeline.lake.lock(Access::Write, console)?;
    let mut manifest = settled_manifest(&*pipeline.lake.landing)?;
    crate::scrape::land_abandoned(&mut manifest, pipeline)?;
    let (landed, landing_outcome) = if request.sources.is_empty() && !request.keep_versions {
        (Landed::default(), Outcome::Done)
    } else {
        land::land(&request, &mut manifest, pipeline, console)?
    };
    build::require_files(&manifest)?;
    let command = if args.rebuild { "run --rebuild" } else { "run" };
    let build = Build { command, up_to: Layer::Gold, from_scratch: args.rebuild, fresh: &landed.fresh };
    Ok(build::build_and_report(&build, &args.build, &manifest, pipeline, console)?.max(landing_outcome))
}
