//! Whether the tables still are what a run record says.

use std::collections::BTreeMap;

use anyhow::{Result, bail, ensure};
use itertools::Itertools;

use super::data_key;
use super::delta::{Log, log_key};
use super::read::open_batches;
use super::record::Pin;
use super::store::Store;

#[derive(Clone, Copy, PartialEq)]
pub enum Depth {
    /// Every file is there and has its size. This opens nothing.
    Sizes,
    /// Also replays the log and decodes every row.
    Content,
}

/// What is wrong with each damaged table, by its name.
pub fn find_damage<'a>(
    store: &dyn Store,
    tables: impl IntoIterator<Item = (&'a String, &'a Pin)>,
    depth: Depth,
) -> Result<BTreeMap<String, String>> {
    if depth == Depth::Content {
        store.distrust_copies()?;
    }
    let tables = tables.into_iter().collect_vec();
    let (keys, expected): (Vec<String>, Vec<(&String, u64)>) = (tables.iter())
        .flat_map(|&(name, pin)| {
            let data = pin.files.iter().map(move |file| (data_key(name, &file.name), (name, file.bytes)));
            data.chain(pin.log.iter().map(move |(file, &bytes)| (log_key(name, file), (name, bytes))))
        })
        .unzip();
    let mut damage = BTreeMap::new();
    for (key, (name, bytes), found) in itertools::izip!(&keys, expected, store.sizes(&keys)?) {
        let cause = match found {
            Some(found) if found == bytes => continue,
            Some(found) => format!("has {found} bytes, not {bytes}"),
            None => "is missing".to_owned(),
        };
        damage.insert(name.clone(), format!("{} {cause}", store.locate(key)));
    }
    if depth == Depth::Content {
        for (name, pin) in tables {
            if !damage.contains_key(name)
                && let Err(error) = check_content(store, name, pin)
            {
                damage.insert(name.clone(), format!("{error:#}"));
            }
        }
    }
    Ok(damage)
}

/// An error that names the first damaged table.
pub fn refuse_damage<'a>(store: &dyn Store, tables: impl IntoIterator<Item = (&'a String, &'a Pin)>) -> Result<()> {
    match find_damage(store, tables, Depth::Sizes)?.first_key_value() {
        Some((name, cause)) => bail!("{name} is damaged: {cause}; `benchlake run --rebuild` recovers from the landing"),
        None => Ok(()),
    }
}

fn check_content(store: &dyn Store, table_name: &str, pin: &Pin) -> Result<()> {
    let replayed = Log { store, table_name }.replay(pin.log.clone())?;
    let is_same = replayed.files.iter().sorted().eq(pin.files.iter().sorted());
    ensure!(is_same, "its Delta log lists other files than the run record does");
    for file in &pin.files {
        let key = data_key(table_name, &file.name);
        let rows: usize = open_batches(store, &key, None, 0)?
            .map_ok(|batch| batch.num_rows())
            .try_fold(0, |sum, rows| anyhow::Ok(sum + rows?))?;
        ensure!(rows as u64 == file.rows, "{} has {rows} rows, not {}", store.locate(&key), file.rows);
    }
    Ok(())
}
