//! The things that a log line can tell.

use crate::table::text_enum;

text_enum! {
    /// In the order of a boot.
    pub enum Event {
        /// A worker's first line.
        #[default]
        LogStart = "log_start",
        // The four lines that can open a boot, in the order in which one boot prints them.
        WrapperLaunch = "wrapper_launch",
        Launch = "launch",
        Arguments = "arguments",
        /// The value is the engine's generation, and the detail its version.
        EngineInit = "engine_init",
        Model = "model",
        /// The detail is a JSON object of the arguments that say how it serves.
        Settings = "settings",
        /// Of a server that may span several nodes. A follower may give no rank; the detail is their shared address.
        NodeRank = "node_rank",
        TensorParallelSize = "tensor_parallel_size",
        PipelineParallelSize = "pipeline_parallel_size",
        DataParallelSize = "data_parallel_size",
        /// How many requests it serves at once.
        Slots = "slots",
        GpuLayers = "gpu_layers",
        DownloadStart = "download_start",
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
        WarmupStart = "warmup_start",
        Warmup = "warmup_s",
        InitEngine = "init_engine_s",
        InitEngineCompile = "init_engine_compile_s",
        Listening = "listening",
        ApiReady = "api_ready",
        /// The first sign that the server answers, where no line has said that it is ready.
        Serving = "serving",
        /// The server has answered its own warm-up request.
        WarmedUp = "warmed_up",
        WrapperReady = "wrapper_ready",
        SdkStart = "sdk_start",
        JobQueued = "job_queued",
        JobFinished = "job_finished",
        ContainerError = "container_error",
        /// Only a server that dies while it starts says this.
        FailedStart = "failed_start",
        Failure = "failure",
        Exception = "exception",
        Stop = "stop",
        /// After a worker's last line.
        LogEnd = "log_end",
    }
}

impl Event {
    /// Whether a boot can begin with this.
    pub fn is_opening(self) -> bool {
        (Self::WrapperLaunch..=Self::EngineInit).contains(&self)
    }

    /// Whether a boot's length can be taken from this.
    pub fn is_launch(self) -> bool {
        (Self::WrapperLaunch..=Self::Arguments).contains(&self)
    }

    /// Whether its value is the seconds that a step took.
    pub fn is_duration(self) -> bool {
        self.name().ends_with("_s")
    }

    /// The line from which a step is timed, if its own gives no figure.
    pub fn timed_from(self) -> Option<Self> {
        match self {
            Self::WeightsDownload => Some(Self::DownloadStart),
            Self::WeightsLoad => Some(Self::LoadStart),
            Self::Warmup => Some(Self::WarmupStart),
            _ => None,
        }
    }

    /// Whether only a booting engine says this.
    pub fn is_boot_step(self) -> bool {
        (Self::WrapperLaunch..=Self::Listening).contains(&self)
    }

    /// Whether a boot that says this is past the lines that open it.
    pub fn is_work(self) -> bool {
        (Self::DownloadStart..=Self::Listening).contains(&self)
    }
}
