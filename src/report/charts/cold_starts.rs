//! A dot for each boot of each system, over its median.

use itertools::Itertools;

use super::{ChartKind, LOWER_MIDDLE, Subject};
use crate::plan::words::time;
use crate::report::subjects::cold_starts::{SystemBoots, Waited};
use crate::report::values::chart::{Axis, COLOURS, Chart, Extent, Mark, Plot, Quantity, Row, Rows, Standing};
use crate::silver::identity::cold_start::UNKNOWN;
use crate::text::count;

pub const CHART: ChartKind = ChartKind { file: Some("cold_starts.svg"), draw };

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::ColdStarts(systems @ [_, ..], inputs) = subject else { return Vec::new() };
    let engines = systems.iter().map(|system| &system.row.engine).unique().collect_vec();
    let row = |system: &&SystemBoots| Row {
        group: Some(system.setup.clone()),
        name: system.name.clone(),
        detail: if system.row.n > 0 { count(system.row.n as u64, "boot") } else { "no job completed".into() },
        figure: system.median_ms().map_or("–".into(), time),
        colour: engines.iter().position(|engine| **engine == system.row.engine).unwrap_or(0) % COLOURS,
        labels: Some(system.labels(inputs)),
        marks: system.dots.iter().map(dot).chain(median(system)).collect(),
        ..Row::default()
    };
    let dots = match systems.iter().any(|system| system.is_sampled()) {
        true => "The dots are an even sample of the boots, with the fastest and the slowest. Medians are of all.",
        false => "A dot is a boot.",
    };
    let axis = Some(Axis::new("Wait for a worker", Quantity::Milliseconds, Extent::ZeroOrLog));
    let note = format!("{dots} An interval takes six boots. {LOWER_MIDDLE}");
    vec![Chart::new(
        "Each boot, and the median wait",
        note,
        Plot::Rows(Rows { axis, rows: systems.iter().map(row).collect() }),
    )]
}

fn dot(boot: &Waited) -> Mark {
    let ms = boot.delay_ms as f64;
    let host = (boot.host_state != UNKNOWN).then(|| boot.host_state.replace('_', " "));
    let what = [if boot.ok { "A boot" } else { "A boot whose job failed" }.into()].into_iter().chain(host).join(", ");
    Mark {
        at: (ms, 0.0),
        standing: if boot.ok { Standing::Reading } else { Standing::FailedJob },
        tip: vec![what, time(ms), format!("{}, line {}", boot.source_file, boot.source_line)],
        ..Mark::default()
    }
}

fn median(system: &SystemBoots) -> Option<Mark> {
    let (ms, x_range) = (system.median_ms()?, system.interval_ms());
    let interval = x_range.map(|(low, high)| format!("95% interval {} to {}", time(low), time(high)));
    let tip = [format!("The median of {}", count(system.row.n as u64, "boot")), time(ms)].into_iter().chain(interval);
    Some(Mark { at: (ms, 0.0), x_range, standing: Standing::Median, tip: tip.collect(), ..Mark::default() })
}
