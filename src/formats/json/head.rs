//! What a file's start shows without being parsed, for `recognise`.

/// Whether a file's start could be JSON: a cheap first test for `recognise`.
pub fn starts_like_json(head: &[u8]) -> bool {
    let mut significant = head.iter().filter(|byte| !byte.is_ascii_whitespace());
    matches!((significant.next(), significant.next()), (Some(b'{'), Some(b'"')) | (Some(b'['), Some(b'{')))
}

/// Whether a file's start has this key, at any depth, outside the text of any string.
pub fn has_key(head: &[u8], key: &str) -> bool {
    let quoted = format!("\"{key}\"");
    memchr::memmem::find_iter(head, &quoted).any(|at| head[at + quoted.len()..].trim_ascii_start().starts_with(b":"))
}

/// Whether a file's start is JSON with all of these keys.
pub fn has_keys(head: &[u8], keys: &[&str]) -> bool {
    starts_like_json(head) && keys.iter().all(|key| has_key(head, key))
}

/// Whether a file's start is JSON with one of these keys.
pub fn has_any_key(head: &[u8], keys: &[&str]) -> bool {
    starts_like_json(head) && keys.iter().any(|key| has_key(head, key))
}

pub fn has_text(head: &[u8], text: &str) -> bool {
    memchr::memmem::find(head, text.as_bytes()).is_some()
}
