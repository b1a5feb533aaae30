//! Servers' and gateways' figures from one scrape to the next.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use super::First;
use super::labels::{Described, Labels, tags_of_file};
use crate::gold::server::engine::intervals::ServerInterval;
use crate::gold::server::engine::metrics::is_idle;
use crate::gold::server::gateway::intervals::GatewayInterval;
use crate::step::Inputs;
use crate::table::{Text, Time, view};

const MAX_SERIES: usize = 12;
/// For all figures of all series together.
const MAX_POINTS: usize = 4000;

view! {
    struct ServerStep of ServerInterval {
        server: Text, engine: Text, model: Option<Text>, scraped_at: Option<Time>, output_tok_s: Option<f64>,
        ttft_mean_s: Option<f64>, running: Option<i64>, waiting: Option<i64>, kv_cache_usage: Option<f64>,
        prefix_cache_hit_rate: Option<f64>, place_in_series: i64,
        source_file: Text, source_sha256: Text, source_line: i64,
    }
}

view! {
    struct GatewayStep of GatewayInterval {
        server: Text, scraped_at: Option<Time>, admitted_per_s: Option<f64>, timed_out_share: Option<f64>,
        waiting: Option<i64>, source_file: Text, source_sha256: Text, source_line: i64,
    }
}

#[derive(Serialize)]
pub struct Series {
    name: String,
    labels: Labels,
    intervals: usize,
    is_thinned: bool,
    files: Vec<Text>,
    /// By column.
    figures: BTreeMap<&'static str, Vec<Point>>,
}

/// The interval's place in its series, its end, its value, and its line in a file of `files`.
#[derive(Serialize)]
struct Point(usize, Option<Time>, Option<f64>, usize, i64);

struct Interval<const N: usize> {
    at: Option<Time>,
    values: [Option<f64>; N],
    file: Text,
    sha256: Text,
    line: i64,
}

/// By server, model and engine.
type Intervals<const N: usize> = BTreeMap<(Text, Option<Text>, Option<Text>), Vec<Interval<N>>>;

fn float(count: Option<i64>) -> Option<f64> {
    count.map(|count| count as f64)
}

pub fn of_servers(inputs: &Inputs) -> Result<First<Series>> {
    let columns = ["output_tok_s", "ttft_mean_s", "running", "waiting", "kv_cache_usage", "prefix_cache_hit_rate"];
    let mut intervals = Intervals::new();
    let mut steps = inputs.rows::<ServerStep>()?;
    steps.sort_by_key(|step| step.place_in_series);
    let under_load = steps.iter().filter(|step| !is_idle(step.running, step.waiting, step.kv_cache_usage));
    let seen_under_load: BTreeSet<_> = under_load.map(|step| (step.server.clone(), step.model.clone())).collect();
    for step in steps {
        // Scrapes between tests would draw a server that never had a request.
        let [running, waiting, kv_cache_usage] = if seen_under_load.contains(&(step.server.clone(), step.model.clone()))
        {
            [float(step.running), float(step.waiting), step.kv_cache_usage]
        } else {
            [None; 3]
        };
        let values =
            [step.output_tok_s, step.ttft_mean_s, running, waiting, kv_cache_usage, step.prefix_cache_hit_rate];
        let (at, file, sha256, line) = (step.scraped_at, step.source_file, step.source_sha256, step.source_line);
        let series = intervals.entry((step.server, step.model, Some(step.engine))).or_default();
        series.push(Interval { at, values, file, sha256, line });
    }
    Ok(all_series(inputs, columns, intervals))
}

pub fn of_gateways(inputs: &Inputs) -> Result<First<Series>> {
    let mut intervals = Intervals::new();
    inputs.scan(|step: GatewayStep| {
        let values = [step.admitted_per_s, step.timed_out_share, float(step.waiting)];
        let (at, file, sha256, line) = (step.scraped_at, step.source_file, step.source_sha256, step.source_line);
        intervals.entry((step.server, None, None)).or_default().push(Interval { at, values, file, sha256, line });
    })?;
    Ok(all_series(inputs, ["admitted_per_s", "timed_out_share", "waiting"], intervals))
}

/// The longest first. One interval is no series.
fn all_series<const N: usize>(inputs: &Inputs, columns: [&'static str; N], intervals: Intervals<N>) -> First<Series> {
    let charted = intervals.into_iter().filter(|(_, intervals)| intervals.len() > 1);
    let longest = First::of(charted.sorted_by_key(|(_, intervals)| Reverse(intervals.len())).collect(), MAX_SERIES);
    let most_points = MAX_POINTS / N / longest.items.len().max(1);
    longest.map(|((server, model, engine), mut intervals)| {
        intervals.sort_by_key(|interval| interval.at);
        let (model, engine) = (model.as_deref(), engine.as_deref());
        let versions = intervals.iter().map(|interval| (&interval.file, &interval.sha256)).dedup();
        let tags = versions.map(|(file, sha256)| tags_of_file(inputs, file, sha256)).dedup();
        let labels = tags.map(|tags| Labels::of(inputs, Described { model, engine, tags, ..Described::default() }));
        let (mut files, mut figures) = (Vec::new(), BTreeMap::new());
        for (figure, column) in columns.into_iter().enumerate() {
            let values = intervals.iter().map(|interval| interval.values[figure]).collect_vec();
            let point = |place: usize| {
                let Interval { at, file, line, .. } = &intervals[place];
                Point(place, *at, values[place], place_in(&mut files, file), *line)
            };
            figures.insert(column, envelope(&values, most_points).into_iter().map(point).collect());
        }
        Series {
            name: model.map_or(server.to_string(), |model| format!("{server} ({model})")),
            labels: Labels::common(labels),
            intervals: intervals.len(),
            is_thinned: intervals.len() > most_points,
            files,
            figures,
        }
    })
}

fn place_in(files: &mut Vec<Text>, file: &Text) -> usize {
    files.iter().position(|known| known == file).unwrap_or_else(|| {
        files.push(file.clone());
        files.len() - 1
    })
}

/// The places of at most `most` values: the lowest and the highest of each stretch, so that no spike is lost. A
/// stretch with no value keeps its first place, as a gap.
fn envelope(values: &[Option<f64>], most: usize) -> Vec<usize> {
    let length = if values.len() <= most { 1 } else { values.len().div_ceil(most / 2) };
    let extremes = |start: usize| {
        let known = (start..values.len().min(start + length)).filter_map(|place| Some((place, values[place]?)));
        let extremes = known.minmax_by(|a, b| a.1.total_cmp(&b.1)).into_option();
        extremes.map_or([start; 2], |((low, _), (high, _))| [low.min(high), low.max(high)])
    };
    (0..values.len()).step_by(length).flat_map(extremes).dedup().collect()
}

#[cfg(test)]
mod tests {
    use super::envelope;

    #[test]
    fn thinning_keeps_spikes_and_gaps() {
        let values = [Some(1.0), Some(9.0), Some(2.0), None, None, None, Some(5.0), Some(4.0), Some(0.0)];
        assert_eq!(envelope(&values, 6), [0, 1, 3, 6, 8]);
        assert_eq!(envelope(&values, 9), [0, 1, 2, 3, 4, 5, 6, 7, 8]);
    }
}
