//! The fields of a gateway snapshot as a flat list, each with its kind.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::{Map, Value};

use crate::table::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Counter,
    Maximum,
    Gauge,
    Setting,
}

impl Kind {
    pub fn of(field: &str) -> Option<Self> {
        static BY_FIELD: LazyLock<HashMap<String, Kind>> = LazyLock::new(|| {
            let fields = FIELDS.iter().flat_map(|&(kind, section, names)| {
                names.split_whitespace().map(move |name| (joined(section, name), kind))
            });
            fields.collect()
        });
        BY_FIELD.get(field).copied()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Counter => "counter",
            Self::Maximum => "maximum",
            Self::Gauge => "gauge",
            Self::Setting => "setting",
        }
    }

    /// Whether only a restart can lower it.
    pub fn only_rises(self) -> bool {
        matches!(self, Self::Counter | Self::Maximum)
    }
}

/// Kind, section, and the names in that section.
const FIELDS: &[(Kind, &str, &str)] = &[
    (Kind::Counter, "admission", "served timed_out"),
    (Kind::Counter, "proxy_pool", "opened reused failures"),
    (Kind::Counter, "speculation", "rounds drafted accepted calls_saved"),
    (Kind::Counter, "batching", "steps rows tokens shared_prefix_tokens kv_evictions kv_preemptions kv_requeues"),
    (Kind::Counter, "batching", "overflow_relayed overflow_fallback"),
    (Kind::Counter, "overflow", "saturated local_failed frontier_kept_local breaker.opens breaker.rejects"),
    (Kind::Counter, "capacity", "warm_failures"),
    (Kind::Counter, "capacity.lanes", "spend_usd instance_seconds scale_ups scale_downs ttl_kills"),
    (Kind::Counter, "guard", "blocks classify.calls"),
    (Kind::Counter, "guard.judge", "calls cache_hits invoked gated_out classify_total"),
    (Kind::Counter, "image_model_upstreams", "relay_total"),
    (Kind::Counter, "gpu_sched", "image_waits image_wait_denials broker_unreachable judge.admits judge.evictions"),
    (Kind::Counter, "gpu_sched.llm", "evictions reloads reload_failures"),
    (Kind::Maximum, "", "admission.queue_ms_max capacity.lanes.instances"),
    (Kind::Gauge, "", "vram_free_gib vram_total_gib vram_available gpu.degraded proxy_pool.idle"),
    (Kind::Gauge, "", "llm.ready embedding.ready diffusion.ready speculation.acceptance capacity.lanes"),
    (Kind::Gauge, "admission", "used_slots active waiting"),
    (Kind::Gauge, "batching", "inflight waiting"),
    (Kind::Gauge, "overflow.breaker", "open_ms consecutive_failures"),
    (Kind::Gauge, "capacity.lanes", "ready spend_rate_usd_hr last_reason"),
    (Kind::Gauge, "guard", "judge.ready judge.avg_ms judge.last_ms classify.avg_ms classify.last_ms"),
    (Kind::Gauge, "gpu_sched", "judge.loaded llm.loaded llm.evicted llm.idle_s llm.reload_ms_last llm.freed_mb_last"),
    (Kind::Setting, "", "upstreams permits admission.slots embedding.model diffusion.model diffusion.reference_edit"),
    (Kind::Setting, "gpu", "device_present requested placement device kv_type flash_attn"),
    (Kind::Setting, "llm", "model gpu_expert_layers cpu_expert_layers tensor_override est_gpu_bytes"),
    (Kind::Setting, "tune", "class n_batch n_ubatch"),
    (Kind::Setting, "speculation", "source draft_max"),
    (Kind::Setting, "batching", "enabled seqs step_tokens kv_seqs"),
    (Kind::Setting, "overflow", "image image_path frontier tiers"),
    (Kind::Setting, "capacity.lanes", "enabled hardware price_usd_hr"),
    (Kind::Setting, "guard", "enabled names_loaded judge.thr_minor judge.thr_noncon judge.thr_real judge.thr_gate"),
    (Kind::Setting, "gpu_sched", "wait_ms image_lease_mb image_edit_lease_mb judge.auto"),
    (Kind::Setting, "gpu_sched.llm", "evict_idle_s evict_max_tier"),
];

/// Objects whose keys name a tier, lane or model, and are not part of a field's name. Such keys can hold dots.
const MAPS: &[&str] = &[
    "upstreams",
    "permits",
    "proxy_pool",
    "admission.waiting",
    "admission.served",
    "admission.timed_out",
    "admission.queue_ms_max",
    "guard.blocks",
    "image_model_upstreams",
    "gpu_sched.wait_ms",
];

/// Its own value is how many lanes it lists, so that none differs from unknown.
pub const RENTED_LANES: &str = "capacity.lanes";

pub struct Field {
    pub name: Text,
    /// The tier, lane or model.
    pub member: Option<Text>,
    pub value: Value,
}

pub fn flatten(snapshot: Map<String, Value>) -> Vec<Field> {
    let mut fields = Vec::new();
    walk("", None, Value::Object(snapshot), &mut fields);
    fields
}

fn walk(name: &str, member: Option<&str>, value: Value, fields: &mut Vec<Field>) {
    match value {
        Value::Object(object) if !object.is_empty() && member.is_none() && MAPS.contains(&name) => {
            object.into_iter().for_each(|(key, value)| walk(name, Some(&key), value, fields));
        }
        Value::Object(object) if !object.is_empty() => {
            object.into_iter().for_each(|(key, value)| walk(&joined(name, &key), member, value, fields));
        }
        Value::Array(lanes) if member.is_none() && name == RENTED_LANES => {
            walk(name, None, lanes.len().into(), fields);
            for (position, mut lane) in lanes.into_iter().enumerate() {
                match lane.as_object_mut().and_then(|lane| lane.remove("name")) {
                    Some(Value::String(lane_name)) => walk(name, Some(&lane_name), lane, fields),
                    _ => walk(name, Some(&format!("#{position}")), lane, fields),
                }
            }
        }
        // Some tools that pass JSON on put its numbers in quotes.
        Value::String(text) if Kind::of(name).is_some_and(|kind| kind != Kind::Setting) => {
            let value = text.parse().map_or(Value::String(text), Value::Number);
            fields.push(Field { name: name.into(), member: member.map(Text::new), value });
        }
        value => fields.push(Field { name: name.into(), member: member.map(Text::new), value }),
    }
}

fn joined(section: &str, name: &str) -> String {
    if section.is_empty() { name.to_owned() } else { [section, name].join(".") }
}
