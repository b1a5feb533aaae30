//! Boots, as logs tell them.

mod boot_join;
mod parts;

use crate::listing::listed;
use crate::step::Step;

listed! {
    STEPS: Step = STEP of [
        worker_boot_phases,
        engine_boots,
        boot_summary,
        anatomy,
    ]
}
