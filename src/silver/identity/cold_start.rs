//! What counts as one system when cold starts are pooled and ranked.

use itertools::Itertools;

use super::keys;
use super::model::Model;
use crate::digest;
use crate::formats::Tags;
use crate::table::Text;

pub const UNKNOWN: Text = Text::new_static("unknown");
pub const NOT_CAPTURED: Text = Text::new_static("not captured");

/// Tags that a cold start has a column for. FlashBoot and the host's state are conditions of one boot.
const COLUMN_TAGS: [&str; 6] = ["engine", "gpu_model", "gpu_label", "weights_mode", "flashboot", "host_state"];

/// A model on a GPU. Systems that share both are rivals.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setup {
    pub model: Option<Model>,
    pub gpu_model: Text,
    /// Keeps GPUs apart whose cards are not known.
    pub gpu_label: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ColdStartSystem {
    pub setup: Setup,
    pub engine: Text,
    pub weights_mode: Text,
    /// Keeps series apart of which nothing else is known.
    pub series_label: Option<Text>,
    pub system_tags: Option<Text>,
}

/// The system of any row that has the columns of one.
macro_rules! system_of {
    ($row:expr) => {
        $crate::silver::identity::cold_start::ColdStartSystem {
            setup: $crate::silver::identity::cold_start::Setup::new(
                $row.model.as_deref(),
                $row.gpu_model.clone().into(),
                $row.gpu_label.clone(),
            ),
            engine: $row.engine.clone(),
            weights_mode: $row.weights_mode.clone(),
            series_label: $row.series_label.clone(),
            system_tags: $row.system_tags.clone(),
        }
        .without_needless_label()
    };
}
pub(crate) use system_of;

/// The tags about the system that have no column, such as `image=slim tp=2`.
pub fn system_tags(tags: &Tags) -> Option<Text> {
    let is_wanted = |(key, _): &(&String, &String)| keys::is_of_the_system(key) && !COLUMN_TAGS.contains(&key.as_str());
    let listed = tags.iter().filter(is_wanted).map(|(key, value)| format!("{key}={value}")).join(" ");
    if listed.is_empty() { None } else { Some(listed.into()) }
}

impl ColdStartSystem {
    pub fn without_needless_label(mut self) -> Self {
        if self.engine != UNKNOWN || self.setup.model.is_some() {
            self.series_label = None;
        }
        self
    }

    pub fn id(&self) -> Text {
        let Self { setup: Setup { model, gpu_model, gpu_label }, engine, weights_mode, series_label, system_tags } =
            self;
        let model = model.as_ref().map(|model| &model.key);
        digest::short(&(model, gpu_model, gpu_label, engine, weights_mode, series_label, system_tags)).into()
    }

    /// All but its model and `system_tags`, under the keys that tags have.
    pub fn traits(&self) -> Vec<(&'static str, Option<Text>)> {
        let Setup { gpu_model, gpu_label, .. } = &self.setup;
        vec![
            ("gpu_model", if *gpu_model == NOT_CAPTURED { gpu_label.clone() } else { Some(gpu_model.clone()) }),
            ("engine", Some(self.engine.clone())),
            ("weights_mode", Some(self.weights_mode.clone())),
            ("series", self.series_label.clone()),
        ]
    }

    /// What sets it apart from its rivals, such as "vllm with baked weights".
    pub fn name(&self) -> String {
        let mut name = match &self.series_label {
            Some(label) => format!("series {label}"),
            None if self.engine == UNKNOWN => "an unknown engine".into(),
            None => self.engine.to_string(),
        };
        if self.weights_mode != UNKNOWN {
            name += &format!(" with {} weights", self.weights_mode);
        }
        if let Some(tags) = &self.system_tags {
            name += &format!(" ({tags})");
        }
        name
    }
}

impl Setup {
    pub fn new(model: Option<&str>, gpu_model: Option<Text>, gpu_label: Option<Text>) -> Self {
        let gpu_model = gpu_model.unwrap_or(NOT_CAPTURED);
        let gpu_label = if gpu_model == NOT_CAPTURED { gpu_label } else { None };
        Self { model: model.map(Model::spelt), gpu_model, gpu_label }
    }

    /// Whether its systems are known to have run the same model on the same kind of GPU.
    pub fn is_known(&self) -> bool {
        self.model.is_some() && (self.gpu_model != NOT_CAPTURED || self.gpu_label.is_some())
    }

    /// Such as "Qwen3-8B on A40".
    pub fn name(&self) -> String {
        format!("{} on {}", self.model.as_ref().map_or("an unknown model", |model| &model.written), self.gpu_name())
    }

    pub fn gpu_name(&self) -> String {
        match &self.gpu_label {
            Some(label) => format!("GPU label {label}"),
            None if self.gpu_model == NOT_CAPTURED => "an unknown GPU".to_owned(),
            None => self.gpu_model.to_string(),
        }
    }
}
