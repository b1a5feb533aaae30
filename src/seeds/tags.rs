use crate::table::{Text, table};

table! {
    /// One row per line of `seeds/tags.csv`. It tags every landed file whose path matches.
    pub struct TagSeed in "dim_tags", Whole, key(seed_line) {
        /// The line in the seed file.
        seed_line: i64,
        /// A glob of landed paths, such as `results/h100/*`.
        path: Text,
        /// The tag's name.
        key: Text,
        /// The tag's value.
        value: Text,
    }
}
