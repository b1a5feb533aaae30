//! Gold: the tables that answer questions. Unknown stays null; it is never guessed, and never 0.

mod changes;
pub mod coldstart;
pub mod diagnosis;
pub mod loadtest;
pub mod logs;
pub mod server;

use crate::step::Step;

pub fn steps() -> impl Iterator<Item = &'static Step> {
    [coldstart::STEPS, loadtest::STEPS, logs::STEPS, server::STEPS, &[&changes::STEP, &diagnosis::STEP]]
        .into_iter()
        .flatten()
        .copied()
}
