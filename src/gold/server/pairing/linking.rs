//! Groups scrapes by server, puts each group in order, and links the neighbours.

use std::cmp::Ordering;
use std::collections::BTreeMap;

use itertools::Itertools;

use super::placed::{Pair, PairedBy, PlacedScrape};
use super::test_scope::TestScope;
use crate::formats::server::test_edge::NamedEdge;
use crate::lake::FileId;
use crate::silver::server::scrapes::Scrape;
use crate::table::{Output, Text, Time};

/// Scrapes with equal keys may be of one server.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum ServerKey {
    Target(Text),
    /// A harness's own polls. Put in one order with another poller's, a late reply would look like a restart.
    Harness {
        target: Text,
        file: FileId,
    },
    Process {
        target: Option<Text>,
        started_at: Time,
    },
    Path {
        target: Option<Text>,
        pattern: Text,
    },
    File {
        target: Text,
        file: FileId,
    },
}

impl ServerKey {
    /// `None` if nothing ties the scrape to any other.
    fn of(placed: &PlacedScrape) -> Option<Self> {
        let target = placed.scrape.target.clone();
        if placed.scrape.scraped_at.is_some()
            && let Some(target) = target
        {
            return Some(match placed.scrape.polled_by {
                Some(_) => Self::Harness { target, file: placed.file.clone() },
                None => Self::Target(target),
            });
        }
        if let Some(started_at) = placed.start_marker() {
            return Some(Self::Process { target, started_at });
        }
        if let Some(pattern) = shared_path(placed) {
            return Some(Self::Path { target, pattern });
        }
        Some(Self::File { target: target?, file: placed.file.clone() })
    }

    fn paired_by(&self) -> PairedBy {
        match self {
            Self::Target(_) | Self::Harness { .. } => PairedBy::Target,
            Self::Process { .. } => PairedBy::Process,
            Self::Path { .. } => PairedBy::Path,
            Self::File { .. } => PairedBy::File,
        }
    }
}

/// The path without its time, and without a word such as `before` in its name; `None` if it has neither.
fn shared_path(placed: &PlacedScrape) -> Option<Text> {
    let pattern = placed.scrape.path_pattern.as_ref();
    match NamedEdge::in_path(pattern.unwrap_or(&placed.file.path)) {
        Some(named) if named.is_in_file_name && placed.is_alone_in_file => Some(named.test.into()),
        _ => pattern.cloned(),
    }
}

pub fn link_all(all: &mut [PlacedScrape], output: &mut Output) {
    let mut by_server: BTreeMap<ServerKey, Vec<usize>> = BTreeMap::new();
    for (position, placed) in all.iter().enumerate() {
        if let Some(key) = ServerKey::of(placed) {
            by_server.entry(key).or_default().push(position);
        }
    }
    for (key, mut positions) in by_server {
        sort(all, &mut positions, key.paired_by());
        let markers = positions.iter().filter_map(|&at| all[at].start_marker());
        if markers.dedup().all_unique() {
            link(all, &positions, key.paired_by());
        } else {
            let cause = "several processes answer in turn for this target, as behind a load balancer; \
                each is followed on its own";
            output.warning(&all[positions[0]].file.path, None, cause);
            link_each_process(all, positions);
        }
    }
}

fn link_each_process(all: &mut [PlacedScrape], positions: Vec<usize>) {
    let by_process = positions.into_iter().into_group_map_by(|&at| all[at].start_marker());
    for mut positions in by_process.into_values() {
        sort(all, &mut positions, PairedBy::Process);
        link(all, &positions, PairedBy::Process);
    }
}

fn sort(all: &[PlacedScrape], positions: &mut [usize], paired_by: PairedBy) {
    if paired_by == PairedBy::File {
        return;
    }
    let is_timed = positions.iter().all(|&at| all[at].scrape.scraped_at.is_some());
    let extents = test_extents(all, positions);
    positions.sort_by(|&a, &b| {
        let (a, b) = (&all[a], &all[b]);
        by_progress(&a.scrape, &b.scrape, paired_by, is_timed).then_with(|| by_test(&a.scope, &b.scope, &extents))
    });
}

/// The lowest and the highest sum of counters among a test's scrapes.
struct TestExtent {
    from: f64,
    to: f64,
}

fn test_extents<'a>(all: &'a [PlacedScrape], positions: &[usize]) -> BTreeMap<&'a str, TestExtent> {
    let mut extents = BTreeMap::new();
    for placed in positions.iter().map(|&at| &all[at]) {
        let sum = placed.scrape.counter_sum;
        let extent = extents.entry(placed.scope.test.as_str()).or_insert(TestExtent { from: sum, to: sum });
        extent.from = extent.from.min(sum);
        extent.to = extent.to.max(sum);
    }
    extents
}

/// The end of one test has the counters of the start of the next. The test that began first comes first.
fn by_test(a: &TestScope, b: &TestScope, extents: &BTreeMap<&str, TestExtent>) -> Ordering {
    if a.test == b.test {
        return a.edge.cmp(&b.edge);
    }
    let (of_a, of_b) = (&extents[a.test.as_str()], &extents[b.test.as_str()]);
    of_a.from.total_cmp(&of_b.from).then(of_a.to.total_cmp(&of_b.to)).then(a.test.cmp(&b.test))
}

fn by_progress(a: &Scrape, b: &Scrape, paired_by: PairedBy, is_timed: bool) -> Ordering {
    // Servers that were launched together can share a start time, but not the time of their first series.
    if paired_by == PairedBy::Process && a.first_created_at != b.first_created_at {
        return a.first_created_at.cmp(&b.first_created_at);
    }
    let by_time = a.scraped_at.cmp(&b.scraped_at);
    let by_counters = a.counter_sum.total_cmp(&b.counter_sum);
    if is_timed { by_time.then(by_counters) } else { by_counters.then(by_time) }
}

fn link(all: &mut [PlacedScrape], positions: &[usize], paired_by: PairedBy) {
    for &at in positions {
        all[at].paired_by = paired_by;
    }
    for (place, (&from, &to)) in positions.iter().tuple_windows().enumerate() {
        let next = positions.get(place + 2).map(|&at| &all[at].scope);
        let opens_a_test = all[to].scope.opens_a_test(&all[from].scope, next);
        let Ok([earlier, later]) = all.get_disjoint_mut([from, to]) else { continue };
        // If only their names pair them, an end with lower counters than its start is of another process.
        let is_out_of_order = opens_a_test && paired_by == PairedBy::Path && later.scrape.scraped_at.is_none();
        if is_out_of_order || !(Pair { earlier, later }).can_be_one_server() {
            continue;
        }
        later.opens_a_test = opens_a_test;
        if !opens_a_test && earlier.scrape.scraped_at == later.scrape.scraped_at {
            earlier.shares_its_time = true;
            later.shares_its_time = true;
        }
        earlier.next = Some(to);
        later.previous = Some(from);
        later.series = earlier.series;
        later.server = earlier.server.clone();
        later.place_in_series = earlier.place_in_series + 1;
    }
}
