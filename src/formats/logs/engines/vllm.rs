//! vLLM, and the script that starts it on a Runpod worker.

use crate::formats::logs::arguments;
use crate::formats::logs::cursor::Cursor;
use crate::formats::logs::engine::{Engine, Layout, Phases};
use crate::formats::logs::event::Event::{self, *};
use crate::formats::logs::failure::Cause;
use crate::formats::logs::header::{Header, Level};
use crate::formats::logs::load_report::{KeyedNumbers, LoadReport};
use crate::formats::logs::stamp::Stamp;
use crate::formats::logs::steps::Steps;
use crate::formats::logs::wording::Take::{self, *};
use crate::formats::logs::wording::{Wording, number_after};

pub const ENGINE: Engine = Engine {
    name: "vllm",
    layouts: &[Layout { read: header, is_distinctive: true }, Layout { read: wrapper_header, is_distinctive: false }],
    processes: &["APIServer", "EngineCore", "VllmWorker", "Worker_"],
    trim_message: without_qualifier,
    wordings: WORDINGS,
    failures: FAILURES,
    start_frames: &[
        ("vllm/engine/arg_utils.py", ""),
        ("vllm/entrypoints/cli/serve.py", "subparser_init"),
        ("vllm/entrypoints/cli/serve.py", "validate"),
        ("vllm/entrypoints/cli/serve.py", "<module>"),
        ("vllm/entrypoints/cli/__init__.py", "<module>"),
        ("vllm/entrypoints/openai/cli_args.py", ""),
    ],
    request_dumps: &["Received request", "Generated response"],
    report_starts: &["Engine 0", "Avg prompt throughput: "],
    load_report,
    graph_mode,
    ready: ApiReady,
    phases,
    has_runpod_worker: true,
    ..Engine::PLAIN
};

/// The default, for a log that does not show its own.
const TOKENS_PER_BLOCK: f64 = 16.0;
/// Concurrency is logged with two decimals.
const CONCURRENCY_ROUNDING: f64 = 0.005;
/// It also counts whole blocks for each request, which a short context can leave this share short of the cache's size.
const BLOCK_ROUNDING_SHARE: f64 = 0.05;
const WRAPPER_LAUNCH: &str = "Starting vLLM: ";
const WRAPPER_READY: &str = "vLLM is healthy";

const ENGINE_MODEL: (Event, Take) = (Model, Between(" model='", '\''));
const ENGINE_RANKS: (Event, Take) = (TensorParallelSize, Number(" tensor_parallel_size=", ","));
const ENGINE_STAGES: (Event, Take) = (PipelineParallelSize, Number(" pipeline_parallel_size=", ","));
const ENGINE_COPIES: (Event, Take) = (DataParallelSize, Number(" data_parallel_size=", ","));
const SETTINGS: (Event, Take) = (Settings, Made(arguments::serving));
const V1_ENGINE: &[(Event, Take)] =
    &[(EngineInit, Constant(1.0, "(", ')')), ENGINE_MODEL, ENGINE_RANKS, ENGINE_STAGES, ENGINE_COPIES];
const V0_ENGINE: &[(Event, Take)] = &[(EngineInit, Constant(0.0, "(", ')')), ENGINE_MODEL, ENGINE_RANKS, ENGINE_STAGES];
const CONTEXT: (Event, Take) = (ContextTokens, Number("concurrency for ", "tokens"));
const CONCURRENCY: (Event, Take) = (MaxConcurrency, Number("per request: ", "x"));
const KV_SIZE: &[(Event, Take)] = &[(KvCacheTokens, Number("", "tokens")), CONTEXT, CONCURRENCY];
const KV_BLOCKS: &[(Event, Take)] = &[(KvCacheBlocks, Number("", ","))];
const MODEL_LOAD: &[(Event, Take)] = &[(ModelMemory, Number("", "G")), (ModelLoad, Number(" and ", "s"))];
const COMPILE: &[(Event, Take)] = &[(Compile, Number("", "s"))];

