//! llama.cpp's server. Its other programs, and Ollama, print the same lines as they load a model.

use crate::formats::logs::cursor::Cursor;
use crate::formats::logs::engine::{Engine, Layout, Phases};
use crate::formats::logs::event::Event::*;
use crate::formats::logs::failure::Cause;
use crate::formats::logs::header::{Header, Level};
use crate::formats::logs::load_report::{LoadReport, SlotChange};
use crate::formats::logs::stamp::{MINUTE, Micros, SECOND, Stamp};
use crate::formats::logs::steps::Steps;
use crate::formats::logs::wording::Take::*;
use crate::formats::logs::wording::{Wording, number_after};

pub const ENGINE: Engine = Engine {
    name: "llamacpp",
    layouts: &[
        Layout { read: server_header, is_distinctive: true },
        Layout { read: library_header, is_distinctive: false },
    ],
    is_known_by_layout_alone: true,
    wordings: &[
        ("build: ", &[(Launch, NamedWith(build_number, "", ' '))]),
        ("build_info: b", &[(Launch, NamedWith(build_number, "", '-'))]),
    ],
    headed_wordings: HEADED_WORDINGS,
    failures: FAILURES,
    request_dumps: &["request:  {", "response: {"],
    report_starts: &[PROMPT_TIMING, REPLY_TIMING],
    load_report,
    phases,
    ..Engine::PLAIN
};

const PROMPT_TIMING: &str = "prompt eval time =";
const REPLY_TIMING: &str = "eval time =";
/// The server pads or cuts a function's name to this width.
const NAME_WIDTH: usize = 12;
/// How the names of the functions begin that log without the server's tag.
const FUNCTIONS: [&str; 8] = ["llama_", "llm_", "ggml_", "gguf_", "common_", "load_tensors", "print_info", "log_info"];

const HEADED_WORDINGS: &[Wording] = &[
    ("build ", &[(Launch, NamedWith(build_number, "", ' '))]),
    // The first line of the builds that do not give their number.
    ("verbosity = ", &[(Arguments, Nothing)]),
    ("loading model '", &[(LoadStart, Named("", '\''))]),
    ("offloaded ", &[(GpuLayers, Number("", "/"))]),
    ("n_ctx ", &[(KvCacheTokens, Number("= ", ""))]),
    ("warming up the model", &[(WeightsLoad, Nothing), (WarmupStart, Nothing)]),
    // This ends the warm-up, or with `--no-warmup` the load.
    ("initializing slots", &[(WeightsLoad, Nothing), (Warmup, Nothing), (Slots, Number("n_slots = ", ""))]),
    ("new slot", &[(ContextTokens, Number("= ", ""))]),
    ("server is listening on ", &[(ApiReady, Nothing)]),
];

const FAILURES: &[(&str, Cause)] = &[
    ("cudaMalloc failed: out of memory", Cause::OutOfMemory),
    ("error loading model: unable to allocate", Cause::OutOfMemory),
    ("failed to allocate compute pp buffers", Cause::OutOfMemory),
    ("failed to allocate buffer for kv cache", Cause::NoKvCacheMemory),
    ("exiting due to model loading error", Cause::FailedToStart),
    ("exiting due to HTTP server error", Cause::FailedToStart),
];

/// `srv    load_model: ` or `slot      release: id  0 | task 7 | `, after any stamp. The slot is the process.
fn server_header<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    let mut header = rest.attempt(stamp_and_level).unwrap_or_default();
    let is_slot = rest.skip("slot ");
    if !is_slot {
        rest.eat("srv  ")?;
    }
    let (name, after) = rest.0.split_at_checked(NAME_WIDTH)?;
    rest.0 = after.strip_prefix(": ")?;
    if name.trim_start().contains(' ') {
        return None;
    }
    if is_slot {
        header.process = Some(rest.until(b'|')?.trim());
        rest.until(b'|')?;
    }
    Some(header)
}

