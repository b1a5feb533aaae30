//! What is said of the files that were not read.
