//! The one integration test binary. Every test drives the real `benchlake` in a folder of its own.

mod logs;
mod logs_corpus;
mod published;
mod spark;
mod support;
