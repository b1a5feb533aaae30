//! Tells a log from a text that quotes one.

use super::event::Event;
use super::message;
use super::prefix::{Collector, Prefix, Scratch};
use super::record::{Logger, Record};

/// With this many lines of a log, it does not matter how much else a start-up script printed.
const ENOUGH_LOG_LINES: usize = 12;
/// What Markdown, HTML and source code open a quotation with.
const QUOTE_OPENERS: [&str; 7] = ["```", "\"\"\"", "'''", "r#\"", "= `", "<pre", "<code"];
const ENGINE_PROCESSES: [&str; 4] = ["APIServer", "EngineCore", "VllmWorker", "Worker_"];
const SGLANG_PERIODIC: [&str; 2] = ["Prefill batch", "Decode batch"];

pub fn is_log(head: &[u8]) -> bool {
    let mut scratch = Scratch::default();
    let (mut log_lines, mut other_lines) = (0, 0);
    let (mut is_ours, mut is_in_traceback) = (false, false);
    for line in head.split(|&byte| byte == b'\n') {
        let line = String::from_utf8_lossy(line);
        let (prefix, payload) = scratch.split(&line);
        let record = Record::parse(payload.rsplit('\r').find(|part| !part.is_empty()).unwrap_or_default());
        let record = record.is_progress().then(|| record.after_progress()).flatten().unwrap_or(record);
        is_in_traceback = payload.starts_with("Traceback (") || (is_in_traceback && payload.starts_with(' '));
        if prefix.stamp.is_some() || record.logger != Logger::None || record.process.is_some() || is_sdk(&record) {
            log_lines += 1;
            is_ours = is_ours || is_engine_or_worker(&prefix, &record);
        } else if log_lines == 0 && !is_in_traceback && QUOTE_OPENERS.iter().any(|opener| line.contains(opener)) {
            return false;
        } else if !is_in_traceback && !record.message.is_empty() && !record.is_progress() {
            other_lines += 1;
        }
        if is_ours && log_lines >= ENOUGH_LOG_LINES {
            return true;
        }
    }
    is_ours && log_lines > other_lines
}

fn is_sdk(record: &Record) -> bool {
    record.message.starts_with("{\"requestId\"") && record.message.contains("\"level\"")
}

/// Many programs write a time and a level, so those alone prove nothing.
fn is_engine_or_worker(prefix: &Prefix, record: &Record) -> bool {
    let mut is_ours = matches!(prefix.collector, Collector::RunpodConsole | Collector::RunpodExport)
        || record.logger == Logger::Vllm
        || record.process.is_some_and(|process| ENGINE_PROCESSES.iter().any(|name| process.starts_with(name)))
        || SGLANG_PERIODIC.iter().any(|start| record.message.starts_with(start));
    message::read(record, &mut |fact| {
        is_ours |= fact.event.is_boot_step()
            || matches!(fact.event, Event::WarmedUp | Event::WrapperReady | Event::SdkStart | Event::JobQueued);
    });
    is_ours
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
        for log in [LINE, &(LINE.repeat(2) + &traceback), &after_install, sglang] {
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
            String::new(),
        ] {
            assert!(!is_log(text.as_bytes()), "{text}");
        }
    }
}
