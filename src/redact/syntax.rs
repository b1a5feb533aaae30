//! Quotes, escapes and spacing, as they look after any number of trips through JSON and CSV.

/// Backslashes before a quote that was escaped three times.
const DEEPEST_ESCAPE: usize = 7;

pub fn count(bytes: &[u8], accepts: impl Fn(u8) -> bool) -> usize {
    bytes.iter().take_while(|&&byte| accepts(byte)).count()
}

pub fn count_back(bytes: &[u8], accepts: impl Fn(u8) -> bool) -> usize {
    bytes.iter().rev().take_while(|&&byte| accepts(byte)).count()
}

pub fn head(bytes: &[u8], most: usize) -> &[u8] {
    &bytes[..bytes.len().min(most)]
}

pub fn tail(bytes: &[u8], most: usize) -> &[u8] {
    &bytes[bytes.len().saturating_sub(most)..]
}

/// Whether `word` is in the space-separated `list`, whatever its case.
pub fn is_among(word: &[u8], list: &str) -> bool {
    list.as_bytes().split(|&byte| byte == b' ').any(|listed| listed.eq_ignore_ascii_case(word))
}

pub fn is_url_safe(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || matches!(byte, b'-' | b'_')
}

pub fn backslashes(bytes: &[u8]) -> usize {
    count(head(bytes, 2 * DEEPEST_ESCAPE + 2), |byte| byte == b'\\')
}

/// The character that a leading backslash escape stands for, and the escape's length.
pub fn escape(bytes: &[u8]) -> Option<(u8, usize)> {
    let slashes = backslashes(bytes);
    let (byte, length) = match &bytes[slashes..] {
        _ if slashes == 0 => return None,
        [b'n', ..] => (b'\n', 1),
        [b'r', ..] => (b'\r', 1),
        [b't', ..] => (b'\t', 1),
        [b'/', ..] => (b'/', 1),
        [b'u', digits @ ..] => {
            let code = u16::from_str_radix(str::from_utf8(digits.get(..4)?).ok()?, 16).ok()?;
            (u8::try_from(code).unwrap_or(u8::MAX), 5)
        }
        _ => return None,
    };
    Some((byte, slashes + length))
}

/// The first character, unescaped, and the bytes that it takes.
pub fn character(bytes: &[u8]) -> Option<(u8, usize)> {
    match *bytes.first()? {
        b'\\' => escape(bytes).or(Some((b'\\', 1))),
        byte => Some((byte, 1)),
    }
}

/// Whether `bytes` is an escape that the end of the input interrupted.
pub fn is_unfinished_escape(bytes: &[u8]) -> bool {
    let slashes = backslashes(bytes);
    slashes > 0
        && match &bytes[slashes..] {
            [] => true,
            [b'u', digits @ ..] => digits.len() < 4 && digits.iter().all(u8::is_ascii_hexdigit),
            _ => false,
        }
}

/// The length of the colour code that `bytes` starts with.
fn colour_code(bytes: &[u8]) -> Option<usize> {
    let (0x1b, start) = character(bytes)? else { return None };
    let codes = bytes[start..].strip_prefix(b"[")?;
    let length = count(head(codes, 24), |byte| byte.is_ascii_digit() || byte == b';');
    if codes.get(length) == Some(&b'm') { Some(start + length + 2) } else { None }
}

/// The length of the non-breaking space that `bytes` starts with, as text copied from a page has.
pub fn fixed_space(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [0xc2, 0xa0, ..] => Some(2),
        [0xe2, 0x80, 0x87 | 0xaf, ..] => Some(3),
        [b'\\', ..] => {
            let slashes = backslashes(bytes);
            let code =
                ["u00a0", "u00A0", "xa0"].into_iter().find(|code| bytes[slashes..].starts_with(code.as_bytes()))?;
            Some(slashes + code.len())
        }
        _ => None,
    }
}

fn spacing(bytes: &[u8], accepts: impl Fn(u8) -> bool) -> usize {
    let mut length = 0;
    while length < 512 {
        let rest = &bytes[length..];
        if rest.first().is_none_or(|&byte| byte > b' ' && byte.is_ascii() && byte != b'\\') {
            break;
        }
        match (colour_code(rest).or_else(|| fixed_space(rest)), character(rest)) {
            (Some(step), _) => length += step,
            (None, Some((byte, step))) if accepts(byte) => length += step,
            _ => break,
        }
    }
    length
}

/// Leading spaces and colour codes. A tab is not one: it may separate cells.
pub fn spaces(bytes: &[u8]) -> usize {
    spacing(bytes, |byte| byte == b' ')
}

pub fn spaces_and_tabs(bytes: &[u8]) -> usize {
    spacing(bytes, |byte| matches!(byte, b' ' | b'\t'))
}

/// Leading white space of any kind, escaped or not, and colour codes.
pub fn white_space(bytes: &[u8]) -> usize {
    spacing(bytes, |byte| byte.is_ascii_whitespace())
}

