//! `benchlake tag --from`: someone's table with a row for each run, turned into tags of landed files.

mod columns;
mod matching;
mod read;

pub use columns::TagColumns;
pub use matching::match_files;
pub use read::{RunRow, key_of, read_rows};