const WORDINGS: &[Wording] = &[
    (
        WRAPPER_LAUNCH,
        &[
            (WrapperLaunch, Nothing),
            (Model, Between(" --model ", ' ')),
            (TensorParallelSize, Number(" --tensor-parallel-size ", "")),
        ],
    ),
    ("vLLM API server version ", &[(Launch, Named("", ' '))]),
    ("vLLM server version ", &[(Launch, Named("", ',')), (Model, Between("serving model ", ' '))]),
    // Two rows of the logo.
    ("▄", &[(Launch, Between(" version ", ' '))]),
    ("█", &[(Model, Between(" model ", ' '))]),
    ("args: Namespace(", &[(Arguments, Nothing), ENGINE_MODEL, ENGINE_RANKS, SETTINGS]),
    (
        "non-default args: {",
        &[
            (Arguments, Nothing),
            (Model, Between("'model': '", '\'')),
            (TensorParallelSize, Number("'tensor_parallel_size': ", "")),
            (PipelineParallelSize, Number("'pipeline_parallel_size': ", "")),
            (DataParallelSize, Number("'data_parallel_size': ", "")),
            (NodeRank, NamedWith(node_rank, "'master_addr': '", '\'')),
            SETTINGS,
        ],
    ),
    ("Launching ", &[(NodeRank, When(" headless "))]),
    ("Initializing a V1 LLM engine", V1_ENGINE),
    ("Initializing a V0 LLM engine", V0_ENGINE),
    ("Initializing an LLM engine", V0_ENGINE),
    ("Starting to load model ", &[(LoadStart, Named("", ' '))]),
    ("Loading model from scratch", &[(LoadStart, Nothing)]),
    ("Time spent downloading weights for ", &[(WeightsDownload, Number(": ", "s"))]),
    ("Loading weights took ", &[(WeightsLoad, Number("", "s"))]),
    ("Loading model weights took ", MODEL_LOAD),
    ("Model loading took ", MODEL_LOAD),
    ("Directly load ", &[(CompileCacheHit, Nothing)]),
    ("Compiling a graph for ", &[(CompileCacheMiss, Nothing)]),
    ("torch.compile took ", COMPILE),
    ("torch.compile takes ", COMPILE),
    ("torch.compile and initial profiling/warmup run together took ", COMPILE),
    ("Free memory on device ", &[(GpuMemory, Number("/", "GiB"))]),
    ("ValueError: Free memory on device ", &[(GpuMemory, Number("/", "GiB"))]),
    ("the current vLLM instance can use total_gpu_memory (", &[(GpuMemory, Number("", "GiB"))]),
    ("Memory profiling results: ", &[(GpuMemory, Number("total_gpu_memory=", "GiB"))]),
    ("Available KV cache memory: ", &[(KvCacheMemory, Number("", "GiB"))]),
    ("# GPU blocks: ", KV_BLOCKS),
    ("# CUDA blocks: ", KV_BLOCKS),
    ("# cuda blocks: ", KV_BLOCKS),
    ("KV cache size: ", KV_SIZE),
    ("Maximum ", &[CONTEXT, CONCURRENCY]),
    ("Graph capturing finished in ", &[(GraphCapture, Number("", "s"))]),
    ("init engine (", &[(InitEngine, Number(" took ", "s")), (InitEngineCompile, Number("(compilation: ", "s"))]),
    ("Starting vLLM API server ", &[(Listening, Nothing)]),
    ("Starting vLLM server on ", &[(Listening, Nothing)]),
    ("Available routes are:", &[(Listening, Nothing)]),
    ("Shutting down FastAPI HTTP server", &[(Serving, Nothing)]),
    ("vllm serve: error: ", &[(FailedStart, Nothing)]),
    ("api_server.py: error: ", &[(FailedStart, Nothing)]),
    (WRAPPER_READY, &[(WrapperReady, Nothing)]),
];

const FAILURES: &[(&str, Cause)] = &[
    ("not enough GPU memory", Cause::OutOfMemory),
    ("on startup is less than", Cause::GpuInUse),
    ("No available memory for the cache blocks", Cause::NoKvCacheMemory),
    ("is larger than the maximum number of tokens that can be stored in KV cache", Cause::ContextTooLong),
    ("To serve at least one request with the model", Cause::ContextTooLong),
    ("Engine process failed to start", Cause::FailedToStart),
    ("EngineCore failed to start", Cause::FailedToStart),
    ("WorkerProc failed to start", Cause::FailedToStart),
    ("Engine core initialization failed", Cause::FailedToStart),
    ("EngineCore encountered a fatal error", Cause::EngineDied),
    ("died unexpectedly", Cause::EngineDied),
];

/// `INFO 09-23 17:42:58 [file.py:430]`; older releases lack the first bracket.
fn header<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    let level = Level::read(rest)?;
    let stamp = rest.month_day_stamp()?;
    rest.eat(" ")?;
    rest.take_while(|byte| byte != b']' && byte != b' ');
    rest.eat("]")?;
    Some(Header { stamp: Some(stamp), level: Some(level), process: None })
}

/// `2026-09-23 17:41:40,660 INFO root:`. Many programs log so, and only the wrapper's clock is known to be in UTC.
fn wrapper_header<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    let stamp = Stamp::Utc(rest.date_time()?);
    rest.eat(" ")?;
    let level = Level::read(rest)?;
    rest.eat("root: ")?;
    if !rest.0.starts_with(WRAPPER_LAUNCH) && !rest.0.starts_with(WRAPPER_READY) {
        return None;
    }
    Some(Header { stamp: Some(stamp), level: Some(level), process: None })
}

/// Without the `[tag] ` of a compile line, or the device of `GPU KV cache size`.
fn without_qualifier(message: &str) -> &str {
    let mut rest = Cursor(message);
    if rest.skip("[") && rest.until(b']').is_some() {
        return rest.0.trim_start();
    }
    rest.take_while(|byte| byte.is_ascii_alphabetic());
    if rest.skip(" ") && rest.0.starts_with("KV cache size: ") { rest.0 } else { message }
}

