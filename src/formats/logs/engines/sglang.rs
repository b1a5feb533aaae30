//! SGLang.

use crate::formats::logs::arguments;
use crate::formats::logs::cursor::Cursor;
use crate::formats::logs::engine::{Engine, Layout, Phases};
use crate::formats::logs::event::Event::*;
use crate::formats::logs::failure::Cause;
use crate::formats::logs::header::{Header, Level};
use crate::formats::logs::load_report::{KeyedNumbers, LoadReport};
use crate::formats::logs::stamp::Stamp;
use crate::formats::logs::steps::Steps;
use crate::formats::logs::wording::Take::*;
use crate::formats::logs::wording::{Wording, between, number_after};

pub const ENGINE: Engine = Engine {
    name: "sglang",
    layouts: &[Layout { read: header, is_distinctive: false }],
    wordings: WORDINGS,
    failures: FAILURES,
    start_frames: &[
        ("sglang/srt/server_args.py", ""),
        ("sglang/srt/entrypoints/http_server.py", "<module>"),
        ("sglang/srt/entrypoints/engine.py", "<module>"),
    ],
    request_dumps: &["Receive: obj=", "Finish: obj="],
    report_starts: &["Decode batch", "Prefill batch"],
    load_report,
    // Its API is up before it has answered its own warm-up request.
    ready: WarmedUp,
    phases,
    ..Engine::PLAIN
};

const WORDINGS: &[Wording] = &[
    // Newer releases log a dictionary.
    (
        "server_args={",
        &[
            (Launch, Nothing),
            (Model, Between("'model_path': '", '\'')),
            (TensorParallelSize, Number("'tp_size': ", ",")),
            (PipelineParallelSize, With(|rest| above_one(rest, "'pp_size': "))),
            (DataParallelSize, With(|rest| above_one(rest, "'dp_size': "))),
            (Settings, Made(arguments::serving)),
            (NodeRank, NamedWith(node_rank, "'dist_init_addr': '", '\'')),
        ],
    ),
    (
        "server_args=",
        &[
            (Launch, Nothing),
            (Model, Between("model_path='", '\'')),
            (TensorParallelSize, Number(" tp_size=", ",")),
            (PipelineParallelSize, With(|rest| above_one(rest, " pp_size="))),
            (DataParallelSize, With(|rest| above_one(rest, " dp_size="))),
            (Settings, Made(|rest| arguments::serving(rest.split_once('(')?.1))),
            (NodeRank, NamedWith(node_rank, " dist_init_addr='", '\'')),
        ],
    ),
    ("Load weight begin.", &[(LoadStart, Nothing)]),
    // Older releases give no figure, and the time since the line before then stands in.
    ("Load weight end.", &[(WeightsLoad, AnyNumber("elapsed=", "s"))]),
    ("KV Cache is allocated.", &[(KvPoolTokens, Number("#tokens: ", ","))]),
    ("Capture ", &[(GraphCapture, With(capture_seconds))]),
    ("max_total_num_tokens=", &[(KvCacheTokens, Number("", ",")), (ContextTokens, Number("context_len=", ","))]),
    (
        "Engine startup timings (s): ",
        &[(WeightsLoadSummary, Number("load_weight=", ",")), (GraphCaptureSummary, With(summed_graphs))],
    ),
    ("launch_server.py: error: ", &[(FailedStart, Nothing)]),
    ("sglang serve: error: ", &[(FailedStart, Nothing)]),
    ("The server is fired up and ready to roll", &[(WarmedUp, Nothing)]),
];

const FAILURES: &[(&str, Cause)] = &[
    ("Not enough memory. Please try to increase", Cause::NoKvCacheMemory),
    ("Loaded weights leave no GPU memory", Cause::NoKvCacheMemory),
    ("Capture cuda graph failed", Cause::GraphCaptureFailed),
    ("Scheduler hit an exception", Cause::EngineDied),
    ("Received sigquit from a child process", Cause::EngineDied),
];

/// `[2026-08-01 23:37:50 DP1 TP6]`. Only lines that it passes on, such as uvicorn's, have a level.
fn header<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    rest.eat("[")?;
    let stamp = Stamp::Local(rest.date_time()?);
    let process = match rest.until(b']')?.trim() {
        "" => None,
        ranks => Some(ranks),
    };
    rest.skip_spaces();
    Some(Header { stamp: Some(stamp), level: rest.attempt(Level::read), process })
}

fn above_one(arguments: &str, name: &str) -> Option<f64> {
    number_after(arguments, name, ",").filter(|&size| size > 1.0)
}

fn node_rank(arguments: &str) -> Option<f64> {
    let argument = |name: &str| {
        number_after(arguments, &format!(" {name}="), "").or(number_after(arguments, &format!("'{name}': "), ""))
    };
    if argument("nnodes")? > 1.0 { argument("node_rank") } else { None }
}

/// `cuda graph end. Time elapsed: 5.2 s` or `target prefill CUDA graph end. elapsed=216.19 s`.
fn capture_seconds(rest: &str) -> Option<f64> {
    let (_, rest) = rest.split_once("graph end.")?;
    number_after(rest, "elapsed=", "s").or_else(|| number_after(rest, "elapsed: ", "s"))
}

/// `cuda_graph={prefill=1.5, decode=3.0}`.
fn summed_graphs(rest: &str) -> Option<f64> {
    let mut total = 0.0;
    for kind in between(rest, "cuda_graph={", '}')?.split(',') {
        total += kind.rsplit(['=', ':']).next()?.trim().parse::<f64>().ok()?;
    }
    Some(total)
}

fn load_report<'a>(message: &'a str, process: Option<&'a str>) -> Option<LoadReport<'a>> {
    let mut rest = Cursor(message);
    let kind = if rest.skip("Prefill batch") {
        "prefill"
    } else {
        rest.eat("Decode batch")?;
        "decode"
    };
    rest.take_while(|byte| byte != b'#');
    let mut report = LoadReport { engine_rank: process, kind, ..LoadReport::default() };
    for number in KeyedNumbers(rest.0) {
        match number.key {
            "input throughput (token/s)" => report.prompt_tok_s = Some(number.value),
            "gen throughput (token/s)" => report.decode_tok_s = Some(number.value),
            "#running-req" => report.running = number.count(),
            "#queue-req" => report.waiting = number.count(),
            // The others never end a whole line.
            _ if number.is_last() => {}
            "#new-token" => report.new_tokens = number.count(),
            "#cached-token" => report.cached_tokens = number.count(),
            "token usage" | "full token usage" | "swa token usage" => {
                report.kv_cache_usage = Some(number.value.max(report.kv_cache_usage.unwrap_or(number.value)));
            }
            _ => {}
        }
    }
    Some(report)
}

/// It loads its weights, with any download, and then captures graphs. Newer releases sum both up on one line too.
fn phases(steps: &Steps) -> Phases {
    let weights_load_s = steps.slowest_rank(WeightsLoad).or(steps.largest(WeightsLoadSummary));
    let graph_capture_s = steps.slowest_rank(GraphCapture).or(steps.largest(GraphCaptureSummary));
    let missing = if weights_load_s.is_none() { vec!["weights_load_s"] } else { Vec::new() };
    Phases {
        weights_load_s,
        model_load_s: weights_load_s,
        graph_capture_s,
        warmup_s: graph_capture_s,
        kv_cache_tokens: steps.smallest(KvCacheTokens).or(steps.largest(KvPoolTokens)),
        missing,
        ..Phases::default()
    }
}
