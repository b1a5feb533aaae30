//! Where the reading of each worker of a log stands.

use foldhash::HashMap;

use super::clock::Times;
use super::uptimes::UptimeWatch;
use crate::formats::logs::load_report::BusySlots;
use crate::formats::logs::prefix::Collector;
use crate::table::Text;

#[derive(Default)]
pub struct Worker {
    pub id: Option<Text>,
    pub source_line: i64,
    pub collector: Collector,
    pub n_lines: i64,
    pub n_progress_lines: i64,
    pub latest_stamped: Times,
    /// The kind of graphs that bars have shown since the last event.
    pub graph_mode: Option<Text>,
    /// A script has put a time before some line that has its own.
    pub has_own_prefix: bool,
    /// The engine is up, and no line has said that it is ready.
    pub awaits_request: bool,
    pub busy_slots: BusySlots,
    pub uptime: UptimeWatch,
    pub unfinished_stdout: String,
    pub unfinished_stderr: String,
}

#[derive(Default)]
pub struct Workers {
    /// In order of appearance.
    pub all: Vec<Worker>,
    places: HashMap<Option<Text>, usize>,
    current: usize,
}

impl Workers {
    #[inline]
    pub fn get(&mut self, id: Option<&str>) -> &mut Worker {
        if self.all.get(self.current).is_none_or(|worker| worker.id.as_deref() != id) {
            let id = id.map(Text::new);
            self.current = *self.places.entry(id.clone()).or_insert(self.all.len());
            if self.current == self.all.len() {
                self.all.push(Worker { id, ..Worker::default() });
            }
        }
        &mut self.all[self.current]
    }
}
