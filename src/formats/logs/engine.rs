//! All that is particular to one engine's log.

use super::cursor::Cursor;
use super::event::Event;
use super::failure::Cause;
use super::header::Header;
use super::load_report::LoadReport;
use super::steps::Steps;
use super::wording::Wording;

/// A file is taken for its log by a distinctive layout, one of its processes, a load report or a boot step.
pub struct Engine {
    /// The `engine` column, in lower case.
    pub name: &'static str,
    /// What its loggers put before a message.
    pub layouts: &'static [Layout],
    /// Other programs log its messages too, so that only a distinctive layout shows a file to be its log.
    pub is_known_by_layout_alone: bool,
    /// How the names in its process tags begin.
    pub processes: &'static [&'static str],
    /// Drops whatever varies at the start of a message, before that is held against the wordings.
    pub trim_message: fn(&str) -> &str,
    /// The first that fits a message counts.
    pub wordings: &'static [Wording],
    /// Wordings so plain that they count only after one of its layouts.
    pub headed_wordings: &'static [Wording],
    /// Texts that may stand anywhere in an error.
    pub failures: &'static [(&'static str, Cause)],
    /// Calls that only a starting server makes, as the end of a file's path and the start of a function's name.
    pub start_frames: &'static [(&'static str, &'static str)],
    /// How the messages begin that quote what users sent. Nothing in them is a failure.
    pub request_dumps: &'static [&'static str],
    /// How its periodic messages begin.
    pub report_starts: &'static [&'static str],
    /// Reads a periodic message. It is shown most lines of a long log, and must turn the others down quickly.
    pub load_report: for<'a> fn(message: &'a str, process: Option<&'a str>) -> Option<LoadReport<'a>>,
    /// The kind of graphs that a progress bar says are being captured.
    pub graph_mode: fn(progress: &str) -> Option<&'static str>,
    /// The event from which it serves.
    pub ready: Event,
    pub phases: fn(&Steps) -> Phases,
    /// Whether Runpod's worker runs it, so that its boots belong in `gold_worker_boot_phases`.
    pub has_runpod_worker: bool,
}

impl Engine {
    /// The rest of a descriptor that sets only what its engine has.
    pub const PLAIN: Self = Self {
        name: "",
        layouts: &[],
        is_known_by_layout_alone: false,
        processes: &[],
        trim_message: |message| message,
        wordings: &[],
        headed_wordings: &[],
        failures: &[],
        start_frames: &[],
        request_dumps: &[],
        report_starts: &[],
        load_report: |_, _| None,
        graph_mode: |_| None,
        ready: Event::ApiReady,
        phases: |_| Phases::default(),
        has_runpod_worker: false,
    };

    pub fn runs(&self, process: &str) -> bool {
        self.processes.iter().any(|name| process.starts_with(name))
    }
}

pub struct Layout {
    pub read: for<'a> fn(&mut Cursor<'a>) -> Option<Header<'a>>,
    /// No other program writes it.
    pub is_distinctive: bool,
}

/// The fields are those of `silver_engine_boots`. Only `model_load_s` and `warmup_s` may be added.
#[derive(Default)]
pub struct Phases {
    pub weights_download_s: Option<f64>,
    pub weights_load_s: Option<f64>,
    pub model_load_s: Option<f64>,
    pub compile_s: Option<f64>,
    pub compile_cache_hit: Option<bool>,
    pub graph_capture_s: Option<f64>,
    pub init_engine_s: Option<f64>,
    pub warmup_s: Option<f64>,
    pub kv_cache_tokens: Option<f64>,
    /// The columns that are unknown although a whole boot of this version logs them.
    pub missing: Vec<&'static str>,
}
