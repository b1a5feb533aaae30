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

/// Where a file's header stands, and how its cells are parted.
pub struct HeaderLine {
    pub offset: usize,
    pub line: u64,
    pub separator: u8,
    /// Each separator has a space after it.
    pub is_padded: bool,
}

impl HeaderLine {
    /// Each of a file's first lines, parted by each separator, with its cells.
    pub fn candidates(head: &[u8]) -> impl Iterator<Item = (Self, Vec<&[u8]>)> {
        let head = &head[..head.len().min(BYTES_SEARCHED)];
        let declared = head.strip_prefix(b"\"").unwrap_or(head).strip_prefix(b"sep=").and_then(|rest| rest.first());
        let mut end = 0;
        (1..=LINES_SEARCHED).flat_map(move |line| {
            let offset = end;
            let text = first_line(&head[offset..]);
            end += text.len();
            let could_be_header = !has_time_of_day(text);
            SEPARATORS.iter().chain(declared).filter(move |_| could_be_header).map(move |&separator| {
                let cells = text.split(|&byte| byte == separator).collect_vec();
                let is_padded = cells.len() > 1 && cells[1..].iter().all(|cell| cell.starts_with(b" "));
                (Self { offset, line, separator, is_padded }, cells)
            })
        })
    }

    /// The line that is most like a layout's header.
    pub fn find(head: &[u8], layout: &Layout) -> Option<Self> {
        Some(Fit::best(head, layout)?.line)
    }
}

/// How like a layout's header a line is.
struct Fit {
    line: HeaderLine,
    known_columns: usize,
    has_required: bool,
}

impl Fit {
    /// The first whole header, since a longer one further down belongs to a file that was appended. Failing that,
    /// the line with most of the layout's columns.
    fn best(head: &[u8], layout: &Layout) -> Option<Self> {
        let mut nearest: Option<Self> = None;
        for (line, cells) in HeaderLine::candidates(head) {
            let has = |name: &str| cells.iter().any(|cell| is_named(cell, name, layout));
            let fit = Self {
                line,
                known_columns: layout.table.own_columns.iter().filter(|column| has(column.name)).count(),
                has_required: layout.required.iter().all(|name| has(name)),
            };
            if fit.has_required {
                return Some(fit);
            }
            if fit.known_columns > nearest.as_ref().map_or(0, |nearest| nearest.known_columns) {
                nearest = Some(fit);
            }
        }
        nearest
    }

    fn is_near(&self, layout: &Layout) -> bool {
        self.has_required || 2 * self.known_columns >= layout.table.own_columns.len()
    }
}

/// No header has one, and nearly every line of a log does. Logs are many, so they must be turned down quickly.
fn has_time_of_day(line: &[u8]) -> bool {
    memchr::memchr_iter(b':', line).any(|colon| match line.get(colon + 1..colon + 6) {
        Some([m1, m2, b':', s1, s2]) => [m1, m2, s1, s2].iter().all(|digit| digit.is_ascii_digit()),
        _ => false,
    })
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
        if let Some(found) = Fit::best(head, layout)
            && found.is_near(layout)
        {
            fits.push((layout, found));
        }
    }
    let (layout, _) = fits.into_iter().min_by_key(|(_, found)| Reverse((found.known_columns, found.has_required)))?;
    Some(layout)
}
