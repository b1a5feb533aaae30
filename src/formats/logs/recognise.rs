//! Tells a log from a text that quotes one.

use std::ops::ControlFlow;

use super::engine::Engine;
use super::engines::ENGINES;
use super::event::Event;
use super::prefix::{Collector, Prefix, Scratch};
use super::program_line::ProgramLine;
use super::{facts, host};
use crate::formats::lines::for_each_line;

/// With this many lines of a log, it does not matter how much else a start-up script printed.
const ENOUGH_LOG_LINES: usize = 12;
/// What Markdown, HTML and source code open a quotation with.
const QUOTE_OPENERS: [&str; 7] = ["```", "\"\"\"", "'''", "r#\"", "= `", "<pre", "<code"];

pub fn is_log(mut head: &[u8]) -> bool {
    let mut scratch = Scratch::default();
    let mut seen = LinesSeen::default();
    let read = for_each_line(&mut head, |text| {
        let (prefix, payload) = scratch.split(text);
        seen.add(&prefix, payload);
        if seen.is_quotation || seen.has_enough() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    });
    read.is_ok() && !seen.is_quotation && (seen.has_enough() || (seen.is_ours && seen.of_a_log > seen.others))
}

#[derive(Default)]
struct LinesSeen {
    of_a_log: usize,
    others: usize,
    is_ours: bool,
    is_quotation: bool,
    /// A traceback or a usage message has begun, after which any text may follow.
    has_crashed: bool,
}

impl LinesSeen {
    fn add(&mut self, prefix: &Prefix, payload: &str) {
        let line = last_shown(payload);
        self.has_crashed |= payload.starts_with("Traceback (") || payload.starts_with("usage: ");
        let tells_of_an_engine = tells_of_an_engine(&line);
        if tells_of_an_engine || is_log_line(prefix, &line) {
            self.of_a_log += 1;
            self.is_ours |= tells_of_an_engine || is_engine_or_worker(prefix, &line);
        } else if !self.has_crashed {
            self.is_quotation = self.of_a_log == 0 && QUOTE_OPENERS.iter().any(|opener| payload.contains(opener));
            self.others += usize::from(!line.message.is_empty() && !line.is_progress());
        }
    }

    fn has_enough(&self) -> bool {
        self.is_ours && self.of_a_log >= ENOUGH_LOG_LINES
    }
}

/// What a terminal would be left with, after any progress bar.
fn last_shown(payload: &str) -> ProgramLine<'_> {
    let line = ProgramLine::parse(payload.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default());
    if line.is_progress() { line.after_progress().unwrap_or(line) } else { line }
}

fn is_log_line(prefix: &Prefix, line: &ProgramLine) -> bool {
    let is_sdk = host::is_sdk_entry(line.message) && line.message.contains("\"level\"");
    prefix.stamp.is_some() || line.has_header || line.process.is_some() || is_sdk
}

/// Many programs write a time and a level, so those alone prove nothing.
fn is_engine_or_worker(prefix: &Prefix, line: &ProgramLine) -> bool {
    matches!(prefix.collector, Collector::RunpodConsole | Collector::RunpodExport)
        || line.has_distinctive_header
        || line.process.is_some_and(|process| ENGINES.iter().any(|engine| engine.runs(process)))
}

fn tells_of_an_engine(line: &ProgramLine) -> bool {
    let is_proof = |event: Event| {
        use Event::{FailedStart, JobQueued, SdkStart, WarmedUp, WrapperReady};
        event.is_boot_step() || matches!(event, FailedStart | WarmedUp | WrapperReady | SdkStart | JobQueued)
    };
    let has_own_words = |engine: &Engine| !engine.is_known_by_layout_alone;
    facts::load_report(line).is_some_and(|(engine, _)| has_own_words(engine))
        || facts::of(line).iter().any(|fact| is_proof(fact.event) && fact.engine.is_none_or(has_own_words))
}

#[cfg(test)]
mod tests {
    use super::is_log;

    const LINE: &str = "INFO 04-14 08:38:52 api_server.py:840] vLLM API server version 0.7.2\n";

    #[test]
    fn short_and_noisy_logs_are_logs() {
        let traceback = format!("Traceback (most recent call last):\n{}OSError: no\n", "  File \"a.py\"\n".repeat(40));
        let after_install = "Collecting torch\n".repeat(500) + &LINE.repeat(20);
        let sglang = "[2026-08-01 23:37:40 TP0] Load weight begin. avail mem=9 GB\n";
        let own_format = "2026-04-14 08:38:52,100 - vllm.loader - INFO - Loading weights took 4.20 seconds\n";
        let cr_only = format!("Job 7 on gpu01\r{}", LINE.repeat(3).replace('\n', "\r"));
        let pasted = LINE.replace(' ', "\u{a0}");
        let died =
            "Traceback (most recent call last):\n  File \"/v/vllm/engine/arg_utils.py\", line 1, in f\nOSError: no\n";
        let crashed = LINE.repeat(2) + &traceback;
        for log in [LINE, &crashed, &after_install, sglang, own_format, &cr_only, &pasted, died] {
            assert!(is_log(log.as_bytes()), "{log}");
        }
    }

    #[test]
    fn quotations_and_other_programs_logs_are_not() {
        let many = LINE.repeat(30);
        for text in [
            format!("# Notes\n\n```\n{many}```\n"),
            format!("SAMPLE = \"\"\"\n{many}\"\"\"\n"),
            format!("The server said:\n\n{LINE}\nand then it hung.\n"),
            format!("assert parse('{}')\n", LINE.trim()),
            "[2026-08-01 23:37:40] backup done\n2026-08-01T23:37:40Z INFO:     Application startup complete.\n"
                .repeat(20),
            "{\"message\": \"backup done\", \"level\": \"INFO\"}\n".repeat(20),
            "Traceback (most recent call last):\n  File \"/v/vllm/benchmarks/serve.py\", line 1, in main\n".into(),
            "# Results\nWe changed two flags.\n- Loading weights took 4.20 seconds\nThat is faster.\n".into(),
            String::new(),
        ] {
            assert!(!is_log(text.as_bytes()), "{text}");
        }
    }
}
