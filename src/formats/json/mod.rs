//! JSON: telling it by a file's start, and reading it.

mod head;
mod reader;

pub use head::{has_any_key, has_key, has_keys, has_text, starts_like_json};
pub use reader::{JsonReader, KeptObject, MAX_DEPTH, MAX_VALUE_BYTES, RawJson};
