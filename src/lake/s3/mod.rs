//! A store in a bucket. `docs/reference/s3.md` says what it relies on.

mod bucket;
mod cache;
mod client;
mod environment;
mod lease;
mod object;
mod source;
mod transfer;
mod transport;

pub(super) use bucket::open;
pub(super) use environment::duckdb_secret;
pub use object::Object;
