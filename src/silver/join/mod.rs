//! The one way in which a run is joined to what was recorded while it ran: a log, scrapes or GPU telemetry.
//! `docs/methods/diagnosis.md` gives the rules. In doubt, nothing is joined.
//!
//! [`propose`] lists what could belong together, the caller says how well each proposal [`Fit`]s what its source
//! recorded, and [`settle`] picks at most one source for each run.

mod activity;
mod clocks;
mod parties;
mod proposals;
mod settling;
mod windows;

pub use activity::{Activity, Work};
pub use parties::{JoinedRun, Source, folders_above};
pub use proposals::{Fit, Proposal, propose};
pub use settling::{JoinedBy, Link, settle};
pub use windows::{Window, Windows, seconds};
