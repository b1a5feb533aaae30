//! The model and the settings in a row of llama-bench.

use std::sync::LazyLock;

use itertools::Itertools;
use regex::Regex;

use crate::formats::loadtest::lookup::Json;
use crate::formats::loadtest::run::{ReportedRun, file_name};
use crate::table::Text;

/// The fields that are no setting. Any other is one, since most releases add some.
const NO_SETTINGS: &str = "build_commit build_number gpu_info model_filename model_type model_size model_n_params \
    n_prompt n_gen n_depth test_time avg_ns stddev_ns avg_ts stddev_ts samples_ns samples_ts";
/// These are tags at any value. Others are left out at their default, so that a build with a new one measures the
/// same system.
const MAIN_SETTINGS: [&str; 3] = ["n_threads", "n_gpu_layers", "flash_attn"];
const DEFAULTS: [(&str, &str); 3] = [("poll", "50"), ("split_mode", "layer"), ("use_mmap", "1")];
const UNSET: [&str; 5] = ["0", "0.00", "0x0", "auto", "none"];

/// `llama 7B Q4_0`, `qwen3moe 30B.A3B Q4_K - Medium` or, in old builds, `llama 7B mostly F16`.
static MODEL_TYPE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"^(?<model>.+?) (?:mostly |all )?(?<format>(?:[IT]?Q|B?F|[MN][XV]FP)[0-9]\w*)(?: - (?<size>[SML]))?")
        .expect("a valid pattern")
});
/// Names that converters give to any model: `ggml-model-q4_0.gguf`, `f16.gguf`.
static NAMELESS_FILE: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r"(?i)^(ggml|model|unsloth|[-_.]|(i?q|b?f|fp)[0-9]+(_[0-9a-z]{1,3})*)*\.(gguf|bin)$")
        .expect("a valid pattern")
});
/// The part of `-00001-of-00003.gguf` before the ending.
static SHARD: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"-[0-9]{5}-of-[0-9]{5}").expect("a valid pattern"));

pub fn describe(run: &mut ReportedRun, result: Json) {
    add_model(run, result);
    run.metadata.insert("engine".into(), "llamacpp".into());
    run.add_metadata("commit", result.at("build_commit"));
    for (key, value) in result.members().filter(|(key, _)| !NO_SETTINGS.split(' ').contains(key)) {
        let Some(value) = setting(value) else { continue };
        let is_default = match DEFAULTS.iter().find(|(known, _)| *known == key) {
            Some((_, default)) => value == *default,
            None => UNSET.contains(&value.as_str()),
        };
        if !is_default || MAIN_SETTINGS.contains(&key) {
            run.metadata.insert(key.into(), value.into());
        }
    }
    add_gpus(run, result);
}

/// A switch is 0 or 1, as on the command line and in CSV.
fn setting(value: Json) -> Option<Text> {
    match value.0.as_bool() {
        Some(is_on) => Some(u8::from(is_on).to_string().into()),
        None => value.text(),
    }
}

/// The file's name says which model it is. The type says only its architecture and size.
fn add_model(run: &mut ReportedRun, result: Json) {
    let mut architecture = result.at("model_type").text();
    if let Some(parts) = architecture.clone().as_deref().and_then(|written| MODEL_TYPE.captures(written)) {
        let format =
            [parts.name("format"), parts.name("size")].into_iter().flatten().map(|part| part.as_str()).join("_");
        run.metadata.insert("quantization".into(), format);
        architecture = Some(parts["model"].into());
    }
    let path = result.at("model_filename").text().map(|path| path.replace('\\', "/"));
    match path.filter(|path| !NAMELESS_FILE.is_match(file_name(path))) {
        Some(path) => {
            run.served_model = Some(SHARD.replace(&path, "").as_ref().into());
            run.report.model_alias = architecture;
        }
        None => run.served_model = architecture,
    }
}

/// `gpu_info` lists the cards that were found, which are those that were used unless a setting picks some.
fn add_gpus(run: &mut ReportedRun, result: Json) {
    let Some(found) = result.at("gpu_info").text() else { return };
    if result.at("n_gpu_layers").count() == Some(0) {
        return;
    }
    let cards = found.split(", ").collect_vec();
    run.metadata.insert("gpu_model".into(), cards.iter().unique().join(", "));
    let picks_cards = ["tensor_split", "devices"].iter().any(|key| run.metadata.contains_key(*key));
    if run.metadata.get("split_mode").is_some_and(|mode| mode == "none") {
        run.metadata.insert("gpu_count".into(), "1".into());
    } else if cards.iter().all_equal() && !picks_cards {
        run.metadata.insert("gpu_count".into(), cards.len().to_string());
    }
}
