//! Landing: source files to redacted copies and a manifest.
//!
//! New bytes are staged under their hash, the manifest is committed, and then they are moved into place. So after a
//! kill the manifest says which staged files to move, and the rest are dropped.

mod anew;
mod archive;
mod copy;
mod discover;
mod entry;
mod forget;
mod growth;
mod guard;
mod intake;
mod landing;
mod manifest;
mod manifest_file;
mod purge;
mod recognise;
mod recopy;
mod recover;
mod request;
mod rivals;
mod secrets;
mod seen;
mod select;
mod skipped;
mod sources;
mod tags;
mod tally;
mod update;

pub use anew::recognise_anew;
pub use copy::{Copied, Copier, CopyJob, copy};
pub use discover::Source;
pub use entry::{Entry, SKIPPED, staged_key};
pub use forget::{forget, remember};
pub use guard::Guarded;
pub use landing::{Landing, Surroundings};
pub use manifest::{Manifest, SECRET_CURE, SecretInManifest, Version};
pub use manifest_file::{DamagedManifest, read_listed_manifest, read_manifest};
pub use purge::Purge;
pub use recover::{accept, relist};
pub use request::{Landed, Request};
pub use secrets::{clear_secrets_in_history, note_secret_in_history};
pub use select::Selector;
pub use sources::{land, remapped_sources, stage};
pub use tags::{Retagged, TagEdit, retag};

pub use crate::redact::Redactor;
