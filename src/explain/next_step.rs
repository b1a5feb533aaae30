//! The experiment that a diagnosis calls for, in the engine's own flags.

use super::Explained;
use super::verdict::is_at_its_limit;
use crate::gold::diagnosis::table::Bottleneck;
use crate::plan::words;

struct Flags {
    running: &'static str,
    cache: &'static str,
    prefill: &'static str,
    /// What makes it serve `/metrics`, if it does not by itself.
    metrics: Option<&'static str>,
    port: u16,
}

fn flags(engine: &str) -> Option<Flags> {
    let (running, cache, prefill, metrics, port) = match engine {
        "vllm" => ("--max-num-seqs", "--gpu-memory-utilization", "--max-num-batched-tokens", None, 8000),
        "sglang" => (
            "--max-running-requests",
            "--mem-fraction-static",
            "--chunked-prefill-size",
            Some("--enable-metrics"),
            30000,
        ),
        "llamacpp" => ("--parallel", "--ctx-size", "--ubatch-size", Some("--metrics"), 8080),
        "tgi" => ("--max-batch-size", "--cuda-memory-fraction", "--max-batch-prefill-tokens", None, 3000),
        _ => return None,
    };
    Some(Flags { running, cache, prefill, metrics, port })
}

pub fn next_experiment(explained: &Explained) -> String {
    let (row, flags) = (&explained.diagnosis, flags(explained.engine()));
    let flag =
        |of: fn(&Flags) -> &'static str| flags.as_ref().map(|flags| format!(" ({})", of(flags))).unwrap_or_default();
    let (running, cache, prefill) =
        (flag(|flags| flags.running), flag(|flags| flags.cache), flag(|flags| flags.prefill));
    let lighter = match (explained.run.max_concurrency, explained.run.requests_per_s) {
        (Some(_), _) => "fewer clients".to_owned(),
        (None, Some(rate)) => format!("a steady rate below the {} requests/s that it achieved", words::rate(rate)),
        (None, None) => "a lower rate".to_owned(),
    };
    match row.bottleneck {
        Bottleneck::Queueing if is_at_its_limit(row) || row.running_max == Some(1) => format!(
            "Let the server run more requests at once{running}, and repeat this load. If throughput does not rise, it needs another replica."
        ),
        Bottleneck::Queueing => format!(
            "Repeat it with {lighter}, to see the latency without a queue. To serve this load, let each step take more prompt \
             tokens{prefill} or more requests{running}, or add a replica."
        ),
        Bottleneck::KvCache => format!(
            "Give the KV cache more room, with more memory{cache}, a quantised cache or more GPUs, and repeat this load. Or repeat it with {lighter}."
        ),
        Bottleneck::Prefill => format!(
            "Repeat it with more prompt tokens in each step{prefill}, or with more GPUs. If the prompts share a start, turn on prefix caching."
        ),
        Bottleneck::Decode => format!(
            "Repeat it with {lighter}, to see what the load costs each reply. For faster tokens at this load, try more or faster \
             hardware, weights of fewer bits, or speculative decoding."
        ),
        Bottleneck::Client => {
            "Run the harness on the server's own machine, with no proxy between them, and watch its CPU. \
                               If the gap stays, split the load over several client processes."
                .into()
        }
        Bottleneck::None => "Double the load, to find where this system stops keeping up.".into(),
        Bottleneck::Unknown if explained.run.is_offline => "Serve the model, and load-test the server.".into(),
        Bottleneck::Unknown if row.queue_s().is_some() => {
            "Repeat it with streaming on, so that the first token is timed.".into()
        }
        Bottleneck::Unknown => what_to_collect(flags.as_ref()),
    }
}

fn what_to_collect(flags: Option<&Flags>) -> String {
    let metrics =
        flags.and_then(|flags| flags.metrics).map(|flag| format!(" (start it with {flag})")).unwrap_or_default();
    let port = flags.map_or(8000, |flags| flags.port);
    format!(
        "Repeat it while the server's metrics{metrics} and its GPUs are recorded, with `benchlake scrape \
         http://localhost:{port}/metrics --every 1s --results FOLDER -- YOUR_HARNESS`. Or save /metrics before and after the \
         run as before.prom and after.prom, beside the result, with the server's log."
    )
}
