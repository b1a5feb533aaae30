use std::path::{Ancestors, Path};

use anyhow::{Result, anyhow, ensure};
use globset::Glob;

use super::seed::{Seed, SeedText, layout};
use crate::formats::csv::Layout;
use crate::number;
use crate::table::{Output, Text, View, table};

table! {
    /// One row per line of `seeds/tags.csv`. It tags every landed file whose path matches.
    pub struct TagSeed in "dim_tags", Whole, key(seed_line) {
        /// The line in the seed file.
        seed_line: i64,
        /// A glob of landed paths, such as `results/h100/*`.
        path: Text,
        /// The tag's name.
        key: Text,
        /// The tag's value.
        value: Text,
    }
}

impl TagSeed {
    pub fn glob(&self) -> Result<Glob, globset::Error> {
        Glob::new(self.path.trim_end_matches('/'))
    }
}

/// What a glob is tried on: one that names a folder tags all that is in it.
pub fn path_and_folders(landed_path: &str) -> Ancestors<'_> {
    Path::new(landed_path).ancestors()
}

pub const SEED: Seed = Seed { file: "tags.csv", table: TagSeed::TABLE, parse };

fn parse(text: &SeedText, output: &mut Output) -> Result<()> {
    let aliases = &[("path_glob", "path"), ("glob", "path"), ("pattern", "path"), ("source_file", "path")];
    let layout = Layout { aliases, ..layout(TagSeed::TABLE, &["path", "key", "value"]) };
    for tag in text.rows::<TagSeed>(&layout, output)? {
        let (key, value) = text.redactor.pair(&tag.key, &tag.value);
        let tag = TagSeed { key: key.into(), value: value.into(), ..tag };
        match plain_value(&tag) {
            Ok(value) => output.push(&TagSeed { value, ..tag }),
            Err(cause) => output.bad_record(tag.seed_line as u64, cause),
        }
    }
    Ok(())
}

/// A spreadsheet writes a price in its own way, also in a column of text.
fn plain_value(tag: &TagSeed) -> Result<Text> {
    let is_price = tag.key.starts_with("price_per_") && tag.key.ends_with("_usd");
    if !is_price {
        return Ok(tag.value.clone());
    }
    let price =
        number::typed(&tag.value).map_err(|cause| anyhow!("column value: `{}` {cause}", tag.value.escape_debug()))?;
    ensure!(price >= 0.0, "column value: `{}` is negative", tag.value);
    Ok(price.to_string().into())
}
