//! A real server, driven by a real harness.
