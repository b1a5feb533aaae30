//! The kinds of measurement and their metrics, which `compare` and `changes` both judge.

mod kind;
mod metric;

pub use kind::{Kind, parse_metric};
pub use metric::{Metric, Role};
