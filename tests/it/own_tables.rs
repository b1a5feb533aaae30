//! Tables of one's own, with and without a mapping.
