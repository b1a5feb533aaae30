//! The Markdown report's charts, as SVG files beside it.

mod boots;
mod latency;
mod svg;

use anyhow::Result;
use serde::Serialize;

use super::plotted::Plotted;
use crate::step::Inputs;

pub const FILES: [&str; 3] = ["cold_starts.svg", "boot_phases.svg", "latency.svg"];

#[derive(Serialize)]
pub struct Chart {
    pub file: &'static str,
    /// Says what it shows, to those who cannot see it.
    description: &'static str,
    #[serde(skip)]
    pub svg: String,
}

/// Those for which there is data.
pub fn render(inputs: &Inputs, plotted: &Plotted) -> Result<Vec<Chart>> {
    let phases = || boots::phases("Where a cold start goes", &plotted.cold_start_phases);
    let drawn = [
        ("Cold starts of each system, with their median", boots::cold_starts(&plotted.cold_starts)),
        ("Boots by phase", phases().or_else(|| boots::phases("Where an engine's boot goes", &plotted.engine_phases))),
        ("Latency against throughput", latency::against_throughput(inputs)?),
    ];
    let chart = |(file, (description, svg)): (_, (_, Option<String>))| Some(Chart { file, description, svg: svg? });
    Ok(FILES.into_iter().zip(drawn).filter_map(chart).collect())
}
