//! `plan --traffic`.
