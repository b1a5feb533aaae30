//! A request as the cold-start tables see it.

use chrono::SubsecRound;

use crate::silver::coldstart::requests::{COLD, Request, WARM};
use crate::silver::identity::cold_start::NOT_CAPTURED;
use crate::table::{Text, Time, view};

/// The most requests, and the most kinds of them, that wait to be handed on together.
const MOST_WAITING: usize = 512;
const MOST_KINDS: usize = 8;

view! {
    pub struct Observed of Request {
        source: Text, kind: Text, series_label: Option<Text>, endpoint_id: Option<Text>, run_index: Option<i64>,
        request_ts_utc: Option<Time>, ok: bool, delay_ms: Option<i64>, exec_ms: Option<i64>,
        completion_tokens: Option<i64>, max_tokens: Option<i64>, worker_id: Option<Text>, engine: Text,
        model: Option<Text>, flashboot: Text, weights_mode: Text, gpu_label: Option<Text>, gpu_model: Option<Text>,
        gpu_tier: Option<Text>, price_per_hr_usd: Option<f64>, host_state: Text,
        flashboot_resume_recorded: Option<bool>, is_flashboot_hit: Option<bool>, waited_for_boot: bool,
        request_duration_s: Option<f64>, est_cost_usd: Option<f64>,
        source_file: Text, source_sha256: Text, source_line: i64,
        system_tags: Option<Text>,
    }
}

impl Observed {
    pub fn is_cold(&self) -> bool {
        self.kind == COLD
    }

    pub fn is_warm(&self) -> bool {
        self.kind == WARM
    }

    /// It completed, and its label can be believed: a "warm" request that waited for a boot was not warm.
    pub fn completed_as_labelled(&self) -> bool {
        self.ok && !(self.waited_for_boot && self.is_warm())
    }

    pub fn is_warm_job(&self) -> bool {
        self.is_warm() && self.completed_as_labelled()
    }

    /// A series records only the cap, which stands in.
    pub fn reply_tokens(&self) -> Option<i64> {
        self.completion_tokens.or(self.max_tokens)
    }

    pub fn is_hit(&self) -> bool {
        self.is_flashboot_hit == Some(true)
    }

    pub fn is_full_boot(&self) -> bool {
        self.ok && self.is_flashboot_hit == Some(false)
    }

    pub fn delay(&self) -> Option<f64> {
        self.delay_ms.map(|ms| ms as f64)
    }

    pub fn execution(&self) -> Option<f64> {
        self.exec_ms.map(|ms| ms as f64)
    }

    /// The published tables cut times to whole seconds.
    pub fn second(&self) -> Option<Time> {
        self.request_ts_utc.map(|time| time.trunc_subsecs(0))
    }

    pub fn printed_gpu(&self) -> Text {
        self.gpu_model.clone().unwrap_or(NOT_CAPTURED)
    }

    /// Equal in every column that a table groups by. The file and GPU label settle the engine, GPU, price and settings.
    fn is_like(&self, other: &Self) -> bool {
        (&self.kind, self.ok, &self.endpoint_id, &self.model, &self.gpu_label, &self.host_state)
            == (&other.kind, other.ok, &other.endpoint_id, &other.model, &other.gpu_label, &other.host_state)
            && self.completed_as_labelled() == other.completed_as_labelled()
            && (&self.source_sha256, &self.source_file) == (&other.source_sha256, &other.source_file)
    }
}

/// A statistic of whole milliseconds.
pub fn ms(value: Option<f64>) -> Option<i64> {
    value.map(|ms| ms.round() as i64)
}

/// Requests that fall in the same group of every table, so that a group is looked up once for all of them.
pub struct AlikeRequests(Vec<Observed>);

impl AlikeRequests {
    /// Speaks for the others' kind, outcome and system.
    pub fn first(&self) -> &Observed {
        &self.0[0]
    }

    pub fn all(&self) -> &[Observed] {
        &self.0
    }
}

/// Holds a few requests back, to hand on those that are alike together.
#[derive(Default)]
pub struct RequestBatcher {
    waiting: Vec<AlikeRequests>,
}

impl RequestBatcher {
    pub fn add(&mut self, request: Observed, hand_on: impl FnOnce(&AlikeRequests)) {
        match self.waiting.iter_mut().find(|alike| alike.first().is_like(&request)) {
            Some(alike) => {
                if alike.0.len() == MOST_WAITING {
                    hand_on(alike);
                    alike.0.clear();
                }
                alike.0.push(request);
            }
            None => {
                if self.waiting.len() == MOST_KINDS {
                    hand_on(&self.waiting.remove(0));
                }
                self.waiting.push(AlikeRequests(vec![request]));
            }
        }
    }

    pub fn rest(self) -> Vec<AlikeRequests> {
        self.waiting
    }
}
