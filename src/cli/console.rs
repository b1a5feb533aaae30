//! The terminal. Results and summaries go to standard output; progress, warnings and errors to standard error.

use std::io::Write;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use anyhow::Result;
use clap::builder::styling::AnsiColor;
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::Serialize;

use super::global::Global;
use crate::land::Redactor;
use crate::progress::Progress;

/// Without `-v`, a list of warnings stops here.
const WARNINGS_SHOWN: usize = 20;

pub struct Console {
    pub is_verbose: bool,
    pub is_json: bool,
    is_quiet: bool,
    /// Standard output is another program's.
    has_made_way: AtomicBool,
    bar: ProgressBar,
    redactor: OnceLock<Arc<Redactor>>,
    summaries: Mutex<serde_json::Map<String, serde_json::Value>>,
}

impl Console {
    pub(super) fn new(global: &Global) -> Self {
        let bar = if global.quiet { ProgressBar::hidden() } else { ProgressBar::no_length() };
        if let Ok(style) = ProgressStyle::with_template("{spinner} {msg:12} {wide_bar} {percent:>3}% {elapsed:>4}") {
            bar.set_style(style);
        }
        let (is_verbose, is_json, is_quiet) = (global.verbose, global.json, global.quiet);
        Self {
            is_verbose,
            is_json,
            is_quiet,
            has_made_way: AtomicBool::new(false),
            bar,
            redactor: OnceLock::new(),
            summaries: Mutex::default(),
        }
    }

    /// From now on, messages lose what the project's own patterns match too.
    pub fn redact_with(&self, redactor: Arc<Redactor>) {
        self.redactor.get_or_init(|| redactor);
    }

    /// Leaves the terminal and standard output to another program: no progress bar, and summaries on standard error.
    pub fn make_way(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
        self.has_made_way.store(true, Ordering::Relaxed);
    }

    /// A command's result, as it is.
    pub fn print(&self, text: &str) -> Result<()> {
        self.bar.finish_and_clear();
        Ok(std::io::stdout().lock().write_all(text.as_bytes())?)
    }

    /// How a step went: a line for people, or with `--json` the facts under the step's name.
    pub fn summary(&self, step: &str, line: &str, facts: &impl Serialize) -> Result<()> {
        if self.is_json {
            self.summaries
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .insert(step.into(), serde_json::to_value(facts)?);
        } else if !self.is_quiet {
            let line = format!("{step:<8}{}\n", printable(line));
            // A reader that has gone away must not stop the work that follows.
            if self.has_made_way.load(Ordering::Relaxed) {
                std::io::stderr().write_all(line.as_bytes()).ok();
            } else {
                self.print(&line).ok();
            }
        }
        Ok(())
    }

    /// Ends the progress bar, and prints the summaries that `--json` held back.
    pub(super) fn finish(&self) -> Result<()> {
        self.bar.finish_and_clear();
        let summaries = self.summaries.lock().unwrap_or_else(PoisonError::into_inner);
        if !summaries.is_empty() {
            self.print(&format!("{}\n", serde_json::to_string(&*summaries)?)).ok();
        }
        Ok(())
    }

    pub fn warning(&self, message: &str) {
        self.message("warning", AnsiColor::Yellow, message);
    }

    /// A list of warnings, of which `unlisted` more are known only by their number.
    pub fn warnings(&self, messages: impl ExactSizeIterator<Item = String>, unlisted: u64) {
        let shown = if self.is_verbose { messages.len() } else { messages.len().min(WARNINGS_SHOWN) };
        let left = (messages.len() - shown) as u64 + unlisted;
        messages.take(shown).for_each(|message| self.warning(&message));
        if left > 0 {
            self.warning(&format!("and {left} more{}", if self.is_verbose { "" } else { " (-v lists more of them)" }));
        }
    }

    pub fn error(&self, message: &str) {
        self.bar.finish_and_clear();
        self.message("error", AnsiColor::Red, message);
    }

    fn message(&self, label: &str, colour: AnsiColor, message: &str) {
        let message = match self.redactor.get() {
            Some(redactor) => redactor.text(message),
            None => Redactor::new(&[], false).map(|built_in| built_in.text(message)).unwrap_or_default(),
        };
        let message = message.lines().map(printable).collect::<Vec<_>>().join("\n  ");
        let style = colour.on_default().bold();
        // This stream drops the colour where it is not wanted.
        self.bar.suspend(|| writeln!(anstream::stderr(), "{style}{label}{style:#}: {message}").ok());
    }
}

impl Progress for Console {
    fn start(&self, stage: &str, total: u64) {
        if !self.bar.is_hidden() {
            self.bar.reset();
            self.bar.set_length(total.max(1));
            self.bar.set_message(stage.to_owned());
            self.bar.enable_steady_tick(Duration::from_millis(100));
        }
    }

    fn advance(&self, units: u64) {
        self.bar.inc(units);
    }

    fn note(&self, message: &str) {
        self.message("note", AnsiColor::Cyan, message);
    }
}

/// Users' text without the control characters that a terminal would obey.
pub fn printable(text: &str) -> String {
    text.chars()
        .map(|character| if character.is_control() { character.escape_default().to_string() } else { character.into() })
        .collect()
}

/// Rows under a heading, aligned, with the given columns to the right.
pub fn aligned(headings: &[&str], right_aligned: &[usize], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(headings);
    table.add_rows(rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()));
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, 2));
        if right_aligned.contains(&index) {
            column.set_cell_alignment(comfy_table::CellAlignment::Right);
        }
    }
    format!("{}\n", table.trim_fmt())
}
