//! Text Generation Inference: its launcher and its router.

use crate::formats::logs::cursor::Cursor;
use crate::formats::logs::engine::{Engine, Layout, Phases};
use crate::formats::logs::event::Event::*;
use crate::formats::logs::failure::Cause;
use crate::formats::logs::header::{Header, Level};
use crate::formats::logs::steps::Steps;
use crate::formats::logs::wording::Take::*;
use crate::formats::logs::wording::{Wording, number_after};
use crate::stats::round;

pub const ENGINE: Engine = Engine {
    name: "tgi",
    layouts: &[Layout { read: header, is_distinctive: true }],
    is_known_by_layout_alone: true,
    headed_wordings: HEADED_WORDINGS,
    failures: FAILURES,
    phases,
    ..Engine::PLAIN
};

const HEADED_WORDINGS: &[Wording] = &[
    // Older releases give all arguments on this line.
    ("Args {", &[(Launch, Nothing), (Model, Between("model_id: \"", '"'))]),
    ("Sharding model on ", &[(TensorParallelSize, Number("", "processes"))]),
    ("Starting check and download process", &[(DownloadStart, Named("for ", ' '))]),
    ("Starting download process", &[(DownloadStart, Nothing)]),
    ("Successfully downloaded weights", &[(WeightsDownload, Nothing)]),
    ("Starting shard", &[(LoadStart, Nothing), (TensorParallelSize, With(shards_so_far))]),
    ("Shard ready in ", &[(WeightsLoad, AnyNumber("", "s"))]),
    ("Warming up model", &[(WarmupStart, Nothing)]),
    ("Setting max batch total tokens to ", &[(Warmup, Nothing), (KvCacheTokens, Number("", ""))]),
    ("Maximum total tokens defaulted to ", &[(ContextTokens, Number("", ""))]),
    ("Serving revision ", &[(Model, Between(" of model ", ' '))]),
    ("Connected", &[(ApiReady, Nothing)]),
    ("Shutting down shards", &[(Stop, Nothing)]),
];

const FAILURES: &[(&str, Cause)] = &[
    ("You need to decrease `--max-batch-prefill-tokens`", Cause::OutOfMemory),
    ("Error: ShardCannotStart", Cause::FailedToStart),
    ("Error: DownloadError", Cause::FailedToStart),
    ("Shard 0 failed to start", Cause::FailedToStart),
    ("Webserver Crashed", Cause::EngineDied),
    ("Shard 0 crashed", Cause::EngineDied),
];

/// `INFO shard-manager: text_generation_launcher: ` or `INFO text_generation_router: src/main.rs:168: `. The time
/// before it looks like a collector's, and has been taken as one.
fn header<'a>(rest: &mut Cursor<'a>) -> Option<Header<'a>> {
    rest.skip_spaces();
    let level = Level::read(rest)?;
    let _span = rest.skip("download: ") || rest.skip("shard-manager: ");
    rest.eat("text_generation_")?;
    if !rest.skip("launcher") {
        rest.eat("router")?;
    }
    rest.take_while(|byte| byte != b' ');
    rest.attempt(source_line);
    Some(Header { level: Some(level), ..Header::default() })
}

fn source_line(rest: &mut Cursor) -> Option<()> {
    rest.eat(" ")?;
    if rest.take_while(|byte| byte != b' ').contains(".rs:") { Some(()) } else { None }
}

/// A server of one shard says nothing else of their number.
fn shards_so_far(rest: &str) -> Option<f64> {
    Some(number_after(rest, "rank=", "")? + 1.0)
}

/// It downloads, starts its shards side by side, and then warms up.
fn phases(steps: &Steps) -> Phases {
    let (weights_download_s, weights_load_s) = (steps.largest(WeightsDownload), steps.largest(WeightsLoad));
    Phases {
        weights_download_s,
        weights_load_s,
        model_load_s: weights_download_s.zip(weights_load_s).map(|(download, load)| round(download + load, 6)),
        warmup_s: steps.largest(Warmup),
        kv_cache_tokens: steps.smallest(KvCacheTokens),
        ..Phases::default()
    }
}
