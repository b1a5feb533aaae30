//! What a program wrote: process tags, its logger's level and time, and the message.

use super::stamp::{Cursor, Stamp};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Logger {
    None,
    Vllm,
    Sglang,
    /// Only a level, as uvicorn writes it.
    Untimed,
    /// The script that starts vLLM on a Runpod worker.
    Wrapper,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Record<'a> {
    /// The innermost tag, such as `Worker_TP0 pid=840`, or SGLang's ranks, such as `DP1 TP6`.
    pub process: Option<&'a str>,
    pub logger: Logger,
    pub stamp: Option<Stamp>,
    /// Logged below the level of an error, so whatever it quotes did not end the program.
    pub is_routine: bool,
    pub message: &'a str,
}

impl<'a> Record<'a> {
    pub fn parse(text: &'a str) -> Self {
        let mut record = Self { process: None, logger: Logger::None, stamp: None, is_routine: false, message: "" };
        let mut rest = Cursor(text);
        while let Some(process) = rest.attempt(process_tag) {
            record.process = Some(process);
        }
        if let Some(is_routine) = rest.attempt(level) {
            (record.logger, record.is_routine) = (Logger::Untimed, is_routine);
            if let Some(stamp) = rest.attempt(vllm_logger) {
                (record.logger, record.stamp) = (Logger::Vllm, Some(stamp));
            }
        } else if let Some((stamp, ranks)) = rest.attempt(sglang_logger) {
            (record.logger, record.stamp) = (Logger::Sglang, Some(stamp));
            record.process = if ranks.is_empty() { record.process } else { Some(ranks) };
            record.is_routine = rest.attempt(level).unwrap_or(false);
        } else if let Some((stamp, is_routine)) = rest.attempt(wrapper_logger) {
            (record.logger, record.stamp, record.is_routine) = (Logger::Wrapper, Some(stamp), is_routine);
        }
        rest.skip_spaces();
        record.message = rest.0;
        record
    }

    /// Most of a busy server's lines are these, which start with the client's address and tell nothing.
    pub fn is_access_line(&self) -> bool {
        self.is_routine && self.stamp.is_none() && self.message.starts_with(|first: char| first.is_ascii_digit())
    }

    /// Whether the message is the state of a progress bar.
    pub fn is_progress(&self) -> bool {
        self.logger == Logger::None && self.end_of_percentage().is_some()
    }

    /// The narrower rule of the published count of progress lines.
    pub fn is_counted_progress(&self) -> bool {
        self.process.is_none()
            && self.is_progress()
            && (self.message.contains("%|") || self.message.starts_with("Loading safetensors checkpoint shards:"))
    }

    /// A bar does not end its line, so the next record may follow straight on.
    pub fn after_progress(&self) -> Option<Self> {
        let (_, rest) = self.message[self.end_of_percentage()?..].split_once(']')?;
        Some(rest.trim_start()).filter(|rest| !rest.is_empty()).map(Self::parse)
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
    tag.as_bytes().windows(4).any(|word| word == b"pid=").then_some(tag)
}

/// Whether the level is below that of an error.
fn level(rest: &mut Cursor) -> Option<bool> {
    let is_routine = match rest.take_while(|byte| byte.is_ascii_uppercase()) {
        "INFO" | "DEBUG" | "WARNING" => true,
        "ERROR" | "CRITICAL" => false,
        _ => return None,
    };
    rest.eat(":").or_else(|| rest.eat(" "))?;
    rest.skip_spaces();
    Some(is_routine)
}

/// `09-23 17:42:58 [file.py:430]`; older releases lack the first bracket.
fn vllm_logger(rest: &mut Cursor) -> Option<Stamp> {
    let stamp = rest.vllm_stamp()?;
    rest.eat(" ")?;
    rest.take_while(|byte| byte != b']' && byte != b' ');
    rest.eat("]")?;
    Some(stamp)
}

/// `[2026-08-01 23:37:50 DP1 TP6]`.
fn sglang_logger<'a>(rest: &mut Cursor<'a>) -> Option<(Stamp, &'a str)> {
    rest.eat("[")?;
    let stamp = Stamp::Local(rest.date_time()?);
    let ranks = rest.until(b']')?.trim();
    rest.skip_spaces();
    Some((stamp, ranks))
}

/// `2026-09-23 17:41:40,660 INFO root:`, in UTC.
fn wrapper_logger(rest: &mut Cursor) -> Option<(Stamp, bool)> {
    let stamp = Stamp::Utc(rest.date_time()?);
    rest.eat(" ")?;
    let is_routine = level(rest)?;
    rest.eat("root:").or_else(|| rest.eat("httpx:"))?;
    Some((stamp, is_routine))
}
