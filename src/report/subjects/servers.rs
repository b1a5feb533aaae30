//! Servers' and gateways' figures from one scrape to the next.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::gold::server::engine::intervals::ServerInterval;
use crate::gold::server::engine::metrics::is_idle;
use crate::gold::server::gateway::intervals::GatewayInterval;
use crate::plan::words;
use crate::report::newest::leaders_and_newest;
use crate::report::values::chart::Quantity::{self, Milliseconds, Plain, Share};
use crate::report::values::{Described, Labels};
use crate::step::Inputs;
use crate::table::{Text, Time, view};

const MAX_SERVERS: usize = 6;
const OF_SERVERS: &[(&str, Quantity)] = &[
    ("Output tokens a second", Plain),
    ("Mean TTFT", Milliseconds),
    ("Requests running", Plain),
    ("Requests waiting", Plain),
    ("KV cache in use", Share),
    ("Prefix cache hits", Share),
];
const OF_GATEWAYS: &[(&str, Quantity)] =
    &[("Requests admitted a second", Plain), ("Requests timed out", Share), ("Requests waiting", Plain)];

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

pub struct Scraped {
    pub name: String,
    pub engine: Option<Text>,
    pub labels: Labels,
    pub figures: &'static [(&'static str, Quantity)],
    /// In order, and at least two.
    pub intervals: Vec<Interval>,
}

pub struct Interval {
    /// Its end.
    pub at: Option<Time>,
    /// By [`Scraped::figures`].
    pub values: Vec<Option<f64>>,
    pub file: Text,
    sha256: Text,
    pub line: i64,
}

/// By server, model and engine.
type Intervals = BTreeMap<(Text, Option<Text>, Option<Text>), Vec<Interval>>;

fn float(count: Option<i64>) -> Option<f64> {
    count.map(|count| count as f64)
}

/// Those to draw, and how many there are.
pub fn of_servers(inputs: &Inputs) -> Result<(Vec<Scraped>, usize)> {
    let mut intervals = Intervals::new();
    let steps = inputs.rows::<ServerStep>()?.into_iter().sorted_by_key(|step| step.place_in_series);
    for (key, steps) in
        steps.into_group_map_by(|step| (step.server.clone(), step.model.clone(), Some(step.engine.clone())))
    {
        // Scrapes between tests would draw a server that never had a request.
        let was_seen_busy = steps.iter().any(|step| !is_idle(step.running, step.waiting, step.kv_cache_usage));
        let interval = |step: ServerStep| {
            let gauges = [float(step.running), float(step.waiting), step.kv_cache_usage];
            let [running, waiting, cache] = gauges.map(|gauge| gauge.filter(|_| was_seen_busy));
            let ttft_ms = step.ttft_mean_s.map(|seconds| seconds * 1e3);
            let values = vec![step.output_tok_s, ttft_ms, running, waiting, cache, step.prefix_cache_hit_rate];
            Interval {
                at: step.scraped_at,
                values,
                file: step.source_file,
                sha256: step.source_sha256,
                line: step.source_line,
            }
        };
        intervals.insert(key, steps.into_iter().map(interval).collect());
    }
    Ok(drawn(inputs, OF_SERVERS, intervals))
}

pub fn of_gateways(inputs: &Inputs) -> Result<(Vec<Scraped>, usize)> {
    let mut intervals = Intervals::new();
    inputs.scan(|step: GatewayStep| {
        let values = vec![step.admitted_per_s, step.timed_out_share, float(step.waiting)];
        let (at, file, sha256, line) = (step.scraped_at, step.source_file, step.source_sha256, step.source_line);
        intervals.entry((step.server, None, None)).or_default().push(Interval { at, values, file, sha256, line });
    })?;
    Ok(drawn(inputs, OF_GATEWAYS, intervals))
}

/// The longest first. One interval is no series.
fn drawn(inputs: &Inputs, figures: &'static [(&'static str, Quantity)], intervals: Intervals) -> (Vec<Scraped>, usize) {
    let series = intervals.into_iter().filter(|(_, intervals)| intervals.len() > 1);
    let series = series.sorted_by_key(|(_, intervals)| Reverse(intervals.len())).collect_vec();
    let total = series.len();
    let mut drawn = Vec::new();
    for ((server, model, engine), mut intervals) in
        leaders_and_newest(series, 1, MAX_SERVERS, |(_, intervals)| intervals.iter().filter_map(|one| one.at).max())
    {
        intervals.sort_by_key(|interval| interval.at);
        let versions = intervals.iter().map(|interval| (&interval.file, &interval.sha256)).dedup();
        let labels = versions.map(|(file, sha256)| inputs.file_tags(file, sha256)).dedup().map(|tags| {
            let (model, engine) = (model.as_deref(), engine.as_deref());
            Labels::of(inputs, Described { model, engine, tags: tags.clone(), ..Described::default() })
        });
        let labels = Labels::common(labels);
        let name = [server].iter().chain(&model).map(|part| words::name(part)).join(", ");
        drawn.push(Scraped { name, engine, labels, figures, intervals });
    }
    (drawn, total)
}
