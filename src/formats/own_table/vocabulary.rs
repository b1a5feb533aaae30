//! The names of columns that follow no pattern.

use super::meaning::{Doubt, Foreign, Meaning, Moment, Quantity};

/// Names, which commas part, and their meaning. Order and spelling within a name are free: see `words.rs`.
pub fn known_names() -> Vec<(&'static str, Meaning)> {
    use Quantity::*;
    let tag = |key: &str| Meaning::Tag(key.into());
    vec![
        (
            "requests/s, request throughput, request throughput (req/s), throughput (req/s), throughput rps, \
             request throughput rps, achieved rps, achieved rate, achieved request rate, achieved req/s, \
             completed rps, completed req/s, mean request throughput, request throughput/s",
            Meaning::of(RequestsPerS),
        ),
        (
            "requests/min, completed requests/min, count completed requests/min",
            Meaning::Number(RequestsPerS, 1.0 / 60.0),
        ),
        ("speed, output speed, token speed", Meaning::Unclear(Doubt::Throughput)),
        ("sent/s", Meaning::of(SentPerS)),
        ("rps, mean rps", Meaning::Unclear(Doubt::RequestRate)),
        (
            "rate, request rate, target rate, target request rate, target rps, rate rps, request rate rps, \
             request rate (req/s), rate (req/s), target req/s, traffic request rate, request rate configured rps, \
             target load rps, target rate rps, load rps",
            Meaning::of(RequestRate),
        ),
        (
            "concurrency, max concurrency, concurrent requests, max concurrent requests, max request concurrency, \
             request concurrency, concurrent users, users, virtual users, parallel, parallel requests, c, \
             concurrency level, target concurrency, client concurrency, concurrency limit",
            Meaning::of(Concurrency),
        ),
        ("requests, total requests, sent, requests sent, requests started, requests attempted", Meaning::of(Sent)),
        ("completed, completed requests, total completed, total completed requests", Meaning::of(Completed)),
        ("failed, failed requests, total failed, total failed requests", Meaning::of(Failed)),
        ("failed share, failed fraction, failed ratio", Meaning::of(FailedShare)),
        ("failed %, failed rate %", Meaning::Number(FailedShare, 0.01)),
        ("failed rate, request failed rate", Meaning::Unclear(Doubt::FailedShare)),
        ("completed share, completed fraction, completed ratio", Meaning::of(CompletedShare)),
        ("completed %, completed rate %", Meaning::Number(CompletedShare, 0.01)),
        ("completed rate, request completed rate", Meaning::Unclear(Doubt::CompletedShare)),
        ("total input tokens, total input, input tokens sum", Meaning::of(PromptTokens)),
        ("total output tokens, total output, output tokens sum", Meaning::of(OutputTokens)),
        ("input tokens", Meaning::Unclear(Doubt::PromptTokens)),
        ("output tokens", Meaning::Unclear(Doubt::OutputTokens)),
        (
            "mean input tokens, mean input length, mean isl, input tokens per request, mean input tokens per request, \
             mean input sequence length",
            Meaning::of(PromptMean),
        ),
        (
            "mean output tokens, mean output length, mean osl, output tokens per request, \
             mean output tokens per request, mean output sequence length",
            Meaning::of(OutputMean),
        ),
        (
            "input length, isl, random input length, input sequence length, input token length, target input tokens, \
             target input length, planned input tokens, input size",
            Meaning::of(PromptLength),
        ),
        (
            "output length, osl, random output length, output sequence length, output token length, max tokens, \
             max new tokens, max output tokens, max output length, target output tokens, target output length, \
             planned output tokens, output size",
            Meaning::of(OutputLength),
        ),
        ("seed, random seed", Meaning::of(Seed)),
        ("model, model id, model name, served model, served model name, model path, llm", Meaning::Model),
        ("dataset, dataset name", Meaning::Dataset),
        ("start, start at, start time, start timestamp, start date", Meaning::Time(Moment::Start)),
        ("end, end at, end time, end timestamp, finished at", Meaning::Time(Moment::End)),
        (
            "date, time, timestamp, time stamp, datetime, date time, ts, created, created at, run date, run at, \
             run time, run timestamp, test date, generated at, recorded at, when, day",
            Meaning::Time(Moment::Unsaid),
        ),
        ("status, run status, state, outcome", Meaning::Status),
        (
            "run id, id, job id, test id, experiment id, run name, file, filename, file name, source file, result file, \
             result filename, json file, log, log file, path, result path, result dir, output dir, output file",
            Meaning::RunName,
        ),
        ("commit, git commit, commit sha, commit hash, commit id, git sha, git hash, sha, git rev", tag("commit")),
        ("engine, engine name, framework, serving engine, inference engine, serving framework", tag("engine")),
        ("rep, repeat, repetition, trial, iteration, iter, run number, round, attempt, repeat index", tag("rep")),
        ("usd/hr, price usd/hr, cost usd/hr, pod usd/hr, instance usd/hr, hourly usd", tag("price_per_hr_usd")),
        ("usd/gpu hr, price usd/gpu hr, cost usd/gpu hr", tag("price_per_gpu_hr_usd")),
        (
            "request id, request index, request idx, prompt id, prompt index, prompt idx, prompt, prompt text, \
             response, generated text, finish reason, status code, sample id",
            Meaning::Foreign(Foreign::Request),
        ),
        (
            "loss, train loss, training loss, eval loss, val loss, lr, learning rate, grad norm, global step",
            Meaning::Foreign(Foreign::TrainingStep),
        ),
        (
            "window, window start, window start s, window end, window end s, interval, interval start, bucket, tick, \
             t, t s, second",
            Meaning::Foreign(Foreign::Interval),
        ),
        ("running, waiting, requests running, requests waiting", Meaning::Foreign(Foreign::Gauge)),
        ("index, idx, row, #, no, unnamed 0, run index, source line", Meaning::RowNumber),
        (
            "tokenizer, tokenizer id, endpoint type, uuid, schema version, tokens, total tokens, system id, harness, \
             source sha 256, requests sha 256, requests file, identified by, percentile method, model family, tags, \
             is unbounded, is zone assumed, is pace per chunk, failures/s, unit, units, n, samples, \
             num samples, num warmup, num warmups, warmup requests, repeats, runs",
            Meaning::Unused,
        ),
    ]
}

/// Settings of a system, which are tags under their own names.
pub const SETTINGS: &str = "system workload gpu gpus gpu_model gpu_name gpu_type gpu_count num_gpus n_gpus hardware \
    engine_version tp tp_size tensor_parallel tensor_parallel_size pp pp_size pipeline_parallel pipeline_parallel_size \
    dp dp_size data_parallel data_parallel_size ep ep_size prefill_workers decode_workers replicas quantization quant \
    precision dtype kv_cache_dtype max_num_seqs max_num_batched_tokens max_model_len max_running_requests \
    max_batch_size gpu_memory_utilization gpu_mem_util mem_fraction_static enable_prefix_caching \
    enable_chunked_prefill enforce_eager attention_backend num_speculative_tokens";
