//! Failures that say nothing about the stored bytes. Taking one for damage would have a rebuild drop sound history.

use std::error::Error;
use std::io::{self, ErrorKind};

/// A request to a bucket that was not answered, or was refused.
#[derive(Debug, thiserror::Error)]
pub(super) enum RequestFailure {
    /// The credentials are valid, and do not allow this.
    #[error("access is denied: check the AWS_* credentials, and that they may list, read, write and delete there")]
    Denied,
    #[error("{0}")]
    Other(String),
}

/// Inside the [`io::Error`] of a download that broke off.
#[derive(Debug, thiserror::Error)]
#[error("{0:#}")]
pub(super) struct DownloadFailure(pub anyhow::Error);

/// Whether the network, the store or this machine failed, as opposed to a file that is missing or wrong.
pub fn is_outage(error: &anyhow::Error) -> bool {
    error.chain().any(is_outage_cause)
}

/// An outage, or any other refusal by the operating system to read a file that is there, such as a lacking permission.
pub fn is_io_failure(error: &anyhow::Error) -> bool {
    let mut io_errors = error.chain().filter_map(|cause| cause.downcast_ref::<io::Error>());
    is_outage(error) || io_errors.any(|cause| cause.raw_os_error().is_some() && cause.kind() != ErrorKind::NotFound)
}

fn is_outage_cause(cause: &(dyn Error + 'static)) -> bool {
    let Some(error) = cause.downcast_ref::<io::Error>() else { return cause.is::<RequestFailure>() };
    if let Some(DownloadFailure(failure)) = download_failure(error) {
        return is_outage(failure);
    }
    // What a network mount reports, and a temporary folder with no room for a copy.
    matches!(
        error.kind(),
        ErrorKind::TimedOut
            | ErrorKind::NotConnected
            | ErrorKind::NetworkDown
            | ErrorKind::NetworkUnreachable
            | ErrorKind::HostUnreachable
            | ErrorKind::StaleNetworkFileHandle
            | ErrorKind::StorageFull
            | ErrorKind::QuotaExceeded
    )
}

/// Tells a download's failures from those of a decoder that reads from it.
pub fn is_download_failure(error: &io::Error) -> bool {
    download_failure(error).is_some()
}

fn download_failure(error: &io::Error) -> Option<&DownloadFailure> {
    error.get_ref()?.downcast_ref()
}

#[cfg(test)]
mod tests {
    use anyhow::anyhow;

    use super::*;

    fn while_downloading(error: anyhow::Error) -> anyhow::Error {
        anyhow::Error::from(io::Error::other(DownloadFailure(error))).context("cannot read a.csv")
    }

    #[test]
    fn an_outage_is_known_however_it_is_wrapped() {
        let refused = || anyhow::Error::from(RequestFailure::Denied).context("cannot read s3://team/a.csv");
        assert!(is_outage(&refused()));
        assert!(is_outage(&while_downloading(refused())));
        assert!(is_outage(&io::Error::from(ErrorKind::StaleNetworkFileHandle).into()));

        assert!(!is_outage(&while_downloading(anyhow!("there is no such object"))));
        assert!(!is_outage(&io::Error::from(ErrorKind::NotFound).into()));
        assert!(!is_outage(&io::Error::from(ErrorKind::UnexpectedEof).into()));
    }
}
