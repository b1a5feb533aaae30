//! What the environment's variables say about the store.

use std::num::NonZeroU32;

use anyhow::{Context, Result};
use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};

/// `None` for Amazon's own.
pub fn endpoint() -> Option<String> {
    let builder = AmazonS3Builder::from_env();
    builder.get_config_value(&Key::S3Endpoint).or_else(|| builder.get_config_value(&Key::Endpoint))
}

pub fn is_true(variable: &str) -> bool {
    std::env::var(variable).is_ok_and(|value| value.trim().eq_ignore_ascii_case("true"))
}

pub fn positive_number(variable: &str, default: u64) -> Result<u64> {
    let Ok(text) = std::env::var(variable) else { return Ok(default) };
    let number: NonZeroU32 =
        text.parse().ok().with_context(|| format!("{variable} is `{text}`, and must be a whole number from 1 up"))?;
    Ok(number.get().into())
}

/// The statement with which DuckDB finds the credentials and endpoint of the lake at `root`. It holds no credential.
pub fn duckdb_secret(root: &impl ToString) -> String {
    let quoted = |text: &str| format!("'{}'", text.replace('\'', "''"));
    let mut options = format!("TYPE s3, PROVIDER credential_chain, SCOPE {}", quoted(&root.to_string()));
    if let Some(url) = endpoint().and_then(|endpoint| url::Url::parse(&endpoint).ok()) {
        let place = quoted(url[url::Position::BeforeHost..url::Position::AfterPath].trim_end_matches('/'));
        options += &format!(", ENDPOINT {place}, URL_STYLE 'path', USE_SSL {}", url.scheme() == "https");
    }
    format!("CREATE OR REPLACE SECRET benchlake ({options});\n")
}
