//! One file for each kind of chart, and a line in the list here. A chart is a value: `svg` draws it.

use super::subjects::cold_starts::SystemBoots;
use super::subjects::phases::Phases;
use super::subjects::recorded::Recorded;
use super::subjects::rivals::Rivals;
use super::subjects::servers::Scraped;
use super::subjects::trend::Trend;
use super::values::chart::Chart;
use crate::listing::listed;
use crate::step::Inputs;

listed! {
    /// In the order in which a view shows them.
    CHARTS: ChartKind = CHART of [
        ranking,
        latency,
        moving_target,
        pace,
        cost,
        trend,
        cold_starts,
        phases,
        during_a_run,
        scrapes,
    ]
}

pub struct ChartKind {
    /// The first chart of this kind is written beside the Markdown report under this name, and shown in it.
    pub file: Option<&'static str>,
    /// Gives no chart for a subject that is not its own, or that has too little to show.
    pub draw: fn(&Subject) -> Vec<Chart>,
}

pub enum Subject<'a> {
    Rivals(&'a Rivals<'a>),
    Trend(&'a Trend<'a>),
    ColdStarts(&'a [&'a SystemBoots], &'a Inputs),
    Phases(&'a Phases),
    Run(&'a Recorded),
    Scraped(&'a Scraped),
}

pub fn of(subject: &Subject) -> Vec<Chart> {
    let of_kind = |kind: &&ChartKind| {
        let file = kind.file;
        (kind.draw)(subject).into_iter().map(move |chart| Chart { file, ..chart })
    };
    CHARTS.iter().flat_map(of_kind).collect()
}

/// For the charts that show a median.
const LOWER_MIDDLE: &str = "The median of an even number of boots is the lower of the middle two.";
