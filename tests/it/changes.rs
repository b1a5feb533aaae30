//! `changes`, and `compare` against the latest runs.
