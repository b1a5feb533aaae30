//! The options of every command.

use std::path::PathBuf;

use crate::lake::Object;

#[derive(clap::Args)]
pub struct Global {
    /// The project folder. Other paths stay relative to the current folder
    #[arg(short = 'C', value_name = "DIR", default_value = ".", global = true)]
    pub project: PathBuf,
    /// Where the landing and the tables are: s3://BUCKET/PREFIX, or a folder [default: that of benchlake.toml, or data/]
    #[arg(long, value_name = "URL", value_parser = parse_lake, global = true)]
    pub lake: Option<String>,
    /// Name every file that is skipped, and every problem
    #[arg(short, long, global = true)]
    pub verbose: bool,
    /// Print no progress and no summaries; results, warnings and errors remain
    #[arg(short, long, global = true, conflicts_with = "verbose")]
    pub quiet: bool,
    /// Print the summary as one JSON object
    #[arg(long, global = true)]
    pub json: bool,
}

fn parse_lake(text: &str) -> Result<String, String> {
    let lake = Object::parse(text).and_then(|_| crate::project::resolve_lake(text, ".".as_ref()));
    lake.map_err(|error| format!("{error:#}"))
}
