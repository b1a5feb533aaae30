//! The promises of `docs/reference/storage.md`, under abuse. The inputs are made here, so no test needs a corpus.

mod damage;
mod forget;
mod history;
mod incremental;
mod inputs;
mod interrupted;
pub mod lake;
mod landing;
mod maintain;
mod new_rules;
mod reproducible;
mod secrets;
mod verify;
mod ways_in;
