//! The version of the stored format, and the step from an earlier one.

use anyhow::{Result, ensure};
use serde::Deserialize;
use serde_json::value::RawValue;

/// Of the lake as a whole: the manifest and the run records both carry it. Format 2 is format 1 with room for more
/// fields in the manifest, which a program of format 1 would erase when it writes.
pub const FORMAT_VERSION: u32 = 2;

/// A `format_version`, and its text within the JSON.
struct StatedVersion<'a> {
    number: u64,
    text: &'a str,
}

/// `None` if the JSON is damaged or states none.
fn stated_version(json: &[u8]) -> Option<StatedVersion<'_>> {
    #[derive(Deserialize)]
    struct Versioned<'a> {
        #[serde(borrow)]
        format_version: &'a RawValue,
    }
    let json = json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json);
    let text = serde_json::from_slice::<Versioned>(json).ok()?.format_version.get();
    Some(StatedVersion { number: text.parse().ok()?, text })
}

/// Refuses JSON of a later format before anything else in it is interpreted.
pub fn check_format_version(json: &[u8], location: &str) -> Result<()> {
    let found = stated_version(json).map_or(0, |version| version.number);
    ensure!(
        found <= u64::from(FORMAT_VERSION),
        "{location} has format version {found}, which is newer than this benchlake reads ({FORMAT_VERSION}): upgrade benchlake"
    );
    Ok(())
}

/// A manifest of an earlier format with its version raised, and no other byte changed. `None` for any other. One with
/// no version is not benchlake's, and stays as its author wrote it until something in it has to change.
pub(super) fn upgraded_manifest(json: &[u8]) -> Option<Vec<u8>> {
    // Spares each later command a pass over a large manifest.
    if json.starts_with(format!("{{\n  \"format_version\": {FORMAT_VERSION},").as_bytes()) {
        return None;
    }
    let StatedVersion { number, text } = stated_version(json)?;
    if number >= u64::from(FORMAT_VERSION) {
        return None;
    }
    let start = text.as_ptr().addr() - json.as_ptr().addr();
    Some([&json[..start], FORMAT_VERSION.to_string().as_bytes(), &json[start + text.len()..]].concat())
}

#[cfg(test)]
mod tests {
    fn upgraded(json: &str) -> Option<String> {
        super::upgraded_manifest(json.as_bytes()).map(|json| String::from_utf8(json).unwrap())
    }

    #[test]
    fn an_upgrade_changes_only_the_version_of_the_manifest_itself() {
        let saved_by_an_editor = |version: u32| {
            format!("\u{feff}{{\"files\": [{{\"format_version\": 1}}],\r\n\t\"format_version\" : {version} }}\r\n")
        };
        assert_eq!(upgraded(&saved_by_an_editor(1)), Some(saved_by_an_editor(2)));
        for left_alone in
            [&saved_by_an_editor(2), &saved_by_an_editor(3), r#"{"files": []}"#, r#"{"format_version": 1,"#]
        {
            assert_eq!(upgraded(left_alone), None, "{left_alone}");
        }
    }
}
