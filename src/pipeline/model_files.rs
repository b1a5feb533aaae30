//! The user's own gold tables and checks, as files: `models/*.sql` and `models/checks/*.sql`.

use std::path::Path;

use anyhow::Result;
use itertools::Itertools;
use walkdir::WalkDir;

use crate::digest;
use crate::project::{Project, read_text};
use crate::redact::Redactor;

/// Raise it when the same query over the same tables gives other rows.
pub const LOGIC_VERSION: u32 = 2;
const CHECKS_DIR: &str = "models/checks/";

pub struct Model {
    /// Such as `models/slow_boots.sql`.
    pub file: String,
    /// Redacted, or why it cannot be read.
    pub text: Result<String, String>,
    /// `None` for a check.
    pub table_name: Option<String>,
}

/// By path. Folders within `models/` only sort the files, apart from `checks/`.
pub fn read_all(project: &Project, redactor: &Redactor) -> Result<Vec<Model>> {
    let mut models = Vec::new();
    if !project.models_dir().is_dir() {
        return Ok(models);
    }
    let walk = WalkDir::new(project.models_dir()).follow_links(true).sort_by_file_name().into_iter();
    for entry in walk.filter_entry(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = match entry {
            Ok(entry) => entry.into_path(),
            // A link to nothing is a model that cannot be read, like any other.
            Err(error) => error.path().map(Path::to_owned).ok_or(error)?,
        };
        if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case("sql")) && !path.is_dir() {
            models.push(read(&path, project, redactor)?);
        }
    }
    Ok(models)
}

fn read(path: &Path, project: &Project, redactor: &Redactor) -> Result<Model> {
    let file = redactor.text(&path.strip_prefix(&project.root)?.to_string_lossy());
    let stem = Path::new(&file).file_stem().unwrap_or_default().to_string_lossy().to_lowercase();
    let table_name = if file.starts_with(CHECKS_DIR) { None } else { Some(format!("gold_{stem}")) };
    let text = match read_text(path) {
        Ok(text) => Ok(redactor.text(text.replace("\r\n", "\n").replace('\r', "\n").trim())),
        Err(error) => Err(format!("cannot read it: {error}")),
    };
    Ok(Model { file, text, table_name })
}

/// Of the models as inputs.
pub fn digest(models: &[Model]) -> String {
    digest::of(&(LOGIC_VERSION, models.iter().map(|model| (&model.file, model.text.as_ref().ok())).collect_vec()))
}
