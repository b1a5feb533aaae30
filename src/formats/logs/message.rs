//! The wording of vLLM, SGLang and the Runpod worker.

use std::borrow::Cow;

use serde::Deserialize;

use super::event::Event;
use super::failure;
use super::record::{Logger, Record};
use super::stamp::Cursor;

pub const VLLM: &str = "vllm";
pub const SGLANG: &str = "sglang";

/// One thing that a message tells. A message may tell several.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fact<'a> {
    pub event: Event,
    pub engine: Option<&'static str>,
    pub value: Option<f64>,
    pub detail: Option<&'a str>,
}

/// What to take from the rest of a message. Both ends are asked for, so that a line that is cut gives nothing.
#[derive(Clone, Copy)]
enum Take {
    Nothing,
    Constant(f64),
    /// The number after the first text, if the second follows it.
    Number(&'static str, &'static str),
    /// The text between these two. The end of the message counts as a space.
    Between(&'static str, char),
    /// As `Between`, but the event counts without it.
    Named(&'static str, char),
    With(fn(&str) -> Option<f64>),
}

use Event::*;
use Take::*;

/// How a message starts, and what it then tells.
type Wording = (&'static str, &'static [(Event, Take)]);

const ENGINE_MODEL: (Event, Take) = (Model, Between(" model='", '\''));
const ENGINE_RANKS: (Event, Take) = (TensorParallelSize, Number(" tensor_parallel_size=", ","));
const CONTEXT: (Event, Take) = (ContextTokens, Number("concurrency for ", "tokens"));
const CONCURRENCY: (Event, Take) = (MaxConcurrency, Number("per request: ", "x"));
const KV_SIZE: &[(Event, Take)] = &[(KvCacheTokens, Number("", "tokens")), CONTEXT, CONCURRENCY];
const KV_BLOCKS: &[(Event, Take)] = &[(KvCacheBlocks, Number("", ","))];
const MODEL_LOAD: &[(Event, Take)] = &[(ModelMemory, Number("", "G")), (ModelLoad, Number(" and ", "s"))];
const COMPILE: &[(Event, Take)] = &[(Compile, Number("", "s"))];

const VLLM_WORDINGS: &[Wording] = &[
    (
        "Starting vLLM: ",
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
    ("args: Namespace(", &[(Arguments, Nothing), ENGINE_MODEL, ENGINE_RANKS]),
    (
        "non-default args: ",
        &[
            (Arguments, Nothing),
            (Model, Between("'model': '", '\'')),
            (TensorParallelSize, Number("'tensor_parallel_size': ", "")),
        ],
    ),
    ("Initializing a V1 LLM engine", &[(EngineInit, Constant(1.0)), ENGINE_MODEL, ENGINE_RANKS]),
    ("Initializing a V0 LLM engine", &[(EngineInit, Constant(0.0)), ENGINE_MODEL, ENGINE_RANKS]),
    ("Initializing an LLM engine", &[(EngineInit, Constant(0.0)), ENGINE_MODEL, ENGINE_RANKS]),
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
    ("vLLM is healthy", &[(WrapperReady, Nothing)]),
];

const SGLANG_WORDINGS: &[Wording] = &[
    (
        "server_args=",
        &[(Launch, Nothing), (Model, Between("model_path='", '\'')), (TensorParallelSize, Number(" tp_size=", ","))],
    ),
    ("Load weight begin.", &[(LoadStart, Nothing)]),
    ("Load weight end.", &[(WeightsLoad, Number("elapsed=", "s"))]),
    ("KV Cache is allocated.", &[(KvPoolTokens, Number("#tokens: ", ","))]),
    ("Capture ", &[(GraphCapture, With(sglang_capture_seconds))]),
    ("max_total_num_tokens=", &[(KvCacheTokens, Number("", ",")), (ContextTokens, Number("context_len=", ","))]),
    (
        "Engine startup timings (s): ",
        &[(WeightsLoadSummary, Number("load_weight=", ",")), (GraphCaptureSummary, With(sglang_summed_graphs))],
    ),
    ("The server is fired up and ready to roll", &[(WarmedUp, Nothing)]),
];

const OTHER_WORDINGS: &[Wording] = &[
    ("Application startup complete", &[(ApiReady, Nothing)]),
    ("--- Starting Serverless Worker", &[(SdkStart, Named("Version ", ' '))]),
    ("Jobs in queue", &[(JobQueued, Nothing)]),
    ("Finished.", &[(JobFinished, Nothing)]),
    ("error creating container", &[(ContainerError, Nothing)]),
    ("Received signal 15", &[(Stop, Nothing)]),
    ("SIGTERM received", &[(Stop, Nothing)]),
];

/// These quote what users sent, and SGLang logs them with no level.
const REQUEST_DUMPS: [&str; 3] = ["Received request", "Receive: obj=", "Finish: obj="];

#[derive(Deserialize)]
struct SdkEntry<'a> {
    #[serde(borrow)]
    message: Cow<'a, str>,
}

/// Tells each fact of a record that is not a progress bar or a periodic line.
pub fn read(record: &Record, tell: &mut dyn FnMut(Fact)) {
    let message = record.message;
    if message.starts_with("{\"requestId\"") {
        if let Ok(SdkEntry { message }) = serde_json::from_str(message) {
            tell_wording(OTHER_WORDINGS, None, &message, tell);
        }
        return;
    }
    let logger_engine = (record.logger == Logger::Sglang).then_some(SGLANG);
    if logger_engine.is_none() {
        tell_wording(VLLM_WORDINGS, Some(VLLM), without_qualifier(message), tell);
    }
    tell_wording(SGLANG_WORDINGS, Some(SGLANG), message, tell);
    tell_wording(OTHER_WORDINGS, logger_engine, message, tell);
    if !record.is_routine && !REQUEST_DUMPS.iter().any(|start| message.starts_with(start)) {
        let failure = failure::cause(message).map(|cause| (Failure, cause));
        if let Some((event, detail)) = failure.or_else(|| Some((Exception, failure::exception_class(message)?))) {
            tell(Fact { event, engine: logger_engine, value: None, detail: Some(detail) });
        }
    }
}

/// The kind of graphs that a progress bar says are being captured.
pub fn graph_mode(progress: &str) -> Option<&'static str> {
    let (_, rest) = progress.split_once("Capturing CUDA graphs (")?;
    ["FULL", "PIECEWISE"].into_iter().find(|mode| rest.strip_prefix(mode).is_some_and(|end| end.starts_with(')')))
}

/// Without the `[tag] ` of a compile line, or the device of `GPU KV cache size`.
fn without_qualifier(message: &str) -> &str {
    let mut rest = Cursor(message);
    if rest.eat("[").and_then(|()| rest.until(b']')).is_some() {
        return rest.0.trim_start();
    }
    rest.take_while(|byte| byte.is_ascii_alphabetic());
    rest.0.strip_prefix(' ').filter(|rest| rest.starts_with("KV cache size: ")).unwrap_or(message)
}

fn tell_wording(wordings: &[Wording], engine: Option<&'static str>, message: &str, tell: &mut dyn FnMut(Fact)) {
    let Some((rest, takes)) = wordings.iter().find_map(|(start, takes)| Some((message.strip_prefix(start)?, takes)))
    else {
        return;
    };
    for &(event, take) in *takes {
        let (value, detail) = match take {
            Nothing => (None, None),
            Constant(value) => (Some(value), between(rest, "(", ')')),
            Number(before, unit) => (number_after(rest, before, unit), None),
            Between(before, end) | Named(before, end) => (None, between(rest, before, end)),
            With(read) => (read(rest), None),
        };
        // Older SGLang gives no time for its weights, and the line's own time then stands in.
        let needs_nothing = matches!(take, Nothing | Named(..)) || (event, engine) == (WeightsLoad, Some(SGLANG));
        if needs_nothing || value.is_some() || detail.is_some() {
            tell(Fact { event, engine, value, detail });
        }
    }
}

fn between<'a>(text: &'a str, before: &str, end: char) -> Option<&'a str> {
    let rest = text.split_once(before)?.1.trim_start();
    let found = rest.split_once(end).map(|(found, _)| found).or((end == ' ').then_some(rest))?;
    Some(found.trim_end().trim_end_matches("...")).filter(|found| !found.is_empty())
}

/// A number such as `41,552` or `-0.41`.
fn number_after(text: &str, before: &str, unit: &str) -> Option<f64> {
    let rest = text.split_once(before)?.1;
    let written = Cursor(rest).take_while(|byte| matches!(byte, b'0'..=b'9' | b'.' | b',' | b'-'));
    let written = written.trim_end_matches([',', '.']);
    rest[written.len()..].trim_start().starts_with(unit).then(|| written.replace(',', "").parse().ok()).flatten()
}

/// `cuda graph end. Time elapsed: 5.2 s` or `target prefill CUDA graph end. elapsed=216.19 s`.
fn sglang_capture_seconds(rest: &str) -> Option<f64> {
    let (_, rest) = rest.split_once("graph end.")?;
    number_after(rest, "elapsed=", "s").or_else(|| number_after(rest, "elapsed: ", "s"))
}

/// `cuda_graph={prefill=1.5, decode=3.0}`.
fn sglang_summed_graphs(rest: &str) -> Option<f64> {
    let kinds = between(rest, "cuda_graph={", '}')?.split(',');
    kinds.map(|kind| kind.rsplit(['=', ':']).next()?.trim().parse::<f64>().ok()).sum()
}
