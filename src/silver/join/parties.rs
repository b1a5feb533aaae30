//! The two sides of a join, and what rules a pair of them out whatever their times.

use itertools::Itertools;

use super::windows::{Window, seconds};
use crate::formats::Tags;
use crate::formats::loadtest::run::file_name;
use crate::formats::server::origin::RECORDING_TAG;
use crate::lake::FileId;
use crate::silver::identity::{Model, agree, keys};
use crate::silver::loadtest::summaries::Summary;
use crate::step::Inputs;
use crate::table::Text;

/// The words of a file's name that say what kind of file it is, and not which test it belongs to.
const KINDS_OF_FILE: &str = "before after pre post start end begin initial final bench benchmark result results \
    summary metrics scrape server serve engine gpu gpus telemetry nvidia smi log logs txt out prom json jsonl csv gz zst";

/// What both sides have.
#[derive(Default)]
pub struct Party {
    pub path: Text,
    pub recording: Option<Text>,
    /// `None` if the time is unknown.
    pub window: Option<Window>,
    pub is_zone_assumed: bool,
    /// The names of its model; empty if unknown.
    pub models: Vec<Model>,
    /// What the user or the server itself says of the system.
    pub traits: Tags,
}

impl Party {
    fn of(file: &FileId, inputs: &Inputs) -> Self {
        let mut party = Self { path: file.path.clone(), ..Self::default() };
        if let Some(file) = inputs.files.get(file) {
            party.recording = file.tag(RECORDING_TAG);
            party.add_traits(&file.tags);
        }
        party
    }

    /// Those that it has already are kept.
    pub fn add_traits(&mut self, tags: &Tags) {
        for (key, value) in tags.iter().filter(|(key, _)| keys::is_of_the_system(key)) {
            self.traits.entry(keys::canonical(key, value).into()).or_insert_with(|| value.clone());
        }
    }

    pub fn contradicts(&self, other: &Self) -> bool {
        let knows_models = !self.models.is_empty() && !other.models.is_empty();
        let differs = |(key, ours): (&String, &String)| {
            other.traits.get(key).is_some_and(|theirs| !agree(ours, theirs) && !agree(theirs, ours))
        };
        (knows_models && !self.models.iter().any(|model| other.models.contains(model)))
            || self.traits.iter().any(differs)
    }

    /// Equal for `c8_rep1.json` and `metrics_c8_rep1_before.prom`. `None` for a name such as `server.log`.
    pub fn test_name(&self) -> Option<String> {
        let name = file_name(&self.path).to_lowercase();
        let words = name.split(|character: char| !character.is_alphanumeric());
        let telling = words.filter(|word| !word.is_empty() && !KINDS_OF_FILE.split(' ').contains(word)).join(" ");
        if telling.is_empty() { None } else { Some(telling) }
    }
}

pub struct JoinedRun {
    pub party: Party,
    /// An offline benchmark has no server, but may have GPU telemetry.
    pub is_offline: bool,
    pub duration_s: Option<f64>,
    pub sent: Option<f64>,
    pub completed: Option<f64>,
    pub output_tokens: Option<f64>,
}

impl JoinedRun {
    pub fn of(run: &Summary, inputs: &Inputs) -> Self {
        let file = FileId { path: run.source_file.clone(), sha256: run.source_sha256.clone() };
        let duration_s = run.duration_s.filter(|&duration_s| duration_s > 0.0);
        let start_and_length = run.started_at_utc.map(seconds).zip(duration_s);
        let positive = |count: Option<i64>| count.filter(|&count| count > 0).map(|count| count as f64);
        Self {
            party: Party {
                window: start_and_length.map(|(from, length)| Window { from, to: from + length }),
                is_zone_assumed: run.is_zone_assumed,
                models: run.served_model.iter().map(|served| Model::of(served, &inputs.settings)).collect(),
                ..Party::of(&file, inputs)
            },
            is_offline: run.is_offline,
            duration_s,
            sent: positive(run.num_requests),
            completed: positive(run.completed),
            output_tokens: positive(run.delivered_output_tokens.or(run.output_tokens)),
        }
    }

    /// A server also works for the requests that the client gives up on.
    pub fn sent_over_completed(&self) -> f64 {
        self.sent.zip(self.completed).map_or(1.0, |(sent, completed)| (sent / completed).max(1.0))
    }
}

/// A stretch of a log, a series of scrapes or a file of telemetry.
pub struct Source {
    pub party: Party,
    /// Sources with two addresses are of two servers. `None` may be of any.
    pub address: Option<Text>,
    /// Of two sources of one server, the one with more is used.
    pub n_readings: i64,
}

impl Source {
    pub fn of(file: &FileId, inputs: &Inputs) -> Self {
        Self { party: Party::of(file, inputs), address: None, n_readings: 0 }
    }
}

/// From a file's own folder up to the landing, which is the empty text.
pub fn folders_above(path: &str) -> impl Iterator<Item = &str> + Clone {
    path.rmatch_indices('/').map(|(slash, _)| &path[..slash]).chain([""])
}
