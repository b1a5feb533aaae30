//! Finds the reports whose figures could equal a report's, without comparing it with all.

use std::collections::BTreeMap;

use itertools::Itertools;

use super::figures::{Figure, Figures, Key};

/// Figures that so many reports share tell none of them from another.
const MAX_ALIKE: usize = 500;

/// For each set of keys that some reports have, those reports in the order of each figure.
pub struct FigureIndex(Vec<BTreeMap<Key, Column>>);

#[derive(Default)]
struct Column {
    /// Each value with its report.
    sorted: Vec<(f64, usize)>,
    widest_slack: f64,
}

impl FigureIndex {
    pub fn of(reports: &[Figures]) -> Self {
        let mut by_keys = BTreeMap::<Vec<Key>, BTreeMap<Key, Column>>::new();
        for (at, figures) in reports.iter().enumerate() {
            let columns = by_keys.entry(figures.0.iter().map(|figure| figure.key).collect()).or_default();
            for figure in &figures.0 {
                let column = columns.entry(figure.key).or_default();
                column.sorted.push((figure.value, at));
                column.widest_slack = column.widest_slack.max(figure.slack);
            }
        }
        for column in by_keys.values_mut().flat_map(BTreeMap::values_mut) {
            column.sorted.sort_by(|a, b| a.0.total_cmp(&b.0));
        }
        Self(by_keys.into_values().collect())
    }

    /// Of each set, the reports that agree in the figure that fewest do, if any do. In their order.
    pub fn near(&self, figures: &Figures) -> Vec<usize> {
        let mut found = Vec::new();
        for columns in &self.0 {
            let measured = figures.0.iter().filter(|figure| !matches!(figure.key, Key::Count(_)));
            let alike = measured.filter_map(|figure| Some(columns.get(&figure.key)?.near(figure)));
            let fewest = alike.filter(|alike| (1..=MAX_ALIKE).contains(&alike.len())).min_by_key(|alike| alike.len());
            found.extend(fewest.into_iter().flatten().map(|&(_, report)| report));
        }
        found.into_iter().sorted().collect()
    }
}

impl Column {
    fn near(&self, figure: &Figure) -> &[(f64, usize)] {
        let reach = figure.slack + self.widest_slack;
        let start = self.sorted.partition_point(|&(value, _)| value < figure.value - reach);
        let length = self.sorted[start..].partition_point(|&(value, _)| value <= figure.value + reach);
        &self.sorted[start..start + length]
    }
}
