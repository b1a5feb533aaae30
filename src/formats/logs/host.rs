//! What stands around any engine: uvicorn, PyTorch, the container and Runpod's SDK.

use serde::Deserialize;

use super::event::Event::*;
use super::failure::Cause;
use super::wording::Take::*;
use super::wording::Wording;

pub const WORDINGS: &[Wording] = &[
    ("Application startup complete", &[(ApiReady, Nothing)]),
    ("--- Starting Serverless Worker", &[(SdkStart, Named("Version ", ' '))]),
    ("Jobs in queue", &[(JobQueued, Nothing)]),
    ("Finished.", &[(JobFinished, Nothing)]),
    ("error creating container", &[(ContainerError, Nothing)]),
    ("Received signal 15", &[(Stop, Nothing)]),
    ("SIGTERM received", &[(Stop, Nothing)]),
];

pub const FAILURES: &[(&str, Cause)] = &[
    ("CUDA out of memory", Cause::OutOfMemory),
    ("HIP out of memory", Cause::OutOfMemory),
    ("CUDA error: out of memory", Cause::OutOfMemory),
    ("OutOfMemoryError", Cause::OutOfMemory),
];

/// The SDK logs a JSON object a line.
pub fn is_sdk_entry(message: &str) -> bool {
    message.starts_with("{\"requestId\"")
}

pub fn sdk_message(entry: &str) -> Option<String> {
    #[derive(Deserialize)]
    struct SdkEntry {
        message: String,
    }
    let SdkEntry { message } = serde_json::from_str(entry).ok()?;
    Some(message)
}
