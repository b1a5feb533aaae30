//! Which scrapes are consecutive scrapes of one server. No others are ever differenced.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;

use crate::formats::server::origin::{FileOrigin, Stamp, TIME_TAG};
use crate::lake::FileId;
use crate::silver::server::scrapes::Scrape;
use crate::step::{Inputs, SourceFile};
use crate::table::{Output, Text, Time, View};

/// A scrape and its neighbours.
pub struct Placed {
    pub file: FileId,
    pub scrape: Scrape,
    /// The same for all scrapes of an unbroken series, and for no other.
    pub series: usize,
    /// From 0.
    pub place_in_series: usize,
    /// What to call the server.
    pub server: Text,
    paired_by: PairedBy,
    previous: Option<usize>,
    next: Option<usize>,
    /// As the files in a folder that is named for the start of a run do.
    shares_its_time: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum PairedBy {
    Target,
    Process,
    Path,
    File,
    Nothing,
}

impl Placed {
    pub fn is_latest(&self) -> bool {
        self.next.is_none()
    }

    fn start_marker(&self) -> Option<Time> {
        self.scrape.process_started_at.or(self.scrape.first_created_at)
    }

    /// Scrapes with equal keys may be of one server.
    fn key(&self, position: usize) -> (PairedBy, Option<Text>, Option<Time>, Option<FileId>, usize) {
        let Scrape { target, scraped_at, path_pattern, .. } = self.scrape.clone();
        match (target, self.start_marker()) {
            (target @ Some(_), _) if scraped_at.is_some() => (PairedBy::Target, target, None, None, 0),
            (target, marker @ Some(_)) => (PairedBy::Process, target, marker, None, 0),
            (target @ Some(_), None) => (PairedBy::File, target, None, Some(self.file.clone()), 0),
            (None, None) if path_pattern.is_some() => (PairedBy::Path, path_pattern, None, None, 0),
            (None, None) => (PairedBy::Nothing, None, None, None, position),
        }
    }
}

/// Two consecutive scrapes of one server.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub earlier: &'a Placed,
    pub later: &'a Placed,
}

impl Pair<'_> {
    pub fn paired_by(self) -> Text {
        Text::new_static(match self.later.paired_by {
            PairedBy::Target => "target",
            PairedBy::Process => "process",
            PairedBy::Path => "path",
            PairedBy::File | PairedBy::Nothing => "file",
        })
    }

    pub fn duration_s(self) -> Option<f64> {
        let elapsed = self.later.scrape.scraped_at? - self.earlier.scrape.scraped_at?;
        (!self.earlier.shares_its_time && !self.later.shares_its_time).then(|| elapsed.as_seconds_f64())
    }

    /// Whether the start markers differ, if both have one.
    pub fn is_new_process(self) -> Option<bool> {
        Some(self.earlier.scrape.process_started_at? != self.later.scrape.process_started_at?)
    }

    /// Whether the order is known apart from the counters. If not, a counter that falls shows another server, not a
    /// restart.
    pub fn may_span_restart(self) -> bool {
        match self.later.paired_by {
            PairedBy::Target | PairedBy::Path => self.earlier.scrape.scraped_at != self.later.scrape.scraped_at,
            PairedBy::File => true,
            PairedBy::Process | PairedBy::Nothing => false,
        }
    }

    fn can_be_one_server(self) -> bool {
        let (earlier, later) = (&self.earlier.scrape, &self.later.scrape);
        if let Some((from, to)) = self.earlier.start_marker().zip(self.later.start_marker())
            && self.later.paired_by == PairedBy::Target
            && earlier.process_started_at.is_some() == later.process_started_at.is_some()
            && from != to
        {
            return to > from && self.may_span_restart();
        }
        let goes_back = later.scraped_at.is_some() && later.scraped_at < earlier.scraped_at;
        let is_empty = earlier.serves.is_empty() || later.serves.is_empty();
        !goes_back && (is_empty || earlier.serves.iter().any(|served| later.serves.contains(served)))
    }
}

