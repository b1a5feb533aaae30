//! Clients made from the `AWS_*` variables, and their errors in plain words.

use std::collections::BTreeMap;
use std::error::Error as _;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use anyhow::{Result, anyhow, ensure};
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Key, S3ConditionalPut};
use object_store::client::HttpError;
use object_store::{BackoffConfig, ClientConfigKey, Error, RetryConfig};

use super::environment::{endpoint, is_true};
use super::transport::{Connector, element};
use crate::lake::outage::RequestFailure;

/// For one try. It covers a whole part's transfer, for which the library's 30 s is short on a slow line.
const TIMEOUT: &str = "60s";
/// A request that keeps failing is given up after this long, or after [`RETRIES`] more tries.
pub const PATIENCE: Duration = Duration::from_secs(150);
const RETRIES: usize = 10;
const NO_CREDENTIALS: &str = "there are no AWS credentials: set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY \
    (`aws configure export-credentials --format env` prints those of a profile)";

/// One client for each bucket, made on first use. Making it sends nothing.
pub fn connect(bucket: &str) -> Result<AmazonS3> {
    static CLIENTS: Mutex<BTreeMap<String, AmazonS3>> = Mutex::new(BTreeMap::new());
    let mut clients = CLIENTS.lock().unwrap_or_else(PoisonError::into_inner);
    if !clients.contains_key(bucket) {
        clients.insert(bucket.into(), configure(AmazonS3Builder::from_env())?.with_bucket_name(bucket).build()?);
    }
    Ok(clients[bucket].clone())
}

fn configure(mut builder: AmazonS3Builder) -> Result<AmazonS3Builder> {
    check_credentials(&builder)?;
    if let Some(endpoint) = endpoint() {
        let scheme = url::Url::parse(&endpoint).map(|url| url.scheme().to_owned()).unwrap_or_default();
        let is_url = ["http", "https"].contains(&scheme.as_str()) && is_one_word(&endpoint);
        ensure!(is_url, "AWS_ENDPOINT_URL must be a URL that starts with https:// or http://");
        builder = builder.with_allow_http(scheme == "http");
    }
    if std::env::var_os("AWS_TIMEOUT").is_none() {
        builder = builder.with_config(Key::Client(ClientConfigKey::Timeout), TIMEOUT);
    }
    let backoff = BackoffConfig { max_backoff: Duration::from_secs(5), ..BackoffConfig::default() };
    let retry = RetryConfig { backoff, max_retries: RETRIES, retry_timeout: PATIENCE };
    Ok(builder.with_http_connector(Connector).with_retry(retry).with_conditional_put(S3ConditionalPut::ETagMatch))
}

fn check_credentials(builder: &AmazonS3Builder) -> Result<()> {
    // The library panics on what cannot go into a header.
    for key in [Key::AccessKeyId, Key::SecretAccessKey, Key::Token, Key::Region] {
        let is_sound = builder.get_config_value(&key).is_none_or(|value| is_one_word(&value));
        ensure!(is_sound, "{} is empty, or has a space or a line break in it", key.as_ref().to_uppercase());
    }
    let has = |key| builder.get_config_value(&key).is_some();
    ensure!(has(Key::AccessKeyId) == has(Key::SecretAccessKey), "set both AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY");
    // With none of these the library asks a metadata address, whatever AWS_EC2_METADATA_DISABLED says.
    let needs_no_metadata =
        has(Key::AccessKeyId) || (has(Key::WebIdentityTokenFile) && has(Key::RoleArn)) || is_true("AWS_SKIP_SIGNATURE");
    ensure!(needs_no_metadata || !is_true("AWS_EC2_METADATA_DISABLED"), NO_CREDENTIALS);
    Ok(())
}

fn is_one_word(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_graphic())
}

/// Never quotes the reply whole: a refused signature comes back with the key and the session token.
pub fn explain(error: &Error, bucket: &str) -> anyhow::Error {
    let text = error.to_string();
    let server = endpoint().unwrap_or_else(|| "S3".into());
    let cause = match element(&text, "Code") {
        Some("NoSuchBucket") => format!("{server} has no bucket `{bucket}`: check its name, or create it"),
        Some("NoSuchKey") => return anyhow!("there is no such object"),
        Some("InvalidAccessKeyId") => format!("{server} does not know the access key: check AWS_ACCESS_KEY_ID"),
        Some("SignatureDoesNotMatch") => "the secret key is wrong: check AWS_SECRET_ACCESS_KEY".into(),
        Some("ExpiredToken" | "InvalidToken") => "the session has expired or is wrong: renew AWS_SESSION_TOKEN".into(),
        Some("PreconditionFailed") => "it changed while it was being read".into(),
        Some("AccessDenied") => return RequestFailure::Denied.into(),
        Some(code) => format!("{server} replied {code}: {}", element(&text, "Message").unwrap_or_default()),
        None if matches!(error, Error::PermissionDenied { .. } | Error::Unauthenticated { .. }) => {
            return RequestFailure::Denied.into();
        }
        None if text.contains("redirect without LOCATION") => "the bucket is in another region: set AWS_REGION".into(),
        None if text.contains("/latest/api/token") => NO_CREDENTIALS.into(),
        None => match transport_failure(error) {
            Some(failure) => format!("no answer from {server}: {failure}"),
            None => text.lines().next().unwrap_or_default().into(),
        },
    };
    RequestFailure::Other(cause).into()
}

/// The innermost cause of a request that got no whole reply.
fn transport_failure(error: &Error) -> Option<String> {
    let causes = || std::iter::successors(error.source(), |&cause| cause.source());
    if !causes().any(|cause| cause.is::<HttpError>()) {
        return None;
    }
    Some(causes().last()?.to_string())
}

/// A missing bucket stays an error.
pub fn if_exists<T>(result: Result<T, Error>) -> Result<Option<T>, Error> {
    match result {
        Err(error @ Error::NotFound { .. }) if !error.to_string().contains("NoSuchBucket") => Ok(None),
        other => other.map(Some),
    }
}
