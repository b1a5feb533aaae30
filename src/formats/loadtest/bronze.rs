//! The two bronze tables that harnesses share.

use crate::table::{Text, table};

table! {
    /// One row per result object that a load-test harness wrote. Most are runs.
    pub struct HarnessResult in "bronze_harness_results", PerFile, key(run_index) {
        /// Its position in the file, from 0.
        run_index: i64,
        /// The line on which it starts; null in YAML.
        source_line: Option<i64>,
        /// The harness, such as `vllm`, or a companion of its runs, such as `aiperf_aggregate`.
        kind: Text,
        /// How many requests it lists.
        n_requests: i64,
        /// Its fields, without the lists of requests.
        result_json: Text,
        /// The fields of the GuideLLM report around it, without `benchmarks`.
        report_json: Option<Text>,
    }
}

table! {
    /// One row per item of a harness's per-request lists. An item is a whole request, except in the parallel lists
    /// of vLLM and SGLang, where it is one of its fields.
    pub struct HarnessItem in "bronze_harness_requests", PerFile, key(item_index) {
        /// Its position among all items of the file, from 0.
        item_index: i64,
        /// The result that holds it; null in a file of requests only.
        run_index: Option<i64>,
        /// The list that holds it, such as `ttfts` or `successful`; null in a file of requests only.
        list: Option<Text>,
        /// Its position in that list, from 0.
        position: i64,
        /// The line on which it starts; null in YAML.
        source_line: Option<i64>,
        /// The item.
        item_json: Text,
    }
}
