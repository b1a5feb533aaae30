//! The system that a log says it booted.

use itertools::Itertools;

use super::model::Model;
use crate::digest;
use crate::formats::logs::engines;
use crate::silver::logs::boots::table::LoggedBoot;
use crate::table::Text;

/// Equal for boots that may be pooled. The state of the compile cache is a condition of one boot, and no part of it.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub struct BootSystem {
    pub engine: Option<Text>,
    pub engine_version: Option<Text>,
    pub model: Option<Model>,
    pub gpu_model: Option<Text>,
    /// To the nearest GiB, since cards of one kind differ by a little.
    pub gpu_memory_gib: Option<i64>,
    pub tensor_parallel_size: Option<i64>,
}

impl BootSystem {
    pub fn of(boot: &LoggedBoot) -> Self {
        Self {
            engine: boot.engine.clone(),
            engine_version: boot.engine_version.clone(),
            model: boot.model.as_deref().map(Model::spelt),
            gpu_model: boot.gpu_model.clone(),
            gpu_memory_gib: boot.gpu_memory_gib.map(|gib| gib.round() as i64),
            tensor_parallel_size: boot.tensor_parallel_size,
        }
    }

    /// `system_tags` are those of its log.
    pub fn id(&self, system_tags: &Option<Text>) -> Text {
        digest::short(&(self.model.as_ref().map(|model| &model.key), self.traits(), system_tags)).into()
    }

    /// All but its model, under the keys that tags have. The memory stands in for a GPU that is not named.
    pub fn traits(&self) -> Vec<(&'static str, Option<Text>)> {
        let memory = if self.gpu_model.is_none() { self.gpu_memory_gib } else { None };
        vec![
            ("engine", self.engine.clone()),
            ("engine_version", self.engine_version.clone()),
            ("gpu_model", self.gpu_model.clone()),
            ("gpu_memory_gib", memory.map(|gib| gib.to_string().into())),
            ("tp", self.tensor_parallel_size.map(|size| size.to_string().into())),
        ]
    }

    /// What is known of it beside its model, such as `vllm 0.11.2`, `A40` and `TP 2`.
    pub fn marks(&self) -> Vec<String> {
        let mut marks = Vec::new();
        if self.engine.is_some() || self.engine_version.is_some() {
            marks.push(self.engine.iter().chain(&self.engine_version).join(" "));
        }
        match (&self.gpu_model, self.gpu_memory_gib) {
            (Some(card), _) => marks.push(card.to_string()),
            (None, Some(gib)) => marks.push(format!("{gib} GiB GPU")),
            (None, None) => {}
        }
        if let Some(size @ 2..) = self.tensor_parallel_size {
            marks.push(format!("TP {size}"));
        }
        marks
    }

    /// Whether what a client recorded of its server rules this system out.
    pub fn contradicts(&self, model: Option<&str>, engine_label: &str) -> bool {
        let named_engine = engines::mentioned_in(engine_label);
        model.zip(self.model.as_ref()).is_some_and(|(asked, served)| Model::spelt(asked) != *served)
            || named_engine.zip(self.engine.as_ref()).is_some_and(|(named, logged)| named.name != logged)
    }
}
