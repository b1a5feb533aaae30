//! What a program wrote: process tags, its logger's level and time, and the message.

use super::cursor::Cursor;
use super::engine::Engine;
use super::engines::ENGINES;
use super::header::Level;
use super::own_format::{self, Piece};
use super::stamp::Stamp;

/// How far into a line its message may start.
const OWN_HEADER_BYTES: usize = 256;
/// With more plain words than these, a line's start is a sentence and no header.
const OWN_HEADER_WORDS: usize = 3;

#[derive(Clone, Copy, Default)]
pub struct ProgramLine<'a> {
    /// The innermost tag, such as `Worker_TP0 pid=840`, or the ranks that the logger names, such as `DP1 TP6`.
    pub process: Option<&'a str>,
    /// Whether a logger wrote it.
    pub has_header: bool,
    /// Whether only an engine's logger writes so.
    pub has_distinctive_header: bool,
    /// The engine whose layout it has.
    pub engine: Option<&'static Engine>,
    pub stamp: Option<Stamp>,
    /// An earlier stamp on the same line, as a script puts before each.
    pub outer_stamp: Option<Stamp>,
    /// Logged below the level of an error.
    pub is_routine: bool,
    /// One of uvicorn's, which tells nothing but that the server answers.
    pub is_access_line: bool,
    pub message: &'a str,
}

impl<'a> ProgramLine<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut line = Self::default();
        let mut rest = Cursor(text);
        while let Some(process) = rest.attempt(process_tag) {
            line.process = Some(process);
        }
        line.message = rest.0;
        if line.read_access_line() {
            return line;
        }
        line.read_engine_header(&mut rest);
        rest.skip_spaces();
        line.message = rest.0;
        if !line.has_distinctive_header {
            line.read_own_format();
        }
        line
    }

    /// Most of a busy server's lines are uvicorn's `INFO:     127.0.0.1:5000 - "POST …`.
    #[inline]
    fn read_access_line(&mut self) -> bool {
        let mut rest = Cursor(self.message);
        if !rest.skip("INFO: ") {
            return false;
        }
        rest.skip_spaces();
        let message = rest.0;
        if rest.take_while(|byte| byte.is_ascii_digit()).is_empty() || !rest.skip(".") {
            return false;
        }
        *self = Self { has_header: true, is_routine: true, is_access_line: true, message, ..*self };
        true
    }

    #[inline]
    fn read_engine_header(&mut self, rest: &mut Cursor<'a>) -> bool {
        for &engine in ENGINES {
            for layout in engine.layouts {
                let Some(header) = rest.attempt(layout.read) else { continue };
                self.has_header = true;
                self.has_distinctive_header = layout.is_distinctive;
                self.engine = Some(engine);
                self.process = header.process.or(self.process);
                self.is_routine = header.level == Some(Level::Routine);
                if let Some(stamp) = header.stamp {
                    self.add_stamp(stamp);
                }
                return true;
            }
        }
        false
    }

    fn add_stamp(&mut self, stamp: Stamp) {
        self.outer_stamp = self.outer_stamp.or(self.stamp);
        self.stamp = Some(stamp);
    }

    /// Walks along a prefix or a header of any shape, up to an engine's header or a known message. Only those make its
    /// stamps count: other libraries write into the same log, on clocks of their own.
    fn read_own_format(&mut self) {
        let mut ahead = *self;
        let mut rest = Cursor(self.message);
        let limit = rest.0.len().saturating_sub(OWN_HEADER_BYTES);
        let (mut n_words, mut follows_word) = (0, false);
        while rest.0.len() > limit && n_words <= OWN_HEADER_WORDS {
            if !follows_word && own_format::is_known_message(rest.0) {
                *self = Self { message: rest.0, ..ahead };
                return;
            }
            follows_word = false;
            if ahead.read_engine_header(&mut rest) {
                *self = Self { message: rest.0.trim_ascii_start(), ..ahead };
                if self.has_distinctive_header {
                    return;
                }
            } else if let Some(process) = rest.attempt(process_tag) {
                ahead.process = Some(process);
                self.process = Some(process);
            } else if let Some(stamp) = rest.attempt(own_format::stamp) {
                ahead.add_stamp(stamp);
                ahead.has_header |= n_words == 0;
                self.has_header = ahead.has_header;
            } else if let Some(level) = rest.attempt(Level::read_name) {
                (ahead.has_header, ahead.is_routine) = (true, level == Level::Routine);
                (self.has_header, self.is_routine) = (true, ahead.is_routine);
            } else {
                match own_format::piece(&mut rest) {
                    Some(Piece::Word) => (n_words, follows_word) = (n_words + 1, true),
                    Some(Piece::Other) => {}
                    None => return,
                }
            }
            rest.0 = rest.0.trim_ascii_start();
        }
    }

    /// Whether it says that a request was answered, in any format.
    pub fn is_request(&self) -> bool {
        self.message.contains(" - \"") && self.message.contains(" HTTP/1.")
    }

    /// The line without Ray's `[repeated 3x across cluster]`, if it has that.
    pub fn unfolded(&self) -> Option<Self> {
        let (message, note) = self.message.rsplit_once(" [repeated ")?;
        if note.contains("x across cluster]") { Some(Self { message, ..*self }) } else { None }
    }

    /// Whether the message is the state of a progress bar.
    pub fn is_progress(&self) -> bool {
        !self.has_header && self.end_of_percentage().is_some()
    }

    /// The narrower rule of the published count of progress lines.
    pub fn is_counted_progress(&self) -> bool {
        self.process.is_none()
            && self.is_progress()
            && (self.message.contains("%|") || self.message.starts_with("Loading safetensors checkpoint shards:"))
    }

    /// A bar does not end its line, so the next message may follow straight on.
    pub fn after_progress(&self) -> Option<Self> {
        let (_, rest) = self.message[self.end_of_percentage()?..].split_once(']')?;
        match rest.trim_start() {
            "" => None,
            rest => Some(Self::parse(rest)),
        }
    }

    fn end_of_percentage(&self) -> Option<usize> {
        let (message, bytes) = (self.message, self.message.as_bytes());
        memchr::memchr_iter(b'%', bytes).find(|&at| {
            bytes[..at].last().is_some_and(u8::is_ascii_digit)
                && (message[at..].starts_with("%|") || message[at..].starts_with("% Completed |"))
        })
    }
}

/// `(Worker pid=840) `, also `(VllmWorker rank=0 pid=7) ` and `(RayWorkerWrapper pid=7, ip=10.0.0.2) `.
fn process_tag<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    rest.eat("(")?;
    let tag = rest.until(b')')?;
    rest.skip_spaces();
    if tag.as_bytes().windows(4).rev().any(|word| word == b"pid=") { Some(tag) } else { None }
}
