//! One name for a model, however its path was spelt.

use std::cmp::Ordering;
use std::sync::LazyLock;

use regex::Regex;

use crate::project::Analysis;
use crate::table::Text;

/// The last parts of a path that many models share, and so do not name one.
static NAMELESS: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?i)^(models?|weights|hf|main|latest|final|best|merged|original|(checkpoint|ckpt|step|epoch|v)?[-_]?\d+)$",
    )
    .expect("a valid pattern")
});

/// The endings with which publishers mark another precision of the same weights.
static PRECISION: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(
        r"(?x)([-_.](awq|gptq|gguf|bnb|quantized|marlin|(nv|mx)?fp(4|8|16)(-(dynamic|static|block|kv))?|bf16|f16
        |int[48]|[48]-?bit|w\d+a\d+|i?q\d(_[0-9a-z]{1,3})*))+(-preview|-v\d)?$",
    )
    .expect("a valid pattern")
});

/// Equal to any other spelling of the same model.
#[derive(Clone, Debug)]
pub struct Model {
    /// After `[model_aliases]`, with any path that it has.
    pub written: Text,
    /// Without its folders or publisher: `Qwen3-32B`.
    pub name: Text,
    /// The name in lower case.
    pub key: Text,
}

impl Model {
    pub fn of(served: &str, settings: &Analysis) -> Self {
        let short = short_name(served);
        match settings.model_alias(served).or_else(|| settings.model_alias(&short)) {
            Some(alias) => Self { name: alias.into(), ..Self::spelt(alias) },
            None => Self::spelt(served),
        }
    }

    /// For a name to which the aliases were applied already.
    pub fn spelt(written: &str) -> Self {
        let name = short_name(written);
        Self { written: written.into(), key: name.to_lowercase().into(), name: name.into() }
    }

    /// Equal for a model and its quantised forms, which are rivals.
    pub fn family(&self) -> &str {
        match PRECISION.find(&self.key) {
            Some(ending) if ending.start() > 0 => &self.key[..ending.start()],
            _ => &self.key,
        }
    }

    /// The family, in this name's own letters.
    pub fn family_name(&self) -> &str {
        let ending = self.key.len() - self.family().len();
        self.name.get(..self.name.len().saturating_sub(ending)).unwrap_or(&self.name)
    }
}

fn short_name(served: &str) -> String {
    let parts: Vec<&str> = served.trim().split(['/', '\\']).filter(|part| !["", "."].contains(part)).collect();
    let Some((&last, folders)) = parts.split_last() else { return served.into() };
    if let Some(stem) = last.strip_suffix(".gguf") {
        return stem.into();
    }
    // Hugging Face's cache is `models--PUBLISHER--NAME/snapshots/REVISION`.
    let repository = parts.iter().rfind(|part| part.starts_with("models--")).unwrap_or(&last);
    if let Some((_, name)) = repository.rsplit_once("--") {
        return name.into();
    }
    match folders.last() {
        Some(folder) if NAMELESS.is_match(last) => format!("{folder}/{last}"),
        _ => last.into(),
    }
}

impl PartialEq for Model {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl Eq for Model {}

impl PartialOrd for Model {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl Ord for Model {
    fn cmp(&self, other: &Self) -> Ordering {
        self.key.cmp(&other.key)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn spellings_of_a_path_are_one_model() {
        let cache = "/data/hub/models--Qwen--Qwen3-32B/snapshots/9216db5781bf21249d130ec9da846c4624c16137/";
        for spelling in ["/root/models/Qwen3-32B/", "/workspace/qwen3-32b", cache, r"D:\llm\Qwen3-32B"] {
            assert_eq!(Model::spelt(spelling), Model::spelt("Qwen/Qwen3-32B"), "{spelling}");
        }
        assert_eq!(Model::spelt(cache).name, "Qwen3-32B");
    }

    #[test]
    fn a_folder_that_any_model_could_have_does_not_merge_two() {
        assert_ne!(Model::spelt("/out/llama/checkpoint-500"), Model::spelt("/out/qwen/checkpoint-500"));
        assert_ne!(Model::spelt("/out/llama/checkpoint-500"), Model::spelt("/out/llama/checkpoint-900"));
    }

    #[test]
    fn a_quantised_model_is_another_of_the_same_family() {
        for name in ["Qwen3-32B-AWQ", "Qwen3-32B-GPTQ-Int4", "Qwen3-32B-FP8-dynamic", "x/Qwen3-32B-Q4_K_M.gguf"] {
            let model = Model::spelt(name);
            assert_ne!(model, Model::spelt("Qwen3-32B"));
            assert_eq!((model.family(), model.family_name()), ("qwen3-32b", "Qwen3-32B"));
        }
        assert_eq!(Model::spelt("Qwen3-32B-Instruct").family(), "qwen3-32b-instruct");
    }
}
