//! Why each load-test run took as long as it did, from what its server and GPUs recorded meanwhile.

mod bottleneck;
pub mod evidence;
mod gpus;
mod latency;
mod lightest;
mod logs;
mod own_gpus;
mod readings;
mod scrape_lines;
mod scrape_series;
mod scrapes;
mod step;
pub mod table;

pub use bottleneck::{FULL_KV_CACHE, MATERIAL_SHARE, SLOWED};
pub use step::{STEP, without_evidence};
