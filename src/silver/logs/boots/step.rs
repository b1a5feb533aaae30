//! Writes `silver_engine_boots`: each boot once, however many logs hold it.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use anyhow::Result;
use foldhash::HashMap;
use itertools::Itertools;

use super::found::{FoundBoot, Stretch};
use super::table::{BootStretch, LoggedBoot};
use super::{copies, lineage, row, split};
use crate::lake::FileId;
use crate::project::Analysis;
use crate::silver::identity::Model;
use crate::silver::logs::clock::ZoneSource;
use crate::silver::logs::events::LogEvent;
use crate::step::{Build, Inputs, Step};
use crate::table::{Output, Text, View};

pub const STEP: Step = Step {
    name: "logged_boots",
    version: 5,
    reads: &[LogEvent::TABLE],
    writes: &[LoggedBoot::TABLE, BootStretch::TABLE],
    lineage: lineage::LINEAGE,
    build: Build::Whole(build),
};

/// A boot as one log has it.
struct Sighting {
    file: FileId,
    /// Boxed, so that a growing list of sightings does not copy them all.
    row: Box<LoggedBoot>,
    stretches: Vec<Stretch>,
    /// The sighting that stands for this one.
    copy_of: Option<usize>,
}

/// The events of a sighting that may be a copy.
struct Suspect {
    sighting: usize,
    boot: FoundBoot,
}

fn build(inputs: &Inputs, output: &mut Output) -> Result<()> {
    let mut sightings = Vec::new();
    let mut first_with_key = HashMap::default();
    let mut suspected = BTreeSet::new();
    let mut zoneless = Vec::new();
    inputs.scan_files::<LogEvent>(|file, events| {
        let mut is_zone_assumed = false;
        let events = events.inspect(|event| is_zone_assumed |= event.zone_from == Some(ZoneSource::Assumed));
        for boot in split::boots_of(events) {
            for key in copies::keys(&boot) {
                let first = *first_with_key.entry(key).or_insert(sightings.len());
                if first != sightings.len() {
                    suspected.extend([first, sightings.len()]);
                }
            }
            let row = Box::new(LoggedBoot { gpu_model: file.tag("gpu_model"), ..row::of(&boot) });
            sightings.push(Sighting { file: file.id(), row, stretches: boot.stretches, copy_of: None });
        }
        if is_zone_assumed {
            zoneless.push(file.path.clone());
        }
        Ok(())
    })?;
    if let [first, others @ ..] = &zoneless[..] {
        let in_all = if others.is_empty() { String::new() } else { format!(" ({} logs in all)", zoneless.len()) };
        let advice = "set one under [time_zones] in benchlake.toml";
        output.warning(first, None, format!("its times name no zone and were read as UTC{in_all}; {advice}"));
    }
    if !suspected.is_empty() {
        let suspects = read_again(inputs, &sightings, &suspected)?;
        merge_copies(suspects, &mut sightings);
    }
    write(&sightings, &inputs.settings, output);
    Ok(())
}

/// Keeping every boot's events instead would take memory in step with the lake.
fn read_again(inputs: &Inputs, sightings: &[Sighting], suspected: &BTreeSet<usize>) -> Result<Vec<Suspect>> {
    let files = BTreeSet::from_iter(suspected.iter().map(|&index| &sightings[index].file));
    let mut suspects = Vec::new();
    let is_suspected = |id: &FileId| files.contains(id);
    inputs.scan_some_files::<LogEvent>(is_suspected, |file, events| {
        let id = file.id();
        let first = sightings.partition_point(|sighting| sighting.file < id);
        for (sighting, boot) in (first..).zip(split::boots_of(events)) {
            if suspected.contains(&sighting) {
                suspects.push(Suspect { sighting, boot });
            }
        }
        Ok(())
    })?;
    Ok(suspects)
}

fn merge_copies(mut suspects: Vec<Suspect>, sightings: &mut [Sighting]) {
    suspects.sort_by_cached_key(|suspect| Reverse(copies::worth(&suspect.boot)));
    // A boot that has been completed may come to overlap with a third part of it.
    loop {
        let n_before = suspects.len();
        suspects = merge_once(suspects, sightings);
        if suspects.len() == n_before {
            break;
        }
    }
    for suspect in suspects {
        let kept = &mut *sightings[suspect.sighting].row;
        *kept = LoggedBoot { gpu_model: kept.gpu_model.take(), ..row::of(&suspect.boot) };
    }
}

fn merge_once(suspects: Vec<Suspect>, sightings: &mut [Sighting]) -> Vec<Suspect> {
    let mut kept: Vec<Suspect> = Vec::new();
    let mut kept_by_key = HashMap::<u64, BTreeSet<usize>>::default();
    for suspect in suspects {
        let keys = copies::keys(&suspect.boot);
        let candidates = BTreeSet::from_iter(keys.iter().filter_map(|key| kept_by_key.get(key)).flatten().copied());
        let original =
            candidates.into_iter().find_map(|at| Some((at, copies::as_copies(&kept[at].boot, &suspect.boot)?)));
        let place = match original {
            Some((at, timeline)) => {
                copies::complete(&mut kept[at].boot, &suspect.boot, timeline);
                sightings[suspect.sighting].copy_of = Some(kept[at].sighting);
                at
            }
            None => {
                kept.push(suspect);
                kept.len() - 1
            }
        };
        for key in keys {
            kept_by_key.entry(key).or_default().insert(place);
        }
    }
    kept
}

/// llama.cpp logs a file, which load tests name without its folder and ending.
fn model_name(served: &str, settings: &Analysis) -> Text {
    let model = Model::of(served, settings);
    if served.ends_with(".gguf") { model.name } else { model.written }
}

fn write(sightings: &[Sighting], settings: &Analysis, output: &mut Output) {
    let original_of = |mut index: usize| {
        while let Some(next) = sightings[index].copy_of {
            index = next;
        }
        index
    };
    let by_original = (0..sightings.len()).map(|index| (original_of(index), index)).sorted().collect_vec();
    for (boot_id, of_a_boot) in (1..).zip(by_original.chunk_by(|a, b| a.0 == b.0)) {
        let original = &sightings[of_a_boot[0].0];
        let all = of_a_boot.iter().map(|&(_, index)| &sightings[index]).collect_vec();
        output.push(&LoggedBoot {
            boot_id,
            source_file: original.file.path.clone(),
            source_sha256: original.file.sha256.clone(),
            model: original.row.served_model.as_ref().map(|served| model_name(served, settings)),
            source_files: all.iter().map(|sighting| sighting.file.path.clone()).dedup().collect(),
            gpu_model: [original].iter().chain(&all).find_map(|sighting| sighting.row.gpu_model.clone()),
            ..LoggedBoot::clone(&original.row)
        });
        for sighting in all {
            for stretch in &sighting.stretches {
                output.push(&BootStretch {
                    boot_id,
                    source_file: sighting.file.path.clone(),
                    source_sha256: sighting.file.sha256.clone(),
                    worker_id: stretch.worker_id.clone(),
                    source_line: stretch.first_line,
                    last_line: stretch.last_line,
                });
            }
        }
    }
}
