//! Reads a line from left to right. Millions are read, so nothing here allocates.

/// The text that is still to be read. After a `None` its place is unspecified, so alternatives start from a copy.
#[derive(Clone, Copy)]
pub struct Cursor<'a>(pub &'a str);

impl<'a> Cursor<'a> {
    /// Stays in place if the text starts otherwise.
    #[inline]
    pub fn eat(&mut self, expected: &str) -> Option<()> {
        self.0 = self.0.strip_prefix(expected)?;
        Some(())
    }

    /// Passes the text if it comes next, and says whether it did.
    #[inline]
    pub fn skip(&mut self, optional: &str) -> bool {
        self.eat(optional).is_some()
    }

    /// `accept` must treat all bytes outside ASCII alike.
    #[inline]
    pub fn take_while(&mut self, accept: impl Fn(u8) -> bool) -> &'a str {
        let (taken, rest) = self.0.split_at(self.0.bytes().position(|byte| !accept(byte)).unwrap_or(self.0.len()));
        self.0 = rest;
        taken
    }

    /// The text before an ASCII character, which is passed too.
    #[inline]
    pub fn until(&mut self, end: u8) -> Option<&'a str> {
        let (taken, rest) = self.0.split_at(memchr::memchr(end, self.0.as_bytes())?);
        self.0 = &rest[1..];
        Some(taken)
    }

    #[inline]
    pub fn skip_spaces(&mut self) {
        self.take_while(|byte| byte == b' ');
    }

    /// Runs a reader, and stays in place if it fails.
    #[inline]
    pub fn attempt<T>(&mut self, read: impl FnOnce(&mut Self) -> Option<T>) -> Option<T> {
        let mut ahead = *self;
        let value = read(&mut ahead)?;
        *self = ahead;
        Some(value)
    }
}
