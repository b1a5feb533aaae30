//! What a tag's key says about the tag.

/// The user's own name for a system.
pub const SYSTEM: &str = "system";
pub const COMMIT: &str = "commit";
pub const ENGINE_VERSION: &str = "engine_version";
/// The name of a row in a table of one's own. It is read as a file's name is, and is never a tag.
pub const ROW_NAME: &str = "row_name";

/// Tags that say which repeat a run is.
pub const OF_THE_REPEAT: [&str; 8] = ["run", "run_number", "rep", "repeat", "repetition", "trial", "iteration", "seed"];
pub const OF_THE_PROMPT: [&str; 4] = ["input_len", "isl", "random_input_len", "input_tokens"];
pub const OF_THE_OUTPUT: [&str; 4] = ["output_len", "osl", "random_output_len", "output_tokens"];
/// Metadata in which people name a run. It is read as a file's name is.
pub const OF_A_NAME: [&str; 7] = ["tag", "label", "name", "run_name", "experiment", "result_filename", ROW_NAME];
/// The tags that names and servers give too, in the order in which a system's name has them.
pub const WELL_KNOWN: [&str; 10] =
    ["gpu_model", "engine", "prefill_workers", "decode_workers", "tp", "pp", "dp", "ep", "gpu_count", "quantization"];

const OF_THE_RUN: &str = "run_id job_id uuid recording date time timestamp start_time end_time \
    rate qps rps request_rate concurrency max_concurrency num_prompts num_requests \
    workload dataset dataset_name planned_output_tokens model commit price_per_hr_usd price_per_gpu_hr_usd";

/// False for tags about the load, the workload, the repeat, the commit or the price.
pub fn is_of_the_system(key: &str) -> bool {
    let key = key.to_lowercase();
    let mut others = OF_THE_RUN.split(' ').chain(OF_THE_REPEAT).chain(OF_THE_PROMPT).chain(OF_THE_OUTPUT);
    !others.any(|other| other == key)
}

/// One key for the spellings of a well-known tag.
pub fn canonical<'a>(key: &'a str, value: &str) -> &'a str {
    match key.to_lowercase().replace('-', "_").as_str() {
        "tp" | "tp_size" | "tensor_parallel" | "tensor_parallel_size" => "tp",
        "pp" | "pp_size" | "pipeline_parallel" | "pipeline_parallel_size" => "pp",
        "dp" | "dp_size" | "data_parallel" | "data_parallel_size" => "dp",
        "ep" | "ep_size" => "ep",
        "gpus" | "num_gpus" | "n_gpus" if value.parse::<u32>().is_ok_and(|count| count > 0) => "gpu_count",
        "gpu" | "gpu_type" | "gpu_name" if value.parse::<u32>().is_err() => "gpu_model",
        _ => key,
    }
}
