//! Boots as stacked bars. A group's bar is its median boot: medians of parts would not add up, and one slow image pull
//! would decide a mean.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::First;
use super::labels::{Described, Labels, tags_of_file};
use crate::gold::logs::anatomy::Anatomy;
use crate::silver::coldstart::requests::UNKNOWN;
use crate::silver::identity::BootSystem;
use crate::silver::identity::cold_start::system_of;
use crate::silver::logs::boots::table::LoggedBoot;
use crate::step::Inputs;
use crate::table::Text;

const MAX_BARS: usize = 100;
/// In the order in which they are stacked. Each keeps its colour in every chart.
pub const PHASES: [&str; 7] =
    ["Before launch", "Start-up", "Model loading", "Warm-up", "Engine boot, not split", "Handover", "Unexplained"];

#[derive(Serialize)]
pub struct Bar {
    pub group: String,
    pub name: String,
    /// How many boots it is the median of.
    pub n: usize,
    pub total_s: f64,
    /// By [`PHASES`].
    pub parts_s: [Option<f64>; 7],
    file: Text,
    line: i64,
    labels: Labels,
}

struct Measured {
    total_s: f64,
    parts_s: [Option<f64>; 7],
    file: Text,
    sha256: Text,
    line: i64,
}

/// Boots that are alike. The model, GPU and engine are for the filters.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Kind {
    group: String,
    name: String,
    described: [Option<Text>; 3],
}

pub fn of_cold_starts(inputs: &Inputs) -> Result<First<Bar>> {
    let mut kinds = BTreeMap::<Kind, Vec<Measured>>::new();
    inputs.scan(|start: Anatomy| {
        let system = system_of!(start);
        let host = (start.host_state != UNKNOWN).then(|| start.host_state.replace('_', " "));
        let name = [system.name()].into_iter().chain(host).join(", ");
        let kind =
            Kind { group: system.setup.name(), name, described: [start.model, start.gpu_model, Some(start.engine)] };
        let parts_s = [
            start.before_launch_s,
            start.startup_s,
            start.model_load_s,
            start.warmup_s,
            start.engine_boot_s,
            start.handover_s,
            Some(start.unexplained_s),
        ];
        let (file, sha256, line) = (start.source_file, start.source_sha256, start.source_line);
        kinds.entry(kind).or_default().push(Measured { total_s: start.total_s, parts_s, file, sha256, line });
    })?;
    Ok(bars(inputs, kinds))
}

pub fn of_engine_boots(inputs: &Inputs) -> Result<First<Bar>> {
    let mut kinds = BTreeMap::<Kind, Vec<Measured>>::new();
    inputs.scan(|boot: LoggedBoot| {
        let Some(total_s) = boot.launch_to_ready_s else { return };
        let parts_s = match boot.other_s {
            Some(other_s) => [None, Some(other_s), boot.model_load_s, boot.warmup_s, None, None, None],
            None => [None, None, None, None, Some(total_s), None, None],
        };
        let kind = kind_of(&boot);
        let (file, sha256, line) = (boot.source_file, boot.source_sha256, boot.source_line);
        kinds.entry(kind).or_default().push(Measured { total_s, parts_s, file, sha256, line });
    })?;
    Ok(bars(inputs, kinds))
}

fn kind_of(boot: &LoggedBoot) -> Kind {
    let system = BootSystem::of(boot);
    let cache = boot.compile_cache_hit.map(|hit| format!("compile cache {}", if hit { "hit" } else { "missed" }));
    Kind {
        group: system.model.as_ref().map_or("An unknown model", |model| &model.written).into(),
        name: system.marks().into_iter().chain(cache).join(", "),
        described: [boot.model.clone(), boot.gpu_model.clone(), boot.engine.clone()],
    }
}

/// The groups with the most boots come first, and within each the fastest bar.
fn bars(inputs: &Inputs, kinds: BTreeMap<Kind, Vec<Measured>>) -> First<Bar> {
    let bars = kinds.into_iter().map(|(kind, boots)| bar(inputs, kind, boots));
    let by_group = bars.chunk_by(|bar| bar.group.clone());
    let groups =
        by_group.into_iter().map(|(_, bars)| bars.sorted_by(|a, b| a.total_s.total_cmp(&b.total_s)).collect_vec());
    First::of(
        groups.sorted_by_key(|bars| Reverse(bars.iter().map(|bar| bar.n).sum::<usize>())).flatten().collect(),
        MAX_BARS,
    )
}

fn bar(inputs: &Inputs, Kind { group, name, described }: Kind, mut boots: Vec<Measured>) -> Bar {
    let [model, gpu, engine] = described.each_ref().map(Option::as_deref);
    let tags = boots.iter().map(|boot| tags_of_file(inputs, &boot.file, &boot.sha256)).dedup();
    let labels =
        Labels::common(tags.map(|tags| Labels::of(inputs, Described { model, gpu, engine, harness: None, tags })));
    let n = boots.len();
    boots.sort_by(|a, b| a.total_s.total_cmp(&b.total_s));
    let Measured { total_s, parts_s, file, line, .. } = boots.swap_remove((n - 1) / 2);
    Bar { group, name, n, total_s, parts_s, file, line, labels }
}