/// Past `mark` and the white space around it, if that follows `at`.
pub fn past(bytes: &[u8], at: usize, mark: u8) -> Option<usize> {
    let at = at + white_space(&bytes[at..]);
    let rest = bytes[at..].strip_prefix(&[mark])?;
    Some(at + 1 + white_space(rest))
}

pub fn starts_with_line_end(bytes: &[u8]) -> bool {
    matches!(character(bytes), Some((b'\r' | b'\n', _)))
}

/// The length of a leading mark of bold text or code, or of a typographer's closing quote.
pub fn emphasis(bytes: &[u8]) -> usize {
    match bytes {
        [b'*', b'*', b'*', ..] => 0,
        [b'*', b'*', ..] => 2,
        [b'`', ..] => 1,
        [0xe2, 0x80, 0x99 | 0x9d, ..] => 3,
        _ => 0,
    }
}

/// The length of a leading `|`, `│`, `┃`, `┆` or `║`.
pub fn bar(bytes: &[u8]) -> Option<usize> {
    match bytes {
        [b'|', ..] => Some(1),
        [0xe2, 0x94, 0x82 | 0x83 | 0x86, ..] | [0xe2, 0x95, 0x91, ..] => Some(3),
        _ => None,
    }
}

/// `bytes` without the white space, escaped or not, and the quotes that end it.
pub fn without_trailing_filler(bytes: &[u8]) -> &[u8] {
    let mut rest = tail(bytes, 256);
    while let [before @ .., b'\\', b'n' | b'r' | b't'] | [before @ .., b' ' | b'\t'..=b'\r' | b'"' | b'\'' | b'\\'] =
        rest
    {
        rest = before;
    }
    &bytes[..bytes.len() - (tail(bytes, 256).len() - rest.len())]
}

/// Whether a word can start after `before`. Escapes and colour codes end in a letter or digit, yet are not words.
pub fn is_word_boundary(before: &[u8]) -> bool {
    match before {
        [.., b'\\', b'n' | b'r' | b't' | b'b' | b'f'] => true,
        [.., b'\\', b'u', _, _, _, _] | [.., b'\\', b'x', _, _] => true,
        [.., b'%', high, low] if high.is_ascii_digit() && low.is_ascii_hexdigit() => true,
        [codes @ .., b'm' | b'K'] => {
            let length = count_back(tail(codes, 24), |byte| byte.is_ascii_digit() || byte == b';');
            codes[..codes.len() - length].ends_with(b"[")
        }
        [.., last] => !last.is_ascii_alphanumeric(),
        [] => true,
    }
}

/// A quotation mark with the escaping that its surroundings gave it.
#[derive(Clone, Copy, PartialEq)]
pub struct Quote {
    pub mark: u8,
    pub backslashes: usize,
    /// Written twice, as inside a CSV cell.
    pub is_doubled: bool,
}

impl Quote {
    /// The quote that `bytes` starts with, when it follows a name and so cannot be an empty string.
    pub fn closing(bytes: &[u8]) -> Option<Self> {
        let backslashes = backslashes(bytes);
        let mark = *bytes.get(backslashes)?;
        // Each round of escaping doubles the backslashes and adds one.
        if !matches!(mark, b'"' | b'\'') || !(backslashes + 1).is_power_of_two() || backslashes > DEEPEST_ESCAPE {
            return None;
        }
        let is_doubled = mark == b'"' && bytes.get(backslashes + 1) == Some(&b'"');
        Some(Self { mark, backslashes, is_doubled })
    }

    /// The quote that opens a value. Two marks are an empty string, unless text follows them or the value's name was
    /// quoted in the same way.
    pub fn opening(bytes: &[u8], name_quote: Option<Self>) -> Option<Self> {
        let quote = Self::closing(bytes)?;
        let is_doubled = quote.is_doubled
            && match name_quote {
                Some(name_quote) if name_quote.mark == b'"' => name_quote.is_doubled,
                _ => bytes.get(quote.width()).is_some_and(|next| !b" \t\r\n,;)]}\\\"'".contains(next)),
            };
        let quote = Self { is_doubled, ..quote };
        // In `"got 'password': ", …` the quote closes a string around the name.
        let is_closing = quote.mark == b'"'
            && name_quote != Some(quote)
            && bytes.get(quote.width()).is_some_and(|next| b",;:]}\t\r\n".contains(next));
        if is_closing { None } else { Some(quote) }
    }

    pub fn width(self) -> usize {
        self.backslashes + 1 + usize::from(self.is_doubled)
    }

    pub fn bytes(self) -> Vec<u8> {
        let mut bytes = vec![b'\\'; self.backslashes];
        bytes.resize(self.width(), self.mark);
        bytes
    }

    pub fn starts(self, bytes: &[u8]) -> bool {
        bytes.len() >= self.width()
            && backslashes(bytes) == self.backslashes
            && bytes[self.backslashes..self.width()].iter().all(|&byte| byte == self.mark)
    }
}