/// The arguments leave out a rank of 0, which is the default.
fn node_rank(arguments: &str) -> Option<f64> {
    let argument = |name: &str| number_after(arguments, &format!("'{name}': "), "");
    if argument("nnodes") > Some(1.0) {
        return argument("node_rank").or(Some(0.0));
    }
    if argument("data_parallel_size") > Some(1.0) {
        return argument("data_parallel_start_rank").or(argument("data_parallel_rank")).or(Some(0.0));
    }
    None
}

fn load_report<'a>(message: &'a str, _process: Option<&'a str>) -> Option<LoadReport<'a>> {
    let mut rest = Cursor(message);
    let engine_rank = rest.attempt(engine_number);
    rest.skip_spaces();
    if !rest.0.starts_with("Avg prompt throughput: ") {
        return None;
    }
    let mut report = LoadReport { engine_rank, kind: "interval", ..LoadReport::default() };
    for number in KeyedNumbers(rest.0) {
        match number.key {
            // Each figure ends with a unit, so one without it was cut off.
            _ if number.is_last() => {}
            "Avg prompt throughput" => report.prompt_tok_s = Some(number.value),
            "Avg generation throughput" => report.decode_tok_s = Some(number.value),
            "Running" => report.running = number.count(),
            "Waiting" | "Pending" => report.waiting = number.count(),
            "Preemptions" => report.preemptions = number.count(),
            "GPU KV cache usage" => report.kv_cache_usage = number.share(),
            "Prefix cache hit rate" => report.prefix_cache_hit_rate = number.share(),
            _ => {}
        }
    }
    Some(report)
}

/// `Engine 000:`, or a data-parallel server's `4 Engines Aggregated:`.
fn engine_number<'a>(rest: &mut Cursor<'a>) -> Option<&'a str> {
    if rest.skip("Engine ") {
        return rest.until(b':');
    }
    rest.take_while(|byte| byte.is_ascii_digit());
    rest.eat(" Engines Aggregated:")?;
    Some("all")
}

fn graph_mode(progress: &str) -> Option<&'static str> {
    let (_, rest) = progress.split_once("Capturing CUDA graphs (")?;
    let (written, _) = rest.split_once(')')?;
    ["FULL", "PIECEWISE"].into_iter().find(|mode| *mode == written)
}

/// Loading the model holds the download and the weights; initialising the engine holds compiling and graph capture.
fn phases(steps: &Steps) -> Phases {
    let compile_s = steps.slowest_rank(Compile).or(steps.largest(InitEngineCompile));
    let compile_cache_hit = if steps.has(CompileCacheMiss) {
        Some(false)
    } else if steps.has(CompileCacheHit) {
        Some(true)
    } else {
        compile_s.and(Some(false))
    };
    Phases {
        weights_download_s: steps.slowest_rank(WeightsDownload),
        weights_load_s: steps.slowest_rank(WeightsLoad),
        model_load_s: steps.slowest_rank(ModelLoad),
        compile_s,
        compile_cache_hit,
        graph_capture_s: steps.slowest_rank(GraphCapture),
        init_engine_s: steps.largest(InitEngine),
        warmup_s: steps.largest(InitEngine),
        kv_cache_tokens: kv_cache_tokens(steps),
        missing: missing(steps, compile_s),
    }
}

/// An eager engine neither compiles nor captures graphs, so those two count only if the log shows them begin.
fn missing(steps: &Steps, compile_s: Option<f64>) -> Vec<&'static str> {
    let mut missing = Vec::new();
    if steps.is_at_least(0, 8) && !steps.has(WeightsLoad) {
        missing.push("weights_load_s");
    }
    if steps.is_at_least(0, 8) && !steps.has(ModelLoad) {
        missing.push("model_load_s");
    }
    if steps.has(CompileCacheMiss) && compile_s.is_none() {
        missing.push("compile_s");
    }
    if steps.has(GraphMode) && !steps.has(GraphCapture) {
        missing.push("graph_capture_s");
    }
    if steps.is_at_least(0, 7) && !steps.has(InitEngine) {
        missing.push("init_engine_s");
    }
    missing
}

fn kv_cache_tokens(steps: &Steps) -> Option<f64> {
    let context = steps.largest(ContextTokens);
    let in_full_requests = steps.smallest(MaxConcurrency).zip(context).map(|(requests, tokens)| requests * tokens);
    if let Some(logged) = steps.smallest(KvCacheTokens) {
        // Before 0.20, the size of a model with several kinds of layer is wrong, and its concurrency right.
        let (Some(implied), Some(context)) = (in_full_requests, context) else { return Some(logged) };
        let rounding = context * CONCURRENCY_ROUNDING + logged * BLOCK_ROUNDING_SHARE;
        return Some(if (implied - logged).abs() > rounding { implied.round() } else { logged });
    }
    let blocks = steps.smallest(KvCacheBlocks)?;
    match in_full_requests.map(|tokens| (tokens / blocks).round()) {
        Some(block_size) if block_size.is_finite() && block_size >= 1.0 => Some(blocks * block_size),
        _ => Some(blocks * TOKENS_PER_BLOCK),
    }
}
