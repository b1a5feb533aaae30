//! What the labels of a series say about whose requests it counts.

use std::collections::BTreeMap;

use itertools::Itertools;

use crate::table::Text;

/// Series that differ only in these labels describe the same requests.
const SHARD_LABELS: [&str; 3] = ["tp_rank", "pp_rank", "moe_ep_rank"];
/// Series that differ in one of these come from processes that can restart apart.
const RANK_LABELS: [&str; 3] = ["engine", "dp_rank", "instance"];
/// A collector adds these, and `instance`, to say who scraped a server.
const MONITOR_LABELS: [&str; 6] = ["job", "service", "endpoint", "prometheus", "prometheus_replica", "__replica__"];
const POD_LABELS: [&str; 3] = ["pod", "pod_name", "kubernetes_pod_name"];
const INSTANCE: &str = "instance";
const PRIORITY: &str = "priority";

#[derive(PartialEq)]
pub struct Labels {
    all: BTreeMap<Text, Text>,
    /// Equal for the shards of one series, and for no other.
    pub identity: Text,
    /// If it has a priority: the identity of the same series without one.
    pub identity_of_total: Option<Text>,
    /// Empty unless a collector passed the series on.
    pub monitor: Text,
    pub shard: [Option<u32>; 3],
    /// Empty for a series of the whole server.
    pub rank: Text,
}

impl Labels {
    pub fn parse(json: &str) -> Self {
        let all: BTreeMap<Text, Text> = serde_json::from_str(json).unwrap_or_default();
        let mut identifying = all.clone();
        identifying.retain(|name, _| !SHARD_LABELS.contains(&name.as_str()));
        // vLLM adds up the blocks of its data-parallel engines, and repeats the sum for each. A size in tokens is one engine's.
        if all.contains_key("num_gpu_blocks") && number(&all, "kv_cache_size_tokens").is_none() {
            identifying.remove("engine");
        }
        let identity = format!("{identifying:?}").into();
        let has_priority = identifying.remove(PRIORITY).is_some();
        Self {
            identity,
            identity_of_total: if has_priority { Some(format!("{identifying:?}").into()) } else { None },
            monitor: MONITOR_LABELS.iter().chain(&[INSTANCE]).filter_map(|&name| all.get(name)).join(" ").into(),
            shard: SHARD_LABELS.map(|name| all.get(name)?.parse().ok()),
            rank: RANK_LABELS.iter().filter_map(|&name| all.get(name)).join(" ").into(),
            all,
        }
    }

    pub fn get(&self, name: &str) -> Option<&Text> {
        self.all.get(name)
    }

    fn pod(&self) -> Option<&Text> {
        POD_LABELS.iter().find_map(|name| self.get(name))
    }

    fn port(&self) -> Option<u16> {
        self.get(INSTANCE)?.rsplit_once(':')?.1.parse().ok()
    }

    /// Two monitors of one server have at least one of these in common.
    pub fn addresses(&self) -> impl Iterator<Item = &Text> {
        self.pod().into_iter().chain(self.get(INSTANCE))
    }

    /// Whether it is the same series of the same server, as another monitor scraped it.
    pub fn is_copy_of(&self, other: &Self) -> bool {
        if self.monitor == other.monitor {
            return false;
        }
        let is_same_server = match (self.pod(), other.pod()) {
            // One pod can run a server on each of several ports.
            (Some(pod), Some(other_pod)) => pod == other_pod && !differ(self.port(), other.port()),
            _ => self.get(INSTANCE).is_some() && self.get(INSTANCE) == other.get(INSTANCE),
        };
        let mut of_server =
            self.all.keys().filter(|&name| name != INSTANCE && !MONITOR_LABELS.contains(&name.as_str()));
        is_same_server && !of_server.any(|name| differ(self.get(name), other.get(name)))
    }

    /// From vLLM's `cache_config_info`.
    pub fn kv_cache_tokens(&self) -> Option<f64> {
        if let Some(tokens) = number(&self.all, "kv_cache_size_tokens") {
            return Some(tokens);
        }
        // With Mamba layers, blocks times their size is not a number of tokens.
        if number(&self.all, "mamba_block_size").is_some() {
            return None;
        }
        Some(number(&self.all, "num_gpu_blocks")? * number(&self.all, "block_size")?)
    }
}

fn number(labels: &BTreeMap<Text, Text>, name: &str) -> Option<f64> {
    labels.get(name)?.parse().ok()
}

/// Both are known, and unequal.
fn differ<T: PartialEq>(a: Option<T>, b: Option<T>) -> bool {
    a.is_some() && b.is_some() && a != b
}
