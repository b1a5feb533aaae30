//! What a program's logger puts before a message.

use super::cursor::Cursor;
use super::stamp::Stamp;

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Header<'a> {
    pub stamp: Option<Stamp>,
    pub level: Option<Level>,
    /// The process or its ranks, where the logger names them.
    pub process: Option<&'a str>,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Level {
    /// Below the level of an error, so whatever the message quotes did not end the program.
    Routine,
    Error,
}

impl Level {
    /// `INFO ` or `ERROR:`, and the spaces after it.
    #[inline]
    pub fn read(rest: &mut Cursor) -> Option<Self> {
        let level = Self::read_name(rest)?;
        if !rest.skip(":") {
            rest.eat(" ")?;
        }
        rest.skip_spaces();
        Some(level)
    }

    #[inline]
    pub fn read_name(rest: &mut Cursor) -> Option<Self> {
        match rest.take_while(|byte| byte.is_ascii_alphabetic()) {
            "INFO" | "DEBUG" | "WARNING" | "WARN" => Some(Self::Routine),
            "ERROR" | "CRITICAL" | "FATAL" => Some(Self::Error),
            _ => None,
        }
    }
}
