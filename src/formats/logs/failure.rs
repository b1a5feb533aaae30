//! Why an engine failed.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

pub const OUT_OF_MEMORY: &str = "out_of_memory";
const GPU_IN_USE: &str = "gpu_in_use";
const NO_KV_CACHE_MEMORY: &str = "no_kv_cache_memory";
const CONTEXT_TOO_LONG: &str = "context_too_long";
const GRAPH_CAPTURE_FAILED: &str = "graph_capture_failed";
const FAILED_TO_START: &str = "failed_to_start";
const ENGINE_DIED: &str = "engine_died";
/// An exception that no other cause names.
pub const EXCEPTION: &str = "exception";

/// Of several on one line, the first here is the cause.
const WORDINGS: &[(&str, &str)] = &[
    ("CUDA out of memory", OUT_OF_MEMORY),
    ("HIP out of memory", OUT_OF_MEMORY),
    ("CUDA error: out of memory", OUT_OF_MEMORY),
    ("OutOfMemoryError", OUT_OF_MEMORY),
    ("not enough GPU memory", OUT_OF_MEMORY),
    ("on startup is less than", GPU_IN_USE),
    ("No available memory for the cache blocks", NO_KV_CACHE_MEMORY),
    ("Not enough memory. Please try to increase", NO_KV_CACHE_MEMORY),
    ("Loaded weights leave no GPU memory", NO_KV_CACHE_MEMORY),
    ("is larger than the maximum number of tokens that can be stored in KV cache", CONTEXT_TOO_LONG),
    ("To serve at least one request with the model", CONTEXT_TOO_LONG),
    ("Capture cuda graph failed", GRAPH_CAPTURE_FAILED),
    ("Engine process failed to start", FAILED_TO_START),
    ("EngineCore failed to start", FAILED_TO_START),
    ("WorkerProc failed to start", FAILED_TO_START),
    ("Engine core initialization failed", FAILED_TO_START),
    ("EngineCore encountered a fatal error", ENGINE_DIED),
    ("died unexpectedly", ENGINE_DIED),
    ("Scheduler hit an exception", ENGINE_DIED),
    ("Received sigquit from a child process", ENGINE_DIED),
];

static FINDER: LazyLock<AhoCorasick> =
    LazyLock::new(|| AhoCorasick::new(WORDINGS.iter().map(|(wording, _)| wording)).expect("the wordings are few"));

pub fn cause(message: &str) -> Option<&'static str> {
    FINDER.find_iter(message).map(|found| found.pattern().as_usize()).min().map(|index| WORDINGS[index].1)
}

/// False for what an outer process says of any failure inside it.
pub fn is_specific(cause: &str) -> bool {
    ![GRAPH_CAPTURE_FAILED, FAILED_TO_START, ENGINE_DIED].contains(&cause)
}

/// False for what can also happen to a running server.
pub fn is_only_at_boot(cause: &str) -> bool {
    ![OUT_OF_MEMORY, ENGINE_DIED].contains(&cause)
}

/// The class on the last line of a Python traceback. Its text is left out, since it may quote a prompt.
pub fn exception_class(message: &str) -> Option<&str> {
    let message =
        message.strip_prefix("[rank").and_then(|rest| rest.split_once("]: ")).map_or(message, |(_, rest)| rest);
    let (class, rest) = message.split_at(message.find(|c: char| !c.is_ascii_alphanumeric() && c != '.' && c != '_')?);
    (rest.starts_with(": ") && (class.ends_with("Error") || class.ends_with("Exception"))).then_some(class)
}
