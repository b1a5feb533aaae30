//! Keeps Polars from overflowing a stack, from panicking, and from failing with a dump of its plan.

use std::sync::Once;
use std::thread::ScopedJoinHandle;

use anyhow::{Result, anyhow};
use polars::prelude::PolarsError;

/// Polars plans by recursion, with large frames in a debug build. Only what is used takes memory.
const STACK_BYTES: usize = 256 << 20;

pub const REBUILD: &str = "`benchlake run --rebuild` recovers from the landing";
const USE_DUCKDB: &str = "`benchlake sql --engine duckdb` takes all of DuckDB's SQL, over the same tables";

/// A table cannot be read. That is no refusal: another engine would not help.
#[derive(Debug, thiserror::Error)]
#[error(transparent)]
pub struct UnreadableTable(pub anyhow::Error);

/// Does the work on a thread with a large stack. Every refusal passes here, and so names the other engine.
pub fn guarded<T: Send>(work: impl FnOnce() -> Result<T> + Send) -> Result<T> {
    silence_polars_panics();
    let thread = std::thread::Builder::new().name("polars-query".into()).stack_size(STACK_BYTES);
    match std::thread::scope(|scope| thread.spawn_scoped(scope, work).map(ScopedJoinHandle::join))? {
        Ok(result) => result.map_err(explained),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            Err(refusal(&format!("Polars could not run this query ({})", cause.unwrap_or("it gave no cause"))))
        }
    }
}

fn silence_polars_panics() {
    static SILENCED: Once = Once::new();
    SILENCED.call_once(|| {
        let report = std::panic::take_hook();
        std::panic::set_hook(Box::new(move |panic| {
            let is_polars = |name: &str| name.starts_with("polars") || name.starts_with("async-executor");
            if !std::thread::current().name().is_some_and(is_polars) {
                report(panic);
            }
        }));
    });
}

fn explained(error: anyhow::Error) -> anyhow::Error {
    let error = match error.downcast::<UnreadableTable>() {
        Ok(UnreadableTable(cause)) => return cause,
        Err(other) => other,
    };
    if !error.is::<PolarsError>() {
        return refusal(&format!("{error:#}"));
    }
    let cause = first_line(&error);
    if cause.contains("`i128` to `i64`") {
        refusal("an integer does not fit in 64 bits: CAST it AS DOUBLE")
    } else if cause.contains("parquet") {
        anyhow!("a table is damaged: {cause}; `benchlake verify` names it, and {REBUILD}")
    } else {
        refusal(&cause)
    }
}

fn refusal(cause: &str) -> anyhow::Error {
    anyhow!("{cause}\n{USE_DUCKDB}")
}

pub fn first_line(error: &dyn std::fmt::Display) -> String {
    error.to_string().lines().next().unwrap_or_default().to_owned()
}
