//! Finds the header row among a file's first lines.

use std::cmp::Reverse;

use itertools::Itertools;

use super::layout::Layout;

/// A title, export details or a `sep=` line may stand above the header.
const LINES_SEARCHED: u64 = 30;
const BYTES_SEARCHED: usize = 32 << 10;
const SEPARATORS: [u8; 3] = [b',', b';', b'\t'];

/// A name without case, spaces and punctuation: `Delay (ms)` is `delay_ms`.
fn letters(name: &[u8]) -> impl Iterator<Item = u8> {
    name.iter().filter(|byte| byte.is_ascii_alphanumeric()).map(u8::to_ascii_lowercase)
}

pub fn is_named(cell: &[u8], column: &str, layout: &Layout) -> bool {
    let is = |name: &str| letters(cell).eq(letters(name.as_bytes()));
    is(column) || layout.aliases.iter().any(|&(alias, meant)| meant == column && is(alias))
}

/// The line that is most like a layout's header.
pub struct HeaderLine {
    pub offset: usize,
    pub line: u64,
    pub separator: u8,
    /// Each separator has a space after it.
    pub is_padded: bool,
    known_columns: usize,
    has_required: bool,
}

impl HeaderLine {
    /// The first whole header, since a longer one further down belongs to a file that was appended. Failing that,
    /// the line with most of the layout's columns.
    pub fn find(head: &[u8], layout: &Layout) -> Option<Self> {
        let head = &head[..head.len().min(BYTES_SEARCHED)];
        let declared = head.strip_prefix(b"\"").unwrap_or(head).strip_prefix(b"sep=").and_then(|rest| rest.first());
        let mut nearest: Option<Self> = None;
        let mut offset = 0;
        for line in 1..=LINES_SEARCHED {
            let text = first_line(&head[offset..]);
            for &separator in SEPARATORS.iter().chain(declared) {
                let found = Self { offset, line, ..Self::judged(text, separator, layout) };
                if found.has_required {
                    return Some(found);
                }
                if found.known_columns > nearest.as_ref().map_or(0, |nearest| nearest.known_columns) {
                    nearest = Some(found);
                }
            }
            offset += text.len();
        }
        nearest
    }

    fn judged(text: &[u8], separator: u8, layout: &Layout) -> Self {
        let cells = text.split(|&byte| byte == separator).collect_vec();
        let has = |name: &str| cells.iter().any(|cell| is_named(cell, name, layout));
        Self {
            offset: 0,
            line: 1,
            separator,
            is_padded: cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(b" ")),
            known_columns: layout.table.own_columns.iter().filter(|column| has(column.name)).count(),
            has_required: layout.required.iter().all(|name| has(name)),
        }
    }

    fn is_near(&self, layout: &Layout) -> bool {
        self.has_required || 2 * self.known_columns >= layout.table.own_columns.len()
    }
}

/// With its end: LF, CRLF or CR.
fn first_line(text: &[u8]) -> &[u8] {
    match memchr::memchr2(b'\r', b'\n', text) {
        Some(end) if text[end..].starts_with(b"\r\n") => &text[..end + 2],
        Some(end) => &text[..=end],
        None => text,
    }
}

/// The layout whose header a file has, or nearly has.
pub fn best_layout(head: &[u8], layouts: &[&'static Layout]) -> Option<&'static Layout> {
    let mut fits = Vec::new();
    for &layout in layouts {
        if let Some(found) = HeaderLine::find(head, layout)
            && found.is_near(layout)
        {
            fits.push((layout, found));
        }
    }
    let (layout, _) = fits.into_iter().min_by_key(|(_, found)| Reverse((found.known_columns, found.has_required)))?;
    Some(layout)
}