/// A stamp, a function's name such as `llama_context: `, or both.
fn library_header<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    let stamped = rest.attempt(stamp_and_level);
    let is_named = rest.attempt(function_name).is_some();
    if is_named { Some(stamped.unwrap_or_default()) } else { stamped }
}

fn function_name(rest: &mut Cursor) -> Option<()> {
    let name = rest.take_while(|byte| byte.is_ascii_lowercase() || byte == b'_');
    rest.eat(": ")?;
    if name == "main" || FUNCTIONS.iter().any(|start| name.starts_with(start)) { Some(()) } else { None }
}

/// `1.40.397.401 I `: the minutes, seconds, milliseconds and microseconds since the launch.
fn stamp_and_level<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    let minutes: u32 = rest.take_while(|byte| byte.is_ascii_digit()).parse().ok()?;
    rest.eat(".")?;
    let (seconds, millis, micros) = (rest.digits(2, ".")?, rest.digits(3, ".")?, rest.digits(3, " ")?);
    let level = match rest.until(b' ')? {
        "D" | "I" | "W" => Level::Routine,
        "E" => Level::Error,
        _ => return None,
    };
    let elapsed =
        Micros::from(minutes) * MINUTE + Micros::from(seconds) * SECOND + Micros::from(millis * 1000 + micros);
    Some(Header { stamp: Some(Stamp::SinceLaunch(elapsed)), level: Some(level), process: None })
}

/// `4589 (eb7cf15a) with cc…` or `8680-15f786e65`.
fn build_number(text: &str) -> Option<f64> {
    let mut rest = Cursor(text);
    let number = rest.take_while(|byte| byte.is_ascii_digit()).parse().ok()?;
    let has_commit = rest.0.starts_with('-') || (rest.0.starts_with(" (") && rest.0.contains(") with "));
    if has_commit { Some(number) } else { None }
}

fn load_report<'a>(message: &'a str, process: Option<&'a str>) -> Option<LoadReport<'a>> {
    let timed = |kind| LoadReport { kind, is_stamped_above: true, ..LoadReport::default() };
    if let Some(timing) = message.strip_prefix(PROMPT_TIMING) {
        let (tokens, prompt_tok_s) = tokens_and_speed(timing)?;
        return Some(LoadReport { prompt_tok_s, new_tokens: Some(tokens), ..timed("request_prefill") });
    }
    if let Some(timing) = message.strip_prefix(REPLY_TIMING) {
        let (tokens, speed) = tokens_and_speed(timing)?;
        // Its clock starts at the first token.
        let decode_tok_s = if tokens > 1 { speed } else { None };
        return Some(LoadReport { decode_tok_s, ..timed("request_decode") });
    }
    let slot = || process?.strip_prefix("id ")?.trim_start().parse().ok();
    let change = if message.starts_with("processing task") {
        SlotChange::Taken(slot()?)
    } else if message.starts_with("stop processing") {
        SlotChange::Freed(slot()?)
    } else if message.starts_with("all slots are idle") {
        SlotChange::AllFree
    } else {
        return None;
    };
    Some(LoadReport { kind: "slots", slot_change: Some(change), ..LoadReport::default() })
}

/// `191.83 ms /  5 tokens (  38.37 ms per token,  26.06 tokens per second)`.
fn tokens_and_speed(timing: &str) -> Option<(i64, Option<f64>)> {
    let padded_number = |before, unit| number_after(timing.split_once(before)?.1.trim_start(), "", unit);
    Some((padded_number("ms /", "tokens")? as i64, padded_number("per token,", "tokens per second")))
}

/// A draft model, or a trial of what fits into memory, logs a size too. Which line is which cannot be told.
fn phases(steps: &Steps) -> Phases {
    Phases {
        model_load_s: steps.largest(WeightsLoad),
        warmup_s: steps.largest(Warmup),
        kv_cache_tokens: steps.undisputed(KvCacheTokens),
        ..Phases::default()
    }
}
