//! The median boot of each kind, as a bar of its phases.

use itertools::Itertools;

use super::{ChartKind, LOWER_MIDDLE, Subject};
use crate::plan::words::time;
use crate::report::subjects::phases::{MedianBoot, PHASES};
use crate::report::values::chart::{Bar, Chart, GREY, Plot, Row, Rows};
use crate::text::count;

pub const CHART: ChartKind = ChartKind { file: Some("boot_phases.svg"), draw };

/// By [`PHASES`].
const COLOURS: [usize; 7] = [0, 1, 2, 3, 4, 5, GREY];

fn draw(subject: &Subject) -> Vec<Chart> {
    let Subject::Phases(phases) = subject else { return Vec::new() };
    if phases.boots.is_empty() {
        return Vec::new();
    }
    let mut note = format!("Each bar is one real boot, the median of its kind, so its parts add up. {LOWER_MIDDLE}");
    if phases.boots.iter().any(is_of_fewer) {
        note += " Only boots with a log or a timeline are here, split by host, so the ranking's median can differ.";
    }
    if phases.boots.len() < phases.total {
        note += &format!(" Of {}, these are the commonest and the newest.", count(phases.total as u64, "kind"));
    }
    vec![Chart::new(phases.title, note, Plot::Rows(Rows { axis: None, rows: phases.boots.iter().map(row).collect() }))]
}

fn is_of_fewer(boot: &MedianBoot) -> bool {
    boot.n_ranked.is_some_and(|all| all != boot.n as i64)
}

fn row(boot: &MedianBoot) -> Row {
    let boots = match boot.n_ranked {
        Some(all) if is_of_fewer(boot) => format!("{} of its {}", boot.n, count(all as u64, "boot")),
        _ => count(boot.n as u64, "boot"),
    };
    let whole = time(boot.total_s * 1e3);
    let bar = |((part, colour), seconds): ((&'static str, usize), Option<f64>)| {
        let length = seconds.filter(|&seconds| seconds > 0.0)?;
        let tip = vec![
            part.into(),
            format!("{} of {whole}", time(length * 1e3)),
            format!("{}, line {}", boot.file, boot.line),
        ];
        Some(Bar { length, colour, part: Some(part), tip, ..Bar::default() })
    };
    Row {
        group: Some(boot.group.clone()),
        name: boot.name.clone(),
        detail: boot.condition.iter().chain([&boots]).join(", "),
        labels: Some(boot.labels.clone()),
        bars: PHASES.into_iter().zip(COLOURS).zip(boot.parts_s).filter_map(bar).collect(),
        figure: whole,
        ..Row::default()
    }
}
