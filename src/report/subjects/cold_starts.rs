//! Each system's cold starts: gold's median, and a bounded sample of the boots.

use std::collections::{BTreeSet, HashMap};

use anyhow::Result;
use itertools::Itertools;

use crate::gold::coldstart::summary::{POOLED, Summary};
use crate::report::values::{Described, Labels, tags_in};
use crate::silver::coldstart::boots::Boot;
use crate::silver::identity::cold_start::system_of;
use crate::step::Inputs;
use crate::table::{Text, Time, view};

/// About so many of each system's boots get a dot.
const DOTS: f64 = 40.0;

view! {
    pub struct Waited of Boot {
        system_id: Text, source: Text, ok: bool, host_state: Text, request_ts_utc: Option<Time>, delay_ms: i64,
        tags: Option<Text>, source_file: Text, source_line: i64,
    }
}

/// A pooled row of `gold_coldstart_summary`, with its boots.
pub struct SystemBoots {
    pub row: Summary,
    /// The model and the GPU.
    pub setup: String,
    pub name: String,
    pub dots: Vec<Waited>,
    pub latest: Option<Time>,
    n_seen: usize,
    /// The shortest and longest waits, until each has its dot.
    extremes: Vec<i64>,
    /// Each harness and set of tags that its boots have.
    origins: BTreeSet<(Text, Option<Text>)>,
}

/// Rivals come together, the fastest first.
pub fn all(inputs: &Inputs) -> Result<Vec<SystemBoots>> {
    let rows =
        inputs.rows::<Summary>()?.into_iter().filter(|row| row.scope == POOLED && row.n + row.n_failed_boots > 0);
    let mut systems = rows.map(SystemBoots::new).collect_vec();
    // Rivals may spell their model differently, and go under the first one's spelling.
    for rivals in systems.chunk_by_mut(|a, b| system_of!(a.row).setup == system_of!(b.row).setup) {
        let setup = rivals[0].setup.clone();
        rivals.iter_mut().for_each(|system| system.setup.clone_from(&setup));
    }
    let places: HashMap<Text, usize> = systems.iter().map(|system| system.row.system_id.clone()).zip(0..).collect();
    inputs.scan(|boot: Waited| {
        if let Some(&place) = places.get(&boot.system_id) {
            systems[place].add(boot);
        }
    })?;
    Ok(systems)
}

impl SystemBoots {
    fn new(row: Summary) -> Self {
        let system = system_of!(row);
        Self {
            setup: system.setup.name(),
            name: system.name(),
            dots: Vec::new(),
            latest: None,
            n_seen: 0,
            extremes: row.delay_ms_min.into_iter().chain(row.delay_ms_max).collect(),
            origins: BTreeSet::new(),
            row,
        }
    }

    fn add(&mut self, boot: Waited) {
        self.n_seen += 1;
        self.latest = self.latest.max(boot.request_ts_utc);
        self.origins.insert((boot.source.clone(), boot.tags.clone()));
        let is_extreme = boot.ok && self.extremes.contains(&boot.delay_ms);
        if is_extreme {
            self.extremes.retain(|&ms| ms != boot.delay_ms);
        }
        // Steps of the golden ratio pick evenly and, unlike every nth, never fall in time with a benchmark's cycle.
        let share = DOTS / (self.row.n + self.row.n_failed_boots) as f64;
        if is_extreme || (self.n_seen as f64 * std::f64::consts::GOLDEN_RATIO).fract() < share {
            self.dots.push(boot);
        }
    }

    pub fn is_sampled(&self) -> bool {
        self.dots.len() < self.n_seen
    }

    pub fn median_ms(&self) -> Option<f64> {
        self.row.delay_ms_p50.map(|ms| ms as f64)
    }

    pub fn interval_ms(&self) -> Option<(f64, f64)> {
        Some((self.row.delay_ms_p50_low? as f64, self.row.delay_ms_p50_high? as f64))
    }

    pub fn labels(&self, inputs: &Inputs) -> Labels {
        let (model, gpu, engine) = (self.row.model.as_deref(), Some(&*self.row.gpu_model), Some(&*self.row.engine));
        Labels::common(self.origins.iter().map(|(harness, tags)| {
            let (harness, tags) = (Some(harness.as_str()), tags_in(tags.as_deref()));
            Labels::of(inputs, Described { model, gpu, engine, harness, commit: None, tags })
        }))
    }
}
