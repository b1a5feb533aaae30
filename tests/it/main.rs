//! The one integration test binary. Every test drives the real `benchlake` in a folder of its own.

mod spark;
mod support;
