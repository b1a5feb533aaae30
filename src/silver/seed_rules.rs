//! The rows of `seeds/tags.csv` applied to landed files, and those that had no effect.

use anyhow::Result;
use globset::GlobSet;
use itertools::Itertools;

use crate::formats::Tags;
use crate::land::Version;
use crate::seeds::tags::{SEED, TagSeed, path_and_folders};
use crate::table::Output;
use crate::text::count;

pub struct SeedRules<'a> {
    rules: Vec<SeedRule<'a>>,
    /// One for each rule.
    globs: GlobSet,
}

struct SeedRule<'a> {
    row: &'a TagSeed,
    has_matched: bool,
    /// The files whose own tag has another value, and the first of them with that value.
    n_overruled: u64,
    first_overruled: Option<String>,
}

impl<'a> SeedRules<'a> {
    pub fn of(rows: &'a [TagSeed], output: &mut Output) -> Result<Self> {
        let (mut rules, mut globs) = (Vec::new(), GlobSet::builder());
        for row in rows {
            match row.glob() {
                Ok(glob) => {
                    globs.add(glob);
                    rules.push(SeedRule { row, has_matched: false, n_overruled: 0, first_overruled: None });
                }
                Err(error) => output.problem(&SEED.path(), u64::try_from(row.seed_line).ok(), error),
            }
        }
        Ok(Self { rules, globs: globs.build()? })
    }

    /// Those of the seed, and over them the version's own.
    pub fn tags_of(&mut self, version: &Version) -> Tags {
        let (path, mut tags) = (&version.entry.landed_relpath, version.entry.tags.clone());
        if self.rules.is_empty() {
            return tags;
        }
        let matching = path_and_folders(path).flat_map(|part| self.globs.matches(part)).sorted().dedup().collect_vec();
        for &index in &matching {
            self.rules[index].has_matched = true;
        }
        let winning = matching.into_iter().rev().unique_by(|&index| &self.rules[index].row.key).collect_vec();
        for index in winning {
            let rule = &mut self.rules[index];
            let TagSeed { key, value, .. } = rule.row;
            let counted = tags.entry(key.to_string()).or_insert_with(|| value.to_string());
            if version.is_wanted && counted.as_str() != value.as_str() {
                rule.n_overruled += 1;
                rule.first_overruled.get_or_insert_with(|| format!("{path} has {key}={counted}"));
            }
        }
        tags
    }

    pub fn report(self, output: &mut Output) {
        for SeedRule { row, has_matched, n_overruled, first_overruled } in self.rules {
            let line = u64::try_from(row.seed_line).ok();
            if !has_matched {
                output.warning(&SEED.path(), line, format!("`{}` matches no landed path", row.path));
            }
            if let Some(first) = first_overruled {
                let (TagSeed { key, value, .. }, files) = (row, count(n_overruled, "file"));
                let cause = format!(
                    "{key}={value} loses to a --tag or `benchlake tag` in {files}: {first}; `benchlake tag --unset {key}` lets the seed count"
                );
                output.warning(&SEED.path(), line, cause);
            }
        }
    }
}
