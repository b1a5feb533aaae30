//! The things that a log line can tell.

use crate::table::{Cell, ColumnBuilder, ColumnReader, Text, Type};

macro_rules! events {
    ($($(#[$meta:meta])* $variant:ident = $name:literal,)+) => {
        #[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Event {
            $($(#[$meta])* $variant,)+
        }

        impl Event {
            fn name(self) -> &'static str {
                match self {
                    $(Self::$variant => $name,)+
                }
            }

            fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)+
                    _ => None,
                }
            }
        }
    };
}

events! {
    /// A worker's first line.
    #[default]
    LogStart = "log_start",
    // The four lines that can open a boot, in the order in which one boot prints them.
    WrapperLaunch = "wrapper_launch",
    Launch = "launch",
    Arguments = "arguments",
    /// The value is the generation of vLLM's engine, 0 or 1.
    EngineInit = "engine_init",
    Model = "model",
    TensorParallelSize = "tensor_parallel_size",
    LoadStart = "load_start",
    WeightsDownload = "weights_download_s",
    WeightsLoad = "weights_load_s",
    WeightsLoadSummary = "weights_load_summary_s",
    ModelMemory = "model_gib",
    ModelLoad = "model_load_s",
    CompileCacheHit = "compile_cache_hit",
    CompileCacheMiss = "compile_cache_miss",
    Compile = "compile_s",
    GpuMemory = "gpu_memory_gib",
    KvCacheMemory = "kv_cache_gib",
    KvCacheBlocks = "kv_cache_blocks",
    KvPoolTokens = "kv_pool_tokens",
    KvCacheTokens = "kv_cache_tokens",
    ContextTokens = "context_tokens",
    MaxConcurrency = "max_concurrency_x",
    GraphMode = "graph_mode",
    GraphCapture = "graph_capture_s",
    GraphCaptureSummary = "graph_capture_summary_s",
    InitEngine = "init_engine_s",
    InitEngineCompile = "init_engine_compile_s",
    Listening = "listening",
    ApiReady = "api_ready",
    /// SGLang has answered its own warm-up request.
    WarmedUp = "warmed_up",
    WrapperReady = "wrapper_ready",
    SdkStart = "sdk_start",
    JobQueued = "job_queued",
    JobFinished = "job_finished",
    ContainerError = "container_error",
    Failure = "failure",
    Exception = "exception",
    Stop = "stop",
    /// After a worker's last line.
    LogEnd = "log_end",
}

impl Event {
    /// Whether only a booting engine says this.
    pub fn is_boot_step(self) -> bool {
        (Self::WrapperLaunch..=Self::Listening).contains(&self)
    }
}

impl Cell for Event {
    const TYPE: Type = Type::Text;

    fn write(&self, column: &mut ColumnBuilder) {
        Text::new_static(self.name()).write(column);
    }

    fn read(column: &mut ColumnReader, row: usize) -> Option<Self> {
        Self::named(&Text::read(column, row)?)
    }
}
