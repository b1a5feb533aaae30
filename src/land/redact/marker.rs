//! The text that stands where something was taken out: `[REDACTED:kind]`.

pub const OPENING: &str = "[REDACTED:";
pub const LONGEST: usize = 40;

/// The length of the marker that `bytes` starts with.
pub fn leading(bytes: &[u8]) -> Option<usize> {
    let rest = bytes[..bytes.len().min(LONGEST)].strip_prefix(OPENING.as_bytes())?;
    let kind = rest.iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'_')).count();
    (kind > 0 && rest.get(kind) == Some(&b']')).then_some(OPENING.len() + kind + 1)
}

/// `bytes` without a redaction marker that ends it.
pub fn without_trailing_marker(bytes: &[u8]) -> &[u8] {
    (bytes.len().saturating_sub(LONGEST)..bytes.len())
        .find(|&start| leading(&bytes[start..]) == Some(bytes.len() - start))
        .map_or(bytes, |start| &bytes[..start])
}
