//! Archives as sources, and inside them.
