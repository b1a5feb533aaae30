//! The words that people put in the names of their files and folders. All are in lower case.

/// What a word says when a number goes with it, as in `c64`, `tp_2` or `16qps`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Quantity {
    Rate,
    Concurrency,
    Requests,
    PromptLength,
    OutputLength,
    /// Which repeat it is, or how long it ran.
    RunMark,
    /// A setting of the system, with its tag.
    Tag(&'static str),
    /// A setting of the system that has no tag.
    Setting,
}

/// `key` is one or more words, joined with nothing between them.
pub fn quantity(key: &str) -> Option<Quantity> {
    Some(match key {
        "r" | "rr" | "rate" | "qps" | "rps" | "reqrate" | "requestrate" => Quantity::Rate,
        "c" | "cc" | "mc" | "con" | "conc" | "concur" | "concurrent" | "concurrency" | "maxconc" | "maxconcurrency"
        | "u" | "user" | "users" | "client" | "clients" | "streams" => Quantity::Concurrency,
        "n" | "np" | "num" | "req" | "reqs" | "requests" | "prompts" | "numprompts" | "numrequests" => {
            Quantity::Requests
        }
        "i" | "in" | "ip" | "il" | "isl" | "inp" | "input" | "inlen" | "inputlen" | "inputlength" | "inputtokens"
        | "prompt" | "promptlen" | "prompttokens" => Quantity::PromptLength,
        "o" | "out" | "op" | "ol" | "osl" | "gen" | "output" | "outlen" | "outputlen" | "outputlength"
        | "outputtokens" => Quantity::OutputLength,
        "rep" | "repeat" | "repetition" | "run" | "trial" | "iter" | "iteration" | "round" | "attempt" | "try"
        | "retry" | "rerun" | "seed" | "stage" | "night" | "nightly" | "day" | "week" | "build" | "job"
        | "duration" => Quantity::RunMark,
        "tp" | "tpsize" | "tensorparallel" | "tensorparallelsize" => Quantity::Tag("tp"),
        "pp" | "ppsize" | "pipelineparallel" | "pipelineparallelsize" => Quantity::Tag("pp"),
        "dp" | "dpsize" | "dataparallel" | "dataparallelsize" => Quantity::Tag("dp"),
        "ep" | "epsize" => Quantity::Tag("ep"),
        "gpu" | "gpus" | "ngpu" | "ngpus" | "numgpus" | "gpucount" => Quantity::Tag("gpu_count"),
        "mns"
        | "seqs"
        | "maxseqs"
        | "maxnumseqs"
        | "mnbt"
        | "maxnumbatchedtokens"
        | "maxmodellen"
        | "maxbatchsize"
        | "util"
        | "mem"
        | "chunk"
        | "block"
        | "blocksize"
        | "spec"
        | "draft"
        | "mtp"
        | "k"
        | "rank"
        | "lora"
        | "replicas"
        | "nodes"
        | "node"
        | "host"
        | "config"
        | "cfg"
        | "exp"
        | "experiment"
        | "setup"
        | "variant"
        | "option"
        | "case"
        | "scenario"
        | "system"
        | "v"
        | "version" => Quantity::Setting,
        _ => return None,
    })
}

/// Whether a key may also stand behind its number, as in `16qps` or `2048in`.
pub fn may_follow_its_number(key: &str) -> bool {
    is_in("qps rps c conc concurrent concurrency u users clients streams req reqs requests prompts", key)
        || is_in("i in isl input o out osl output tp pp dp gpu gpus", key)
}

/// The tag that a word gives by itself, with its value.
pub fn tag_of(word: &str) -> Option<(&'static str, String)> {
    const GPUS: &str = "a10 a10g a16 a30 a40 a100 a800 a4000 a5000 a6000 b100 b200 b300 gb10 gb200 gb300 gh200 h20 h100 \
        h200 h800 l4 l20 l40 l40s t4 v100 mi210 mi250 mi250x mi300 mi300x mi325x mi350x mi355x gaudi2 gaudi3 \
        rtx3090 rtx4080 rtx4090 rtx5080 rtx5090 rtx6000";
    let engine = match word {
        "vllm" | "sglang" | "tgi" | "lmdeploy" | "ollama" | "llamacpp" => Some(word),
        "sgl" => Some("sglang"),
        "trt" | "trtllm" | "tensorrt" | "tensorrtllm" => Some("trtllm"),
        _ => None,
    };
    if let Some(engine) = engine {
        Some(("engine", engine.into()))
    } else if is_in(GPUS, word) {
        Some(("gpu_model", word.to_uppercase()))
    } else if is_in("fp4 nvfp4 mxfp4 fp8 fp16 bf16 int4 int8 awq gptq w4a16 w8a8 w8a16", word) {
        Some(("quantization", word.into()))
    } else {
        None
    }
}

/// Words that are surely about the system, though they give no tag.
pub fn is_about_hardware(word: &str) -> bool {
    is_in("gpu tpu cpu npu amd nvidia rocm cuda sxm pcie", word)
}

pub fn is_dataset(word: &str) -> bool {
    is_in("sharegpt random sonnet burstgpt synthetic gsm8k mtbench", word)
}

/// Words that people give to workloads. They are taken for that only if the lengths bear it out.
pub fn is_workload_name(word: &str) -> bool {
    is_in(
        "short medium mid long small large tiny huge xl chat chatbot rag code coding summarize summarization summary \
         translation reasoning agent agentic qa balanced prefill decode heavy light context generation",
        word,
    )
}

/// Words that are on results of any system, the harnesses' own file names among them.
pub fn is_filler(word: &str) -> bool {
    is_in(
        "result results res bench benchmark benchmarks benchmarking raw data output outputs out log logs json jsonl \
         csv run runs rerun retry repeat copy artifact artifacts report reports summary profile export aiperf genai perf \
         guidellm llmperf lifecycle metrics individual responses openai completions serve serving sweep nightly len \
         max random tokens",
        word,
    )
}

/// Words for the two sides of a change. Where a tag gives the commit, they only say it again.
pub fn is_version_name(word: &str) -> bool {
    is_in("before after base baseline old new head main master pr candidate current previous commit build ci", word)
}

/// Words that belong to the one before them, as in `cache_off`.
pub fn is_switch(word: &str) -> bool {
    is_in("on off true false yes enabled disabled", word)
}

/// Words that belong to the one after them, as in `no_cache` or `kv_fp8`.
pub fn is_qualifier(word: &str) -> bool {
    is_in("no non without with kv kvcache", word)
}

fn is_in(words: &str, word: &str) -> bool {
    words.contains(word) && words.split(' ').any(|known| known == word)
}
