//! Runs joined to their servers, and `explain`.
