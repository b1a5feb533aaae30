use std::io::{ErrorKind, Write};
use std::path::Path;

use anyhow::{Context, Result};
use serde_json::json;

use super::{Console, Outcome};
use crate::project::{Project, SETTINGS_FILE};
use crate::report::text::count;
use crate::seeds::{self, LINE_COLUMN};

#[derive(clap::Args)]
pub struct Args {}

pub fn run(_args: &Args, project: &Project, console: &Console) -> Result<Outcome> {
    let mut files = vec![
        (SETTINGS_FILE.to_owned(), include_str!("benchlake.template.toml").to_owned()),
        (".gitignore".to_owned(), "/data/lakehouse/\n".to_owned()),
    ];
    for seed in seeds::ALL {
        let header: Vec<_> =
            seed.table.columns().map(|column| column.name).filter(|name| *name != LINE_COLUMN).collect();
        files.push((format!("seeds/{}", seed.file), format!("{}\n", header.join(","))));
    }
    let mut created = Vec::new();
    for (name, content) in &files {
        let path = project.root.join(name);
        if create(&path, content.as_bytes()).with_context(|| format!("cannot write {}", path.display()))? {
            created.push(name);
        }
    }
    let line = format!(
        "{} written, {} left as they were; next: benchlake run SOURCE",
        count(created.len() as u64, "file"),
        files.len() - created.len()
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
