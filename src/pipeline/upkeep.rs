//! `maintain`: compaction, checkpoints and vacuum.

use std::time::Duration;

use anyhow::{Result, ensure};

use super::workspace::Workspace;
use super::{models, registry};
use crate::lake::{self, Compaction, Garbage, Lake, RunRecord, STAGING, Transaction, WriteLock, refuse_damage};
use crate::table::Table;

/// What `maintain` did, or would do.
#[derive(Default)]
pub struct Upkeep {
    pub files_compacted: u64,
    pub tables_checkpointed: u64,
    pub runs_removed: u64,
    pub files_removed: u64,
    pub bytes_removed: u64,
}

impl Upkeep {
    fn count(&mut self, garbage: &Garbage) {
        self.runs_removed += garbage.runs.len() as u64;
        self.files_removed += garbage.files.len() as u64;
        self.bytes_removed += garbage.files.values().sum::<u64>();
    }
}

pub struct UpkeepPlan {
    /// Without the files that compaction itself frees.
    pub upkeep: Upkeep,
    tables_to_compact: Vec<&'static Table>,
    garbage: Garbage,
}

/// Changes nothing.
pub fn plan_upkeep(lake: &Lake, record: &RunRecord, retention: Duration) -> Result<UpkeepPlan> {
    ensure!(!record.is_rebuilding, "a rebuild is unfinished: `benchlake run` finishes it");
    refuse_damage(&*lake.tables, &record.tables)?;
    let mut upkeep = Upkeep::default();
    let mut tables_to_compact = Vec::new();
    for (name, pin) in &record.tables {
        let mut small_files = 0;
        // Rows of an earlier shape cannot be copied; the next run replaces them anyway.
        if let Some(table) = registry::table(name)
            && table.shape() == pin.shape
        {
            small_files = Compaction::THOROUGH.groups(table, &pin.files).concat().len() as u64;
            if small_files > 0 {
                tables_to_compact.push(table);
            }
        }
        upkeep.files_compacted += small_files;
        upkeep.tables_checkpointed += u64::from(small_files > 0 || pin.lacks_checkpoint());
    }
    let garbage = Garbage::find(&*lake.tables, retention)?;
    upkeep.count(&garbage);
    upkeep.count(&Garbage { files: lake.landing.list(STAGING)?, ..Garbage::default() });
    Ok(UpkeepPlan { upkeep, tables_to_compact, garbage })
}

pub fn maintain(workspace: &Workspace, lock: &WriteLock, record: &RunRecord, retention: Duration) -> Result<Upkeep> {
    let UpkeepPlan { mut upkeep, tables_to_compact, garbage } = plan_upkeep(&workspace.lake, record, retention)?;
    // Opening it clears what a killed command left there.
    workspace.open_landing(lock)?;
    garbage.delete(lock.tables().store())?;
    let mut transaction = Transaction::begin(lock.tables())?;
    transaction.expect_writes()?;
    workspace.progress.start("compact", tables_to_compact.len() as u64);
    for table in tables_to_compact {
        transaction.compact(table, Compaction::THOROUGH)?;
        workspace.progress.advance(1);
    }
    upkeep.count(&checkpoint_and_vacuum(lock, transaction, "maintain", retention)?);
    Ok(upkeep)
}

/// Leaves only the latest version of each table, and its run record.
pub fn drop_history(lock: &WriteLock, command: &str) -> Result<()> {
    checkpoint_and_vacuum(lock, Transaction::begin(lock.tables())?, command, Duration::ZERO)?;
    Ok(())
}

fn checkpoint_and_vacuum(
    lock: &WriteLock,
    mut transaction: Transaction,
    command: &str,
    retention: Duration,
) -> Result<Garbage> {
    transaction.checkpoint_all();
    let tables = models::all_tables(&transaction.record.models);
    transaction.commit(command, &tables)?;
    let store = lock.tables().store();
    let garbage = Garbage::find(store, retention)?;
    garbage.delete(store)?;
    Ok(garbage)
}

/// After a command has filled the disk: deletes what it wrote in vain.
pub fn free_space(workspace: &Workspace) -> Result<()> {
    let lock = workspace.lock()?;
    lake::clear_leftovers(lock.tables().store())?;
    workspace.open_landing(&lock)?;
    Ok(())
}
