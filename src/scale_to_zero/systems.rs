//! The systems whose starts were measured.

use std::collections::BTreeMap;

use anyhow::Result;
use itertools::Itertools;
use serde::Serialize;

use crate::formats::Tags;
use crate::measure::Kind;
use crate::silver::coldstart::requests::{COLD, Request};
use crate::silver::identity::BootSystem;
use crate::silver::identity::cold_start::{NOT_CAPTURED, system_of, system_tags};
use crate::silver::logs::boots::table::{LoggedBoot, Outcome};
use crate::silver::tags::{gpu_count, price_per_hr_usd};
use crate::stats::ratio;
use crate::step::Inputs;
use crate::table::{Table, Text, Time, View, view};

view! {
    struct Start of Request {
        kind: Text, ok: bool, waited_for_boot: bool, delay_ms: Option<i64>, exec_ms: Option<i64>, engine: Text,
        model: Option<Text>, gpu_model: Option<Text>, gpu_label: Option<Text>, weights_mode: Text,
        series_label: Option<Text>, system_tags: Option<Text>, price_per_hr_usd: Option<f64>,
        request_ts_utc: Option<Time>, source_file: Text, source_sha256: Text,
    }
}

/// The tables whose rows `is_wanted` is asked about.
pub const TABLES: [&Table; 2] = [Request::TABLE, LoggedBoot::TABLE];

/// Why a system is left out.
#[derive(Clone, Copy, PartialEq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Lack {
    Price,
    /// Hits alone would make it look as if it never had to boot.
    FullBoot,
}

pub struct System {
    /// Cold starts as a client waited for them, or boots as a log timed them.
    pub kind: Kind,
    pub model: Option<Text>,
    pub name: Text,
    pub id: Text,
    pub gpu_model: Option<Text>,
    /// Every start that ended well, however short.
    pub boots_s: Vec<f64>,
    /// Those of them that found a worker which did not have to boot.
    pub n_hits: usize,
    pub n_failed: u64,
    n_warm_jobs: u64,
    warm_jobs_ms: i64,
    gpu_count: Option<i64>,
    /// The latest that was recorded, with its time.
    price: Option<(Option<Time>, f64)>,
}

impl System {
    fn new(kind: Kind, model: Option<Text>, name: String, id: Text, gpu_model: Option<Text>) -> Self {
        Self {
            kind,
            model,
            name: name.into(),
            id,
            gpu_model,
            boots_s: Vec::new(),
            n_hits: 0,
            n_failed: 0,
            n_warm_jobs: 0,
            warm_jobs_ms: 0,
            gpu_count: None,
            price: None,
        }
    }

    /// By model and name. `is_wanted` is asked about a row by its table and its place there.
    pub fn all(inputs: &Inputs, is_wanted: impl Fn(&Table, usize) -> bool) -> Result<Vec<Self>> {
        let mut systems = cold_starts(inputs, &is_wanted)?;
        systems.extend(boots(inputs, &is_wanted)?);
        systems.retain(|system| !system.boots_s.is_empty());
        systems.sort_by_cached_key(|system| (system.model.clone(), system.kind, system.name.clone()));
        Ok(systems)
    }

    /// A price for a GPU replaces the recorded one. A worker has one GPU unless something says more.
    fn usd_per_hr(&self, usd_per_gpu_hr: Option<f64>) -> Option<f64> {
        let of_gpus = usd_per_gpu_hr.map(|each| each * self.gpu_count.unwrap_or(1) as f64);
        of_gpus.or(self.price.map(|(_, price)| price))
    }

    /// Its price, if it can be judged.
    pub fn usable_price(&self, usd_per_gpu_hr: Option<f64>) -> Result<f64, Lack> {
        if self.n_hits == self.boots_s.len() {
            return Err(Lack::FullBoot);
        }
        self.usd_per_hr(usd_per_gpu_hr).ok_or(Lack::Price)
    }

    pub fn mean_job_s(&self) -> Option<f64> {
        ratio(self.warm_jobs_ms as f64 / 1000.0, self.n_warm_jobs as f64)
    }

    fn note_price(&mut self, time: Option<Time>, price: Option<f64>) {
        if let Some(price) = price
            && self.price.is_none_or(|(latest, _)| time >= latest)
        {
            self.price = Some((time, price));
        }
    }
}

fn gpus_in(tags: &Tags) -> Option<i64> {
    gpu_count(tags).ok().flatten().or_else(|| tags.get("tp")?.trim().parse().ok())
}

fn cold_starts(inputs: &Inputs, is_wanted: &impl Fn(&Table, usize) -> bool) -> Result<Vec<System>> {
    let mut systems = BTreeMap::new();
    let mut rows = 0..;
    inputs.scan(|start: Start| {
        if !rows.next().is_some_and(|row| is_wanted(Request::TABLE, row)) {
            return;
        }
        let system = systems.entry(system_of!(start)).or_insert_with_key(|system| {
            let setup = &system.setup;
            let gpu =
                if setup.gpu_model == NOT_CAPTURED { setup.gpu_label.clone() } else { Some(setup.gpu_model.clone()) };
            let gpu_count = gpus_in(inputs.file_tags(&start.source_file, &start.source_sha256));
            System { gpu_count, ..System::new(Kind::ColdStart, start.model.clone(), system.name(), system.id(), gpu) }
        });
        system.note_price(start.request_ts_utc, start.price_per_hr_usd);
        match (start.kind == COLD || start.waited_for_boot, start.ok, start.exec_ms) {
            (true, true, _) => {
                system.boots_s.extend(start.delay_ms.map(|ms| ms as f64 / 1000.0));
                system.n_hits += usize::from(start.delay_ms.is_some() && !start.waited_for_boot);
            }
            (true, false, _) => system.n_failed += 1,
            (false, true, Some(exec_ms)) => {
                system.n_warm_jobs += 1;
                system.warm_jobs_ms = system.warm_jobs_ms.saturating_add(exec_ms);
            }
            (false, ..) => {}
        }
    })?;
    Ok(systems.into_values().collect())
}

fn boots(inputs: &Inputs, is_wanted: &impl Fn(&Table, usize) -> bool) -> Result<Vec<System>> {
    let mut systems = BTreeMap::new();
    for (row, boot) in inputs.rows::<LoggedBoot>()?.into_iter().enumerate() {
        if !is_wanted(LoggedBoot::TABLE, row) {
            continue;
        }
        let tags = inputs.file_tags(&boot.source_file, &boot.source_sha256);
        let gpu_count = gpus_in(tags).or(boot.tensor_parallel_size);
        let system = systems.entry((BootSystem::of(&boot), system_tags(tags))).or_insert_with_key(|(system, tags)| {
            let marks = BootSystem { gpu_model: None, ..system.clone() }.marks();
            let name = marks.into_iter().chain(tags.as_deref().map(String::from)).join(" ");
            System {
                gpu_count,
                ..System::new(Kind::Boot, boot.model.clone(), name, system.id(tags), boot.gpu_model.clone())
            }
        });
        system.note_price(boot.launched_at_utc, price_per_hr_usd(tags, gpu_count).ok().flatten());
        match boot.outcome {
            Outcome::Ready => system.boots_s.extend(boot.launch_to_ready_s),
            Outcome::Failed => system.n_failed += 1,
            Outcome::Incomplete => {}
        }
    }
    Ok(systems.into_values().collect())
}
