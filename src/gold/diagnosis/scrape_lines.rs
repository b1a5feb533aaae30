//! Moves the line that a diagnosis cites in a scrape from the scrape's first sample to the one that shows it.

use anyhow::Result;
use itertools::Itertools;

use super::table::{Bottleneck, RunDiagnosis};
use crate::gold::server::engine::catalog::{self, Component, Figure};
use crate::silver::server::samples::MetricSample;
use crate::step::Inputs;
use crate::table::{Text, view};

view! { struct NamedSample of MetricSample { source_line: i64, scrape_index: i64, name: Text } }

pub fn sharpen(rows: &mut [RunDiagnosis], inputs: &Inputs) -> Result<()> {
    let cited = rows.iter_mut().filter_map(|row| Some((row.evidence_file.clone()?, row)));
    let mut by_file = cited.into_group_map();
    inputs.scan_files::<NamedSample>(|file, samples| {
        let Some(mut waiting) = by_file.remove(&file.path) else { return Ok(()) };
        waiting.sort_by_key(|row| std::cmp::Reverse(row.evidence_line));
        // The rows whose scrape is being read, with that scrape.
        let mut open = Vec::new();
        for sample in samples {
            while let Some(row) = waiting.pop_if(|row| row.evidence_line <= Some(sample.source_line)) {
                open.push((sample.scrape_index, row));
            }
            open.retain_mut(|(scrape, row)| {
                let meaning = catalog::meaning(&sample.name).filter(|meaning| meaning.component == Component::Value);
                let shows_it =
                    *scrape == sample.scrape_index && meaning.is_some_and(|meaning| meaning.figure == figure_of(row));
                if shows_it {
                    row.evidence_line = Some(sample.source_line);
                }
                *scrape == sample.scrape_index && !shows_it
            });
            if waiting.is_empty() && open.is_empty() {
                break;
            }
        }
        Ok(())
    })
}

fn figure_of(row: &RunDiagnosis) -> Figure {
    let is_a_reading = row.evidence_waiting.is_some() || row.evidence_kv_cache_usage.is_some();
    match row.bottleneck {
        Bottleneck::KvCache if is_a_reading => Figure::KvUsage,
        _ if is_a_reading => Figure::Waiting,
        Bottleneck::KvCache => Figure::Preemptions,
        Bottleneck::Client => Figure::E2e,
        _ => Figure::Queue,
    }
}
