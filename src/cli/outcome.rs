//! How a command ends.

use std::process::ExitCode;

/// How a command that ran to its end came out.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outcome {
    Done,
    CheckFailed,
    /// Some of the work failed, and the command has said which.
    Unfinished,
    /// The user's own command ended with this status.
    CommandFailed(u8),
}

impl From<Outcome> for ExitCode {
    fn from(outcome: Outcome) -> Self {
        Self::from(match outcome {
            Outcome::Done => 0,
            Outcome::CheckFailed => 1,
            Outcome::Unfinished => 3,
            Outcome::CommandFailed(status) => status,
        })
    }
}

/// The command was called in a way that cannot work.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Usage(pub String);
