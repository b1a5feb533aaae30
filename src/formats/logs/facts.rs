//! What a line tells, in the words of any engine.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;

use super::engine::Engine;
use super::engines::ENGINES;
use super::event::Event;
use super::failure::{Cause, Frame, exception_class};
use super::host;
use super::load_report::LoadReport;
use super::program_line::ProgramLine;
use super::wording::{Taken, Wording};
use crate::table::Text;

/// One thing that a message tells. A message may tell several.
#[derive(Default)]
pub struct Fact {
    pub event: Event,
    pub engine: Option<&'static Engine>,
    pub value: Option<f64>,
    pub detail: Option<Text>,
}

/// The facts of a line that is not a progress bar or a load report.
pub fn of(line: &ProgramLine) -> Vec<Fact> {
    let mut facts = Vec::new();
    if host::is_sdk_entry(line.message) {
        if let Some(message) = host::sdk_message(line.message) {
            add_worded(host::WORDINGS, None, &message, &mut facts);
        }
        return facts;
    }
    for &engine in ENGINES {
        add_worded(engine.wordings, Some(engine), (engine.trim_message)(line.message), &mut facts);
    }
    if let Some(engine) = line.engine {
        add_worded(engine.headed_wordings, Some(engine), line.message, &mut facts);
    }
    add_worded(host::WORDINGS, line.engine, line.message, &mut facts);
    if !line.is_routine && !is_request_dump(line.message) {
        facts.extend(failed_start(line).or_else(|| failure(line)));
    }
    facts
}

#[inline]
pub fn load_report<'a>(line: &ProgramLine<'a>) -> Option<(&'static Engine, LoadReport<'a>)> {
    ENGINES.iter().find_map(|&engine| Some((engine, (engine.load_report)(line.message, line.process)?)))
}

/// The kind of graphs that a progress bar says are being captured.
pub fn graph_mode(progress: &ProgramLine) -> Option<Fact> {
    ENGINES.iter().find_map(|&engine| {
        let mode = Text::new_static((engine.graph_mode)(progress.message)?);
        Some(Fact { event: Event::GraphMode, engine: Some(engine), value: None, detail: Some(mode) })
    })
}

fn add_worded(wordings: &[Wording], engine: Option<&'static Engine>, message: &str, facts: &mut Vec<Fact>) {
    let Some((start, takes)) = wordings.iter().find(|(start, _)| message.starts_with(start)) else { return };
    for &(event, take) in *takes {
        if let Some(Taken { value, detail }) = take.read(&message[start.len()..]) {
            facts.push(Fact { event, engine, value, detail: detail.map(Text::new) });
        }
    }
}

fn is_request_dump(message: &str) -> bool {
    ENGINES.iter().flat_map(|engine| engine.request_dumps).any(|start| message.starts_with(start))
}

/// A traceback that passed through the engine's logger was caught, and may not have ended the start.
fn failed_start(line: &ProgramLine) -> Option<Fact> {
    let frame = Frame::parse(line.message)?;
    if line.has_distinctive_header {
        return None;
    }
    let is_frame = |(file, function): &(&str, &str)| frame.file.ends_with(file) && frame.function.starts_with(function);
    let engine = ENGINES.iter().copied().find(|engine| engine.start_frames.iter().any(is_frame))?;
    Some(Fact { event: Event::FailedStart, engine: Some(engine), ..Fact::default() })
}

fn failure(line: &ProgramLine) -> Option<Fact> {
    let (event, engine, detail) = match FAILURES.find(line.message) {
        Some(known) => (Event::Failure, known.engine.or(line.engine), known.cause.name()),
        None => (Event::Exception, line.engine, exception_class(line.message)?),
    };
    Some(Fact { event, engine, value: None, detail: Some(Text::new(detail)) })
}

static FAILURES: LazyLock<FailureFinder> = LazyLock::new(FailureFinder::new);

struct FailureFinder {
    texts: AhoCorasick,
    /// In the order of `texts`.
    known: Vec<KnownFailure>,
}

struct KnownFailure {
    text: &'static str,
    cause: Cause,
    engine: Option<&'static Engine>,
}

impl FailureFinder {
    fn new() -> Self {
        let mut known =
            Vec::from_iter(host::FAILURES.iter().map(|&(text, cause)| KnownFailure { text, cause, engine: None }));
        for &engine in ENGINES {
            known.extend(engine.failures.iter().map(|&(text, cause)| KnownFailure {
                text,
                cause,
                engine: Some(engine),
            }));
        }
        Self { texts: AhoCorasick::new(known.iter().map(|failure| failure.text)).expect("the texts are few"), known }
    }

    fn find(&self, message: &str) -> Option<&KnownFailure> {
        let found = self.texts.find_iter(message).map(|found| &self.known[found.pattern().as_usize()]);
        found.min_by_key(|failure| failure.cause)
    }
}
