//! What a file is read as, by its content, its name and the settings. Sources and landed files are judged alike.

use std::io::{self, Read};

use super::skipped::{Hint, Skip};
use crate::formats::kind::{self, ArchiveKind, FileKind};
use crate::formats::{self, Format, near_miss, own_table};
use crate::redact::Redactor;

/// Raise it when a file is recognised otherwise, and no format's version says so.
const VERSION: u32 = 1;

/// Of all but the settings that decides what a file is read as.
pub fn fingerprint() -> String {
    let formats: Vec<_> = formats::all().map(|format| (format.dataset, format.version)).collect();
    crate::digest::short(&(VERSION, formats))
}

pub enum Recognised {
    Format(&'static Format),
    Archive,
    Unknown(FileKind),
}

pub struct Unidentified<'a> {
    /// In the landing.
    pub path: &'a str,
    /// The start of its decoded text.
    pub head: &'a [u8],
    /// Its path matches a `[formats.NAME]` mapping.
    pub is_claimed: bool,
}

impl Unidentified<'_> {
    /// `rest` is the text after the head. It is read from only for plain text in which the head shows no format.
    pub fn recognise(&self, rest: &mut dyn Read) -> Recognised {
        let (path, head) = (self.path, formats::without_bom(self.head));
        if ArchiveKind::is_to_open(path, head) {
            return Recognised::Archive;
        }
        let kind = FileKind::of(path, head);
        let format = match kind {
            FileKind::Code | FileKind::Prose if kind::is_quoting(path, head) => formats::recognise_quoted(head),
            FileKind::Code | FileKind::MacMetadata => None,
            FileKind::Table | FileKind::Json if self.is_claimed => Some(&own_table::FORMAT),
            _ => formats::recognise(head),
        };
        let format = match (format, kind) {
            (None, FileKind::Text) if self.is_claimed => Some(&own_table::FORMAT),
            (None, FileKind::Text | FileKind::Prose) if !kind::is_binary(head) => {
                formats::recognise_late(self.head, rest)
            }
            _ => format,
        };
        format.map_or(Recognised::Unknown(kind), Recognised::Format)
    }

    /// What to say of it, once it has turned out to be of no known format.
    pub fn skip(&self, kind: FileKind, redactor: &Redactor) -> io::Result<Skip> {
        let is_text = matches!(kind, FileKind::Table | FileKind::Json | FileKind::Text);
        let mut hint = near_miss::advice_for(kind, self.head).map(|advice| Hint::Advice(advice.into()));
        if is_text && own_table::hint(formats::without_bom(self.head)).is_some() {
            // This hint quotes the file, and is cached.
            let mut redacted = Vec::new();
            redactor.copy(&mut formats::without_bom(self.head), &mut redacted)?;
            hint = own_table::hint(&redacted).map(Hint::Mapping).or(hint);
        }
        Ok(Skip { kind: if is_text && hint.is_some() { FileKind::UnreadResult } else { kind }, hint })
    }
}
