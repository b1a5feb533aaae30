use std::collections::BTreeMap;
use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result, ensure};
use itertools::Itertools;
use serde_json::json;

use super::console::Console;
use super::outcome::{Outcome, Usage};
use crate::lake::MANIFEST;
use crate::project::{Project, SETTINGS_FILE};
use crate::seeds::{self, LINE_COLUMN};
use crate::text::count;

#[derive(clap::Args)]
pub struct Args {
    /// Start with the sample's landed files, seeds, settings and models
    #[arg(long)]
    sample: bool,
}

/// Paths in the project, and their content.
type Files = BTreeMap<String, String>;

fn templates() -> Files {
    let seeds = seeds::ALL.iter().map(|seed| {
        let header = seed.table.columns().map(|column| column.name).filter(|name| *name != LINE_COLUMN).join(",");
        (format!("seeds/{}", seed.file), format!("{header}\n"))
    });
    seeds.chain([(SETTINGS_FILE.into(), include_str!("benchlake.template.toml").into())]).collect()
}

/// `make sample` packs it.
fn sample() -> Result<Files> {
    let packed = flate2::read::GzDecoder::new(&include_bytes!("../../data/sample.json.gz")[..]);
    Ok(serde_json::from_reader(packed)?)
}

pub fn run(args: &Args, project: &Project, console: &Console) -> Result<Outcome> {
    let mut files = if args.sample { sample()? } else { templates() };
    let manifest = format!("data/landing/{MANIFEST}");
    if let Some(sampled) = files.get(&manifest) {
        let is_others = std::fs::read(project.root.join(&manifest)).is_ok_and(|found| found != sampled.as_bytes());
        ensure!(!is_others, Usage("this project has a landing of its own: try the sample in a new folder".into()));
    }
    files.insert(".gitignore".into(), "/data/lakehouse/\n/data/spool/\n".into());
    let mut created = Vec::new();
    for (name, content) in &files {
        let path = project.root.join(name);
        if create(&path, content.as_bytes()).with_context(|| format!("cannot write {}", path.display()))? {
            created.push(name);
        }
    }
    let line = format!(
        "{} written, {} left as they were; next: benchlake run{}",
        count(created.len() as u64, "file"),
        files.len() - created.len(),
        if args.sample { "" } else { " SOURCE" }
    );
    console.summary("init", &line, &json!({"created": created}))?;
    Ok(Outcome::Done)
}

/// False if the file exists: it is never overwritten.
fn create(path: &Path, content: &[u8]) -> std::io::Result<bool> {
    std::fs::create_dir_all(path.parent().unwrap_or(path))?;
    match std::fs::File::create_new(path) {
        Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(false),
        file => file?.write_all(content).map(|()| true),
    }
}
