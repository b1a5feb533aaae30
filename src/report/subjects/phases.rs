//! Boots as stacked bars. A group's bar is its median boot: medians of parts would not add up, and one slow image pull
//! would decide a mean.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashMap};

use anyhow::Result;
use itertools::Itertools;

use crate::gold::logs::anatomy::Anatomy;
use crate::report::newest::leaders_and_newest;
use crate::report::sources::Sources;
use crate::report::values::{Described, Labels};
use crate::silver::identity::BootSystem;
use crate::silver::identity::cold_start::{UNKNOWN, system_of};
use crate::silver::logs::boots::table::LoggedBoot;
use crate::step::Inputs;
use crate::table::{Text, Time};

const MAX_BOOTS: usize = 16;
const LEADERS: usize = 6;
/// In the order in which they are stacked.
pub const PHASES: [&str; 7] =
    ["Before launch", "Start-up", "Model loading", "Warm-up", "Engine boot, not split", "Handover", "Unexplained"];

pub struct Phases {
    pub title: &'static str,
    pub boots: Vec<MedianBoot>,
    /// How many kinds of boot there are.
    pub total: usize,
}

pub struct MedianBoot {
    pub group: String,
    pub name: String,
    /// What its boots had in common beside the system, such as the state of a cache.
    pub condition: Option<String>,
    /// How many boots it is the median of.
    pub n: usize,
    /// How many its system has in the ranking of cold starts.
    pub n_ranked: Option<i64>,
    pub total_s: f64,
    /// By [`PHASES`].
    pub parts_s: [Option<f64>; 7],
    pub file: Text,
    pub line: i64,
    pub labels: Labels,
}

struct Measured {
    total_s: f64,
    parts_s: [Option<f64>; 7],
    at: Option<Time>,
    file: Text,
    sha256: Text,
    line: i64,
}

/// Boots that are alike. The model, GPU and engine are for the filters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    group: String,
    name: String,
    condition: Option<String>,
    n_ranked: Option<i64>,
    described: [Option<Text>; 3],
}

pub fn of_cold_starts(sources: &Sources) -> Result<Phases> {
    let mut kinds = BTreeMap::<Kind, Vec<Measured>>::new();
    let ranked: BTreeMap<_, _> = sources.cold_starts.iter().map(|boots| (system_of!(boots.row), boots)).collect();
    sources.inputs.scan(|start: Anatomy| {
        let system = system_of!(start);
        let ranked = ranked.get(&system);
        let kind = Kind {
            group: ranked.map_or_else(|| system.setup.name(), |boots| boots.setup.clone()),
            n_ranked: ranked.map(|boots| boots.row.n),
            name: system.name(),
            condition: (start.host_state != UNKNOWN).then(|| start.host_state.replace('_', " ")),
            described: [start.model, start.gpu_model, Some(start.engine)],
        };
        let parts_s = [
            start.before_launch_s,
            start.startup_s,
            start.model_load_s,
            start.warmup_s,
            start.engine_boot_s,
            start.handover_s,
            Some(start.unexplained_s),
        ];
        let (at, file, sha256, line) =
            (start.request_ts_utc, start.source_file, start.source_sha256, start.source_line);
        kinds.entry(kind).or_default().push(Measured { total_s: start.total_s, parts_s, at, file, sha256, line });
    })?;
    Ok(phases("Where a cold start goes", sources.inputs, kinds))
}

pub fn of_engine_boots(inputs: &Inputs) -> Result<Phases> {
    let mut kinds = BTreeMap::<Kind, Vec<Measured>>::new();
    inputs.scan(|boot: LoggedBoot| {
        let Some(total_s) = boot.launch_to_ready_s else { return };
        let parts_s = match boot.other_s {
            Some(other_s) => [None, Some(other_s), boot.model_load_s, boot.warmup_s, None, None, None],
            None => [None, None, None, None, Some(total_s), None, None],
        };
        let kind = kind_of(&boot);
        let (at, file, sha256, line) = (boot.launched_at_utc, boot.source_file, boot.source_sha256, boot.source_line);
        kinds.entry(kind).or_default().push(Measured { total_s, parts_s, at, file, sha256, line });
    })?;
    Ok(phases("Where an engine's boot goes", inputs, kinds))
}

fn kind_of(boot: &LoggedBoot) -> Kind {
    let system = BootSystem::of(boot);
    Kind {
        group: system.model.as_ref().map_or("An unknown model", |model| &model.name).into(),
        name: system.marks().into_iter().join(", "),
        condition: boot.compile_cache_hit.map(|hit| format!("compile cache {}", if hit { "hit" } else { "missed" })),
        n_ranked: None,
        described: [boot.model.clone(), boot.gpu_model.clone(), boot.engine.clone()],
    }
}

/// The groups with the most boots come first, and within each the fastest.
fn phases(title: &'static str, inputs: &Inputs, kinds: BTreeMap<Kind, Vec<Measured>>) -> Phases {
    let (total, mut kinds) = (kinds.len(), kinds.into_iter().collect_vec());
    let mut group_sizes = HashMap::<String, usize>::new();
    for (kind, boots) in &mut kinds {
        boots.sort_by(|a, b| a.total_s.total_cmp(&b.total_s));
        *group_sizes.entry(kind.group.clone()).or_default() += boots.len();
    }
    kinds.sort_by(|(a, a_boots), (b, b_boots)| {
        let by_group = (Reverse(group_sizes[&a.group]), &a.group).cmp(&(Reverse(group_sizes[&b.group]), &b.group));
        by_group.then(median(a_boots).total_s.total_cmp(&median(b_boots).total_s))
    });
    let drawn =
        leaders_and_newest(kinds, LEADERS, MAX_BOOTS, |(_, boots)| boots.iter().filter_map(|boot| boot.at).max());
    Phases { title, total, boots: drawn.into_iter().map(|(kind, boots)| median_boot(inputs, kind, &boots)).collect() }
}

fn median(sorted: &[Measured]) -> &Measured {
    &sorted[(sorted.len() - 1) / 2]
}

fn median_boot(
    inputs: &Inputs,
    Kind { group, name, condition, n_ranked, described }: Kind,
    sorted: &[Measured],
) -> MedianBoot {
    let [model, gpu, engine] = described.each_ref().map(Option::as_deref);
    let tags = sorted.iter().map(|boot| inputs.file_tags(&boot.file, &boot.sha256)).unique();
    let labels = tags
        .map(|tags| Labels::of(inputs, Described { model, gpu, engine, tags: tags.clone(), ..Described::default() }));
    let &Measured { total_s, parts_s, ref file, line, .. } = median(sorted);
    let (n, labels) = (sorted.len(), Labels::common(labels));
    MedianBoot { group, name, condition, n, n_ranked, total_s, parts_s, file: file.clone(), line, labels }
}
