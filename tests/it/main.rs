//! The one integration test binary. Every test drives the real `benchlake` in a folder of its own.

mod coldstart;
mod coldstart_corpus;
mod commands;
mod csv_variants;
mod history;
mod loadtest_capacity;
mod loadtest_corpus;
mod loadtest_harnesses;
mod loadtest_support;
mod logs;
mod logs_anatomy;
mod logs_corpus;
mod models;
mod other_readers;
mod published;
mod s3;
mod s3_faults;
mod s3_support;
mod scrape;
mod seeds;
mod server;
mod server_corpus;
mod shared_lake;
mod spark;
mod sql;
mod support;
