use super::Rule;
use crate::listing::listed;

listed! {
    RULES: Rule = RULE of [
        performance_changed,
    ]
}
