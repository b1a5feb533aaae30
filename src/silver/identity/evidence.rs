//! All that is known of one load-test run that can say what it measured.

use super::model::Model;
use crate::formats::Tags;
use crate::table::{Text, Time};

/// Who says so, the strongest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Witness {
    /// The user, with `--tag`, `benchlake tag` or a seed.
    Tag,
    Server,
    Metadata,
    Path,
}

impl Witness {
    pub fn name(self) -> &'static str {
        match self {
            Self::Tag => "tag",
            Self::Server => "server",
            Self::Metadata => "metadata",
            Self::Path => "path",
        }
    }
}

#[derive(Default)]
pub struct Evidence {
    /// The landed file.
    pub path: Text,
    /// The other files that report the run.
    pub twin_paths: Vec<Text>,
    /// Its harness adds run after run to that file.
    pub is_appended: bool,
    pub model: Option<Model>,
    pub stated: Tags,
    /// What the server said of itself that is worth a tag.
    pub server: Tags,
    /// The rest of its settings.
    pub server_settings: Tags,
    /// Equal for runs that one start of a server served.
    pub boot: Option<String>,
    pub metadata: Tags,
    /// The load in words.
    pub load: Option<Text>,
    /// Infinite if it was unlimited.
    pub rate: Option<f64>,
    pub concurrency: Option<f64>,
    pub requests: Option<f64>,
    pub shape: Shape,
    pub started_at: Option<Time>,
    pub requests_per_s: Option<f64>,
    pub ttft_ms_p50: Option<f64>,
    pub tpot_ms_p50: Option<f64>,
}

/// What a run's requests were like.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Shape {
    /// The `workload` tag.
    pub name: Option<Text>,
    pub dataset: Option<Text>,
    pub prompt: Length,
    pub output: Length,
    pub completed: Option<i64>,
    pub failed_share: Option<f64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Length {
    /// As the harness planned it, or a tag or a name gives it. It may be only a cap.
    pub stated: Option<f64>,
    /// Of the completed requests.
    pub mean: Option<f64>,
}
