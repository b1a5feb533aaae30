//! Cold-start series, and the four kinds of CSV file that Pulse writes.

pub mod pulse;
pub mod scoring;
pub mod series;

use std::sync::LazyLock;

use regex::bytes::Regex;

use super::Format;
use super::csv::{Layout, best_layout};

pub const FORMATS: &[&Format] =
    &[&series::FORMAT, &pulse::COLDSTART, &pulse::THROUGHPUT, &scoring::QUALITY, &scoring::BATCHES];

/// Pulse's files share most of their columns, so a header belongs to the layout that it fits best.
fn is_pulse_csv(head: &[u8], layout: &Layout) -> bool {
    const LAYOUTS: &[&Layout] =
        &[&pulse::COLDSTART_CSV, &pulse::THROUGHPUT_CSV, &scoring::QUALITY_CSV, &scoring::BATCHES_CSV];
    static A_HEADER_CELL: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?i-u)(?:(?:wall|delay|exec)[ _(-]*ms|batch[ _-]*id)[ )"]*[,;\t|]"#).expect("a valid pattern")
    });
    A_HEADER_CELL.is_match(&head[..head.len().min(8 << 10)])
        && best_layout(head, LAYOUTS).is_some_and(|best| best.table == layout.table)
}

/// Declares the format of one of Pulse's layouts.
macro_rules! pulse_format {
    ($dataset:literal, $layout:ident) => {
        $crate::formats::Format {
            dataset: $dataset,
            version: 1,
            tables: &[$layout.table],
            identity: $crate::formats::Identity::Bytes,
            recognise: |head| super::is_pulse_csv(head, &$layout),
            parse: |input, output| $layout.read(input, output),
        }
    };
}
use pulse_format;
