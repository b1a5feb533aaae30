//! What counts as one system when cold starts are pooled and ranked.

use super::observed::NOT_CAPTURED;
use crate::silver::coldstart::requests::UNKNOWN;
use crate::table::Text;

/// A model on a GPU. Only systems that share both are compared.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Setup {
    pub model: Option<Text>,
    pub gpu_model: Text,
    /// Keeps GPUs apart whose cards are not known.
    pub gpu_label: Option<Text>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct System {
    pub setup: Setup,
    pub engine: Text,
    pub weights_mode: Text,
    /// Keeps series apart of which nothing else is known.
    pub series_label: Option<Text>,
}

/// The system of any row that has the columns of one.
macro_rules! system_of {
    ($row:expr) => {
        $crate::gold::coldstart::system::System::new(
            [&$row.engine, &$row.weights_mode],
            [&$row.model, &$row.gpu_model.clone().into(), &$row.gpu_label, &$row.series_label],
        )
    };
}
pub(crate) use system_of;

impl System {
    pub fn new([engine, weights_mode]: [&Text; 2], [model, gpu_model, gpu_label, series]: [&Option<Text>; 4]) -> Self {
        let gpu_model = gpu_model.clone().unwrap_or(NOT_CAPTURED);
        let gpu_label = gpu_label.clone().filter(|_| gpu_model == NOT_CAPTURED);
        Self {
            setup: Setup { model: model.clone(), gpu_model, gpu_label },
            engine: engine.clone(),
            weights_mode: weights_mode.clone(),
            series_label: series.clone().filter(|_| *engine == UNKNOWN && model.is_none()),
        }
    }

    /// Such as "vllm with baked weights".
    pub fn name(&self) -> String {
        let series = self.series_label.as_ref().map(|label| format!("series {label}"));
        system_name(series.as_deref().unwrap_or(&self.engine), &self.weights_mode)
    }
}

pub fn system_name(engine: &str, weights_mode: &str) -> String {
    let engine = if engine == UNKNOWN { "an unknown engine" } else { engine };
    if weights_mode == UNKNOWN { engine.into() } else { format!("{engine} with {weights_mode} weights") }
}

impl Setup {
    /// Whether its systems are known to have run the same model on the same kind of GPU.
    pub fn is_known(&self) -> bool {
        self.model.is_some() && (self.gpu_model != NOT_CAPTURED || self.gpu_label.is_some())
    }

    /// Such as "Qwen3-8B on A40".
    pub fn name(&self) -> String {
        let gpu = match &self.gpu_label {
            Some(label) => format!("GPU label {label}"),
            None if self.gpu_model == NOT_CAPTURED => "an unknown GPU".to_owned(),
            None => self.gpu_model.to_string(),
        };
        format!("{} on {gpu}", self.model.as_deref().unwrap_or("an unknown model"))
    }
}
