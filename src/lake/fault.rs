//! Faults on demand, so that tests can stop a command at each of its writes. A release build has none.
//!
//! `BENCHLAKE_FAULT=kill:N` ends the process just before its Nth change to a folder, with no clean-up.
//! `BENCHLAKE_FAULT=full:N` fails every write from the Nth on, as a full disk does; deleting still works.

use std::io::{self, ErrorKind};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicU64, Ordering};

/// What a shell reports for SIGKILL.
const KILLED: i32 = 137;

#[derive(PartialEq)]
pub(super) enum Mutation {
    Write,
    Delete,
}

/// With the number of the change at which it begins.
enum Fault {
    Kill(u64),
    FullDisk(u64),
}

fn planned_fault() -> Option<Fault> {
    if !cfg!(debug_assertions) {
        return None;
    }
    let planned = std::env::var("BENCHLAKE_FAULT").ok()?;
    match planned.split_once(':')? {
        ("kill", at) => Some(Fault::Kill(at.parse().ok()?)),
        ("full", at) => Some(Fault::FullDisk(at.parse().ok()?)),
        _ => None,
    }
}

pub(super) fn before(mutation: Mutation) -> io::Result<()> {
    static PLANNED: LazyLock<Option<Fault>> = LazyLock::new(planned_fault);
    static BEGUN: AtomicU64 = AtomicU64::new(0);
    let is_due = |at: u64| BEGUN.fetch_add(1, Ordering::SeqCst) + 1 >= at;
    match *PLANNED {
        Some(Fault::Kill(at)) if is_due(at) => std::process::exit(KILLED),
        Some(Fault::FullDisk(at)) if mutation == Mutation::Write && is_due(at) => {
            Err(io::Error::new(ErrorKind::StorageFull, "no space left on device"))
        }
        _ => Ok(()),
    }
}
