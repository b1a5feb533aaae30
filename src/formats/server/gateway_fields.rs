//! The fields of a gateway snapshot as a flat list, each with its kind.

use std::sync::LazyLock;

use foldhash::HashMap;
use serde_json::{Map, Value};

use self::FieldKind::{Counter, Gauge, Maximum, Setting};
use crate::table::Text;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum FieldKind {
    Counter,
    Maximum,
    Gauge,
    Setting,
}

impl FieldKind {
    pub fn of(field: &str) -> Option<Self> {
        static BY_FIELD: LazyLock<HashMap<String, FieldKind>> = LazyLock::new(|| {
            let mut by_field = HashMap::default();
            for &(kind, section, names) in FIELDS {
                by_field.extend(names.split_whitespace().map(|name| (joined(section, name), kind)));
            }
            by_field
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
const FIELDS: &[(FieldKind, &str, &str)] = &[
    (Counter, "admission", "served timed_out"),
    (Counter, "proxy_pool", "opened reused failures"),
    (Counter, "speculation", "rounds drafted accepted calls_saved"),
    (Counter, "batching", "steps rows tokens shared_prefix_tokens kv_evictions kv_preemptions kv_requeues"),
    (Counter, "batching", "overflow_relayed overflow_fallback"),
    (Counter, "overflow", "saturated local_failed frontier_kept_local breaker.opens breaker.rejects"),
    (Counter, "capacity", "warm_failures"),
    (Counter, "capacity.lanes", "spend_usd instance_seconds scale_ups scale_downs ttl_kills"),
    (Counter, "guard", "blocks classify.calls"),
    (Counter, "guard.judge", "calls cache_hits invoked gated_out classify_total"),
    (Counter, "image_model_upstreams", "relay_total"),
    (Counter, "gpu_sched", "image_waits image_wait_denials broker_unreachable judge.admits judge.evictions"),
    (Counter, "gpu_sched.llm", "evictions reloads reload_failures"),
    (Maximum, "", "admission.queue_ms_max capacity.lanes.instances"),
    (Gauge, "", "vram_free_gib vram_total_gib vram_available gpu.degraded proxy_pool.idle"),
    (Gauge, "", "llm.ready embedding.ready diffusion.ready speculation.acceptance capacity.lanes"),
    (Gauge, "admission", "used_slots active waiting"),
    (Gauge, "batching", "inflight waiting"),
    (Gauge, "overflow.breaker", "open_ms consecutive_failures"),
    (Gauge, "capacity.lanes", "ready spend_rate_usd_hr last_reason"),
    (Gauge, "guard", "judge.ready judge.avg_ms judge.last_ms classify.avg_ms classify.last_ms"),
    (Gauge, "gpu_sched", "judge.loaded llm.loaded llm.evicted llm.idle_s llm.reload_ms_last llm.freed_mb_last"),
    (Setting, "", "upstreams permits admission.slots embedding.model diffusion.model diffusion.reference_edit"),
    (Setting, "gpu", "device_present requested placement device kv_type flash_attn"),
    (Setting, "llm", "model gpu_expert_layers cpu_expert_layers tensor_override est_gpu_bytes"),
    (Setting, "tune", "class n_batch n_ubatch"),
    (Setting, "speculation", "source draft_max"),
    (Setting, "batching", "enabled seqs step_tokens kv_seqs"),
    (Setting, "overflow", "image image_path frontier tiers"),
    (Setting, "capacity.lanes", "enabled hardware price_usd_hr"),
    (Setting, "guard", "enabled names_loaded judge.thr_minor judge.thr_noncon judge.thr_real judge.thr_gate"),
    (Setting, "gpu_sched", "wait_ms image_lease_mb image_edit_lease_mb judge.auto"),
    (Setting, "gpu_sched.llm", "evict_idle_s evict_max_tier"),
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
pub const GPU_DEVICE: &str = "gpu.device";

pub struct FlatField {
    pub name: Text,
    /// The tier, lane or model.
    pub member: Option<Text>,
    pub value: Value,
}

pub fn flatten(snapshot: Map<String, Value>) -> Vec<FlatField> {
    let mut fields = Vec::new();
    walk("", None, Value::Object(snapshot), &mut fields);
    fields
}

fn walk(name: &str, member: Option<&str>, value: Value, fields: &mut Vec<FlatField>) {
    match value {
        Value::Object(object) if !object.is_empty() && member.is_none() && MAPS.contains(&name) => {
            for (key, value) in object {
                walk(name, Some(&key), value, fields);
            }
        }
        Value::Object(object) if !object.is_empty() => {
            for (key, value) in object {
                walk(&joined(name, &key), member, value, fields);
            }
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
        Value::String(text) if FieldKind::of(name).is_some_and(|kind| kind != FieldKind::Setting) => {
            let value = text.parse().map_or(Value::String(text), Value::Number);
            fields.push(FlatField { name: name.into(), member: member.map(Text::new), value });
        }
        value => fields.push(FlatField { name: name.into(), member: member.map(Text::new), value }),
    }
}

fn joined(section: &str, name: &str) -> String {
    if section.is_empty() { name.to_owned() } else { [section, name].join(".") }
}
