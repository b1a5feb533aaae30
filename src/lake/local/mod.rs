//! A store in a folder.

mod disk;
mod folder;
mod lock;

pub(super) use folder::LocalStore;
