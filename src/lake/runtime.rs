//! The one async runtime, for the S3 client. No future leaves `lake`.

use std::sync::LazyLock;

use anyhow::{Context, Result};
use tokio::runtime::{Builder, Runtime};

pub(super) fn block_on<T>(future: impl Future<Output = T>) -> Result<T> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> =
        LazyLock::new(|| Builder::new_multi_thread().enable_all().build());
    Ok(RUNTIME.as_ref().context("cannot start threads")?.block_on(future))
}
