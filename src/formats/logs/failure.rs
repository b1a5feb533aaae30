//! Why an engine failed.

use crate::table::text_enum;

text_enum! {
    /// Of several on one line, the first here is the cause.
    pub enum Cause {
        OutOfMemory = "out_of_memory",
        GpuInUse = "gpu_in_use",
        NoKvCacheMemory = "no_kv_cache_memory",
        ContextTooLong = "context_too_long",
        GraphCaptureFailed = "graph_capture_failed",
        FailedToStart = "failed_to_start",
        EngineDied = "engine_died",
        /// An exception that no other cause names.
        #[default]
        Exception = "exception",
    }
}

impl Cause {
    /// False for what an outer process says of any failure inside it.
    pub fn is_specific(self) -> bool {
        !matches!(self, Self::GraphCaptureFailed | Self::FailedToStart | Self::EngineDied)
    }

    /// False for what can also happen to a running server.
    pub fn is_only_at_boot(self) -> bool {
        !matches!(self, Self::OutOfMemory | Self::EngineDied)
    }
}

/// The class on the last line of a Python traceback. Its text is left out, since it may quote a prompt.
pub fn exception_class(message: &str) -> Option<&str> {
    let message = without_rank(message).unwrap_or(message);
    let end = message.find(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_').unwrap_or(message.len());
    let (class, rest) = message.split_at(end);
    let is_class = class.ends_with("Error") || class.ends_with("Exception");
    if is_class && (rest.is_empty() || rest.starts_with(": ")) { Some(class) } else { None }
}

/// One call in a Python traceback.
pub struct Frame<'a> {
    pub file: &'a str,
    pub function: &'a str,
}

impl<'a> Frame<'a> {
    /// `File "/lib/a.py", line 6, in main`.
    pub fn parse(message: &'a str) -> Option<Self> {
        let (file, rest) = message.strip_prefix("File \"")?.split_once("\", line ")?;
        let (_, function) = rest.split_once(", in ")?;
        Some(Self { file, function: function.trim_end() })
    }
}

/// PyTorch starts each line of a traceback with `[rank0]: `.
fn without_rank(message: &str) -> Option<&str> {
    let (_, rest) = message.strip_prefix("[rank")?.split_once("]: ")?;
    Some(rest)
}
