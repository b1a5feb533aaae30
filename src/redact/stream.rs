//! Slides a window over the input, lets rules mark what must go, and writes the rest straight from the window.

use std::collections::{BTreeMap, VecDeque};
use std::io::{self, Read, Write};

use super::extent::{Extent, PEEK};
use super::syntax::Quote;
use super::{marker, shape};

/// How far a rule can look back and ahead. It always sees exactly this much, so window edges change nothing.
const BEHIND: usize = 8 << 10;
const AHEAD: usize = 32 << 10;
/// Small enough to stay in the processor's cache through several searches.
pub const WINDOW: usize = 384 << 10;
const FIRST_READ: usize = 16 << 10;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Redactions {
    /// How many of each kind.
    pub counts: BTreeMap<String, u64>,
    /// The line of the first one, counting from 1.
    pub first_line: Option<u64>,
}

impl Redactions {
    pub(super) fn merged(mut self, other: Self) -> Self {
        for (kind, count) in other.counts {
            *self.counts.entry(kind).or_default() += count;
        }
        self.first_line = self.first_line.into_iter().chain(other.first_line).min();
        self
    }
}

pub trait Rules {
    /// Proposes replacements for whatever is signalled between `pass.from` and `pass.limit`.
    fn scan(&mut self, pass: &mut Pass) -> io::Result<()>;

    /// Hears that every offset is now smaller by `distance`.
    fn slide(&mut self, _distance: usize) {}
}

#[derive(Clone, Copy)]
pub struct Replacement {
    pub start: usize,
    pub extent: Extent,
    pub kind: &'static str,
    /// False for the later lines of a secret that has several.
    pub is_counted: bool,
    /// Put around the marker, where a bare JSON number stood.
    pub quote: Option<Quote>,
}

impl Replacement {
    pub fn new(start: usize, extent: Extent, kind: &'static str) -> Self {
        Self { start, extent, kind, is_counted: true, quote: None }
    }
}

/// What a rule sees around one position. Offsets are those of the window.
pub struct Site<'a> {
    pub bytes: &'a [u8],
    /// Where looking back ends.
    pub floor: usize,
    /// Where the last replacement ended, if that is above the floor. No word reaches back past it.
    pub kept_from: usize,
    /// The floor is the input's first byte.
    pub sees_input_start: bool,
    /// The input ends with `bytes`, and its writer may not have finished.
    pub may_be_cut: bool,
}

impl<'a> Site<'a> {
    pub fn before(&self, at: usize) -> &'a [u8] {
        &self.bytes[self.kept_from.min(at)..at]
    }

    pub fn after(&self, at: usize) -> &'a [u8] {
        &self.bytes[at..]
    }

    pub fn is_cut_at(&self, at: usize) -> bool {
        self.may_be_cut && at == self.bytes.len()
    }

    /// Whether the input stops after `text`, which is at `start` and looks like the first part of a key.
    pub fn is_cut_in_key(&self, start: usize, text: &[u8]) -> bool {
        self.is_cut_at(start + text.len()) && shape::may_start_key(text)
    }

    pub fn value(&self, start: usize, extent: Extent) -> &'a [u8] {
        &self.bytes[start..start + extent.length(self.after(start), self.may_be_cut)]
    }
}

/// What carries over from one window to the next.
#[derive(Default)]
struct Progress {
    /// Everything before this offset is written or dropped.
    done: usize,
    replaced_to: usize,
    /// Ordered by start.
    proposed: VecDeque<Replacement>,
    unfinished: Option<Replacement>,
    lines_before_first_redaction: u64,
    redactions: Redactions,
}

/// One window's turn.
pub struct Pass<'a> {
    pub bytes: &'a [u8],
    pub from: usize,
    pub limit: usize,
    is_last: bool,
    may_be_cut: bool,
    progress: &'a mut Progress,
    output: &'a mut dyn Write,
}