/// The scrapes of one format, in the order in which their rows are stored.
pub struct Scrapes {
    all: Vec<Placed>,
    first_of_file: BTreeMap<FileId, usize>,
}

impl Scrapes {
    pub fn of(dataset: &str, inputs: &Inputs, output: &mut Output) -> Result<Self> {
        let mut scrapes = Self { all: Vec::new(), first_of_file: BTreeMap::new() };
        let mut read_as_utc = Vec::new();
        inputs.scan_files(|file, rows: &mut dyn Iterator<Item = Scrape>| {
            if file.dataset == dataset {
                let first = scrapes.all.len();
                scrapes.first_of_file.insert(file.id(), first);
                scrapes.all.extend(rows.map(|scrape| Placed {
                    file: file.id(),
                    scrape,
                    series: 0,
                    place_in_series: 0,
                    server: Text::default(),
                    paired_by: PairedBy::Nothing,
                    previous: None,
                    next: None,
                    shares_its_time: false,
                }));
                check_time(file, &scrapes.all[first..], inputs, output, &mut read_as_utc);
            }
            Ok(())
        })?;
        if let Some(first) = read_as_utc.first() {
            let others = if read_as_utc.len() > 1 { format!(" and {} more", read_as_utc.len() - 1) } else { "".into() };
            let cause =
                format!("the time of this file{others} has no zone and is read as UTC; set one in [time_zones]");
            output.warning(first, None, cause);
        }
        scrapes.pair_all(output);
        Ok(scrapes)
    }

    /// By their place in the file.
    pub fn in_file(&self, file: &FileId) -> &[Placed] {
        let from_first = self.first_of_file.get(file).map_or(&[][..], |&first| &self.all[first..]);
        &from_first[..from_first.partition_point(|placed| placed.file == *file)]
    }

    pub fn before(&self, placed: &Placed) -> Option<&Placed> {
        placed.previous.map(|at| &self.all[at])
    }

    pub fn series_of(&self, placed: &Placed) -> impl Iterator<Item = &Placed> {
        std::iter::successors(Some(&self.all[placed.series]), |placed| placed.next.map(|at| &self.all[at]))
    }

    fn pair_all(&mut self, output: &mut Output) {
        let mut groups: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for (position, placed) in self.all.iter().enumerate() {
            groups.entry(placed.key(position)).or_default().push(position);
        }
        for ((paired_by, ..), mut group) in groups {
            self.sort(&mut group, paired_by);
            let markers = group.iter().filter_map(|&at| self.all[at].start_marker());
            if markers.dedup().all_unique() {
                self.link(&group, paired_by);
                continue;
            }
            let cause = "several processes answer in turn for this target, as behind a load balancer; \
                each is followed on its own";
            output.warning(&self.all[group[0]].file.path, None, cause);
            for mut process in group.into_iter().into_group_map_by(|&at| self.all[at].start_marker()).into_values() {
                self.sort(&mut process, PairedBy::Process);
                self.link(&process, PairedBy::Process);
            }
        }
    }

    fn sort(&self, group: &mut [usize], paired_by: PairedBy) {
        let is_timed = group.iter().all(|&at| self.all[at].scrape.scraped_at.is_some());
        if paired_by == PairedBy::File {
            return;
        }
        group.sort_by(|&a, &b| {
            let (a, b) = (&self.all[a].scrape, &self.all[b].scrape);
            // Servers that were launched together can share a start time, but not the time of their first series.
            let created = |scrape: &Scrape| scrape.first_created_at.filter(|_| paired_by == PairedBy::Process);
            let (by_time, by_counters) = (a.scraped_at.cmp(&b.scraped_at), a.counter_sum.total_cmp(&b.counter_sum));
            let by_progress = if is_timed { by_time.then(by_counters) } else { by_counters.then(by_time) };
            created(a).cmp(&created(b)).then(by_progress)
        });
    }

