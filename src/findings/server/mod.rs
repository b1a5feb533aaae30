mod server_pressure;

use super::Rule;

pub const RULES: &[&Rule] = &[&server_pressure::RULE];
