//! A member's name as its archive has it, to a path that the landing can have.

use std::collections::{BTreeMap, BTreeSet};

use itertools::Itertools;

use crate::land::discover::as_text;
use crate::redact::Redactor;

/// File systems allow 255, and [`landed_paths`] may add to a name.
const MAX_NAME_BYTES: usize = 240;
const MAX_PATH_BYTES: usize = 900;

/// With no part that leads out of the archive's folder. Windows tools part names with `\`.
pub fn inside_archive(name: &[u8]) -> String {
    let text = as_text(name);
    let parts = text.split(['/', '\\']).filter(|part| !["", ".", ".."].contains(part));
    let path = parts.map(|part| part.replace(char::is_control, "_")).join("/");
    if path.is_empty() { "unnamed".into() } else { path }
}

pub fn is_too_long(path: &str) -> bool {
    path.len() > MAX_PATH_BYTES || path.split('/').any(|name| name.len() > MAX_NAME_BYTES)
}

/// By each member's path, where it lands. Two never become one, and no file stands where another needs a folder.
pub fn landed_paths<'a>(paths: impl Iterator<Item = &'a String>, redactor: &Redactor) -> BTreeMap<String, String> {
    let mut landed: BTreeMap<String, String> = paths.map(|path| (path.clone(), redactor.text(path))).collect();
    let folders = landed.values().flat_map(|path| path.match_indices('/').map(|(end, _)| path[..end].to_owned()));
    let mut taken: BTreeSet<String> = folders.collect();
    let mut namesakes: BTreeMap<String, u32> = BTreeMap::new();
    for path in landed.values_mut() {
        let wanted = path.clone();
        while !taken.insert(path.clone()) {
            let number = namesakes.entry(wanted.clone()).or_insert(1);
            *number += 1;
            *path = format!("{wanted}~{number}");
        }
    }
    landed
}