    fn link(&mut self, group: &[usize], paired_by: PairedBy) {
        for &at in group {
            let placed = &mut self.all[at];
            let pattern = placed.scrape.path_pattern.clone();
            placed.server = placed.scrape.target.clone().or(pattern).unwrap_or_else(|| placed.file.path.clone());
            (placed.series, placed.paired_by) = (at, paired_by);
        }
        for (&from, &to) in group.iter().tuple_windows() {
            let Ok([earlier, later]) = self.all.get_disjoint_mut([from, to]) else { continue };
            if (Pair { earlier, later }).can_be_one_server() {
                let is_same_time = earlier.scrape.scraped_at == later.scrape.scraped_at;
                earlier.shares_its_time |= is_same_time;
                later.shares_its_time |= is_same_time;
                (earlier.next, later.previous) = (Some(to), Some(from));
                (later.series, later.server) = (earlier.series, earlier.server.clone());
                later.place_in_series = earlier.place_in_series + 1;
            }
        }
    }

    /// Streams a table whose rows belong to scrapes. `read` makes one reading of a scrape's rows, and `visitor` sees
    /// each reading and each pair of them. A reading is held only until both its neighbours have been read.
    pub fn visit<V: View, R>(
        &self,
        inputs: &Inputs,
        scrape_index: fn(&V) -> i64,
        mut read: impl FnMut(&mut dyn Iterator<Item = V>) -> R,
        visitor: &mut impl Visitor<R>,
    ) -> Result<()> {
        let mut held: BTreeMap<usize, R> = BTreeMap::new();
        inputs.scan_files(|file, rows| {
            let Some(&first) = self.first_of_file.get(&file.id()) else { return Ok(()) };
            for (index, mut rows) in &rows.chunk_by(scrape_index) {
                let at = first + usize::try_from(index)?;
                let placed = &self.all[at];
                let reading = read(&mut rows);
                visitor.scrape(placed, &reading);
                held.insert(at, reading);
                for (from, to) in
                    placed.previous.map(|from| (from, at)).into_iter().chain(placed.next.map(|to| (at, to)))
                {
                    if let Some((before, after)) = held.get(&from).zip(held.get(&to)) {
                        visitor.pair(Pair { earlier: &self.all[from], later: &self.all[to] }, before, after);
                    }
                }
                for done in [placed.previous, Some(at), placed.next].into_iter().flatten() {
                    if self.all[done].previous.max(self.all[done].next) <= Some(at) {
                        held.remove(&done);
                    }
                }
            }
            Ok(())
        })
    }
}

pub trait Visitor<R> {
    fn scrape(&mut self, placed: &Placed, reading: &R);
    fn pair(&mut self, pair: Pair, before: &R, after: &R);
}

/// Says why a time that a file's tag or path gives was not used.
fn check_time(
    file: &SourceFile,
    scrapes: &[Placed],
    inputs: &Inputs,
    output: &mut Output,
    read_as_utc: &mut Vec<Text>,
) {
    let origin = FileOrigin::of(&file.path, &file.tags);
    let zone = inputs.settings.time_zone(&file.path);
    let time_from = scrapes.first().and_then(|placed| placed.scrape.time_from.as_deref());
    match (origin.stamp(), time_from) {
        (None, _) if origin.tagged.is_some() => {
            let tag = file.tag(TIME_TAG).unwrap_or_default();
            let cause = format!("the tag {TIME_TAG} is {tag:?}; write a time such as 2026-10-22T10:00:05Z");
            output.problem(&file.path, None, cause);
        }
        (Some(_), None) if scrapes.len() > 1 => {
            output.warning(&file.path, None, "the file has one time and several scrapes, so their times are unknown");
        }
        (Some(_), None) => {
            output.warning(&file.path, None, "a change of daylight time repeats or skips its time; add the UTC offset");
        }
        (Some(Stamp::Zoneless(_)), Some("tag" | "path")) if zone.is_none() => read_as_utc.push(file.path.clone()),
        _ => {}
    }
}
