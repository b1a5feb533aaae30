//! How a command ends.

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done = 0,
    CheckFailed = 1,
    /// Some of the work failed, and the command has said which.
    Unfinished = 3,
}

/// The command was called in a way that cannot work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
