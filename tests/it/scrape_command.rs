//! `scrape` around a command.