impl<'a> Pass<'a> {
    pub fn site(&self, at: usize) -> Site<'a> {
        let floor = at.saturating_sub(BEHIND);
        Site {
            bytes: &self.bytes[..self.bytes.len().min(at + AHEAD)],
            floor,
            sees_input_start: self.from == 0 && floor == 0,
            kept_from: floor.max(self.progress.replaced_to),
            may_be_cut: self.may_be_cut && self.is_last && self.bytes.len() < at + AHEAD,
        }
    }

    pub fn propose(&mut self, replacement: Replacement) {
        let proposed = &mut self.progress.proposed;
        proposed.insert(proposed.partition_point(|earlier| earlier.start <= replacement.start), replacement);
    }

    /// Carries out the proposals that start at or before `at`; of two that overlap, the first wins.
    /// Returns the first offset from `at` on that is still there.
    pub fn settle(&mut self, at: usize) -> io::Result<usize> {
        while let Some(next) = self.progress.proposed.pop_front_if(|next| next.start <= at) {
            if next.start >= self.progress.done {
                self.replace(next)?;
            }
        }
        Ok(at.max(self.progress.done))
    }

    fn keep_until(&mut self, end: usize) -> io::Result<()> {
        let Some(kept) = self.bytes.get(self.progress.done..end) else { return Ok(()) };
        if self.progress.redactions.first_line.is_none() {
            self.progress.lines_before_first_redaction += memchr::memchr_iter(b'\n', kept).count() as u64;
        }
        self.progress.done = end;
        self.output.write_all(kept)
    }

    fn replace(&mut self, replacement: Replacement) -> io::Result<()> {
        self.keep_until(replacement.start)?;
        let redactions = &mut self.progress.redactions;
        redactions.first_line.get_or_insert(self.progress.lines_before_first_redaction + 1);
        if replacement.is_counted {
            *redactions.counts.entry(replacement.kind.to_owned()).or_default() += 1;
        }
        if let Some(quote) = replacement.quote {
            self.output.write_all(&quote.bytes())?;
        }
        write!(self.output, "{}{}]", marker::OPENING, replacement.kind)?;
        self.drop_value(replacement)
    }

    fn drop_value(&mut self, replacement: Replacement) -> io::Result<()> {
        let rest = &self.bytes[self.progress.done..];
        let limit = if self.is_last { rest.len() } else { rest.len().saturating_sub(PEEK) };
        let (length, has_ended) = replacement.extent.advance(rest, limit, self.may_be_cut);
        self.progress.done += length;
        self.progress.replaced_to = self.progress.done;
        self.progress.unfinished = if has_ended { None } else { Some(replacement) };
        if !matches!(replacement.extent, Extent::Remainder) {
            // Line numbers must hold.
            self.output.write_all(&b"\n".repeat(memchr::memchr_iter(b'\n', &rest[..length]).count()))?;
        }
        match replacement.quote {
            Some(quote) if has_ended => self.output.write_all(&quote.bytes()),
            _ => Ok(()),
        }
    }
}

/// Applies one set of rules to what is read into it or written to it.
pub struct Filter<'a> {
    rules: Box<dyn Rules + 'a>,
    output: &'a mut dyn Write,
    may_be_cut: bool,
    window: Vec<u8>,
    filled: usize,
    scanned: usize,
    progress: Progress,
}

impl<'a> Filter<'a> {
    pub fn new(rules: Box<dyn Rules + 'a>, may_be_cut: bool, output: &'a mut dyn Write) -> Self {
        Self { rules, output, may_be_cut, window: Vec::new(), filled: 0, scanned: 0, progress: Progress::default() }
    }

    pub fn read_all(&mut self, input: &mut dyn Read) -> io::Result<()> {
        loop {
            match input.read(self.free_space()?) {
                Ok(0) => return Ok(()),
                Ok(length) => self.filled += length,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => return Err(error),
            }
        }
    }

    pub fn finish(mut self) -> io::Result<Redactions> {
        self.pass(true)?;
        Ok(self.progress.redactions)
    }

    fn free_space(&mut self) -> io::Result<&mut [u8]> {
        if self.filled == WINDOW {
            self.pass(false)?;
            self.slide();
        } else if self.filled == self.window.len() {
            // Most files are small, so the window grows only as it is needed.
            // `resize` would fill it byte by byte in a debug build.
            let mut grown = vec![0; (4 * self.filled).clamp(FIRST_READ, WINDOW)];
            grown[..self.filled].copy_from_slice(&self.window);
            self.window = grown;
        }
        Ok(&mut self.window[self.filled..])
    }

    fn pass(&mut self, is_last: bool) -> io::Result<()> {
        let limit = if is_last { self.filled } else { self.filled - AHEAD };
        let mut pass = Pass {
            bytes: &self.window[..self.filled],
            from: self.scanned,
            limit,
            is_last,
            may_be_cut: self.may_be_cut,
            progress: &mut self.progress,
            output: self.output,
        };
        if let Some(replacement) = pass.progress.unfinished {
            pass.drop_value(replacement)?;
        }
        self.rules.scan(&mut pass)?;
        pass.settle(limit)?;
        self.scanned = limit;
        pass.keep_until(limit)
    }

    fn slide(&mut self) {
        let distance = self.scanned - BEHIND;
        self.window.copy_within(distance.., 0);
        self.filled -= distance;
        self.scanned -= distance;
        self.progress.done -= distance;
        self.progress.replaced_to = self.progress.replaced_to.saturating_sub(distance);
        for replacement in &mut self.progress.proposed {
            replacement.start -= distance;
        }
        self.rules.slide(distance);
    }
}

impl Write for Filter<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let length = self.free_space()?.write(bytes)?;
        self.filled += length;
        Ok(length)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.output.flush()
    }
}
