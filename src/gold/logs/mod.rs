//! Boots, as logs tell them.

pub mod anatomy;
mod boot_join;
mod boot_length;
pub mod boot_summary;
mod boot_tally;
pub mod engine_boots;
pub mod worker_boot_phases;

use foldhash::HashMap;

use crate::formats::logs::event::Event;
use crate::silver::logs::events::LogEvent;
use crate::step::Step;
use crate::table::{Text, Time};

pub const STEPS: &[&Step] = &[&worker_boot_phases::STEP, &engine_boots::STEP, &boot_summary::STEP, &anatomy::STEP];

/// Folds each worker's events into a state of its own. The states come back in the order of the workers' first lines.
fn fold_by_worker<S: Default>(events: impl Iterator<Item = LogEvent>, mut add: impl FnMut(&mut S, LogEvent)) -> Vec<S> {
    let mut open: HashMap<Option<Text>, S> = HashMap::default();
    let mut closed = Vec::new();
    for event in events {
        let (worker_id, is_last) = (event.worker_id.clone(), event.event == Event::LogEnd);
        add(open.entry(worker_id.clone()).or_default(), event);
        if is_last {
            closed.extend(open.remove(&worker_id));
        }
    }
    closed
}

pub fn seconds_between(from: Option<Time>, to: Option<Time>) -> Option<f64> {
    Some((to? - from?).num_microseconds()? as f64 / 1e6)
}

fn keep_largest(largest: &mut Option<f64>, value: Option<f64>) {
    *largest = value.into_iter().chain(*largest).reduce(f64::max);
}
