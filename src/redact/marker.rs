//! The text that stands where something was taken out: `[REDACTED:kind]`.

pub const OPENING: &str = "[REDACTED:";
const LONGEST: usize = 40;

/// The length of the marker that `bytes` starts with.
pub fn leading(bytes: &[u8]) -> Option<usize> {
    let rest = bytes[..bytes.len().min(LONGEST)].strip_prefix(OPENING.as_bytes())?;
    let kind = rest.iter().take_while(|byte| matches!(byte, b'a'..=b'z' | b'_')).count();
    if kind > 0 && rest.get(kind) == Some(&b']') { Some(OPENING.len() + kind + 1) } else { None }
}

/// Whether the copy `later` can be of the same file as the copy `earlier`, after more was written to it.
///
/// The last word of `earlier` may have been replaced and turned out harmless, or kept and turned out to be a secret.
pub fn has_grown_into(earlier: &[u8], later: &[u8]) -> bool {
    let settled = without_trailing_marker(earlier);
    let shared = settled.iter().zip(later).take_while(|(left, right)| left == right).count();
    if shared == settled.len() {
        return true;
    }
    let is_unfinished_line = !settled[shared..].iter().any(|byte| matches!(byte, b'\r' | b'\n'));
    is_unfinished_line && leading(&later[shared..]).is_some()
}

pub fn ends(bytes: &[u8]) -> bool {
    bytes.ends_with(b"]") && without_trailing_marker(bytes).len() < bytes.len()
}

pub fn is_in(bytes: &[u8]) -> bool {
    memchr::memmem::find(bytes, OPENING.as_bytes()).is_some()
}

pub fn of(kind: &str) -> String {
    format!("{OPENING}{kind}]")
}

/// `bytes` without a redaction marker that ends it.
fn without_trailing_marker(bytes: &[u8]) -> &[u8] {
    (bytes.len().saturating_sub(LONGEST)..bytes.len())
        .find(|&start| leading(&bytes[start..]) == Some(bytes.len() - start))
        .map_or(bytes, |start| &bytes[..start])
}
