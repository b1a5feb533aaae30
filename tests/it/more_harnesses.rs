//! Offline benchmarks, and harnesses that write aggregates.
